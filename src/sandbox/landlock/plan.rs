//! What a tracer is told of its sandbox.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::sandbox::job::Job;
use crate::sandbox::layout::{EMPTY_FILE, Layout};
use crate::sandbox::on_disk::FoldersOnDisk;

/// The host's devices that a command may use.
pub const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: [(&str, &str); 4] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// One of them is at `/`.
    pub places: Vec<Place>,
    /// The paths, as the command sees them, of the files that appear empty.
    pub hidden: Vec<PathBuf>,
    pub empty_file: PathBuf,
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub has_network: bool,
    pub max_processes: usize,
}

/// A folder or device of the host, and where the command finds it. It stands for a mount.
#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    pub on_host: PathBuf,
    pub in_sandbox: PathBuf,
    pub is_writable: bool,
    pub max_bytes: Option<u64>,
}

impl Plan {
    /// Also makes, in the layout's folder, the sandbox's root and the folders that would otherwise be in memory.
    pub fn create(job: &Job, layout: &Layout) -> Result<Self> {
        let folders = FoldersOnDisk::create(layout)?;
        let place = |on_host: &Path, in_sandbox: &str, is_writable| Place {
            on_host: on_host.to_owned(),
            in_sandbox: in_sandbox.into(),
            is_writable,
            max_bytes: None,
        };
        let mut places = vec![place(&folders.root, "/", false), place(Path::new("/proc"), "/proc", false)];
        for mount in &folders.mounts {
            places.push(Place { max_bytes: mount.max_bytes, ..place(&mount.source, &mount.target, mount.writable) });
        }
        for (link, target) in DEVICE_LINKS {
            folders.add_link(link, target)?;
        }
        for device in DEVICES.into_iter().filter(|device| Path::new(device).exists()) {
            fs::write(folders.in_root(device), "")?;
            places.push(place(Path::new(device), device, false));
        }
        Ok(Self {
            places,
            hidden: job.image.hidden.iter().map(PathBuf::from).collect(),
            empty_file: layout.folder().join(EMPTY_FILE),
            command: layout.command.clone(),
            variables: layout.variables.clone(),
            has_network: job.network,
            max_processes: job.limits.processes as usize,
        })
    }

    pub fn read(path: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&fs_err::read(path)?)?)
    }
}
