//! Works out a model server's URL and API key from the options and the environment.

use anyhow::Result;
use url::Url;

use super::options::{Options, WireFormat};
use crate::error::bad_input;
use crate::text::{pattern, without_credentials};

/// Where a model's server is, and the key that it wants.
pub struct Address {
    /// What the routes follow, such as `http://localhost:8000/v1`.
    pub base: Url,
    /// The server is OpenAI's or Anthropic's own, rather than one that speaks their format.
    pub is_providers_own: bool,
    pub key: Option<String>,
    /// The environment variable that holds the key.
    pub key_variable: String,
}

impl Address {
    pub fn resolve(options: &Options, wire: WireFormat) -> Result<Self> {
        let (variable_prefix, providers_url) = match wire {
            WireFormat::Openai => ("OPENAI", "https://api.openai.com"),
            WireFormat::Anthropic => ("ANTHROPIC", "https://api.anthropic.com"),
        };
        let given_url = options.base_url.clone().or_else(|| read_variable(&format!("{variable_prefix}_BASE_URL")));
        let base = parse_base_url(given_url.as_deref().unwrap_or(providers_url), wire)?;
        let is_providers_own = base.as_str().starts_with(&format!("{providers_url}/"));

        let key_variable = options.key_variable.clone().unwrap_or(format!("{variable_prefix}_API_KEY"));
        let key = read_key(&key_variable)?;
        if key.is_none() && (is_providers_own || options.key_variable.is_some()) {
            let hint = "set it, or name your own server with --base-url";
            return Err(bad_input(format!("{key_variable} is not set"), hint));
        }
        Ok(Self { base, is_providers_own, key, key_variable })
    }
}

/// Accepts a URL with or without its version, and with or without a route at its end.
fn parse_base_url(text: &str, wire: WireFormat) -> Result<Url> {
    let Some(mut base) = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme())) else {
        let cause = format!("`{}` is not the address of a server", without_credentials(text));
        return Err(bad_input(cause, "write it as http://localhost:8000/v1"));
    };
    let trailing_route = pattern!("(/chat/completions|/messages)?/*$");
    let mut path = trailing_route.replace(base.path(), "").into_owned();
    // Anthropic's clients add the version themselves, and OpenAI's do not.
    if path.is_empty() || (wire == WireFormat::Anthropic && !path.ends_with("/v1")) {
        path.push_str("/v1");
    }
    base.set_path(&path);
    Ok(base)
}

fn read_key(variable: &str) -> Result<Option<String>> {
    let variable_name = pattern!(r"^[A-Za-z_]\w*$");
    if !variable_name.is_match(variable) {
        return Err(bad_input("--key-variable is not the name of a variable", "pass the name, never the key itself"));
    }
    let Some(key) = read_variable(variable) else { return Ok(None) };
    if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(bad_input(format!("{variable} holds a character that no key has"), "copy the key again"));
    }
    Ok(Some(key))
}

/// A blank variable counts as unset.
fn read_variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    let value = value.trim();
    if value.is_empty() { None } else { Some(value.to_owned()) }
}
