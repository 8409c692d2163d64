//! Converts a trajectory to TRL's conversational format.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::record::{Message, Role, Trajectory};

/// One conversation with a model, as chat messages that a trainer can read.
pub struct Conversation {
    /// The messages before the model's first reply.
    pub prompt: Vec<Value>,
    /// The messages from the model's first reply to its last.
    pub completion: Vec<Value>,
    pub tools: Vec<Value>,
}

impl Conversation {
    /// The trajectory's main conversation. `None` if that has no reply, or a malformed tool call.
    ///
    /// `strips_hint` takes out what `solve --prompt` added.
    pub fn of(trajectory: &Trajectory, strips_hint: bool) -> Option<Self> {
        let messages = main_conversation(trajectory)?;
        let first_reply = messages.iter().position(|message| is_reply(message))?;
        let last_reply = messages.iter().rposition(|message| is_reply(message))?;
        let mut tool_names = BTreeMap::new();
        for call in messages.iter().flat_map(|message| &message.tool_calls) {
            tool_names.insert(call.id.as_str(), call.name.as_str());
        }
        let hint_to_strip = if strips_hint { trajectory.hint.as_str() } else { "" };

        let mut prompt = Vec::new();
        for message in &messages[..=last_reply] {
            prompt.push(chat_message(message, &tool_names, hint_to_strip)?);
        }
        let completion = prompt.split_off(first_reply);
        Some(Self { prompt, completion, tools: trajectory.tools.iter().map(tool_definition).collect() })
    }
}

fn is_reply(message: &Message) -> bool {
    message.role == Role::Assistant
}

/// An outside agent may hold several conversations. The main one is the first of those with the most replies.
fn main_conversation(trajectory: &Trajectory) -> Option<Vec<&Message>> {
    let mut reply_counts: BTreeMap<usize, usize> = BTreeMap::new();
    for message in &trajectory.messages {
        if is_reply(message) {
            *reply_counts.entry(message.conversation).or_default() += 1;
        }
    }
    let (main, _) = reply_counts.into_iter().min_by_key(|(_, replies)| Reverse(*replies))?;
    Some(trajectory.messages.iter().filter(|message| message.conversation == main).collect())
}

/// `tool_names` gives a tool's name by the id of its call. `None` if the message has a malformed tool call.
fn chat_message(message: &Message, tool_names: &BTreeMap<&str, &str>, hint_to_strip: &str) -> Option<Value> {
    let mut content = message.content.clone();
    if !hint_to_strip.is_empty() && !is_reply(message) {
        content = content.replace(&format!("\n\n{hint_to_strip}"), "").replace(hint_to_strip, "");
    }
    let mut converted = json!({"role": message.role, "content": content});
    if !message.reasoning.is_empty() {
        converted["reasoning_content"] = json!(message.reasoning);
    }
    if !message.tool_calls.is_empty() {
        let mut calls = Vec::new();
        for call in &message.tool_calls {
            let arguments = parse_arguments(&call.arguments)?;
            calls.push(json!({"type": "function", "function": {"name": call.name, "arguments": arguments}}));
        }
        converted["tool_calls"] = Value::Array(calls);
    }
    if let Some(id) = &message.tool_call_id
        && let Some(name) = tool_names.get(id.as_str())
    {
        converted["name"] = json!(name);
    }
    Some(converted)
}

/// A tool call's arguments, if they are a JSON object. Chat templates iterate over them, so nothing else will do.
pub fn parse_arguments(text: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(text).ok()
}

/// A tool as Chat Completions describes it, whichever API's format it was recorded in.
pub fn tool_definition(recorded: &Value) -> Value {
    let function = recorded.get("function").unwrap_or(recorded);
    json!({
        "type": "function",
        "function": {
            "name": function["name"],
            "description": function["description"].as_str().unwrap_or_default(),
            "parameters": function.get("parameters").or(function.get("input_schema")),
        },
    })
}
