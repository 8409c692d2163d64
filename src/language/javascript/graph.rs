//! A resolved set of packages, and how it is laid out in `node_modules`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::record::LockedPackage;
use crate::text::pattern;
use crate::tree::join;

#[derive(Clone, Default)]
pub struct Release {
    pub name: String,
    pub version: String,
    pub integrity: Option<String>,
    /// By the name that it imports, the key of each release that it needs.
    pub needs: BTreeMap<String, String>,
}

/// Releases from the registry, by keys that their lock file chose. Anything from elsewhere is absent.
#[derive(Default)]
pub struct Graph(pub BTreeMap<String, Release>);

/// Whether an optional package is a binary for another platform. Not every lock file says so; their names do.
pub fn is_for_another_platform(name: &str) -> bool {
    let other = pattern!(
        r"^fsevents$|[/-](darwin|win32|windows|android|\w+bsd|sunos|aix|openharmony|wasm32|wasi|linuxmusl|musl\w*)(-|$)"
    );
    other.is_match(name)
        || (pattern!(r"[/-]linux-").is_match(name) && !pattern!(r"-(x64|x86_64|amd64|64)(-|$)").is_match(name))
}

impl Graph {
    /// The release that a package of the workspace gets for one of its own needs.
    pub fn direct(&self, folder: &str, name: &str, range: &str) -> Option<String> {
        let placed = format!("node_modules/{name}");
        [join(folder, &placed), placed, format!("{name}@{range}")].into_iter().find(|key| self.0.contains_key(key))
    }

    /// Takes in another graph, whose keys get a prefix.
    pub fn merge(&mut self, prefix: &str, other: Graph) {
        for (key, mut release) in other.0 {
            release.needs.values_mut().for_each(|key| key.insert_str(0, prefix));
            self.0.insert(format!("{prefix}{key}"), release);
        }
    }

    /// The roots, and for every other name within their reach, the release that most others need.
    fn top_level(&self, roots: &BTreeMap<String, String>, linked: &BTreeSet<String>) -> BTreeMap<String, String> {
        let (mut votes, mut seen) = (BTreeMap::<_, (usize, &String)>::new(), BTreeSet::new());
        let mut pending: Vec<(&String, &String)> = roots.iter().collect();
        while let Some((name, key)) = pending.pop() {
            let Some(release) =
                self.0.get(key).filter(|release| !linked.contains(name) && !linked.contains(&release.name))
            else {
                continue;
            };
            votes.entry((name, &release.version)).or_insert((0, key)).0 += 1;
            if seen.insert((&release.name, &release.version)) {
                pending.extend(&release.needs);
            }
        }
        let mut votes: Vec<_> = votes.into_iter().collect();
        votes.sort_by_key(|(_, (count, _))| *count);
        votes.into_iter().map(|((name, _), (_, key))| (name.clone(), key.clone())).chain(roots.clone()).collect()
    }

    /// Puts each release as high as it can go. Nothing with one of the `linked` names is installed, in any version:
    /// that would be a copy of the project.
    pub fn place(&self, roots: &BTreeMap<String, String>, linked: &BTreeSet<String>) -> Vec<LockedPackage> {
        const DEEPEST: usize = 12;
        let mut placed: BTreeMap<Vec<&str>, &Release> = BTreeMap::new();
        let top = self.top_level(roots, linked);
        let mut pending = VecDeque::from([(Vec::new(), &top)]);
        while let Some((holder, needs)) = pending.pop_front() {
            for (name, key) in needs.iter().filter(|(name, _)| !linked.contains(*name)) {
                let Some(release) = self.0.get(key).filter(|release| !linked.contains(&release.name)) else { continue };
                let at = |depth: usize| [&holder[..depth], &[name.as_str()]].concat();
                let path = match (0..=holder.len()).rev().find_map(|depth| placed.get(&at(depth))) {
                    Some(seen) if (&seen.name, &seen.version) == (&release.name, &release.version) => continue,
                    Some(_) if holder.len() >= DEEPEST => continue,
                    Some(_) => at(holder.len()),
                    None => at(0),
                };
                placed.insert(path.clone(), release);
                pending.push_back((path, &release.needs));
            }
        }
        let lock = |(path, release): (Vec<&str>, &Release)| LockedPackage {
            name: release.name.clone(),
            version: release.version.clone(),
            integrity: release.integrity.clone(),
            path: Some(path.join("/node_modules/")).filter(|path| *path != release.name),
            ..LockedPackage::default()
        };
        placed.into_iter().map(lock).collect()
    }
}
