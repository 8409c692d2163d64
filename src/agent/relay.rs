//! An outside agent's one way out. It holds the key, passes on plain inference alone, and records all of it.

use std::sync::Mutex;
use std::sync::mpsc::Receiver;

use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Episode;
use super::screen::screened;
use super::server::Call;
use crate::error::describe;
use crate::model::content::items;
use crate::model::{Fault, Model, Route};
use crate::record::{Digest, Ending, Message, Role};
use crate::text::{pattern, shortened};

const MOST_NOTED_REFUSALS: usize = 100;
const COUNT_TOKENS: &str = "messages/count_tokens";

pub struct Relay<'a> {
    model: &'a Model,
    /// Each conversation so far, as a fingerprint of each message.
    conversations: Vec<Vec<Digest>>,
    /// What the provider said of the last request, if it refused it. The agent may recover, or give up.
    pub last_fault: Option<Fault>,
    /// The agent gave up on its last request while the provider was failing.
    pub was_left_waiting: bool,
}

impl<'a> Relay<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, conversations: Vec::new(), last_fault: None, was_left_waiting: false }
    }

    /// The episode stays locked while the provider is asked, so that nobody counts that time before we know whose it is.
    pub fn serve(&mut self, calls: Receiver<Call>, episode: &Mutex<&mut Episode>) {
        for call in calls.into_iter().filter(|call| !call.reply.is_closed()) {
            let mut episode = episode.lock().expect("no holder panics");
            let response = self.answer(&call, &mut episode).unwrap_or_else(|why| {
                let noted = &mut episode.trajectory.refused_requests;
                let request = shortened(&format!("{} {}: {why}", call.head.method, call.head.uri), 300);
                noted.extend((noted.len() < MOST_NOTED_REFUSALS).then_some(request));
                problem(StatusCode::FORBIDDEN, &why)
            });
            if let Err(error) = episode.save() {
                episode.trajectory.end(Ending::Failure, describe(&error));
            }
            let _ = call.reply.send(response);
        }
    }

    /// The error is why we refuse.
    fn answer(&mut self, call: &Call, episode: &mut Episode) -> Result<Response, String> {
        let path = call.head.uri.path().trim_start_matches("/v1/").trim_matches('/');
        if (&call.head.method, path) == (&Method::GET, "models") {
            let model = json!({"id": self.model.settings.name, "object": "model", "type": "model"});
            return Ok(document(StatusCode::OK, &json!({"object": "list", "data": [model], "has_more": false})));
        }
        let route = [Route::Chat, Route::Responses, Route::Messages].into_iter().find(|route| route.path() == path);
        if call.head.method != Method::POST
            || call.head.uri.authority().is_some()
            || (route.is_none() && path != COUNT_TOKENS)
        {
            return Err("only requests for inference are relayed".to_owned());
        }
        let body: Value =
            serde_json::from_slice(&call.body).map_err(|error| format!("the request is not JSON: {error}"))?;
        let (wants_stream, mut body) = (body["stream"] == true, screened(body)?);
        if !episode.may_go_on() {
            return Ok(problem(StatusCode::FORBIDDEN, &episode.trajectory.detail));
        }
        let Some(route) = route else {
            let answer = self.model.count_tokens(body);
            episode.excuse(answer.lost);
            return Ok(answer.result.map_or_else(
                |fault| problem(StatusCode::BAD_REQUEST, &fault.to_string()),
                |count| document(StatusCode::OK, &count),
            ));
        };
        if route == Route::Responses {
            // What the provider keeps, a later attempt could ask for.
            body["store"] = json!(false);
        }
        let betas = call.head.headers.get("anthropic-beta").and_then(|value| value.to_str().ok()).unwrap_or_default();
        let betas: Vec<&str> = betas
            .split(',')
            .filter(|beta| pattern!("thinking|caching|context-1m|output|effort").is_match(beta))
            .collect();
        let betas = betas.join(",");
        let headers = Vec::from_iter((!betas.is_empty()).then_some(("anthropic-beta", betas.as_str())));
        let (asked, tools) = (route.conversation(&body), items(&body["tools"]).to_vec());
        let answer = self.model.send(route, &headers, body);
        episode.excuse(answer.lost);
        self.last_fault = None;
        self.was_left_waiting = call.reply.is_closed() && answer.lost.as_secs() > 0;
        Ok(match answer.result.map_err(|fault| self.model.blame(fault)) {
            Ok(reply) => {
                let response = match wants_stream {
                    true => ([("content-type", "text/event-stream")], route.events(&reply.raw)).into_response(),
                    false => document(StatusCode::OK, &reply.raw),
                };
                let known = &mut episode.trajectory.tools;
                known.extend(tools.into_iter().filter(|tool| !known.contains(tool)).collect::<Vec<_>>());
                self.record(episode, asked, reply);
                response
            }
            Err(fault @ (Fault::Overflow(_) | Fault::Refused(_))) => {
                problem(StatusCode::BAD_REQUEST, &self.last_fault.insert(fault).to_string())
            }
            Err(fault) => {
                // An agent that has finished meanwhile has lost nothing.
                if !call.reply.is_closed() {
                    episode.fail(fault);
                }
                problem(StatusCode::BAD_GATEWAY, "the model's server failed")
            }
        })
    }

    /// Every request repeats its whole conversation, so only what is new in it is added.
    fn record(&mut self, episode: &mut Episode, asked: Vec<Message>, reply: Message) {
        // Agents tidy the model's replies before they send them back.
        let fingerprint = |message: &Message| {
            Digest::of_value(&(message.role, (message.role != Role::Assistant).then_some(&message.content)))
        };
        let prints: Vec<Digest> = asked.iter().map(fingerprint).collect();
        let continued = self.conversations.iter().rposition(|known| prints.starts_with(known));
        let conversation = continued.unwrap_or_else(|| {
            self.conversations.push(Vec::new());
            self.conversations.len() - 1
        });
        let new = asked.into_iter().skip(self.conversations[conversation].len());
        episode.trajectory.messages.extend(new.map(|message| Message { conversation, ..message }));
        self.conversations[conversation] = [prints, vec![fingerprint(&reply)]].concat();
        episode.trajectory.add_reply(Message { conversation, ..reply });
    }
}

fn document(status: StatusCode, value: &Value) -> Response {
    (status, [("content-type", "application/json"), ("x-should-retry", "false")], value.to_string()).into_response()
}

/// In a shape that both providers' clients read.
fn problem(status: StatusCode, message: &str) -> Response {
    document(status, &json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}}))
}
