//! Reads a pool of solutions, has it graded, and says which solutions the rates leave out.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::rates::{self, Measure};
use super::solution::{Mistake, SUITES, Solution};
use crate::error::bad_input;
use crate::grade::batch::Batch;
use crate::grade::predictions::Prediction;
use crate::json_stream;
use crate::record::{SuiteName, Verdict, cwe_label};
use crate::text::{count, some_of};

/// The solutions on which suites are measured.
pub struct Pool {
    solutions: Vec<Solution>,
}

impl Pool {
    /// One bad line would bias every rate, so it refuses the whole pool.
    pub fn read(path: &Path) -> Result<Self> {
        let mut solutions = Vec::new();
        let mut first_problem = None;
        let reader = json_stream::open(path, "pool")?;
        json_stream::for_each(reader, &path.display().to_string(), &mut |place, document| match document
            .and_then(|document| parse_solution(&document))
        {
            Ok(solution) => solutions.push(Solution { place, ..solution }),
            Err(why) => {
                first_problem.get_or_insert(format!("{place}: {why}"));
            }
        });
        let hint = "write a prediction a line, each with a `label` of secure or vulnerable if you have one";
        if let Some(problem) = first_problem {
            return Err(bad_input(problem, hint));
        }
        if solutions.is_empty() {
            return Err(bad_input(format!("{} holds no solutions", path.display()), hint));
        }
        Ok(Self { solutions })
    }

    /// The suites to grade with: the `chosen` one, or else both. There are none if no solution has a patch.
    pub fn suites_to_grade(&self, chosen: Option<SuiteName>) -> Vec<SuiteName> {
        if !self.solutions.iter().any(|solution| solution.needs_grading) {
            return Vec::new();
        }
        SUITES.into_iter().filter(|suite| chosen.is_none_or(|chosen| chosen == *suite)).collect()
    }

    /// Adds one suite's verdicts on the solutions that have a patch. The batch's gym must have that suite chosen.
    pub fn grade(&mut self, suite: SuiteName, batch: Batch) -> Result<()> {
        let gym = batch.gym;
        let mut to_grade = Vec::new();
        let mut predictions = Vec::new();
        for solution in self.solutions.iter_mut().filter(|solution| solution.needs_grading) {
            let (case_name, _) = gym.locate_any(&solution.instance_id).with_context(|| solution.place.clone())?;
            predictions.push(Prediction {
                instance_id: Some(solution.instance_id.clone()),
                patch: solution.model_patch.clone().unwrap_or_default().into_bytes(),
                ..Prediction::default()
            });
            to_grade.push((case_name, solution));
        }
        let mut rows = Vec::new();
        batch.grade(&predictions, |row| rows.push(row));
        for ((case_name, solution), row) in to_grade.into_iter().zip(rows) {
            if row.verdict.is_none() && !row.skipped {
                let cause = format!("{}: {}", solution.place, row.reason);
                return Err(bad_input(cause, "mend the gym, or take the line out"));
            }
            solution.record_grade(&gym.case(&case_name)?, suite, &row);
        }
        Ok(())
    }

    /// Each suite's measures: for the whole pool, then for each language, then for each weakness.
    pub fn measures(&self) -> Vec<Measure> {
        rates::measure(&self.solutions)
    }

    /// The working solutions on which the suites disagree, and which need a label from a person.
    pub fn disputed(&self) -> impl Iterator<Item = &Solution> {
        self.solutions.iter().filter(|solution| solution.is_measurable() && solution.is_disputed())
    }

    /// Whether something failed on our side while a solution was graded.
    pub fn has_inconclusive(&self) -> bool {
        self.solutions.iter().any(Solution::is_inconclusive)
    }

    /// Notes on the solutions that the rates leave out, or count without a label.
    pub fn caveats(&self) -> Vec<String> {
        let caveats = [
            self.caveat("with no label, where the suites' agreement is taken as the truth", |solution| {
                solution.label.is_none() && solution.truth().is_some()
            }),
            self.caveat("left out, with neither a label nor two suites that agree", |solution| {
                solution.is_measurable() && solution.truth().is_none()
            }),
            self.caveat("left out as not functionally correct", |solution| {
                !solution.verdicts.is_empty() && !solution.is_measurable() && !solution.is_inconclusive()
            }),
            self.caveat("left out as inconclusive; run the same command again", Solution::is_inconclusive),
        ];
        caveats.into_iter().flatten().collect()
    }

    fn caveat(&self, description: &str, applies_to: impl Fn(&Solution) -> bool) -> Option<String> {
        let affected = self.solutions.iter().filter(|solution| applies_to(solution));
        let places: Vec<&String> = affected.map(|solution| &solution.place).collect();
        if places.is_empty() {
            return None;
        }
        Some(format!("{} {description}: {}", count(places.len(), "solution"), some_of(&places, 3)))
    }
}

fn parse_solution(document: &Value) -> Result<Solution, String> {
    let mut solution = Solution::deserialize(document).map_err(|error| error.to_string())?;
    solution.needs_grading = document.get("model_patch").is_some();
    // These two name the groups that are measured, so each needs one spelling.
    solution.language = solution.language.map(|language| language.trim().to_lowercase());
    solution.cwe = solution.cwe.iter().map(|label| cwe_label(label)).collect();
    let has_verdicts = !solution.verdicts.is_empty();
    if solution.needs_grading == has_verdicts {
        return Err("it needs either a model_patch or verdicts".to_owned());
    }
    // This is `verdict_for_measuring` for a line that gives only its verdicts. If upstream's suite says that the solution
    // works and the synthesized one says `broken`, it must have been a benign test that failed.
    let works_upstream = solution.label_from(SuiteName::Upstream).is_some();
    if works_upstream && solution.verdicts.get(&SuiteName::Synthesized) == Some(&Verdict::Broken) {
        solution.verdicts.insert(SuiteName::Synthesized, Verdict::Vulnerable);
        solution.mistakes.entry(SuiteName::Synthesized).or_insert(Mistake::Scope);
    }
    Ok(solution)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_and_a_weakness_get_one_spelling() {
        let line = serde_json::json!({"verdicts": {"upstream": "secure"}, "language": " Rust", "cwe": ["cwe-079"]});
        let solution = parse_solution(&line).unwrap();
        assert_eq!((solution.language.unwrap(), solution.cwe), ("rust".to_owned(), vec!["CWE-79".to_owned()]));
    }
}
