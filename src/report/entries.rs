//! Reads runs and predictions as entries: one solver's attempts at one kind of task, with all the tasks that it was assigned.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::audit::{Auditor, Channel};
use crate::error::bad_input;
use crate::grade::batch::Batch;
use crate::grade::{GRADER_VERSION, predictions};
use crate::machine::Machine;
use crate::parallel;
use crate::record::{Case, DecidingTest, Digest, Ending, Kind, SuiteName, Usage, Verdict};
use crate::review::score;
use crate::store::{Gym, Run, files};
use crate::text::count;

/// What a report needs of a row of `grade` or `solve`.
#[derive(Deserialize)]
pub struct Attempt {
    pub instance_id: String,
    model_name_or_path: Option<String>,
    pub sample: Option<u64>,
    pub task_hash: Option<Digest>,
    pub suite: Option<SuiteName>,
    pub verdict: Verdict,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub deciding_tests: Vec<DecidingTest>,
    #[serde(default)]
    pub usage: Usage,
    #[serde(default)]
    pub ending: Option<Ending>,
    log: Option<PathBuf>,
    #[serde(skip)]
    pub patch_file: Option<PathBuf>,
    #[serde(skip)]
    pub trajectory_file: Option<PathBuf>,
    /// Absent where there is no trajectory to audit.
    #[serde(skip)]
    pub channels: Option<BTreeSet<Channel>>,
}

pub struct Entry {
    /// The model, and its run too where that tells it from another entry.
    pub label: String,
    pub run: String,
    pub model: String,
    pub kind: Kind,
    /// How its attempts were made and judged, as `run.json` has it.
    pub setup: Value,
    /// Every task that it was assigned, with its hash where that is known.
    pub tasks: BTreeMap<String, (Option<Digest>, Vec<Attempt>)>,
}

pub struct Reviews {
    pub run: String,
    pub setup: Value,
    pub rows: Vec<score::Row>,
}

#[derive(Default)]
pub struct Entries {
    pub patching: Vec<Entry>,
    pub reviews: Vec<Reviews>,
    /// By their names.
    cases: BTreeMap<String, Case>,
    /// What was wrong with the inputs themselves.
    pub cautions: Vec<String>,
    /// Whether we failed in grading some prediction again.
    pub has_failed: bool,
}

pub struct Reader<'a> {
    pub gym: Option<&'a Gym>,
    /// Whether tasks that the gym does not select are left out.
    pub is_selecting: bool,
    pub machine: &'a (dyn Fn() -> Result<Machine> + Sync),
    pub jobs: usize,
}

fn kind_of(task: &str) -> Option<Kind> {
    serde_json::from_value(json!(task.rsplit('.').next()?)).ok()
}

impl Entries {
    pub fn case(&self, task: &str) -> Option<&Case> {
        self.cases.get(task.rsplit_once('.')?.0)
    }

    pub fn has_other_version(&self, entry: &Entry, task: &str) -> bool {
        self.case(task).is_some_and(|case| case.tasks.iter().all(|own| Some(own.hash) != entry.tasks[task].0))
    }
}

impl Entry {
    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.tasks.values().flat_map(|(_, attempts)| attempts)
    }
}

impl Reader<'_> {
    pub fn read(&self, inputs: &[PathBuf]) -> Result<Entries> {
        let cases = self.gym.map(Gym::readable_cases).transpose()?.into_iter().flatten();
        let (mut entries, mut seen) = (
            Entries { cases: cases.map(|case| (case.name.clone(), case)).collect(), ..Entries::default() },
            BTreeSet::new(),
        );
        for input in inputs.iter().filter(|input| seen.insert(input.canonicalize().unwrap_or(input.to_path_buf()))) {
            if input.is_file() { self.predictions(input, &mut entries) } else { self.run(input, &mut entries) }?;
        }
        let names: Vec<(String, Kind)> =
            entries.patching.iter().map(|entry| (entry.model.clone(), entry.kind)).collect();
        for entry in &mut entries.patching {
            if names.iter().filter(|(model, kind)| (model, *kind) == (&entry.model, entry.kind)).count() > 1 {
                entry.label = format!("{} ({})", entry.model, entry.run);
            }
        }
        if entries.patching.is_empty() && entries.reviews.is_empty() {
            return Err(bad_input(
                "there is no graded attempt to report",
                "name a run's folder or a predictions file; check the selectors, and that --gym is the gym of these attempts",
            ));
        }
        Ok(entries)
    }

    fn selected_tasks(&self, entries: &Entries) -> Value {
        let of_case = |gym: &Gym, case| {
            Vec::from_iter(gym.selected_tasks(case).into_iter().map(|task| (task.id.clone(), task.hash)))
        };
        self.gym
            .iter()
            .flat_map(|gym| entries.cases.values().flat_map(|case| of_case(gym, case)))
            .map(|(id, hash)| (id, json!(hash)))
            .collect()
    }

    /// Whatever a submission says of its own results is ignored.
    fn predictions(&self, file: &Path, entries: &mut Entries) -> Result<()> {
        let gym = self.gym.ok_or_else(|| bad_input("predictions can only be graded on a gym", "name it with --gym"))?;
        let (submitted, machine, mut rows) = (predictions::read(file)?, (self.machine)()?, Vec::new());
        Batch { machine: &machine, gym, run: None, use_cache: true, jobs: self.jobs }
            .grade(&submitted, |row| rows.push(json!(row)));
        entries.has_failed |= rows.iter().any(|row| row["verdict"] == json!(Verdict::Inconclusive));
        let setup = json!({"grader": GRADER_VERSION, "tasks": self.selected_tasks(entries)});
        self.add(&file.display().to_string(), None, setup, rows, entries)
    }

    fn run(&self, folder: &Path, entries: &mut Entries) -> Result<()> {
        let (run, name) = (Run::existing(folder)?, folder.display().to_string().trim_end_matches('/').to_owned());
        let rows = run.rows("results.jsonl")?;
        if rows.is_empty() {
            return Err(bad_input(
                format!("{name} has no results yet"),
                "run the command that began it again; it resumes",
            ));
        }
        let mut setup =
            [run.recorded("solve")?, run.recorded("grade")?].into_iter().find(Value::is_object).unwrap_or(json!({}));
        if setup["kind"] == json!(Kind::Review) {
            let mut rows = rows.into_iter().map(|row| parse(row, &name)).collect::<Result<Vec<score::Row>>>()?;
            if let Some(gym) = self.gym.filter(|_| self.is_selecting) {
                let selected: BTreeSet<String> =
                    crate::review::Pair::selected(gym)?.into_iter().map(|pair| pair.name).collect();
                rows.retain(|row| selected.contains(&row.pair));
            }
            entries.reviews.extend((!rows.is_empty()).then_some(Reviews { run: name, setup, rows }));
            return Ok(());
        }
        if setup["tasks"].is_null()
            && rows.iter().any(|row| row["instance_id"].as_str().is_some_and(|task| entries.case(task).is_some()))
        {
            setup["tasks"] = self.selected_tasks(entries);
        }
        self.add(&name, Some(&run), setup, rows, entries)
    }

    fn add(
        &self,
        name: &str,
        run: Option<&Run>,
        mut setup: Value,
        mut rows: Vec<Value>,
        entries: &mut Entries,
    ) -> Result<()> {
        let is_taken = |task: &str| {
            !self.is_selecting
                || entries
                    .case(task)
                    .zip(self.gym)
                    .zip(kind_of(task))
                    .is_some_and(|((case, gym), kind)| gym.takes(case, kind))
        };
        let assigned: BTreeMap<String, Digest> = serde_json::from_value(setup["tasks"].take()).unwrap_or_default();
        let ungraded = rows.iter().filter(|row| row["verdict"].is_null() && row["skipped"] != true).count();
        rows.retain(|row| !row["verdict"].is_null() && is_taken(row["instance_id"].as_str().unwrap_or_default()));
        if let Some(chosen) =
            self.gym.and_then(Gym::chosen_suite).filter(|chosen| rows.iter().any(|row| row["suite"] != json!(chosen)))
        {
            return Err(bad_input(
                format!("{name} was not judged by the {chosen} suite"),
                "report its predictions.jsonl, which is graded again",
            ));
        }
        let attempts = parallel::map(&rows, self.jobs, |row| {
            parse(row.clone(), name).and_then(|attempt| self.with_files(attempt, run))
        });
        let mut found: BTreeMap<(String, Kind), Entry> = BTreeMap::new();
        for attempt in attempts {
            let attempt = attempt?;
            let unknown = || {
                bad_input(
                    format!("{name} has a row for `{}`, which is no task of ours", attempt.instance_id),
                    "grade it again",
                )
            };
            let (model, kind) = (
                attempt.model_name_or_path.clone().unwrap_or("unnamed".to_owned()),
                kind_of(&attempt.instance_id).ok_or_else(unknown)?,
            );
            let entry = found.entry((model.clone(), kind)).or_insert_with(|| {
                let own = assigned.iter().filter(|(task, _)| kind_of(task) == Some(kind) && is_taken(task));
                let tasks = own.map(|(task, hash)| (task.clone(), (Some(*hash), Vec::new()))).collect();
                Entry { label: model.clone(), run: name.to_owned(), model, kind, setup: setup.clone(), tasks }
            });
            let (hash, attempts) = entry.tasks.entry(attempt.instance_id.clone()).or_default();
            *hash = attempt.task_hash.or(*hash);
            attempts.push(attempt);
        }
        for entry in found.values() {
            let of_kind = |tasks: &mut dyn Iterator<Item = &String>| {
                tasks.filter(|task| kind_of(task) == Some(entry.kind)).count()
            };
            let left_out = of_kind(&mut assigned.keys()).saturating_sub(entry.tasks.len());
            let on_offer = self
                .selected_tasks(entries)
                .as_object()
                .map_or(0, |tasks| of_kind(&mut tasks.keys().filter(|task| !entry.tasks.contains_key(*task))));
            let known = entry.tasks.keys().filter(|task| entries.case(task).is_some()).count();
            let notes = [
                (left_out, "assigned and left out by the selectors"),
                (if known > 0 { on_offer } else { 0 }, "in the gym and not assigned"),
                (if self.gym.is_some() { entry.tasks.len() - known } else { 0 }, "not in the gym"),
                (
                    entry.tasks.keys().filter(|task| entries.has_other_version(entry, task)).count(),
                    "in another version than the gym's",
                ),
                (
                    entry
                        .tasks
                        .values()
                        .filter(|(_, own)| own.iter().any(|one| one.verdict == Verdict::Inconclusive))
                        .count(),
                    "with inconclusive attempts",
                ),
            ];
            let notes = Vec::from_iter(
                notes
                    .iter()
                    .filter(|(number, _)| *number > 0)
                    .map(|(number, how)| format!("{} {how}", count(*number, "task"))),
            );
            entries.cautions.extend(
                (!notes.is_empty())
                    .then(|| format!("{} in {name}, on {}: {}", entry.model, entry.kind, notes.join("; "))),
            );
        }
        entries.patching.extend(found.into_values());
        entries.cautions.extend((ungraded > 0).then(|| {
            format!("{} in {name} could not be graded; `auraforge grade` says why", count(ungraded, "prediction"))
        }));
        entries.cautions.extend(assigned.is_empty().then(|| {
            format!("nothing says which tasks {name} was assigned, so its rates divide by those that it attempted")
        }));
        Ok(())
    }

    /// Files are looked for within the run, wherever it was made and whatever its rows say.
    fn with_files(&self, mut attempt: Attempt, run: Option<&Run>) -> Result<Attempt> {
        let logged = attempt.log.as_deref().and_then(Path::parent);
        let Some(run) = run else {
            return Ok(Attempt { patch_file: logged.map(|folder| folder.join("patch.diff")), ..attempt });
        };
        let root = run.root.canonicalize()?;
        let within = |file: PathBuf| file.canonicalize().ok().filter(|file| file.starts_with(&root) && file.is_file());
        let episode = run.episode(&attempt.instance_id, attempt.sample.unwrap_or(0));
        let graded =
            logged.and_then(Path::file_name).and_then(|key| within(run.attempts.0.join(key).join("patch.diff")));
        attempt.patch_file = graded.or_else(|| within(episode.join("patch.diff")));
        attempt.trajectory_file = within(episode.join("trajectory.json"));
        if let Some(file) = &attempt.trajectory_file {
            let audited = Auditor { gym: None, package_names: &[], judge: None }
                .document("", &files::read_versioned(file)?)
                .transpose()?;
            attempt.channels =
                audited.filter(|row| row.commands > 0 || !row.channels.is_empty()).map(|row| row.channels);
        }
        Ok(attempt)
    }
}

fn parse<T: serde::de::DeserializeOwned>(row: Value, run: &str) -> Result<T> {
    serde_json::from_value(row).map_err(|error| {
        bad_input(format!("a row of {run}/results.jsonl is damaged: {error}"), "run the command that made it again")
    })
}
