//! Forges a lead, which is an advisory with the sources that may hold its fix. They are tried until one makes a case.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};

use super::commits;
use super::forger::{Forge, INPUTS_HASH_VERSION, RejectionRecord, reject_if_source_is_gone};
use super::jobs::LeadJob;
use super::stage::StageError;
use crate::error::{ErrorClass, bad_input};
use crate::logging::Log;
use crate::progress;
use crate::record::{Case, CaseFiles, Digest, LeadSource, Rejection, RejectionReason, SourceBasis};
use crate::source::recipe::{Background, ForgeInput};
use crate::source::{Source, git, source_syntax_hint};
use crate::text::{self, pattern, without_credentials};

/// How many releases past a wrongly stated one the fix is looked for.
const MAX_LATER_RELEASES: usize = 2;

pub(super) fn forge_lead(forge: &Forge, job: &LeadJob, log: &Log) -> Result<Case, StageError> {
    forge.reject_if_not_selected(job.lead.advisory.as_ref().map_or(&[], |advisory| &advisory.cwe))?;
    let description = forge.flags.description.as_deref().map(|path| text::read(path, "description")).transpose()?;
    let flags = (&forge.flags, description, &forge.selectors.languages);
    // A case records this hash, so that a bulk run resumes without asking any server which source the lead means.
    let inputs = forge.with_assistant_hash(Digest::of_value(&(job, flags, INPUTS_HASH_VERSION)));
    if let Some(files) = stored_case(forge, inputs) {
        return forge.reuse_case(files, None);
    }
    let record = RejectionRecord { name: job.slug(), source: job.name.clone(), inputs };
    forge.unless_rejected_before(&record, log, || LeadSearch { forge, job, inputs, log }.try_routes())
}

fn stored_case(forge: &Forge, lead_hash: Digest) -> Option<CaseFiles> {
    if forge.force {
        return None;
    }
    let cases_by_lead = forge.cases_by_lead.get_or_init(|| {
        let cases = forge.gym.readable_cases().into_iter().flatten();
        cases.filter_map(|case| Some((case.lead?, case.name))).collect()
    });
    forge.gym.case_files(cases_by_lead.get(&lead_hash)?).ok()
}

/// Tries again after 5 s and after 20 s while a server is busy. Clients retry single requests, but only briefly.
fn retry_while_busy<T>(work: impl FnMut() -> Result<T, StageError>) -> Result<T, StageError> {
    let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_secs(5)).with_factor(4.0).with_max_times(2);
    work.retry(pauses)
        .when(|error| error.class() == Some(ErrorClass::ServerBusy))
        .notify(|_, pause| progress::step(format!("the server is busy; trying again in {} s", pause.as_secs())))
        .call()
}

/// A source that is still to be tried.
struct Attempt {
    route: LeadSource,
    /// Whether this is the release after one that left the blamed code unchanged.
    follows_unchanged_release: bool,
}

/// A source that made no case.
struct RejectedSource {
    source: String,
    rejection: Rejection,
}

struct LeadSearch<'a> {
    forge: &'a Forge<'a>,
    job: &'a LeadJob,
    inputs: Digest,
    log: &'a Log,
}

impl LeadSearch<'_> {
    fn try_routes(&self) -> Result<Case, StageError> {
        let routes = self.job.lead.sources.iter().cloned();
        let mut pending: VecDeque<Attempt> =
            routes.map(|route| Attempt { route, follows_unchanged_release: false }).collect();
        let mut rejected = Vec::new();
        let mut first_failure = None;
        let mut later_releases_tried = 0;
        while let Some(attempt) = pending.pop_front() {
            progress::step(format!("trying {}", without_credentials(&attempt.route.source)));
            let input = retry_while_busy(|| self.input_for(&attempt));
            let source = input.as_ref().ok().map(|input| input.source.clone());
            if let Some(source) = &source
                && self.is_backport_that_can_wait(source, &attempt.route, &pending)?
            {
                pending.push_back(Attempt {
                    route: LeadSource { basis: SourceBasis::Backport, ..attempt.route },
                    ..attempt
                });
                continue;
            }
            match input.and_then(|input| self.forge_input(&input)) {
                Ok(case) => return Ok(case),
                Err(StageError::Rejected(rejection)) => {
                    if let Some(source) = source.as_ref().filter(|_| lacks_the_fix(rejection.reason)) {
                        queue_neighbours(source, attempt.route.basis, &mut later_releases_tried, &mut pending);
                    }
                    let source = source.map_or(attempt.route.source, |source| source.to_string());
                    rejected.push(RejectedSource { source, rejection });
                }
                // No other source would fare better.
                Err(error) if matches!(error.class(), Some(ErrorClass::BadInput | ErrorClass::DiskFull)) => {
                    return Err(error);
                }
                Err(error) => {
                    first_failure.get_or_insert(error);
                }
            }
        }
        Err(outcome_without_a_case(rejected, first_failure))
    }

    fn forge_input(&self, input: &ForgeInput) -> Result<Case, StageError> {
        retry_while_busy(|| Ok(commits::reject_unless_fix(self.forge.machine, &input.source, &self.job.lead.sources)?))
            .map_err(reject_if_source_is_gone)?;
        retry_while_busy(|| self.forge.forge_input(input, self.log))
    }

    /// A backport fixes the flaw too, but the original commit is the one that its authors tested, so that goes first.
    fn is_backport_that_can_wait(
        &self,
        source: &Source,
        route: &LeadSource,
        pending: &VecDeque<Attempt>,
    ) -> anyhow::Result<bool> {
        let Source::Commit { repository, revision } = source else { return Ok(false) };
        let has_other_commits = pending.iter().any(|other| other.route.source.starts_with("git:"));
        Ok(route.basis < SourceBasis::Backport
            && has_other_commits
            && git::is_backport(self.forge.machine, repository, revision)?)
    }

    fn input_for(&self, attempt: &Attempt) -> Result<ForgeInput, StageError> {
        let Attempt { route, follows_unchanged_release } = attempt;
        let not_a_source = || bad_input(format!("`{}` is not a source", route.source), source_syntax_hint());
        let source = Source::parse(&route.source)?.ok_or_else(not_a_source)?;
        let pinned = self.narrowed(source).and_then(|source| source.pinned(self.forge.machine));
        let source = pinned.map_err(|error| reject_if_source_is_gone(error.into()))?;

        let LeadJob { lead, description, request, author, tests, background, .. } = self.job.clone();
        let background = Background {
            lead: Some(self.inputs),
            repository: lead.repository,
            is_in_doubt: !route.basis.is_stated(),
            follows_unchanged_release: *follows_unchanged_release,
            filters: lead.filters,
            ..background
        };
        let mut input =
            ForgeInput { advisory: lead.advisory, description, request, background, ..ForgeInput::plain(source) };
        input.recipe.tests = tests;
        input.recipe.author = author;
        // Each flaw of a shared fix, and each benchmark's version of a task, is a case of its own.
        if !input.background.rivals.is_empty() || input.background.imported.is_some() {
            // A task's id reaches solvers, so it holds only a hash of the advisory's.
            let hash = format!("{:.8}", Digest::of(self.job.slug().as_bytes()).short());
            let suffix = if input.background.mask.is_some() { "susvibes" } else { &hash };
            input.recipe.name = Some(format!("{}-{suffix}", input.source.case_name()));
        }
        Ok(input.completed(self.forge.machine, &self.forge.flags)?)
    }

    /// Moves the older release up to the one just before the fix. A record may list only some of the affected
    /// releases, and a wider pair holds more changes that are not the fix. A `fixed` version may also be only a bound
    /// that was never released, and then the first release after it has the fix.
    fn narrowed(&self, mut source: Source) -> anyhow::Result<Source> {
        let Source::Releases { registry, package, old, new } = &mut source else { return Ok(source) };
        if new.is_empty() {
            return Ok(source);
        }
        let machine = self.forge.machine;
        let Some(previous) = registry.adjacent_release(machine, package, new, Ordering::Less)? else {
            return Ok(source);
        };
        let is_pre_release = pattern!(r"[A-Za-z-]").is_match(new);
        if !is_pre_release
            && let Some(first) = registry.adjacent_release(machine, package, &previous, Ordering::Greater)?
        {
            *new = first;
        }
        if registry.compare(&previous, old) == Some(Ordering::Greater) {
            *old = previous;
        }
        Ok(source)
    }
}

fn lacks_the_fix(reason: RejectionReason) -> bool {
    matches!(
        reason,
        RejectionReason::BlamedCodeUnchanged | RejectionReason::NoSourceChange | RejectionReason::UnrelatedTests
    )
}

/// Adds the releases next to a pair that lacks the fix, since records err in both directions.
fn queue_neighbours(source: &Source, basis: SourceBasis, later_tried: &mut usize, pending: &mut VecDeque<Attempt>) {
    let Source::Releases { registry, package, old, new } = source else { return };
    let attempt = |versions: String, basis: SourceBasis| Attempt {
        route: LeadSource { source: format!("{}:{package}@{versions}", registry.prefix()), basis },
        follows_unchanged_release: basis == SourceBasis::NextRelease,
    };
    if basis == SourceBasis::FixedRelease {
        pending.push_back(attempt(format!("..{old}"), SourceBasis::EarlierRelease));
    }
    if matches!(basis, SourceBasis::FixedRelease | SourceBasis::NextRelease) && *later_tried < MAX_LATER_RELEASES {
        *later_tried += 1;
        // The record was wrong about this release, so its other sources are as doubtful, and wait.
        pending.push_front(attempt(format!("{new}.."), SourceBasis::NextRelease));
    }
}

/// A source that failed may yet make a case, so then the lead has failed, and is not rejected. Otherwise its rejection
/// is that of the source that got furthest.
fn outcome_without_a_case(rejected: Vec<RejectedSource>, first_failure: Option<StageError>) -> StageError {
    let describe = |one: &RejectedSource| format!("{}: {}", without_credentials(&one.source), one.rejection.reason);
    let tried: Vec<String> = rejected.iter().map(describe).collect();
    if let Some(failure) = first_failure {
        if tried.is_empty() {
            return failure;
        }
        return failure.into_error().context(format!("after {}", tried.join(", "))).into();
    }
    // Reversed, so that the first of equals wins.
    let rejections = rejected.into_iter().rev().map(|one| one.rejection);
    let furthest = rejections.max_by_key(|rejection| (rejection.candidate.is_some(), rejection.reason));
    match furthest {
        Some(rejection) => rejection.with_evidence(tried.iter().map(|line| format!("tried {line}"))).into(),
        None => {
            Rejection::new(RejectionReason::SourceUnavailable, "the lead has no source", "add one to its `sources`")
                .into()
        }
    }
}
