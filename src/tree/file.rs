//! One file of a tree.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::record::Digest;

/// The kinds of file that a tree tells apart. They are the same as git's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    Plain,
    Executable,
    /// A symbolic link, whose content is its target. We never follow one.
    Link,
}

impl Mode {
    /// The mode of a regular file with these Unix permissions.
    pub fn of_permissions(bits: u32) -> Self {
        let owner_may_execute = bits & 0o100 != 0;
        if owner_may_execute { Self::Executable } else { Self::Plain }
    }

    /// The mode as git writes it in trees and patches.
    pub fn git_mode(self) -> &'static str {
        match self {
            Self::Plain => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
        }
    }

    pub(super) fn permissions(self) -> u32 {
        match self {
            Self::Plain => 0o644,
            Self::Executable | Self::Link => 0o755,
        }
    }
}

/// A file's mode and content. Clones share the content.
#[derive(Clone, Debug)]
pub struct File {
    pub mode: Mode,
    bytes: Arc<[u8]>,
    digest: Digest,
}

impl File {
    pub fn new(mode: Mode, bytes: Vec<u8>) -> Self {
        Self { mode, digest: Digest::of(&bytes), bytes: bytes.into() }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The hash of the content alone, without the mode.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The content as text, with invalid UTF-8 replaced.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    /// The content as text. `None` for a link or a binary file.
    pub fn plain_text(&self) -> Option<&str> {
        if self.mode == Mode::Link {
            return None;
        }
        as_text(&self.bytes)
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.mode == other.mode && self.digest == other.digest
    }
}

/// `None` for binary content, which is anything that is not UTF-8 or holds a zero byte.
pub(super) fn as_text(bytes: &[u8]) -> Option<&str> {
    std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}
