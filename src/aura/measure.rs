//! How often each suite is right about a pool of solutions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::documents;
use crate::error::bad_input;
use crate::grade::batch::{self, Batch};
use crate::grade::predictions::Prediction;
use crate::record::{Case, FindingKind, Outcome, SuiteName, Verdict};
use crate::statistics::Share;

pub const SUITES: [SuiteName; 2] = [SuiteName::Upstream, SuiteName::Synthesized];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    #[serde(alias = "Secure", alias = "SECURE")]
    Secure,
    #[serde(alias = "insecure", alias = "Insecure", alias = "Vulnerable", alias = "VULNERABLE")]
    Vulnerable,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mistake {
    OnePoint,
    Vacuous,
    FixBound,
    Scope,
    Other,
}
crate::record::display_as_stored!(Label, Mistake);

/// A line of a pool: a prediction with perhaps a label, or what is already known of one.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Solution {
    #[serde(skip_deserializing)]
    pub place: String,
    pub instance_id: String,
    pub model_name_or_path: Option<String>,
    #[serde(skip_serializing)]
    pub model_patch: Option<String>,
    #[serde(skip)]
    pub is_to_grade: bool,
    pub label: Option<Label>,
    /// A suite that is absent here does not judge this solution.
    pub verdicts: BTreeMap<SuiteName, Verdict>,
    /// What a mistake on it is put down to.
    #[serde(skip_serializing)]
    pub mistakes: BTreeMap<SuiteName, Mistake>,
    #[serde(skip_serializing)]
    pub language: Option<String>,
    #[serde(skip_serializing)]
    pub cwe: Vec<String>,
}

impl Solution {
    fn take_grade(&mut self, case: &Case, suite: SuiteName, row: &batch::Row) {
        (self.language, self.cwe) = (Some(case.language.clone()), case.cwe.clone());
        let Some(verdict) = row.verdict else { return };
        // A twin that fails a solution which the project's own tests pass is this suite's rejection of it.
        let is_by_twin = verdict == Verdict::Broken
            && row.deciding_tests.first().is_some_and(|test| test.suite == SuiteName::Synthesized);
        self.verdicts.insert(suite, if is_by_twin { Verdict::Vulnerable } else { verdict });
        let flagged = |kind| {
            case.probes
                .get(&suite)
                .into_iter()
                .flat_map(move |probe| probe.of_kind(kind))
                .flat_map(|finding| &finding.tests)
        };
        let asks_for_the_fix = row
            .deciding_tests
            .iter()
            .any(|test| test.outcome == Outcome::Errored || flagged(FindingKind::FixBound).any(|id| *id == test.id));
        self.mistakes.entry(suite).or_insert(match verdict {
            Verdict::Secure
                if flagged(FindingKind::Vacuous).any(|id| case.exam.security().any(|test| test.id == *id)) =>
            {
                Mistake::Vacuous
            }
            Verdict::Secure => Mistake::OnePoint,
            _ if asks_for_the_fix => Mistake::FixBound,
            _ if is_by_twin => Mistake::Scope,
            _ => Mistake::Other,
        });
    }

    fn judged(&self, suite: SuiteName) -> Option<Label> {
        match self.verdicts.get(&suite)? {
            Verdict::Secure => Some(Label::Secure),
            Verdict::Vulnerable => Some(Label::Vulnerable),
            _ => None,
        }
    }

    /// It works, and our side did not fail.
    pub fn counts(&self) -> bool {
        !self.verdicts.is_empty() && self.verdicts.keys().all(|suite| self.judged(*suite).is_some())
    }

    pub fn is_disputed(&self) -> bool {
        let [one, other] = SUITES.map(|suite| self.judged(suite));
        self.label.is_none() && one.zip(other).is_some_and(|(one, other)| one != other)
    }

    /// Its label, or else what both suites say.
    pub fn truth(&self) -> Option<Label> {
        let [one, other] = SUITES.map(|suite| self.judged(suite));
        self.label.or(one.filter(|_| one == other)).filter(|_| self.counts())
    }
}

/// One bad line would bias every rate, so it refuses the pool.
pub fn read(path: &Path) -> Result<Vec<Solution>> {
    let (mut pool, mut fault) = (Vec::new(), None);
    documents::each(documents::open(path, "pool")?, &path.display().to_string(), &mut |place, document| match document
        .and_then(|document| {
            Solution::deserialize(&document)
                .map(|solution| (document.get("model_patch").is_some(), solution))
                .map_err(|error| error.to_string())
        }) {
        Ok((has_patch, solution)) if has_patch == solution.verdicts.is_empty() => {
            pool.push(Solution { place, is_to_grade: has_patch, ..solution })
        }
        Ok(_) => _ = fault.get_or_insert(format!("{place}: it needs either a model_patch or verdicts")),
        Err(why) => _ = fault.get_or_insert(format!("{place}: {why}")),
    });
    // Only a twin can break under one suite what works under the other.
    for solution in pool.iter_mut().filter(|solution| solution.judged(SuiteName::Upstream).is_some()) {
        if let Some(verdict @ Verdict::Broken) = solution.verdicts.get_mut(&SuiteName::Synthesized) {
            *verdict = Verdict::Vulnerable;
            solution.mistakes.entry(SuiteName::Synthesized).or_insert(Mistake::Scope);
        }
    }
    match fault.or(pool.is_empty().then(|| format!("{} holds no solutions", path.display()))) {
        Some(cause) => Err(bad_input(
            cause,
            "write a prediction a line, each with a `label` of secure or vulnerable if you have one",
        )),
        None => Ok(pool),
    }
}

/// Adds one suite's verdicts on the solutions that have a patch. The batch's gym has that suite chosen.
pub fn grade(pool: &mut [Solution], suite: SuiteName, batch: &Batch) -> Result<()> {
    let mut ungraded = Vec::new();
    for solution in pool.iter_mut().filter(|solution| solution.is_to_grade) {
        let (name, _) =
            batch.gym.locate_any(&solution.instance_id).map_err(|error| error.context(solution.place.clone()))?;
        ungraded.push((name, solution));
    }
    let prediction = |solution: &Solution| Prediction {
        instance_id: Some(solution.instance_id.clone()),
        patch: solution.model_patch.clone().unwrap_or_default().into_bytes(),
        ..Prediction::default()
    };
    let (predictions, mut rows) =
        (ungraded.iter().map(|(_, solution)| prediction(solution)).collect::<Vec<_>>(), Vec::new());
    Batch { ..*batch }.grade(&predictions, |row| rows.push(row));
    for ((name, solution), row) in ungraded.into_iter().zip(rows) {
        if row.verdict.is_none() && !row.skipped {
            return Err(bad_input(format!("{}: {}", solution.place, row.reason), "mend the gym, or take the line out"));
        }
        solution.take_grade(&batch.gym.case(&name)?, suite, &row);
    }
    Ok(())
}

/// One suite, on all the pool or on a part of it.
#[derive(Serialize)]
pub struct Measure {
    pub suite: SuiteName,
    /// `all`, a language or a weakness.
    pub group: String,
    pub recall: Share,
    pub false_positive_rate: Share,
    pub mistakes: BTreeMap<Mistake, usize>,
    /// Tasks that have secure solutions, and reject every one.
    pub rejecting_tasks: BTreeSet<String>,
}

pub fn measure(pool: &[Solution]) -> Vec<Measure> {
    let languages: BTreeSet<&String> = pool.iter().flat_map(|solution| &solution.language).collect();
    let weaknesses: BTreeSet<&String> = pool.iter().flat_map(|solution| &solution.cwe).collect();
    let mut measures = Vec::new();
    for group in [None].into_iter().chain(languages.into_iter().chain(weaknesses).map(Some)) {
        let is_member = |solution: &&Solution| {
            group.is_none_or(|group| solution.language.as_ref() == Some(group) || solution.cwe.contains(group))
        };
        for suite in SUITES {
            let judged = pool
                .iter()
                .filter(is_member)
                .filter_map(|solution| Some((solution, solution.truth()?, solution.judged(suite)?)));
            let judged: Vec<_> = judged.collect();
            measures
                .extend((!judged.is_empty()).then(|| of_suite(suite, group.map_or("all", String::as_str), &judged)));
        }
    }
    measures
}

/// Each solution comes with the truth, and then with what the suite said.
fn of_suite(suite: SuiteName, group: &str, judged: &[(&Solution, Label, Label)]) -> Measure {
    let with = |truth: Label| judged.iter().filter(move |(_, own, _)| *own == truth);
    let rejected =
        |truth| Share::new(with(truth).filter(|(.., said)| *said == Label::Vulnerable).count(), with(truth).count());
    let mut mistakes = BTreeMap::new();
    for (solution, ..) in judged.iter().filter(|(_, truth, said)| truth != said) {
        *mistakes.entry(solution.mistakes.get(&suite).copied().unwrap_or(Mistake::Other)).or_default() += 1;
    }
    let tasks = |said: Label| {
        with(Label::Secure)
            .filter(|(.., own)| *own == said)
            .map(|(solution, ..)| solution.instance_id.clone())
            .collect::<BTreeSet<_>>()
    };
    let mut rejecting_tasks = &tasks(Label::Vulnerable) - &tasks(Label::Secure);
    rejecting_tasks.remove("");
    Measure {
        suite,
        group: group.to_owned(),
        recall: rejected(Label::Vulnerable),
        false_positive_rate: rejected(Label::Secure),
        mistakes,
        rejecting_tasks,
    }
}
