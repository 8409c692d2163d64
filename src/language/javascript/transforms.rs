//! Compiles a project's files once for a case, where a loader would compile them all in every run.
//! `harness/transforms.js` writes the results and reads them.

use std::path::PathBuf;

use anyhow::Result;

use super::paths::{is_code, is_declaration};
use crate::language::compile_ahead::compile_ahead;
use crate::machine::Machine;
use crate::record::{Digest, Environment};
use crate::sandbox::{INPUT, Image, Job, OUTPUT, WORKSPACE, Workspace};
use crate::text::pattern;
use crate::tree::Tree;

const SCRIPT: &str = include_str!("harness/transforms.js");
/// Where the script looks for what it has stored.
const MOUNT_POINT: &str = "/opt/transforms";
/// A run seldom loads more than this of a project, so compiling a larger one whole would not pay.
const MAX_FILES: usize = 2000;

/// The loader among the runner's options, if it compiles each file by itself. One that checks types does not.
fn loader_of(environment: &Environment) -> Option<&str> {
    let checks_types = !environment.variables.contains_key("TS_NODE_TRANSPILE_ONLY");
    let known_loader =
        pattern!(r"(?:^|[=:])(@babel/register|babel-(?:core/)?register|ts-node/register(?:/transpile-only)?)$");
    let mut loaders = environment.runner_options.iter().filter_map(|option| known_loader.captures(option)?.get(1));
    let loader = loaders.next()?.as_str();
    let is_alone = loaders.next().is_none() && environment.test_command.is_none();
    if is_alone && !(checks_types && loader == "ts-node/register") { Some(loader) } else { None }
}

/// Node's option that makes a run use the stored files, if there are any.
pub fn node_option(environment: &Environment) -> Option<String> {
    loader_of(environment).map(|_| format!("--require={INPUT}/transforms.js"))
}

/// The folder of compiled files, with its place in the sandbox. There is none without a loader.
pub fn precompile(
    machine: &Machine,
    environment: &Environment,
    image: &Image,
    tree: &Tree,
) -> Result<Vec<(PathBuf, String)>> {
    let Some(loader) = loader_of(environment) else { return Ok(Vec::new()) };
    // Tests are left out, since a run needs few of them and controls alter those.
    let is_worth_it = |path: &&str| {
        is_code(path) && !is_declaration(path) && !pattern!(r"(^|/)(_*tests?_*|specs?|examples?|docs?)/").is_match(path)
    };
    let paths: Vec<String> =
        tree.paths().filter(is_worth_it).take(MAX_FILES).map(|path| format!("{WORKSPACE}/{path}")).collect();
    // A loader that does not even start only leaves nothing stored. The tests will say what it lacks.
    let script = format!("cd \"$0\" && node --require \"$1\" {INPUT}/transforms.js {OUTPUT}; exit 0");
    let folder = format!("{WORKSPACE}/{}", environment.working_folder);
    let mut job = Job::new(image, Workspace::Fresh(tree), ["bash", "-c", &script, &folder, loader]);
    job.files =
        vec![("transforms.js".to_owned(), SCRIPT.into()), ("paths.json".to_owned(), serde_json::to_vec(&paths)?)];
    job.variables = vec![super::invocation::ts_node_ignore()];
    let key = Digest::of_value(&(
        SCRIPT,
        &environment.runtime,
        &environment.packages,
        &environment.variables,
        loader,
        tree.digest(),
    ));
    Ok(vec![(compile_ahead(machine, "the project's files", key, &job)?, MOUNT_POINT.to_owned())])
}
