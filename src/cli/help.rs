//! Adds the examples in `examples.txt` to `--help`.
//!
//! A command's `path` is its words, each with a space after it, as in "export sft ". The program's own path is empty.

use clap::Command;

/// The examples of the command at `path` and of its subcommands, without the program's name.
pub fn examples(path: &str) -> impl Iterator<Item = &'static str> {
    include_str!("examples.txt").lines().filter(move |example| format!("{example} ").starts_with(path))
}

/// Gives every subcommand of the command at `path`, at any depth, its examples.
pub fn with_examples(command: Command, path: &str) -> Command {
    command.mut_subcommands(|subcommand| {
        let path = format!("{path}{} ", subcommand.get_name());
        let mut text = "Examples:".to_owned();
        for example in examples(&path) {
            text += &format!("\n  auraforge {example}");
        }
        with_examples(subcommand.after_help(text), &path)
    })
}
