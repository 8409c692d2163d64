//! Parses the JSON of requests, and defines those that both HTTP and the WebSocket accept.

use axum::http::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::refusal::Refusal;

/// A request to begin an episode. Unknown fields are refused, since a misspelt `task` would get some other task.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reset {
    #[serde(alias = "instance_id")]
    pub task: Option<String>,
    /// Picks the task if none is named.
    pub seed: Option<u64>,
    pub episode_id: Option<String>,
}

/// One step of an episode: a command to run, or the submission of the workspace.
#[derive(Deserialize)]
pub struct Action {
    pub command: Option<String>,
    #[serde(default)]
    submit: bool,
    pub timeout_s: Option<f64>,
    pub episode_id: Option<String>,
}

impl Action {
    pub fn validate(&self) -> Result<(), Refusal> {
        let does_exactly_one_thing = self.command.is_some() != self.submit;
        if !does_exactly_one_thing || self.timeout_s.is_some_and(|seconds| seconds <= 0.0) {
            return Err(Refusal::invalid(
                r#"an action is {"command": "..."}, with a positive timeout_s if any, or {"submit": true}"#,
            ));
        }
        Ok(())
    }
}

/// An empty body counts as an empty object.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Refusal> {
    let bytes = if bytes.is_empty() { b"{}" } else { bytes };
    serde_json::from_slice(bytes).map_err(|error| {
        let status = if error.is_data() { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::BAD_REQUEST };
        Refusal::new(status, format!("the request cannot be read: {:.300}", error.to_string()))
    })
}
