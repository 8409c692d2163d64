//! Turns a job into the files, mounts, variables and start-up script of its sandbox. Every backend works from these.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{CWD, Mode, mkfifoat};
use tempfile::TempDir;

use super::host::counts_processes_by_namespace;
use super::job::{EVENTS, INPUT, Job, OUTPUT, Streams, WORKSPACE, Workspace, bytes_in_mib};
use super::system::{self, HOME, USER};
use super::unprivileged;
use crate::store::Cache;
use crate::text::without_credentials;
use crate::toolchain::{BASE, certificate_bundle};
use crate::tree::{Tree, archive};

/// A file in the layout's folder that is mounted over each of the image's hidden files.
pub const EMPTY_FILE: &str = "empty";
/// The folder in the layout's own that is mounted at `/etc`.
pub const ETC_FOLDER: &str = "etc";
/// The first event of every job. Until it comes, whatever goes wrong is our fault.
pub const READY_EVENT: &str = "ready";

const PROXY_VARIABLES: [&str; 6] = ["http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];
/// A file in memory takes up whole pages, so each can need this much more than its length.
const PAGE_BYTES: u64 = 4096;

/// A folder of the host that appears in the sandbox.
#[derive(Clone)]
pub struct Mount {
    pub source: PathBuf,
    pub target: String,
    pub writable: bool,
    /// The most that it may hold. Only a backend that measures its folders can keep to this.
    pub max_bytes: Option<u64>,
}

impl Mount {
    fn read_only(source: &Path, target: &str) -> Self {
        Self { source: source.to_owned(), target: target.to_owned(), writable: false, max_bytes: None }
    }

    fn writable(source: &Path, target: &str) -> Self {
        Self { source: source.to_owned(), target: target.to_owned(), writable: true, max_bytes: None }
    }
}

/// An empty, writable folder in memory.
pub struct TmpfsMount {
    pub target: &'static str,
    pub max_bytes: u64,
}

/// What limits a job's memory and processes.
#[derive(Clone, Copy, PartialEq)]
pub enum Limiter {
    ControlGroups,
    /// The job has a user namespace of its own, within which the kernel may count its processes.
    RlimitsInUserNamespace,
    /// An rlimit on processes would count all those of the user, and so is not set.
    Rlimits,
}

/// All that a backend needs to make one job's sandbox. Dropping it removes its files.
pub struct Layout {
    folder: TempDir,
    /// Our end of the named pipe that the job sees as `EVENTS`.
    pub events: File,
    pub mounts: Vec<Mount>,
    pub tmpfs_mounts: Vec<TmpfsMount>,
    pub variables: Vec<(String, String)>,
    /// The job's command, wrapped in the start-up script.
    pub command: Vec<String>,
}

impl Layout {
    /// Writes the job's files into the cache. `container_user` is `None` for bubblewrap, which shows every user as
    /// the same one.
    pub fn create(cache: &Cache, job: &Job, container_user: Option<(u32, u32)>, limiter: Limiter) -> Result<Self> {
        let folder = cache.scratch()?;
        let etc_folder = folder.path().join(ETC_FOLDER);
        let mut variables = job_variables(job);
        write_etc(&etc_folder, container_user.unwrap_or(USER), job.network).context("cannot prepare the sandbox")?;
        if job.network {
            let network_variables = write_network_files(&etc_folder).context("cannot prepare the sandbox")?;
            variables.extend(network_variables);
        }
        fs::write(folder.path().join(EMPTY_FILE), "")?;

        let input_folder = folder.path().join("job");
        fs::create_dir(&input_folder)?;
        for (name, bytes) in &job.files {
            fs::write(input_folder.join(name), bytes)?;
        }
        let events =
            create_named_pipe(&input_folder.join("events")).context("cannot create a named pipe in the cache")?;
        if let Workspace::Fresh(tree) = job.workspace {
            let tar_file = BufWriter::new(File::create(input_folder.join("tree.tar"))?);
            archive::write_tar(tree, tar_file).context("cannot prepare the sandbox")?;
        }

        let script = start_up_script(job, container_user.is_some(), limiter);
        let mut command = vec!["/bin/bash".to_owned(), "-c".to_owned(), script, "sandbox".to_owned()];
        command.extend_from_slice(&job.command);
        let mounts = mounts(job, &etc_folder, &input_folder)?;
        Ok(Self { folder, events, mounts, tmpfs_mounts: tmpfs_mounts(job), variables, command })
    }

    /// The folder in the cache that holds this layout's files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

fn mounts(job: &Job, etc_folder: &Path, input_folder: &Path) -> io::Result<Vec<Mount>> {
    let mut mounts = vec![
        Mount::read_only(&job.image.base, BASE),
        Mount::read_only(etc_folder, "/etc"),
        Mount::read_only(input_folder, INPUT),
    ];
    for (source, target) in &job.image.mounts {
        mounts.push(Mount::read_only(source, target));
    }
    if let Some(output) = job.output {
        mounts.push(Mount::writable(output, OUTPUT));
    }
    if let Some(shared) = job.shared_folder {
        let max_bytes = if shared.is_limited { Some(bytes_in_mib(job.limits.disk_mib)) } else { None };
        mounts.push(Mount { max_bytes, ..Mount::writable(shared.on_host, shared.in_sandbox) });
    }
    if let Some(persistent) = job.persistent_folder {
        mounts.push(Mount::writable(&persistent.join("tmp"), "/tmp"));
        mounts.push(Mount::writable(&persistent.join("home"), HOME));
    }
    if let Workspace::Folder(path) = job.workspace {
        mounts.push(Mount::writable(&path.canonicalize()?, WORKSPACE));
    }
    Ok(mounts)
}

fn tmpfs_mounts(job: &Job) -> Vec<TmpfsMount> {
    let max_bytes = bytes_in_mib(job.limits.disk_mib);
    let mut mounts = vec![TmpfsMount { target: "/dev/shm", max_bytes }];
    if job.persistent_folder.is_none() {
        mounts.push(TmpfsMount { target: "/tmp", max_bytes });
        mounts.push(TmpfsMount { target: HOME, max_bytes });
    }
    mounts.extend(job.fixed_folder.map(|target| TmpfsMount { target, max_bytes }));
    if let Workspace::Fresh(tree) = job.workspace {
        mounts.push(TmpfsMount { target: WORKSPACE, max_bytes: max_bytes + unpacked_bytes(tree) });
    }
    mounts
}

/// The most room that a tree's files take up in a tmpfs.
pub fn unpacked_bytes(tree: &Tree) -> u64 {
    tree.files().map(|(_, file)| file.bytes().len() as u64 + PAGE_BYTES).sum()
}

/// A Bash script that unpacks the tree, sets the rlimits, sends `READY_EVENT`, and then runs its arguments.
fn start_up_script(job: &Job, is_container: bool, limiter: Limiter) -> String {
    let mut script = String::new();
    if let Workspace::Fresh(_) = job.workspace {
        script += &format!("{BASE}/bin/tar -xf {INPUT}/tree.tar || exit; ");
    }
    // `ulimit` takes sizes in KiB.
    script += &format!("umask 022; ulimit -c 0 -f {}; ", bytes_in_mib(job.limits.disk_mib) / 1024);
    if limiter != Limiter::ControlGroups {
        script += &format!("ulimit -d {}; ", bytes_in_mib(job.limits.memory_mib) / 1024);
        if limiter == Limiter::RlimitsInUserNamespace && counts_processes_by_namespace() {
            script += &format!("ulimit -u {}; ", job.limits.processes);
        }
    }
    // Opening the pipe both ways never blocks, even if we have died meanwhile.
    script += &format!("echo {READY_EVENT} 1<>{EVENTS} && ");
    // A container's first process must stay, to reap orphans. Bubblewrap has a process of its own for that.
    script += if is_container { "\"$@\"; exit" } else { "exec -- \"$@\"" };
    script
}

fn job_variables(job: &Job) -> Vec<(String, String)> {
    let mut variables = system::image_variables(job.image);
    if job.streams == Streams::Terminal
        && let Ok(terminal_type) = std::env::var("TERM")
    {
        variables.push(("TERM".to_owned(), terminal_type));
    }
    variables.extend_from_slice(&job.variables);
    variables
}

fn write_etc(etc_folder: &Path, user: (u32, u32), has_network: bool) -> io::Result<()> {
    fs::create_dir(etc_folder)?;
    for (name, text) in system::etc_files(user, has_network) {
        fs::write(etc_folder.join(name), text)?;
    }
    Ok(())
}

/// Copies in the host's name servers and certificates. Returns the variables that name the certificates and proxies.
fn write_network_files(etc_folder: &Path) -> io::Result<Vec<(String, String)>> {
    let mut variables = Vec::new();
    fs::write(etc_folder.join("resolv.conf"), fs::read("/etc/resolv.conf").unwrap_or_default())?;
    if let Some(bundle) = certificate_bundle() {
        fs::write(etc_folder.join("certificates.pem"), fs::read(bundle)?)?;
        for name in ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"] {
            variables.push((name.to_owned(), "/etc/certificates.pem".to_owned()));
        }
    }
    for name in PROXY_VARIABLES {
        let Ok(value) = std::env::var(name) else { continue };
        let value = without_credentials(&value);
        // An `@` that is still there may follow a password in a form that we did not recognise.
        if !value.contains('@') {
            variables.push((name.to_owned(), value));
        }
    }
    Ok(variables)
}

/// We hold the pipe open both ways, so that writers can come and go without ending it.
pub fn create_named_pipe(path: &Path) -> io::Result<File> {
    const OWNER_ONLY: u32 = 0o600;
    mkfifoat(CWD, path, Mode::from_raw_mode(OWNER_ONLY))?;
    unprivileged::give_file(path)?;
    // The umask may have taken some of the mode away.
    fs::set_permissions(path, fs::Permissions::from_mode(OWNER_ONLY))?;
    File::options().read(true).write(true).open(path)
}
