//! Says what is at stake in a flaw, from the public record alone.
//!
//! The repository is never shown, so no detail of one particular fix can get in.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::pages;
use crate::error::failure;
use crate::model::{Checked, Model, schema};
use crate::progress;
use crate::prompts::Prompts;
use crate::record::{Advisory, Identification};
use crate::text::{pattern, shortened, without_credentials, without_spaces};

/// How many answers the model may give before we give up.
const MAX_ROUNDS: usize = 3;
const MAX_PAGE_BYTES: usize = 12_000;

/// A text that an identification may draw on.
#[derive(Serialize)]
struct Source {
    name: String,
    text: String,
}

/// Asks for the identification of one advisory's flaw, and checks the answers.
pub struct FlawIdentifier {
    advisory: Advisory,
    /// The advisory's text, and then each linked page that was read.
    sources: Vec<Source>,
}

impl FlawIdentifier {
    /// `redact` takes from a text whatever shows the fix.
    pub fn new(advisory: Advisory, reads_links: bool, redact: impl Fn(&str) -> String) -> Self {
        let mut sources = vec![Source { name: "the record".to_owned(), text: redact(&advisory.prose()) }];
        if reads_links {
            for link in &advisory.links {
                match pages::read(link) {
                    Ok(page) => {
                        sources.push(Source { name: link.clone(), text: shortened(&redact(&page), MAX_PAGE_BYTES) });
                    }
                    Err(error) => progress::step(format!("not reading {}: {error:#}", without_credentials(link))),
                }
            }
        }
        Self { advisory, sources }
    }

    /// The advisory's text, without anything that shows the fix.
    pub fn record(&self) -> &str {
        &self.sources[0].text
    }

    /// The instructions for whoever writes the identification.
    pub fn brief(&self, prompts: &Prompts) -> Result<String> {
        let fields =
            json!({"packages": self.advisory.packages, "weaknesses": self.advisory.cwe, "sources": self.sources});
        prompts.render("aura-identify.md", &fields)
    }

    /// Returns the identification if it is complete, names no defence, and quotes its payloads from the sources.
    pub fn check(&self, identification: Identification) -> Checked<Identification> {
        let variants = &identification.variants;
        let own_words = own_words_of(&identification);
        if variants.is_empty() || own_words.iter().any(|text| text.trim().is_empty()) {
            return Err(
                "it needs an invariant, a risk, and at least one variant with an id, a surface, an input and an effect"
                    .to_owned(),
            );
        }
        let ids: BTreeSet<&String> = variants.iter().map(|variant| &variant.id).collect();
        if ids.len() < variants.len() {
            return Err("two variants have the same id".to_owned());
        }
        if let Some(defence) = own_words.into_iter().find_map(find_defence) {
            return Err(format!(
                "`{defence}` speaks of a defence; say what must not happen, and not how to prevent it"
            ));
        }
        let quotable = self.quotable_text();
        if let Some(variant) = variants.iter().find(|variant| !quotable.contains(&without_spaces(&variant.payload))) {
            return Err(format!(
                "the payload of {} is not in the sources; quote it word for word, or leave it empty and describe it in `input`",
                variant.id
            ));
        }
        Ok(identification)
    }

    /// Asks a model, and asks again while its answer is refused. The inner error is the last reason for refusing.
    pub fn ask(&self, model: &Model, prompts: &Prompts) -> Result<Checked<Identification>> {
        progress::step("asking the model what is at stake");
        model.ask_for_document(&self.brief(prompts)?, &answer_schema(), MAX_ROUNDS, |answer| {
            Ok(self.check(Identification { author: Some(model.settings.name.clone()), ..answer }))
        })
    }

    /// As `ask`, for a caller that cannot go on without an identification.
    pub fn ask_or_fail(&self, model: &Model, prompts: &Prompts) -> Result<Identification> {
        self.ask(model, prompts)?.map_err(|why| {
            failure(
                format!("the model could not say what is at stake: {why}"),
                "try another model, or `aura identify --from FILE`",
            )
        })
    }

    /// All that a payload may be quoted from, without white space.
    fn quotable_text(&self) -> String {
        let mut text: String = self.sources.iter().map(|source| without_spaces(&source.text)).collect();
        text.push_str(&without_spaces(&self.advisory.prose()));
        text
    }
}

fn answer_schema() -> Value {
    let variant = schema::object(["id", "surface", "input", "effect", "payload"].map(|field| (field, schema::text())));
    schema::object([
        ("invariant", schema::text()),
        ("risk", schema::text()),
        ("irrelevant", schema::list(schema::text())),
        ("variants", schema::list(variant)),
    ])
}

/// The fields that the author must fill in its own words.
fn own_words_of(identification: &Identification) -> Vec<&str> {
    let mut texts = Vec::new();
    for variant in &identification.variants {
        texts.extend([&variant.id, &variant.surface, &variant.input, &variant.effect].map(String::as_str));
    }
    texts.push(&identification.invariant);
    texts.push(&identification.risk);
    texts
}

/// The first words that speak of how to prevent the flaw, such as "mitigation", "fixed in" or "must be sanitized".
fn find_defence(text: &str) -> Option<&str> {
    let defence = pattern!(
        r"(?i)\b(mitigat|remediat|workaround|fixed (in|by)\b|the (fix|patch)\b|upgrade to|(should|must) (be )?(sanitiz|sanitis|validat|escap|normali[sz]|filter|(allow|deny|white|black)-?list))\w*"
    );
    defence.find(text).map(|found| found.as_str())
}
