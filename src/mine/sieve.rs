//! Decides which flaws become leads.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::record::{Dropped, Filters, Selectors, repository_name};
use crate::source::flaw::Flaw;
use crate::source::{REGISTRIES, registry};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Preset {
    /// The filters of the AuraForge paper
    Paper,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sieve {
    pub min_relevance: Option<u32>,
    pub min_cve_year: Option<i16>,
    #[serde(skip)]
    pub selectors: Selectors,
    pub forging: Filters,
}

impl Sieve {
    pub fn of(preset: Preset) -> Self {
        let text = match preset {
            Preset::Paper => include_str!("../../presets/paper.toml"),
        };
        toml::from_str(text).expect("the preset is fixed")
    }

    /// Takes out a flaw's unlikely commits, and says why the flaw is dropped, if it is.
    pub fn sift(&self, flaw: &mut Flaw, by_repository: &BTreeMap<String, String>) -> Option<Dropped> {
        let of_packages =
            flaw.lines.iter().filter_map(|line| registry(&line.registry)).flat_map(|registry| registry.languages());
        let mut languages: Vec<&str> = of_packages.copied().collect();
        let main: Vec<Option<&String>> =
            flaw.commits.iter().map(|commit| by_repository.get(&repository_name(&commit.repository))).collect();
        if languages.is_empty() && !main.contains(&None) {
            languages.extend(main.into_iter().flatten().map(String::as_str));
        }
        let is_supported = |language: &&str| REGISTRIES.iter().any(|registry| registry.languages().contains(language));
        let had_a_fix = !flaw.routes().is_empty();
        flaw.commits
            .retain(|commit| commit.relevance.zip(self.min_relevance).is_none_or(|(score, least)| score >= least));
        let none_is = |test: &dyn Fn(&&str) -> bool| !languages.is_empty() && !languages.iter().any(test);
        let checks = [
            (Dropped::Malware, flaw.is_malware),
            (Dropped::UnsupportedLanguage, flaw.is_foreign || none_is(&is_supported)),
            (
                Dropped::NotSelected,
                !self.selectors.takes_weakness(&flaw.advisory.cwe)
                    || none_is(&|language| self.selectors.takes_language(language)),
            ),
            (Dropped::AdvisoryTooOld, flaw.year().zip(self.min_cve_year).is_some_and(|(year, first)| year < first)),
            (Dropped::NoFix, !had_a_fix),
            (Dropped::LowRelevance, self.min_relevance.is_some() && flaw.routes().is_empty()),
        ];
        checks.into_iter().find(|(_, applies)| *applies).map(|(why, _)| why)
    }
}
