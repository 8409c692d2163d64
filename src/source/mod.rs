//! Advisories, registries and git: from what the user names to the trees before and after a fix.

pub mod built_in;
pub mod crates;
mod failure_class;
mod fetch;
mod fetched;
pub mod flaw;
pub mod git;
pub mod go;
pub mod history;
pub mod maven;
mod named_source;
pub mod npm;
pub mod osv;
mod package_client;
mod package_registry;
pub mod pypi;
pub mod recipe;
pub mod recipe_folder;
mod registries;
mod semantic_versions;

pub use fetch::{restore_trees, unpack};
pub use fetched::Fetched;
pub use named_source::{Source, source_syntax_hint};
pub use package_client::Answer;
pub use package_registry::Registry;
pub use registries::{REGISTRIES, registry_by_prefix, stated_repository};
