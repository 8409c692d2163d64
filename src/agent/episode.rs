//! Records an attempt while it is under way, and ends it when it reaches a limit.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::budget::Budget;
use crate::error::describe;
use crate::model::{Answer, Fault, Model, describe_refusal};
use crate::record::{Ending, Message, StopReason, Trajectory};
use crate::store::files;
use crate::text::count;

/// An attempt that is under way: its trajectory so far, its budget and its clock.
pub struct Episode {
    pub trajectory: Trajectory,
    pub budget: Budget,
    /// An error that every other attempt would meet too, until the user changes something.
    pub fatal_error: Option<anyhow::Error>,
    trajectory_file: PathBuf,
    started: Instant,
    excluded_time: Duration,
}

impl Episode {
    /// Starts the clock. `save` writes the trajectory to `trajectory_file`.
    pub fn start(trajectory: Trajectory, budget: Budget, trajectory_file: PathBuf) -> Self {
        Self {
            trajectory,
            budget,
            fatal_error: None,
            trajectory_file,
            started: Instant::now(),
            excluded_time: Duration::ZERO,
        }
    }

    pub fn is_over(&self) -> bool {
        self.trajectory.ending.is_some()
    }

    /// Takes time that was not the agent's doing off its clock.
    pub fn exclude_time(&mut self, time: Duration) {
        self.excluded_time += time;
    }

    fn time_spent(&self) -> Duration {
        self.started.elapsed().saturating_sub(self.excluded_time)
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_secs(self.budget.max_time).saturating_sub(self.time_spent())
    }

    /// How long the next command may take.
    pub fn command_time_limit(&self) -> Duration {
        Duration::from_secs(self.budget.command_timeout).min(self.time_left())
    }

    pub fn end_if_out_of_time(&mut self) {
        if self.time_left().is_zero() {
            self.trajectory.end(Ending::TimeLimit, format!("it reached the limit of {} s", self.budget.max_time));
        }
    }

    /// Ends the attempt if it has reached a limit. Returns whether the model may be asked again.
    pub fn check_budget(&mut self, model: &Model) -> bool {
        if self.trajectory.steps >= self.budget.max_steps {
            let steps = count(self.budget.max_steps as usize, "step");
            self.trajectory.end(Ending::StepLimit, format!("it reached the limit of {steps}"));
        }
        if let Some(max_cost) = self.budget.max_cost
            && model.cost_for_limit(&self.trajectory.usage).is_some_and(|cost| cost >= max_cost)
        {
            self.trajectory.end(Ending::CostLimit, format!("it reached the limit of ${max_cost}"));
        }
        if model.has_reached_total_cost() {
            self.trajectory.end(Ending::CostLimit, "--max-total-cost is reached");
        }
        if !self.is_over()
            && let Err(error) = self.budget.check_cost_is_known(model, &self.trajectory.usage)
        {
            self.trajectory.end(Ending::Failure, describe(&error));
            self.fatal_error = Some(error);
        }
        self.end_if_out_of_time();
        !self.is_over()
    }

    /// Accounts for the tries of a request that failed, and returns its result.
    pub fn receive<T>(&mut self, answer: Answer<T>) -> Result<T, Fault> {
        self.exclude_time(answer.lost_time);
        self.trajectory.usage.add(&answer.lost_usage);
        answer.result
    }

    /// Finds out whose fault a failure is, and accounts for the request that this takes.
    pub fn diagnose(&mut self, model: &Model, fault: Fault) -> Fault {
        let diagnosis = model.diagnose(fault);
        self.trajectory.usage.add(&diagnosis.usage);
        diagnosis.fault
    }

    /// Records a reply of the model. A refusal ends the attempt, since the provider would only repeat it.
    pub fn add_reply(&mut self, reply: Message) {
        if reply.stop == Some(StopReason::Refused) {
            self.trajectory.end(Ending::Refused, describe_refusal(&reply));
        }
        self.trajectory.add_reply(reply);
    }

    /// Ends the attempt because a request to the model failed.
    ///
    /// A first request that is rejected shows a mistake in the settings, which every other attempt would meet too.
    pub fn end_with_fault(&mut self, fault: Fault) {
        let detail = fault.to_string();
        let settings_have_worked = self.trajectory.steps > 0;
        let ending = match &fault {
            Fault::ContextOverflow(cause) if settings_have_worked || !cause.is_about_max_tokens => {
                Ending::ContextOverflow
            }
            Fault::Refused(_) => Ending::Refused,
            Fault::BadRequest(_) if settings_have_worked => Ending::BadRequest,
            Fault::Outage(_) | Fault::Interrupted(_) => Ending::Outage,
            Fault::ContextOverflow(_) | Fault::BadRequest(_) | Fault::Denied { .. } => {
                self.fatal_error = Some(fault.into_error());
                Ending::Outage
            }
        };
        self.trajectory.end(ending, detail);
    }

    /// Writes the trajectory so far to its file.
    pub fn save(&mut self) -> Result<()> {
        self.trajectory.seconds = (self.time_spent().as_secs_f64() * 1000.0).round() / 1000.0;
        files::write_json(&self.trajectory_file, &self.trajectory)
    }
}
