//! Says what is at stake, from the public record alone. The repository is never shown, so no detail of one fix can get in.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::pages;
use crate::model::{Checked, Model, schema};
use crate::progress;
use crate::prompts::Prompts;
use crate::record::{Advisory, Identification};
use crate::text::{pattern, shortened, without_credentials, without_spaces};

const ROUNDS: usize = 3;
const PAGE_BYTES: usize = 12_000;

pub struct Identifier {
    account: Advisory,
    /// The record's text, and then each page that was read, with its address.
    sources: Vec<(String, String)>,
}

fn shape() -> Value {
    let variant = schema::object(["id", "surface", "input", "effect", "payload"].map(|field| (field, schema::text())));
    schema::object([
        ("invariant", schema::text()),
        ("risk", schema::text()),
        ("irrelevant", schema::list(schema::text())),
        ("variants", schema::list(variant)),
    ])
}

impl Identifier {
    /// `redact` takes from a text whatever shows the fix.
    pub fn new(account: Advisory, reads_links: bool, redact: impl Fn(&str) -> String) -> Self {
        let mut sources = vec![("the record".to_owned(), redact(&account.prose()))];
        for link in account.links.iter().filter(|_| reads_links) {
            match pages::read(link) {
                Ok(page) => sources.push((link.clone(), shortened(&redact(&page), PAGE_BYTES))),
                Err(error) => progress::step(format!("not reading {}: {error:#}", without_credentials(link))),
            }
        }
        Self { account, sources }
    }

    pub fn record(&self) -> &str {
        &self.sources[0].1
    }

    pub fn brief(&self, prompts: &Prompts) -> Result<String> {
        let sources: Vec<Value> = self.sources.iter().map(|(name, text)| json!({"name": name, "text": text})).collect();
        prompts.render(
            "aura-identify.md",
            &json!({"packages": self.account.packages, "weaknesses": self.account.cwe, "sources": sources}),
        )
    }

    pub fn check(&self, found: Identification) -> Checked<Identification> {
        let Identification { invariant, risk, variants, .. } = &found;
        let known: String = self
            .sources
            .iter()
            .map(|(_, text)| without_spaces(text))
            .chain([without_spaces(&self.account.prose())])
            .collect();
        let told = variants
            .iter()
            .flat_map(|variant| [&variant.id, &variant.surface, &variant.input, &variant.effect])
            .chain([invariant, risk]);
        let is_defence = pattern!(
            r"(?i)\b(mitigat|remediat|workaround|fixed (in|by)\b|the (fix|patch)\b|upgrade to|(should|must) (be )?(sanitiz|sanitis|validat|escap|normali[sz]|filter|(allow|deny|white|black)-?list))\w*"
        );
        if variants.is_empty() || told.clone().any(|text| text.trim().is_empty()) {
            Err("it needs an invariant, a risk, and at least one variant with an id, a surface, an input and an effect"
                .to_owned())
        } else if variants.iter().map(|variant| &variant.id).collect::<BTreeSet<_>>().len() < variants.len() {
            Err("two variants have the same id".to_owned())
        } else if let Some(defence) = told.into_iter().find_map(|text| is_defence.find(text)) {
            Err(format!(
                "`{}` speaks of a defence; say what must not happen, and not how to prevent it",
                defence.as_str()
            ))
        } else if let Some(variant) = variants.iter().find(|variant| !known.contains(&without_spaces(&variant.payload)))
        {
            Err(format!(
                "the payload of {} is not in the sources; quote it word for word, or leave it empty and describe it in `input`",
                variant.id
            ))
        } else {
            Ok(found)
        }
    }

    pub fn ask(&self, model: &Model, prompts: &Prompts) -> Result<Checked<Identification>> {
        progress::step("asking the model what is at stake");
        let author = Some(model.settings.name.clone());
        model.consult(&self.brief(prompts)?, &shape(), ROUNDS, |found| {
            Ok(self.check(Identification { author: author.clone(), ..found }))
        })
    }
}
