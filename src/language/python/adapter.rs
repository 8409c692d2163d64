//! Implements the language traits for Python. Fixed facts about the language are here; the work is in sibling modules.

use std::ops::Range;

use anyhow::Result;

use super::{
    bytecode, ecosystem, install, layout, patch_rules, plan, runner, segments, syntax, test_syntax, undeclared,
};
use crate::language::FalseClaim;
use crate::language::{DerivedDriver, KnownCall, Need, Stub};
use crate::language::{
    Dialect, Ecosystem, EnvironmentPlan, EnvironmentRules, Invocation, Language, PlanInput, RunnerRules, Segment,
    Selection, SourceRules,
};
use crate::machine::Machine;
use crate::record::{Environment, Layout};
use crate::sandbox::Image;
use crate::tree::Tree;

/// The adapter for Python projects.
pub struct Python;

impl Language for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn ecosystem(&self) -> Ecosystem {
        ecosystem::describe()
    }

    fn recognises(&self, tree: &Tree) -> bool {
        let is_packaged = ["pyproject.toml", "setup.py", "setup.cfg", "PKG-INFO"].iter().any(|name| tree.has(name));
        is_packaged || tree.files().any(|(path, file)| layout::is_test_file(path, file.bytes()))
    }
}

impl SourceRules for Python {
    fn reporting_stub(&self, stub: &Stub) -> Option<Vec<u8>> {
        super::stubs::reporting_stub(stub)
    }

    fn segments(&self, path: &str, bytes: &[u8]) -> Option<Vec<Segment>> {
        if !path.ends_with(".py") {
            return None;
        }
        segments::split(bytes)
    }

    fn is_test_file(&self, path: &str, bytes: &[u8]) -> bool {
        layout::is_test_file(path, bytes)
    }

    fn test_definition(&self, bytes: &[u8], id: &str) -> Option<Range<usize>> {
        test_syntax::find(bytes, id).map(|definition| definition.lines)
    }

    fn test_names(&self, _path: &str, bytes: &[u8]) -> Vec<String> {
        test_syntax::test_names(bytes)
    }

    fn without_test(&self, bytes: &[u8], id: &str) -> Option<Vec<u8>> {
        test_syntax::remove(bytes, id)
    }

    fn with_control(&self, bytes: &[u8], id: &str, name: &str, claim: &FalseClaim) -> Option<(Vec<u8>, String)> {
        test_syntax::add_control(bytes, id, name, claim)
    }

    fn with_false_claim(&self, bytes: &[u8], id: &str, claim: &FalseClaim) -> Option<Vec<u8>> {
        test_syntax::add_false_claim(bytes, id, claim)
    }

    fn ignore_patterns(&self) -> &'static [&'static str] {
        &[
            "__pycache__",
            "*.pyc",
            "*.pyo",
            "*.so",
            "*.o",
            "*.orig",
            "*.rej",
            "*.swp",
            ".pytest_cache",
            ".mypy_cache",
            ".ruff_cache",
            ".hypothesis",
            ".coverage",
            ".tox",
            ".nox",
            ".venv",
            ".eggs",
            ".DS_Store",
        ]
    }

    fn reason_to_refuse(&self, path: &str, layout: &Layout, image: &Image) -> Option<&'static str> {
        patch_rules::refusal(path, layout, || install::importable_names(image))
    }

    fn dialect(&self) -> &'static Dialect {
        &Dialect {
            parse: |path, bytes| syntax::parse(bytes).filter(|_| path.ends_with(".py")),
            false_condition: "False",
            true_condition: "True",
            abort_statement: "__import__('os')._exit(97)",
            raise_statement: "raise ValueError('refused')",
            return_statement: Some("return"),
            standard_errors: &[
                "RuntimeError",
                "ValueError",
                "TypeError",
                "KeyError",
                "AttributeError",
                "IndexError",
                "OSError",
                "IOError",
                "PermissionError",
                "OverflowError",
            ],
        }
    }

    fn reserved_words(&self) -> &'static str {
        "and as assert async await break class continue def del elif else except finally for from global if import in is lambda \
         nonlocal not or pass raise return try while with yield None True False self super isinstance issubclass getattr setattr \
         hasattr len str bytes int float bool list dict set tuple range enumerate zip sorted any all min max open ValueError \
         TypeError KeyError AttributeError OSError Exception"
    }

    fn line_comment_prefix(&self) -> &'static str {
        "#"
    }

    fn compiled_words<'a>(&self, bytes: &'a [u8]) -> Option<Vec<&'a [u8]>> {
        bytecode::words(bytes)
    }

    fn source_of_compiled_file(&self, path: &str) -> Option<String> {
        bytecode::source_of(path)
    }

    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".py") || path.ends_with(".pyi")
    }

    fn affects_build(&self, path: &str) -> bool {
        !self.is_code(path)
    }
}

impl EnvironmentRules for Python {
    fn plan(&self, machine: &Machine, subject: &PlanInput, needs: &[Need]) -> Result<EnvironmentPlan> {
        plan::plan_environment(machine, subject, needs)
    }

    fn needs(&self, project: &EnvironmentPlan, complaints: &str) -> Vec<Need> {
        undeclared::needs(project, complaints)
    }

    fn earliest_runtime(&self, environment: &Environment) -> String {
        format!("{}.0", environment.runtime_version)
    }

    fn install(&self, machine: &Machine, environment: &Environment, layout: &Layout) -> Result<Image> {
        install::image_for_tests(machine, environment, layout)
    }
}

impl RunnerRules for Python {
    fn reports_from_own_command(&self) -> bool {
        true
    }

    fn invocation(&self, environment: &Environment, tree: &Tree, selection: &Selection) -> Invocation {
        runner::invocation(environment, tree, selection)
    }

    fn driver_names(&self) -> &'static [&'static str] {
        &["driver.py"]
    }

    fn driver_example(&self) -> &'static str {
        include_str!("harness/driver-example.txt")
    }

    fn driver_invocation(&self, _: &Environment, _: &Tree, path: &str) -> Invocation {
        runner::driver_invocation(path)
    }

    fn known_calls(&self, tree: &Tree, layout: &Layout, test_file: &str) -> Vec<KnownCall> {
        super::known_calls::find(tree, layout, test_file)
    }

    fn derived_driver(&self, calls: &[KnownCall]) -> DerivedDriver {
        super::known_calls::driver(calls)
    }

    fn preloader(&self, environment: &Environment, layout: &Layout, tests: &[String]) -> Option<Invocation> {
        runner::preloader(environment, layout, tests)
    }

    fn driver_preloader(&self, layout: &Layout, path: &str) -> Option<Invocation> {
        Some(runner::driver_preloader(layout, path))
    }

    fn test_command_hint(&self, environment: &Environment, tree: &Tree, files: &[&str]) -> String {
        runner::command_for_developers(environment, tree, &shell_words::join(files))
    }

    fn wider_test_command_hint(&self, environment: &Environment, tree: &Tree, files: &[&str]) -> String {
        runner::wider_command_for_developers(environment, tree, files)
    }
}
