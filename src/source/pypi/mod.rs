//! Python's package index, through uv, which knows the user's mirror, proxy and credentials.

mod download;
mod pylock;
mod registry;
mod runtime;
mod uv;

pub use download::{cached_archive, download_source};
pub use pylock::PinnedPackage;
pub use registry::{Pypi, normalized_name};
pub use runtime::Runtime;
pub use uv::{ResolveQuery, Uv};
