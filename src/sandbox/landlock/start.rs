//! Starts a sandbox's first process: traced, confined, and then running the command.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};

use super::file_view::FileView;
use super::plan::Plan;
use super::tracee::Tracee;
use super::{call_filter, file_rules};
use crate::sandbox::job::WORKSPACE;

/// The last makes the kernel kill every process of the sandbox if the tracer dies.
const TRACE_OPTIONS: i32 = libc::PTRACE_O_TRACESECCOMP
    | libc::PTRACE_O_TRACESYSGOOD
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_EXITKILL;

/// This process must have only one thread so far.
pub fn start_command(plan: &Plan, view: &FileView) -> Result<Tracee> {
    let (mut is_traced, tracing_done) = std::io::pipe()?;
    // SAFETY: with one thread, no lock can be held at the fork, so the child may do anything.
    let id = unsafe { libc::fork() };
    if id == 0 {
        drop(tracing_done);
        // If the tracer has died instead, the filter makes the command's `execve` fail.
        let _ = is_traced.read(&mut [0]);
        let Err(error) = confine_and_exec(plan, view);
        eprintln!("{error:#}");
        std::process::exit(1);
    }
    anyhow::ensure!(id > 0, "cannot start a process: {}", std::io::Error::last_os_error());
    Tracee(id).request(libc::PTRACE_SEIZE, TRACE_OPTIONS).context("this machine forbids ptrace")?;
    drop(tracing_done);
    Ok(Tracee(id))
}

fn confine_and_exec(plan: &Plan, view: &FileView) -> Result<std::convert::Infallible> {
    let workspace = plan.places.iter().find(|place| place.in_sandbox == Path::new(WORKSPACE));
    std::env::set_current_dir(&workspace.context("the sandbox has no workspace")?.on_host)?;
    drop_capabilities()?;
    file_rules::apply(plan, view.hidden_on_host())?;
    call_filter::apply().context("this machine forbids seccomp filters")?;
    let error = Command::new(&plan.command[0]).args(&plan.command[1..]).env_clear().envs(plan.variables.clone()).exec();
    Err(error).context("cannot run the sandbox's shell")
}

/// Root keeps only the right to pass by files' modes, since folders that we make for a sandbox belong to `nobody`.
/// Landlock binds root too, and forbids gaining privileges, so no `execve` brings the others back.
fn drop_capabilities() -> Result<()> {
    let kept = capabilities(None)?.permitted & CapabilitySet::DAC_OVERRIDE;
    Ok(set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
    )?)
}
