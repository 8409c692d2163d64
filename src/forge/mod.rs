//! Source in, case out.

mod assemble;
mod redact;
mod sealing;
mod statement;

use anyhow::Result;
use serde::Serialize;

use crate::error::{bad_input, cause_and_hint, is_bad_input};
use crate::gate::{Changes, Flips};
use crate::grade::{GRADER_VERSION, Report, Rig};
use crate::language::{self, Project, Subject};
use crate::machine::Machine;
use crate::progress;
use crate::record::{Case, CaseFiles, Digest, EnvironmentRecipe, Reason, Rejection};
use crate::source::Fetched;
use crate::source::recipe::{Hints, Order};
use crate::store::Gym;
use crate::text::{some_of, without_credentials};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Forged,
    Rejected,
    Failed,
}

/// One line of `forge --json`.
#[derive(Serialize)]
pub struct Row {
    pub source: String,
    pub status: Status,
    /// A rejection's code, or a failure's cause.
    pub reason: Option<String>,
    pub case: Option<String>,
    pub tasks: Vec<String>,
    pub detail: Option<String>,
    pub evidence: Vec<String>,
    pub hint: Option<String>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub is_bad_input: bool,
}

pub struct Forge<'a> {
    pub machine: &'a Machine,
    pub gym: &'a Gym,
    pub hints: &'a Hints,
    /// Forge even what the gym already has.
    pub again: bool,
    pub jobs: usize,
}

impl Forge<'_> {
    pub fn source(&self, argument: &str) -> Row {
        let source = without_credentials(argument);
        let row = Row {
            source,
            status: Status::Failed,
            reason: None,
            case: None,
            tasks: Vec::new(),
            detail: None,
            evidence: Vec::new(),
            hint: None,
            warnings: Vec::new(),
            is_bad_input: false,
        };
        match self.try_source(argument, &row.source) {
            Ok(Ok(case)) => {
                let tasks = case.tasks.into_iter().map(|task| task.id).collect();
                Row { status: Status::Forged, case: Some(case.name), tasks, warnings: case.evidence.warnings, ..row }
            }
            Ok(Err(Rejection { reason, detail, evidence, hint })) => Row {
                status: Status::Rejected,
                reason: Some(reason.to_string()),
                detail: Some(detail),
                evidence,
                hint: Some(hint),
                ..row
            },
            Err(error) => {
                let (cause, hint) = cause_and_hint(&error);
                Row { reason: Some(cause), hint, is_bad_input: is_bad_input(&error), ..row }
            }
        }
    }

    fn try_source(&self, argument: &str, shown: &str) -> Result<Result<Case, Rejection>> {
        let order = Order::read(self.machine, argument, self.hints)?;
        let name = order.case_name();
        let inputs = Digest::of_value(&(&order, GRADER_VERSION));
        // Two commands forging one source would only repeat each other.
        let _forging = self.machine.cache.lock("forging", Digest::of(name.as_bytes()))?;
        let stored = (!self.again && self.gym.has_case(&name)).then(|| self.gym.case_files(&name).ok()).flatten();
        if let Some(case) = stored.map(|files| files.case) {
            if case.inputs == inputs {
                progress::step("already in the gym");
                return Ok(Ok(case));
            }
            let ids = order.advisory.as_ref().map_or(&[][..], |advisory| &advisory.ids);
            if !case.advisories.is_empty() && !ids.iter().any(|id| case.advisories.contains(id)) {
                let cause =
                    format!("the gym's case {name} is for {}, and would be replaced", some_of(&case.advisories, 2));
                return Err(bad_input(
                    cause,
                    "pass that advisory again, name a second case with --name, or replace it with --force",
                ));
            }
        }
        match self.forge(&order, inputs).map_err(anyhow::Error::downcast::<Rejection>) {
            Ok(case) => Ok(Ok(case)),
            Err(Ok(rejection)) => self.gym.keep_rejection(&name, shown, &rejection).map(|()| Err(rejection)),
            Err(Err(error)) => Err(error),
        }
    }

    fn forge(&self, order: &Order, inputs: Digest) -> Result<Case> {
        // What this very program forged for another gym passed the same gate on the same machine.
        let program = std::fs::metadata("/proc/self/exe").map(|file| (file.len(), file.modified().ok())).ok();
        let forged = Gym::at(&self.machine.cache.area("cases").join(Digest::of_value(&(inputs, program)).short()))?;
        let files = match forged.case_files(&order.case_name()).ok().filter(|_| !self.again) {
            Some(files) => files,
            None => self.forge_afresh(order, inputs).and_then(|files| forged.keep_case(&files).map(|()| files))?,
        };
        self.gym.keep_case(&files)?;
        Ok(files.case)
    }

    fn forge_afresh(&self, order: &Order, inputs: Digest) -> Result<CaseFiles> {
        progress::step("fetching both trees");
        let fetched = order.source.fetch(self.machine)?;
        let assemble = |prepared| assemble::case(order, inputs, &fetched.origin, prepared, self.jobs);
        let prepared = self.prepare(&fetched, &order.recipe.environment, &order.recipe.tests)?;
        let earliest = prepared.rig.language.earliest_runtime(&prepared.rig.environment);
        match assemble(prepared) {
            Err(error) if error.is::<sealing::RuntimeHoldsFix>() => {
                progress::step(format!("{error}; starting again with runtime {earliest}"));
                let recipe = EnvironmentRecipe { runtime: Some(earliest), ..order.recipe.environment.clone() };
                assemble(self.prepare(&fetched, &recipe, &order.recipe.tests)?)
            }
            result => result,
        }
    }

    /// Builds an environment, adding what the tests turn out to need until they ask for nothing more.
    fn prepare(&self, fetched: &Fetched, recipe: &EnvironmentRecipe, named_tests: &[String]) -> Result<Prepared<'_>> {
        const MOST_PLANS: usize = 5;
        let Fetched { vulnerable, upstream_fixed, date, .. } = fetched;
        let language = language::of_fix(vulnerable, upstream_fixed).ok_or_else(|| {
            Rejection::new(
                Reason::UnsupportedLanguage,
                "the fixed tree is not a project in a language that we support",
                "the README lists the languages",
            )
        })?;
        if recipe.test_command.is_some() && recipe.report.is_none() && !language.hooks_into_commands() {
            let hint = "have it write to $TEST_REPORT, and set `report` to \"junit\" or \"tap\"";
            return Err(bad_input("nothing says how the recipe's `test_command` reports", hint));
        }
        let subject = Subject { vulnerable, upstream_fixed, date: *date, recipe };
        let (mut undeclared, mut plans) = (Vec::new(), 0);
        loop {
            progress::step(format!("working out the environment of {date}"));
            let project = language.plan(self.machine, &subject, &undeclared)?;
            let changes = Changes::between(language, &project.layout, vulnerable, upstream_fixed);
            let rig = Rig::new(
                self.machine,
                language,
                project.environment.clone(),
                project.layout.clone(),
                (vulnerable.clone(), upstream_fixed.clone()),
            )?;
            let on_fixed = Flips::run_fixed(&rig, &changes, named_tests)?;
            let mut lacking = language.undeclared(&project, &on_fixed.complaints());
            lacking.retain(|name| !undeclared.contains(name));
            plans += 1;
            if lacking.is_empty() || plans == MOST_PLANS {
                return Ok(Prepared { project, rig, changes, on_fixed, may_change_runtime: recipe.runtime.is_none() });
            }
            progress::step(format!("the tests also need {}", lacking.join(", ")));
            undeclared.extend(lacking);
        }
    }
}

struct Prepared<'a> {
    project: Project,
    rig: Rig<'a>,
    changes: Changes,
    on_fixed: Report,
    may_change_runtime: bool,
}
