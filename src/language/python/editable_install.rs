//! Makes the project look installed while its code stays in the workspace, as `pip install -e` would.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::ini;
use crate::record::Layout;
use crate::sandbox::WORKSPACE;
use crate::source::pypi::normalized_name;
use crate::text::pattern;
use crate::tree::{self, File, Mode, Tree};

pub const NAMESPACES: &str = "namespace_packages.txt";

/// What the Python adapter keeps in `Environment::adapter_data`: the project's `.dist-info` folder, cut down to what
/// `importlib.metadata` and entry points need.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DistInfo {
    /// Each file's text by its path, such as `app-1.0.dist-info/METADATA`. Empty if the name or version is unknown.
    files: BTreeMap<String, String>,
}

impl DistInfo {
    /// `entry_points` is the text of the project's `entry_points.txt`, if it has one.
    pub fn new(name: &str, version: &str, entry_points: Option<String>) -> Self {
        let folder = format!("{}-{version}.dist-info", normalized_name(name).replace('-', "_"));
        let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
        let mut files = BTreeMap::from([(format!("{folder}/METADATA"), metadata)]);
        if let Some(entry_points) = entry_points {
            files.insert(format!("{folder}/entry_points.txt"), entry_points);
        }
        Self { files }
    }

    /// Adds setuptools' list of the packages that the project shares with others, such as `zope`.
    pub fn with_namespaces(mut self, namespaces: Option<String>) -> Self {
        let folder = self.files.keys().next().map(|path| tree::folder_of(path).to_owned());
        if let (Some(folder), Some(namespaces)) = (folder, namespaces.filter(|text| !text.trim().is_empty())) {
            self.files.insert(format!("{folder}/{NAMESPACES}"), namespaces);
        }
        self
    }
}

/// What an editable install would leave: the metadata, the project's commands, and a path file that leads to the
/// workspace. The commands run with `interpreter`.
pub fn files(dist_info: &DistInfo, layout: &Layout, interpreter: &str) -> Result<Tree> {
    let mut files = Tree::default();
    // A path file puts the workspace after the standard library and the runner, where it can shadow neither.
    let import_roots: String = layout.import_roots.iter().map(|root| format!("{WORKSPACE}/{root}\n")).collect();
    files.write("tree.pth", import_roots);
    for (path, text) in &dist_info.files {
        ensure!(
            tree::safe_relative_path(path).as_ref() == Some(path),
            "the project's metadata holds the path `{path}`"
        );
        files.write(path, text.as_str());
        add_console_scripts(&mut files, text, interpreter);
        if tree::file_name(path) == NAMESPACES {
            // Path files are read in the order of their names, and this needs the paths of `tree.pth`.
            files.write("with-namespaces.pth", namespace_set_up(text));
        }
    }
    Ok(files)
}

/// Lines for a path file, which make each namespace span the workspace and the installed packages. The others that share
/// it set it up at start too, and would leave the workspace out.
fn namespace_set_up(namespaces: &str) -> String {
    let mut lines = String::new();
    for name in namespaces.lines().filter(|name| pattern!(r"^[\w.]+$").is_match(name)) {
        let folder = name.replace('.', "/");
        lines += &format!(
            "import sys, types; module = sys.modules.setdefault('{name}', types.ModuleType('{name}')); \
             module.__path__ = [root + '/{folder}' for root in sys.path]"
        );
        if let Some((parent, child)) = name.rsplit_once('.') {
            lines += &format!("; sys.modules['{parent}'].{child} = module");
        }
        lines += "\n";
    }
    lines
}

/// Adds a program under `bin/` for each command in the `[console_scripts]` section of `entry_points`.
fn add_console_scripts(files: &mut Tree, entry_points: &str, interpreter: &str) {
    // Such as `flask = flask.cli:main`.
    let entry_point = pattern!(r"(?m)^([\w][\w.-]*) *= *([\w.]+) *: *([\w.]+)");
    for found in entry_point.captures_iter(entry_points) {
        let (_, [command, module, function]) = found.extract();
        if ini::value_lines(entry_points, "console_scripts", command).is_empty() {
            continue;
        }
        // The function may be a method, such as `Cli.main`.
        let imported = function.split('.').next().unwrap_or(function);
        let script = format!("#!{interpreter}\nimport sys\nfrom {module} import {imported}\nsys.exit({function}())\n");
        files.set(&format!("bin/{command}"), Some(File::new(Mode::Executable, script.into_bytes())));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::AdapterData;

    #[test]
    fn dist_info_is_stored_as_a_flat_map_of_texts() {
        let stored = AdapterData::of(&DistInfo::new("My.App", "1.0", None));
        let metadata = "Metadata-Version: 2.1\nName: My.App\nVersion: 1.0\n";
        assert_eq!(serde_json::json!(stored), serde_json::json!({"my_app-1.0.dist-info/METADATA": metadata}));
        assert_eq!(stored.read::<DistInfo>().unwrap().files.len(), 1);
    }
}
