//! Counts, in Prometheus's text format.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use crate::record::Verdict;

const FAMILIES: [(&str, &str, &str); 7] = [
    ("grades_total", "counter", "Grades, by verdict."),
    ("cached_grades_total", "counter", "Grades that ran no tests."),
    ("grade_seconds", "histogram", "Time from a grade's start to its end."),
    ("refusals_total", "counter", "Requests that were turned down, by status."),
    ("expired_episodes_total", "counter", "Episodes that were left alone for too long."),
    ("requests", "gauge", "Requests that are running or waiting."),
    ("episodes", "gauge", "Open episodes."),
];
const BUCKETS: [f64; 8] = [0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, f64::INFINITY];

/// Values by their series, without the program's name, in the order in which they first came.
#[derive(Default)]
pub struct Metrics(Mutex<Vec<(String, f64)>>);

impl Metrics {
    pub fn add(&self, series: &str, amount: f64) {
        let mut values = self.0.lock().expect("no holder panics");
        match values.iter_mut().find(|(name, _)| name == series) {
            Some((_, value)) => *value += amount,
            None => values.push((series.to_owned(), amount)),
        }
    }

    pub fn count_grade(&self, verdict: Verdict, is_cached: bool, time: Duration) {
        self.add(&format!("grades_total{{verdict=\"{verdict}\"}}"), 1.0);
        self.add("cached_grades_total", f64::from(is_cached));
        for bound in BUCKETS {
            let label = bound.to_string().replace("inf", "+Inf");
            self.add(&format!("grade_seconds_bucket{{le=\"{label}\"}}"), f64::from(time.as_secs_f64() <= bound));
        }
        self.add("grade_seconds_sum", time.as_secs_f64());
        self.add("grade_seconds_count", 1.0);
    }

    pub fn render(&self, (running, waiting): (usize, usize), episodes: usize) -> String {
        let gauges = BTreeMap::from([
            ("requests{state=\"running\"}", running),
            ("requests{state=\"waiting\"}", waiting),
            ("episodes", episodes),
        ]);
        let mut values = self.0.lock().expect("no holder panics").clone();
        values.extend(gauges.into_iter().map(|(series, value)| (series.to_owned(), value as f64)));
        let family = |(name, kind, help): (&str, &str, &str)| {
            let own = values.iter().filter(|(series, _)| series.starts_with(name));
            let lines: String = own.map(|(series, value)| format!("auraforge_{series} {value}\n")).collect();
            format!("# HELP auraforge_{name} {help}\n# TYPE auraforge_{name} {kind}\n{lines}")
        };
        FAMILIES.map(family).concat()
    }
}
