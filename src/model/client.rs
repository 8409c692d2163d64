//! Asks a model for replies, with the user's settings.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::endpoint::{Endpoint, Post};
use super::fault::{Fault, Remedy};
use super::openai;
use super::options::{Api, Options, Settings, WireFormat};
use super::provider::Provider;
use super::request::{Request, Tool};
use super::request_settings::{CHAT_ONLY_FIELDS, RequestSettings};
use super::route::Route;
use super::stream::Listener;
use crate::progress;
use crate::record::{Message, Role, StopReason, Usage};

/// A client for one model on one server. Threads can share it.
pub struct Model {
    pub settings: Settings,
    endpoint: Endpoint,
    /// What the server has asked us to change. We remember it, so as not to be rejected on every request.
    remedies: Mutex<BTreeSet<Remedy>>,
    /// The server has declined to enforce a schema.
    pub(super) rejects_schemas: AtomicBool,
    given_warnings: Mutex<BTreeSet<String>>,
    /// What all requests so far have taken.
    pub(super) total_usage: Mutex<Usage>,
    /// The limit on the cost of all requests together, in dollars.
    pub max_total_cost: Option<f64>,
}

/// How a request ended, after any retries.
pub struct Answer<T> {
    pub result: Result<T, Fault>,
    /// The time spent on tries that failed, and on the pauses after them.
    pub lost_time: Duration,
    /// What those tries took.
    pub lost_usage: Usage,
}

/// Whose fault a failure is, and what it took to find out.
pub struct Diagnosis {
    pub fault: Fault,
    pub usage: Usage,
}

impl Model {
    /// The model that the options name, if they name one. Nothing is sent yet.
    pub fn from_options(options: &Options) -> Result<Option<Self>> {
        let Some(name) = &options.model else { return Ok(None) };
        let settings = options.settings(name)?;
        let endpoint = Endpoint::new(options, settings.wire)?;
        Ok(Some(Self {
            settings,
            endpoint,
            remedies: Mutex::default(),
            rejects_schemas: AtomicBool::new(false),
            given_warnings: Mutex::default(),
            total_usage: Mutex::default(),
            max_total_cost: None,
        }))
    }

    pub(super) fn provider(&self) -> Option<Provider> {
        self.endpoint.address.provider
    }

    pub fn max_retries(&self) -> u32 {
        self.endpoint.max_retries
    }

    /// Whether the API key occurs in these bytes.
    pub fn key_occurs_in(&self, bytes: &[u8]) -> bool {
        self.endpoint.secret_key().is_some_and(|key| String::from_utf8_lossy(bytes).contains(key))
    }

    /// Says a thing about the model once, however many attempts find it out.
    pub fn warn_once(&self, warning: &str) {
        if self.given_warnings.lock().expect("no holder panics").insert(warning.to_owned()) {
            progress::say(&format!("warning: {warning}"));
        }
    }

    fn remedies(&self) -> BTreeSet<Remedy> {
        self.remedies.lock().expect("no holder panics").clone()
    }

    /// The route that our own requests take.
    pub fn route(&self) -> Route {
        match (self.settings.wire, self.settings.api) {
            (WireFormat::Anthropic, _) => Route::Messages,
            (_, Api::Chat) => Route::Chat,
            (_, Api::Responses) => Route::Responses,
            (_, Api::Auto) if self.prefers_responses() => Route::Responses,
            (_, Api::Auto) => Route::Chat,
        }
    }

    /// OpenAI's models keep their reasoning between steps only in the Responses format.
    fn prefers_responses(&self) -> bool {
        let serves_openais_models = matches!(self.provider(), Some(Provider::Openai | Provider::Azure));
        let has_chat_option = CHAT_ONLY_FIELDS.iter().any(|field| self.settings.fields.contains_key(*field));
        let is_usual_route = serves_openais_models && !has_chat_option && !self.endpoint.address.names_a_deployment();
        is_usual_route || self.remedies().contains(&Remedy::UseResponses)
    }

    /// A tool as this model's server is told of it.
    pub fn tool_definition(&self, tool: &Tool) -> Value {
        self.route().tool_definition(tool)
    }

    /// Asks for the next reply in a conversation of ours.
    pub fn complete(&self, request: &Request) -> Answer<Message> {
        let mut answer = self.with_remedies(|remedies| {
            let route = self.route();
            self.send_once(route, &[], route.request_body(request), None, remedies)
        });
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

    /// Sends someone else's request, with our settings in place of its own.
    pub fn send(
        &self,
        route: Route,
        headers: &[(&str, &str)],
        body: Value,
        listener: &dyn Listener,
    ) -> Answer<Message> {
        self.with_remedies(|remedies| self.send_once(route, headers, body.clone(), Some(listener), remedies))
    }

    /// Sends a request, and again after each new change that the server asks for.
    fn with_remedies(&self, send: impl Fn(&BTreeSet<Remedy>) -> Answer<Message>) -> Answer<Message> {
        let mut lost_time = Duration::ZERO;
        let mut lost_usage = Usage::default();
        loop {
            let applied = self.remedies();
            let answer = send(&applied);
            lost_time += answer.lost_time;
            lost_usage.add(&answer.lost_usage);
            let Err(Fault::BadRequest(cause)) = &answer.result else {
                return Answer { lost_time, lost_usage, ..answer };
            };
            let Some(remedy) = cause.remedy.filter(|remedy| !applied.contains(remedy)) else {
                return Answer { lost_time, lost_usage, ..answer };
            };
            progress::step(format!("changing the request as the model's server asks ({})", cause.message));
            self.remedies.lock().expect("no holder panics").insert(remedy);
        }
    }

    fn send_once(
        &self,
        route: Route,
        headers: &[(&str, &str)],
        body: Value,
        listener: Option<&dyn Listener>,
        remedies: &BTreeSet<Remedy>,
    ) -> Answer<Message> {
        let body = RequestSettings { settings: &self.settings, provider: self.provider(), route, remedies }.apply(body);
        let post = Post { path: route.path(), headers, body: &body, listener };
        let posted = self.endpoint.post(post, |raw| self.parse_reply(route, raw));
        let mut lost_usage = Usage::default();
        for raw in &posted.unused_replies {
            lost_usage.add(&Usage { uncounted_replies: 1, ..self.usage_of_unfinished(route, raw) });
        }
        let mut total_usage = self.total_usage.lock().expect("no holder panics");
        total_usage.add(&lost_usage);
        if let Ok(Message { usage: Some(usage), .. }) = &posted.result {
            total_usage.add(usage);
        }
        Answer { result: posted.result, lost_time: posted.lost_time, lost_usage }
    }

    /// The reply with its cost, or why the request should be tried again.
    fn parse_reply(&self, route: Route, raw: Value) -> Result<Message, String> {
        let reply = route.parse_reply(raw)?;
        let usage = match reply.stop {
            Some(StopReason::Refused) => self.usage_of_unfinished(route, &reply.raw),
            _ => self.usage_of(route, &reply.raw),
        };
        let says_nothing = reply.tool_calls.is_empty() && reply.content.is_empty() && reply.reasoning.is_empty();
        let has_no_excuse = reply.stop == Some(StopReason::Finished) && !openai::lost_malformed_call(&reply.raw);
        // A model that chooses to say nothing still spends a token on ending its turn, so this is the server's failure.
        if says_nothing && usage.output_tokens == 0 && has_no_excuse {
            return Err("its reply is empty".to_owned());
        }
        Ok(Message { usage: Some(usage), ..reply })
    }

    /// Finds out whose fault a failure is, by sending a trivial request.
    ///
    /// If the server accepts that one, the failed request's content was to blame: a solver must not be able to provoke
    /// an error and have it pass for an outage. If the server does not, no solver is to blame.
    pub fn diagnose(&self, fault: Fault) -> Diagnosis {
        let cause = match fault {
            Fault::BadRequest(cause) | Fault::Denied { cause, .. } => cause,
            Fault::Outage(cause) if cause.is_internal_error => cause,
            fault => return Diagnosis { fault, usage: Usage::default() },
        };
        let messages = [Message::new(Role::User, "Reply with one word: ready.")];
        let answer = self.complete(&Request { messages: &messages, tools: &[], schema: None });
        let mut usage = answer.lost_usage;
        let fault = match answer.result {
            Ok(reply) => {
                usage.add(&reply.usage.unwrap_or_default());
                Fault::BadRequest(cause)
            }
            Err(Fault::BadRequest(cause) | Fault::Refused(cause) | Fault::ContextOverflow(cause)) => {
                Fault::Denied { cause, hint: "check the account and the model's options".to_owned() }
            }
            Err(fault) => fault,
        };
        Diagnosis { fault, usage }
    }

    /// Passes a request on to Anthropic's route for counting tokens.
    pub fn count_tokens(&self, mut body: Value) -> Answer<Value> {
        body["model"] = json!(self.settings.name);
        let posted =
            self.endpoint.post(Post { path: "messages/count_tokens", headers: &[], body: &body, listener: None }, Ok);
        Answer { result: posted.result, lost_time: posted.lost_time, lost_usage: Usage::default() }
    }
}
