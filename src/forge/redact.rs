//! Takes from an advisory all that shows the fix: diffs, test code, commit links and fixed versions.

use regex::Regex;

use crate::text::{pattern, without_spaces};

pub fn names_an_advisory(text: &str) -> bool {
    pattern!(r"(?i)(^|[^a-z])(CVE|GHSA|CWE|PYSEC|RUSTSEC)[-_: ]*`?\w").is_match(text)
}

pub fn hints_at_a_flaw(text: &str) -> bool {
    let words = pattern!(
        r"(?i)vulnerab|exploit|attack|malicious|advisor|injection|smuggl|traversal|denial.of.service|(^|[^a-z])(xss|re_?dos|security)([^a-z]|$)"
    );
    names_an_advisory(text) || words.is_match(text)
}

pub struct Redactor {
    fixed_versions: Option<Regex>,
    /// Without white space: the lines that the fix adds, and the names of hidden tests.
    secrets: Vec<String>,
}

fn squeezed(text: &str) -> String {
    without_spaces(text).replace('\'', "\"")
}

impl Redactor {
    pub fn new(fixed_versions: &[String], fix_lines: &str, mut secrets: Vec<String>) -> Self {
        let versions: Vec<String> = fixed_versions.iter().map(|version| regex::escape(version)).collect();
        let versions = (!versions.is_empty()).then(|| {
            format!(r"(?i)(^|[^\w.])(?:(?:version|release) )?`?v?(?:{})`?($|[^\w.]|\.(?:$|\D))", versions.join("|"))
        });
        // A short line, or one of plain words, can turn up in honest prose.
        let code = fix_lines
            .lines()
            .map(str::trim)
            .filter(|line| line.contains(['(', '=', '[']) && !line.starts_with(['#', '/', '*']));
        let cores = code
            .map(|line| squeezed(pattern!(r"^(?:(?:el)?if|return|while)\b|[:;,{]$").replace_all(line, "").as_ref()));
        secrets.extend(cores.filter(|line| line.len() >= 16));
        Self { fixed_versions: versions.and_then(|versions| Regex::new(&versions).ok()), secrets }
    }

    pub fn apply(&self, text: &str) -> String {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut kept: Vec<String> = Vec::new();
        let mut dropped_level = None;
        for block in blocks(&text) {
            let level = heading_level(&block);
            dropped_level = dropped_level.filter(|dropped| level.is_none_or(|level| level > *dropped));
            let is_remedy = pattern!(
                r"(?i)^[#*\s]*((suggested|proposed|recommended|possible|the) )?(patch(es|ed versions?)?|fix(es|ed versions?)?|remediation|solution|resolution|references?|credits?)[*:\s]*$"
            );
            if level.is_some() && dropped_level.is_none() && is_remedy.is_match(&block) {
                dropped_level = level;
            }
            if dropped_level.is_some() {
                continue;
            }
            let block = if is_code(&block) {
                Some(block).filter(|code| !self.shows_the_fix(code))
            } else {
                Some(self.prose(&block))
            };
            kept.extend(block.filter(|block| !block.trim().is_empty()));
        }
        // A heading whose whole section went says nothing.
        for index in (0..kept.len()).rev() {
            let next = kept.get(index + 1).map_or(Some(0), |next| heading_level(next));
            if heading_level(&kept[index]).zip(next).is_some_and(|(own, next)| next <= own) {
                kept.remove(index);
            }
        }
        kept.join("\n\n")
    }

    fn holds_a_secret(&self, text: &str) -> bool {
        let text = squeezed(text);
        self.secrets.iter().any(|secret| text.contains(secret))
    }

    fn shows_the_fix(&self, code: &str) -> bool {
        let is_diff = pattern!(r"(?m)\A\s*(```|~~~)+ *(diff|patch)|^\s*(diff --git|@@ -\d|\+\+\+ )|^\s*-.*\n\s*\+")
            .is_match(code);
        let is_test =
            pattern!(r"\b(def test|pytest\.|unittest\b|self\.assert|assert[ (_.]|expect\(|#\[test\])").is_match(code);
        is_diff || is_test || self.holds_a_secret(code)
    }

    fn prose(&self, paragraph: &str) -> String {
        const LINK: &str = r"https?://[^\s)>\]]*/(?:commits?|pull|pulls|merge_requests|compare|releases|changeset|rev)/[^\s)>\]]*|https?://[^\s)>\]]*\.(?:patch|diff)\b";
        let unlinked = pattern!(&format!(r"\[([^\]]*)\]\((?:{LINK})\)")).replace_all(paragraph, "$1");
        let points_to_the_fix = pattern!(&format!(
            r"{LINK}|\b[0-9a-f]{{40}}\b|(?i:\bcommit:? +`?[0-9a-f]{{7,}}|\b(?:PR|pull request) #\d|\btests? (?:added|here))"
        ));
        let announces = pattern!(
            r"(?i)\b(fix(e[sd])?|patch(e[sd])?|upgrad\w*|updat\w*|address(e[sd])?|resolve[sd]?|mitigated|released?|starting (in|with)|as of)\b"
        );
        let only_bounds = pattern!(r"(?i)\b(prior to|before|below|earlier than|older than|up to|until)\b|<");
        let is_telling = |sentence: &str| {
            let names_the_version = self.fixed_versions.as_ref().is_some_and(|versions| versions.is_match(sentence));
            points_to_the_fix.is_match(sentence)
                || self.holds_a_secret(sentence)
                || (names_the_version && announces.is_match(sentence) && !only_bounds.is_match(sentence))
        };
        let mut kept: String = sentences(&unlinked).into_iter().filter(|sentence| !is_telling(sentence)).collect();
        while let Some(versions) = self.fixed_versions.as_ref().filter(|versions| versions.is_match(&kept)) {
            kept = versions.replace_all(&kept, "${1}a later release$2").into_owned();
        }
        kept.trim().to_owned()
    }
}

fn is_code(block: &str) -> bool {
    let is_bare_diff = pattern!(r"(?m)^(diff --git|@@ -\d|\+\+\+ )").is_match(block);
    block.trim_start().starts_with("```")
        || block.trim_start().starts_with("~~~")
        || block.starts_with("    ")
        || block.starts_with('\t')
        || is_bare_diff
}

fn heading_level(block: &str) -> Option<usize> {
    let hashes = pattern!(r"^(#{1,6}) ").captures(block).map(|found| found[1].len());
    hashes.or_else(|| pattern!(r"^\*\*[^*\n]{1,40}\*\*:?\s*$").is_match(block).then_some(7))
}

/// Markdown's paragraphs, headings and fenced blocks.
fn blocks(text: &str) -> Vec<String> {
    let (mut blocks, mut current, mut in_fence) = (Vec::new(), Vec::new(), false);
    let mut close = |lines: &mut Vec<&str>| {
        blocks.extend((!lines.is_empty()).then(|| lines.join("\n")));
        lines.clear();
    };
    for line in text.lines() {
        let is_fence = pattern!(r"^\s*(```+[^`]*|~~~+.*)$").is_match(line);
        let stands_alone = !in_fence && heading_level(line).is_some();
        if !in_fence && (is_fence || stands_alone || line.trim().is_empty()) {
            close(&mut current);
        }
        if in_fence || !line.trim().is_empty() {
            current.push(line.trim_end());
        }
        if stands_alone || (is_fence && in_fence) {
            close(&mut current);
        }
        in_fence ^= is_fence;
    }
    close(&mut current);
    blocks
}

/// Each with the white space that follows it. A list's items count as sentences.
fn sentences(paragraph: &str) -> Vec<&str> {
    let mut starts = vec![0];
    let breaks = pattern!(r"[.!?]\s+([A-Z`*\[])|\n([ ]*(?:[-*]|\d+[.)]) )").captures_iter(paragraph);
    starts.extend(breaks.filter_map(|found| found.get(1).or(found.get(2))).map(|next| next.start()));
    starts.push(paragraph.len());
    starts.windows(2).map(|pair| &paragraph[pair[0]..pair[1]]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(text: &str) -> String {
        Redactor::new(&["2.1".to_owned()], "    if not is_inside(root, path):", vec!["test_hidden_one".to_owned()])
            .apply(text)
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
}
