//! What this adapter keeps in `Environment::adapter_data`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The project's own packages that the tests need. Each is installed as a link into the workspace, and never as a
/// released copy. It is stored as a flat object, such as `{"@scope/core": "packages/core"}`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LinkedPackages {
    /// The root package's folder is the empty text.
    pub folder_by_name: BTreeMap<String, String>,
}

impl LinkedPackages {
    pub fn contains(&self, name: &str) -> bool {
        self.folder_by_name.contains_key(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::AdapterData;

    #[test]
    fn the_stored_form_is_a_flat_object() {
        let linked = LinkedPackages { folder_by_name: [("@s/core".to_owned(), "packages/core".to_owned())].into() };
        let stored = AdapterData::of(&linked);
        assert_eq!(serde_json::to_string(&stored).unwrap(), r#"{"@s/core":"packages/core"}"#);
        assert!(stored.read::<LinkedPackages>().unwrap().contains("@s/core"));
    }
}
