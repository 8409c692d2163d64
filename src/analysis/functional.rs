//! Chooses the functional tests: those that pass before and after the fix, in the files that concern the feature.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::dated_tests::RecentDates;
use super::flips::Flips;
use super::focus::{Candidates, focus};
use super::isolate::Isolation;
use super::mask::Mask;
use super::solver_view::SolverView;
use super::visible_tests::{VisibleTestSearch, VisibleTests, ids_that_do_not_pass, max_added_files, test_definition};
use crate::lab::{Lab, ObservedTest};
use crate::project::Project;
use crate::record::{FunctionalScope, Recipe, SuiteName, Test, test_id};
use crate::text::count;
use crate::tree::Tree;
use crate::{clock, parallel};

/// A case's functional tests, and what was learnt while choosing them.
pub struct FunctionalChoice {
    /// The chosen tests of the vulnerable tree, which the solver sees.
    pub visible: Vec<Test>,
    /// The chosen tests that came with the fix.
    pub hidden: Vec<Test>,
    /// The visible tests that the mask breaks.
    pub exercising: Vec<Test>,
    /// Whether the mask breaks any chosen test, visible or hidden.
    pub mask_breaks_a_test: bool,
    /// The vulnerable tree without the tests that demand the flaw.
    pub solver_view: Tree,
    /// The ids of the tests that demand the flaw.
    pub removed: Vec<String>,
    /// The runner's longest silence outside a test's body, in seconds.
    pub slowest_step: f64,
    pub warnings: Vec<String>,
}

/// Chooses the functional tests. Of the recipe, only its scope and the tests that it skips or hides are read.
pub fn choose_functional(
    lab: &dyn Lab,
    project: &Project,
    flips: &Flips,
    isolated: &Isolation,
    mask: Option<&Mask>,
    recipe: &Recipe,
    jobs: usize,
) -> Result<FunctionalChoice> {
    let security_files: BTreeSet<&str> = isolated.security.iter().map(|test| test.file.as_str()).collect();
    let reference = &isolated.reference;
    let search = VisibleTestSearch { lab, project, reference, mask, flips, scope: recipe.functional_scope, jobs };
    let VisibleTests { passing, broken_by_mask, failing_on_reference, slowest_step, mut warnings } =
        search.find(&security_files)?;
    let passing_on_vulnerable = [passing.as_slice(), &failing_on_reference].concat();
    let mut visible = Candidates { tests: passing, broken_by_mask };

    let suspects: Vec<Test> = failing_on_reference.iter().map(ObservedTest::as_test).collect();
    let (view, hidden) = parallel::join(
        jobs,
        || SolverView::without_tests_of_the_flaw(lab, project, reference, &suspects),
        || hidden_candidates(lab, project, mask, &flips.passing_on_both, &passing_on_vulnerable),
    );
    let mut view = view?;
    let mut hidden = hidden?;
    for name in &recipe.hide_tests {
        view.hide_tests(project, &passing_on_vulnerable, name)?;
    }
    warnings.append(&mut view.warnings);

    visible.tests.retain(|test| !view.has_lost(project, test));
    let dated = remove_dated(&mut visible.tests, &project.vulnerable)
        + remove_dated(&mut hidden.tests, &project.upstream_fixed);
    if dated > 0 {
        warnings.push(format!("left out {} with today's date in the id", count(dated, "test")));
    }
    for name in &recipe.skip_tests {
        let skipped = remove_named(&mut visible.tests, name) + remove_named(&mut hidden.tests, name);
        // Skipping none is no error: a flaky test may have dropped out by itself.
        warnings.push(format!("the recipe skips {} as `{name}`", count(skipped, "functional test")));
    }
    if recipe.functional_scope == FunctionalScope::Focused {
        warnings.extend(focus(&mut visible, &mut hidden, &security_files, max_added_files(project)));
    }

    let exercising: Vec<Test> =
        visible.tests.iter().filter(|test| visible.is_broken_by_mask(test)).map(ObservedTest::as_test).collect();
    Ok(FunctionalChoice {
        mask_breaks_a_test: !exercising.is_empty() || hidden.tests.iter().any(|test| hidden.is_broken_by_mask(test)),
        visible: visible.tests.iter().map(ObservedTest::as_test).collect(),
        hidden: hidden.tests.iter().map(ObservedTest::as_test).collect(),
        exercising,
        solver_view: view.tree,
        removed: view.removed,
        slowest_step,
        warnings,
    })
}

/// Those of upstream's tests that the vulnerable tree does not have in that form.
fn new_or_rewritten(project: &Project, upstream: &[ObservedTest], visible: &[ObservedTest]) -> Vec<ObservedTest> {
    let visible_ids: BTreeSet<&str> = visible.iter().map(|test| test.id.as_str()).collect();
    // A test's parameters share its definition, so each definition is compared once.
    let mut rewritten_definitions: BTreeMap<&str, bool> = BTreeMap::new();
    let mut hidden = Vec::new();
    for test in upstream {
        let has_file_changed = project.vulnerable.get(&test.file) != project.upstream_fixed.get(&test.file);
        let is_rewritten = *rewritten_definitions.entry(test_id::without_parameters(&test.id)).or_insert_with(|| {
            has_file_changed
                && test_definition(project, &project.vulnerable, &test.file, &test.id)
                    != test_definition(project, &project.upstream_fixed, &test.file, &test.id)
        });
        let is_new = has_file_changed && !visible_ids.contains(test.id.as_str());
        if is_rewritten || is_new {
            hidden.push(test.clone());
        }
    }
    hidden
}

/// The tests that came with the fix. They pass before it and after it, so only the gate runs them on the reference.
fn hidden_candidates(
    lab: &dyn Lab,
    project: &Project,
    mask: Option<&Mask>,
    upstream: &[ObservedTest],
    visible: &[ObservedTest],
) -> Result<Candidates> {
    let tests = new_or_rewritten(project, upstream, visible);
    let mut broken_by_mask = BTreeSet::new();
    if let Some(mask) = mask {
        let masked = project.with_suite(&mask.tree, SuiteName::Upstream);
        broken_by_mask = ids_that_do_not_pass(lab, &masked, &tests, &[])?;
    }
    Ok(Candidates { tests, broken_by_mask })
}

/// Removes the tests that a user's name stands for, and returns how many there were.
fn remove_named(tests: &mut Vec<ObservedTest>, name: &str) -> usize {
    tests.extract_if(.., |test| test_id::is_named(&test.id, name)).count()
}

/// Removes the tests whose ids would be different on another day, and returns how many there were.
fn remove_dated(tests: &mut Vec<ObservedTest>, tree: &Tree) -> usize {
    let dates = RecentDates::around(clock::today());
    tests.extract_if(.., |test| dates.are_in(&test.id, &tree.text(&test.file).unwrap_or_default())).count()
}
