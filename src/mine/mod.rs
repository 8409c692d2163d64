//! Turns feeds of advisories into leads to forge, and splits a gym into training and test tasks.
//!
//! `feeds` reads records, `merge` joins those that describe one flaw, `filter` drops the unwanted flaws, and
//! `related_flaws` links the rest to each other. `leads` runs these steps. Nothing here asks a package registry.

mod cover;
mod feed_item;
mod feeds;
pub mod filter;
mod groups;
pub mod import;
mod leads;
mod merge;
mod morefixes;
mod related_flaws;
mod spill_file;
pub mod split;
mod table;

pub use leads::Miner;
