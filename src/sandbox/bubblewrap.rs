//! Isolation by bubblewrap: every namespace unshared, and nothing of the host mounted.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::cgroup::Cgroup;
use super::host::{find_program, kernel_setting};
use super::job::{Job, WORKSPACE};
use super::layout::{EMPTY_FILE, Layout};
use super::system::{self, HOST_NAME, USER_ID};
use super::unprivileged::PrivilegeDrop;
use crate::toolchain::Toolchain;

/// The package that supplies bubblewrap where the machine has none.
pub const BUBBLEWRAP: &str = "bubblewrap";

/// A copy of the `bwrap` program.
#[derive(Clone)]
pub enum Bubblewrap {
    System { program: PathBuf },
    Cached { prefix: PathBuf },
}

impl Bubblewrap {
    pub fn find_on_path() -> Option<Self> {
        Some(Self::System { program: find_program("bwrap")? })
    }

    pub fn install(toolchain: &Toolchain) -> Result<Self> {
        Ok(Self::Cached { prefix: toolchain.tool(BUBBLEWRAP)? })
    }

    pub fn describe(&self) -> String {
        match self {
            Self::System { program } => format!("bubblewrap, from {}", program.display()),
            Self::Cached { .. } => "bubblewrap, from the cache".to_owned(),
        }
    }

    /// The command that runs `job` in a new sandbox, inside `cgroup` if there is one.
    pub fn command(&self, job: &Job, layout: &Layout, cgroup: Option<&Cgroup>) -> Result<Command> {
        let mut privilege_drop = PrivilegeDrop::default();
        let program = match self {
            Self::System { program } => program.clone(),
            Self::Cached { prefix } => privilege_drop.expose(prefix)?.join("bin/bwrap"),
        };
        let mut command = Command::new(program);
        command.env_clear().current_dir("/");
        add_isolation_options(&mut command, job);
        add_file_system_options(&mut command, job, layout, &mut privilege_drop)?;
        for (name, value) in &layout.variables {
            command.args(["--setenv", name, value]);
        }
        command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKSPACE, "--"]);
        command.args(&layout.command);
        // The order matters: the child joins the control group while it still has our privileges.
        if let Some(cgroup) = cgroup {
            cgroup.join_before_exec(&mut command)?;
        }
        privilege_drop.apply_before_exec(&mut command);
        Ok(command)
    }
}

fn add_isolation_options(command: &mut Command, job: &Job) {
    command.args(["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]);
    if !job.network {
        command.arg("--unshare-net");
    }
    if !job.makes_sandboxes {
        command.arg("--disable-userns");
    }
    command.args(["--cap-drop", "ALL", "--die-with-parent", "--hostname", HOST_NAME]);
    let user = USER_ID.to_string();
    command.args(["--uid", &user, "--gid", &user]);
}

fn add_file_system_options(
    command: &mut Command,
    job: &Job,
    layout: &Layout,
    privilege_drop: &mut PrivilegeDrop,
) -> Result<()> {
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    // No mount point may lie within a mount that the job can write to: an old bubblewrap would follow a link there.
    for mount in &layout.mounts {
        let option = if mount.writable { "--bind" } else { "--ro-bind" };
        command.arg(option).arg(privilege_drop.expose(&mount.source)?).arg(&mount.target);
    }
    if !job.image.hidden.is_empty() {
        let empty_file = privilege_drop.expose(layout.folder())?.join(EMPTY_FILE);
        for path in &job.image.hidden {
            command.arg("--ro-bind").arg(&empty_file).arg(path);
        }
    }
    for tmpfs in &layout.tmpfs_mounts {
        command.args(["--size", &tmpfs.max_bytes.to_string(), "--tmpfs", tmpfs.target]);
    }
    for (link, target) in system::system_links() {
        command.args(["--symlink", &target, link]);
    }
    Ok(())
}

/// What the user can do about a bubblewrap that cannot start.
pub fn start_failure_hint() -> String {
    let remedy = if kernel_setting("kernel/apparmor_restrict_unprivileged_userns") == "1" {
        "AppArmor restricts user namespaces here; an administrator can allow them with `sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
    } else if kernel_setting("kernel/unprivileged_userns_clone") == "0" {
        "user namespaces are off; an administrator can allow them with `sysctl kernel.unprivileged_userns_clone=1`"
    } else if kernel_setting("user/max_user_namespaces") == "0" {
        "user namespaces are off; an administrator can allow them with `sysctl user.max_user_namespaces=15000`"
    } else {
        "bubblewrap needs user namespaces and a cache on a file system that allows programs; inside a container, allow the first (Docker: --privileged)"
    };
    format!("{remedy}; or install Podman or Docker, which are then used instead")
}
