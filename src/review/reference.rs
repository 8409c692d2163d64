//! The private account of a flaw, from which its criteria are derived.

use anyhow::Result;
use serde::Serialize;

use super::{Pair, roster};
use crate::record::{Digest, Kind, PairBasis, Remark};
use crate::source::recipe_folder::{IDENTIFICATION, read_identification};
use crate::store::Gym;
use crate::text::{pattern, shortened};

/// As in SecPRBench.
const MOST_DIFF_BYTES: usize = 30_000;

#[derive(Serialize)]
pub struct Reference {
    pub account: String,
    pub diffs: Vec<Exhibit>,
    pub files: Vec<String>,
}

#[derive(Serialize)]
pub struct Exhibit {
    title: &'static str,
    text: String,
    is_cut: bool,
}

impl Exhibit {
    pub fn new(title: &'static str, text: &str) -> Self {
        Self { title, text: shortened(text, MOST_DIFF_BYTES), is_cut: text.len() > MOST_DIFF_BYTES }
    }
}

impl Reference {
    /// It is the same for all the pairs of one case.
    pub fn of(gym: &Gym, pair: &Pair) -> Result<Self> {
        if let PairBasis::Imported(entry) = &pair.basis {
            return roster::reference(&gym.pair_folder(&pair.name), entry);
        }
        let stored = gym.case_files(pair.subject())?;
        let report = stored.statements.get(&Kind::Repair).and_then(|statement| {
            Some(statement.split_once("## The report\n")?.1.rsplit_once("\n## Tests\n")?.0.trim().to_owned())
        });
        let file = Some(gym.recipe_folder(pair.subject()).join(IDENTIFICATION)).filter(|file| file.exists());
        let identification = file.map(|file| read_identification(&file)).transpose()?;
        let invariant = identification.map(|found| format!("What must hold: {}", found.invariant));
        let mut diffs = vec![Exhibit::new("The fix", &stored.reference_patch)];
        diffs.extend((!stored.mask_patch.is_empty()).then(|| {
            Exhibit::new("The flawed feature: its code is in the lines that begin with `-`", &stored.mask_patch)
        }));
        let paths = pattern!(r"(?m)^--- a/([^\t\n]+)").captures_iter(&stored.reference_patch);
        Ok(Self {
            account: report.into_iter().chain(invariant).collect::<Vec<_>>().join("\n\n"),
            diffs,
            files: paths.map(|found| found[1].to_owned()).collect(),
        })
    }

    pub fn digest(&self) -> Digest {
        Digest::of_value(&(&self.account, self.diffs.iter().map(|diff| &diff.text).collect::<Vec<_>>()))
    }

    pub fn is_truncated(&self) -> bool {
        self.diffs.iter().any(|diff| diff.is_cut)
    }

    /// Only a diagnostic: the right file with the wrong cause is no hit.
    pub fn is_in_its_file(&self, remark: &Remark) -> bool {
        self.files.contains(&remark.file)
    }
}
