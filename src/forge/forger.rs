//! Forges one source into the gym, unless the gym already has its case or its rejection.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::assist::{Assistant, Helper};
use super::draft::Draft;
use super::pipeline::Pipeline;
use super::recipes::GymRecipes;
use super::stage::{Resources, StageError, StageRunner};
use super::stages::fetch::{FetchStage, FetchedSource};
use super::stages::probe::ProbeStage;
use crate::error::{ErrorClass, bad_input, cause_and_hint};
use crate::grade::GRADER_VERSION;
use crate::logging::Log;
use crate::machine::Machine;
use crate::progress;
use crate::record::{Advisory, Case, CaseFiles, Digest, Reason, Rejection, Selectors};
use crate::source::recipe::{Hints, Order};
use crate::store::Gym;
use crate::text::{some_of, without_credentials};

/// Stored cases have this number in the hash of their inputs. It must never change, or all would be forged again.
pub(super) const INPUTS_HASH_VERSION: u32 = 3;

/// The settings with which sources are forged into one gym.
pub struct Forge<'a> {
    pub(super) machine: &'a Machine,
    pub(super) gym: &'a Gym,
    /// What the command line says about the fix.
    pub hints: Hints,
    pub selectors: Selectors,
    /// A model that helps, if the user named one.
    pub helper: Option<Helper<'a>>,
    /// Whether to run every stage again, whatever the gym and the cache already have.
    pub force: bool,
    /// Whether to run the `probe` stage.
    pub probes: bool,
    /// How many things one source may run at once.
    pub jobs: usize,
    /// The names of the cases that the gym had at the start, by the hash of the lead that each came from.
    pub(super) cases_by_lead: OnceLock<BTreeMap<Digest, String>>,
}

impl<'a> Forge<'a> {
    pub fn new(machine: &'a Machine, gym: &'a Gym, jobs: usize) -> Self {
        Self {
            machine,
            gym,
            hints: Hints::default(),
            selectors: Selectors::default(),
            helper: None,
            force: false,
            probes: true,
            jobs,
            cases_by_lead: OnceLock::new(),
        }
    }

    pub(super) fn stages(&self) -> StageRunner<'a> {
        StageRunner { resources: Resources { machine: self.machine, jobs: self.jobs }, force: self.force }
    }

    pub(super) fn recipes(&self) -> GymRecipes<'a> {
        GymRecipes { machine: self.machine, gym: self.gym }
    }

    /// Forges a source or a recipe that the user named.
    pub(super) fn forge_named(&self, argument: &str, log: &Log) -> Result<Case, StageError> {
        let asked = Order::read(self.machine, argument, &self.hints)?;
        self.reject_if_not_selected(asked.advisory.as_ref())?;
        let order = self.complete_order(&asked)?;
        if let Some(files) = self.stored_case(&asked, &order)? {
            return self.reuse_case(files, Some(&order));
        }
        let record = RejectionRecord {
            name: order.case_name(),
            source: without_credentials(argument),
            inputs: self.inputs_of(&order),
        };
        self.unless_rejected_before(&record, log, || self.forge_order(&asked, log))
    }

    pub(super) fn reject_if_not_selected(&self, advisory: Option<&Advisory>) -> Result<(), Rejection> {
        let weaknesses = advisory.map_or(&[][..], |advisory| &advisory.cwe);
        if self.selectors.takes_weakness(weaknesses) {
            return Ok(());
        }
        Err(Rejection::new(
            Reason::NotSelected,
            "its advisory names none of the selected weaknesses",
            "leave out --cwe",
        ))
    }

    /// Gives the gym's stored rejection for the same inputs. If there is none, it runs `forge`, and stores a new one.
    pub(super) fn unless_rejected_before(
        &self,
        record: &RejectionRecord,
        log: &Log,
        forge: impl FnOnce() -> Result<Case, StageError>,
    ) -> Result<Case, StageError> {
        // A later release may get further with the same inputs.
        let key = Digest::of_value(&("rejection", record.inputs, env!("CARGO_PKG_VERSION")));
        if !self.force
            && let Some(rejection) = self.gym.rejection(&record.name, key)
            && rejection.reason.is_lasting()
        {
            progress::step("rejected before; --force tries again");
            return Err(rejection.into());
        }
        match forge() {
            Ok(case) => {
                self.gym.forget_rejection(&record.name)?;
                Ok(case)
            }
            Err(StageError::Rejected(mut rejection)) => {
                tracing::debug!("rejected ({}): {}", rejection.reason, rejection.detail);
                // The gym may have a case of the same name from other inputs, whose log has to stay.
                let log_name = format!("{}.rejected", record.name);
                self.gym.keep_log(&log_name, &log.text())?;
                rejection.log = Some(Gym::log_path(&log_name));
                self.gym.keep_rejection(&record.name, &record.source, &rejection, key)?;
                Err(rejection.into())
            }
            Err(other) => Err(other),
        }
    }

    /// The order with the selected languages, and with what the gym's recipe for the same case adds.
    fn complete_order(&self, asked: &Order) -> anyhow::Result<Order> {
        let mut order = asked.clone();
        if !self.selectors.languages.is_empty() {
            order.background.filters.languages = self.selectors.languages.clone();
        }
        match self.recipes().read_if_present(&order.case_name()) {
            Ok(Some(stored)) => order.inherit_from(stored, &self.hints, self.helper.is_some()),
            Ok(None) => {}
            // With `--force`, a recipe that cannot be read is set aside when the new one is kept.
            Err(_) if self.force => {}
            Err(error) => return Err(error.context("the gym's recipe for this case cannot be read")),
        }
        Ok(order)
    }

    /// The hash of all that the user supplied for a case.
    pub(super) fn inputs_of(&self, order: &Order) -> Digest {
        self.with_helper(hash_of(order))
    }

    pub(super) fn with_helper(&self, key: Digest) -> Digest {
        self.helper.map_or(key, |helper| Digest::of_value(&(key, helper.digest())))
    }

    /// The gym's case for these inputs, if it has one. It is an error if the gym's case of that name is for another flaw.
    fn stored_case(&self, asked: &Order, order: &Order) -> anyhow::Result<Option<CaseFiles>> {
        let name = order.case_name();
        if self.force || !self.gym.has_case(&name) {
            return Ok(None);
        }
        // A damaged case is forged again.
        let Ok(files) = self.gym.case_files(&name) else { return Ok(None) };
        // What a model added to the recipe is an outcome of the case's inputs, and not one of them.
        let is_models_work = self.helper.is_some() && files.case.inputs == self.inputs_of(asked);
        if files.case.inputs == self.inputs_of(order) || is_models_work {
            return Ok(Some(files));
        }
        let stored_ids = &files.case.advisories;
        let new_ids = order.advisory.as_ref().map_or(&[][..], |advisory| &advisory.ids);
        if !stored_ids.is_empty() && !new_ids.iter().any(|id| stored_ids.contains(id)) {
            let cause = format!("the gym's case {name} is for {}, and would be replaced", some_of(stored_ids, 2));
            let hint = "pass that advisory again, name a second case with --name, or replace it with --force";
            return Err(bad_input(cause, hint));
        }
        Ok(None)
    }

    /// Gives a case that the gym already has whatever it still lacks: its probes, or its recipe.
    pub(super) fn reuse_case(&self, mut files: CaseFiles, order: Option<&Order>) -> Result<Case, StageError> {
        progress::step("already in the gym");
        if self.probes && files.case.probes.is_empty() {
            files.case.probes = self.stages().run(&ProbeStage { files: &files, grader_version: GRADER_VERSION })?;
            self.gym.keep_case(&files)?;
        }
        if let Some(order) = order.filter(|order| !self.gym.recipe_folder(&order.case_name()).exists()) {
            self.recipes().keep(order)?;
        }
        Ok(files.case)
    }

    /// Runs all the stages for an order, and keeps its case, recipe and log in the gym.
    pub(super) fn forge_order(&self, asked: &Order, log: &Log) -> Result<Case, StageError> {
        let name = asked.case_name();
        // Two commands that forge one source would only repeat each other, so the second waits, and finds the case.
        let _forging = self.machine.cache.lock("forging", Digest::of(name.as_bytes()))?;
        let order = self.complete_order(asked)?;
        if let Some(files) = self.stored_case(asked, &order)? {
            return self.reuse_case(files, Some(&order));
        }
        let (draft, final_order) = match self.run_pipeline(&order) {
            Ok(forged) => forged,
            Err(StageError::Rejected(rejection)) => return Err(self.invite_a_suite(&order, rejection)?.into()),
            Err(other) => return Err(other),
        };
        let mut files = draft.files;
        files.case.inputs = self.inputs_of(&order);
        files.case.lead = order.background.lead;
        files.rehash();
        if self.probes {
            files.case.probes = self.stages().run(&ProbeStage { files: &files, grader_version: GRADER_VERSION })?;
        }
        self.recipes().keep(&final_order)?;
        self.gym.keep_log(&name, &log.text())?;
        self.gym.keep_case(&files)?;
        Ok(files.case)
    }

    /// The case, and the order with whatever a model added to it.
    fn run_pipeline(&self, order: &Order) -> Result<(Draft, Order), StageError> {
        let source = self.fetch(order)?;
        let Some(helper) = self.helper else {
            let draft = Pipeline::new(self.stages(), order, &source, None)?.forge(self.gym)?;
            return Ok((draft, order.clone()));
        };
        let assistant = Assistant::new(helper, order);
        let forge = |order: &Order| Pipeline::new(self.stages(), order, &source, Some(&assistant))?.forge(self.gym);
        let draft = assistant.pursue(&source.load(self.machine)?, forge)?;
        Ok((draft, assistant.order()))
    }

    pub(super) fn fetch(&self, order: &Order) -> Result<FetchedSource, StageError> {
        let fetched = self.stages().run(&FetchStage { source: &order.source });
        if order.background.lead.is_some() { fetched.map_err(reject_if_source_is_gone) } else { fetched }
    }

    /// If only upstream's tests are lacking, this keeps the recipe, and the rejection's hint says how to write a suite.
    fn invite_a_suite(&self, order: &Order, mut rejection: Rejection) -> anyhow::Result<Rejection> {
        let name = order.case_name();
        if rejection.reason.calls_for_a_suite() && order.recipe.tests.is_empty() && !self.gym.has_case(&name) {
            self.recipes().keep(order)?;
            rejection.hint += &format!("; or write a suite, as `auraforge aura brief synth {name}` tells");
        }
        Ok(rejection)
    }
}

fn hash_of(order: &Order) -> Digest {
    Digest::of_value(&(order, INPUTS_HASH_VERSION))
}

/// What a rejection is filed under in the gym.
pub(super) struct RejectionRecord {
    /// The name of its file.
    pub name: String,
    /// The source or the advisory, as the user knows it.
    pub source: String,
    /// The hash of what was asked for. With other inputs, the source is tried again.
    pub inputs: Digest,
}

/// For a source that comes from a feed. If the feed names it wrongly, or it is gone, that is no mistake of the user's.
/// A server that only denies access or cannot be reached settles nothing, so that stays a failure.
pub(super) fn reject_if_source_is_gone(error: StageError) -> StageError {
    if !matches!(error.class(), Some(ErrorClass::BadInput | ErrorClass::NotFound)) {
        return error;
    }
    let (cause, _) = cause_and_hint(&error.into_error());
    let hint = "name the source yourself, and pass the record with --advisory";
    Rejection::new(Reason::SourceUnavailable, cause, hint).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::classified;

    #[test]
    fn inputs_have_the_hash_that_the_first_release_stored_so_its_cases_are_not_forged_again() {
        let source = "pypi:pyjwt@2.10.0..2.10.1";
        let mut order = Order::plain(crate::source::Source::parse(source).unwrap().unwrap());
        order.recipe.format = 1;
        order.recipe.source = source.to_owned();
        assert_eq!(hash_of(&order).to_string(), "47be903793a026ab9d1e68c3ab9ce19e7d7e246d09fa4793e6f23c9a53f8762a");
    }

    #[test]
    fn only_a_source_that_does_not_exist_is_rejected_whatever_the_error_says() {
        let sorted = |class| reject_if_source_is_gone(classified(class, "error: 404 repository not found", "").into());
        assert!(matches!(sorted(ErrorClass::NotFound), StageError::Rejected(_)));
        assert!(matches!(sorted(ErrorClass::ServerUnavailable), StageError::Transient(_)));
        assert!(matches!(sorted(ErrorClass::Other), StageError::Fault(_)));
    }
}
