//! Measures a finished case's suites, by running them on variations of the reference.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::aura;
use crate::forge::stage::{Resources, Stage, StageError};
use crate::grade::OpenCase;
use crate::record::{CaseFiles, Probe, SuiteName};

/// The inputs of the `probe` stage.
#[derive(Serialize)]
pub struct ProbeStage<'a> {
    pub files: &'a CaseFiles,
    /// Never read. It is an input so that a new grader does not reuse this stage's stored results.
    pub grader_version: u32,
}

impl Stage for ProbeStage<'_> {
    const NAME: &'static str = "probe";
    const VERSION: u32 = 1;
    type Output = BTreeMap<SuiteName, Probe>;

    fn run(&self, Resources { machine, jobs }: Resources) -> Result<Self::Output, StageError> {
        let open = OpenCase::open(machine, self.files.clone())?;
        let case = &self.files.case;
        Ok(aura::probe(
            &open.environment,
            &open.project,
            &case.exam,
            &open.reference,
            &case.evidence.masked_symbols,
            jobs,
        )?)
    }
}
