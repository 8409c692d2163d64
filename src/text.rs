//! Reading text as people save it, and showing text that we did not write.

use std::io::Read;
use std::path::Path;

use anyhow::Result;

use crate::error::bad_input;

/// A lazily compiled regular expression.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is fixed"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// The bytes of a user's file as UTF-8 without a byte-order mark. Invalid bytes are left for the caller to place.
pub fn read_bytes(path: &Path, what: &str, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let too_large = || {
        bad_input(
            format!("the {what} {} is larger than the limit of {} MiB", path.display(), limit >> 20),
            "check that this is the right file, or split it",
        )
    };
    if path.metadata().is_ok_and(|metadata| metadata.len() > limit) {
        return Err(too_large());
    }
    std::fs::File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| bad_input(format!("cannot read the {what} {}: {error}", path.display()), "check the path"))?;
    if bytes.len() as u64 > limit {
        return Err(too_large());
    }
    Ok(without_byte_order_mark(bytes))
}

pub fn without_byte_order_mark(mut bytes: Vec<u8>) -> Vec<u8> {
    let unit: fn([u8; 2]) -> u16 = match bytes[..] {
        [0xEF, 0xBB, 0xBF, ..] => return bytes.split_off(3),
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => return bytes,
    };
    let units: Vec<u16> = bytes[2..].chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
    String::from_utf16_lossy(&units).into_bytes()
}

/// A user's document, with Unix line ends.
pub fn read(path: &Path, what: &str) -> Result<String> {
    let text = String::from_utf8(read_bytes(path, what, 16 << 20)?).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = before.iter().filter(|byte| **byte == b'\n').count() + 1;
        bad_input(format!("the {what} {} is not UTF-8 at line {line}", path.display()), "save it as UTF-8")
    })?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Escapes control characters, so that foreign text cannot steer a terminal.
pub fn printable(text: &str) -> String {
    if text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~' | b'\n')) {
        return text.to_owned();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let turns_text_round = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if turns_text_round || (character.is_control() && !matches!(character, '\n' | '\t')) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The last lines of a program's output, for an error message.
pub fn tail(output: &[u8], lines: usize) -> String {
    let text = String::from_utf8_lossy(output);
    let all: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    all[all.len().saturating_sub(lines)..].join("\n")
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few items, and how many more there are.
pub fn some_of<T: AsRef<str>>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let items: Vec<T> = items.into_iter().collect();
    let shown: Vec<&str> = items.iter().take(most).map(AsRef::as_ref).collect();
    match items.len().saturating_sub(most) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// An address without the user name and password in it, wherever it stands in the text.
pub fn without_credentials(text: &str) -> String {
    pattern!(r"(?i)(https?://)[^/\s]*@").replace_all(text, "$1").into_owned()
}

/// The start and the end of a long text, in about `most` bytes.
pub fn shortened(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.to_owned();
    }
    let (head, rest) = (text.floor_char_boundary(most / 2), text.ceil_char_boundary(text.len() - most / 2));
    format!("{}\n[{} bytes left out]\n{}", &text[..head], rest - head, &text[rest..])
}

/// The text within HTML or XML.
pub fn without_tags(markup: &str) -> String {
    let bare = pattern!(r"</?[A-Za-z][^<>]*>").replace_all(markup, "").into_owned();
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#34;", "\""),
        ("&#39;", "'"),
        ("&#x27;", "'"),
        ("&nbsp;", " "),
        ("&amp;", "&"),
    ];
    entities.iter().fold(bare, |text, (entity, plain)| text.replace(entity, plain))
}

/// For comparing texts however they are wrapped.
pub fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Where in its document a TOML error is, and what it says.
pub fn toml_complaint(document: &str, error: &toml::de::Error) -> String {
    let line = error.span().map_or(1, |span| document[..span.start].matches('\n').count() + 1);
    format!("line {line}: {}", error.message())
}

/// One line of JSON Lines. Some readers also end a line at the characters that are escaped here.
pub fn json_line(data: &impl serde::Serialize) -> String {
    let line = serde_json::to_string(data).expect("rows have string keys");
    if line.is_ascii() {
        return line;
    }
    line.replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}
