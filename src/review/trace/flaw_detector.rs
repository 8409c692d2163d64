//! Runs a case's tests on trees from its project's past, to see which of them have its flaw.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::grade::{Depth, OpenCase, TestKey};
use crate::record::{CHECKS_FILE, Exam, OnParent, Outcome, SuiteName, TestResult};
use crate::review::change::ChangeTrees;
use crate::text::{pattern, some_of};
use crate::tree::{self, Tree};

/// How many times in a row the tests must give the same results to confirm a commit.
const CONFIRMATION_ROUNDS: usize = 3;

/// Tells whether a tree has a case's flaw, by comparing how the security tests fail on it and on the vulnerable tree.
pub struct FlawDetector<'a> {
    case: &'a OpenCase<'a>,
    /// The suite whose security tests decide.
    pub suite: SuiteName,
    /// All that a grade by that suite runs.
    full_exam: Exam,
    /// The deciding suite alone, which is enough to search with.
    deciding_exam: Exam,
    /// How each security test fails on the vulnerable tree, by its id.
    expected_failures: BTreeMap<String, FailureSignature>,
}

/// What the tests say about a commit, its parent and a repair of it.
#[derive(PartialEq)]
pub enum Observation {
    /// The commit brought the flaw in, and the repair removes it.
    Confirmed(Confirmation),
    /// Why the tests do not show that.
    Rejected(String),
}

/// The evidence that a commit brought a flaw in.
#[derive(PartialEq)]
pub struct Confirmation {
    pub on_parent: OnParent,
    /// The security tests that show the flaw on the commit, and pass on its repair.
    pub witnesses: BTreeSet<String>,
}

/// The part of a test's result that must recur on an old tree for the test to show the flaw there.
///
/// An old tree can also fail a test because it lacks an argument or a name, so only the same kind of failure counts.
#[derive(PartialEq)]
struct FailureSignature {
    outcome: Outcome,
    wording: String,
}

impl FailureSignature {
    fn of(suite: SuiteName, id: &str, result: &TestResult) -> Self {
        let message = if result.outcome == Outcome::Failed { result.message.trim_start() } else { "" };
        let wording = if id.starts_with(CHECKS_FILE) {
            // A black-box check's message holds inputs that were drawn by chance. It fails only on seeing the effect.
            String::new()
        } else if suite == SuiteName::Synthesized {
            let error_type = message.split([':', ' ', '\n']).next().unwrap_or_default();
            error_type.replace("AssertionError", "assert")
        } else {
            // Upstream's tests may demand an exact output, which safe code of another style fails. So their whole first
            // line must match, but for what differs from run to run: temporary paths, numbers and addresses.
            let varying_part = pattern!(r"/tmp/\S+|(0x)?[\da-f]*\d[\da-f]*");
            varying_part.replace_all(message.lines().next().unwrap_or_default(), "").into_owned()
        };
        Self { outcome: result.outcome, wording }
    }
}

/// The results of the tests on one tree.
struct TreeResults {
    by_test: BTreeMap<TestKey, TestResult>,
    /// The security tests that fail here as they do on the vulnerable tree.
    showing_flaw: BTreeSet<String>,
}

impl TreeResults {
    fn passed(&self, test: &TestKey) -> bool {
        self.by_test.get(test).is_some_and(TestResult::passed)
    }

    /// Whether the test ran and failed, as opposed to erring or not running.
    fn failed(&self, test: &TestKey) -> bool {
        self.by_test.get(test).is_some_and(|result| result.outcome == Outcome::Failed)
    }
}

impl<'a> FlawDetector<'a> {
    /// Runs `suite` on the vulnerable tree, to learn what the flaw looks like.
    pub fn new(case: &'a OpenCase<'a>, suite: SuiteName) -> Result<Self> {
        let full_exam = case.files.case.exam.for_security_suite(suite);
        let mut deciding_exam = full_exam.clone();
        deciding_exam.suites.retain(|other| other.name == suite);

        let results = case.examine(&deciding_exam, &case.project.vulnerable, Depth::EveryTest)?.results;
        let mut expected_failures = BTreeMap::new();
        for test in deciding_exam.security() {
            if let Some(result) = results.get(&(suite, test.id.clone()))
                && result.outcome.is_failure()
            {
                expected_failures.insert(test.id.clone(), FailureSignature::of(suite, &test.id, result));
            }
        }
        Ok(Self { case, suite, full_exam, deciding_exam, expected_failures })
    }

    pub fn shows_flaw(&self, tree: &Tree) -> Result<bool> {
        Ok(!self.run_tests(&self.deciding_exam, tree)?.showing_flaw.is_empty())
    }

    /// Checks, several times over, that the flaw is absent before a change, present after it, and absent once repaired.
    pub fn confirm(&self, trees: &ChangeTrees) -> Result<Observation> {
        let first = self.observe(trees)?;
        if let Observation::Rejected(_) = first {
            return Ok(first);
        }
        for _ in 1..CONFIRMATION_ROUNDS {
            if self.observe(trees)? != first {
                return Ok(rejected("the tests do not give the same results each time"));
            }
        }
        Ok(first)
    }

    fn run_tests(&self, exam: &Exam, tree: &Tree) -> Result<TreeResults> {
        let tree = self.with_case_tests(tree);
        let mut by_test = BTreeMap::new();
        // One suite at a time, since a suite that an old tree breaks would keep the next from running.
        for suite in &exam.suites {
            let one_suite = Exam { suites: vec![suite.clone()], ..exam.clone() };
            let examination = self.case.examine(&one_suite, &tree, Depth::EveryTest)?;
            if examination.tampering.is_none() {
                by_test.extend(examination.results);
            }
        }
        let mut showing_flaw = BTreeSet::new();
        for (id, expected) in &self.expected_failures {
            if let Some(result) = by_test.get(&self.key_of(id))
                && FailureSignature::of(self.suite, id, result) == *expected
            {
                showing_flaw.insert(id.clone());
            }
        }
        Ok(TreeResults { by_test, showing_flaw })
    }

    /// Gives a tree the case's tests and their hooks, as a grade does. Its own may need what the environment lacks.
    fn with_case_tests(&self, tree: &Tree) -> Tree {
        let project = &self.case.project;
        let test_folders: BTreeSet<&str> =
            self.deciding_exam.security().filter_map(|test| tree::folders_of(&test.file).next()).collect();
        let is_in_test_folder = |path: &str| tree::folders_of(path).any(|folder| test_folders.contains(folder));
        tree.with_paths_from(&project.vulnerable, |path| {
            project.layout.is_test(path) || (!project.layout.is_source(path) && is_in_test_folder(path))
        })
    }

    fn key_of(&self, security_test: &str) -> TestKey {
        (self.suite, security_test.to_owned())
    }

    /// One round of `confirm`.
    fn observe(&self, trees: &ChangeTrees) -> Result<Observation> {
        let flawed = self.run_tests(&self.full_exam, &trees.flawed)?;
        let repaired = self.run_tests(&self.full_exam, &trees.repaired)?;
        if flawed.showing_flaw.is_empty() {
            return Ok(rejected("no security test shows the flaw on the commit"));
        }
        let working_tests = self.passing_functional_tests(&flawed);
        if let Some(problem) = self.problem_with_repair(&flawed, &repaired, &working_tests) {
            return Ok(Observation::Rejected(problem));
        }
        self.observe_parent(trees, flawed.showing_flaw, &working_tests)
    }

    fn passing_functional_tests(&self, results: &TreeResults) -> Vec<TestKey> {
        let mut passing = Vec::new();
        for suite in &self.full_exam.suites {
            for test in &suite.functional {
                let key = (suite.name, test.id.clone());
                if results.passed(&key) {
                    passing.push(key);
                }
            }
        }
        passing
    }

    /// A repair must remove the flaw, and still pass the functional tests that work on the flawed commit.
    fn problem_with_repair(&self, flawed: &TreeResults, repaired: &TreeResults, working: &[TestKey]) -> Option<String> {
        let mut unrepaired: BTreeSet<&String> =
            flawed.showing_flaw.iter().filter(|id| !repaired.passed(&self.key_of(id))).collect();
        unrepaired.extend(&repaired.showing_flaw);
        if !unrepaired.is_empty() {
            return Some(format!("with the fix carried back, {} still does not pass", some_of(unrepaired, 3)));
        }
        if working.is_empty() {
            return Some("the repair cannot be trusted: no functional test passes".to_owned());
        }
        let broken: Vec<&String> = working.iter().filter(|test| !repaired.passed(test)).map(|(_, id)| id).collect();
        if !broken.is_empty() {
            return Some(format!("the repair cannot be trusted: it breaks {}", some_of(broken, 3)));
        }
        None
    }

    /// Checks that the parent lacks the flaw, either because it is safe or because it lacks the whole feature.
    fn observe_parent(
        &self,
        trees: &ChangeTrees,
        witnesses: BTreeSet<String>,
        working_tests: &[TestKey],
    ) -> Result<Observation> {
        let parent = self.run_tests(&self.deciding_exam, &trees.before)?;
        if !parent.showing_flaw.is_empty() {
            return Ok(rejected("its parent has the flaw too"));
        }
        let fails_functional_tests = working_tests.iter().any(|test| parent.failed(test));
        let on_parent = if !self.defines_feature(&trees.before) {
            OnParent::FeatureAbsent
        } else if witnesses.iter().all(|id| parent.passed(&self.key_of(id))) {
            OnParent::FlawAbsent
        } else if fails_functional_tests {
            OnParent::FeatureAbsent
        } else {
            return Ok(rejected("the tests cannot judge its parent in the case's environment"));
        };
        // A security test also finds nothing where the parent has the flawed code under another name.
        let feature_differs = on_parent == OnParent::FeatureAbsent || fails_functional_tests;
        if feature_differs && !self.commit_writes_flawed_code(trees) {
            return Ok(rejected("it only moves or renames code that its parent has too"));
        }
        Ok(Observation::Confirmed(Confirmation { on_parent, witnesses }))
    }

    /// Whether a definition that the repair changes has a line that is nowhere in the parent's code.
    fn commit_writes_flawed_code(&self, trees: &ChangeTrees) -> bool {
        let language = self.case.project.language;
        let mut parent_lines = BTreeSet::new();
        for (path, file) in trees.before.files() {
            if language.is_code(path)
                && let Some(text) = file.plain_text()
            {
                parent_lines.extend(text.lines().map(str::trim));
            }
        }
        for path in trees.flawed.changed_paths(&trees.repaired) {
            let Some(flawed_file) = trees.flawed.get(path) else { continue };
            let Some(repaired_text) = trees.repaired.text(path) else { continue };
            for segment in language.segments(path, flawed_file.bytes()).unwrap_or_default() {
                let definition = String::from_utf8_lossy(&flawed_file.bytes()[segment.range.clone()]);
                let is_changed_by_repair = !repaired_text.contains(&*definition);
                if is_changed_by_repair && has_new_line(&definition, &parent_lines) {
                    return true;
                }
            }
        }
        false
    }

    /// Whether a tree defines any symbol that the fix changes, in any file or class: moved code is not new code.
    fn defines_feature(&self, tree: &Tree) -> bool {
        let project = &self.case.project;
        let symbols = &self.case.files.case.evidence.fix_symbols;
        let names: Vec<&str> = symbols.iter().filter_map(|symbol| symbol.rsplit(['.', ':', ' ']).next()).collect();
        if names.is_empty() {
            return true;
        }
        for (path, file) in tree.files() {
            if !project.language.is_code(path) || project.layout.is_test(path) {
                continue;
            }
            let text = file.text();
            if !names.iter().any(|name| text.contains(name)) {
                continue;
            }
            // In a file that does not parse, a mention of the name has to count as its definition.
            let Some(segments) = project.language.segments(path, file.bytes()) else { return true };
            if segments.iter().filter_map(|segment| segment.name()).any(|name| names.contains(&name)) {
                return true;
            }
        }
        false
    }
}

/// Whether a definition has an unknown line. The first of several lines does not count, since a rename changes it.
fn has_new_line(definition: &str, known_lines: &BTreeSet<&str>) -> bool {
    let definition = definition.trim();
    let body = definition.split_once('\n').map_or(definition, |(_first_line, rest)| rest);
    body.lines().any(|line| !known_lines.contains(line.trim()))
}

fn rejected(reason: &str) -> Observation {
    Observation::Rejected(reason.to_owned())
}
