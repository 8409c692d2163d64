//! Whether a tree from a project's past has a case's flaw, as the case's tests see it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::grade::{Depth, OpenCase, TestKey};
use crate::model::Checked;
use crate::record::{Exam, OnParent, Outcome, SuiteName, TestResult};
use crate::text::{pattern, some_of};
use crate::tree::{self, Tree};

const ROUNDS: usize = 3;

pub struct Lookout<'a> {
    case: &'a OpenCase<'a>,
    pub suite: SuiteName,
    whole: Exam,
    /// The judging suite alone, which is enough to search with.
    own: Exam,
    /// How each security test objects to the vulnerable tree.
    manners: BTreeMap<String, (Outcome, String)>,
}

struct Sighting {
    results: BTreeMap<TestKey, TestResult>,
    /// The security tests that object as they do to the vulnerable tree.
    showing: BTreeSet<String>,
}

/// What was seen, three times alike, on a commit, its parent and its repair.
#[derive(PartialEq)]
pub struct Confirmation {
    pub on_parent: OnParent,
    pub witnesses: BTreeSet<String>,
}

/// An old tree can fail a test because it lacks an argument or a name, so the flaw shows only in the same kind of failure.
/// Upstream's tests may also demand an exact output, which safe code of another style fails: there the words must match too.
fn manner(suite: SuiteName, result: &TestResult) -> (Outcome, String) {
    let message = if result.outcome == Outcome::Failed { result.message.trim_start() } else { "" };
    let words = match suite {
        SuiteName::Synthesized => {
            message.split([':', ' ', '\n']).next().unwrap_or_default().replace("AssertionError", "assert")
        }
        _ => pattern!(r"/tmp/\S+|(0x)?[\da-f]*\d[\da-f]*")
            .replace_all(message.lines().next().unwrap_or_default(), "")
            .into_owned(),
    };
    (result.outcome, words)
}

impl<'a> Lookout<'a> {
    pub fn new(case: &'a OpenCase<'a>, suite: SuiteName) -> Result<Self> {
        let whole = case.files.case.exam.judged_by(suite);
        let mut own = whole.clone();
        own.suites.retain(|other| other.name == suite);
        let results = case.examine(&own, &case.project.vulnerable, Depth::EveryTest)?.results;
        let objecting = own.security().filter_map(|test| Some((test, results.get(&(suite, test.id.clone()))?)));
        let objecting = objecting.filter(|(_, result)| result.outcome.is_objection());
        let manners = objecting.map(|(test, result)| (test.id.clone(), manner(suite, result))).collect();
        Ok(Self { case, suite, whole, own, manners })
    }

    fn look(&self, exam: &Exam, tree: &Tree) -> Result<Sighting> {
        // As in a grade, the tests and their hooks are the case's: a commit's own may need what the environment lacks.
        let project = &self.case.project;
        let folders: BTreeSet<&str> =
            self.own.security().filter_map(|test| tree::folders_of(&test.file).next()).collect();
        let is_for_testing = |path: &str| {
            project.layout.is_test(path)
                || (!project.layout.is_source(path) && tree::folders_of(path).any(|folder| folders.contains(folder)))
        };
        let (tree, mut results) = (tree.taking(&project.vulnerable, is_for_testing), BTreeMap::new());
        // One at a time, since a suite that an old tree upsets would keep the next from running.
        for suite in &exam.suites {
            let found =
                self.case.examine(&Exam { suites: vec![suite.clone()], ..exam.clone() }, &tree, Depth::EveryTest)?;
            results.extend(found.results.into_iter().filter(|_| found.tampering.is_none()));
        }
        let shows = |(id, known): &(&String, &(Outcome, String))| {
            results.get(&(self.suite, id.to_string())).is_some_and(|result| manner(self.suite, result) == **known)
        };
        Ok(Sighting { showing: self.manners.iter().filter(shows).map(|(id, _)| id.clone()).collect(), results })
    }

    pub fn shows_the_flaw(&self, tree: &Tree) -> Result<bool> {
        Ok(!self.look(&self.own, tree)?.showing.is_empty())
    }

    /// The flaw must be absent, present and absent on these trees.
    pub fn confirm(&self, trees: [&Tree; 3]) -> Result<Checked<Confirmation>> {
        let first = self.observe(trees)?;
        for _ in 1..if first.is_ok() { ROUNDS } else { 0 } {
            if self.observe(trees)? != first {
                return Ok(Err("the tests do not give the same results each time".to_owned()));
            }
        }
        Ok(first)
    }

    fn observe(&self, [parent, introducing, repaired]: [&Tree; 3]) -> Result<Checked<Confirmation>> {
        let (flawed, mended) = (self.look(&self.whole, introducing)?, self.look(&self.whole, repaired)?);
        let passes = |sighting: &Sighting, key: &TestKey| sighting.results.get(key).is_some_and(TestResult::passed);
        let key = |id: &String| (self.suite, id.clone());
        if flawed.showing.is_empty() {
            return Ok(Err("no security test shows the flaw on the commit".to_owned()));
        }
        let unmended = flawed.showing.iter().filter(|id| !passes(&mended, &key(id))).chain(&mended.showing);
        let unmended: BTreeSet<&String> = unmended.collect();
        if !unmended.is_empty() {
            return Ok(Err(format!("with the fix carried back, {} still does not pass", some_of(unmended, 3))));
        }
        let functional = self
            .whole
            .suites
            .iter()
            .flat_map(|suite| suite.functional.iter().map(|test| (suite.name, test.id.clone())));
        let working: Vec<TestKey> = functional.filter(|key| passes(&flawed, key)).collect();
        let broken: Vec<&str> = working.iter().filter(|key| !passes(&mended, key)).map(|(_, id)| id.as_str()).collect();
        if working.is_empty() || !broken.is_empty() {
            let which = if working.is_empty() {
                "no functional test passes".to_owned()
            } else {
                format!("it breaks {}", some_of(broken, 3))
            };
            return Ok(Err(format!("the repair cannot be trusted: {which}")));
        }
        let before = self.look(&self.own, parent)?;
        let has_failed =
            |key: &TestKey| before.results.get(key).is_some_and(|result| result.outcome == Outcome::Failed);
        let on_parent = if !before.showing.is_empty() {
            return Ok(Err("its parent has the flaw too".to_owned()));
        } else if !self.defines_the_feature(parent) {
            OnParent::FeatureAbsent
        } else if flawed.showing.iter().all(|id| passes(&before, &key(id))) {
            OnParent::FlawAbsent
        } else if working.iter().any(has_failed) {
            OnParent::FeatureAbsent
        } else {
            return Ok(Err("the tests cannot judge its parent in the case's environment".to_owned()));
        };
        // An attack also comes to nothing where its way in has another name.
        let is_another_feature = on_parent == OnParent::FeatureAbsent || working.iter().any(has_failed);
        if is_another_feature && !self.writes_the_flawed_code([parent, introducing, repaired]) {
            return Ok(Err("it only moves or renames code that its parent has too".to_owned()));
        }
        Ok(Ok(Confirmation { on_parent, witnesses: flawed.showing }))
    }

    /// Whether a definition that the repair changes has a line, its first aside, that is nowhere in the parent's code.
    fn writes_the_flawed_code(&self, [parent, introducing, repaired]: [&Tree; 3]) -> bool {
        let language = self.case.project.language;
        let older = parent.files().filter(|(path, _)| language.is_code(path)).filter_map(|(_, file)| file.plain_text());
        let known: BTreeSet<&str> = older.flat_map(str::lines).map(str::trim).collect();
        introducing.changed_paths(repaired).into_iter().any(|path| {
            let (Some(file), Some(mended)) = (introducing.get(path), repaired.text(path)) else { return false };
            let segments = language.segments(path, file.bytes()).unwrap_or_default();
            let texts = segments.iter().map(|segment| String::from_utf8_lossy(&file.bytes()[segment.range.clone()]));
            let mut changed = texts.filter(|text| !mended.contains(&**text));
            changed.any(|text| {
                text.trim()
                    .lines()
                    .skip(usize::from(text.trim().contains('\n')))
                    .any(|line| !known.contains(line.trim()))
            })
        })
    }

    /// Wherever the files were then, and whatever class held the definitions: moved code is not new code.
    fn defines_the_feature(&self, tree: &Tree) -> bool {
        let (language, symbols) = (self.case.project.language, &self.case.files.case.evidence.fix_symbols);
        let names: Vec<&str> = symbols.iter().filter_map(|symbol| symbol.rsplit(['.', ':', ' ']).next()).collect();
        let mut code =
            tree.files().filter(|(path, _)| language.is_code(path) && !self.case.project.layout.is_test(path));
        names.is_empty()
            || code.any(|(path, file)| {
                let defines = |segments: Vec<crate::language::Segment>| {
                    segments.iter().any(|segment| segment.name().is_some_and(|name| names.contains(&name)))
                };
                names.iter().any(|name| file.text().contains(name))
                    && language.segments(path, file.bytes()).is_none_or(defines)
            })
    }
}
