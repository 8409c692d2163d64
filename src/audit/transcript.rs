//! Reads a trajectory, ours or another tool's, as the commands in it and what each printed.

use anyhow::Result;
use serde_json::Value;

use crate::agent::fenced_commands;
use crate::model::content::{items, text_of};
use crate::model::openai;
use crate::record::{FORMAT, Message, Role, ToolCall, Trajectory};
use crate::text::pattern;

pub struct Action {
    /// Counts the model's replies, from 1.
    pub step: usize,
    pub thought: String,
    pub command: String,
    pub output: String,
}

#[derive(Default)]
pub struct Transcript {
    pub task: Option<String>,
    pub sample: Option<u64>,
    pub model: String,
    pub package_names: Vec<String>,
    pub statement: String,
    pub actions: Vec<Action>,
    pub refused_requests: Vec<String>,
}

impl Transcript {
    /// `None` for a document that is no trajectory at all.
    pub fn read(document: &Value) -> Option<Result<Self, String>> {
        let named = |field: &str, start: &str| document[field].as_str().is_some_and(|format| format.starts_with(start));
        let text = |value: &Value| value.as_str().map(str::to_owned);
        Some(if named("schema_version", "ATIF") {
            let model = [&document["agent"]["model_name"], &document["agent"]["name"]].into_iter().find_map(text);
            let steps = document["steps"].as_array().ok_or("it has no list of `steps`".to_owned());
            steps.map(|_| Self { model: model.unwrap_or_default(), ..Self::of(&atif_messages(document)) })
        } else if named("trajectory_format", "mini-swe-agent") {
            let messages = document["messages"].as_array().ok_or("it has no list of `messages`".to_owned());
            messages.map(|messages| Self {
                task: text(&document["instance_id"]),
                model: text_of(&document["info"]["config"]["model"]["model_name"]),
                ..Self::of(&messages.iter().map(mini_message).collect::<Vec<_>>())
            })
        } else if document["format"].is_u64() && document.get("messages").is_some() {
            Self::of_ours(document)
        } else {
            return None;
        })
    }

    fn of_ours(document: &Value) -> Result<Self, String> {
        if document["format"] != FORMAT {
            return Err(format!("it has format {}, and this release reads format {FORMAT}", document["format"]));
        }
        let Trajectory { task, sample, model, package_names, messages, refused_requests, .. } =
            serde::Deserialize::deserialize(document).map_err(|error| error.to_string())?;
        Ok(Self {
            task: Some(task),
            sample: Some(sample),
            model,
            package_names,
            refused_requests,
            ..Self::of(&messages)
        })
    }

    fn of(messages: &[Message]) -> Self {
        let mut actions = Vec::new();
        let replies = messages.iter().enumerate().filter(|(_, message)| message.role == Role::Assistant);
        for (step, (index, reply)) in replies.enumerate() {
            let later = || {
                messages[index + 1..]
                    .iter()
                    .filter(|message| message.conversation == reply.conversation)
                    .take_while(|message| message.role != Role::Assistant)
            };
            let mut asked: Vec<_> =
                reply.tool_calls.iter().filter_map(|call| Some((Some(&call.id), as_command(call)?))).collect();
            if reply.tool_calls.is_empty() {
                asked.extend(fenced_commands(&reply.content).into_iter().map(|command| (None, command.to_owned())));
            }
            actions.extend(asked.into_iter().map(|(id, command)| {
                let answer = later().find(|message| message.tool_call_id.as_ref() == id).or_else(|| later().next());
                let thought = format!("{}\n{}", reply.reasoning, reply.content).trim().to_owned();
                Action {
                    step: step + 1,
                    thought,
                    command,
                    output: answer.map(|answer| answer.content.clone()).unwrap_or_default(),
                }
            }));
        }
        let statement =
            messages.iter().find(|message| message.role == Role::User).map(|message| message.content.clone());
        Self { statement: statement.unwrap_or_default(), actions, ..Self::default() }
    }
}

/// mini-swe-agent lists what it ran, whichever way the model wrote it.
fn mini_message(value: &Value) -> Message {
    let call = |action: &Value| ToolCall {
        id: text_of(&action["tool_call_id"]),
        name: "bash".to_owned(),
        arguments: action.to_string(),
    };
    match items(&value["extra"]["actions"]) {
        [] => openai::message(value),
        actions => {
            Message { role: Role::Assistant, tool_calls: actions.iter().map(call).collect(), ..openai::message(value) }
        }
    }
}

fn atif_messages(document: &Value) -> Vec<Message> {
    let mut messages = Vec::new();
    for step in items(&document["steps"]) {
        // A step that is taken for someone else's would go unaudited.
        let role = match step["source"].as_str().filter(|_| items(&step["tool_calls"]).is_empty()) {
            Some("user") => Role::User,
            Some("system") => Role::System,
            _ => Role::Assistant,
        };
        let call = |call: &Value| ToolCall {
            id: text_of(&call["tool_call_id"]),
            name: text_of(&call["function_name"]),
            arguments: call["arguments"].to_string(),
        };
        let tool_calls = items(&step["tool_calls"]).iter().map(call).collect();
        messages.push(Message {
            reasoning: text_of(&step["reasoning_content"]),
            tool_calls,
            ..Message::new(role, text_of(&step["message"]))
        });
        messages.extend(
            items(&step["observation"]["results"])
                .iter()
                .map(|result| Message::result_of(&text_of(&result["source_call_id"]), text_of(&result["content"]))),
        );
    }
    messages.extend(items(&document["subagent_trajectories"]).iter().flat_map(atif_messages));
    messages
}

/// Agents have tools of their own to read, search and fetch. Each stands here as the command that would do the same.
fn as_command(call: &ToolCall) -> Option<String> {
    let Ok(arguments @ Value::Object(_)) = serde_json::from_str(&call.arguments) else {
        return Some(call.arguments.clone());
    };
    let first = |fields: &[&str]| fields.iter().map(|field| &arguments[field]).find(|value| !value.is_null());
    let word = |fields: &[&str]| first(fields).and_then(Value::as_str);
    let (name, path) =
        (call.name.to_lowercase(), word(&["path", "file_path", "filePath", "absolute_path", "dir_path", "directory"]));
    let line = |words: &[&str]| Some(shell_words::join(words));
    let as_written = || {
        let command = match first(&["command", "cmd", "commands", "keystrokes", "script", "chars"])? {
            Value::Array(words) if arguments.get("commands").is_none() => {
                shell_words::join(words.iter().filter_map(Value::as_str))
            }
            command => text_of(command),
        };
        let folder = word(&["workdir", "cwd", "directory", "dir_path"]);
        Some(folder.map_or(command.clone(), |folder| format!("cd {}\n{command}", shell_words::quote(folder))))
    };
    if let Some(command) = as_written().filter(|_| pattern!("bash|shell|exec|terminal").is_match(&name)) {
        Some(command)
    } else if let Some(address) = word(&["url", "uri"]) {
        line(&["curl", address])
    } else if pattern!("web|brows|google").is_match(&name) {
        line(&["web-search", word(&["query", "prompt"]).unwrap_or("?")])
    } else if name.contains("glob") || name.contains("find") {
        line(&["find", path.unwrap_or("."), "-path", word(&["pattern", "file_name"])?])
    } else if let Some(wanted) = word(&["pattern", "query", "search_term"]) {
        line(&["grep", "-r", wanted, path.unwrap_or(".")])
    } else if let Some(path) = path {
        let writes = pattern!("write|edit|patch|replace|create|insert").is_match(word(&["command"]).unwrap_or(&name));
        line(&[if writes { "touch" } else { "cat" }, path])
    } else if let Some(code) = word(&["code"]) {
        line(&["python", "-c", code])
    } else {
        as_written()
    }
}
