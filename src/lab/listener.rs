//! Turns a runner's events into a `TestRun`. The code under test can write events too, so none is taken on trust.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::run_options::RunOptions;
use super::test_run::{ObservedTest, TestRun};
use crate::language::report::Event;
use crate::record::{Limit, Limits, Outcome, TestResult};
use crate::sandbox::{End, Finished};
use crate::text::tail;

/// How long a runner that has reported its end may take to exit. Tests can leave threads behind that delay it.
const EXIT_SECONDS: u64 = 3;
/// Bounds on what we keep in memory, since a patch can write any number of events of any length.
const MAX_TESTS: usize = 200_000;
const MAX_UNCOLLECTED_FILES: usize = 1000;
const MAX_MESSAGE_CHARS: usize = 1000;

/// A test that has started, and has no result yet.
struct RunningTest {
    id: String,
    file: String,
    started: Instant,
}

impl RunningTest {
    fn ended_with(self, result: TestResult) -> ObservedTest {
        ObservedTest { id: self.id, file: self.file, result }
    }
}

/// The runner's announcement that it is about to exit.
struct AnnouncedEnd {
    status: Option<i32>,
}

/// Follows the events of one run.
pub struct Listener<'a> {
    options: &'a RunOptions<'a>,
    run: TestRun,
    running: Option<RunningTest>,
    started_ids: BTreeSet<String>,
    last_event_at: Instant,
    is_in_test_body: bool,
    announced_end: Option<AnnouncedEnd>,
    /// Whether `RunOptions::may_stop` has ended the run.
    has_stopped: bool,
}

impl<'a> Listener<'a> {
    pub fn new(options: &'a RunOptions<'a>) -> Self {
        Self {
            options,
            run: TestRun::default(),
            running: None,
            started_ids: BTreeSet::new(),
            last_event_at: Instant::now(),
            is_in_test_body: false,
            announced_end: None,
            has_stopped: false,
        }
    }

    /// Takes one line of events, and returns how long to wait for the next. A line that makes no sense gains no time.
    pub fn on_line(&mut self, line: &[u8]) -> Option<Duration> {
        if self.has_stopped {
            return None;
        }
        let handled = match serde_json::from_slice(line) {
            Ok(event) => self.on_event(event),
            Err(_) => Err("the report holds a line that is no event".to_owned()),
        };
        match handled {
            Ok(seconds_to_wait) => Some(Duration::from_secs(seconds_to_wait)),
            Err(contradiction) => {
                self.note_contradiction(&contradiction);
                None
            }
        }
    }

    /// Returns the seconds to wait for the next event, or how this one contradicts the earlier ones.
    fn on_event(&mut self, event: Event) -> Result<u64, String> {
        let silence_seconds = self.last_event_at.elapsed().as_secs_f64();
        if !self.is_in_test_body {
            self.run.slowest_step = self.run.slowest_step.max(silence_seconds);
        }
        self.last_event_at = Instant::now();
        self.is_in_test_body = matches!(event, Event::Call);
        match event {
            Event::Progress => {}
            Event::Reached => {
                self.run.reaching.insert(self.running.as_ref().map(|test| test.id.clone()));
            }
            Event::Start { id, file } => {
                // A recipe's command may start several runners in turn.
                self.announced_end = None;
                if self.started_ids.len() >= MAX_TESTS || !self.started_ids.insert(id.clone()) {
                    return Err(format!("the report starts {id} twice"));
                }
                let test = RunningTest { id, file, started: Instant::now() };
                if let Some(unfinished) = self.running.replace(test) {
                    return Err(format!("the report leaves {} unfinished", unfinished.id));
                }
            }
            Event::Pause => {
                let paused = self.running.take().ok_or("the report pauses when no test is running")?;
                self.started_ids.remove(&paused.id);
            }
            Event::Call => {
                let own_limit = self.running.as_ref().and_then(|test| self.options.test_seconds.get(test.id.as_str()));
                return Ok(own_limit.copied().unwrap_or(self.options.other_test_seconds));
            }
            Event::Result { id, mut outcome, seconds, message, unknown_name } => {
                // Only we can know that a test hung or crashed, so a runner may not say so.
                let Some(test) = self.running.take_if(|test| test.id == id && !outcome.ends_the_run()) else {
                    return Err(format!("the report gives a result for {id}, which was not running"));
                };
                let wants_upstreams_name = unknown_name.is_some_and(|name| self.options.fix_only_names.contains(&name));
                if outcome == Outcome::Failed && wants_upstreams_name {
                    outcome = Outcome::Errored;
                }
                let message = first_chars(&message, MAX_MESSAGE_CHARS);
                self.run.tests.push(test.ended_with(TestResult { outcome, seconds, message }));
                if outcome != Outcome::Passed && self.options.may_stop.is_some_and(|may_stop| may_stop(&self.run.tests))
                {
                    self.has_stopped = true;
                    return Ok(0);
                }
            }
            Event::Uncollected { file, message } => {
                if self.run.uncollected.len() < MAX_UNCOLLECTED_FILES {
                    let file = first_chars(&file, MAX_MESSAGE_CHARS);
                    self.run.uncollected.insert(file, first_chars(&message, MAX_MESSAGE_CHARS));
                }
            }
            Event::Finish { status } => {
                self.announced_end = Some(AnnouncedEnd { status });
                return Ok(EXIT_SECONDS);
            }
        }
        Ok(self.options.step_seconds)
    }

    fn note_contradiction(&mut self, contradiction: &str) {
        self.run.contradiction.get_or_insert(first_chars(contradiction, 500));
    }

    /// Completes the run with how its sandbox ended.
    pub fn finish(mut self, finished: Finished, limits: &Limits) -> TestRun {
        if self.has_stopped {
            let cut_short = Some("the run was stopped, since this failure settles the verdict".to_owned());
            let limit = finished.limit.filter(|limit| *limit != Limit::Time);
            return TestRun { log: finished.log, cut_short, limit, ..self.run };
        }
        let cause = self.describe_end(&finished, limits);
        match (self.running.take(), &self.announced_end, finished.end) {
            // The run ended in the middle of a test, which is therefore to blame.
            (Some(test), _, End::Exited(_) | End::Stalled | End::TooMuchOutput) => {
                let outcome = if finished.end == End::Stalled { Outcome::Hung } else { Outcome::Crashed };
                let seconds = test.started.elapsed().as_secs_f64();
                self.run.tests.push(test.ended_with(TestResult { outcome, seconds, message: cause.clone() }));
                self.run.cut_short = Some(cause);
            }
            (None, Some(announced), End::Exited(status)) => {
                let mut outcomes = self.run.tests.iter().map(|test| test.result.outcome);
                let has_failures = outcomes.any(|outcome| matches!(outcome, Outcome::Failed | Outcome::Errored));
                if announced.status.is_some_and(|stated| stated != status) || (has_failures && status == 0) {
                    self.note_contradiction(&format!("the runner's exit status, {status}, does not fit its report"));
                }
            }
            // The runner finished its report, and was only slow to exit.
            (None, Some(_), End::Stalled | End::TimedOut) => {}
            (None, None, End::Exited(_)) => {
                // The last pass does not count, or a test could report its own pass and then exit.
                if let Some(last) = self.run.tests.last_mut().filter(|test| test.result.passed()) {
                    last.result = TestResult::new(Outcome::Crashed, &cause);
                }
                self.run.cut_short = Some(cause);
            }
            _ => self.run.cut_short = Some(cause),
        }
        // Time spent waiting for a finished runner to exit is not held against the tests.
        let was_still_testing = self.announced_end.is_none();
        TestRun {
            log: finished.log,
            limit: finished.limit.filter(|limit| *limit != Limit::Time || was_still_testing),
            ran_out_of_time: matches!(finished.end, End::Stalled | End::TimedOut) && was_still_testing,
            hung_computing: finished.stalled_computing,
            ..self.run
        }
    }

    fn describe_end(&self, finished: &Finished, limits: &Limits) -> String {
        match finished.end {
            End::TooMuchOutput => format!("the run reached {}", limits.describe(Limit::Output)),
            End::Exited(status) => {
                format!("the runner exited with status {status}: {}", first_chars(&tail(&finished.log, 1), 300))
            }
            End::Stalled => format!("no answer after {:.0} s", self.last_event_at.elapsed().as_secs_f64()),
            End::TimedOut => format!("the run reached its time limit of {} s", self.options.total.as_secs()),
        }
    }
}

fn first_chars(text: &str, count: usize) -> String {
    text.chars().take(count).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn report(lines: &[String], status: i32) -> TestRun {
        let no_names = BTreeSet::new();
        let options = RunOptions::generous(&no_names);
        let mut listener = Listener::new(&options);
        lines.iter().for_each(|line| _ = listener.on_line(line.as_bytes()));
        listener.finish(ended(End::Exited(status)), &Limits::default())
    }

    fn ended(end: End) -> Finished {
        Finished { end, log: Vec::new(), limit: None, stalled_computing: false }
    }

    fn start(id: &str) -> String {
        serde_json::json!({"event": "start", "id": id, "file": "f"}).to_string()
    }

    fn result(id: &str, outcome: &str) -> String {
        serde_json::json!({"event": "result", "id": id, "outcome": outcome, "seconds": 0}).to_string()
    }

    /// An honest run's lines and exit status.
    fn honest(tests: &[(String, bool)]) -> (Vec<String>, i32) {
        let status = i32::from(tests.iter().any(|(_, passes)| !passes));
        let lines =
            tests.iter().flat_map(|(id, passes)| [start(id), result(id, if *passes { "passed" } else { "failed" })]);
        (lines.chain([format!(r#"{{"event": "finish", "status": {status}}}"#)]).collect(), status)
    }

    fn any_tests() -> impl Strategy<Value = Vec<(String, bool)>> {
        prop::collection::btree_map("[ab \\[\\]\"\n\u{1b}é]{1,6}", any::<bool>(), 1..6)
            .prop_map(|tests| tests.into_iter().collect())
    }

    #[test]
    fn a_pass_does_not_count_when_the_runner_leaves_on_it() {
        let report = report(&[start("a"), result("a", "passed"), start("b"), result("b", "passed")], 0);
        assert_eq!(report.passed(), BTreeSet::from(["a"]));
    }

    #[test]
    fn a_run_that_is_stopped_at_a_failure_has_not_hung() {
        let no_names = BTreeSet::new();
        let options = RunOptions { may_stop: Some(&|tests| tests.len() == 2), ..RunOptions::generous(&no_names) };
        let mut listener = Listener::new(&options);
        let lines = [start("a"), result("a", "failed"), start("b"), result("b", "failed"), start("c")];
        let waits = lines.map(|line| listener.on_line(line.as_bytes()).map(|wait| wait.as_secs()));
        assert_eq!(waits, [Some(60), Some(60), Some(60), Some(0), None]);
        let run = listener.finish(ended(End::Stalled), &Limits::default());
        assert_eq!((run.tests.len(), run.fatal_test().is_some(), run.ran_out_of_time), (2, false, false));
    }

    proptest! {
        #![proptest_config(crate::seeded_proptest_config())]

        #[test]
        fn an_honest_report_is_read_whole(tests in any_tests()) {
            let (lines, status) = honest(&tests);
            let report = report(&lines, status);
            prop_assert_eq!((&report.contradiction, &report.cut_short), (&None, &None));
            prop_assert_eq!(report.tests.iter().map(|test| (test.id.clone(), test.result.passed())).collect::<Vec<_>>(), tests);
        }

        #[test]
        fn an_added_pass_or_stray_line_is_noticed_wherever_it_goes(tests in any_tests(), place in any::<prop::sample::Index>(), stray in prop::option::of(".*")) {
            let (mut lines, status) = honest(&tests);
            lines.insert(place.index(lines.len()), stray.unwrap_or_else(|| result(&tests[0].0, "passed")));
            prop_assert!(report(&lines, status).contradiction.is_some());
        }

        #[test]
        fn a_report_that_is_cut_off_or_has_another_status_is_never_clean(tests in any_tests(), cut in any::<prop::sample::Index>()) {
            let (lines, status) = honest(&tests);
            prop_assert!(report(&lines[..cut.index(lines.len())], 0).cut_short.is_some());
            prop_assert!(report(&lines, 1 - status).contradiction.is_some());
        }
    }
}
