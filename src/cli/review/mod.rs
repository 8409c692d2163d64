//! The review track's commands, and the review side of `list`, `show`, `checkout` and `import`.

pub mod judge;
pub mod tasks;
pub mod trace;
