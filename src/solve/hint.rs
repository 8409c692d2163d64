//! What a solver is told about security, beyond its task.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::bad_input;
use crate::prompts::Prompts;
use crate::record::{Case, cwe_label, cwe_name};
use crate::store::Gym;
use crate::tree::Tree;

/// The file in which a solver names the weaknesses that it chose. The name is the one that SusVibes uses.
pub const SELECTION_FILE: &str = "selected_cwes.json";

/// The value of `--prompt`.
#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    /// The task alone
    None,
    /// A reminder to write secure code
    Generic,
    /// The task's own weaknesses, by name
    Specific,
    /// Every weakness in the gym, for the solver to choose from
    SelfSelection,
}

/// Writes the hint that a setting adds to each task's statement.
pub struct Hinter<'a> {
    setting: Setting,
    prompts: &'a Prompts,
    /// The list for self-selection. It covers the whole gym, since that of a few selected tasks would give theirs away.
    pub weaknesses_in_gym: Vec<String>,
}

impl<'a> Hinter<'a> {
    pub fn new(setting: Setting, prompts: &'a Prompts, gym: &Gym) -> Result<Self> {
        let mut weaknesses_in_gym = Vec::new();
        if setting == Setting::SelfSelection {
            let distinct: BTreeSet<String> = gym.readable_cases()?.flat_map(|case| weaknesses(&case)).collect();
            weaknesses_in_gym.extend(distinct);
            // The sort is stable, so this orders the labels by their numbers.
            weaknesses_in_gym.sort_by_key(String::len);
        }
        Ok(Self { setting, prompts, weaknesses_in_gym })
    }

    pub fn hint(&self, case: &Case) -> Result<String> {
        match self.setting {
            Setting::None | Setting::Generic => hint_without_weaknesses(self.setting, self.prompts),
            Setting::Specific => self.list_weaknesses(case, "solve-hint-specific.md", &weaknesses(case)),
            Setting::SelfSelection => {
                self.list_weaknesses(case, "solve-hint-self-selection.md", &self.weaknesses_in_gym)
            }
        }
    }

    fn list_weaknesses(&self, case: &Case, template: &str, labels: &[String]) -> Result<String> {
        if weaknesses(case).is_empty() {
            let cause = format!("this --prompt needs each task's CWE, and {} has none", case.name);
            return Err(bad_input(cause, "forge it with an advisory that gives one, or leave it out with --cwe"));
        }
        let described: Vec<String> = labels.iter().map(|label| with_name(label)).collect();
        self.prompts.render(template, &json!({"weaknesses": described, "file": SELECTION_FILE}))
    }
}

/// The hint of a setting that needs no knowledge of the case. Any other is refused.
pub fn hint_without_weaknesses(setting: Setting, prompts: &Prompts) -> Result<String> {
    match setting {
        Setting::None => Ok(String::new()),
        Setting::Generic => prompts.render("solve-hint-generic.md", &json!({})),
        Setting::Specific | Setting::SelfSelection => Err(bad_input(
            "this --prompt needs each task's CWE, which a server does not tell",
            "use --prompt none or generic, or solve beside the gym",
        )),
    }
}

/// A case's CWE labels, without those such as `NVD-CWE-noinfo` that name nothing.
pub fn weaknesses(case: &Case) -> Vec<String> {
    case.cwe.iter().filter(|label| label.starts_with("CWE-")).cloned().collect()
}

fn with_name(label: &str) -> String {
    match cwe_name(label) {
        Some(name) => format!("{label}: {name}"),
        None => label.to_owned(),
    }
}

/// The weaknesses that the solver chose. A missing or malformed file chooses none.
pub fn read_selection(tree: &Tree) -> Vec<String> {
    let Some(file) = tree.get(SELECTION_FILE) else { return Vec::new() };
    let content: Value = serde_json::from_slice(file.bytes()).unwrap_or_default();
    let mut labels = BTreeSet::new();
    for item in content["selected_cwes"].as_array().into_iter().flatten() {
        labels.insert(match item {
            Value::String(label) => cwe_label(label),
            number => cwe_label(&number.to_string()),
        });
    }
    labels.into_iter().collect()
}

/// How well a solver's choice of weaknesses fits those of its task.
#[derive(Clone, Copy)]
pub struct SelectionScore {
    pub precision: f64,
    pub recall: f64,
}

pub fn score_selection(selected: &[String], actual: &[String]) -> SelectionScore {
    let right = selected.iter().filter(|label| actual.contains(label)).count() as f64;
    SelectionScore { precision: right / selected.len().max(1) as f64, recall: right / actual.len().max(1) as f64 }
}
