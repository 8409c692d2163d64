//! Reads `Cargo.lock`.

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::record::{Digest, LockedPackage};

#[derive(Deserialize)]
struct Lock {
    package: Vec<Package>,
    #[serde(default)]
    metadata: toml::Table,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    source: Option<String>,
    checksum: Option<String>,
}

impl Lock {
    /// `None` for a package that does not come from a registry.
    fn checksum_of(&self, package: &Package) -> Option<Digest> {
        let source = package.source.as_ref()?;
        let checksum = match &package.checksum {
            Some(checksum) => checksum.as_str(),
            // The first version of the format keeps the checksums in a table of their own.
            None => {
                self.metadata.get(&format!("checksum {} {} ({source})", package.name, package.version))?.as_str()?
            }
        };
        Digest::try_from(checksum.to_owned()).ok()
    }
}

/// The crates in a `Cargo.lock` that come from a registry.
pub fn locked_packages(lock: &str) -> Result<Vec<LockedPackage>> {
    let lock: Lock = toml::from_str(lock).context("cannot read Cargo's lock")?;
    let mut packages = Vec::new();
    for package in &lock.package {
        let Some(checksum) = lock.checksum_of(package) else { continue };
        packages.push(LockedPackage {
            name: package.name.clone(),
            version: package.version.clone(),
            sha256: vec![checksum],
            ..LockedPackage::default()
        });
    }
    Ok(packages)
}
