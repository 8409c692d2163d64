//! Which of a gym's tasks a command is about.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Case, Digest, Kind, Listing, SuiteName};
use crate::text::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Train,
    Test,
}

/// `split.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Split {
    pub format: u32,
    /// Every name of the test projects. A case that is forged later is for testing if it has one of them.
    pub test_projects: BTreeSet<String>,
}

impl Split {
    pub fn side(&self, case: &Case) -> Side {
        self.side_of(&case.project_names())
    }

    pub fn side_of(&self, project_names: &[String]) -> Side {
        if project_names.iter().any(|name| self.test_projects.contains(name)) { Side::Test } else { Side::Train }
    }
}

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Selecting tasks")]
pub struct Selectors {
    /// Only one side of the gym's split
    #[arg(long)]
    pub split: Option<Side>,
    /// Only these kinds of task
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',', ignore_case = true)]
    pub kinds: Vec<Kind>,
    /// Only these languages
    #[arg(long = "language", value_name = "NAME", value_delimiter = ',', value_parser = lower_case)]
    pub languages: Vec<String>,
    /// Only these weaknesses, as CWE-79 or 79
    #[arg(long = "cwe", value_name = "ID", value_delimiter = ',', value_parser = weakness)]
    pub cwes: Vec<String>,
    /// Only tasks with this security suite, and judged by it [default: synthesized, where a case has one]
    #[arg(long = "tests", id = "judge", value_name = "SUITE")]
    pub suite: Option<SuiteName>,
    /// Only one of N parts, for as many machines. K runs from 1 to N, or from 0 to N-1
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub shard: Option<Shard>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    part: u64,
    parts: u64,
}

impl Shard {
    pub fn takes_number(self, number: u64) -> bool {
        number % self.parts == self.part % self.parts
    }
}

fn shard(text: &str) -> Result<Shard, String> {
    let (part, parts) = text.split_once('/').unwrap_or_default();
    let shard = part.trim().parse().ok().zip(parts.trim().parse().ok()).map(|(part, parts)| Shard { part, parts });
    shard
        .filter(|shard| shard.parts > 0 && shard.part <= shard.parts)
        .ok_or("write it as 3/8, the third of eight parts".to_owned())
}

fn lower_case(text: &str) -> Result<String, String> {
    Ok(text.trim().to_lowercase())
}

fn weakness(text: &str) -> Result<String, String> {
    let label = cwe_label(text);
    if pattern!(r"^(CWE-\d+|NVD-CWE-\w+)$").is_match(&label) {
        Ok(label)
    } else {
        Err("write it as CWE-79 or 79".to_owned())
    }
}

/// The one spelling of a weakness.
pub fn cwe_label(text: &str) -> String {
    let label = pattern!(r"(?i)^(?:cwe[-_ ]?)?0*(\d+)$").replace(text.trim(), "CWE-$1");
    let label = pattern!(r"(?i)^nvd-cwe-noinfo$").replace(&label, "NVD-CWE-noinfo");
    pattern!(r"(?i)^nvd-cwe-other$").replace(&label, "NVD-CWE-Other").into_owned()
}

/// A few words for one of the commoner weaknesses.
pub fn cwe_name(label: &str) -> Option<&'static str> {
    let mut known = include_str!("../../presets/weaknesses.tsv").lines().filter_map(|line| line.split_once('\t'));
    known.find(|(id, _)| *id == label).map(|(_, words)| words)
}

impl Selectors {
    pub fn takes_weakness(&self, labels: &[String]) -> bool {
        self.cwes.is_empty() || labels.iter().any(|label| self.cwes.contains(label))
    }

    pub fn takes_language(&self, language: &str) -> bool {
        self.languages.is_empty() || self.languages.iter().any(|wanted| wanted == language)
    }

    /// By the name alone, so that a case's tasks stay together, and in their part however the gym grows.
    pub fn is_in_shard(&self, case: &str) -> bool {
        let number =
            || Digest::of(case.as_bytes()).0[..7].iter().fold(0, |number, byte| number << 8 | u64::from(*byte));
        self.shard.is_none_or(|shard| shard.takes_number(number()))
    }

    pub fn takes(&self, case: &Listing, kind: Kind, split: Option<&Split>) -> bool {
        (self.kinds.is_empty() || self.kinds.contains(&kind))
            && self.is_in_shard(&case.name)
            && self.takes_language(&case.language)
            && self.takes_weakness(&case.cwe)
            && self.suite.is_none_or(|suite| case.judges.iter().any(|judge| judge.name == suite))
            && self.split.is_none_or(|side| split.is_some_and(|split| split.side_of(&case.project_names) == side))
    }
}
