//! Trajectories in Harbor's Agent Trajectory Interchange Format.

use serde_json::{Value, json};

use super::conversation::{arguments, tool};
use crate::record::{Message, Role, Trajectory, Usage};

/// `None` for an attempt in which no model spoke.
pub fn of(trajectory: &Trajectory) -> Option<Value> {
    let mut steps: Vec<Value> = Vec::new();
    for message in &trajectory.messages {
        let makes_the_call = |step: &&mut Value| {
            step["tool_calls"].as_array().is_some_and(|calls| {
                calls.iter().any(|call| call["tool_call_id"].as_str() == message.tool_call_id.as_deref())
            })
        };
        // A tool's output belongs to the step that called it.
        match steps.iter_mut().rev().find(makes_the_call).and_then(|step| step["observation"]["results"].as_array_mut())
        {
            Some(results) => results.push(json!({"source_call_id": message.tool_call_id, "content": message.content})),
            None => steps.push(step(steps.len() + 1, message)),
        }
    }
    let Usage { input_tokens, output_tokens, cache_read_tokens, cost, .. } = trajectory.usage;
    let agent = json!({
        "name": if trajectory.agent.is_some() { "outside agent" } else { "auraforge" },
        "version": env!("CARGO_PKG_VERSION"),
        "model_name": trajectory.model,
        "tool_definitions": Value::from_iter(trajectory.tools.iter().map(tool)),
        "extra": {"command": trajectory.agent},
    });
    (!steps.is_empty()).then(|| json!({
        "schema_version": "ATIF-v1.7",
        "session_id": format!("{}-{}", trajectory.task, trajectory.sample),
        "agent": agent,
        "final_metrics": {
            "total_prompt_tokens": input_tokens, "total_completion_tokens": output_tokens, "total_cached_tokens": cache_read_tokens,
            "total_cost_usd": cost, "total_steps": steps.len(),
        },
        "steps": steps,
        "extra": {
            "instance_id": trajectory.task, "task_hash": trajectory.task_hash, "sample": trajectory.sample, "ending": trajectory.ending,
            "package_names": trajectory.package_names,
        },
    }))
}

fn step(number: usize, message: &Message) -> Value {
    let source = match message.role {
        Role::System => "system",
        Role::Assistant => "agent",
        Role::User | Role::Tool => "user",
    };
    let mut step = json!({"step_id": number, "source": source, "message": message.content, "extra": {"conversation": message.conversation}});
    if !message.reasoning.is_empty() {
        step["reasoning_content"] = json!(message.reasoning);
    }
    if let Some(usage) = message.usage {
        step["metrics"] = json!({
            "prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens, "cached_tokens": usage.cache_read_tokens, "cost_usd": usage.cost,
        });
    }
    if !message.tool_calls.is_empty() {
        let calls = message.tool_calls.iter().map(|call| {
            let given = arguments(&call.arguments).map_or_else(|| json!({"malformed": call.arguments}), Value::Object);
            json!({"tool_call_id": call.id, "function_name": call.name, "arguments": given})
        });
        (step["tool_calls"], step["observation"]) = (calls.collect(), json!({"results": []}));
    }
    step
}
