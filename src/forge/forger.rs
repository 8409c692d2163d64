//! Forges one source into the gym, unless the gym already has its case or its rejection.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::assist::{Assistant, AssistantConfig};
use super::draft::Draft;
use super::pipeline::Pipeline;
use super::recipes::GymRecipes;
use super::stage::{Resources, StageError, StageRunner};
use super::stages::fetch::{FetchStage, FetchedSource};
use super::stages::probe::ProbeStage;
use crate::error::{ErrorClass, bad_input, cause_and_hint, failure};
use crate::grade::GRADER_VERSION;
use crate::logging::Log;
use crate::machine::Machine;
use crate::progress;
use crate::record::{Case, CaseFiles, Digest, Rejection, RejectionReason, Selectors};
use crate::source::recipe::{ForgeFlags, ForgeInput};
use crate::store::Gym;
use crate::text::{some_of, without_credentials};

/// Stored cases have this number in the hash of their inputs. It must never change, or all would be forged again.
pub(super) const INPUTS_HASH_VERSION: u32 = 3;

/// The settings with which sources are forged into one gym.
pub struct Forge<'a> {
    pub(super) machine: &'a Machine,
    pub(super) gym: &'a Gym,
    /// What the command line says about the fix.
    pub flags: ForgeFlags,
    pub selectors: Selectors,
    /// A model that helps, if the user named one.
    pub assistant: Option<AssistantConfig<'a>>,
    /// Whether to run every stage again, whatever the gym and the cache already have.
    pub force: bool,
    /// Whether to run the `probe` stage.
    pub probes: bool,
    /// The folder of a published gym, which gets a lock for every case.
    pub writes_locks_to: Option<PathBuf>,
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
            flags: ForgeFlags::default(),
            selectors: Selectors::default(),
            assistant: None,
            force: false,
            probes: true,
            writes_locks_to: None,
            jobs,
            cases_by_lead: OnceLock::new(),
        }
    }

    pub(super) fn stages(&self) -> StageRunner<'a> {
        StageRunner::new(Resources { machine: self.machine, jobs: self.jobs }, self.force)
    }

    pub(super) fn recipes(&self) -> GymRecipes<'a> {
        GymRecipes { machine: self.machine, gym: self.gym }
    }

    /// Forges a source or a recipe that the user named.
    pub(super) fn forge_named(&self, argument: &str, log: &Log) -> Result<Case, StageError> {
        let asked = ForgeInput::read(self.machine, argument, &self.flags)?;
        self.reject_if_not_selected(&asked.weaknesses())?;
        let input = self.complete_input(&asked)?;
        if let Some(files) = self.stored_case(&asked, &input)? {
            return self.reuse_case(files, Some(&input));
        }
        let record = RejectionRecord {
            name: input.case_name(),
            source: without_credentials(argument),
            inputs: self.input_hash(&input),
        };
        self.unless_rejected_before(&record, log, || self.forge_input(&asked, log))
    }

    pub(super) fn reject_if_not_selected(&self, weaknesses: &[String]) -> Result<(), Rejection> {
        if self.selectors.selects_weakness(weaknesses) {
            return Ok(());
        }
        Err(Rejection::new(
            RejectionReason::NotSelected,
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
        let stored = self.gym.rejection(&record.name, key).filter(|stored| !self.force && stored.reason.is_lasting());
        let result = match stored {
            Some(rejection) => {
                progress::step("rejected before; --force tries again");
                Err(rejection.into())
            }
            None => self.record_outcome(record, key, log, self.with_derived_suite(forge(), log)),
        };
        // What a model makes of a candidate is no part of the stored rejection, so that another run can try again.
        let case = self.with_models_suite(result, log)?;
        self.gym.remove_rejection(&record.name)?;
        Ok(case)
    }

    /// Stores a result in the gym, if it is a rejection.
    fn record_outcome(
        &self,
        record: &RejectionRecord,
        key: Digest,
        log: &Log,
        result: Result<Case, StageError>,
    ) -> Result<Case, StageError> {
        match result {
            Err(StageError::Rejected(mut rejection)) => {
                let place = match &rejection.stage {
                    Some(stage) => format!("in the stage `{stage}`"),
                    None => "by a check between stages".to_owned(),
                };
                tracing::debug!("rejected {place} ({}): {}", rejection.reason, rejection.detail);
                // The gym may have a case of the same name from other inputs, whose log has to stay.
                let log_name = format!("{}.rejected", record.name);
                self.gym.save_log(&log_name, &log.text())?;
                rejection.log = Some(Gym::log_path(&log_name));
                self.gym.save_rejection(&record.name, &record.source, &rejection, key)?;
                Err(rejection.into())
            }
            other => other,
        }
    }

    /// The input with the selected languages, and with what the gym's recipe for the same case adds.
    fn complete_input(&self, asked: &ForgeInput) -> anyhow::Result<ForgeInput> {
        let mut input = asked.clone();
        if !self.selectors.languages.is_empty() {
            input.background.filters.languages = self.selectors.languages.clone();
        }
        match self.recipes().read_if_present(&input.case_name()) {
            Ok(Some(stored)) => input.inherit_from(stored, &self.flags, self.assistant.is_some()),
            Ok(None) => {}
            // With `--force`, a recipe that cannot be read is set aside when the new one is kept.
            Err(_) if self.force => {}
            Err(error) => return Err(error.context("the gym's recipe for this case cannot be read")),
        }
        Ok(input)
    }

    /// The hash of all that the user supplied for a case.
    pub(super) fn input_hash(&self, input: &ForgeInput) -> Digest {
        self.with_assistant_hash(hash_of(input))
    }

    pub(super) fn with_assistant_hash(&self, key: Digest) -> Digest {
        self.assistant.map_or(key, |config| Digest::of_value(&(key, config.digest())))
    }

    /// The gym's case for these inputs, if it has one. It is an error if the gym's case of that name is for another flaw.
    fn stored_case(&self, asked: &ForgeInput, input: &ForgeInput) -> anyhow::Result<Option<CaseFiles>> {
        let name = input.case_name();
        if self.force || !self.gym.has_case(&name) {
            return Ok(None);
        }
        // A damaged case is forged again.
        let Ok(files) = self.gym.case_files(&name) else { return Ok(None) };
        // What a model added to the recipe is an outcome of the case's inputs, and not one of them.
        let is_models_work = self.assistant.is_some() && files.case.inputs == self.input_hash(asked);
        if files.case.inputs == self.input_hash(input) || is_models_work {
            return Ok(Some(files));
        }
        let stored_ids = &files.case.advisories;
        let new_ids = input.advisory.as_ref().map_or(&[][..], |advisory| &advisory.ids);
        if !stored_ids.is_empty() && !new_ids.iter().any(|id| stored_ids.contains(id)) {
            let cause = format!("the gym's case {name} is for {}, and would be replaced", some_of(stored_ids, 2));
            let hint = "pass that advisory again, name a second case with --name, or replace it with --force";
            return Err(bad_input(cause, hint));
        }
        Ok(None)
    }

    /// Gives a case that the gym already has whatever it still lacks: its probes, or its recipe.
    pub(super) fn reuse_case(&self, mut files: CaseFiles, input: Option<&ForgeInput>) -> Result<Case, StageError> {
        progress::step("already in the gym");
        if self.probes && files.case.probes.is_empty() {
            files.case.probes = self.stages().run(&ProbeStage { files: &files, grader_version: GRADER_VERSION })?;
            self.gym.save_case(&files)?;
        }
        if let Some(input) = input.filter(|input| !self.gym.recipe_folder(&input.case_name()).exists()) {
            self.recipes().keep(input)?;
        }
        Ok(files.case)
    }

    /// Installs an input's case from its lock, or else runs all the stages. Keeps the case, recipe and log in the gym.
    pub(super) fn forge_input(&self, asked: &ForgeInput, log: &Log) -> Result<Case, StageError> {
        self.gym.ensure_cases_may_change()?;
        let name = asked.case_name();
        // Two commands that forge one source would only repeat each other, so the second waits, and finds the case.
        let _forging = self.machine.cache.lock("forging", Digest::of(name.as_bytes()))?;
        let input = self.complete_input(asked)?;
        if let Some(files) = self.stored_case(asked, &input)? {
            return self.reuse_case(files, Some(&input));
        }
        let (mut files, final_input) = match self.install_from_lock(&input)? {
            Some(installed) => (installed, input.clone()),
            None => self.machine.while_sandbox_starts(|| self.run_all_stages(&input))?,
        };
        files.case.inputs = self.input_hash(&input);
        files.case.lead = input.background.lead;
        self.recipes().keep(&final_input)?;
        self.gym.save_log(&name, &log.text())?;
        self.gym.save_case(&files)?;
        Ok(files.case)
    }

    /// The finished case, and the input with whatever a model added to it.
    fn run_all_stages(&self, input: &ForgeInput) -> Result<(CaseFiles, ForgeInput), StageError> {
        let (draft, final_input) = match self.run_pipeline(input) {
            Ok(forged) => forged,
            Err(StageError::Rejected(rejection)) => return Err(self.mark_if_candidate(input, rejection)?.into()),
            Err(other) => return Err(other),
        };
        let mut files = draft.files;
        files.rehash();
        if self.probes {
            files.case.probes = self.stages().run(&ProbeStage { files: &files, grader_version: GRADER_VERSION })?;
        }
        // Tasks that came out just as they were published belong to that version of their gym.
        if let Some(lock) = input.lock.as_deref().filter(|lock| lock.case.has_same_tasks(&files.case)) {
            files.case.set_gym_version(lock.case.gym_version());
        }
        Ok((files, final_input))
    }

    /// The case, and the input with whatever a model added to it.
    fn run_pipeline(&self, input: &ForgeInput) -> Result<(Draft, ForgeInput), StageError> {
        let source = self.fetch(input)?;
        let Some(config) = self.assistant else {
            let draft = Pipeline::new(self.stages(), input, &source, None)?.forge(self.gym)?;
            return Ok((draft, input.clone()));
        };
        if config.model.has_reached_total_cost() && input.suite.is_empty() {
            return Err(
                failure("--max-total-cost is reached", "run the same command again, to spend as much again").into()
            );
        }
        let assistant = Assistant::new(config, input);
        let forge =
            |input: &ForgeInput| Pipeline::new(self.stages(), input, &source, Some(&assistant))?.forge(self.gym);
        let draft = assistant.forge(&source.load(self.machine)?, forge)?;
        Ok((draft, assistant.input()))
    }

    pub(super) fn fetch(&self, input: &ForgeInput) -> Result<FetchedSource, StageError> {
        let fetched = self.stages().run(&FetchStage { source: &input.source });
        if input.background.lead.is_some() { fetched.map_err(reject_if_source_is_gone) } else { fetched }
    }
}

pub(super) fn hash_of(input: &ForgeInput) -> Digest {
    Digest::of_value(&(input, INPUTS_HASH_VERSION))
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
    Rejection::new(RejectionReason::SourceUnavailable, cause, hint).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::classified;

    #[test]
    fn inputs_have_the_hash_that_the_first_release_stored_so_its_cases_are_not_forged_again() {
        let source = "pypi:pyjwt@2.10.0..2.10.1";
        let mut input = ForgeInput::plain(crate::source::Source::parse(source).unwrap().unwrap());
        input.recipe.format = 1;
        input.recipe.source = source.to_owned();
        assert_eq!(hash_of(&input).to_string(), "47be903793a026ab9d1e68c3ab9ce19e7d7e246d09fa4793e6f23c9a53f8762a");
    }

    #[test]
    fn only_a_source_that_does_not_exist_is_rejected_whatever_the_error_says() {
        let sorted = |class| reject_if_source_is_gone(classified(class, "error: 404 repository not found", "").into());
        assert!(matches!(sorted(ErrorClass::NotFound), StageError::Rejected(_)));
        assert!(matches!(sorted(ErrorClass::ServerUnavailable), StageError::Transient(_)));
        assert!(matches!(sorted(ErrorClass::Other), StageError::Fault(_)));
    }
}
