//! Isolation by Docker or Podman, for machines that forbid user namespaces. The image holds only links:
//! all the software is mounted from the cache, as it is for bubblewrap.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::stage::{self, Stage};
use super::{Job, Streams, WORKSPACE, unprivileged};
use crate::record::Digest;
use crate::store::{Cache, files};
use crate::text::tail;
use crate::toolchain::BASE;
use crate::tree::{File, Mode, Tree, archive};

#[derive(Clone)]
pub struct Engine {
    pub name: &'static str,
    program: PathBuf,
    image: String,
    is_podman: bool,
    /// Rootless Docker maps us to the container's root, and nobody else to us.
    is_rootless_docker: bool,
    /// Without control groups of its own, an engine cannot cap memory or processes.
    pub can_limit: bool,
}

impl Engine {
    pub fn prepare(name: &'static str, cache: &Cache) -> Result<Self> {
        let program = super::find_program(name).with_context(|| format!("{name} is not installed"))?;
        let links: Tree = stage::links()
            .into_iter()
            .map(|(link, target)| (link[1..].to_owned(), File::new(Mode::Link, target.into_bytes())))
            .collect();
        let image = format!("localhost/auraforge:{}", links.digest().short());
        let ask = |arguments: &[&str]| {
            let output = Command::new(&program)
                .args(arguments)
                .stdin(Stdio::null())
                .output()
                .with_context(|| format!("cannot start {name}"))?;
            ensure!(output.status.success(), "{name} failed: {}", tail(&output.stderr, 2));
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        };
        let facts = ask(&["info", "--format", "{{json .}}"])?;
        if ask(&["image", "inspect", &image]).is_err() {
            let scratch = cache.scratch()?;
            let file = scratch.path().join("image.tar");
            archive::write_tar(&links, std::fs::File::create(&file)?)?;
            ask(&["import", &file.to_string_lossy(), &image])?;
        }
        // `docker` is sometimes Podman under another name.
        let is_podman = facts.contains("buildahVersion");
        let facts: serde_json::Value = serde_json::from_str(&facts).unwrap_or_default();
        let is_rootless_docker = facts["SecurityOptions"].to_string().contains("rootless");
        let host = &facts["host"];
        let is_rootless_on_version_1 = host["security"]["rootless"] == true && host["cgroupVersion"] == "v1";
        Ok(Self {
            name,
            program,
            image,
            is_podman,
            is_rootless_docker,
            can_limit: !is_rootless_on_version_1 && facts["MemoryLimit"] != false,
        })
    }

    pub fn user(&self) -> (u32, u32) {
        if self.is_rootless_docker { (0, 0) } else { unprivileged::sandbox_user() }
    }

    pub fn command(&self, job: &Job, stage: &Stage) -> Result<(Command, Undertaker)> {
        let name = format!("auraforge-{}", Digest::of_value(&stage.folder()).short());
        let (user, group) = self.user();
        let mut command = Command::new(&self.program);
        command.args([
            "run",
            "--name",
            &name,
            "--read-only",
            "--cap-drop=ALL",
            "--security-opt=no-new-privileges",
            "--log-driver=none",
        ]);
        command
            .args(["--security-opt=label=disable", "--hostname", stage::HOST_NAME, "--workdir", WORKSPACE])
            .arg(format!("--user={user}:{group}"));
        // Podman's monitor drops a file in its working folder when memory runs out.
        command.arg("--rm").current_dir(stage.folder());
        command.args((!job.network).then_some("--network=none"));
        if self.is_podman {
            command
                .args(["--http-proxy=false", "--read-only-tmpfs=false"])
                .args((!unprivileged::is_root()).then_some("--userns=keep-id"));
        }
        if self.can_limit {
            let memory = job.limits.memory_mib;
            command.args([
                format!("--memory={memory}m"),
                format!("--memory-swap={memory}m"),
                format!("--pids-limit={}", job.limits.processes),
            ]);
        }
        command
            .args((job.streams != Streams::Captured).then_some("--interactive"))
            .args((job.streams == Streams::Terminal).then_some("--tty"));
        for mount in &stage.mounts {
            // The engine wants /etc for files of its own, so ours go in one by one.
            let parts = if mount.target == "/etc" { files::names_in(&mount.source)? } else { Vec::new() };
            let parts = parts.iter().filter(|name| !job.network || !["hosts", "resolv.conf"].contains(&name.as_str()));
            let whole = (mount.target != "/etc").then(|| (mount.source.clone(), mount.target.clone()));
            for (source, target) in parts.map(|name| (mount.source.join(name), format!("/etc/{name}"))).chain(whole) {
                command.arg(volume(&source, &target, mount.writable)?);
            }
        }
        for path in &job.image.hidden {
            command.arg(volume(&stage.folder().join(stage::EMPTY), path, false)?);
        }
        for (folder, bytes) in &stage.scratch {
            command.arg(if *folder == "/dev/shm" {
                format!("--shm-size={bytes}")
            } else {
                format!("--tmpfs={folder}:rw,exec,mode=1777,size={bytes}")
            });
        }
        // The engine adds variables of its own, the user's proxy credentials among them.
        command
            .args([&self.image, &format!("{BASE}/bin/env"), "-i"])
            .args(stage.variables.iter().map(|(name, value)| format!("{name}={value}")));
        command.args(&stage.command);
        Ok((command, Undertaker::hire(&self.program, self.is_podman, &name)?))
    }
}

fn volume(source: &Path, target: &str, writable: bool) -> Result<String> {
    let source = source.to_string_lossy();
    ensure!(
        !source.contains(':') && !target.contains(':'),
        "a container cannot mount {source}, since the path has a colon in it"
    );
    Ok(format!("--volume={source}:{target}:{}", if writable { "rw" } else { "ro" }))
}

/// A container outlives its client. This process removes it when our end of a pipe closes, however we end.
pub struct Undertaker(Child);

impl Undertaker {
    fn hire(program: &Path, is_podman: bool, name: &str) -> Result<Self> {
        // With no word from us we were killed, perhaps while the container was still being made: so it looks twice.
        const SCRIPT: &str = r#"read -r word; [ "$word" = gone ] && exit; "$@"; [ -n "$word" ] || { sleep 2; "$@"; }"#;
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", SCRIPT, "undertaker"])
            .arg(program)
            .args(["rm", "--force"])
            .args(is_podman.then_some("--time=0"))
            .arg(name);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        Ok(Self(command.spawn().context("cannot start /bin/sh")?))
    }

    pub fn finish(mut self, is_gone: bool) {
        let _ = self.0.stdin.take().map(|mut pipe| pipe.write_all(if is_gone { b"gone\n" } else { b"remove\n" }));
        let _ = self.0.wait();
    }
}
