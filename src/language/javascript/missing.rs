//! Reads the output of a failed test run for what the environment lacks, so that the next plan can add it.

use std::collections::BTreeSet;

use super::adapter_data::LinkedPackages;
use super::paths::stem;
use super::{imports, install_scripts, loader};
use crate::language::{EnvironmentPlan, Need};
use crate::record::{Layout, PathClass};
use crate::text::pattern;
use crate::tree::file_name;

/// The packages that the tests could not find, and whether the project has to be compiled or built first.
pub fn named_in_output(plan: &EnvironmentPlan, test_output: &str) -> Vec<Need> {
    let environment = &plan.environment;
    // Reading cannot fail, since every object of texts is a valid set of links.
    let linked: LinkedPackages = environment.adapter_data.read().unwrap_or_default();
    let output_names = build_output_names(&plan.layout);
    let may_need_build = environment.build_command.is_none() && !output_names.is_empty();

    let mut missing = BTreeSet::new();
    for specifier in unresolved_specifiers(test_output) {
        let package = imports::package_of(specifier);
        let is_own_code = match package {
            Some(name) => linked.contains(name),
            None => leads_to_build_output(specifier, &output_names),
        };
        if is_own_code {
            if may_need_build {
                missing.insert(Need::Build);
            }
        } else if let Some(name) = package
            && !environment.packages.iter().any(|installed| installed.name == name)
        {
            missing.insert(Need::Package(name.to_owned()));
        }
    }
    for name in install_scripts::lacking_in(test_output) {
        if environment.packages.iter().any(|installed| installed.name == name) {
            missing.insert(Need::InstallScript(name.to_owned()));
        }
    }
    // A path that does not start with a slash, as in `ENOENT: no such file or directory, open './a.ini'`.
    if pattern!(r"ENOENT: [\w ]+, \w+ '[^/']").is_match(test_output) {
        missing.insert(Need::TestFolder);
    }
    if loader::is_lacking(&environment.runner, test_output) {
        // Compiling as the tests load is quicker than a build, and may make one unnecessary.
        missing.remove(&Need::Build);
        missing.insert(Need::Loader);
    }
    missing.into_iter().collect()
}

/// The `x` in each of these messages:
/// - from Node or Vite: `Cannot find module 'x'`, `Failed to resolve import "x"`
/// - from the shell: `x: command not found`
/// - from jest: `Preset x not found`, `Module x in the transform option was not found`
/// - from TypeScript: `module 'x' cannot be found`
fn unresolved_specifiers(test_output: &str) -> impl Iterator<Item = &str> {
    let not_found = pattern!(
        r#"(?i)(?:cannot find (?:module|package|dependency)|failed to (?:resolve (?:import|entry for package)|load url)) ['"]?([^'"\s]+)|([\w-]+): (?:command )?not found|(?:preset|environment|module) ["']?([@\w./-]+)["']? (?:in the \w+ option was not|cannot be|not) found"#
    );
    not_found.captures_iter(test_output).map(|found| {
        let specifier = found.get(1).or(found.get(2)).or(found.get(3));
        specifier.map_or("", |specifier| specifier.as_str())
    })
}

fn build_output_names(layout: &Layout) -> Vec<&str> {
    let outputs = layout.paths.iter().filter(|(_, class)| **class == PathClass::Built);
    outputs.map(|(path, _)| file_name(path)).collect()
}

/// Either the path names the output, as `../dist/a` does and `../a` does `a.js`, or it is like `..`, which loads the package's entry point.
fn leads_to_build_output(path: &str, output_names: &[&str]) -> bool {
    let names_output = |part: &str| output_names.iter().any(|name| *name == part || stem(name) == part);
    path.split('/').any(names_output) || path.chars().all(|mark| matches!(mark, '.' | '/'))
}
