//! Collects a project's dependencies from all the places where projects list them.
//!
//! Each list has a label, such as the name of its extra or the path of its file, which tells what the list is for.

use std::collections::{BTreeMap, BTreeSet};

use super::dependencies::Dependencies;
use super::ini;
use super::requirement::Requirement;
use crate::source::pypi::normalized_name;
use crate::text::pattern;
use crate::tree::{Tree, folder_of, join};

const RUNTIME_LABEL: &str = "";
const TESTS_LABEL: &str = "tests";
/// Requirements files may include each other in a circle.
const MAX_INCLUDE_DEPTH: usize = 3;

/// Reads every list of a project. `metadata` is its core metadata, as in a wheel, and `project` its canonical name.
pub fn read(tree: &Tree, metadata: &str, project: &str) -> Dependencies {
    let mut lists = DependencyLists { tree, lines_by_label: BTreeMap::new(), test_extras: BTreeSet::new() };
    lists.read_metadata(metadata);
    lists.read_pyproject();
    lists.read_setup_py();
    lists.read_setup_cfg();
    lists.read_tox_ini();
    for path in tree.paths().filter(|path| is_requirements_file(path)) {
        lists.read_requirements_file(path, path, 0);
    }
    lists.note_extras_that_tests_require(project);
    lists.by_purpose(project)
}

fn is_requirements_file(path: &str) -> bool {
    // Such as `dev-requirements.txt`, `tests/requirements.pip` and `requirements/ci.txt`.
    let usual_name = pattern!(r"^([^/]+/)?[^/]*requirements[^/]*\.(txt|pip)$|^requirements/[^/]+\.txt$");
    let unrelated_folder = pattern!(r"(?i)^(docs?|examples?)/|egg-info");
    usual_name.is_match(path) && !unrelated_folder.is_match(path)
}

fn is_test_label(label: &str) -> bool {
    // `test`, `tests`, `testing` or `unittest` as a word of its own, so not `latest`.
    let test_word = pattern!(r"(?i)(^|[^a-z])(unit)?test(s|ing)?([^a-z]|$)");
    // Lists for other checks, or of the oldest versions that still work: `test-docs`, `test-typing`, `test-min`.
    let other_purpose = pattern!(r"(?i)doc|lint|typ|mypy|min|old");
    test_word.is_match(label) && !other_purpose.is_match(label)
}

/// The lists that have been read so far.
struct DependencyLists<'a> {
    tree: &'a Tree,
    lines_by_label: BTreeMap<String, Vec<String>>,
    /// Extras that the project's own test settings ask for. Their lists count as test lists, whatever their labels.
    test_extras: BTreeSet<String>,
}

impl DependencyLists<'_> {
    fn add(&mut self, label: &str, line: &str) {
        self.lines_by_label.entry(label.to_owned()).or_default().push(line.trim().to_owned());
    }

    fn add_all(&mut self, label: &str, lines: Vec<String>) {
        for line in lines {
            self.add(label, &line);
        }
    }

    fn read_metadata(&mut self, metadata: &str) {
        // Such as `extra == "docs"`.
        let extra_marker = pattern!(r#"extra\s*==\s*["']([^"']+)["']"#);
        let headers = metadata.lines().take_while(|line| !line.is_empty());
        for line in headers.filter_map(|header| header.strip_prefix("Requires-Dist:")) {
            let label = match extra_marker.captures(line) {
                Some(found) => normalized_name(&found[1]),
                None => RUNTIME_LABEL.to_owned(),
            };
            // A marker that always holds takes the extra's place, so that any markers around it stay well formed.
            self.add(&label, &extra_marker.replace_all(line, r#"python_version >= "3""#));
        }
    }

    fn read_pyproject(&mut self) {
        let Some(text) = self.tree.text("pyproject.toml") else { return };
        let Ok(settings) = toml::from_str::<toml::Value>(&text) else { return };
        let lines_at = |path: &str| toml_lines(toml_value_at(&settings, path));
        let entries_at = |path: &str| {
            let table = toml_value_at(&settings, path).and_then(toml::Value::as_table);
            table.into_iter().flatten()
        };

        self.add_all(RUNTIME_LABEL, lines_at("project.dependencies"));
        for table in ["project.optional-dependencies", "dependency-groups", "tool.pdm.dev-dependencies"] {
            for (label, list) in entries_at(table) {
                self.add_all(&normalized_name(label), toml_lines(Some(list)));
            }
        }
        for table in ["tool.poetry.group", "tool.hatch.envs"] {
            for (label, group) in entries_at(table) {
                self.add_all(&normalized_name(label), toml_lines(group.get("dependencies")));
            }
        }
        self.add_all("dev", lines_at("tool.uv.dev-dependencies"));
        self.add_all("dev", lines_at("tool.poetry.dev-dependencies"));
        self.add_all(TESTS_LABEL, lines_at("tool.tox.env_run_base.deps"));
        self.test_extras.extend(lines_at("tool.tox.env_run_base.extras"));
    }

    fn read_setup_py(&mut self) {
        // Such as `tests_require=["mock", "app[extra]"]`. A bracket within a string does not end the list.
        let test_list = pattern!(r#"(?i)tests?_require\w*\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]"#);
        let string_literal = pattern!(r#""([^"]*)"|'([^']*)'"#);
        let script = self.tree.text("setup.py").unwrap_or_default();
        for list in test_list.captures_iter(&script) {
            for literal in string_literal.find_iter(&list[1]) {
                // Nothing installs these any more, so they are often stale: the name is all that we trust.
                // One with markers is skipped, since its name alone would drop the condition.
                if let Some(requirement) = Requirement::parse(literal.as_str().trim_matches(['"', '\'']))
                    && !requirement.line.contains(';')
                {
                    self.add(TESTS_LABEL, &requirement.name);
                }
            }
        }
    }

    fn read_setup_cfg(&mut self) {
        let settings = self.tree.text("setup.cfg").unwrap_or_default();
        self.add_all(TESTS_LABEL, ini::value_lines(&settings, "options", "tests_require"));
    }

    fn read_tox_ini(&mut self) {
        // A requirement for some of tox's environments only, such as `py{36,37},!pypy: django<3`.
        let conditional = pattern!(r"^[\w!,{}.-]+: +(.*)");
        let settings = self.tree.text("tox.ini").unwrap_or_default();
        for line in ini::value_lines(&settings, "testenv", "deps") {
            if let Some(found) = conditional.captures(&line) {
                // Its bound may be an old one, so only the name is taken.
                if let Some(requirement) = Requirement::parse(&found[1]) {
                    self.add("tox", &requirement.name);
                }
            } else {
                self.read_requirements_line(TESTS_LABEL, "", &line.replace("{toxinidir}/", ""), 0);
            }
        }
        for line in ini::value_lines(&settings, "testenv", "extras") {
            let without_condition = line.rsplit(':').next().unwrap_or_default();
            self.test_extras.extend(without_condition.split(',').map(normalized_name));
        }
    }

    fn read_requirements_file(&mut self, label: &str, path: &str, include_depth: usize) {
        if include_depth > MAX_INCLUDE_DEPTH {
            return;
        }
        let text = self.tree.text(path).unwrap_or_default();
        for line in text.lines() {
            self.read_requirements_line(label, folder_of(path), line.trim(), include_depth);
        }
    }

    /// Reads a line in pip's format. A file that it includes is looked for from `folder`.
    fn read_requirements_line(&mut self, label: &str, folder: &str, line: &str, include_depth: usize) {
        // Such as `-r base.txt`.
        let include = pattern!(r"^(?:-r|--requirement)[ =]*(\S+)");
        // The project itself with some extras, such as `-e .[test,crypto]`.
        let own_extras = pattern!(r"^(?:-e *)?\.\[(.*)\]");
        if let Some(included) = include.captures(line) {
            let path = match included[1].strip_prefix("../") {
                Some(rest) => join(folder_of(folder), rest),
                None => join(folder, included[1].trim_start_matches("./")),
            };
            self.read_requirements_file(label, &path, include_depth + 1);
        } else if let Some(extras) = own_extras.captures(line) {
            let broader_than_tests = pattern!("doc|dev|all");
            let extras = extras[1].split(',').map(normalized_name);
            self.test_extras.extend(extras.filter(|extra| !broader_than_tests.is_match(extra)));
        } else {
            self.add(label, line);
        }
    }

    /// A test list may ask for the project's other extras by the project's own name, as in `app[crypto]`.
    fn note_extras_that_tests_require(&mut self, project: &str) {
        for (label, lines) in &self.lines_by_label {
            if !is_test_label(label) {
                continue;
            }
            for own in parse_all(lines).filter(|requirement| requirement.name == project) {
                let extras = own.line.split(['[', ']']).nth(1).unwrap_or_default();
                self.test_extras.extend(extras.split(',').map(normalized_name));
            }
        }
    }

    fn by_purpose(&self, project: &str) -> Dependencies {
        let mut dependencies = Dependencies::default();
        for (label, lines) in &self.lines_by_label {
            let list = if label == RUNTIME_LABEL {
                &mut dependencies.runtime
            } else if is_test_label(label) || self.test_extras.contains(label) {
                &mut dependencies.test
            } else {
                &mut dependencies.other
            };
            list.extend(parse_all(lines).filter(|requirement| requirement.name != project));
        }
        dependencies
    }
}

fn parse_all(lines: &[String]) -> impl Iterator<Item = Requirement> {
    lines.iter().filter_map(|line| Requirement::parse(line))
}

fn toml_value_at<'a>(settings: &'a toml::Value, dotted_path: &str) -> Option<&'a toml::Value> {
    dotted_path.split('.').try_fold(settings, |value, key| value.get(key))
}

/// The entries of a list in `pyproject.toml`.
fn toml_lines(list: Option<&toml::Value>) -> Vec<String> {
    match list {
        Some(toml::Value::Array(items)) => items.iter().filter_map(toml::Value::as_str).map(str::to_owned).collect(),
        // Poetry's tables have their own version syntax, so only their names are taken.
        Some(toml::Value::Table(table)) => table.keys().filter(|name| *name != "python").cloned().collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_lists_are_installed_and_other_lists_only_where_the_tests_import_them() {
        let tree = crate::tree::tree_of(&[
            ("tox.ini", "[testenv]\ndeps =\n    -r requirements/ci.txt\n    flake8\nextras = crypto\n"),
            ("requirements/ci.txt", "trustme==0.9\n"),
            ("requirements-dev.txt", "PyYAML<6\nsphinx\n"),
        ]);
        let metadata =
            "Requires-Dist: idna\nRequires-Dist: cryptography; extra == 'crypto'\nRequires-Dist: furo; extra == 'docs'";
        let dependencies = read(&tree, metadata, "own");
        let wanted = dependencies.wanted_by_tests(&BTreeSet::from(["yaml".to_owned()]));
        let wanted: BTreeSet<String> = wanted.into_iter().map(|requirement| requirement.name).collect();
        assert_eq!(dependencies.runtime, [Requirement::any_version("idna")]);
        assert_eq!(Vec::from_iter(wanted), ["cryptography", "pyyaml", "trustme"]);
    }
}
