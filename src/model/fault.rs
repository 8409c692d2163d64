//! The ways in which a request to a model can fail for good.

use crate::error::{bad_input, failure};

/// What went wrong with a request: a message for people, and the facts that callers decide by.
#[derive(Debug, Default)]
pub struct Cause {
    pub message: String,
    /// The server answered 500, which a request's content can provoke.
    pub is_internal_error: bool,
    /// The server speaks of tools or functions, so it may accept the request without them.
    pub is_about_tools: bool,
    /// The provider's content filter objects to the request.
    pub is_about_content: bool,
    /// The server names `max_tokens`, so our setting may be what does not fit the context.
    pub is_about_max_tokens: bool,
}

impl Cause {
    /// A failure that the server did not report itself, such as a broken connection.
    pub(super) fn from_message(message: String) -> Self {
        Self { message, ..Self::default() }
    }
}

/// Why a request got no reply, after any retries.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the conversation no longer fits the model's context: {}", .0.message)]
    ContextOverflow(Cause),
    /// The server objects to something in this request, and would accept others.
    #[error("the model's server refused the request: {}", .0.message)]
    Refused(Cause),
    /// No request will do better until the user changes something.
    #[error("the model's server denied the request: {}", .cause.message)]
    Denied { cause: Cause, hint: String },
    #[error("the model's server failed: {}", .0.message)]
    Outage(Cause),
}

impl Fault {
    /// The fault as an error with a class and a next step.
    pub fn into_error(self) -> anyhow::Error {
        let message = self.to_string();
        match self {
            Self::Denied { hint, .. } => bad_input(message, hint),
            Self::Outage(_) => failure(message, "check the server, then run the same command again"),
            Self::ContextOverflow(_) => bad_input(message, "use a model with a longer context"),
            Self::Refused(_) => bad_input(message, "check the model's options"),
        }
    }
}
