//! Which model, where, and how it is asked.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use url::Url;

use crate::error::bad_input;
use crate::record::Usage;
use crate::text::without_credentials;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Model")]
#[group(id = "model_options")]
pub struct Options {
    /// openai/NAME for any OpenAI-compatible server, or anthropic/NAME. A bare name is taken for the first, unless it starts with `claude`
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// The server [default: OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or else the provider's own]
    #[arg(long, value_name = "URL", requires = "model")]
    base_url: Option<String>,
    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
    #[arg(long, value_name = "NAME", requires = "model")]
    key_variable: Option<String>,
    /// [default: the server's]
    #[arg(long, value_name = "T", requires = "model", value_parser = amount)]
    temperature: Option<f64>,
    /// The longest reply [default: the server's; 16384 for Anthropic]
    #[arg(long, value_name = "N", requires = "model", value_parser = clap::value_parser!(u32).range(1..))]
    max_tokens: Option<u32>,
    /// A further field of every request, as in reasoning_effort=high; may be repeated
    #[arg(long = "model-option", value_name = "FIELD=JSON", requires = "model", value_parser = field)]
    fields: Vec<(String, Value)>,
    /// Dollars for a million tokens
    #[arg(long, value_name = "IN,OUT[,CACHE_READ[,CACHE_WRITE]]", requires = "model", value_parser = Price::parse)]
    price: Option<Price>,
    /// How the model gives commands
    #[arg(long, default_value = "auto")]
    tools: Tools,
    /// How often a failed request is repeated
    #[arg(long, value_name = "N", default_value_t = 8)]
    pub(super) retries: u32,
    /// How long one request may take
    #[arg(long, value_name = "SECONDS", default_value_t = 900, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    pub(super) request_timeout: u64,
    /// A folder of templates that replace ours; see `auraforge prompts`
    #[arg(long, value_name = "DIR")]
    pub prompts: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Wire {
    Openai,
    Anthropic,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Tools {
    /// Tool calls, or fenced blocks where the server or the model makes none
    Auto,
    Native,
    Text,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
}

impl Price {
    fn parse(text: &str) -> Result<Self, String> {
        let parts = text.split(',').map(amount).collect::<Result<Vec<_>, _>>()?;
        let [input, output, ref cache @ ..] = parts[..] else { return Err("write at least IN,OUT, as in 3,15".into()) };
        if cache.len() > 2 {
            return Err("write at most four prices".into());
        }
        let or_input = |index: usize| cache.get(index).copied().unwrap_or(input);
        Ok(Self { input, output, cache_read: or_input(0), cache_write: or_input(1) })
    }

    pub fn of(&self, usage: &Usage) -> f64 {
        let (read, written) = (usage.cache_read_tokens as f64, usage.cache_write_tokens as f64);
        let plain = (usage.input_tokens as f64 - read - written).max(0.0);
        (plain * self.input
            + read * self.cache_read
            + written * self.cache_write
            + usage.output_tokens as f64 * self.output)
            / 1e6
    }
}

pub fn amount(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_start_matches('$').parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or_else(|| "write a number of 0 or more".into())
}

fn field(text: &str) -> Result<(String, Value), String> {
    let (name, value) = text.split_once('=').ok_or("write FIELD=VALUE")?;
    if ["model", "messages", "tools", "stream"].contains(&name) {
        return Err(format!("`{name}` is ours to set"));
    }
    let parsed = serde_json::from_str(value).or_else(|error| match value.trim_start().starts_with(['{', '[']) {
        true => Err(format!("the value is not valid JSON: {error}")),
        false => Ok(Value::from(value)),
    });
    Ok((name.to_owned(), parsed?))
}

/// All that can change what a model answers, or what that costs. A run records it, so it has no key and no address.
#[derive(Clone, Debug, Serialize)]
pub struct Settings {
    pub name: String,
    pub wire: Wire,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub fields: BTreeMap<String, Value>,
    pub price: Option<Price>,
    pub tools: Tools,
}

pub(super) struct Address {
    /// What the routes follow, such as `http://localhost:8000/v1`.
    pub base: Url,
    pub is_providers_own: bool,
    pub key: Option<String>,
    pub key_variable: String,
}

impl Options {
    pub(super) fn settings(&self, model: &str) -> Result<Settings> {
        let (wire, name) = match model.trim().split_once('/') {
            Some(("openai", name)) => (Wire::Openai, name),
            Some(("anthropic", name)) => (Wire::Anthropic, name),
            _ if model.trim().starts_with("claude") => (Wire::Anthropic, model.trim()),
            _ => (Wire::Openai, model.trim()),
        };
        if name.is_empty() {
            return Err(bad_input("--model names no model", "write openai/NAME or anthropic/NAME"));
        }
        let Self { temperature, max_tokens, price, tools, .. } = *self;
        let fields = self.fields.iter().cloned().collect();
        Ok(Settings { name: name.to_owned(), wire, temperature, max_tokens, fields, price, tools })
    }

    pub(super) fn address(&self, wire: Wire) -> Result<Address> {
        let variable = |name: &str| {
            std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let (prefix, own) = match wire {
            Wire::Openai => ("OPENAI", "https://api.openai.com"),
            Wire::Anthropic => ("ANTHROPIC", "https://api.anthropic.com"),
        };
        let given = self.base_url.clone().or_else(|| variable(&format!("{prefix}_BASE_URL"))).unwrap_or(own.to_owned());
        let mut base =
            Url::parse(&given).ok().filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
                let cause = format!("`{}` is not the address of a server", without_credentials(&given));
                bad_input(cause, "write it as http://localhost:8000/v1")
            })?;
        let path = crate::text::pattern!("(/chat/completions|/messages)?/*$").replace(base.path(), "").into_owned();
        // Anthropic's clients add the version themselves, and OpenAI's do not.
        let lacks_version = path.is_empty() || (wire == Wire::Anthropic && !path.ends_with("/v1"));
        base.set_path(&if lacks_version { format!("{path}/v1") } else { path });

        let key_variable = self.key_variable.clone().unwrap_or(format!("{prefix}_API_KEY"));
        if !crate::text::pattern!(r"^[A-Za-z_]\w*$").is_match(&key_variable) {
            return Err(bad_input(
                "--key-variable is not the name of a variable",
                "pass the name, never the key itself",
            ));
        }
        let (key, is_providers_own) = (variable(&key_variable), base.as_str().starts_with(&format!("{own}/")));
        if key.is_none() && (is_providers_own || self.key_variable.is_some()) {
            return Err(bad_input(
                format!("{key_variable} is not set"),
                "set it, or name your own server with --base-url",
            ));
        }
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(bad_input(format!("{key_variable} holds a character that no key has"), "copy the key again"));
        }
        Ok(Address { base, is_providers_own, key, key_variable })
    }
}
