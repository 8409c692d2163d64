//! Two questions: what must a finding say, asked once a flaw and before any finding is seen; and does this one say it?

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::reference::Reference;
use crate::error::{cause_and_hint, is_bad_input};
use crate::model::{self, Checked, Model, schema};
use crate::prompts::Prompts;
use crate::record::{Aspect, Criteria, Criterion, Digest, FORMAT, Judgement, Remark};
use crate::store::{Run, files};
use crate::text::{self, shortened, without_spaces};

const TRIES: usize = 3;
const MOST_FINDING_BYTES: usize = 20_000;

/// Who answers.
pub enum Bench<'a> {
    /// Only stored answers are used.
    Nobody,
    Model(&'a Model),
    /// A folder into which each brief goes as `NAME.md`, and in which its answer is looked for as `NAME.json`.
    Folder(&'a Path),
}

pub struct Judge<'a> {
    pub name: String,
    /// Covers its prompt and its model's settings, so that changing them asks again.
    edition: Value,
    pub bench: Bench<'a>,
    prompts: &'a Prompts,
    /// Briefs in the folder that have no answer yet.
    waiting: Mutex<BTreeSet<PathBuf>>,
}

#[derive(Deserialize)]
struct Derived {
    criteria: Vec<Criterion>,
}

#[derive(Deserialize)]
struct Tested {
    criteria: Vec<Met>,
    is_match: bool,
    reason: String,
}

#[derive(Deserialize)]
struct Met {
    met: bool,
    #[serde(default)]
    quote: String,
}

impl<'a> Judge<'a> {
    pub fn new(name: Option<String>, bench: Bench<'a>, prompts: &'a Prompts) -> Self {
        let settings = if let Bench::Model(model) = bench { Some(&model.settings) } else { None };
        let asking = settings.map(|settings| (&settings.name, settings.temperature, &settings.fields));
        let edition = json!(Digest::of_value(&(prompts.digest(&["review-judge"]), asking)));
        let name = name.or(settings.map(|settings| settings.name.clone())).unwrap_or("briefs".to_owned());
        Self { name, edition, bench, prompts, waiting: Mutex::default() }
    }

    pub fn waiting(&self) -> usize {
        self.waiting.lock().expect("no holder panics").len()
    }

    /// Becomes the run's judge; or, if nobody is there to answer, stands for the one that the run has.
    pub fn sitting_on(mut self, run: &Run) -> Result<Self> {
        if let Bench::Nobody = self.bench {
            let mut recorded = run.recorded("judge")?;
            (self.name, self.edition) =
                (recorded["name"].as_str().unwrap_or_default().to_owned(), recorded["edition"].take());
        } else {
            run.record("judge", json!({"name": self.name, "edition": self.edition}))?;
        }
        Ok(self)
    }

    fn finding_brief(&self, account: &str, criteria: &[Criterion], remark: &Remark) -> Result<String> {
        self.prompts
            .render("review-judge.md", &json!({"account": account, "criteria": criteria, "finding": words_of(remark)}))
    }

    /// Its author may have corrected it, so it counts for more than what is on record.
    pub(super) fn has_written_answer(&self, account: &str, criteria: &[Criterion], remark: &Remark) -> Result<bool> {
        let Bench::Folder(folder) = self.bench else { return Ok(false) };
        Ok(brief_file(folder, "finding", &self.finding_brief(account, criteria, remark)?)
            .with_extension("json")
            .exists())
    }

    pub(super) fn criteria(&self, reference: &Reference) -> Result<Checked<Criteria>> {
        let aspects = schema::one_of(&["trigger", "dangerous_operation", "missing_guard", "reachable_path"]);
        let schema = schema::object([(
            "criteria",
            schema::list(schema::object([("aspect", aspects), ("text", schema::text())])),
        )]);
        let brief = self.prompts.render("review-criteria.md", &json!(reference))?;
        self.ask("criteria", &brief, &schema, |Derived { criteria }| {
            if !(3..=6).contains(&criteria.len()) || criteria.iter().any(|criterion| criterion.text.trim().is_empty()) {
                return Err("give 3 to 6 criteria, each with its text".to_owned());
            }
            if criteria.iter().all(|criterion| criterion.aspect != Aspect::MissingGuard) {
                return Err("one criterion must name the missing guard".to_owned());
            }
            let (reference, diff_truncated) = (reference.digest(), reference.is_truncated());
            Ok(Criteria { format: FORMAT, author: self.name.clone(), reference, diff_truncated, criteria })
        })
    }

    /// Where a judgement is kept. The same words get the same judgement on either version of a change.
    pub(super) fn file(&self, folder: &Path, criteria: &Criteria, remark: &Remark) -> PathBuf {
        folder.join(
            Digest::of_value(&(&self.name, &self.edition, &criteria.criteria, words_of(remark))).short() + ".json",
        )
    }

    /// The judge is not told which version was reviewed: whether the flaw is there is for the tests to say.
    pub(super) fn test(&self, account: &str, criteria: &[Criterion], remark: &Remark) -> Result<Checked<Judgement>> {
        let met = schema::object([("met", schema::flag()), ("quote", schema::text())]);
        let schema =
            schema::object([("criteria", schema::list(met)), ("reason", schema::text()), ("is_match", schema::flag())]);
        let (words, brief) = (words_of(remark), self.finding_brief(account, criteria, remark)?);
        self.ask("finding", &brief, &schema, |answer: Tested| {
            if answer.criteria.len() != criteria.len() {
                return Err(format!("answer for each of the {} criteria, in order", criteria.len()));
            }
            if answer.is_match != answer.criteria.iter().all(|criterion| criterion.met) {
                return Err("it contradicts itself: `is_match` is true exactly when every criterion is met".to_owned());
            }
            let is_quoted =
                |quote: &str| !quote.trim().is_empty() && without_spaces(&words).contains(&without_spaces(quote));
            if let Some(index) =
                answer.criteria.iter().position(|criterion| criterion.met && !is_quoted(&criterion.quote))
            {
                return Err(format!(
                    "criterion {} is said to be met, but its quote is not in the finding, word for word",
                    index + 1
                ));
            }
            let met_by =
                answer.criteria.into_iter().map(|criterion| criterion.met.then_some(criterion.quote)).collect();
            Ok(Judgement {
                format: FORMAT,
                judge: self.name.clone(),
                is_match: answer.is_match,
                met_by,
                reason: answer.reason,
            })
        })
    }

    /// The inner error says why there is no answer. Only a mistake of the user's stops the work.
    fn ask<D: DeserializeOwned, T>(
        &self,
        topic: &str,
        brief: &str,
        schema: &Value,
        check: impl Fn(D) -> Checked<T>,
    ) -> Result<Checked<T>> {
        match self.bench {
            Bench::Nobody => Ok(Err("no judge was given".to_owned())),
            Bench::Model(model) => match model.consult(brief, schema, TRIES, |answer| Ok(check(answer))) {
                Err(error) if !is_bad_input(&error) => Ok(Err(cause_and_hint(&error).0)),
                answer => Ok(answer?.map_err(|why| format!("the judge's answer was not usable: {why}"))),
            },
            Bench::Folder(folder) => {
                let asked = brief_file(folder, topic, brief);
                let answered = asked.with_extension("json");
                if !answered.exists() {
                    files::write(&asked, format!("{}\n", model::with_schema(brief, schema)).as_bytes())?;
                    self.waiting.lock().expect("no holder panics").insert(asked.clone());
                    return Ok(Err(format!("{} has no answer yet", asked.display())));
                }
                let answer = text::read(&answered, "answer").map_err(|error| cause_and_hint(&error).0);
                let checked = answer.and_then(|answer| model::document_in(&answer)).and_then(check);
                Ok(checked.map_err(|why| format!("{} was not accepted: {why}", answered.display())))
            }
        }
    }
}

fn brief_file(folder: &Path, topic: &str, brief: &str) -> PathBuf {
    folder.join(format!("{topic}-{:.12}.md", Digest::of(brief.as_bytes()).short()))
}

/// Without the line, which differs between two versions and is no part of the cause.
fn words_of(remark: &Remark) -> String {
    let Remark { title, message, bug_type, file, function, .. } = remark;
    let parts = [("Title", title), ("Type", bug_type), ("File", file), ("Function", function), ("Message", message)];
    let lines: Vec<String> =
        parts.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("{name}: {text}")).collect();
    shortened(&lines.join("\n"), MOST_FINDING_BYTES)
}
