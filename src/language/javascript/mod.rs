//! The adapter for JavaScript and TypeScript, which differ only in name. This file connects the `Language` traits to
//! the modules that do the work.

mod adapter_data;
mod build_output;
mod definition;
mod dependencies;
mod developer_command;
mod ecosystem;
mod facts;
mod grammar;
mod graph;
mod imports;
mod install;
mod install_scripts;
mod invocation;
mod jasmine;
mod known_calls;
mod layout;
mod loader;
mod lock;
mod lockfile;
mod manifest;
mod missing;
mod monorepo;
mod paths;
mod plan;
mod processes;
pub(super) mod programs;
mod runner;
mod runner_settings;
mod segments;
mod stubs;
mod test_syntax;
mod transforms;
mod versions;

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;

use super::syntax::without_lines;
use super::{
    Dialect, Ecosystem, EnvironmentPlan, EnvironmentRules, Invocation, Language, PlanInput, RunnerRules, Segment,
    Selection, SourceRules,
};
use crate::language::{DerivedDriver, FalseClaim, KnownCall, Need, Stub};
use crate::machine::Machine;
use crate::record::{Environment, Layout};
use crate::sandbox::Image;
use crate::text::pattern;
use crate::tree::{Tree, file_name};

/// The adapter for projects that run on Node.
pub struct NodeAdapter {
    is_typescript: bool,
}

pub const JAVASCRIPT: NodeAdapter = NodeAdapter { is_typescript: false };
pub const TYPESCRIPT: NodeAdapter = NodeAdapter { is_typescript: true };

impl Language for NodeAdapter {
    fn name(&self) -> &'static str {
        if self.is_typescript { "typescript" } else { "javascript" }
    }

    fn ecosystem(&self) -> Ecosystem {
        ecosystem::describe()
    }

    fn recognises(&self, tree: &Tree) -> bool {
        let has_manifest = tree.has(manifest::MANIFEST) || tree.has(monorepo::PNPM_WORKSPACE);
        if !has_manifest {
            return false;
        }
        let has_typescript_source = tree.paths().any(|path| paths::is_typescript(path) && paths::may_be_source(path));
        has_typescript_source == self.is_typescript
    }
}

impl SourceRules for NodeAdapter {
    fn reporting_stub(&self, stub: &Stub) -> Option<Vec<u8>> {
        stubs::reporting_stub(stub)
    }

    fn segments(&self, path: &str, bytes: &[u8]) -> Option<Vec<Segment>> {
        if file_name(path) == manifest::MANIFEST {
            Some(manifest::segments(bytes))
        } else if paths::is_code(path) {
            segments::segments(path, bytes)
        } else {
            None
        }
    }

    fn is_test_file(&self, path: &str, bytes: &[u8]) -> bool {
        layout::is_test_file(path, bytes)
    }

    fn test_definition(&self, bytes: &[u8], id: &str) -> Option<Range<usize>> {
        test_syntax::find(bytes, id)
    }

    fn test_names(&self, path: &str, bytes: &[u8]) -> Vec<String> {
        test_syntax::titles(path, bytes)
    }

    fn without_test(&self, bytes: &[u8], id: &str) -> Option<Vec<u8>> {
        let lines = test_syntax::find(bytes, id)?;
        Some(without_lines(bytes, lines, b""))
    }

    fn with_control(&self, bytes: &[u8], id: &str, name: &str, claim: &FalseClaim) -> Option<(Vec<u8>, String)> {
        test_syntax::add_control(bytes, id, name, claim)
    }

    fn with_false_claim(&self, bytes: &[u8], id: &str, claim: &FalseClaim) -> Option<Vec<u8>> {
        test_syntax::add_false_claim(bytes, id, claim)
    }

    fn ignore_patterns(&self) -> &'static [&'static str] {
        &["node_modules", ".nyc_output", ".tap", "*.tsbuildinfo", "*.node", "*.orig", "*.rej", "*.swp", ".DS_Store"]
    }

    fn reason_to_refuse(&self, path: &str, layout: &Layout, _image: &Image) -> Option<&'static str> {
        layout::refusal(path, layout)
    }

    fn is_code(&self, path: &str) -> bool {
        paths::is_code(path)
    }

    /// Turns off TypeScript's checks for unused names, since a stub leaves names unused, and so may a good solution.
    fn adjust_masked_tree(&self, mut masked: Tree) -> Tree {
        let unused_check = pattern!(r#"("noUnused(?:Locals|Parameters)"\s*:\s*)true"#);
        let tsconfigs = masked.filtered(|path| file_name(path).starts_with("tsconfig") && path.ends_with(".json"));
        for (path, file) in tsconfigs.files() {
            let text = file.text();
            if unused_check.is_match(&text) {
                masked.write(path, unused_check.replace_all(&text, "${1}false").into_owned());
            }
        }
        masked
    }

    fn dialect(&self) -> &'static Dialect {
        &Dialect {
            parse: |path, bytes| if paths::is_code(path) { grammar::parse(path, bytes) } else { None },
            false_condition: "(Date.now() < 0)",
            true_condition: "(Date.now() >= 0)",
            abort_statement: "eval('process').kill(eval('process').pid, 'SIGKILL');",
            raise_statement: "if (Date.now() >= 0) throw new Error('refused');",
            return_statement: Some("if (Date.now() >= 0) return eval('undefined');"),
            standard_errors: &["RangeError", "TypeError", "Error", "SyntaxError", "URIError"],
        }
    }

    /// `const`, `let` and `var` are left out, and so count as any name, because compilers swap one for another.
    fn reserved_words(&self) -> &'static str {
        "async await break case catch class continue default delete do else extends false finally for function if in instanceof \
         new null of return super switch this throw true try typeof undefined void while yield Array Boolean Buffer Date Error \
         JSON Map Math Number Object Promise RangeError Reflect RegExp Set String Symbol TypeError parseInt"
    }

    fn line_comment_prefix(&self) -> &'static str {
        "//"
    }
}

impl EnvironmentRules for NodeAdapter {
    fn plan(&self, machine: &Machine, subject: &PlanInput, needs: &[Need]) -> Result<EnvironmentPlan> {
        plan::plan(machine, subject, needs)
    }

    fn needs(&self, project: &EnvironmentPlan, test_output: &str) -> Vec<Need> {
        missing::named_in_output(project, test_output)
    }

    fn install(&self, machine: &Machine, environment: &Environment, _layout: &Layout) -> Result<Image> {
        install::image(machine, environment)
    }

    fn precompile(
        &self,
        machine: &Machine,
        environment: &Environment,
        image: &Image,
        [visible, _]: &[Tree; 2],
    ) -> Result<Vec<(PathBuf, String)>> {
        transforms::precompile(machine, environment, image, visible)
    }
}

impl RunnerRules for NodeAdapter {
    fn invocation(&self, environment: &Environment, tree: &Tree, selection: &Selection) -> Invocation {
        invocation::invocation(environment, tree, selection)
    }

    fn driver_names(&self) -> &'static [&'static str] {
        &["driver.js", "driver.cjs", "driver.mjs", "driver.ts"]
    }

    fn driver_example(&self) -> &'static str {
        include_str!("harness/driver-example.txt")
    }

    fn driver_invocation(&self, _: &Environment, _: &Tree, path: &str) -> Invocation {
        invocation::driver_invocation(path)
    }

    fn known_calls(&self, tree: &Tree, layout: &Layout, test_file: &str) -> Vec<KnownCall> {
        known_calls::find(tree, layout, test_file)
    }

    fn derived_driver(&self, calls: &[KnownCall]) -> DerivedDriver {
        known_calls::driver(calls)
    }

    fn can_join_files(&self, environment: &Environment) -> bool {
        processes::can_share_process(&environment.runner)
    }

    fn test_command_hint(&self, environment: &Environment, _tree: &Tree, files: &[&str]) -> String {
        developer_command::for_files(environment, files)
    }

    fn wider_test_command_hint(&self, environment: &Environment, _tree: &Tree, files: &[&str]) -> String {
        developer_command::around_files(environment, files)
    }
}
