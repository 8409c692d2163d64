//! Lets a model help with forging: it repairs environments, classifies files, widens masks and writes requests.
//!
//! Each kind of help is a prompt and a check of the answer. An accepted answer goes into the recipe, so the case can be
//! forged again without a model.

mod assistant;
mod environment;
mod feature;
mod forging;
mod mask;
mod paths;
mod request;

pub use assistant::{Assistant, AssistantConfig};
pub use feature::Feature;
