//! Runs a recipe's own test command, and reads the JUnit XML or TAP report that it writes.
//! Such a report comes only at the end, so every test runs each time, and a hang belongs to none of them.

mod junit;
mod reported_test;
mod tap;

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};

use self::reported_test::ReportedTest;
use super::listener::Listener;
use super::run_options::RunOptions;
use super::test_run::TestRun;
use crate::language::Selection;
use crate::machine::Machine;
use crate::project::Project;
use crate::record::{Environment, ReportFormat, TestResult};
use crate::sandbox::{End, Image, Job, OUTPUT, Workspace};
use crate::store::files;
use crate::tree::{Mode, Tree};

const REPORT_FILE: &str = "report";

/// A recipe's test command, with all that it takes to run it.
pub(super) struct OwnCommand<'a> {
    pub machine: &'a Machine,
    pub project: &'a Project,
    pub environment: &'a Environment,
    pub image: &'a Image,
    pub report_form: ReportFormat,
}

/// A reported test, with the id and the file that we know it by.
struct IdentifiedTest {
    id: String,
    file: String,
    result: TestResult,
}

impl OwnCommand<'_> {
    pub fn run(&self, tree: &Tree, selection: &Selection, options: &RunOptions) -> Result<TestRun> {
        let command = self.environment.test_command.as_deref().unwrap_or_default();
        let output_folder = self.machine.cache.scratch()?;
        let mut job = Job::new(self.image, Workspace::Fresh(tree), ["bash", "-o", "pipefail", "-c", command]);
        job.variables = vec![("TEST_REPORT".to_owned(), format!("{OUTPUT}/{REPORT_FILE}"))];
        job.output = Some(output_folder.path());
        job.limits = self.environment.limits;
        job.time_limit = Some(options.total);
        job.discounts_load = true;

        let sandbox = self.machine.sandbox()?;
        let turn = self.machine.wait_for_turn(options.is_alone);
        let started = Instant::now();
        let mut finished = sandbox.run(&job)?;
        let seconds = started.elapsed().as_secs_f64();
        drop(turn);
        let written = Tree::read_directory(output_folder.path(), |path| path != REPORT_FILE).unwrap_or_default();
        files::remove(output_folder.path())?;

        // The report is replayed as events, so that it meets the same checks as any other runner's.
        let mut listener = Listener::new(options);
        match self.read_report(&written, finished.end) {
            Ok(tests) => {
                for event in as_events(self.identify(tree, tests), selection) {
                    listener.on_line(event.to_string().as_bytes());
                }
            }
            Err(why) => finished.log.extend(format!("\nthe test command's report cannot be used: {why}\n").bytes()),
        }
        // The command says nothing until it ends, so its longest silence is the whole run.
        Ok(TestRun { slowest_step: seconds, ..listener.finish(finished, &job.limits) })
    }

    /// The tests in the report, or why it cannot be used.
    fn read_report(&self, written: &Tree, end: End) -> Result<Vec<ReportedTest>, String> {
        if !matches!(end, End::Exited(_)) {
            return Err("it did not end".to_owned());
        }
        let file = written.get(REPORT_FILE).filter(|file| file.mode != Mode::Link);
        let text = file.ok_or("it wrote nothing to $TEST_REPORT")?.text();
        let text = text.trim_start_matches('\u{feff}');
        match self.report_form {
            ReportFormat::Junit => junit::read(text),
            ReportFormat::Tap => tap::read(text),
        }
    }

    /// Gives each test the id `FILE::NAME` if its definition can be found, so that control tests can go beside it.
    fn identify(&self, tree: &Tree, reported: Vec<ReportedTest>) -> Vec<IdentifiedTest> {
        let mut files_by_name: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for path in self.project.test_files(tree) {
            let code = tree.get(&path).map_or(&[][..], |file| file.bytes());
            for name in self.project.language.test_names(&path, code) {
                files_by_name.entry(name).or_default().push(path.clone());
            }
        }
        let mut times_seen: BTreeMap<String, usize> = BTreeMap::new();
        let mut identified = Vec::new();
        for test in reported {
            let (mut id, file) = match find_definition(&test, &files_by_name) {
                Some((file, own_name)) => (format!("{file}::{own_name}"), file.to_owned()),
                None => (test.name.clone(), String::new()),
            };
            let times = times_seen.entry(id.clone()).or_insert(0);
            *times += 1;
            if *times > 1 {
                id = format!("{id} #{times}");
            }
            identified.push(IdentifiedTest { id, file, result: test.result });
        }
        identified
    }
}

/// The file that defines a reported test, and the test's name without the suites and modules that reporters put before it.
fn find_definition<'a>(
    test: &'a ReportedTest,
    files_by_name: &'a BTreeMap<String, Vec<String>>,
) -> Option<(&'a str, &'a str)> {
    let place = test.place.replace('.', "/");
    let is_named_by_report = |path: &&String| {
        let without_extension = path.rsplit_once('.').map_or(path.as_str(), |(stem, _)| stem);
        place.contains(&without_extension.replace('.', "/"))
    };
    let later_starts = test.name.match_indices([' ', ':', '.']).map(|(index, _)| index + 1);
    for start in std::iter::once(0).chain(later_starts) {
        let own_name = &test.name[start..];
        let without_parameters = own_name.split('[').next().unwrap_or(own_name);
        if let Some(paths) = files_by_name.get(own_name).or(files_by_name.get(without_parameters)) {
            let file = paths.iter().find(is_named_by_report).unwrap_or(&paths[0]);
            return Some((file, own_name));
        }
    }
    None
}

fn as_events(tests: Vec<IdentifiedTest>, selection: &Selection) -> Vec<Value> {
    let mut events = Vec::new();
    for IdentifiedTest { id, file, result } in tests {
        if selection.includes(&id, &file) {
            let TestResult { outcome, seconds, message } = result;
            events.push(json!({"event": "start", "id": id, "file": file}));
            events
                .push(json!({"event": "result", "id": id, "outcome": outcome, "seconds": seconds, "message": message}));
        }
    }
    events.push(json!({"event": "finish", "status": null}));
    events
}
