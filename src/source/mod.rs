//! Advisories, registries and git: from what the user names to the trees before and after a fix.

pub mod crates;
mod failure_class;
mod fetch;
mod fetched;
pub mod flaw;
pub mod git;
pub mod history;
pub mod npm;
pub mod osv;
mod package_client;
mod package_registry;
pub mod pypi;
pub mod recipe;
pub mod recipe_folder;
mod registries;
mod semantic_versions;
mod specifier;
pub mod starter;

pub use fetch::{restore_trees, unpack};
pub use fetched::Fetched;
pub use package_registry::Registry;
pub use registries::{REGISTRIES, registry_by_prefix, stated_repository};
pub use specifier::{Source, source_syntax_hint};
