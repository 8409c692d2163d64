//! Calls a package's own build backend. That is upstream's code, so it runs in a sandbox:
//! with the network, but with no home folder and no credentials.

use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::{Date, date};
use serde::Serialize;

use super::install;
use super::needs::Requirement;
use super::resolve::{Resolved, Resolver};
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, LockedPackage};
use crate::sandbox::{End, INPUT, Job, OUTPUT, Workspace};
use crate::source::pypi::{Runtime, Unresolved};
use crate::text::tail;
use crate::tree::{Mode, Tree};

const SCRIPT: &str = include_str!("harness/auraforge_build.py");
/// Earlier releases of setuptools lack the interface that we call.
const FIRST_BUILD_DAY: Date = date(2020, 1, 1);

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    Wheel,
    /// Enough to learn the project's needs, where a wheel would take a compiler.
    Metadata,
}

#[derive(Debug, thiserror::Error)]
enum Unbuilt {
    #[error("it needs {0:?}")]
    Needs(Vec<String>),
    #[error("{0}")]
    Failed(String),
}

fn build_system(tree: &Tree) -> Option<toml::Value> {
    toml::from_str::<toml::Table>(&tree.text("pyproject.toml")?).ok()?.remove("build-system")
}

pub fn declared_needs(tree: &Tree) -> Vec<Requirement> {
    let system = build_system(tree);
    let listed = system.as_ref().and_then(|system| system.get("requires")?.as_array()).into_iter().flatten();
    let mut needs: Vec<Requirement> = listed.filter_map(|line| Requirement::parse(line.as_str()?)).collect();
    let backend = system.as_ref().and_then(|system| system.get("build-backend")?.as_str());
    if backend.is_none_or(|backend| backend.starts_with("setuptools")) {
        needs.extend(["setuptools", "wheel"].map(Requirement::bare));
    }
    needs
}

/// Locks what the build needs, and builds. Returns that lock and the folder of what was built.
pub fn build_with_needs(
    resolver: &Resolver,
    tree: &Tree,
    label: &str,
    goal: Goal,
) -> Resolved<(Vec<LockedPackage>, PathBuf)> {
    let resolver = Resolver {
        day: resolver.day.max(FIRST_BUILD_DAY),
        excluded: Vec::new(),
        depth: resolver.depth + 1,
        ..*resolver
    };
    let mut needs = declared_needs(tree);
    let mut last = String::new();
    // The backend may ask for more once it is installed.
    for _ in 0..2 {
        let lock = match resolver.lock(&needs, &[])? {
            Ok(lock) => lock,
            Err(unresolved) => return Ok(Err(unresolved)),
        };
        match build(resolver.machine, resolver.runtime, tree, &lock, label, goal)
            .map_err(anyhow::Error::downcast::<Unbuilt>)
        {
            Ok(folder) => return Ok(Ok((lock, folder))),
            Err(Ok(Unbuilt::Needs(more))) => {
                needs.extend(more.iter().filter_map(|line| Requirement::parse(line)));
                last = format!("its build needs {}", more.join(", "));
            }
            Err(Ok(Unbuilt::Failed(log))) => return Ok(Err(Unresolved(log))),
            Err(Err(ours)) => return Err(ours),
        }
    }
    Ok(Err(Unresolved(last)))
}

pub fn build(
    machine: &Machine,
    runtime: &Runtime,
    tree: &Tree,
    lock: &[LockedPackage],
    label: &str,
    goal: Goal,
) -> Result<PathBuf> {
    let key = Digest::of_value(&(tree.digest(), &runtime.packages, lock, goal, SCRIPT));
    machine.cache.entry("wheels", key, |entry| {
        progress::step(format!("building {label}"));
        let image = install::image(machine, &machine.toolchain.base_packages()?, runtime, lock)?;
        let output = machine.cache.scratch()?;
        let installed: Vec<&str> = lock.iter().map(|package| package.name.as_str()).collect();
        let order =
            serde_json::json!({"goal": goal, "system": build_system(tree), "installed": installed, "output": OUTPUT});
        let mut job = Job::new(
            &image,
            Workspace::Fresh(tree),
            ["python".to_owned(), format!("{INPUT}/build.py"), order.to_string()],
        );
        job.files.push(("build.py".to_owned(), SCRIPT.into()));
        // Tools that read the version from git find no repository here.
        if !tree.has("PKG-INFO") {
            job.variables.extend(
                ["SETUPTOOLS_SCM_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION", "PBR_VERSION"]
                    .map(|name| (name.to_owned(), "0.0.1".to_owned())),
            );
        }
        (job.output, job.network) = (Some(output.path()), true);
        let finished = machine.sandbox()?.run(&job)?;
        let made = Tree::read_directory(output.path(), |_| false)?;
        if let Some(needs) = made.text("needs.json") {
            return Err(Unbuilt::Needs(serde_json::from_str(&needs).unwrap_or_default()).into());
        }
        if finished.end != End::Exited(0) {
            return Err(Unbuilt::Failed(tail(&finished.log, 4)).into());
        }
        // A link could lead whoever reads the entry to a file of this machine.
        made.filtered(|path| made.get(path).is_some_and(|file| file.mode != Mode::Link)).write_directory(entry)
    })
}
