//! Clients for language models. They know nothing of tasks or sandboxes.
//!
//! `client` is the entry point. `anthropic`, `openai` and `responses` each read and write one wire format, and
//! `endpoint` does the HTTP. `consult` asks for a JSON document until one passes a check.

mod address;
mod anthropic;
mod client;
mod consult;
mod endpoint;
mod fault;
mod http_response;
pub mod openai;
mod options;
mod price;
mod request;
mod responses;
mod route;
pub mod schema;
pub mod wire_helpers;

pub use client::Model;
pub use consult::{Checked, parse_document, with_schema};
pub use endpoint::MAX_BODY_BYTES;
pub use fault::Fault;
pub use options::{Options, ToolMode, WireFormat};
pub use price::parse_amount;
pub use request::{Request, Tool};
pub use route::Route;
