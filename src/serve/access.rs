//! Who may use the server.

use axum::http::{HeaderMap, StatusCode, header};
use base64::Engine;

use super::queue::Refusal;
use crate::record::Digest;
use crate::text::pattern;

pub fn check(headers: &HeaderMap, token: Option<&str>) -> Result<(), Refusal> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let Some(token) = token else {
        // A page in the user's browser can reach loopback too, by its address or by a name of its own that leads there.
        let is_loopback = pattern!(r"(?i)^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$");
        let is_local = text(header::HOST).is_none_or(|host| is_loopback.is_match(host))
            && text(header::ORIGIN).is_none_or(|origin| origin.strip_prefix("http://") == text(header::HOST));
        return is_local
            .then_some(())
            .ok_or_else(|| Refusal::new(StatusCode::FORBIDDEN, "without a token, only local programs are served"));
    };
    let given = text(header::AUTHORIZATION).and_then(|value| value.split_once(' ')).and_then(|(scheme, secret)| {
        if scheme.eq_ignore_ascii_case("bearer") {
            return Some(secret.trim().to_owned());
        }
        // OpenEnv's client sends no header of ours, but takes a password in its URL.
        let pair = String::from_utf8(base64::engine::general_purpose::STANDARD.decode(secret.trim()).ok()?).ok()?;
        Some(pair.split_once(':')?.1.to_owned())
    });
    // Hashes are compared, so that the time taken says nothing of the token.
    match given.is_some_and(|given| Digest::of(given.as_bytes()) == Digest::of(token.as_bytes())) {
        true => Ok(()),
        false => {
            Err(Refusal::new(StatusCode::UNAUTHORIZED, "send the server's token, as `Authorization: Bearer TOKEN`"))
        }
    }
}
