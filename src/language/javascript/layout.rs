//! Tells a Node project's source from its tests, from its compiled output and from everything else.

use std::collections::BTreeSet;

use super::manifest::{MANIFEST, Package, Workspace};
use super::{imports, is_code, is_declaration, is_typescript};
use crate::record::{Layout, PathClass};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, folders_of, join};

fn is_test_folder(folder: &str) -> bool {
    let usual = pattern!(
        r"(?i)^(tests?|specs?|__(tests?|specs?|mocks|fixtures|snapshots)__|testdata|tests?[_-].*|.*[_-]tests?|\.(vitest|jest).*)$"
    );
    usual.is_match(file_name(folder))
}

fn has_test_name(path: &str) -> bool {
    pattern!(r"^(tests?|tests?-.*|.*[._-](test|spec)s?(-d)?)\.([cm]?[jt]s|[jt]sx)$").is_match(file_name(path))
}

pub fn is_for_tests(path: &str) -> bool {
    has_test_name(path) || folders_of(path).any(is_test_folder)
}

pub fn is_test_file(path: &str, bytes: &[u8]) -> bool {
    let is_data = pattern!(r"(^|/)_*(fixtures?|mocks|node_modules)_*/").is_match(path);
    let code = || String::from_utf8_lossy(bytes);
    let has_a_test =
        || pattern!(r"(?m)(^|[^\w$.]|\b(t|tap|uvu)\.)(test|it|describe|suite|tape)(\.\w+)*\s*\(").is_match(&code());
    is_code(path) && !is_declaration(path) && !is_data && has_a_test()
}

/// The settings of a test runner.
pub fn is_runner_settings(path: &str) -> bool {
    pattern!(r"^((jest|vitest)\.(config|workspace|projects|setup)\..*|\.(mocha|tap)rc(\..*)?|mocha\.opts)$")
        .is_match(file_name(path))
}

/// Files that a runner, a compiler or a package manager finds by name and obeys.
fn is_settings(path: &str) -> bool {
    let tools = pattern!(
        r"^((vite|babel|postcss|rollup|rolldown|tsup|tsdown|webpack|build|esbuild|swc)\.config\..*|\..*rc(\..*)?|[jt]sconfig.*\.json|\.env.*|\.pnp.*|binding\.gyp)$"
    );
    is_runner_settings(path) || tools.is_match(file_name(path))
}

/// What stands beside a project's code without being part of it.
pub fn is_accessory(path: &str) -> bool {
    let accessory = pattern!(
        r"(?i)^(docs?|examples?|demos?|samples?|bench(marks?)?|perf.*|scripts?|tools|configs?|build|playground|website|helpers?|support|fixtures?|gulpfile|gruntfile)(\.\w+)?$"
    );
    let top = path.split('/').next().unwrap_or(path);
    accessory.is_match(top) || top.starts_with('.') || top.contains(".config.") || is_settings(path)
}

/// `tree` holds the paths of both sides. `hooks` are files that the runner's settings load.
pub fn infer(tree: &Tree, workspace: &Workspace, hooks: &BTreeSet<String>) -> Layout {
    let mut layout = Layout::default();
    for package in workspace.0.values() {
        let own = tree.filtered(|path| workspace.owner(path).folder == package.folder);
        classify(&own, package, &mut layout);
    }
    let tests: Vec<String> = tree.paths().filter(|path| layout.is_test(path)).map(str::to_owned).collect();
    let helpers = imports::reach(tree, tests).into_iter().filter(|path| layout.class(path) == PathClass::Other);
    for path in helpers.collect::<BTreeSet<_>>().union(hooks).filter(|path| !is_settings(path)) {
        layout.paths.insert(path.clone(), PathClass::Test);
    }
    layout
}

fn classify(tree: &Tree, package: &Package, layout: &mut Layout) {
    let skipped = join(&package.folder, "").len();
    let top = |path: &str| join(&package.folder, path[skipped..].split('/').next().unwrap_or_default());
    let built = built(tree, package);
    let is_built = |path: &str| built.contains(path) || built.contains(&top(path));
    let tests: Vec<&str> = tree
        .paths()
        .filter(|path| (is_for_tests(&path[skipped..]) || is_runner_settings(path)) && !is_built(path))
        .collect();
    let unbuilt = tree.filtered(|path| !is_built(path));
    let shipped =
        imports::reach(&unbuilt, package.entries().iter().filter_map(|entry| imports::resolve(&unbuilt, "", entry)));
    let tested = imports::reach(&unbuilt, tests.iter().filter(|path| !is_settings(path)).map(|path| path.to_string()));
    let usual = unbuilt.paths().filter(|path| is_code(path) && is_source_folder(&path[skipped..]));
    let others = tested.iter().map(String::as_str).filter(|path| !is_accessory(&path[skipped..]));
    let source =
        shipped.iter().map(String::as_str).chain(usual).chain(others).filter(|path| !is_for_tests(&path[skipped..]));
    let manifest = Some(join(&package.folder, MANIFEST)).filter(|path| tree.has(path));
    layout.paths.extend(source.map(top).chain(manifest).map(|path| (path, PathClass::Source)));
    layout.paths.extend(built.iter().map(|path| (path.clone(), PathClass::Built)));
    // A library for its users' tests is source, whatever it is called.
    for path in tests.into_iter().filter(|path| !shipped.contains(*path) || has_test_name(path)) {
        let folder = folders_of(path).find(|folder| folder.len() > skipped && is_test_folder(folder));
        layout.paths.insert(folder.unwrap_or(path).to_owned(), PathClass::Test);
    }
}

fn is_source_folder(path: &str) -> bool {
    pattern!(r"^(src|source|lib)/").is_match(path)
}

/// The folders and files that a build makes, whether or not the tree holds them.
fn built(tree: &Tree, package: &Package) -> BTreeSet<String> {
    let prefix = join(&package.folder, "");
    let code: Vec<&str> = tree.paths().filter(|path| is_code(path)).map(|path| &path[prefix.len()..]).collect();
    let is_written = |path: &&&str| !is_declaration(path) && !is_for_tests(path) && !is_accessory(path);
    let stem = |path: &str| file_name(path).split('.').next().unwrap_or_default().to_owned();
    let entries = package.entries();
    let is_output = |folder: &&str| {
        let within = format!("{folder}/");
        let is_original = |path: &&&str| match *folder {
            "lib" => pattern!(r"^(src|source)/").is_match(path),
            _ => is_source_folder(path) || !path.contains('/'),
        };
        let stems: BTreeSet<String> =
            code.iter().filter(is_written).filter(is_original).map(|path| stem(path)).collect();
        let own: Vec<&&str> = code
            .iter()
            .filter(|path| path.starts_with(&within) && !is_declaration(path) && !is_for_tests(path))
            .collect();
        let is_entry = entries.iter().any(|entry| format!("{entry}/").starts_with(&format!("{prefix}{within}")));
        let mirrors = !own.is_empty() && own.iter().filter(|path| stems.contains(&stem(path))).count() * 2 >= own.len();
        // A release with nothing but its output has to be taken as it is.
        !stems.is_empty()
            && (mirrors || (is_entry && (own.is_empty() || *folder != "lib")) || ["dist", "umd"].contains(folder))
    };
    let usual = ["dist", "umd", "bundles", "build", "out", "lib", "es", "esm", "cjs", "deno", "deno_dist"];
    let mut built: BTreeSet<String> =
        usual.into_iter().filter(is_output).map(|folder| format!("{prefix}{folder}")).collect();
    let is_in_built_folder = |path: &str| folders_of(path).any(|folder| built.contains(folder));
    let has_original = |path: &str| {
        let stem = pattern!(r"(\.min)?\.[cm]?js(\.map)?$").replace(path, "");
        let endings = if path.ends_with(".map") || path.contains(".min.") { &["ts", "js"][..] } else { &["ts"] };
        stem != path && endings.iter().any(|ending| tree.has(&format!("{stem}.{ending}")))
    };
    let loose = tree.paths().filter(|path| !is_typescript(path) && !is_in_built_folder(path) && !is_for_tests(path));
    let loose: Vec<String> = loose.filter(|path| has_original(path)).map(str::to_owned).collect();
    built.extend(loose);
    built
}

pub fn refusal(path: &str, layout: &Layout) -> Option<&'static str> {
    if file_name(path) == MANIFEST {
        return Some("a manifest, with its scripts; the environment is fixed");
    }
    if is_settings(path) {
        return Some("runner settings");
    }
    let is_test = pattern!(r"(^|/)__(mocks|tests|snapshots)__/|\.(test|spec)\.\w+$|\.snap$").is_match(path);
    // A project that is a set of plain modules has nowhere else to put a new one.
    let is_beside_modules = || {
        let home = pattern!(r"(^|/)(src|lib)/.*").replace(path, "");
        let home = if home == path { folder_of(path) } else { &home };
        let is_module = |other: &String| layout.is_source(other) && is_code(other) && folder_of(other) == home;
        let may_be_settings = pattern!(r"^\.|\.config\.").is_match(file_name(path));
        is_code(path) && !may_be_settings && !is_for_tests(path) && layout.paths.keys().any(is_module)
    };
    match layout.class(path) {
        class if is_test || class == PathClass::Test => Some("part of the tests"),
        PathClass::Source => None,
        _ if is_beside_modules() => None,
        _ => Some("not part of the project's source"),
    }
}
