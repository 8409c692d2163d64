//! The ecosystems that have no adapter, but whose tools an agent may still use: Perl, Ruby, PHP, conda, and the
//! operating system's packages. When one of them gets an adapter, its entries move there.

use super::ecosystem::Ecosystem;

pub fn describe() -> Ecosystem {
    Ecosystem {
        interpreters: &["perl", "ruby", "php"],
        package_managers: &[
            "(micro)?mamba",
            "conda",
            "pixi",
            "apt(-get|-cache)?",
            "aptitude",
            "dnf",
            "yum(downloader)?",
            "apk",
            "pacman",
            "brew",
        ],
        direct_fetchers: &["yumdownloader"],
        package_query_tools: &["dpkg", "dpkg-query", "rpm"],
        fetching_arguments: &[
            "install", "add", "download", "fetch", "get", "info", "search", "source", "update", "upgrade", "create",
        ],
        package_stores: &["/pkgs/"],
        http_calls: &["LWP", "getprint", "open-uri", r"URI\.open", "Net::HTTP", "file_get_contents"],
        ..Ecosystem::default()
    }
}
