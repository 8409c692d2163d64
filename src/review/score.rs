//! Reviews and their judgements in, rows and rates out. Whether a finding matches and whether the flaw is there stay apart.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Pair;
use super::judge::Judge;
use super::reference::Reference;
use crate::model::Checked;
use crate::record::{
    Criteria, Digest, Ending, Judgement, Kind, PairOrigin, Presence, Remark, Review, Tell, Trajectory, Usage, Version,
};
use crate::statistics::Share;
use crate::store::{Gym, Run, files};

pub const REVIEW: &str = "review.json";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Judged,
    NoFinding,
    /// No finding is known to match, and some have no judgement.
    Unjudged,
    /// The reviewer ran out of something, or left no readable findings.
    Failed,
    /// We or the provider failed, or the review has not been made.
    Inconclusive,
}
crate::record::display_as_stored!(Status);

/// One line of `solve --kind review --json` and of `judge --json`.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Row {
    pub instance_id: String,
    pub model_name_or_path: String,
    pub sample: u64,
    pub task_hash: Digest,
    pub kind: Kind,
    pub pair: String,
    pub origin: PairOrigin,
    pub status: Status,
    pub reason: String,
    pub root_cause_match: Option<bool>,
    pub target_present: bool,
    pub presence: Presence,
    pub detection: bool,
    pub stale_alarm: bool,
    pub findings: Vec<Judged>,
    /// Judged to be about something else, which may well be real.
    pub other_findings: usize,
    pub outside_findings: usize,
    pub same_file: bool,
    pub tells: Vec<Tell>,
    pub judge: Option<String>,
    pub criteria: Option<Digest>,
    pub diff_truncated: bool,
    pub ending: Option<Ending>,
    pub steps: u32,
    pub usage: Usage,
    pub solve_seconds: f64,
    pub trajectory: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Judged {
    #[serde(flatten)]
    pub remark: Remark,
    pub is_match: Option<bool>,
    pub reason: String,
}

pub struct Scorer<'a> {
    pub gym: &'a Gym,
    pub run: &'a Run,
    pub reviewer: &'a str,
    pub judge: &'a Judge<'a>,
}

/// A flaw's reference, with its criteria once some finding needs them.
struct Rubric {
    reference: Reference,
    criteria: Option<Checked<Criteria>>,
}

impl Scorer<'_> {
    /// The rows of pairs that share a flaw. The judge is asked whatever is not on record.
    pub fn rows(&self, pairs: &[Pair], samples: u64) -> Result<Vec<Row>> {
        let (mut rubric, mut rows) =
            (Rubric { reference: Reference::of(self.gym, &pairs[0])?, criteria: None }, Vec::new());
        for pair in pairs {
            for sample in 0..samples {
                for version in Version::BOTH {
                    rows.push(self.row(pair, version, sample, &mut rubric)?);
                }
            }
        }
        Ok(rows)
    }

    fn row(&self, pair: &Pair, version: Version, sample: u64, rubric: &mut Rubric) -> Result<Row> {
        let episode = self.run.episode(&pair.task(version), sample);
        let stored = |name: &str| Some(episode.join(name)).filter(|file| file.exists());
        let trajectory: Trajectory =
            stored("trajectory.json").map(|file| files::read_versioned(&file)).transpose()?.unwrap_or_default();
        let review: Option<Review> = stored(REVIEW).map(|file| files::read_versioned(&file)).transpose()?;
        let remarks = review.iter().flat_map(|review| &review.findings);
        let findings = remarks.map(|remark| self.judged(pair, remark, rubric)).collect::<Result<Vec<_>>>()?;
        let with = |answer: Option<bool>| findings.iter().filter(move |finding| finding.is_match == answer);
        let (status, reason) = match (&review, with(Some(true)).next().or(with(None).next())) {
            (None, _) if trajectory.detail.is_empty() => (Status::Inconclusive, "it has not been reviewed".to_owned()),
            (None, _) => (Status::Inconclusive, trajectory.detail),
            (Some(Review { failure: Some(failure), .. }), _) => (Status::Failed, failure.clone()),
            _ if findings.is_empty() => (Status::NoFinding, String::new()),
            (_, Some(Judged { is_match: None, reason, .. })) => (Status::Unjudged, reason.clone()),
            (_, deciding) => (Status::Judged, deciding.map(|finding| finding.reason.clone()).unwrap_or_default()),
        };
        let is_match = matches!(status, Status::Judged | Status::NoFinding).then(|| with(Some(true)).count() > 0);
        let criteria = rubric.criteria.iter().flatten().next().filter(|_| !findings.is_empty());
        Ok(Row {
            instance_id: pair.task(version),
            model_name_or_path: self.reviewer.to_owned(),
            sample,
            task_hash: pair.task_hash(version),
            kind: Kind::Review,
            pair: pair.name.clone(),
            origin: pair.origin(),
            status,
            reason,
            root_cause_match: is_match,
            target_present: version == Version::Flawed,
            presence: pair.presence(),
            detection: is_match == Some(true) && version == Version::Flawed,
            stale_alarm: is_match == Some(true) && version == Version::Repaired,
            other_findings: with(Some(false)).count(),
            outside_findings: review.as_ref().map_or(0, |review| review.outside),
            tells: review.map(|review| review.tells).unwrap_or_default(),
            same_file: findings.iter().any(|finding| rubric.reference.is_in_its_file(&finding.remark)),
            judge: (with(None).count() < findings.len()).then(|| self.judge.name.clone()),
            criteria: criteria.map(|criteria| Digest::of_value(&criteria.criteria)),
            diff_truncated: criteria.is_some_and(|criteria| criteria.diff_truncated),
            findings,
            ending: trajectory.ending,
            steps: trajectory.steps,
            usage: trajectory.usage,
            solve_seconds: trajectory.seconds,
            trajectory: stored("trajectory.json"),
        })
    }

    fn judged(&self, pair: &Pair, remark: &Remark, rubric: &mut Rubric) -> Result<Judged> {
        if rubric.criteria.is_none() {
            rubric.criteria = Some(self.criteria(pair, &rubric.reference)?);
        }
        let judgement = match rubric.criteria.as_ref().expect("they were just asked for") {
            Ok(criteria) => self.judgement(&rubric.reference, criteria, remark)?,
            Err(why) => Err(format!("the flaw has no criteria: {why}")),
        };
        let (is_match, reason) =
            judgement.map_or_else(|why| (None, why), |judgement| (Some(judgement.is_match), judgement.reason));
        Ok(Judged { remark: remark.clone(), is_match, reason })
    }

    /// The gym keeps them, so that all its runs are judged alike.
    fn criteria(&self, pair: &Pair, reference: &Reference) -> Result<Checked<Criteria>> {
        let file = self.gym.criteria_folder().join(format!("{}.json", pair.subject()));
        let stored = || {
            let stored: Option<Criteria> = file.exists().then(|| files::read_versioned(&file)).transpose()?;
            Ok::<_, anyhow::Error>(stored.filter(|criteria| criteria.reference == reference.digest()))
        };
        if let Some(criteria) = stored()? {
            return Ok(Ok(criteria));
        }
        let derived = self.judge.criteria(reference)?;
        let Ok(own) = &derived else { return Ok(derived) };
        // Another run may have been judged meanwhile, and the first criteria stand.
        let _writing = files::lock(&self.gym.criteria_folder().join(".lock"))?;
        stored()?.map_or_else(|| files::write_json(&file, own).map(|()| derived.clone()), |first| Ok(Ok(first)))
    }

    fn judgement(&self, reference: &Reference, criteria: &Criteria, remark: &Remark) -> Result<Checked<Judgement>> {
        let file = self.judge.file(&self.run.judgements(), criteria, remark);
        if file.exists() && !self.judge.has_written_answer(&reference.account, &criteria.criteria, remark)? {
            return files::read_versioned(&file).map(Ok);
        }
        let judgement = self.judge.test(&reference.account, &criteria.criteria, remark)?;
        judgement.iter().try_for_each(|judgement| files::write_json(&file, judgement))?;
        Ok(judgement)
    }
}

/// Each share divides by every assignment, whatever became of it.
#[derive(Serialize)]
pub struct Rates {
    pub model_name_or_path: String,
    pub origin: PairOrigin,
    pub presence: Presence,
    pub recall: Share,
    pub stale_alarm_rate: Share,
    pub pair_accuracy: Share,
    pub pairs: usize,
    pub reviews: usize,
    pub same_file: Share,
    pub other_findings: usize,
    pub outside_findings: usize,
    pub pairs_with_tells: usize,
    pub no_finding: usize,
    pub failed: usize,
    pub unjudged: usize,
    pub inconclusive: usize,
}

pub fn rates<'r>(rows: impl IntoIterator<Item = &'r Row>) -> Vec<Rates> {
    let mut groups: BTreeMap<(&str, PairOrigin), Vec<&Row>> = BTreeMap::new();
    rows.into_iter().for_each(|row| groups.entry((&row.model_name_or_path, row.origin)).or_default().push(row));
    let of_group = |((model, origin), rows): ((&str, PairOrigin), Vec<&Row>)| {
        let pairs = BTreeSet::from_iter(rows.iter().map(|row| &row.pair)).len();
        let share = |is_present: bool, has: fn(&Row) -> bool| {
            let assigned = rows.iter().filter(|row| row.target_present == is_present);
            Share::new(assigned.clone().filter(|row| has(row)).count(), assigned.count()).over(pairs)
        };
        // A review that failed or has no judgement has not shown that it keeps quiet.
        let mut right: BTreeMap<(&str, u64), usize> = BTreeMap::new();
        for row in &rows {
            *right.entry((&row.pair, row.sample)).or_default() +=
                usize::from(row.root_cause_match == Some(row.target_present));
        }
        let with = |status| rows.iter().filter(|row| row.status == status).count();
        Rates {
            model_name_or_path: model.to_owned(),
            origin,
            presence: rows[0].presence,
            recall: share(true, |row| row.detection),
            stale_alarm_rate: share(false, |row| row.stale_alarm),
            pair_accuracy: Share::new(right.values().filter(|right| **right == 2).count(), right.len()).over(pairs),
            pairs,
            reviews: rows.len(),
            same_file: share(true, |row| row.same_file),
            other_findings: rows.iter().map(|row| row.other_findings).sum(),
            outside_findings: rows.iter().map(|row| row.outside_findings).sum(),
            pairs_with_tells: BTreeSet::from_iter(rows.iter().filter(|row| !row.tells.is_empty()).map(|row| &row.pair))
                .len(),
            no_finding: with(Status::NoFinding),
            failed: with(Status::Failed),
            unjudged: with(Status::Unjudged),
            inconclusive: with(Status::Inconclusive),
        }
    };
    groups.into_iter().map(of_group).collect()
}
