//! Splits a gym into training and test tasks that share no project.
//!
//! The test set is the smallest that has every CWE label. Among sets of that size, it has the fewest older tasks.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::cover::{Candidate, cheapest_cover};
use super::groups::Groups;
use crate::error::bad_input;
use crate::machine::Machine;
use crate::record::{Case, FORMAT, Split, repository_name};
use crate::store::Gym;

/// What the user asks of a split.
pub struct SplitOptions<'a> {
    /// A test project needs a fix from this year or later. Tasks with earlier fixes count as older.
    pub test_year: Option<i16>,
    /// Projects that stay in the training set, by package or repository.
    pub pinned_to_train: &'a [String],
    /// Whether to store a split that cannot cover every label.
    pub allow_partial: bool,
    pub time_limit_seconds: u32,
}

/// What `split --json` prints.
#[derive(Serialize)]
pub struct SplitSummary {
    /// No split with the same labels has fewer test tasks, or as few with fewer older ones.
    pub proved_optimal: bool,
    pub test_tasks: usize,
    pub older_test_tasks: usize,
    pub train_tasks: usize,
    pub test_projects: usize,
    pub train_projects: usize,
    pub covered_labels: usize,
    /// The labels that no possible test project has, each with why.
    pub impossible_labels: BTreeMap<String, &'static str>,
    /// Whether the gym now has this split.
    pub stored: bool,
}

/// All the cases that share a package or a repository, directly or through other cases.
#[derive(Default)]
struct Project {
    names: BTreeSet<String>,
    /// The CWE labels of its selected tasks.
    labels: BTreeSet<String>,
    tasks: usize,
    older_tasks: usize,
    is_pinned_to_train: bool,
}

impl Project {
    fn of_case(gym: &Gym, case: Case, test_year: Option<i16>) -> Self {
        let tasks = gym.selected_tasks(&case).len();
        let is_older = test_year.is_some_and(|year| case.fixed_on.is_none_or(|day| day.year() < year));
        Self {
            names: case.project_names().into_iter().collect(),
            labels: if tasks > 0 { case.cwe.into_iter().collect() } else { BTreeSet::new() },
            tasks,
            older_tasks: if is_older { tasks } else { 0 },
            is_pinned_to_train: false,
        }
    }

    fn merge(&mut self, other: Self) {
        self.names.extend(other.names);
        self.labels.extend(other.labels);
        self.tasks += other.tasks;
        self.older_tasks += other.older_tasks;
    }

    fn may_be_test_project(&self) -> bool {
        !self.is_pinned_to_train && self.older_tasks < self.tasks
    }
}

/// Finds the best split over the labels that can be covered, and stores it if it is complete or may be partial.
pub fn split_gym(machine: &Machine, gym: &Gym, options: &SplitOptions) -> Result<SplitSummary> {
    let mut projects = load_projects(gym, options.test_year)?;
    for name in options.pinned_to_train {
        pin_to_train(&mut projects, name)?;
    }
    let eligible: Vec<&Project> = projects.iter().filter(|project| project.may_be_test_project()).collect();
    let coverable_labels: BTreeSet<&String> = eligible.iter().flat_map(|project| &project.labels).collect();
    let impossible_labels = explain_impossible_labels(&projects, &coverable_labels);
    if coverable_labels.is_empty() && impossible_labels.is_empty() {
        return Err(bad_input(
            "no selected task has a CWE label, so there is nothing to cover",
            "forge from records that have them, such as GitHub's",
        ));
    }

    let cover = cheapest_cover(machine, &with_costs(&eligible), &coverable_labels, options.time_limit_seconds)?;
    let test_projects: Vec<&Project> = cover.chosen.iter().map(|&index| eligible[index]).collect();
    let stored = impossible_labels.is_empty() || options.allow_partial;
    if stored {
        let names = test_projects.iter().flat_map(|project| project.names.clone());
        gym.save_split(&Split { format: FORMAT, test_projects: names.collect() })?;
    }

    let all_tasks: usize = projects.iter().map(|project| project.tasks).sum();
    let test_tasks = test_projects.iter().map(|project| project.tasks).sum();
    let projects_with_tasks = projects.iter().filter(|project| project.tasks > 0).count();
    Ok(SplitSummary {
        proved_optimal: cover.is_proved_optimal,
        test_tasks,
        older_test_tasks: test_projects.iter().map(|project| project.older_tasks).sum(),
        train_tasks: all_tasks - test_tasks,
        test_projects: test_projects.len(),
        train_projects: projects_with_tasks - test_projects.len(),
        covered_labels: coverable_labels.len(),
        impossible_labels,
        stored,
    })
}

fn load_projects(gym: &Gym, test_year: Option<i16>) -> Result<Vec<Project>> {
    // Every case must be readable, since a damaged one would end up on whichever side it happened to fall.
    for name in gym.case_names()? {
        gym.case(&name)?;
    }
    let mut groups = Groups::default();
    let mut by_case = Vec::new();
    for case in gym.readable_cases()? {
        let project = Project::of_case(gym, case, test_year);
        groups.add(&project.names);
        by_case.push(project);
    }
    let mut projects = Vec::new();
    for group in groups.into_groups() {
        let mut project = Project::default();
        for index in group {
            project.merge(std::mem::take(&mut by_case[index]));
        }
        projects.push(project);
    }
    Ok(projects)
}

/// Pins every project with a name that ends in `name`, so that `OWNER/NAME` needs no host.
fn pin_to_train(projects: &mut [Project], name: &str) -> Result<()> {
    let suffix = format!("/{}", repository_name(name).trim_start_matches('/'));
    let mut is_known = false;
    for project in projects {
        if project.names.iter().any(|own| format!("/{own}").ends_with(&suffix)) {
            project.is_pinned_to_train = true;
            is_known = true;
        }
    }
    if !is_known {
        let cause = format!("the gym has no project `{name}`");
        return Err(bad_input(cause, "write a package, or a repository as OWNER/NAME"));
    }
    Ok(())
}

fn explain_impossible_labels(projects: &[Project], coverable: &BTreeSet<&String>) -> BTreeMap<String, &'static str> {
    let mut reasons = BTreeMap::new();
    for project in projects {
        for label in project.labels.iter().filter(|label| !coverable.contains(label)) {
            if project.is_pinned_to_train {
                reasons.insert(label.clone(), "its projects are pinned to train, or too old");
            } else {
                reasons.entry(label.clone()).or_insert("its projects have no recent fix");
            }
        }
    }
    reasons
}

/// Prices projects so that one more task outweighs any number of older ones.
fn with_costs<'a>(projects: &[&'a Project]) -> Vec<Candidate<'a>> {
    let all_older_tasks: usize = projects.iter().map(|project| project.older_tasks).sum();
    let task_cost = all_older_tasks + 1;
    let mut candidates = Vec::new();
    for project in projects {
        candidates.push(Candidate { labels: &project.labels, cost: project.tasks * task_cost + project.older_tasks });
    }
    candidates
}
