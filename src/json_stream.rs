//! Streams JSON documents from a file of any size. The file may hold one document, several in a row, a list of them,
//! or JSON Lines.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::Result;
use flate2::bufread::MultiGzDecoder;
use serde::Deserializer as _;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde_json::Value;

use crate::error::bad_input;
use crate::text;

const BUFFER_BYTES: usize = 1 << 16;
/// A UTF-16 file is converted in memory, so its size is bounded.
const MAX_UTF16_BYTES: u64 = 1 << 30;
const UTF8_BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Opens a user's file as UTF-8 without a byte-order mark, and decompresses it if it is gzipped.
/// `what` names the file in error messages.
pub fn open(path: &Path, what: &str) -> Result<Box<dyn BufRead>> {
    let unreadable = |error| bad_input(format!("cannot read the {what} {}: {error}", path.display()), "check the path");
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, file);
    let start = reader.fill_buf().map_err(unreadable)?;

    let is_gzip = start.starts_with(b"\x1f\x8b");
    if is_gzip {
        return Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(reader))));
    }
    let is_utf16 = start.starts_with(b"\xFF\xFE") || start.starts_with(b"\xFE\xFF");
    if is_utf16 {
        return Ok(Box::new(Cursor::new(text::read_bytes(path, what, MAX_UTF16_BYTES)?)));
    }
    if start.starts_with(UTF8_BYTE_ORDER_MARK) {
        reader.consume(UTF8_BYTE_ORDER_MARK.len());
    }
    Ok(Box::new(reader))
}

/// A callback that gets a document's location, such as "leads.jsonl, line 3", and the document or why it is unreadable.
pub type Visit<'a> = &'a mut dyn FnMut(String, Result<Value, String>);

/// Calls `visit` for each document in the file called `name`. In JSON Lines, reading goes on after a bad line. In any
/// other layout, the first error ends the file.
pub fn for_each(mut reader: impl BufRead, name: &str, visit: Visit) {
    // A list may be one huge line, so no more than its bracket is read ahead.
    let mut start = read_through_first_visible_byte(&mut reader);
    if start.ends_with(b"[") {
        visit_list(Cursor::new(start).chain(reader), name, visit);
        return;
    }
    // A read error is not lost here, since the reading below meets it again.
    let _ = reader.read_until(b'\n', &mut start);
    let is_first_line_json = serde_json::from_slice::<IgnoredAny>(&start).is_ok();
    // The first line of JSON Lines may be the bad one, so the second line is looked at too.
    let is_json_lines = is_first_line_json || reader.fill_buf().is_ok_and(|next| next.starts_with(b"{\""));
    let whole_file = Cursor::new(start).chain(reader);
    if is_json_lines {
        visit_lines(whole_file, name, visit);
    } else {
        visit_consecutive_documents(whole_file, name, visit);
    }
}

/// Reads any leading white space, and the one byte after it.
fn read_through_first_visible_byte(reader: impl BufRead) -> Vec<u8> {
    let mut start = Vec::new();
    for byte in reader.bytes().map_while(Result::ok) {
        start.push(byte);
        if !byte.is_ascii_whitespace() {
            break;
        }
    }
    start
}

fn visit_list(reader: impl Read, name: &str, visit: Visit) {
    let mut parser = serde_json::Deserializer::from_reader(reader);
    let parsed = parser.deserialize_seq(ListVisitor { name, visit: &mut *visit }).and_then(|()| parser.end());
    if let Err(error) = parsed {
        visit(name.to_owned(), Err(invalid_json_message(error)));
    }
}

fn visit_consecutive_documents(reader: impl Read, name: &str, visit: Visit) {
    for (index, document) in serde_json::Deserializer::from_reader(reader).into_iter().enumerate() {
        let location = if index == 0 { name.to_owned() } else { format!("{name}, item {}", index + 1) };
        visit(location, document.map_err(invalid_json_message));
    }
}

fn visit_lines(reader: impl BufRead, name: &str, visit: Visit) {
    for (index, line) in reader.split(b'\n').enumerate() {
        let location = format!("{name}, line {}", index + 1);
        let line = match line {
            Ok(line) => line,
            Err(error) => {
                visit(location, Err(format!("it cannot be read: {error}")));
                return;
            }
        };
        // Files that were joined with `cat` keep each one's byte-order mark.
        let line = line.strip_prefix(UTF8_BYTE_ORDER_MARK).unwrap_or(&line).trim_ascii();
        if line.is_empty() {
            continue;
        }
        // The parser sees only this line, so its own line number would mislead.
        let document = serde_json::from_slice(line)
            .map_err(|error| invalid_json_message(error).replace(" at line 1 column", " at column"));
        visit(location, document);
    }
}

fn invalid_json_message(error: serde_json::Error) -> String {
    format!("it is not valid JSON: {error}")
}

/// Passes on each item of a JSON list as soon as it is parsed, so that the list is never in memory as a whole.
struct ListVisitor<'a> {
    name: &'a str,
    visit: Visit<'a>,
}

impl<'de> Visitor<'de> for ListVisitor<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let mut number: usize = 0;
        while let Some(item) = items.next_element()? {
            number += 1;
            (self.visit)(format!("{}, item {number}", self.name), Ok(item));
        }
        Ok(())
    }
}
