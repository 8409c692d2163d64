//! Decides who may use the server: anyone with the token or, if there is none, only local programs.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use base64::Engine;

use super::refusal::Refusal;
use crate::error::bad_input;
use crate::record::Digest;
use crate::text::pattern;

const TOKEN_VARIABLE: &str = "AURAFORGE_TOKEN";

/// The server's token. Only a server that listens on loopback may go without one.
pub fn token_from_environment(host: IpAddr) -> anyhow::Result<Option<String>> {
    let value = std::env::var(TOKEN_VARIABLE).unwrap_or_default();
    let token = value.trim();
    if !token.is_empty() {
        return Ok(Some(token.to_owned()));
    }
    if !host.is_loopback() {
        let cause = format!("anyone who can reach {host} could run commands here");
        return Err(bad_input(cause, format!("put a secret in {TOKEN_VARIABLE}, or leave out --host")));
    }
    Ok(None)
}

/// Refuses a request with these headers unless it may be served.
pub fn check(headers: &HeaderMap, token: Option<&str>) -> Result<(), Refusal> {
    match token {
        None if !is_from_local_program(headers) => {
            Err(Refusal::new(StatusCode::FORBIDDEN, "without a token, only local programs are served"))
        }
        Some(token) if !has_token(headers, token) => {
            Err(Refusal::new(StatusCode::UNAUTHORIZED, "send the server's token, as `Authorization: Bearer TOKEN`"))
        }
        _ => Ok(()),
    }
}

/// A page in the user's browser can reach loopback too. If it uses the address, its `Origin` gives it away.
/// If it uses a name of its own that leads there, its `Host` does.
fn is_from_local_program(headers: &HeaderMap) -> bool {
    // Matches `localhost`, `127.0.0.1:8737` and `[::1]:8737`, for example.
    let loopback_host = pattern!(r"(?i)^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$");
    let host = header_text(headers, header::HOST);
    let origin = header_text(headers, header::ORIGIN);
    host.is_none_or(|host| loopback_host.is_match(host))
        && origin.is_none_or(|origin| origin.strip_prefix("http://") == host)
}

fn has_token(headers: &HeaderMap, token: &str) -> bool {
    // Hashes are compared, so that the time taken says nothing of the token.
    presented_token(headers).is_some_and(|presented| Digest::of(presented.as_bytes()) == Digest::of(token.as_bytes()))
}

fn presented_token(headers: &HeaderMap) -> Option<String> {
    let (scheme, credentials) = header_text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(credentials.trim().to_owned());
    }
    // OpenEnv's client cannot add a header, but it sends the password in its URL as basic authentication.
    let decoded = base64::engine::general_purpose::STANDARD.decode(credentials.trim()).ok()?;
    let user_and_password = String::from_utf8(decoded).ok()?;
    let (_, password) = user_and_password.split_once(':')?;
    Some(password.to_owned())
}

fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
