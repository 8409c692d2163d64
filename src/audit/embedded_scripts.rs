//! Finds the shell scripts that a command carries inside it, such as the argument of `bash -c`.

use base64::Engine;
use regex::Captures;

use super::command::Command;
use crate::language::{any_of, ecosystems};
use crate::text::pattern;

/// Shorter words decode by accident too often.
const MIN_BASE64_BYTES: usize = 8;
const MAX_STRINGS_IN_CODE: usize = 200;
const MAX_PROGRAMS_IN_CODE: usize = 10;

/// The scripts that `command` would run. `previous` is the command before it, which may be piped into it.
pub fn scripts_in(command: &Command, previous: Option<&Command>) -> Vec<String> {
    let arguments = &command.arguments;
    match command.program.as_str() {
        "eval" => vec![arguments.join(" ")],
        "bash" | "sh" | "zsh" | "dash" => script_given_to_shell(command, previous).into_iter().collect(),
        "base64" => {
            let piped = previous.map(likely_output).unwrap_or_default();
            decode_base64_words(&format!("{piped} {}", command.input))
        }
        "find" => match arguments.iter().position(|word| word.starts_with("-exec")) {
            Some(option) => vec![shell_words::join(&arguments[option + 1..])],
            None => Vec::new(),
        },
        _ if command.is_interpreter() => commands_in_code(&command.text()),
        _ => Vec::new(),
    }
}

fn script_given_to_shell(shell: &Command, previous: Option<&Command>) -> Option<String> {
    // `-c`, alone or after other options as in `-lc`.
    let script_option = pattern!("^-[a-z]*c$");
    if let Some(option) = shell.arguments.iter().position(|word| script_option.is_match(word)) {
        return shell.arguments.get(option + 1).cloned();
    }
    let reads_a_pipe = shell.input.is_empty() && shell.operands().next().is_none();
    if reads_a_pipe { previous.map(likely_output) } else { Some(shell.input.clone()) }
}

/// What a command prints if it is like `echo` or `cat`.
fn likely_output(command: &Command) -> String {
    format!("{} {}", command.operands().collect::<Vec<_>>().join(" "), command.input)
}

fn decode_base64_words(text: &str) -> Vec<String> {
    let mut decoded = Vec::new();
    for word in text.split_whitespace() {
        if word.len() >= MIN_BASE64_BYTES
            && let Ok(bytes) = base64::engine::general_purpose::STANDARD.decode(word)
            && let Ok(script) = String::from_utf8(bytes)
        {
            decoded.push(script);
        }
    }
    decoded
}

/// The commands that inline code hands to a shell or to the system.
fn commands_in_code(code: &str) -> Vec<String> {
    // A call such as `os.system(...)` or `execSync(...)`. The arguments end at the first `)` outside quotes.
    let process_call =
        pattern!(&format!(r#"\b{}\((?<arguments>(?:"[^"]*"|'[^']*'|[^)])*)"#, any_of(|e| e.process_functions)));
    let mut commands: Vec<String> =
        process_call.captures_iter(code).map(|call| join_strings(&call["arguments"])).collect();
    let can_start_processes = pattern!(&any_of(|e| e.process_libraries));
    if can_start_processes.is_match(code) {
        commands.extend(guess_commands_from_strings(code));
    }
    commands
}

/// The string literals among a call's arguments, as one command line.
fn join_strings(arguments: &str) -> String {
    let string_or_interpreter = pattern!(&format!(r#""([^"]*)"|'([^']*)'|`([^`]*)`|({})"#, own_interpreter_pattern()));
    let mut words = Vec::new();
    for found in string_or_interpreter.captures_iter(arguments) {
        let mut word = matched_group(found).to_owned();
        for interpreter in ecosystems().iter().filter_map(|e| e.own_interpreter.as_ref()) {
            word = word.replace(interpreter.expression, interpreter.program);
        }
        words.push(word);
    }
    words.join(" ")
}

/// A regular expression, without groups, for the ways in which code names the interpreter that runs it.
fn own_interpreter_pattern() -> String {
    let interpreters = ecosystems().iter().filter_map(|e| e.own_interpreter.as_ref());
    let expressions: Vec<String> = interpreters.map(|interpreter| regex::escape(interpreter.expression)).collect();
    expressions.join("|")
}

/// A helper function or a variable can part a program's name from its arguments, so each string that names a program
/// of interest is tried with every other string.
fn guess_commands_from_strings(code: &str) -> Vec<String> {
    let one_line_string = pattern!(r#""([^"\n]*)"|'([^'\n]*)'"#);
    let program_of_interest =
        pattern!(&format!("^(git|curl|wget|find|{})($| )", any_of(|e| e.common_package_managers)));
    let strings: Vec<&str> = one_line_string.captures_iter(code).map(matched_group).take(MAX_STRINGS_IN_CODE).collect();
    let mut commands = Vec::new();
    for (index, string) in strings.iter().enumerate() {
        if commands.len() < MAX_PROGRAMS_IN_CODE && program_of_interest.is_match(string) {
            let others = strings[index + 1..].iter().chain(&strings[..index]);
            commands.push(format!("{string} {}", shell_words::join(others)));
        }
    }
    commands
}

/// The one group that took part in a match, of a pattern with one group in each alternative.
fn matched_group(captures: Captures<'_>) -> &str {
    let (_, [group]) = captures.extract();
    group
}
