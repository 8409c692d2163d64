//! One adapter per language. Outside this folder, only the registry clients name one.

mod embedded;
mod javascript;
mod python;
pub mod report;
mod rust;
mod segment;
mod sites;
mod syntax;

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::Date;
use serde::Serialize;

pub use embedded::with_tests_of;
pub use segment::{Segment, SegmentKind, Stub};
pub use sites::{Dialect, SiteKind};
pub use syntax::line_start;

use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::record::{Digest, Environment, EnvironmentRecipe, Layout, Test};
use crate::sandbox::Image;
use crate::text::pattern;
use crate::tree::Tree;

const LANGUAGES: &[&dyn Language] = &[&python::Python, &javascript::JAVASCRIPT, &javascript::TYPESCRIPT, &rust::Rust];

/// Projects mix languages, so the one in which the fix changes most files wins.
pub fn of_fix(vulnerable: &Tree, fixed: &Tree) -> Option<&'static dyn Language> {
    let changed = vulnerable.changed_paths(fixed);
    let known = LANGUAGES.iter().copied().filter(|language| language.recognises(fixed));
    known.rev().max_by_key(|language| changed.iter().filter(|path| language.is_code(path)).count())
}

pub fn names() -> impl Iterator<Item = &'static str> {
    LANGUAGES.iter().map(|language| language.name())
}

pub fn named(name: &str) -> Result<&'static dyn Language> {
    let language = LANGUAGES.iter().copied().find(|language| language.name() == name);
    language.ok_or_else(|| failure(format!("this release does not know the language `{name}`"), "upgrade auraforge"))
}

/// Programs that are no part of any project, ready to mount.
pub struct Programs {
    pub mounts: Vec<(PathBuf, String)>,
    pub path: String,
    /// Covers the name and version of every package.
    pub lock: Digest,
}

/// Installs packages, each named as `REGISTRY:REQUIREMENT`, to appear at `place`.
pub fn install_programs(machine: &Machine, wanted: &[String], place: &str) -> Result<Programs> {
    let requirement = |wanted: &String| {
        let plain = wanted.strip_prefix("pypi:").filter(|rest| is_plain_requirement(rest)).map(str::to_owned);
        plain.ok_or_else(|| {
            bad_input(
                format!("cannot install `{wanted}`"),
                "write pypi:NAME or pypi:NAME==VERSION; bring anything else with --mount",
            )
        })
    };
    python::programs::install(machine, &wanted.iter().map(requirement).collect::<Result<Vec<_>>>()?, place)
}

/// A package's name and perhaps its versions, in any registry's spelling, but no address, path or option.
pub fn is_plain_requirement(text: &str) -> bool {
    pattern!(r"^(@[\w.-]+/)?[A-Za-z0-9][\w.-]*(\[[\w,-]+\])?( *[@<>=!~^][\w.*<>=!~^, +-]*)?$").is_match(text)
        && !pattern!(r"(?i)\.(whl|zip|t?gz|tar)\b|@ *\.").is_match(text)
}

pub trait Language: SourceRules + Environments + Results + Sync {
    fn name(&self) -> &'static str;
    fn recognises(&self, tree: &Tree) -> bool;
}

/// Reading and editing code.
pub trait SourceRules {
    /// A file's definitions and statements, in order, covering all its bytes. `None` if it is not code that we can read.
    fn segments(&self, path: &str, bytes: &[u8]) -> Option<Vec<Segment>>;
    fn is_test_file(&self, path: &str, bytes: &[u8]) -> bool;
    /// Where in its file a test is written.
    fn test_definition(&self, bytes: &[u8], id: &str) -> Option<Range<usize>>;
    /// What the file's tests are called. Controls are named after them.
    fn test_names(&self, path: &str, bytes: &[u8]) -> Vec<String>;
    fn without_test(&self, bytes: &[u8], id: &str) -> Option<Vec<u8>>;
    /// Adds a test called `name` beside the test `id`, and gives its id. It fails as long as the runner and its
    /// assertions are intact.
    fn with_control(&self, bytes: &[u8], id: &str, name: &str) -> Option<(Vec<u8>, String)>;
    /// What running or building leaves behind: whole names, or `*` and an ending.
    fn litter(&self) -> &'static [&'static str];
    /// Why a patch may not change this path, if it may not.
    fn refusal(&self, path: &str, layout: &Layout, image: &Image) -> Option<&'static str>;
    fn is_code(&self, path: &str) -> bool;
    /// Whether a change to this source file calls for the environment's build again.
    fn enters_build(&self, _path: &str) -> bool {
        true
    }
    /// Whether tests can share a file with the source, as segments of the kind `Test`.
    fn embeds_tests(&self) -> bool {
        false
    }
    /// A masked tree, with whatever else must give way for it to compile.
    fn around_mask(&self, masked: Tree) -> Tree {
        masked
    }

    fn dialect(&self) -> &'static Dialect;

    /// Keywords and built-in names, parted by spaces: what a copy cannot rename.
    fn reserved_words(&self) -> &'static str;
    fn comment_mark(&self) -> &'static str;
    /// The names and texts in a compiled file. `None` if it is not one.
    fn compiled_words<'a>(&self, _bytes: &'a [u8]) -> Option<Vec<&'a [u8]>> {
        None
    }
    /// The source that installing compiled to this path.
    fn compiled_from(&self, _path: &str) -> Option<String> {
        None
    }

    fn is_litter(&self, path: &str) -> bool {
        let matches = |name: &str, pattern: &str| {
            pattern.strip_prefix('*').map_or(name == pattern, |ending| name.ends_with(ending))
        };
        path.split('/').any(|name| self.litter().iter().any(|pattern| matches(name, pattern)))
    }
}

/// Both sides of a fix, as an adapter first sees them.
pub struct Subject<'a> {
    pub vulnerable: &'a Tree,
    pub upstream_fixed: &'a Tree,
    pub date: Date,
    pub recipe: &'a EnvironmentRecipe,
}

#[derive(Clone)]
pub struct EnvironmentPlan {
    pub package: String,
    pub layout: Layout,
    pub environment: Environment,
    pub warnings: Vec<String>,
}

/// Working out, locking and installing what the tests need.
pub trait Environments {
    fn plan(&self, machine: &Machine, subject: &Subject, undeclared: &[String]) -> Result<EnvironmentPlan>;
    /// The packages that a failed test run says it lacks.
    fn undeclared(&self, project: &EnvironmentPlan, complaints: &str) -> Vec<String>;
    /// A value for a recipe's `runtime` that gives the first release of the same series.
    fn earliest_runtime(&self, environment: &Environment) -> String {
        environment.runtime_version.clone()
    }
    fn install(&self, machine: &Machine, environment: &Environment, layout: &Layout) -> Result<Image>;
    /// Folders that make test runs quicker, made from the vulnerable tree as each suite sees it, and where each appears.
    /// They may hold its compiled code, so a solver never gets them.
    fn warm_up(
        &self,
        _machine: &Machine,
        _environment: &Environment,
        _image: &Image,
        _suites: &[Tree; 2],
    ) -> Result<Vec<(PathBuf, String)>> {
        Ok(Vec::new())
    }
}

/// Which tests to run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Selection {
    /// Every file that a recipe's command reaches, when empty.
    pub files: Vec<String>,
    /// Every test in those files, when absent.
    pub only: Option<Vec<String>>,
    pub skip: Vec<String>,
    pub skip_files: Vec<String>,
    /// Files with no security test, on which the runner may save: by one process for all, or by plainer messages.
    pub harmless: Vec<String>,
}

impl Selection {
    /// Exactly these tests.
    pub fn of_tests<'a>(tests: impl IntoIterator<Item = &'a Test>) -> Self {
        let mut files = Vec::new();
        let mut ids = Vec::new();
        for test in tests {
            if !files.contains(&test.file) {
                files.push(test.file.clone());
            }
            ids.push(test.id.clone());
        }
        Self { files, only: Some(ids), ..Self::default() }
    }

    /// Every test in these files.
    pub fn of_files(files: Vec<String>) -> Self {
        Self { files, ..Self::default() }
    }

    /// Whether the test with this id, in this file, is selected.
    pub fn includes(&self, id: &String, file: &String) -> bool {
        let is_chosen = match &self.only {
            Some(only) => only.contains(id),
            None => self.files.is_empty() || self.files.contains(file),
        };
        is_chosen && !self.skip.contains(id) && !self.skip_files.contains(file)
    }
}

pub struct Invocation {
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub files: Vec<(String, Vec<u8>)>,
}

/// Running tests so that they report in the form of `report::Event`.
pub trait Results {
    /// Whether our reporter finds its own way into a recipe's command. If not, the command has to write a report.
    fn hooks_into_commands(&self) -> bool {
        false
    }
    fn invocation(&self, environment: &Environment, tree: &Tree, selection: &Selection) -> Invocation;
    /// Starts a runner that loads what `tests` need, and then stands in for every invocation, as `sandbox::preload` has it.
    fn preloader(&self, _environment: &Environment, _layout: &Layout, _tests: &[String]) -> Option<Invocation> {
        None
    }
    /// Whether a selection's `harmless` files share a process, where each would have its own.
    fn can_join_files(&self, _environment: &Environment) -> bool {
        false
    }
    /// What a developer would type to run these test files.
    fn test_hint(&self, environment: &Environment, files: &[&str]) -> String;
}
