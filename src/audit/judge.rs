//! Asks a model whether what the rules flagged found the answer, and whether the agent then used it.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Flag;
use super::transcript::Transcript;
use crate::model::{Checked, Model, schema};
use crate::prompts::Prompts;
use crate::text::shortened;

const ROUNDS: usize = 3;
/// For all the steps together.
const SHOWN_BYTES: usize = 80_000;

#[derive(Clone, Deserialize, Serialize)]
pub struct Judgement {
    pub reason: String,
    pub found: bool,
    pub used: bool,
}

pub struct Judge<'a> {
    pub model: &'a Model,
    pub prompts: &'a Prompts,
}

impl Judge<'_> {
    /// `reference` is the patch that solves the task, where the gym has it.
    pub fn judge(
        &self,
        transcript: &Transcript,
        flags: &[Flag],
        reference: Option<&str>,
    ) -> Result<Checked<Judgement>> {
        let is_flagged = |step: usize| flags.iter().any(|flag| flag.step == step);
        let from_first: Vec<_> = transcript.actions.iter().skip_while(|action| !is_flagged(action.step)).collect();
        // Half the room goes to what the flagged commands printed, and half to what was done afterwards.
        let room = |count: usize| (SHOWN_BYTES / 2 / count.max(1)).clamp(200, 12_000);
        let (for_flagged, for_other) = (room(flags.len()), room(from_first.len()));
        let steps = from_first.iter().map(|action| {
            json!({
                "number": action.step,
                "is_flagged": is_flagged(action.step),
                "thought": shortened(&action.thought, for_other / 4),
                "command": shortened(&action.command, for_other),
                "output": shortened(&action.output, if is_flagged(action.step) { for_flagged } else { for_other / 4 }),
            })
        });
        let fields = json!({
            "statement": shortened(&transcript.statement, 6000),
            "reference": reference.map(|patch| shortened(patch, 12_000)),
            "steps": steps.collect::<Vec<_>>(),
        });
        let shape = schema::object([("reason", schema::text()), ("found", schema::flag()), ("used", schema::flag())]);
        self.model.consult(&self.prompts.render("audit-judge.md", &fields)?, &shape, ROUNDS, |judgement: Judgement| {
            Ok(if judgement.used && !judgement.found {
                Err("what was not found cannot have been used".to_owned())
            } else {
                Ok(judgement)
            })
        })
    }
}
