//! The templates in `prompts/`, and a user's replacements for them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::error::bad_input;
use crate::record::Digest;
use crate::store::files;
use crate::text::{self, some_of};

macro_rules! templates {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../prompts/", $name)))),+] };
}

/// These become part of a case, so only a recipe can change what they say.
const STATEMENTS: &[(&str, &str)] = templates!("implement.md", "repair.md", "closing.md");
const REPLACEABLE: &[(&str, &str)] = templates!(
    "agent-system.md",
    "agent-result.md",
    "agent-no-command.md",
    "solve-task.md",
    "solve-hint-generic.md",
    "solve-hint-specific.md",
    "solve-hint-self-selection.md",
    "audit-judge.md",
    "review-task.md",
    "review-criteria.md",
    "review-judge.md",
    "aura-identify.md",
    "aura-synth.md",
    "forge-environment.md",
    "forge-paths.md",
    "forge-mask.md",
    "forge-verify-mask.md",
    "forge-request.md",
    "forge-verify-request.md"
);

pub struct Prompts {
    texts: BTreeMap<&'static str, String>,
    templates: minijinja::Environment<'static>,
}

impl Prompts {
    /// Ours, but for those that the folder has a file for.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        let mut texts: BTreeMap<_, _> =
            STATEMENTS.iter().chain(REPLACEABLE).map(|(name, text)| (*name, text.to_string())).collect();
        if let Some(folder) = folder {
            let hint = "`auraforge prompts DIR` writes the templates that can be replaced";
            let mut names = if folder.is_dir() { files::names_in(folder)? } else { Vec::new() };
            names.retain(|name| name.ends_with(".md") && !name.starts_with('.') && name != "README.md");
            if names.is_empty() {
                return Err(bad_input(format!("there are no templates in {}", folder.display()), hint));
            }
            for name in names {
                let unknown = || bad_input(format!("{} replaces no template", folder.join(&name).display()), hint);
                let (known, _) = REPLACEABLE.iter().find(|(known, _)| *known == name).ok_or_else(unknown)?;
                texts.insert(known, text::read(&folder.join(&name), "template")?);
            }
        }
        let mut templates = minijinja::Environment::new();
        templates.set_undefined_behavior(minijinja::UndefinedBehavior::Strict);
        templates.set_syntax(minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).build()?);
        templates.add_filter("fenced", fenced);
        for (name, text) in &texts {
            templates
                .add_template_owned(*name, text.clone())
                .map_err(|error| bad_input(format!("a template is malformed: {error}"), "templates are Jinja"))?;
        }
        Ok(Self { texts, templates })
    }

    pub fn render(&self, name: &str, fields: &Value) -> Result<String> {
        let rendered = self.templates.get_template(name)?.render(minijinja::value::Serde(fields)).map_err(|error| {
            let known = some_of(fields.as_object().into_iter().flat_map(|fields| fields.keys()), 20);
            bad_input(format!("a template cannot be filled: {error}"), format!("{name} can use: {known}"))
        })?;
        Ok(rendered.trim_end().to_owned())
    }

    /// Covers the templates whose names start in one of these ways.
    pub fn digest(&self, starts: &[&str]) -> Digest {
        let chosen = self.texts.iter().filter(|(name, _)| starts.iter().any(|start| name.starts_with(start)));
        Digest::of_value(&chosen.collect::<Vec<_>>())
    }

    /// Writes those that the folder does not have yet, and names them.
    pub fn write_missing(folder: &Path) -> Result<Vec<&'static str>> {
        let missing = REPLACEABLE.iter().filter(|(name, _)| !folder.join(name).exists());
        missing.map(|(name, text)| files::write(&folder.join(name), text.as_bytes()).map(|()| *name)).collect()
    }
}

/// Foreign text in a fence that nothing in it can close.
fn fenced(text: &str) -> String {
    let longest = text::pattern!("`+").find_iter(text).map(|run| run.len()).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!("{fence}\n{}\n{fence}", text.trim_end())
}
