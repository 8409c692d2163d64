//! Reads a feed in whatever form it comes: files, folders, zip dumps, or the OSV service.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Item, morefixes};
use crate::error::bad_input;
use crate::machine::Machine;
use crate::record::Dropped;
use crate::source::osv::{self, Record};
use crate::source::{Registry, registry};
use crate::store::files;
use crate::text::{self, pattern};
use crate::{documents, parallel};

pub type Visit<'a> = &'a mut dyn FnMut(Item) -> Result<()>;

/// Smaller files are read whole, several at once.
const SMALL_BYTES: u64 = 4 << 20;

fn package(feed: &str) -> Option<(&'static dyn Registry, String)> {
    let (prefix, name) = feed.split_once(':')?;
    registry(prefix).and_then(|registry| Some((registry, registry.canonical_name(name)?)))
}

pub fn check(feed: &str) -> Result<()> {
    if Path::new(feed).exists() || osv::is_id(feed) || package(feed).is_some() {
        return Ok(());
    }
    let hint = "name OSV records (a file, folder or zip), a MoreFixes dump or its CSV files, an advisory's id, or REGISTRY:PACKAGE";
    Err(bad_input(format!("`{feed}` is not a file, a folder, an id or a package"), hint))
}

pub fn read(machine: &Machine, feed: &str, visit: Visit) -> Result<()> {
    let path = Path::new(feed);
    if path.is_dir() {
        folder(path, visit)
    } else if path.exists() {
        file(path, visit)
    } else if let Some((registry, name)) = package(feed) {
        osv::by_package(machine, registry, &name)?
            .into_iter()
            .try_for_each(|record| visit(item(feed, Record::of_value(record))))
    } else {
        visit(item(feed, Record::of_value(osv::by_id(machine, feed)?)))
    }
}

fn item(place: &str, record: Result<Record, String>) -> Item {
    record.map_or_else(
        |why| Item::Fault(Dropped::Unreadable, place.to_owned(), why),
        |record| Item::Flaw(Box::new(record.flaw())),
    )
}

/// A repository of records also holds settings and schemas, which are nobody's mistake.
fn among_others(item: Item) -> Item {
    match item {
        Item::Fault(_, place, why) if why.contains("missing field `id`") => {
            Item::Fault(Dropped::NotARecord, place, why)
        }
        item => item,
    }
}

fn is_feed_file(name: &str) -> bool {
    pattern!(r"(?i)\.(jsonl?|ndjson|ya?ml|csv|tsv|sql|zip)(\.gz)?$").is_match(name)
        && !pattern!(r"(^|/)(\.|__MACOSX/)").is_match(name)
}

fn folder(root: &Path, visit: Visit) -> Result<()> {
    let (mut pending, mut paths) = (vec![root.to_owned()], Vec::<PathBuf>::new());
    while let Some(place) = pending.pop() {
        for name in files::names_in(&place)?.into_iter().filter(|name| !name.starts_with('.')) {
            let path = place.join(&name);
            if is_feed_file(&name) && path.is_file() {
                paths.push(path);
            } else if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                pending.push(path);
            }
        }
    }
    if paths.is_empty() {
        return Err(bad_input(
            format!("{} holds no JSON, YAML, CSV, SQL or zip file", root.display()),
            "name the folder of the records",
        ));
    }
    paths.sort();
    let read_if_small = |path: &PathBuf| {
        let name = path.display().to_string();
        let bytes = pattern!(r"(?i)\.(json|ya?ml)$")
            .is_match(&name)
            .then(|| text::read_bytes(path, "feed", SMALL_BYTES).ok())
            .flatten();
        bytes.map(|bytes| in_memory(&name, &bytes))
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    for batch in paths.chunks(512) {
        for (path, items) in batch.iter().zip(parallel::map(batch, threads, read_if_small)) {
            match items {
                Some(items) => items.into_iter().try_for_each(|item| visit(among_others(item)))?,
                None => file(path, &mut |item| visit(among_others(item)))?,
            }
        }
    }
    Ok(())
}

fn in_memory(name: &str, bytes: &[u8]) -> Vec<Item> {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    let parsed = Record::parse(&String::from_utf8_lossy(bytes));
    if parsed.is_ok() || !bytes.trim_ascii_start().starts_with(b"{") && !bytes.trim_ascii_start().starts_with(b"[") {
        return vec![item(name, parsed)];
    }
    let mut items = Vec::new();
    documents::each(bytes, name, &mut |place, document| items.extend(of_document(&place, document)));
    items
}

/// A document is a record, or one of the service's answers, which lists several.
fn of_document(place: &str, mut document: Result<Value, String>) -> Vec<Item> {
    match document.as_mut().ok().and_then(|document| document.get_mut("vulns")?.as_array_mut()) {
        Some(records) => records.drain(..).map(|record| item(place, Record::of_value(record))).collect(),
        None => vec![item(place, document.and_then(Record::of_value))],
    }
}

fn file(path: &Path, visit: Visit) -> Result<()> {
    let (mut reader, name) = (documents::open(path, "feed")?, path.display().to_string());
    let damaged = |error: &dyn std::fmt::Display| bad_input(format!("{name} is damaged: {error}"), "download it again");
    let start = String::from_utf8_lossy(reader.fill_buf().map_err(|error| damaged(&error))?).into_owned();
    if start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06") {
        let mut archive = zip::ZipArchive::new(std::io::BufReader::new(std::fs::File::open(path)?))
            .map_err(|error| damaged(&error))?;
        for index in 0..archive.len() {
            let (entry, mut bytes) = (archive.by_index(index).map_err(|error| damaged(&error))?, Vec::new());
            let inner = String::from_utf8_lossy(entry.name_raw()).into_owned();
            if is_feed_file(&inner) && pattern!(r"(?i)\.(jsonl?|ya?ml)$").is_match(&inner) {
                entry.take(16 * SMALL_BYTES).read_to_end(&mut bytes).map_err(|error| damaged(&error))?;
                in_memory(&format!("{name} > {inner}"), &bytes)
                    .into_iter()
                    .try_for_each(|item| visit(among_others(item)))?;
            }
        }
        Ok(())
    } else if start.starts_with("PGDMP") {
        Err(bad_input(
            format!("{name} is in PostgreSQL's own format"),
            "turn it into plain SQL with `pg_restore --file=-`",
        ))
    } else if start.trim_start().starts_with(['{', '[']) {
        let mut result = Ok(());
        documents::each(reader, &name, &mut |place, document| {
            if result.is_ok() {
                result = of_document(&place, document).into_iter().try_for_each(&mut *visit);
            }
        });
        result
    } else if pattern!(r"(?m)^(-- PostgreSQL|SET \w+ =|COPY \S+ \()").is_match(&start) {
        morefixes::dump(reader, &name, visit)
    } else if pattern!(r"(?i)\.[ct]sv(\.gz)?$").is_match(&name)
        || pattern!(r#"(?i)^\s*(sep=.\s+)?[^\n:]*\b(cve.id|repo.url)\b"#).is_match(&start)
    {
        morefixes::table(reader, &name, visit)
    } else {
        let mut bytes = Vec::new();
        reader.take(16 * SMALL_BYTES).read_to_end(&mut bytes).map_err(|error| damaged(&error))?;
        in_memory(&name, &bytes).into_iter().try_for_each(visit)
    }
}
