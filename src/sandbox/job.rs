//! Describes a command to run in a sandbox: what it sees, what it may do, and for how long.

use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::record::Limits;
use crate::tree::Tree;

/// Where the tree appears. The path is the same for every tree, since test ids can hold it.
pub const WORKSPACE: &str = "/workspace";
/// Where a job's `files` appear.
pub const INPUT: &str = "/run/job";
/// A named pipe. Each line written to it is an event, which reaches the job's watcher.
pub const EVENTS: &str = "/run/job/events";
/// Where a job's `output` folder appears.
pub const OUTPUT: &str = "/out";

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(600);

/// The read-only software that a command sees.
#[derive(Clone, Debug)]
pub struct Image {
    /// The folder of the cache that holds the shell, its tools and the C library.
    pub base: PathBuf,
    /// Further folders of the cache, and where each appears.
    pub mounts: Vec<(PathBuf, String)>,
    /// Folders that are searched for programs before the base.
    pub path: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// Files within the mounts that appear empty.
    pub hidden: Vec<String>,
}

impl Image {
    /// An image with nothing but the base.
    pub fn bare(base: PathBuf) -> Self {
        Self { base, mounts: Vec::new(), path: Vec::new(), variables: Vec::new(), hidden: Vec::new() }
    }
}

/// What a command finds at `WORKSPACE`.
#[derive(Clone, Copy)]
pub enum Workspace<'a> {
    /// A private copy of a tree, gone when the command ends.
    Fresh(&'a Tree),
    /// A folder of the host, changed in place.
    Folder(&'a Path),
}

/// What a command's standard streams are connected to.
#[derive(Clone, Copy, PartialEq)]
pub enum Streams {
    /// There is no input, and the output goes to `Finished::log`.
    Captured,
    /// The command shares our own streams.
    Inherited,
    /// The command gets a terminal of its own, which is relayed to ours.
    Terminal,
}

/// Is called with each event. If it returns a duration, the next event must come within that time.
pub type Watcher<'a> = &'a mut dyn FnMut(&[u8]) -> Option<Duration>;

/// A folder of the host that two jobs see at the same path.
#[derive(Clone, Copy)]
pub struct SharedFolder<'a> {
    pub on_host: &'a Path,
    pub in_sandbox: &'static str,
    /// Whether what it holds counts against this job's disk limit.
    pub is_limited: bool,
}

/// One command to run in a sandbox.
#[derive(Clone)]
pub struct Job<'a> {
    pub image: &'a Image,
    pub workspace: Workspace<'a>,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Environment variables, which override the image's.
    pub variables: Vec<(String, String)>,
    /// The names and contents of read-only files to put in `INPUT`.
    pub files: Vec<(String, Vec<u8>)>,
    /// A folder of the host that appears, writable, at `OUTPUT`.
    pub output: Option<&'a Path>,
    /// A folder whose subfolders `tmp` and `home` serve as `/tmp` and the home folder, which then outlive the job.
    pub persistent_folder: Option<&'a Path>,
    /// One more empty folder in memory. It is a mount point, so the command cannot rename or replace it.
    pub fixed_folder: Option<&'static str>,
    /// A writable folder of the host that another job has too.
    pub shared_folder: Option<SharedFolder<'a>>,
    /// The standard input of a job whose output is captured.
    pub input: Option<BorrowedFd<'a>>,
    /// Is called often. When it returns true, the job ends as if its time were up.
    pub should_stop: Option<&'a dyn Fn() -> bool>,
    /// Whether the network is reachable. Only package builds get it, and never anything that a solver wrote.
    pub network: bool,
    /// Whether the command may make user namespaces. Only a preloaded runner may, since it runs nothing of a
    /// solver's outside the sandboxes that it makes.
    pub(crate) makes_sandboxes: bool,
    /// Whether the job's writable folders belong to the sandbox's user already.
    pub owns_its_folders: bool,
    pub streams: Streams,
    pub limits: Limits,
    /// How long the command may run, not counting the sandbox's set-up.
    pub time_limit: Option<Duration>,
    /// How long the command may run before its first event.
    pub first_event_limit: Option<Duration>,
    /// Whether its time limits leave out the time that it waits for a processor.
    pub discounts_load: bool,
}

impl<'a> Job<'a> {
    /// A job with no network, captured output and the default limits.
    pub fn new(
        image: &'a Image,
        workspace: Workspace<'a>,
        command: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            image,
            workspace,
            command: command.into_iter().map(Into::into).collect(),
            variables: Vec::new(),
            files: Vec::new(),
            output: None,
            persistent_folder: None,
            fixed_folder: None,
            shared_folder: None,
            input: None,
            should_stop: None,
            network: false,
            makes_sandboxes: false,
            owns_its_folders: false,
            streams: Streams::Captured,
            limits: Limits::default(),
            time_limit: Some(DEFAULT_TIME_LIMIT),
            first_event_limit: None,
            discounts_load: false,
        }
    }
}

pub fn bytes_in_mib(mebibytes: u32) -> u64 {
    u64::from(mebibytes) << 20
}
