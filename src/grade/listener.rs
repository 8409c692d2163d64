//! Turns a run's events into a report. The code under test can write events too, so nothing is taken on trust.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::{Observed, Patience, Report};
use crate::language::report::Event;
use crate::record::{Limit, Limits, Outcome, TestResult};
use crate::sandbox::{End, Finished};
use crate::text::tail;

/// How long a runner that has reported its end may take to exit. Tests leave threads behind.
const EXIT_SECONDS: u64 = 3;
const MOST_RESULTS: usize = 200_000;

pub struct Listener<'a> {
    patience: &'a Patience<'a>,
    report: Report,
    /// The running test, its file and its start.
    current: Option<(String, String, Instant)>,
    reported: BTreeSet<String>,
    last: Instant,
    waited_seconds: f64,
    in_body: bool,
    finish: Option<Option<i32>>,
}

impl<'a> Listener<'a> {
    pub fn new(patience: &'a Patience<'a>) -> Self {
        Self {
            patience,
            report: Report::default(),
            current: None,
            reported: BTreeSet::new(),
            last: Instant::now(),
            waited_seconds: 0.0,
            in_body: false,
            finish: None,
        }
    }

    /// Returns how long to wait for the next event.
    pub fn hear(&mut self, line: &[u8]) -> Option<Duration> {
        let Ok(event) = serde_json::from_slice(line) else {
            return self.contradict("the report holds a line that is no event".to_owned());
        };
        if !self.in_body {
            self.report.slowest_step = self.report.slowest_step.max(self.last.elapsed().as_secs_f64());
        }
        if matches!(event, Event::Start { .. }) {
            self.waited_seconds = self.last.elapsed().as_secs_f64();
        }
        (self.last, self.in_body) = (Instant::now(), matches!(event, Event::Call));
        let mut wait = self.patience.step;
        match event {
            Event::Progress => {}
            Event::Start { id, file } => {
                // A recipe's command may start several runners in turn.
                self.finish = None;
                if self.reported.len() >= MOST_RESULTS || !self.reported.insert(id.clone()) {
                    return self.contradict(format!("the report starts {id} twice"));
                }
                if let Some((unfinished, ..)) = self.current.replace((id, file, Instant::now())) {
                    return self.contradict(format!("the report leaves {unfinished} unfinished"));
                }
            }
            Event::Pause => match self.current.take() {
                Some((id, ..)) => _ = self.reported.remove(&id),
                None => return self.contradict("the report pauses when no test is running".to_owned()),
            },
            Event::Call => {
                let own = self.current.as_ref().and_then(|(id, ..)| self.patience.tests.get(id.as_str()));
                wait = own.copied().unwrap_or(self.patience.other_tests);
            }
            Event::Result { id, outcome, seconds, message, unknown_name } => {
                let Some((id, file, started)) =
                    self.current.take_if(|(current, ..)| *current == id && !outcome.ends_the_run())
                else {
                    return self.contradict(format!("the report gives a result for {id}, which was not running"));
                };
                let asks_for_upstreams_name =
                    unknown_name.is_some_and(|name| self.patience.fix_only_names.contains(&name));
                let outcome =
                    if outcome == Outcome::Failed && asks_for_upstreams_name { Outcome::Errored } else { outcome };
                let result = TestResult { outcome, seconds, message: message.chars().take(1000).collect() };
                self.report.tests.push(Observed {
                    id,
                    file,
                    result,
                    whole_seconds: started.elapsed().as_secs_f64(),
                    waited_seconds: self.waited_seconds,
                });
            }
            Event::Uncollected { file, message } if self.report.uncollected.len() < 1000 => {
                self.report.uncollected.insert(file.chars().take(1000).collect(), message.chars().take(1000).collect());
            }
            Event::Uncollected { .. } => {}
            Event::Finish { status } => (self.finish, wait) = (Some(status), EXIT_SECONDS),
        }
        Some(Duration::from_secs(wait))
    }

    fn contradict(&mut self, how: String) -> Option<Duration> {
        self.report.contradiction.get_or_insert(how.chars().take(500).collect());
        None
    }

    pub fn close(mut self, Finished { end, log, limit }: Finished, limits: &Limits) -> Report {
        let cause = match end {
            End::Flooded => format!("the run reached {}", limits.describe(Limit::Output)),
            End::Exited(status) => format!(
                "the runner exited with status {status}: {}",
                tail(&log, 1).chars().take(300).collect::<String>()
            ),
            End::Stalled => format!("no answer after {:.0} s", self.last.elapsed().as_secs_f64()),
            End::TimedOut => format!("the run reached its time limit of {} s", self.patience.total.as_secs()),
        };
        let has_failures =
            self.report.tests.iter().any(|test| matches!(test.result.outcome, Outcome::Failed | Outcome::Errored));
        match (self.current.take(), self.finish, end) {
            (Some((id, file, started)), _, End::Exited(_) | End::Stalled | End::Flooded) => {
                let outcome = if end == End::Stalled { Outcome::Hung } else { Outcome::Crashed };
                let whole_seconds = started.elapsed().as_secs_f64();
                self.report.tests.push(Observed {
                    id,
                    file,
                    result: TestResult { outcome, seconds: whole_seconds, message: cause.clone() },
                    whole_seconds,
                    waited_seconds: self.waited_seconds,
                });
                self.report.cut_short = Some(cause);
            }
            (None, Some(stated), End::Exited(status))
                if stated.is_some_and(|stated| stated != status) || (has_failures && status == 0) =>
            {
                self.contradict(format!("the runner's exit status, {status}, does not fit its report"));
            }
            (None, Some(_), End::Exited(_) | End::Stalled | End::TimedOut) => {}
            (None, None, End::Exited(_)) => {
                // Otherwise a test could report its own pass and leave, and the rest would run without it.
                if let Some(last) = self.report.tests.last_mut().filter(|test| test.result.passed()) {
                    last.result = TestResult::new(Outcome::Crashed, &cause);
                }
                self.report.cut_short = Some(cause);
            }
            _ => self.report.cut_short = Some(cause),
        }
        // Waiting for a finished runner to leave is no fault of the tests'.
        let limit = limit.filter(|limit| *limit != Limit::Time || self.finish.is_none());
        Report {
            log,
            limit,
            ran_out_of_time: matches!(end, End::Stalled | End::TimedOut) && self.finish.is_none(),
            ..self.report
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn report(lines: &[String], status: i32) -> Report {
        let no_names = BTreeSet::new();
        let patience = Patience::generous(&no_names);
        let mut listener = Listener::new(&patience);
        lines.iter().for_each(|line| _ = listener.hear(line.as_bytes()));
        listener.close(Finished { end: End::Exited(status), log: Vec::new(), limit: None }, &Limits::default())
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

    proptest! {
        #![proptest_config(crate::seeded())]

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
