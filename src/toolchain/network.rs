//! One HTTP client, which trusts the system's certificates and follows its proxy settings.

use std::path::PathBuf;
use std::sync::{Condvar, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use url::Url;

use super::Toolchain;

#[derive(Default)]
pub(super) struct Network(OnceLock<(tokio::runtime::Runtime, reqwest::Client)>);

impl Network {
    /// Started on first use, so that offline commands pay nothing for it.
    pub(super) fn start(&self) -> Result<&(tokio::runtime::Runtime, reqwest::Client)> {
        if let Some(started) = self.0.get() {
            return Ok(started);
        }
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        let client = http_client()
            .read_timeout(Duration::from_secs(120))
            .build()
            .context("cannot set up HTTPS; are the system's CA certificates installed?")?;
        Ok(self.0.get_or_init(|| (runtime, client)))
    }
}

pub fn http_client() -> reqwest::ClientBuilder {
    #[allow(deprecated, reason = "the other provider takes minutes to compile")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("auraforge/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(20))
}

/// How many connections one package client may open.
pub const MOST_CONNECTIONS: usize = 8;

/// Runs a request or a package client. However many jobs there are, only a few of these go at once.
pub fn politely<T>(ask: impl FnOnce() -> T) -> T {
    static FREE: (Mutex<usize>, Condvar) = (Mutex::new(4), Condvar::new());
    struct Turn;
    impl Drop for Turn {
        fn drop(&mut self) {
            *FREE.0.lock().expect("no holder panics") += 1;
            FREE.1.notify_one();
        }
    }
    *FREE.1.wait_while(FREE.0.lock().expect("no holder panics"), |free| *free == 0).expect("no holder panics") -= 1;
    let _turn = Turn;
    ask()
}

#[derive(Debug, thiserror::Error)]
pub enum Download {
    #[error("the server answered {0}")]
    Refused(reqwest::StatusCode),
    #[error("it is larger than the limit of {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("{0}")]
    Unreachable(String),
}

impl Toolchain {
    pub fn download(&self, url: &Url, limit: usize) -> Result<Vec<u8>, Download> {
        self.request(url, None, limit)
    }

    /// With a body, it is a POST of JSON.
    pub fn request(&self, url: &Url, body: Option<&str>, limit: usize) -> Result<Vec<u8>, Download> {
        let (runtime, client) = self.network.start().map_err(|error| Download::Unreachable(format!("{error:#}")))?;
        let mut pauses = [1, 3].into_iter();
        loop {
            let result = politely(|| runtime.block_on(fetch(client, url, body, limit)));
            let may_pass = match &result {
                Err(Download::Refused(status)) => status.is_server_error() || status.as_u16() == 429,
                Err(Download::Unreachable(_)) => true,
                _ => false,
            };
            match pauses.next().filter(|_| may_pass) {
                Some(seconds) => std::thread::sleep(Duration::from_secs(seconds)),
                None => return result,
            }
        }
    }
}

async fn fetch(client: &reqwest::Client, url: &Url, body: Option<&str>, limit: usize) -> Result<Vec<u8>, Download> {
    // The address can hold credentials.
    let unreachable =
        |error: reqwest::Error| Download::Unreachable(format!("{:#}", anyhow::Error::from(error.without_url())));
    let request = match body {
        Some(body) => client.post(url.clone()).header("content-type", "application/json").body(body.to_owned()),
        None => client.get(url.clone()),
    };
    let mut response = request.send().await.map_err(unreachable)?;
    if !response.status().is_success() {
        return Err(Download::Refused(response.status()));
    }
    let (stated, mut bytes) = (response.content_length().unwrap_or(0) as usize, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        bytes.extend_from_slice(&chunk);
        if stated.max(bytes.len()) > limit {
            return Err(Download::TooLarge(limit));
        }
    }
    Ok(bytes)
}

/// The system's CA certificates, for the programs that we bring along.
pub fn certificate_bundle() -> Option<PathBuf> {
    openssl_probe::probe().cert_file
}
