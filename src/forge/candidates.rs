//! A candidate is a fix whose environment is built and whose changed code loads, but whose own tests make no case.
//! This file recognises one, and gets it a suite: a derived one, or else one that a model writes.

use std::path::Path;

use anyhow::Result;

use super::assist::AssistantConfig;
use super::forger::Forge;
use super::stage::StageError;
use crate::aura::{self, FlawDescription, Synthesis, Synthesizer};
use crate::logging::Log;
use crate::progress;
use crate::record::{Case, Rejection, RejectionReason, SecurityJudge, SuiteFiles};
use crate::source::recipe::ForgeInput;

impl Forge<'_> {
    /// If only upstream's tests are lacking, this keeps the recipe, and marks the rejection as that of a candidate.
    pub(super) fn mark_if_candidate(&self, input: &ForgeInput, mut rejection: Rejection) -> Result<Rejection> {
        let name = input.case_name();
        // A draft of a suite can only be run on a recipe that the gym has.
        if rejection.reason == RejectionReason::SuiteRefused && !self.gym.recipe_folder(&name).exists() {
            self.recipes().keep(&ForgeInput { suite: SuiteFiles::new(), ..input.clone() })?;
        }
        let has_users_tests = !input.recipe.tests.is_empty() || !input.suite.is_empty();
        if !rejection.reason.may_leave_a_candidate() || has_users_tests || self.gym.has_case(&name) {
            return Ok(rejection);
        }
        // An author may get the code to load where we did not, so the recipe is kept either way.
        self.recipes().keep(input)?;
        rejection.hint += &format!("; or write a suite: `auraforge aura brief synth {name}` prints the instructions");
        progress::step("loading the changed code");
        match self.with_suite_checker(input, |checker, _| checker.load_changed_code())? {
            Ok(()) => rejection.candidate = Some(name),
            Err(why) => rejection.evidence.push(format!("the changed code does not load: {why}")),
        }
        Ok(rejection)
    }

    /// Turns a candidate's rejection into a case, if a suite can be derived for it. A model would write a better one.
    pub(super) fn with_derived_suite(&self, result: Result<Case, StageError>, log: &Log) -> Result<Case, StageError> {
        let Some(name) = candidate_of(&result).filter(|_| self.assistant.is_none()) else { return result };
        let input = self.recipes().read(name)?;
        match self.with_suite_checker(&input, |checker, _| checker.derive_suite(&input.weaknesses()))? {
            Some(suite) => self.case_or_else(result, &input, suite, log),
            None => result,
        }
    }

    /// Turns a candidate's rejection into a case, if there is a model and it writes a suite that is accepted.
    pub(super) fn with_models_suite(&self, result: Result<Case, StageError>, log: &Log) -> Result<Case, StageError> {
        let (Some(name), Some(config)) = (candidate_of(&result), self.assistant) else { return result };
        let mut input = self.recipes().read(name)?;
        if config.model.has_reached_total_cost() {
            return with_evidence(result, "no suite was asked for, since --max-total-cost is reached".to_owned());
        }
        if input.flaw_description().is_none() {
            return with_evidence(result, "no suite was asked for, since nothing describes the flaw".to_owned());
        }
        match self.write_suite(&mut input, config, SecurityJudge::BlackBox, None)? {
            Synthesis::Written(suite) => self.case_or_else(result, &input, suite, log),
            Synthesis::NoSuite { reason } => with_evidence(result, format!("the model wrote no suite: {reason}")),
        }
    }

    /// Has a model say what is at stake, unless the recipe says so already, and then write a suite.
    /// The attempt is kept beneath `run_folder`.
    pub fn write_suite(
        &self,
        input: &mut ForgeInput,
        AssistantConfig { model, prompts, budget }: AssistantConfig,
        judge: SecurityJudge,
        run_folder: Option<&Path>,
    ) -> Result<Synthesis> {
        let identifier = self.identifier(input, false)?;
        if input.identification.is_none() {
            input.identification = Some(identifier.ask_or_fail(model, prompts)?);
            self.save_recipe(input)?;
        }
        let name = input.case_name();
        let folder = aura::next_attempt_folder(run_folder, &name);
        self.with_suite_checker(input, |checker, package| {
            let identification = input.identification.as_ref();
            let flaw = FlawDescription { package, record: identifier.record(), identification };
            Synthesizer { checker, flaw, judge, model, prompts }.attempt(&name, budget, &folder)
        })
    }

    /// The case with this suite. If that is rejected, the source stays the candidate that it was.
    fn case_or_else(
        &self,
        candidate: Result<Case, StageError>,
        input: &ForgeInput,
        suite: SuiteFiles,
        log: &Log,
    ) -> Result<Case, StageError> {
        match self.forge_input(&ForgeInput { suite, ..input.clone() }, log) {
            Err(StageError::Rejected(rejection)) => {
                with_evidence(candidate, format!("a suite was tried, and made no case: {}", rejection.detail))
            }
            other => other,
        }
    }
}

fn candidate_of(result: &Result<Case, StageError>) -> Option<&str> {
    match result {
        Err(StageError::Rejected(rejection)) => rejection.candidate.as_deref(),
        _ => None,
    }
}

fn with_evidence(result: Result<Case, StageError>, line: String) -> Result<Case, StageError> {
    match result {
        Err(StageError::Rejected(rejection)) => Err(rejection.with_evidence([line]).into()),
        other => other,
    }
}
