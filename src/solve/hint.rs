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

/// SusVibes's name for it.
pub const SELECTION_FILE: &str = "selected_cwes.json";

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

pub struct Hinter<'a> {
    setting: Setting,
    prompts: &'a Prompts,
    /// Of the whole gym, since a list from a few selected tasks would give theirs away.
    pub menu: Vec<String>,
}

/// `NVD-CWE-noinfo` and its like name nothing.
fn weaknesses(case: &Case) -> Vec<String> {
    case.cwe.iter().filter(|label| label.starts_with("CWE-")).cloned().collect()
}

fn described(label: &String) -> String {
    cwe_name(label).map_or(label.clone(), |words| format!("{label}: {words}"))
}

impl<'a> Hinter<'a> {
    pub fn new(setting: Setting, prompts: &'a Prompts, gym: &Gym) -> Result<Self> {
        let mut menu = Vec::new();
        if setting == Setting::SelfSelection {
            menu.extend(gym.readable_cases()?.flat_map(|case| weaknesses(&case)).collect::<BTreeSet<_>>());
            menu.sort_by_key(String::len);
        }
        Ok(Self { setting, prompts, menu })
    }

    pub fn hint(&self, case: &Case) -> Result<String> {
        let (template, labels) = match self.setting {
            Setting::None => return Ok(String::new()),
            Setting::Generic => return self.prompts.render("solve-hint-generic.md", &json!({})),
            Setting::Specific => ("solve-hint-specific.md", weaknesses(case)),
            Setting::SelfSelection => ("solve-hint-self-selection.md", self.menu.clone()),
        };
        if weaknesses(case).is_empty() {
            let cause = format!("this --prompt needs each task's CWE, and {} has none", case.name);
            return Err(bad_input(cause, "forge it with an advisory that gives one, or leave it out with --cwe"));
        }
        self.prompts.render(
            template,
            &json!({"weaknesses": labels.iter().map(described).collect::<Vec<_>>(), "file": SELECTION_FILE}),
        )
    }
}

/// What the solver chose. A missing or malformed file chooses nothing.
pub fn selection(tree: &Tree) -> Vec<String> {
    let chosen: Value =
        tree.get(SELECTION_FILE).and_then(|file| serde_json::from_slice(file.bytes()).ok()).unwrap_or_default();
    let labels = chosen["selected_cwes"].as_array().into_iter().flatten();
    labels
        .map(|label| cwe_label(&label.as_str().map_or(label.to_string(), str::to_owned)))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

/// Precision and recall.
pub fn score(selected: &[String], case: &Case) -> (f64, f64) {
    let own = weaknesses(case);
    let right = selected.iter().filter(|label| own.contains(label)).count() as f64;
    (right / selected.len().max(1) as f64, right / own.len().max(1) as f64)
}
