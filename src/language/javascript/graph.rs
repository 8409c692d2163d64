//! A resolved set of packages, and how it is laid out in `node_modules`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::record::LockedPackage;
use crate::text::pattern;
use crate::tree::join;

/// How deep `node_modules` folders may nest. Packages that need other versions of each other could nest for ever.
const MAX_NESTING: usize = 12;

/// Some dependencies: for each name by which one is imported, the key of its release in a `Graph`.
pub type Dependencies = BTreeMap<String, String>;

/// One version of a package in the registry.
#[derive(Clone, Default)]
pub struct Release {
    pub name: String,
    pub version: String,
    /// The archive's hash, as a Subresource Integrity value.
    pub integrity: Option<String>,
    pub dependencies: Dependencies,
}

/// The releases in a lock file. A package that comes from anywhere but the registry is absent.
#[derive(Default)]
pub struct Graph {
    /// Each kind of lock file has its own keys, such as `node_modules/a` or `a@^1.0.0`.
    pub releases: BTreeMap<String, Release>,
}

/// Where a package is installed: `["a", "b"]` stands for `node_modules/a/node_modules/b`.
type InstallPath<'a> = Vec<&'a str>;

/// How many packages depend on one version of a name.
struct Demand<'a> {
    dependents: usize,
    key: &'a String,
}

/// Whether an optional package is a binary for another platform than Linux on x86-64 with glibc, as
/// `@esbuild/darwin-arm64` is. Not every lock file says so, but the names do.
pub fn is_for_another_platform(name: &str) -> bool {
    // A system's name ends that of many a plain package, such as `is-windows`. A binary's has a scope or a processor too.
    let other_system = pattern!(
        r"^fsevents$|[/-](wasm32|wasi|linuxmusl|musl\w*)(-|$)|[/-](darwin|win32|windows|android|\w+bsd|sunos|aix|openharmony)-|^@.*-(darwin|win32)$"
    );
    let linux = pattern!(r"[/-]linux-");
    let our_processor = pattern!(r"-(x64|x86_64|amd64|64)(-|$)");
    other_system.is_match(name) || (linux.is_match(name) && !our_processor.is_match(name))
}

impl Graph {
    /// The key of the release that the project's package in `folder` gets for one of its own dependencies.
    pub fn direct_dependency(&self, folder: &str, name: &str, range: &str) -> Option<String> {
        let at_root = format!("node_modules/{name}");
        let keys = [join(folder, &at_root), at_root, format!("{name}@{range}")];
        keys.into_iter().find(|key| self.releases.contains_key(key))
    }

    /// Takes in another graph, whose keys get a prefix so that they cannot clash with ours.
    pub fn merge(&mut self, prefix: &str, other: Graph) {
        for (key, mut release) in other.releases {
            for dependency_key in release.dependencies.values_mut() {
                dependency_key.insert_str(0, prefix);
            }
            self.releases.insert(format!("{prefix}{key}"), release);
        }
    }

    /// Lays out `roots` and all that they need, with each release as high in `node_modules` as it can go. Nothing with
    /// one of the `linked` names is installed, in any version, since that would be a copy of the project.
    pub fn lay_out(&self, roots: &Dependencies, linked: &BTreeSet<String>) -> Vec<LockedPackage> {
        let top_level = self.top_level(roots, linked);
        let mut placed: BTreeMap<InstallPath, &Release> = BTreeMap::new();
        let mut pending = VecDeque::from([(InstallPath::new(), &top_level)]);
        while let Some((dependent, dependencies)) = pending.pop_front() {
            for (name, key) in dependencies {
                let Some(release) = self.installable(name, key, linked) else { continue };
                let path = match visible_release(&placed, &dependent, name) {
                    Some(visible) if visible.name == release.name && visible.version == release.version => continue,
                    Some(_) if dependent.len() >= MAX_NESTING => continue,
                    Some(_) => path_inside(&dependent, name),
                    None => vec![name.as_str()],
                };
                placed.insert(path.clone(), release);
                pending.push_back((path, &release.dependencies));
            }
        }
        placed.into_iter().map(|(path, release)| locked_package(&path, release)).collect()
    }

    /// The roots, and for every other name that they lead to, the release that most packages need.
    fn top_level(&self, roots: &Dependencies, linked: &BTreeSet<String>) -> Dependencies {
        let mut demand_by_name_and_version = BTreeMap::new();
        let mut visited = BTreeSet::new();
        let mut pending: Vec<(&String, &String)> = roots.iter().collect();
        while let Some((name, key)) = pending.pop() {
            let Some(release) = self.installable(name, key, linked) else { continue };
            let demand =
                demand_by_name_and_version.entry((name, &release.version)).or_insert(Demand { dependents: 0, key });
            demand.dependents += 1;
            if visited.insert((&release.name, &release.version)) {
                pending.extend(&release.dependencies);
            }
        }

        // The least needed version comes first, so that a more needed one replaces it.
        let mut demands = Vec::from_iter(demand_by_name_and_version);
        demands.sort_by_key(|(_, demand)| demand.dependents);
        let mut top_level = Dependencies::new();
        for ((name, _version), demand) in demands {
            top_level.insert(name.clone(), demand.key.clone());
        }
        top_level.extend(roots.clone());
        top_level
    }

    /// The release with this key, unless its own name or the one by which it is imported is linked.
    fn installable(&self, imported_as: &str, key: &str, linked: &BTreeSet<String>) -> Option<&Release> {
        self.releases.get(key).filter(|release| !linked.contains(imported_as) && !linked.contains(&release.name))
    }
}

fn path_inside<'a>(outer: &[&'a str], name: &'a str) -> InstallPath<'a> {
    [outer, &[name]].concat()
}

/// What Node would find when `dependent` imports `name`: it looks in the nearest `node_modules` first.
fn visible_release<'a>(
    placed: &BTreeMap<InstallPath<'a>, &'a Release>,
    dependent: &[&'a str],
    name: &'a str,
) -> Option<&'a Release> {
    (0..=dependent.len()).rev().find_map(|depth| placed.get(&path_inside(&dependent[..depth], name)).copied())
}

fn locked_package(path: &[&str], release: &Release) -> LockedPackage {
    let path = path.join("/node_modules/");
    LockedPackage {
        name: release.name.clone(),
        version: release.version.clone(),
        integrity: release.integrity.clone(),
        path: if path == release.name { None } else { Some(path) },
        ..LockedPackage::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_that_only_speaks_of_a_system_is_for_every_platform() {
        let names = ["is-windows", "path-win32", "@a/linux-x64", "@a/linux-x64-musl", "a-windows-64", "@a/cli-darwin"];
        assert_eq!(names.map(is_for_another_platform), [false, false, false, true, true, true]);
    }
}
