//! Reads predictions in SWE-bench's shapes: JSON Lines, a JSON list, or a JSON object by id.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::Deserializer as _;
use serde_json::Value;

use crate::error::bad_input;
use crate::store::Gym;
use crate::text;
use crate::tree::patch;

const MAX_BYTES: u64 = 4 << 30;
/// A file is refused whole once it has more entries than this that name no task, and those are the most of it so far.
const MAX_UNREADABLE_ENTRIES: usize = 1000;
const MAX_SHOWN_VALUE_BYTES: usize = 60;
const FORMAT_HINT: &str = "write one JSON object a line, with instance_id, model_name_or_path and model_patch";

/// A patch that a model offers for a task.
#[derive(Clone, Debug, Default)]
pub struct Prediction {
    pub instance_id: Option<String>,
    pub model: Option<String>,
    /// Counts a model's attempts at one task, unless the file numbers them.
    pub sample: Option<u64>,
    pub patch: Vec<u8>,
    /// Why the prediction cannot be graded.
    pub fault: Option<String>,
}

/// A prediction as its file has it.
struct Entry {
    prediction: Prediction,
    /// Where it is, such as `file.jsonl, line 3`.
    place: String,
    /// Its key, if the file is an object by id.
    key: Option<String>,
}

/// Reads a file, or standard input for `-`. Among the predictions without a fault, no two have the same task, model
/// and sample. The gym says which ids name the same task.
pub fn read(path: &Path, gym: &Gym) -> Result<Vec<Prediction>> {
    read_with(path, |id| task_in_gym(gym, id))
}

/// As `read`, where `find_task` gives the task that an id names.
pub fn read_with(path: &Path, find_task: impl Fn(&str) -> Option<String>) -> Result<Vec<Prediction>> {
    let bytes = text::read_bytes(file_or_stdin(path), "predictions file", MAX_BYTES)?;
    let entries = parse(&bytes, &path.display().to_string())?;
    Ok(identify(entries, find_task))
}

pub fn task_in_gym(gym: &Gym, id: &str) -> Option<String> {
    let (case, kind) = gym.locate_any(id).ok()?;
    Some(format!("{case}.{kind}"))
}

/// Reads a file that holds one patch, or standard input for `-`.
pub fn read_diff(path: &Path) -> Result<Vec<u8>> {
    let bytes = text::read_bytes(file_or_stdin(path), "diff", patch::MAX_INPUT_BYTES as u64)?;
    if bytes.trim_ascii_start().starts_with(b"{") {
        return Err(bad_input(format!("{} is JSON, not a diff", path.display()), "for predictions, leave out --task"));
    }
    Ok(bytes)
}

fn file_or_stdin(path: &Path) -> &Path {
    if path == Path::new("-") { Path::new("/dev/stdin") } else { path }
}

fn parse(bytes: &[u8], name: &str) -> Result<Vec<Entry>> {
    if bytes.starts_with(b"diff --git ") || bytes.starts_with(b"--- ") {
        let hint = "name its task with --task TASK";
        return Err(bad_input(format!("{name} is a diff, which does not say what task it is for"), hint));
    }
    let entries = match serde_json::from_slice::<Value>(bytes) {
        Ok(Value::Array(items)) => parse_items(&items, name)?,
        Ok(Value::Object(by_id)) if by_id.values().all(Value::is_object) => {
            drop(by_id);
            serde_json::Deserializer::from_slice(bytes).deserialize_map(EntriesById { name })?
        }
        Ok(item) => vec![parse_item(&item, None, format!("{name}, line 1"))],
        Err(error) if is_pretty_printed(bytes) => {
            let documents: Result<Vec<Value>, _> = serde_json::Deserializer::from_slice(bytes).into_iter().collect();
            let documents =
                documents.map_err(|_| bad_input(format!("{name} is not valid JSON: {error}"), FORMAT_HINT))?;
            parse_items(&documents, name)?
        }
        Err(_) => {
            let entries = lines(bytes).map(|(index, line)| parse_line(line, format!("{name}, line {}", index + 1)));
            collect_unless_junk(entries, name)?
        }
    };
    if entries.is_empty() {
        return Err(bad_input(format!("{name} holds no predictions"), FORMAT_HINT));
    }
    Ok(entries)
}

/// The lines that are not blank, each with its index.
fn lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let line_end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    bytes.split(move |byte| *byte == line_end).enumerate().filter(|(_, line)| !line.trim_ascii().is_empty())
}

fn is_pretty_printed(bytes: &[u8]) -> bool {
    lines(bytes).next().is_some_and(|(_, first)| matches!(first.trim_ascii(), b"[" | b"{"))
}

/// Reads every entry of an object by id. A `Value` would keep only one of those with the same key.
struct EntriesById<'a> {
    name: &'a str,
}

impl<'de> serde::de::Visitor<'de> for EntriesById<'_> {
    type Value = Vec<Entry>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut object: A) -> Result<Vec<Entry>, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, item)) = object.next_entry::<String, Value>()? {
            entries.push(parse_item(&item, Some(&key), format!("{}, entry {key}", self.name)));
        }
        Ok(entries)
    }
}

fn parse_items(items: &[Value], name: &str) -> Result<Vec<Entry>> {
    let place = |index: usize| format!("{name}, item {}", index + 1);
    collect_unless_junk(items.iter().enumerate().map(|(index, item)| parse_item(item, None, place(index))), name)
}

/// Every unreadable entry gets a row of its own, and for a file of another kind that would be a flood of them.
fn collect_unless_junk(entries: impl Iterator<Item = Entry>, name: &str) -> Result<Vec<Entry>> {
    let mut collected: Vec<Entry> = Vec::new();
    let mut unreadable = 0;
    for entry in entries {
        unreadable += usize::from(entry.prediction.instance_id.is_none());
        collected.push(entry);
        if unreadable > MAX_UNREADABLE_ENTRIES && 2 * unreadable > collected.len() {
            let example = collected.iter().find_map(|entry| entry.prediction.fault.clone()).unwrap_or_default();
            let cause = format!("{name} has over {MAX_UNREADABLE_ENTRIES} entries that are no predictions: {example}");
            return Err(bad_input(cause, FORMAT_HINT));
        }
    }
    Ok(collected)
}

fn parse_line(line: &[u8], place: String) -> Entry {
    // Files joined with `cat` keep each one's byte-order mark.
    match serde_json::from_slice(line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line)) {
        Ok(item) => parse_item(&item, None, place),
        Err(error) => {
            let cause = error.to_string().replace(" at line 1 column", " at column");
            let fault = Some(format!("{place} is not valid JSON: {cause}"));
            Entry { prediction: Prediction { fault, ..Prediction::default() }, place, key: None }
        }
    }
}

fn parse_item(item: &Value, key: Option<&str>, place: String) -> Entry {
    // `cve` and `fix_patch` are PatchEval's names for the two fields.
    let instance_id =
        item["instance_id"].as_str().or(item["cve"].as_str().map(cve_of_image)).or(key).map(str::to_owned);
    let patch = item.get("model_patch").or(item.get("fix_patch"));
    let sample = parse_sample(&item["sample"]);
    let fault = match patch {
        _ if !item.is_object() => Some("is not a JSON object"),
        _ if instance_id.is_none() => Some("has no instance_id"),
        None => Some("has no model_patch"),
        Some(Value::String(_) | Value::Null) => sample.as_ref().err().map(String::as_str),
        Some(_) => Some("has a model_patch that is neither text nor null"),
    };
    let prediction = Prediction {
        instance_id,
        model: item["model_name_or_path"].as_str().map(str::to_owned),
        sample: sample.as_ref().ok().copied().flatten(),
        patch: patch.and_then(Value::as_str).unwrap_or_default().into(),
        fault: fault.map(|fault| format!("{place} {fault}")),
    };
    Entry { prediction, place, key: key.map(str::to_owned) }
}

/// PatchEval's agents name a task by its image, as in `ghcr.io/owner/CVE-2020-1:latest`.
fn cve_of_image(name: &str) -> &str {
    let without_tag = name.rsplit('/').next().and_then(|last| last.split(':').next());
    without_tag.unwrap_or(name)
}

/// Data frames write a whole number as `3.0` if its column has a gap, and spreadsheets write it as text.
fn parse_sample(value: &Value) -> Result<Option<u64>, String> {
    let digits = match value {
        Value::Null => return Ok(None),
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    let whole_part = match digits.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole,
        _ => &digits,
    };
    match whole_part.parse() {
        Ok(sample) => Ok(Some(sample)),
        Err(_) => {
            let shown = text::shortened(&value.to_string(), MAX_SHOWN_VALUE_BYTES);
            Err(format!("has the sample {shown}; make it a whole number from 0, or leave it out"))
        }
    }
}

/// Gives each later duplicate a fault, and each prediction a sample. `find_task` gives the task that an id names.
fn identify(mut entries: Vec<Entry>, find_task: impl Fn(&str) -> Option<String>) -> Vec<Prediction> {
    let mut tasks: BTreeMap<String, Option<String>> = BTreeMap::new();
    let mut by_task_and_model: BTreeMap<(String, Option<String>), Vec<usize>> = BTreeMap::new();
    for (index, entry) in entries.iter().enumerate() {
        let Some(id) = &entry.prediction.instance_id else { continue };
        let task = tasks.entry(id.clone()).or_insert_with(|| find_task(id));
        let task = task.clone().unwrap_or_else(|| id.trim().to_lowercase());
        by_task_and_model.entry((task, entry.prediction.model.clone())).or_default().push(index);
    }
    refuse_repeated_keys(&mut entries);
    for group in by_task_and_model.values() {
        refuse_repeated_samples(&mut entries, group);
        number_samples(&mut entries, group);
    }
    entries.into_iter().map(|entry| entry.prediction).collect()
}

fn refuse_repeated_keys(entries: &mut [Entry]) {
    let mut first_with_key = BTreeMap::new();
    for index in 0..entries.len() {
        let entry = &entries[index];
        let Some(key) = entry.key.clone().filter(|_| entry.prediction.fault.is_none()) else { continue };
        let first = *first_with_key.entry(key).or_insert(index);
        if first != index {
            refuse_repeat(entries, index, first, "key", "take one out, or write them as JSON Lines");
        }
    }
}

/// `group` holds the indices of one model's entries for one task.
fn refuse_repeated_samples(entries: &mut [Entry], group: &[usize]) {
    let mut first_with_sample = BTreeMap::new();
    for &index in group {
        let Entry { prediction, key, .. } = &entries[index];
        // Without numbers, a list may hold many samples of a task, but an object by id holds only one.
        let is_keyed_by_task = key.is_some() && *key == prediction.instance_id;
        if prediction.fault.is_some() || (prediction.sample.is_none() && !is_keyed_by_task) {
            continue;
        }
        let first = *first_with_sample.entry(prediction.sample).or_insert(index);
        if first != index {
            refuse_repeat(entries, index, first, "task, model and sample", "take one out, or give it another `sample`");
        }
    }
}

fn refuse_repeat(entries: &mut [Entry], repeat: usize, first: usize, what: &str, next_step: &str) {
    // A repeated key does not tell its entries apart, so their positions must.
    let place = |index: usize| match &entries[index] {
        Entry { place, key: Some(_), .. } => format!("{place} (item {})", index + 1),
        Entry { place, key: None, .. } => place.clone(),
    };
    let fault = format!("{} repeats the {what} of {}; {next_step}", place(repeat), place(first));
    entries[repeat].prediction.fault = Some(fault);
}

/// An entry without a sample gets its position in the group, or if that number is taken, the next free one.
fn number_samples(entries: &mut [Entry], group: &[usize]) {
    let numbered: BTreeSet<u64> = group.iter().filter_map(|index| entries[*index].prediction.sample).collect();
    let mut next = 0;
    for (position, index) in group.iter().enumerate() {
        let prediction = &mut entries[*index].prediction;
        if prediction.sample.is_some() {
            continue;
        }
        next = next.max(position as u64);
        while numbered.contains(&next) {
            next += 1;
        }
        prediction.sample = Some(next);
        next += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads a file on a gym in which `alias` is another id of the task `t`.
    fn read_text(text: &str) -> Vec<Prediction> {
        let find_task = |id: &str| ["t", "alias"].contains(&id.to_lowercase().as_str()).then(|| "t".to_owned());
        identify(parse(text.as_bytes(), "file").unwrap(), find_task)
    }

    fn line(id: &str, model: &str, sample: Option<u64>) -> String {
        let row =
            serde_json::json!({"instance_id": id, "model_name_or_path": model, "sample": sample, "model_patch": ""});
        format!("{row}\n")
    }

    #[test]
    fn a_later_duplicate_is_refused_under_any_id_of_its_task() {
        let lines =
            [line("t", "m", Some(0)), line("T", "m", Some(0)), line("alias", "m", Some(0)), line("t", "n", Some(0))];
        let faults: Vec<_> = read_text(&lines.concat()).into_iter().map(|prediction| prediction.fault).collect();
        let repeat = |line: u32| {
            let next_step = "take one out, or give it another `sample`";
            Some(format!("file, line {line} repeats the task, model and sample of file, line 1; {next_step}"))
        };
        assert_eq!(faults, [None, repeat(2), repeat(3), None]);
    }

    #[test]
    fn a_file_that_is_mostly_junk_is_refused_whole_and_one_with_some_is_not() {
        let junk = "junk\n".repeat(MAX_UNREADABLE_ENTRIES + 1);
        for text in [junk.clone(), line("t", "m", None) + &junk, format!("[{}0]", "0,".repeat(MAX_UNREADABLE_ENTRIES))]
        {
            let error = parse(text.as_bytes(), "file").err().unwrap();
            assert!(error.to_string().contains("over 1000 entries that are no predictions: file, "), "{error}");
        }
        assert_eq!(read_text(&(line("t", "m", None).repeat(2000) + &junk)).len(), 3001);
    }

    #[test]
    fn unnumbered_samples_avoid_the_numbered_ones() {
        let lines = [line("t", "m", None), line("alias", "m", None), line("t", "m", Some(0)), line("T", "m", None)];
        let predictions = read_text(&lines.concat());
        assert!(predictions.iter().all(|prediction| prediction.fault.is_none()));
        let samples: Vec<_> = predictions.iter().map(|prediction| prediction.sample.unwrap()).collect();
        assert_eq!(samples, [1, 2, 0, 3]);
    }

    #[test]
    fn a_sample_is_a_whole_number_however_it_is_written() {
        let with_sample = |sample: &str| {
            read_text(&format!(r#"{{"instance_id": "t", "model_patch": "", "sample": {sample}}}"#)).remove(0)
        };
        for written in ["3", "3.0", "3e0", r#""3""#, r#"" 3.00 ""#] {
            let prediction = with_sample(written);
            assert_eq!((prediction.sample, prediction.fault), (Some(3), None), "{written}");
        }
        for written in ["3.5", "-1", r#""third""#, r#""""#, "true", "[3]"] {
            let expected =
                format!("file, line 1 has the sample {written}; make it a whole number from 0, or leave it out");
            assert_eq!(with_sample(written).fault, Some(expected));
        }
    }

    #[test]
    fn a_repeated_key_is_refused_and_the_first_stands() {
        let predictions =
            read_text(r#"{"t": {"model_patch": "one"}, "t": {"model_patch": "two"}, "ALIAS": {"model_patch": ""}}"#);
        assert_eq!(predictions[0].patch, b"one");
        assert_eq!(predictions[0].fault, None);
        let fault = predictions[1].fault.as_ref().unwrap();
        assert!(fault.starts_with("file, entry t (item 2) repeats the key of file, entry t (item 1)"), "{fault}");
        assert!(predictions[2].fault.is_some());
    }
}
