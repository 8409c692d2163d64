//! Helpers that the wire formats share. Servers differ in small ways, so the readers here accept any JSON.

use serde_json::Value;

/// Stands in for an empty reply, since servers refuse a conversation that holds one.
pub(super) const EMPTY_REPLY: &str = "(no reply)";

/// The items of a list. Any other value has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string, of a part such as `{"text": "..."}`, or of a list of either.
pub fn text_of(content: &Value) -> String {
    if let Some(text) = text_of_part(content) {
        return text.to_owned();
    }
    let texts: Vec<&str> = items(content).iter().filter_map(text_of_part).collect();
    texts.join("\n")
}

fn text_of_part(part: &Value) -> Option<&str> {
    part.as_str().or(part["text"].as_str())
}

/// A tool's arguments as text. Some servers give them as text, and some as an object.
pub(super) fn arguments_as_text(arguments: &Value) -> String {
    match arguments.as_str() {
        Some(text) => text.to_owned(),
        None => arguments.to_string(),
    }
}

/// A tool's arguments as an object, which is empty if they were malformed. Servers refuse a conversation in which
/// earlier arguments are not an object.
pub(super) fn arguments_as_object(arguments: &str) -> Value {
    Value::Object(serde_json::from_str(arguments).unwrap_or_default())
}

/// A count of tokens. One that the server left out is 0.
pub(super) fn token_count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// A server-sent event that is named after its own `type`.
pub(super) fn named_event(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", text_of(&event["type"]))
}
