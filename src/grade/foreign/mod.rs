//! Runs a recipe's own command, and reads the JUnit XML or TAP that it writes.
//! Such a report comes only at the end, so every test runs each time, and a hang belongs to none of them.

mod junit;
mod tap;

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::listener::Listener;
use super::{Patience, Report, Rig};
use crate::language::Selection;
use crate::record::{Outcome, ReportForm, TestResult};
use crate::sandbox::{End, Image, Job, OUTPUT, Workspace};
use crate::store::files;
use crate::tree::{Mode, Tree};

const REPORT: &str = "report";

/// A test as a report has it.
#[derive(Debug, PartialEq)]
struct Entry {
    name: String,
    /// A path or a dotted module, if the report gives one.
    place: String,
    result: TestResult,
}

impl Rig<'_> {
    pub(super) fn run_foreign(
        &self,
        form: ReportForm,
        image: &Image,
        tree: &Tree,
        selection: &Selection,
        patience: &Patience,
    ) -> Result<Report> {
        let command = self.environment.test_command.as_deref().unwrap_or_default();
        let output = self.machine.cache.scratch()?;
        let mut job = Job::new(image, Workspace::Fresh(tree), ["bash", "-o", "pipefail", "-c", command]);
        job.variables = vec![("TEST_REPORT".to_owned(), format!("{OUTPUT}/{REPORT}"))];
        (job.output, job.limits, job.time_limit) = (Some(output.path()), self.environment.limits, Some(patience.total));
        let sandbox = self.machine.sandbox()?;
        let turn = self.machine.take_turn(patience.alone)?;
        let started = std::time::Instant::now();
        let mut finished = sandbox.run(&job)?;
        let seconds = started.elapsed().as_secs_f64();
        drop(turn);
        let written = Tree::read_directory(output.path(), |path| path != REPORT).unwrap_or_default();
        files::remove(output.path())?;
        let entries = match written.get(REPORT).filter(|file| file.mode != Mode::Link) {
            _ if !matches!(finished.end, End::Exited(_)) => Err("it did not end".to_owned()),
            None => Err("it wrote nothing to $TEST_REPORT".to_owned()),
            Some(file) if form == ReportForm::Junit => junit::read(file.text().trim_start_matches('\u{feff}')),
            Some(file) => tap::read(file.text().trim_start_matches('\u{feff}')),
        };
        let mut listener = Listener::new(patience);
        match entries {
            Err(why) => finished.log.extend(format!("\nthe test command's report cannot be used: {why}\n").bytes()),
            Ok(entries) => {
                let mut send = |event: serde_json::Value| listener.hear(event.to_string().as_bytes());
                for (id, file, result) in self.identified(tree, entries) {
                    if selection.wants(&id, &file) {
                        let TestResult { outcome, seconds, message } = result;
                        send(json!({"event": "start", "id": id, "file": file}));
                        send(
                            json!({"event": "result", "id": id, "outcome": outcome, "seconds": seconds, "message": message}),
                        );
                    }
                }
                send(json!({"event": "finish", "status": null}));
            }
        }
        // The whole run is one silence.
        Ok(Report { slowest_step: seconds, ..listener.close(finished, &job.limits) })
    }

    /// Gives each test the id `FILE::NAME` where its definition can be found, so that controls can go beside it.
    fn identified(&self, tree: &Tree, entries: Vec<Entry>) -> Vec<(String, String, TestResult)> {
        let mut files_by_name: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for path in self.test_files(tree) {
            for name in self.language.test_names(&path, tree.get(&path).map_or(&[], |file| file.bytes())) {
                files_by_name.entry(name).or_default().push(path.clone());
            }
        }
        let mut seen: BTreeMap<String, usize> = BTreeMap::new();
        let identify = |Entry { name, place, result }: Entry| {
            // Reporters put suites and modules before a test's own name, and parameters after it.
            let starts =
                name.char_indices().filter(|(_, gap)| matches!(gap, ' ' | ':' | '.')).map(|(index, _)| index + 1);
            let known = std::iter::once(0).chain(starts).find_map(|start| {
                let own = &name[start..];
                Some((own, files_by_name.get(own).or_else(|| files_by_name.get(own.split('[').next()?))?))
            });
            let place = place.replace('.', "/");
            let is_meant = |path: &&String| {
                place.contains(&path.rsplit_once('.').map_or(&path[..], |(stem, _)| stem).replace('.', "/"))
            };
            let (id, file) = match known {
                Some((own, paths)) => {
                    let file = paths.iter().find(is_meant).unwrap_or(&paths[0]);
                    (format!("{file}::{own}"), file.clone())
                }
                None => (name.clone(), String::new()),
            };
            let repeats = seen.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
            (if *repeats == 1 { id } else { format!("{id} #{repeats}") }, file, result)
        };
        entries.into_iter().map(identify).collect()
    }
}

impl Entry {
    fn new(name: &str, place: &str, outcome: Outcome, message: &str) -> Self {
        Self { name: name.trim().to_owned(), place: place.to_owned(), result: TestResult::new(outcome, message.trim()) }
    }
}
