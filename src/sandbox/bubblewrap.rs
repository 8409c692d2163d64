//! Isolation by bubblewrap: every namespace unshared, and nothing of the host mounted.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::cgroup::Cgroup;
use super::stage::{self, Stage};
use super::{Job, WORKSPACE, unprivileged};
use crate::error::failure;
use crate::toolchain::Toolchain;

#[derive(Clone)]
pub enum Bubblewrap {
    OfTheMachine(PathBuf),
    /// A prefix in the cache.
    OurOwn(PathBuf),
}

impl Bubblewrap {
    /// Preferred, since a system's AppArmor profile may allow only its own copy.
    pub fn of_the_machine() -> Option<Self> {
        super::find_program("bwrap").map(Self::OfTheMachine)
    }

    pub fn our_own(toolchain: &Toolchain) -> Result<Self> {
        toolchain.tool(super::BUBBLEWRAP).map(Self::OurOwn)
    }

    pub fn describe(&self) -> String {
        match self {
            Self::OfTheMachine(program) => format!("bubblewrap, from {}", program.display()),
            Self::OurOwn(_) => "bubblewrap, from the cache".to_owned(),
        }
    }

    pub fn command(&self, job: &Job, stage: &Stage, cgroup: Option<&Cgroup>) -> Result<Command> {
        let mut reach = unprivileged::Reach::default();
        let mut command = Command::new(match self {
            Self::OfTheMachine(program) => program.clone(),
            Self::OurOwn(prefix) => reach.to(prefix)?.join("bin/bwrap"),
        });
        let user = stage::USER_ID.to_string();
        command.env_clear().current_dir("/");
        command.args(["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]);
        command.args((!job.network).then_some("--unshare-net"));
        command.args((!job.makes_sandboxes).then_some("--disable-userns"));
        command.args(["--cap-drop", "ALL", "--die-with-parent", "--hostname", stage::HOST_NAME]);
        command.args(["--uid", &user, "--gid", &user, "--proc", "/proc", "--dev", "/dev"]);
        // No mount point lies within another mount that the payload can write to: an old bubblewrap would follow a link there.
        for mount in &stage.mounts {
            command
                .arg(if mount.writable { "--bind" } else { "--ro-bind" })
                .arg(reach.to(&mount.source)?)
                .arg(&mount.target);
        }
        if !job.image.hidden.is_empty() {
            let empty = reach.to(stage.folder())?.join(stage::EMPTY);
            job.image.hidden.iter().for_each(|path| _ = command.arg("--ro-bind").arg(&empty).arg(path));
        }
        for (folder, bytes) in &stage.scratch {
            command.args(["--size", &bytes.to_string(), "--tmpfs", folder]);
        }
        for (link, target) in stage::links() {
            command.args(["--symlink", &target, link]);
        }
        for (name, value) in &stage.variables {
            command.args(["--setenv", name, value]);
        }
        command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKSPACE, "--"]).args(&stage.command);
        cgroup.map(|cgroup| cgroup.admit(&mut command)).transpose()?;
        reach.drop_root(&mut command);
        Ok(command)
    }
}

/// Adds what to do about a bubblewrap that cannot start.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    let setting =
        |name: &str| std::fs::read_to_string(format!("/proc/sys/{name}")).unwrap_or_default().trim().to_owned();
    let hint = if setting("kernel/apparmor_restrict_unprivileged_userns") == "1" {
        "AppArmor restricts user namespaces here; an administrator can allow them with `sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
    } else if setting("kernel/unprivileged_userns_clone") == "0" {
        "user namespaces are off; an administrator can allow them with `sysctl kernel.unprivileged_userns_clone=1`"
    } else if setting("user/max_user_namespaces") == "0" {
        "user namespaces are off; an administrator can allow them with `sysctl user.max_user_namespaces=15000`"
    } else {
        "bubblewrap needs user namespaces and a cache on a file system that allows programs; inside a container, allow the first (Docker: --privileged)"
    };
    failure(format!("{error:#}"), format!("{hint}; or install Podman or Docker, which are then used instead"))
}
