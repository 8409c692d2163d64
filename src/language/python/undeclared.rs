//! Reads from a failed test run which packages the tests need, although the project does not list them.

use std::collections::BTreeSet;

use regex::Regex;

use super::dependencies::package_of_module;
use super::layout::own_modules;
use super::settings_module;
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

/// In a list of missing packages, this and then a minor version stand for a Python no newer than that.
pub const PYTHON_AT_MOST: &str = "Python 3.";

/// What the standard library has lost, as errors speak of it, each with the last minor version that had it.
const LAST_MINOR_BY_ERROR: [(&str, u64); 4] = [
    (r"cannot import name '[A-Z]\w+' from 'collections'|module 'collections' has no attribute", 9),
    (r"'inspect' has no attribute '(getargspec|formatargspec)'|'asyncio' has no attribute 'coroutine'", 10),
    (r"No module named '(distutils|imp|asyncore|asynchat|smtpd)'|'ssl' has no attribute 'wrap_socket'", 11),
    (r"No module named '(cgi|cgitb|crypt|imghdr|sndhdr|telnetlib|nntplib|pipes|audioop|uu|xdrlib|lib2to3)'", 12),
];

/// The packages that a runner's output shows to be missing, other than the project and those in its lock.
pub fn missing_packages(plan: &EnvironmentPlan, runner_output: &str) -> Vec<String> {
    for (error, minor) in LAST_MINOR_BY_ERROR {
        if Regex::new(error).expect("the patterns are valid").is_match(runner_output) {
            return vec![format!("{PYTHON_AT_MOST}{minor}")];
        }
    }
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
    // The plug-in may be installed already, and only lack the name of the settings.
    if settings_module::is_lacking(runner_output) {
        missing.insert(settings_module::PLUGIN.to_owned());
    }
    missing.into_iter().collect()
}
