//! A runner that is loaded once, and forks into a new sandbox for each job.
//!
//! It lives in a sandbox itself, and never sees a job: we hand it descriptors, which only its fork reads. The fork takes
//! new namespaces of every kind and empty writable folders, so one job leaves nothing for the next. A runner serves one job
//! at a time, and is ended after any job that did not end by itself.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufWriter, Read, Seek};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::cgroup::Cgroup;
use super::stage::{self, Stage};
use super::supervise::{self, Process, Running};
use super::{Backend, End, Finished, Image, Job, Sandbox, WORKSPACE, Watcher, Workspace, limit_shown, unprivileged};
use crate::record::{Digest, Limits};
use crate::tree::{Tree, archive};

const LOADING_TIME: Duration = Duration::from_secs(120);
/// Each holds an interpreter, a tree and a few descriptors.
const MOST_IDLE: usize = 32;

/// How to start a runner. Every fork can read all of it, so it holds nothing that a solver may not see.
pub struct Preload {
    pub key: Digest,
    pub tree: Tree,
    pub command: Vec<String>,
    pub files: Vec<(String, Vec<u8>)>,
}

/// Idle runners, the most recently used last.
#[derive(Default)]
pub struct Pool(Mutex<VecDeque<(Digest, Loaded)>>);

struct Loaded {
    _running: Running,
    control: UnixStream,
    _cgroup: Option<Cgroup>,
    _stage: Stage,
    /// A sandbox dies with the thread that started it, so that thread waits until this is dropped.
    _parent: mpsc::Sender<()>,
    status: Option<i32>,
}

impl Process for Loaded {
    fn exit_signal(&self) -> RawFd {
        self.control.as_raw_fd()
    }

    fn status(&mut self) -> Result<Option<i32>> {
        if self.status.is_none() && supervise::readable([self.control.as_raw_fd()], 0) == [true] {
            let mut status = [0];
            self.control.read_exact(&mut status).context("the preloaded runner has died")?;
            self.status = Some(status[0].into());
        }
        Ok(self.status)
    }
}

impl Sandbox {
    pub fn can_preload(&self) -> bool {
        matches!(self.backend, Backend::Bubblewrap(..))
    }

    /// As `watch`, for a job on a fresh tree whose command the runner knows how to stand in for.
    pub fn watch_preloaded(&self, preload: &Preload, job: &Job, watcher: Watcher) -> Result<Finished> {
        let (Pool(pool), Workspace::Fresh(tree)) = (&self.preloaded, job.workspace) else {
            return self.watch(job, watcher);
        };
        let idle = {
            let mut pool = pool.lock().expect("no holder panics");
            pool.iter().rposition(|(key, _)| *key == preload.key).and_then(|place| pool.remove(place))
        };
        let mut loaded = idle.map_or_else(|| self.load(preload, job.image, job.limits), |(_, loaded)| Ok(loaded))?;
        let cgroup = self.cgroup(&job.limits)?;
        let ((events, events_end), (output, output_end)) = (std::io::pipe()?, std::io::pipe()?);
        [events_end.as_fd(), output_end.as_fd()].into_iter().try_for_each(unprivileged::give_stream)?;
        let order = in_memory(|file| Ok(serde_json::to_writer(file, &order_for(job, tree, cgroup.is_some()))?))?;
        let packed = in_memory(|file| archive::write_tar(tree, file))?;
        let doors = cgroup.iter().map(Cgroup::doors).collect::<std::io::Result<Vec<_>>>()?;
        let own = [order.as_raw_fd(), packed.as_raw_fd(), output_end.as_raw_fd(), events_end.as_raw_fd()];
        send(&loaded.control, &Vec::from_iter(own.into_iter().chain(doors.iter().flatten().map(File::as_raw_fd))))?;
        drop((order, packed, output_end));

        let [events, output] = [events, output].map(|reader| File::from(OwnedFd::from(reader)));
        let finished = supervise::follow(&mut loaded, job, (&events, Some(output)), None, watcher);
        if finished.as_ref().is_ok_and(|finished| matches!(finished.end, End::Exited(_))) {
            let mut pool = pool.lock().expect("no holder panics");
            pool.push_back((preload.key, Loaded { status: None, ..loaded }));
            let excess = pool.len().saturating_sub(MOST_IDLE);
            pool.drain(..excess);
        } else {
            drop(loaded);
        }
        let finished = finished?;
        Ok(Finished {
            limit: cgroup.and_then(|cgroup| cgroup.limit_reached()).or_else(|| limit_shown(&finished)),
            ..finished
        })
    }

    fn load(&self, preload: &Preload, image: &Image, limits: Limits) -> Result<Loaded> {
        let Backend::Bubblewrap(bubblewrap, _) = &self.backend else {
            anyhow::bail!("only bubblewrap can preload a runner")
        };
        let mut job = Job::new(image, Workspace::Fresh(&preload.tree), &preload.command);
        (job.files, job.limits, job.makes_sandboxes) = (preload.files.clone(), limits, true);
        let (stage, cgroup) = (Stage::set(&self.cache, &job, None, self.has_cgroups())?, self.cgroup(&limits)?);
        let (mut command, (mut control, other_end)) =
            (bubblewrap.command(&job, &stage, cgroup.as_ref())?, UnixStream::pair()?);
        command.stdin(OwnedFd::from(other_end)).stdout(Stdio::null()).stderr(Stdio::null());
        let ((started, start), (parent, until_dropped)) = (mpsc::channel(), mpsc::channel::<()>());
        std::thread::Builder::new().spawn(move || {
            let _ = started.send(Running::start(command, false));
            let _ = until_dropped.recv();
        })?;
        let running = start.recv()??;
        control.set_read_timeout(Some(LOADING_TIME))?;
        control.read_exact(&mut [0]).context("the runner could not be loaded ahead")?;
        Ok(Loaded { _running: running, control, _cgroup: cgroup, _stage: stage, _parent: parent, status: None })
    }
}

/// What a stage would set up for the job.
fn order_for(job: &Job, tree: &Tree, has_cgroup: bool) -> serde_json::Value {
    let room = u64::from(job.limits.disk_mib) << 20;
    let limits = [
        (true, libc::RLIMIT_FSIZE, room),
        (!has_cgroup, libc::RLIMIT_DATA, u64::from(job.limits.memory_mib) << 20),
        (!has_cgroup && stage::counts_processes_by_namespace(), libc::RLIMIT_NPROC, job.limits.processes.into()),
    ];
    json!({
        "command": job.command,
        "variables": job.variables,
        "files": Vec::from_iter(job.files.iter().map(|(name, bytes)| (name, String::from_utf8_lossy(bytes)))),
        "folders": [("/dev/shm", room), ("/tmp", room), (stage::HOME, room), (WORKSPACE, room + stage::room_for(tree))],
        "limits": Vec::from_iter(limits.into_iter().filter(|(applies, ..)| *applies).map(|(_, resource, most)| (resource, most))),
    })
}

fn in_memory(fill: impl FnOnce(BufWriter<&File>) -> std::io::Result<()>) -> Result<File> {
    // SAFETY: on success the call returns a descriptor that nothing else owns.
    let mut file = unsafe {
        let descriptor = libc::memfd_create(c"job".as_ptr(), libc::MFD_CLOEXEC);
        ensure!(descriptor >= 0, "cannot make a file in memory: {}", std::io::Error::last_os_error());
        File::from_raw_fd(descriptor)
    };
    fill(BufWriter::with_capacity(1 << 16, &file))?;
    file.rewind()?;
    Ok(file)
}

fn send(socket: &UnixStream, descriptors: &[RawFd]) -> Result<()> {
    let (mut byte, mut room, length) = ([0u8], [0u64; 16], size_of_val(descriptors) as u32);
    let mut data = libc::iovec { iov_base: byte.as_mut_ptr().cast(), iov_len: 1 };
    // SAFETY: the buffers outlive the call, and `room` is aligned for a header and checked to hold the descriptors.
    let sent = unsafe {
        ensure!(libc::CMSG_SPACE(length) as usize <= size_of_val(&room), "too many descriptors");
        let mut message: libc::msghdr = std::mem::zeroed();
        (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
        (message.msg_control, message.msg_controllen) = (room.as_mut_ptr().cast(), libc::CMSG_SPACE(length) as _);
        let header = &mut *libc::CMSG_FIRSTHDR(&message);
        (header.cmsg_level, header.cmsg_type, header.cmsg_len) =
            (libc::SOL_SOCKET, libc::SCM_RIGHTS, libc::CMSG_LEN(length) as _);
        std::ptr::copy_nonoverlapping(
            descriptors.as_ptr(),
            libc::CMSG_DATA(libc::CMSG_FIRSTHDR(&message)).cast(),
            descriptors.len(),
        );
        libc::sendmsg(socket.as_raw_fd(), &message, libc::MSG_NOSIGNAL)
    };
    ensure!(sent == 1, "the preloaded runner has died: {}", std::io::Error::last_os_error());
    Ok(())
}
