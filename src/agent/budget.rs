//! What an attempt may spend, and the record of one that is under way.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use crate::error::bad_input;
use crate::model::{Fault, Model, amount};
use crate::record::{Ending, Trajectory};
use crate::store::files;

#[derive(Clone, Copy, Serialize, clap::Args)]
#[command(next_help_heading = "Limits of one attempt")]
pub struct Budget {
    /// Replies of the model
    #[arg(long, value_name = "N", default_value_t = 250, value_parser = clap::value_parser!(u32).range(1..))]
    pub max_steps: u32,
    /// Time lost to a provider's failures does not count
    #[arg(long, value_name = "SECONDS", default_value_t = 3600, value_parser = clap::value_parser!(u64).range(1..=31_536_000))]
    pub max_time: u64,
    /// It needs --price
    #[arg(long, value_name = "DOLLARS", value_parser = amount)]
    pub max_cost: Option<f64>,
    /// For one command of the built-in agent
    #[arg(long, value_name = "SECONDS", default_value_t = 180, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    pub command_timeout: u64,
}

impl Budget {
    /// A limit that could never be reached is worse than none.
    pub fn check(&self, model: Option<&Model>) -> Result<()> {
        match self.max_cost.is_some() && model.is_none_or(|model| model.settings.price.is_none()) {
            true => Err(bad_input(
                "--max-cost needs the model's prices",
                "pass them, in dollars for a million tokens, as in --price 3,15",
            )),
            false => Ok(()),
        }
    }
}

pub struct Episode {
    pub trajectory: Trajectory,
    pub budget: Budget,
    /// The provider will take no request until the user changes something.
    pub denial: Option<anyhow::Error>,
    file: PathBuf,
    started: Instant,
    lost: Duration,
}

impl Episode {
    pub fn start(trajectory: Trajectory, budget: Budget, file: PathBuf) -> Self {
        Self { trajectory, budget, denial: None, file, started: Instant::now(), lost: Duration::ZERO }
    }

    pub fn is_over(&self) -> bool {
        self.trajectory.ending.is_some()
    }

    /// Takes time that was no doing of the agent's off its clock.
    pub fn excuse(&mut self, time: Duration) {
        self.lost += time;
    }

    fn spent(&self) -> Duration {
        self.started.elapsed().saturating_sub(self.lost)
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_secs(self.budget.max_time).saturating_sub(self.spent())
    }

    pub fn check_time(&mut self) {
        if self.time_left().is_zero() {
            self.trajectory.end(Ending::TimeLimit, format!("it reached the limit of {} s", self.budget.max_time));
        }
    }

    /// Whether the model may be asked again. If not, the attempt has ended.
    pub fn may_go_on(&mut self) -> bool {
        let Budget { max_steps, max_cost, .. } = self.budget;
        if self.trajectory.steps >= max_steps {
            self.trajectory.end(
                Ending::StepLimit,
                format!("it reached the limit of {}", crate::text::count(max_steps as usize, "step")),
            );
        }
        if let Some(most) = max_cost.filter(|most| self.trajectory.usage.cost.is_some_and(|cost| cost >= *most)) {
            self.trajectory.end(Ending::CostLimit, format!("it reached the limit of ${most}"));
        }
        self.check_time();
        !self.is_over()
    }

    /// A first request that is refused shows a mistake in the settings, which every other attempt would meet too.
    pub fn fail(&mut self, fault: Fault) {
        let (detail, has_begun) = (fault.to_string(), self.trajectory.steps > 0);
        let is_about_content =
            crate::text::pattern!(r"(?i)content.(policy|filter)|invalid_prompt|flagged").is_match(&detail);
        let ending = match fault {
            Fault::Overflow(_) if has_begun || !detail.contains("max_tokens") => Ending::ContextOverflow,
            Fault::Refused(_) if has_begun || is_about_content => Ending::Refused,
            Fault::Outage(_) => Ending::Outage,
            Fault::Overflow(_) | Fault::Refused(_) | Fault::Denied(..) => {
                self.denial = Some(fault.into_error());
                Ending::Outage
            }
        };
        self.trajectory.end(ending, detail);
    }

    pub fn save(&mut self) -> Result<()> {
        self.trajectory.seconds = (self.spent().as_secs_f64() * 1000.0).round() / 1000.0;
        files::write_json(&self.file, &self.trajectory)
    }
}
