//! The HTTP routes, as `openapi.json` describes them.

use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, Request, State};
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::episode::{Action, Reset};
use super::queue::{Refusal, Ticket};
use super::service::Service;
use super::{access, socket};
use crate::tree::patch;

const OPENAPI: &str = include_str!("openapi.json");
/// JSON may need several bytes for one of a patch's.
pub const MOST_BODY_BYTES: usize = 2 * patch::MOST_BYTES;
/// A client that sends slowly holds a place in the queue meanwhile.
const BODY_TIME: Duration = Duration::from_secs(60);

type Shared = State<&'static Service>;
type Reply = Result<Json, Refusal>;

struct Json(Value);

impl IntoResponse for Json {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], self.0.to_string()).into_response()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(json!({"error": self.message, "code": self.code()}))).into_response();
        if self.code() == "CAPACITY_REACHED" {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

pub fn router(service: &'static Service) -> Router {
    let description = || serde_json::from_str::<Value>(OPENAPI).expect("the description is fixed");
    let schemas = move || {
        let schemas = &description()["components"]["schemas"];
        json!({"action": schemas["Action"], "observation": schemas["Observation"], "state": schemas["State"]})
    };
    let metadata = json!({"name": "auraforge", "description": env!("CARGO_PKG_DESCRIPTION"), "version": env!("CARGO_PKG_VERSION")});
    Router::new()
        .route("/grade", post(grade))
        .route("/tasks", get(async || Json(json!({"tasks": Vec::from_iter(service.tasks.values())}))))
        .route("/tasks/{task}", get(task))
        .route("/reset", post(reset))
        .route("/step", post(step))
        .route("/state", get(state))
        .route("/close", post(close))
        .route("/ws", get(socket::upgrade))
        .route("/schema", get(async move || Json(schemas())))
        .route("/metadata", get(async move || Json(metadata.clone())))
        .route("/openapi.json", get(async move || Json(description())))
        .route("/metrics", get(async || service.metrics.render(service.queue.load(), service.episodes.count())))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is no such route; GET /openapi.json lists them"))
        .layer(middleware::from_fn_with_state(service, guard))
        .route("/health", get(async || Json(json!({"status": "healthy"}))))
        .with_state(service)
}

async fn guard(State(service): Shared, request: Request, next: Next) -> Response {
    let response = match access::check(request.headers(), service.token.as_deref()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    if response.status().as_u16() >= 400 {
        service.metrics.add(&format!("refusals_total{{status=\"{}\"}}", response.status().as_u16()), 1.0);
    }
    response
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Refusal> {
    serde_json::from_slice(if bytes.is_empty() { b"{}" } else { bytes }).map_err(|error| {
        let status = if error.is_data() { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::BAD_REQUEST };
        Refusal::new(status, format!("the request cannot be read: {:.300}", error.to_string()))
    })
}

/// A body is kept only once it has a place in the queue, so that many clients cannot fill our memory.
async fn admit<T: DeserializeOwned>(service: &Service, body: Body) -> Result<(Ticket, T), Refusal> {
    let ticket = service.queue.admit()?;
    let read = tokio::time::timeout(BODY_TIME, to_bytes(body, MOST_BODY_BYTES)).await;
    let read = read.map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request came too slowly"))?;
    let too_large =
        |_| Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a request may have {} MiB", MOST_BODY_BYTES >> 20));
    Ok((ticket, parse(&read.map_err(too_large)?)?))
}

async fn grade(State(service): Shared, body: Body) -> Reply {
    #[derive(Deserialize)]
    struct Submission {
        #[serde(alias = "instance_id")]
        task: String,
        /// Null is an empty patch, but a missing field is a mistake.
        #[serde(alias = "model_patch", deserialize_with = "Option::deserialize")]
        patch: Option<String>,
    }
    let (ticket, Submission { task, patch }) = admit(service, body).await?;
    let offer = service.offer(&task)?;
    service
        .queue
        .run(&ticket, move || Ok(Json(json!(service.grade(offer, patch.unwrap_or_default().as_bytes())))))
        .await
}

async fn task(State(service): Shared, Path(id): Path<String>) -> Reply {
    let offer = service.offer(&id)?;
    let statement = tokio::task::spawn_blocking(|| service.statement(offer)).await.map_err(Refusal::ours)?;
    let mut shown = json!(offer);
    shown["statement"] = json!(statement.map_err(Refusal::ours)?);
    Ok(Json(shown))
}

async fn reset(State(service): Shared, body: Body) -> Reply {
    let (ticket, request): (_, Reset) = admit(service, body).await?;
    service.queue.run(&ticket, move || Ok(Json(service.episodes.reset(service, request)?.1))).await
}

fn nameless() -> Refusal {
    Refusal::invalid("give the `episode_id` that the reset returned")
}

async fn step(State(service): Shared, body: Body) -> Reply {
    #[derive(Deserialize)]
    struct Step {
        action: Action,
        episode_id: Option<String>,
        timeout_s: Option<f64>,
    }
    let (ticket, Step { mut action, episode_id, timeout_s }) = admit(service, body).await?;
    let id = episode_id.or(action.episode_id.take()).ok_or_else(nameless)?;
    action.timeout_s = action.timeout_s.or(timeout_s);
    service.queue.run(&ticket, move || service.episodes.step(&id, action).map(Json)).await
}

async fn state(State(service): Shared, uri: Uri) -> Reply {
    let mut query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    service.episodes.state(&query.find(|(name, _)| name == "episode_id").ok_or_else(nameless)?.1).map(Json)
}

async fn close(State(service): Shared, body: axum::body::Bytes) -> Reply {
    service.episodes.end(parse::<Value>(&body)?["episode_id"].as_str().ok_or_else(nameless)?);
    Ok(Json(json!({})))
}
