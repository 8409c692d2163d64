//! Decides what of an outside agent's request goes on to the provider. A provider can fetch and search on a request's
//! behalf, so only what plain inference needs is let through.

use serde_json::Value;

use crate::model::content::items;
use crate::text::pattern;

/// Any other field is dropped, so that one that a provider adds later opens no way out.
const PASSED: &str = "cache_control chat_template_kwargs frequency_penalty include input instructions logit_bias logprobs \
    max_completion_tokens max_output_tokens max_tokens messages min_p output_config parallel_tool_calls presence_penalty \
    prompt_cache_key reasoning reasoning_effort repetition_penalty response_format seed stop stop_sequences system \
    temperature text thinking tool_choice tools top_k top_logprobs top_p truncation verbosity";

/// The request as it may be sent, or why it may not.
pub fn screened(body: Value) -> Result<Value, String> {
    let Value::Object(mut fields) = body else { return Err("the request is not a JSON object".to_owned()) };
    fields.retain(|_, value| !value.is_null());
    // To drop these would leave the agent believing that they had worked.
    let reaches_out = pattern!(
        "web|search|mcp|plugin|container|data_sources|^previous_response_id$|^conversation$|^prompt$|^functions$"
    );
    let is_set = |value: &Value| *value != false && value.as_array().is_none_or(|list| !list.is_empty());
    if let Some((field, _)) = fields.iter().find(|(field, value)| reaches_out.is_match(field) && is_set(value)) {
        return Err(format!("the field `{field}` is not relayed"));
    }
    fields.retain(|field, _| PASSED.split(' ').any(|passed| passed == field));
    let is_switch = |value: &Value| {
        value.is_boolean() || value.is_number() || value.as_str().is_some_and(|word| pattern!(r"^\w*$").is_match(word))
    };
    if fields
        .get("chat_template_kwargs")
        .is_some_and(|switches| !switches.as_object().is_some_and(|switches| switches.values().all(is_switch)))
    {
        return Err("the field `chat_template_kwargs` may hold only switches".to_owned());
    }
    if fields.get("tools").is_some_and(|tools| !tools.is_array()) {
        return Err("`tools` is not a list".to_owned());
    }
    fields.get("tools").map_or(&[][..], items).iter().try_for_each(check_tool)?;
    ["messages", "input", "system", "instructions"]
        .iter()
        .filter_map(|field| fields.get(*field))
        .try_for_each(check_content)?;
    Ok(Value::Object(fields))
}

/// Only a tool that the agent itself runs.
fn check_tool(tool: &Value) -> Result<(), String> {
    let runs_here = pattern!(r"^(function|custom|local_shell|apply_patch|(bash|text_editor|memory)_\d+)$");
    let has_usual_fields = tool.as_object().is_some_and(|fields| {
        !fields.keys().any(|field| pattern!("(?i)search|url|web|retrieval|execution").is_match(field))
    });
    let kind = tool.get("type").filter(|kind| !kind.is_null());
    let is_the_agents = kind
        .map_or(tool["input_schema"].is_object(), |kind| kind.as_str().is_some_and(|kind| runs_here.is_match(kind)));
    // Some providers take a function with such a name for a tool of their own.
    if is_the_agents
        && has_usual_fields
        && !tool["function"]["name"]
            .as_str()
            .is_some_and(|name| pattern!(r"^(\$|google_?[sS]earch|url_?[cC]ontext|code_?[eE]xecution)").is_match(name))
    {
        return Ok(());
    }
    Err(format!("the tool {} would run at the provider", kind.unwrap_or(&tool["name"])))
}

/// A picture or a document may come as data, but not as an address for the provider to fetch.
fn check_content(value: &Value) -> Result<(), String> {
    let Some(fields) = value.as_object() else { return items(value).iter().try_for_each(check_content) };
    for (field, value) in fields {
        // The model's own arguments to a tool are only text to the provider.
        if ["input", "arguments"].contains(&field.as_str())
            && (fields.contains_key("name") || fields.contains_key("call_id"))
        {
            continue;
        }
        let is_address = |text: &str| {
            let may_be_one = pattern!("^(file_data|data|image|audio|video)$").is_match(field) && text.contains("://");
            (may_be_one || pattern!("(?i)ur[li]$|^file_id$").is_match(field)) && !text.trim_start().starts_with("data:")
        };
        let mut texts = items(value).iter().chain([value]).filter_map(Value::as_str);
        if texts.any(is_address) || (field == "type" && value == "item_reference") {
            return Err(format!("`{field}` would have the provider fetch something"));
        }
        if field == "tools" {
            items(value).iter().try_for_each(check_tool)?;
        } else {
            check_content(value)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_would_reach_out_is_refused() {
        let said = |part: Value| json!({"messages": [{"role": "user", "content": [part]}]});
        for body in [
            json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
            json!({"tools": [{"type": "mcp", "server_url": "https://example.org"}]}),
            json!({"tools": [{"type": "code_interpreter"}]}),
            json!({"tools": [{"googleSearch": {}}]}),
            json!({"tools": {"type": "web_search"}}),
            json!({"web_search_options": {}}),
            json!({"plugins": [{"id": "web"}]}),
            json!({"chat_template_kwargs": {"chat_template": "{{ 1 }}"}}),
            said(json!({"type": "video", "video": ["https://example.org/a"]})),
            json!({"previous_response_id": "1"}),
            json!({"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]}),
            said(json!({"type": "image_url", "image_url": {"url": "https://example.org/a"}})),
            said(json!({"type": "document", "source": {"type": "url", "url": "https://example.org/a"}})),
            said(json!({"type": "file", "file": {"file_data": "https://example.org/a"}})),
        ] {
            assert!(screened(body.clone()).is_err(), "{body}");
        }
    }

    #[test]
    fn plain_inference_passes_without_its_unknown_fields() {
        let call = json!({"type": "tool_use", "name": "fetch", "input": {"url": "https://example.org"}});
        let picture = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}});
        let plain = json!({
            "messages": [{"role": "user", "content": [picture]}, {"role": "assistant", "content": [call]}],
            "tools": [{"name": "fetch", "input_schema": {"properties": {"url": {"type": "string"}}}}],
        });
        let mut sent = plain.clone();
        (sent["novelty"], sent["n"], sent["mcp_servers"]) = (json!(true), json!(50), json!([]));
        assert_eq!(screened(sent), Ok(plain));
    }
}
