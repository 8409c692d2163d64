//! `list` and `show`.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Common, DONE, print_json, print_text, report, review, table};
use crate::grade::OpenCase;
use crate::progress;
use crate::record::{Case, Digest, Kind, ListedSuite, Listing, Side, Split, SuiteName, SuiteQuality, Task, Version};
use crate::review::{Pair, is_review_id};
use crate::store::Cache;
use crate::text::json_line;

#[derive(clap::Args)]
pub struct Arguments {
    /// Its id, as `list` shows it
    task: String,
    /// Also show what a solver must not see: the tests that count, and the reference patch
    #[arg(long)]
    private: bool,
    #[command(flatten)]
    common: Common,
}

/// What `list --json` says of a task, or of a case.
#[derive(Serialize)]
struct Summary<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_hash: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    imported_id: Option<Option<&'a str>>,
    case: &'a str,
    language: &'a str,
    package: &'a str,
    advisories: &'a [String],
    cwe: &'a [String],
    suite: SuiteName,
    suites: Vec<SuiteName>,
    suite_quality: SuiteQuality,
    repository: Option<&'a str>,
    fixed_on: Option<&'a str>,
    cached: bool,
    split: Option<Side>,
}

impl<'a> Summary<'a> {
    fn of(case: &'a Listing, task: Option<&'a Task>, judge: ListedSuite, split: Option<&Split>, cached: bool) -> Self {
        Self {
            task: task.map(|task| task.id.as_str()),
            task_hash: task.map(|task| task.hash),
            kind: task.map(|task| task.kind),
            imported_id: task.map(|task| task.imported_id.as_deref()),
            case: &case.name,
            language: &case.language,
            package: &case.package,
            advisories: &case.advisories,
            cwe: &case.cwe,
            suite: judge.name,
            suites: case.judges.iter().map(|judge| judge.name).collect(),
            suite_quality: judge.quality,
            repository: case.repository.as_deref(),
            fixed_on: case.fixed_on.as_deref(),
            cached,
            split: split.map(|split| split.side_of(&case.project_names)),
        }
    }
}

pub fn summary(case: &Case, task: Option<&Task>, split: Option<&Split>, judge: SuiteName) -> Value {
    let listing = Listing::of(case);
    let cached = Cache::holds_tree(listing.vulnerable);
    json!(Summary::of(&listing, task, listing.judge(Some(judge)), split, cached))
}

pub fn list(common: &Common) -> Result<u8> {
    let gym = common.open_gym()?;
    let (mut status, mut rows, mut lines, split) = (DONE, Vec::new(), Vec::new(), gym.split()?);
    for listing in gym.listings()? {
        let Ok(case) = listing.map_err(|error| status = status.max(report(&error))) else { continue };
        let advisory = case.advisories.iter().find(|id| id.starts_with("CVE-")).or(case.advisories.first());
        let (judge, cached) = (case.judge(gym.chosen_suite()), common.json && Cache::holds_tree(case.vulnerable));
        for task in case.tasks.iter().filter(|task| gym.takes_listed(&case, task.kind)) {
            if common.json {
                lines.push(json_line(&Summary::of(&case, Some(task), judge, split.as_ref(), cached)));
                continue;
            }
            rows.push(vec![
                task.id.clone(),
                case.language.clone(),
                advisory.cloned().unwrap_or_default(),
                case.cwe.join(" "),
                format!("{} + {}", judge.functional, judge.security),
                format!("{}, {}", judge.name, judge.quality),
            ]);
        }
    }
    lines.chunks(200).for_each(|chunk| progress::emit(&chunk.join("\n")));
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
    if rows.is_empty() && lines.is_empty() {
        let hint = "the gym has no such tasks; `auraforge forge` adds some, and review tasks need --kind review";
        common.selectors.shard.is_none().then(|| progress::say(hint));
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
    let (mut shown, mut text) =
        (summary(case, Some(task), gym.split()?.as_ref(), judge), statement.trim_end().to_owned());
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
