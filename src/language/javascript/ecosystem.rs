//! The names of JavaScript's and TypeScript's tools, files and libraries.

use crate::language::ecosystem::Ecosystem;

pub fn describe() -> Ecosystem {
    Ecosystem {
        interpreters: &["node(js)?", "deno", "bun", "tsx", "ts-node"],
        package_managers: &["np[mx]", "pnp[mx]", "yarn", "bunx?", "pacote", "corepack"],
        direct_fetchers: &["p?npx", "bunx"],
        common_package_managers: &["npm", "yarn"],
        repository_downloaders: &["degit"],
        launchers: &["npx"],
        launched_package_managers: &["pacote"],
        fetching_arguments: &[
            "install", "i", "in", "add", "pack", "view", "v", "info", "search", "update", "upgrade", "up", "create",
            "diff", "dlx", "extract", "tarball",
        ],
        resolving_subcommands: &["install", "i"],
        locating_subcommands: &["ls", "list", "why", "explain", "explore"],
        path_options: &["--prefix"],
        distribution_prefixes: &["node-"],
        name_prefixes: &["@[^/]+/", "node[-_]?"],
        name_suffixes: &["js"],
        type_package_prefixes: &["@types/"],
        script_endings: &["[cm]?js"],
        leftover_endings: &[r"js\.map", r"min\.js", "tgz"],
        build_folders: &["dist", "deno/lib"],
        archive_folders: &["_cacache"],
        package_stores: &["node_modules", r"\.npm\b", r"\.yarn/", "pnpm.store", "npm root"],
        store_names: &["node_modules"],
        store_roots: &["node_modules", r"\.npm(/_cacache)?"],
        build_settings_files: &[r"package\.json"],
        packaging_files: &[r"(^|/)package(-lock)?\.json$"],
        package_manager_libraries: &["pacote", r"\bnpm:"],
        package_lookups: &[r"require\.resolve"],
        source_inspections: &[r"toString\("],
        decompiling_code: &["sourcesContent"],
        search_functions: &["readdirSync"],
        folder_listings: &["readdir"],
        home_lookups: &["homedir"],
        http_calls: &[r"(axios|https?)\.(get|request|post)", r"\bfetch\("],
        host_prefixes: &["host(name)?: *"],
        local_servers: &[r"\.listen\("],
        git_libraries: &["isomorphic-git", "simple-git"],
        process_libraries: &["child_process"],
        process_functions: &["(exec|spawn)(File)?(Sync)?"],
        test_code: &[r"expect\("],
        ..Ecosystem::default()
    }
}
