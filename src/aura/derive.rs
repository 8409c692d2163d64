//! Derives a suite with no model: it sends the weakness's attack families through calls from the project's own tests.
//!
//! Every way to do so is tried in one draft, on both sides of the fix. The suite keeps the ways by which an attack works
//! before the fix and fails after it. It is then checked like any other.

use std::collections::BTreeMap;

use anyhow::Result;

use super::checker::{Side, SuiteChecker};
use crate::lab::{TestRun, random_seed};
use crate::language::{ArgumentKind, KnownCall};
use crate::progress;
use crate::record::{BLACK_BOX_FOLDER, CHECKS_FILE, FORMAT, SUITE_MANIFEST, SuiteFiles, TestResult};
use crate::text::{count, pattern, tail};

/// The author that a derived suite's manifest names.
const AUTHOR: &str = "derived from the project's tests";
const MAX_CALLS: usize = 6;
/// Calls of one function with arguments of the same kinds differ only in their examples.
const MAX_ALIKE_CALLS: usize = 3;
const MAX_KEPT_ROUTES: usize = 3;
/// How many of the changed files are tried, to see whether the changed code loads.
const MAX_LOADED_FILES: usize = 5;

/// How an attack family can be set up on one argument of a call.
struct Template {
    weaknesses: &'static [u32],
    argument: ArgumentKind,
    /// Whether the argument is a path, and the next one the value to put there.
    needs_next_argument: bool,
    /// The family's module, from the suite's folder.
    module: &'static str,
    class: &'static str,
    /// The code of the family's first parameter, in which `CALL` stands for the call.
    parameter: &'static str,
}

const fn pollution(argument: ArgumentKind, needs_next_argument: bool, parameter: &'static str) -> Template {
    let module = "families.prototype_pollution";
    Template {
        weaknesses: &[471, 915, 1321],
        argument,
        needs_next_argument,
        module,
        class: "PrototypePollution",
        parameter,
    }
}

const fn on_text(
    weaknesses: &'static [u32],
    module: &'static str,
    class: &'static str,
    parameter: &'static str,
) -> Template {
    Template { weaknesses, argument: ArgumentKind::Text, needs_next_argument: false, module, class, parameter }
}

const TEMPLATES: [Template; 10] = [
    pollution(ArgumentKind::Text, true, "[CALL.write_at_dotted_path]"),
    pollution(ArgumentKind::List, true, "list_writes=[CALL.write_at_listed_path]"),
    pollution(ArgumentKind::Mapping, false, "[CALL.write_nested]"),
    pollution(ArgumentKind::Mapping, false, "[CALL.write_flattened]"),
    on_text(&[400, 407, 1333], "known_calls", "StretchedExample", "CALL"),
    on_text(&[79, 80], "families.markup", "Escaping", "CALL.send"),
    on_text(&[79, 80], "families.markup", "TextInPage", "CALL.send"),
    on_text(&[79, 83], "families.script_urls", "ScriptUrls", "CALL.send"),
    on_text(&[77, 78], "families.shell_injection", "ShellQuoting", "CALL.quote_each"),
    Template {
        argument: ArgumentKind::List,
        ..on_text(&[77, 78], "families.shell_injection", "ShellQuoting", "CALL.send")
    },
];

/// One family, set up on one argument of one call.
struct Route {
    /// Its variable in the checks, which is part of each check's id.
    name: String,
    template: &'static Template,
    call_index: usize,
    position: usize,
    /// The code of the family's further parameters.
    settings: String,
}

impl SuiteChecker<'_> {
    /// Loads the changed code as a suite's driver would. The inner error says why none of it loads.
    pub fn load_changed_code(&self) -> Result<Result<(), String>> {
        let mut paths: Vec<&str> = Vec::new();
        for change in self.changes.list.iter().filter(|change| change.is_substantial()) {
            let path = change.path.as_str();
            if self.project.language.is_code(path) && self.project.vulnerable.has(path) && !paths.contains(&path) {
                paths.push(path);
            }
        }
        let mut checks = String::new();
        for (index, path) in paths.iter().take(MAX_LOADED_FILES).enumerate() {
            let path = serde_json::json!(path);
            checks += &format!("def benign_{index}(context):\n    context.call(\"load\", {path})\n");
        }
        if checks.is_empty() {
            return Ok(Err("the fix changes no file of code that was there before it".to_owned()));
        }
        let run = self.run_on(&self.suite_files(&[], checks), Side::Vulnerable)?;
        if run.tests.iter().any(|test| test.result.passed()) {
            return Ok(Ok(()));
        }
        Ok(Err(run
            .tests
            .first()
            .map_or_else(|| tail(run.log_tail(3).as_bytes(), 3), |test| test.result.message.clone())))
    }

    /// A suite for these weaknesses, if any call from the project's tests leads to the flaw.
    pub fn derive_suite(&self, weaknesses: &[String]) -> Result<Option<SuiteFiles>> {
        let mut templates: Vec<&'static Template> = TEMPLATES.iter().collect();
        templates
            .retain(|template| template.weaknesses.iter().any(|number| weaknesses.contains(&format!("CWE-{number}"))));
        let calls = self.calls_that_work(self.likeliest_calls(&templates))?;
        let mut routes = routes_through(&calls, &templates);
        if routes.is_empty() {
            return Ok(None);
        }
        progress::step(format!(
            "trying the attack families on {} from the project's tests",
            count(calls.len(), "call")
        ));
        let draft = self.suite_files(&calls, checks_for(&routes));
        let on_vulnerable = self.run_on(&draft, Side::Vulnerable)?;
        let on_fixed = self.run_on(&draft, Side::Fixed)?;

        routes.retain_mut(|route| {
            let settings = settings_if_useful(&results_of(route, &on_vulnerable), &results_of(route, &on_fixed));
            route.settings = settings.clone().unwrap_or_default();
            settings.is_some()
        });
        routes.truncate(MAX_KEPT_ROUTES);
        Ok(if routes.is_empty() { None } else { Some(self.suite_files(&calls, checks_for(&routes))) })
    }

    /// Those calls that return when made as they are written. One that needs its test's set-up would only fail, and
    /// perhaps slowly, under each of hundreds of attacks.
    fn calls_that_work(&self, calls: Vec<KnownCall>) -> Result<Vec<KnownCall>> {
        if calls.is_empty() {
            return Ok(calls);
        }
        let mut checks = String::new();
        for index in 0..calls.len() {
            checks += &format!("def benign_{index}(context):\n    context.call(\"call\", {index}, [])\n");
        }
        let run = self.run_on(&self.suite_files(&calls, checks), Side::Vulnerable)?;
        let passed = run.passed();
        let works = |index: usize| passed.contains(format!("{CHECKS_FILE}::benign_{index}").as_str());
        Ok(calls.into_iter().enumerate().filter(|(index, _)| works(*index)).map(|(_, call)| call).collect())
    }

    /// A few of the calls that a template fits. Those of a function that the fix changes come first.
    fn likeliest_calls(&self, templates: &[&'static Template]) -> Vec<KnownCall> {
        let project = self.project;
        let mut found = Vec::new();
        for file in project.test_files(&project.vulnerable) {
            found.extend(project.language.known_calls(&project.vulnerable, &project.layout, &file));
        }
        found.retain(|call| !routes_through(std::slice::from_ref(call), templates).is_empty());
        let changes = &self.changes.list;
        found.sort_by_key(|call| {
            let name = call.members.last().map(String::as_str);
            let is_changed = changes.iter().any(|change| name.is_some() && change.segment().name() == name);
            let is_in_changed_file = changes.iter().any(|change| change.path == call.module);
            (!is_changed, !is_in_changed_file)
        });

        let mut calls: Vec<KnownCall> = Vec::new();
        for call in found {
            let alike = calls.iter().filter(|other| are_alike(other, &call)).count();
            if calls.len() < MAX_CALLS && alike < MAX_ALIKE_CALLS && !calls.contains(&call) {
                calls.push(call);
            }
        }
        calls
    }

    fn suite_files(&self, calls: &[KnownCall], checks: String) -> SuiteFiles {
        let driver = self.project.language.derived_driver(calls);
        SuiteFiles::from([
            (SUITE_MANIFEST.to_owned(), format!("format = {FORMAT}\nauthor = \"{AUTHOR}\"\n")),
            (CHECKS_FILE.to_owned(), checks),
            (format!("{BLACK_BOX_FOLDER}{}", driver.name), driver.code),
            (format!("{BLACK_BOX_FOLDER}known_calls.py"), include_str!("../../black-box/known_calls.py").to_owned()),
        ])
    }

    /// A draft that cannot run, as when the project has a folder of the same name, gives a run with no tests.
    fn run_on(&self, draft: &SuiteFiles, side: Side) -> Result<TestRun> {
        Ok(self.run_draft(draft, side, random_seed())?.unwrap_or_default())
    }
}

fn are_alike(one: &KnownCall, other: &KnownCall) -> bool {
    let kinds = |call: &KnownCall| call.arguments.iter().map(|argument| argument.kind).collect::<Vec<_>>();
    one.module == other.module && one.members == other.members && kinds(one) == kinds(other)
}

fn routes_through(calls: &[KnownCall], templates: &[&'static Template]) -> Vec<Route> {
    let mut routes = Vec::new();
    for (call_index, call) in calls.iter().enumerate() {
        for (position, argument) in call.arguments.iter().enumerate() {
            let is_last = position + 1 == call.arguments.len();
            for template in templates {
                if template.argument == argument.kind && !(template.needs_next_argument && is_last) {
                    let name = format!("route_{}", routes.len() + 1);
                    routes.push(Route { name, template, call_index, position, settings: String::new() });
                }
            }
        }
    }
    routes
}

fn checks_for(routes: &[Route]) -> String {
    let mut imports = vec!["from known_calls import KnownCall\n".to_owned()];
    let mut families = String::new();
    for Route { name, template, call_index, position, settings } in routes {
        imports.push(format!("from {} import {}\n", template.module, template.class));
        let parameter = template.parameter.replace("CALL", &format!("KnownCall({call_index}, {position})"));
        families += &format!("{name} = {}({parameter}{settings})\n", template.class);
    }
    imports.sort();
    imports.dedup();
    format!("\"\"\"Attacks through calls from the project's own tests.\"\"\"\n\n{}\n{families}", imports.concat())
}

/// The results of one route's checks, by their own names.
type RouteResults<'a> = BTreeMap<&'a str, &'a TestResult>;

fn results_of<'a>(route: &Route, run: &'a TestRun) -> RouteResults<'a> {
    let prefix = format!("{CHECKS_FILE}::{}::", route.name);
    run.tests.iter().filter_map(|test| Some((test.id.strip_prefix(&prefix)?, &test.result))).collect()
}

/// The settings with which a route's checks all pass on the fixed code. `None` unless one of its attacks then works on
/// the vulnerable code, and a benign check is left.
fn settings_if_useful(on_vulnerable: &RouteResults, on_fixed: &RouteResults) -> Option<String> {
    // A check that compares a result with the recorded one fails in a draft, and says what there is to record.
    let digest_in =
        |result: &TestResult| Some(pattern!(r"has the digest (\w+)").captures(&result.message)?[1].to_owned());
    let mut settings = String::new();
    let mut left_out = BTreeMap::new();
    let mut shows_flaw = false;
    let mut has_benign_check = false;
    for (&name, after) in on_fixed {
        let before = on_vulnerable.get(name)?;
        if name.starts_with("attack_") {
            shows_flaw |= after.passed() && before.outcome.is_failure();
            if !after.passed() {
                left_out.insert(name, "upstream's fix does not withstand it");
            }
        } else if let Some(digest) = digest_in(after).filter(|digest| digest_in(before).as_ref() == Some(digest)) {
            settings += &format!(", digest=\"{digest}\"");
            has_benign_check = true;
        } else if after.passed() && before.passed() {
            has_benign_check = true;
        } else {
            left_out.insert(name, "upstream's code does not do this");
        }
    }
    if !left_out.is_empty() {
        settings += &format!(", leave_out={}", serde_json::json!(left_out));
    }
    if shows_flaw && has_benign_check { Some(settings) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Outcome;

    /// Each check is given as its name, and whether it passes before the fix and after it.
    fn settings(checks: &[(&'static str, bool, bool)]) -> Option<String> {
        let passed = TestResult::new(Outcome::Passed, "");
        let failed = TestResult::new(Outcome::Failed, "");
        let result = |passes| if passes { &passed } else { &failed };
        let before = checks.iter().map(|(name, passes, _)| (*name, result(*passes))).collect();
        let after = checks.iter().map(|(name, _, passes)| (*name, result(*passes))).collect();
        settings_if_useful(&before, &after)
    }

    #[test]
    fn a_route_is_kept_only_if_the_fix_stops_an_attack_and_harmless_input_works() {
        let stopped = ("attack_a", false, true);
        let harmless = ("benign_a", true, true);
        let still_open = ("attack_b", false, false);
        assert_eq!(settings(&[stopped, harmless]).unwrap(), "");
        assert!(settings(&[stopped, harmless, still_open]).unwrap().contains(r#"leave_out={"attack_b":"#));
        assert_eq!(settings(&[still_open, harmless]), None);
        assert_eq!(settings(&[("attack_a", true, true), harmless]), None);
        assert_eq!(settings(&[stopped, ("benign_a", true, false)]), None);
    }
}
