//! Finds which changes a test needs, by running it on trees that have only some of them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::changes::{ChangeSet, Changes};
use super::dependencies::Dependencies;
use super::flip_group::FlipGroup;
use super::flips::Flips;
use crate::lab::{Lab, OnHang, RunOptions};
use crate::language::{SegmentKind, Selection};
use crate::progress;
use crate::project::Project;
use crate::record::{Outcome, SuiteName, Test};
use crate::text::count;

/// Runs the tests of one suite with subsets of the changes, and remembers the results.
pub struct ChangeSearch<'a> {
    lab: &'a dyn Lab,
    project: &'a Project,
    changes: &'a Changes,
    dependencies: &'a Dependencies<'a>,
    suite: SuiteName,
    /// For each set of changes that was tried, whether each test passed, by its id.
    results: BTreeMap<ChangeSet, BTreeMap<String, bool>>,
}

impl<'a> ChangeSearch<'a> {
    pub fn new(
        lab: &'a dyn Lab,
        project: &'a Project,
        changes: &'a Changes,
        dependencies: &'a Dependencies<'a>,
        suite: SuiteName,
    ) -> Self {
        Self { lab, project, changes, dependencies, suite, results: BTreeMap::new() }
    }

    /// The changes that a test may fairly depend on. That leaves out restyling and version numbers.
    fn candidates(&self) -> ChangeSet {
        self.changes.matching(|change| !change.is_cosmetic() && change.segment().kind != SegmentKind::Bookkeeping)
    }

    /// Groups the flipped tests by the changes that they need. A test that the candidates do not make pass is in no group.
    /// The `likely` changes are tried first, which in a large release saves most of the runs.
    pub fn group_flips(&mut self, flips: &Flips, likely: &ChangeSet) -> Result<Vec<FlipGroup>> {
        let candidates = self.candidates();
        progress::step(format!(
            "tracing {} to {}",
            count(flips.flipped.len(), "flipped test"),
            count(candidates.len(), "change")
        ));
        // A test that hangs makes every miss cost its whole limit, so the others go first.
        let mut flipped = flips.flipped.clone();
        flipped.sort_by_key(|(_, outcome)| *outcome == Outcome::Hung);
        let mut pending: Vec<Test> = flipped.into_iter().map(|(test, _)| test).collect();
        let passing_with_all = self.passing_ids(&candidates, &pending)?;
        pending.retain(|test| passing_with_all.contains(&test.id));

        let likely = &self.dependencies.with_required(likely) & &candidates;
        let passing_with_likely =
            if likely.is_empty() { BTreeSet::new() } else { self.passing_ids(&likely, &pending)? };

        let mut groups = Vec::new();
        while let Some(first) = pending.first().cloned() {
            let searched = if passing_with_likely.contains(&first.id) { &likely } else { &candidates };
            let needed = self.fewest_of(searched, &first, &ChangeSet::new())?;
            let passing = self.passing_ids(&needed, &pending)?;
            let tests = pending.extract_if(.., |test| passing.contains(&test.id) || *test == first).collect();
            let group = FlipGroup { parts: vec![tests], needs: self.dependencies.with_required(&needed) };
            self.add_group(&mut groups, group);
        }
        Ok(groups)
    }

    /// Adds a group, and merges into it every earlier one with which it shares a substantial change.
    fn add_group(&self, groups: &mut Vec<FlipGroup>, mut group: FlipGroup) {
        let overlaps = |other: &mut FlipGroup| {
            other.needs.intersection(&group.needs).any(|index| self.changes.list[*index].is_substantial())
        };
        let overlapping: Vec<FlipGroup> = groups.extract_if(.., overlaps).collect();
        for other in overlapping {
            group.parts.splice(..0, other.parts);
            group.needs.extend(other.needs);
        }
        groups.push(group);
    }

    /// The fewest further changes that make a test pass. The test must fail with only the `given` ones.
    pub fn changes_needed_by(&mut self, test: &Test, given: &ChangeSet) -> Result<ChangeSet> {
        self.fewest_of(&(&self.candidates() - given), test, given)
    }

    fn fewest_of(&mut self, candidates: &ChangeSet, test: &Test, given: &ChangeSet) -> Result<ChangeSet> {
        let mut needed = self.minimise(test, given, &Vec::from_iter(candidates.iter().copied()))?;
        if !self.project.language.compiles_each_test_file() {
            return Ok(needed);
        }
        // Half of an unrelated change can keep the project from compiling, and then both its halves seem to be needed.
        for part in self.dependencies.independent_parts(&needed) {
            let rest = &needed - &part;
            if !rest.is_empty() && self.passes(&(given | &rest), test)? {
                needed = rest;
            }
        }
        Ok(needed)
    }

    /// Junker's QuickXplain: what is needed of the second half of the candidates when the first half is given, and
    /// then what is needed of the first half. The test fails with `given` alone, and passes with all the candidates too.
    fn minimise(&mut self, test: &Test, given: &ChangeSet, candidates: &[usize]) -> Result<ChangeSet> {
        if candidates.len() <= 1 {
            return Ok(candidates.iter().copied().collect());
        }
        let (first_half, second_half) = candidates.split_at(candidates.len() / 2);
        let with_first_half: ChangeSet = given.iter().chain(first_half).copied().collect();
        if self.passes(&with_first_half, test)? {
            return self.minimise(test, given, first_half);
        }
        let from_second_half = self.minimise(test, &with_first_half, second_half)?;
        let with_those = given | &from_second_half;
        if self.passes(&with_those, test)? {
            return Ok(from_second_half);
        }
        let from_first_half = self.minimise(test, &with_those, first_half)?;
        Ok(&from_first_half | &from_second_half)
    }

    /// Whether a test passes with these changes and all that they require.
    pub fn passes(&mut self, chosen: &ChangeSet, test: &Test) -> Result<bool> {
        self.all_pass(chosen, std::slice::from_ref(test))
    }

    /// Whether every one of the tests passes with these changes and all that they require.
    pub fn all_pass(&mut self, chosen: &ChangeSet, tests: &[Test]) -> Result<bool> {
        Ok(self.passing_ids(chosen, tests)?.len() == tests.len())
    }

    fn passing_ids(&mut self, chosen: &ChangeSet, tests: &[Test]) -> Result<BTreeSet<String>> {
        let chosen = self.dependencies.with_required(chosen);
        let tree = self.project.with_suite(&self.changes.tree_with(&chosen), self.suite);
        let results = self.results.entry(chosen).or_default();
        let untried: Vec<&Test> = tests.iter().filter(|test| !results.contains_key(&test.id)).collect();
        let options = RunOptions::generous(&self.changes.new_names).with_tests(tests);
        let run = self.lab.run_all(&tree, Selection::of_tests(untried.iter().copied()), &options, OnHang::NextTest)?;
        let passed = run.passed();
        for test in untried {
            results.insert(test.id.clone(), passed.contains(test.id.as_str()));
        }
        Ok(tests.iter().filter(|test| results[&test.id]).map(|test| test.id.clone()).collect())
    }
}
