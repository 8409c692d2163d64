//! Asks a model for replies, with the user's settings.

use std::sync::atomic::AtomicBool;

use anyhow::Result;
use serde_json::{Value, json};

use super::endpoint::{Answer, Endpoint};
use super::fault::Fault;
use super::options::{Options, Settings, WireFormat};
use super::request::{Request, Tool};
use super::route::Route;
use super::{anthropic, openai};
use crate::record::{Message, Role, StopReason};

/// A client for one model on one server. Threads can share it.
pub struct Model {
    pub settings: Settings,
    endpoint: Endpoint,
    /// The server has refused to enforce a schema. We remember that, so as not to be refused on every request.
    pub(super) refuses_schemas: AtomicBool,
}

impl Model {
    /// The model that the options name, if they name one. Nothing is sent yet.
    pub fn from_options(options: &Options) -> Result<Option<Self>> {
        let Some(name) = &options.model else { return Ok(None) };
        let settings = options.settings(name)?;
        let endpoint = Endpoint::new(options, settings.wire)?;
        Ok(Some(Self { settings, endpoint, refuses_schemas: AtomicBool::new(false) }))
    }

    /// Whether the API key occurs in these bytes.
    pub fn key_occurs_in(&self, bytes: &[u8]) -> bool {
        self.endpoint.secret_key().is_some_and(|key| String::from_utf8_lossy(bytes).contains(key))
    }

    /// A tool as this model's server is told of it.
    pub fn tool_definition(&self, tool: &Tool) -> Value {
        match self.settings.wire {
            WireFormat::Openai => openai::tool_definition(tool),
            WireFormat::Anthropic => anthropic::tool_definition(tool),
        }
    }

    /// Asks for the next reply in a conversation of ours.
    pub fn complete(&self, request: &Request) -> Answer<Message> {
        let mut answer = match self.settings.wire {
            WireFormat::Openai => self.send(Route::Chat, &[], openai::request_body(request)),
            WireFormat::Anthropic => self.send(Route::Messages, &[], anthropic::request_body(request)),
        };
        if let Ok(reply) = &mut answer.result {
            for (index, call) in reply.tool_calls.iter_mut().enumerate() {
                // Some servers give a call no id, and its result needs one.
                if call.id.is_empty() {
                    call.id = format!("call_{}_{index}", request.messages.len());
                }
            }
        }
        answer
    }

    /// Sends a request in any format, with our settings in place of its own.
    pub fn send(&self, route: Route, headers: &[(&str, &str)], mut body: Value) -> Answer<Message> {
        self.apply_settings(route, &mut body);
        self.endpoint.post(route.path(), headers, &body, |raw| self.parse_reply(route, raw))
    }

    fn apply_settings(&self, route: Route, body: &mut Value) {
        let settings = &self.settings;
        body["model"] = json!(settings.name);
        if let Some(temperature) = settings.temperature {
            body["temperature"] = json!(temperature);
        }
        if let Some(max_tokens) = settings.max_tokens
            && let Some(fields) = body.as_object_mut()
        {
            fields.retain(|field, _| !["max_tokens", "max_completion_tokens"].contains(&field.as_str()));
            body[self.max_tokens_field(route)] = json!(max_tokens);
        }
        for (field, value) in &settings.fields {
            match (body[field].as_object_mut(), value.as_object()) {
                (Some(existing), Some(added)) => existing.extend(added.clone()),
                _ => body[field] = value.clone(),
            }
        }
    }

    fn max_tokens_field(&self, route: Route) -> &'static str {
        match route {
            Route::Responses => "max_output_tokens",
            // OpenAI's newer models refuse the older name, and some other servers know no other.
            Route::Chat if self.endpoint.address.is_providers_own => "max_completion_tokens",
            Route::Chat | Route::Messages => "max_tokens",
        }
    }

    /// The reply with its cost, or why the request should be tried again.
    fn parse_reply(&self, route: Route, raw: Value) -> Result<Message, String> {
        let mut reply = route.parse_reply(raw)?;
        let usage = reply.usage.get_or_insert_default();
        if let Some(price) = self.settings.price {
            usage.cost = Some(price.cost_of(usage));
        }
        let says_nothing = reply.tool_calls.is_empty() && reply.content.is_empty() && reply.reasoning.is_empty();
        // A model that chooses to say nothing still spends a token on ending its turn, so this is the server's failure.
        if says_nothing && usage.output_tokens == 0 && reply.stop == Some(StopReason::Finished) {
            return Err("its reply is empty".to_owned());
        }
        Ok(reply)
    }

    /// Finds out whose fault a failure is, by sending a trivial request.
    ///
    /// If the server accepts that one, the failed request's content was to blame: a solver must not be able to provoke
    /// an error and have it pass for an outage. If the server does not, no solver is to blame.
    pub fn diagnose(&self, fault: Fault) -> Fault {
        let cause = match fault {
            Fault::Refused(cause) | Fault::Denied { cause, .. } => cause,
            Fault::Outage(cause) if cause.is_internal_error => cause,
            fault => return fault,
        };
        let messages = [Message::new(Role::User, "Reply with one word: ready.")];
        match self.complete(&Request { messages: &messages, tools: &[], schema: None }).result {
            Ok(_) => Fault::Refused(cause),
            Err(Fault::Refused(cause) | Fault::ContextOverflow(cause)) => {
                Fault::Denied { cause, hint: "check the account and the model's options".to_owned() }
            }
            Err(fault) => fault,
        }
    }

    /// Passes a request on to Anthropic's route for counting tokens.
    pub fn count_tokens(&self, mut body: Value) -> Answer<Value> {
        body["model"] = json!(self.settings.name);
        self.endpoint.post("messages/count_tokens", &[], &body, Ok)
    }
}
