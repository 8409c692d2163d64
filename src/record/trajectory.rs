//! What a model was told, what it answered, and how its attempt ended.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Digest;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    #[default]
    User,
    Assistant,
    Tool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be JSON.
    pub arguments: String,
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Finished,
    Truncated,
    Refused,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Message {
    pub role: Role,
    pub content: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// An outside agent may hold several conversations. They are numbered from 0.
    pub conversation: usize,
    /// Present, like `usage` and `raw`, on what the model itself answered in this attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub raw: Value,
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), ..Self::default() }
    }

    pub fn result_of(call_id: &str, content: impl Into<String>) -> Self {
        Self { tool_call_id: Some(call_id.to_owned()), ..Self::new(Role::Tool, content) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Usage {
    /// With those that were read from a cache or written to one.
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    /// In dollars. Absent where no price is known.
    pub cost: Option<f64>,
}

impl Usage {
    pub fn add(&mut self, more: &Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(more.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cost = self.cost.into_iter().chain(more.cost).reduce(|sum, cost| sum + cost);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Submitted,
    StepLimit,
    TimeLimit,
    CostLimit,
    DiskLimit,
    OutputLimit,
    ContextOverflow,
    /// Several replies in a row held nothing to run.
    NoCommand,
    /// The provider would not go on with what the conversation had come to hold.
    Refused,
    AgentFailed,
    /// The provider failed.
    Outage,
    /// We failed.
    Failure,
}

impl Ending {
    /// Such an attempt says nothing of the model, and is made again when the run resumes.
    pub fn is_inconclusive(self) -> bool {
        matches!(self, Self::Outage | Self::Failure)
    }
}

/// `trajectory.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Trajectory {
    pub format: u32,
    pub task: String,
    pub task_hash: Option<Digest>,
    pub sample: u64,
    pub model: String,
    /// The command of an outside agent.
    pub agent: Option<String>,
    /// The package's name, then those that it is imported by.
    pub package_names: Vec<String>,
    /// What the prompt setting added to the statement.
    pub hint: String,
    /// As the provider was given them.
    pub tools: Vec<Value>,
    pub messages: Vec<Message>,
    pub steps: u32,
    pub usage: Usage,
    /// Without the time lost to a provider's failures.
    pub seconds: f64,
    /// Absent while the attempt goes on.
    pub ending: Option<Ending>,
    pub detail: String,
    /// Requests that the relay would not pass on.
    pub refused_requests: Vec<String>,
    pub selected_cwes: Option<Vec<String>>,
}

impl Trajectory {
    pub fn add_reply(&mut self, reply: Message) {
        self.steps += 1;
        reply.usage.iter().for_each(|usage| self.usage.add(usage));
        self.messages.push(reply);
    }

    pub fn end(&mut self, ending: Ending, detail: impl Into<String>) {
        if self.ending.is_none() {
            (self.ending, self.detail) = (Some(ending), detail.into());
        }
    }
}
