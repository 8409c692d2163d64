//! Isolation by Docker or Podman, for machines that forbid user namespaces. The container image holds only links:
//! all the software is mounted from the cache, as it is for bubblewrap.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::host::find_program;
use super::job::{Job, Streams, WORKSPACE};
use super::layout::{EMPTY_FILE, Layout};
use super::system::{self, HOST_NAME};
use super::unprivileged;
use crate::record::Digest;
use crate::store::{Cache, files};
use crate::text::tail;
use crate::toolchain::{BASE, output_logging_stderr, program_error};
use crate::tree::{File, Mode, Tree, archive};

/// A container engine that answers, and has our image.
pub struct Engine {
    pub name: &'static str,
    program: PathBuf,
    image: String,
    is_podman: bool,
    /// Rootless Docker maps us to the container's root, and nobody else to us.
    is_rootless_docker: bool,
    /// Without control groups of its own, an engine cannot limit memory or processes.
    pub has_cgroups: bool,
}

impl Engine {
    /// Finds the engine called `name`, asks what it can do, and imports our image if it lacks that.
    pub fn prepare(name: &'static str, cache: &Cache) -> Result<Self> {
        let program = find_program(name).with_context(|| format!("{name} is not installed"))?;
        let info_text = run_engine(name, &program, &["info", "--format", "{{json .}}"])?;
        let image = import_image(name, &program, cache)?;
        let info: serde_json::Value = serde_json::from_str(&info_text).unwrap_or_default();
        let host = &info["host"];
        let is_rootless_on_version_1 = host["security"]["rootless"] == true && host["cgroupVersion"] == "v1";
        Ok(Self {
            name,
            program,
            image,
            // `docker` is sometimes Podman under another name.
            is_podman: info_text.contains("buildahVersion"),
            is_rootless_docker: info["SecurityOptions"].to_string().contains("rootless"),
            has_cgroups: !is_rootless_on_version_1 && info["MemoryLimit"] != false,
        })
    }

    /// The user and group that a job runs as, seen from inside its container.
    pub fn user(&self) -> (u32, u32) {
        if self.is_rootless_docker { (0, 0) } else { unprivileged::sandbox_user() }
    }

    /// If so, each container has a user namespace of its own.
    pub fn is_rootless_podman(&self) -> bool {
        self.is_podman && !unprivileged::is_root()
    }

    /// The command that runs `job` in a new container. Call `start_remover` before starting it.
    pub fn command(&self, job: &Job, layout: &Layout) -> Result<Command> {
        let mut command = Command::new(&self.program);
        // Podman's monitor drops a file in its working folder when memory runs out.
        command.current_dir(layout.folder());
        command.args(["run", "--name", &container_name(layout)]);
        self.add_isolation_options(&mut command, job);
        if job.streams != Streams::Captured {
            command.arg("--interactive");
        }
        if job.streams == Streams::Terminal {
            command.arg("--tty");
        }
        add_file_system_options(&mut command, job, layout)?;
        command.arg(&self.image);
        // `env -i` drops the variables that the engine adds, the user's proxy credentials among them.
        command.args([&format!("{BASE}/bin/env"), "-i"]);
        for (name, value) in &layout.variables {
            command.arg(format!("{name}={value}"));
        }
        command.args(&layout.command);
        Ok(command)
    }

    fn add_isolation_options(&self, command: &mut Command, job: &Job) {
        let (user, group) = self.user();
        command.args(["--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--log-driver=none"]);
        command.args(["--security-opt=label=disable", "--hostname", HOST_NAME, "--workdir", WORKSPACE]);
        command.arg(format!("--user={user}:{group}"));
        command.arg("--rm");
        if !job.network {
            command.arg("--network=none");
        }
        if self.is_podman {
            command.args(["--http-proxy=false", "--read-only-tmpfs=false"]);
        }
        if self.is_rootless_podman() {
            command.arg("--userns=keep-id");
        }
        if self.has_cgroups {
            command.arg(format!("--memory={}m", job.limits.memory_mib));
            command.arg(format!("--memory-swap={}m", job.limits.memory_mib));
            command.arg(format!("--pids-limit={}", job.limits.processes));
        }
    }

    /// Starts the process that will remove the container of `layout`.
    pub fn start_remover(&self, layout: &Layout) -> Result<ContainerRemover> {
        // The script's arguments are the removal command. If it reads no word, we were killed, perhaps while the
        // container was still being made, so it then tries a second time.
        const SCRIPT: &str = r#"read -r word; [ "$word" = gone ] && exit; "$@"; [ -n "$word" ] || { sleep 2; "$@"; }"#;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT, "container-remover"]);
        command.arg(&self.program).args(["rm", "--force"]);
        if self.is_podman {
            command.arg("--time=0");
        }
        command.arg(container_name(layout));
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // In a process group of its own, the remover survives the user's Ctrl-C.
        command.process_group(0);
        let shell = command.spawn().context("cannot start /bin/sh")?;
        Ok(ContainerRemover { shell })
    }
}

/// Runs one of the engine's own commands, and returns what it printed.
fn run_engine(name: &str, program: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null());
    let output = output_logging_stderr(&mut command).with_context(|| format!("cannot start {name}"))?;
    if !output.status.success() {
        return Err(program_error(format!("{name} failed: {}", tail(&output.stderr, 2))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Sees that the engine has our image, and returns the image's name.
fn import_image(name: &str, program: &Path, cache: &Cache) -> Result<String> {
    let links: Tree = system::system_links()
        .into_iter()
        .map(|(link, target)| (link[1..].to_owned(), File::new(Mode::Link, target.into_bytes())))
        .collect();
    let image = format!("localhost/auraforge:{}", links.digest().short());
    if run_engine(name, program, &["image", "inspect", &image]).is_err() {
        let scratch = cache.scratch()?;
        let tar_file = scratch.path().join("image.tar");
        archive::write_tar(&links, std::fs::File::create(&tar_file)?)?;
        run_engine(name, program, &["import", &tar_file.to_string_lossy(), &image])?;
    }
    Ok(image)
}

fn container_name(layout: &Layout) -> String {
    format!("auraforge-{}", Digest::of_value(&layout.folder()).short())
}

fn add_file_system_options(command: &mut Command, job: &Job, layout: &Layout) -> Result<()> {
    for mount in &layout.mounts {
        if mount.target != "/etc" {
            command.arg(volume_option(&mount.source, &mount.target, mount.writable)?);
            continue;
        }
        // The engine wants /etc for files of its own, so ours go in one by one.
        for name in files::names_in(&mount.source)? {
            let engine_supplies_it = job.network && (name == "hosts" || name == "resolv.conf");
            if !engine_supplies_it {
                command.arg(volume_option(&mount.source.join(&name), &format!("/etc/{name}"), mount.writable)?);
            }
        }
    }
    for path in &job.image.hidden {
        command.arg(volume_option(&layout.folder().join(EMPTY_FILE), path, false)?);
    }
    for tmpfs in &layout.tmpfs_mounts {
        if tmpfs.target == "/dev/shm" {
            command.arg(format!("--shm-size={}", tmpfs.max_bytes));
        } else {
            command.arg(format!("--tmpfs={}:rw,exec,mode=1777,size={}", tmpfs.target, tmpfs.max_bytes));
        }
    }
    Ok(())
}

fn volume_option(source: &Path, target: &str, writable: bool) -> Result<String> {
    let source = source.to_string_lossy();
    ensure!(
        !source.contains(':') && !target.contains(':'),
        "a container cannot mount {source}, since the path has a colon in it"
    );
    let access = if writable { "rw" } else { "ro" };
    Ok(format!("--volume={source}:{target}:{access}"))
}

/// A process that removes a container when our end of its pipe closes, even if we are killed. It is needed because a
/// container outlives the client that started it.
pub struct ContainerRemover {
    shell: Child,
}

impl ContainerRemover {
    /// Waits until the container is removed. One that `has_exited` has removed itself already.
    pub fn finish(mut self, has_exited: bool) {
        let word = if has_exited { "gone\n" } else { "remove\n" };
        if let Some(mut pipe) = self.shell.stdin.take() {
            let _ = pipe.write_all(word.as_bytes());
        }
        let _ = self.shell.wait();
    }
}
