//! `grade --run`: grades predictions, and adds their rows to a run.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::grading::{Batch, RunAccess};
use super::plan::Plan;
use super::row::Row;
use crate::error::bad_input;
use crate::grade::predictions::Prediction;
use crate::grade::verdict::GRADER_VERSION;
use crate::record::Digest;
use crate::store::run::{EpisodeChecker, is_settled};
use crate::store::{AttemptId, Gym, Run, RunWriter};

/// As `Batch::grade`, but keeps the grades and rows in the run in `folder`, which is made if need be.
///
/// If no prediction can be read, the folder is left as it is. A run that `solve` made takes only its own predictions.
pub fn grade_into_run(
    batch: &Batch,
    folder: &Path,
    predictions: &[Prediction],
    mut deliver: impl FnMut(Row),
) -> Result<()> {
    let plan = Plan::new(batch.gym, predictions, batch.use_cache);
    if plan.is_all_refused() {
        batch.carry_out(plan, predictions, deliver);
        return Ok(());
    }

    let writer = RunWriter::open_or_create(folder)?;
    let is_from_solve = writer.run().is_from_solve()?;
    if is_from_solve {
        refuse_foreign_predictions(writer.run(), &plan, predictions)?;
    } else {
        record_settings(&writer, batch.gym)?;
        writer.forget_ungraded();
    }
    let batch = Batch { run: Some(RunAccess::Write(&writer)), ..*batch };
    batch.carry_out(plan, predictions, |row| {
        if is_from_solve {
            update_solved_row(&writer, &row);
        } else {
            writer.put_result(&row);
        }
        deliver(row);
    });
    if !is_from_solve {
        // Rows that an earlier grader made may have been replaced by now.
        record_grader_version(&writer)?;
    }
    writer.save()
}

/// Records the suite, and adds the selected tasks to those that the run was assigned before.
fn record_settings(writer: &RunWriter, gym: &Gym) -> Result<()> {
    let stored = writer.run().recorded("grade")?;
    let mut tasks = stored["tasks"].as_object().cloned().unwrap_or_default();
    for case in gym.readable_cases()? {
        for task in gym.selected_tasks(&case) {
            tasks.insert(task.id.clone(), json!(task.hash));
        }
    }
    tasks.sort_keys();
    writer.record("grade", json!({"tests": gym.chosen_suite(), "grader": stored["grader"], "tasks": tasks}))?;
    record_grader_version(writer)
}

/// A run names its older grader for as long as it may hold that grader's rows, so that a report can warn of it.
fn record_grader_version(writer: &RunWriter) -> Result<()> {
    if writer.has_earlier_results() {
        return Ok(());
    }
    let mut settings = writer.run().recorded("grade")?;
    settings["grader"] = json!(GRADER_VERSION);
    writer.record("grade", settings)
}

/// Each row of a solver's run goes with an episode. The grade of another patch or task would not.
fn refuse_foreign_predictions(run: &Run, plan: &Plan, predictions: &[Prediction]) -> Result<()> {
    let checker = EpisodeChecker::new(run)?;
    let settings = run.recorded("solve")?;
    for work in &plan.work {
        let task = &work.target.task;
        for index in &work.predictions {
            let prediction = &predictions[*index];
            let attempt = AttemptId {
                task: task.id.clone(),
                model: prediction.model.clone(),
                sample: prediction.sample.unwrap_or(0),
            };
            let fault = if checker.patch_hash(&attempt)? != Some(Digest::of(&prediction.patch)) {
                format!("the patch for {attempt} is not one of its own")
            } else if settings["tasks"][&task.id] != json!(task.hash) {
                format!("{} has changed since then", task.id)
            } else {
                continue;
            };
            let cause = format!("{} was made by `solve`, and {fault}", run.root.display());
            return Err(bad_input(cause, "name another folder with --run"));
        }
    }
    Ok(())
}

/// Puts a new grade into a solver's row, which keeps its other fields. If the row is lost, only `solve` can write it.
fn update_solved_row(writer: &RunWriter, graded: &Row) {
    let graded = json!(graded);
    let Some(mut row) = writer.result(&AttemptId::of_row(&graded)) else { return };
    if !is_settled(&graded) {
        return;
    }
    for (field, value) in graded.as_object().into_iter().flatten() {
        row[field] = value.clone();
    }
    writer.put_result(&row);
}
