//! One system call that the tracer has to decide on, and the decisions that it can make.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::file_view::{FileView, LastLink, Resolved};
use super::plan::Plan;
use super::threads::{Threads, ThreadsSeenBy};
use super::tracee::Tracee;

pub struct Call<'a> {
    pub number: i64,
    pub arguments: [u64; 6],
    pub tracee: Tracee,
    pub threads: &'a Threads,
    pub view: &'a FileView,
    pub plan: &'a Plan,
}

/// What becomes of a call that does not fail at once.
pub enum Decision {
    /// The kernel carries it out as it is.
    Allow,
    /// The tracer has dealt with it, and this is its result.
    Answer(u64),
    /// The kernel carries it out with other values for some arguments, given by their positions.
    Rewrite(Vec<(usize, Value)>),
    /// Like `Rewrite`, for an `execve`.
    Exec(Vec<(usize, Value)>, Program),
}

/// What an argument points to.
pub enum Value {
    Path(PathBuf),
    /// A list of texts, as `argv` is.
    List(Vec<Word>),
}

pub enum Word {
    /// The address of a text that the caller has.
    Theirs(u64),
    Ours(PathBuf),
}

/// What a process runs.
#[derive(Clone, Default)]
pub struct Program {
    pub in_sandbox: PathBuf,
    /// Whether the kernel was given the dynamic loader, with the program as its first argument.
    pub is_run_by_loader: bool,
}

/// Where a call has a path, and how the kernel would read it.
#[derive(Clone, Copy)]
pub struct PathArgument {
    /// The position of the descriptor of the folder that a relative path starts from, if the call has one.
    pub folder: Option<usize>,
    pub path: usize,
    pub last_link: LastLink,
}

impl PathArgument {
    /// A path that starts from the working folder.
    pub const fn plain(path: usize, last_link: LastLink) -> Self {
        Self { folder: None, path, last_link }
    }

    /// A path that follows the descriptor of its folder, as in `openat`.
    pub const fn at(path: usize, last_link: LastLink) -> Self {
        Self { folder: Some(path - 1), path, last_link }
    }
}

impl Call<'_> {
    /// An argument that C declares as an `int`. The upper half of its register may hold anything.
    pub fn int(&self, position: usize) -> i32 {
        self.arguments[position] as i32
    }

    pub fn has_flag(&self, position: usize, flag: i32) -> bool {
        self.int(position) & flag != 0
    }

    /// How a link is treated by a call whose flags may hold `AT_SYMLINK_NOFOLLOW`.
    pub fn last_link_by_flags(&self, position: usize) -> LastLink {
        if self.has_flag(position, libc::AT_SYMLINK_NOFOLLOW) { LastLink::Keep } else { LastLink::Follow }
    }

    pub fn processes(&self) -> ThreadsSeenBy<'_> {
        ThreadsSeenBy { threads: self.threads, caller: self.tracee }
    }

    /// `None` if the path is empty or null, by which some calls mean the descriptor itself.
    pub fn resolve(&self, argument: PathArgument) -> Result<Option<Resolved>, Errno> {
        if self.arguments[argument.path] == 0 {
            return Ok(None);
        }
        let path = self.tracee.read_path(self.arguments[argument.path])?;
        if path.as_os_str().is_empty() {
            return Ok(None);
        }
        let folder = argument.folder.map_or(libc::AT_FDCWD, |position| self.int(position));
        // With such an ending, a path must be a folder's. The kernel sees to that, if the host's path has the same.
        let ending = ["/", "/."].into_iter().find(|ending| path.as_os_str().as_bytes().ends_with(ending.as_bytes()));
        let last_link = if ending.is_some() { LastLink::Follow } else { argument.last_link };
        let mut resolved = self.resolve_from(folder, &path, last_link)?;
        resolved.on_host.as_mut_os_string().push(ending.unwrap_or_default());
        Ok(Some(resolved))
    }

    pub fn resolve_from(&self, folder: i32, path: &Path, last_link: LastLink) -> Result<Resolved, Errno> {
        let start = if path.is_absolute() { PathBuf::new() } else { self.folder_in_sandbox(folder)? };
        self.view.resolve(start, path, last_link, &self.processes())
    }

    pub fn folder_in_sandbox(&self, descriptor: i32) -> Result<PathBuf, Errno> {
        let on_host = self.tracee.descriptor_link(descriptor).read_link().map_err(|_| Errno::BADF)?;
        self.view.in_sandbox(&on_host).ok_or(Errno::NOENT)
    }
}
