//! auraforge turns real, already-fixed vulnerabilities into sealed, executable tasks.
//! ARCHITECTURE.md gives the order in which these modules may use each other.

mod agent;
mod analysis;
mod audit;
mod aura;
mod cli;
mod clock;
mod config;
mod demo;
mod doctor;
mod error;
mod exchange;
mod forge;
mod gate;
mod grade;
mod json_stream;
mod lab;
mod language;
mod logging;
mod machine;
mod mine;
mod model;
mod parallel;
mod progress;
mod project;
mod prompts;
mod published;
mod record;
mod remote;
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
mod verify;

/// Runs the command line. This is the library's only public item, and no promised interface: it exists for `main.rs`.
#[doc(hidden)]
pub fn run_command_line(recipes: &'static include_dir::Dir<'static>) -> std::process::ExitCode {
    source::built_in::set_recipes(recipes);
    sandbox::run_if_tracer().unwrap_or_else(cli::dispatch::main)
}

/// Settings for property tests. The seed is fixed, so that a failure can be seen again.
#[cfg(test)]
fn seeded_proptest_config() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Asserts that a generated file of the manual holds `text`. With `AURAFORGE_REGENERATE` set, it writes the file first.
#[cfg(test)]
fn assert_generated_file(file: &str, text: &str) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let text = format!("{text}\n");
    if std::env::var_os("AURAFORGE_REGENERATE").is_some() {
        store::files::write(&path, text.as_bytes()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).is_ok_and(|stored| stored == text),
        "{file} is stale; run the tests with AURAFORGE_REGENERATE=1"
    );
}
