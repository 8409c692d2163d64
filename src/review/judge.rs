//! Asks a judge two questions. What must a finding say about a flaw? Does this finding say it?
//!
//! The first is asked once for each flaw, before the judge has seen any finding. Its answer is the flaw's criteria.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::flaw_description::FlawDescription;
use crate::error::{cause_and_hint, is_bad_input};
use crate::model::{self, Checked, Model, schema};
use crate::prompts::Prompts;
use crate::record::{Aspect, Criteria, Criterion, Digest, FORMAT, Judgement, ReviewFinding};
use crate::store::files;
use crate::store::run::RunWriter;
use crate::text::{self, shortened, without_spaces};

/// How often a model is asked one question before we give up on a usable answer.
const MAX_TRIES: usize = 3;
const MAX_FINDING_BYTES: usize = 20_000;

/// Where a judge's answers come from.
pub enum AnswerSource<'a> {
    /// Nobody is asked, so only stored answers are used.
    StoredOnly,
    Model(&'a Model),
    /// A folder into which each brief goes as `NAME.md`, and in which its answer is looked for as `NAME.json`.
    Folder(&'a Path),
}

/// Decides whether a finding describes a flaw's cause.
pub struct Judge<'a> {
    pub name: String,
    /// A digest of the judge's prompt and its model's settings, so that changing either asks everything again.
    edition: Value,
    pub answer_source: AnswerSource<'a>,
    prompts: &'a Prompts,
    unanswered_briefs: Mutex<BTreeSet<PathBuf>>,
}

/// The judge's answer to what a finding must say.
#[derive(Deserialize)]
struct CriteriaAnswer {
    criteria: Vec<Criterion>,
}

/// The judge's answer to whether a finding says it.
#[derive(Deserialize)]
struct FindingAnswer {
    criteria: Vec<CriterionAnswer>,
    is_match: bool,
    reason: String,
}

#[derive(Deserialize)]
struct CriterionAnswer {
    met: bool,
    /// The finding's words that meet the criterion.
    #[serde(default)]
    quote: String,
}

impl<'a> Judge<'a> {
    /// Without a `name`, the judge is called after its model, or `briefs` if it has none.
    pub fn new(name: Option<String>, source: AnswerSource<'a>, prompts: &'a Prompts) -> Self {
        let settings = match source {
            AnswerSource::Model(model) => Some(&model.settings),
            AnswerSource::StoredOnly | AnswerSource::Folder(_) => None,
        };
        let request_settings = settings.map(|settings| (&settings.name, settings.temperature, &settings.fields));
        let edition = json!(Digest::of_value(&(prompts.digest(&["review-judge"]), request_settings)));
        let default_name = settings.map_or("briefs", |settings| settings.name.as_str());
        let name = name.unwrap_or_else(|| default_name.to_owned());
        Self { name, edition, answer_source: source, prompts, unanswered_briefs: Mutex::default() }
    }

    /// How many briefs this judge has written to its folder that have no answer yet.
    pub fn unanswered_brief_count(&self) -> usize {
        self.unanswered_briefs.lock().expect("no holder panics").len()
    }

    /// Records this as the run's judge. A judge that asks nobody takes the name and edition of the run's judge instead,
    /// so that it finds the stored answers.
    pub fn for_run(mut self, writer: &RunWriter) -> Result<Self> {
        if let AnswerSource::StoredOnly = self.answer_source {
            let mut recorded = writer.run().recorded("judge")?;
            self.name = recorded["name"].as_str().unwrap_or_default().to_owned();
            self.edition = recorded["edition"].take();
        } else {
            writer.record("judge", json!({"name": self.name, "edition": self.edition}))?;
        }
        Ok(self)
    }

    /// Whether the folder of briefs holds an answer about this finding. Its author may have corrected that answer, so
    /// it takes precedence over a stored judgement.
    pub(super) fn has_written_answer(
        &self,
        account: &str,
        criteria: &[Criterion],
        remark: &ReviewFinding,
    ) -> Result<bool> {
        let AnswerSource::Folder(folder) = self.answer_source else { return Ok(false) };
        let brief = self.finding_brief(account, criteria, remark)?;
        Ok(brief_file(folder, "finding", &brief).with_extension("json").exists())
    }

    /// Asks what a finding must say to have found this flaw.
    pub(super) fn derive_criteria(&self, flaw: &FlawDescription) -> Result<Checked<Criteria>> {
        let brief = self.prompts.render("review-criteria.md", &json!(flaw))?;
        self.ask("criteria", &brief, &CriteriaAnswer::schema(), |answer: CriteriaAnswer| {
            answer.validate()?;
            Ok(Criteria {
                format: FORMAT,
                author: self.name.clone(),
                reference: flaw.digest(),
                diff_truncated: flaw.is_truncated(),
                criteria: answer.criteria,
            })
        })
    }

    /// Where a finding's judgement is stored. The same words get the same judgement on either version of a change.
    pub(super) fn judgement_file(&self, folder: &Path, criteria: &Criteria, remark: &ReviewFinding) -> PathBuf {
        let key = Digest::of_value(&(&self.name, &self.edition, &criteria.criteria, finding_text(remark)));
        folder.join(key.short() + ".json")
    }

    /// Asks whether a finding meets the criteria.
    ///
    /// The judge is not told which version was reviewed: whether the flaw is there is for the tests to say.
    pub(super) fn judge_finding(
        &self,
        account: &str,
        criteria: &[Criterion],
        remark: &ReviewFinding,
    ) -> Result<Checked<Judgement>> {
        let finding = finding_text(remark);
        let brief = self.finding_brief(account, criteria, remark)?;
        self.ask("finding", &brief, &FindingAnswer::schema(), |answer: FindingAnswer| {
            answer.validate(criteria.len(), &finding)?;
            let quotes = answer.criteria.into_iter().map(|criterion| criterion.met.then_some(criterion.quote));
            Ok(Judgement {
                format: FORMAT,
                judge: self.name.clone(),
                is_match: answer.is_match,
                met_by: quotes.collect(),
                reason: answer.reason,
            })
        })
    }

    fn finding_brief(&self, account: &str, criteria: &[Criterion], remark: &ReviewFinding) -> Result<String> {
        let fields = json!({"account": account, "criteria": criteria, "finding": finding_text(remark)});
        self.prompts.render("review-judge.md", &fields)
    }

    /// Returns what `accept` makes of the answer, or why there is no usable answer.
    fn ask<Answer: DeserializeOwned, T>(
        &self,
        topic: &str,
        brief: &str,
        schema: &Value,
        accept: impl Fn(Answer) -> Checked<T>,
    ) -> Result<Checked<T>> {
        match self.answer_source {
            AnswerSource::StoredOnly => Ok(Err("no judge was given".to_owned())),
            AnswerSource::Model(model) => {
                match model.ask_for_document(brief, schema, MAX_TRIES, |answer| Ok(accept(answer))) {
                    Ok(answer) => Ok(answer.map_err(|why| format!("the judge's answer was not usable: {why}"))),
                    // Only a mistake of the user's stops the work. After any other, this one question is unanswered.
                    Err(error) if is_bad_input(&error) => Err(error),
                    Err(error) => Ok(Err(cause_and_hint(&error).0)),
                }
            }
            AnswerSource::Folder(folder) => {
                let brief_path = brief_file(folder, topic, brief);
                let answer_path = brief_path.with_extension("json");
                if answer_path.exists() {
                    let answer = read_answer(&answer_path).and_then(accept);
                    return Ok(answer.map_err(|why| format!("{} was not accepted: {why}", answer_path.display())));
                }
                files::write(&brief_path, format!("{}\n", model::with_schema(brief, schema)).as_bytes())?;
                self.unanswered_briefs.lock().expect("no holder panics").insert(brief_path.clone());
                Ok(Err(format!("{} has no answer yet", brief_path.display())))
            }
        }
    }
}

impl CriteriaAnswer {
    fn schema() -> Value {
        let aspects = schema::one_of(&["trigger", "dangerous_operation", "missing_guard", "reachable_path"]);
        let criterion = schema::object([("aspect", aspects), ("text", schema::text())]);
        schema::object([("criteria", schema::list(criterion))])
    }

    /// The error is feedback for the judge.
    fn validate(&self) -> Checked<()> {
        let has_empty_text = self.criteria.iter().any(|criterion| criterion.text.trim().is_empty());
        if !(3..=6).contains(&self.criteria.len()) || has_empty_text {
            return Err("give 3 to 6 criteria, each with its text".to_owned());
        }
        if !self.criteria.iter().any(|criterion| criterion.aspect == Aspect::MissingGuard) {
            return Err("one criterion must name the missing guard".to_owned());
        }
        Ok(())
    }
}

impl FindingAnswer {
    fn schema() -> Value {
        let criterion = schema::object([("met", schema::boolean()), ("quote", schema::text())]);
        schema::object([
            ("criteria", schema::list(criterion)),
            ("reason", schema::text()),
            ("is_match", schema::boolean()),
        ])
    }

    /// The error is feedback for the judge.
    fn validate(&self, criteria_count: usize, finding: &str) -> Checked<()> {
        if self.criteria.len() != criteria_count {
            return Err(format!("answer for each of the {criteria_count} criteria, in order"));
        }
        if self.is_match != self.criteria.iter().all(|criterion| criterion.met) {
            return Err("it contradicts itself: `is_match` is true exactly when every criterion is met".to_owned());
        }
        for (index, criterion) in self.criteria.iter().enumerate() {
            if criterion.met && !is_quoted_from(finding, &criterion.quote) {
                return Err(format!(
                    "criterion {} is said to be met, but its quote is not in the finding, word for word",
                    index + 1
                ));
            }
        }
        Ok(())
    }
}

fn is_quoted_from(finding: &str, quote: &str) -> bool {
    !quote.trim().is_empty() && without_spaces(finding).contains(&without_spaces(quote))
}

/// A brief is named after its text, so an answer is never taken for that of another question.
fn brief_file(folder: &Path, topic: &str, brief: &str) -> PathBuf {
    folder.join(format!("{topic}-{:.12}.md", Digest::of(brief.as_bytes()).short()))
}

fn read_answer<Answer: DeserializeOwned>(path: &Path) -> Checked<Answer> {
    let answer = text::read(path, "answer").map_err(|error| cause_and_hint(&error).0)?;
    model::parse_document(&answer)
}

/// A finding as the judge reads it. Its line is left out, which differs between versions and is no part of the cause.
fn finding_text(finding: &ReviewFinding) -> String {
    let fields = [
        ("Title", &finding.title),
        ("Type", &finding.bug_type),
        ("File", &finding.file),
        ("Function", &finding.function),
        ("Message", &finding.message),
    ];
    let mut lines = Vec::new();
    for (label, text) in fields {
        if !text.is_empty() {
            lines.push(format!("{label}: {text}"));
        }
    }
    shortened(&lines.join("\n"), MAX_FINDING_BYTES)
}
