//! Loads the one record that a user names, by its file or its id.

use std::path::Path;

use anyhow::Result;

use super::record::Record;
use super::service;
use crate::error::bad_input;
use crate::machine::Machine;
use crate::source::flaw::Flaw;
use crate::text::{self, pattern};

/// Whether a text looks like an advisory's id: `GHSA-xxxx-xxxx-xxxx`, `CVE-2021-1234`, `PYSEC-2021-1` and the like.
pub fn is_id(text: &str) -> bool {
    pattern!(r"(?i)^(GHSA(-[a-z0-9]{4}){3}|[a-z]+-\d{4}-\d+)$").is_match(text)
}

/// Reads the record in a file or, if there is no such file, asks the service for the record with that id.
pub fn load(machine: &Machine, file_or_id: &str, relative_to: &Path) -> Result<Flaw> {
    let path = relative_to.join(file_or_id);
    let record = if !path.exists() && is_id(file_or_id) {
        let value = service::by_id(machine, file_or_id)?;
        Record::from_value(value).map_err(|problem| not_a_record(file_or_id, &problem))?
    } else {
        let contents = text::read(&path, "advisory")?;
        Record::parse(&contents).map_err(|problem| not_a_record(&path.to_string_lossy(), &problem))?
    };
    if let Some(date) = &record.withdrawn {
        return Err(bad_input(
            format!("{} was withdrawn on {date:.10}", record.id),
            "pass the record that replaces it",
        ));
    }
    Ok(record.into_flaw())
}

fn not_a_record(name: &str, problem: &str) -> anyhow::Error {
    bad_input(
        format!("{name} is not an OSV record: {problem}"),
        "pass one record, as JSON or YAML; for your own account of a flaw, use --description",
    )
}
