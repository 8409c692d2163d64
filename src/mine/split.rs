//! Parts a gym into training and test tasks that share no project, as an integer program for HiGHS.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde::Serialize;

use super::pile::Groups;
use crate::error::bad_input;
use crate::machine::Machine;
use crate::record::{FORMAT, Split, repository_name};
use crate::store::{Gym, files};
use crate::text::{pattern, tail};
use crate::toolchain;

/// We read its solution file, so the series is pinned.
const HIGHS: &str = "highs >=1.10,<2";

pub struct Terms<'a> {
    /// A test project needs a fix from this year or later.
    pub year: Option<i16>,
    pub pinned_to_train: &'a [String],
    pub seconds: u32,
}

#[derive(Default)]
struct Project {
    names: BTreeSet<String>,
    labels: BTreeSet<String>,
    tasks: usize,
    older_tasks: usize,
    is_pinned: bool,
}

/// What `split --json` prints.
#[derive(Serialize)]
pub struct Summary {
    /// No split with the same labels has fewer test tasks, or as few with fewer older ones.
    pub proved_optimal: bool,
    pub test_tasks: usize,
    pub older_test_tasks: usize,
    pub train_tasks: usize,
    pub test_projects: usize,
    pub train_projects: usize,
    pub covered_labels: usize,
    /// Labels that only projects have which cannot be tested on, each with why.
    pub impossible_labels: BTreeMap<String, &'static str>,
}

/// The best split over the labels that can be covered.
pub fn solve(machine: &Machine, gym: &Gym, terms: &Terms) -> Result<(Split, Summary)> {
    let projects = projects(gym, terms)?;
    let may_be_tested = |project: &&Project| !project.is_pinned && project.older_tasks < project.tasks;
    let candidates: Vec<&Project> = projects.iter().filter(may_be_tested).collect();
    let coverable: BTreeSet<&String> = candidates.iter().flat_map(|project| &project.labels).collect();
    let mut impossible_labels = BTreeMap::new();
    for (project, label) in projects.iter().flat_map(|project| project.labels.iter().map(move |label| (project, label)))
    {
        let why = if project.is_pinned {
            "its projects are pinned to train, or too old"
        } else {
            "its projects have no recent fix"
        };
        if !coverable.contains(label) && (project.is_pinned || !impossible_labels.contains_key(label)) {
            impossible_labels.insert(label.clone(), why);
        }
    }
    if coverable.is_empty() && impossible_labels.is_empty() {
        return Err(bad_input(
            "no selected task has a CWE label, so there is nothing to cover",
            "forge from records that have them, such as GitHub's",
        ));
    }
    let (chosen, proved_optimal) = if coverable.is_empty() {
        (Vec::new(), true)
    } else {
        cheapest_cover(machine, &candidates, &coverable, terms.seconds)?
    };
    let test_tasks = chosen.iter().map(|project| project.tasks).sum();
    let summary = Summary {
        proved_optimal,
        test_tasks,
        older_test_tasks: chosen.iter().map(|project| project.older_tasks).sum(),
        train_tasks: projects.iter().map(|project| project.tasks).sum::<usize>() - test_tasks,
        test_projects: chosen.len(),
        train_projects: projects.iter().filter(|project| project.tasks > 0).count() - chosen.len(),
        covered_labels: coverable.len(),
        impossible_labels,
    };
    Ok((
        Split { format: FORMAT, test_projects: chosen.iter().flat_map(|project| project.names.clone()).collect() },
        summary,
    ))
}

fn projects(gym: &Gym, terms: &Terms) -> Result<Vec<Project>> {
    // A damaged case would end up on whichever side it happened to fall.
    gym.case_names()?.iter().try_for_each(|name| gym.case(name).map(drop))?;
    let (mut groups, mut parts) = (Groups::default(), Vec::new());
    for case in gym.readable_cases()? {
        let (tasks, names) = (gym.selected_tasks(&case).len(), case.project_names());
        let is_older = terms.year.is_some_and(|year| case.fixed_on.is_none_or(|day| day.year() < year));
        groups.add(&names);
        let labels = case.cwe.into_iter().filter(|_| tasks > 0).collect();
        parts.push(Project {
            names: names.into_iter().collect(),
            labels,
            tasks,
            older_tasks: tasks * usize::from(is_older),
            is_pinned: false,
        });
    }
    let mut projects = Vec::new();
    for group in groups.into_members().chunk_by(|one, next| one.0 == next.0) {
        let mut whole = Project::default();
        for part in group.iter().map(|(_, member)| std::mem::take(&mut parts[*member as usize])) {
            whole.names.extend(part.names);
            whole.labels.extend(part.labels);
            (whole.tasks, whole.older_tasks) = (whole.tasks + part.tasks, whole.older_tasks + part.older_tasks);
        }
        projects.push(whole);
    }
    for pinned in terms.pinned_to_train {
        let wanted = format!("/{}", repository_name(pinned).trim_start_matches('/'));
        let named = projects
            .iter_mut()
            .filter(|project| project.names.iter().any(|name| format!("/{name}").ends_with(&wanted)));
        if named.map(|project| project.is_pinned = true).count() == 0 {
            return Err(bad_input(
                format!("the gym has no project `{pinned}`"),
                "write a package, or a repository as OWNER/NAME",
            ));
        }
    }
    Ok(projects)
}

fn cheapest_cover<'a>(
    machine: &Machine,
    candidates: &[&'a Project],
    labels: &BTreeSet<&String>,
    seconds: u32,
) -> Result<(Vec<&'a Project>, bool)> {
    // One task more outweighs any number of older ones.
    let weight = 1 + candidates.iter().map(|project| project.older_tasks).sum::<usize>();
    let numbered = || candidates.iter().enumerate();
    let mut program = "Minimize\n cost:".to_owned();
    program.extend(
        numbered().map(|(index, project)| format!("\n + {} p{index}", project.tasks * weight + project.older_tasks)),
    );
    program += "\nSubject To";
    for (number, label) in labels.iter().enumerate() {
        let holders: String = numbered()
            .filter(|(_, project)| project.labels.contains(*label))
            .map(|(index, _)| format!("\n + p{index}"))
            .collect();
        program += &format!("\n l{number}:{holders} >= 1");
    }
    program += &format!("\nBinary{}\nEnd\n", numbered().map(|(index, _)| format!("\n p{index}")).collect::<String>());

    let scratch = machine.cache.scratch()?;
    files::write(&scratch.path().join("split.lp"), program.as_bytes())?;
    // Costs are whole numbers, so a gap under one is none.
    let options = format!("mip_rel_gap = 0\nmip_abs_gap = 0.5\nthreads = 1\ntime_limit = {seconds}\n");
    files::write(&scratch.path().join("options"), options.as_bytes())?;
    let mut command = toolchain::command(&machine.toolchain.tool(HIGHS)?.join("bin/highs"));
    command.current_dir(scratch.path()).args(["--options_file", "options", "--solution_file", "solution", "split.lp"]);
    let output = command.output().context("cannot start HiGHS")?;
    let solution = std::fs::read_to_string(scratch.path().join("solution"))
        .with_context(|| format!("HiGHS failed: {}", tail(&output.stdout, 4)))?;
    let values = pattern!(r"(?m)^p(\d+) (\S+)$").captures_iter(solution.split("# Dual").next().unwrap_or_default());
    let chosen = values.filter(|found| found[2].parse().is_ok_and(|value: f64| value > 0.5));
    let chosen: Vec<&Project> =
        chosen.filter_map(|found| candidates.get(found[1].parse::<usize>().ok()?).copied()).collect();
    let is_a_cover = labels.iter().all(|label| chosen.iter().any(|project| project.labels.contains(*label)));
    if !is_a_cover {
        return Err(crate::error::failure(format!("HiGHS found no split in {seconds} s"), "raise --time-limit"));
    }
    Ok((chosen, pattern!(r"(?m)^Model status\s+Optimal$").is_match(&solution)))
}
