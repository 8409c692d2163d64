//! The Go adapter. `adapter.rs` implements the traits, and shows which file does what.

mod adapter;
mod adapter_data;
mod dependencies;
mod ecosystem;
mod facts;
mod imports;
mod install;
mod layout;
mod module_file;
mod plan;
mod runner;
mod segments;
mod stubs;
mod test_syntax;

pub use adapter::Go;

/// A tree with syntax errors is returned too. What the grammar cannot read stays one segment.
fn parse(bytes: &[u8]) -> Option<tree_sitter::Tree> {
    super::syntax::parse(tree_sitter_go::LANGUAGE.into(), bytes)
}
