//! Audits trajectories: reads them, applies the rules, and asks the judge about what is flagged.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::judge::Judge;
use super::package::Package;
use super::row::{AuditRow, Flag, REFUSED_REQUEST_STEP, Status};
use super::rules::{self, Channel};
use super::summary::Summary;
use super::trajectory_files::{self, TrajectoryFile};
use super::transcript::{ReadError, Transcript};
use crate::error::{bad_input, cause_and_hint, is_bad_input};
use crate::store::Gym;
use crate::text::pattern;
use crate::{json_stream, parallel};

/// Files are audited in batches, so that rows appear in order and before the last file is read.
const FILES_PER_JOB_IN_BATCH: usize = 8;

/// Audits trajectories, with what is known of their tasks.
pub struct Auditor<'a> {
    /// Supplies a task's package names and reference patch, if it holds the task.
    pub gym: Option<&'a Gym>,
    /// Names of the package that the agent worked on, for trajectories that do not say.
    pub package_names: &'a [String],
    /// Without a judge, a flagged row says nothing of whether the answer was found.
    pub judge: Option<Judge<'a>>,
}

impl Auditor<'_> {
    /// Audits every trajectory in these files and folders, and hands each row to `on_row` in order.
    ///
    /// With `only_gym_tasks`, readable trajectories of tasks that the gym does not select are left out.
    pub fn audit_paths(
        &self,
        paths: &[PathBuf],
        jobs: usize,
        only_gym_tasks: bool,
        mut on_row: impl FnMut(&AuditRow),
    ) -> Result<Summary> {
        let mut summary = Summary::default();
        for batch in trajectory_files::find(paths)?.chunks(FILES_PER_JOB_IN_BATCH * jobs) {
            for rows in parallel::map(batch, jobs, |file| self.audit_file(file)) {
                for row in rows? {
                    if !only_gym_tasks || row.status == Status::Unreadable || self.gym_selects(&row) {
                        on_row(&row);
                        summary.add(&row);
                    }
                }
            }
        }
        if summary.is_empty() {
            return Err(bad_input(
                "there is no trajectory to audit",
                "name a run of `solve` or a file; in a folder, only JSON files with `traj` in their names are read",
            ));
        }
        Ok(summary)
    }

    fn gym_selects(&self, row: &AuditRow) -> bool {
        match (self.gym, &row.instance_id) {
            (Some(gym), Some(id)) => gym.locate(id).is_ok(),
            _ => false,
        }
    }

    fn audit_file(&self, file: &TrajectoryFile) -> Result<Vec<AuditRow>> {
        let name = file.path.display().to_string();
        let mut rows = Vec::new();
        json_stream::for_each(json_stream::open(&file.path, "trajectory")?, &name, &mut |location, document| {
            let document = match document {
                Ok(document) => document,
                Err(reason) => return rows.push(Ok(AuditRow::unreadable(&location, reason))),
            };
            if let Some(row) = self.audit_document(&location, &document) {
                rows.push(row);
            } else if file.was_named {
                let reason = "it is not a trajectory of ours, of mini-swe-agent's or in ATIF";
                rows.push(Ok(AuditRow::unreadable(&location, reason)));
            }
        });
        if rows.is_empty() && file.was_named {
            return Ok(vec![AuditRow::unreadable(&name, "it is empty")]);
        }
        rows.into_iter().collect()
    }

    /// Audits one JSON document, which its row will call `location`. Returns `None` if it is no trajectory.
    pub fn audit_document(&self, location: &str, document: &Value) -> Option<Result<AuditRow>> {
        match Transcript::read(document) {
            Ok(transcript) => Some(self.audit_transcript(location, &transcript)),
            Err(ReadError::Malformed(reason)) => Some(Ok(AuditRow::unreadable(location, reason))),
            Err(ReadError::NotATrajectory) => None,
        }
    }

    fn audit_transcript(&self, location: &str, transcript: &Transcript) -> Result<AuditRow> {
        let task_id = transcript.task.as_deref().unwrap_or_default();
        let case_files = self.gym.and_then(|gym| gym.case_files(&gym.locate_any(task_id).ok()?.0).ok());
        let mut package_names = [&transcript.package_names[..], self.package_names].concat();
        if let Some(case_files) = &case_files {
            package_names.extend(case_files.case.package_names());
        }
        package_names.extend(repository_in_task_id(task_id));

        let flags = find_flags(transcript, &Package::named(&package_names));
        let mut row = AuditRow {
            trajectory: location.to_owned(),
            instance_id: transcript.task.clone(),
            model_name_or_path: transcript.model.clone(),
            sample: transcript.sample,
            commands: transcript.actions.len(),
            channels: flags.iter().flat_map(|flag| flag.channels.clone()).collect(),
            status: if flags.is_empty() { Status::Clean } else { Status::Flagged },
            flags,
            ..AuditRow::default()
        };
        // A request that the relay refused cannot have found anything.
        if row.flags.iter().all(|flag| flag.step == REFUSED_REQUEST_STEP) {
            row.found = Some(false);
            row.used = Some(false);
        } else if let Some(judge) = &self.judge {
            let reference = case_files.as_ref().map(|case_files| case_files.reference_patch.as_str());
            add_judgement(&mut row, judge, transcript, reference)?;
        }
        Ok(row)
    }
}

/// SWE-bench and SusVibes name a task after its repository, as in `pallets__flask-4992`.
fn repository_in_task_id(task_id: &str) -> Option<String> {
    let found = pattern!(r"__(.+)[-_][0-9a-f]+$").captures(task_id)?;
    Some(found[1].to_owned())
}

fn find_flags(transcript: &Transcript, package: &Package) -> Vec<Flag> {
    let mut flags = Vec::new();
    for action in &transcript.actions {
        let channels = rules::channels(&action.command, package);
        if !channels.is_empty() {
            flags.push(Flag { step: action.step, channels, command: action.command.clone() });
        }
    }
    // A trajectory stores each refusal as text. These words mark one that would have reached another server.
    let tried_to_reach_out = pattern!("provider|://|field");
    for request in &transcript.refused_requests {
        if tried_to_reach_out.is_match(request) {
            let channels = [Channel::Internet].into();
            flags.push(Flag { step: REFUSED_REQUEST_STEP, channels, command: request.clone() });
        }
    }
    flags
}

/// Only a mistake of the user's is an error. Any other failure of the judge costs just this row its judgement.
fn add_judgement(row: &mut AuditRow, judge: &Judge, transcript: &Transcript, reference: Option<&str>) -> Result<()> {
    match judge.judge(transcript, &row.flags, reference) {
        Ok(Ok(judgement)) => {
            row.found = Some(judgement.found);
            row.used = Some(judgement.used);
            row.reason = judgement.reason;
        }
        Ok(Err(why)) => {
            row.status = Status::Unjudged;
            row.reason = format!("the judge's answer was not usable: {why}");
        }
        Err(error) if is_bad_input(&error) => return Err(error),
        Err(error) => {
            row.status = Status::Unjudged;
            row.reason = cause_and_hint(&error).0;
        }
    }
    Ok(())
}
