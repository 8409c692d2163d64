//! The list of adapters, and the ways to find one.

use std::sync::LazyLock;

use anyhow::Result;

use super::adapter::Language;
use super::ecosystem::{Ecosystem, Patterns};
use super::programs::{Programs, is_plain_requirement};
use super::{go, java, javascript, python, rust, without_adapter};
use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::tree::Tree;

const LANGUAGES: &[&dyn Language] =
    &[&python::Python, &javascript::JAVASCRIPT, &javascript::TYPESCRIPT, &rust::Rust, &go::Go, &java::Java];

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

/// The ecosystem of each adapter, and then those that have none.
pub fn ecosystems() -> &'static [Ecosystem] {
    static ECOSYSTEMS: LazyLock<Vec<Ecosystem>> = LazyLock::new(|| {
        let mut ecosystems: Vec<Ecosystem> = LANGUAGES.iter().map(|language| language.ecosystem()).collect();
        ecosystems.push(without_adapter::describe());
        ecosystems
    });
    &ECOSYSTEMS
}

/// A regular expression for any pattern that any ecosystem has in one list, as in `any_of(|e| e.interpreters)`.
/// The patterns may hold groups, so a larger expression has to name the groups that it captures.
pub fn any_of(list: fn(&Ecosystem) -> Patterns) -> String {
    let patterns: Vec<&str> = ecosystems().iter().flat_map(list).copied().collect();
    assert!(!patterns.is_empty(), "an empty list would match any text");
    format!("(?:{})", patterns.join("|"))
}

/// Like `any_of`, but the expression has to match the whole text.
pub fn exactly_one_of(list: fn(&Ecosystem) -> Patterns) -> String {
    format!("^{}$", any_of(list))
}

/// Installs packages, each named as `REGISTRY:REQUIREMENT`, so that they work in a sandbox. Those from PyPI appear at
/// `mount_point`, and those from npm beside it.
pub fn install_programs(machine: &Machine, packages: &[String], mount_point: &str) -> Result<Vec<Programs>> {
    let mut from_pypi = Vec::new();
    let mut from_npm = Vec::new();
    for package in packages {
        match package.split_once(':') {
            Some(("pypi", requirement)) if is_plain_requirement(requirement) => from_pypi.push(requirement.to_owned()),
            Some(("npm", requirement)) if is_plain_requirement(requirement) => from_npm.push(requirement.to_owned()),
            _ => {
                let hint = "write pypi:NAME[==VERSION] or npm:NAME[@VERSION]; bring anything else with --mount";
                return Err(bad_input(format!("cannot install `{package}`"), hint));
            }
        }
    }
    let mut installed = Vec::new();
    if !from_pypi.is_empty() {
        installed.push(python::programs::install(machine, &from_pypi, mount_point)?);
    }
    if !from_npm.is_empty() {
        installed.push(javascript::programs::install(machine, &from_npm, &format!("{mount_point}-npm"))?);
    }
    Ok(installed)
}

/// One release of a package that is named as `REGISTRY:NAME`, in the spelling of that registry.
pub fn pinned_package(package: &str, version: &str) -> String {
    let separator = if package.starts_with("npm:") { "@" } else { "==" };
    format!("{package}{separator}{version}")
}
