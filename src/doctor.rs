//! Checks that this machine has what we need: a cache with room, tools, a sandbox and the package registries.

use std::path::Path;

use anyhow::Result;

use crate::error::failure;
use crate::machine::Machine;
use crate::store::{Cache, files};
use crate::toolchain::Git;
use crate::{sandbox, source};

const GIB: u64 = 1 << 30;
/// Enough for the sandbox's base system, one runtime and their downloads.
const MIN_FREE_BYTES: u64 = 2 * GIB;

/// Runs the checks in turn. `on_result` gets each one's name, with what was found or why it failed.
pub fn run_checks(settings: sandbox::Settings, mut on_result: impl FnMut(&str, Result<String>)) -> Result<()> {
    let machine = match Machine::open(settings) {
        Ok(machine) => machine,
        Err(error) => {
            on_result("cache", Err(error));
            return Ok(());
        }
    };
    on_result("cache", check_free_space(&Cache::location()?));

    let tools = check_tools(&machine);
    let tools_work = tools.is_ok();
    on_result("tools", tools);
    // The other checks need these tools, and would only repeat the failure.
    if !tools_work {
        return Ok(());
    }

    on_result("sandbox", machine.sandbox().map(describe_sandbox));
    for registry in source::REGISTRIES {
        on_result(registry.prefix(), registry.check(&machine));
    }
    Ok(())
}

fn describe_sandbox(sandbox: &sandbox::Sandbox) -> String {
    let mut lines = vec![sandbox.describe()];
    lines.extend(sandbox.passed_over().iter().map(|why| format!("not {why}")));
    if !sandbox.has_loopback() {
        lines
            .push("a case whose tests need more is unavailable; `auraforge list --unavailable` shows which".to_owned());
    }
    lines.join("\n")
}

fn check_free_space(cache: &Path) -> Result<String> {
    let free_bytes = files::free_bytes(cache)?;
    let summary = format!("{}, {:.1} GiB free", cache.display(), free_bytes as f64 / GIB as f64);
    if free_bytes < MIN_FREE_BYTES {
        return Err(failure(summary, "free 2 GiB or more, or move the cache with AURAFORGE_CACHE"));
    }
    Ok(summary)
}

/// Installs and runs git, which stands for all the programs from conda-forge.
fn check_tools(machine: &Machine) -> Result<String> {
    let git = machine.toolchain.git()?;
    match Git::output(git.isolated(Path::new("/")).arg("--version")) {
        Ok(version) => Ok(format!("{}, from conda-forge", String::from_utf8_lossy(&version).trim())),
        Err(error) => Err(failure(
            format!("{error:#}"),
            "programs from conda-forge need glibc 2.28 or later, and a cache on a file system that allows programs",
        )),
    }
}
