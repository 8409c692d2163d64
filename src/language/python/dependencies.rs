//! A project's dependencies by purpose, and which of them its tests need.

use std::collections::BTreeSet;

use super::requirement::Requirement;
use crate::source::pypi::normalized_name;
use crate::text::pattern;

/// Modules whose package has another name.
const PACKAGE_OF_MODULE: [(&str, &str); 16] = [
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

/// All that a project says it depends on.
#[derive(Default)]
pub struct Dependencies {
    /// Needed to import the project at all.
    pub runtime: Vec<Requirement>,
    pub test: Vec<Requirement>,
    /// Declared for other purposes. They bound versions, and are installed only if the tests import them.
    pub other: Vec<Requirement>,
}

impl Dependencies {
    /// Adds the dependencies of an older version of the project. Where the two disagree about a package, `self` wins.
    pub fn merged_with(mut self, older: Self) -> Self {
        let runtime_names = names_of(&self.runtime);
        let all_names = names_of(self.runtime.iter().chain(&self.test).chain(&self.other));
        self.runtime.extend(older.runtime.into_iter().filter(|old| !runtime_names.contains(&old.name)));
        self.test.extend(older.test.into_iter().filter(|old| !all_names.contains(&old.name)));
        self.other.extend(older.other.into_iter().filter(|old| !all_names.contains(&old.name)));
        self
    }

    /// What to install besides the runtime dependencies, given the modules that the tests import.
    pub fn wanted_by_tests(&self, imported_modules: &BTreeSet<String>) -> Vec<Requirement> {
        let imported: BTreeSet<String> = imported_modules.iter().map(|module| package_of_module(module)).collect();
        let is_imported = |package: &str| {
            // Many packages are named after their module with a prefix, as `python-magic` and `pyserial` are.
            let without_prefix = package.trim_start_matches("python-").trim_start_matches("py");
            imported.contains(package) || imported.contains(without_prefix)
        };
        let mut wanted = Vec::new();
        for requirement in &self.test {
            if is_imported(&requirement.name) || !is_development_tool(&requirement.name) {
                wanted.push(requirement.clone());
            }
        }
        for requirement in &self.other {
            let is_pytest_or_plugin = requirement.name.starts_with("pytest") && !is_development_tool(&requirement.name);
            if is_imported(&requirement.name) || is_pytest_or_plugin {
                wanted.push(requirement.clone());
            }
        }
        wanted
    }
}

fn names_of<'a>(requirements: impl IntoIterator<Item = &'a Requirement>) -> BTreeSet<String> {
    requirements.into_iter().map(|requirement| requirement.name.clone()).collect()
}

/// Whether a package is one that test lists often carry, and that running a test does not need.
fn is_development_tool(package: &str) -> bool {
    // Each name also covers its family, such as `flake8-bugbear` and `types-requests`.
    const TOOLS: &str = r"^(black|isort|ruff|mypy|pyright|pylint|flake8|pep8|pycodestyle|pydocstyle|pyflakes|sphinx|tox|nox|twine|codecov|coveralls|pre-commit|check-manifest|types|pip|pytest-(flake8|flakes|pep8|black|mypy|pylint|isort|ruff|checkdocs|enabler|sugar|randomly|random-order|rerunfailures|runner|perf|memray|codspeed))(-|$)";
    pattern!(TOOLS).is_match(package)
}

/// The canonical name of the package that most likely provides a top-level module.
pub fn package_of_module(module: &str) -> String {
    match PACKAGE_OF_MODULE.iter().find(|(known, _)| *known == module) {
        Some((_, package)) => normalized_name(package),
        None => normalized_name(module),
    }
}
