//! Starts pytest or unittest with our reporter inside.

use anyhow::Result;

use super::Python;
use super::layout::RUNNER_SETTINGS;
use super::needs::ini_value;
use crate::error::bad_input;
use crate::language::{Invocation, Results, Selection};
use crate::record::{Environment, EnvironmentRecipe, Layout};
use crate::sandbox::{EVENTS, INPUT, WORKSPACE};
use crate::tree::Tree;

pub const PYTEST: &str = "pytest";
const UNITTEST: &str = "unittest";

pub fn chosen(recipe: &EnvironmentRecipe) -> Result<&'static str> {
    let is_custom =
        recipe.test_command.as_ref().is_some_and(|command| !command.contains("pytest") && !command.contains("py.test"));
    match recipe.runner.as_deref() {
        None => Ok(if is_custom { UNITTEST } else { PYTEST }),
        Some(PYTEST) => Ok(PYTEST),
        Some(UNITTEST) => Ok(UNITTEST),
        Some(other) => {
            Err(bad_input(format!("the recipe's runner `{other}` is unknown"), "write \"pytest\" or \"unittest\""))
        }
    }
}

/// The project's `addopts`.
pub fn default_options(tree: &Tree) -> Vec<String> {
    let from_file = |name: &str| -> Option<String> {
        let text = tree.text(name)?;
        if !name.ends_with(".toml") {
            let lines = ["pytest", "tool:pytest"].map(|section| ini_value(&text, section, "addopts")).concat();
            return (!lines.is_empty()).then(|| lines.join(" "));
        }
        let settings = toml::from_str::<toml::Value>(&text).ok()?;
        let table = settings.get("tool").unwrap_or(&settings).get("pytest")?;
        match table.get("ini_options").unwrap_or(table).get("addopts")? {
            toml::Value::Array(options) => {
                Some(options.iter().filter_map(toml::Value::as_str).collect::<Vec<_>>().join(" "))
            }
            options => options.as_str().map(str::to_owned),
        }
    };
    RUNNER_SETTINGS
        .into_iter()
        .find_map(from_file)
        .and_then(|options| shell_words::split(&options).ok())
        .unwrap_or_default()
}

/// Of the default options, those without which tests do not load. The rest ask for coverage, linting, early exits or other processes.
fn loading_options(tree: &Tree) -> Vec<String> {
    let (mut kept, mut options) = (Vec::new(), default_options(tree).into_iter());
    while let Some(option) = options.next() {
        if ["-p", "--import-mode", "--asyncio-mode", "--ds"].contains(&option.split('=').next().unwrap_or_default()) {
            let value = if option.contains('=') { None } else { options.next() };
            kept.extend([option].into_iter().chain(value));
        }
    }
    kept
}

impl Results for Python {
    fn hooks_into_commands(&self) -> bool {
        true
    }

    fn invocation(&self, environment: &Environment, tree: &Tree, selection: &Selection) -> Invocation {
        let job = serde_json::json!({"events": EVENTS, "root": WORKSPACE, "selection": selection});
        let mut variables = vec![("TEST_JOB".to_owned(), format!("{INPUT}/job.json"))];
        let mut files = vec![
            ("job.json", job.to_string()),
            ("auraforge_report.py", include_str!("harness/auraforge_report.py").to_owned()),
        ];
        let arguments =
            selection.files.iter().filter(|file| !selection.skip_files.contains(file)).map(|file| format!("./{file}"));
        let words = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect::<Vec<_>>();
        let standard = if environment.runner == PYTEST {
            files.push(("auraforge_pytest.py", include_str!("harness/auraforge_pytest.py").to_owned()));
            variables.push(("PYTEST_PLUGINS".to_owned(), "auraforge_pytest".to_owned()));
            let fixed = [
                "python",
                "-m",
                "pytest",
                "-o",
                "addopts=",
                "-p",
                "no:randomly",
                "--continue-on-collection-errors",
                "--tb=native",
                "-q",
            ];
            [words(&fixed), loading_options(tree)].concat()
        } else {
            files.push(("auraforge_unittest.py", include_str!("harness/auraforge_unittest.py").to_owned()));
            // A custom runner has no place for a plug-in, so the interpreter loads ours at start-up.
            files.push(("report.pth", "import auraforge_unittest\n".to_owned()));
            words(&["python", "-c", "import auraforge_unittest; auraforge_unittest.run_files()"])
        };
        let command = match &environment.test_command {
            Some(command) => words(&["bash", "-c", command]),
            None => standard.into_iter().chain(environment.runner_options.clone()).chain(arguments).collect(),
        };
        Invocation {
            command,
            variables,
            files: files.into_iter().map(|(name, text)| (name.to_owned(), text.into_bytes())).collect(),
        }
    }

    fn preloader(&self, environment: &Environment, layout: &Layout, tests: &[String]) -> Option<Invocation> {
        let source = Vec::from_iter(layout.paths.keys().filter(|path| layout.is_source(path)));
        let files = [
            ("auraforge_preload.py", include_str!("harness/auraforge_preload.py").to_owned()),
            ("auraforge_fork.py", include_str!("harness/auraforge_fork.py").to_owned()),
            ("preload.json", serde_json::json!({"source": source, "tests": tests}).to_string()),
        ];
        (environment.runner == PYTEST).then(|| Invocation {
            command: vec!["python".to_owned(), format!("{INPUT}/auraforge_preload.py")],
            variables: Vec::new(),
            files: files.map(|(name, text)| (name.to_owned(), text.into_bytes())).into(),
        })
    }

    fn test_hint(&self, environment: &Environment, files: &[&str]) -> String {
        environment.test_command.clone().unwrap_or_else(|| {
            let options = environment.runner_options.iter().map(String::as_str);
            shell_words::join(
                ["python", "-m", &environment.runner].into_iter().chain(files.iter().copied()).chain(options),
            )
        })
    }
}
