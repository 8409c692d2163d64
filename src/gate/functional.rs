//! Chooses the functional tests: those that pass before and after the fix, in the files that concern the feature.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::flips::Flips;
use super::{Isolated, Mask};
use crate::lab::{Lab, ObservedTest, OnHang, RunOptions, TestRun};
use crate::language::Selection;
use crate::project::Project;
use crate::record::{Outcome, Recipe, SuiteName, SuiteScope, Test, test_id};
use crate::text::{count, some_of};
use crate::tree::{Tree, file_name};
use crate::{parallel, progress};

/// Every grade pays for the suite, so a focused one is bounded: in the search for files that the mask breaks,
/// in how much such files may add, and in what one test may take.
const SURVEY_SECONDS: u64 = 30;
const ADDED_SECONDS: f64 = 8.0;
const SLOW_SECONDS: f64 = 2.0;

pub struct Functional {
    pub visible: Vec<Test>,
    pub hidden: Vec<Test>,
    /// The visible tests that the mask breaks.
    pub exercising: Vec<Test>,
    pub mask_breaks_a_test: bool,
    /// The vulnerable tree, less the tests that demand the flaw.
    pub view: Tree,
    pub removed: Vec<String>,
    pub slowest_step: f64,
    pub warnings: Vec<String>,
}

pub fn choose_functional(
    lab: &dyn Lab,
    project: &Project,
    flips: &Flips,
    isolated: &Isolated,
    mask: Option<&Mask>,
    recipe: &Recipe,
    jobs: usize,
) -> Result<Functional> {
    let (scope, mut warnings) = (recipe.suite, Vec::new());
    let core: BTreeSet<&str> = isolated.security.iter().map(|test| test.file.as_str()).collect();
    let (mut visible, slowest_step) = survey(lab, project, &core, mask, scope, &mut warnings)?;
    let mut hidden = new_or_rewritten(project, &flips.steady, &visible);

    progress::step(format!(
        "running {} on the reference and on the masked tree",
        count(visible.len() + hidden.len(), "test")
    ));
    let trees = [Some((&isolated.reference, OnHang::NextTest)), mask.map(|mask| (&mask.tree, OnHang::NextFile))];
    let trials: Vec<_> = trees
        .into_iter()
        .flatten()
        .flat_map(|tree| [(tree, SuiteName::Visible, &visible), (tree, SuiteName::Upstream, &hidden)])
        .collect();
    let no_names = BTreeSet::new();
    let reports = parallel::map(&trials, jobs, |((tree, on_hang), suite, observed)| {
        let tests: Vec<Test> = observed.iter().map(ObservedTest::as_test).collect();
        lab.run_all(
            &project.with_suite(tree, *suite),
            Selection::of_tests(&tests),
            &RunOptions::generous(&no_names).with_tests(&tests),
            *on_hang,
        )
    });
    let reports = reports.into_iter().collect::<Result<Vec<_>>>()?;
    let passed: Vec<BTreeSet<&str>> = reports.iter().map(|report| report.passed()).collect();

    let refused =
        visible.iter().filter(|test| !passed[0].contains(test.id.as_str())).map(ObservedTest::as_test).collect();
    let (view, removed) = without_tests_of_the_flaw(lab, project, &isolated.reference, refused, &mut warnings)?;
    let still_written = |test: &ObservedTest| {
        let is_written = |tree: &Tree| {
            tree.get(&test.file).is_some_and(|file| project.language.test_definition(file.bytes(), &test.id).is_some())
        };
        view.get(&test.file) == project.vulnerable.get(&test.file)
            || is_written(&view)
            || !is_written(&project.vulnerable)
    };
    visible.retain(|test| passed[0].contains(test.id.as_str()) && still_written(test));
    hidden.retain(|test| passed[1].contains(test.id.as_str()));
    for name in &recipe.skip_tests {
        let skip =
            |tests: &mut Vec<ObservedTest>| tests.extract_if(.., |test| test_id::is_named(&test.id, name)).count();
        let skipped = skip(&mut visible) + skip(&mut hidden);
        // None is no error: a flaky test may have dropped out by itself.
        warnings.push(format!("the recipe skips {} as `{name}`", count(skipped, "functional test")));
    }

    let is_broken = |suite: usize, test: &ObservedTest| {
        passed.get(2 + suite).is_some_and(|passed| !passed.contains(test.id.as_str()))
    };
    if scope == SuiteScope::Focused {
        focus([&mut visible, &mut hidden], &core, is_broken, &mut warnings);
    }
    let exercising: Vec<Test> = visible.iter().filter(|test| is_broken(0, test)).map(ObservedTest::as_test).collect();
    Ok(Functional {
        mask_breaks_a_test: !exercising.is_empty() || hidden.iter().any(|test| is_broken(1, test)),
        visible: visible.iter().map(ObservedTest::as_test).collect(),
        hidden: hidden.iter().map(ObservedTest::as_test).collect(),
        exercising,
        view,
        removed,
        slowest_step,
        warnings,
    })
}

/// The vulnerable tree's own passing tests, likeliest files first, and the runner's longest silence.
fn survey(
    lab: &dyn Lab,
    project: &Project,
    core: &BTreeSet<&str>,
    mask: Option<&Mask>,
    scope: SuiteScope,
    warnings: &mut Vec<String>,
) -> Result<(Vec<ObservedTest>, f64)> {
    let (core_files, mut others): (Vec<String>, Vec<String>) =
        project.test_files(&project.vulnerable).into_iter().partition(|file| core.contains(file.as_str()));
    others.sort_by_cached_key(|file| {
        std::cmp::Reverse(
            mask.map_or(0, |mask| relevance(file, &project.vulnerable.text(file).unwrap_or_default(), mask)),
        )
    });
    let no_names = BTreeSet::new();
    let unbounded = RunOptions::generous(&no_names);
    let bounded = RunOptions {
        total: Duration::from_secs(SURVEY_SECONDS),
        other_test_seconds: 2 * SLOW_SECONDS as u64,
        ..unbounded.clone()
    };
    if let Some(mask) = mask.filter(|_| scope == SuiteScope::Focused && !lab.has_own_command() && !others.is_empty()) {
        progress::step("looking for the test files that the mask breaks");
        let report = lab.run_all(
            &mask.tree,
            Selection { files: others.clone(), ..Selection::default() },
            &bounded,
            OnHang::NextFile,
        )?;
        let is_broken = |file: &String| {
            let mut outcomes =
                report.tests.iter().filter(|test| test.file == *file).map(|test| test.result.outcome).peekable();
            let is_unloaded =
                outcomes.peek().is_none() && (!report.ran_out_of_time || report.uncollected.contains_key(file));
            is_unloaded || outcomes.any(|outcome| !matches!(outcome, Outcome::Passed | Outcome::Skipped))
        };
        warnings.extend(untried(&others, &report));
        if !core_files.is_empty() || others.iter().any(is_broken) {
            others.retain(is_broken);
        }
    }
    let mut runs =
        vec![(core_files, &unbounded), (others, if scope == SuiteScope::Full { &unbounded } else { &bounded })];
    runs.retain(|(files, _)| !files.is_empty());
    if lab.has_own_command() {
        runs = vec![(Vec::new(), &unbounded)];
    }
    progress::step("running the vulnerable tree's own tests");
    let (mut passing, mut slowest_step) = (Vec::new(), 0f64);
    for (files, options) in runs {
        let report = lab.run_all(
            &project.vulnerable,
            Selection { files: files.clone(), ..Selection::default() },
            options,
            OnHang::NextTest,
        )?;
        warnings.extend(untried(&files, &report));
        slowest_step = slowest_step.max(report.slowest_step);
        passing.extend(report.tests.into_iter().filter(|test| test.result.passed()));
    }
    Ok((passing, slowest_step))
}

fn untried(files: &[String], report: &TestRun) -> Option<String> {
    let unreached: Vec<&String> =
        files.iter().filter(|file| report.tests.iter().all(|test| test.file != **file)).collect();
    let listed = format!(
        "{} not tried (--suite full allows more time): {}",
        count(unreached.len(), "test file"),
        some_of(&unreached, 3)
    );
    (report.ran_out_of_time && !unreached.is_empty()).then_some(listed)
}

fn relevance(path: &str, text: &str, mask: &Mask) -> usize {
    let score = |masked: &super::Masked| {
        let module = file_name(&masked.path).split('.').next().unwrap_or_default().trim_matches('_');
        let named = masked.symbol().split('.').filter(|name| text.contains(name.trim_matches('_'))).count();
        4 * usize::from(file_name(path).contains(module)) + 2 * named + usize::from(text.contains(module))
    };
    mask.symbols.iter().map(score).max().unwrap_or(0)
}

/// Upstream's tests that the vulnerable tree does not have in that form.
fn new_or_rewritten(project: &Project, steady: &[ObservedTest], visible: &[ObservedTest]) -> Vec<ObservedTest> {
    let known: BTreeSet<&str> = visible.iter().map(|test| test.id.as_str()).collect();
    let mut rewritten: BTreeMap<&str, bool> = BTreeMap::new();
    let definition = |tree: &Tree, test: &ObservedTest| {
        let bytes = tree.get(&test.file)?.bytes();
        Some(bytes[project.language.test_definition(bytes, &test.id)?].to_vec())
    };
    let mut hidden = Vec::new();
    for test in steady {
        // Parameters share their definition.
        let is_rewritten = *rewritten.entry(test_id::without_parameters(&test.id)).or_insert_with(|| {
            project.vulnerable.get(&test.file) != project.upstream_fixed.get(&test.file)
                && definition(&project.vulnerable, test) != definition(&project.upstream_fixed, test)
        });
        if is_rewritten
            || (!known.contains(test.id.as_str())
                && project.vulnerable.get(&test.file) != project.upstream_fixed.get(&test.file))
        {
            hidden.push(test.clone());
        }
    }
    hidden
}

/// A visible test that the reference fails would steer a solver towards the flaw, so it leaves the tree.
fn without_tests_of_the_flaw(
    lab: &dyn Lab,
    project: &Project,
    reference: &Tree,
    suspects: Vec<Test>,
    warnings: &mut Vec<String>,
) -> Result<(Tree, Vec<String>)> {
    let no_names = BTreeSet::new();
    let options = RunOptions::generous(&no_names).with_tests(&suspects);
    // A second look at both sides tells such a test from a flaky one.
    let again = |tree: &Tree| lab.run_all(tree, Selection::of_tests(&suspects), &options, OnHang::NextTest);
    let (on_reference, on_vulnerable) = (again(reference)?, again(&project.vulnerable)?);
    let (mut view, mut removed) = (project.vulnerable.clone(), Vec::new());
    for test in suspects.iter().filter(|test| {
        on_vulnerable.passed().contains(test.id.as_str()) && !on_reference.passed().contains(test.id.as_str())
    }) {
        let Some(original) = project.vulnerable.get(&test.file).filter(|_| project.may_hold_tests(&test.file)) else {
            continue;
        };
        if project.language.test_definition(original.bytes(), &test.id).is_none() {
            warnings.push(format!(
                "the reference fails the visible test {}, which has no definition of its own to remove",
                test.id
            ));
            continue;
        }
        if let Some(bytes) = view.get(&test.file).and_then(|file| project.language.without_test(file.bytes(), &test.id))
        {
            view.write(&test.file, bytes);
        }
        removed.push(test.id.clone());
    }
    Ok((view, removed))
}

/// Keeps the files that hold security tests, and as many of those that the mask breaks as the budget allows.
fn focus(
    suites: [&mut Vec<ObservedTest>; 2],
    core: &BTreeSet<&str>,
    is_broken: impl Fn(usize, &ObservedTest) -> bool,
    warnings: &mut Vec<String>,
) {
    let (mut spent, mut has_a_broken_test, mut left_out, mut slow) = (0.0, false, BTreeSet::new(), Vec::new());
    for (suite, tests) in suites.into_iter().enumerate() {
        let costly = costly(tests, |test| is_broken(suite, test));
        let dropped = tests.extract_if(.., |test| costly.contains(&test.id));
        slow.extend(dropped.filter(|test| core.contains(test.file.as_str()) || is_broken(suite, test)));
        let (mut kept, mut is_first) = (BTreeSet::new(), true);
        for file in tests.chunk_by(|one, next| one.file == next.file) {
            let (path, seconds) = (file[0].file.clone(), file.iter().map(|test| test.whole_seconds).sum::<f64>());
            let breaks = file.iter().any(|test| is_broken(suite, test));
            let is_core = core.contains(path.as_str());
            // What follows a long compilation may need it too. The first wait of a run is one that every grade has anyway.
            spent += if is_core || std::mem::take(&mut is_first) { 0.0 } else { file[0].waited_seconds };
            if is_core || (breaks && (!has_a_broken_test || spent + seconds <= ADDED_SECONDS)) {
                spent += if is_core { 0.0 } else { seconds };
                has_a_broken_test |= breaks;
                kept.insert(path);
            } else if breaks {
                left_out.insert(path);
            }
        }
        // With nothing else to go by, any test that passes is better than none.
        tests.retain(|test| kept.contains(&test.file) || (suite == 0 && kept.is_empty()));
    }
    if !left_out.is_empty() {
        warnings.push(format!(
            "left out to keep a grade quick, though the mask breaks them (see --suite full): {}",
            some_of(left_out, 5)
        ));
    }
    if !slow.is_empty() {
        warnings.push(format!("left out as slow (see --suite full): {}", some_of(slow.iter().map(|test| &test.id), 3)));
    }
}

/// Slow tests, and the rest of their class unless it concerns the feature: one test's wait is often another's doing,
/// as when a test gives up on a server that is then still busy.
fn costly(tests: &[ObservedTest], is_broken: impl Fn(&ObservedTest) -> bool) -> BTreeSet<String> {
    let class = |test: &ObservedTest| test_id::scope_and_name(&test.id).0.to_owned();
    let is_slow = |test: &ObservedTest| test.result.seconds > SLOW_SECONDS;
    let mut costly = BTreeSet::new();
    for members in tests.chunk_by(|one, next| class(one) == class(next)) {
        let goes_whole =
            members.iter().any(is_slow) && !members.iter().any(&is_broken) && members.len() * 2 < tests.len();
        costly.extend(members.iter().filter(|test| goes_whole || is_slow(test)).map(|test| test.id.clone()));
    }
    costly
}
