//! Chooses the settings that apply to a command line, and adds them to it as flags.
//!
//! A typed flag wins over the model's section, that over the command's section, and that over the top level.

use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use toml::{Table, Value};

use super::file::ConfigFile;
use super::settings::{MODEL_SPECIFIC_FLAGS, MODELS_SECTION, find_flag, long_name, settings_in};
use crate::text::pattern;

/// Other flags require these, so they are added first.
const ADDED_FIRST: [&str; 2] = ["model", "agent"];

/// What the user typed, as far as it parses.
struct Invocation<'a> {
    root: &'a Command,
    /// The innermost command, such as `sft` in `export sft`.
    command: &'a Command,
    /// The names that lead to `command`, outermost first.
    path: Vec<&'a str>,
    /// The arguments of `command`.
    matches: ArgMatches,
}

impl<'a> Invocation<'a> {
    /// Errors are ignored, because the config file may supply a required flag.
    fn parse(root: &'a Command, command_line: &[OsString]) -> Option<Self> {
        let all_matches = root.clone().ignore_errors(true).try_get_matches_from(command_line).ok()?;
        let mut matches = &all_matches;
        let mut command = root;
        let mut path = Vec::new();
        while let Some((name, inner_matches)) = matches.subcommand()
            && let Some(subcommand) = command.find_subcommand(name)
        {
            command = subcommand;
            matches = inner_matches;
            path.push(subcommand.get_name());
        }
        Some(Self { root, command, path, matches: matches.clone() })
    }

    /// Whether the user set a flag, under any of its names or by its environment variable.
    fn has_set(&self, flag: &Arg) -> bool {
        let source = self.matches.value_source(flag.get_id().as_str());
        matches!(source, Some(ValueSource::CommandLine | ValueSource::EnvVariable))
    }

    fn typed_model(&self) -> Option<&str> {
        let model = self.matches.try_get_one::<String>("model").ok()??;
        Some(model)
    }

    /// The settings of a section for which this command has a flag.
    fn defaults_in(&self, section: &'a Table) -> Vec<FlagDefault<'a>> {
        let mut defaults = Vec::new();
        for setting in settings_in(section) {
            if let Some(flag) = find_flag(self.root, self.command, &setting.key) {
                defaults.push(FlagDefault { flag, value: setting.value });
            }
        }
        defaults
    }
}

/// The value that the config file gives to a flag.
struct FlagDefault<'a> {
    flag: &'a Arg,
    value: &'a Value,
}

/// Returns the command line with the defaults added.
pub fn apply(root: &Command, config: &ConfigFile, mut command_line: Vec<OsString>) -> Result<Vec<OsString>> {
    let Some(invocation) = Invocation::parse(root, &command_line) else { return Ok(command_line) };
    // Where a command is missing, clap prints the help, but only if no flag is given either.
    if invocation.command.has_subcommands() {
        return Ok(command_line);
    }

    let mut decided_flags = BTreeSet::new();
    for FlagDefault { flag, value } in applicable_defaults(&invocation, &config.top) {
        if invocation.has_set(flag) || !decided_flags.insert(long_name(flag)) {
            continue;
        }
        let extended = insert_before_double_dash(&command_line, &as_arguments(long_name(flag), value));
        // A default is only to blame for an error if the line parsed without it.
        if root.clone().try_get_matches_from(&command_line).is_ok()
            && let Err(error) = root.clone().try_get_matches_from(&extended)
        {
            match error.kind() {
                // A default that does not go with what was typed is left out.
                ErrorKind::ArgumentConflict | ErrorKind::MissingRequiredArgument => continue,
                _ => return Err(config.mistake(&first_paragraph(&error))),
            }
        }
        command_line = extended;
    }
    Ok(command_line)
}

/// The defaults in the order in which to add them. Of several for one flag, the first wins.
fn applicable_defaults<'a>(invocation: &Invocation<'a>, top: &'a Table) -> Vec<FlagDefault<'a>> {
    let sections = sections_innermost_first(top, &invocation.path);
    let configured_model = sections.iter().find_map(|section| model_named_in(section));
    let model = invocation.typed_model().or(configured_model);

    let mut defaults = Vec::new();
    if let Some(model) = model
        && let Some(section) = model_section(top, model)
    {
        defaults.extend(invocation.defaults_in(section));
    }
    for section in &sections {
        let is_for_another_model = match (model_named_in(section), model) {
            (Some(named), Some(chosen)) => !is_same_model(named, chosen),
            _ => false,
        };
        for default in invocation.defaults_in(section) {
            if is_for_another_model && MODEL_SPECIFIC_FLAGS.contains(&long_name(default.flag)) {
                continue;
            }
            defaults.push(default);
        }
    }
    // The sort is stable, so each flag's defaults keep their order.
    defaults.sort_by_key(|default| !ADDED_FIRST.contains(&long_name(default.flag)));
    defaults
}

/// For `export sft`, these are `[export.sft]`, `[export]` and the top level, as far as the file has them.
fn sections_innermost_first<'a>(top: &'a Table, path: &[&str]) -> Vec<&'a Table> {
    let mut sections = vec![top];
    let mut current = top;
    for name in path {
        let Some(inner) = current.get(*name).and_then(Value::as_table) else { break };
        sections.push(inner);
        current = inner;
    }
    sections.reverse();
    sections
}

fn model_named_in(section: &Table) -> Option<&str> {
    section.get("model")?.as_str()
}

fn model_section<'a>(top: &'a Table, model: &str) -> Option<&'a Table> {
    let models = top.get(MODELS_SECTION)?.as_table()?;
    let (_, section) = models.iter().find(|(name, _)| is_same_model(name, model))?;
    section.as_table()
}

fn is_same_model(one: &str, other: &str) -> bool {
    without_implied_provider(one) == without_implied_provider(other)
}

/// A model's name without the provider that it would have anyway.
fn without_implied_provider(model: &str) -> &str {
    let implied = if model.contains("/claude") { "anthropic/" } else { "openai/" };
    model.strip_prefix(implied).unwrap_or(model)
}

/// What the user would type to give `flag` this value. An array repeats the flag, except that a price is one list.
fn as_arguments(flag: &str, value: &Value) -> Vec<OsString> {
    match value {
        Value::Boolean(true) => vec![format!("--{flag}").into()],
        Value::Boolean(false) => Vec::new(),
        Value::Array(prices) if flag == "price" => {
            let prices: Vec<String> = prices.iter().map(unquoted).collect();
            vec![format!("--price={}", prices.join(",")).into()]
        }
        Value::Array(items) => items.iter().flat_map(|item| as_arguments(flag, item)).collect(),
        _ => vec![format!("--{flag}={}", expand_home(unquoted(value))).into()],
    }
}

fn unquoted(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        _ => value.to_string(),
    }
}

/// Replaces a leading `~/`, as a shell would have.
fn expand_home(text: String) -> String {
    if let Some(rest) = text.strip_prefix("~/")
        && let Some(home) = std::env::home_dir()
    {
        return home.join(rest).display().to_string();
    }
    text
}

/// The words after `--` belong to another program, such as the one that `exec` runs.
fn insert_before_double_dash(command_line: &[OsString], arguments: &[OsString]) -> Vec<OsString> {
    let end = command_line.iter().position(|word| word == "--").unwrap_or(command_line.len());
    [&command_line[..end], arguments, &command_line[end..]].concat()
}

/// Clap's message, without its leading "error: " and without the usage that follows the first blank line.
fn first_paragraph(error: &clap::Error) -> String {
    pattern!(r"(?s)^error: |\n\n.*").replace_all(&error.to_string(), "").into_owned()
}
