//! What we ask of a model, before it is written in a provider's format.

use serde_json::Value;

use crate::record::Message;

/// A function that the model may call.
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// The JSON schema of its arguments.
    pub parameters: Value,
}

/// A conversation for which we want the model's next reply.
pub struct Request<'a> {
    pub messages: &'a [Message],
    pub tools: &'a [Tool],
    /// A JSON schema that the server should make the reply fit.
    pub schema: Option<&'a Value>,
}
