//! Isolation by Landlock and seccomp, for machines that allow no namespaces. It needs no privilege.
//!
//! The kernel does the confining: `file_rules` says what a command may read and write, and `call_filter` which system
//! calls it may make. But without mounts, nothing is at the paths that an environment was built for. So a second
//! auraforge process, the `tracer`, stays outside and follows the command with ptrace. It translates every path by the
//! `file_view`, and also decides on the few calls that Landlock does not govern, such as `kill` and `chmod`.
//!
//! A command can change a path in its memory after the tracer has read it. So no promise rests on a translated path:
//! either Landlock checks the real one, or the tracer carries out the call itself.

// The numbers of system calls have the kernel's own names, such as `SYS_openat`.
#![allow(non_upper_case_globals)]

mod call;
mod call_filter;
mod disk_limit;
mod exec;
mod file_calls;
mod file_rules;
mod file_view;
mod metadata;
mod other_calls;
mod plan;
mod start;
mod threads;
mod tracee;
mod tracer;

use std::process::{Command, ExitCode};

use anyhow::Result;

use super::cgroup::Cgroup;
use super::job::Job;
use super::layout::Layout;
use plan::Plan;

/// Holds the path of a `Plan`. A process that is started with it is a tracer, and no command line.
const PLAN_VARIABLE: &str = "AURAFORGE_TRACER_PLAN";

pub const START_FAILURE_HINT: &str = "Landlock needs Linux 6.2 or later with `landlock` among its security modules, and the right to use ptrace on a child";

/// The command that runs `job` in a new sandbox, inside `cgroup` if there is one.
pub fn command(job: &Job, layout: &Layout, cgroup: Option<&Cgroup>) -> Result<Command> {
    let plan_file = layout.folder().join("plan.json");
    std::fs::write(&plan_file, serde_json::to_vec(&Plan::create(job, layout)?)?)?;
    let mut command = Command::new("/proc/self/exe");
    command.env_clear().env(PLAN_VARIABLE, plan_file).current_dir("/");
    if let Some(cgroup) = cgroup {
        cgroup.join_before_exec(&mut command)?;
    }
    Ok(command)
}

/// If this process was started as a tracer, runs its sandbox to the end, and returns the command's exit status.
pub fn run_if_tracer() -> Option<ExitCode> {
    let plan_file = std::env::var_os(PLAN_VARIABLE)?;
    let status = Plan::read(plan_file.as_ref()).and_then(|plan| tracer::run(&plan)).unwrap_or_else(|error| {
        eprintln!("{error:#}");
        1
    });
    Some(ExitCode::from(status))
}
