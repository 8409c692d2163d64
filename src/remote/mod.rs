//! The client of an `auraforge serve` on another machine, for hosts that have no sandbox or no gym.

mod connection;
mod episode;
mod grading;
mod server;

pub use episode::RemoteEpisode;
pub use server::{RemoteTask, Score, Server};
