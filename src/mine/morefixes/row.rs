//! Turns a row of MoreFixes into feed items. A row may be of one table or of several joined, so columns go by name.

use anyhow::Result;

use crate::mine::feed_item::{FeedItem, Visit};
use crate::mine::table::Row;
use crate::record::{Advisory, SourceBasis, advisory_id, cwe_label, repository_name};
use crate::source::flaw::{CandidateCommit, Flaw};
use crate::text::pattern;

/// The score that MoreFixes gives a commit that the advisory itself links.
const LINKED_COMMIT_SCORE: u32 = 1337;
/// "Embedded Malicious Code".
const MALWARE_CWE: &str = "CWE-506";

impl Row<'_> {
    /// Passes on what the row says about a repository and about a flaw. `place` names the row in messages.
    pub fn visit_items(&self, place: &str, visit: Visit) -> Result<()> {
        if let Some(detail) = self.wrong_length() {
            return visit(FeedItem::unreadable(place, detail));
        }
        if let Some(repository) = self.get("repo_url")
            && let Some(language) = self.get("repo_language")
        {
            visit(FeedItem::Language { repository: repository_name(repository), language: language.to_lowercase() })?;
        }
        let Some(id) = self.get("cve_id") else {
            if self.columns.has("cve_id") && self.columns.has("hash") {
                return visit(FeedItem::unreadable(place, "it has no cve_id"));
            }
            return Ok(());
        };
        match self.parse_flaw(&advisory_id(id)) {
            Ok(flaw) => visit(FeedItem::Flaw(Box::new(flaw))),
            Err(detail) => visit(FeedItem::unreadable(place, detail)),
        }
    }

    fn parse_flaw(&self, id: &str) -> Result<Flaw, &'static str> {
        // Beside `repo_name`, the description is that of the repository.
        let details = match self.get("description") {
            Some(description) if !self.columns.has("repo_name") => description_text(description),
            _ => String::new(),
        };
        let cwe: Vec<String> = self.get("cwe_id").map(cwe_label).into_iter().collect();
        let mut flaw = Flaw {
            is_malware: cwe.iter().any(|label| label == MALWARE_CWE),
            year: self.get("published_date").and_then(|date| date.get(..4)?.parse().ok()),
            advisory: Advisory { ids: vec![id.to_owned()], details, cwe, ..Advisory::default() },
            ..Flaw::default()
        };
        if self.columns.has("hash") {
            let commit = self.parse_commit()?;
            flaw.records = vec![format!("{id}@{:.12}", commit.hash)];
            flaw.commits = vec![commit];
        }
        Ok(flaw)
    }

    fn parse_commit(&self) -> Result<CandidateCommit, &'static str> {
        let relevance = match self.get("score") {
            Some(score) => Some(parse_score(score).ok_or("its score is not a whole number")?),
            None => None,
        };
        let basis = if relevance == Some(LINKED_COMMIT_SCORE) { SourceBasis::Link } else { SourceBasis::Guess };
        if let Some(repository) = self.get("repo_url")
            && let Some(hash) = self.get("hash")
            && let Some(commit) = CandidateCommit::new(repository, hash, basis)
        {
            return Ok(CandidateCommit { relevance, ..commit });
        }
        Err("its repo_url and hash are not a repository's address and a commit's hash")
    }
}

/// Spreadsheets write 1337 as `1,337` or `1337.0` too.
fn parse_score(written: &str) -> Option<u32> {
    let score: f64 = written.replace([',', ' '], "").parse().ok()?;
    let is_whole = score.fract() == 0.0 && score >= 0.0;
    is_whole.then_some(score as u32)
}

/// A description is plain text, or a printed list of translations, of which we take the first.
fn description_text(description: &str) -> String {
    // The `TEXT` of `[{'lang': 'en', 'value': 'TEXT'}, …]`, in single quotes (group 1) or double quotes (group 2).
    let first_translation = pattern!(r#"(?s)^\[\{.*?['"]value['"]: *(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")"#);
    if let Some(groups) = first_translation.captures(description)
        && let Some(text) = groups.get(1).or(groups.get(2))
    {
        return unescape(text.as_str());
    }
    description.to_owned()
}

/// Resolves backslash escapes. PostgreSQL's null, `\N`, and the rarer control characters are left out.
pub fn unescape(text: &str) -> String {
    let resolve = |escape: &regex::Captures| match &escape[1] {
        "n" => "\n".to_owned(),
        "t" => "\t".to_owned(),
        "r" | "b" | "f" | "v" | "N" => String::new(),
        other => other.to_owned(),
    };
    pattern!(r"(?s)\\(.)").replace_all(text, resolve).into_owned()
}
