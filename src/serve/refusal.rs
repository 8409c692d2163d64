//! The error with which the server turns a request down.

use axum::http::StatusCode;

use crate::error::describe;
use crate::progress;

/// Why a request was turned down, in words that the client may see.
pub struct Refusal {
    pub status: StatusCode,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    /// For a request that is well-formed JSON and makes no sense.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    /// For a failure on our side. The cause may name a hidden test or a path, so it goes only to the operator's log.
    pub fn internal(cause: impl Into<anyhow::Error>) -> Self {
        progress::say(&format!("error: {}", describe(&cause.into())));
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed; its log has the cause")
    }

    /// Whether the server has no room just now, so that the same request may work later.
    pub fn is_at_capacity(&self) -> bool {
        matches!(self.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
    }

    pub fn openenv_code(&self) -> &'static str {
        match self.status {
            _ if self.is_at_capacity() => "CAPACITY_REACHED",
            StatusCode::BAD_REQUEST => "INVALID_JSON",
            StatusCode::GONE | StatusCode::CONFLICT => "SESSION_ERROR",
            StatusCode::INTERNAL_SERVER_ERROR => "EXECUTION_ERROR",
            _ => "VALIDATION_ERROR",
        }
    }
}
