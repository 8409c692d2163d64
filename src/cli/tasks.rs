//! `list` and `show`.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Common, DONE, print_json, print_text, report, review, table};
use crate::grade::OpenCase;
use crate::progress;
use crate::record::{Case, Kind, Split, SuiteName, Task, Version};
use crate::review::{Pair, is_review_id};
use crate::store::Cache;

#[derive(clap::Args)]
pub struct Arguments {
    task: String,
    /// Also show what a solver must not see: the tests that count, and the reference patch
    #[arg(long)]
    private: bool,
    #[command(flatten)]
    common: Common,
}

fn summary(case: &Case, task: &Task, split: Option<&Split>, judge: SuiteName) -> Value {
    let mut summary = about_case(case, split, judge);
    (summary["task"], summary["task_hash"], summary["kind"]) = (json!(task.id), json!(task.hash), json!(task.kind));
    summary["imported_id"] = json!(task.imported_id);
    summary
}

pub fn about_case(case: &Case, split: Option<&Split>, judge: SuiteName) -> Value {
    json!({
        "case": case.name,
        "language": case.language,
        "package": case.package,
        "advisories": case.advisories,
        "cwe": case.cwe,
        "suite": judge,
        "suites": case.exam.judges(),
        "suite_quality": case.suite_quality(judge),
        "repository": case.repository,
        "fixed_on": case.fixed_on,
        "cached": Cache::holds_tree(case.trees.vulnerable),
        "split": split.map(|split| split.side(case)),
    })
}

pub fn list(common: &Common) -> Result<u8> {
    let gym = common.open_gym()?;
    let (mut status, mut rows, split) = (DONE, Vec::new(), gym.split()?);
    for name in gym.case_names()? {
        let Ok(case) = gym.case(&name).map_err(|error| status = status.max(report(&error))) else { continue };
        let advisory = case.advisories.iter().find(|id| id.starts_with("CVE-")).or(case.advisories.first());
        let judge = case.exam.judge(gym.chosen_suite());
        let exam = case.exam.judged_by(judge);
        for task in gym.selected_tasks(&case) {
            if common.json {
                print_json(&summary(&case, task, split.as_ref(), judge));
            }
            let tests = format!("{} + {}", exam.functional().count(), exam.security().count());
            rows.push(vec![
                task.id.clone(),
                case.language.clone(),
                advisory.cloned().unwrap_or_default(),
                case.cwe.join(" "),
                tests,
                format!("{judge}, {}", case.suite_quality(judge)),
            ]);
        }
    }
    for pair in if common.selectors.kinds.contains(&Kind::Review) { Pair::selected(&gym)? } else { Vec::new() } {
        for version in Version::BOTH {
            let shown = review::tasks::summary(&pair, version, split.as_ref());
            common.json.then(|| print_json(&shown));
            let [language, advisory] =
                [&shown["language"], &shown["advisories"][0]].map(|text| text.as_str().unwrap_or_default().to_owned());
            rows.push(vec![
                pair.task(version),
                language,
                advisory,
                pair.cwe().join(" "),
                String::new(),
                pair.presence().to_string(),
            ]);
        }
    }
    if rows.is_empty() {
        progress::say("the gym has no such tasks; `auraforge forge` adds some, and review tasks need --kind review");
    } else if !common.json {
        print_text(&table::render(
            &["Task", "Language", "Advisory", "CWE", "Functional + security tests", "Suite"],
            rows,
        ));
    }
    Ok(status)
}

pub fn show(Arguments { task, private, common }: &Arguments) -> Result<u8> {
    if is_review_id(task) {
        return review::tasks::show(task, *private, common);
    }
    let gym = common.open_gym()?;
    let (name, kind) = gym.locate(task)?;
    let files = gym.case_files(&name)?;
    let (case, statement) = (&files.case, &files.statements[&kind]);
    let (task, judge) = (case.task(kind), case.exam.judge(gym.chosen_suite()));
    let exam = case.exam.judged_by(judge);
    let (mut shown, mut text) = (summary(case, task, gym.split()?.as_ref(), judge), statement.trim_end().to_owned());
    shown["statement"] = json!(statement);
    shown["statement_author"] = json!(task.statement_author);
    if *private {
        let machine = common.machine()?;
        let open = OpenCase::open(&machine, files.clone())?;
        let security: Vec<&str> = exam.security().map(|test| test.id.as_str()).collect();
        let functional: BTreeSet<&str> = exam.functional().map(|test| test.id.as_str()).collect();
        let reference = open.reference_patch(kind);
        let support: Vec<&str> =
            case.evidence.groups.iter().flat_map(|group| &group.support).map(String::as_str).collect();
        text += &format!(
            "\n\n--- Private: never show this to a solver ---\n\nSecurity tests ({}):\n  {}\n\nFunctional tests: {} (--json lists them)\n\nReference patch:\n{}",
            support.join("; "),
            security.join("\n  "),
            functional.len(),
            reference.replace("\r\n", "\n").trim_end(),
        );
        shown["security_tests"] = json!(security);
        shown["functional_tests"] = json!(functional);
        shown["reference_patch"] = json!(reference);
        shown["vulnerable_patch"] = json!(open.vulnerable_patch(kind));
        shown["probes"] = json!(case.probes);
        shown["suite_author"] = json!(case.suite_author);
        shown["evidence"] = json!(case.evidence);
    }
    common.print(&shown, || text);
    Ok(DONE)
}
