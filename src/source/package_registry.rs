//! What we need from a package registry, whichever language it serves.

use std::cmp::Ordering;

use anyhow::Result;
use jiff::civil::Date;

use crate::machine::Machine;

/// A package registry, such as PyPI or npm.
pub trait Registry: Sync {
    /// What its sources start with, without the colon: `pypi` in `pypi:NAME@OLD..NEW`.
    fn prefix(&self) -> &'static str;

    /// The first word of the registry's name in OSV records: `crates` for `crates.io`.
    fn osv_ecosystem(&self) -> &'static str;

    /// The registry's type in a package URL: `cargo` in `pkg:cargo/NAME`.
    fn purl_type(&self) -> &'static str;

    /// The languages that its packages are written in.
    fn languages(&self) -> &'static [&'static str];

    /// The file in which a release may say where its repository is.
    fn manifest_file(&self) -> &'static str;

    /// The standard spelling of a package's name, or `None` if the text cannot be a name.
    fn canonical_name(&self, name: &str) -> Option<String>;

    /// Orders two versions. `None` if either is not a version.
    fn compare(&self, one: &str, other: &str) -> Option<Ordering>;

    fn is_version(&self, text: &str) -> bool {
        self.compare(text, text).is_some()
    }

    /// The nearest release before a version (`Less`) or after it (`Greater`). Pre-releases are skipped.
    fn adjacent_release(
        &self,
        machine: &Machine,
        package: &str,
        version: &str,
        side: Ordering,
    ) -> Result<Option<String>>;

    /// Downloads a release's source.
    fn fetch(&self, machine: &Machine, package: &str, version: &str) -> Result<ReleaseArchive>;

    /// Makes one request to see whether the registry can be used, and describes the answer for `doctor`.
    fn check(&self, machine: &Machine) -> Result<String>;
}

/// A release's source archive.
pub struct ReleaseArchive {
    pub bytes: Vec<u8>,
    /// The day of publication, which some mirrors do not give.
    pub date: Option<Date>,
}
