//! What the wire formats have in common.

use serde_json::Value;

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string, or of a list of parts.
pub fn text_of(content: &Value) -> String {
    let part = |part: &Value| part.as_str().or(part["text"].as_str()).map(str::to_owned);
    part(content).unwrap_or_else(|| items(content).iter().filter_map(part).collect::<Vec<_>>().join("\n"))
}

/// A tool's arguments, which some servers give as text and some as an object.
pub fn arguments_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Servers refuse a conversation in which earlier arguments are not an object.
pub fn replayed(arguments: &str) -> Value {
    Value::Object(serde_json::from_str(arguments).unwrap_or_default())
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// A server-sent event that is named after its own `type`.
pub fn named_event(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", text_of(&event["type"]))
}
