//! Collects what a project says it needs, from all the places where projects say it.

use std::collections::{BTreeMap, BTreeSet};

use crate::source::pypi::canonical;
use crate::text::pattern;
use crate::tree::Tree;

/// A requirement that names a package of the index. Addresses, paths and options never pass for one.
#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub name: String,
    pub line: String,
}

impl Requirement {
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.split(" #").next()?.split(" --").next()?.trim().trim_end_matches('\\').trim();
        let shape = pattern!(
            r#"^([A-Za-z0-9][\w.-]*) *(\[[\w ,.-]*\])? *\(?( *[<>=!~]=?=? *[\w.*+!-]+ *,?)*\)? *(;[\w "'<>=!~().*-]+)?$"#
        );
        let name = shape.captures(line)?[1].to_owned();
        let is_file = pattern!(r"(?i)\.(whl|zip|tar|gz|tgz|bz2|xz|zst|txt)\b").is_match(line.split(';').next()?);
        (!is_file).then(|| Self { name: canonical(&name), line: line.to_owned() })
    }

    pub fn bare(name: &str) -> Self {
        Self { name: canonical(name), line: name.to_owned() }
    }

    /// The line without its extras, which a constraint may not have.
    pub fn constraint(&self) -> String {
        pattern!(r"\[[^\]]*\]").replace(&self.line, "").into_owned()
    }
}

#[derive(Default)]
pub struct Needs {
    /// To import the project at all.
    pub running: Vec<Requirement>,
    pub testing: Vec<Requirement>,
    /// Declared for other purposes. They bound versions, and are installed only if the tests import them.
    pub other: Vec<Requirement>,
}

fn is_for_tests(label: &str) -> bool {
    pattern!(r"(?i)(^|[^a-z])(unit)?test(s|ing)?([^a-z]|$)").is_match(label)
        && !pattern!(r"(?i)doc|lint|typ|mypy|min|old").is_match(label)
}

/// Tools that test lists often carry, and that running a test does not need.
fn is_tool(name: &str) -> bool {
    const TOOLS: &str = r"^(black|isort|ruff|mypy|pyright|pylint|flake8|pep8|pycodestyle|pydocstyle|pyflakes|sphinx|tox|nox|twine|codecov|coveralls|pre-commit|check-manifest|types|pip|pytest-(flake8|flakes|pep8|black|mypy|pylint|isort|ruff|checkdocs|enabler|sugar|randomly|random-order|rerunfailures|runner|perf|memray|codspeed))(-|$)";
    pattern!(TOOLS).is_match(name)
}

/// The package that provides a module, where its name differs.
pub fn provider(module: &str) -> String {
    const KNOWN: [(&str, &str); 16] = [
        ("attr", "attrs"),
        ("bs4", "beautifulsoup4"),
        ("Crypto", "pycryptodome"),
        ("dateutil", "python-dateutil"),
        ("dns", "dnspython"),
        ("dotenv", "python-dotenv"),
        ("git", "gitpython"),
        ("jwt", "pyjwt"),
        ("multipart", "python-multipart"),
        ("nacl", "pynacl"),
        ("OpenSSL", "pyopenssl"),
        ("PIL", "pillow"),
        ("pkg_resources", "setuptools"),
        ("socks", "pysocks"),
        ("yaml", "pyyaml"),
        ("zmq", "pyzmq"),
    ];
    canonical(KNOWN.iter().find(|(known, _)| *known == module).map_or(module, |(_, package)| package))
}

impl Needs {
    /// `metadata` is the project's core metadata, as in a wheel.
    pub fn of(tree: &Tree, metadata: &str, project: &str) -> Self {
        let mut lists = Lists::default();
        lists.metadata(metadata);
        lists.pyproject(tree);
        lists.setup(tree);
        lists.tox(tree);
        let is_list = pattern!(r"^([^/]+/)?[^/]*requirements[^/]*\.(txt|pip)$|^requirements/[^/]+\.txt$");
        for path in tree
            .paths()
            .filter(|path| is_list.is_match(path) && !pattern!(r"(?i)^(docs?|examples?)/|egg-info").is_match(path))
        {
            lists.file(tree, path, path, 0);
        }
        lists.sorted(project)
    }

    /// Both sides' needs. Where they disagree about a package, `self` wins.
    pub fn and(mut self, older: Self) -> Self {
        let names = |lists: &[&Vec<Requirement>]| {
            lists.iter().flat_map(|list| list.iter()).map(|need| need.name.clone()).collect::<BTreeSet<_>>()
        };
        let (running, all) = (names(&[&self.running]), names(&[&self.running, &self.testing, &self.other]));
        self.running.extend(older.running.into_iter().filter(|need| !running.contains(&need.name)));
        self.testing.extend(older.testing.into_iter().filter(|need| !all.contains(&need.name)));
        self.other.extend(older.other.into_iter().filter(|need| !all.contains(&need.name)));
        self
    }

    /// What to install besides the running needs, given the modules that the tests import.
    pub fn wanted(&self, imported: &BTreeSet<String>) -> Vec<Requirement> {
        let imported: BTreeSet<String> = imported.iter().map(|module| provider(module)).collect();
        let is_imported = |need: &Requirement| {
            imported.contains(&need.name)
                || imported.contains(need.name.trim_start_matches("python-").trim_start_matches("py"))
        };
        let testing = self.testing.iter().filter(|need| is_imported(need) || !is_tool(&need.name));
        let other = self
            .other
            .iter()
            .filter(|need| is_imported(need) || (need.name.starts_with("pytest") && !is_tool(&need.name)));
        testing.chain(other).cloned().collect()
    }
}

/// Requirement lines by the label of their list. The running needs have the empty label.
#[derive(Default)]
struct Lists {
    lines: BTreeMap<String, Vec<String>>,
    /// Extras that the project's own test settings ask for.
    test_extras: BTreeSet<String>,
}

const TESTS: &str = "tests";

impl Lists {
    fn add(&mut self, label: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        self.lines
            .entry(label.to_owned())
            .or_default()
            .extend(lines.into_iter().map(|line| line.as_ref().trim().to_owned()));
    }

    fn metadata(&mut self, metadata: &str) {
        let extra = pattern!(r#"extra\s*==\s*["']([^"']+)["']"#);
        for line in
            metadata.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.strip_prefix("Requires-Dist:"))
        {
            let label = extra.captures(line).map(|found| canonical(&found[1])).unwrap_or_default();
            self.add(&label, [extra.replace_all(line, r#"python_version >= "3""#)]);
        }
    }

    fn pyproject(&mut self, tree: &Tree) {
        let Some(Ok(settings)) = tree.text("pyproject.toml").map(|text| toml::from_str::<toml::Value>(&text)) else {
            return;
        };
        let at = |path: &str| path.split('.').try_fold(&settings, |value, key| value.get(key));
        let entries = |path: &str| at(path).and_then(toml::Value::as_table).into_iter().flatten();
        // Poetry's tables have their own version syntax, so only their names are taken.
        let lines = |value: Option<&toml::Value>| -> Vec<String> {
            match value {
                Some(toml::Value::Array(items)) => {
                    items.iter().filter_map(toml::Value::as_str).map(str::to_owned).collect()
                }
                Some(toml::Value::Table(table)) => table.keys().filter(|name| *name != "python").cloned().collect(),
                _ => Vec::new(),
            }
        };
        self.add("", lines(at("project.dependencies")));
        for table in ["project.optional-dependencies", "dependency-groups", "tool.pdm.dev-dependencies"] {
            entries(table).for_each(|(label, list)| self.add(&canonical(label), lines(Some(list))));
        }
        for table in ["tool.poetry.group", "tool.hatch.envs"] {
            entries(table).for_each(|(label, group)| self.add(&canonical(label), lines(group.get("dependencies"))));
        }
        self.add("dev", [lines(at("tool.uv.dev-dependencies")), lines(at("tool.poetry.dev-dependencies"))].concat());
        self.add(TESTS, lines(at("tool.tox.env_run_base.deps")));
        self.test_extras.extend(lines(at("tool.tox.env_run_base.extras")));
    }

    fn setup(&mut self, tree: &Tree) {
        let script = tree.text("setup.py").unwrap_or_default();
        for list in pattern!(r#"(?i)tests?_require\w*\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]"#).captures_iter(&script)
        {
            // Nothing installs these any more, so they are often stale: the name is all that we trust.
            let strings = pattern!(r#""([^"]*)"|'([^']*)'"#)
                .find_iter(&list[1])
                .map(|found| found.as_str().trim_matches(['"', '\'']));
            self.add(
                TESTS,
                strings.filter_map(Requirement::parse).filter(|need| !need.line.contains(';')).map(|need| need.name),
            );
        }
        self.add(TESTS, ini_value(&tree.text("setup.cfg").unwrap_or_default(), "options", "tests_require"));
    }

    fn tox(&mut self, tree: &Tree) {
        let settings = tree.text("tox.ini").unwrap_or_default();
        for line in ini_value(&settings, "testenv", "deps") {
            // `factor: requirement` holds for some environments only, and its bound may be an old one.
            match pattern!(r"^[\w!,{}.-]+: +(.*)").captures(&line) {
                Some(found) => self.add("tox", Requirement::parse(&found[1]).map(|need| need.name)),
                None => self.line(tree, TESTS, "", &line.replace("{toxinidir}/", ""), 0),
            }
        }
        for line in ini_value(&settings, "testenv", "extras") {
            self.test_extras.extend(line.rsplit(':').next().unwrap_or_default().split(',').map(canonical));
        }
    }

    fn file(&mut self, tree: &Tree, label: &str, path: &str, depth: usize) {
        for line in tree.text(path).filter(|_| depth < 4).unwrap_or_default().lines() {
            self.line(tree, label, crate::tree::folder_of(path), line.trim(), depth);
        }
    }

    fn line(&mut self, tree: &Tree, label: &str, folder: &str, line: &str, depth: usize) {
        if let Some(included) = pattern!(r"^(?:-r|--requirement)[ =]*(\S+)").captures(line) {
            let path = match included[1].strip_prefix("../") {
                Some(rest) => crate::tree::join(crate::tree::folder_of(folder), rest),
                None => crate::tree::join(folder, included[1].trim_start_matches("./")),
            };
            self.file(tree, label, &path, depth + 1);
        } else if let Some(own) = pattern!(r"^(?:-e *)?\.\[(.*)\]").captures(line) {
            self.test_extras
                .extend(own[1].split(',').map(canonical).filter(|extra| !pattern!("doc|dev|all").is_match(extra)));
        } else {
            self.add(label, [line]);
        }
    }

    fn sorted(mut self, project: &str) -> Needs {
        let parsed = |lines: &[String]| lines.iter().filter_map(|line| Requirement::parse(line)).collect::<Vec<_>>();
        // A test extra may ask for the project's other extras by its own name.
        for (_, lines) in self.lines.iter().filter(|(label, _)| is_for_tests(label)) {
            for own in parsed(lines).iter().filter(|need| need.name == project) {
                self.test_extras
                    .extend(own.line.split(['[', ']']).nth(1).unwrap_or_default().split(',').map(canonical));
            }
        }
        let mut needs = Needs::default();
        for (label, lines) in &self.lines {
            let list = match label.as_str() {
                "" => &mut needs.running,
                _ if is_for_tests(label) || self.test_extras.contains(label) => &mut needs.testing,
                _ => &mut needs.other,
            };
            list.extend(parsed(lines).into_iter().filter(|need| need.name != project));
        }
        needs
    }
}

/// The lines of one value in an INI file.
pub fn ini_value(text: &str, section: &str, key: &str) -> Vec<String> {
    let header = format!("[{section}]");
    let lines =
        text.lines().skip_while(|line| line.trim_end() != header).skip(1).take_while(|line| !line.starts_with('['));
    let mut lines = lines.filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';']));
    let Some(first) = lines.find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix(['=', ':'])) else {
        return Vec::new();
    };
    let rest = lines.take_while(|line| line.starts_with([' ', '\t']));
    std::iter::once(first).chain(rest).map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_package_of_the_index_passes_for_a_requirement() {
        for line in ["Flask>1.0,<2.0", "a[b] (>=1) ; python_version < '3.9'", "pytest==7.4.0 \\", "six # why"] {
            assert!(Requirement::parse(line).is_some(), "{line}");
        }
        for line in [
            "-e .",
            "--index-url x",
            "a @ file:///tmp/a",
            "git+https://example.org/a",
            "./a",
            "a.tar.gz",
            "a\n--no-build",
        ] {
            assert_eq!(Requirement::parse(line), None, "{line}");
        }
    }

    #[test]
    fn test_lists_are_installed_and_other_lists_only_where_the_tests_import_them() {
        let tree = crate::tree::tree_of(&[
            ("tox.ini", "[testenv]\ndeps =\n    -r requirements/ci.txt\n    flake8\nextras = crypto\n"),
            ("requirements/ci.txt", "trustme==0.9\n"),
            ("requirements-dev.txt", "PyYAML<6\nsphinx\n"),
        ]);
        let metadata =
            "Requires-Dist: idna\nRequires-Dist: cryptography; extra == 'crypto'\nRequires-Dist: furo; extra == 'docs'";
        let needs = Needs::of(&tree, metadata, "own");
        let wanted: BTreeSet<String> =
            needs.wanted(&BTreeSet::from(["yaml".to_owned()])).into_iter().map(|need| need.name).collect();
        assert_eq!(needs.running, [Requirement::bare("idna")]);
        assert_eq!(Vec::from_iter(wanted), ["cryptography", "pyyaml", "trustme"]);
    }
}
