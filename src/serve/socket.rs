//! OpenEnv's WebSocket protocol. A connection has one episode at a time, which ends with it.

use std::collections::VecDeque;

use axum::body::Bytes;
use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use super::queue::{Refusal, Ticket};
use super::routes::parse;
use super::service::Service;

const MOST_MESSAGE_BYTES: usize = 8 << 20;
const MOST_PENDING: usize = 4;

#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    data: serde_json::Map<String, Value>,
}

pub async fn upgrade(State(service): State<&'static Service>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.max_message_size(MOST_MESSAGE_BYTES).on_upgrade(move |socket| async move {
        let mut session =
            Session { service, episode: None, last_state: json!({"episode_id": null, "step_count": 0}), ticket: None };
        session.converse(socket).await;
        session.episode.iter().for_each(|id| service.episodes.end(id));
    })
}

struct Session {
    service: &'static Service,
    episode: Option<String>,
    /// So that an episode which has ended still has one.
    last_state: Value,
    /// Held until the reply is sent, since a stopping server waits for every ticket.
    ticket: Option<Ticket>,
}

async fn receive(socket: &mut WebSocket) -> Option<Bytes> {
    loop {
        match socket.recv().await?.ok()? {
            Message::Close(_) => return None,
            Message::Ping(_) | Message::Pong(_) => {}
            message => return Some(message.into_data()),
        }
    }
}

impl Session {
    async fn converse(&mut self, mut socket: WebSocket) -> Option<()> {
        let mut pending = VecDeque::new();
        loop {
            let message = if pending.is_empty() { receive(&mut socket).await } else { pending.pop_front() }?;
            let answer = {
                let mut answering = std::pin::pin!(self.answer(&message));
                // Pings are answered only while we read, and a client hangs up if they are not.
                loop {
                    tokio::select! {
                        answer = &mut answering => break answer,
                        next = receive(&mut socket), if pending.len() < MOST_PENDING => pending.push_back(next?),
                    }
                }
            };
            let reply = answer.unwrap_or_else(|refusal| {
                Some(json!({"type": "error", "data": {"message": refusal.message, "code": refusal.code()}}))
            });
            socket
                .send(reply.as_ref().map_or(Message::Close(None), |reply| Message::text(reply.to_string())))
                .await
                .ok()?;
            self.ticket = None;
            reply?;
        }
    }

    /// `None` closes the connection.
    async fn answer(&mut self, message: &[u8]) -> Result<Option<Value>, Refusal> {
        let (service, Envelope { kind, data }) = (self.service, parse(message)?);
        let data = Value::Object(data).to_string();
        let observation = match kind.as_str() {
            "close" => return Ok(None),
            "state" => return Ok(Some(json!({"type": "state", "data": self.last_state}))),
            "reset" => {
                let (request, ticket) = (parse(data.as_bytes())?, self.ticket.insert(service.queue.admit()?));
                self.episode.take().iter().for_each(|id| service.episodes.end(id));
                let (id, observation) =
                    service.queue.run(ticket, move || service.episodes.reset(service, request)).await?;
                self.last_state = service.episodes.state(&id)?;
                self.episode = Some(id);
                observation
            }
            "step" => {
                let id = self.episode.clone().ok_or_else(|| Refusal::invalid("reset first, to begin an episode"))?;
                let (action, ticket) = (parse(data.as_bytes())?, self.ticket.insert(service.queue.admit()?));
                let observation = service.queue.run(ticket, move || service.episodes.step(&id, action)).await?;
                self.last_state["step_count"] = json!(self.last_state["step_count"].as_u64().unwrap_or(0) + 1);
                observation
            }
            _ => return Err(Refusal::invalid("a message's `type` is reset, step, state or close")),
        };
        Ok(Some(json!({"type": "observation", "data": observation})))
    }
}
