//! Model clients. They know nothing of tasks or sandboxes.

mod anthropic;
mod consult;
pub mod content;
mod endpoint;
pub mod openai;
mod options;
mod responses;

use std::sync::atomic::AtomicBool;

use anyhow::Result;
use serde_json::{Value, json};

pub use consult::{Checked, document_in, schema, with_schema};
use endpoint::Endpoint;
pub use endpoint::{Answer, Fault, MOST_BYTES};
pub use options::{Options, Settings, Tools, Wire, amount};

use crate::record::{Message, Role, Stop};

/// Stands in for an empty reply, which servers refuse to be shown again.
const NOTHING: &str = "(no reply)";

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: Value,
}

pub struct Request<'a> {
    pub messages: &'a [Message],
    pub tools: &'a [Tool],
    pub schema: Option<&'a Value>,
}

/// The ways to ask for a reply.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Chat,
    Responses,
    Messages,
}

impl Route {
    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "chat/completions",
            Self::Responses => "responses",
            Self::Messages => "messages",
        }
    }

    /// The messages of someone else's request.
    pub fn conversation(self, body: &Value) -> Vec<Message> {
        match self {
            Self::Chat => openai::conversation(body),
            Self::Responses => responses::conversation(body),
            Self::Messages => anthropic::conversation(body),
        }
    }

    pub fn events(self, raw: &Value) -> String {
        match self {
            Self::Chat => openai::events(raw),
            Self::Responses => responses::events(raw),
            Self::Messages => anthropic::events(raw),
        }
    }

    fn reply(self, raw: Value) -> Result<Message, String> {
        match self {
            Self::Chat => openai::reply(raw),
            Self::Responses => responses::reply(raw),
            Self::Messages => anthropic::reply(raw),
        }
    }
}

pub struct Model {
    pub settings: Settings,
    endpoint: Endpoint,
    /// Learnt from a refusal, so that it is met only once.
    lacks_schemas: AtomicBool,
}

impl Model {
    /// The model that the options name, if they name one. Nothing is sent yet.
    pub fn of(options: &Options) -> Result<Option<Self>> {
        let Some(name) = &options.model else { return Ok(None) };
        let settings = options.settings(name)?;
        Ok(Some(Self { endpoint: Endpoint::new(options, settings.wire)?, settings, lacks_schemas: false.into() }))
    }

    pub fn holds_key(&self, bytes: &[u8]) -> bool {
        self.endpoint.key().is_some_and(|key| String::from_utf8_lossy(bytes).contains(key))
    }

    pub fn described(&self, tool: &Tool) -> Value {
        if self.settings.wire == Wire::Openai { openai::tool(tool) } else { anthropic::tool(tool) }
    }

    pub fn complete(&self, request: &Request) -> Answer<Message> {
        let mut answer = match self.settings.wire {
            Wire::Openai => self.send(Route::Chat, &[], openai::request(request)),
            Wire::Anthropic => self.send(Route::Messages, &[], anthropic::request(request)),
        };
        // Some servers give a call no id, and its result needs one.
        let calls = answer.result.iter_mut().flat_map(|reply| &mut reply.tool_calls).enumerate();
        calls
            .filter(|(_, call)| call.id.is_empty())
            .for_each(|(index, call)| call.id = format!("call_{}_{index}", request.messages.len()));
        answer
    }

    /// Sends a request in any format, with our settings in place of its own.
    pub fn send(&self, route: Route, headers: &[(&str, &str)], mut body: Value) -> Answer<Message> {
        let Settings { name, temperature, max_tokens, fields, price, .. } = &self.settings;
        body["model"] = json!(name);
        temperature.iter().for_each(|temperature| body["temperature"] = json!(temperature));
        if let (Some(most), Some(fields)) = (max_tokens, body.as_object_mut()) {
            fields.retain(|field, _| !["max_tokens", "max_completion_tokens"].contains(&field.as_str()));
            let field = match route {
                Route::Responses => "max_output_tokens",
                // OpenAI's newer models refuse the older name, and some other servers know no other.
                Route::Chat if self.endpoint.address.is_providers_own => "max_completion_tokens",
                _ => "max_tokens",
            };
            body[field] = json!(most);
        }
        for (field, value) in fields {
            match (body[field].as_object_mut(), value.as_object()) {
                (Some(own), Some(more)) => own.extend(more.clone()),
                _ => body[field] = value.clone(),
            }
        }
        self.endpoint.post(route.path(), headers, &body, |raw| {
            let mut reply = route.reply(raw)?;
            let usage = reply.usage.get_or_insert_default();
            usage.cost = price.map(|price| price.of(usage)).or(usage.cost);
            // A model that chooses to say nothing still spends a token on ending its turn.
            let is_void = usage.output_tokens == 0 && reply.stop == Some(Stop::Finished) && reply.tool_calls.is_empty();
            if is_void && reply.content.is_empty() && reply.reasoning.is_empty() {
                Err("its reply is empty".to_owned())
            } else {
                Ok(reply)
            }
        })
    }

    /// Whose fault a failure is. If the server takes a trivial request, it was what the failed one held: a solver must
    /// not be able to provoke an error and have it pass for an outage. If it does not, no solver is to blame.
    pub fn blame(&self, fault: Fault) -> Fault {
        let cause = match fault {
            Fault::Refused(cause) | Fault::Denied(cause, _) => cause,
            Fault::Outage(cause) if cause.starts_with("500,") => cause,
            fault => return fault,
        };
        let messages = [Message::new(Role::User, "Reply with one word: ready.")];
        match self.complete(&Request { messages: &messages, tools: &[], schema: None }).result {
            Ok(_) => Fault::Refused(cause),
            Err(Fault::Refused(cause) | Fault::Overflow(cause)) => {
                Fault::Denied(cause, "check the account and the model's options".to_owned())
            }
            Err(fault) => fault,
        }
    }

    pub fn count_tokens(&self, mut body: Value) -> Answer<Value> {
        body["model"] = json!(self.settings.name);
        self.endpoint.post("messages/count_tokens", &[], &body, Ok)
    }
}
