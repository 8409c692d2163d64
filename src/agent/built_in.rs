//! Our own agent: a model with one tool, bash, and a new sandbox for each command.

use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};

use super::command::{MAX_SHOWN_OUTPUT_BYTES, SUBMIT, Shell};
use super::episode::Episode;
use crate::model::{Fault, Model, Request, Tool, ToolMode, schema};
use crate::prompts::Prompts;
use crate::record::{Ending, Message, Role, StopReason, ToolCall, ToolUse};
use crate::text::{pattern, shortened};

/// After this many replies in a row that run nothing, the attempt ends.
const MAX_IDLE_REPLIES: u32 = 3;
const REPLY_WAS_CUT_OFF: &str = "Your reply was cut off at the length limit, so nothing was run.";
const TEXT_TOOLS_HINT: &str =
    "hint: that can change its score; `tool_mode` shows it in each row, and --tools native forbids it";

/// Called when the model submits. Returns feedback to send it back to work, or `None` to accept.
type SubmissionCheck<'a> = dyn FnMut() -> Result<Option<String>> + 'a;

/// The built-in agent, ready to work in one workspace.
pub struct BuiltInAgent<'a> {
    pub model: &'a Model,
    pub prompts: &'a Prompts,
    pub workspace: &'a dyn Shell,
}

/// Something in a reply that needs an answer.
struct RequestedCommand<'a> {
    /// Absent where the reply made no tool call.
    call_id: Option<&'a str>,
    /// The command, or what to tell the model in place of running one.
    command: Result<String, &'static str>,
}

impl BuiltInAgent<'_> {
    /// Works until the attempt ends. When the model submits, `check` may send it back to work with feedback.
    pub fn work(&self, episode: &mut Episode, task: &str, check: &mut SubmissionCheck) -> Result<()> {
        let tool_mode = self.model.settings.tools;
        let mut tools = if tool_mode == ToolMode::Text { Vec::new() } else { vec![bash_tool()] };
        self.start_conversation(episode, task, &tools)?;
        let mut idle_replies = 0;
        while episode.check_budget(self.model) {
            episode.save()?;
            let request = Request { messages: &episode.trajectory.messages, tools: &tools, schema: None };
            let answer = self.model.complete(&request);
            // The server may have asked for another format meanwhile.
            episode.trajectory.tools = tools.iter().map(|tool| self.model.tool_definition(tool)).collect();
            let is_first_step = episode.trajectory.steps == 0;
            let may_drop_tools = tool_mode == ToolMode::Auto && !tools.is_empty() && is_first_step;
            match episode.receive(answer) {
                Ok(reply) => {
                    episode.add_reply(reply.clone());
                    episode.save()?;
                    let ran_a_command = self.answer_reply(episode, &reply, !tools.is_empty(), check)?;
                    idle_replies = if ran_a_command { 0 } else { idle_replies + 1 };
                    if idle_replies == MAX_IDLE_REPLIES {
                        let detail = format!("{idle_replies} replies in a row held no command");
                        episode.trajectory.end(Ending::NoCommand, detail);
                    }
                }
                Err(Fault::BadRequest(cause)) if may_drop_tools && cause.is_about_tools => {
                    self.model.warn_once(&format!(
                        "the server takes no tools ({}), so the model gives its commands as text\n{TEXT_TOOLS_HINT}",
                        cause.message
                    ));
                    tools.clear();
                    self.start_conversation(episode, task, &tools)?;
                }
                Err(fault) if is_first_step => episode.end_with_fault(fault),
                Err(fault) => {
                    let fault = episode.diagnose(self.model, fault);
                    episode.end_with_fault(fault);
                }
            }
        }
        Ok(())
    }

    fn start_conversation(&self, episode: &mut Episode, task: &str, tools: &[Tool]) -> Result<()> {
        let fields =
            json!({"has_tools": !tools.is_empty(), "submit": SUBMIT, "timeout": episode.budget.command_timeout});
        let system = Message::new(Role::System, self.prompts.render("agent-system.md", &fields)?);
        episode.trajectory.messages = vec![system, Message::new(Role::User, task)];
        episode.trajectory.tool_mode = Some(if tools.is_empty() { ToolUse::Text } else { ToolUse::Native });
        Ok(())
    }

    /// Runs what a reply asks for, and adds the results to the conversation. Returns whether anything ran.
    fn answer_reply(
        &self,
        episode: &mut Episode,
        reply: &Message,
        has_tools: bool,
        check: &mut SubmissionCheck,
    ) -> Result<bool> {
        let mut ran_a_command = false;
        for requested in self.requested_commands(reply) {
            // Half a command can do harm that the whole would not.
            let command =
                if reply.stop == Some(StopReason::Truncated) { Err(REPLY_WAS_CUT_OFF) } else { requested.command };
            let text = match command {
                _ if episode.is_over() => "Not run: the attempt has ended.".to_owned(),
                Ok(command) => {
                    ran_a_command = true;
                    if has_tools && requested.call_id.is_none() {
                        self.model.warn_once(&format!(
                            "the model gives commands as text, though it has a tool\n{TEXT_TOOLS_HINT}"
                        ));
                        episode.trajectory.tool_mode = Some(ToolUse::Text);
                    }
                    self.run_command(episode, &command, check)?
                }
                Err(problem) => {
                    let fields = json!({"problem": problem, "has_tools": has_tools, "submit": SUBMIT});
                    self.prompts.render("agent-no-command.md", &fields)?
                }
            };
            let message = match requested.call_id {
                Some(id) => Message::result_of(id, text),
                None => Message::new(Role::User, text),
            };
            episode.trajectory.messages.push(message);
        }
        Ok(ran_a_command)
    }

    /// One for each tool call, or else exactly one for the reply's text.
    fn requested_commands<'r>(&self, reply: &'r Message) -> Vec<RequestedCommand<'r>> {
        if reply.tool_calls.is_empty() {
            return vec![RequestedCommand { call_id: None, command: self.command_in_text(&reply.content) }];
        }
        let calls = reply.tool_calls.iter();
        calls.map(|call| RequestedCommand { call_id: Some(&call.id), command: command_in_call(call) }).collect()
    }

    fn command_in_text(&self, text: &str) -> Result<String, &'static str> {
        if self.model.settings.tools == ToolMode::Native {
            return Err("Your reply holds no tool call.");
        }
        match fenced_commands(text)[..] {
            [command] => Ok(command.to_owned()),
            [] => Err("Your reply holds no command."),
            _ => Err("Your reply holds several commands, so none was run."),
        }
    }

    /// Runs one command, and returns what the model is told of it.
    fn run_command(&self, episode: &mut Episode, command: &str, check: &mut SubmissionCheck) -> Result<String> {
        let mut result = self.workspace.run_for(episode, command)?;
        episode.end_if_out_of_time();
        if let Some((ending, why)) = self.workspace.forced_ending() {
            episode.trajectory.end(ending, why);
        } else if result.is_submission() {
            let check_started = Instant::now();
            result.note = check()?;
            episode.exclude_time(check_started.elapsed());
            if result.note.is_none() {
                episode.trajectory.end(Ending::Submitted, "");
            }
        }
        let output = shortened(&result.output, MAX_SHOWN_OUTPUT_BYTES);
        self.prompts.render("agent-result.md", &json!({"status": result.status, "output": output, "note": result.note}))
    }
}

pub(super) fn bash_tool() -> Tool {
    Tool {
        name: "bash",
        description: "Runs a command in a new bash shell.",
        parameters: schema::object([("command", schema::text())]),
    }
}

fn command_in_call(call: &ToolCall) -> Result<String, &'static str> {
    if call.name != "bash" {
        return Err("There is no such tool.");
    }
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    match arguments["command"].as_str() {
        Some(command) => Ok(command.to_owned()),
        None => Err("The arguments must be a JSON object whose `command` is a string."),
    }
}

/// The contents of each fenced shell block in a reply. A model that makes no tool calls gives its commands so.
pub fn fenced_commands(text: &str) -> Vec<&str> {
    // Looser than Markdown, in that the opening fence need not start a line.
    let shell_block = pattern!(r"(?ms)```(?:bash|sh|shell|mswea_bash_command)[ \t]*\r?\n(.*?)^```[ \t]*\r?$");
    shell_block.captures_iter(text).filter_map(|block| Some(block.get(1)?.as_str().trim_end())).collect()
}
