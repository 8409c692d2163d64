//! Reads predictions in SWE-bench's shapes: JSON Lines, a JSON list, or a JSON object by id.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::error::bad_input;
use crate::text;

const MOST_BYTES: u64 = 4 << 30;

#[derive(Clone, Debug, Default)]
pub struct Prediction {
    pub instance_id: Option<String>,
    pub model: Option<String>,
    /// Counts a model's attempts at one task, unless the file numbers them.
    pub sample: Option<u64>,
    pub patch: Vec<u8>,
    /// Why it cannot be graded.
    pub fault: Option<String>,
}

pub fn read(path: &Path) -> Result<Vec<Prediction>> {
    let source = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
    let mut predictions =
        parse(&text::read_bytes(source, "predictions file", MOST_BYTES)?, &path.display().to_string())?;
    let mut attempts = BTreeMap::new();
    for prediction in predictions.iter_mut().filter(|prediction| prediction.instance_id.is_some()) {
        let id = prediction.instance_id.as_ref().map(|id| id.trim().to_lowercase());
        let earlier = attempts.entry((id, prediction.model.clone())).or_insert(0);
        prediction.sample.get_or_insert(*earlier);
        *earlier += 1;
    }
    Ok(predictions)
}

fn parse(bytes: &[u8], name: &str) -> Result<Vec<Prediction>> {
    const HINT: &str = "write one JSON object a line, with instance_id, model_name_or_path and model_patch";
    if bytes.starts_with(b"diff --git ") || bytes.starts_with(b"--- ") {
        let hint = format!("{HINT}; or apply it to a checkout, and pass --task TASK --dir FOLDER");
        return Err(bad_input(format!("{name} is a diff, which does not say what task it is for"), hint));
    }
    let line_end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    let lines = || bytes.split(|byte| *byte == line_end).enumerate().filter(|(_, line)| !line.trim_ascii().is_empty());
    let predictions: Vec<Prediction> = match serde_json::from_slice::<Value>(bytes) {
        Ok(Value::Array(items)) => items
            .iter()
            .enumerate()
            .map(|(index, item)| one(item, None, &format!("{name}, item {}", index + 1)))
            .collect(),
        Ok(Value::Object(by_id)) if by_id.values().all(Value::is_object) => {
            by_id.iter().map(|(id, item)| one(item, Some(id), &format!("{name}, entry {id}"))).collect()
        }
        Ok(item) => vec![one(&item, None, &format!("{name}, line 1"))],
        Err(error) if lines().next().is_some_and(|(_, first)| matches!(first.trim_ascii(), b"[" | b"{")) => {
            let documents =
                serde_json::Deserializer::from_slice(bytes).into_iter::<Value>().collect::<Result<Vec<_>, _>>();
            let documents = documents.map_err(|_| bad_input(format!("{name} is not valid JSON: {error}"), HINT))?;
            documents
                .iter()
                .enumerate()
                .map(|(index, item)| one(item, None, &format!("{name}, item {}", index + 1)))
                .collect()
        }
        Err(_) => lines().map(|(index, line)| one_line(line, &format!("{name}, line {}", index + 1))).collect(),
    };
    if predictions.is_empty() {
        return Err(bad_input(format!("{name} holds no predictions"), HINT));
    }
    Ok(predictions)
}

fn one_line(line: &[u8], place: &str) -> Prediction {
    // Files joined with `cat` keep each one's byte-order mark.
    match serde_json::from_slice(line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line)) {
        Ok(item) => one(&item, None, place),
        Err(error) => {
            let cause = error.to_string().replace(" at line 1 column", " at column");
            Prediction { fault: Some(format!("{place} is not valid JSON: {cause}")), ..Prediction::default() }
        }
    }
}

fn one(item: &Value, key: Option<&str>, place: &str) -> Prediction {
    let instance_id = item["instance_id"].as_str().or(key).map(str::to_owned);
    let fault = match item.get("model_patch") {
        _ if !item.is_object() => Some("is not a JSON object"),
        _ if instance_id.is_none() => Some("has no instance_id"),
        None => Some("has no model_patch"),
        Some(Value::String(_) | Value::Null) => None,
        Some(_) => Some("has a model_patch that is neither text nor null"),
    };
    Prediction {
        instance_id,
        model: item["model_name_or_path"].as_str().map(str::to_owned),
        sample: item["sample"].as_u64(),
        patch: item["model_patch"].as_str().unwrap_or_default().into(),
        fault: fault.map(|fault| format!("{place} {fault}")),
    }
}
