//! Work on a case that the gym has, or lacks for want of a test: its recipe, a bench for its suite, and its probes.

use anyhow::Result;
use serde_json::json;

use super::prepare::Preparer;
use super::redact::Redactor;
use super::{Forge, Row, suite};
use crate::aura::{self, Bench, Identifier};
use crate::error::bad_input;
use crate::grade::OpenCase;
use crate::progress;
use crate::record::{CaseFiles, Digest, FindingKind, SuiteFiles};
use crate::source::recipe::Order;
use crate::store::is_case_name;

impl Forge<'_> {
    /// The recipe of a case, of a task's case, or of a source that was rejected for its tests.
    pub fn stored_order(&self, name: &str) -> Result<Order> {
        let name = name.trim().to_lowercase();
        let name = self.gym.locate_any(&name).map_or(name, |(case, _)| case);
        match is_case_name(&name) && self.gym.recipe_folder(&name).is_dir() {
            true => Order::of_recipe(self.machine, &self.gym.recipe_folder(&name))?
                .completed(self.machine, &Default::default()),
            false => Err(bad_input(
                format!("the gym has no recipe for `{name}`"),
                "forge its source first; a case and a source that lacks tests each leave one in the gym's recipes/",
            )),
        }
    }

    /// A recipe that already says the same stays as its author wrote it. One that says something else is set aside.
    pub fn keep_order(&self, order: &Order) -> Result<()> {
        let (name, digest) = (order.case_name(), |order: &Order| Digest::of_value(&(order, &order.identification)));
        let holds_more = |stored: &Order| {
            let parts = |order: &Order| {
                [json!(order.suite), json!(order.request), json!(order.identification), json!(order.recipe.environment)]
            };
            let (old, new, blank) = (parts(stored), parts(order), parts(&Order::plain(order.source.clone())));
            (0..old.len()).any(|part| old[part] != new[part] && old[part] != blank[part])
        };
        match self.stored_order(&name) {
            Ok(stored) if digest(&stored) == digest(order) => return Ok(()),
            Ok(stored) if !holds_more(&stored) => {}
            _ => self
                .gym
                .set_recipe_aside(&name)?
                .iter()
                .for_each(|place| progress::step(format!("the earlier recipe is now in {}", place.display()))),
        }
        self.gym.keep_recipe(&name, &order.as_recipe()?)
    }

    /// Forging a source again must not lose what has been written for it since.
    pub(super) fn with_earlier_work(&self, mut order: Order) -> Result<Order> {
        let folder = self.gym.recipe_folder(&order.case_name());
        let stored = match folder.is_dir().then(|| Order::of_recipe(self.machine, &folder)) {
            Some(Ok(stored)) => stored,
            Some(Err(error)) if !self.again => {
                return Err(error.context("the gym's recipe for this case cannot be read"));
            }
            _ => return Ok(order),
        };
        // Unless the user chose it, a name stands for one source, however that is reached.
        let is_same_source = order.recipe.name.is_none() || stored.recipe.source == order.recipe.source;
        let advisories = stored.advisory.as_ref().zip(order.advisory.as_ref());
        if is_same_source && advisories.is_none_or(|(one, other)| one.ids.iter().any(|id| other.ids.contains(id))) {
            order.suite = if order.suite.is_empty() { stored.suite } else { order.suite };
            order.identification = order.identification.or(stored.identification);
            if stored.recipe.request_author.is_some() && order.request.is_none() && self.helper.is_none() {
                (order.request, order.recipe.request_author, order.recipe.mask) =
                    (stored.request, stored.recipe.request_author, stored.recipe.mask);
            }
        }
        Ok(order)
    }

    pub fn identifier(&self, order: &Order, reads_links: bool) -> Result<Identifier> {
        let missing = || {
            bad_input(
                format!("nothing describes the flaw of {}", order.case_name()),
                "forge it with --advisory or --description",
            )
        };
        let account = order.account().ok_or_else(missing)?;
        let redactor = Redactor::new(&account.fixed_versions, "", Vec::new());
        Ok(Identifier::new(account, reads_links, |text| redactor.apply(text)))
    }

    /// `work` also gets the package's name.
    pub fn at_bench<T>(&self, order: &Order, work: impl FnOnce(Bench, &str) -> Result<T>) -> Result<T> {
        let stored =
            self.gym.has_case(&order.case_name()).then(|| self.gym.case_files(&order.case_name())).transpose()?;
        // A recipe that was edited since may ask for another environment.
        if let Some(files) = stored.filter(|files| files.case.inputs == self.inputs(order) && files.suite.is_empty()) {
            let case = OpenCase::open(self.machine, files)?;
            let (changes, fix) = aura::changes_of(&case);
            return work(
                Bench {
                    project: &case.project,
                    environment: &case.environment,
                    changes: &changes,
                    fix: &fix,
                    jobs: self.jobs,
                },
                &case.files.case.package,
            );
        }
        let fetched = self.fetch(order)?;
        let mut preparer = Preparer::new(self.machine, order, &fetched, None)?;
        preparer.expects_a_suite = true;
        let prepared = preparer.planned(&order.recipe.environment)?;
        let (_, isolated, _) = suite::isolate(order, &fetched, &prepared, true)?;
        work(
            Bench {
                project: &prepared.rig,
                environment: &prepared.rig.lab,
                changes: &prepared.changes,
                fix: &isolated.fix,
                jobs: self.jobs,
            },
            &prepared.project.package,
        )
    }

    /// Forges the case with this suite. If that fails, the gym stays as it was.
    pub fn with_suite(&self, order: &Order, suite: SuiteFiles) -> Row {
        Row::of(order.case_name(), self.order(Order { suite, ..order.clone() }))
    }

    /// Probes every suite of a case, and notes the findings in it.
    pub fn probe(&self, files: CaseFiles) -> Result<CaseFiles> {
        let open = OpenCase::open(self.machine, files)?;
        let stored = &open.files.case;
        let probes = aura::probe(
            &open.environment,
            &open.project,
            &stored.exam,
            &open.reference,
            &stored.evidence.masked_symbols,
            self.jobs,
        )?;
        let mut files = open.files;
        files.case.probes = probes;
        Ok(files)
    }
}

/// What a user should hear of without asking. A gap may be no fault, and is left for `aura probe` to show.
pub fn probe_warnings(case: &crate::record::Case) -> impl Iterator<Item = String> {
    case.probes.iter().flat_map(|(suite, probe)| {
        probe
            .findings
            .iter()
            .filter(|finding| finding.kind != FindingKind::Gap)
            .map(move |finding| format!("in the {suite} suite, {finding}"))
    })
}
