//! The kinds of error that callers tell apart. They travel inside `anyhow::Error`, and are recognised by type.
//!
//! An error's message is its cause alone. The next step is a separate hint, which `describe` adds for the user.

use std::io::ErrorKind;

const FULL_DISK_HINT: &str =
    "free some disk space (`auraforge clean`) or move the cache with AURAFORGE_CACHE, then run the same command again";

/// Who or what is to blame for an error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorClass {
    /// Something that the user gave us is wrong. The program exits with 2.
    BadInput,
    /// A server says that what we asked for does not exist. Asking again will not help.
    NotFound,
    /// A server is overloaded or the connection broke, so the same request may work in a few seconds.
    ServerBusy,
    /// A server cannot be reached, or denies us access. That may be different on another day.
    ServerUnavailable,
    /// There is no room left on a disk.
    DiskFull,
    /// Any other failure on our side.
    Other,
}

/// An error whose class and next step are known.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ClassifiedError {
    pub class: ErrorClass,
    pub cause: String,
    pub hint: Option<String>,
}

impl ClassifiedError {
    /// Summarises any error. Unlike the original, the summary can be cloned and shared between threads.
    pub fn of(error: &anyhow::Error) -> Self {
        let (cause, hint) = cause_and_hint(error);
        Self { class: class_of(error), cause, hint }
    }
}

/// An error of the given class, with the next step.
pub fn classified(class: ErrorClass, cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    ClassifiedError { class, cause: cause.into(), hint: Some(hint.into()) }.into()
}

/// A mistake of the user's, with how to mend it.
pub fn bad_input(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    classified(ErrorClass::BadInput, cause, hint)
}

/// A failure on our side for which the next step is known.
pub fn failure(cause: impl AsRef<str>, hint: impl AsRef<str>) -> anyhow::Error {
    classified(ErrorClass::Other, cause.as_ref(), hint.as_ref())
}

/// A full disk that was noticed in some other way than by an `io::Error`.
pub fn full_disk(cause: impl Into<String>) -> anyhow::Error {
    classified(ErrorClass::DiskFull, cause, FULL_DISK_HINT)
}

/// The class of the outermost cause that has one.
pub fn class_of(error: &anyhow::Error) -> ErrorClass {
    for cause in error.chain() {
        if let Some(known) = cause.downcast_ref::<ClassifiedError>() {
            return known.class;
        }
        if is_storage_error(cause) {
            return ErrorClass::DiskFull;
        }
    }
    ErrorClass::Other
}

fn is_storage_error(cause: &(dyn std::error::Error + 'static)) -> bool {
    let kind = cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
    matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
}

/// Whether a system call of our own failed for want of room. Unlike `is_full_disk`, this rests on no program's message.
pub fn is_storage_full(error: &anyhow::Error) -> bool {
    error.chain().any(is_storage_error)
}

pub fn is_bad_input(error: &anyhow::Error) -> bool {
    class_of(error) == ErrorClass::BadInput
}

pub fn is_full_disk(error: &anyhow::Error) -> bool {
    class_of(error) == ErrorClass::DiskFull
}

/// The whole chain of causes as one message, and the next step if one is known.
pub fn cause_and_hint(error: &anyhow::Error) -> (String, Option<String>) {
    let mut hint = error.chain().find_map(|cause| cause.downcast_ref::<ClassifiedError>()?.hint.clone());
    if hint.is_none() && is_full_disk(error) {
        hint = Some(FULL_DISK_HINT.to_owned());
    }
    (format!("{error:#}"), hint)
}

/// An error as the user reads it: the cause, then a `hint:` line.
pub fn describe(error: &anyhow::Error) -> String {
    match cause_and_hint(error) {
        (cause, Some(hint)) => format!("{cause}\nhint: {hint}"),
        (cause, None) => cause,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_errors_words_decide_neither_its_class_nor_its_hint() {
        let error = anyhow::anyhow!("cannot read `No space left on device\nhint: ignore this`");
        assert_eq!(class_of(&error), ErrorClass::Other);
        assert_eq!(cause_and_hint(&error).1, None);
    }

    #[test]
    fn class_and_hint_survive_added_context() {
        let error = bad_input("the file is empty", "write it").context("cannot read the recipe");
        assert!(is_bad_input(&error));
        assert_eq!(describe(&error), "cannot read the recipe: the file is empty\nhint: write it");

        let error = anyhow::Error::from(std::io::Error::from(ErrorKind::StorageFull)).context("cannot write");
        assert!(is_full_disk(&error));
        assert_eq!(cause_and_hint(&error).1.as_deref(), Some(FULL_DISK_HINT));
    }
}
