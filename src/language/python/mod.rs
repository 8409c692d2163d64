//! The Python adapter.
//!
//! `adapter` implements the language traits, and hands each question to one of four groups of modules:
//!
//! - Reading and editing code: `syntax`, `segments`, `facts`, `stubs`, `test_syntax` and `bytecode`.
//! - Planning an environment: `plan`, with `layout`, `versions`, `project_build`, `requirement`, `dependencies`,
//!   `dependency_lists` and `undeclared`.
//! - Locking and installing it: `resolve`, `backend`, `install` and `editable_install`.
//! - Grading: `patch_rules`, `runner` and `pytest_options`, with the scripts in `harness/` that run in the sandbox.
//!
//! `ecosystem` lists the names of Python's tools.

mod adapter;
mod backend;
mod bytecode;
mod dependencies;
mod dependency_lists;
mod ecosystem;
mod editable_install;
mod extensions;
mod facts;
mod ini;
mod install;
mod known_calls;
mod layout;
mod patch_rules;
mod plan;
pub mod programs;
mod project_build;
mod pytest_options;
mod requirement;
mod resolve;
mod runner;
mod segments;
mod settings_module;
mod stubs;
mod syntax;
mod system_needs;
mod test_syntax;
mod undeclared;
mod versions;

pub use adapter::Python;
