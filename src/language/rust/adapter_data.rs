//! What the Rust adapter keeps in `Environment::adapter_data`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::manifest::MANIFEST;
use crate::record::Environment;
use crate::tree::file_name;

const PACKAGE_KEY: &str = "package";

/// The stored form is one flat map. Each of its keys is `package`, the path of a manifest, or the path of a target's root.
type StoredForm = BTreeMap<String, String>;

/// What has to be remembered about a Rust project, besides its code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredForm", into = "StoredForm")]
pub struct RustData {
    /// The name of the package that the fix is in.
    pub package: Option<String>,
    /// The fixed side's text of each manifest to which the fix adds a dependency, by path.
    /// A patch cannot change a manifest, so every test run gets these.
    pub fixed_manifests: BTreeMap<String, String>,
    /// The flags that make Cargo select each of the package's targets, quoted for a shell, by the path of its root file.
    pub target_flags: BTreeMap<String, String>,
}

impl RustData {
    pub fn of(environment: &Environment) -> Self {
        environment.adapter_data.read().expect("every map of texts is a valid stored form")
    }
}

impl From<StoredForm> for RustData {
    fn from(stored: StoredForm) -> Self {
        let mut data = Self::default();
        for (key, value) in stored {
            if key == PACKAGE_KEY {
                data.package = Some(value);
            } else if file_name(&key) == MANIFEST {
                data.fixed_manifests.insert(key, value);
            } else {
                data.target_flags.insert(key, value);
            }
        }
        data
    }
}

impl From<RustData> for StoredForm {
    fn from(data: RustData) -> Self {
        let mut stored = data.fixed_manifests;
        stored.extend(data.target_flags);
        if let Some(package) = data.package {
            stored.insert(PACKAGE_KEY.to_owned(), package);
        }
        stored
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::AdapterData;

    #[test]
    fn the_stored_form_is_one_flat_map() {
        let data = RustData {
            package: Some("shelf".to_owned()),
            fixed_manifests: [("shelf/Cargo.toml".to_owned(), "[package]".to_owned())].into(),
            target_flags: [("shelf/src/lib.rs".to_owned(), "--lib".to_owned())].into(),
        };
        let stored = AdapterData::of(&data);
        assert_eq!(
            serde_json::to_string(&stored).unwrap(),
            r#"{"package":"shelf","shelf/Cargo.toml":"[package]","shelf/src/lib.rs":"--lib"}"#
        );
        assert_eq!(stored.read::<RustData>().unwrap(), data);
    }
}
