//! Tells from a server's HTTP response whether a request worked, may work later, or has failed for good.
//!
//! Providers share no error codes, so this file reads their words. No other file does.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::fault::{Cause, Fault};
use crate::text::{pattern, shortened};

/// A server that asks for a longer pause than this is down, as far as one run goes.
pub const MAX_PAUSE: Duration = Duration::from_secs(600);
const MAX_MESSAGE_BYTES: usize = 400;

/// Why one try of a request failed.
pub enum TryError {
    /// Another try may work. `retry_after` is the pause that the server asked for.
    Transient {
        cause: Cause,
        retry_after: Option<Duration>,
    },
    Permanent(Fault),
}

impl TryError {
    pub fn transient(message: String) -> Self {
        Self::Transient { cause: Cause::from_message(message), retry_after: None }
    }
}

/// A response that has been read to its end.
pub struct HttpResponse<'a> {
    pub status: u16,
    pub headers: &'a HeaderMap,
    pub text: &'a str,
}

impl HttpResponse<'_> {
    /// The body of a successful response. `key_variable` is named in the hint if the server rejects the key.
    pub fn parse(&self, key_variable: &str) -> Result<Value, TryError> {
        let mut body = serde_json::from_str::<Value>(self.text).unwrap_or_default();
        // One provider wraps its errors in a list.
        if body[0]["error"].is_object() {
            body = body[0].take();
        }
        if self.has_success_status() && body.is_object() && body["error"].is_null() {
            return Ok(body);
        }
        Err(self.classify_error(&body, key_variable))
    }

    fn has_success_status(&self) -> bool {
        (200..300).contains(&self.status)
    }

    fn classify_error(&self, body: &Value, key_variable: &str) -> TryError {
        let says_context_is_full = pattern!(
            r"(?i)context[ _](length|size|window|limit)|(prompt|input) is too long|maximum (model|context|prompt) length|input token count|too many (input )?tokens"
        );
        let says_tools_are_unsupported = pattern!(r"(?i)tools param requires|does not support tools|tool.call.parser");
        let says_rate_limit = pattern!(r"(?i)rate.limit|per minute");

        let text = self.text;
        let cause = self.cause(body);
        let should_retry = header(self.headers, "x-should-retry");
        // A timeout, a conflict and a rate limit all pass with time.
        let is_worth_retrying = matches!(self.status, 408 | 409 | 429) || should_retry == Some("true");
        let denied = |cause, hint: &str| Fault::Denied { cause, hint: hint.to_owned() };
        let fault = match self.status {
            401 | 403 => denied(cause, &format!("check {key_variable}")),
            300..400 | 404 | 405 => denied(cause, "check --model and --base-url"),
            402 => denied(cause, "check the account's credit"),
            429 if text.contains("insufficient_quota") => denied(cause, "check the account's credit"),
            413 if says_rate_limit.is_match(text) || !body.is_object() => Fault::Outage(cause),
            413 => Fault::ContextOverflow(cause),
            _ if self.status != 429 && body.is_object() && says_context_is_full.is_match(text) => {
                Fault::ContextOverflow(cause)
            }
            _ if says_tools_are_unsupported.is_match(text) => Fault::Refused(cause),
            400..500 if !is_worth_retrying => Fault::Refused(cause),
            _ if should_retry == Some("false") => Fault::Outage(cause),
            _ => return TryError::Transient { cause, retry_after: retry_after(self.headers) },
        };
        TryError::Permanent(fault)
    }

    /// The status and the server's own explanation, on one line.
    fn cause(&self, body: &Value) -> Cause {
        let usual_places = [&body["error"]["message"], &body["error"], &body["message"]];
        let explanation = usual_places.into_iter().find_map(Value::as_str).unwrap_or(self.text);
        let explanation = shortened(explanation, MAX_MESSAGE_BYTES).split_whitespace().collect::<Vec<_>>().join(" ");
        let remark = if self.has_success_status() && !body.is_object() { "but not JSON: " } else { "" };
        Cause {
            message: format!("{}, {remark}{explanation}", self.status),
            is_internal_error: self.status == 500,
            is_about_tools: pattern!("(?i)tool|function").is_match(&explanation),
            is_about_content: pattern!(r"(?i)content.(policy|filter)|invalid_prompt|flagged").is_match(&explanation),
            is_about_max_tokens: explanation.contains("max_tokens"),
        }
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The pause that the server asks for before the next try.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Some(milliseconds) = header(headers, "retry-after-ms")
        && let Some(pause) = parse_duration(milliseconds.trim(), 0.001)
    {
        return Some(pause);
    }
    let seconds_or_date = header(headers, "retry-after")?.trim();
    parse_duration(seconds_or_date, 1.0).or_else(|| time_until(seconds_or_date))
}

fn parse_duration(number: &str, seconds_per_unit: f64) -> Option<Duration> {
    let number: f64 = number.parse().ok()?;
    Duration::try_from_secs_f64(number * seconds_per_unit).ok()
}

/// Zero for a date in the past.
fn time_until(http_date: &str) -> Option<Duration> {
    let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(http_date).ok()?;
    Some(then.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_as_milliseconds_seconds_or_a_date() {
        let wait = |name: &'static str, value: &str| {
            retry_after(&HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]))
        };
        assert_eq!(wait("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert_eq!(wait("retry-after", "7"), Some(Duration::from_secs(7)));
        assert_eq!(wait("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), Some(Duration::ZERO));
        assert!(wait("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > MAX_PAUSE);
        assert_eq!([wait("retry-after", "-1"), wait("retry-after", "soon")], [None, None]);
    }
}
