//! Reduces code to a form that reformatting and renaming leave alone.
//!
//! That form is a list of shingles. A shingle is the hash of a few consecutive tokens, and one starts at every token.

use std::collections::BTreeSet;

const TOKENS_PER_SHINGLE: usize = 5;
/// The token that stands for any name that a copy could change.
const ANY_NAME: u32 = 1;
/// A shorter quoted text is too common to tell one definition from another.
const MIN_QUOTED_WORD_BYTES: usize = 3;
/// The longest prefix of a string literal, such as the `rb` of `rb"..."`.
const MAX_STRING_PREFIX_BYTES: usize = 2;

/// 32-bit FNV-1a. Indexes in the cache hold these hashes, so the function must be the same in every build.
pub fn hash(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash: u32, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193))
}

/// A text as a list of hashed tokens.
#[derive(Default)]
pub struct Lexed {
    tokens: Vec<u32>,
    /// The attribute names and quoted texts, which a compiler keeps. Only `Lexer::lex_answer` collects them.
    pub words: BTreeSet<String>,
    collects_words: bool,
}

impl Lexed {
    pub fn shingles(&self) -> impl Iterator<Item = u32> {
        let mix = |hash: u32, token: &u32| (hash.rotate_left(7) ^ token).wrapping_mul(0x9e37_79b1);
        self.tokens.windows(TOKENS_PER_SHINGLE).map(move |window| window.iter().fold(0, mix))
    }

    /// Keeps a quoted text as a word, unless escapes or placeholders would make a compiler store it differently.
    fn add_quoted_word(&mut self, quoted: &[u8]) {
        if !self.collects_words {
            return;
        }
        let text = String::from_utf8_lossy(quoted);
        if text.len() >= MIN_QUOTED_WORD_BYTES && text.is_ascii() && !text.contains(['\\', '{']) {
            self.words.insert(text.into_owned());
        }
    }
}

/// A string literal that has begun on the current line.
#[derive(Clone, Copy)]
struct OpenQuote {
    mark: u8,
    text_start: usize,
}

/// A tolerant lexer, which knows of a language only its reserved words and how its line comments start.
pub struct Lexer {
    reserved_words: BTreeSet<u32>,
    comment_mark: &'static [u8],
}

impl Lexer {
    pub fn new(reserved_words: &str, comment_mark: &'static str) -> Self {
        Self {
            reserved_words: reserved_words.split_whitespace().map(|word| hash(word.as_bytes())).collect(),
            comment_mark: comment_mark.as_bytes(),
        }
    }

    /// Lexes code that we look for. Its comments are left out.
    pub fn lex_answer(&self, text: &[u8]) -> Lexed {
        let mut lexed = Lexed { collects_words: true, ..Lexed::default() };
        for line in text.split(|byte| *byte == b'\n') {
            self.lex_line(line, &mut lexed);
        }
        lexed
    }

    /// Lexes text that we look in. Its comments follow the rest, since they can hold code too.
    pub fn lex_document(&self, text: &[u8]) -> Lexed {
        let mut lexed = Lexed::default();
        let mut comments = Vec::new();
        for line in text.split(|byte| *byte == b'\n') {
            if let Some(comment) = self.lex_line(line, &mut lexed) {
                comments.push(comment);
            }
        }
        for mut comment in comments {
            // A bundle is one line, in which much looks like the start of a comment.
            while let Some(rest) = self.lex_line(comment, &mut lexed) {
                comment = rest;
            }
        }
        lexed
    }

    /// Adds a line's tokens to `lexed`, and returns the line's comment.
    ///
    /// Each line starts outside quotes, so that an apostrophe in prose misleads us only to the end of its line.
    fn lex_line<'a>(&self, line: &'a [u8], lexed: &mut Lexed) -> Option<&'a [u8]> {
        let line = without_line_prefix(line);
        let mut position = 0;
        let mut open_quote: Option<OpenQuote> = None;
        while let Some(&byte) = line.get(position) {
            // A token is a whole word, or any other single byte.
            let start = position;
            position += line[start..].iter().take_while(|byte| is_word_byte(**byte)).count().max(1);
            let token = &line[start..position];
            let next_byte = line.get(position);

            if matches!(byte, b' ' | b'\t' | b'\r') {
                continue;
            }
            if let Some(quote) = open_quote {
                match byte {
                    _ if byte == quote.mark => {
                        lexed.add_quoted_word(&line[quote.text_start..start]);
                        open_quote = None;
                    }
                    // Formatters change the kind of quotes, and with it what has to be escaped.
                    b'\\' if matches!(next_byte, Some(b'"' | b'\'' | b'\\')) => position += 1,
                    b'"' | b'\'' => {}
                    _ => lexed.tokens.push(hash(token)),
                }
                continue;
            }
            match byte {
                b'"' | b'\'' => open_quote = Some(OpenQuote { mark: byte, text_start: position }),
                // Formatters add and remove these.
                b'(' | b')' | b',' | b';' | b'\\' => {}
                _ if line[start..].starts_with(self.comment_mark) => {
                    return Some(&line[start + self.comment_mark.len()..]);
                }
                _ if !is_word_byte(byte) || byte.is_ascii_digit() => lexed.tokens.push(hash(token)),
                _ if token.len() <= MAX_STRING_PREFIX_BYTES && matches!(next_byte, Some(b'"' | b'\'')) => {}
                _ => self.add_name(token, lexed),
            }
        }
        None
    }

    /// Adds a name as itself if a copy would have to keep it, and otherwise as `ANY_NAME`.
    fn add_name(&self, name: &[u8], lexed: &mut Lexed) {
        let is_attribute = lexed.tokens.last() == Some(&hash(b"."));
        if lexed.collects_words && is_attribute {
            lexed.words.insert(String::from_utf8_lossy(name).into_owned());
        }
        // Another object's attribute is named by its owner, and a copy cannot change that.
        let is_foreign_attribute =
            is_attribute && name[0] != b'_' && !lexed.tokens.ends_with(&[hash(b"self"), hash(b".")]);
        let own_hash = hash(name);
        if is_foreign_attribute || self.reserved_words.contains(&own_hash) {
            lexed.tokens.push(own_hash);
        } else {
            lexed.tokens.push(ANY_NAME);
        }
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Takes off the mark that a transcript, a quotation or a diff puts before each line.
fn without_line_prefix(line: &[u8]) -> &[u8] {
    let unindented = line.trim_ascii_start();
    for prompt in [&b">>> "[..], b"... ", b"> "] {
        if let Some(rest) = unindented.strip_prefix(prompt) {
            return rest;
        }
    }
    match line {
        [b'+' | b'-', rest @ ..] => rest,
        _ => line,
    }
}
