//! Isolates a fix, and decides by execution whether tests and trees make a case.

mod account;
mod attribute;
mod changes;
mod code;
mod flips;
mod functional;
mod isolate;
mod mask;
mod observe;
mod ties;
mod words;

pub use account::Account;
pub use changes::{Change, Changes, Chosen};
pub use code::Code;
pub use flips::Flips;
pub use functional::choose_functional;
pub use isolate::{Clues, Isolated, isolate, widen};
pub use mask::{Mask, Masked, is_called};
pub use observe::{Observation, observe, verify};
