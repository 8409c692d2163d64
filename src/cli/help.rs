//! The examples in `--help`, and the command reference that is made from it.

use clap::Command;

fn examples(path: &str) -> impl Iterator<Item = &'static str> {
    include_str!("examples.txt").lines().filter(move |example| format!("{example} ").starts_with(path))
}

/// `path` is the command's words so far, each with a space after it.
pub fn with_examples(command: Command, path: &str) -> Command {
    command.mut_subcommands(|inner| {
        let path = format!("{path}{} ", inner.get_name());
        let lines: String = examples(&path).map(|example| format!("\n  auraforge {example}")).collect();
        with_examples(inner.after_help(format!("Examples:{lines}")), &path)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::definition;

    fn leaves(command: &Command, path: String) -> Vec<(String, Command)> {
        let inner = command.get_subcommands().filter(|inner| inner.get_name() != "help");
        let below: Vec<_> = inner.flat_map(|inner| leaves(inner, format!("{path}{} ", inner.get_name()))).collect();
        if below.is_empty() { vec![(path, command.clone())] } else { below }
    }

    #[test]
    fn every_command_has_an_example_that_it_accepts() {
        for (path, _) in leaves(&definition(), String::new()) {
            assert!(examples(&path).count() > 0, "{path}");
        }
        for example in examples("") {
            definition().try_get_matches_from(["auraforge"].into_iter().chain(example.split(' '))).expect(example);
        }
    }

    fn rows<'a>(arguments: impl Iterator<Item = &'a clap::Arg>) -> String {
        let row = |argument: &clap::Arg| {
            let list = |values: Vec<String>, label: &str| {
                (!values.is_empty() && argument.get_action().takes_values())
                    .then(|| format!("[{label}: {}]", values.join(", ")))
            };
            let values = list(
                argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect(),
                "one of",
            );
            let default = list(
                argument.get_default_values().iter().map(|value| value.to_string_lossy().into_owned()).collect(),
                "default",
            );
            let words: Vec<String> =
                argument.get_help().map(ToString::to_string).into_iter().chain(values).chain(default).collect();
            format!("| `{argument}` | {} |\n", words.join(" ").replace('|', "\\|"))
        };
        let rows: String = arguments.filter(|argument| argument.get_id() != "help").map(row).collect();
        if rows.is_empty() { rows } else { format!("| Argument | Meaning |\n|---|---|\n{rows}\n") }
    }

    #[test]
    fn the_reference_is_what_the_help_says() {
        let mut root = definition();
        root.build();
        let shared = ["Common options", "Selecting tasks", "Model"];
        let mut page = "# Commands\n\nThis page is generated from `--help`. [Output](output.md) has the exit statuses and the JSON.\n\n".to_owned();
        for (path, command) in leaves(&root, String::new()) {
            let own = command
                .get_arguments()
                .filter(|argument| !shared.contains(&argument.get_help_heading().unwrap_or_default()));
            let has_model = command.get_arguments().any(|argument| argument.get_help_heading() == Some("Model"));
            let examples: String = examples(&path).map(|example| format!("auraforge {example}\n")).collect();
            let more = if has_model { " It takes the [model's options](#model)." } else { "" };
            page += &format!(
                "## {}\n\n{}.{more}\n\n```sh\n{examples}```\n\n{}",
                path.trim_end(),
                command.get_about().unwrap(),
                rows(own)
            );
        }
        for heading in shared {
            let arguments = root
                .find_subcommand("solve")
                .unwrap()
                .get_arguments()
                .filter(|argument| argument.get_help_heading() == Some(heading));
            page += &format!("## {heading}\n\n{}", rows(arguments));
        }
        crate::is_generated("docs/commands.md", page.trim_end());
    }
}
