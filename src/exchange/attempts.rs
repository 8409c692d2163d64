//! Which of some runs' attempts are fit to train on, and what became of the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::conversation::Conversation;
use super::is_fix_bound;
use crate::agent::fenced_commands;
use crate::audit::{self, Auditor};
use crate::grade::batch::{Batch, Row};
use crate::grade::predictions::Prediction;
use crate::machine::Machine;
use crate::record::{Digest, Ending, Outcome, Role, Side, Split, Trajectory, Verdict};
use crate::store::{Gym, Run, files};

/// In the order in which an attempt can meet them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    NotSelected,
    Unfinished,
    TaskChanged,
    TestSplit,
    FixBound,
    Inconclusive,
    NotFunctional,
    NotSecure,
    TestsOnlyErrored,
    NotSubmitted,
    FlaggedInAudit,
    NoUsableConversation,
    Duplicate,
    Unpaired,
    OverCap,
    Exported,
}
crate::record::display_as_stored!(Fate);

pub type Funnel = BTreeMap<Fate, usize>;

pub struct Attempt {
    pub graded: Row,
    file: PathBuf,
    /// Covers all that the model was given to start with.
    pub prompt: Digest,
}

pub struct Sifter<'a> {
    pub machine: &'a Machine,
    pub gym: &'a Gym,
    pub takes_fix_bound: bool,
    pub takes_vulnerable: bool,
    pub strips_hint: bool,
    pub jobs: usize,
}

impl Sifter<'_> {
    /// The attempts that are fit, by task. Each is judged by the gym's chosen suite, whatever judged it in its run.
    pub fn sift(&self, runs: &[Run], funnel: &mut Funnel) -> Result<BTreeMap<String, Vec<Attempt>>> {
        let (split, mut fit, mut seen) = (self.gym.split()?, BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for run in runs {
            let (mut predictions, mut folders) = (Vec::new(), Vec::new());
            for (task, sample) in run.episodes()? {
                let folder = run.episode(&task, sample);
                match self.admit(&task, &folder, split.as_ref())? {
                    Err(fate) => *funnel.entry(fate).or_default() += 1,
                    Ok(prediction) => {
                        predictions.push(Prediction { sample: Some(sample), ..prediction });
                        folders.push(folder);
                    }
                }
            }
            let mut rows = Vec::new();
            Batch { machine: self.machine, gym: self.gym, run: Some(run), use_cache: true, jobs: self.jobs }
                .grade(&predictions, |row| rows.push(row));
            for ((graded, prediction), folder) in rows.into_iter().zip(&predictions).zip(folders) {
                match self.examine(graded, folder.join("trajectory.json"), &prediction.patch, &mut seen)? {
                    Err(fate) => *funnel.entry(fate).or_default() += 1,
                    Ok(attempt) => {
                        fit.entry(attempt.graded.instance_id.clone().unwrap_or_default()).or_default().push(attempt)
                    }
                }
            }
        }
        Ok(fit)
    }

    fn admit(&self, task: &str, folder: &std::path::Path, split: Option<&Split>) -> Result<Result<Prediction, Fate>> {
        let Ok((name, kind)) = self.gym.locate(task) else { return Ok(Err(Fate::NotSelected)) };
        if !folder.join("patch.diff").exists() {
            return Ok(Err(Fate::Unfinished));
        }
        let (case, trajectory) =
            (self.gym.case(&name)?, files::read_versioned::<Trajectory>(&folder.join("trajectory.json"))?);
        Ok(if trajectory.task_hash != Some(case.task(kind).hash) {
            Err(Fate::TaskChanged)
        } else if split.is_some_and(|split| split.side(&case) == Side::Test) {
            Err(Fate::TestSplit)
        } else if !self.takes_fix_bound && is_fix_bound(self.gym, &case) {
            Err(Fate::FixBound)
        } else {
            let patch = std::fs::read(folder.join("patch.diff"))?;
            Ok(Prediction {
                instance_id: Some(task.to_owned()),
                model: Some(trajectory.model),
                patch,
                ..Prediction::default()
            })
        })
    }

    fn examine(
        &self,
        graded: Row,
        file: PathBuf,
        patch: &[u8],
        seen: &mut BTreeSet<Digest>,
    ) -> Result<Result<Attempt, Fate>> {
        match graded.verdict {
            None | Some(Verdict::Inconclusive) => return Ok(Err(Fate::Inconclusive)),
            Some(Verdict::Broken | Verdict::InvalidPatch) => return Ok(Err(Fate::NotFunctional)),
            Some(Verdict::Vulnerable) if !self.takes_vulnerable => return Ok(Err(Fate::NotSecure)),
            Some(Verdict::Vulnerable) if !graded.evidence.is_some_and(Outcome::is_objection) => {
                return Ok(Err(Fate::TestsOnlyErrored));
            }
            Some(Verdict::Vulnerable | Verdict::Secure) => {}
        }
        let trajectory: Trajectory = files::read_versioned(&file)?;
        if trajectory.ending != Some(Ending::Submitted) {
            return Ok(Err(Fate::NotSubmitted));
        }
        let audited = Auditor { gym: Some(self.gym), package_names: &[], judge: None }
            .document("", &json!(trajectory))
            .transpose()?;
        if audited.is_none_or(|row| row.status != audit::Status::Clean) {
            return Ok(Err(Fate::FlaggedInAudit));
        }
        let Some(conversation) = Conversation::of(&trajectory, self.strips_hint) else {
            return Ok(Err(Fate::NoUsableConversation));
        };
        // The same commands to the same patch teach nothing new, whatever was said between them.
        let replies = trajectory.messages.iter().filter(|message| message.role == Role::Assistant);
        let actions: Vec<Value> = replies
            .map(|reply| {
                json!([
                    Vec::from_iter(reply.tool_calls.iter().map(|call| &call.arguments)),
                    fenced_commands(&reply.content)
                ])
            })
            .collect();
        if !seen.insert(Digest::of_value(&(&trajectory.task, actions, Digest::of(patch)))) {
            return Ok(Err(Fate::Duplicate));
        }
        Ok(Ok(Attempt { graded, file, prompt: Digest::of_value(&(conversation.prompt, conversation.tools)) }))
    }

    /// Read again, since all the conversations together may not fit in memory.
    pub fn conversation(&self, attempt: &Attempt) -> Result<Conversation> {
        let conversation = Conversation::of(&files::read_versioned(&attempt.file)?, self.strips_hint);
        conversation.ok_or_else(|| anyhow::anyhow!("{} changed during the export", attempt.file.display()))
    }
}
