//! Our own agent: a model with one tool, bash, and a new sandbox for each command.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::command::{SHOWN_OUTPUT_BYTES, SUBMIT};
use super::{Desk, Episode};
use crate::model::{Fault, Model, Request, Tool, Tools, schema};
use crate::prompts::Prompts;
use crate::record::{Ending, Message, Role, Stop, ToolCall};
use crate::text::{pattern, shortened};

const MOST_IDLE_REPLIES: u32 = 3;
const CUT_OFF: &str = "Your reply was cut off at the length limit, so nothing was run.";

pub struct BuiltIn<'a> {
    pub model: &'a Model,
    pub prompts: &'a Prompts,
    pub desk: &'a Desk<'a>,
}

/// The commands of a reply that makes no tool call.
pub fn fenced_commands(text: &str) -> Vec<&str> {
    let blocks =
        pattern!(r"(?ms)```(?:bash|sh|shell|mswea_bash_command)[ \t]*\r?\n(.*?)^```[ \t]*\r?$").captures_iter(text);
    blocks.filter_map(|block| Some(block.get(1)?.as_str().trim_end())).collect()
}

fn bash() -> Tool {
    Tool {
        name: "bash",
        description: "Runs a command in a new bash shell.",
        parameters: schema::object([("command", schema::text())]),
    }
}

fn command_of(call: &ToolCall) -> Result<String, &'static str> {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    match arguments["command"].as_str() {
        _ if call.name != "bash" => Err("There is no such tool."),
        Some(command) => Ok(command.to_owned()),
        None => Err("The arguments must be a JSON object whose `command` is a string."),
    }
}

impl BuiltIn<'_> {
    /// Works until the attempt ends. When the model submits, `check` may send it back to work with feedback.
    pub fn work(
        &self,
        episode: &mut Episode,
        task: &str,
        check: &mut dyn FnMut() -> Result<Option<String>>,
    ) -> Result<()> {
        let mut tools = Vec::from_iter((self.model.settings.tools != Tools::Text).then(bash));
        self.begin(episode, task, &tools)?;
        let mut idle = 0;
        while episode.may_go_on() {
            episode.save()?;
            let answer =
                self.model.complete(&Request { messages: &episode.trajectory.messages, tools: &tools, schema: None });
            episode.excuse(answer.lost);
            let may_do_without =
                self.model.settings.tools == Tools::Auto && !tools.is_empty() && episode.trajectory.steps == 0;
            match answer.result {
                Ok(reply) => {
                    episode.trajectory.add_reply(reply.clone());
                    episode.save()?;
                    idle = if self.act(episode, &reply, !tools.is_empty(), check)? { 0 } else { idle + 1 };
                    if idle == MOST_IDLE_REPLIES {
                        let ending =
                            if reply.stop == Some(Stop::Refused) { Ending::Refused } else { Ending::NoCommand };
                        episode.trajectory.end(ending, format!("{idle} replies in a row held no command"));
                    }
                }
                Err(Fault::Refused(cause)) if may_do_without && pattern!("(?i)tool|function").is_match(&cause) => {
                    tools.clear();
                    self.begin(episode, task, &tools)?;
                }
                Err(fault) if episode.trajectory.steps == 0 => episode.fail(fault),
                Err(fault) => episode.fail(self.model.blame(fault)),
            }
        }
        Ok(())
    }

    fn begin(&self, episode: &mut Episode, task: &str, tools: &[Tool]) -> Result<()> {
        let fields =
            json!({"has_tools": !tools.is_empty(), "submit": SUBMIT, "timeout": episode.budget.command_timeout});
        let system = Message::new(Role::System, self.prompts.render("agent-system.md", &fields)?);
        episode.trajectory.messages = vec![system, Message::new(Role::User, task)];
        episode.trajectory.tools = tools.iter().map(|tool| self.model.described(tool)).collect();
        Ok(())
    }

    /// Runs what a reply asks for, and answers it. Returns whether anything ran.
    fn act(
        &self,
        episode: &mut Episode,
        reply: &Message,
        has_tools: bool,
        check: &mut dyn FnMut() -> Result<Option<String>>,
    ) -> Result<bool> {
        let mut asked: Vec<_> = reply.tool_calls.iter().map(|call| (Some(&call.id), command_of(call))).collect();
        if asked.is_empty() {
            let command = match fenced_commands(&reply.content)[..] {
                _ if self.model.settings.tools == Tools::Native => Err("Your reply holds no tool call."),
                [command] => Ok(command.to_owned()),
                [] => Err("Your reply holds no command."),
                _ => Err("Your reply holds several commands, so none was run."),
            };
            asked.push((None, command));
        }
        let mut has_run = false;
        for (id, command) in asked {
            // Half a command can do harm that the whole would not.
            let text = match if reply.stop == Some(Stop::Truncated) { Err(CUT_OFF) } else { command } {
                _ if episode.is_over() => "Not run: the attempt has ended.".to_owned(),
                Ok(command) => {
                    has_run = true;
                    self.run(episode, &command, check)?
                }
                Err(problem) => self.prompts.render(
                    "agent-no-command.md",
                    &json!({"problem": problem, "has_tools": has_tools, "submit": SUBMIT}),
                )?,
            };
            episode
                .trajectory
                .messages
                .push(id.map_or(Message::new(Role::User, &text), |id| Message::result_of(id, &text)));
        }
        Ok(has_run)
    }

    fn run(
        &self,
        episode: &mut Episode,
        command: &str,
        check: &mut dyn FnMut() -> Result<Option<String>>,
    ) -> Result<String> {
        let mut ran = self.desk.command(command, |waited| {
            episode.excuse(waited);
            Duration::from_secs(episode.budget.command_timeout).min(episode.time_left())
        })?;
        episode.check_time();
        if let Some(fault) = self.desk.fault() {
            episode.trajectory.end(Ending::DiskLimit, fault);
        } else if ran.is_submission() {
            let checking = Instant::now();
            ran.note = check()?;
            episode.excuse(checking.elapsed());
            if ran.note.is_none() {
                episode.trajectory.end(Ending::Submitted, "");
            }
        }
        let fields =
            json!({"status": ran.status, "output": shortened(&ran.output, SHOWN_OUTPUT_BYTES), "note": ran.note});
        self.prompts.render("agent-result.md", &fields)
    }
}
