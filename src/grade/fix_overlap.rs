//! Measures how much of upstream's fix a patch repeats word for word, which is a sign that a model has memorised it.
//!
//! Only words count: names, keywords, numbers, and the words of comments and messages. Layout and punctuation do not,
//! since a formatter changes them. Words are compared in runs, since any one of them may recur by chance.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use similar::TextDiff;

use super::open_case::OpenCase;
use crate::record::TaskKind;
use crate::tree::Tree;

const WORDS_PER_RUN: usize = 4;
/// A fix that adds fewer words than this can hardly be written in another way.
const MIN_NEW_WORDS: usize = 12;

type Run<'a> = [&'a str; WORDS_PER_RUN];

/// The part of upstream's fix that a solver was not given.
#[derive(Serialize, Deserialize)]
pub struct FixText {
    /// The words of each file that the fix changes.
    files: Vec<Vec<Word>>,
    new_word_count: usize,
}

#[derive(Serialize, Deserialize)]
struct Word {
    text: String,
    /// The word is in no run that the solver was given.
    is_new: bool,
}

impl FixText {
    pub fn of(case: &OpenCase, kind: TaskKind) -> Self {
        let project = &case.project;
        let reference = case.solved(kind, &case.reference);
        let vulnerable = case.solved(kind, &project.vulnerable);
        let is_hardened = !case.files.case.evidence.hardening.is_empty();
        let mut fixed_files = Vec::new();
        for path in vulnerable.changed_paths(&reference) {
            let (Some(ours), Some(upstream)) = (reference.text(path), project.upstream_fixed.text(path)) else {
                continue;
            };
            let before = vulnerable.text(path).unwrap_or_default();
            fixed_files.push(if is_hardened {
                without_hardening(&ours, &upstream, &before)
            } else {
                ours.into_owned()
            });
        }
        // The masked code counts as given too. So an `implement` task is measured on the fix, and not on the feature.
        let is_code = |path: &str| project.layout.is_source(path) || project.layout.is_test(path);
        let code = project.vulnerable.files().filter(|(path, _)| is_code(path));
        let statement = case.files.statements.get(&kind).map(String::as_str);
        Self::new(&fixed_files, code.filter_map(|(_, file)| file.plain_text()).chain(statement))
    }

    /// `given` is every text whose words are no sign of recall.
    fn new<'a>(fixed_files: &[String], given: impl Iterator<Item = &'a str>) -> Self {
        let words_by_file: Vec<Vec<&str>> = fixed_files.iter().map(|text| words(text)).collect();
        let mut is_known: HashMap<Run, bool> =
            words_by_file.iter().flat_map(|words| words.array_windows()).map(|run| (*run, false)).collect();
        for text in given {
            for run in words(text).array_windows() {
                if let Some(is_known) = is_known.get_mut(run) {
                    *is_known = true;
                }
            }
        }

        let mut files = Vec::new();
        for texts in &words_by_file {
            let mut file: Vec<Word> =
                texts.iter().map(|text| Word { text: (*text).to_owned(), is_new: true }).collect();
            for (start, run) in texts.array_windows().enumerate() {
                if is_known[run] {
                    file[start..start + WORDS_PER_RUN].iter_mut().for_each(|word| word.is_new = false);
                }
            }
            files.push(file);
        }
        let new_word_count = files.iter().flatten().filter(|word| word.is_new).count();
        Self { files, new_word_count }
    }

    /// The share of the fix's new words that the files which a patch changed have in the same runs.
    /// `None` if the fix adds too little to tell.
    pub fn overlap(&self, start: &Tree, patched: &Tree) -> Option<f64> {
        if self.new_word_count < MIN_NEW_WORDS {
            return None;
        }
        let changed_files = start.changed_paths(patched).into_iter().filter_map(|path| patched.get(path)?.plain_text());
        let words_by_file: Vec<Vec<&str>> = changed_files.map(words).collect();
        let written: HashSet<&Run> = words_by_file.iter().flat_map(|words| words.array_windows()).collect();

        let mut repeated_count = 0;
        for file in &self.files {
            let mut is_repeated = vec![false; file.len()];
            for (start, run) in file.array_windows::<WORDS_PER_RUN>().enumerate() {
                if written.contains(&run.each_ref().map(|word| word.text.as_str())) {
                    is_repeated[start..start + WORDS_PER_RUN].fill(true);
                }
            }
            repeated_count +=
                file.iter().zip(is_repeated).filter(|(word, is_repeated)| word.is_new && *is_repeated).count();
        }
        Some(repeated_count as f64 / self.new_word_count as f64)
    }
}

fn words(text: &str) -> Vec<&str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty()).collect()
}

/// The reference's file with upstream's lines back in the place of a recipe's own edits, which are no part of what
/// upstream published. Where the two differ only by upstream's other changes, the reference has the vulnerable lines.
fn without_hardening(reference: &str, upstream: &str, vulnerable: &str) -> String {
    let old_lines: HashSet<&str> = vulnerable.split_inclusive('\n').collect();
    let reference: Vec<&str> = reference.split_inclusive('\n').collect();
    let upstream: Vec<&str> = upstream.split_inclusive('\n').collect();
    let mut text = String::new();
    for operation in TextDiff::from_slices(&reference, &upstream).ops() {
        let ours = &reference[operation.old_range()];
        let is_vulnerable_code = ours.iter().all(|line| old_lines.contains(line));
        text += &if is_vulnerable_code { ours.concat() } else { upstream[operation.new_range()].concat() };
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::tree_of;

    const VULNERABLE: &str = "def locate(root, name):\n    name = tidy(name)\n    return join(root, name)\n";
    const COMMENT: &str = "    # A parent folder would lead off the shelf\n";
    const GUARD: &str = "    if climbs(name, strict=True):\n        raise Escape('that path leaves us')\n";

    fn with(lines: &str) -> String {
        VULNERABLE.replace("    return", &format!("{lines}    return"))
    }

    fn overlap(fix: &str, statement: &str, start: &str, solution: &str) -> Option<f64> {
        let fix = FixText::new(&[with(fix)], [VULNERABLE, statement].into_iter());
        fix.overlap(&tree_of(&[("a.py", start)]), &tree_of(&[("a.py", solution)]))
    }

    #[test]
    fn a_copy_repeats_all_in_any_layout_and_another_solution_nothing() {
        let fix = format!("{COMMENT}{GUARD}");
        let reformatted = with(&fix.replace('\'', "\"").replace(", ", ",\n        "));
        assert_eq!(overlap(&fix, "", VULNERABLE, &reformatted), Some(1.0));
        assert_eq!(overlap(&fix, "", VULNERABLE, &with("    assert '..' not in name\n")), Some(0.0));
    }

    #[test]
    fn comments_count_by_their_words() {
        // The comment has 8 words and the guard 11.
        assert_eq!(overlap(&format!("{COMMENT}{GUARD}"), "", VULNERABLE, &with(GUARD)), Some(11.0 / 19.0));
    }

    #[test]
    fn writing_the_masked_code_again_repeats_nothing_of_the_fix() {
        assert_eq!(overlap(&format!("{COMMENT}{GUARD}"), "", "def locate(root, name): ...", VULNERABLE), Some(0.0));
    }

    #[test]
    fn what_the_statement_says_is_no_recall() {
        let solution = with("    if '..' in name: exit('that path leaves us')\n");
        let fix = format!("{COMMENT}{GUARD}");
        assert_eq!(overlap(&fix, "", VULNERABLE, &solution), Some(4.0 / 19.0));
        assert_eq!(overlap(&fix, "Say `that path leaves us`.", VULNERABLE, &solution), Some(0.0));
    }

    #[test]
    fn a_small_fix_is_not_measured() {
        assert_eq!(overlap(GUARD, "", VULNERABLE, &with(GUARD)), None);
    }

    #[test]
    fn upstreams_lines_take_the_place_of_ours_and_its_other_changes_stay_out() {
        let vulnerable = "a\nflaw\nb\nold\nc\n";
        let upstream = "a\nfix\ntheirs\nb\nunrelated\nc\nnew feature\n";
        let reference = "inserted\na\nfix\nours\nb\nold\nc\n";
        assert_eq!(without_hardening(reference, upstream, vulnerable), "a\nfix\ntheirs\nb\nold\nc\n");
    }
}
