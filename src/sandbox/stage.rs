//! Lays out the files, links and variables that make up a sandbox's world.

use std::ffi::CString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{EVENTS, INPUT, Image, Job, OUTPUT, Streams, WORKSPACE, Workspace};
use crate::store::Cache;
use crate::text::without_credentials;
use crate::toolchain::{BASE, SYSROOT, certificate_bundle};
use crate::tree::{Tree, archive};

pub const USER_ID: u32 = 1000;
pub const USER: (u32, u32) = (USER_ID, USER_ID);
/// A file in the stage's folder that stands in for hidden ones.
pub const EMPTY: &str = "empty";
pub const HOME: &str = "/home/user";
pub const HOST_NAME: &str = "sandbox";
/// The first event of every job. Until it comes, whatever goes wrong is ours.
pub const READY: &str = "ready";

pub struct Mount {
    pub source: PathBuf,
    pub target: String,
    pub writable: bool,
}

pub struct Stage {
    folder: TempDir,
    pub events: fs::File,
    pub mounts: Vec<Mount>,
    /// Empty folders in memory, and the bytes that each may hold.
    pub scratch: Vec<(&'static str, u64)>,
    pub variables: Vec<(String, String)>,
    pub command: Vec<String>,
}

/// Where programs expect the system to be: each link, and its target.
pub fn links() -> Vec<(&'static str, String)> {
    let (programs, libraries) = (format!("{BASE}/bin"), format!("{BASE}/{SYSROOT}/lib64"));
    vec![
        ("/bin", programs.clone()),
        ("/usr/bin", programs),
        ("/lib64", libraries.clone()),
        ("/usr/lib64", libraries.clone()),
        ("/usr/lib/locale", format!("{libraries}/locale")),
        ("/usr/share/zoneinfo", format!("{BASE}/share/zoneinfo")),
        ("/var/tmp", "/tmp".into()),
    ]
}

impl Stage {
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn set(cache: &Cache, job: &Job, container_user: Option<(u32, u32)>, has_cgroups: bool) -> Result<Self> {
        let folder = cache.scratch()?;
        let (input, settings) = (folder.path().join("job"), folder.path().join("etc"));
        let mut variables = variables(job);
        write_settings(&settings, container_user.unwrap_or(USER), job.network, &mut variables)
            .context("cannot prepare the sandbox")?;
        fs::write(folder.path().join(EMPTY), "")?;
        fs::create_dir(&input)?;
        for (name, bytes) in &job.files {
            fs::write(input.join(name), bytes)?;
        }
        let events = open_pipe(&input.join("events")).context("cannot create a named pipe in the cache")?;

        let mount = |source: &Path, target: &str, writable| Mount {
            source: source.to_owned(),
            target: target.to_owned(),
            writable,
        };
        let mut mounts =
            vec![mount(&job.image.base, BASE, false), mount(&settings, "/etc", false), mount(&input, INPUT, false)];
        mounts.extend(job.image.mounts.iter().map(|(source, target)| mount(source, target, false)));
        mounts.extend(job.output.map(|output| mount(output, OUTPUT, true)));
        let room = u64::from(job.limits.disk_mib) << 20;
        let mut scratch = vec![("/dev/shm", room)];
        for (name, target) in [("tmp", "/tmp"), ("home", HOME)] {
            match job.kept {
                Some(kept) => mounts.push(mount(&kept.join(name), target, true)),
                None => scratch.push((target, room)),
            }
        }
        let mut script = String::new();
        match job.workspace {
            Workspace::Folder(path) => mounts.push(mount(&path.canonicalize()?, WORKSPACE, true)),
            Workspace::Fresh(tree) => {
                let file = std::io::BufWriter::new(fs::File::create(input.join("tree.tar"))?);
                archive::write_tar(tree, file).context("cannot prepare the sandbox")?;
                scratch.push((WORKSPACE, room + room_for(tree)));
                script += &format!("{BASE}/bin/tar -xf {INPUT}/tree.tar || exit; ");
            }
        }
        script += &format!("umask 022; ulimit -c 0 -f {}; ", room >> 10);
        if !has_cgroups {
            script += &format!("ulimit -d {}; ", u64::from(job.limits.memory_mib) << 10);
            if container_user.is_none() && counts_processes_by_namespace() {
                script += &format!("ulimit -u {}; ", job.limits.processes);
            }
        }
        // Opening the pipe both ways never blocks, even if we have died meanwhile.
        script += &format!("echo {READY} 1<>{EVENTS} && ");
        // A container's first process must stay, to reap orphans. Bubblewrap has its own.
        script += if container_user.is_some() { "\"$@\"; exit" } else { "exec -- \"$@\"" };
        let command = ["/bin/bash", "-c", &script, "sandbox"]
            .map(String::from)
            .into_iter()
            .chain(job.command.iter().cloned())
            .collect();
        Ok(Self { folder, events, mounts, scratch, variables, command })
    }
}

pub fn room_for(tree: &Tree) -> u64 {
    tree.files().map(|(_, file)| file.bytes().len() as u64 + 4096).sum()
}

/// Before Linux 5.14 the limit would count all of the user's processes, and a busy user could start nothing.
pub fn counts_processes_by_namespace() -> bool {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    release.split(['.', '-']).take(2).map(|part| part.parse().unwrap_or(0)).collect::<Vec<u32>>() >= vec![5, 14]
}

/// What every command in this image finds set.
pub fn variables_of(image: &Image) -> Vec<(String, String)> {
    let path = [image.path.join(":"), format!("{BASE}/bin:/bin")].join(":");
    let fixed = [
        ("PATH", path.trim_start_matches(':')),
        ("HOME", HOME),
        ("USER", "user"),
        ("LANG", "C.UTF-8"),
        ("TZ", "UTC"),
        ("TERM", "dumb"),
        ("PAGER", "cat"),
        ("GIT_CONFIG_SYSTEM", "/etc/gitconfig"),
    ];
    let fixed = fixed.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
    fixed.chain(image.variables.iter().cloned()).collect()
}

fn variables(job: &Job) -> Vec<(String, String)> {
    let terminal = std::env::var("TERM").ok().filter(|_| job.streams == Streams::Terminal);
    let terminal = terminal.map(|kind| ("TERM".to_owned(), kind));
    variables_of(job.image).into_iter().chain(terminal).chain(job.variables.iter().cloned()).collect()
}

/// The files of `/etc`.
pub fn settings((user, group): (u32, u32), network: bool) -> [(&'static str, String); 6] {
    let others = "root:x:0:0::/:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n";
    [
        ("hosts", format!("127.0.0.1 localhost {HOST_NAME}\n::1 localhost ip6-localhost\n")),
        // In a container, the workspace's folder belongs to root.
        ("gitconfig", "[safe]\ndirectory = *\n".to_owned()),
        ("host.conf", "multi on\n".to_owned()),
        ("passwd", format!("user:x:{user}:{group}::{HOME}:/bin/bash\n{others}")),
        ("group", format!("user:x:{group}:\nroot:x:0:\nnogroup:x:65534:\n")),
        ("nsswitch.conf", format!("passwd: files\ngroup: files\nhosts: files{}\n", if network { " dns" } else { "" })),
    ]
}

fn write_settings(
    folder: &Path,
    user: (u32, u32),
    network: bool,
    variables: &mut Vec<(String, String)>,
) -> std::io::Result<()> {
    fs::create_dir(folder)?;
    settings(user, network).iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    if !network {
        return Ok(());
    }
    fs::write(folder.join("resolv.conf"), fs::read("/etc/resolv.conf").unwrap_or_default())?;
    if let Some(bundle) = certificate_bundle() {
        fs::write(folder.join("certificates.pem"), fs::read(bundle)?)?;
        variables.extend(
            ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"].map(|name| (name.to_owned(), "/etc/certificates.pem".to_owned())),
        );
    }
    for name in ["http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"] {
        let proxy = std::env::var(name).ok().map(|value| without_credentials(&value));
        variables.extend(proxy.filter(|value| !value.contains('@')).map(|value| (name.to_owned(), value)));
    }
    Ok(())
}

/// A named pipe that we hold open both ways, so that writers come and go without ending it.
fn open_pipe(path: &Path) -> Result<fs::File> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the string outlives the call.
    if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
        return Err(std::io::Error::last_os_error().into());
    }
    super::unprivileged::give(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
    Ok(fs::File::options().read(true).write(true).open(path)?)
}
