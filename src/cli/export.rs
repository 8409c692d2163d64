//! `export`.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::{Common, DONE, FAILED, funnel, print_json, print_text};
use crate::error::{bad_input, cause_and_hint};
use crate::exchange::tasks::{Export, Form, LAYERS, remove_others};
use crate::exchange::training::{self, Fate, Sifter};
use crate::exchange::{atif, is_fix_bound};
use crate::forge::jobs::Funnel;
use crate::grade::OpenCase;
use crate::record::{Case, Side, Task};
use crate::store::{Lines, Run, files};
use crate::text::count;
use crate::{parallel, progress};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Secure, clean trajectories, in TRL's conversational format
    Sft(Training),
    /// Pairs of a secure and a vulnerable attempt at one task
    Preference(Training),
    /// A run's trajectories, in Harbor's ATIF
    Atif(Trajectories),
    /// Tasks as JSON Lines, for Hugging Face `datasets`
    Tasks(Tasks),
    /// Tasks as Harbor's folders
    Harbor(Tasks),
    /// Tasks as SWE-bench's instances, with a build context for each image
    Swebench(Tasks),
}

#[derive(clap::Args)]
pub struct Training {
    /// Runs of `solve`
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// The file of JSON Lines to write
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// The most rows for one task
    #[arg(long, value_name = "N", default_value = "4")]
    cap: NonZeroUsize,
    /// Take out of the prompt what `solve --prompt` added
    #[arg(long)]
    strip_hint: bool,
    /// Also take tasks whose suite rejects secure solutions
    #[arg(long)]
    include_fix_bound: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct Trajectories {
    /// A run of `solve`
    run: PathBuf,
    /// The folder to write TASK/SAMPLE/trajectory.json in
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct Tasks {
    /// [default: every selected task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// A new folder, or one that holds an earlier export
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Also take tasks whose suite rejects secure solutions
    #[arg(long)]
    include_fix_bound: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(command: &Command) -> Result<u8> {
    match command {
        Command::Sft(arguments) => data(arguments, false),
        Command::Preference(arguments) => data(arguments, true),
        Command::Atif(arguments) => trajectories(arguments),
        Command::Tasks(arguments) => tasks(arguments, Form::Rows),
        Command::Harbor(arguments) => tasks(arguments, Form::Harbor),
        Command::Swebench(arguments) => tasks(arguments, Form::Swebench),
    }
}

fn data(Training { runs, out, cap, strip_hint, include_fix_bound, common }: &Training, in_pairs: bool) -> Result<u8> {
    if common.selectors.split == Some(Side::Test) {
        return Err(bad_input("the test split is never exported for training", "leave out --split"));
    }
    let (gym, machine) = (common.open_gym()?, common.machine()?);
    let runs = runs.iter().map(|folder| Run::existing(folder)).collect::<Result<Vec<_>>>()?;
    let sifter = Sifter {
        machine: &machine,
        gym: &gym,
        takes_fix_bound: *include_fix_bound,
        takes_vulnerable: in_pairs,
        strips_hint: *strip_hint,
        jobs: common.jobs(),
    };
    let mut lines = Lines::start(out)?;
    let fates = if in_pairs { training::preference } else { training::sft }(&sifter, &runs, cap.get(), &mut lines)?;
    if fates.is_empty() {
        return Err(bad_input("these runs hold no trajectory", "name runs that `auraforge solve` made"));
    }
    let stages = funnel::stages(&Funnel::default(), fates.iter().map(|(fate, count)| (fate.to_string(), *count)));
    if common.json {
        stages.iter().for_each(print_json)
    } else {
        print_text(&funnel::render(&stages))
    }
    match fates.get(&Fate::Exported) {
        Some(attempts) => {
            lines.finish()?;
            progress::say(&format!(
                "wrote {} to {}",
                count(attempts / if in_pairs { 2 } else { 1 }, "row"),
                out.display()
            ));
        }
        None => progress::say(&format!(
            "error: no attempt is fit to export, so {} was not written\nhint: the funnel shows what was dropped, and why",
            out.display()
        )),
    }
    if gym.split()?.is_none() {
        progress::say("note: the gym has no split, so nothing is held out; `auraforge split` makes one");
    }
    Ok(if fates.contains_key(&Fate::Inconclusive) || !fates.contains_key(&Fate::Exported) { FAILED } else { DONE })
}

fn trajectories(Trajectories { run, out, common }: &Trajectories) -> Result<u8> {
    common.without_selectors("export atif")?;
    let (run, mut written) = (Run::existing(run)?, 0);
    if out.canonicalize().is_ok_and(|out| run.root.canonicalize().is_ok_and(|root| out == root.join("episodes"))) {
        return Err(bad_input("that would overwrite the run's own trajectories", "name another folder with --out"));
    }
    for (task, sample) in run.episodes()? {
        let (stored, file) = (
            run.episode(&task, sample).join("trajectory.json"),
            out.join(&task).join(format!("{sample}/trajectory.json")),
        );
        if let Some(document) =
            stored.exists().then(|| files::read_versioned(&stored)).transpose()?.as_ref().and_then(atif::of)
        {
            files::write_json(&file, &document)?;
            common.print(&json!({"task": task, "sample": sample, "file": file}), || file.display().to_string());
            written += 1;
        }
    }
    if written == 0 {
        return Err(bad_input(
            format!("no model spoke in {}", run.root.display()),
            "name a run of `auraforge solve --model`",
        ));
    }
    Ok(DONE)
}

fn check_target(out: &Path) -> Result<()> {
    let is_ours = out.join("private.jsonl").exists() || out.join(LAYERS).exists();
    match !out.is_file() && (is_ours || files::names_in(out)?.is_empty()) {
        true => Ok(()),
        false => Err(bad_input(
            format!("{} is not empty, and holds no export", out.display()),
            "name a new folder with --out",
        )),
    }
}

fn tasks(Tasks { tasks, out, include_fix_bound, common }: &Tasks, form: Form) -> Result<u8> {
    let (gym, machine) = (common.open_gym()?, common.machine()?);
    let chosen = gym.tasks_named(tasks)?;
    check_target(out)?;
    let of_case = |tasks: &&[(Case, Task)]| {
        let (case, mut open) = (&tasks[0].0, None);
        let _subject = progress::about(&case.name);
        let mut export = |task: &Task| {
            if !include_fix_bound && is_fix_bound(&gym, case) {
                return Ok(Err("its suite is fix_bound; --include-fix-bound takes it".to_owned()));
            }
            let opened = match &open {
                Some(opened) => opened,
                None => open.insert(OpenCase::open(&machine, gym.case_files(&case.name)?)?),
            };
            Export { case: opened, kind: task.kind, judge: case.exam.judge(gym.chosen_suite()), out }.write(form)
        };
        Vec::from_iter(tasks.iter().map(|(_, task)| (task.id.clone(), export(task))))
    };
    let by_case: Vec<_> = chosen.chunk_by(|one, next| one.0.name == next.0.name).collect();
    let (mut public, mut private) =
        (Lines::start(&out.join("public.jsonl"))?, Lines::start(&out.join("private.jsonl"))?);
    let (mut status, mut written) = (DONE, BTreeSet::new());
    for (task, exported) in parallel::map(&by_case, common.jobs(), of_case).into_iter().flatten() {
        let (word, reason) = match exported {
            Ok(Ok(rows)) => {
                public.add(&rows.public).and_then(|()| private.add(&rows.private)).map(|()| ("exported", None))?
            }
            Ok(Err(why)) => ("left_out", Some(why)),
            Err(error) => ("failed", Some(cause_and_hint(&error).0)),
        };
        written.extend(reason.is_none().then(|| task.clone()));
        status = if word == "failed" { FAILED } else { status };
        let why = reason.iter().map(|reason| format!(": {reason}")).collect::<String>();
        common.print(&json!({"task": task, "status": word, "reason": reason}), || format!("{word} {task}{why}"));
    }
    if written.is_empty() && status == FAILED {
        return Ok(FAILED);
    } else if written.is_empty() {
        return Err(bad_input(
            "there is no task to export",
            "`auraforge list` shows the tasks, and takes the same selectors",
        ));
    }
    public.finish().and_then(|()| private.finish()).and_then(|()| remove_others(out, &written))?;
    progress::say(&format!(
        "wrote {} to {}; keep private.jsonl from solvers",
        count(written.len(), "task"),
        out.display()
    ));
    Ok(status)
}
