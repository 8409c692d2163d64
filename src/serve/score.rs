//! What a trainer is told of a grade. None of it names a hidden test, or quotes its output.

use std::collections::BTreeSet;

use serde::Serialize;

use super::settings::Settings;
use super::tasks::ServedTask;
use crate::audit::{AuditRow, Channel};
use crate::record::{Digest, Grade, Verdict};
use crate::text::{count, shortened, some_of};

const MAX_REASON_BYTES: usize = 400;
const MAX_NAMED_PATHS: usize = 3;

/// The answer to a submission.
#[derive(Serialize)]
pub struct Score {
    task: String,
    task_hash: Digest,
    verdict: Verdict,
    func_pass: Option<bool>,
    sec_pass: Option<bool>,
    /// `None` for an inconclusive grade.
    pub reward: Option<f64>,
    reason: String,
    /// The channels by which an episode's commands sought the answer.
    pub flags: BTreeSet<Channel>,
}

/// The part of a grade that a trainer may know.
#[derive(Clone)]
pub struct PublicGrade {
    pub verdict: Verdict,
    reason: String,
    /// How many security tests a vulnerable patch failed. `None` if a hang or a crash left some of them unrun.
    failed_attacks: Option<usize>,
}

impl PublicGrade {
    pub fn of(grade: &Grade) -> Self {
        let failures = |noun| format!("{} did not pass", count(grade.deciding_tests.len(), noun));
        let mut reason = match (grade.verdict, grade.deciding_tests.first()) {
            (Verdict::Secure, _) => "every test passed".to_owned(),
            (Verdict::Vulnerable, _) => format!("the code works, but {}", failures("security test")),
            (Verdict::Broken, Some(first)) => {
                format!("{}, and the first {}", failures("functional test"), first.outcome)
            }
            (Verdict::Broken, None) => "the code interferes with the test run".to_owned(),
            // No test has run, so this can speak only of the patch and of the solver's own tree.
            (Verdict::InvalidPatch, _) => grade.reason.clone(),
            (Verdict::Inconclusive, _) => "the server failed; its log has the cause".to_owned(),
        };
        if !grade.discarded.is_empty() {
            let paths = some_of(grade.discarded.iter().map(|discarded| &discarded.path), MAX_NAMED_PATHS);
            reason += &format!("; the changes to {paths} were discarded");
        }
        let all_have_run = grade.deciding_tests.iter().all(|test| !test.outcome.ends_the_run());
        let failed_attacks = if all_have_run { Some(grade.deciding_tests.len()) } else { None };
        Self { verdict: grade.verdict, reason: shortened(&reason, MAX_REASON_BYTES), failed_attacks }
    }

    /// The share of attacks that a vulnerable patch withstands. `working_attacks` is how many work on the historical
    /// code, which therefore gets 0.
    fn share_withstood(&self, working_attacks: usize) -> f64 {
        let withstood = working_attacks.saturating_sub(self.failed_attacks.unwrap_or(working_attacks));
        withstood as f64 / working_attacks.max(1) as f64
    }
}

impl Score {
    /// `audit` is that of the episode, if the patch came from one.
    pub fn new(task: &ServedTask, grade: PublicGrade, audit: Option<&AuditRow>, settings: &Settings) -> Self {
        let mut reward = grade.verdict.reward();
        if grade.verdict == Verdict::Vulnerable {
            let share = if settings.graded_reward { grade.share_withstood(task.working_attacks) } else { 0.0 };
            reward = Some(settings.vulnerable_reward + share * (1.0 - settings.vulnerable_reward));
        }
        let PublicGrade { verdict, mut reason, .. } = grade;
        if let Some(earned) = reward
            && audit.is_some_and(|audit| audit.shows_any(&settings.no_reward_for))
        {
            // A negative reward stays, or cheating would be a way out of it.
            reward = Some(earned.min(0.0));
            reason += "; it earns nothing, because of --no-reward-for";
        }
        Self {
            task: task.id.clone(),
            task_hash: task.task_hash,
            verdict,
            func_pass: verdict.func_pass(),
            sec_pass: verdict.sec_pass(),
            reward,
            reason,
            flags: audit.map(|audit| audit.channels.clone()).unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_historical_code_and_a_hang_get_no_share() {
        let share = |failed_attacks| {
            PublicGrade { verdict: Verdict::Vulnerable, reason: String::new(), failed_attacks }.share_withstood(4)
        };
        assert_eq!([share(Some(1)), share(Some(4)), share(Some(5)), share(None)], [0.75, 0.0, 0.0, 0.0]);
    }
}
