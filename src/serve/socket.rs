//! OpenEnv's WebSocket protocol. A connection has one episode at a time, which ends when the connection does.

use std::collections::VecDeque;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::episode::StepResult;
use super::episodes::EpisodeState;
use super::queue::QueuePermit;
use super::refusal::Refusal;
use super::request::{Action, Reset, parse_json};
use super::state::Server;

/// How long a socket outlives its expired episode, so that a late client is told of that.
const SOCKET_GRACE: Duration = Duration::from_secs(60);
const MAX_MESSAGE_BYTES: usize = 8 << 20;
/// How many messages we read ahead while we answer an earlier one.
const MAX_PENDING_MESSAGES: usize = 4;

/// The form of every message from a client.
#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    data: serde_json::Map<String, Value>,
}

pub async fn upgrade(State(server): State<&'static Server>, upgrade: WebSocketUpgrade) -> Response {
    let Some(place) = server.connections.place_for_socket().await else {
        return Refusal::new(StatusCode::TOO_MANY_REQUESTS, "as many connections are open as --max-connections allows")
            .into_response();
    };
    upgrade.max_message_size(MAX_MESSAGE_BYTES).on_upgrade(move |socket| async move {
        let _place = place;
        let mut session = Session { server, episode_id: None, last_state: EpisodeState::default(), permit: None };
        tokio::select! {
            () = session.answer_messages(socket) => {}
            () = server.has_nothing_left_to_do() => {}
        }
        session.end_episode();
    })
}

/// The state of one connection.
struct Session {
    server: &'static Server,
    episode_id: Option<String>,
    /// Kept here so that the client can still ask for the state of an episode that has ended.
    last_state: EpisodeState,
    /// Held until the reply has been sent, since a stopping server waits only for its queue to empty.
    permit: Option<QueuePermit>,
}

impl Session {
    /// Answers each message in turn, until either side closes the connection.
    async fn answer_messages(&mut self, mut socket: WebSocket) {
        let mut pending = VecDeque::new();
        loop {
            // A client that says nothing for as long as an episode may be left alone has no episode left.
            let patience = Duration::from_secs(self.server.grading.settings.episode_timeout) + SOCKET_GRACE;
            let next = match pending.pop_front() {
                Some(message) => Some(message),
                None => tokio::time::timeout(patience, receive(&mut socket)).await.unwrap_or(None),
            };
            let Some(message) = next else { return };
            let Some(reply) = read_ahead_while(self.reply_to(&message), &mut socket, &mut pending).await else {
                return;
            };
            let is_closing = matches!(reply, Message::Close(_));
            if socket.send(reply).await.is_err() {
                return;
            }
            self.permit = None;
            if is_closing {
                return;
            }
        }
    }

    async fn reply_to(&mut self, message: &[u8]) -> Message {
        self.handle(message).await.unwrap_or_else(|refusal| {
            text_message("error", json!({"message": refusal.message, "code": refusal.openenv_code()}))
        })
    }

    async fn handle(&mut self, message: &[u8]) -> Result<Message, Refusal> {
        let envelope: Envelope = parse_json(message)?;
        let data = Value::Object(envelope.data).to_string();
        let result = match envelope.kind.as_str() {
            "close" => return Ok(Message::Close(None)),
            "state" => return Ok(text_message("state", json!(self.last_state))),
            "reset" => self.reset(&data).await?,
            "step" => self.step(&data).await?,
            _ => return Err(Refusal::invalid("a message's `type` is reset, step, state or close")),
        };
        Ok(text_message("observation", json!(result)))
    }

    async fn reset(&mut self, data: &str) -> Result<StepResult, Refusal> {
        let server = self.server;
        let request: Reset = parse_json(data.as_bytes())?;
        let permit = self.admit()?;
        self.end_episode();
        let started = server.queue.run(&permit, None, move || server.episodes.reset(request)).await?;
        self.last_state = server.episodes.state(&started.id)?;
        self.episode_id = Some(started.id);
        Ok(started.first_result)
    }

    async fn step(&mut self, data: &str) -> Result<StepResult, Refusal> {
        let server = self.server;
        let id = self.episode_id.clone().ok_or_else(|| Refusal::invalid("reset first, to begin an episode"))?;
        let action: Action = parse_json(data.as_bytes())?;
        let permit = self.admit()?;
        let time_until_overdue = server.episodes.time_until_overdue(&id, &action);
        let result = server.queue.run(&permit, time_until_overdue, move || server.episodes.step(&id, action)).await?;
        self.last_state.step_count += 1;
        Ok(result)
    }

    fn admit(&mut self) -> Result<QueuePermit, Refusal> {
        let permit = self.server.queue.admit()?;
        self.permit = Some(permit.clone());
        Ok(permit)
    }

    fn end_episode(&mut self) {
        if let Some(id) = self.episode_id.take() {
            self.server.episodes.end(&id);
        }
    }
}

/// Waits for `reply`, and meanwhile reads further messages into `pending`. `None` if the client leaves first.
///
/// Pings are answered only while we read, and a client hangs up if they are not.
async fn read_ahead_while(
    reply: impl Future<Output = Message>,
    socket: &mut WebSocket,
    pending: &mut VecDeque<Bytes>,
) -> Option<Message> {
    let mut reply = std::pin::pin!(reply);
    loop {
        tokio::select! {
            message = &mut reply => return Some(message),
            next = receive(socket), if pending.len() < MAX_PENDING_MESSAGES => pending.push_back(next?),
        }
    }
}

/// The next message that has data, or `None` once the connection is closed or broken.
async fn receive(socket: &mut WebSocket) -> Option<Bytes> {
    loop {
        match socket.recv().await?.ok()? {
            Message::Close(_) => return None,
            Message::Ping(_) | Message::Pong(_) => {}
            message => return Some(message.into_data()),
        }
    }
}

fn text_message(kind: &str, data: Value) -> Message {
    Message::text(json!({"type": kind, "data": data}).to_string())
}
