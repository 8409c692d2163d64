//! File trees held in memory, and their conversion to and from archives, folders and patches.

pub mod archive;
pub mod diff;
mod directory;
mod file;
mod file_tree;
mod hunk;
mod line_endings;
pub mod patch;
mod path;
mod recount;
#[cfg(test)]
mod tests;

pub use file::{File, Mode};
#[cfg(test)]
pub use file_tree::tree_of;
pub use file_tree::{MAX_BYTES, MAX_FILES, Tree};
pub use path::{file_name, folder_of, folders_of, is_repository_data, join, resolve_path, safe_relative_path};
