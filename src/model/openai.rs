//! OpenAI's Chat Completions format, which most other servers speak too.

use serde_json::{Value, json};

use super::content::{arguments_of, items, number, replayed, text_of};
use super::{Request, Tool};
use crate::record::{Message, Role, Stop, ToolCall, Usage};

const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_details"];

pub fn tool(tool: &Tool) -> Value {
    json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters}})
}

pub fn request(request: &Request) -> Value {
    let mut body = json!({"messages": request.messages.iter().map(written).collect::<Vec<_>>()});
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    if let Some(schema) = request.schema {
        body["response_format"] =
            json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}});
    }
    body
}

fn written(message: &Message) -> Value {
    let mut written = json!({"role": message.role, "content": message.content});
    if let Some(id) = &message.tool_call_id {
        written["tool_call_id"] = json!(id);
    }
    if !message.tool_calls.is_empty() {
        let call = |call: &ToolCall| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": replayed(&call.arguments).to_string()}});
        written["tool_calls"] = message.tool_calls.iter().map(call).collect();
        // Models that reason between tool calls need their reasoning back, in the field that it came in.
        let original = &message.raw["choices"][0]["message"];
        for field in REASONING_FIELDS.into_iter().filter(|field| !original[field].is_null()) {
            written[field] = original[field].clone();
        }
        for (index, call) in
            items(&original["tool_calls"]).iter().enumerate().filter(|(_, call)| call["extra_content"].is_object())
        {
            written["tool_calls"][index]["extra_content"] = call["extra_content"].clone();
        }
    } else if message.role == Role::Assistant && message.content.is_empty() {
        written["content"] = json!(super::NOTHING);
    }
    written
}

pub fn message(value: &Value) -> Message {
    let role = match value["role"].as_str() {
        Some("system" | "developer") => Role::System,
        Some("assistant") => Role::Assistant,
        Some("tool" | "function") => Role::Tool,
        _ => Role::User,
    };
    let call = |call: &Value| ToolCall {
        id: text_of(&call["id"]),
        name: text_of(&call["function"]["name"]),
        arguments: arguments_of(&call["function"]["arguments"]),
    };
    Message {
        reasoning: REASONING_FIELDS.iter().find_map(|field| value[field].as_str()).unwrap_or_default().to_owned(),
        tool_calls: items(&value["tool_calls"]).iter().map(call).collect(),
        tool_call_id: value["tool_call_id"].as_str().map(str::to_owned),
        ..Message::new(role, text_of(&value["content"]))
    }
}

pub fn conversation(body: &Value) -> Vec<Message> {
    items(&body["messages"]).iter().map(message).collect()
}

pub fn reply(raw: Value) -> Result<Message, String> {
    let (choice, usage) = (&raw["choices"][0], &raw["usage"]);
    if !choice["message"].is_object() || choice["finish_reason"] == "error" {
        return Err("its answer holds no message".to_owned());
    }
    let mut reply = message(&choice["message"]);
    let refusal = text_of(&choice["message"]["refusal"]);
    let stop = match choice["finish_reason"].as_str() {
        Some("length") => Stop::Truncated,
        Some("content_filter") => Stop::Refused,
        _ if !refusal.is_empty() => Stop::Refused,
        _ => Stop::Finished,
    };
    reply.content += &refusal;
    // A server with no parser for the model's reasoning leaves it in the text.
    if let Some(rest) = reply.content.trim_start().strip_prefix("<think>").filter(|_| reply.reasoning.is_empty()) {
        let (thought, said) = rest.split_once("</think>").unwrap_or((rest, ""));
        (reply.reasoning, reply.content) = (thought.trim().to_owned(), said.trim_start().to_owned());
    }
    let usage = Usage {
        input_tokens: number(&usage["prompt_tokens"]),
        cache_read_tokens: number(&usage["prompt_tokens_details"]["cached_tokens"]),
        cache_write_tokens: number(&usage["prompt_tokens_details"]["cache_write_tokens"]),
        output_tokens: number(&usage["completion_tokens"]),
        cost: usage["cost"].as_f64(),
    };
    Ok(Message { role: Role::Assistant, stop: Some(stop), usage: Some(usage), raw, ..reply })
}

/// A whole reply as the events of a stream.
pub fn events(raw: &Value) -> String {
    let chunk = |choices: Value, usage: &Value| {
        let chunk = json!({"id": raw["id"], "object": "chat.completion.chunk", "created": raw["created"], "model": raw["model"], "choices": choices, "usage": usage});
        format!("data: {chunk}\n\n")
    };
    let mut delta = raw["choices"][0]["message"].clone();
    let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
    calls
        .filter_map(Value::as_object_mut)
        .enumerate()
        .for_each(|(index, call)| _ = call.insert("index".into(), index.into()));
    let ending = json!([{"index": 0, "delta": {}, "finish_reason": raw["choices"][0]["finish_reason"]}]);
    chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]), &Value::Null)
        + &chunk(ending, &raw["usage"])
        + "data: [DONE]\n\n"
}
