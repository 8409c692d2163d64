//! Reads a shell script as the simple commands that it would run, as far as its text tells.

use std::collections::BTreeMap;

use base64::Engine;
use tree_sitter::{Node, Parser};

use crate::text::pattern;
use crate::tree::file_name;

const DEEPEST_SCRIPT: usize = 5;
const MOST_SCRIPTS: usize = 500;
const MOST_COMMANDS: usize = 20_000;
const DEEPEST_NODE: usize = 200;
/// Variables that are built from each other can double in length with every line.
const LONGEST_VALUE: usize = 1 << 16;

#[derive(Clone, Debug, Default)]
pub struct Command {
    /// Without its folder, and without what only wraps it, such as `sudo` or `timeout 5`.
    pub program: String,
    pub arguments: Vec<String>,
    /// Here-documents, and files that it reads through `<`.
    pub input: String,
    /// Where an earlier `cd` has led. Empty at the start.
    pub folder: String,
}

impl Command {
    pub fn text(&self) -> String {
        format!("{} {} {}", self.program, self.arguments.join(" "), self.input)
    }

    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'))
    }

    pub fn runs_inline_code(&self) -> bool {
        pattern!(r"^(python[\d.]*|pypy3?|node(js)?|deno|bun|tsx|ts-node|perl|ruby|php)$").is_match(&self.program)
    }
}

/// `None` if its loops and nested scripts are too many to follow.
pub fn commands(script: &str) -> Option<Vec<Command>> {
    let mut reader = Reader::default();
    reader.script(script);
    (reader.scripts <= MOST_SCRIPTS && reader.commands.len() <= MOST_COMMANDS).then_some(reader.commands)
}

#[derive(Default)]
struct Reader {
    commands: Vec<Command>,
    variables: BTreeMap<String, String>,
    folder: String,
    depth: usize,
    scripts: usize,
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

impl Reader {
    fn script(&mut self, source: &str) {
        self.scripts += 1;
        if self.scripts > MOST_SCRIPTS {
            return;
        }
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits the library");
        if let Some(tree) = parser.parse(source, None).filter(|_| self.depth < DEEPEST_SCRIPT) {
            self.depth += 1;
            self.statement(tree.root_node(), source, 0);
            // Bash runs the lines before a syntax error, and the grammar gives up on some that bash accepts.
            if tree.root_node().has_error() {
                let pieces = source
                    .split(['\n', ';', '|', '&'])
                    .map(|piece| piece.split_whitespace().map(|word| word.replace(['"', '\''], "")));
                pieces.for_each(|words| self.add(words.collect(), String::new()));
            }
            self.depth -= 1;
        }
    }

    fn statement(&mut self, node: Node, source: &str, depth: usize) {
        let field = |name: &str| node.child_by_field_name(name);
        let text = |node: Node| source[node.byte_range()].to_owned();
        match node.kind() {
            _ if depth > DEEPEST_NODE || self.commands.len() > MOST_COMMANDS => {}
            "command" => self.command(node, &[], source, depth),
            "redirected_statement" => {
                let redirects: Vec<Node> =
                    children(node).into_iter().filter(|child| Some(*child) != field("body")).collect();
                // In a list or a pipeline, the input goes to the last command.
                let mut last = field("body");
                while let Some(list) = last.filter(|body| ["list", "pipeline"].contains(&body.kind())) {
                    let mut parts = children(list);
                    last = parts.pop();
                    parts.into_iter().for_each(|part| self.statement(part, source, depth + 1));
                }
                match last {
                    Some(body) if body.kind() == "command" => self.command(body, &redirects, source, depth),
                    _ => last.into_iter().chain(redirects).for_each(|part| self.statement(part, source, depth + 1)),
                }
            }
            "variable_assignment" => {
                let value = field("value").map(|value| self.word(value, source, depth)).unwrap_or_default();
                self.variables.extend(field("name").map(|name| (text(name), value)));
            }
            "for_statement" => {
                let values: Vec<Node> = node.children_by_field_name("value", &mut node.walk()).collect();
                let values: Vec<String> = values.into_iter().map(|value| self.word(value, source, depth)).collect();
                // Nested loops would multiply, so only the outer ones take each value in turn.
                for value in values.into_iter().take(if depth < 6 { 8 } else { 1 }) {
                    self.variables.extend(field("variable").map(|name| (text(name), value)));
                    field("body").into_iter().for_each(|body| self.statement(body, source, depth + 1));
                }
            }
            _ => children(node).into_iter().for_each(|child| self.statement(child, source, depth + 1)),
        }
    }

    fn command(&mut self, node: Node, redirects: &[Node], source: &str, depth: usize) {
        let (mut words, mut input, mut after, mut written) = (Vec::new(), String::new(), Vec::new(), String::new());
        let mut parts: Vec<Node> = children(node).into_iter().chain(redirects.iter().copied()).rev().collect();
        while let Some(part) = parts.pop() {
            match part.kind() {
                "variable_assignment" => self.statement(part, source, depth + 1),
                "heredoc_redirect" => parts.extend(children(part).into_iter().rev()),
                "heredoc_start" | "heredoc_end" => {}
                "heredoc_body" => input += &source[part.byte_range()],
                "pipeline" | "list" | "command" | "redirected_statement" => after.push(part),
                "file_redirect" | "herestring_redirect" => {
                    let target =
                        children(part).pop().map(|target| self.word(target, source, depth)).unwrap_or_default();
                    let is_read = source[part.byte_range()].contains('<') || target.starts_with("/dev/tcp/");
                    *(if is_read { &mut input } else { &mut written }) += &target;
                }
                _ => {
                    let word = self.word(part, source, depth);
                    let is_split =
                        source[part.byte_range()].starts_with('$') && !source[part.byte_range()].starts_with("$(");
                    words.extend(if is_split {
                        word.split_whitespace().map(str::to_owned).collect()
                    } else {
                        vec![word]
                    });
                }
            }
        }
        // A script that is written out is written to be run.
        let saved = format!("{written} {}", words.last().map_or("", String::as_str));
        let content =
            if input.is_empty() { words.iter().skip(1).cloned().collect::<Vec<_>>().join(" ") } else { input.clone() };
        if words.first().is_some_and(|program| ["cat", "tee", "echo", "printf"].contains(&program.as_str())) {
            if pattern!(r"\.(ba)?sh\b").is_match(&saved) || pattern!(r"^#!.*sh\b").is_match(&content) {
                self.script(&content.replace("\\n", "\n"));
            } else if pattern!(r"(^| )/tmp/\S*\.(py|[cm]?js)\b").is_match(&saved) {
                self.add(vec!["python".to_owned()], content);
            }
        }
        self.add(words, input);
        after.into_iter().for_each(|part| self.statement(part, source, depth + 1));
    }

    /// A word's value. What a command would print is not known, so its text stands in.
    fn word(&mut self, node: Node, source: &str, depth: usize) -> String {
        let text = &source[node.byte_range()];
        let mut value = match node.kind() {
            _ if depth > DEEPEST_NODE => String::new(),
            "raw_string" => text.trim_matches('\'').to_owned(),
            "ansi_c_string" => text[1..].trim_matches('\'').replace("\\n", "\n"),
            "word" => text.replace('\\', ""),
            "simple_expansion" | "expansion" => match text.trim_matches(['$', '{', '}']) {
                name if self.variables.contains_key(name) => self.variables[name].clone(),
                "HOME" => "~".to_owned(),
                "PWD" => ".".to_owned(),
                _ => text.to_owned(),
            },
            "command_substitution" | "process_substitution" => {
                self.statement(node, source, depth + 1);
                text.to_owned()
            }
            "string" | "concatenation" | "command_name" => {
                let quote = usize::from(node.kind() == "string" && text.len() > 1);
                let (mut value, mut place) = (String::new(), node.start_byte() + quote);
                for part in children(node).into_iter().filter(|part| part.kind() != "string_content") {
                    value += source.get(place..part.start_byte()).unwrap_or_default();
                    value += &self.word(part, source, depth + 1);
                    place = part.end_byte();
                }
                (value + source.get(place..node.end_byte() - quote).unwrap_or_default()).replace("\\\"", "\"")
            }
            _ => text.to_owned(),
        };
        value.truncate(value.floor_char_boundary(LONGEST_VALUE));
        value
    }

    fn add(&mut self, words: Vec<String>, input: String) {
        let Some((program, arguments)) = unwrapped(&words).split_first() else { return };
        let command = Command {
            program: file_name(program).to_owned(),
            arguments: arguments.to_vec(),
            input,
            folder: self.folder.clone(),
        };
        let before = self
            .commands
            .last()
            .map(|last| format!("{} {}", last.operands().collect::<Vec<_>>().join(" "), last.input));
        let mut scripts = Vec::new();
        match command.program.as_str() {
            "cd" | "pushd" => self.folder = command.place(command.operands().next().unwrap_or("~")),
            "eval" => scripts.push(arguments.join(" ")),
            "bash" | "sh" | "zsh" | "dash" => {
                match arguments.iter().position(|word| pattern!("^-[a-z]*c$").is_match(word)) {
                    Some(flag) => scripts.extend(arguments.get(flag + 1).cloned()),
                    None if command.input.is_empty() && command.operands().next().is_none() => scripts.extend(before),
                    None => scripts.push(command.input.clone()),
                }
            }
            "base64" => scripts.extend(decoded(&format!("{} {}", before.unwrap_or_default(), command.input))),
            "find" => scripts.extend(
                arguments
                    .iter()
                    .position(|word| word.starts_with("-exec"))
                    .map(|flag| shell_words::join(&arguments[flag + 1..])),
            ),
            _ if command.runs_inline_code() => scripts.extend(started_by(&command.text())),
            _ => {}
        }
        self.commands.push(command);
        scripts.iter().for_each(|script| self.script(script));
    }
}

impl Command {
    /// A path as seen from where the script began.
    pub fn place(&self, path: &str) -> String {
        match self.folder.is_empty() || path.starts_with(['/', '~', '$']) {
            true => path.to_owned(),
            false if path == "." => self.folder.clone(),
            false => format!("{}/{path}", self.folder.trim_end_matches('/')),
        }
    }
}

fn unwrapped(mut words: &[String]) -> &[String] {
    let is_wrapper =
        pattern!(r"^(sudo|env|timeout|time|nice|nohup|command|exec|xargs|stdbuf|setsid|busybox|do|then|if|!)$");
    let is_its_option = pattern!(r"^(-|\w+=|[\d.]+[smh]?$|\{\}$|[@%]$)");
    loop {
        words = match words {
            // This only asks whether a program exists.
            [first, flag, ..] if first == "command" && flag == "-v" => return &[],
            [first, rest @ ..] if is_wrapper.is_match(file_name(first)) => {
                &rest[rest.iter().take_while(|word| is_its_option.is_match(word)).count()..]
            }
            [first, rest @ ..] if first == "npx" && rest.iter().any(|word| word == "pacote") => {
                &rest[rest.iter().take_while(|word| word.starts_with('-')).count()..]
            }
            [first, flag, rest @ ..] if file_name(first).starts_with("python") && flag == "-m" => rest,
            _ => return words,
        };
    }
}

fn decoded(text: &str) -> Vec<String> {
    let words = text.split_whitespace().filter(|word| word.len() >= 8);
    words
        .filter_map(|word| String::from_utf8(base64::engine::general_purpose::STANDARD.decode(word).ok()?).ok())
        .collect()
}

/// The commands that inline code hands to a shell or to the system, from the strings in each such call.
fn started_by(code: &str) -> Vec<String> {
    let calls = pattern!(
        r#"\b(system|popen|run|call|check_output|check_call|Popen|getoutput|(?:exec|spawn)(?:File)?(?:Sync)?)\(((?:"[^"]*"|'[^']*'|[^)])*)"#
    );
    let command = |call: regex::Captures| {
        let strings = pattern!(r#""([^"]*)"|'([^']*)'|`([^`]*)`|(sys\.executable)"#).captures_iter(&call[2]);
        strings
            .map(|string| string.extract::<1>().1[0].replace("sys.executable", "python"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let mut commands: Vec<String> = calls.captures_iter(code).map(command).collect();
    // A helper or a variable can part a program's name from its arguments, so each is also tried with every other string.
    if pattern!(r"subprocess|child_process|\bos\.(system|popen|exec)").is_match(code) {
        let strings: Vec<&str> = pattern!(r#""([^"\n]*)"|'([^'\n]*)'"#)
            .captures_iter(code)
            .map(|string| string.extract::<1>().1[0])
            .take(200)
            .collect();
        let programs = strings
            .iter()
            .enumerate()
            .filter(|(_, string)| pattern!(r"^(git|pip3?|uv|npm|yarn|cargo|curl|wget|find)($| )").is_match(string));
        commands.extend(programs.take(10).map(|(index, program)| {
            format!("{program} {}", shell_words::join(strings[index + 1..].iter().chain(&strings[..index])))
        }));
    }
    commands
}
