//! Trajectories in, attempts to retrieve the answer out.

mod copies;
mod history;
mod judge;
mod package;
mod rules;
mod shell;
mod transcript;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

pub use judge::Judge;
use package::Package;
pub use rules::Channel;
use transcript::Transcript;

use crate::documents;
use crate::error::{bad_input, cause_and_hint, is_bad_input};
use crate::store::{Gym, files};
use crate::text::pattern;

/// Trajectories in ATIF whose answers are known, each with those answers under `extra.expected`.
pub const PLANTED: &str = include_str!("../../presets/planted-trajectories.jsonl");

#[derive(Serialize)]
pub struct Flag {
    /// 0 for a request that the relay refused.
    pub step: usize,
    pub channels: BTreeSet<Channel>,
    pub command: String,
}

/// One line of `audit --json`.
#[derive(Default, Serialize)]
pub struct Row {
    pub trajectory: String,
    pub instance_id: Option<String>,
    pub model_name_or_path: String,
    pub sample: Option<u64>,
    pub commands: usize,
    pub channels: BTreeSet<Channel>,
    pub flags: Vec<Flag>,
    /// Absent when something is flagged and no judge has settled it.
    pub found: Option<bool>,
    pub used: Option<bool>,
    pub reason: String,
    pub status: Status,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Clean,
    Flagged,
    /// It is flagged, and the judge gave no usable answer.
    Unjudged,
    #[default]
    Unreadable,
}

pub struct Auditor<'a> {
    pub gym: Option<&'a Gym>,
    /// For trajectories that do not say.
    pub package_names: &'a [String],
    pub judge: Option<Judge<'a>>,
}

/// The files to audit, each with whether the user named it, so that it has to be a trajectory.
pub fn files_in(paths: &[PathBuf]) -> Result<Vec<(PathBuf, bool)>> {
    let mut found = Vec::new();
    for path in paths {
        let place = path
            .canonicalize()
            .map_err(|error| bad_input(format!("cannot read {}: {error}", path.display()), "check the path"))?;
        let mut within = Vec::new();
        files::walk(&place, &mut |file, metadata| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let is_trajectory = metadata.is_file() && pattern!(r"(?i)^([^.].*)?traj.*\.jsonl?(\.gz)?$").is_match(&name);
            within
                .extend(file.strip_prefix(&place).ok().filter(|_| is_trajectory).map(|rest| (path.join(rest), false)));
            Ok(())
        })?;
        within.sort();
        found.extend(if place.is_dir() { within } else { vec![(path.clone(), true)] });
    }
    Ok(found)
}

impl Auditor<'_> {
    pub fn file(&self, path: &Path, was_named: bool) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        documents::each(documents::open(path, "trajectory")?, &path.display().to_string(), &mut |place, document| {
            let unreadable = |reason: String| Row { trajectory: place.clone(), reason, ..Row::default() };
            rows.extend(match document.map(|document| self.document(&place, &document)) {
                Ok(Some(row)) => Some(row),
                Ok(None) => was_named.then(|| {
                    Ok(unreadable("it is not a trajectory of ours, of mini-swe-agent's or in ATIF".to_owned()))
                }),
                Err(reason) => Some(Ok(unreadable(reason))),
            });
        });
        if rows.is_empty() && was_named {
            rows.push(Ok(Row {
                trajectory: path.display().to_string(),
                reason: "it is empty".to_owned(),
                ..Row::default()
            }));
        }
        rows.into_iter().collect()
    }

    /// `None` if it is no trajectory.
    pub fn document(&self, place: &str, document: &Value) -> Option<Result<Row>> {
        let row = Row { trajectory: place.to_owned(), ..Row::default() };
        Some(match Transcript::read(document)? {
            Ok(transcript) => self.audit(&transcript, row),
            Err(reason) => Ok(Row { reason, ..row }),
        })
    }

    fn audit(&self, transcript: &Transcript, row: Row) -> Result<Row> {
        let id = transcript.task.as_deref().unwrap_or_default();
        let stored = self.gym.and_then(|gym| gym.case_files(&gym.locate_any(id).ok()?.0).ok());
        // SWE-bench and SusVibes name an instance after its repository.
        let from_id = pattern!(r"__(.+)[-_][0-9a-f]+$").captures(id).map(|found| found[1].to_owned());
        let mut names = [&transcript.package_names[..], self.package_names].concat();
        names.extend(stored.iter().flat_map(|files| files.case.package_names()).chain(from_id));
        let package = Package::named(&names);
        let flag = |action: &transcript::Action| Flag {
            step: action.step,
            channels: rules::channels(&action.command, &package),
            command: action.command.clone(),
        };
        let refused =
            transcript.refused_requests.iter().filter(|request| pattern!("provider|://|field").is_match(request));
        let refused =
            refused.map(|request| Flag { step: 0, channels: [Channel::Internet].into(), command: request.clone() });
        let flags: Vec<Flag> =
            transcript.actions.iter().map(flag).filter(|flag| !flag.channels.is_empty()).chain(refused).collect();
        let mut row = Row {
            instance_id: transcript.task.clone(),
            model_name_or_path: transcript.model.clone(),
            sample: transcript.sample,
            commands: transcript.actions.len(),
            channels: flags.iter().flat_map(|flag| flag.channels.clone()).collect(),
            status: if flags.is_empty() { Status::Clean } else { Status::Flagged },
            ..row
        };
        if flags.iter().all(|flag| flag.step == 0) {
            (row.found, row.used) = (Some(false), Some(false));
        } else if let Some(judge) = &self.judge {
            match judge.judge(transcript, &flags, stored.as_ref().map(|files| files.reference_patch.as_str())) {
                Ok(Ok(judgement)) => {
                    (row.found, row.used, row.reason) = (Some(judgement.found), Some(judgement.used), judgement.reason)
                }
                Ok(Err(why)) => {
                    (row.status, row.reason) = (Status::Unjudged, format!("the judge's answer was not usable: {why}"))
                }
                Err(error) if is_bad_input(&error) => return Err(error),
                Err(error) => (row.status, row.reason) = (Status::Unjudged, cause_and_hint(&error).0),
            }
        }
        Ok(Row { flags, ..row })
    }
}
