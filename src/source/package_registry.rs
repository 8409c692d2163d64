//! What we need from a package registry, whichever language it serves.

use std::cmp::Ordering;

use anyhow::Result;
use jiff::civil::Date;

use crate::error::{ErrorClass, class_of, classified, is_bad_input, is_full_disk};
use crate::machine::Machine;
use crate::record::SystemPackage;
use crate::tree::{Tree, archive};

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

    /// The registry's own spelling of a version.
    fn canonical_version(&self, version: &str) -> String {
        version.to_owned()
    }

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

impl ReleaseArchive {
    /// For a registry that has no single archive of a project's tree. The same tree always gives the same bytes.
    pub fn of_tree(tree: &Tree, date: Option<Date>) -> Result<Self> {
        let mut bytes = Vec::new();
        archive::write_tar(tree, &mut bytes)?;
        Ok(Self { bytes, date })
    }
}

/// `Registry::check` for a registry whose client is too large to install only for a check. `solved` is conda-forge's
/// answer for that client, which `description` names.
pub fn check_client_exists(solved: Result<Vec<SystemPackage>>, description: &str) -> Result<String> {
    match solved {
        Ok(_) => Ok(format!("conda-forge has {description}; the registry itself is first asked when a case needs it")),
        Err(error) if is_full_disk(&error) => Err(error),
        Err(error) => {
            // The user did not choose this version, so a mirror that lacks it is not bad input.
            let class = if is_bad_input(&error) { ErrorClass::Other } else { class_of(&error) };
            Err(classified(class, format!("{error:#}"), "check the conda-forge mirror"))
        }
    }
}
