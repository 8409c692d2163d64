//! Tells the user's mistakes from our own failures, since they exit differently.

/// Something the user gave us is wrong, and they can mend it.
#[derive(Debug, thiserror::Error)]
#[error("{cause}\nhint: {hint}")]
pub struct BadInput {
    pub cause: String,
    pub hint: String,
}

pub fn bad_input(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    BadInput { cause: cause.into(), hint: hint.into() }.into()
}

/// A failure on our side for which the next step is known.
pub fn failure(cause: impl AsRef<str>, hint: impl AsRef<str>) -> anyhow::Error {
    anyhow::anyhow!("{}\nhint: {}", cause.as_ref(), hint.as_ref())
}

pub fn is_bad_input(error: &anyhow::Error) -> bool {
    error.downcast_ref::<BadInput>().is_some()
}

pub fn is_full_disk(error: &anyhow::Error) -> bool {
    let message = format!("{error:#}");
    ["No space left on device", "Disk quota exceeded", "disk is full"].iter().any(|words| message.contains(words))
}

/// The whole chain of causes as one message.
pub fn describe(error: &anyhow::Error) -> String {
    let message = format!("{error:#}");
    if is_full_disk(error) && !message.contains("\nhint: ") {
        return format!(
            "{message}\nhint: free some disk space (`auraforge clean`) or move the cache with AURAFORGE_CACHE, then run the same command again"
        );
    }
    message
}

/// What went wrong, and the next step if one is known.
pub fn cause_and_hint(error: &anyhow::Error) -> (String, Option<String>) {
    let message = describe(error);
    message.split_once("\nhint: ").map_or((message.clone(), None), |(cause, hint)| (cause.into(), Some(hint.into())))
}
