//! What running the package clients has in common.

use std::process::{Command, Output};
use std::time::Instant;

use anyhow::{Context, Result};

use crate::error::{ErrorClass, classified, full_disk};
use crate::logging;
use crate::text::without_credentials;
use crate::toolchain::with_network_slot;

/// The answer of a registry that could be reached. A registry that could not be reached is an error instead.
pub enum Answer<T> {
    Found(T),
    /// The registry has nothing that fits. Holds the client's explanation.
    NoMatch(String),
}

/// Runs a package client to its end, and logs the run. The environment is never logged, since it holds credentials.
pub fn run(client_name: &str, command: &mut Command) -> Result<Output> {
    with_network_slot(|| {
        let started = Instant::now();
        let output = command.output().with_context(|| format!("cannot start {client_name}"))?;
        logging::command_ended(&command_line(command), &output.status.to_string(), started, &output.stderr);
        Ok(output)
    })
}

fn command_line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    shell_words::join(words.map(|word| word.to_string_lossy()))
}

/// A client's message on one line, without the passwords that addresses can hold.
pub fn on_one_line(message: &str) -> String {
    let words: Vec<&str> = message.split_whitespace().collect();
    without_credentials(&words.join(" "))
}

/// The error for a failed run. `summary` and `hint` speak of the registry, so a full disk gets neither.
pub fn error(class: ErrorClass, summary: &str, message: &str, hint: &str) -> anyhow::Error {
    if class == ErrorClass::DiskFull {
        return full_disk(message);
    }
    classified(class, format!("{summary}: {message}"), hint)
}
