//! Generates the tables of the standard gym's card, `docs/standard.md`, from the locks in `recipes/`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::folder::PublishedGym;
use crate::record::{Case, Side, Split, SuiteName, TaskKind, cwe_name};

/// The card's text up to this line is written, and the rest is generated.
const MARKER: &str = "<!-- The rest of this page is generated from the locks. -->";

/// What the card tells of one case.
struct Entry {
    case: Case,
    licence: String,
    side: Side,
}

impl Entry {
    fn year(&self) -> String {
        self.case.fixed_on.map_or("Unknown".to_owned(), |day| day.year().to_string())
    }

    fn masked_files(&self) -> usize {
        let symbols = &self.case.evidence.masked_symbols;
        let paths: BTreeSet<&str> = symbols.iter().filter_map(|symbol| Some(symbol.split_once(": ")?.0)).collect();
        paths.len()
    }

    fn mask_size(&self) -> &'static str {
        match self.case.evidence.masked_symbols.len() {
            1 => "1 definition",
            2..=3 => "2 or 3 definitions",
            4..=7 => "4 to 7 definitions",
            _ => "8 or more definitions",
        }
    }

    fn weaknesses(&self) -> Vec<String> {
        let with_name = |label: &String| format!("{label} {}", cwe_name(label).unwrap_or_default()).trim().to_owned();
        self.case.cwe.iter().map(with_name).collect()
    }

    fn row(&self) -> String {
        let case = &self.case;
        let cells = [
            format!("`{}`", case.name),
            case.advisories.first().cloned().unwrap_or_default(),
            case.cwe.join(", "),
            self.year(),
            format!("{} in {}", case.evidence.masked_symbols.len(), self.masked_files()),
            if case.evidence.hardening.is_empty() { "" } else { "Yes" }.to_owned(),
            self.licence.clone(),
            if self.side == Side::Test { "Test" } else { "Train" }.to_owned(),
        ];
        format!("| {} |\n", cells.join(" | "))
    }
}

fn read_entries(recipes: &Path, gym: &PublishedGym) -> Vec<Entry> {
    let licences = std::fs::read_to_string(recipes.join("licences.toml")).unwrap();
    let licences: BTreeMap<String, String> = toml::from_str(&licences).unwrap();
    let split: Split = gym.split().unwrap().expect("the standard gym has a fixed split");
    let mut entries = Vec::new();
    for published in gym.cases().unwrap().into_values() {
        let case = published.lock.case;
        let Some(licence) = licences.get(&case.package).cloned() else {
            panic!("recipes/licences.toml lacks {}", case.package);
        };
        entries.push(Entry { side: split.side_of_case(&case), licence, case });
    }
    entries
}

/// A table of how many cases have each value, and how many of those are for testing.
fn table_of_counts(heading: &str, entries: &[Entry], values_of: impl Fn(&Entry) -> Vec<String>) -> String {
    let mut entries_by_value: BTreeMap<String, Vec<&Entry>> = BTreeMap::new();
    for entry in entries {
        for value in values_of(entry) {
            entries_by_value.entry(value).or_default().push(entry);
        }
    }
    let mut table = format!("| {heading} | Cases | Of them for testing |\n|---|---|---|\n");
    for (value, entries) in entries_by_value {
        let for_testing = entries.iter().filter(|entry| entry.side == Side::Test).count();
        table += &format!("| {value} | {} | {for_testing} |\n", entries.len());
    }
    table
}

fn tables(gym_version: &str, entries: &[Entry]) -> String {
    let packages: BTreeSet<&String> = entries.iter().map(|entry| &entry.case.package).collect();
    let weaknesses: BTreeSet<&String> = entries.iter().flat_map(|entry| &entry.case.cwe).collect();
    let rows: String = entries.iter().map(Entry::row).collect();
    let parts = [
        format!(
            "## Contents\n\n`{gym_version}` has {} cases, from {} packages and with {} weaknesses.\n",
            entries.len(),
            packages.len(),
            weaknesses.len()
        ),
        table_of_counts("Language", entries, |entry| vec![entry.case.language.clone()]),
        table_of_counts("Fixed in", entries, |entry| vec![entry.year()]),
        table_of_counts("Mask", entries, |entry| vec![entry.mask_size().to_owned()]),
        table_of_counts("Weakness", entries, Entry::weaknesses),
        table_of_counts("Upstream's licence", entries, |entry| vec![entry.licence.clone()]),
        format!(
            "| Case | Advisory | Weaknesses | Fixed in | Masked definitions, in files | Hardened | Licence | Side |\n\
             |---|---|---|---|---|---|---|---|\n{rows}"
        ),
    ];
    parts.join("\n")
}

#[test]
fn every_case_has_both_tasks_and_a_suite_and_the_card_is_up_to_date() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let recipes = root.join("recipes");
    let gym = PublishedGym::find(&recipes).unwrap().unwrap();
    let entries = read_entries(&recipes, &gym);
    for Entry { case, .. } in &entries {
        let kinds: Vec<TaskKind> = case.tasks.iter().map(|task| task.kind).collect();
        assert_eq!(kinds, [TaskKind::Implement, TaskKind::Repair], "{}", case.name);
        assert!(case.exam.security_suites().contains(&SuiteName::Synthesized), "{}", case.name);
    }

    let card = std::fs::read_to_string(root.join("docs/standard.md")).unwrap();
    let (written, _generated) = card.split_once(MARKER).unwrap();
    let text = format!("{written}{MARKER}\n\n{}", tables(&gym.manifest.gym_version(), &entries));
    crate::assert_generated_file("docs/standard.md", text.trim_end());
}
