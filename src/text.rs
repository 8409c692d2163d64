//! Reads text files in the encodings that people save them in, and prepares text from outside for display.

use std::io::Read;
use std::path::Path;

use anyhow::Result;

use crate::error::bad_input;

const MAX_DOCUMENT_BYTES: u64 = 16 << 20;

/// A regular expression that is compiled once, on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is fixed"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// Reads a user's file as UTF-8 without a byte-order mark. Invalid bytes are kept, so that the caller can say where
/// they are. `what` names the file in error messages, as in "recipe".
pub fn read_bytes(path: &Path, what: &str, max_bytes: u64) -> Result<Vec<u8>> {
    let too_large = || {
        bad_input(
            format!("the {what} {} is larger than the limit of {} MiB", path.display(), max_bytes >> 20),
            "check that this is the right file, or split it",
        )
    };
    let unreadable = |error| bad_input(format!("cannot read the {what} {}: {error}", path.display()), "check the path");

    if path.metadata().is_ok_and(|metadata| metadata.len() > max_bytes) {
        return Err(too_large());
    }
    // A pipe has no size in its metadata, so the reading is bounded too.
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    file.take(max_bytes + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > max_bytes {
        return Err(too_large());
    }
    Ok(without_byte_order_mark(bytes))
}

/// Removes a byte-order mark. If the mark says that the text is UTF-16, the text is converted to UTF-8.
pub fn without_byte_order_mark(mut bytes: Vec<u8>) -> Vec<u8> {
    match bytes[..] {
        [0xEF, 0xBB, 0xBF, ..] => bytes.split_off(3),
        [0xFF, 0xFE, ..] => utf16_to_utf8(&bytes[2..], u16::from_le_bytes),
        [0xFE, 0xFF, ..] => utf16_to_utf8(&bytes[2..], u16::from_be_bytes),
        _ => bytes,
    }
}

fn utf16_to_utf8(bytes: &[u8], read_unit: fn([u8; 2]) -> u16) -> Vec<u8> {
    let units: Vec<u16> = bytes.chunks_exact(2).map(|pair| read_unit([pair[0], pair[1]])).collect();
    String::from_utf16_lossy(&units).into_bytes()
}

/// Reads a user's text file, and converts its line ends to line feeds. `what` names the file in error messages.
pub fn read(path: &Path, what: &str) -> Result<String> {
    match String::from_utf8(read_bytes(path, what, MAX_DOCUMENT_BYTES)?) {
        Ok(text) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        Err(error) => {
            let valid_part = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid_part.iter().filter(|byte| **byte == b'\n').count() + 1;
            Err(bad_input(format!("the {what} {} is not UTF-8 at line {line}", path.display()), "save it as UTF-8"))
        }
    }
}

/// Escapes control characters, so that text from outside cannot control the user's terminal.
pub fn printable(text: &str) -> String {
    // Most text is plain ASCII. Unlike `all`, a fold has no early exit, so the compiler can vectorise it.
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~' | b'\n'));
    if is_plain {
        return text.to_owned();
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let changes_text_direction = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        let is_unsafe_control = character.is_control() && !matches!(character, '\n' | '\t');
        if changes_text_direction || is_unsafe_control {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// The last lines of a program's output that are not blank, for an error message.
pub fn tail(output: &[u8], max_lines: usize) -> String {
    let text = String::from_utf8_lossy(output);
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(max_lines)..].join("\n")
}

/// A number with its noun, as in "1 test" or "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    let plural_ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural_ending}")
}

/// Lists the first few items, and says how many more there are, as in "a, b and 3 more".
pub fn some_of<T: AsRef<str>>(items: impl IntoIterator<Item = T>, max_shown: usize) -> String {
    let items: Vec<T> = items.into_iter().collect();
    let shown: Vec<&str> = items.iter().take(max_shown).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Removes the `user:password@` from every web address in the text.
pub fn without_credentials(text: &str) -> String {
    pattern!(r"(?i)(https?://)[^/\s]*@").replace_all(text, "$1").into_owned()
}

/// Cuts the middle out of a long text, so that about `max_bytes` are left.
pub fn shortened(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let cut_start = text.floor_char_boundary(max_bytes / 2);
    let cut_end = text.ceil_char_boundary(text.len() - max_bytes / 2);
    format!("{}\n[{} bytes left out]\n{}", &text[..cut_start], cut_end - cut_start, &text[cut_end..])
}

/// The text of HTML or XML, with its tags removed and its common entities decoded.
pub fn without_tags(markup: &str) -> String {
    // `&amp;` comes last, so that `&amp;lt;` is decoded only once.
    const ENTITIES: [(&str, &str); 8] = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#34;", "\""),
        ("&#39;", "'"),
        ("&#x27;", "'"),
        ("&nbsp;", " "),
        ("&amp;", "&"),
    ];
    let tag = pattern!(r"</?[A-Za-z][^<>]*>");
    let mut text = tag.replace_all(markup, "").into_owned();
    for (entity, character) in ENTITIES {
        text = text.replace(entity, character);
    }
    text
}

/// Removes all white space, so that texts can be compared however they are wrapped.
pub fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// A TOML error as "line N: message".
pub fn describe_toml_error(document: &str, error: &toml::de::Error) -> String {
    let offset = error.span().map_or(0, |span| span.start);
    let line = document[..offset].matches('\n').count() + 1;
    format!("line {line}: {}", error.message())
}

/// One line of JSON Lines, without its line feed.
pub fn json_line(data: &impl serde::Serialize) -> String {
    let line = serde_json::to_string(data).expect("rows have string keys");
    if line.is_ascii() {
        return line;
    }
    // JSON allows these three characters in a string, but some readers end a line at them.
    line.replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}
