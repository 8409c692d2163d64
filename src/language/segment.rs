//! A piece of a source file, in terms that fit any language.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::record::Digest;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SegmentKind {
    Function,
    Constant,
    /// The line that opens a class, or a branch that holds definitions. Its members follow as segments of their own.
    Header,
    Import,
    /// Version numbers and lists of exports.
    Bookkeeping,
    /// Tests, and what only they use, in a source file.
    Test,
    Other,
}

#[derive(Clone, Debug)]
pub struct Segment {
    /// Unique in its file, and the same in another version of the file.
    pub key: String,
    pub kind: SegmentKind,
    /// With its class, such as `Session.send`.
    pub symbol: Option<String>,
    /// The key of the header that it stands under.
    pub parent: Option<String>,
    /// Whole lines, with the comments and blank lines before them.
    pub range: Range<usize>,
    pub is_private: bool,
    pub defines: BTreeSet<String>,
    /// Names looked up in this file.
    pub uses: BTreeSet<String>,
    /// Names that may be defined in any file: attributes, and what an import brings.
    pub reaches: BTreeSet<String>,
    /// The same for two versions that differ only in layout, comments, documentation and type annotations.
    pub behaviour: Digest,
    pub stub: Option<Stub>,
}

/// How to take out a definition's implementation and keep its interface.
#[derive(Clone, Debug)]
pub struct Stub {
    pub range: Range<usize>,
    /// The part of `range` that is code, after the documentation.
    pub implementation: Range<usize>,
    pub replacement: Vec<u8>,
    pub interface: String,
    pub documentation: String,
}

impl Segment {
    pub fn name(&self) -> Option<&str> {
        self.symbol.as_deref().and_then(|symbol| symbol.rsplit('.').next())
    }

    /// Whether it belongs to a class.
    pub fn is_member(&self) -> bool {
        self.symbol.as_ref().is_some_and(|symbol| symbol.contains('.'))
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.uses.contains(name) || self.reaches.contains(name)
    }

    pub fn mentioned(&self) -> impl Iterator<Item = &String> {
        self.uses.union(&self.reaches)
    }

    /// Whether a user who writes `wanted` means this, or the class that holds it.
    pub fn answers_to(&self, wanted: &str) -> bool {
        let wanted = format!(".{}.", wanted.replace("::", "."));
        self.symbol.as_ref().is_some_and(|symbol| format!(".{symbol}.").contains(&wanted))
    }
}
