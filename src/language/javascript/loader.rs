//! Has ts-node compile a project's code as it loads, where the project's own setting-up left Node unable to read it.
//! It turns both TypeScript and `import` into CommonJS, and checks no types.

use std::collections::BTreeMap;

/// The package that does the compiling.
pub const PACKAGE: &str = "ts-node";
const OPTION: &str = "--require=ts-node/register";

/// Whether a runner leaves loading to Node. The others compile by their own settings.
pub fn suits(runner: &str) -> bool {
    !matches!(runner, "jest" | "vitest")
}

/// Turns the loader on, unless the options do so already.
pub fn add_option(options: &mut Vec<String>) {
    if !options.iter().any(|option| option.contains(PACKAGE)) {
        options.insert(0, OPTION.to_owned());
    }
}

/// These overrule the project's `tsconfig.json`, which is often written for a bundler.
pub fn variables() -> BTreeMap<String, String> {
    let compiler_options = r#"{"module":"commonjs","moduleResolution":"node","allowJs":true}"#;
    let variables = [("TS_NODE_TRANSPILE_ONLY", "true"), ("TS_NODE_COMPILER_OPTIONS", compiler_options)];
    variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}
