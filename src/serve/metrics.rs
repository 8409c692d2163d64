//! Counts what the server does, and writes the counts in Prometheus's text format.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use axum::http::StatusCode;

use super::queue::Load;
use crate::record::Verdict;

/// A metric family. Its series are those whose names start with its own.
struct Family {
    name: &'static str,
    kind: &'static str,
    help: &'static str,
}

const FAMILIES: [Family; 7] = [
    Family { name: "grades_total", kind: "counter", help: "Grades, by verdict." },
    Family { name: "cached_grades_total", kind: "counter", help: "Grades that ran no tests." },
    Family { name: "grade_seconds", kind: "histogram", help: "Time from a grade's start to its end." },
    Family { name: "refusals_total", kind: "counter", help: "Requests that were turned down, by status." },
    Family { name: "expired_episodes_total", kind: "counter", help: "Episodes that were left alone for too long." },
    Family { name: "requests", kind: "gauge", help: "Requests that are running or waiting." },
    Family { name: "episodes", kind: "gauge", help: "Open episodes." },
];
const GRADE_SECONDS_BUCKETS: [f64; 8] = [0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, f64::INFINITY];

#[derive(Clone)]
struct Series {
    /// With its labels, and without the prefix `auraforge_`.
    name: String,
    value: f64,
}

/// The server's counters. A series appears once something, even zero, has been added to it.
#[derive(Default)]
pub struct Metrics {
    /// In the order in which they first appeared, which keeps a histogram's buckets in order.
    series: Mutex<Vec<Series>>,
}

impl Metrics {
    pub fn count_grade(&self, verdict: Verdict, is_cached: bool, duration: Duration) {
        let seconds = duration.as_secs_f64();
        self.add(&format!("grades_total{{verdict=\"{verdict}\"}}"), 1.0);
        self.add("cached_grades_total", f64::from(is_cached));
        for bound in GRADE_SECONDS_BUCKETS {
            let label = if bound.is_infinite() { "+Inf".to_owned() } else { bound.to_string() };
            self.add(&format!("grade_seconds_bucket{{le=\"{label}\"}}"), f64::from(seconds <= bound));
        }
        self.add("grade_seconds_sum", seconds);
        self.add("grade_seconds_count", 1.0);
    }

    pub fn count_refusal(&self, status: StatusCode) {
        self.add(&format!("refusals_total{{status=\"{}\"}}", status.as_u16()), 1.0);
    }

    /// Records that an episode has stopped waiting for an action, and whether that was because it expired.
    pub fn count_episode_wait(&self, has_expired: bool) {
        self.add("expired_episodes_total", f64::from(has_expired));
    }

    fn add(&self, name: &str, amount: f64) {
        let mut all_series = self.series.lock().unwrap_or_else(PoisonError::into_inner);
        match all_series.iter_mut().find(|series| series.name == name) {
            Some(series) => series.value += amount,
            None => all_series.push(Series { name: name.to_owned(), value: amount }),
        }
    }

    pub fn render(&self, load: Load, open_episodes: usize) -> String {
        let mut all_series = self.series.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let gauges = [
            ("requests{state=\"running\"}", load.running),
            ("requests{state=\"waiting\"}", load.waiting),
            ("episodes", open_episodes),
        ];
        for (name, value) in gauges {
            all_series.push(Series { name: name.to_owned(), value: value as f64 });
        }
        let mut text = String::new();
        for Family { name, kind, help } in FAMILIES {
            text += &format!("# HELP auraforge_{name} {help}\n# TYPE auraforge_{name} {kind}\n");
            for series in all_series.iter().filter(|series| series.name.starts_with(name)) {
                text += &format!("auraforge_{} {}\n", series.name, series.value);
            }
        }
        text
    }
}
