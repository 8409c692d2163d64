//! A trajectory as TRL's conversational format has it.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::record::{Message, Role, Trajectory};

pub struct Conversation {
    /// All before the model's first reply.
    pub prompt: Vec<Value>,
    /// From that reply to its last.
    pub completion: Vec<Value>,
    pub tools: Vec<Value>,
}

/// Chat templates iterate over a call's arguments, so they must be an object.
pub fn arguments(text: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(text).ok()
}

/// A tool as Chat Completions describes it, whichever format it was offered in.
pub fn tool(offered: &Value) -> Value {
    let own = offered.get("function").unwrap_or(offered);
    let parameters = own.get("parameters").or(own.get("input_schema"));
    json!({"type": "function", "function": {"name": own["name"], "description": own["description"].as_str().unwrap_or_default(), "parameters": parameters}})
}

impl Conversation {
    /// Of an outside agent's conversations, the one with most replies. `None` if it has no reply, or a malformed call.
    pub fn of(trajectory: &Trajectory, strips_hint: bool) -> Option<Self> {
        let is_reply = |message: &&Message| message.role == Role::Assistant;
        let mut replies: BTreeMap<usize, usize> = BTreeMap::new();
        trajectory
            .messages
            .iter()
            .filter(is_reply)
            .for_each(|reply| *replies.entry(reply.conversation).or_default() += 1);
        let main = replies.into_iter().rev().max_by_key(|(_, replies)| *replies)?.0;
        let messages: Vec<&Message> =
            trajectory.messages.iter().filter(|message| message.conversation == main).collect();
        let (first, last) = (messages.iter().position(is_reply)?, messages.iter().rposition(is_reply)?);
        let names: BTreeMap<&str, &str> = messages
            .iter()
            .flat_map(|message| &message.tool_calls)
            .map(|call| (call.id.as_str(), call.name.as_str()))
            .collect();
        let hint = format!("\n\n{}", trajectory.hint);
        let written = |message: &&Message| {
            let has_hint = strips_hint && !trajectory.hint.is_empty() && message.role != Role::Assistant;
            let content = if has_hint {
                message.content.replace(&hint, "").replace(&trajectory.hint, "")
            } else {
                message.content.clone()
            };
            let mut written = json!({"role": message.role, "content": content});
            if !message.reasoning.is_empty() {
                written["reasoning_content"] = json!(message.reasoning);
            }
            if !message.tool_calls.is_empty() {
                let calls = message.tool_calls.iter().map(|call| Some(json!({"type": "function", "function": {"name": call.name, "arguments": arguments(&call.arguments)?}})));
                written["tool_calls"] = calls.collect::<Option<Value>>()?;
            }
            if let Some(name) = message.tool_call_id.as_deref().and_then(|id| names.get(id)) {
                written["name"] = json!(name);
            }
            Some(written)
        };
        Some(Self {
            prompt: messages[..first].iter().map(written).collect::<Option<_>>()?,
            completion: messages[first..=last].iter().map(written).collect::<Option<_>>()?,
            tools: trajectory.tools.iter().map(tool).collect(),
        })
    }
}
