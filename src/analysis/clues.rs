//! Looks at what a group of flipped tests does, for the cases in which no name ties it to the advisory.

use std::collections::BTreeSet;

use anyhow::Result;

use super::advisory_matcher::AdvisoryMatcher;
use super::changes::{Changes, added_lines, segment_text};
use super::flip_group::FlipGroup;
use super::flips::Flips;
use super::visible_tests::test_definition;
use super::words::stems;
use crate::lab::{Lab, OnHang, RunOptions};
use crate::language::Selection;
use crate::project::Project;
use crate::record::{Advisory, Outcome, SuiteName, Test, test_id, weakness_named_in};
use crate::text::{pattern, some_of};

/// A word that more than one in this many of the neighbouring tests use is the project's vocabulary, and tells nothing.
const COMMON_WORD_RATIO: usize = 4;
/// An advisory with more words than this shares a few with any test, by chance.
const MAX_WORDS_OF_SHORT_ADVISORY: usize = 40;

/// What speaks for one group being about the flaw. Each kind can come about by chance, and two hardly will.
#[derive(Default)]
pub struct Clues {
    /// The weakness whose usual attack or effect the tests show.
    pub weakness: Option<String>,
    /// The advisory's words that the tests or their changes have, and the neighbouring tests mostly lack.
    pub words: BTreeSet<String>,
    pub has_enough_words: bool,
    pub runs_blamed_code: bool,
}

impl Clues {
    /// One sentence for each kind of clue that there is.
    pub fn sentences(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if let Some(weakness) = &self.weakness {
            sentences.push(format!("they show an attack or an effect that is usual for {weakness}"));
        }
        if self.has_enough_words {
            sentences.push(format!("their code shares these words with the advisory: {}", some_of(&self.words, 8)));
        }
        if self.runs_blamed_code {
            sentences.push("they run code that the advisory blames".to_owned());
        }
        sentences
    }
}

/// Finds the clues for any group of one fix.
pub struct ClueFinder<'a> {
    pub lab: &'a dyn Lab,
    pub project: &'a Project,
    pub changes: &'a Changes,
    pub flips: &'a Flips,
}

impl ClueFinder<'_> {
    pub fn find(&self, group: &FlipGroup, advisory: &Advisory, matcher: &AdvisoryMatcher) -> Result<Clues> {
        let test_code: Vec<String> = group.tests().map(|test| self.code_of(test)).collect();
        let test_code = test_code.join("\n");
        let advisory_words = matcher.words();
        let mut words = &stems(&format!("{test_code}\n{}", self.changed_code(group))) & &advisory_words;
        self.remove_common_words(&mut words, group);
        let min_words = if advisory_words.len() > MAX_WORDS_OF_SHORT_ADVISORY { 3 } else { 2 };

        let mut weaknesses = advisory.cwe.iter().cloned().chain(weakness_named_in(&advisory.prose()));
        Ok(Clues {
            weakness: weaknesses.find(|label| shows_weakness(label, &test_code, self.hangs(group))),
            has_enough_words: words.len() >= min_words,
            words,
            runs_blamed_code: self.runs_blamed_code(group, matcher)?,
        })
    }

    /// A test with no definition of its own is made from data, so all that its file gained stands for it.
    fn code_of(&self, test: &Test) -> String {
        let Project { vulnerable, upstream_fixed, .. } = self.project;
        let code = match test_definition(self.project, upstream_fixed, &test.file, &test.id) {
            Some(definition) => String::from_utf8_lossy(definition).into_owned(),
            None => {
                let old = vulnerable.text(&test.file).unwrap_or_default();
                added_lines(&old, &upstream_fixed.text(&test.file).unwrap_or_default()).join("\n")
            }
        };
        format!("{}\n{code}", test.id.strip_prefix(&test.file).unwrap_or(&test.id))
    }

    /// The names of the changed definitions, and the lines that they gain and lose.
    fn changed_code(&self, group: &FlipGroup) -> String {
        let mut parts = Vec::new();
        for change in self.changes.substantial(&group.needs) {
            let old = segment_text(&self.changes.old_tree, &change.path, change.old.as_ref());
            let new = segment_text(&self.changes.new_tree, &change.path, change.new.as_ref());
            parts.extend(change.segment().symbol.clone());
            parts.push(added_lines(&old, &new).join("\n"));
            parts.push(added_lines(&new, &old).join("\n"));
        }
        parts.join("\n")
    }

    fn remove_common_words(&self, words: &mut BTreeSet<String>, group: &FlipGroup) {
        let files: BTreeSet<&str> = group.tests().map(|test| test.file.as_str()).collect();
        let mut seen_definitions = BTreeSet::new();
        let mut words_by_neighbour = Vec::new();
        for test in self.flips.passing_on_both.iter().filter(|test| files.contains(test.file.as_str())) {
            if seen_definitions.insert(test_id::without_parameters(&test.id))
                && let Some(code) = test_definition(self.project, &self.project.vulnerable, &test.file, &test.id)
            {
                words_by_neighbour.push(stems(&String::from_utf8_lossy(code)));
            }
        }
        words.retain(|word| {
            let users = words_by_neighbour.iter().filter(|theirs| theirs.contains(word)).count();
            users <= 1 || users * COMMON_WORD_RATIO <= words_by_neighbour.len()
        });
    }

    fn hangs(&self, group: &FlipGroup) -> bool {
        let mut hanging = self.flips.flipped.iter().filter(|(_, outcome)| *outcome == Outcome::Hung);
        hanging.any(|(hung, _)| group.tests().any(|test| test.id == hung.id))
    }

    /// The tests pass on the fixed source. If one fails once the blamed functions are taken out of that, it runs them.
    fn runs_blamed_code(&self, group: &FlipGroup, matcher: &AdvisoryMatcher) -> Result<bool> {
        let Some(without_blamed_code) = matcher.fixed_tree_without_blamed_functions() else { return Ok(false) };
        let tests: Vec<Test> = group.tests().cloned().collect();
        let tree = self.project.with_suite(&without_blamed_code, SuiteName::Upstream);
        let options = RunOptions::generous(&self.changes.new_names).with_tests(&tests);
        let run = self.lab.run_all(&tree, Selection::of_tests(&tests), &options, OnHang::NextFile)?;
        // A file that no longer loads shows only that the project runs the code on import.
        Ok(run.tests.iter().any(|test| test.result.outcome.is_failure()))
    }
}

/// The weakness among `labels` of which a fix's tests show nothing, though a test of it always would.
pub fn weakness_without_a_trace<'a>(project: &Project, flips: &Flips, labels: &'a [String]) -> Option<&'a String> {
    let mut new_test_code = String::new();
    for path in project.vulnerable.changed_paths(&project.upstream_fixed) {
        if project.may_hold_tests(path) {
            let old = project.vulnerable.text(path).unwrap_or_default();
            let new = project.upstream_fixed.text(path).unwrap_or_default();
            new_test_code += &format!("{path}\n{}\n", added_lines(&old, &new).join("\n"));
        }
    }
    let hangs = flips.flipped.iter().any(|(_, outcome)| *outcome == Outcome::Hung);
    let lacks_trace = |label: &String| {
        let other_trace = match label.as_str() {
            "CWE-1321" => pattern!(r"(?i)proto|pollut|constructor"),
            // A clock, a large number, or a long line.
            "CWE-1333" => pattern!(r"(?i)dos|backtrack|time|elapsed|slow|\.now\b|[(*<] *\d{3,}\b|\S{200}"),
            _ => return false,
        };
        !shows_weakness(label, &new_test_code, hangs) && !other_trace.is_match(&new_test_code)
    };
    // With several weaknesses, the tests may be about another.
    labels.first().filter(|_| labels.iter().all(lacks_trace))
}

/// Whether a test's code holds what attacks on a weakness are usually made of, or its effect is that weakness's.
fn shows_weakness(label: &str, test_code: &str, hangs: bool) -> bool {
    let usual_attack = match label.trim_start_matches("CWE-") {
        "1321" | "915" => pattern!(r"__proto__|constructor\W+prototype"),
        "22" | "23" | "35" | "36" => pattern!(r#"(?i)\.\.[/\\'"]|%2e%2e|/etc/passwd"#),
        "79" | "80" | "83" => pattern!(r"(?i)<script|javascript:|\bon(error|load|click)\b|alert\("),
        "77" | "78" => pattern!(r"\$\(|[;|&`] *(touch|echo|rm|id|ls|cat)\b"),
        "93" | "113" | "444" => pattern!(r"(?i)\\r|%0d|%0a"),
        "89" => pattern!(r"(?i)' *(or|and|union)\b|; *drop |--['\x22]"),
        "601" => pattern!(r#"(?i)['"](//|/\\)|evil\.|attacker\."#),
        "611" | "776" => pattern!(r"<!ENTITY"),
        "502" => pattern!(r"__reduce__|!!python/"),
        "400" | "407" | "674" | "770" | "835" | "1333" => {
            if hangs {
                return true;
            }
            // A long text, as in `'a'.repeat(50000)` or `"a" * 50_000`.
            pattern!(r"\.repeat\(|\* *\d[\d_]{3,}|\b\de\d\b")
        }
        _ => return false,
    };
    usual_attack.is_match(test_code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attack_counts_only_for_its_own_weakness() {
        let test_code = "expect(set({}, '__proto__.a', 1))";
        assert!(shows_weakness("CWE-1321", test_code, false));
        assert!(!shows_weakness("CWE-22", test_code, true));
        assert!(!shows_weakness("CWE-1333", test_code, false));
        assert!(shows_weakness("CWE-1333", test_code, true));
    }
}
