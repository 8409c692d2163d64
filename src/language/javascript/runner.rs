//! Works out which runner a project's tests use, and with which options.

use anyhow::Result;

use super::layout::{TestStyle, test_style};
use super::manifest::{Package, string_fields};
use super::paths::is_typescript;
use super::{imports, jasmine};
use crate::error::bad_input;
use crate::record::EnvironmentRecipe;
use crate::text::pattern;
use crate::tree::{Tree, file_name};

/// Node's built-in runner.
pub const NODE_TEST: &str = "node:test";
/// What stands for the runner of a test file that uses none, and only throws or exits when something is wrong.
pub const SCRIPT: &str = "script";
/// A runner's name is also its npm package, except for the two above. If a project declares several and nothing else
/// decides, the last in this list is chosen.
pub const RUNNERS: [&str; 14] = [
    SCRIPT, NODE_TEST, "vows", "nodeunit", "lab", "qunit", "jasmine", "ava", "tap", "tape", "uvu", "mocha", "jest",
    "vitest",
];
/// Packages and programs that wrap a runner or are its older name, each with that runner.
const RUNNER_BY_OTHER_NAME: [(&str, &str); 12] = [
    ("@hapi/lab", "lab"),
    ("tap-only", "tap"),
    ("@jest/globals", "jest"),
    ("borp", NODE_TEST),
    ("blue-tape", "tape"),
    ("babel-tape-runner", "tape"),
    ("tape-catch", "tape"),
    ("tape-promise", "tape"),
    ("jasmine-node", "jasmine"),
    ("qunitjs", "qunit"),
    ("qunit-cli", "qunit"),
    ("grunt-contrib-nodeunit", "nodeunit"),
];
/// The packages that let Node load `import` outside a module, in order of preference, each with what is to be required.
const IMPORT_LOADERS: [(&str, &str); 6] = [
    ("@babel/register", "@babel/register"),
    ("@babel/node", "@babel/register"),
    ("babel-register", "babel-register"),
    ("babel-cli", "babel-register"),
    ("babel-core", "babel-register"),
    ("esm", "esm"),
];
/// The packages that let Node load TypeScript, in order of preference, each with the option that turns it on.
const TYPESCRIPT_LOADERS: [(&str, &str); 4] = [
    ("tsx", "--import=tsx"),
    ("tsm", "--require=tsm"),
    ("ts-node", "--require=ts-node/register"),
    ("typescript", TRANSPILE_ONLY),
];
/// For a project that compiles its tests before it runs them, and so has no loader of its own.
const TRANSPILE_ONLY: &str = "--require=ts-node/register/transpile-only";

/// Whether we load a runner as a library, beside a test file under plain `node`.
pub fn is_library(runner: &str) -> bool {
    !matches!(runner, "mocha" | "jest" | "vitest")
}

/// Whether a runner is installed from the registry.
pub fn is_package(runner: &str) -> bool {
    !matches!(runner, SCRIPT | NODE_TEST)
}

/// The runner that a package or a program is, or wraps.
fn known_runner(name: &str) -> Option<&'static str> {
    if let Some((_, runner)) = RUNNER_BY_OTHER_NAME.into_iter().find(|(other, _)| *other == name) {
        return Some(runner);
    }
    RUNNERS.into_iter().find(|runner| *runner == name && name != SCRIPT)
}

/// The runner that a test file needs, if its code shows that.
fn runner_of_file(code: &str) -> Option<&'static str> {
    imported_runner(code).or_else(|| runner_of_style(code))
}

/// The runner that starts a file in a project whose main runner is `main`.
pub fn runner_to_start<'a>(code: &str, main: &'a str) -> &'a str {
    // A file's style is only a guess. Where the main runner finds its tests by a call, as mocha does, it overrules that.
    let goes_by_style = matches!(main, "qunit" | "vows" | "nodeunit" | SCRIPT);
    let needed = if goes_by_style { runner_of_file(code) } else { imported_runner(code) };
    needed.filter(|runner| is_library(runner)).unwrap_or(main)
}

fn imported_runner(code: &str) -> Option<&'static str> {
    imports::specifiers(code).find_map(known_runner)
}

fn runner_of_style(code: &str) -> Option<&'static str> {
    match test_style(code)? {
        TestStyle::Calls | TestStyle::Generated => None,
        TestStyle::QUnit => Some("qunit"),
        TestStyle::Vows => Some("vows"),
        TestStyle::Exports => Some("nodeunit"),
        TestStyle::Script => Some(SCRIPT),
    }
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
    /// Takes the runner from the recipe; or else from the code of the tests, from the scripts, or from the declared
    /// dependencies. Scripts and dependencies are those of `package`, and then those of the project's `root`.
    pub fn choose(
        tree: &Tree,
        package: &'a Package,
        root: &'a Package,
        tests: &[String],
        recipe: &EnvironmentRecipe,
    ) -> Result<Self> {
        let is_declared = |name: &str| package.has_dev_dependency(name) || root.has_dev_dependency(name);
        let all_scripted = [package, root].into_iter().filter_map(Self::from_scripts);
        let scripted = all_scripted.min_by_key(|scripted| scripted.runner == SCRIPT);
        let codes: Vec<_> = tests.iter().filter_map(|path| tree.text(path)).collect();
        // A script among other tests says nothing of their runner.
        let mut needed_by_files: Vec<&str> = codes.iter().filter_map(|code| runner_of_file(code)).collect();
        if needed_by_files.len() < codes.len() || needed_by_files.iter().any(|runner| *runner != SCRIPT) {
            needed_by_files.retain(|runner| *runner != SCRIPT);
        }
        let runner = if let Some(name) = &recipe.runner {
            recipe_runner(name)?
        } else if let Some(needed) = needed_by_files.first() {
            needed
        } else if let Some(scripted) = scripted.as_ref().filter(|scripted| scripted.runner != SCRIPT) {
            scripted.runner
        } else if let Some(declared) = RUNNERS.into_iter().rfind(|runner| is_package(runner) && is_declared(runner)) {
            declared
        } else if codes.iter().any(|code| pattern!(r"(?m)^describe\(").is_match(code)) {
            // The project counts on a runner that is installed globally, and most of those take mocha's tests.
            "mocha"
        } else {
            NODE_TEST
        };

        let mut setup = match scripted {
            Some(scripted) if take_same_options(scripted.runner, runner) => Self { runner, ..scripted },
            _ => Self { runner, options: Vec::new(), folder: &package.folder },
        };
        if let Some(options) = &recipe.runner_options {
            setup.options = options.clone();
        } else if setup.options.is_empty() && is_library(runner) {
            let is_module = package.manifest["type"] == "module";
            let uses_import = codes.iter().any(|code| pattern!(r"(?m)^import\s").is_match(code));
            if tests.iter().any(|path| is_typescript(path)) {
                let loader = TYPESCRIPT_LOADERS.into_iter().find(|(loader, _)| is_declared(loader));
                setup.options.extend(loader.map(|(_, option)| option.to_owned()));
            } else if uses_import && !is_module && tests.iter().any(|path| path.ends_with(".js")) {
                let loader = IMPORT_LOADERS.into_iter().find(|(declared, _)| is_declared(declared));
                setup.options.extend(loader.map(|(_, required)| format!("--require={required}")));
            }
        }
        if runner == "jasmine" && recipe.runner_options.is_none() {
            setup.options.extend(jasmine::helper_options(tree, setup.folder));
        }
        Ok(setup)
    }

    /// The packages that the options load, and that a project may have only through another one.
    pub fn loaders(&self) -> Vec<&'static str> {
        let mut loaders: Vec<&str> = IMPORT_LOADERS.iter().map(|(_, required)| *required).collect();
        loaders.retain(|loader| self.options.contains(&format!("--require={loader}")));
        if self.options.iter().any(|option| option == TRANSPILE_ONLY) {
            loaders.push("ts-node");
        }
        loaders
    }

    /// The first runner that the package's test scripts start, or else the first use of plain `node`.
    fn from_scripts(package: &'a Package) -> Option<Self> {
        let mut scripts = vec!["test"];
        for (name, _) in string_fields(&package.manifest["scripts"]) {
            if name.starts_with("test") || name.contains("unit") {
                scripts.push(name);
            }
        }
        let commands: Vec<Vec<String>> =
            scripts.into_iter().flat_map(|script| package.script_commands(script)).collect();
        let setup = |runner, command: &[String]| Self {
            runner,
            options: loading_options(runner, command),
            folder: &package.folder,
        };
        for command in &commands {
            if let Some(runner) = command.iter().find_map(|word| runner_started_by(word)) {
                return Some(setup(runner, command));
            }
        }
        let plain = commands.iter().find(|command| command.iter().any(|word| word == "node"))?;
        Some(setup(SCRIPT, plain))
    }
}

fn recipe_runner(name: &str) -> Result<&'static str> {
    RUNNERS.into_iter().find(|runner| *runner == name).ok_or_else(|| {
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
        "--test" => Some(NODE_TEST),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_style_decides_its_runner_only_where_the_main_one_goes_by_style() {
        let exported = "exports.reads = function (test) { test.ok(1); test.done() }";
        assert_eq!(
            ["mocha", "tape", "vows"].map(|main| runner_to_start(exported, main)),
            ["mocha", "tape", "nodeunit"]
        );
        assert_eq!(runner_to_start("const test = require('tape')", "mocha"), "tape");
    }
}
