//! What a path alone says about a file of a Node project.

use crate::text::pattern;
use crate::tree::{file_name, folders_of};

/// JavaScript or TypeScript, with any ending from `.js` to `.mts` and `.tsx`.
pub fn is_code(path: &str) -> bool {
    pattern!(r"\.([cm]?[jt]s|[jt]sx)$").is_match(path)
}

pub fn is_typescript(path: &str) -> bool {
    pattern!(r"\.([cm]?ts|tsx)$").is_match(path)
}

/// A file that holds only types, such as `index.d.ts` or `index.test-d.ts`.
pub fn is_declaration(path: &str) -> bool {
    pattern!(r"[.-]d\.[cm]?ts$").is_match(path)
}

/// A folder such as `test`, `__mocks__`, `unit-tests` or `.jest`.
pub fn is_test_folder(folder: &str) -> bool {
    let usual_name = pattern!(
        r"(?i)^(tests?|specs?|__(tests?|specs?|mocks|fixtures|snapshots)__|testdata|tests?[_-].*|.*[_-]tests?|\.(vitest|jest).*)$"
    );
    usual_name.is_match(file_name(folder))
}

/// A file such as `test.js`, `test-parse.js` or `parse.spec.ts`.
pub fn has_test_name(path: &str) -> bool {
    pattern!(r"^(tests?|tests?-.*|.*[._-](test|spec)s?(-d)?)\.([cm]?[jt]s|[jt]sx)$").is_match(file_name(path))
}

/// A test file, or a helper or data in a test folder.
pub fn is_for_tests(path: &str) -> bool {
    has_test_name(path) || folders_of(path).any(is_test_folder)
}

/// The settings of a test runner, such as `jest.config.js` or `.mocharc.yml`.
pub fn is_runner_settings(path: &str) -> bool {
    pattern!(r"^((jest|vitest)\.(config|workspace|projects|setup)\..*|\.(mocha|tap)rc(\..*)?|mocha\.opts)$")
        .is_match(file_name(path))
}

/// A file that a runner, a compiler or a package manager finds by name and obeys, such as `.babelrc` or `tsconfig.json`.
pub fn is_settings(path: &str) -> bool {
    let tool_settings = pattern!(
        r"^((vite|babel|postcss|rollup|rolldown|tsup|tsdown|webpack|build|esbuild|swc)\.config\..*|\..*rc(\..*)?|[jt]sconfig.*\.json|\.env.*|\.pnp.*|binding\.gyp)$"
    );
    is_runner_settings(path) || tool_settings.is_match(file_name(path))
}

/// What stands beside a project's code without being part of it: documentation, examples, scripts and settings.
pub fn is_auxiliary(path: &str) -> bool {
    let usual_name = pattern!(
        r"(?i)^(docs?|examples?|demos?|samples?|bench(marks?)?|perf.*|scripts?|tools|configs?|build|playground|website|helpers?|support|fixtures?|gulpfile|gruntfile)(\.\w+)?$"
    );
    let top = first_component(path);
    usual_name.is_match(top) || top.starts_with('.') || top.contains(".config.") || is_settings(path)
}

/// Whether nothing in a code file's path speaks against its being the project's source.
pub fn may_be_source(path: &str) -> bool {
    !is_declaration(path) && !is_for_tests(path) && !is_auxiliary(path)
}

/// `path` is relative to its package.
pub fn is_in_source_folder(path: &str) -> bool {
    pattern!(r"^(src|source|lib)/").is_match(path)
}

/// `src` for `src/a/b.js`, and `index.js` for `index.js`.
pub fn first_component(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}

/// A file's name without any ending: `parse` for `src/parse.min.js`.
pub fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}
