//! The file system as a command sees it: translates its paths to the host's, and back.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::plan::{Place, Plan};

/// The kernel follows as many links in one path.
const MAX_LINKS: usize = 40;

/// What the view must know of the processes in order to show `/proc`.
pub trait Processes {
    /// The process that is making the call.
    fn caller(&self) -> i32;
    /// Whether a process or thread belongs to the sandbox.
    fn is_own(&self, id: i32) -> bool;
    /// The path, in the sandbox, of the program that a process runs.
    fn program_of(&self, id: i32) -> Option<PathBuf>;
}

/// Where a path leads.
#[derive(Debug)]
pub struct Resolved {
    /// The path in the sandbox, with no link or `..` in it.
    pub in_sandbox: PathBuf,
    pub on_host: PathBuf,
    pub is_writable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LastLink {
    Follow,
    Keep,
}

pub struct FileView {
    /// Those with the longest paths in the sandbox come first.
    places: Vec<Place>,
    /// Where the hidden files really are.
    hidden_on_host: Vec<PathBuf>,
    empty_file: PathBuf,
}

impl FileView {
    pub fn new(plan: &Plan) -> Self {
        let mut places = plan.places.clone();
        places.sort_by_key(|place| std::cmp::Reverse(place.in_sandbox.as_os_str().len()));
        let mut view = Self { places, hidden_on_host: Vec::new(), empty_file: plan.empty_file.clone() };
        view.hidden_on_host = plan.hidden.iter().map(|path| view.locate(path.clone()).on_host).collect();
        view
    }

    pub fn hidden_on_host(&self) -> &[PathBuf] {
        &self.hidden_on_host
    }

    /// The place that holds a path of the host, if the command sees that path at all.
    pub fn place_of(&self, on_host: &Path) -> Option<&Place> {
        let holding = self.places.iter().filter(|place| on_host.starts_with(&place.on_host));
        holding.max_by_key(|place| place.on_host.as_os_str().len())
    }

    pub fn in_sandbox(&self, on_host: &Path) -> Option<PathBuf> {
        let place = self.place_of(on_host)?;
        Some(joined(&place.in_sandbox, on_host.strip_prefix(&place.on_host).ok()?))
    }

    /// `in_sandbox` must be absolute, with no link or `..` in it.
    fn locate(&self, in_sandbox: PathBuf) -> Resolved {
        let place = self.places.iter().find(|place| in_sandbox.starts_with(&place.in_sandbox));
        let place = place.expect("one place is at the root");
        let mut on_host = joined(&place.on_host, in_sandbox.strip_prefix(&place.in_sandbox).unwrap_or(&in_sandbox));
        // The host's table of mounts would show where the cache and the gym are.
        let lists_mounts =
            on_host.starts_with("/proc") && (on_host.ends_with("mountinfo") || on_host.ends_with("mounts"));
        if lists_mounts || self.hidden_on_host.contains(&on_host) {
            on_host.clone_from(&self.empty_file);
        }
        Resolved { in_sandbox, on_host, is_writable: place.is_writable }
    }

    /// Walks a path name by name from the folder `start`, as the kernel would if the places were mounted.
    pub fn resolve(
        &self,
        start: PathBuf,
        path: &Path,
        last_link: LastLink,
        processes: &dyn Processes,
    ) -> Result<Resolved, Errno> {
        let mut current = if path.is_absolute() { PathBuf::from("/") } else { start };
        let mut pending = names_in(path);
        let mut links_followed = 0;
        while let Some(name) = pending.pop_front() {
            if name == ".." {
                // The kernel goes up only from a folder that exists.
                self.locate(current.clone()).on_host.join(".").metadata().map_err(errno_of)?;
                current.pop();
                continue;
            }
            current.push(&name);
            if process_id_of(&current).is_some_and(|id| !processes.is_own(id)) {
                return Err(Errno::NOENT);
            }
            if pending.is_empty() && last_link == LastLink::Keep {
                break;
            }
            // The kernel follows a link in `/proc` to a pipe or a deleted file, which has no path.
            let target = self.link_target(&current, processes).filter(|target| {
                !current.starts_with("/proc") || !(target.as_os_str().as_bytes().contains(&b':') || is_deleted(target))
            });
            let Some(target) = target else { continue };
            links_followed += 1;
            if links_followed > MAX_LINKS {
                return Err(Errno::LOOP);
            }
            current.pop();
            if target.is_absolute() {
                current = PathBuf::from("/");
            }
            for name in names_in(&target).into_iter().rev() {
                pending.push_front(name);
            }
        }
        Ok(self.locate(current))
    }

    /// What the command should be told that a link points to. `None` if the path is no link.
    pub fn link_target(&self, in_sandbox: &Path, processes: &dyn Processes) -> Option<PathBuf> {
        if in_sandbox == Path::new("/proc/self") || in_sandbox == Path::new("/proc/thread-self") {
            return Some(processes.caller().to_string().into());
        }
        let owner = in_sandbox.parent().and_then(process_id_of);
        if let Some(id) = owner.filter(|_| in_sandbox.ends_with("exe")) {
            return processes.program_of(id);
        }
        let target = self.locate(in_sandbox.to_owned()).on_host.read_link().ok()?;
        if !in_sandbox.starts_with("/proc") || !target.is_absolute() || target == Path::new("/") {
            return Some(target);
        }
        // A file outside, such as one that the user sends the output to, is described as a pipe would be.
        Some(self.in_sandbox(&target).unwrap_or_else(|| "outside:[0]".into()))
    }
}

/// The 12 of `/proc/12`.
fn process_id_of(path: &Path) -> Option<i32> {
    path.to_str()?.strip_prefix("/proc/")?.parse().ok()
}

fn is_deleted(target: &Path) -> bool {
    target.as_os_str().as_bytes().ends_with(b" (deleted)")
}

fn names_in(path: &Path) -> VecDeque<OsString> {
    let names = path.as_os_str().as_bytes().split(|byte| *byte == b'/');
    names.filter(|name| !matches!(name, [] | [b'.'])).map(|name| OsStr::from_bytes(name).to_owned()).collect()
}

/// Unlike `Path::join`, this adds no slash for an empty `rest`.
fn joined(start: &Path, rest: &Path) -> PathBuf {
    if rest.as_os_str().is_empty() { start.to_owned() } else { start.join(rest) }
}

pub fn errno_of(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    struct OnlyUs;

    impl Processes for OnlyUs {
        fn caller(&self) -> i32 {
            std::process::id() as i32
        }
        fn is_own(&self, id: i32) -> bool {
            id == self.caller()
        }
        fn program_of(&self, _: i32) -> Option<PathBuf> {
            Some("/opt/tool/run".into())
        }
    }

    #[test]
    fn links_and_dots_are_resolved_within_the_sandbox() {
        let host = tempfile::tempdir().unwrap();
        let on_host = |path: &str| host.path().join(path);
        for folder in ["root/opt/tool", "tool", "work"] {
            std::fs::create_dir_all(on_host(folder)).unwrap();
        }
        symlink("/opt/tool", on_host("work/absolute")).unwrap();
        symlink("../../../../etc", on_host("work/upwards")).unwrap();
        symlink("round", on_host("work/round")).unwrap();
        let place = |on_host, in_sandbox: &str| Place {
            on_host,
            in_sandbox: in_sandbox.into(),
            is_writable: false,
            max_bytes: None,
        };
        let view = FileView::new(&Plan {
            places: vec![
                place(on_host("root"), "/"),
                place(on_host("tool"), "/opt/tool"),
                place(on_host("work"), "/workspace"),
                place("/proc".into(), "/proc"),
            ],
            hidden: vec!["/opt/tool/answer".into()],
            empty_file: on_host("empty"),
            command: Vec::new(),
            variables: Vec::new(),
            has_network: false,
            max_processes: 1,
        });
        let resolve = |path: &str, last_link| {
            view.resolve("/workspace".into(), Path::new(path), last_link, &OnlyUs).map(|resolved| resolved.on_host)
        };
        assert_eq!(resolve("absolute/a", LastLink::Keep), Ok(on_host("tool/a")));
        assert_eq!(resolve("absolute", LastLink::Keep), Ok(on_host("work/absolute")));
        assert_eq!(resolve("absolute/..", LastLink::Follow), Ok(on_host("root/opt")));
        assert_eq!(resolve("upwards/passwd", LastLink::Follow), Ok(on_host("root/etc/passwd")));
        assert_eq!(resolve("absolute/answer", LastLink::Follow), Ok(on_host("empty")));
        assert_eq!(resolve("/proc/self/exe", LastLink::Follow), Ok(on_host("tool/run")));
        assert_eq!(resolve("/proc/1/cmdline", LastLink::Follow), Err(Errno::NOENT));
        assert_eq!(resolve("absent/../absolute", LastLink::Follow), Err(Errno::NOENT));
        assert_eq!(resolve("round", LastLink::Follow), Err(Errno::LOOP));
    }
}
