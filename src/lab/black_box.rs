//! Runs a black-box suite: its checks in one sandbox, and its driver with the patched project in another.
//!
//! The two meet at one socket. The Python code is in `black-box/`.

use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};
use serde_json::json;

use super::listener::Listener;
use super::run_options::RunOptions;
use super::test_run::TestRun;
use crate::error::bad_input;
use crate::language::{Invocation, Language, Selection};
use crate::machine::Machine;
use crate::record::{BLACK_BOX_FOLDER, CHECKS_FILE, Environment, Limit, SuiteFiles};
use crate::sandbox::{EVENTS, Finished, INPUT, Image, Job, OUTPUT, SharedFolder, WORKSPACE, Workspace, give_folder};
use crate::source::pypi::Runtime;
use crate::store::files;
use crate::text::pattern;
use crate::tree::Tree;

static LIBRARY: Dir = include_dir!("$CARGO_MANIFEST_DIR/black-box");

/// Where the checks' interpreter appears. It is in both sandboxes, since the launcher needs it too.
pub const CHECKS_RUNTIME: &str = "/opt/checks";
/// Where the folder with the socket appears in the driver's sandbox.
const SOCKET_FOLDER: &str = "/run/checks";
/// The folder that the driver and the checks both see.
const SCRATCH_FOLDER: &str = "/tmp/files";
/// In place of a socket's path, this says that the standard input is the socket, and is connected already.
const CONNECTED_INPUT: &str = "-";

/// How one side reaches the other.
struct Meeting<'a> {
    /// Holds the socket that the checks listen on. Where there is an `input`, it is the scratch folder instead.
    folder: &'a Path,
    /// This side's end of a pair of sockets, for a sandbox in which nothing can listen.
    input: Option<OwnedFd>,
}

impl Meeting<'_> {
    fn socket_in(&self, folder: &str) -> String {
        if self.input.is_some() { CONNECTED_INPUT.to_owned() } else { format!("{folder}/socket") }
    }
}

/// Installs the checks' interpreter, and returns its folder.
pub fn install_runtime(machine: &Machine) -> Result<PathBuf> {
    Ok(Runtime::default_version(machine)?.prefix)
}

/// One file of attacks on a kind of weakness.
pub struct AttackFamily {
    name: &'static str,
    pub code: &'static str,
}

impl AttackFamily {
    /// Its path among a suite's files.
    pub fn path(&self) -> String {
        format!("{BLACK_BOX_FOLDER}families/{}.py", self.name)
    }

    /// Its opening docstring, which shows how it is used.
    pub fn description(&self) -> &'static str {
        self.code.split("\"\"\"").nth(1).unwrap_or_default().trim()
    }
}

/// The attack families that come with the program.
pub fn families() -> impl Iterator<Item = AttackFamily> {
    let files = LIBRARY.get_dir("families").into_iter().flat_map(Dir::files);
    files.filter_map(|file| {
        let name = file.path().file_name()?.to_str()?.strip_suffix(".py")?;
        Some(AttackFamily { name, code: file.contents_utf8()? })
    })
}

/// A suite together with the families that its checks import. A case keeps its own copy of each, so that no later
/// release changes what the case's checks demand.
pub fn with_families(suite: &SuiteFiles) -> SuiteFiles {
    let mut files = suite.clone();
    let checks = suite.get(CHECKS_FILE).map_or("", String::as_str);
    // Such as `from families.markup import Text`, or `from families import markup, redirect`.
    let imports = pattern!(r"(?m)^\s*(?:from|import) families\b(?:[^(\n]*\([^)]*\)|.*)");
    let import_lines: String = imports.find_iter(checks).map(|line| format!("{}\n", line.as_str())).collect();
    for family in families() {
        if pattern!(r"\w+").find_iter(&import_lines).any(|word| word.as_str() == family.name) {
            files.entry(family.path()).or_insert_with(|| family.code.to_owned());
        }
    }
    files
}

/// A tree with a black-box suite in it, parted into what each side may see.
pub struct Sides {
    /// The checks, with the code that runs them. `run_checks.py` is at the top.
    pub trusted: Tree,
    /// The suite's only file that joins the project.
    pub driver: Tree,
    /// The command that starts the driver. Its files include `launcher.py`.
    pub driver_invocation: Invocation,
}

impl Sides {
    pub fn of(language: &dyn Language, environment: &Environment, tree: &Tree) -> Result<Self> {
        let driver_path = driver_path(language, |path| tree.has(path))
            .map_err(|problem| bad_input(problem, "docs/aura.md describes a black-box suite's files"))?;
        let mut trusted = Tree::default();
        for (path, file) in tree.files().filter(|(path, _)| *path != driver_path) {
            if let Some(name) = path.strip_prefix(BLACK_BOX_FOLDER) {
                trusted.set(name, Some(file.clone()));
            }
        }
        let package_files = LIBRARY.get_dir("blackbox").into_iter().flat_map(Dir::files);
        for file in package_files.chain(LIBRARY.get_file("run_checks.py")) {
            trusted.write(&file.path().to_string_lossy(), file.contents());
        }

        let mut driver_invocation = language.driver_invocation(environment, tree, &driver_path);
        driver_invocation.files.push(("launcher.py".to_owned(), include_str!("../../black-box/launcher.py").into()));
        Ok(Self { trusted, driver: tree.filtered(|path| path == driver_path), driver_invocation })
    }

    /// The command that connects to the checks at `socket`, and starts the driver whenever they ask.
    pub fn launcher_command(&self, socket: &str) -> Vec<String> {
        // Isolated, it loads nothing that the project's variables or files name.
        let mut command = python_command(&["-I", &format!("{INPUT}/launcher.py")]);
        command.extend([socket.to_owned(), SCRATCH_FOLDER.to_owned()]);
        command.extend_from_slice(&self.driver_invocation.command);
        command
    }
}

/// The path of a suite's driver, or what is wrong if it has none or several.
pub fn driver_path(language: &dyn Language, suite_has: impl Fn(&str) -> bool) -> Result<String, String> {
    let candidates: Vec<String> =
        language.driver_names().iter().map(|name| format!("{BLACK_BOX_FOLDER}{name}")).collect();
    let found: Vec<&String> = candidates.iter().filter(|path| suite_has(path)).collect();
    match found[..] {
        [path] => Ok(path.clone()),
        _ => Err(format!("a black-box suite needs exactly one driver, at {}", candidates.join(" or "))),
    }
}

/// The command that runs the checks, from the folder that holds `Sides::trusted`.
pub fn checks_command(folder: &str, job_file: &str) -> Vec<String> {
    // A fixed hash keeps the order of a set the same, so that a seed replays a run.
    let mut command = ["env", "-i", "PATH=/bin", "PYTHONHASHSEED=0"].map(str::to_owned).to_vec();
    command.extend(python_command(&["-u", &format!("{folder}/run_checks.py"), job_file]));
    command
}

/// Starts the checks' interpreter, with no installed packages.
pub fn python_command(arguments: &[&str]) -> Vec<String> {
    let interpreter = format!("{CHECKS_RUNTIME}/bin/python");
    [&interpreter, "-S", "-B"].iter().chain(arguments).map(|word| word.to_string()).collect()
}

/// What `black-box/blackbox/runner.py` is told. Without a seed, it draws one.
pub fn job_of_checks(selection: &Selection, seed: Option<u64>, events: &str, socket: &str) -> Vec<u8> {
    let job = json!({"file": CHECKS_FILE, "seed": seed, "selection": selection, "events": events, "socket": socket});
    job.to_string().into_bytes()
}

/// All that one run of a black-box suite needs.
pub(super) struct BlackBoxRun<'a> {
    pub machine: &'a Machine,
    pub environment: &'a Environment,
    /// The project's own image.
    pub image: Image,
    /// The folder of the checks' interpreter.
    pub runtime: &'a Path,
    pub sides: Sides,
}

impl BlackBoxRun<'_> {
    /// `project_tree` must hold none of the suite's files.
    pub fn run(&self, project_tree: Tree, selection: &Selection, options: &RunOptions) -> Result<TestRun> {
        let socket_folder = self.machine.cache.scratch()?;
        // The driver's sandbox runs as another user when we are root, and has to find the socket.
        give_folder(socket_folder.path())?;
        let mut for_driver = Meeting { folder: socket_folder.path(), input: None };
        let mut for_checks = Meeting { folder: socket_folder.path(), input: None };
        if !self.machine.sandbox()?.has_loopback() {
            let (one, other) = socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
            for_driver.input = Some(one);
            for_checks.input = Some(other);
        }
        let tree = project_tree.overlaid_with(&self.sides.driver);
        let checks_have_ended = AtomicBool::new(false);
        let driver_never_started = AtomicBool::new(false);
        let span = tracing::Span::current();

        let _turn = self.machine.wait_for_turn(options.is_alone)?;
        let (run, driver) = std::thread::scope(|scope| {
            let driver = scope.spawn(|| {
                let finished = span.in_scope(|| self.run_driver(&tree, for_driver, &checks_have_ended));
                driver_never_started.store(finished.is_err(), Ordering::Relaxed);
                finished
            });
            let run = self.run_checks(for_checks, selection, options, &driver_never_started);
            checks_have_ended.store(true, Ordering::Relaxed);
            (run, driver.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        // The patch may have taken the permissions of its scratch folder away.
        let _ = files::remove(socket_folder.path());
        let mut run = run?;
        let driver = driver?;
        // Being stopped because the checks have ended looks like a time limit, and is none.
        if driver.limit != Some(Limit::Time) {
            run.limit = run.limit.or(driver.limit);
        }
        if !driver.log.is_empty() {
            run.log.extend(b"--- the driver's output\n");
            run.log.extend(driver.log);
        }
        Ok(run)
    }

    fn run_driver(&self, tree: &Tree, meeting: Meeting, should_stop: &AtomicBool) -> Result<Finished> {
        let mut image = self.image.clone();
        image.mounts.push((self.runtime.to_owned(), CHECKS_RUNTIME.to_owned()));
        if meeting.input.is_none() {
            image.mounts.push((meeting.folder.to_owned(), SOCKET_FOLDER.to_owned()));
        }
        let command = self.sides.launcher_command(&meeting.socket_in(SOCKET_FOLDER));
        let should_stop = || should_stop.load(Ordering::Relaxed);
        let mut job = Job::new(&image, Workspace::Fresh(tree), command);
        job.variables = self.sides.driver_invocation.variables.clone();
        job.files = self.sides.driver_invocation.files.clone();
        job.limits = self.environment.limits;
        // The checks hold this folder open, and would go on looking at it if the patch put another in its place.
        match &meeting.input {
            Some(input) => {
                job.input = Some(input.as_fd());
                job.shared_folder =
                    Some(SharedFolder { on_host: meeting.folder, in_sandbox: SCRATCH_FOLDER, is_limited: true });
                job.owns_its_folders = true;
            }
            None => job.fixed_folder = Some(SCRATCH_FOLDER),
        }
        // The checks keep the time, and this sandbox lives as long as they do.
        job.time_limit = None;
        job.should_stop = Some(&should_stop);
        self.machine.sandbox()?.run(&job)
    }

    fn run_checks(
        &self,
        meeting: Meeting,
        selection: &Selection,
        options: &RunOptions,
        should_stop: &AtomicBool,
    ) -> Result<TestRun> {
        let mut image = Image::bare(self.image.base.clone());
        image.mounts.push((self.runtime.to_owned(), CHECKS_RUNTIME.to_owned()));
        let settings = job_of_checks(selection, Some(options.seed), EVENTS, &meeting.socket_in(OUTPUT));
        let command = checks_command(WORKSPACE, &format!("{INPUT}/job.json"));
        let should_stop = || should_stop.load(Ordering::Relaxed);
        let mut job = Job::new(&image, Workspace::Fresh(&self.sides.trusted), command);
        job.files = vec![("job.json".to_owned(), settings)];
        match &meeting.input {
            Some(input) => {
                job.input = Some(input.as_fd());
                job.shared_folder =
                    Some(SharedFolder { on_host: meeting.folder, in_sandbox: SCRATCH_FOLDER, is_limited: false });
            }
            None => job.output = Some(meeting.folder),
        }
        job.owns_its_folders = true;
        job.time_limit = Some(options.total);
        job.first_event_limit = Some(Duration::from_secs(options.step_seconds));
        job.should_stop = Some(&should_stop);

        let mut listener = Listener::new(options);
        let finished = self.machine.sandbox()?.watch(&job, &mut |line| listener.on_line(line))?;
        Ok(listener.finish(finished, &job.limits))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suite_gets_the_families_that_it_imports_and_keeps_its_own() {
        let files_of = |checks: &str| with_families(&[(CHECKS_FILE.to_owned(), checks.to_owned())].into());
        let names_of = |checks: &str| files_of(checks).into_keys().skip(1).collect::<Vec<_>>();
        assert_eq!(names_of("from families.markup import (\n  Text,\n)\n# redirect"), ["black-box/families/markup.py"]);
        assert_eq!(names_of("from families import (\n  markup,\n  redirect,\n)").len(), 2);

        let mut own = files_of("import families.markup");
        own.insert("black-box/families/markup.py".to_owned(), "# changed".to_owned());
        assert_eq!(with_families(&own), own);
    }
}
