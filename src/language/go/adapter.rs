//! Implements the adapter's traits for Go, mostly by calling the other files of this folder.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;

use super::module_file::MODULE_FILE;
use super::{ecosystem, facts, imports, install, layout, parse, plan, runner, segments, test_syntax};
use crate::language::syntax::without_lines;
use crate::language::{
    DerivedDriver, Dialect, Ecosystem, EnvironmentPlan, EnvironmentRules, FalseClaim, Invocation, KnownCall, Language,
    Need, PlanInput, RunnerRules, Segment, Selection, SourceRules,
};
use crate::machine::Machine;
use crate::record::{Environment, Layout};
use crate::sandbox::Image;
use crate::tree::{Tree, file_name};

/// The adapter for Go modules.
pub struct Go;

impl Language for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn ecosystem(&self) -> Ecosystem {
        ecosystem::describe()
    }

    /// A project from before modules has no go.mod, and is known by its tests or by a package at its root.
    fn recognises(&self, tree: &Tree) -> bool {
        let is_at_root = |path: &str| self.is_code(path) && !path.contains('/');
        tree.paths()
            .any(|path| file_name(path) == MODULE_FILE || path.ends_with(layout::TEST_FILE_ENDING) || is_at_root(path))
    }
}

impl SourceRules for Go {
    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".go")
    }

    fn segments(&self, path: &str, bytes: &[u8]) -> Option<Vec<Segment>> {
        if !self.is_code(path) {
            return None;
        }
        segments::of_file(bytes)
    }

    fn is_test_file(&self, path: &str, bytes: &[u8]) -> bool {
        layout::holds_tests(path, bytes)
    }

    fn test_file_ending(&self) -> Option<&'static str> {
        Some(layout::TEST_FILE_ENDING)
    }

    fn test_definition(&self, bytes: &[u8], id: &str) -> Option<Range<usize>> {
        test_syntax::lines_of_test(bytes, id)
    }

    fn test_names(&self, _path: &str, bytes: &[u8]) -> Vec<String> {
        test_syntax::test_names(bytes)
    }

    fn without_test(&self, bytes: &[u8], id: &str) -> Option<Vec<u8>> {
        let lines = test_syntax::lines_of_test(bytes, id)?;
        Some(imports::matched_to_code(without_lines(bytes, lines, b""), &[bytes]))
    }

    fn with_control(&self, bytes: &[u8], id: &str, name: &str, claim: &FalseClaim) -> Option<(Vec<u8>, String)> {
        test_syntax::add_control(bytes, id, name, claim)
    }

    fn with_false_claim(&self, bytes: &[u8], id: &str, claim: &FalseClaim) -> Option<Vec<u8>> {
        test_syntax::add_false_claim(bytes, id, claim)
    }

    fn ignore_patterns(&self) -> &'static [&'static str] {
        &["*.test", "*.prof", "*.rej", "*.swp", ".DS_Store"]
    }

    fn reason_to_refuse(&self, path: &str, layout: &Layout, _image: &Image) -> Option<&'static str> {
        layout::reason_to_refuse(path, layout)
    }

    fn with_matching_imports(&self, edited: Vec<u8>, originals: &[&[u8]]) -> Vec<u8> {
        imports::matched_to_code(edited, originals)
    }

    fn dialect(&self) -> &'static Dialect {
        &Dialect {
            parse: |path, bytes| if path.ends_with(".go") { parse(bytes) } else { None },
            false_condition: "len(\"\") > 0",
            true_condition: "len(\"\") == 0",
            // Nothing can recover from a panic in another goroutine.
            abort_statement: "if len(\"\") == 0 { go func() { panic(\"ended\") }(); select {} };",
            raise_statement: "if len(\"\") == 0 { panic(\"refused\") };",
            return_statement: None,
            standard_errors: &[],
        }
    }

    fn reserved_words(&self) -> &'static str {
        facts::RESERVED_WORDS
    }

    fn line_comment_prefix(&self) -> &'static str {
        "//"
    }
}

impl EnvironmentRules for Go {
    fn plan(&self, machine: &Machine, input: &PlanInput, needs: &[Need]) -> Result<EnvironmentPlan> {
        plan::plan_environment(machine, input, needs)
    }

    fn needs(&self, _plan: &EnvironmentPlan, error_messages: &str) -> Vec<Need> {
        plan::needs(error_messages)
    }

    fn earliest_runtime(&self, environment: &Environment) -> String {
        plan::earlier_toolchain(environment)
    }

    fn install(&self, machine: &Machine, environment: &Environment, _layout: &Layout) -> Result<Image> {
        install::install_environment(machine, environment)
    }

    fn precompile(
        &self,
        machine: &Machine,
        environment: &Environment,
        image: &Image,
        suites: &[Tree; 2],
    ) -> Result<Vec<(PathBuf, String)>> {
        install::mounts_for_tests(machine, environment, image, &suites[1])
    }
}

impl RunnerRules for Go {
    fn invocation(&self, environment: &Environment, _tree: &Tree, selection: &Selection) -> Invocation {
        runner::invocation(environment, selection)
    }

    fn compiles_each_test_file(&self) -> bool {
        true
    }

    fn driver_names(&self) -> &'static [&'static str] {
        &["driver.go"]
    }

    fn derived_driver(&self, _: &[KnownCall]) -> DerivedDriver {
        DerivedDriver { name: self.driver_names()[0], code: include_str!("harness/derived-driver.txt").to_owned() }
    }

    fn driver_example(&self) -> &'static str {
        include_str!("harness/driver-example.txt")
    }

    fn driver_invocation(&self, environment: &Environment, tree: &Tree, path: &str) -> Invocation {
        runner::driver_invocation(environment, tree, path)
    }

    fn test_command_hint(&self, environment: &Environment, _tree: &Tree, files: &[&str]) -> String {
        runner::test_command_hint(environment, files)
    }
}
