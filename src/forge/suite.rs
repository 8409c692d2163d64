//! Isolates the fix by upstream's tests, by a synthesized suite, or by both.

use anyhow::Result;

use super::prepare::{Prepared, calls_for_a_suite};
use crate::aura::{Accepted, Bench};
use crate::forge::prepare::Rig;
use crate::gate::{self, Changes, Clues, Flips, Isolated};
use crate::record::{Group, Origin, Reason, Rejection};
use crate::source::Fetched;
use crate::source::recipe::Order;
use crate::text::some_of;

/// What upstream's tests show, with warnings. Where a suite is expected, they may show nothing.
pub fn isolate(
    order: &Order,
    fetched: &Fetched,
    prepared: &Prepared,
    expects_a_suite: bool,
) -> Result<(Flips, Isolated, Vec<String>)> {
    let Prepared { project, rig, changes, on_fixed, .. } = prepared;
    let (recipe, account, background, origin) = (&order.recipe, order.account(), &order.background, &fetched.origin);
    let is_commit = matches!(origin, Origin::Commit { .. });
    // Records also link what the package's users did about the flaw.
    let letters = |name: &str| name.to_lowercase().replace(['-', '_', '.'], "");
    let named = order.advisory.as_ref().map_or(&[][..], |advisory| &advisory.packages);
    let is_another_project = !named.is_empty() && named.iter().all(|name| letters(name) != letters(&project.package));
    let clues = Clues {
        advisory: account.as_ref(),
        package: &project.package,
        is_commit,
        is_in_doubt: background.is_in_doubt || (is_commit && background.lead.is_some() && is_another_project),
        follows_unchanged_release: background.follows_unchanged_release,
        rivals: &background.rivals,
        has_named_tests: !recipe.tests.is_empty(),
        symbols: &recipe.symbols,
    };
    let by = |flips: Flips| gate::isolate(&rig.lab, rig, changes, &flips, &clues).map(|isolated| (flips, isolated));
    match Flips::find(&rig.lab, rig, changes, on_fixed, &recipe.tests).and_then(by) {
        Err(error) if expects_a_suite && recipe.tests.is_empty() && calls_for_a_suite(&error) => {
            let unused = (!on_fixed.tests.is_empty()).then(|| format!("there is no upstream suite: {error}"));
            by(Flips::default()).map(|(flips, isolated)| (flips, isolated, Vec::from_iter(unused)))
        }
        result => result.map(|(flips, isolated)| (flips, isolated, Vec::new())),
    }
}

/// Checks the order's suite, if it has one, and widens the fix to all that its tests need.
pub fn admit(
    order: &Order,
    rig: &Rig,
    changes: &Changes,
    isolated: &mut Isolated,
    warnings: &mut Vec<String>,
    jobs: usize,
) -> Result<Option<Accepted>> {
    if order.suite.is_empty() {
        return Ok(None);
    }
    let accepted = Bench { project: rig, environment: &rig.lab, changes, fix: &isolated.fix, jobs }
        .check(&order.suite)?
        .map_err(|faults| {
            let hint = "mend the suite; `auraforge aura check --dry-run` judges it without forging";
            Rejection::new(Reason::SuiteRefused, "the synthesized suite is refused", hint)
                .with(faults.iter().map(ToString::to_string))
        })?;
    let added = &accepted.fix - &isolated.fix;
    let added: Vec<String> =
        changes.of(&added).filter(|change| change.is_substantial()).map(|change| change.label()).collect();
    if !added.is_empty() {
        let how = if isolated.fix.is_empty() {
            "nothing but the synthesized suite says that the fix is"
        } else {
            "the reference was widened for the synthesized suite, by"
        };
        warnings.push(format!("{how} {}", some_of(&added, 8)));
        let tests =
            accepted.suite.security.iter().map(|test| test.id.clone()).filter(|id| !accepted.suite.spared.contains(id));
        isolated.groups.push(Group {
            tests: tests.collect(),
            changes: added,
            support: vec!["the synthesized suite needs them".to_owned()],
        });
    }
    warnings.extend((!accepted.has_met_refusal).then(|| {
        "the fix is in no function, so nothing shows that the twins notice code that always refuses".to_owned()
    }));
    warnings.extend(accepted.uncovered(order.identification.as_ref()));
    (isolated.reference, isolated.fix) = (changes.tree(&accepted.fix), accepted.fix.clone());
    Ok(Some(accepted))
}
