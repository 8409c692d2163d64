//! Picks the wire format that belongs to an HTTP route.

use serde_json::Value;

use super::{anthropic, openai, responses};
use crate::record::Message;

/// An HTTP route on which a server gives replies. Each has a wire format of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// OpenAI's Chat Completions.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Messages,
}

impl Route {
    pub fn from_path(path: &str) -> Option<Self> {
        [Self::Chat, Self::Responses, Self::Messages].into_iter().find(|route| route.path() == path)
    }

    /// The path below the server's base URL.
    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "chat/completions",
            Self::Responses => "responses",
            Self::Messages => "messages",
        }
    }

    /// The messages in a request that an outside agent wrote.
    pub fn parse_conversation(self, body: &Value) -> Vec<Message> {
        match self {
            Self::Chat => openai::parse_conversation(body),
            Self::Responses => responses::parse_conversation(body),
            Self::Messages => anthropic::parse_conversation(body),
        }
    }

    /// A whole reply as server-sent events, for a client that asked for a stream.
    pub fn event_stream(self, raw: &Value) -> String {
        match self {
            Self::Chat => openai::event_stream(raw),
            Self::Responses => responses::event_stream(raw),
            Self::Messages => anthropic::event_stream(raw),
        }
    }

    /// The reply in a server's answer, or why there is none.
    pub(super) fn parse_reply(self, raw: Value) -> Result<Message, String> {
        match self {
            Self::Chat => openai::parse_reply(raw),
            Self::Responses => responses::parse_reply(raw),
            Self::Messages => anthropic::parse_reply(raw),
        }
    }
}
