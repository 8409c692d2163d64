//! All that can be read in a folder or a tree, reduced for searching. A cache entry is indexed once, for every case that shares it.

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::tokens::{Lexer, hash};
use crate::language::Language;
use crate::record::Digest;
use crate::store::{Cache, files};
use crate::text::pattern;
use crate::tree::{Mode, Tree, archive};

/// Part of each index's key. Raise it with any change to what is indexed, or how.
const VERSION: u32 = 2;
const DEEPEST_ARCHIVE: usize = 4;
const MOST_UNPACKED_BYTES: u64 = 256 << 20;
/// Parts a file from what is inside it, in a document's name.
pub const INSIDE: &str = " > ";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Form {
    /// Its hashes are of runs of tokens, in order.
    Text,
    /// Its hashes are of the names and texts that a compiler kept.
    Compiled,
    /// An archive that we could not open.
    Closed,
}

#[derive(Serialize, Deserialize)]
pub struct Document {
    pub name: String,
    pub form: Form,
    length: usize,
}

#[derive(Default)]
pub struct Index {
    documents: Vec<Document>,
    hashes: Vec<u32>,
}

impl Index {
    pub fn documents(&self) -> impl Iterator<Item = (&Document, &[u32])> {
        self.documents.iter().scan(0, |start, document| {
            *start += document.length;
            Some((document, &self.hashes[*start - document.length..*start]))
        })
    }

    fn push(&mut self, name: &str, form: Form, hashes: impl IntoIterator<Item = u32>) {
        let start = self.hashes.len();
        self.hashes.extend(hashes);
        self.documents.push(Document { name: name.to_owned(), form, length: self.hashes.len() - start });
    }
}

pub struct Indexer {
    pub language: &'static dyn Language,
    pub lexer: Lexer,
}

impl Indexer {
    pub fn new(language: &'static dyn Language) -> Self {
        Self { language, lexer: Lexer::new(language.reserved_words(), language.comment_mark()) }
    }

    pub fn tree(&self, tree: &Tree) -> Index {
        let mut index = Index::default();
        tree.files()
            .filter(|(_, file)| file.mode != Mode::Link)
            .for_each(|(path, file)| self.add(&mut index, path, file.bytes(), 0));
        index
    }

    pub fn cache_entry(&self, cache: &Cache, entry: &Path) -> Result<Index> {
        let key = Digest::of_value(&(crate::store::content_of(entry)?, self.language.name(), VERSION));
        let stored = cache.entry("indexes", key, |folder| {
            let index = self.folder(entry)?;
            files::write_json(&folder.join("documents.json"), &index.documents)?;
            files::write(
                &folder.join("hashes"),
                &index.hashes.iter().flat_map(|hash| hash.to_le_bytes()).collect::<Vec<_>>(),
            )
        })?;
        let hashes =
            std::fs::read(stored.join("hashes"))?.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        Ok(Index { documents: files::read_json(&stored.join("documents.json"))?, hashes })
    }

    fn folder(&self, root: &Path) -> Result<Index> {
        let mut index = Index::default();
        files::walk(root, &mut |path, metadata| {
            let name = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
            // What was compiled on installing says no more than its source does.
            let has_source = self.language.compiled_from(&name).is_some_and(|source| root.join(source).is_file());
            if metadata.is_file() && !has_source {
                self.add(&mut index, &name, &std::fs::read(path)?, 0);
            }
            Ok(())
        })?;
        Ok(index)
    }

    fn add(&self, index: &mut Index, name: &str, bytes: &[u8], depth: usize) {
        if archive::is_packed(bytes) {
            let Some(tree) = (depth < DEEPEST_ARCHIVE).then(|| unpacked(bytes)).flatten() else {
                return index.push(name, Form::Closed, []);
            };
            tree.files()
                .for_each(|(path, file)| self.add(index, &format!("{name}{INSIDE}{path}"), file.bytes(), depth + 1));
        } else if let Some(words) = self.language.compiled_words(bytes) {
            index.push(name, Form::Compiled, words.into_iter().map(hash));
        } else if !bytes[..bytes.len().min(4096)].contains(&0) {
            index.push(name, Form::Text, self.lexer.haystack(&as_code(name, bytes)).runs());
        }
    }
}

/// An archive's files, or the one file that was compressed.
fn unpacked(bytes: &[u8]) -> Option<Tree> {
    archive::read_up_to(bytes, MOST_UNPACKED_BYTES).ok().filter(|tree| tree.paths().next().is_some()).or_else(|| {
        let mut content = Vec::new();
        archive::decompressed(bytes).take(MOST_UNPACKED_BYTES).read_to_end(&mut content).ok()?;
        let mut tree = Tree::default();
        (content != bytes && (content.len() as u64) < MOST_UNPACKED_BYTES)
            .then(|| tree.write("content", content))
            .map(|()| tree)
    })
}

/// Source maps and notebooks keep code in JSON strings, and rendered documentation wraps it in markup.
fn as_code<'a>(name: &str, bytes: &'a [u8]) -> std::borrow::Cow<'a, [u8]> {
    if pattern!(r"\.(json|map|ipynb)$").is_match(name)
        && let Ok(document) = serde_json::from_slice::<serde_json::Value>(bytes)
    {
        let (mut text, mut pending) = (String::new(), vec![document]);
        while let Some(value) = pending.pop() {
            match value {
                serde_json::Value::String(string) => text.extend([&string, "\n"]),
                serde_json::Value::Array(items) => pending.extend(items.into_iter().rev()),
                serde_json::Value::Object(fields) => pending.extend(fields.into_iter().map(|(_, value)| value)),
                _ => {}
            }
        }
        return text.into_bytes().into();
    }
    if pattern!(r"\.(x?html?|xml|svg)$").is_match(name) {
        return crate::text::without_tags(&String::from_utf8_lossy(bytes)).into_bytes().into();
    }
    bytes.into()
}
