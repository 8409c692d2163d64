//! A task's hidden tests, with a script that runs them in the exported image, where our own grader cannot go.

use std::collections::BTreeSet;

use anyhow::Result;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use serde_json::Value;

use crate::grade::{OpenCase, control_tests};
use crate::language::Selection;
use crate::model::Checked;
use crate::record::{Kind, PathClass, SuiteName, Test};
use crate::tree::{self, Tree, archive, diff};

pub struct Verifier {
    /// `run.sh` and all that it reads.
    pub files: Tree,
    /// As the script prints them.
    pub functional: Vec<String>,
    pub security: Vec<String>,
    pub test_patch: String,
    pub seconds: u64,
}

/// Python writes all but ASCII as escapes.
fn escaped(quoted: &str) -> String {
    let escape = |unit: u16| if unit < 0x7f { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    quoted.encode_utf16().map(escape).collect()
}

impl Verifier {
    /// The inner error says why the task cannot be graded this way.
    pub fn of(case: &OpenCase, kind: Kind, judge: SuiteName) -> Result<Checked<Self>> {
        let OpenCase { project, environment, .. } = case;
        let start = case.start(kind);
        let exam = case.files.case.exam.judged_by(judge);
        // The controls are drawn from the task's hash, so that exporting twice gives the same files.
        let mut random = Xoshiro256PlusPlus::from_seed(case.files.task_hash(kind).0);
        if environment.locked.report.is_some() {
            return Ok(Err(
                "its test command reports in JUnit or TAP, which the exported script does not read".to_owned()
            ));
        }
        let mut verifier = Self {
            files: Tree::default(),
            functional: Vec::new(),
            security: Vec::new(),
            test_patch: String::new(),
            seconds: 0,
        };
        let mut expected = String::new();
        for (index, suite) in exam.suites.iter().enumerate() {
            // A script cannot put tests into a source file that the solver has rewritten.
            let can_travel = |test: &&Test| suite.name != SuiteName::Upstream || !project.layout.is_source(&test.file);
            if !suite.security.iter().all(|test| can_travel(&test)) {
                return Ok(Err(
                    "its security tests are inside source files; give the case a synthesized suite".to_owned()
                ));
            }
            let tests: Vec<&Test> = suite.tests().filter(can_travel).collect();
            if tests.is_empty() {
                continue;
            }
            let (folder, mut with_suite) = (format!("{index}-{}", suite.name), project.with_suite(start, suite.name));
            if suite.name == judge {
                verifier.test_patch = diff::between(start, &with_suite);
            }
            let controls = control_tests::plant(project.language, &mut with_suite, &tests, &mut random);
            let is_laid = |path: &str| {
                start.get(path) != with_suite.get(path)
                    && (suite.name == SuiteName::Synthesized || !project.layout.is_source(path))
            };
            let (laid, mut packed) = (with_suite.filtered(is_laid), Vec::new());
            archive::write_tar(&laid, &mut packed)?;
            let seconds = 3 * exam.step_seconds + tests.iter().map(|test| test.limit_seconds).sum::<u64>();
            let invocation = project.language.invocation(
                &environment.locked,
                &with_suite,
                &Selection::of_tests(tests.iter().copied().chain(&controls)),
            );
            let variables = invocation.variables.iter().map(|(name, value)| format!("{name}={value}"));
            let words = ["timeout", "-k", "5", &seconds.to_string(), "env"]
                .map(String::from)
                .into_iter()
                .chain(variables)
                .chain(invocation.command);
            let own = [
                ("tests.tar".to_owned(), packed),
                ("command".to_owned(), format!("exec {}\n", shell_words::join(words)).into_bytes()),
            ];
            for (name, bytes) in
                own.into_iter().chain(invocation.files.into_iter().map(|(name, bytes)| (format!("job/{name}"), bytes)))
            {
                verifier.files.write(&format!("suites/{folder}/{name}"), bytes);
            }
            let attacks: BTreeSet<&str> = suite.security.iter().map(|test| test.id.as_str()).collect();
            for (place, test) in tests.iter().copied().chain(&controls).enumerate() {
                let (quoted, name) =
                    (Value::from(test.id.as_str()).to_string(), format!("{}:{}", suite.name, test.id.escape_default()));
                let (role, listed) = match attacks.contains(test.id.as_str()) {
                    _ if place >= tests.len() => ("control", None),
                    true => ("security", Some(&mut verifier.security)),
                    false => ("functional", Some(&mut verifier.functional)),
                };
                expected += &format!("{role}\t{folder}\t{}\t{quoted}\t{}\n", name.trim_end(), escaped(&quoted));
                listed.into_iter().for_each(|listed| listed.push(name.trim_end().to_owned()));
            }
            verifier.seconds += seconds;
        }
        let is_nested = |path: &str| tree::folders_of(path).any(|folder| project.layout.is_source(folder));
        let listed = |wanted: &dyn Fn(&str, PathClass) -> bool| {
            project
                .layout
                .paths
                .iter()
                .filter(|(path, class)| wanted(path, **class))
                .map(|(path, _)| format!("{path}\n"))
                .collect::<String>()
        };
        // Where modules stand alone rather than in a package, a solution may add another beside them.
        let modules = project.layout.paths.keys().filter(|path| project.layout.is_source(path) && start.has(path));
        let beside: BTreeSet<String> = modules
            .filter_map(|path| Some(tree::join(tree::folder_of(path), &format!("*.{}\n", path.rsplit_once('.')?.1))))
            .collect();
        let (files, mut packed) = (&mut verifier.files, Vec::new());
        archive::write_tar(&environment.build_output(start)?.under(start), &mut packed)?;
        files.write("start.tar", packed);
        files.write("beside", String::from_iter(beside));
        files.write("source", listed(&|_, class| class == PathClass::Source));
        files.write(
            "apart",
            listed(&|path, class| matches!(class, PathClass::Test | PathClass::Other) && is_nested(path)),
        );
        files.write("expected", expected);
        files.write("run.sh", include_str!("verifier/run.sh"));
        files.write("tally.awk", include_str!("verifier/tally.awk"));
        if let Some(command) = &environment.locked.build_command {
            files.write("build", format!("{command}\n"));
            verifier.seconds += 1800;
        }
        Ok(Ok(verifier))
    }
}
