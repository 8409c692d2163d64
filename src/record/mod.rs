//! Cases, recipes, verdicts and the like as plain types, and their stored forms. Nothing here does I/O.
//!
//! The names and order of fields are part of the stored formats, and task hashes cover them. Doc comments on types
//! that derive `JsonSchema` also appear in `docs/schemas`.

mod attack_families;
mod case;
mod digest;
mod environment;
mod exam;
mod format;
mod layout;
mod lead;
mod limits;
mod listing;
mod lock;
mod outcome;
mod recipe;
mod rejection;
mod review;
mod selection;
mod source;
mod suite;
pub mod test_id;
mod trajectory;
mod verdict;
mod weakness_wording;

pub use attack_families::missing_families;
pub use case::*;
pub use digest::Digest;
pub use environment::*;
pub use exam::*;
pub use format::FORMAT;
pub use layout::*;
pub use lead::*;
pub use limits::*;
pub use listing::*;
pub use lock::*;
pub use outcome::*;
pub use recipe::*;
pub use rejection::*;
pub use review::*;
pub use selection::*;
pub use source::*;
pub use suite::*;
pub use trajectory::*;
pub use verdict::*;

/// Displays a unit-only enum by its stored name, so that the two cannot drift apart.
macro_rules! display_as_stored {
    ($($type:ty),+) => {$(
        impl std::fmt::Display for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, formatter)
            }
        }
    )+};
}
pub(crate) use display_as_stored;
display_as_stored!(
    DropReason,
    OnParent,
    PairOrigin,
    FlawKnownBy,
    SearchMethod,
    PairVersion,
    Ending,
    FindingKind,
    Role,
    Side,
    TaskKind,
    Limit,
    Outcome,
    Verdict,
    RejectionReason,
    SecurityJudge,
    SuiteName,
    SuiteQuality
);
pub use weakness_wording::weakness_named_in;
