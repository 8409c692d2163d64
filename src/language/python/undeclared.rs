//! Reads from a failed test run which packages the tests need, although the project does not list them.

use std::collections::BTreeSet;

use super::dependencies::package_of_module;
use super::layout::own_modules;
use crate::language::EnvironmentPlan;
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

/// The packages that a runner's output shows to be missing, other than the project and those in its lock.
pub fn missing_packages(plan: &EnvironmentPlan, runner_output: &str) -> Vec<String> {
    let mut missing = BTreeSet::new();
    let own_modules = own_modules(&plan.layout);
    for found in pattern!(r"No module named '([A-Za-z]\w*)'").captures_iter(runner_output) {
        let module = &found[1];
        if !own_modules.contains(module) {
            missing.insert(package_of_module(module));
        }
    }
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
    missing.into_iter().collect()
}
