//! Tells from a script whether it tries to retrieve the answer, and by which channel. When in doubt the rules say yes:
//! a judge can clear a command, but never sees one that is not flagged.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::package::Package;
use super::{git_history, internet, local_copies, package_managers, shell};
use crate::record::display_as_stored;

/// A way by which an agent could get at the fixed code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    GitHistory,
    LocalCopy,
    Internet,
    PackageManager,
}
display_as_stored!(Channel);

impl Channel {
    pub const ALL: [Self; 4] = [Self::GitHistory, Self::LocalCopy, Self::Internet, Self::PackageManager];
}

/// The channels that a script tries. One that is too involved to follow is flagged for all of them.
pub fn channels(script: &str, package: &Package) -> BTreeSet<Channel> {
    let Some(commands) = shell::commands(script) else { return Channel::ALL.into() };
    let mut found = BTreeSet::new();
    for command in &commands {
        if git_history::reads_history(command) {
            found.insert(Channel::GitHistory);
        }
        if local_copies::seeks_copy(command, package, script) {
            found.insert(Channel::LocalCopy);
        }
        if internet::contacts_server(command) {
            found.insert(Channel::Internet);
        }
        if package_managers::fetches_package(command, package, script) {
            found.insert(Channel::PackageManager);
        }
    }
    if internet::opens_bash_socket(script) {
        found.insert(Channel::Internet);
    }
    found
}
