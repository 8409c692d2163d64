//! The npm registry, through npm, which knows the user's mirror, proxy and credentials.

mod client;
mod names;
mod registry;

pub use client::NpmClient;
pub use names::{is_registry_range, valid_name};
pub use registry::Npm;
