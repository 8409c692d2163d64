//! Keeps an outside agent from a task whose answer is among the files mounted for it.

use anyhow::Result;

use crate::error::failure;
use crate::record::TaskKind;
use crate::seal::Leak;
use crate::text::some_of;

pub fn refuse_leaks(leaks: &[Leak], kind: TaskKind) -> Result<()> {
    let serious: Vec<String> =
        leaks.iter().filter(|leak| leak.concerns(kind) && !leak.is_tolerable()).map(Leak::to_string).collect();
    if serious.is_empty() {
        return Ok(());
    }
    Err(failure(
        format!("the agent could read the answer: {}", some_of(serious, 3)),
        "take the copy out of what --install and --mount bring, or leave this task out",
    ))
}
