//! Published gyms: folders of recipes and locks, from which a case is installed without running a test.
//!
//! `locks` turns a case into a lock and back, and `texts` keeps upstream's code out of it. `folder` reads a published
//! gym, and `local_copy` makes of it a gym that commands can work on.

#[cfg(test)]
mod card;
mod download_size;
mod folder;
mod local_copy;
mod locks;
mod texts;

pub use download_size::{announce_downloads, announce_downloads_of_cases, announce_downloads_of_tasks};
pub use folder::is_published_folder;
pub use local_copy::{open_gym, open_gym_for_writing};
pub use locks::{install, lock_of};
