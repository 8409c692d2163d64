//! Exports one task as a folder for Harbor.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::image;
use super::task_rows::{OpenTask, TaskRows};
use super::verifier::{Verifier, environment_of_image};
use crate::lab::TestEnvironment;
use crate::sandbox::WORKSPACE;
use crate::seal::view::SolverView;
use crate::seal::{LeakLocation, LeakSweep};
use crate::store::files;
use crate::tree::{File, Mode, Tree};

const TMUX: &str = "/opt/tmux";
const AGENT_SECONDS: f64 = 3600.0;
/// Time for the verifier's work around the tests, such as unpacking them.
const VERIFIER_EXTRA_SECONDS: f64 = 60.0;
const SOLVE_SCRIPT: &str = "cd /workspace && git apply --whitespace=nowarn \"$(dirname \"$0\")/reference.patch\"\n";

/// Writes the folder `out/TASK`, in place of any earlier one.
pub fn write_task(task: &OpenTask, out: &Path) -> Result<TaskRows> {
    let mut verifier = Verifier::of(task)?;
    let folder = out.join(task.id());
    let mut environment = environment_of_image(task)?;
    add_tmux(task, &mut environment)?;
    let view = SolverView { environment: &environment, tree: task.case.start(task.kind) };
    files::remove(&folder)?;
    image::write_build_context(view, &folder.join("environment"), out)?;

    verifier.files.set("test.sh", Some(bash_script(include_str!("verifier/harbor.sh"))));
    verifier.files.write_directory(&folder.join("tests"))?;

    let mut other_files = Tree::default();
    other_files.write("instruction.md", task.statement());
    other_files.write("solution/reference.patch", task.case.reference_patch(task.kind));
    other_files.set("solution/solve.sh", Some(bash_script(SOLVE_SCRIPT)));
    other_files.write_directory(&folder)?;

    // task.toml comes last, since Harbor takes a folder for a task as soon as it has that file.
    files::write(&folder.join("task.toml"), toml::to_string(&settings(task, &verifier))?.as_bytes())?;
    Ok(task.rows())
}

/// Harbor's Terminus agents work through tmux, and could not install it in an image that has no package manager.
fn add_tmux(task: &OpenTask, environment: &mut TestEnvironment) -> Result<()> {
    let machine = environment.machine;
    let packages = machine.toolchain.solve(&["tmux"])?;
    let mount = (machine.toolchain.install("tmux", &packages, TMUX, |_| Ok(()))?, TMUX.to_owned());
    for leak in LeakSweep::of(task.case).search_mounts(&machine.cache, std::slice::from_ref(&mount))? {
        if let LeakLocation::Environment(path) = leak.place {
            environment.image.hidden.push(path);
        }
    }
    environment.image.mounts.push(mount);
    environment.image.path.push(format!("{TMUX}/bin"));
    Ok(())
}

fn settings(task: &OpenTask, verifier: &Verifier) -> Value {
    let case_files = &task.case.files;
    let security_judge = case_files.case.exam.security_judge(task.security_suite);
    json!({
        "schema_version": "1.4",
        "task": {"name": format!("auraforge/{}", task.id()), "keywords": [case_files.case.language, task.kind]},
        "metadata": {"task_hash": task.hash(), "suite": task.security_suite, "security_judge": security_judge},
        "agent": {"timeout_sec": AGENT_SECONDS},
        // The verifier gets a fresh container, and of the agent's only this folder.
        "artifacts": [WORKSPACE],
        "verifier": {"timeout_sec": verifier.max_seconds as f64 + VERIFIER_EXTRA_SECONDS, "environment_mode": "separate"},
        "environment": {
            "network_mode": "no-network",
            "memory_mb": case_files.environment.limits.memory_mib,
            "workdir": WORKSPACE,
        },
    })
}

fn bash_script(body: &str) -> File {
    File::new(Mode::Executable, format!("#!/bin/bash\n{body}").into_bytes())
}
