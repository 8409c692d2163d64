//! Solves a weighted set cover, as an integer program for HiGHS.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use crate::error::failure;
use crate::machine::Machine;
use crate::store::files;
use crate::text::{pattern, tail};
use crate::toolchain;

/// We read HiGHS' solution file, so its major version is pinned.
const HIGHS_PACKAGE: &str = "highs >=1.10,<2";

/// A set of labels that can be chosen at a cost.
pub struct Candidate<'a> {
    pub labels: &'a BTreeSet<String>,
    pub cost: usize,
}

/// Candidates that together have every label.
pub struct Cover {
    /// Indices into the list of candidates.
    pub chosen: Vec<usize>,
    pub is_proved_optimal: bool,
}

/// The cheapest cover of `labels` that is found within the time limit. Some candidate must have each label.
pub fn cheapest_cover(
    machine: &Machine,
    candidates: &[Candidate],
    labels: &BTreeSet<&String>,
    time_limit_seconds: u32,
) -> Result<Cover> {
    if labels.is_empty() {
        return Ok(Cover { chosen: Vec::new(), is_proved_optimal: true });
    }
    let solution = run_highs(machine, &integer_program(candidates, labels), time_limit_seconds)?;
    let chosen = chosen_indices(&solution, candidates.len());
    for label in labels {
        if !chosen.iter().any(|&index| candidates[index].labels.contains(*label)) {
            return Err(failure(format!("HiGHS found no split in {time_limit_seconds} s"), "raise --time-limit"));
        }
    }
    Ok(Cover { chosen, is_proved_optimal: pattern!(r"(?m)^Model status\s+Optimal$").is_match(&solution) })
}

/// The problem in LP format. The variable `pN` is 1 if candidate N is chosen, and constraint `lN` covers label N.
fn integer_program(candidates: &[Candidate], labels: &BTreeSet<&String>) -> String {
    let mut program = "Minimize\n cost:".to_owned();
    for (index, candidate) in candidates.iter().enumerate() {
        program += &format!("\n + {} p{index}", candidate.cost);
    }
    program += "\nSubject To";
    for (label_index, label) in labels.iter().enumerate() {
        program += &format!("\n l{label_index}:");
        for (index, candidate) in candidates.iter().enumerate() {
            if candidate.labels.contains(*label) {
                program += &format!("\n + p{index}");
            }
        }
        program += " >= 1";
    }
    program += "\nBinary";
    for index in 0..candidates.len() {
        program += &format!("\n p{index}");
    }
    program + "\nEnd\n"
}

/// Returns the text of the solution file.
fn run_highs(machine: &Machine, program: &str, time_limit_seconds: u32) -> Result<String> {
    let scratch = machine.cache.scratch()?;
    let folder = scratch.path();
    files::write(&folder.join("split.lp"), program.as_bytes())?;
    // Costs are whole numbers, so a solution within less than one of the bound is optimal.
    let options = format!("mip_rel_gap = 0\nmip_abs_gap = 0.5\nthreads = 1\ntime_limit = {time_limit_seconds}\n");
    files::write(&folder.join("options"), options.as_bytes())?;

    let mut command = toolchain::command(&machine.toolchain.tool(HIGHS_PACKAGE)?.join("bin/highs"));
    command.current_dir(folder).args(["--options_file", "options", "--solution_file", "solution", "split.lp"]);
    let output = command.output().context("cannot start HiGHS")?;
    std::fs::read_to_string(folder.join("solution"))
        .with_context(|| format!("HiGHS failed: {}", tail(&output.stdout, 4)))
}

/// The candidates whose variables are 1 in a solution file, where a line reads `p12 1`.
fn chosen_indices(solution: &str, candidate_count: usize) -> Vec<usize> {
    // The file goes on to list the same variables with their dual values.
    let primal_values = solution.split("# Dual").next().unwrap_or_default();
    let mut chosen = Vec::new();
    for variable in pattern!(r"(?m)^p(\d+) (\S+)$").captures_iter(primal_values) {
        let is_one = variable[2].parse::<f64>().is_ok_and(|value| value > 0.5);
        if is_one
            && let Ok(index) = variable[1].parse::<usize>()
            && index < candidate_count
        {
            chosen.push(index);
        }
    }
    chosen
}
