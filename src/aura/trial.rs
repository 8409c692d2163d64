//! Runs a suite on one tree, together and test by test, each time in a fresh sandbox.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Bench, Fault, Judged, Refusal, unless};
use crate::lab::{Lab, OnHang, RunOptions, TestRun};
use crate::language::Selection;
use crate::parallel;
use crate::record::{Outcome, SuiteName, Test, TestResult};
use crate::text::{pattern, shortened};
use crate::tree::Tree;

const ROUNDS: usize = 3;

/// What became of each test, by id.
pub type Results = BTreeMap<String, TestResult>;

pub fn with_message(words: String, result: &TestResult) -> String {
    let message = shortened(&result.message, 400).replace('\n', " ");
    if message.is_empty() { words } else { format!("{words}: {message}") }
}

/// A result that says nothing of the code, as a fault of the test's.
pub fn idle(id: &str, result: &TestResult, side: &str) -> Option<Fault> {
    let lacks_network = pattern!(
        r"gaierror|name resolution|service not known|Network is unreachable|ENOTFOUND|EAI_AGAIN|ENETUNREACH|failed to lookup address"
    );
    let (reason, words) = match result.outcome {
        Outcome::Passed => return None,
        _ if lacks_network.is_match(&result.message) => (Refusal::NeedsNetwork, "needs the network"),
        Outcome::Errored | Outcome::Missing => (Refusal::Errors, "could not judge"),
        Outcome::Skipped => (Refusal::Skipped, "is skipped"),
        _ => return None,
    };
    Some(reason.because(with_message(format!("{id} {words} on {side}"), result)))
}

impl Bench<'_> {
    pub(super) fn run(&self, source: &Tree, selection: Selection, tests: &[Test]) -> Result<TestRun> {
        let options = RunOptions::generous(&self.changes.new_names).with_tests(tests);
        self.environment.run_all(
            &self.project.with_suite(source, SuiteName::Synthesized),
            selection,
            &options,
            OnHang::NextTest,
        )
    }

    pub(super) fn together(&self, source: &Tree, tests: &[Test]) -> Result<Results> {
        let report = self.run(source, Selection::of_tests(tests), tests)?;
        Ok(tests.iter().map(|test| (test.id.clone(), report.result_of(test))).collect())
    }

    /// Each test's result when it runs alone, if every test gives one result however it is run.
    /// On the vulnerable tree an attack that worked may spoil the tests after it, and that is no fault of theirs.
    pub(super) fn steadily(
        &self,
        source: &Tree,
        tests: &[Test],
        side: &str,
        is_vulnerable: bool,
    ) -> Result<Judged<Results>> {
        let each = |groups: &[&[Test]]| {
            parallel::map(groups, self.jobs, |group| self.together(source, group))
                .into_iter()
                .collect::<Result<Vec<_>>>()
        };
        let alone: Results = each(&tests.chunks(1).collect::<Vec<_>>())?.into_iter().flatten().collect();
        let rounds = each(&[tests; ROUNDS])?;
        let mut faults = Vec::new();
        for test in tests {
            let (id, own) = (&test.id, &alone[&test.id]);
            let differing = rounds.iter().filter(|round| round[id].passed() != own.passed()).count();
            if differing == 0 {
                faults.extend(idle(id, own, side));
                continue;
            }
            let again = each(&[std::slice::from_ref(test); ROUNDS - 1])?;
            if differing < ROUNDS || again.iter().any(|round| round[id].passed() != own.passed()) {
                faults.push(Refusal::Flaky.because(format!("{id} passes only some of the time on {side}")));
            } else if !(is_vulnerable && own.passed()) {
                let (how, failure) = if own.passed() { ("alone", &rounds[0][id]) } else { ("after the others", own) };
                faults.push(
                    Refusal::DependsOnOrder.because(with_message(format!("{id} passes only {how} on {side}"), failure)),
                );
            }
        }
        Ok(unless(faults, alone))
    }
}
