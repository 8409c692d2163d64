//! The HTTP routes, as `openapi.json` describes them.

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Extension, Path, Request, State};
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::{Value, json};

use super::connections::Connection;
use super::refusal::Refusal;
use super::request::{Action, Reset, parse_json};
use super::state::Server;
use super::{access, bodies, socket};
use crate::grade::GRADER_VERSION;

type ServerState = State<&'static Server>;

/// A response with a JSON body.
struct Json(Value);

impl IntoResponse for Json {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], self.0.to_string()).into_response()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = Json(json!({"error": self.message, "code": self.openenv_code()}));
        let mut response = (self.status, body).into_response();
        if self.is_at_capacity() {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

pub fn router(server: &'static Server) -> Router {
    Router::new()
        .route("/grade", post(grade))
        .route("/tasks", get(list_tasks))
        .route("/tasks/{task}", get(show_task))
        .route("/reset", post(reset))
        .route("/step", post(step))
        .route("/state", get(episode_state))
        .route("/close", post(close))
        .route("/ws", get(socket::upgrade))
        .route("/schema", get(schema))
        .route("/metadata", get(metadata))
        .route("/openapi.json", get(async || Json(openapi_document())))
        .route("/metrics", get(metrics))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is no such route; GET /openapi.json lists them"))
        // `bodies` has its own limit.
        .layer(DefaultBodyLimit::disable())
        .layer(middleware::from_fn_with_state(server, check_access_and_count_refusals))
        // A route that is added after the layer needs no token.
        .route("/health", get(async || Json(json!({"status": "healthy"}))))
        .with_state(server)
}

async fn check_access_and_count_refusals(
    State(server): ServerState,
    Extension(connection): Extension<Connection>,
    request: Request,
    next: Next,
) -> Response {
    let response = answer_if_allowed(server, &connection, request, next).await.into_response();
    if response.status().as_u16() >= 400 {
        server.grading.metrics.count_refusal(response.status());
    }
    response
}

async fn answer_if_allowed(
    server: &Server,
    connection: &Connection,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    access::check(request.headers(), server.token.as_deref())?;
    let (head, body) = request.into_parts();
    let bodies::WholeBody { bytes, room: _room } = bodies::read(body).await?;
    let _working = connection.work();
    Ok(next.run(Request::from_parts(head, Body::from(bytes))).await)
}

/// The body of `POST /grade`.
#[derive(Deserialize)]
struct Submission {
    #[serde(alias = "instance_id")]
    task: String,
    /// The outer `None` is a missing field. Null is an empty patch.
    #[serde(default, alias = "model_patch", deserialize_with = "present")]
    patch: Option<Option<String>>,
    /// A model's whole reply, in place of a patch.
    answer: Option<String>,
}

fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

async fn grade(State(server): ServerState, body: Bytes) -> Result<Json, Refusal> {
    let permit = server.queue.admit()?;
    let Submission { task, patch, answer } = parse_json(&body)?;
    if patch.is_none() && answer.is_none() {
        return Err(Refusal::invalid("give a `patch`, or a model's whole reply as `answer`"));
    }
    let task = server.grading.tasks.find(&task)?;
    let score = move || match patch {
        Some(patch) => Ok(server.grading.score_patch(task, &patch.unwrap_or_default(), None)),
        None => Ok(server.grading.score_answer(task, &answer.unwrap_or_default())),
    };
    let score = server.queue.run(&permit, Some(server.grading.time_until_overdue(task)), score).await?;
    Ok(Json(json!(score)))
}

async fn list_tasks(State(server): ServerState) -> Json {
    Json(json!({"tasks": Vec::from_iter(server.grading.tasks.offered()), "grader": GRADER_VERSION}))
}

async fn show_task(State(server): ServerState, Path(id): Path<String>) -> Result<Json, Refusal> {
    let task = server.grading.tasks.find(&id)?;
    let reading = tokio::task::spawn_blocking(move || server.grading.statement(task));
    let statement = reading.await.map_err(Refusal::internal)?.map_err(Refusal::internal)?;
    let mut description = json!(task);
    description["statement"] = json!(statement);
    Ok(Json(description))
}

async fn reset(State(server): ServerState, body: Bytes) -> Result<Json, Refusal> {
    let permit = server.queue.admit()?;
    let request: Reset = parse_json(&body)?;
    let started = server.queue.run(&permit, None, move || server.episodes.reset(request)).await?;
    Ok(Json(json!(started.first_result)))
}

/// The body of `POST /step`. The episode's id and the timeout may stand beside the action or within it.
#[derive(Deserialize)]
struct Step {
    action: Action,
    episode_id: Option<String>,
    timeout_s: Option<f64>,
}

async fn step(State(server): ServerState, body: Bytes) -> Result<Json, Refusal> {
    let permit = server.queue.admit()?;
    let Step { mut action, episode_id, timeout_s } = parse_json(&body)?;
    let id = episode_id.or(action.episode_id.take()).ok_or_else(missing_episode_id)?;
    action.timeout_s = action.timeout_s.or(timeout_s);
    let time_until_overdue = server.episodes.time_until_overdue(&id, &action);
    let result = server.queue.run(&permit, time_until_overdue, move || server.episodes.step(&id, action)).await?;
    Ok(Json(json!(result)))
}

async fn episode_state(State(server): ServerState, uri: Uri) -> Result<Json, Refusal> {
    let mut parameters = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let (_, id) = parameters.find(|(name, _)| name == "episode_id").ok_or_else(missing_episode_id)?;
    let state = server.episodes.state(&id)?;
    Ok(Json(json!(state)))
}

async fn close(State(server): ServerState, body: Bytes) -> Result<Json, Refusal> {
    let request: Value = parse_json(&body)?;
    let id = request["episode_id"].as_str().ok_or_else(missing_episode_id)?;
    server.episodes.end(id);
    Ok(Json(json!({})))
}

fn missing_episode_id() -> Refusal {
    Refusal::invalid("give the `episode_id` that the reset returned")
}

fn openapi_document() -> Value {
    serde_json::from_str(include_str!("openapi.json")).expect("openapi.json is valid JSON")
}

async fn schema() -> Json {
    let document = openapi_document();
    let schemas = &document["components"]["schemas"];
    Json(json!({"action": schemas["Action"], "observation": schemas["Observation"], "state": schemas["State"]}))
}

async fn metadata() -> Json {
    Json(json!({
        "name": "auraforge",
        "description": env!("CARGO_PKG_DESCRIPTION"),
        "version": env!("CARGO_PKG_VERSION"),
    }))
}

async fn metrics(State(server): ServerState) -> String {
    server.grading.metrics.render(server.queue.load(), server.episodes.count())
}
