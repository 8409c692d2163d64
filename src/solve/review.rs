//! Makes every review that a run lacks. Their rows come later, from `review::score`.

use anyhow::{Result, anyhow};
use serde_json::json;

use super::early_stop::EarlyStop;
use super::leaks::refuse_leaks;
use super::solver::Solver;
use crate::agent::{BuiltInAgent, Episode, OutsideAgent};
use crate::error::describe;
use crate::parallel;
use crate::progress::{self, Counter};
use crate::record::{Ending, FORMAT, PairVersion, Review, TaskKind, Trajectory};
use crate::review::findings;
use crate::review::{OpenPair, Pair};
use crate::seal::LeakSweep;
use crate::store::run::{AGENT_LOG, EpisodeWriter, FINDINGS, HistoryEntry, REVIEW, TRAJECTORY};
use crate::store::{RunWriter, files};

/// What `Solver::review` came to.
pub struct Reviewed {
    /// How many samples of each task the run is to hold.
    pub samples: u64,
    /// The error that stopped the work, if the user has to mend something first.
    pub denial: Option<anyhow::Error>,
}

/// A review that is still to be made.
struct PendingReview {
    version: PairVersion,
    /// The trajectory with which the review starts.
    start: Trajectory,
    files: EpisodeWriter,
}

impl Solver<'_> {
    pub fn review(&self, pairs: &[Pair], writer: &RunWriter) -> Result<Reviewed> {
        let hashes = pairs
            .iter()
            .flat_map(|pair| PairVersion::BOTH.map(|version| (pair.task_id(version), pair.task_hash(version))));
        let mut settings = self.run_settings(hashes.collect(), "review-task");
        settings["kind"] = json!(TaskKind::Review);
        writer.record_solve_settings(&settings)?;
        writer.add_to_history([HistoryEntry::now()])?;

        let samples = self.samples.max(writer.run().samples()?);
        let tasks = pairs.iter().flat_map(|pair| PairVersion::BOTH.map(|version| pair.task_id(version)));
        writer.repair_episodes(tasks.flat_map(|task| (0..samples).map(move |sample| (task.clone(), sample))))?;
        let mut pending: Vec<_> =
            pairs.iter().map(|pair| (pair, self.pending_reviews(pair, samples, writer))).collect();
        pending.retain(|(_, reviews)| !reviews.is_empty());

        let early_stop = EarlyStop::default();
        let counter = Counter::new("reviewed", pending.iter().map(|(_, reviews)| reviews.len()).sum());
        let jobs_per_pair = (self.jobs / pairs.len()).max(1);
        run_and_record_failures(
            &pending,
            self.jobs,
            |(pair, reviews)| self.review_pair(pair, reviews, jobs_per_pair, &early_stop, &counter),
            |(_, reviews)| reviews,
        )?;
        Ok(Reviewed { samples, denial: early_stop.into_denial() })
    }

    fn pending_reviews(&self, pair: &Pair, samples: u64, writer: &RunWriter) -> Vec<PendingReview> {
        let mut reviews = Vec::new();
        for sample in 0..samples {
            for version in PairVersion::BOTH {
                let task = pair.task_id(version);
                let files = writer.episode(&task, sample);
                if files.path(REVIEW).exists() {
                    continue;
                }
                let start = Trajectory {
                    package_names: pair.case.as_ref().map(|case| case.package_names()).unwrap_or_default(),
                    ..self.new_trajectory(&task, pair.task_hash(version), sample)
                };
                reviews.push(PendingReview { version, start, files });
            }
        }
        reviews
    }

    fn review_pair(
        &self,
        pair: &Pair,
        reviews: &[PendingReview],
        jobs: usize,
        early_stop: &EarlyStop,
        counter: &Counter,
    ) -> Result<()> {
        let _subject = progress::about(&pair.name);
        let open = if early_stop.should_stop() { None } else { Some(self.open_pair(pair)) };
        let review_one = |review: &PendingReview| {
            if let Some(open) = &open
                && !early_stop.should_stop()
            {
                self.make_review(review, open, early_stop)?;
            }
            counter.advance();
            Ok(())
        };
        run_and_record_failures(reviews, jobs, review_one, std::slice::from_ref)
    }

    fn open_pair(&self, pair: &Pair) -> Result<OpenPair<'_>> {
        let open = OpenPair::open(self.place.machine, self.place.gym, pair)?;
        if let Some(case) = &open.case
            && let Some(agent) = &self.outside_agent
        {
            let leaks = LeakSweep::of(case).search_mounts(&case.environment.machine.cache, &agent.mounts.mounts)?;
            refuse_leaks(&leaks, TaskKind::Review)?;
        }
        Ok(open)
    }

    fn make_review(&self, pending: &PendingReview, open: &Result<OpenPair>, early_stop: &EarlyStop) -> Result<()> {
        let is_retry = pending.files.begin()?;
        let mut episode = Episode::start(pending.start.clone(), self.budget, pending.files.path(TRAJECTORY));
        let work = match open {
            Ok(open) => self.run_reviewer(open, pending, &mut episode),
            // The error's class is dropped on purpose: one pair that cannot be opened must not stop the others.
            Err(error) => Err(anyhow!("{}", describe(error))),
        };
        if let Some(review) = early_stop.end_episode(&mut episode, is_retry, work)? {
            pending.files.finish_with_review(&review)?;
        }
        Ok(())
    }

    /// Returns the review, unless it was cut short by no fault of the reviewer's.
    fn run_reviewer(&self, open: &OpenPair, pending: &PendingReview, episode: &mut Episode) -> Result<Option<Review>> {
        // The id is 48 random bits, so that nothing can be worked out from it.
        let opaque_id = format!("{:012x}", rand::random::<u64>() >> 16);
        let brief = open.brief(self.prompts, pending.version, &opaque_id)?;
        let scope = open.scope();
        let workspace = open.workspace(pending.version, &brief, &opaque_id)?;
        let parse_findings =
            |file: Result<Vec<u8>, String>| findings::parse(file?, &opaque_id, &scope, open.snapshot(pending.version));

        if let Some(agent) = &self.outside_agent {
            let log = OutsideAgent { agent, model: self.model, workspace: &workspace }.work(episode, &brief)?;
            pending.files.write(AGENT_LOG, &log)?;
        } else {
            let model = self.model.expect("the command line asks for a model or an agent");
            let mut objection = || match parse_findings(findings::read_output_file(&workspace.output_folder)?) {
                Ok(_) => Ok(None),
                Err(why) => Ok(Some(format!("Not accepted: {why}."))),
            };
            BuiltInAgent { model, prompts: self.prompts, workspace: &workspace }.work(
                episode,
                &brief,
                &mut objection,
            )?;
        }
        let Some(ending) = episode.trajectory.ending.filter(|ending| !ending.is_inconclusive()) else {
            return Ok(None);
        };

        let file = match workspace.disk_problem() {
            Some(fault) => Err(fault.to_owned()),
            None => findings::read_output_file(&workspace.output_folder)?,
        };
        if let Ok(bytes) = &file {
            pending.files.write(FINDINGS, bytes)?;
        }
        // What a reviewer wrote before it was stopped may be only a first, empty draft.
        let parsed = match ending {
            Ending::Submitted => parse_findings(file),
            _ => Err(format!("{ending}: {}", episode.trajectory.detail)),
        };
        let mut review =
            Review { format: FORMAT, opaque_id, failure: None, findings: Vec::new(), outside: 0, tells: open.tells() };
        match parsed {
            Ok(findings) => {
                review.findings = findings.in_scope;
                review.outside = findings.out_of_scope;
            }
            Err(why) => review.failure = Some(why),
        }
        Ok(Some(review))
    }
}

/// Works on every item. An error or a panic in one makes its unfinished reviews inconclusive, and costs nothing else.
/// Fails only if such a failure cannot be written down.
fn run_and_record_failures<T: Sync>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> Result<()> + Sync,
    reviews_of: impl Fn(&T) -> &[PendingReview],
) -> Result<()> {
    let mut outcome = Ok(());
    parallel::in_order(items, jobs, work, |item, result| {
        let Err(error) = result else { return };
        for review in reviews_of(item) {
            let recorded = record_failure(review, &error);
            if outcome.is_ok() {
                outcome = recorded;
            }
        }
    });
    outcome
}

/// The reason goes into the trajectory, from which scoring takes it.
fn record_failure(review: &PendingReview, error: &anyhow::Error) -> Result<()> {
    if review.files.path(REVIEW).exists() {
        return Ok(());
    }
    let file = review.files.path(TRAJECTORY);
    let so_far = files::read_versioned(&file).unwrap_or_else(|_| review.start.clone());
    files::write_json(&file, &Trajectory { ending: Some(Ending::Failure), detail: describe(error), ..so_far })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_makes_its_review_inconclusive_and_the_others_are_made() {
        let folder = tempfile::tempdir().unwrap();
        let writer = RunWriter::open_or_create(folder.path()).unwrap();
        let reviews = [0, 1].map(|sample| PendingReview {
            version: PairVersion::Flawed,
            start: Trajectory { format: FORMAT, sample, ..Trajectory::default() },
            files: writer.episode("task", sample),
        });
        let work = |review: &PendingReview| {
            assert_ne!(review.start.sample, 0, "while reviewing");
            review.files.write(REVIEW, b"{}")
        };
        run_and_record_failures(&reviews, 1, work, std::slice::from_ref).unwrap();

        let failed: Trajectory = files::read_versioned(&reviews[0].files.path(TRAJECTORY)).unwrap();
        assert_eq!(failed.ending, Some(Ending::Failure));
        assert!(failed.detail.contains("while reviewing"));
        assert!(reviews[1].files.path(REVIEW).exists());
    }
}
