//! Implements the adapter's traits for Rust, mostly by calling the other files of this folder.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;

use super::manifest::MANIFEST;
use super::{ecosystem, install, items, layout, plan, precompile, runner, segments, test_syntax};
use crate::language::FalseClaim;
use crate::language::adapter::Language;
use crate::language::ecosystem::Ecosystem;
use crate::language::environment_rules::{EnvironmentPlan, EnvironmentRules, PlanInput};
use crate::language::runner_rules::{Invocation, RunnerRules};
use crate::language::segment::Segment;
use crate::language::selection::Selection;
use crate::language::sites::Dialect;
use crate::language::source_rules::SourceRules;
use crate::language::syntax::without_lines;
use crate::language::{DerivedDriver, KnownCall, Need};
use crate::machine::Machine;
use crate::record::{Environment, Layout};
use crate::sandbox::Image;
use crate::tree::Tree;

/// The adapter for projects that Cargo builds.
pub struct Rust;

impl Language for Rust {
    fn name(&self) -> &'static str {
        "rust"
    }

    fn ecosystem(&self) -> Ecosystem {
        ecosystem::describe()
    }

    fn recognises(&self, tree: &Tree) -> bool {
        tree.has(MANIFEST)
    }
}

impl SourceRules for Rust {
    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".rs")
    }

    fn segments(&self, path: &str, bytes: &[u8]) -> Option<Vec<Segment>> {
        if !self.is_code(path) {
            return None;
        }
        segments::of_file(bytes)
    }

    fn embeds_tests(&self) -> bool {
        true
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
        &[install::BUILD_FOLDER, "Cargo.lock", "*.rs.bk", "*.rs.orig", "*.rej", "*.swp", ".DS_Store"]
    }

    fn reason_to_refuse(&self, path: &str, layout: &Layout, _image: &Image) -> Option<&'static str> {
        layout::reason_to_refuse(path, layout)
    }

    fn dialect(&self) -> &'static Dialect {
        &Dialect {
            parse: |path, bytes| if path.ends_with(".rs") { items::parse(bytes) } else { None },
            false_condition: "line!() == 0",
            true_condition: "line!() > 0",
            abort_statement: "if line!() > 0 { extern crate std as outside; outside::process::abort() }",
            raise_statement: "if line!() > 0 { panic!(\"refused\") }",
            return_statement: None,
            standard_errors: &[],
        }
    }

    fn reserved_words(&self) -> &'static str {
        "as async await break const continue dyn else false fn for if impl in let loop match move mut ref return self Self static \
         true unsafe where while Some None Ok Err Option Result Vec String Box bool char str u8 u16 u32 u64 usize i32 i64 isize"
    }

    fn line_comment_prefix(&self) -> &'static str {
        "//"
    }
}

impl EnvironmentRules for Rust {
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
        precompile::precompiled_mounts(machine, environment, image, suites)
    }
}

impl RunnerRules for Rust {
    fn invocation(&self, environment: &Environment, tree: &Tree, selection: &Selection) -> Invocation {
        runner::invocation(environment, tree, selection)
    }

    fn compiles_each_test_file(&self) -> bool {
        true
    }

    fn driver_names(&self) -> &'static [&'static str] {
        &["driver.rs"]
    }

    /// The driver is built against the crate, and all that is built is loaded.
    fn derived_driver(&self, _: &[KnownCall]) -> DerivedDriver {
        let code = "fn call(_: &str, _: &[Value]) -> Reply {\n    Ok(Value::Null)\n}\n".to_owned();
        DerivedDriver { name: self.driver_names()[0], code }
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
