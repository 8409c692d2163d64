//! Implements the adapter's traits for Java, mostly by calling the other files of this folder.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;

use super::{class_files, ecosystem, install, layout, parse, plan, runner, segments, test_syntax};
use crate::language::syntax::without_lines;
use crate::language::{
    DerivedDriver, Dialect, Ecosystem, EnvironmentPlan, EnvironmentRules, FalseClaim, Invocation, KnownCall, Language,
    Need, PlanInput, RunnerRules, Segment, Selection, SourceRules,
};
use crate::machine::Machine;
use crate::record::{Environment, Layout};
use crate::sandbox::Image;
use crate::tree::{Tree, file_name};

/// The adapter for Java projects that a pom describes.
pub struct Java;

impl Language for Java {
    fn name(&self) -> &'static str {
        "java"
    }

    fn ecosystem(&self) -> Ecosystem {
        ecosystem::describe()
    }

    /// A project that Gradle builds is recognised too, so that its rejection can say what to do.
    fn recognises(&self, tree: &Tree) -> bool {
        layout::uses_gradle(tree) || tree.paths().any(|path| file_name(path) == layout::POM)
    }
}

impl SourceRules for Java {
    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".java")
    }

    fn segments(&self, path: &str, bytes: &[u8]) -> Option<Vec<Segment>> {
        if !self.is_code(path) {
            return None;
        }
        segments::of_file(bytes)
    }

    fn is_test_file(&self, path: &str, bytes: &[u8]) -> bool {
        self.is_code(path) && layout::holds_tests(path, bytes)
    }

    fn test_definition(&self, bytes: &[u8], id: &str) -> Option<Range<usize>> {
        test_syntax::lines_of_test(bytes, id)
    }

    fn test_names(&self, _path: &str, bytes: &[u8]) -> Vec<String> {
        test_syntax::test_names(bytes)
    }

    fn without_test(&self, bytes: &[u8], id: &str) -> Option<Vec<u8>> {
        let lines = test_syntax::lines_of_test(bytes, id)?;
        Some(without_lines(bytes, lines, b""))
    }

    fn with_control(&self, bytes: &[u8], id: &str, name: &str, claim: &FalseClaim) -> Option<(Vec<u8>, String)> {
        test_syntax::add_control(bytes, id, name, claim)
    }

    fn with_false_claim(&self, bytes: &[u8], id: &str, claim: &FalseClaim) -> Option<Vec<u8>> {
        test_syntax::add_false_claim(bytes, id, claim)
    }

    fn ignore_patterns(&self) -> &'static [&'static str] {
        &[install::BUILD_FOLDER, "*.class", "*.iml", "*.rej", "*.swp", ".DS_Store"]
    }

    fn reason_to_refuse(&self, path: &str, layout: &Layout, _image: &Image) -> Option<&'static str> {
        layout::reason_to_refuse(path, layout)
    }

    fn dialect(&self) -> &'static Dialect {
        &Dialect {
            parse: |path, bytes| if path.ends_with(".java") { parse(bytes) } else { None },
            // The brackets of an `if` belong to its condition.
            false_condition: "(!\"\".isEmpty())",
            true_condition: "(\"\".isEmpty())",
            abort_statement: "if (\"\".isEmpty()) java.lang.Runtime.getRuntime().halt(134);",
            raise_statement: "if (\"\".isEmpty()) throw new IllegalArgumentException(\"refused\");",
            return_statement: None,
            standard_errors: &[
                "IllegalArgumentException",
                "IllegalStateException",
                "RuntimeException",
                "SecurityException",
            ],
        }
    }

    fn reserved_words(&self) -> &'static str {
        "assert boolean break byte case catch char class continue default do double else false final finally float for if \
         instanceof int long new null return short super switch synchronized this throw true try var void while \
         Arrays Boolean Character Exception Integer List Long Map Math Object Set String StringBuilder System"
    }

    fn line_comment_prefix(&self) -> &'static str {
        "//"
    }

    fn compiled_words<'a>(&self, bytes: &'a [u8]) -> Option<Vec<&'a [u8]>> {
        class_files::words(bytes)
    }

    fn may_be_compiled_from(&self, compiled_path: &str, source_path: &str) -> bool {
        class_files::is_named_after(compiled_path, source_path)
    }
}

impl EnvironmentRules for Java {
    fn plan(&self, machine: &Machine, input: &PlanInput, needs: &[Need]) -> Result<EnvironmentPlan> {
        plan::plan_environment(machine, input, needs)
    }

    fn needs(&self, plan: &EnvironmentPlan, error_messages: &str) -> Vec<Need> {
        plan::needs(&plan.environment, error_messages)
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
        install::mounts_for_tests(machine, environment, image, &suites[0])
    }
}

impl RunnerRules for Java {
    fn invocation(&self, _environment: &Environment, _tree: &Tree, selection: &Selection) -> Invocation {
        runner::invocation(selection)
    }

    fn compiles_each_test_file(&self) -> bool {
        true
    }

    fn driver_names(&self) -> &'static [&'static str] {
        &["Driver.java"]
    }

    fn derived_driver(&self, _: &[KnownCall]) -> DerivedDriver {
        DerivedDriver { name: self.driver_names()[0], code: include_str!("harness/derived-driver.txt").to_owned() }
    }

    fn driver_example(&self) -> &'static str {
        include_str!("harness/driver-example.txt")
    }

    fn driver_invocation(&self, _environment: &Environment, _tree: &Tree, path: &str) -> Invocation {
        runner::driver_invocation(path)
    }

    fn test_command_hint(&self, environment: &Environment, _tree: &Tree, files: &[&str]) -> String {
        runner::test_command_hint(environment, files)
    }

    fn wider_test_command_hint(&self, environment: &Environment, _tree: &Tree, files: &[&str]) -> String {
        runner::wider_test_command_hint(environment, files)
    }
}
