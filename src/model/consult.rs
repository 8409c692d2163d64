//! A brief goes out, a document comes back, and the caller's check accepts it or says why not.

use std::sync::atomic::Ordering;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Fault, Model, Request};
use crate::progress;
use crate::record::{Message, Role, Stop};

/// What passed a check, or the feedback on what did not.
pub type Checked<T> = Result<T, String>;

/// Schemas in the strict form that both providers take: every field required, and no other allowed.
pub mod schema {
    use serde_json::{Map, Value, json};

    pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
        let names = fields.each_ref().map(|(name, _)| *name).to_vec();
        let properties: Map<String, Value> = fields.into_iter().map(|(name, field)| (name.to_owned(), field)).collect();
        json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
    }

    pub fn list(item: Value) -> Value {
        json!({"type": "array", "items": item})
    }

    pub fn text() -> Value {
        json!({"type": "string"})
    }

    pub fn flag() -> Value {
        json!({"type": "boolean"})
    }

    pub fn one_of(words: &[&str]) -> Value {
        json!({"type": "string", "enum": words})
    }
}

impl Model {
    /// Asks up to `rounds` times. The inner error is the last feedback; the outer one is a failure of the server, or ours.
    pub fn consult<D: DeserializeOwned, T>(
        &self,
        brief: &str,
        schema: &Value,
        rounds: usize,
        mut check: impl FnMut(D) -> Result<Checked<T>>,
    ) -> Result<Checked<T>> {
        let asked = with_schema(brief, schema);
        let (mut messages, mut feedback) = (vec![Message::new(Role::User, asked)], String::new());
        for _ in 0..rounds {
            let reply = match self.constrained(&messages, schema) {
                Ok(reply) => reply,
                Err(fault @ Fault::Overflow(_)) => return Ok(Err(fault.to_string())),
                // What one brief holds must not stop the work on all the others.
                Err(fault @ Fault::Refused(_)) => match self.blame(fault) {
                    fault @ Fault::Refused(_) => return Ok(Err(fault.to_string())),
                    fault => return Err(fault.into_error()),
                },
                Err(fault) => return Err(fault.into_error()),
            };
            feedback = match document(&reply).map(&mut check) {
                Ok(checked) => match checked? {
                    Ok(accepted) => return Ok(Ok(accepted)),
                    Err(feedback) => feedback,
                },
                Err(feedback) => feedback,
            };
            progress::step(format!(
                "the model's answer was not accepted: {}",
                feedback.lines().next().unwrap_or_default()
            ));
            messages.extend([
                reply,
                Message::new(Role::User, format!("That was not accepted: {feedback}\n\nAnswer again, in full.")),
            ]);
        }
        Ok(Err(feedback))
    }

    /// The brief holds the schema too, so a server that cannot enforce one still serves.
    fn constrained(&self, messages: &[Message], schema: &Value) -> Result<Message, Fault> {
        let ask = |schema| self.complete(&Request { messages, tools: &[], schema }).result;
        if self.lacks_schemas.load(Ordering::Relaxed) {
            return ask(None);
        }
        match ask(Some(schema)) {
            Err(Fault::Refused(_)) => ask(None).inspect(|_| self.lacks_schemas.store(true, Ordering::Relaxed)),
            result => result,
        }
    }
}

pub fn with_schema(brief: &str, schema: &Value) -> String {
    format!("{brief}\n\nAnswer with one JSON object, and nothing else. Its schema:\n{}", json!(schema))
}

fn document<D: DeserializeOwned>(reply: &Message) -> Checked<D> {
    if reply.stop == Some(Stop::Truncated) {
        return Err("it was cut off at the length limit; be shorter".to_owned());
    }
    document_in(&reply.content)
}

/// The object in an answer, which models like to fence or to introduce.
pub fn document_in<D: DeserializeOwned>(text: &str) -> Checked<D> {
    let mut readings = text
        .match_indices('{')
        .take(20)
        .filter_map(|(start, _)| serde_json::Deserializer::from_str(&text[start..]).into_iter::<D>().next());
    let first = readings.next().ok_or("it holds no JSON object")?;
    first.or_else(|error| readings.find_map(Result::ok).ok_or(format!("it does not fit the schema: {error}")))
}
