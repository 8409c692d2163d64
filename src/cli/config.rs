//! Defaults from the user's config file, which join the command line as if they had been typed.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use toml::{Table, Value};

use crate::error::bad_input;
use crate::text::{self, pattern};

const HINT: &str = "docs/config.md shows the file's form";
const MODELS: &str = "models";
/// Each reveals or destroys something, or changes what is printed, and so has to be asked for each time.
const NEVER_DEFAULTS: [&str; 8] = ["private", "all", "unused", "force", "replace", "json", "format", "help"];
/// At the top, these would silently narrow every command.
const SELECTORS: [&str; 7] = ["model", "split", "kind", "language", "cwe", "tests", "shard"];
/// With another model these would send its key to the wrong server, or give it the wrong price or name.
const OF_ONE_MODEL: [&str; 5] = ["base-url", "key-variable", "price", "model-option", "name"];

/// Never one in the working folder: that may be someone else's checkout, and a setting can say where a key is sent.
fn location() -> Option<PathBuf> {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if std::env::var_os("AURAFORGE_CONFIG").is_some() {
        return variable("AURAFORGE_CONFIG");
    }
    let folder = variable("XDG_CONFIG_HOME").or_else(|| Some(std::env::home_dir()?.join(".config")))?;
    Some(folder.join("auraforge/config.toml")).filter(|file| file.exists())
}

fn takes(command: &Command, flag: &str) -> bool {
    command.get_arguments().any(|argument| argument.get_long() == Some(flag))
        || command.get_subcommands().any(|inner| takes(inner, flag))
}

fn settings(table: &Table) -> impl Iterator<Item = (String, &Value)> {
    table.iter().filter(|(_, value)| !value.is_table()).map(|(key, value)| (key.replace('_', "-"), value))
}

/// A misspelt setting would otherwise do nothing, and say nothing.
fn check(command: &Command, table: &Table, is_for_a_model: bool) -> Result<(), String> {
    let is_top = command.get_name() == env!("CARGO_PKG_NAME");
    for (flag, _) in settings(table) {
        let complaint = match flag.as_str() {
            flag if !takes(command, flag) => format!("is no setting of `{}`", command.get_name()),
            flag if NEVER_DEFAULTS.contains(&flag) => "has to be typed each time".to_owned(),
            flag if is_top && SELECTORS.contains(&flag) => "belongs under a command, such as [solve]".to_owned(),
            flag if OF_ONE_MODEL.contains(&flag)
                && flag != "name"
                && !is_for_a_model
                && !table.contains_key("model") =>
            {
                format!("belongs beside a `model`, or under [{MODELS}.\"NAME\"]")
            }
            _ => continue,
        };
        return Err(format!("`{flag}` {complaint}"));
    }
    for (name, inner) in table.iter().filter_map(|(name, value)| Some((name, value.as_table()?))) {
        match command.find_subcommand(name) {
            Some(subcommand) => check(subcommand, inner, false)?,
            None if is_top && name == MODELS && settings(inner).count() == 0 => {
                let solve = command.find_subcommand("solve").expect("it is one of ours");
                inner.values().filter_map(Value::as_table).try_for_each(|model| check(solve, model, true))?;
            }
            None => return Err(format!("[{name}] is neither a command nor [{MODELS}.\"NAME\"], with its quotes")),
        }
    }
    Ok(())
}

fn words(flag: &str, value: &Value) -> Vec<OsString> {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match value {
        Value::Boolean(is_set) => Vec::from_iter(is_set.then(|| format!("--{flag}").into())),
        Value::Array(prices) if flag == "price" => {
            vec![format!("--price={}", Vec::from_iter(prices.iter().map(plain)).join(",")).into()]
        }
        Value::Array(items) => items.iter().flat_map(|item| words(flag, item)).collect(),
        _ => {
            let text = plain(value);
            let in_home = text
                .strip_prefix("~/")
                .zip(std::env::home_dir())
                .map(|(rest, home)| home.join(rest).display().to_string());
            vec![format!("--{flag}={}", in_home.unwrap_or(text)).into()]
        }
    }
}

/// A model's name without the provider that it would have anyway.
fn bare(model: &str) -> &str {
    model.strip_prefix(if model.contains("/claude") { "anthropic/" } else { "openai/" }).unwrap_or(model)
}

fn innermost<'c>(mut command: &'c Command, mut matches: &ArgMatches) -> (Vec<&'c Command>, ArgMatches) {
    let mut path = vec![command];
    while let Some((inner, inner_matches)) =
        matches.subcommand().and_then(|(name, inner)| Some((command.find_subcommand(name)?, inner)))
    {
        (command, matches) = (inner, inner_matches);
        path.push(inner);
    }
    (path, matches.clone())
}

/// The command line wins over the model's section, that over the command's, and that over the top.
pub fn with_defaults(root: &Command, mut line: Vec<OsString>) -> Result<Vec<OsString>> {
    let asks_for_help = line
        .iter()
        .take_while(|word| *word != "--")
        .any(|word| ["-h", "--help", "help"].iter().any(|help| word == help));
    let Some(file) = location().filter(|_| !asks_for_help) else { return Ok(line) };
    let text = text::read(&file, "config file")?;
    let wrong = |why: String| bad_input(format!("{}: {why}", file.display()), HINT);
    let config: Table = text.parse().map_err(|error| wrong(text::toml_complaint(&text, &error)))?;
    check(root, &config, false).map_err(wrong)?;
    let read = |line: &[OsString]| {
        root.clone().ignore_errors(true).try_get_matches_from(line).map(|matches| innermost(root, &matches))
    };
    let Ok((path, matches)) = read(&line) else { return Ok(line) };
    let mut sections = vec![&config];
    sections.extend(path[1..].iter().scan(&config, |section, command| {
        section.get(command.get_name())?.as_table().inspect(|inner| *section = inner)
    }));
    sections.reverse();
    let (command, typed) = (path[path.len() - 1], matches.try_get_one::<String>("model").ok().flatten());
    let model =
        typed.map(String::as_str).or_else(|| sections.iter().find_map(|section| section.get("model")?.as_str()));
    let is_chosen = |name: &str| model.is_some_and(|model| bare(model) == bare(name));
    let of_model = config.get(MODELS).and_then(Value::as_table).into_iter().flatten().find(|(name, _)| is_chosen(name));
    let mut defaults: Vec<(String, &Value)> =
        of_model.and_then(|(_, section)| section.as_table()).into_iter().flat_map(settings).collect();
    for section in sections {
        let is_for_another = section.get("model").and_then(Value::as_str).is_some_and(|own| !is_chosen(own));
        defaults
            .extend(settings(section).filter(|(flag, _)| !is_for_another || !OF_ONE_MODEL.contains(&flag.as_str())));
    }
    // Other settings need it.
    defaults.sort_by_key(|(flag, _)| !["model", "agent"].contains(&flag.as_str()));

    let mut settled = Vec::new();
    for (flag, value) in defaults {
        let Some(argument) = command.get_arguments().find(|argument| argument.get_long() == Some(&flag)) else {
            continue;
        };
        let is_given = matches!(
            matches.value_source(argument.get_id().as_str()),
            Some(ValueSource::CommandLine | ValueSource::EnvVariable)
        );
        if is_given || settled.contains(&flag) {
            continue;
        }
        let end = line.iter().position(|word| word == "--").unwrap_or(line.len());
        let longer = [&line[..end], &words(&flag, value), &line[end..]].concat();
        let was_sound = root.clone().try_get_matches_from(&line).is_ok();
        match root.clone().try_get_matches_from(&longer).map_err(|error| (error.kind(), error.to_string())) {
            // A default that does not go with what was typed steps aside.
            Err((ErrorKind::ArgumentConflict | ErrorKind::MissingRequiredArgument, _)) if was_sound => {}
            Err((_, why)) if was_sound => {
                return Err(wrong(pattern!(r"(?s)^error: |\n\n.*").replace_all(&why, "").into_owned()));
            }
            _ => line = longer,
        }
        settled.push(flag);
    }
    Ok(line)
}
