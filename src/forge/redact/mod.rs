//! Removes from an advisory all that reveals the fix: diffs, test code, commit links and fixed versions.
//!
//! The result becomes a task's statement, which the task's hash covers. So any change here can change task hashes.

mod markdown;

use regex::Regex;

use self::markdown::{blocks, heading_level, is_code, sentences};
use crate::text::{pattern, without_spaces};

/// A shorter line of the fix could turn up in honest prose.
const MIN_SECRET_LINE_BYTES: usize = 16;
/// The address of a commit, pull request, comparison or release, or of a `.patch` or `.diff` file.
const FIX_URL: &str = r"https?://[^\s)>\]]*/(?:commits?|pull|pulls|merge_requests|compare|releases|changeset|rev)/[^\s)>\]]*|https?://[^\s)>\]]*\.(?:patch|diff)\b";

/// Whether the text holds the id of an advisory or a weakness, as in `CVE-2024-1234` or `test_cwe_22`.
pub fn names_an_advisory(text: &str) -> bool {
    pattern!(r"(?i)(^|[^a-z])(CVE|GHSA|CWE|PYSEC|RUSTSEC)[-_: ]*`?\w").is_match(text)
}

/// Whether the text names an advisory, or uses a word that would make a solver think of security.
pub fn hints_at_a_flaw(text: &str) -> bool {
    let security_word = pattern!(
        r"(?i)vulnerab|exploit|attack|malicious|advisor|injection|smuggl|traversal|denial.of.service|(^|[^a-z])(xss|re_?dos|security)([^a-z]|$)"
    );
    names_an_advisory(text) || security_word.is_match(text)
}

/// Removes what reveals one particular fix from Markdown texts.
pub struct Redactor {
    /// Matches a mention of any version that has the fix.
    fixed_version: Option<Regex>,
    /// The lines that the fix adds, and the names of hidden tests. They are searched for in normalised text.
    secrets: Vec<String>,
}

impl Redactor {
    /// `fix_lines` is the code that the fix adds. `secrets` are further words that must not appear.
    pub fn new(fixed_versions: &[String], fix_lines: &str, secrets: Vec<String>) -> Self {
        let mut secrets: Vec<String> = secrets.iter().map(|secret| normalize(secret)).collect();
        secrets.extend(fix_lines.lines().filter_map(distinctive_code));
        Self { fixed_version: version_pattern(fixed_versions), secrets }
    }

    /// The text without what reveals the fix. Code is dropped by the block, and prose by the sentence.
    pub fn apply(&self, text: &str) -> String {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut kept = Vec::new();
        for block in without_remedy_sections(blocks(&text)) {
            if !is_code(&block) {
                kept.push(self.redact_prose(&block));
            } else if !self.code_reveals_the_fix(&block) {
                kept.push(block);
            }
        }
        kept.retain(|block| !block.trim().is_empty());
        remove_empty_sections(&mut kept);
        kept.join("\n\n")
    }

    fn contains_a_secret(&self, text: &str) -> bool {
        let text = normalize(text);
        self.secrets.iter().any(|secret| text.contains(secret))
    }

    fn code_reveals_the_fix(&self, code: &str) -> bool {
        // A fence that is labelled as a diff, a diff's header, or a removed line followed by an added one.
        let diff = pattern!(r"(?m)\A\s*(```|~~~)+ *(diff|patch)|^\s*(diff --git|@@ -\d|\+\+\+ )|^\s*-.*\n\s*\+");
        let test_code = pattern!(&format!(r"\b{}", crate::language::any_of(|ecosystem| ecosystem.test_code)));
        diff.is_match(code) || test_code.is_match(code) || self.contains_a_secret(code)
    }

    fn redact_prose(&self, paragraph: &str) -> String {
        // `[text](address of the fix)` becomes `text`, so that the sentence around it can stay.
        let link_to_the_fix = pattern!(&format!(r"\[([^\]]*)\]\((?:{FIX_URL})\)"));
        let unlinked = link_to_the_fix.replace_all(paragraph, "$1");
        let mut kept: String =
            sentences(&unlinked).into_iter().filter(|sentence| !self.sentence_reveals_the_fix(sentence)).collect();
        if let Some(fixed_version) = &self.fixed_version {
            // Two mentions may share the character between them, and then one pass replaces only the first.
            while fixed_version.is_match(&kept) {
                kept = fixed_version.replace_all(&kept, "${1}a later release$2").into_owned();
            }
        }
        kept.trim().to_owned()
    }

    fn sentence_reveals_the_fix(&self, sentence: &str) -> bool {
        // The fix's address, a full commit id, or words such as "commit 1a2b3c4", "PR #12" and "tests added".
        let pointer_to_the_fix = pattern!(&format!(
            r"{FIX_URL}|\b[0-9a-f]{{40}}\b|(?i:\bcommit:? +`?[0-9a-f]{{7,}}|\b(?:PR|pull request) #\d|\btests? (?:added|here))"
        ));
        pointer_to_the_fix.is_match(sentence)
            || self.contains_a_secret(sentence)
            || self.announces_the_fixed_version(sentence)
    }

    /// True of "This is fixed in 2.1". False of "Before 2.1, an update could...", which describes the flaw.
    fn announces_the_fixed_version(&self, sentence: &str) -> bool {
        let Some(fixed_version) = &self.fixed_version else { return false };
        let announcement = pattern!(
            r"(?i)\b(fix(e[sd])?|patch(e[sd])?|upgrad\w*|updat\w*|address(e[sd])?|resolve[sd]?|mitigated|released?|starting (in|with)|as of)\b"
        );
        let upper_bound = pattern!(r"(?i)\b(prior to|before|below|earlier than|older than|up to|until)\b|<");
        fixed_version.is_match(sentence) && announcement.is_match(sentence) && !upper_bound.is_match(sentence)
    }
}

/// For the version 2.1, this matches "2.1", "v2.1" and "version `2.1`", but not "2.10", "2.1.1" or "12.1".
/// Its two groups are the characters before and after the mention.
fn version_pattern(versions: &[String]) -> Option<Regex> {
    if versions.is_empty() {
        return None;
    }
    let escaped: Vec<String> = versions.iter().map(|version| regex::escape(version)).collect();
    let any_version = escaped.join("|");
    Regex::new(&format!(r"(?i)(^|[^\w.])(?:(?:version|release) )?`?v?(?:{any_version})`?($|[^\w.]|\.(?:$|\D))")).ok()
}

/// The part of a line of the fix that an advisory might quote, normalised. `None` for a comment, and for a line that
/// could turn up in honest prose because it is short or has only plain words.
fn distinctive_code(line: &str) -> Option<String> {
    let line = line.trim();
    let is_comment = line.starts_with(['#', '/', '*']);
    if is_comment || !line.contains(['(', '=', '[']) {
        return None;
    }
    // Prose quotes the condition of `if condition:` without what surrounds it.
    let keyword_or_final_punctuation = pattern!(r"^(?:(?:el)?if|return|while)\b|[:;,{]$");
    let code = normalize(&keyword_or_final_punctuation.replace_all(line, ""));
    if code.len() >= MIN_SECRET_LINE_BYTES { Some(code) } else { None }
}

/// Makes code comparable, whatever its spacing and its kind of quotes.
fn normalize(text: &str) -> String {
    without_spaces(text).replace('\'', "\"")
}

/// Drops each section with a heading such as "Patches", "Suggested fix" or "References", and its subsections.
fn without_remedy_sections(blocks: Vec<String>) -> Vec<String> {
    let remedy_heading = pattern!(
        r"(?i)^[#*\s]*((suggested|proposed|recommended|possible|the) )?(patch(es|ed versions?)?|fix(es|ed versions?)?|remediation|solution|resolution|references?|credits?)[*:\s]*$"
    );
    let mut kept = Vec::new();
    // While within such a section, the level of its heading.
    let mut remedy_level: Option<usize> = None;
    for block in blocks {
        if let Some(level) = heading_level(&block) {
            let is_subsection_of_remedy = remedy_level.is_some_and(|remedy_level| level > remedy_level);
            if !is_subsection_of_remedy {
                remedy_level = if remedy_heading.is_match(&block) { Some(level) } else { None };
            }
        }
        if remedy_level.is_none() {
            kept.push(block);
        }
    }
    kept
}

/// Removes each heading that has nothing left under it. Going backwards also catches one whose subsections were empty.
fn remove_empty_sections(blocks: &mut Vec<String>) {
    for index in (0..blocks.len()).rev() {
        let Some(level) = heading_level(&blocks[index]) else { continue };
        let is_empty = match blocks.get(index + 1) {
            Some(next) => heading_level(next).is_some_and(|next_level| next_level <= level),
            None => true,
        };
        if is_empty {
            blocks.remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(text: &str) -> String {
        Redactor::new(&["2.1".to_owned()], "    if not is_inside(root, path):", vec!["test_hidden_one".to_owned()])
            .apply(text)
    }

    #[test]
    fn a_hidden_tests_title_is_removed_though_it_has_spaces() {
        let redactor = Redactor::new(&[], "", vec!["doesn't set a constructor".to_owned()]);
        assert_eq!(redactor.apply("It pollutes. See doesn't set a constructor."), "It pollutes.");
    }

    #[test]
    fn the_fixed_version_goes_and_the_sentence_that_describes_the_flaw_stays() {
        assert_eq!(
            redacted("Prior to version 2.1, names climb. This is fixed in 2.1."),
            "Prior to a later release, names climb."
        );
        assert_eq!(
            redacted("Versions 2.10 and 2.1.1 and 12.1 are fixed points."),
            "Versions 2.10 and 2.1.1 and 12.1 are fixed points."
        );
    }

    #[test]
    fn code_goes_only_if_it_shows_the_fix_or_a_test() {
        let example = "```python\nshelf.read('../a')\n\nprint(1)\n```";
        let telling = "```\n-old\n+new\n```\n\n```\nassert x\n```\n\n    if not is_inside(root,path): raise";
        assert_eq!(
            redacted(&format!("### Proof\r\n{example}\n### Change\n{telling}")),
            format!("### Proof\n\n{example}")
        );
        assert_eq!(
            redacted("It climbs. Add `not is_inside(root, path)` to stop it. See test_hidden_one."),
            "It climbs."
        );
    }

    #[test]
    fn links_to_commits_and_sections_on_the_remedy_go() {
        let text = "Since [1.0](https://example.org/a/commit/abc) it climbs.\n\n### Patches\nCheck the path.\n\n### Impact\nFiles leak.";
        assert_eq!(redacted(text), "Since 1.0 it climbs.\n\n### Impact\n\nFiles leak.");
    }

    #[test]
    fn a_diff_goes_wherever_it_is_nested() {
        assert_eq!(redacted("1. Run it.\n   ```\n   -old\n   +new\n   ```\n2. Look."), "1. Run it.\n\n2. Look.");
        assert_eq!(redacted("<details>\n```diff\n+new\n```\n</details>"), "<details>\n\n</details>");
        assert_eq!(redacted("It climbs.\n\n@@ -1 +1 @@\n- old\n+ new"), "It climbs.");
    }
}
