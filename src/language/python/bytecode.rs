//! What Python's compiled files give away, whichever version wrote them.

use crate::text::pattern;

pub fn source_of(path: &str) -> Option<String> {
    pattern!(r"^(.*?)__pycache__/([^/]+?)\.[\w-]+(\.opt-\d)?\.pyc$")
        .captures(path)
        .map(|parts| format!("{}{}.py", &parts[1], &parts[2]))
}

/// The names and text constants in a `.pyc`. Trying every offset finds some noise too, and needs no knowledge of the rest of the format.
pub fn words(bytes: &[u8]) -> Option<Vec<&[u8]>> {
    // Python 3's magic numbers are 3000 and up, and a code object follows the header.
    let [_, 0x0b..=0x1f, b'\r', b'\n', ..] = bytes else { return None };
    [12, 16].iter().find(|offset| bytes.get(**offset).is_some_and(|kind| kind & 0x7f == b'c'))?;
    let word_at = |start: usize| {
        let rest = &bytes[start + 1..];
        let (length, rest) = match bytes[start] & 0x7f {
            b'z' | b'Z' => rest.split_first().map(|(length, rest)| (usize::from(*length), rest))?,
            b'a' | b'A' | b's' | b't' | b'u' => {
                rest.split_first_chunk().map(|(length, rest)| (u32::from_le_bytes(*length) as usize, rest))?
            }
            _ => return None,
        };
        rest.get(..length).filter(|word| length < 4096 && word.is_ascii())
    };
    Some((0..bytes.len()).filter_map(word_at).collect())
}
