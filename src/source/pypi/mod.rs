//! Python's package index, through uv, which knows the user's mirror, proxy and credentials.

mod download;
mod pylock;
mod registry;
mod runtime;
mod uv;

pub use download::{cached_archive, download_source};
pub use pylock::Pinned;
pub use registry::{Pypi, canonical};
pub use runtime::Runtime;
pub use uv::{Query, Uv};
