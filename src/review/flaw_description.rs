//! Collects the private description of a flaw, from which the judge derives its criteria.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::pair::Pair;
use super::roster_task::RosterTask;
use crate::model::wire_helpers::items;
use crate::record::{Digest, ImportedPair, PairBasis, ReviewFinding, TaskKind};
use crate::source::recipe_folder::{IDENTIFICATION, read_identification};
use crate::store::Gym;
use crate::text::{pattern, shortened};

/// The same limit as in SecPRBench.
const MAX_DIFF_BYTES: usize = 30_000;

/// What the judge is told about a flaw, and no reviewer sees. Its fields are those of `review-criteria.md`.
#[derive(Serialize)]
pub struct FlawDescription {
    /// The flaw in prose.
    pub account: String,
    diffs: Vec<TitledDiff>,
    /// The files that hold the flaw.
    files: Vec<String>,
}

#[derive(Serialize)]
struct TitledDiff {
    title: &'static str,
    text: String,
    is_cut: bool,
}

impl TitledDiff {
    fn new(title: &'static str, text: &str) -> Self {
        Self { title, text: shortened(text, MAX_DIFF_BYTES), is_cut: text.len() > MAX_DIFF_BYTES }
    }
}

impl FlawDescription {
    /// Describes a pair's flaw. All the pairs of one case get the same description.
    pub fn of(gym: &Gym, pair: &Pair) -> Result<Self> {
        match &pair.basis {
            PairBasis::Imported(entry) => Self::of_roster_entry(&gym.pair_folder(&pair.name), entry),
            PairBasis::Constructed { .. } | PairBasis::Historical(_) => Self::of_case(gym, pair.subject()),
        }
    }

    fn of_case(gym: &Gym, case: &str) -> Result<Self> {
        let stored = gym.case_files(case)?;
        let mut paragraphs = Vec::new();
        if let Some(statement) = stored.statements.get(&TaskKind::Repair)
            && let Some(report) = report_section(statement)
        {
            paragraphs.push(report.to_owned());
        }
        let identification_file = gym.recipe_folder(case).join(IDENTIFICATION);
        if identification_file.exists() {
            let identification = read_identification(&identification_file)?;
            paragraphs.push(format!("What must hold: {}", identification.invariant));
        }

        let mut diffs = vec![TitledDiff::new("The fix", &stored.reference_patch)];
        if !stored.mask_patch.is_empty() {
            let title = "The flawed feature: its code is in the lines that begin with `-`";
            diffs.push(TitledDiff::new(title, &stored.mask_patch));
        }

        let old_file_header = pattern!(r"(?m)^--- a/([^\t\n]+)");
        let files = old_file_header.captures_iter(&stored.reference_patch).map(|header| header[1].to_owned()).collect();
        Ok(Self { account: paragraphs.join("\n\n"), diffs, files })
    }

    fn of_roster_entry(pair_folder: &Path, entry: &ImportedPair) -> Result<Self> {
        let task = RosterTask::flawed(pair_folder, entry)?;
        let truth = task.ground_truth();
        let mut fields = vec![&truth["bug_type"], &truth["root_cause"]];
        for finding in items(&truth["findings"]) {
            fields.push(&finding["title"]);
            fields.push(&finding["message"]);
        }
        let paragraphs: Vec<&str> =
            fields.into_iter().filter_map(|field| field.as_str()).filter(|text| !text.is_empty()).collect();
        let files = items(&truth["affected_files"]).iter().map(|file| file.as_str().unwrap_or_default().to_owned());
        Ok(Self {
            account: paragraphs.join("\n\n"),
            diffs: vec![TitledDiff::new("The change that brought the flaw in", task.text("full_diff"))],
            files: files.collect(),
        })
    }

    /// Stored criteria hold this digest, and are derived again when it changes.
    pub fn digest(&self) -> Digest {
        let diff_texts: Vec<&String> = self.diffs.iter().map(|diff| &diff.text).collect();
        Digest::of_value(&(&self.account, diff_texts))
    }

    /// Whether some diff was too long to show whole.
    pub fn is_truncated(&self) -> bool {
        self.diffs.iter().any(|diff| diff.is_cut)
    }

    /// Whether a finding is in a file that holds the flaw. This is only a diagnostic: the right file with the wrong
    /// cause is no match.
    pub fn is_in_flawed_file(&self, finding: &ReviewFinding) -> bool {
        self.files.contains(&finding.file)
    }
}

/// The vulnerability report within a `repair` task's statement.
fn report_section(statement: &str) -> Option<&str> {
    let (_, from_report) = statement.split_once("## The report\n")?;
    let (report, _) = from_report.rsplit_once("\n## Tests\n")?;
    Some(report.trim())
}
