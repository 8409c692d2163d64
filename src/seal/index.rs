//! Reduces all that can be read in a folder or a tree to hashes, for searching.
//!
//! An entry of the cache is indexed once, for every case that shares it.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lexer::{Lexer, hash};
use crate::language::Language;
use crate::record::Digest;
use crate::store::{Cache, files};
use crate::text::{pattern, without_tags};
use crate::tree::{Mode, Tree, archive};

/// Part of each stored index's key. Raise it with any change to what is indexed, or how.
const VERSION: u32 = 2;
/// How many archives inside one another are opened.
const MAX_ARCHIVE_DEPTH: usize = 4;
const MAX_UNPACKED_BYTES: u64 = 256 << 20;
/// A file counts as binary if it has a zero byte this near its start.
const BINARY_CHECK_BYTES: usize = 4096;
/// Stands between an archive and a file inside it, in a document's name.
pub const ARCHIVE_SEPARATOR: &str = " > ";

/// What kind of file a document is, and therefore what its hashes stand for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Form {
    /// Its hashes are its shingles, in order.
    Text,
    /// Its hashes are of the names and texts that a compiler kept.
    Compiled,
    /// An archive that we could not open. It has no hashes.
    Closed,
}

/// One indexed file, which may lie inside an archive.
#[derive(Serialize, Deserialize)]
pub struct Document {
    pub name: String,
    pub form: Form,
    /// How many of the index's hashes are this document's.
    length: usize,
}

/// The hashes of many documents, one document after another.
#[derive(Default)]
pub struct Index {
    documents: Vec<Document>,
    hashes: Vec<u32>,
}

impl Index {
    /// Each document, with its hashes.
    pub fn documents(&self) -> impl Iterator<Item = (&Document, &[u32])> {
        let mut rest = &self.hashes[..];
        self.documents.iter().map(move |document| {
            let (own, later) = rest.split_at(document.length);
            rest = later;
            (document, own)
        })
    }

    fn push(&mut self, name: &str, form: Form, hashes: impl IntoIterator<Item = u32>) {
        let start = self.hashes.len();
        self.hashes.extend(hashes);
        self.documents.push(Document { name: name.to_owned(), form, length: self.hashes.len() - start });
    }

    fn write_to(&self, folder: &Path) -> Result<()> {
        files::write_json(&folder.join("documents.json"), &self.documents)?;
        let bytes: Vec<u8> = self.hashes.iter().flat_map(|hash| hash.to_le_bytes()).collect();
        files::write(&folder.join("hashes"), &bytes)
    }

    fn read_from(folder: &Path) -> Result<Self> {
        let bytes = fs_err::read(folder.join("hashes"))?;
        let hashes = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        Ok(Self { documents: files::read_json(&folder.join("documents.json"))?, hashes })
    }
}

/// Makes indexes for one language.
pub struct Indexer {
    pub language: &'static dyn Language,
    pub lexer: Lexer,
}

impl Indexer {
    pub fn new(language: &'static dyn Language) -> Self {
        Self { language, lexer: Lexer::new(language.reserved_words(), language.line_comment_prefix()) }
    }

    pub fn index_tree(&self, tree: &Tree) -> Index {
        let mut index = Index::default();
        for (path, file) in tree.files() {
            if file.mode != Mode::Link {
                self.add_file(&mut index, path, file.bytes(), 0);
            }
        }
        index
    }

    /// The index of a folder in the cache. The index is kept in the cache too.
    pub fn index_cache_entry(&self, cache: &Cache, entry: &Path) -> Result<Index> {
        let key = self.key_of(entry)?;
        let stored = cache.get_or_build("indexes", key, |folder| self.index_folder(entry)?.write_to(folder))?;
        Index::read_from(&stored)
    }

    /// A hash of all that decides the index of a cache entry.
    pub fn key_of(&self, entry: &Path) -> Result<Digest> {
        Ok(Digest::of_value(&(crate::store::content_hash(entry)?, self.language.name(), VERSION)))
    }

    fn index_folder(&self, root: &Path) -> Result<Index> {
        let mut index = Index::default();
        files::walk(root, &mut |path, metadata| {
            let name = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
            // What was compiled on installing says no more than its source does.
            let has_source =
                self.language.source_of_compiled_file(&name).is_some_and(|source| root.join(source).is_file());
            if metadata.is_file() && !has_source {
                self.add_file(&mut index, &name, &fs_err::read(path)?, 0);
            }
            Ok(())
        })?;
        Ok(index)
    }

    /// `depth` is the number of archives that the file lies in.
    fn add_file(&self, index: &mut Index, name: &str, bytes: &[u8], depth: usize) {
        if archive::is_packed(bytes) {
            self.add_archive(index, name, bytes, depth);
        } else if let Some(words) = self.language.compiled_words(bytes) {
            index.push(name, Form::Compiled, words.into_iter().map(hash));
        } else if !is_binary(bytes) {
            index.push(name, Form::Text, self.lexer.lex_document(&extract_code(name, bytes)).shingles());
        }
    }

    fn add_archive(&self, index: &mut Index, name: &str, bytes: &[u8], depth: usize) {
        let contents = if depth < MAX_ARCHIVE_DEPTH { unpack(bytes) } else { None };
        let Some(contents) = contents else {
            index.push(name, Form::Closed, []);
            return;
        };
        for (path, file) in contents.files() {
            self.add_file(index, &format!("{name}{ARCHIVE_SEPARATOR}{path}"), file.bytes(), depth + 1);
        }
    }
}

fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(BINARY_CHECK_BYTES)].contains(&0)
}

/// An archive's files, or the one file that was compressed.
fn unpack(bytes: &[u8]) -> Option<Tree> {
    if let Ok(tree) = archive::read_up_to(bytes, MAX_UNPACKED_BYTES)
        && tree.paths().next().is_some()
    {
        return Some(tree);
    }
    let mut content = Vec::new();
    archive::decompressed(bytes).take(MAX_UNPACKED_BYTES).read_to_end(&mut content).ok()?;
    if content == bytes || content.len() as u64 >= MAX_UNPACKED_BYTES {
        return None;
    }
    let mut tree = Tree::default();
    tree.write("content", content);
    Some(tree)
}

/// Unwraps code: source maps and notebooks keep it in JSON strings, and rendered documentation wraps it in markup.
fn extract_code<'a>(name: &str, bytes: &'a [u8]) -> Cow<'a, [u8]> {
    if pattern!(r"\.(json|map|ipynb)$").is_match(name)
        && let Ok(document) = serde_json::from_slice(bytes)
    {
        return strings_in(document).into_bytes().into();
    }
    if pattern!(r"\.(x?html?|xml|svg)$").is_match(name) {
        return without_tags(&String::from_utf8_lossy(bytes)).into_bytes().into();
    }
    bytes.into()
}

/// Every string value of a JSON document, each on a new line. Those of one list keep their order.
fn strings_in(document: Value) -> String {
    let mut text = String::new();
    let mut pending = vec![document];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(string) => {
                text.push_str(&string);
                text.push('\n');
            }
            Value::Array(items) => pending.extend(items.into_iter().rev()),
            Value::Object(fields) => pending.extend(fields.into_iter().map(|(_, value)| value)),
            _ => {}
        }
    }
    text
}
