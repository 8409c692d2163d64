//! Advisories, registries and git: from what the user names to two trees.

pub mod crates;
pub mod flaw;
pub mod git;
pub mod history;
pub mod npm;
pub mod osv;
pub mod pypi;
pub mod recipe;
pub mod recipe_folder;
pub mod starter;

use std::cmp::Ordering;

use anyhow::Result;
use jiff::civil::Date;

use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, Origin, Release, repository_name};
use crate::text::{pattern, without_credentials};
use crate::tree::{Tree, archive};

/// The most that a downloaded archive may weigh.
pub const MOST_ARCHIVE_BYTES: usize = 512 << 20;

pub trait Registry: Sync {
    /// What a source starts with, less the colon.
    fn prefix(&self) -> &'static str;
    /// The first word of its name in OSV records.
    fn osv_ecosystem(&self) -> &'static str;
    /// Its type in a package URL.
    fn purl_type(&self) -> &'static str;
    /// The languages that its packages are written in.
    fn languages(&self) -> &'static [&'static str];
    /// The file of a release in which it may say where its repository is.
    fn manifest(&self) -> &'static str;
    /// The one spelling of a package's name, if it is a name.
    fn canonical_name(&self, name: &str) -> Option<String>;
    /// `None` if either is not a version.
    fn compare(&self, one: &str, other: &str) -> Option<Ordering>;
    /// The nearest release before a version (`Less`) or after it, previews aside.
    fn neighbour(&self, machine: &Machine, package: &str, version: &str, side: Ordering) -> Result<Option<String>>;
    fn fetch(&self, machine: &Machine, package: &str, version: &str) -> Result<Published>;
    /// Asks the registry one question, and says how it went.
    fn check(&self, machine: &Machine) -> Result<String>;
}

pub const REGISTRIES: &[&dyn Registry] = &[&pypi::Pypi, &npm::Npm, &crates::Crates];

/// A release's source archive.
pub struct Published {
    pub archive: Vec<u8>,
    pub date: Option<Date>,
}

/// For registries that use semantic versions.
fn compare_semantic(one: &str, other: &str) -> Option<Ordering> {
    Some(semver::Version::parse(one).ok()?.cmp_precedence(&semver::Version::parse(other).ok()?))
}

fn nearest_semantic(versions: Vec<String>, version: &str, side: Ordering) -> Option<String> {
    let finals =
        versions.iter().filter_map(|other| semver::Version::parse(other).ok()).filter(|other| other.pre.is_empty());
    let beside = finals.filter(|other| compare_semantic(&other.to_string(), version) == Some(side));
    (if side.is_lt() { beside.max() } else { beside.min() }).map(|nearest| nearest.to_string())
}

/// Where a release says that its repository is.
pub fn stated_repository(tree: &Tree) -> Option<String> {
    let stated = pattern!(
        r#"(?is)(?:repository|source|code|home.?page)\W.{0,80}?((?:github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)[/:][\w.-]+/[\w.-]+)"#
    );
    let manifests = REGISTRIES.iter().filter_map(|registry| tree.text(registry.manifest()));
    // Past its fields, a manifest may go on to quote a README.
    let fields = |text: &str| {
        text.split("\n\n").take(if text.starts_with("Metadata") { 1 } else { usize::MAX }).collect::<String>()
    };
    manifests.filter_map(|text| Some(repository_name(&stated.captures(&fields(&text))?[1]))).next()
}

pub fn registry(prefix: &str) -> Option<&'static dyn Registry> {
    REGISTRIES.iter().copied().find(|registry| registry.prefix().eq_ignore_ascii_case(prefix))
}

/// A source as the user names it.
#[derive(Clone)]
pub enum Source {
    /// Until it is pinned, one version may be empty: that is the release next to the other.
    Releases {
        registry: &'static dyn Registry,
        package: String,
        old: String,
        new: String,
    },
    Commit {
        repository: String,
        revision: String,
    },
}

/// Both sides of a fix.
pub struct Fetched {
    pub origin: Origin,
    pub vulnerable: Tree,
    pub upstream_fixed: Tree,
    pub date: Date,
}

pub fn source_forms() -> String {
    let releases: Vec<String> =
        REGISTRIES.iter().map(|registry| format!("{}:NAME@OLD..NEW", registry.prefix())).collect();
    format!(
        "write {} or git:URL_OR_PATH@COMMIT, or name a recipe folder, an OSV record or `starter`",
        releases.join(", ")
    )
}

impl std::fmt::Display for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Releases { registry, package, old, new } => {
                write!(formatter, "{}:{package}@{old}..{new}", registry.prefix())
            }
            Self::Commit { repository, revision } => write!(formatter, "git:{repository}@{revision}"),
        }
    }
}

impl Source {
    /// `None` when the text does not start like a source, and so may be a path or an id.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let Some((prefix, rest)) = text.trim().split_once(':') else { return Ok(None) };
        let malformed = |lack: &str| bad_input(format!("`{}` {lack}", without_credentials(text)), source_forms());
        if prefix.eq_ignore_ascii_case("git") {
            let parts = rest.rsplit_once('@').filter(|(repository, revision)| {
                !repository.is_empty() && !repository.starts_with('-') && pattern!(r"^\w[\w./+-]*$").is_match(revision)
            });
            let (repository, revision) = parts.ok_or_else(|| malformed("names no commit"))?;
            return Ok(Some(Self::Commit { repository: repository.to_owned(), revision: revision.to_owned() }));
        }
        let Some(registry) = registry(prefix) else { return Ok(None) };
        let parts = rest.rsplit_once('@').and_then(|(name, versions)| Some((name, versions.split_once("..")?)));
        let (name, (old, new)) = parts.ok_or_else(|| malformed("does not name two releases"))?;
        Self::releases(registry, name, old.trim(), new.trim()).map(Some)
    }

    fn releases(registry: &'static dyn Registry, name: &str, old: &str, new: &str) -> Result<Self> {
        let package = registry
            .canonical_name(name)
            .ok_or_else(|| bad_input(format!("`{name}` is not a package's name"), source_forms()))?;
        let is_open = old.is_empty() != new.is_empty();
        let stated = if old.is_empty() { new } else { old };
        match if is_open {
            registry.compare(stated, stated).map(|_| Ordering::Less)
        } else {
            registry.compare(old, new)
        } {
            Some(Ordering::Less) => Ok(Self::Releases { registry, package, old: old.to_owned(), new: new.to_owned() }),
            Some(Ordering::Equal) => Err(bad_input(
                format!("{old} and {new} are the same release of {package}"),
                "name the last vulnerable release, then the first fixed one",
            )),
            Some(Ordering::Greater) => Err(bad_input(
                format!("the releases of {package} are in the wrong order: {old} is later than {new}"),
                format!("the vulnerable one comes first: {}:{package}@{new}..{old}", registry.prefix()),
            )),
            None => {
                let odd = if registry.compare(stated, stated).is_none() { stated } else { new };
                Err(bad_input(format!("`{odd}` is not a version"), source_forms()))
            }
        }
    }

    /// Replaces a branch, tag or short hash by the commit that it means today, and an open end by a release.
    pub fn pinned(self, machine: &Machine) -> Result<Self> {
        match self {
            Self::Commit { repository, revision } => git::pin(machine, &repository, &revision),
            Self::Releases { registry, package, old, new } if old.is_empty() || new.is_empty() => {
                let (known, side, word) =
                    if old.is_empty() { (&new, Ordering::Less, "before") } else { (&old, Ordering::Greater, "after") };
                let other = registry.neighbour(machine, &package, known, side)?.ok_or_else(|| {
                    bad_input(
                        format!("the registry has no release of {package} {word} {known}"),
                        "check the name, or name both releases",
                    )
                })?;
                let (old, new) = if old.is_empty() { (other, new) } else { (old, other) };
                Ok(Self::Releases { registry, package, old, new })
            }
            releases => Ok(releases),
        }
    }

    /// The name of the case of a pinned source: the same on every machine.
    pub fn case_name(&self) -> String {
        let name = match self {
            Self::Releases { registry, package, old, new } => format!("{}-{package}-{old}-{new}", registry.prefix()),
            Self::Commit { repository, revision } => format!("git-{}-{revision:.12}", git::project_name(repository)),
        };
        pattern!(r"[^a-z0-9._]+").replace_all(&name.to_lowercase(), "-").into_owned()
    }

    /// Whether an advisory that lists these packages can be about this source.
    pub fn is_among(&self, packages: &[String]) -> bool {
        let Self::Releases { registry, package, .. } = self else { return true };
        packages.is_empty() || packages.iter().any(|name| registry.canonical_name(name).as_ref() == Some(package))
    }

    pub fn fetch(&self, machine: &Machine) -> Result<Fetched> {
        let fetched = match self {
            Self::Commit { repository, revision } => git::fetch(machine, repository, revision)?,
            Self::Releases { registry, package, old, new } => {
                let (vulnerable, old, _) = fetch_release(machine, *registry, package, old)?;
                let (upstream_fixed, new, date) = fetch_release(machine, *registry, package, new)?;
                let origin =
                    Origin::Releases { registry: registry.prefix().to_owned(), package: package.clone(), old, new };
                let date = date.unwrap_or_else(|| {
                    progress::step("the registry gives no date for this release, so today's dependencies are used");
                    jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC).date()
                });
                Fetched { origin, vulnerable, upstream_fixed, date }
            }
        };
        machine.cache.keep_tree(&fetched.vulnerable)?;
        machine.cache.keep_tree(&fetched.upstream_fixed)?;
        Ok(fetched)
    }
}

fn fetch_release(
    machine: &Machine,
    registry: &dyn Registry,
    package: &str,
    version: &str,
) -> Result<(Tree, Release, Option<Date>)> {
    let published = registry.fetch(machine, package, version)?;
    let release = Release { version: version.to_owned(), sha256: Digest::of(&published.archive) };
    Ok((unpack(&published.archive, package, version)?, release, published.date))
}

pub fn unpack(bytes: &[u8], package: &str, version: &str) -> Result<Tree> {
    archive::read(bytes).map(archive::without_wrapper).map_err(|error| {
        bad_input(
            format!("the archive of {package} {version} is refused: {error:#}"),
            "forge from the project's repository instead, with git:URL@COMMIT",
        )
    })
}

/// A stored case's two trees: from the cache, or else from where they came.
pub fn restore(machine: &Machine, origin: &Origin, vulnerable: Digest, upstream_fixed: Digest) -> Result<(Tree, Tree)> {
    if let Some(trees) = machine.cache.tree(vulnerable).zip(machine.cache.tree(upstream_fixed)) {
        return Ok(trees);
    }
    progress::step(format!("fetching {origin}"));
    let source = Source::parse(&origin.to_string())?;
    let source = source.ok_or_else(|| failure(format!("this release cannot fetch {origin}"), "upgrade auraforge"))?;
    let fetched = source.pinned(machine)?.fetch(machine)?;
    if (fetched.vulnerable.digest(), fetched.upstream_fixed.digest()) != (vulnerable, upstream_fixed) {
        return Err(failure(
            format!("{origin} no longer has the content from which the case was forged"),
            "check which index or mirror is in use, or forge the case again",
        ));
    }
    Ok((fetched.vulnerable, fetched.upstream_fixed))
}
