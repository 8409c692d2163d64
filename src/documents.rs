//! Reads JSON documents from a file of any size, however they were put there: one, a list, or one a line.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::Result;
use serde::Deserializer as _;
use serde_json::Value;

use crate::error::bad_input;
use crate::text;

/// A user's file as UTF-8 without a byte-order mark, and unpacked if it is gzipped. A large one is streamed.
pub fn open(path: &Path, what: &str) -> Result<Box<dyn BufRead>> {
    let unreadable = |error| bad_input(format!("cannot read the {what} {}: {error}", path.display()), "check the path");
    let mut reader = BufReader::with_capacity(1 << 16, std::fs::File::open(path).map_err(unreadable)?);
    let start = reader.fill_buf().map_err(unreadable)?;
    Ok(match start {
        [0x1f, 0x8b, ..] => Box::new(BufReader::with_capacity(1 << 16, flate2::bufread::MultiGzDecoder::new(reader))),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => Box::new(Cursor::new(text::read_bytes(path, what, 1 << 30)?)),
        [0xEF, 0xBB, 0xBF, ..] => {
            reader.consume(3);
            Box::new(reader)
        }
        _ => Box::new(reader),
    })
}

/// A document or why it cannot be read, and where in its file it is.
pub type Visit<'a> = &'a mut dyn FnMut(String, Result<Value, String>);

/// In JSON Lines, a bad line costs only itself. Anywhere else it ends the file.
pub fn each(mut reader: impl BufRead, name: &str, visit: Visit) {
    let mut start = Vec::new();
    let not_json = |error: serde_json::Error| format!("it is not valid JSON: {error}");
    // A list may be one huge line, so only its bracket is read.
    let mut bytes = (&mut reader).bytes().map_while(Result::ok).inspect(|byte| start.push(*byte));
    let opening = bytes.find(|byte| !byte.is_ascii_whitespace());
    if opening == Some(b'[') {
        let mut parser = serde_json::Deserializer::from_reader(Cursor::new(start).chain(reader));
        let read = parser.deserialize_seq(Items { name, visit: &mut *visit }).and_then(|()| parser.end());
        return read.unwrap_or_else(|error| visit(name.to_owned(), Err(not_json(error))));
    }
    let _ = reader.read_until(b'\n', &mut start);
    let is_one_a_line = serde_json::from_slice::<serde::de::IgnoredAny>(&start).is_ok()
        || reader.fill_buf().is_ok_and(|next| next.starts_with(b"{\""));
    let whole = Cursor::new(start).chain(reader);
    if !is_one_a_line {
        for (index, document) in serde_json::Deserializer::from_reader(whole).into_iter().enumerate() {
            visit(
                if index == 0 { name.to_owned() } else { format!("{name}, item {}", index + 1) },
                document.map_err(not_json),
            );
        }
        return;
    }
    for (index, line) in whole.split(b'\n').enumerate() {
        let place = format!("{name}, line {}", index + 1);
        let line = match line {
            Ok(line) => line,
            Err(error) => return visit(place, Err(format!("it cannot be read: {error}"))),
        };
        // Files joined with `cat` keep each one's byte-order mark.
        let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&line).trim_ascii();
        if !line.is_empty() {
            visit(
                place,
                serde_json::from_slice(line)
                    .map_err(|error| not_json(error).replace(" at line 1 column", " at column")),
            );
        }
    }
}

struct Items<'a> {
    name: &'a str,
    visit: Visit<'a>,
}

impl<'de> serde::de::Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: serde::de::SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for index in 1.. {
            let Some(item) = items.next_element()? else { break };
            (self.visit)(format!("{}, item {index}", self.name), Ok(item));
        }
        Ok(())
    }
}
