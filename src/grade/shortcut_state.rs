//! What an open case remembers about its shortcut.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use super::facts::ShortcutKind;
use crate::sandbox::Preload;

/// A quicker way to run a case's tests.
pub(super) struct Shortcut {
    pub kind: ShortcutKind,
    /// The runner to load ahead, for `ShortcutKind::PreloadedRunner`.
    pub preload: Option<Preload>,
}

/// How far an open case has come towards using a shortcut.
#[derive(Default)]
pub(super) struct ShortcutState {
    /// How many patches have been graded since the case was opened.
    pub grades: AtomicUsize,
    /// Set once the shortcut has been tried: to the shortcut, or to `None` if there is none to rely on.
    pub proved: OnceLock<Option<Shortcut>>,
}
