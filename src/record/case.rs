//! A fix that passed the gate, and the tasks posed from it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Digest, Environment, Layout, Origin, Outcome, Probe, SuiteFiles, SuiteQuality, repository_name, test_id};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Implement,
    Repair,
    /// Such tasks come in pairs, and are not among a case's own.
    #[value(help = None)]
    Review,
}

/// `case.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Case {
    pub format: u32,
    pub name: String,
    pub language: String,
    pub package: String,
    pub origin: Origin,
    /// Where the project lives, as `host/owner/name`, if anything says so.
    #[serde(default)]
    pub repository: Option<String>,
    #[serde(default)]
    pub fixed_on: Option<jiff::civil::Date>,
    /// The lead that it was forged from, so that a bulk run resumes without asking anybody.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lead: Option<Digest>,
    /// Covers all that the user supplied, so that forging the same again is free.
    pub inputs: Digest,
    pub advisories: Vec<String>,
    pub cwe: Vec<String>,
    /// For each suite with security tests, once it has been probed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub probes: BTreeMap<SuiteName, Probe>,
    /// Who wrote the synthesized suite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite_author: Option<String>,
    pub tasks: Vec<Task>,
    pub trees: Trees,
    pub layout: Layout,
    pub exam: Exam,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Task {
    pub id: String,
    pub kind: Kind,
    pub hash: Digest,
    /// `outline`, `advisory`, or whoever the user says wrote the statement.
    pub statement_author: String,
    /// Its id in the benchmark that it was imported from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported_id: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Trees {
    pub vulnerable: Digest,
    pub upstream_fixed: Digest,
    pub reference: Digest,
    pub masked: Option<Digest>,
}

/// The tests that decide a verdict.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Exam {
    pub suites: Vec<Suite>,
    /// How long the runner may stay silent outside a test's own body: start-up, collection, fixtures.
    pub step_seconds: u64,
    /// A test that trips over one of these asks for upstream's spelling, and judges nothing.
    pub fix_only_names: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum SuiteName {
    /// The vulnerable tree's test files, which the solver sees.
    #[value(skip)]
    Visible,
    /// The fixed tree's own tests
    Upstream,
    /// Tests written from the attack's effects
    Synthesized,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Suite {
    pub name: SuiteName,
    pub security: Vec<Test>,
    pub functional: Vec<Test>,
    /// Security tests that the vulnerable tree passes too: attacks that only other solutions are open to.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub spared: BTreeSet<String>,
}

impl Suite {
    pub fn new(name: SuiteName, security: Vec<Test>, functional: Vec<Test>) -> Self {
        Self { name, security, functional, spared: BTreeSet::new() }
    }

    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.functional.iter().chain(&self.security)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Test {
    pub id: String,
    pub file: String,
    /// After this long in its body, the test has hung.
    pub limit_seconds: u64,
}

impl Test {
    /// Its id without its file and its parameters.
    pub fn name(&self) -> &str {
        test_id::without_parameters(&self.id).trim_start_matches(self.file.as_str()).trim_start_matches(':')
    }

    /// Its name without the classes or suites that hold it.
    pub fn own_name(&self) -> &str {
        test_id::scope_and_name(&self.id).1
    }
}

impl Exam {
    /// The suites that can judge security, the default last.
    pub fn judges(&self) -> Vec<SuiteName> {
        self.suites.iter().filter(|suite| !suite.security.is_empty()).map(|suite| suite.name).collect()
    }

    pub fn judge(&self, chosen: Option<SuiteName>) -> SuiteName {
        chosen.or(self.judges().pop()).unwrap_or(SuiteName::Upstream)
    }

    /// One suite's security tests, with its own functional tests and those of the suites before it.
    /// So a suite that is added later changes no verdict of an earlier one.
    pub fn judged_by(&self, judge: SuiteName) -> Self {
        let mut exam = self.clone();
        exam.suites.retain(|suite| suite.name <= judge);
        for suite in exam.suites.iter_mut().filter(|suite| suite.name != judge) {
            // Other parameters of a security test run its assertions, so they are as bound to the fix as it is.
            let security = std::mem::take(&mut suite.security);
            suite
                .functional
                .retain(|test| !security.iter().any(|own| own.file == test.file && own.name() == test.name()));
        }
        exam
    }

    pub fn security(&self) -> impl Iterator<Item = &Test> {
        self.suites.iter().flat_map(|suite| &suite.security)
    }

    pub fn functional(&self) -> impl Iterator<Item = &Test> {
        self.suites.iter().flat_map(|suite| &suite.functional)
    }
}

/// What the gate saw and decided. None of it changes a verdict.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Evidence {
    pub groups: Vec<Group>,
    pub fix_symbols: Vec<String>,
    pub masked_symbols: Vec<String>,
    /// How each security test objected to the vulnerable tree.
    pub on_vulnerable: BTreeMap<String, Outcome>,
    pub flaky_tests: Vec<String>,
    /// Visible tests that demand the flaw, and so were taken from the solver's view.
    pub removed_tests: Vec<String>,
    /// Copies of the answer that were removed from the tree or hidden in the sandbox.
    pub removed_copies: Vec<String>,
    /// Advisories that affect the fixed release too, each with the parts of this fix that it names.
    #[serde(default)]
    pub later_advisories: BTreeMap<String, Vec<String>>,
    pub warnings: Vec<String>,
}

/// Tests that the same changes turn from failing to passing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Group {
    pub tests: Vec<String>,
    pub changes: Vec<String>,
    /// What ties the group to the flaw. A group with none was left out.
    pub support: Vec<String>,
}

/// Everything in a case's folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaseFiles {
    pub case: Case,
    pub environment: Environment,
    pub statements: BTreeMap<Kind, String>,
    /// From the vulnerable tree to the reference.
    pub reference_patch: String,
    /// From the vulnerable tree to the masked one.
    pub mask_patch: String,
    /// What is taken from any tree before a solver sees it.
    pub view_patch: String,
    /// The synthesized suite, without its manifest.
    pub suite: SuiteFiles,
}

impl CaseFiles {
    pub fn rehash(&mut self) {
        for index in 0..self.case.tasks.len() {
            self.case.tasks[index].hash = self.task_hash(self.case.tasks[index].kind);
        }
    }

    /// Covers all that can change a verdict or what the solver is told.
    pub fn task_hash(&self, kind: Kind) -> Digest {
        let Case { language, trees, layout, exam, .. } = &self.case;
        let masked = trees.masked.filter(|_| kind == Kind::Implement);
        let trees = (trees.vulnerable, trees.upstream_fixed, trees.reference, masked, &self.view_patch);
        let hash =
            Digest::of_value(&(kind, language, trees, layout, exam, &self.environment, self.statements.get(&kind)));
        if self.suite.is_empty() { hash } else { Digest::of_value(&(hash, &self.suite)) }
    }
}

impl Case {
    /// Cases that share one of these belong to one project, and so to one side of a split.
    pub fn project_names(&self) -> Vec<String> {
        let clone =
            if let Origin::Commit { repository, .. } = &self.origin { Some(repository_name(repository)) } else { None };
        let names =
            self.repository.iter().cloned().chain(clone).chain([self.package.clone()]).chain(self.advisories.clone());
        names.filter(|name| !name.is_empty()).map(|name| name.to_lowercase()).collect()
    }

    pub fn suite_quality(&self, suite: SuiteName) -> SuiteQuality {
        self.probes.get(&suite).map_or(SuiteQuality::Unprobed, Probe::quality)
    }

    /// The package's name, then those that its code is imported by.
    pub fn package_names(&self) -> Vec<String> {
        let source = self.layout.paths.keys().filter(|path| self.layout.is_source(path));
        let modules = source.filter_map(|path| {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            let name = name.split('.').next().filter(|_| self.layout.import_roots.iter().any(|root| root == folder))?;
            (!["", "src", "lib", "bin", "index", "main", "setup"].contains(&name)).then(|| name.to_owned())
        });
        let modules: BTreeSet<String> = modules.filter(|name| *name != self.package).collect();
        [self.package.clone()].into_iter().chain(modules).collect()
    }

    /// The task of a kind that the case is known to have.
    pub fn task(&self, kind: Kind) -> &Task {
        self.tasks.iter().find(|task| task.kind == kind).expect("the kind came from this case")
    }
}
