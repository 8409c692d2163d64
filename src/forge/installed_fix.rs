//! The input that nearly every stage has.

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::hardening::harden;
use crate::analysis::Changes;
use crate::lab::TestEnvironment;
use crate::machine::Machine;
use crate::project::Project;
use crate::record::{Environment, Hardening};

/// Both sides of a fix, in an environment that is ready to run their tests.
pub struct InstalledFix<'a> {
    /// The name of the package that the project builds.
    pub package: String,
    pub project: Project,
    pub environment: TestEnvironment<'a>,
    /// All that changed in the source between the two sides. The fix may be only a part of that.
    pub changes: Changes,
    /// The recipe's edits to upstream's fix, which are among `changes`.
    pub hardening: Vec<Hardening>,
}

impl<'a> InstalledFix<'a> {
    pub fn install(
        machine: &'a Machine,
        package: &str,
        project: Project,
        locked: Environment,
        hardening: &[Hardening],
    ) -> Result<Self> {
        let environment = TestEnvironment::install(machine, &project, locked)?;
        let fixed = harden(&project.upstream_fixed, hardening)?;
        let changes = Changes::between(project.language, &project.layout, &project.vulnerable, &fixed);
        Ok(Self { package: package.to_owned(), project, environment, changes, hardening: hardening.to_vec() })
    }
}

/// This is only for a stage's key, so it gives what the rest follows from, and the trees by their hashes.
impl Serialize for InstalledFix<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Project { language, layout, vulnerable, upstream_fixed, synthesized } = &self.project;
        let trees = [vulnerable.digest(), upstream_fixed.digest(), synthesized.digest()];
        (&self.package, language.name(), layout, trees, &self.environment.locked, &self.hardening).serialize(serializer)
    }
}
