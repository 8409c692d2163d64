//! Derives other solutions from the reference, with no model: secure rewrites, partial fixes and useless ones.

mod editor;
mod faulty;
mod rewrites;

pub use editor::{ReferenceEditor, Variation};
pub use faulty::{always_refusing, degenerate_fixes, exiting_on_entry, partial_fixes};
pub use rewrites::secure_rewrites;
