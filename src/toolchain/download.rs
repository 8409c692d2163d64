//! Downloads a response of bounded size, and tries again after a failure that may pass.

use std::time::Duration;

use backon::BlockingRetryable;
use reqwest::StatusCode;
use url::Url;

use super::network::{Network, with_network_slot};

const RETRY_PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];

/// Why a download failed.
#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    /// `explanation` is the start of the answer's body.
    #[error("the server answered {status}")]
    Refused { status: StatusCode, explanation: String },
    /// Holds the limit, in bytes.
    #[error("it is larger than the limit of {} MiB", .0 >> 20)]
    TooLarge(usize),
    /// No answer came, or the connection broke during it.
    #[error("{0}")]
    Unreachable(String),
}

fn is_worth_retrying(error: &DownloadError) -> bool {
    match error {
        DownloadError::Refused { status, .. } => status.is_server_error() || *status == StatusCode::TOO_MANY_REQUESTS,
        DownloadError::Unreachable(_) => true,
        DownloadError::TooLarge(_) => false,
    }
}

/// A GET, or with a body a POST of JSON. No network slot is held during the pauses between tries.
pub fn request(
    network: &Network,
    url: &Url,
    json_body: Option<&str>,
    max_bytes: usize,
) -> Result<Vec<u8>, DownloadError> {
    let http = network.http().map_err(|error| DownloadError::Unreachable(format!("{error:#}")))?;
    let try_once = || with_network_slot(|| http.runtime.block_on(fetch(&http.client, url, json_body, max_bytes)));
    try_once.retry(RETRY_PAUSES.into_iter()).when(is_worth_retrying).call()
}

async fn fetch(
    client: &reqwest::Client,
    url: &Url,
    json_body: Option<&str>,
    max_bytes: usize,
) -> Result<Vec<u8>, DownloadError> {
    let request = match json_body {
        Some(body) => client.post(url.clone()).header("content-type", "application/json").body(body.to_owned()),
        None => client.get(url.clone()),
    };
    let mut response = request.send().await.map_err(connection_error)?;
    if !response.status().is_success() {
        let start = response.chunk().await.ok().flatten().unwrap_or_default();
        let explanation = String::from_utf8_lossy(&start).into_owned();
        return Err(DownloadError::Refused { status: response.status(), explanation });
    }
    let stated_length = response.content_length().unwrap_or(0) as usize;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(connection_error)? {
        bytes.extend_from_slice(&chunk);
        if stated_length.max(bytes.len()) > max_bytes {
            return Err(DownloadError::TooLarge(max_bytes));
        }
    }
    Ok(bytes)
}

fn connection_error(error: reqwest::Error) -> DownloadError {
    // The address can hold credentials.
    let error = anyhow::Error::from(error.without_url());
    DownloadError::Unreachable(format!("{error:#}"))
}
