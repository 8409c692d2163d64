//! OpenAI's Responses format. We only relay it, for agents that speak nothing else.

use serde_json::{Value, json};

use super::content::{arguments_of, items, named_event, number, text_of};
use super::openai;
use crate::record::{Message, Role, Stop, ToolCall, Usage};

/// One reply is several items in a row, which become one message.
fn messages(list: &[Value]) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    for item in list {
        let (kind, id) = (item["type"].as_str().unwrap_or("message"), text_of(&item["call_id"]));
        let mut next = Message::new(Role::Assistant, "");
        match kind {
            "message" => next = openai::message(item),
            "reasoning" => next.reasoning = text_of(&item["summary"]) + &text_of(&item["content"]),
            _ if kind.ends_with("_output") => next = Message::result_of(&id, arguments_of(&item["output"])),
            _ => {
                let arguments = ["arguments", "input", "action", "operation"].iter().find_map(|field| item.get(field));
                let name = item["name"].as_str().unwrap_or(kind).to_owned();
                next.tool_calls.push(ToolCall { id, name, arguments: arguments.map(arguments_of).unwrap_or_default() });
            }
        }
        match messages.last_mut().filter(|last| last.role == Role::Assistant && next.role == Role::Assistant) {
            Some(last) => {
                last.content += &next.content;
                last.reasoning += &next.reasoning;
                last.tool_calls.extend(next.tool_calls);
            }
            None => messages.push(next),
        }
    }
    messages
}

pub fn conversation(body: &Value) -> Vec<Message> {
    let plain = |field: &str, role| body[field].as_str().map(|text| Message::new(role, text));
    plain("instructions", Role::System)
        .into_iter()
        .chain(plain("input", Role::User))
        .chain(messages(items(&body["input"])))
        .collect()
}

pub fn reply(raw: Value) -> Result<Message, String> {
    let output = raw["output"].as_array().ok_or("its answer holds no output")?;
    let stop = match raw["incomplete_details"]["reason"].as_str() {
        Some("content_filter") => Stop::Refused,
        Some(_) => Stop::Truncated,
        None => Stop::Finished,
    };
    let usage = Usage {
        input_tokens: number(&raw["usage"]["input_tokens"]),
        cache_read_tokens: number(&raw["usage"]["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: number(&raw["usage"]["input_tokens_details"]["cache_write_tokens"]),
        output_tokens: number(&raw["usage"]["output_tokens"]),
        cost: raw["usage"]["cost"].as_f64(),
    };
    let reply = messages(output).into_iter().next().unwrap_or_default();
    Ok(Message { role: Role::Assistant, stop: Some(stop), usage: Some(usage), raw, ..reply })
}

/// A whole reply as the events of a stream, an item at a time.
pub fn events(raw: &Value) -> String {
    let mut opening = raw.clone();
    (opening["output"], opening["status"]) = (json!([]), json!("in_progress"));
    let mut events = vec![json!({"type": "response.created", "response": opening})];
    for (index, item) in items(&raw["output"]).iter().enumerate() {
        let kinds = ["response.output_item.added", "response.output_item.done"];
        events.extend(kinds.map(|kind| json!({"type": kind, "output_index": index, "item": item})));
    }
    let last = if raw["status"] == "incomplete" { "response.incomplete" } else { "response.completed" };
    events.push(json!({"type": last, "response": raw}));
    events.iter_mut().enumerate().for_each(|(number, event)| event["sequence_number"] = json!(number));
    events.iter().map(named_event).collect()
}
