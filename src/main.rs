//! auraforge turns real, already-fixed vulnerabilities into sealed, executable tasks.
//! ARCHITECTURE.md gives the order in which these modules may use each other.

mod agent;
mod audit;
mod aura;
mod cli;
mod documents;
mod error;
mod forge;
mod gate;
mod grade;
mod language;
mod machine;
mod mine;
mod model;
mod parallel;
mod progress;
mod prompts;
mod record;
mod review;
mod sandbox;
mod seal;
mod solve;
mod source;
mod statistics;
mod store;
mod text;
mod toolchain;
mod tree;

fn main() -> std::process::ExitCode {
    cli::main()
}

/// The same cases on every run, so that a failure can be seen again.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
