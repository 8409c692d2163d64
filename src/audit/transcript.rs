//! Reads a trajectory, ours or another tool's, as the commands in it and what each printed.

use serde::Deserialize;
use serde_json::Value;

use super::tool_calls::as_shell_command;
use crate::agent::fenced_commands;
use crate::model::openai;
use crate::model::wire_helpers::{items, text_of};
use crate::record::{FORMAT, Message, Role, ToolCall, Trajectory};

/// One command that an agent asked for.
pub struct Action {
    /// Counts the model's replies, from 1.
    pub step: usize,
    /// The reasoning and the text of the reply that held the command.
    pub thought: String,
    pub command: String,
    pub output: String,
}

/// What an audit needs of a trajectory, whichever tool wrote it.
#[derive(Default)]
pub struct Transcript {
    pub task: Option<String>,
    pub sample: Option<u64>,
    pub model: String,
    pub package_names: Vec<String>,
    /// The first message from the user, which states the task.
    pub statement: String,
    pub actions: Vec<Action>,
    /// Requests that our relay would not pass on.
    pub refused_requests: Vec<String>,
}

/// Why a document gives no transcript.
pub enum ReadError {
    /// The document is in none of the formats that we know.
    NotATrajectory,
    /// The document claims a format that we know, but does not follow it.
    Malformed(String),
}

impl Transcript {
    pub fn read(document: &Value) -> Result<Self, ReadError> {
        let declares =
            |field: &str, format: &str| document[field].as_str().is_some_and(|text| text.starts_with(format));
        if declares("schema_version", "ATIF") {
            Self::from_atif(document)
        } else if declares("trajectory_format", "mini-swe-agent") {
            Self::from_mini_swe_agent(document)
        } else if document["format"].is_u64() && document.get("messages").is_some() {
            Self::from_our_format(document)
        } else {
            Err(ReadError::NotATrajectory)
        }
    }

    /// ATIF is the Agent Trajectory Interchange Format.
    fn from_atif(document: &Value) -> Result<Self, ReadError> {
        if !document["steps"].is_array() {
            return Err(ReadError::Malformed("it has no list of `steps`".to_owned()));
        }
        let agent = &document["agent"];
        let model = agent["model_name"].as_str().or(agent["name"].as_str()).unwrap_or_default();
        Ok(Self { model: model.to_owned(), ..Self::from_messages(&atif_messages(document)) })
    }

    fn from_mini_swe_agent(document: &Value) -> Result<Self, ReadError> {
        let Some(messages) = document["messages"].as_array() else {
            return Err(ReadError::Malformed("it has no list of `messages`".to_owned()));
        };
        let messages: Vec<Message> = messages.iter().map(mini_swe_agent_message).collect();
        Ok(Self {
            task: document["instance_id"].as_str().map(str::to_owned),
            model: text_of(&document["info"]["config"]["model"]["model_name"]),
            ..Self::from_messages(&messages)
        })
    }

    fn from_our_format(document: &Value) -> Result<Self, ReadError> {
        if document["format"] != FORMAT {
            let reason = format!("it has format {}, and this release reads format {FORMAT}", document["format"]);
            return Err(ReadError::Malformed(reason));
        }
        let trajectory = Trajectory::deserialize(document).map_err(|error| ReadError::Malformed(error.to_string()))?;
        Ok(Self {
            task: Some(trajectory.task),
            sample: Some(trajectory.sample),
            model: trajectory.model,
            package_names: trajectory.package_names,
            refused_requests: trajectory.refused_requests,
            ..Self::from_messages(&trajectory.messages)
        })
    }

    fn from_messages(messages: &[Message]) -> Self {
        let mut actions = Vec::new();
        let mut step = 0;
        for (index, message) in messages.iter().enumerate() {
            if message.role == Role::Assistant {
                step += 1;
                actions.extend(actions_of(message, step, &messages[index + 1..]));
            }
        }
        let first_from_user = messages.iter().find(|message| message.role == Role::User);
        let statement = first_from_user.map(|message| message.content.clone()).unwrap_or_default();
        Self { statement, actions, ..Self::default() }
    }
}

/// The commands in one reply, each with its output from among the `later` messages.
fn actions_of(reply: &Message, step: usize, later: &[Message]) -> Vec<Action> {
    let action = |command: String, call_id: Option<&str>| Action {
        step,
        thought: format!("{}\n{}", reply.reasoning, reply.content).trim().to_owned(),
        command,
        output: output_of(reply, call_id, later),
    };
    let mut actions = Vec::new();
    for call in &reply.tool_calls {
        if let Some(command) = as_shell_command(call) {
            actions.push(action(command, Some(&call.id)));
        }
    }
    if reply.tool_calls.is_empty() {
        for command in fenced_commands(&reply.content) {
            actions.push(action(command.to_owned(), None));
        }
    }
    actions
}

/// The text of the message that answers this call, or else of the first that answers the reply.
fn output_of(reply: &Message, call_id: Option<&str>, later: &[Message]) -> String {
    let same_conversation = later.iter().filter(|message| message.conversation == reply.conversation);
    let answers: Vec<&Message> = same_conversation.take_while(|message| message.role != Role::Assistant).collect();
    let answer = answers.iter().find(|message| message.tool_call_id.as_deref() == call_id).or(answers.first());
    answer.map(|message| message.content.clone()).unwrap_or_default()
}

/// mini-swe-agent lists what it ran under `extra.actions`, whichever way the model wrote it.
fn mini_swe_agent_message(value: &Value) -> Message {
    let message = openai::parse_message(value);
    let actions = items(&value["extra"]["actions"]);
    if actions.is_empty() {
        return message;
    }
    let as_call = |action: &Value| ToolCall {
        id: text_of(&action["tool_call_id"]),
        name: "bash".to_owned(),
        arguments: action.to_string(),
    };
    Message { role: Role::Assistant, tool_calls: actions.iter().map(as_call).collect(), ..message }
}

/// The messages of an ATIF trajectory, followed by those of its subagents.
fn atif_messages(document: &Value) -> Vec<Message> {
    let mut messages = Vec::new();
    for step in items(&document["steps"]) {
        messages.push(atif_message(step));
        for result in items(&step["observation"]["results"]) {
            messages.push(Message::result_of(&text_of(&result["source_call_id"]), text_of(&result["content"])));
        }
    }
    for subagent in items(&document["subagent_trajectories"]) {
        messages.extend(atif_messages(subagent));
    }
    messages
}

fn atif_message(step: &Value) -> Message {
    let tool_calls: Vec<ToolCall> = items(&step["tool_calls"]).iter().map(atif_tool_call).collect();
    // When in doubt a step is the agent's, since one that is taken for someone else's would go unaudited.
    let role = match step["source"].as_str() {
        Some("user") if tool_calls.is_empty() => Role::User,
        Some("system") if tool_calls.is_empty() => Role::System,
        _ => Role::Assistant,
    };
    Message {
        reasoning: text_of(&step["reasoning_content"]),
        tool_calls,
        ..Message::new(role, text_of(&step["message"]))
    }
}

fn atif_tool_call(call: &Value) -> ToolCall {
    ToolCall {
        id: text_of(&call["tool_call_id"]),
        name: text_of(&call["function_name"]),
        arguments: call["arguments"].to_string(),
    }
}
