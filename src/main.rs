//! auraforge turns real, already-fixed vulnerabilities into sealed, executable tasks.
//! ARCHITECTURE.md gives the order in which these modules may use each other.

mod agent;
mod audit;
mod aura;
mod cli;
mod documents;
mod error;
mod exchange;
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
mod report;
mod review;
mod sandbox;
#[cfg(test)]
mod schemas;
mod seal;
mod serve;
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

/// Holds a file of the manual against what the code would write there.
#[cfg(test)]
fn is_generated(file: &str, text: &str) {
    let (path, text) = (std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file), format!("{text}\n"));
    if std::env::var_os("AURAFORGE_REGENERATE").is_some() {
        store::files::write(&path, text.as_bytes()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).is_ok_and(|stored| stored == text),
        "{file} is stale; run the tests with AURAFORGE_REGENERATE=1"
    );
}
