//! The Rust adapter. `adapter.rs` implements the traits, and shows which file does what.

mod adapter;
mod adapter_data;
mod ecosystem;
mod facts;
mod harness_files;
mod install;
mod items;
mod layout;
mod manifest;
mod modules;
mod plan;
mod precompile;
mod runner;
mod segments;
mod stubs;
mod targets;
mod test_syntax;

pub use adapter::Rust;
