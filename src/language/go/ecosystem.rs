//! The names of Go's tools and files.

use crate::language::ecosystem::Ecosystem;

pub fn describe() -> Ecosystem {
    Ecosystem {
        package_managers: &["go"],
        fetching_arguments: &["get", "install", "download", "-versions"],
        resolving_subcommands: &["tidy", "vendor"],
        subcommand_groups: &["mod"],
        distribution_prefixes: &["golang-"],
        // A module's path is also written without its host.
        name_prefixes: &[r"[\w-]+(\.[\w-]+)+/"],
        package_stores: &["pkg/mod/", "GOMODCACHE"],
        store_names: &["vendor"],
        store_roots: &["pkg/mod(/cache(/download)?)?"],
        build_settings_files: &[r"go\.(mod|sum|work)"],
        http_calls: &[r"http\.(Get|NewRequest)"],
        local_servers: &[r"httptest\."],
        test_code: &[r"testing\.T\b"],
        ..Ecosystem::default()
    }
}
