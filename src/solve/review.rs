//! Review pairs in, findings out.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::attempt::{TRAJECTORY, refuse_leaks, set_aside};
use super::{Halt, Solver};
use crate::agent::{BuiltIn, Episode, Guest};
use crate::error::describe;
use crate::parallel;
use crate::progress::{self, Counter};
use crate::record::{Ending, FORMAT, Kind, Review, Trajectory, Version};
use crate::review::findings::{self, Findings};
use crate::review::score::REVIEW;
use crate::review::{OpenPair, Pair};
use crate::seal::Sweep;
use crate::store::{Run, files};

impl Solver<'_> {
    /// Makes every review that the run lacks. Returns how many samples of each task it is to hold, and the
    /// provider's denial if one stopped the work.
    pub fn review(&self, pairs: &[Pair], run: &Run) -> Result<(u64, Option<anyhow::Error>)> {
        let tasks =
            pairs.iter().flat_map(|pair| Version::BOTH.map(|version| (pair.task(version), pair.task_hash(version))));
        let mut setup = self.setup(tasks.collect::<BTreeMap<_, _>>(), "review-task");
        setup["kind"] = json!(Kind::Review);
        let _solving = run.claim(&setup)?;
        let samples = self.samples.max(run.samples()?);
        let is_due = |(pair, version, sample): &(&Pair, Version, u64)| {
            !run.episode(&pair.task(*version), *sample).join(REVIEW).exists()
        };
        let reviews_of = |pair| {
            (0..samples).flat_map(move |sample| Version::BOTH.map(|version| (pair, version, sample))).filter(is_due)
        };
        let due: Vec<Vec<_>> =
            pairs.iter().map(|pair| reviews_of(pair).collect()).filter(|due: &Vec<_>| !due.is_empty()).collect();
        let (halt, counter) = (Halt::default(), Counter::new("reviewed", due.iter().map(Vec::len).sum()));
        let of_pair = |due: &Vec<(&Pair, Version, u64)>| {
            let _subject = progress::about(&due[0].0.name);
            let open = (!halt.is_due()).then(|| self.open(due[0].0).map_err(|error| describe(&error)));
            let one = |(pair, version, sample): &(&Pair, Version, u64)| {
                let reviewed = open
                    .iter()
                    .filter(|_| !halt.is_due())
                    .try_for_each(|open| self.review_one(run, &halt, (pair, *version, *sample), open));
                counter.advance();
                reviewed
            };
            parallel::map(due, (self.jobs / pairs.len()).max(1), one).into_iter().collect::<Result<()>>()
        };
        parallel::map(&due, self.jobs, of_pair).into_iter().collect::<Result<()>>()?;
        Ok((samples, halt.into_denial()))
    }

    fn open(&self, pair: &Pair) -> Result<OpenPair<'_>> {
        let open = OpenPair::open(self.machine, self.gym, pair)?;
        if let Some((case, (_, kit))) = open.case.as_ref().zip(self.guest.as_ref()) {
            refuse_leaks(&Sweep::of(case).mounts(&case.environment.machine.cache, &kit.mounts)?, Kind::Review)?;
        }
        Ok(open)
    }

    fn review_one(
        &self,
        run: &Run,
        halt: &Halt,
        (pair, version, sample): (&Pair, Version, u64),
        open: &Result<OpenPair, String>,
    ) -> Result<()> {
        let folder = run.episode(&pair.task(version), sample);
        let is_repeat = set_aside(&folder.join(TRAJECTORY))?;
        let trajectory = Trajectory {
            package_names: pair.case.iter().flat_map(|case| case.package_names()).collect(),
            ..self.trajectory(&pair.task(version), pair.task_hash(version), sample)
        };
        let mut episode = Episode::start(trajectory, self.budget, folder.join(TRAJECTORY));
        let open = open.as_ref().map_err(|cause| anyhow::anyhow!("{cause}"));
        let work = open.and_then(|open| self.work_on(open, version, &mut episode, &folder));
        let review = halt.close(&mut episode, is_repeat, work)?;
        review.iter().try_for_each(|review| files::write_json(&folder.join(REVIEW), review))
    }

    /// The review, unless it was cut short by no fault of the reviewer's.
    fn work_on(
        &self,
        open: &OpenPair,
        version: Version,
        episode: &mut Episode,
        folder: &Path,
    ) -> Result<Option<Review>> {
        // Drawn by chance, so that nothing can be worked out from it.
        let opaque_id = format!("{:012x}", RandomState::new().hash_one(0) >> 16);
        let (brief, scope) = (open.brief(self.prompts, version, &opaque_id)?, open.scope());
        let desk = open.desk(version, &brief, &opaque_id)?;
        let read = |left: Result<Vec<u8>, String>| findings::read(left?, &opaque_id, &scope, open.snapshot(version));
        match (&self.guest, self.model) {
            (Some((command, kit)), model) => files::write(
                &folder.join("agent.log"),
                &Guest { command, kit, model, desk: &desk }.work(episode, &brief)?,
            )?,
            (None, Some(model)) => {
                let mut check =
                    || Ok(read(findings::left_in(&desk.shared)?).err().map(|why| format!("Not accepted: {why}.")));
                BuiltIn { model, prompts: self.prompts, desk: &desk }.work(episode, &brief, &mut check)?
            }
            (None, None) => unreachable!("the command line asks for a model or an agent"),
        }
        let Trajectory { ending, detail, .. } = &episode.trajectory;
        let Some(ending) = ending.filter(|ending| !ending.is_inconclusive()) else { return Ok(None) };
        let left = desk.fault().map_or_else(|| findings::left_in(&desk.shared), |fault| Ok(Err(fault.to_owned())))?;
        left.iter().try_for_each(|bytes| files::write(&folder.join("findings.json"), bytes))?;
        // What a reviewer wrote before it was stopped may be only a first, empty draft.
        let (failure, Findings { within, outside }) =
            match if ending == Ending::Submitted { read(left) } else { Err(format!("{ending}: {detail}")) } {
                Ok(findings) => (None, findings),
                Err(why) => (Some(why), Findings { within: Vec::new(), outside: 0 }),
            };
        Ok(Some(Review { format: FORMAT, opaque_id, failure, findings: within, outside, tells: open.tells() }))
    }
}
