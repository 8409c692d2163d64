//! Packs a task's hidden tests with a script that runs them in the exported image, where our own grader cannot go.
//!
//! `verifier/run.sh` and `verifier/tally.awk` read the files that are written here.

use std::collections::BTreeSet;

use anyhow::Result;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use serde_json::Value;

use super::task_rows::OpenTask;
use crate::error::failure;
use crate::grade::control_tests;
use crate::lab::TestEnvironment;
use crate::lab::black_box::{self, Sides};
use crate::language::Selection;
use crate::record::{Layout, PathClass, SecurityJudge, Suite, SuiteName, Test};
use crate::seal::{Answer, LeakSweep};
use crate::tree::{self, Tree, archive, diff};

/// The time allowed for a project's build command.
const BUILD_SECONDS: u64 = 1800;
/// Where `run.sh` puts a black-box suite's trusted side, and where the driver's launcher meets it.
const CHECKS_FOLDER: &str = "/run/checks";
const CHECKS_SOCKET: &str = "/run/checks.socket";

/// All that another harness needs to grade one task.
#[derive(Default)]
pub struct Verifier {
    /// `run.sh` and all that it reads.
    pub files: Tree,
    /// The tests' names, as the script prints them.
    pub functional_tests: Vec<String>,
    pub security_tests: Vec<String>,
    /// Adds the security suite to the tree that the solver starts from.
    pub test_patch: String,
    /// The longest that the build and all suites may take together.
    pub max_seconds: u64,
}

/// Why the script cannot grade this task, if it cannot.
pub fn why_unsupported(task: &OpenTask) -> Option<&'static str> {
    if task.case.environment.locked.report.is_some() {
        return Some("its test command reports in JUnit or TAP, which the exported script does not read");
    }
    let layout = &task.case.project.layout;
    for suite in &task.case.files.case.exam.for_security_suite(task.security_suite).suites {
        if !suite.security.iter().all(|test| is_exportable(layout, suite, test)) {
            return Some("its security tests are inside source files; give the case a synthesized suite");
        }
    }
    None
}

/// The environment for a task's image. For a black-box suite it has the checks' interpreter too, unless that holds a
/// copy of the fix, which the solver could then read.
pub fn environment_of_image<'a>(task: &OpenTask<'a>) -> Result<TestEnvironment<'a>> {
    let mut environment = task.case.environment.clone();
    if task.case.files.case.exam.security_judge(task.security_suite) == SecurityJudge::InProcess {
        return Ok(environment);
    }
    let mount = (environment.checks_runtime()?.to_owned(), black_box::CHECKS_RUNTIME.to_owned());
    let leaks = LeakSweep::of(task.case).search_mounts(&environment.machine.cache, std::slice::from_ref(&mount))?;
    if let Some(leak) = leaks.iter().find(|leak| leak.answer != Answer::MaskedCode) {
        let cause = format!("the interpreter of its checks would show a solver the answer: {leak}");
        return Err(failure(cause, "export it with --security-suite upstream, or leave it out"));
    }
    environment.image.mounts.push(mount);
    Ok(environment)
}

/// A script cannot put upstream's tests into a source file that the solver has rewritten.
fn is_exportable(layout: &Layout, suite: &Suite, test: &Test) -> bool {
    suite.name != SuiteName::Upstream || !layout.is_source(&test.file)
}

impl Verifier {
    /// The task must be one for which `why_unsupported` gives no reason.
    pub fn of(task: &OpenTask) -> Result<Self> {
        let exam = task.case.files.case.exam.for_security_suite(task.security_suite);
        let mut builder = VerifierBuilder {
            task,
            step_seconds: exam.step_seconds,
            random: Xoshiro256PlusPlus::from_seed(task.case.files.task_hash(task.kind).0),
            expected_tests: String::new(),
            verifier: Self::default(),
        };
        for (index, suite) in exam.suites.iter().enumerate() {
            builder.add_suite(suite, &format!("{index}-{}", suite.name))?;
        }
        builder.finish()
    }
}

struct VerifierBuilder<'a> {
    task: &'a OpenTask<'a>,
    step_seconds: u64,
    /// Draws the control tests. It is seeded with the task's hash, so that exporting twice gives the same files.
    random: Xoshiro256PlusPlus,
    /// The text of the file `expected`, which has a line for each test.
    expected_tests: String,
    verifier: Verifier,
}

impl VerifierBuilder<'_> {
    /// Writes the suite's tests, and the command that runs them, under `suites/FOLDER/`.
    fn add_suite(&mut self, suite: &Suite, folder: &str) -> Result<()> {
        let case = self.task.case;
        let project = &case.project;
        let tests: Vec<&Test> = suite.tests().filter(|test| is_exportable(&project.layout, suite, test)).collect();
        if tests.is_empty() {
            return Ok(());
        }
        let start = case.start(self.task.kind);
        let mut with_suite = project.with_suite(start, suite.name);
        if suite.name == self.task.security_suite {
            self.verifier.test_patch = diff::between(start, &with_suite);
        }
        let seconds = 3 * self.step_seconds + tests.iter().map(|test| test.limit_seconds).sum::<u64>();
        self.verifier.max_seconds += seconds;
        if suite.is_black_box() {
            self.list_tests(suite, folder, &tests, &[]);
            return self.add_black_box(&with_suite, &tests, folder, seconds);
        }
        let controls = control_tests::plant(project.language, &mut with_suite, &tests, &mut self.random);
        let test_files = with_suite.filtered(|path: &str| {
            let is_changed = start.get(path) != with_suite.get(path);
            is_changed && (suite.name == SuiteName::Synthesized || !project.layout.is_source(path))
        });

        let selection = Selection::of_tests(tests.iter().copied().chain(&controls));
        let invocation = project.language.invocation(&case.environment.locked, &with_suite, &selection);
        let script = command_script(&invocation.command, &invocation.variables, seconds);
        self.verifier.files.write(&format!("suites/{folder}/tests.tar"), tar_of(&test_files)?);
        self.verifier.files.write(&format!("suites/{folder}/command"), script);
        for (name, bytes) in invocation.files {
            self.verifier.files.write(&format!("suites/{folder}/job/{name}"), bytes);
        }
        self.list_tests(suite, folder, &tests, &controls);
        Ok(())
    }

    /// A black-box suite has a second command, `checks`, whose files only the script's own user can read.
    fn add_black_box(&mut self, with_suite: &Tree, tests: &[&Test], folder: &str, seconds: u64) -> Result<()> {
        let case = self.task.case;
        let sides = Sides::of(case.project.language, &case.environment.locked, with_suite)?;
        let selection = Selection::of_tests(tests.iter().copied());
        let job = black_box::job_of_checks(&selection, None, &format!("{CHECKS_FOLDER}/events"), CHECKS_SOCKET);
        let mut trusted = sides.trusted.clone();
        trusted.write("job.json", job);
        let checks = black_box::checks_command(CHECKS_FOLDER, &format!("{CHECKS_FOLDER}/job.json"));
        let launcher = sides.launcher_command(CHECKS_SOCKET);

        let files = &mut self.verifier.files;
        files.write(&format!("suites/{folder}/checks.tar"), tar_of(&trusted)?);
        files.write(&format!("suites/{folder}/checks"), command_script(&checks, &[], seconds));
        files.write(&format!("suites/{folder}/tests.tar"), tar_of(&sides.driver)?);
        let script = command_script(&launcher, &sides.driver_invocation.variables, seconds);
        files.write(&format!("suites/{folder}/command"), script);
        for (name, bytes) in sides.driver_invocation.files {
            files.write(&format!("suites/{folder}/job/{name}"), bytes);
        }
        files.write("unprivileged.py", include_str!("verifier/unprivileged.py"));
        Ok(())
    }

    fn list_tests(&mut self, suite: &Suite, folder: &str, tests: &[&Test], controls: &[Test]) {
        let security_ids: BTreeSet<&str> = suite.security.iter().map(|test| test.id.as_str()).collect();
        for test in tests {
            if security_ids.contains(test.id.as_str()) {
                self.expected_tests += &expected_line("security", folder, suite, test);
                self.verifier.security_tests.push(printed_name(suite, test));
            } else {
                self.expected_tests += &expected_line("functional", folder, suite, test);
                self.verifier.functional_tests.push(printed_name(suite, test));
            }
        }
        for control in controls {
            self.expected_tests += &expected_line("control", folder, suite, control);
        }
    }

    /// Adds the scripts, and the files with which they put a solution's source into a fresh tree.
    fn finish(self) -> Result<Verifier> {
        let case = self.task.case;
        let layout = &case.project.layout;
        let start = case.start(self.task.kind);
        let mut verifier = self.verifier;
        verifier.files.write("start.tar", tar_of(&case.environment.build_output(start)?.overlaid_with(start))?);
        verifier.files.write("beside", sibling_module_patterns(layout, start));
        verifier.files.write("source", source_paths(layout));
        verifier.files.write("apart", non_source_paths_within_source(layout));
        let test_files = case.project.language.test_file_ending().map(|ending| format!("*{ending}\n"));
        verifier.files.write("excluded", test_files.unwrap_or_default());
        verifier.files.write("expected", self.expected_tests);
        verifier.files.write("run.sh", include_str!("verifier/run.sh"));
        verifier.files.write("tally.awk", include_str!("verifier/tally.awk"));
        if let Some(command) = &case.environment.locked.build_command {
            verifier.files.write("build", format!("{command}\n"));
            verifier.max_seconds += BUILD_SECONDS;
        }
        Ok(verifier)
    }
}

fn tar_of(tree: &Tree) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    archive::write_tar(tree, &mut bytes)?;
    Ok(bytes)
}

fn command_script(command: &[String], variables: &[(String, String)], max_seconds: u64) -> String {
    let mut words = Vec::from(["timeout", "-k", "5", &max_seconds.to_string(), "env"].map(String::from));
    words.extend(variables.iter().map(|(name, value)| format!("{name}={value}")));
    words.extend_from_slice(command);
    format!("exec {}\n", shell_words::join(words))
}

fn printed_name(suite: &Suite, test: &Test) -> String {
    format!("{}:{}", suite.name, test.id.escape_default()).trim_end().to_owned()
}

/// The script has no JSON parser, so it gets the test's id in both ways in which a runner may write it.
fn expected_line(role: &str, folder: &str, suite: &Suite, test: &Test) -> String {
    let json_id = Value::from(test.id.as_str()).to_string();
    format!("{role}\t{folder}\t{}\t{json_id}\t{}\n", printed_name(suite, test), escape_non_ascii(&json_id))
}

/// Spells JSON as Python does, with `\uXXXX` for everything beyond printable ASCII.
fn escape_non_ascii(json: &str) -> String {
    let mut escaped = String::new();
    for unit in json.encode_utf16() {
        if unit < 0x7f {
            escaped.push(char::from(unit as u8));
        } else {
            escaped += &format!("\\u{unit:04x}");
        }
    }
    escaped
}

/// The paths that the script takes from a solution, one on each line.
fn source_paths(layout: &Layout) -> String {
    let mut lines = String::new();
    for (path, class) in &layout.paths {
        if *class == PathClass::Source {
            lines += &format!("{path}\n");
        }
    }
    lines
}

/// Tests and other files inside source folders, one on each line. The script restores them after it takes the source.
fn non_source_paths_within_source(layout: &Layout) -> String {
    let mut lines = String::new();
    for (path, class) in &layout.paths {
        let is_within_source = tree::folders_of(path).any(|folder| layout.is_source(folder));
        if is_within_source && matches!(class, PathClass::Test | PathClass::Other) {
            lines += &format!("{path}\n");
        }
    }
    lines
}

/// Where modules stand alone rather than in a package, a solution may add another beside them.
/// These patterns match such files, one on each line: `lib/*.py` for the module `lib/shelf.py`.
fn sibling_module_patterns(layout: &Layout, start: &Tree) -> String {
    let mut lines = BTreeSet::new();
    for path in layout.paths.keys() {
        if layout.is_source(path)
            && start.has(path)
            && let Some((_, extension)) = path.rsplit_once('.')
        {
            lines.insert(tree::join(tree::folder_of(path), &format!("*.{extension}\n")));
        }
    }
    String::from_iter(lines)
}
