//! Source in, case out.

mod assemble;
mod assist;
mod commits;
mod filter;
mod gating;
pub mod jobs;
mod prepare;
mod pursue;
mod redact;
mod sealing;
mod statement;
mod suite;
mod workshop;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::Result;
use serde::Serialize;

use assist::Assistant;
pub use assist::Helper;
use jobs::Job;
use prepare::{Preparer, calls_for_a_suite};

use crate::error::{bad_input, cause_and_hint, is_bad_input};
use crate::machine::Machine;
use crate::progress;
use crate::record::{Advisory, Case, CaseFiles, Digest, EnvironmentRecipe, Reason, Rejection, Selectors};
use crate::source::Fetched;
use crate::source::recipe::{Hints, Order};
use crate::store::Gym;
use crate::text::{some_of, without_credentials};

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Forged,
    Rejected,
    #[default]
    Failed,
}

/// One line of `forge --json`.
#[derive(Default, Serialize)]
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
    #[serde(skip)]
    pub rejected_for: Option<Reason>,
}

impl Row {
    pub fn of(source: String, result: Result<Case>) -> Self {
        let row = Self { source, ..Self::default() };
        match result.map_err(anyhow::Error::downcast::<Rejection>) {
            Ok(case) => {
                let warnings = case.evidence.warnings.iter().cloned().chain(workshop::probe_warnings(&case)).collect();
                let tasks = case.tasks.into_iter().map(|task| task.id).collect();
                Self { status: Status::Forged, case: Some(case.name), tasks, warnings, ..row }
            }
            Err(Ok(Rejection { reason, detail, evidence, hint })) => Self {
                status: Status::Rejected,
                reason: Some(reason.to_string()),
                rejected_for: Some(reason),
                detail: Some(detail),
                evidence,
                hint: Some(hint),
                ..row
            },
            Err(Err(error)) => {
                let (cause, hint) = cause_and_hint(&error);
                Self { reason: Some(cause), hint, is_bad_input: is_bad_input(&error), ..row }
            }
        }
    }
}

pub struct Forge<'a> {
    machine: &'a Machine,
    gym: &'a Gym,
    pub hints: Hints,
    pub selectors: Selectors,
    pub helper: Option<Helper<'a>>,
    /// Forge even what the gym already has.
    pub again: bool,
    pub probes: bool,
    pub jobs: usize,
    /// The cases that the gym had at the start, by the leads that they came from.
    by_lead: OnceLock<BTreeMap<Digest, String>>,
}

impl<'a> Forge<'a> {
    pub fn new(machine: &'a Machine, gym: &'a Gym, jobs: usize) -> Self {
        Self {
            machine,
            gym,
            hints: Hints::default(),
            selectors: Selectors::default(),
            helper: None,
            again: false,
            probes: true,
            jobs,
            by_lead: OnceLock::new(),
        }
    }

    pub fn run(&self, job: &Job) -> Row {
        let _subject = progress::about(&job.name());
        let result = match job {
            Job::Named(argument) => self.named(argument),
            Job::Lead(quest) => self.pursue(quest),
            Job::Unreadable { cause, hint, .. } => Err(bad_input(cause, hint)),
        };
        Row::of(job.name(), result)
    }

    fn named(&self, argument: &str) -> Result<Case> {
        let order = Order::read(self.machine, argument, &self.hints)?;
        self.check_selected(order.advisory.as_ref())?;
        let result = self.order(order.clone());
        if let Some(rejection) = result.as_ref().err().and_then(anyhow::Error::downcast_ref::<Rejection>) {
            self.gym.keep_rejection(
                &order.case_name(),
                &without_credentials(argument),
                rejection,
                Digest::of_value(&order),
            )?;
        }
        result
    }

    fn check_selected(&self, advisory: Option<&Advisory>) -> Result<(), Rejection> {
        match self.selectors.takes_weakness(advisory.map_or(&[], |advisory| &advisory.cwe)) {
            true => Ok(()),
            false => Err(Rejection::new(
                Reason::NotSelected,
                "its advisory names none of the selected weaknesses",
                "leave out --cwe",
            )),
        }
    }

    /// Covers all that decides what is forged from an order.
    fn inputs(&self, order: &Order) -> Digest {
        self.with_helper(Digest::of_value(&(order, 3)))
    }

    fn order(&self, mut order: Order) -> Result<Case> {
        if !self.selectors.languages.is_empty() {
            order.background.filters.languages = self.selectors.languages.clone();
        }
        let (name, order) = (order.case_name(), self.with_earlier_work(order)?);
        // Two commands forging one source would only repeat each other.
        let _forging = self.machine.cache.lock("forging", Digest::of(name.as_bytes()))?;
        let (files, order) = match self.find_or_forge(&order) {
            Err(error) if calls_for_a_suite(&error) && order.recipe.tests.is_empty() && !self.gym.has_case(&name) => {
                self.keep_order(&order)?;
                let rejection = error.downcast::<Rejection>()?;
                let hint =
                    format!("{}; or write a suite, as `auraforge aura brief synth {name}` tells", rejection.hint);
                return Err(Rejection { hint, ..rejection }.into());
            }
            result => result?,
        };
        let files = if self.probes && files.case.probes.is_empty() { self.probe(files)? } else { files };
        self.keep_order(&order)?;
        self.gym.keep_case(&files)?;
        Ok(files.case)
    }

    /// The case, and the order as a model may have completed it.
    fn find_or_forge(&self, order: &Order) -> Result<(CaseFiles, Order)> {
        let (name, inputs) = (order.case_name(), self.inputs(order));
        if let Some(files) =
            (!self.again && self.gym.has_case(&name)).then(|| self.gym.case_files(&name).ok()).flatten()
        {
            if files.case.inputs == inputs {
                progress::step("already in the gym");
                return Ok((files, self.stored_order(&name).unwrap_or(order.clone())));
            }
            let (known, ids) =
                (&files.case.advisories, order.advisory.as_ref().map_or(&[][..], |advisory| &advisory.ids));
            if !known.is_empty() && !ids.iter().any(|id| known.contains(id)) {
                let cause = format!("the gym's case {name} is for {}, and would be replaced", some_of(known, 2));
                return Err(bad_input(
                    cause,
                    "pass that advisory again, name a second case with --name, or replace it with --force",
                ));
            }
        }
        if let Some(helper) = self.helper {
            let (assistant, fetched) = (Assistant::new(helper, order), self.fetch(order)?);
            let files =
                assistant.pursue(&fetched, |order| self.forge_afresh(order, inputs, &fetched, Some(&assistant)))?;
            return Ok((files, assistant.order()));
        }
        // What this very program forged for another gym passed the same gate on the same machine.
        let program = std::fs::metadata("/proc/self/exe").map(|file| (file.len(), file.modified().ok())).ok();
        let forged =
            Gym::at(&self.machine.cache.area("cases").join(Digest::of_value(&(inputs, program, self.probes)).short()))?;
        if let Some(files) = forged.case_files(&name).ok().filter(|_| !self.again) {
            return Ok((files, order.clone()));
        }
        let files = self.forge_afresh(order, inputs, &self.fetch(order)?, None)?;
        let files = if self.probes { self.probe(files)? } else { files };
        forged.keep_case(&files).map(|()| (files, order.clone()))
    }

    fn with_helper(&self, key: Digest) -> Digest {
        self.helper.map_or(key, |helper| Digest::of_value(&(key, helper.digest())))
    }

    fn fetch(&self, order: &Order) -> Result<Fetched> {
        progress::step("fetching both trees");
        order.source.fetch(self.machine).map_err(|error| pursue::unavailable(error, order))
    }

    fn forge_afresh(
        &self,
        order: &Order,
        inputs: Digest,
        fetched: &Fetched,
        assistant: Option<&Assistant>,
    ) -> Result<CaseFiles> {
        let preparer = Preparer::new(self.machine, order, fetched, assistant)?;
        let assemble = |prepared| assemble::case(order, inputs, fetched, prepared, assistant, self.jobs);
        let recipe = &order.recipe.environment;
        let result = preparer.planned(recipe).and_then(|prepared| {
            let earliest = prepared.rig.language.earliest_runtime(&prepared.rig.lab.locked);
            match assemble(prepared) {
                Err(error) if error.is::<sealing::RuntimeHoldsFix>() => {
                    progress::step(format!("{error}; starting again with runtime {earliest}"));
                    assemble(preparer.planned(&EnvironmentRecipe { runtime: Some(earliest), ..recipe.clone() })?)
                }
                result => result,
            }
        });
        let reason =
            result.as_ref().err().and_then(anyhow::Error::downcast_ref::<Rejection>).map(|rejection| rejection.reason);
        // A source that the user names gives the same case whatever else is in the gym.
        if order.background.lead.is_some()
            && assistant.is_none()
            && matches!(reason, Some(Reason::EnvironmentFailed | Reason::TestsDoNotRun))
        {
            return match preparer.borrowed(self.gym).and_then(|prepared| prepared.map(assemble).transpose()) {
                Ok(Some(files)) => Ok(files),
                Err(error) if !error.is::<Rejection>() => Err(error),
                _ => result,
            };
        }
        result
    }
}
