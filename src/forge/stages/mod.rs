//! The stages of forging, one to a file. `pipeline.rs` gives their order.

pub mod environment;
pub mod fetch;
pub mod flips;
pub mod functional;
pub mod gate;
pub mod isolate;
pub mod mask;
pub mod probe;
pub mod runtime;
pub mod seal;
pub mod statement;
pub mod suite;
