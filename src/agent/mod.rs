//! Agents at work in a sandbox: our own, and other people's behind a relay.

mod budget;
mod built_in;
pub mod command;
mod desk;
mod guest;
mod kit;
mod relay;
mod screen;
mod server;

pub use budget::{Budget, Episode};
pub use built_in::{BuiltIn, fenced_commands};
pub use desk::Desk;
pub use guest::Guest;
pub use kit::{Kit, Supplies};
