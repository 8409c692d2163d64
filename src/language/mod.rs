//! One adapter for each programming language, and what the adapters share.
//!
//! An adapter implements `Language`. Outside this folder, only the registry clients name a language.
//! `docs/adding-a-language.md` says how to write a new adapter.

mod adapter;
mod embedded;
mod environment_rules;
mod javascript;
mod programs;
mod python;
pub mod report;
mod runner_rules;
mod rust;
mod segment;
mod selection;
mod sites;
mod source_rules;
mod syntax;

use anyhow::Result;

pub use adapter::Language;
pub use embedded::with_tests_of;
pub use environment_rules::{EnvironmentPlan, Environments, Subject};
pub use programs::{Programs, is_plain_requirement};
pub use runner_rules::{Invocation, Results};
pub use segment::{Segment, SegmentKind, Stub};
pub use selection::Selection;
pub use sites::{Dialect, SiteKind};
pub use source_rules::SourceRules;
pub use syntax::line_start;

use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::tree::Tree;

const LANGUAGES: &[&dyn Language] = &[&python::Python, &javascript::JAVASCRIPT, &javascript::TYPESCRIPT, &rust::Rust];

/// The language of a fix. Projects mix languages, so the one in which the fix changes most files wins.
/// A tie goes to the one that comes first in `LANGUAGES`.
pub fn of_fix(vulnerable: &Tree, fixed: &Tree) -> Option<&'static dyn Language> {
    let changed = vulnerable.changed_paths(fixed);
    let candidates = LANGUAGES.iter().copied().filter(|language| language.recognises(fixed));
    // `max_by_key` returns the last of equals, hence the reversal.
    candidates.rev().max_by_key(|language| changed.iter().filter(|path| language.is_code(path)).count())
}

/// The names of all languages that have an adapter.
pub fn names() -> impl Iterator<Item = &'static str> {
    LANGUAGES.iter().map(|language| language.name())
}

/// The adapter for a language's name as a case stores it.
pub fn named(name: &str) -> Result<&'static dyn Language> {
    let language = LANGUAGES.iter().copied().find(|language| language.name() == name);
    language.ok_or_else(|| failure(format!("this release does not know the language `{name}`"), "upgrade auraforge"))
}

/// Installs packages, each named as `REGISTRY:REQUIREMENT`, so that they work at `mount_point` in a sandbox.
pub fn install_programs(machine: &Machine, packages: &[String], mount_point: &str) -> Result<Programs> {
    let mut requirements = Vec::new();
    for package in packages {
        match package.strip_prefix("pypi:") {
            Some(requirement) if is_plain_requirement(requirement) => requirements.push(requirement.to_owned()),
            _ => {
                let hint = "write pypi:NAME or pypi:NAME==VERSION; bring anything else with --mount";
                return Err(bad_input(format!("cannot install `{package}`"), hint));
            }
        }
    }
    python::programs::install(machine, &requirements, mount_point)
}
