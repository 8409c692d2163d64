//! Reads and writes OpenAI's Chat Completions format, which most other servers speak too.

use serde_json::{Value, json};

use super::request::{Request, Tool};
use super::wire_helpers::{EMPTY_REPLY, arguments_as_object, arguments_as_text, items, text_of, token_count};
use crate::record::{Message, Role, StopReason, ToolCall, Usage};

/// The fields in which different servers put a model's reasoning.
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_details"];

pub(super) fn tool_definition(tool: &Tool) -> Value {
    let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
    json!({"type": "function", "function": function})
}

pub(super) fn request_body(request: &Request) -> Value {
    let messages: Vec<Value> = request.messages.iter().map(write_message).collect();
    let mut body = json!({"messages": messages});
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool_definition).collect();
    }
    if let Some(schema) = request.schema {
        body["response_format"] =
            json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}});
    }
    body
}

fn write_message(message: &Message) -> Value {
    let mut written = json!({"role": message.role, "content": message.content});
    if let Some(id) = &message.tool_call_id {
        written["tool_call_id"] = json!(id);
    }
    if !message.tool_calls.is_empty() {
        written["tool_calls"] = message.tool_calls.iter().map(write_tool_call).collect();
        copy_reasoning(&message.raw["choices"][0]["message"], &mut written);
    } else if message.role == Role::Assistant && message.content.is_empty() {
        written["content"] = json!(EMPTY_REPLY);
    }
    written
}

fn write_tool_call(call: &ToolCall) -> Value {
    let arguments = arguments_as_object(&call.arguments).to_string();
    json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
}

/// Models that reason between tool calls need their reasoning back, in the field that it came in.
fn copy_reasoning(original: &Value, written: &mut Value) {
    for field in REASONING_FIELDS {
        if !original[field].is_null() {
            written[field] = original[field].clone();
        }
    }
    for (index, call) in items(&original["tool_calls"]).iter().enumerate() {
        if call["extra_content"].is_object() {
            written["tool_calls"][index]["extra_content"] = call["extra_content"].clone();
        }
    }
}

/// Reads one message. A role that we do not know is taken for the user's.
pub fn parse_message(value: &Value) -> Message {
    let role = match value["role"].as_str() {
        Some("system" | "developer") => Role::System,
        Some("assistant") => Role::Assistant,
        Some("tool" | "function") => Role::Tool,
        _ => Role::User,
    };
    Message {
        reasoning: REASONING_FIELDS.iter().find_map(|field| value[field].as_str()).unwrap_or_default().to_owned(),
        tool_calls: items(&value["tool_calls"]).iter().map(parse_tool_call).collect(),
        tool_call_id: value["tool_call_id"].as_str().map(str::to_owned),
        ..Message::new(role, text_of(&value["content"]))
    }
}

fn parse_tool_call(call: &Value) -> ToolCall {
    ToolCall {
        id: text_of(&call["id"]),
        name: text_of(&call["function"]["name"]),
        arguments: arguments_as_text(&call["function"]["arguments"]),
    }
}

pub(super) fn parse_conversation(body: &Value) -> Vec<Message> {
    items(&body["messages"]).iter().map(parse_message).collect()
}

pub(super) fn parse_reply(raw: Value) -> Result<Message, String> {
    let choice = &raw["choices"][0];
    if !choice["message"].is_object() || choice["finish_reason"] == "error" {
        return Err("its answer holds no message".to_owned());
    }
    let refusal = text_of(&choice["message"]["refusal"]);
    let stop = match choice["finish_reason"].as_str() {
        Some("length") => StopReason::Truncated,
        Some("content_filter") => StopReason::Refused,
        _ if !refusal.is_empty() => StopReason::Refused,
        _ => StopReason::Finished,
    };
    let mut reply = parse_message(&choice["message"]);
    reply.content += &refusal;
    if reply.reasoning.is_empty() {
        split_off_inline_reasoning(&mut reply);
    }
    let usage = parse_usage(&raw["usage"]);
    Ok(Message { role: Role::Assistant, stop: Some(stop), usage: Some(usage), raw, ..reply })
}

/// A server with no parser for the model's reasoning leaves it in the text, between `<think>` tags.
fn split_off_inline_reasoning(reply: &mut Message) {
    let Some(rest) = reply.content.trim_start().strip_prefix("<think>") else { return };
    let (reasoning, content) = rest.split_once("</think>").unwrap_or((rest, ""));
    reply.reasoning = reasoning.trim().to_owned();
    reply.content = content.trim_start().to_owned();
}

fn parse_usage(usage: &Value) -> Usage {
    Usage {
        input_tokens: token_count(&usage["prompt_tokens"]),
        cache_read_tokens: token_count(&usage["prompt_tokens_details"]["cached_tokens"]),
        cache_write_tokens: token_count(&usage["prompt_tokens_details"]["cache_write_tokens"]),
        output_tokens: token_count(&usage["completion_tokens"]),
        cost: usage["cost"].as_f64(),
    }
}

/// A whole reply as a stream of two chunks: the message, then why it ended.
pub(super) fn event_stream(raw: &Value) -> String {
    let choice = &raw["choices"][0];
    let mut delta = choice["message"].clone();
    // In a stream, each tool call carries its position.
    if let Some(calls) = delta.get_mut("tool_calls").and_then(Value::as_array_mut) {
        for (index, call) in calls.iter_mut().filter_map(Value::as_object_mut).enumerate() {
            call.insert("index".into(), index.into());
        }
    }
    let message = json!({"index": 0, "delta": delta, "finish_reason": null});
    let ending = json!({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]});
    let message_chunk = chunk(raw, &message, &Value::Null);
    let ending_chunk = chunk(raw, &ending, &raw["usage"]);
    format!("data: {message_chunk}\n\ndata: {ending_chunk}\n\ndata: [DONE]\n\n")
}

fn chunk(raw: &Value, choice: &Value, usage: &Value) -> Value {
    json!({
        "id": raw["id"],
        "object": "chat.completion.chunk",
        "created": raw["created"],
        "model": raw["model"],
        "choices": [choice],
        "usage": usage,
    })
}
