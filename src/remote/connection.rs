//! Sends requests to a server, and waits when it pushes back.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use reqwest::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::error::{bad_input, failure};
use crate::toolchain::http_client;

const TOKEN_VARIABLE: &str = "AURAFORGE_TOKEN";
/// How long one request may take, with its waits for a busy server.
const MAX_WAIT: Duration = Duration::from_secs(3600);
const PAUSE: Duration = Duration::from_secs(1);
const MAX_RECONNECTIONS: u32 = 3;

/// Whether a request may be sent again when it is unknown if it arrived.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Safe,
    Unsafe,
}

pub struct Connection {
    url: Url,
    token: String,
    runtime: tokio::runtime::Runtime,
    client: reqwest::Client,
}

impl Connection {
    pub fn new(url: &str) -> Result<Self> {
        let Some(url) = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme())) else {
            return Err(bad_input("--server takes a URL", "write it as http://HOST:8737"));
        };
        // The server is the user's own, so a proxy for the internet must not get its traffic. It may close an idle
        // connection at any time, and a command that was sent on one could not be repeated, so none is reused.
        let client = http_client().no_proxy().pool_max_idle_per_host(0).timeout(MAX_WAIT).build()?;
        Ok(Self {
            url,
            token: std::env::var(TOKEN_VARIABLE).unwrap_or_default().trim().to_owned(),
            runtime: tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?,
            client,
        })
    }

    pub fn get<T: DeserializeOwned>(&self, route: &[&str]) -> Result<T> {
        self.request(route, None, Repeat::Safe)
    }

    pub fn post<T: DeserializeOwned>(&self, route: &str, body: &Value, repeat: Repeat) -> Result<T> {
        self.request(&[route], Some(body), repeat)
    }

    fn request<T: DeserializeOwned>(&self, route: &[&str], body: Option<&Value>, repeat: Repeat) -> Result<T> {
        let server = self.url.origin().ascii_serialization();
        let started = Instant::now();
        let mut reconnections = 0;
        loop {
            match self.runtime.block_on(self.send(route, body)) {
                Ok((StatusCode::OK, reply)) => {
                    let context = || format!("{server} does not answer as `auraforge serve` of this release does");
                    return serde_json::from_slice(&reply).with_context(context);
                }
                Ok((StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE, _))
                    if started.elapsed() < MAX_WAIT => {}
                Ok((status, reply)) => return Err(refusal(&server, status, &reply)),
                Err(error) if (repeat == Repeat::Safe || error.is_connect()) && reconnections < MAX_RECONNECTIONS => {
                    reconnections += 1;
                }
                Err(error) => {
                    let cause = anyhow::Error::new(error.without_url()).root_cause().to_string();
                    let hint = "check that `auraforge serve` runs there, with a --host that this machine can reach";
                    return Err(failure(format!("no answer from {server}: {cause}"), hint));
                }
            }
            std::thread::sleep(PAUSE);
        }
    }

    async fn send(&self, route: &[&str], body: Option<&Value>) -> reqwest::Result<(StatusCode, Vec<u8>)> {
        let mut url = self.url.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(route);
        let mut request = match body {
            Some(body) => self.client.post(url).header("content-type", "application/json").body(body.to_string()),
            None => self.client.get(url),
        };
        if !self.token.is_empty() {
            request = request.bearer_auth(&self.token);
        }
        let response = request.send().await?;
        Ok((response.status(), response.bytes().await?.to_vec()))
    }
}

fn refusal(server: &str, status: StatusCode, reply: &[u8]) -> anyhow::Error {
    let reply: Value = serde_json::from_slice(reply).unwrap_or_default();
    let cause = format!("{server} answers {status}: {}", reply["error"].as_str().unwrap_or("it gives no reason"));
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            bad_input(cause, format!("put the server's token in {TOKEN_VARIABLE}"))
        }
        StatusCode::NOT_FOUND | StatusCode::PAYLOAD_TOO_LARGE => {
            bad_input(cause, "check --server, and the gym and the selectors that `serve` was started with")
        }
        _ => failure(cause, "the server's own log may say more"),
    }
}
