//! The Go module proxy as a `Registry`.

use std::cmp::Ordering;

use anyhow::Result;

use super::client::{GoClient, is_module_path};
use super::toolchain::{DEFAULT_GO_VERSION, solve_toolchain};
use crate::error::bad_input;
use crate::machine::Machine;
use crate::source::package_client::Answer;
use crate::source::package_registry::{Registry, ReleaseArchive, check_client_exists};
use crate::source::semantic_versions;

/// The proxy that the user's Go settings name.
pub struct GoModules;

impl Registry for GoModules {
    fn prefix(&self) -> &'static str {
        "go"
    }

    fn osv_ecosystem(&self) -> &'static str {
        "Go"
    }

    fn purl_type(&self) -> &'static str {
        "golang"
    }

    fn languages(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn manifest_file(&self) -> &'static str {
        "go.mod"
    }

    fn canonical_name(&self, name: &str) -> Option<String> {
        let name = name.trim();
        is_module_path(name).then(|| name.to_owned())
    }

    /// OSV records leave out the `v`.
    fn canonical_version(&self, version: &str) -> String {
        if version.is_empty() { String::new() } else { format!("v{}", without_v(version)) }
    }

    fn compare(&self, one: &str, other: &str) -> Option<Ordering> {
        semantic_versions::compare(without_v(one), without_v(other))
    }

    fn adjacent_release(
        &self,
        machine: &Machine,
        package: &str,
        version: &str,
        side: Ordering,
    ) -> Result<Option<String>> {
        let tagged = GoClient::new(machine)?.versions(package)?;
        let versions: Vec<String> = tagged.iter().map(|tag| without_v(tag).to_owned()).collect();
        let nearest = semantic_versions::nearest(&versions, without_v(version), side);
        Ok(nearest.map(|nearest| self.canonical_version(&nearest)))
    }

    /// Proxies may pack the same files differently, so the archive is made anew.
    fn fetch(&self, machine: &Machine, package: &str, version: &str) -> Result<ReleaseArchive> {
        match GoClient::new(machine)?.module(package, version)? {
            Answer::Found(mut module) => {
                // Go gives a release from before modules this go.mod too.
                if !module.tree.has("go.mod") {
                    module.tree.write("go.mod", format!("module {package}\n"));
                }
                ReleaseArchive::of_tree(&module.tree, module.date)
            }
            Answer::NoMatch(reason) => Err(bad_input(
                format!("cannot get the module {package} {version}: {reason}"),
                "check the module's path and the version",
            )),
        }
    }

    fn check(&self, machine: &Machine) -> Result<String> {
        check_client_exists(solve_toolchain(machine, DEFAULT_GO_VERSION, &[]), &format!("Go {DEFAULT_GO_VERSION}"))
    }
}

fn without_v(version: &str) -> &str {
    version.strip_prefix('v').unwrap_or(version)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Source;

    #[test]
    fn a_version_is_the_same_with_or_without_its_v() {
        let shown = |text: &str| Source::parse(text).unwrap().unwrap().to_string();
        assert_eq!(shown("go:example.org/Shelf/v2@2.0.0..v2.0.1"), "go:example.org/Shelf/v2@v2.0.0..v2.0.1");
        assert_eq!(shown("go:example.org/shelf@..3.1.0+incompatible"), "go:example.org/shelf@..v3.1.0+incompatible");
        assert_eq!(GoModules.compare("v0.0.0-20200101000000-abcdefabcdef", "0.1.0"), Some(Ordering::Less));
    }

    #[test]
    fn only_a_modules_path_is_a_name() {
        for name in ["stdlib", "-x.org/a", "example.org/../a", "example.org/a b", "example.org/a@v1"] {
            assert_eq!(GoModules.canonical_name(name), None, "{name}");
        }
    }
}
