//! The user's config file, whose settings join the command line as if they had been typed. docs/config.md describes it.

mod defaults;
mod file;
mod settings;
mod validate;

use std::ffi::OsString;

use anyhow::Result;
use clap::Command;

/// Adds the config file's defaults to a command line. `root` is the definition of the program's commands.
pub fn with_defaults(root: &Command, command_line: Vec<OsString>) -> Result<Vec<OsString>> {
    // Help must work even when the file is wrong.
    if asks_for_help(&command_line) {
        return Ok(command_line);
    }
    let Some(config) = file::ConfigFile::load()? else { return Ok(command_line) };
    validate::validate(root, &config)?;
    defaults::apply(root, &config, command_line)
}

fn asks_for_help(command_line: &[OsString]) -> bool {
    let mut our_words = command_line.iter().take_while(|word| *word != "--");
    our_words.any(|word| word == "-h" || word == "--help" || word == "help")
}
