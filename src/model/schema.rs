//! Builds JSON schemas in the strict form that both providers accept: every field required, and no other allowed.

use serde_json::{Map, Value, json};

pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let mut names = Vec::new();
    let mut properties = Map::new();
    for (name, schema) in fields {
        names.push(name);
        properties.insert(name.to_owned(), schema);
    }
    json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
}

pub fn list(item: Value) -> Value {
    json!({"type": "array", "items": item})
}

pub fn text() -> Value {
    json!({"type": "string"})
}

pub fn boolean() -> Value {
    json!({"type": "boolean"})
}

/// A string that must be one of these words.
pub fn one_of(words: &[&str]) -> Value {
    json!({"type": "string", "enum": words})
}
