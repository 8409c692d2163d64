//! Works out which runner a project's tests use, and with which options.

use anyhow::Result;

use super::imports;
use super::manifest::{Package, string_fields};
use super::paths::is_typescript;
use crate::error::bad_input;
use crate::record::EnvironmentRecipe;
use crate::text::pattern;
use crate::tree::{Tree, file_name};

/// Node's built-in runner.
pub const NODE_TEST: &str = "node:test";
/// A runner's name is also its npm package, except for Node's built-in one. If a project declares several and nothing
/// else decides, the last in this list is chosen.
pub const RUNNERS: [&str; 7] = [NODE_TEST, "tap", "tape", "uvu", "mocha", "jest", "vitest"];
/// The packages that let Node load TypeScript, in order of preference, each with the option that turns it on.
const TYPESCRIPT_LOADERS: [(&str, &str); 3] =
    [("tsx", "--import=tsx"), ("tsm", "--require=tsm"), ("ts-node", "--require=ts-node/register")];

/// Whether a runner is a library that test files import, so that they run under plain `node`.
pub fn is_library(runner: &str) -> bool {
    matches!(runner, NODE_TEST | "tap" | "tape" | "uvu")
}

fn known_runner(name: &str) -> Option<&'static str> {
    RUNNERS.into_iter().find(|runner| *runner == name)
}

/// The first runner that a test file imports.
pub fn imported_runner(code: &str) -> Option<&'static str> {
    imports::specifiers(code).find_map(|specifier| match specifier {
        "@jest/globals" => Some("jest"),
        _ => known_runner(specifier),
    })
}

/// Which runner is started, and how.
pub struct RunnerSetup<'a> {
    pub runner: &'static str,
    /// The options without which the tests do not load.
    pub options: Vec<String>,
    /// The folder in which the runner starts.
    pub folder: &'a str,
}

impl<'a> RunnerSetup<'a> {
    /// Takes the runner from the recipe; or else from the imports of the tests, from the scripts, or from the declared
    /// dependencies. Scripts and dependencies are those of `package`, and then those of the project's `root`.
    pub fn choose(
        tree: &Tree,
        package: &'a Package,
        root: &'a Package,
        tests: &[String],
        recipe: &EnvironmentRecipe,
    ) -> Result<Self> {
        let is_declared = |name: &str| package.has_dev_dependency(name) || root.has_dev_dependency(name);
        let scripted = Self::from_scripts(package).or_else(|| Self::from_scripts(root));
        let runner = if let Some(name) = &recipe.runner {
            recipe_runner(name)?
        } else if let Some(imported) = tests.iter().find_map(|path| imported_runner(&tree.text(path)?)) {
            imported
        } else if let Some(scripted) = &scripted {
            scripted.runner
        } else {
            RUNNERS.into_iter().rfind(|runner| is_declared(runner)).unwrap_or(NODE_TEST)
        };

        let mut setup = match scripted {
            Some(scripted) if take_same_options(scripted.runner, runner) => Self { runner, ..scripted },
            _ => Self { runner, options: Vec::new(), folder: &package.folder },
        };
        if let Some(options) = &recipe.runner_options {
            setup.options = options.clone();
        } else if setup.options.is_empty()
            && is_library(runner)
            && tests.iter().any(|path| is_typescript(path))
            && let Some((_, option)) = TYPESCRIPT_LOADERS.into_iter().find(|(loader, _)| is_declared(loader))
        {
            setup.options.push(option.to_owned());
        }
        Ok(setup)
    }

    /// The first runner that the package's test scripts start.
    fn from_scripts(package: &'a Package) -> Option<Self> {
        let mut scripts = vec!["test"];
        for (name, _) in string_fields(&package.manifest["scripts"]) {
            if name.starts_with("test") || name.contains("unit") {
                scripts.push(name);
            }
        }
        for command in scripts.into_iter().flat_map(|script| package.script_commands(script)) {
            if let Some(runner) = command.iter().find_map(|word| runner_started_by(word)) {
                return Some(Self { runner, options: loading_options(runner, &command), folder: &package.folder });
            }
        }
        None
    }
}

fn recipe_runner(name: &str) -> Result<&'static str> {
    known_runner(name).ok_or_else(|| {
        bad_input(format!("the recipe's runner `{name}` is unknown"), format!("write one of {}", RUNNERS.join(", ")))
    })
}

/// All libraries take the same options, which are Node's own.
fn take_same_options(runner: &str, other: &str) -> bool {
    runner == other || (is_library(runner) && is_library(other))
}

/// Recognises a word of a command such as `jest`, `node_modules/.bin/_mocha`, or the `--test` of `node --test`.
fn runner_started_by(word: &str) -> Option<&'static str> {
    match file_name(word).trim_start_matches('_').trim_end_matches(".js") {
        "--test" | "borp" => Some(NODE_TEST),
        program => known_runner(program),
    }
}

/// Those options of a command without which the tests do not load.
fn loading_options(runner: &str, command: &[String]) -> Vec<String> {
    let options_with_value = match runner {
        "jest" => "--config -c --env --testEnvironment --rootDir --preset --testTimeout",
        "vitest" => "--config -c --environment",
        "mocha" => "--config --require -r --import --loader --ui -u --compilers --file --timeout -t --opts",
        _ => "--require -r --import --loader --experimental-loader --conditions",
    };
    let option_without_value =
        pattern!(r"^--(expose-gc|globals|experimental-(vm-modules|strip-types|transform-types|test-module-mocks))$");

    let mut kept = Vec::new();
    let mut words = unwrap_node_options(command).into_iter();
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or(word);
        if options_with_value.split(' ').any(|option| option == name) {
            kept.push(word);
            if !word.contains('=')
                && let Some(value) = words.next()
            {
                kept.push(value);
            }
        } else if option_without_value.is_match(word) {
            kept.push(word);
        } else if word == "tsx" && is_library(runner) {
            kept.extend(["--import", "tsx"]);
        }
    }
    kept.into_iter().map(str::to_owned).collect()
}

/// Options for Node also come in the variable `NODE_OPTIONS`, and in tap's `--node-arg`. They become words of their own.
fn unwrap_node_options(command: &[String]) -> Vec<&str> {
    let mut words = Vec::new();
    for word in command {
        match word.strip_prefix("NODE_OPTIONS=").or(word.strip_prefix("--node-arg=")) {
            Some(options) => words.extend(options.split(' ')),
            None => words.push(word.as_str()),
        }
    }
    words
}
