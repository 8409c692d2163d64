//! A locked environment. It holds names and hashes, and never an address.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Digest, Limits};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    /// Nothing published after this day was considered.
    pub as_of: jiff::civil::Date,
    /// The shell and its tools.
    pub base: Vec<SystemPackage>,
    pub runtime_version: String,
    /// The interpreter, its libraries and the recipe's system packages.
    pub runtime: Vec<SystemPackage>,
    pub packages: Vec<LockedPackage>,
    /// What installing the project would record about it, without its code.
    pub project_metadata: BTreeMap<String, String>,
    /// Files that the project's build writes into its tree, such as a version module.
    pub generated_files: BTreeMap<String, String>,
    pub build_command: Option<String>,
    pub runner: String,
    pub test_command: Option<String>,
    pub limits: Limits,
    /// Files of the sandbox that hold a copy of the answer, and so appear empty.
    pub hidden: Vec<String>,
}

/// A conda-forge package.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SystemPackage {
    /// `SUBDIR/FILE` within the channel.
    pub file: String,
    pub sha256: Digest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockedPackage {
    pub name: String,
    pub version: String,
    /// The files that may be installed; for a package built from source, its one archive.
    pub sha256: Vec<Digest>,
    /// Present when the package is built from source: what the build needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built_with: Option<Vec<LockedPackage>>,
}
