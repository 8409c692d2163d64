//! The names of Rust's tools and files.

use crate::language::ecosystem::Ecosystem;

pub fn describe() -> Ecosystem {
    Ecosystem {
        package_managers: &[r"cargo(-\w+)?"],
        direct_fetchers: &["cargo-.*"],
        common_package_managers: &["cargo"],
        fetching_arguments: &["install", "add", "download", "fetch", "info", "search", "clone", "update"],
        resolving_subcommands: &["install", "vendor", "fetch", "build", "check", "metadata"],
        path_options: &["--path", "--manifest-path"],
        distribution_prefixes: &["rust-"],
        name_suffixes: &["rs"],
        leftover_endings: &["rlib", "rmeta", "crate"],
        direct_sources: &[r"--git\b"],
        package_stores: &[r"\.cargo/", "CARGO_HOME"],
        store_names: &["vendor", "registry"],
        store_roots: &[r"\.cargo(/registry(/\w+)?)?"],
        build_settings_files: &[r"cargo\.toml"],
        test_code: &[r"#\[test\]"],
        ..Ecosystem::default()
    }
}
