//! Checks the whole config file, whichever command runs. A misspelt setting would otherwise do nothing, and say nothing.

use anyhow::Result;
use clap::{Arg, Command};
use toml::{Table, Value};

use super::file::ConfigFile;
use super::settings::{MODEL_SPECIFIC_FLAGS, MODELS_SECTION, find_flag, long_name, settings_in};

/// Each of these reveals or destroys something, or changes what is printed, and so has to be asked for each time.
const NEVER_DEFAULTS: [&str; 8] = ["private", "all", "unused", "force", "replace", "json", "format", "help"];
/// At the top level, these flags would silently narrow every command.
const SELECTORS: [&str; 7] = ["model", "split", "kind", "language", "cwe", "security-suite", "shard"];

#[derive(Clone, Copy, PartialEq)]
enum SectionKind {
    Top,
    Command,
    Model,
}

/// A section of the file, with the command whose flags it may set.
struct Section<'a> {
    kind: SectionKind,
    command: &'a Command,
    table: &'a Table,
}

/// Fails on the first setting or section that is unknown or out of place.
pub fn validate(root: &Command, config: &ConfigFile) -> Result<()> {
    let top = Section { kind: SectionKind::Top, command: root, table: &config.top };
    check_section(root, &top).map_err(|problem| config.mistake(&problem))
}

fn check_section(root: &Command, section: &Section) -> Result<(), String> {
    for setting in settings_in(section.table) {
        check_key(root, section, &setting.key)?;
    }
    for (name, value) in section.table {
        let Some(table) = value.as_table() else { continue };
        if let Some(command) = section.command.find_subcommand(name) {
            check_section(root, &Section { kind: SectionKind::Command, command, table })?;
        } else if section.kind == SectionKind::Top && name == MODELS_SECTION && settings_in(table).is_empty() {
            check_models(root, table)?;
        } else {
            return Err(format!("[{name}] is neither a command nor [{MODELS_SECTION}.\"NAME\"], with its quotes"));
        }
    }
    Ok(())
}

/// A model's section may set the flags of `solve`.
fn check_models(root: &Command, models: &Table) -> Result<(), String> {
    let command = root.find_subcommand("solve").expect("`solve` is one of our commands");
    for table in models.values().filter_map(Value::as_table) {
        check_section(root, &Section { kind: SectionKind::Model, command, table })?;
    }
    Ok(())
}

fn check_key(root: &Command, section: &Section, key: &str) -> Result<(), String> {
    let Some(flag) = find_flag_at_any_depth(root, section.command, key) else {
        return Err(format!("`{key}` is no setting of `{}`", section.command.get_name()));
    };
    let flag = long_name(flag);
    if NEVER_DEFAULTS.contains(&flag) {
        return Err(format!("`{key}` has to be typed each time"));
    }
    if section.kind == SectionKind::Top && SELECTORS.contains(&flag) {
        return Err(format!("`{key}` belongs under a command, such as [solve]"));
    }
    // `--name` has uses without a model too, such as naming a case.
    let needs_model = MODEL_SPECIFIC_FLAGS.contains(&flag) && flag != "name";
    let has_model = section.kind == SectionKind::Model || section.table.contains_key("model");
    if needs_model && !has_model {
        return Err(format!("`{key}` belongs beside a `model`, or under [{MODELS_SECTION}.\"NAME\"]"));
    }
    Ok(())
}

/// A section's settings also reach the subcommands of its command.
fn find_flag_at_any_depth<'a>(root: &'a Command, command: &'a Command, key: &str) -> Option<&'a Arg> {
    if let Some(flag) = find_flag(root, command, key) {
        return Some(flag);
    }
    command.get_subcommands().find_map(|subcommand| find_flag_at_any_depth(root, subcommand, key))
}
