//! Compiles a project's tests as they load and checks no types, where its own settings left them unable to load.
//!
//! For most runners ts-node does that, and turns both TypeScript and `import` into CommonJS. Jest has ts-jest.

use std::collections::BTreeMap;

use regex::RegexSet;

use super::paths::is_typescript;
use crate::text::pattern;
use crate::tree::Tree;

const TS_NODE: &str = "ts-node";
const TS_NODE_OPTION: &str = "--require=ts-node/register";
/// Makes ts-jest compile each file by itself.
const JEST_OPTION: &str = r#"--globals={"ts-jest":{"diagnostics":false,"isolatedModules":true}}"#;

/// What it takes to turn a loader on.
#[derive(Default)]
pub struct Loader {
    pub package: Option<&'static str>,
    /// This goes before the runner's other options.
    pub option: Option<&'static str>,
    pub variables: BTreeMap<String, String>,
}

impl Loader {
    /// `options` are those that the runner has already.
    pub fn for_runner(runner: &str, options: &[String], tree: &Tree) -> Self {
        if runner == "jest" {
            return Self { option: Some(JEST_OPTION), ..Self::default() };
        }
        // These overrule the project's `tsconfig.json`, which is often written for a bundler.
        let mut compiler_options = r#"{"module":"commonjs","moduleResolution":"node","allowJs":true}"#;
        if !tree.paths().any(is_typescript) {
            // The code was written for Babel, which takes a CommonJS module's exports for its default export.
            compiler_options =
                r#"{"module":"commonjs","moduleResolution":"node","allowJs":true,"esModuleInterop":true}"#;
        }
        let variables = [("TS_NODE_TRANSPILE_ONLY", "true"), ("TS_NODE_COMPILER_OPTIONS", compiler_options)];
        let is_on = options.iter().any(|option| option.contains(TS_NODE));
        Self {
            package: Some(TS_NODE),
            option: if is_on { None } else { Some(TS_NODE_OPTION) },
            variables: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
        }
    }
}

/// Whether ts-jest can be told from the start to check no types, which takes most of the time of a short run.
/// `settings` is the text of jest's settings.
pub fn can_spare_type_check(tree: &Tree, settings: &str) -> bool {
    // Our option would replace the project's own `globals`.
    if !settings.contains("ts-jest") || settings.contains("globals") {
        return false;
    }
    let needs_other_files_types = pattern!(r"\bconst enum\b|emitDecoratorMetadata");
    let mut files = tree.files().filter(|(path, _)| is_typescript(path) || path.contains("tsconfig"));
    !files.any(|(_, file)| needs_other_files_types.is_match(&file.text()))
}

/// How Node says that it met TypeScript or `import` where it expects neither, and how ts-node objects to types.
const NODE_ERRORS: [&str; 7] = [
    "Cannot use import statement outside a module",
    "SyntaxError: Unexpected token '?(export|import)",
    r#"Unknown file extension "\.ts""#,
    r"(?s)/workspace/\S+\.ts:\d+\n.{0,400}SyntaxError",
    // Later versions strip types themselves, but know neither imports without an ending nor all of the syntax.
    r"Cannot find module '/workspace/\S+' imported from \S+\.ts\b",
    "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX",
    "Unable to compile TypeScript",
];

/// Whether a test run failed for want of a loader.
pub fn is_lacking(runner: &str, test_output: &str) -> bool {
    match runner {
        "vitest" => false,
        // Such as `error TS2307`, with colours between the two words.
        "jest" => pattern!(r"error\S* TS\d{4}").is_match(test_output),
        _ => RegexSet::new(NODE_ERRORS).expect("the patterns are valid").is_match(test_output),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_left_unchecked_unless_the_code_or_the_settings_depend_on_them() {
        let tree_with = |code| crate::tree::tree_of(&[("src/a.ts", code)]);
        assert!(can_spare_type_check(&tree_with("enum A { B }"), "preset: 'ts-jest'"));
        assert!(!can_spare_type_check(&tree_with("export const enum A { B }"), "preset: 'ts-jest'"));
        assert!(!can_spare_type_check(&tree_with(""), "preset: 'ts-jest', globals: {DEBUG: true}"));
        assert!(!can_spare_type_check(&tree_with(""), "transform: {'.ts': 'babel-jest'}"));
    }

    #[test]
    fn each_runner_gets_a_loader_only_for_errors_that_it_can_mend() {
        let import_error = "SyntaxError: Cannot use import statement outside a module";
        assert_eq!(["mocha", "jest", "vitest"].map(|runner| is_lacking(runner, import_error)), [true, false, false]);
        assert!(is_lacking("jest", "a.ts:1:1 - \u{1b}[91merror\u{1b}[0m\u{1b}[90m TS2304: Cannot find name"));
        assert!(!is_lacking("mocha", "SyntaxError: Unexpected end of JSON input"));
    }
}
