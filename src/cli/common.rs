//! The options that nearly every command takes.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::output::{print_json, print_text};
use crate::error::bad_input;
use crate::machine::Machine;
use crate::record::Selectors;
use crate::store::Gym;
use crate::{language, published, sandbox};

const DEFAULT_GYM: &str = "gym";

/// Which gym and tasks a command works on, how it runs them, and how it prints.
#[derive(clap::Args)]
pub struct Common {
    /// The folder of cases; or a published gym: `standard`, `starter`, its folder, or git:URL@TAG
    #[arg(long, value_name = "DIR", default_value = DEFAULT_GYM, help_heading = "Common options")]
    pub gym: PathBuf,
    /// Print one JSON object a line
    #[arg(long, help_heading = "Common options")]
    pub json: bool,
    /// How many things to run at once [default: the number of processors]
    #[arg(long, value_name = "N", help_heading = "Common options")]
    pub jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub isolation: sandbox::Settings,
    #[command(flatten)]
    pub selectors: Selectors,
}

impl Common {
    /// Opens this machine's cache, with the chosen sandbox settings.
    pub fn open_machine(&self) -> Result<Machine> {
        Machine::open(self.isolation)
    }

    /// The gym, with only the selected tasks.
    pub fn open_gym(&self) -> Result<Gym> {
        self.check_languages()?;
        published::open_gym(&self.gym)?.with_selectors(&self.selectors)
    }

    /// The gym that a command adds cases to. It need not exist yet.
    pub fn open_gym_for_writing(&self) -> Result<Gym> {
        published::open_gym_for_writing(&self.gym)
    }

    /// The selectors of a command that comes before there are tasks, and so can choose only by language and weakness.
    pub fn selectors_for_sources(&self, command: &str) -> Result<Selectors> {
        let selectors = &self.selectors;
        if selectors.split.is_some() || !selectors.kinds.is_empty() || selectors.suite.is_some() {
            return Err(bad_input(
                format!("`{command}` cannot choose by --split, --kind or --security-suite"),
                "choose when you list, solve or grade",
            ));
        }
        if selectors.shard.is_some() && command != "forge" {
            return Err(bad_input(format!("`{command}` has no shards"), "pass --shard to `forge`, `solve` or `grade`"));
        }
        self.check_languages()?;
        Ok(selectors.clone())
    }

    /// Fails if any selector was given, for a command that is about no task.
    pub fn reject_selectors(&self, command: &str) -> Result<()> {
        if self.selectors != Selectors::default() {
            return Err(bad_input(
                format!("`{command}` has no tasks to select"),
                "leave out --split, --kind, --language, --cwe, --security-suite and --shard",
            ));
        }
        Ok(())
    }

    fn check_languages(&self) -> Result<()> {
        for name in &self.selectors.languages {
            known_language(name)?;
        }
        Ok(())
    }

    /// A command line of ours for the user to copy, on the same gym. `arguments` must already be quoted for a shell.
    pub fn suggested_command(&self, subcommand: &str, arguments: &str) -> String {
        let mut line = format!("{} {subcommand}", program_name());
        if self.gym != Path::new(DEFAULT_GYM) {
            line += &format!(" --gym {}", shell_words::quote(&self.gym.to_string_lossy()));
        }
        format!("{line} {arguments}")
    }

    /// How many things to run at once.
    pub fn jobs(&self) -> usize {
        match self.jobs {
            Some(jobs) => jobs.get(),
            None => std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
        }
    }

    /// Shares `jobs` among this many items that run side by side. Each gets at least one.
    pub fn jobs_for_each_of(&self, items: usize) -> usize {
        (self.jobs() / items.max(1)).max(1)
    }

    /// Prints a result as JSON with `--json`, and otherwise as text.
    pub fn print(&self, data: &impl serde::Serialize, text: impl FnOnce() -> String) {
        if self.json { print_json(data) } else { print_text(&text()) }
    }
}

/// This program as the user started it, quoted for a shell.
pub fn program_name() -> String {
    let program = std::env::args_os().next().unwrap_or_default();
    shell_words::quote(&program.to_string_lossy()).into_owned()
}

/// Our spelling of a language's name. It is bad input if we do not support the language.
pub fn known_language(name: &str) -> Result<String> {
    if let Some(known) = language::names().find(|known| known.eq_ignore_ascii_case(name.trim())) {
        return Ok(known.to_owned());
    }
    let supported: Vec<_> = language::names().collect();
    Err(bad_input(
        format!("`{name}` is not a language that we support"),
        format!("write one of {}", supported.join(", ")),
    ))
}
