//! One request to a model's server, repeated while its failure may pass. The key goes no further than this file.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::options::{Address, Options, Wire};
use crate::error::{bad_input, failure};
use crate::progress;
use crate::text::{pattern, shortened};
use crate::toolchain::http_client;

pub const MOST_BYTES: usize = 32 << 20;
/// A server that asks for a longer wait than this is down, as far as one run goes.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// Anything shorter is a placeholder for a local server, and may well be an ordinary word.
const SHORTEST_KEY: usize = 12;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the conversation no longer fits the model's context: {0}")]
    Overflow(String),
    /// Something in this request, and not in every request.
    #[error("the model's server refused the request: {0}")]
    Refused(String),
    /// No request will do better until the user changes something.
    #[error("the model's server denied the request: {0}")]
    Denied(String, String),
    #[error("the model's server failed: {0}")]
    Outage(String),
}

impl Fault {
    pub fn into_error(self) -> anyhow::Error {
        match &self {
            Self::Denied(_, hint) => bad_input(self.to_string(), hint),
            Self::Outage(_) => failure(self.to_string(), "check the server, then run the same command again"),
            Self::Overflow(_) => bad_input(self.to_string(), "use a model with a longer context"),
            Self::Refused(_) => bad_input(self.to_string(), "check the model's options"),
        }
    }
}

pub struct Answer<T> {
    pub result: Result<T, Fault>,
    /// Spent on tries that failed, and on waiting after them.
    pub lost: Duration,
}

/// A failure that may pass, and how long the server asks us to wait.
struct Passing(String, Option<Duration>);

pub(super) struct Endpoint {
    pub address: Address,
    wire: Wire,
    retries: u32,
    runtime: tokio::runtime::Runtime,
    client: reqwest::Client,
}

impl Endpoint {
    pub fn new(options: &Options, wire: Wire) -> Result<Self> {
        let address = options.address(wire)?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        // A redirect would carry the key to another server.
        let client = http_client().redirect(reqwest::redirect::Policy::none());
        let is_local =
            pattern!(r"^(localhost|127(\.\d+){3}|\[::1\])$").is_match(address.base.host_str().unwrap_or_default());
        let client = if is_local { client.no_proxy() } else { client };
        let client =
            client.timeout(Duration::from_secs(options.request_timeout)).build().context("cannot set up HTTPS")?;
        Ok(Self { address, wire, retries: options.retries, runtime, client })
    }

    pub fn key(&self) -> Option<&str> {
        self.address.key.as_deref().filter(|key| key.len() >= SHORTEST_KEY)
    }

    /// `read` may find a well-formed answer unusable, and that too is tried again.
    pub fn post<T>(
        &self,
        route: &str,
        headers: &[(&str, &str)],
        body: &Value,
        read: impl Fn(Value) -> Result<T, String>,
    ) -> Answer<T> {
        let (started, mut tries) = (Instant::now(), 0);
        loop {
            let lost = started.elapsed();
            let answered = self.runtime.block_on(self.once(route, headers, body));
            let Passing(cause, asked) = match answered.map(|result| result.map(&read)) {
                Ok(Ok(Ok(reply))) => return Answer { result: Ok(reply), lost },
                Ok(Err(fault)) => return Answer { result: Err(fault), lost },
                Ok(Ok(Err(cause))) => Passing(cause, None),
                Err(passing) => passing,
            };
            // Attempts that failed together must not all come back together.
            let spread = 0.75 + f64::from(started.elapsed().subsec_micros() % 1000) / 4000.0;
            let wait = asked.unwrap_or(Duration::from_secs_f64((0.5 * 2f64.powi(tries.min(7) as i32)) * spread));
            if tries == self.retries || wait > LONGEST_WAIT {
                return Answer { result: Err(Fault::Outage(cause)), lost: started.elapsed() };
            }
            progress::step(format!("the model's server failed ({cause}); trying again in {:.1} s", wait.as_secs_f64()));
            std::thread::sleep(wait);
            tries += 1;
        }
    }

    async fn once(&self, route: &str, headers: &[(&str, &str)], body: &Value) -> Result<Result<Value, Fault>, Passing> {
        let mut url = self.address.base.clone();
        url.set_path(&format!("{}/{route}", self.address.base.path()));
        let mut request = self.client.post(url).header("content-type", "application/json").body(body.to_string());
        request = match (&self.address.key, self.wire) {
            (Some(key), Wire::Anthropic) => request.header("x-api-key", key),
            (Some(key), Wire::Openai) => request.bearer_auth(key),
            (None, _) => request,
        };
        if route.starts_with("messages") {
            request = request.header("anthropic-version", "2023-06-01");
        }
        request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let cut = |error: reqwest::Error| Passing(format!("{:#}", anyhow::Error::from(error.without_url())), None);
        let (mut response, mut bytes) = (request.send().await.map_err(cut)?, Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(cut)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MOST_BYTES {
                return Err(Passing(format!("its answer is longer than {} MiB", MOST_BYTES >> 20), None));
            }
        }
        // Servers quote a key that they do not know.
        let mut text = String::from_utf8_lossy(&bytes).into_owned();
        if let Some(key) = self.key() {
            // Written out again, so that no escape hides it.
            text = serde_json::from_str::<Value>(&text).map_or(text, |value| value.to_string()).replace(key, "[key]");
        }
        self.sorted(response.status().as_u16(), response.headers(), &text)
    }

    fn sorted(&self, status: u16, headers: &HeaderMap, text: &str) -> Result<Result<Value, Fault>, Passing> {
        let value = serde_json::from_str::<Value>(text).unwrap_or_default();
        // One provider wraps its errors in a list.
        let value = if value[0]["error"].is_object() { value[0].clone() } else { value };
        let is_success = (200..300).contains(&status);
        if is_success && value.is_object() && value["error"].is_null() {
            return Ok(Ok(value));
        }
        let words =
            [&value["error"]["message"], &value["error"], &value["message"]].into_iter().find_map(Value::as_str);
        let words = shortened(words.unwrap_or(text), 400).split_whitespace().collect::<Vec<_>>().join(" ");
        let cause =
            format!("{status}, {}{words}", if is_success && !value.is_object() { "but not JSON: " } else { "" });
        let is_too_long = pattern!(
            r"(?i)context[ _](length|size|window|limit)|(prompt|input) is too long|maximum (model|context|prompt) length|input token count|too many (input )?tokens"
        );
        let lacks_tools = pattern!(r"(?i)tools param requires|does not support tools|tool.call.parser");
        let denied = |hint: String| Ok(Err(Fault::Denied(cause.clone(), hint)));
        let told = headers.get("x-should-retry").and_then(|value| value.to_str().ok());
        match status {
            401 | 403 => denied(format!("check {}", self.address.key_variable)),
            300..400 | 404 | 405 => denied("check --model and --base-url".to_owned()),
            402 => denied("check the account's credit".to_owned()),
            429 if text.contains("insufficient_quota") => denied("check the account's credit".to_owned()),
            413 if pattern!(r"(?i)rate.limit|per minute").is_match(text) || !value.is_object() => {
                Ok(Err(Fault::Outage(cause)))
            }
            413 => Ok(Err(Fault::Overflow(cause))),
            _ if status != 429 && value.is_object() && is_too_long.is_match(text) => Ok(Err(Fault::Overflow(cause))),
            _ if lacks_tools.is_match(text) => Ok(Err(Fault::Refused(cause))),
            400..500 if !matches!(status, 408 | 409 | 429) && told != Some("true") => Ok(Err(Fault::Refused(cause))),
            _ if told == Some("false") => Ok(Err(Fault::Outage(cause))),
            _ => Err(Passing(cause, asked_wait(headers))),
        }
    }
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    let until = |date: &str| {
        let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok()?;
        Some(then.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
    };
    let precise = header("retry-after-ms").and_then(|text| seconds(text, 0.001));
    precise.or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_as_milliseconds_seconds_or_a_date() {
        let wait = |name: &'static str, value: &str| {
            asked_wait(&HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]))
        };
        assert_eq!(wait("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert_eq!(wait("retry-after", "7"), Some(Duration::from_secs(7)));
        assert_eq!(wait("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), Some(Duration::ZERO));
        assert!(wait("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > LONGEST_WAIT);
        assert_eq!([wait("retry-after", "-1"), wait("retry-after", "soon")], [None, None]);
    }
}
