//! Forging: a source goes in, and a case or a rejection comes out.
//!
//! `pipeline.rs` runs the `stages` in order, and `stage.rs` stores each one's result. `forger.rs` looks in the gym
//! first, and keeps the outcome there. `lead.rs` tries the sources of an advisory in turn.

mod assemble;
mod assist;
mod batch;
mod benchmark_tests;
mod candidates;
mod commits;
mod draft;
mod filter;
mod forger;
mod hardening;
mod installed_fix;
pub mod jobs;
mod lead;
mod locks;
mod pipeline;
mod recipes;
mod redact;
mod row;
mod stage;
mod stages;
mod statement_writer;
mod suite_work;
mod tree_edits;

pub use assist::AssistantConfig;
pub use batch::Totals;
pub use benchmark_tests::{Agreement, ListedTests};
pub use forger::Forge;
pub use redact::names_an_advisory;
pub use row::{Row, Status};
pub use suite_work::CheckedSuite;
