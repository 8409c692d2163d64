//! What a tracer is told of its sandbox.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::sandbox::job::Job;
use crate::sandbox::layout::{EMPTY_FILE, Layout};
use crate::sandbox::system::system_links;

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
        let root = layout.folder().join("root");
        let place = |on_host: &Path, in_sandbox: &str, is_writable| Place {
            on_host: on_host.to_owned(),
            in_sandbox: in_sandbox.into(),
            is_writable,
            max_bytes: None,
        };
        let mut places = vec![place(&root, "/", false), place(Path::new("/proc"), "/proc", false)];
        for mount in &layout.mounts {
            let on_host = fs_err::canonicalize(&mount.source)?;
            places.push(Place { max_bytes: mount.max_bytes, ..place(&on_host, &mount.target, mount.writable) });
        }
        for (index, tmpfs) in layout.tmpfs_mounts.iter().enumerate() {
            let folder = layout.folder().join(format!("writable-{index}"));
            fs::create_dir(&folder)?;
            places.push(Place { max_bytes: Some(tmpfs.max_bytes), ..place(&folder, tmpfs.target, true) });
        }

        // These are there only so that the folders above them exist, and can be listed.
        let in_root = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
        for place in &places {
            fs::create_dir_all(in_root(&place.in_sandbox))?;
        }
        let device_links = DEVICE_LINKS.map(|(link, target)| (link, target.to_owned()));
        for (link, target) in system_links().into_iter().chain(device_links) {
            let link = in_root(Path::new(link));
            fs::create_dir_all(link.parent().unwrap_or(&root))?;
            symlink(target, link)?;
        }
        for device in DEVICES.into_iter().filter(|device| Path::new(device).exists()) {
            fs::write(in_root(Path::new(device)), "")?;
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
