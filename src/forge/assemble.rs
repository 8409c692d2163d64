//! Takes a prepared fix through the gate's steps, and puts the case together.

use std::collections::BTreeMap;

use anyhow::Result;

use super::assist::{Assistant, Feature};
use super::gating::{UNTESTED_FEATURE, through_the_gate};
use super::prepare::Prepared;
use super::{filter, sealing, statement, suite};
use crate::error::bad_input;
use crate::forge::prepare::Rig;
use crate::gate::{self, Account, Changes, Flips, Mask};
use crate::record::*;
use crate::source::recipe::Order;
use crate::source::{Fetched, stated_repository};
use crate::text::some_of;
use crate::tree::{Tree, diff};

pub fn case(
    order: &Order,
    inputs: Digest,
    fetched: &Fetched,
    prepared: Prepared,
    assistant: Option<&Assistant>,
    jobs: usize,
) -> Result<CaseFiles> {
    let found = suite::isolate(order, fetched, &prepared, !order.suite.is_empty())?;
    let Prepared { project, rig, changes, may_change_runtime, .. } = prepared;
    let (recipe, background, origin) = (&order.recipe, &order.background, &fetched.origin);
    let is_commit = matches!(origin, Origin::Commit { .. });
    let (flips, mut isolated, mut warnings) = found;
    let synthesized = suite::admit(order, &rig, &changes, &mut isolated, &mut warnings, jobs)?;
    if !is_commit {
        filter::by_size(&background.filters, &rig.vulnerable, &isolated.reference, &isolated.reference)?;
    }
    if may_change_runtime {
        sealing::check_runtime(&rig, &isolated)?;
    }
    let is_defined = |name: &&String| {
        changes
            .old_code
            .segments()
            .any(|(path, segment)| segment.stub.is_some() && gate::is_called(path, segment, name))
    };
    if let Some(unknown) = recipe.mask.iter().find(|name| !is_defined(name)) {
        return Err(bad_input(
            format!("the recipe's mask names `{unknown}`, which the vulnerable source does not define"),
            "write it as `Session.send`, or as `PATH: Session.send`",
        ));
    }
    let feature = Feature { rig: &rig, changes: &changes, isolated: &isolated, package: &project.package };
    let mask = match &background.mask {
        Some(patch) => given_mask(&rig, &changes, patch)?,
        None => sealing::mask_with_twins(&rig, &changes, &isolated, &[&recipe.symbols[..], &recipe.mask].concat()),
    };
    let mask = match (mask, assistant) {
        (Ok(mask), Some(assistant)) => Ok(assistant.widen(feature, mask)?),
        (mask, _) => mask,
    };
    let functional = gate::choose_functional(&rig.lab, &rig, &flips, &isolated, mask.as_ref().ok(), recipe, jobs)?;
    // The gate shows whether a twin does.
    let may_be_noticed = functional.mask_breaks_a_test || synthesized.is_some();
    let mask = mask.and_then(|mask| if may_be_noticed { Ok(mask) } else { Err(UNTESTED_FEATURE.to_owned()) });

    let writer = statement::Writer {
        rig: &rig,
        changes: &changes,
        isolated: &isolated,
        package: &project.package,
        origin,
        visible: &functional.visible,
    };
    let author = || recipe.author.clone().unwrap_or_else(|| "user".to_owned());
    let mut statements = BTreeMap::new();
    if let Ok(mask) = &mask {
        let written = assistant
            .filter(|_| order.request.is_none())
            .map(|assistant| assistant.write_request(feature, mask, &functional.exercising));
        let request = written.transpose()?.flatten().or(order.request.clone());
        let request_author =
            assistant.map_or(recipe.request_author.clone(), |assistant| assistant.order().recipe.request_author);
        statements.insert(
            Kind::Implement,
            match &request {
                Some(request) => (
                    writer.request(request, &functional.exercising, background.imported.is_some())?,
                    request_author.unwrap_or_else(author),
                ),
                None => (writer.outline(mask, &functional.exercising)?, "outline".to_owned()),
            },
        );
    }
    let report = writer.repair(order.advisory.as_ref(), order.description.as_deref())?;
    statements.extend(report.map(|report| {
        (Kind::Repair, (report, if order.description.is_some() { author() } else { "advisory".to_owned() }))
    }));

    warnings.extend([project.warnings, functional.warnings].concat());
    warnings.extend(mask.as_ref().err().map(|why| format!("no implement task: {why}")));
    warnings.extend(
        (!statements.contains_key(&Kind::Repair))
            .then(|| "no repair task: nothing describes the flaw; pass --advisory or --description".to_owned()),
    );
    let named_by =
        |later: &Advisory| Account::new(&rig, &changes, later, &project.package).named_symbols(&isolated.fix);
    let later_advisories: BTreeMap<String, Vec<String>> =
        background.later.iter().map(|later| (later.best_id().to_owned(), named_by(later))).collect();
    warnings.extend(later_advisories.iter().filter(|(_, symbols)| !symbols.is_empty()).map(|(id, symbols)| {
        format!(
            "the reference may have a flaw of its own: {id} affects the fixed release, and names {}",
            some_of(symbols, 3)
        )
    }));
    let mask = mask.ok();
    let name = order.case_name();
    let task = |(kind, (_, author)): (&Kind, &(String, String))| Task {
        id: format!("{name}.{kind}"),
        kind: *kind,
        hash: inputs,
        statement_author: author.clone(),
        imported_id: background.imported.clone().filter(|(own, _)| own == kind).map(|(_, id)| id),
    };
    let mut suites = vec![
        Suite::new(SuiteName::Visible, Vec::new(), functional.visible),
        Suite::new(SuiteName::Upstream, isolated.security, functional.hidden),
    ];
    suites.extend(synthesized.iter().map(|accepted| accepted.suite.clone()));
    let slowest_step = synthesized
        .iter()
        .map(|accepted| accepted.slowest_step)
        .fold(flips.slowest_step.max(functional.slowest_step), f64::max);
    let step_seconds = 20 * ((slowest_step / 4.0).ceil() as u64).next_power_of_two();
    let advisory = order.advisory.clone().unwrap_or_default();
    let case = Case {
        format: FORMAT,
        tasks: statements.iter().map(task).collect(),
        name,
        language: rig.language.name().to_owned(),
        package: project.package,
        origin: origin.clone(),
        repository: background.repository.clone().or_else(|| stated_repository(&rig.upstream_fixed)),
        fixed_on: Some(fetched.date),
        lead: background.lead,
        inputs,
        advisories: advisory.ids,
        cwe: advisory.cwe,
        probes: BTreeMap::new(),
        suite_author: synthesized.as_ref().map(|accepted| accepted.author.clone().unwrap_or_else(author)),
        trees: Trees {
            vulnerable: rig.vulnerable.digest(),
            upstream_fixed: rig.upstream_fixed.digest(),
            reference: isolated.reference.digest(),
            masked: mask.as_ref().map(|mask| mask.tree.digest()),
        },
        layout: project.layout,
        exam: Exam { suites, step_seconds, fix_only_names: changes.new_names_of(&isolated.fix) },
        evidence: Evidence {
            groups: isolated.groups,
            fix_symbols: changes
                .of(&isolated.fix)
                .filter(|change| change.is_substantial())
                .map(|change| change.label())
                .collect(),
            masked_symbols: mask
                .iter()
                .flat_map(|mask| &mask.symbols)
                .map(|masked| format!("{}: {}", masked.path, masked.symbol()))
                .collect(),
            removed_tests: functional.removed,
            later_advisories,
            warnings,
            ..Evidence::default()
        },
    };
    let files = CaseFiles {
        case,
        environment: project.environment,
        statements: statements.into_iter().map(|(kind, (text, _))| (kind, text)).collect(),
        suite: synthesized.map(|accepted| accepted.files).unwrap_or_default(),
        reference_patch: diff::between(&rig.vulnerable, &isolated.reference),
        mask_patch: mask.map(|mask| diff::between(&rig.vulnerable, &mask.tree)).unwrap_or_default(),
        // Stale bytecode would show the code that was masked.
        view_patch: diff::between(
            &rig.vulnerable,
            &functional.view.filtered(|path| rig.language.compiled_from(path).is_none()),
        ),
    };
    let mut files = through_the_gate(&rig, sealing::seal(&rig, files)?, jobs)?;
    let lost =
        recipe.tests.is_empty().then(|| check_nothing_telling_is_lost(&rig, &flips, &files.case).err()).flatten();
    let is_unnoticed = files.statements.contains_key(&Kind::Implement) && !functional.mask_breaks_a_test;
    // The gate has tried both suites together. Upstream's may judge by itself only if it would have made this case.
    match lost {
        Some(rejection) if files.suite.is_empty() => return Err(rejection.into()),
        Some(rejection) => files.drop_upstream_suite(&rejection.detail),
        None if is_unnoticed => files.drop_upstream_suite(UNTESTED_FEATURE),
        None => {}
    }
    match &background.imported {
        Some((kind, _)) if !files.statements.contains_key(kind) => {
            let detail = format!("the instance's {kind} task did not pass the gate");
            let why = files.case.evidence.warnings.into_iter().filter(|warning| warning.starts_with("no "));
            Err(Rejection::new(Reason::NoTask, detail, "forge its commit by itself for the other kind of task")
                .with(why)
                .into())
        }
        _ => Ok(files),
    }
}

/// A fix's own test is usually new, and older tests may only follow its side effects. So a case that rests on those alone
/// is refused if a new test might have flipped but for its timing.
fn check_nothing_telling_is_lost(rig: &Rig, flips: &Flips, case: &Case) -> Result<(), Rejection> {
    let is_new = |test: &&Test| {
        let is_in = |tree: &Tree| {
            tree.get(&test.file).is_some_and(|file| rig.language.test_definition(file.bytes(), &test.id).is_some())
        };
        is_in(&rig.upstream_fixed) && !is_in(&rig.vulnerable)
    };
    let is_lost = |test: &&Test| {
        case.evidence.flaky_tests.contains(&test.id)
            || case.evidence.groups.iter().all(|group| !group.tests.contains(&test.id))
    };
    let wavering = flips.flipped.iter().map(|(test, _)| test).filter(is_lost);
    let lost: Vec<String> = wavering.chain(&flips.timed_out).filter(is_new).map(|test| test.id.clone()).collect();
    if lost.is_empty() || case.exam.security().any(|test| is_new(&test)) {
        return Ok(());
    }
    let detail = "a test that came with the fix is not steady, and the tests that are may not concern the flaw";
    Err(Rejection::new(Reason::FlakyTests, detail, "try again on a quieter machine, or name the tests with --test")
        .with(lost))
}

/// Another benchmark's solvers wrote their patches against its masked tree, so ours has the same source.
fn given_mask(rig: &Rig, changes: &Changes, patch: &str) -> Result<Result<Mask, String>> {
    let masked = rig.lab.machine.toolchain.git()?.apply_stored(&rig.upstream_fixed, patch)?;
    let tree = masked.map(|masked| {
        rig.with_tests_of(rig.vulnerable.taking(&masked, |path| rig.layout.is_source(path)), &rig.vulnerable)
    });
    Ok(tree
        .map(|tree| Mask::given(changes, tree))
        .ok_or_else(|| "the instance's mask does not apply to its commit".to_owned()))
}
