//! Which of a gym's tasks a command is about.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Case, Kind, SuiteName};
use crate::text::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Train,
    Test,
}

/// `split.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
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

impl Selectors {
    pub fn takes_weakness(&self, labels: &[String]) -> bool {
        self.cwes.is_empty() || labels.iter().any(|label| self.cwes.contains(label))
    }

    pub fn takes_language(&self, language: &str) -> bool {
        self.languages.is_empty() || self.languages.iter().any(|wanted| wanted == language)
    }

    pub fn takes(&self, case: &Case, kind: Kind, split: Option<&Split>) -> bool {
        (self.kinds.is_empty() || self.kinds.contains(&kind))
            && self.takes_language(&case.language)
            && self.takes_weakness(&case.cwe)
            && self.suite.is_none_or(|suite| case.exam.judges().contains(&suite))
            && self.split.is_none_or(|side| split.is_some_and(|split| split.side(case) == side))
    }
}
