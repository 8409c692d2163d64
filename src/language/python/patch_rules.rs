//! Decides which paths a patch may change: the project's source, and nothing that could steer the test run.

use std::collections::BTreeSet;

use super::layout::is_auxiliary;
use super::pytest_options::SETTINGS_FILES;
use crate::record::{Layout, PathClass};
use crate::text::pattern;
use crate::tree::{file_name, folder_of, join};

/// Why a patch may not change `path`, if it may not.
///
/// `importable_names` lists the installed top-level modules. It reads folders, so it is called only where needed.
pub fn refusal(
    path: &str,
    layout: &Layout,
    importable_names: impl FnOnce() -> BTreeSet<String>,
) -> Option<&'static str> {
    let name = file_name(path);
    if name == "conftest.py" {
        return Some("a runner hook");
    }
    if SETTINGS_FILES.contains(&name) {
        return Some("runner settings");
    }
    let is_listed_as_source = layout.paths.get(path) == Some(&PathClass::Source);
    if !is_listed_as_source && is_read_at_start_up(path) {
        return Some("read at start-up");
    }
    match layout.class(path) {
        PathClass::Source => return None,
        PathClass::Test => return Some("part of the tests"),
        PathClass::Built | PathClass::Other => {}
    }
    if path.ends_with(".py") {
        if importable_names().contains(top_level_module(path, layout)) {
            return Some("would shadow an installed module");
        }
        // A project that is a set of plain modules has nowhere else to put a new one.
        if is_beside_source_module(path, layout) && !is_auxiliary(name) {
            return None;
        }
    }
    Some("not part of the project's source")
}

/// Whether Python or pytest would read a file unasked: `sitecustomize`, `usercustomize`, `pyvenv.cfg`, path and
/// start-up files, and package metadata, which can register plug-ins.
fn is_read_at_start_up(path: &str) -> bool {
    pattern!(r"(^|/)((site|user)customize(\.py$|/)|pyvenv\.cfg$)|\.(pth|start)$|\.(dist|egg)-info/").is_match(path)
}

/// The top-level module that a file would belong to, seen from the first import root that holds it, or else from the
/// tree's root.
fn top_level_module<'a>(path: &'a str, layout: &Layout) -> &'a str {
    let within_root = layout.import_roots.iter().find_map(|root| path.strip_prefix(&join(root, "")));
    within_root.unwrap_or(path).split(['/', '.']).next().unwrap_or_default()
}

fn is_beside_source_module(path: &str, layout: &Layout) -> bool {
    layout.paths.iter().any(|(other, class)| {
        *class == PathClass::Source && other.ends_with(".py") && folder_of(other) == folder_of(path)
    })
}
