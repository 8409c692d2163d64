//! Reduces code to a form that reformatting and renaming leave alone: hashes of short runs of tokens.

use std::collections::BTreeSet;

/// How many tokens make a run.
const RUN: usize = 5;
/// Stands for any name that a copy could change.
const ANY_NAME: u32 = 1;

pub fn hash(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash: u32, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193))
}

pub struct Lexer {
    reserved: BTreeSet<u32>,
    comment: &'static [u8],
}

/// Some text, cut up.
#[derive(Default)]
pub struct Lexed {
    tokens: Vec<u32>,
    /// The attribute names and quoted texts, which a compiler keeps.
    pub words: BTreeSet<String>,
    keeps_words: bool,
}

impl Lexed {
    pub fn runs(&self) -> impl Iterator<Item = u32> {
        self.tokens
            .windows(RUN)
            .map(|run| run.iter().fold(0, |hash: u32, token| (hash.rotate_left(7) ^ token).wrapping_mul(0x9e37_79b1)))
    }
}

impl Lexer {
    pub fn new(reserved_words: &str, comment: &'static str) -> Self {
        Self {
            reserved: reserved_words.split_whitespace().map(|word| hash(word.as_bytes())).collect(),
            comment: comment.as_bytes(),
        }
    }

    /// Code that we look for, without its comments.
    pub fn needle(&self, text: &[u8]) -> Lexed {
        let mut lexed = Lexed { keeps_words: true, ..Lexed::default() };
        text.split(|byte| *byte == b'\n').for_each(|line| _ = self.line(line, &mut lexed));
        lexed
    }

    /// Text that we look in. Its comments follow the rest, since they can hold code too.
    pub fn haystack(&self, text: &[u8]) -> Lexed {
        let mut lexed = Lexed::default();
        let comments: Vec<&[u8]> =
            text.split(|byte| *byte == b'\n').filter_map(|line| self.line(line, &mut lexed)).collect();
        for comment in comments {
            // A bundle is one line, in which much looks like the start of a comment.
            std::iter::successors(Some(comment), |rest| self.line(rest, &mut lexed)).for_each(drop);
        }
        lexed
    }

    /// Returns the line's comment. Each line starts outside quotes, so that an apostrophe in prose misleads only to its end.
    fn line<'a>(&self, line: &'a [u8], lexed: &mut Lexed) -> Option<&'a [u8]> {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        // Transcripts, quotations and diffs put a mark before each line.
        let unmarked =
            [&b">>> "[..], b"... ", b"> "].iter().find_map(|mark| line.trim_ascii_start().strip_prefix(*mark));
        let line = unmarked.or_else(|| line.strip_prefix(b"+")).or_else(|| line.strip_prefix(b"-")).unwrap_or(line);
        let (mut position, mut quote) = (0, None::<(u8, usize)>);
        while let Some(&byte) = line.get(position) {
            let start = position;
            position += line[start..].iter().take_while(|byte| is_word(byte)).count().max(1);
            let token = &line[start..position];
            match (quote, byte) {
                (_, b' ' | b'\t' | b'\r') => {}
                (Some((mark, opened)), _) if byte == mark => {
                    let text = String::from_utf8_lossy(&line[opened..start]);
                    if lexed.keeps_words && text.len() >= 3 && text.is_ascii() && !text.contains(['\\', '{']) {
                        lexed.words.insert(text.into_owned());
                    }
                    quote = None;
                }
                (Some(_), b'\\') if matches!(line.get(position), Some(b'"' | b'\'' | b'\\')) => position += 1,
                (Some(_), b'"' | b'\'') => {}
                (Some(_), _) => lexed.tokens.push(hash(token)),
                (None, b'"' | b'\'') => quote = Some((byte, position)),
                // Formatters add and remove these.
                (None, b'(' | b')' | b',' | b';' | b'\\') => {}
                (None, _) if line[start..].starts_with(self.comment) => {
                    return Some(&line[start + self.comment.len()..]);
                }
                (None, _) if !is_word(&byte) || byte.is_ascii_digit() => lexed.tokens.push(hash(token)),
                // A string's prefix.
                (None, _) if token.len() <= 2 && matches!(line.get(position), Some(b'"' | b'\'')) => {}
                (None, _) => {
                    // Another object's attribute is named by its owner, and a copy cannot change that.
                    let is_attribute = lexed.tokens.last() == Some(&hash(b"."));
                    let is_foreign =
                        is_attribute && byte != b'_' && !lexed.tokens.ends_with(&[hash(b"self"), hash(b".")]);
                    if lexed.keeps_words && is_attribute {
                        lexed.words.insert(String::from_utf8_lossy(token).into_owned());
                    }
                    lexed.tokens.push(if is_foreign || self.reserved.contains(&hash(token)) {
                        hash(token)
                    } else {
                        ANY_NAME
                    });
                }
            }
        }
        None
    }
}
