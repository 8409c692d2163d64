//! Anthropic's Messages format.

use serde_json::{Value, json};

use super::content::{arguments_of, items, number, replayed, text_of};
use super::{Request, Tool};
use crate::record::{Message, Role, Stop, ToolCall, Usage};

/// The format has no default of its own.
const MAX_TOKENS: u32 = 16384;

pub fn tool(tool: &Tool) -> Value {
    json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
}

pub fn request(request: &Request) -> Value {
    let (system, rest): (Vec<&Message>, Vec<&Message>) =
        request.messages.iter().partition(|message| message.role == Role::System);
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in rest {
        let role = if message.role == Role::Assistant { "assistant" } else { "user" };
        // All the results of one reply's calls must come in one turn.
        match turns.last_mut().filter(|(last, _)| *last == role) {
            Some((_, content)) => content.extend(blocks(message)),
            None => turns.push((role, blocks(message))),
        }
    }
    // Without this mark, each step of an agent pays in full for all the steps before it.
    if let Some(last) = turns.last_mut().and_then(|(_, content)| content.last_mut()).filter(|_| !system.is_empty()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
    let turns: Vec<Value> =
        turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    let mut body = json!({"messages": turns, "max_tokens": MAX_TOKENS});
    if !system.is_empty() {
        body["system"] = json!(system.iter().map(|message| message.content.as_str()).collect::<Vec<_>>().join("\n\n"));
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    if let Some(schema) = request.schema {
        body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
    }
    body
}

fn blocks(message: &Message) -> Vec<Value> {
    if let Some(id) = &message.tool_call_id {
        return vec![json!({"type": "tool_result", "tool_use_id": id, "content": message.content})];
    }
    // Thinking is signed, and has to go back as it came. A thought that was cut short has no signature.
    let is_thought = |block: &&Value| {
        block["type"] == "redacted_thinking" || (block["type"] == "thinking" && block["signature"].is_string())
    };
    let mut blocks: Vec<Value> = items(&message.raw["content"]).iter().filter(is_thought).cloned().collect();
    let is_blank = message.content.trim().is_empty();
    if !is_blank || message.tool_calls.is_empty() {
        blocks.push(json!({"type": "text", "text": if is_blank { super::NOTHING } else { &message.content }}));
    }
    let call = |call: &ToolCall| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": replayed(&call.arguments)});
    blocks.into_iter().chain(message.tool_calls.iter().map(call)).collect()
}

fn of_type<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items(content).iter().filter(move |block| block["type"] == kind)
}

fn message(role: Role, content: &Value) -> Message {
    let call = |block: &Value| ToolCall {
        id: text_of(&block["id"]),
        name: text_of(&block["name"]),
        arguments: arguments_of(&block["input"]),
    };
    Message {
        reasoning: of_type(content, "thinking").map(|block| text_of(&block["thinking"])).collect::<Vec<_>>().join("\n"),
        tool_calls: of_type(content, "tool_use").map(call).collect(),
        ..Message::new(role, text_of(content))
    }
}

pub fn conversation(body: &Value) -> Vec<Message> {
    let mut messages = Vec::from_iter((!body["system"].is_null()).then(|| message(Role::System, &body["system"])));
    for turn in items(&body["messages"]) {
        let results = of_type(&turn["content"], "tool_result");
        messages.extend(
            results.map(|block| Message::result_of(&text_of(&block["tool_use_id"]), text_of(&block["content"]))),
        );
        let own = message(if turn["role"] == "assistant" { Role::Assistant } else { Role::User }, &turn["content"]);
        messages.extend((own.role == Role::Assistant || !own.content.is_empty()).then_some(own));
    }
    messages
}

pub fn reply(raw: Value) -> Result<Message, String> {
    if !raw["content"].is_array() {
        return Err("its answer holds no message".to_owned());
    }
    let stop = match raw["stop_reason"].as_str() {
        Some("max_tokens" | "model_context_window_exceeded") => Stop::Truncated,
        Some("refusal") => Stop::Refused,
        _ => Stop::Finished,
    };
    let count = |field: &str| number(&raw["usage"][field]);
    let (read, written) = (count("cache_read_input_tokens"), count("cache_creation_input_tokens"));
    let usage = Usage {
        // Here alone, `input_tokens` leaves out what was cached.
        input_tokens: count("input_tokens").saturating_add(read).saturating_add(written),
        cache_read_tokens: read,
        cache_write_tokens: written,
        output_tokens: count("output_tokens"),
        cost: raw["usage"]["cost"].as_f64(),
    };
    let reply = message(Role::Assistant, &raw["content"]);
    Ok(Message { stop: Some(stop), usage: Some(usage), raw, ..reply })
}

/// A whole reply as the events of a stream.
pub fn events(raw: &Value) -> String {
    let mut opening = raw.clone();
    (opening["content"], opening["stop_reason"]) = (json!([]), Value::Null);
    let mut events = vec![json!({"type": "message_start", "message": opening})];
    for (index, block) in items(&raw["content"]).iter().enumerate() {
        let mut empty = block.clone();
        let mut moved = |field: &str, blank: Value| std::mem::replace(&mut empty[field], blank);
        let deltas = match block["type"].as_str() {
            Some("text") => vec![json!({"type": "text_delta", "text": moved("text", json!(""))})],
            Some("tool_use") => {
                vec![json!({"type": "input_json_delta", "partial_json": moved("input", json!({})).to_string()})]
            }
            Some("thinking") => vec![
                json!({"type": "thinking_delta", "thinking": moved("thinking", json!(""))}),
                json!({"type": "signature_delta", "signature": moved("signature", json!(""))}),
            ],
            _ => Vec::new(),
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": empty}));
        events.extend(
            deltas.into_iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let ending = json!({"stop_reason": raw["stop_reason"], "stop_sequence": raw["stop_sequence"]});
    events.extend([
        json!({"type": "message_delta", "delta": ending, "usage": raw["usage"]}),
        json!({"type": "message_stop"}),
    ]);
    events.iter().map(super::content::named_event).collect()
}
