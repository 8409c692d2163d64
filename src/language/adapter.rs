//! The trait through which the rest of the program uses a language.

use super::ecosystem::Ecosystem;
use super::environment_rules::EnvironmentRules;
use super::runner_rules::RunnerRules;
use super::source_rules::SourceRules;
use crate::tree::Tree;

/// A language adapter. It reads and edits code, builds environments, and runs tests.
pub trait Language: SourceRules + EnvironmentRules + RunnerRules + Sync {
    /// The name that cases store and users type, such as `python`.
    fn name(&self) -> &'static str;

    /// The names of the language's tools, files and libraries.
    fn ecosystem(&self) -> Ecosystem;

    /// Whether a tree holds a project in this language. Several adapters may recognise the same tree.
    fn recognises(&self, tree: &Tree) -> bool;
}
