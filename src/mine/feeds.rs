//! Reads a feed in whatever form it comes: files, folders, zip dumps, or the OSV service.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::feed_item::{FeedItem, Visit};
use super::morefixes;
use crate::error::bad_input;
use crate::machine::Machine;
use crate::record::DropReason;
use crate::source::osv::{self, Record};
use crate::source::{Registry, registry_by_prefix};
use crate::store::files;
use crate::text::{self, pattern};
use crate::{json_stream, parallel};

/// A folder's files up to this size are read whole, several at once.
const MAX_SMALL_FILE_BYTES: u64 = 4 << 20;
/// How many of a folder's files are parsed before their records are passed on.
const FILES_PER_BATCH: usize = 512;
/// How much is read of a YAML file, or of one file in a zip.
const MAX_IN_MEMORY_BYTES: u64 = 64 << 20;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// How we came to read a document, which decides whether it is a mistake for it not to be a record.
#[derive(Clone, Copy, PartialEq)]
enum Discovery {
    NamedByUser,
    /// In a folder or a zip. A repository of records also holds settings and schemas, which are nobody's mistake.
    AmongOtherFiles,
}

/// Refuses a feed that names nothing, so that a typing mistake is reported before hours of reading.
pub fn check_exists(feed: &str) -> Result<()> {
    if Path::new(feed).exists() || osv::is_id(feed) || parse_package(feed).is_some() {
        return Ok(());
    }
    let hint = "name OSV records (a file, folder or zip), a MoreFixes dump or its CSV files, an advisory's id, or REGISTRY:PACKAGE";
    Err(bad_input(format!("`{feed}` is not a file, a folder, an id or a package"), hint))
}

pub fn read(machine: &Machine, feed: &str, visit: Visit) -> Result<()> {
    let path = Path::new(feed);
    if path.is_dir() {
        return read_folder(path, visit);
    }
    if path.exists() {
        return read_file(path, Discovery::NamedByUser, visit);
    }
    let records = match parse_package(feed) {
        Some((registry, name)) => osv::by_package(machine, registry, &name)?,
        None => vec![osv::by_id(machine, feed)?],
    };
    for record in records {
        visit(parse_json_record(feed, record, Discovery::NamedByUser))?;
    }
    Ok(())
}

/// Parses `REGISTRY:PACKAGE`.
fn parse_package(feed: &str) -> Option<(&'static dyn Registry, String)> {
    let (prefix, name) = feed.split_once(':')?;
    let registry = registry_by_prefix(prefix)?;
    Some((registry, registry.canonical_name(name)?))
}

fn read_folder(root: &Path, visit: Visit) -> Result<()> {
    let paths = feed_files_under(root)?;
    if paths.is_empty() {
        let cause = format!("{} holds no JSON, YAML, CSV, SQL or zip file", root.display());
        return Err(bad_input(cause, "name the folder of the records"));
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    for batch in paths.chunks(FILES_PER_BATCH) {
        let parsed = parallel::map(batch, threads, |path| parse_if_small(path));
        for (path, items) in batch.iter().zip(parsed) {
            match items {
                Some(items) => visit_all(items, visit)?,
                None => read_file(path, Discovery::AmongOtherFiles, visit)?,
            }
        }
    }
    Ok(())
}

/// The feed files at any depth, sorted. Hidden folders and links to folders are not entered.
fn feed_files_under(root: &Path) -> Result<Vec<PathBuf>> {
    let mut folders = vec![root.to_owned()];
    let mut paths = Vec::new();
    while let Some(folder) = folders.pop() {
        for name in files::names_in(&folder)? {
            if name.starts_with('.') {
                continue;
            }
            let path = folder.join(&name);
            if is_feed_file(&name) && path.is_file() {
                paths.push(path);
            } else if path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                folders.push(path);
            }
        }
    }
    paths.sort();
    Ok(paths)
}

fn is_feed_file(name: &str) -> bool {
    let feed_ending = pattern!(r"(?i)\.(jsonl?|ndjson|ya?ml|csv|tsv|sql|zip)(\.gz)?$|\bRUSTSEC-[\d-]+\.md$");
    // Anything under a name that starts with a dot, or in the folder that macOS adds to a zip.
    let hidden_path = pattern!(r"(^|/)(\.|__MACOSX/)");
    feed_ending.is_match(name) && !hidden_path.is_match(name)
}

/// Parses a small JSON, YAML or Markdown file from a folder. Returns `None` for any file that is left to `read_file`.
fn parse_if_small(path: &Path) -> Option<Vec<FeedItem>> {
    let name = path.display().to_string();
    if !pattern!(r"(?i)\.(json|ya?ml|md)$").is_match(&name) {
        return None;
    }
    let bytes = text::read_bytes(path, "feed", MAX_SMALL_FILE_BYTES).ok()?;
    Some(parse_bytes(&name, &bytes, Discovery::AmongOtherFiles))
}

/// Reads a file of any supported format, which is recognised by its first bytes.
fn read_file(path: &Path, discovery: Discovery, visit: Visit) -> Result<()> {
    let mut reader = json_stream::open(path, "feed")?;
    let name = path.display().to_string();
    let start = reader.fill_buf().map_err(|error| damaged(&name, error))?;
    let start = String::from_utf8_lossy(start).into_owned();

    // The second signature is that of an empty zip.
    if start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06") {
        return read_zip(path, &name, visit);
    }
    if start.starts_with("PGDMP") {
        let cause = format!("{name} is in PostgreSQL's own format");
        return Err(bad_input(cause, "turn it into plain SQL with `pg_restore --file=-`"));
    }
    if start.trim_start().starts_with(['{', '[']) {
        return read_json_stream(reader, &name, discovery, visit);
    }
    let sql_dump_line = pattern!(r"(?m)^(-- PostgreSQL|SET \w+ =|COPY \S+ \()");
    if sql_dump_line.is_match(&start) {
        return morefixes::read_sql_dump(reader, &name, visit);
    }
    let table_ending = pattern!(r"(?i)\.[ct]sv(\.gz)?$");
    // A first line such as `hash,cve_id`, perhaps after a spreadsheet's `sep=;`. A colon before the name means YAML.
    let table_heading = pattern!(r#"(?i)^\s*(sep=.\s+)?[^\n:]*\b(cve.id|repo.url)\b"#);
    if table_ending.is_match(&name) || table_heading.is_match(&start) {
        return morefixes::read_csv(reader, &name, visit);
    }
    let bytes = read_bounded(reader, &name)?;
    visit_all(parse_bytes(&name, &bytes, discovery), visit)
}

fn read_zip(path: &Path, name: &str, visit: Visit) -> Result<()> {
    let file = BufReader::new(fs_err::File::open(path)?);
    let mut archive = zip::ZipArchive::new(file).map_err(|error| damaged(name, error))?;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| damaged(name, error))?;
        let entry_name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let holds_records = pattern!(r"(?i)\.(jsonl?|ya?ml|md)$").is_match(&entry_name);
        if is_feed_file(&entry_name) && holds_records {
            let bytes = read_bounded(entry, name)?;
            let place = format!("{name} > {entry_name}");
            visit_all(parse_bytes(&place, &bytes, Discovery::AmongOtherFiles), visit)?;
        }
    }
    Ok(())
}

fn read_json_stream(reader: impl BufRead, name: &str, discovery: Discovery, visit: Visit) -> Result<()> {
    // `json_stream::each` cannot be stopped, so the documents after an error are skipped.
    let mut result = Ok(());
    json_stream::for_each(reader, name, &mut |place, document| {
        if result.is_ok() {
            result = visit_all(parse_json_document(&place, document, discovery), visit);
        }
    });
    result
}

fn read_bounded(reader: impl Read, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_IN_MEMORY_BYTES).read_to_end(&mut bytes).map_err(|error| damaged(name, error))?;
    Ok(bytes)
}

fn damaged(name: &str, error: impl Display) -> anyhow::Error {
    bad_input(format!("{name} is damaged: {error}"), "download it again")
}

fn visit_all(items: Vec<FeedItem>, visit: Visit) -> Result<()> {
    items.into_iter().try_for_each(visit)
}

/// Parses one record in JSON or YAML, or else any number of JSON documents.
fn parse_bytes(name: &str, bytes: &[u8], discovery: Discovery) -> Vec<FeedItem> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    let text = String::from_utf8_lossy(bytes);
    let detail = match Record::parse(&text) {
        Ok(record) => return vec![FeedItem::Flaw(Box::new(record.into_flaw()))],
        Err(detail) => detail,
    };
    let is_json = matches!(bytes.trim_ascii_start().first(), Some(b'{' | b'['));
    if !is_json {
        let mapping = serde_saphyr::from_str::<BTreeMap<String, IgnoredAny>>(&text);
        let lacks_id = mapping.is_ok_and(|fields| !fields.contains_key("id"));
        return vec![unusable_document(name, detail, lacks_id, discovery)];
    }
    let mut items = Vec::new();
    json_stream::for_each(bytes, name, &mut |place, document| {
        items.extend(parse_json_document(&place, document, discovery));
    });
    items
}

/// A document is a record, or an answer of the OSV service, which lists several under `vulns`.
fn parse_json_document(place: &str, document: Result<Value, String>, discovery: Discovery) -> Vec<FeedItem> {
    let mut document = match document {
        Ok(document) => document,
        Err(detail) => return vec![FeedItem::unreadable(place, detail)],
    };
    if let Some(Value::Array(records)) = document.get_mut("vulns") {
        return records.drain(..).map(|record| parse_json_record(place, record, discovery)).collect();
    }
    vec![parse_json_record(place, document, discovery)]
}

fn parse_json_record(place: &str, record: Value, discovery: Discovery) -> FeedItem {
    let lacks_id = record.as_object().is_some_and(|fields| !fields.contains_key("id"));
    match Record::from_value(record) {
        Ok(record) => FeedItem::Flaw(Box::new(record.into_flaw())),
        Err(detail) => unusable_document(place, detail, lacks_id, discovery),
    }
}

/// `lacks_id` says that the document is a well-formed mapping with no `id`, and so was never meant as a record.
fn unusable_document(place: &str, detail: String, lacks_id: bool, discovery: Discovery) -> FeedItem {
    if lacks_id && discovery == Discovery::AmongOtherFiles {
        return FeedItem::Unusable { reason: DropReason::NotARecord, place: place.to_owned(), detail };
    }
    FeedItem::unreadable(place, detail)
}
