//! Asks the model whether changed files are source or tests, where their paths do not say.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::assistant::Assistant;
use crate::model::{Checked, schema};
use crate::progress;
use crate::record::{Layout, PathClass};
use crate::source::Fetched;
use crate::text::{count, pattern, shortened, some_of};
use crate::tree::diff;

const MAX_FILES: usize = 30;
const MAX_DIFF_BYTES: usize = 2000;
/// How many paths that are known to be source, or tests, the model is shown as examples.
const MAX_EXAMPLE_PATHS: usize = 12;

/// The model's answer.
#[derive(Deserialize)]
struct Classes {
    files: Vec<Class>,
}

#[derive(Deserialize)]
struct Class {
    path: String,
    class: PathClass,
}

impl Classes {
    fn schema() -> Value {
        let file = schema::object([("path", schema::text()), ("class", schema::one_of(&["source", "test", "other"]))]);
        schema::object([("files", schema::list(file))])
    }

    /// Accepts the answer if it gives an allowed class to exactly the `asked` paths, which are sorted.
    fn check(self, asked: &[&str]) -> Checked<BTreeMap<String, PathClass>> {
        let classes: BTreeMap<String, PathClass> = self.files.into_iter().map(|file| (file.path, file.class)).collect();
        if !classes.keys().eq(asked) || classes.values().any(|class| *class == PathClass::Built) {
            return Err(format!("give a class to exactly these files: {}", asked.join(", ")));
        }
        Ok(classes)
    }
}

impl Assistant<'_> {
    /// The recipe's classes of paths, plus the model's for the changed files that `layout` can only call `other`.
    pub fn classify_paths(&self, fetched: &Fetched, layout: &Layout) -> Result<BTreeMap<String, PathClass>> {
        let known = self.input().recipe.paths;
        let unclear = unclear_paths(fetched, layout, &known);
        let was_already_asked = self.has_classified.replace(true);
        if was_already_asked || unclear.is_empty() {
            return Ok(known);
        }
        progress::step(format!("asking the model about {}", count(unclear.len(), "changed file")));
        let fields = prompt_fields(fetched, layout, &unclear);
        let check = |answer: Classes| Ok(answer.check(&unclear));
        match self.ask("forge-paths.md", &fields, &Classes::schema(), check)? {
            Ok(mut classes) => {
                classes.retain(|_, class| *class != PathClass::Other);
                self.input.borrow_mut().recipe.paths.extend(classes);
            }
            Err(why_not) => self.warn(format!("the model did not classify the changed files: {why_not}")),
        }
        Ok(self.input().recipe.paths)
    }
}

/// The changed files that might be source or tests, although neither the layout nor the recipe says so.
fn unclear_paths<'a>(fetched: &'a Fetched, layout: &Layout, known: &BTreeMap<String, PathClass>) -> Vec<&'a str> {
    let mut paths = fetched.vulnerable.changed_paths(&fetched.upstream_fixed);
    paths.retain(|path| {
        layout.class(path) == PathClass::Other && !is_documentation_or_packaging(path) && !known.contains_key(*path)
    });
    paths.into_iter().take(MAX_FILES).collect()
}

/// The model is never asked about such files. They do not decide what the code does, and a solver must not get to
/// change a build's settings.
fn is_documentation_or_packaging(path: &str) -> bool {
    // Known by a file's ending, by how a file's or folder's name starts, or as one of a language's packaging files.
    let known_names = pattern!(&format!(
        r"(?i)\.(md|rst|lock|toml|cfg|ini|png|svg|jpe?g|gif)$|(^|/)(\.|docs?/|examples?/|change|history|news|readme|licen[sc]e|authors)|{}",
        crate::language::any_of(|ecosystem| ecosystem.packaging_files)
    ));
    known_names.is_match(path)
}

fn prompt_fields(fetched: &Fetched, layout: &Layout, unclear: &[&str]) -> Value {
    let mut files = Vec::new();
    for path in unclear {
        let diff = diff::of_file(&fetched.vulnerable, &fetched.upstream_fixed, path);
        files.push(json!({"path": path, "diff": shortened(&diff, MAX_DIFF_BYTES)}));
    }
    json!({
        "files": files,
        "source": example_paths(layout, PathClass::Source),
        "tests": example_paths(layout, PathClass::Test),
    })
}

fn example_paths(layout: &Layout, wanted: PathClass) -> String {
    let paths = layout.paths.iter().filter(|(_, class)| **class == wanted).map(|(path, _)| path);
    some_of(paths, MAX_EXAMPLE_PATHS)
}
