//! Sends one request to a model's server, and retries it while its failure may pass.
//!
//! The API key is added here, and removed here from whatever the server sends back.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use backon::{ExponentialBuilder, Retryable};
use serde_json::Value;

use super::address::Address;
use super::fault::Fault;
use super::http_response::{HttpResponse, MAX_PAUSE, TryError};
use super::options::{Options, WireFormat};
use crate::progress;
use crate::text::pattern;
use crate::toolchain::http_client;

/// The largest request or response that we hold in memory.
pub const MAX_BODY_BYTES: usize = 32 << 20;
/// A shorter key is a placeholder for a local server, and may well be an ordinary word.
const MIN_SECRET_KEY_BYTES: usize = 12;
/// Where the server asks for no pause, ours doubles from the first of these to the second.
const MIN_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(64);

/// How a request ended, after any retries.
pub struct Answer<T> {
    pub result: Result<T, Fault>,
    /// The time spent on tries that failed, and on the pauses after them.
    pub lost_time: Duration,
}

/// The HTTP client for one model's server.
pub struct Endpoint {
    pub address: Address,
    wire: WireFormat,
    max_retries: u32,
    runtime: tokio::runtime::Runtime,
    client: reqwest::Client,
}

impl Endpoint {
    pub fn new(options: &Options, wire: WireFormat) -> Result<Self> {
        let address = Address::resolve(options, wire)?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        // A redirect would carry the key to another server.
        let mut builder = http_client().redirect(reqwest::redirect::Policy::none());
        let loopback_host = pattern!(r"^(localhost|127(\.\d+){3}|\[::1\])$");
        if loopback_host.is_match(address.base.host_str().unwrap_or_default()) {
            builder = builder.no_proxy();
        }
        let timeout = Duration::from_secs(options.request_timeout);
        let client = builder.timeout(timeout).build().context("cannot set up HTTPS")?;
        Ok(Self { address, wire, max_retries: options.retries, runtime, client })
    }

    /// The API key, unless it is only a placeholder.
    pub fn secret_key(&self) -> Option<&str> {
        self.address.key.as_deref().filter(|key| key.len() >= MIN_SECRET_KEY_BYTES)
    }

    /// Posts `body`, and hands the server's answer to `parse`. An answer that `parse` rejects is retried too.
    pub fn post<T>(
        &self,
        route: &str,
        headers: &[(&str, &str)],
        body: &Value,
        parse: impl Fn(Value) -> Result<T, String>,
    ) -> Answer<T> {
        let started = Instant::now();
        let time_before_last_try = Cell::new(Duration::ZERO);
        let try_once = || async {
            time_before_last_try.set(started.elapsed());
            let answer = self.post_once(route, headers, body).await?;
            parse(answer).map_err(TryError::transient)
        };
        let backoff = ExponentialBuilder::new()
            .with_min_delay(MIN_BACKOFF)
            .with_max_delay(MAX_BACKOFF)
            .with_max_times(self.max_retries as usize);
        let retrying =
            try_once.retry(backoff).sleep(tokio::time::sleep).adjust(pause_before_retry).notify(announce_retry);
        match self.runtime.block_on(retrying) {
            Ok(reply) => Answer { result: Ok(reply), lost_time: time_before_last_try.get() },
            Err(TryError::Permanent(fault)) => Answer { result: Err(fault), lost_time: time_before_last_try.get() },
            Err(TryError::Transient { cause, .. }) => {
                Answer { result: Err(Fault::Outage(cause)), lost_time: started.elapsed() }
            }
        }
    }

    async fn post_once(&self, route: &str, headers: &[(&str, &str)], body: &Value) -> Result<Value, TryError> {
        let mut response = self.build_request(route, headers, body).send().await.map_err(connection_error)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(connection_error)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_BODY_BYTES {
                return Err(TryError::transient(format!("its answer is longer than {} MiB", MAX_BODY_BYTES >> 20)));
            }
        }
        let text = self.redact_key(String::from_utf8_lossy(&bytes).into_owned());
        let response = HttpResponse { status: response.status().as_u16(), headers: response.headers(), text: &text };
        response.parse(&self.address.key_variable)
    }

    fn build_request(&self, route: &str, headers: &[(&str, &str)], body: &Value) -> reqwest::RequestBuilder {
        let mut url = self.address.base.clone();
        url.set_path(&format!("{}/{route}", self.address.base.path()));
        let mut request = self.client.post(url).header("content-type", "application/json").body(body.to_string());
        if let Some(key) = &self.address.key {
            request = match self.wire {
                WireFormat::Anthropic => request.header("x-api-key", key),
                WireFormat::Openai => request.bearer_auth(key),
            };
        }
        if route.starts_with("messages") {
            request = request.header("anthropic-version", "2023-06-01");
        }
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        request
    }

    /// Servers quote a key that they do not know.
    fn redact_key(&self, text: String) -> String {
        let Some(key) = self.secret_key() else { return text };
        // JSON is written out again, so that no escape sequence hides the key.
        let normalized = match serde_json::from_str::<Value>(&text) {
            Ok(value) => value.to_string(),
            Err(_) => text,
        };
        normalized.replace(key, "[key]")
    }
}

fn connection_error(error: reqwest::Error) -> TryError {
    TryError::transient(format!("{:#}", anyhow::Error::from(error.without_url())))
}

/// How long to pause before the next try, or `None` to give up. `backoff` is `None` once the retries are used up.
fn pause_before_retry(error: &TryError, backoff: Option<Duration>) -> Option<Duration> {
    let TryError::Transient { retry_after, .. } = error else { return None };
    // Attempts that failed together must not all come back together.
    let jittered = backoff?.mul_f64(rand::random_range(0.75..1.0));
    let pause = retry_after.unwrap_or(jittered);
    if pause > MAX_PAUSE { None } else { Some(pause) }
}

fn announce_retry(error: &TryError, pause: Duration) {
    if let TryError::Transient { cause, .. } = error {
        let seconds = pause.as_secs_f64();
        progress::step(format!("the model's server failed ({}); trying again in {seconds:.1} s", cause.message));
    }
}
