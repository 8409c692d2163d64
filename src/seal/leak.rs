//! What the leak sweep reports: which secret it found, and where.

use crate::record::TaskKind;

/// The kinds of code that a solver must not be able to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Answer {
    /// A masked definition, as it was before or after the fix.
    MaskedCode,
    Fix,
    HiddenTest,
}

/// Where a solver could read a leak.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeakLocation {
    /// The task's statement.
    Statement,
    /// A file of the task's tree, by its path there.
    Tree(String),
    /// A file of the interpreter's own library, by its path in the sandbox.
    Runtime(String),
    /// Any other file of the sandbox, by its path there.
    Environment(String),
}

/// A copy of secret code in something that a solver can read.
#[derive(Clone, Debug)]
pub struct Leak {
    pub place: LeakLocation,
    pub answer: Answer,
    /// Names the definition, file or test that was copied.
    pub label: String,
    /// The file that holds the copy, after the archives that it is packed in.
    pub(super) document: String,
}

impl Leak {
    /// Whether this leak spoils a task of that kind. Only an `implement` task hides the masked code.
    pub fn concerns(&self, kind: TaskKind) -> bool {
        kind == TaskKind::Implement || self.answer != Answer::MaskedCode
    }

    /// Whether this is a copy of the masked code in the language's own library, from which projects often borrow.
    /// While that copy shows nothing of the fix, a solver who finds it gets the flaw too.
    pub fn is_tolerable(&self) -> bool {
        matches!(self.place, LeakLocation::Runtime(_)) && self.answer == Answer::MaskedCode
    }
}

impl std::fmt::Display for Leak {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let what = match self.answer {
            Answer::MaskedCode => "a copy of",
            Answer::Fix => "the fix of",
            Answer::HiddenTest => "the hidden test",
        };
        write!(formatter, "{} holds {what} {}", self.document, self.label)
    }
}
