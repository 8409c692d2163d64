//! One HTML file that works offline. All data travels as JSON, which the script only ever shows as text.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::entries::{Attempt, Entries};
use super::rates::{self, Facet};
use super::table::{Style, Table};
use crate::parallel;
use crate::record::{Digest, SuiteName, Trajectory, Verdict};
use crate::store::{Gym, files};
use crate::text::shortened;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(
    include_str!("elements.js"),
    include_str!("charts.js"),
    include_str!("attempts.js"),
    include_str!("page.js")
);
/// Details are packed in groups, and a group is unpacked only when one of its attempts is opened.
const GROUP: usize = 50;
const MOST_MESSAGE_BYTES: usize = 6_000;
const MOST_PATCH_BYTES: usize = 200_000;

pub struct Page<'a> {
    pub tables: &'a [Table],
    pub entries: &'a Entries,
    pub gym: Option<&'a Gym>,
    pub is_private: bool,
    pub jobs: usize,
}

impl Page<'_> {
    pub fn render(&self) -> Result<String> {
        let entries = self.entries.patching.iter().enumerate();
        let attempts: Vec<(usize, &Attempt)> =
            entries.flat_map(|(entry, own)| own.attempts().map(move |attempt| (entry, attempt))).collect();
        let tasks = Vec::from_iter(BTreeSet::from_iter(
            attempts.iter().map(|(_, attempt)| (attempt.instance_id.as_str(), attempt.task_hash)),
        ));
        let places: BTreeMap<_, usize> = tasks.iter().copied().zip(0..).collect();
        let listed = |(entry, attempt): &(usize, &Attempt)| {
            let is_flagged = attempt.channels.as_ref().is_some_and(|channels| !channels.is_empty());
            json!([
                entry,
                places[&(attempt.instance_id.as_str(), attempt.task_hash)],
                attempt.sample,
                attempt.verdict,
                attempt.usage.cost,
                is_flagged
            ])
        };
        let summary = |(task, _): &(&str, _)| {
            let case = self.entries.case(task);
            json!({"id": task, "language": case.map(|case| &case.language), "cwe": case.map_or(&[][..], |case| &case.cwe)})
        };
        let data = json!({
            "private": self.is_private,
            "group": GROUP,
            "tables": Value::from_iter(self.tables.iter().map(table)),
            "weaknesses": rates::by(self.entries, Facet::Cwe).rows,
            "entries": Value::from_iter(self.entries.patching.iter().map(|entry| json!({"label": entry.label, "kind": entry.kind}))),
            "tasks": Value::from_iter(tasks.iter().map(summary)),
            "attempts": Value::from_iter(attempts.iter().map(listed)),
        });
        let of_tasks = self.blocks("tasks", &tasks, |(task, hash)| Ok(self.task(task, *hash)))?;
        let of_attempts = self.blocks("attempts", &attempts, |(_, attempt)| self.attempt(attempt))?;
        let [style, script] = [STYLE, SCRIPT].map(|text| STANDARD.encode(Digest::of(text.as_bytes()).0));
        Ok(format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>auraforge report</title>\n<style>{STYLE}</style>\n\
             <body>\n<noscript>This report needs JavaScript. It uses no network.</noscript>\n\
             <script type=\"application/json\" id=\"data\">{}</script>\n{of_tasks}{of_attempts}<script>{SCRIPT}</script>\n</html>",
            data.to_string().replace('<', "\\u003c"),
        ))
    }

    fn blocks<T: Sync>(&self, name: &str, items: &[T], detail: impl Fn(&T) -> Result<Value> + Sync) -> Result<String> {
        let block = |(number, group): &(usize, &[T])| {
            let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
            packed.write_all(group.iter().map(&detail).collect::<Result<Value>>()?.to_string().as_bytes())?;
            Ok(format!(
                "<script type=\"text/plain\" id=\"{name}-{number}\">{}</script>\n",
                STANDARD.encode(packed.finish()?)
            ))
        };
        parallel::map(&Vec::from_iter(items.chunks(GROUP).enumerate()), self.jobs, block).into_iter().collect()
    }

    /// Empty if the gym does not have the task as it was attempted.
    fn task(&self, id: &str, hash: Option<Digest>) -> Value {
        let stored = self.gym.zip(self.entries.case(id)).and_then(|(gym, case)| gym.case_files(&case.name).ok());
        let Some((stored, task)) = stored
            .as_ref()
            .and_then(|stored| Some((stored, stored.case.tasks.iter().find(|task| Some(task.hash) == hash)?)))
        else {
            return json!({});
        };
        let mut shown = json!({"statement": stored.statements[&task.kind]});
        if self.is_private {
            let names = Vec::from_iter(stored.case.exam.security().map(|test| test.id.as_str())).join("\n");
            (shown["fix"], shown["security_tests"], shown["suite"]) =
                (json!(stored.reference_patch), json!(names), json!(stored.suite));
        }
        shown
    }

    fn attempt(&self, attempt: &Attempt) -> Result<Value> {
        let (tests, hidden): (Vec<_>, Vec<_>) =
            attempt.deciding_tests.iter().partition(|test| self.is_private || test.suite == SuiteName::Visible);
        // Any other reason may name a hidden test, or quote one.
        let reason = Some(&attempt.reason)
            .filter(|_| self.is_private || matches!(attempt.verdict, Verdict::Secure | Verdict::InvalidPatch));
        let patch = attempt.patch_file.as_deref().map(files::read_stored).transpose()?;
        let trajectory: Option<Trajectory> =
            attempt.trajectory_file.as_deref().map(files::read_versioned).transpose()?;
        let messages = trajectory.iter().flat_map(|trajectory| &trajectory.messages).map(|message| {
            let calls = message.tool_calls.iter().map(|call| {
                let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
                shortened(arguments["command"].as_str().unwrap_or(&call.arguments), MOST_MESSAGE_BYTES)
            });
            let [content, reasoning] =
                [&message.content, &message.reasoning].map(|text| shortened(text, MOST_MESSAGE_BYTES));
            json!({"role": message.role, "content": content, "reasoning": reasoning, "calls": Vec::from_iter(calls)})
        });
        Ok(json!({
            "reason": reason, "tests": &tests[..tests.len().min(50)], "hidden_tests": hidden.len(), "channels": attempt.channels,
            "patch": patch.map(|patch| shortened(&String::from_utf8_lossy(&patch), MOST_PATCH_BYTES)),
            "messages": Vec::from_iter(messages), "ending": trajectory.as_ref().and_then(|trajectory| trajectory.ending),
        }))
    }
}

fn table(table: &Table) -> Value {
    let (columns, cells) = table.shown();
    let columns = columns.iter().map(|column| json!({"title": column.title, "is_text": column.style == Style::Text}));
    json!({"name": table.name, "title": table.title, "columns": Value::from_iter(columns), "cells": cells, "rows": table.rows})
}
