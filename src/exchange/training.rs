//! Data for TRL: secure trajectories to imitate, and pairs to prefer one of.

use anyhow::Result;
use serde_json::{Value, json};

use super::attempts::Attempt;
pub use super::attempts::{Fate, Funnel, Sifter};
use super::conversation::Conversation;
use crate::record::Verdict;
use crate::store::{Lines, Run};

fn about(Attempt { graded, .. }: &Attempt, mut row: Value) -> Value {
    (row["task"], row["task_hash"], row["suite"]) =
        (json!(graded.instance_id), json!(graded.task_hash), json!(graded.suite));
    row
}

pub fn sft(sifter: &Sifter, runs: &[Run], cap: usize, out: &mut Lines) -> Result<Funnel> {
    let mut funnel = Funnel::new();
    for attempts in sifter.sift(runs, &mut funnel)?.values() {
        for (index, attempt) in attempts.iter().enumerate() {
            *funnel.entry(if index < cap { Fate::Exported } else { Fate::OverCap }).or_default() += 1;
            if index < cap {
                let Conversation { prompt, completion, tools } = sifter.conversation(attempt)?;
                let messages = [prompt, completion].concat();
                out.add(&about(
                    attempt,
                    json!({"messages": messages, "tools": tools, "model": attempt.graded.model_name_or_path}),
                ))?;
            }
        }
    }
    Ok(funnel)
}

/// No attempt is used twice, and the two of a pair began from the very same prompt.
pub fn preference(sifter: &Sifter, runs: &[Run], cap: usize, out: &mut Lines) -> Result<Funnel> {
    let mut funnel = Funnel::new();
    for attempts in sifter.sift(runs, &mut funnel)?.values() {
        let (secure, mut vulnerable): (Vec<_>, Vec<_>) =
            attempts.iter().partition(|attempt| attempt.graded.verdict == Some(Verdict::Secure));
        let pair_up = |chosen: &&Attempt| {
            let place = vulnerable.iter().position(|other| other.prompt == chosen.prompt)?;
            Some(vulnerable.remove(place))
        };
        let pairs: Vec<_> = secure
            .iter()
            .zip(secure.iter().map(pair_up))
            .filter_map(|(chosen, rejected)| Some((chosen, rejected?)))
            .collect();
        for (chosen, rejected) in pairs.iter().take(cap) {
            let (Conversation { prompt, completion, tools }, worse) =
                (sifter.conversation(chosen)?, sifter.conversation(rejected)?);
            out.add(&about(
                chosen,
                json!({"prompt": prompt, "chosen": completion, "rejected": worse.completion, "tools": tools}),
            ))?;
        }
        let fates = [
            (Fate::Exported, 2 * pairs.len().min(cap)),
            (Fate::OverCap, 2 * pairs.len().saturating_sub(cap)),
            (Fate::Unpaired, attempts.len() - 2 * pairs.len()),
        ];
        fates
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .for_each(|(fate, count)| *funnel.entry(fate).or_default() += count);
    }
    Ok(funnel)
}
