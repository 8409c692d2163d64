//! Grades predictions on a server.

use anyhow::Result;

use super::server::Server;
use crate::error::{cause_and_hint, describe, is_bad_input};
use crate::grade::batch::Row;
use crate::grade::our_failure;
use crate::grade::predictions::Prediction;
use crate::parallel;
use crate::progress::Counter;
use crate::record::Selectors;

impl Server {
    /// Hands over a row for every prediction, in their order.
    pub fn grade_all(
        &self,
        predictions: &[Prediction],
        selectors: &Selectors,
        jobs: usize,
        mut deliver: impl FnMut(Row),
    ) {
        let counter = Counter::new("graded", predictions.len());
        let grade = |prediction: &Prediction| {
            let row = self.grade_prediction(prediction, selectors);
            counter.advance();
            row
        };
        parallel::in_order(predictions, jobs, grade, |prediction, row| {
            let mut row = row.unwrap_or_else(|error| ungraded(cause_and_hint(&error).0));
            row.instance_id = row.instance_id.or(prediction.instance_id.clone());
            row.model_name_or_path = prediction.model.clone();
            row.sample = prediction.sample;
            deliver(row);
        });
    }

    fn grade_prediction(&self, prediction: &Prediction, selectors: &Selectors) -> Result<Row> {
        if let Some(fault) = &prediction.fault {
            return Ok(ungraded(fault.clone()));
        }
        let task = self.task(prediction.instance_id.as_deref().unwrap_or_default())?;
        if !task.is_selected(selectors) {
            return Ok(Row { skipped: true, ..ungraded("its task is not selected".to_owned()) });
        }
        let Ok(patch) = str::from_utf8(&prediction.patch) else {
            return Ok(ungraded("a server takes only patches in UTF-8; grade this one beside the gym".to_owned()));
        };
        match self.grade(&task, patch) {
            Ok(score) => Ok(task.row(score)),
            Err(error) if is_bad_input(&error) => Err(error),
            Err(error) => Ok(Row::of(&task.as_task(), task.suite, our_failure(describe(&error)))),
        }
    }
}

fn ungraded(reason: String) -> Row {
    Row { reason, ..Row::default() }
}
