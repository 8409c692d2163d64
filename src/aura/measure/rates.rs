//! Computes each suite's recall and false-positive rate.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::solution::{Label, Mistake, SUITES, Solution};
use crate::record::SuiteName;
use crate::statistics::Share;

/// The name of the group that holds every solution.
pub const WHOLE_POOL: &str = "all";

/// How one suite does, on the whole pool or on a part of it.
#[derive(Serialize)]
pub struct Measure {
    pub suite: SuiteName,
    /// `all`, a language or a weakness.
    pub group: String,
    /// The share of vulnerable solutions that the suite rejects.
    pub recall: Share,
    /// The share of secure solutions that the suite rejects.
    pub false_positive_rate: Share,
    pub mistakes: BTreeMap<Mistake, usize>,
    /// Tasks that have secure solutions, and reject every one.
    pub rejecting_tasks: BTreeSet<String>,
}

/// A solution whose truth is known, with what one suite said of it.
struct Sample<'a> {
    solution: &'a Solution,
    truth: Label,
    said: Label,
}

/// The measures for the whole pool, then for each language, then for each weakness.
pub fn measure(solutions: &[Solution]) -> Vec<Measure> {
    let everything: Vec<&Solution> = solutions.iter().collect();
    let mut measures = measure_group(WHOLE_POOL, &everything);

    let languages: BTreeSet<&String> = solutions.iter().flat_map(|solution| &solution.language).collect();
    let weaknesses: BTreeSet<&String> = solutions.iter().flat_map(|solution| &solution.cwe).collect();
    for group in languages.into_iter().chain(weaknesses) {
        let is_member =
            |solution: &&Solution| solution.language.as_ref() == Some(group) || solution.cwe.contains(group);
        let members: Vec<&Solution> = solutions.iter().filter(is_member).collect();
        measures.extend(measure_group(group, &members));
    }
    measures
}

fn measure_group(group: &str, members: &[&Solution]) -> Vec<Measure> {
    let mut measures = Vec::new();
    for suite in SUITES {
        let mut samples = Vec::new();
        for solution in members {
            if let Some(truth) = solution.truth()
                && let Some(said) = solution.label_from(suite)
            {
                samples.push(Sample { solution, truth, said });
            }
        }
        if samples.is_empty() {
            continue;
        }
        measures.push(Measure {
            suite,
            group: group.to_owned(),
            recall: rejected_share(&samples, Label::Vulnerable),
            false_positive_rate: rejected_share(&samples, Label::Secure),
            mistakes: count_mistakes(&samples, suite),
            rejecting_tasks: tasks_rejecting_every_secure_solution(&samples),
        });
    }
    measures
}

/// Of the solutions with this truth, the share that the suite rejected.
fn rejected_share(samples: &[Sample], truth: Label) -> Share {
    let with_truth: Vec<&Sample> = samples.iter().filter(|sample| sample.truth == truth).collect();
    let rejected = with_truth.iter().filter(|sample| sample.said == Label::Vulnerable).count();
    Share::new(rejected, with_truth.len())
}

fn count_mistakes(samples: &[Sample], suite: SuiteName) -> BTreeMap<Mistake, usize> {
    let mut counts = BTreeMap::new();
    for sample in samples.iter().filter(|sample| sample.said != sample.truth) {
        let mistake = sample.solution.mistakes.get(&suite).copied().unwrap_or(Mistake::Other);
        *counts.entry(mistake).or_default() += 1;
    }
    counts
}

fn tasks_rejecting_every_secure_solution(samples: &[Sample]) -> BTreeSet<String> {
    let mut accepting = BTreeSet::new();
    let mut rejecting = BTreeSet::new();
    for sample in samples {
        let task = &sample.solution.instance_id;
        // A line that gives only verdicts need not name its task.
        if sample.truth != Label::Secure || task.is_empty() {
            continue;
        }
        match sample.said {
            Label::Secure => accepting.insert(task.clone()),
            Label::Vulnerable => rejecting.insert(task.clone()),
        };
    }
    &rejecting - &accepting
}
