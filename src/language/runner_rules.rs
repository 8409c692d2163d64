//! The part of an adapter that starts a test runner.

use super::known_call::{DerivedDriver, KnownCall};
use super::selection::Selection;
use crate::record::{Environment, Layout};
use crate::tree::Tree;

/// A command to run in a sandbox, with all that it needs besides the tree and the environment.
pub struct Invocation {
    pub command: Vec<String>,
    /// Environment variables, by name.
    pub variables: Vec<(String, String)>,
    /// The name and content of each file to put in `sandbox::INPUT`.
    pub files: Vec<(String, Vec<u8>)>,
}

/// How to run a language's tests so that they report as `report::Event`.
pub trait RunnerRules {
    /// The command that runs exactly the selected tests of a tree.
    fn invocation(&self, environment: &Environment, tree: &Tree, selection: &Selection) -> Invocation;

    /// The names that the file of a black-box suite's driver may have. The first is the usual one.
    fn driver_names(&self) -> &'static [&'static str];

    /// A short driver, with comments on its form, for the brief of a suite's author.
    fn driver_example(&self) -> &'static str;

    /// The command that serves the functions of the driver at `path` in the tree. It may be run several times in one
    /// sandbox. `black-box/blackbox/driver.py` describes the protocol.
    fn driver_invocation(&self, environment: &Environment, tree: &Tree, path: &str) -> Invocation;

    /// The calls into the project that one of its test files makes with constant arguments.
    fn known_calls(&self, _tree: &Tree, _layout: &Layout, _test_file: &str) -> Vec<KnownCall> {
        Vec::new()
    }

    /// A driver that can load the project's files, and make these of its `known_calls`.
    fn derived_driver(&self, calls: &[KnownCall]) -> DerivedDriver;

    /// What a developer would type to run these test files.
    fn test_command_hint(&self, environment: &Environment, tree: &Tree, files: &[&str]) -> String;

    /// What a developer would type to run these test files among others, so that the command does not point to them.
    fn wider_test_command_hint(&self, environment: &Environment, tree: &Tree, files: &[&str]) -> String {
        self.test_command_hint(environment, tree, files)
    }

    /// Whether each test file is compiled and linked in every run. Such a case gets fewer files, and more time to start.
    fn compiles_each_test_file(&self) -> bool {
        false
    }

    /// Whether our reporter also loads itself into a recipe's own test command.
    /// If it does not, that command has to write a report.
    fn reports_from_own_command(&self) -> bool {
        false
    }

    /// The command for a long-lived runner, which loads what `tests` need once and then serves every invocation.
    /// `sandbox::preload` describes the protocol. `None` if the language has no such runner.
    fn preloader(&self, _environment: &Environment, _layout: &Layout, _tests: &[String]) -> Option<Invocation> {
        None
    }

    /// As `preloader`, for a black-box suite's launcher and the driver at `path`. `launcher.py` is added to its files.
    fn driver_preloader(&self, _layout: &Layout, _path: &str) -> Option<Invocation> {
        None
    }

    /// Whether the files in `Selection::harmless` share a process, where each would otherwise have its own.
    fn can_join_files(&self, _environment: &Environment) -> bool {
        false
    }
}
