//! Reads from a failed test run what the tests need, although the project does not list it.

use std::collections::BTreeSet;

use regex::Regex;

use super::dependencies::package_of_module;
use super::layout::own_modules;
use super::{settings_module, system_needs};
use crate::language::{EnvironmentPlan, Need};
use crate::text::pattern;

/// Well-known pytest fixtures, each with the plug-in that provides it.
const PLUGIN_OF_FIXTURE: [(&str, &str); 9] = [
    ("mocker", "pytest-mock"),
    ("httpbin", "pytest-httpbin"),
    ("httpserver", "pytest-httpserver"),
    ("requests_mock", "requests-mock"),
    ("benchmark", "pytest-benchmark"),
    ("freezer", "pytest-freezegun"),
    ("fs", "pyfakefs"),
    ("subtests", "pytest-subtests"),
    ("event_loop", "pytest-asyncio"),
];

/// An import by one of these names means a folder that the release left out. A package of that name is a stranger's.
const FOLDERS_OF_ANY_PROJECT: [&str; 9] =
    ["tests", "test", "testing", "conftest", "docs", "examples", "scripts", "benchmarks", "src"];

/// What the standard library has lost, as errors speak of it, each with the last minor version that had it.
const LAST_MINOR_BY_ERROR: [(&str, u32); 4] = [
    (r"cannot import name '[A-Z]\w+' from 'collections'|module 'collections' has no attribute", 9),
    (r"'inspect' has no attribute '(getargspec|formatargspec)'|'asyncio' has no attribute 'coroutine'", 10),
    (r"No module named '(distutils|imp|asyncore|asynchat|smtpd)'|'ssl' has no attribute 'wrap_socket'", 11),
    (r"No module named '(cgi|cgitb|crypt|imghdr|sndhdr|telnetlib|nntplib|pipes|audioop|uu|xdrlib|lib2to3)'", 12),
];

/// What a runner's output, or that of the project's build, shows to be missing.
pub fn needs(plan: &EnvironmentPlan, runner_output: &str) -> Vec<Need> {
    for (error, minor) in LAST_MINOR_BY_ERROR {
        if Regex::new(error).expect("the patterns are valid").is_match(runner_output) {
            return vec![Need::RuntimeAtMost(minor)];
        }
    }
    let mut needs: Vec<Need> = missing_packages(plan, runner_output).into_iter().map(Need::Package).collect();
    needs.extend(system_needs::lacking_libraries(runner_output).into_iter().map(Need::SystemPackage));
    if plan.environment.build_command.is_some() {
        needs.extend(system_needs::lacking_packages(runner_output, &[]).into_iter().map(Need::SystemPackage));
    } else if lacks_own_module(plan, runner_output) {
        needs.push(Need::Build);
    }
    needs
}

/// Whether a module of the project itself cannot be imported, as one in C cannot until it is built.
fn lacks_own_module(plan: &EnvironmentPlan, runner_output: &str) -> bool {
    // Captures `app` in "No module named 'app._speedups'" and "cannot import name '_speedups' from 'app'".
    let failed_import =
        pattern!(r"(?:No module named|cannot import name '\w+' from(?: partially initialized module)?) '(\w+)");
    let own_modules = own_modules(&plan.layout);
    failed_import.captures_iter(runner_output).any(|found| own_modules.contains(&found[1]) || found[1].starts_with('_'))
}

/// The packages that are missing, other than the project and those in its lock.
fn missing_packages(plan: &EnvironmentPlan, runner_output: &str) -> BTreeSet<String> {
    let mut missing = packages_of_failed_imports(runner_output, &own_modules(&plan.layout));
    for (fixture, plugin) in PLUGIN_OF_FIXTURE {
        if runner_output.contains(&format!("fixture '{fixture}' not found")) {
            missing.insert(plugin.to_owned());
        }
    }
    if pattern!(r"async def functions? (are not|not) natively supported").is_match(runner_output) {
        missing.insert("pytest-asyncio".to_owned());
    }

    missing.remove(&plan.package);
    for installed in &plan.environment.packages {
        missing.remove(&installed.name);
    }
    // The plug-in may be installed already, and only lack the name of the settings.
    if settings_module::is_lacking(runner_output) {
        missing.insert(settings_module::PLUGIN.to_owned());
    }
    missing
}

fn packages_of_failed_imports(runner_output: &str, own_modules: &BTreeSet<String>) -> BTreeSet<String> {
    let mut packages = BTreeSet::new();
    for found in pattern!(r"No module named '([A-Za-z]\w*)'").captures_iter(runner_output) {
        let module = &found[1];
        if !own_modules.contains(module) && !FOLDERS_OF_ANY_PROJECT.contains(&module) {
            packages.insert(package_of_module(module));
        }
    }
    packages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_a_release_left_out_is_not_fetched_as_a_package() {
        let output = "No module named 'tests'\nNo module named 'shelf'\nNo module named 'freezegun'";
        let packages = packages_of_failed_imports(output, &BTreeSet::from(["shelf".to_owned()]));
        assert_eq!(Vec::from_iter(packages), ["freezegun"]);
    }
}
