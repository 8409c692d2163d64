//! Classifies the changed files whose paths do not settle what they are.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::{Assistant, ROUNDS};
use crate::model::schema;
use crate::progress;
use crate::record::{Layout, PathClass};
use crate::source::Fetched;
use crate::text::{count, pattern, shortened, some_of};
use crate::tree::diff;

const MOST_FILES: usize = 30;

#[derive(Deserialize)]
struct Classes {
    files: Vec<Class>,
}

#[derive(Deserialize)]
struct Class {
    path: String,
    class: PathClass,
}

impl Assistant<'_> {
    /// The recipe's classes, with the model's for the files that `layout` can only call `other`.
    pub fn classify(&self, fetched: &Fetched, layout: &Layout) -> Result<BTreeMap<String, PathClass>> {
        let Fetched { vulnerable, upstream_fixed: fixed, .. } = fetched;
        // Prose and packaging never decide what the code does, and a solver must not get to change a build's settings.
        let is_settled = pattern!(
            r"(?i)\.(md|rst|lock|toml|cfg|ini|png|svg|jpe?g|gif)$|(^|/)(\.|docs?/|examples?/|PKG-INFO$|MANIFEST|setup\.py$|package(-lock)?\.json$|change|history|news|readme|licen[sc]e|authors|requirements)|\.egg-info/"
        );
        let known = self.order().recipe.paths;
        let is_open = |path: &&str| {
            layout.class(path) == PathClass::Other && !is_settled.is_match(path) && !known.contains_key(*path)
        };
        let open: Vec<&str> = vulnerable.changed_paths(fixed).into_iter().filter(is_open).take(MOST_FILES).collect();
        if self.has_classified.replace(true) || open.is_empty() {
            return Ok(known);
        }
        progress::step(format!("asking the model about {}", count(open.len(), "changed file")));
        let shown = |path: &&str| {
            let [old, new] = [vulnerable, fixed].map(|tree| tree.filtered(|own| own == *path));
            json!({"path": path, "diff": shortened(&diff::between(&old, &new), 2000)})
        };
        let of_class = |class| some_of(layout.paths.iter().filter(|(_, own)| **own == class).map(|(path, _)| path), 12);
        let fields = json!({"files": open.iter().map(shown).collect::<Vec<_>>(), "source": of_class(PathClass::Source), "tests": of_class(PathClass::Test)});
        let file = schema::object([("path", schema::text()), ("class", schema::one_of(&["source", "test", "other"]))]);
        let shape = schema::object([("files", schema::list(file))]);
        let answer = self.helper.model.consult(
            &self.brief("forge-paths.md", &fields)?,
            &shape,
            ROUNDS,
            |Classes { files }| {
                let classes: BTreeMap<String, PathClass> =
                    files.into_iter().map(|file| (file.path, file.class)).collect();
                let is_whole = classes.keys().eq(&open) && classes.values().all(|class| *class != PathClass::Built);
                Ok(if is_whole {
                    Ok(classes)
                } else {
                    Err(format!("give a class to exactly these files: {}", open.join(", ")))
                })
            },
        )?;
        match answer {
            Ok(classes) => self
                .order
                .borrow_mut()
                .recipe
                .paths
                .extend(classes.into_iter().filter(|(_, class)| *class != PathClass::Other)),
            Err(why) => self.warn(format!("the model did not classify the changed files: {why}")),
        }
        Ok(self.order().recipe.paths)
    }
}
