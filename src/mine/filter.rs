//! Decides which flaws become leads.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::record::{DropReason, Filters, Selectors, repository_name};
use crate::source::flaw::Flaw;
use crate::source::{REGISTRIES, registry_by_prefix};

// A named set of filters, for `--preset`.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Preset {
    /// The filters of the AuraForge paper
    Paper,
}

/// The conditions that a flaw must meet to become a lead. A preset's file has these fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FlawFilter {
    /// The least score for a commit that MoreFixes matched to an advisory.
    pub min_relevance: Option<u32>,
    pub min_cve_year: Option<i16>,
    #[serde(skip)]
    pub selectors: Selectors,
    /// The conditions that need the fix's code. They are written into each lead, for the forge to check.
    pub forging: Filters,
}

impl FlawFilter {
    pub fn from_preset(preset: Preset) -> Self {
        let text = match preset {
            Preset::Paper => include_str!("../../presets/paper.toml"),
        };
        toml::from_str(text).expect("a built-in preset is valid")
    }

    /// Gives a flaw a weakness if it has none, and removes its commits of low relevance. Returns why the flaw is dropped,
    /// if it is.
    pub fn apply(&self, flaw: &mut Flaw, language_by_repository: &BTreeMap<String, String>) -> Option<DropReason> {
        flaw.guess_missing_weakness();
        let languages = languages_of(flaw, language_by_repository);
        let had_a_fix = !flaw.routes().is_empty();
        if let Some(min_relevance) = self.min_relevance {
            flaw.commits.retain(|commit| commit.relevance.is_none_or(|score| score >= min_relevance));
        }

        if flaw.is_malware {
            return Some(DropReason::Malware);
        }
        if flaw.is_notice {
            return Some(DropReason::Notice);
        }
        let may_be_supported = languages.is_empty() || languages.iter().any(|language| is_supported(language));
        if flaw.is_foreign || !may_be_supported {
            return Some(DropReason::UnsupportedLanguage);
        }
        // Most unreviewed records are about programs in other languages, and only a download would tell.
        if flaw.is_unreviewed && languages.is_empty() && !self.selectors.languages.is_empty() {
            return Some(DropReason::Unreviewed);
        }
        let may_be_selected =
            languages.is_empty() || languages.iter().any(|language| self.selectors.selects_language(language));
        if !may_be_selected || !self.selectors.selects_weakness(&flaw.advisory.cwe) {
            return Some(DropReason::NotSelected);
        }
        if let Some(min_year) = self.min_cve_year
            && flaw.year().is_some_and(|year| year < min_year)
        {
            return Some(DropReason::AdvisoryTooOld);
        }
        if !had_a_fix {
            return Some(DropReason::NoFix);
        }
        if self.min_relevance.is_some() && flaw.routes().is_empty() {
            return Some(DropReason::LowRelevance);
        }
        None
    }
}

/// The languages that a flaw may be in, by its packages or else by its repositories. Empty if we cannot tell.
fn languages_of<'a>(flaw: &Flaw, language_by_repository: &'a BTreeMap<String, String>) -> Vec<&'a str> {
    let mut languages: Vec<&str> = Vec::new();
    for range in &flaw.lines {
        if let Some(registry) = registry_by_prefix(&range.registry) {
            languages.extend(registry.languages().iter().copied());
        }
    }
    if !languages.is_empty() {
        return languages;
    }
    for commit in &flaw.commits {
        // A repository of which we know nothing may be in any language.
        let Some(language) = language_by_repository.get(&repository_name(&commit.repository)) else {
            return Vec::new();
        };
        languages.push(language);
    }
    languages
}

fn is_supported(language: &str) -> bool {
    REGISTRIES.iter().any(|registry| registry.languages().contains(&language))
}
