//! `checkout`, `exec` and `shell`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{Common, DONE, review};
use crate::grade::OpenCase;
use crate::machine::Machine;
use crate::progress;
use crate::review::is_review_id;
use crate::sandbox::{End, Streams};
use crate::seal::view::View;

/// As the `timeout` program has it.
const TIMED_OUT: u8 = 124;

#[derive(clap::Args)]
pub struct Checkout {
    /// Its id, as `list` shows it
    task: String,
    /// A new or empty folder
    dir: PathBuf,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct Shell {
    /// Its id, as `list` shows it
    task: String,
    /// Work in this checkout, rather than in a fresh tree that is gone afterwards
    #[arg(long)]
    dir: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct Exec {
    /// End the command after this long, with status 124
    #[arg(long, value_name = "SECONDS", default_value_t = 3600, value_parser = clap::value_parser!(u64).range(1..=31_536_000))]
    timeout: u64,
    #[command(flatten)]
    place: Shell,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND", help_heading = None)]
    command: Vec<String>,
}

pub fn with_view<T>(machine: &Machine, common: &Common, task: &str, work: impl FnOnce(View) -> Result<T>) -> Result<T> {
    let gym = common.open_gym()?;
    let (name, kind) = gym.locate(task)?;
    work(View::of(&OpenCase::open(machine, gym.case_files(&name)?)?, kind))
}

pub fn checkout(Checkout { task, dir, common }: &Checkout) -> Result<u8> {
    if is_review_id(task) {
        return review::tasks::checkout(task, dir, common);
    }
    with_view(&common.machine()?, common, task, |view| view.check_out(dir))?;
    let folder = dir.display().to_string();
    common.print(&json!({"task": task, "dir": folder}), || folder.clone());
    progress::say(&format!(
        "edit it, then run: {}",
        common.suggest("grade", &format!("--task {task} --dir {}", shell_words::quote(&folder)))
    ));
    Ok(DONE)
}

pub fn exec(Exec { place, timeout, command }: &Exec) -> Result<u8> {
    run(place, command, Streams::Inherited, Some(Duration::from_secs(*timeout)))
}

pub fn shell(place: &Shell) -> Result<u8> {
    let streams = if std::io::stdin().is_terminal() { Streams::Terminal } else { Streams::Inherited };
    if place.dir.is_none() && streams == Streams::Terminal {
        progress::say("this tree is gone when you leave; to keep your edits, use `auraforge checkout` and --dir");
    }
    run(place, &["bash".to_owned()], streams, None)
}

fn run(
    Shell { task, dir, common }: &Shell,
    command: &[String],
    streams: Streams,
    time_limit: Option<Duration>,
) -> Result<u8> {
    let (machine, gym) = (common.machine()?, common.open_gym()?);
    let (name, kind) = gym.locate(task)?;
    let case = machine.while_starting(|| OpenCase::open(&machine, gym.case_files(&name)?))?;
    let finished = View::of(&case, kind).run(dir.as_deref(), command, streams, time_limit)?;
    if let Some(limit) = finished.limit {
        progress::say(&format!("the command reached {}", case.environment.locked.limits.describe(limit)));
    }
    Ok(if let End::Exited(status) = finished.end { status as u8 } else { TIMED_OUT })
}
