//! Tries a lead's sources in turn, until one makes a case.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;

use super::jobs::LeadJob;
use super::{Forge, commits};
use crate::error::{cause_and_hint, is_bad_input, is_full_disk};
use crate::progress;
use crate::record::{Basis, Case, Digest, Reason, Rejection, Route};
use crate::source::Source;
use crate::source::recipe::{Background, Order};
use crate::text::{self, pattern, without_credentials};

/// How far past a wrongly stated release the fix is looked for.
const MOST_LATER_RELEASES: usize = 2;

/// A source that a feed names wrongly, or that is gone, is no mistake of the user's.
pub fn unavailable(error: anyhow::Error, order: &Order) -> anyhow::Error {
    let is_gone = pattern!(r"(?i)repository (\S+ )?not found|could not read Username|error: 4(0[134]|10|51)");
    let (cause, _) = cause_and_hint(&error);
    if order.background.lead.is_none() || !(is_bad_input(&error) || is_gone.is_match(&cause)) {
        return error;
    }
    Rejection::new(Reason::SourceUnavailable, cause, "name the source yourself, and pass the record with --advisory")
        .into()
}

/// Clients retry single requests. This waits out a server that keeps saying it is busy.
fn patiently<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    let is_passing = pattern!(r"(?i)\b(429|50[234])\b|too many requests|timed out|connection reset|early EOF");
    for seconds in [5, 20] {
        match attempt() {
            Err(error) if !error.is::<Rejection>() && is_passing.is_match(&format!("{error:#}")) => {
                progress::step(format!("the server is busy; trying again in {seconds} s"));
                std::thread::sleep(Duration::from_secs(seconds));
            }
            result => return result,
        }
    }
    attempt()
}

impl Forge<'_> {
    pub(super) fn pursue(&self, quest: &LeadJob) -> Result<Case> {
        self.check_selected(quest.lead.advisory.as_ref())?;
        let description = self.hints.description.as_deref().map(|path| text::read(path, "description")).transpose()?;
        let asked = (&self.hints, description, &self.selectors.languages);
        let key = self.with_helper(Digest::of_value(&(quest, asked, 3)));
        // A later release may get further with the same lead.
        let (name, rejection_key) = (quest.slug(), Digest::of_value(&(key, env!("CARGO_PKG_VERSION"))));
        if !self.again {
            let by_lead = self.by_lead.get_or_init(|| {
                self.gym
                    .readable_cases()
                    .into_iter()
                    .flatten()
                    .filter_map(|case| Some((case.lead?, case.name)))
                    .collect()
            });
            if let Some(files) = by_lead.get(&key).and_then(|name| self.gym.case_files(name).ok()) {
                progress::step("already in the gym");
                return match self.probes && files.case.probes.is_empty() {
                    true => self.probe(files).and_then(|files| self.gym.keep_case(&files).map(|()| files.case)),
                    false => Ok(files.case),
                };
            }
            if let Some(rejection) =
                self.gym.rejection(&name, rejection_key).filter(|known| known.reason != Reason::FlakyTests)
            {
                progress::step("rejected before; --force tries again");
                return Err(rejection.into());
            }
        }
        let result = self.try_routes(quest, key);
        match result.as_ref().map_err(anyhow::Error::downcast_ref::<Rejection>) {
            Ok(_) => self.gym.forget_rejection(&name)?,
            Err(Some(rejection)) => self.gym.keep_rejection(&name, &quest.name, rejection, rejection_key)?,
            Err(None) => {}
        }
        result
    }

    fn try_routes(&self, quest: &LeadJob, key: Digest) -> Result<Case> {
        let mut pending: VecDeque<Route> = quest.lead.sources.iter().cloned().collect();
        let (mut rejections, mut failure, mut later_releases) = (Vec::new(), None, 0);
        let mut is_moving_on = false;
        while let Some(route) = pending.pop_front() {
            progress::step(format!("trying {}", without_credentials(&route.source)));
            let mut order = patiently(|| self.order_for(quest, &route, key));
            let follows = std::mem::take(&mut is_moving_on);
            order.iter_mut().for_each(|order| order.background.follows_unchanged_release = follows);
            if let Ok(Order { source: Source::Commit { repository, revision }, .. }) = &order {
                // A backport fixes the flaw too, but the original is the one that its authors tested.
                let may_wait =
                    route.basis < Basis::Backport && pending.iter().any(|next| next.source.starts_with("git:"));
                if may_wait && crate::source::git::is_backport(self.machine, repository, revision)? {
                    pending.push_back(Route { basis: Basis::Backport, ..route });
                    continue;
                }
            }
            let source = order.as_ref().ok().map(|order| order.source.clone());
            let forged = order.and_then(|order| {
                patiently(|| commits::check(self.machine, &order.source, &quest.lead.sources))
                    .map_err(|error| unavailable(error, &order))?;
                patiently(|| self.order(order.clone()))
            });
            match forged.map_err(anyhow::Error::downcast::<Rejection>) {
                Ok(case) => return Ok(case),
                Err(Ok(rejection)) => {
                    let is_not_here = matches!(rejection.reason, Reason::BlamedCodeUnchanged | Reason::NoSourceChange);
                    if let Some(Source::Releases { registry, package, new, .. }) =
                        source.as_ref().filter(|_| is_not_here)
                        && route.basis != Basis::Backport
                        && later_releases < MOST_LATER_RELEASES
                    {
                        (later_releases, is_moving_on) = (later_releases + 1, true);
                        // What else the record says of this release is as doubtful, so this comes first.
                        pending.push_front(Route {
                            source: format!("{}:{package}@{new}..", registry.prefix()),
                            basis: Basis::NextRelease,
                        });
                    }
                    rejections.push((source.map_or(route.source, |source| source.to_string()), rejection));
                }
                Err(Err(error)) if is_full_disk(&error) || is_bad_input(&error) => return Err(error),
                Err(Err(error)) => _ = failure.get_or_insert(error),
            }
        }
        let tried: Vec<String> = rejections
            .iter()
            .map(|(source, rejection)| format!("{}: {}", without_credentials(source), rejection.reason))
            .collect();
        // A source that could not be reached may yet make a case, so nothing is settled.
        match (
            failure,
            rejections.into_iter().map(|(_, rejection)| rejection).rev().max_by_key(|rejection| rejection.reason),
        ) {
            (Some(error), _) if tried.is_empty() => Err(error),
            (Some(error), _) => Err(error.context(format!("after {}", tried.join(", ")))),
            (None, Some(furthest)) => Err(furthest.with(tried.into_iter().map(|line| format!("tried {line}"))).into()),
            (None, None) => {
                Err(Rejection::new(Reason::SourceUnavailable, "the lead has no source", "add one to its `sources`")
                    .into())
            }
        }
    }

    fn order_for(&self, quest: &LeadJob, route: &Route, key: Digest) -> Result<Order> {
        let source = Source::parse(&route.source)?;
        let source = source.ok_or_else(|| {
            crate::error::bad_input(format!("`{}` is not a source", route.source), crate::source::source_forms())
        })?;
        let LeadJob { lead, description, request, author, tests, background, .. } = quest.clone();
        let background = Background {
            lead: Some(key),
            repository: lead.repository,
            is_in_doubt: !route.basis.is_stated(),
            filters: lead.filters,
            ..background
        };
        let mut order = Order { advisory: lead.advisory, description, request, background, ..Order::plain(source) };
        (order.recipe.tests, order.recipe.author) = (tests, author);
        // A record may list only some of the affected releases, and a wider pair holds more than the fix.
        if let Source::Releases { registry, package, old, new } = &mut order.source
            && !old.is_empty()
            && !new.is_empty()
        {
            let nearest = registry.neighbour(self.machine, package, new, Ordering::Less)?;
            *old = nearest
                .filter(|nearest| registry.compare(nearest, old) == Some(Ordering::Greater))
                .unwrap_or(old.clone());
        }
        order.source = order.source.clone().pinned(self.machine).map_err(|error| unavailable(error, &order))?;
        // Each flaw of a shared fix, and each benchmark's version of a task, is a case of its own.
        if !order.background.rivals.is_empty() || order.background.imported.is_some() {
            let suffix = if order.background.mask.is_some() { "susvibes".to_owned() } else { quest.slug() };
            order.recipe.name = Some(format!("{}-{suffix}", order.source.case_name()));
        }
        order.completed(self.machine, &self.hints)
    }
}
