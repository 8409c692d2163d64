//! Forges one job or many, each with a log of its own.

use std::collections::BTreeMap;

use super::benchmark_tests::BenchmarkTests;
use super::forger::Forge;
use super::jobs::Job;
use super::lead::forge_lead;
use super::row::{Row, Status};
use crate::error::bad_input;
use crate::logging::Log;
use crate::parallel;
use crate::progress::Counter;
use crate::record::RejectionReason;

/// How the jobs of one command ended.
#[derive(Default)]
pub struct Totals {
    pub forged: usize,
    /// The rejected sources that are no candidates.
    pub rejected: BTreeMap<RejectionReason, usize>,
    pub candidates: BTreeMap<RejectionReason, usize>,
    pub failed: usize,
}

impl Forge<'_> {
    pub fn run(&self, job: &Job) -> Row {
        let span = tracing::info_span!("job", subject = job.name());
        let log = Log::of(&span);
        let _entered = span.enter();
        let mut result = match job {
            Job::Named(argument) => self.forge_named(argument, &log),
            Job::Lead(lead) => forge_lead(self, lead, &log),
            Job::Unreadable { cause, hint, .. } => Err(bad_input(cause, hint).into()),
        };
        if let (Ok(case), Some(destination)) = (&result, &self.writes_locks_to)
            && let Err(error) = self.write_lock(job, &case.name, destination)
        {
            result = Err(error.context("it is forged, but has no lock").into());
        }
        let mut benchmark_tests = None;
        if let (Job::Lead(lead), Ok(case)) = (job, &result)
            && lead.background.imported.is_some()
        {
            benchmark_tests = Some(BenchmarkTests::compare(&lead.listed_tests, case));
        }
        Row { benchmark_tests, ..Row::of(job.name(), result, self.gym) }
    }

    /// Runs up to `at_once` jobs at a time, and hands over their rows in the order of the jobs.
    pub fn run_all(&self, jobs: &[&Job], at_once: usize, mut deliver: impl FnMut(&Row)) -> Totals {
        let mut totals = Totals::default();
        let counter = (jobs.len() > 1).then(|| Counter::new("tried", jobs.len()));
        let run_one = |job: &&Job| {
            let row = self.run(job);
            if let Some(counter) = &counter {
                counter.advance();
            }
            Ok(row)
        };
        parallel::in_order(jobs, at_once, run_one, |job, row| {
            let row = row.unwrap_or_else(|panic| Row::of(job.name(), Err(panic.into()), self.gym));
            deliver(&row);
            match row.rejected_for {
                Some(reason) if row.candidate.is_some() => *totals.candidates.entry(reason).or_insert(0) += 1,
                Some(reason) => *totals.rejected.entry(reason).or_insert(0) += 1,
                None if row.status == Status::Forged => totals.forged += 1,
                None => totals.failed += 1,
            }
        });
        totals
    }
}
