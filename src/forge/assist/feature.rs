//! Shows the model the code of the feature that an implement task asks for.

use serde_json::{Value, json};

use crate::analysis::{Isolation, MaskedDefinition};
use crate::forge::installed_fix::InstalledFix;
use crate::text::shortened;

/// How much code one list of definitions may put into a prompt.
const MAX_CODE_BYTES: usize = 40_000;

/// The fix around which a feature is masked.
#[derive(Clone, Copy)]
pub struct Feature<'a> {
    pub installed: &'a InstalledFix<'a>,
    pub isolated: &'a Isolation,
}

impl Feature<'_> {
    /// A definition's code in the vulnerable tree.
    pub(super) fn vulnerable_code(&self, definition: &MaskedDefinition) -> String {
        let Some(file) = self.installed.project.vulnerable.get(&definition.path) else { return String::new() };
        let bytes = &file.bytes()[definition.segment.range.clone()];
        String::from_utf8_lossy(bytes).trim_matches('\n').to_owned()
    }

    /// The template fields for each definition. Each gets an equal share of the room for code.
    pub(super) fn definition_fields<'m>(
        &self,
        definitions: impl IntoIterator<Item = &'m MaskedDefinition>,
    ) -> Vec<Value> {
        let definitions: Vec<&MaskedDefinition> = definitions.into_iter().collect();
        let max_bytes_each = MAX_CODE_BYTES / definitions.len().max(1);
        let mut fields = Vec::new();
        for definition in definitions {
            fields.push(json!({
                "name": definition.symbol(),
                "path": definition.path,
                "code": shortened(&self.vulnerable_code(definition), max_bytes_each),
                "is_helper": definition.is_helper,
            }));
        }
        fields
    }
}
