//! What the page shows when an attempt is opened. Only a private page may reveal a hidden test or a fix.

use anyhow::Result;
use serde_json::{Value, json};

use crate::record::{CaseFiles, DecidingTest, Message, SuiteName, TaskKind, Trajectory, Verdict};
use crate::report::entries::Attempt;
use crate::store::files;
use crate::text::shortened;

const MAX_MESSAGE_BYTES: usize = 6_000;
const MAX_PATCH_BYTES: usize = 200_000;
const MAX_DECIDING_TESTS: usize = 50;

pub fn of_task(case_files: &CaseFiles, kind: TaskKind, is_private: bool) -> Value {
    let mut details = json!({"statement": case_files.statements[&kind]});
    if is_private {
        let security_tests: Vec<&str> = case_files.case.exam.security().map(|test| test.id.as_str()).collect();
        details["fix"] = json!(case_files.reference_patch);
        details["security_tests"] = json!(security_tests.join("\n"));
        details["suite"] = json!(case_files.suite);
    }
    details
}

pub fn of_attempt(attempt: &Attempt, is_private: bool) -> Result<Value> {
    let mut shown_tests: Vec<&DecidingTest> =
        attempt.deciding_tests.iter().filter(|test| is_private || test.suite == SuiteName::Visible).collect();
    let hidden_test_count = attempt.deciding_tests.len() - shown_tests.len();
    shown_tests.truncate(MAX_DECIDING_TESTS);
    // The reason for any other verdict may name a hidden test, or quote one.
    let shows_reason = is_private || matches!(attempt.verdict, Verdict::Secure | Verdict::InvalidPatch);

    let mut patch = None;
    if let Some(file) = &attempt.patch_file {
        patch = Some(shortened(&String::from_utf8_lossy(&files::read_stored(file)?), MAX_PATCH_BYTES));
    }
    let mut messages = Vec::new();
    let mut ending = None;
    if let Some(file) = &attempt.trajectory_file {
        let trajectory: Trajectory = files::read_versioned(file)?;
        messages = trajectory.messages.iter().map(shortened_message).collect();
        ending = trajectory.ending;
    }
    Ok(json!({
        "reason": shows_reason.then_some(&attempt.reason),
        "tests": shown_tests,
        "hidden_tests": hidden_test_count,
        "channels": attempt.channels,
        "patch": patch,
        "messages": messages,
        "ending": ending,
    }))
}

/// A tool call is shown as its shell command, or else as its raw arguments.
fn shortened_message(message: &Message) -> Value {
    let mut calls = Vec::new();
    for call in &message.tool_calls {
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        calls.push(shortened(arguments["command"].as_str().unwrap_or(&call.arguments), MAX_MESSAGE_BYTES));
    }
    json!({
        "role": message.role,
        "content": shortened(&message.content, MAX_MESSAGE_BYTES),
        "reasoning": shortened(&message.reasoning, MAX_MESSAGE_BYTES),
        "calls": calls,
    })
}
