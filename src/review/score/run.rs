//! Scores the reviews in a run, and adds their rows to it.

use anyhow::Result;
use serde_json::json;

use super::row::Row;
use super::scorer::Scorer;
use crate::error::bad_input;
use crate::parallel;
use crate::progress::Counter;
use crate::record::PairVersion;
use crate::review::Pair;
use crate::review::judge::Judge;
use crate::store::run::{Condition, EpisodeChecker};
use crate::store::{Gym, Run, RunWriter};

/// The pairs that a run reviewed. They must still be what they were, and their reviews must be undamaged.
pub fn reviewed_pairs(gym: &Gym, run: &Run) -> Result<Vec<Pair>> {
    let settings = run.recorded("solve")?;
    let holds_reviews = run.holds_reviews()?;
    let Some(hashes) = settings["tasks"].as_object().filter(|_| holds_reviews) else {
        let cause = format!("{} holds no reviews", run.root.display());
        return Err(bad_input(cause, "make some with `auraforge solve --kind review`"));
    };
    let tasks: Vec<String> = hashes.keys().cloned().collect();
    let pairs = Pair::all_named(gym, &tasks)?;
    for pair in &pairs {
        for version in PairVersion::BOTH {
            if hashes.get(&pair.task_id(version)) != Some(&json!(pair.task_hash(version))) {
                let cause = format!("{} has changed since it was reviewed", pair.name);
                return Err(bad_input(cause, "pass the gym that the run was made on, with --gym"));
            }
        }
    }
    refuse_damaged_reviews(run, &tasks)?;
    Ok(pairs)
}

fn refuse_damaged_reviews(run: &Run, tasks: &[String]) -> Result<()> {
    let checker = EpisodeChecker::new(run)?;
    for sample in 0..run.samples()?.max(1) {
        for task in tasks {
            if let Condition::Damaged { description, .. } = checker.check(task, sample)? {
                return Err(bad_input(description, "run the same `solve` command again, which makes that review anew"));
            }
        }
    }
    Ok(())
}

/// Returns a row for every version and sample of the pairs, and saves them in the run.
pub fn score_run(
    gym: &Gym,
    writer: RunWriter,
    pairs: &[Pair],
    samples: u64,
    judge: &Judge,
    jobs: usize,
) -> Result<Vec<Row>> {
    let settings = writer.run().recorded("solve")?;
    let scorer = Scorer { gym, writer: &writer, reviewer: settings["name"].as_str().unwrap_or_default(), judge };
    let pairs_by_flaw: Vec<&[Pair]> = pairs.chunk_by(|one, next| one.subject() == next.subject()).collect();
    let counter = Counter::new("scored", pairs_by_flaw.len());
    let rows_by_flaw = parallel::try_map(&pairs_by_flaw, jobs, |pairs| {
        let rows = scorer.rows(pairs, samples)?;
        counter.advance();
        Ok(rows)
    })?;
    let rows = rows_by_flaw.concat();
    for row in &rows {
        writer.put_result(row);
    }
    writer.save()?;
    Ok(rows)
}
