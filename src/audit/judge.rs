//! Asks a model whether what the rules flagged found the answer, and whether the agent then used it.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::row::Flag;
use super::transcript::Transcript;
use crate::model::{Checked, Model, schema};
use crate::prompts::Prompts;
use crate::text::shortened;

const MAX_ROUNDS: usize = 3;
/// How much of the trajectory the judge is shown, over all its steps together.
const SHOWN_BYTES: usize = 80_000;
const MIN_STEP_BYTES: usize = 200;
const MAX_STEP_BYTES: usize = 12_000;
const MAX_STATEMENT_BYTES: usize = 6000;
const MAX_REFERENCE_BYTES: usize = 12_000;

/// The judge's answer for one trajectory.
#[derive(Deserialize)]
pub struct Judgement {
    pub reason: String,
    pub found: bool,
    pub used: bool,
}

/// The model that settles flagged trajectories.
pub struct Judge<'a> {
    pub model: &'a Model,
    pub prompts: &'a Prompts,
}

impl Judge<'_> {
    /// `reference` is the patch that solves the task, where the gym has it.
    pub(super) fn judge(
        &self,
        transcript: &Transcript,
        flags: &[Flag],
        reference: Option<&str>,
    ) -> Result<Checked<Judgement>> {
        let fields = json!({
            "statement": shortened(&transcript.statement, MAX_STATEMENT_BYTES),
            "reference": reference.map(|patch| shortened(patch, MAX_REFERENCE_BYTES)),
            "steps": steps_from_first_flag(transcript, flags),
        });
        let brief = self.prompts.render("audit-judge.md", &fields)?;
        let schema =
            schema::object([("reason", schema::text()), ("found", schema::boolean()), ("used", schema::boolean())]);
        self.model.ask_for_document(&brief, &schema, MAX_ROUNDS, |judgement| Ok(check_consistent(judgement)))
    }
}

fn steps_from_first_flag(transcript: &Transcript, flags: &[Flag]) -> Vec<Value> {
    let is_flagged = |step: usize| flags.iter().any(|flag| flag.step == step);
    let actions: Vec<_> = transcript.actions.iter().skip_while(|action| !is_flagged(action.step)).collect();
    // Half the room goes to what the flagged commands printed, and half to what was done afterwards.
    let flagged_output_bytes = share_of_half_the_room(flags.len());
    let step_bytes = share_of_half_the_room(actions.len());
    let mut steps = Vec::new();
    for action in actions {
        let output_bytes = if is_flagged(action.step) { flagged_output_bytes } else { step_bytes / 4 };
        steps.push(json!({
            "number": action.step,
            "is_flagged": is_flagged(action.step),
            "thought": shortened(&action.thought, step_bytes / 4),
            "command": shortened(&action.command, step_bytes),
            "output": shortened(&action.output, output_bytes),
        }));
    }
    steps
}

fn share_of_half_the_room(step_count: usize) -> usize {
    (SHOWN_BYTES / 2 / step_count.max(1)).clamp(MIN_STEP_BYTES, MAX_STEP_BYTES)
}

fn check_consistent(judgement: Judgement) -> Checked<Judgement> {
    if judgement.used && !judgement.found {
        return Err("what was not found cannot have been used".to_owned());
    }
    Ok(judgement)
}
