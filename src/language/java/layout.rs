//! Tells a Java project's source from its tests and from everything else.

use super::adapter_data::JavaData;
use crate::record::{Layout, PathClass};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, join};

pub const POM: &str = "pom.xml";

pub fn uses_gradle(tree: &Tree) -> bool {
    tree.paths().any(|path| file_name(path).starts_with("build.gradle"))
}

/// Whether a Java file holds a class that JUnit can run. Its tests may all be inherited.
pub fn holds_tests(path: &str, bytes: &[u8]) -> bool {
    let code = String::from_utf8_lossy(bytes);
    let name = file_name(path).trim_end_matches(".java");
    let is_abstract = code.contains(&format!("abstract class {name}")) || code.contains(&format!("interface {name}"));
    let has_tests =
        pattern!(r"(?m)^\s*@([\w.]+\.)?(Test|ParameterizedTest|RepeatedTest|TestFactory)\b|public\s+void\s+test");
    let inherits_tests = pattern!("Tests?$").is_match(name) && code.contains(&format!("class {name} extends "));
    !is_abstract && (inherits_tests || has_tests.is_match(&code))
}

/// Classifies the paths of the modules that are built. The rest of a repository is neither source nor tests.
pub fn infer(data: &JavaData, module_folder: &str) -> Layout {
    let mut layout = Layout { import_roots: data.sources.lines().map(str::to_owned).collect(), ..Layout::default() };
    for folder in data.sources.lines().chain(data.resources.lines()) {
        layout.paths.insert(folder.to_owned(), PathClass::Source);
    }
    for folder in data.test_resources.lines() {
        layout.paths.insert(folder.to_owned(), PathClass::Test);
    }
    // Only the tests of the fix's own module are run, so those of another module are left unclassified.
    if let Some(folder) = data.test_sources.lines().next() {
        // Tests also read data from folders that no pom names, such as `src/test/data`.
        let is_within_test_folder = file_name(folder_of(folder)) == "test";
        let whole = if is_within_test_folder { folder_of(folder) } else { folder };
        layout.paths.insert(whole.to_owned(), PathClass::Test);
    }
    layout.paths.insert(join(module_folder, "target"), PathClass::Built);
    layout
}

/// Why a patch may not change this path. `None` if it may.
pub fn reason_to_refuse(path: &str, layout: &Layout) -> Option<&'static str> {
    if file_name(path) == POM {
        return Some("a manifest; the environment is fixed");
    }
    // JUnit, Mockito and the compiler each load what such a resource names.
    let hook = pattern!(
        r"junit-platform\.properties$|/mockito-extensions/|/META-INF/services/(org\.junit|com\.sun\.source|javax\.annotation|javax\.tools)\."
    );
    if hook.is_match(path) {
        return Some("runner settings");
    }
    match layout.class(path) {
        PathClass::Source => None,
        PathClass::Test => Some("part of the tests"),
        _ => Some("not part of the project's source"),
    }
}
