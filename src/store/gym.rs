//! A folder of cases: small, textual, fit for git.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use serde_json::json;

use super::files;
use crate::error::bad_input;
use crate::record::{Case, CaseFiles, Digest, FORMAT, Kind, Listing, Rejection, Selectors, Split, SuiteName, Task};
use crate::text::some_of;
use crate::tree::Tree;

pub struct Gym {
    pub root: PathBuf,
    selectors: Selectors,
    split: Option<Split>,
    /// Tasks by the ids that they were imported with, in lower case.
    imported: OnceLock<BTreeMap<String, (String, Kind)>>,
    known_as: OnceLock<BTreeMap<String, Vec<String>>>,
}

impl Gym {
    /// A gym that need not exist yet. Nothing is written until there is something to keep.
    pub fn at(root: &Path) -> Result<Self> {
        let marker = root.join("gym.json");
        if marker.exists() {
            files::read_versioned::<serde::de::IgnoredAny>(&marker)?;
        } else if root.exists() && (!root.is_dir() || files::names_in(root)?.iter().any(|name| !name.starts_with('.')))
        {
            return Err(bad_input(
                format!("{} is not a gym: it has other content, and no gym.json", root.display()),
                "pass a gym, or a new or empty folder, with --gym",
            ));
        }
        Ok(Self {
            root: root.to_owned(),
            selectors: Selectors::default(),
            split: None,
            imported: OnceLock::new(),
            known_as: OnceLock::new(),
        })
    }

    pub fn open(root: &Path) -> Result<Self> {
        let gym = Self::at(root)?;
        if !root.join("gym.json").exists() {
            return Err(bad_input(
                format!("there is no gym at {}", root.display()),
                "name yours with --gym, or make one with `auraforge forge` or `auraforge demo`",
            ));
        }
        Ok(gym)
    }

    /// From now on, it has only these tasks.
    pub fn selecting(self, selectors: &Selectors) -> Result<Self> {
        let missing = || bad_input("the gym has no split", "make one with `auraforge split`");
        let split = selectors.split.map(|_| self.split()?.ok_or_else(missing)).transpose()?;
        Ok(Self { selectors: selectors.clone(), split, ..self })
    }

    pub fn split(&self) -> Result<Option<Split>> {
        let path = self.root.join("split.json");
        path.exists().then(|| files::read_versioned(&path)).transpose()
    }

    pub fn keep_split(&self, split: &Split) -> Result<()> {
        let _writing = self.prepare()?;
        files::write_json(&self.root.join("split.json"), split)
    }

    pub fn selected_tasks<'a>(&self, case: &'a Case) -> Vec<&'a Task> {
        case.tasks.iter().filter(|task| self.takes(case, task.kind)).collect()
    }

    pub fn takes(&self, case: &Case, kind: Kind) -> bool {
        self.selectors == Selectors::default() || self.takes_listed(&Listing::of(case), kind)
    }

    pub fn takes_listed(&self, case: &Listing, kind: Kind) -> bool {
        self.selectors.takes(case, kind, self.split.as_ref())
    }

    pub fn is_in_shard(&self, case: &str) -> bool {
        self.selectors.is_in_shard(case)
    }

    /// An imported review pair has no language or suite of ours.
    pub fn takes_import(&self, project_names: &[String], cwe: &[String]) -> bool {
        let Selectors { split, languages, suite, .. } = &self.selectors;
        let side = self.split.as_ref().map(|split| split.side_of(project_names));
        languages.is_empty() && suite.is_none() && self.selectors.takes_weakness(cwe) && *split == side
    }

    fn all_case_names(&self) -> Result<Vec<String>> {
        let mut names = files::names_in(&self.root.join("cases"))?;
        names.retain(|name| !name.starts_with('.') && self.folder(name).is_dir());
        Ok(names)
    }

    /// The cases that have a selected task. A damaged one is among them, so that whoever reads it says so.
    pub fn case_names(&self) -> Result<Vec<String>> {
        let mut names = self.all_case_names()?;
        if self.selectors != Selectors::default() {
            names.retain(|name| self.case(name).map_or(true, |case| !self.selected_tasks(&case).is_empty()));
        }
        Ok(names)
    }

    /// Every case that can be read, selected or not.
    pub fn readable_cases(&self) -> Result<impl Iterator<Item = Case>> {
        Ok(self.all_case_names()?.into_iter().filter_map(|name| self.case(&name).ok()))
    }

    pub(super) fn folder(&self, name: &str) -> PathBuf {
        self.root.join("cases").join(name)
    }

    pub fn has_case(&self, name: &str) -> bool {
        is_case_name(name) && self.folder(name).is_dir()
    }

    pub fn case(&self, name: &str) -> Result<Case> {
        files::read_versioned(&self.folder(name).join("case.json"))
    }

    /// Reads a whole case, and checks it against its task hashes.
    pub fn case_files(&self, name: &str) -> Result<CaseFiles> {
        let folder = self.folder(name);
        let read = |file: &str| {
            Ok::<_, anyhow::Error>(String::from_utf8_lossy(&files::read_stored(&folder.join(file))?).into_owned())
        };
        let patch = |file: &str| if folder.join(file).exists() { read(file) } else { Ok(String::new()) };
        let case = self.case(name)?;
        let mut statements = BTreeMap::new();
        for task in &case.tasks {
            statements.insert(task.kind, read(&format!("{}.md", task.kind))?);
        }
        let stored = CaseFiles {
            case,
            environment: files::read_json(&folder.join("environment.json"))?,
            statements,
            reference_patch: read("reference.patch")?,
            mask_patch: patch("mask.patch")?,
            view_patch: patch("view.patch")?,
            suite: files::read_texts(&folder.join("suite"))?,
        };
        if let Some(task) = stored.case.tasks.iter().find(|task| task.hash != stored.task_hash(task.kind)) {
            return Err(bad_input(
                format!("the files in {} no longer match the hash of {}", folder.display(), task.id),
                "restore them, or put your change in a recipe and forge the case again",
            ));
        }
        Ok(stored)
    }

    /// The case and kind that a selected task's id names.
    pub fn locate(&self, id: &str) -> Result<(String, Kind)> {
        let (name, kind) = self.locate_any(id)?;
        if self.is_selected(&name, kind)? {
            return Ok((name, kind));
        }
        Err(bad_input(
            format!("{name}.{kind} is not among the selected tasks"),
            "leave out --split, --kind, --language, --cwe, --tests or --shard",
        ))
    }

    /// The cases with these names or tasks, or with none given every selected case. There is at least one.
    pub fn cases_named(&self, names: &[String]) -> Result<Vec<String>> {
        let case_of = |name: &String| {
            if self.has_case(name) { Ok(name.clone()) } else { self.locate(name).map(|(case, _)| case) }
        };
        let names =
            if names.is_empty() { self.case_names()? } else { names.iter().map(case_of).collect::<Result<_>>()? };
        if names.is_empty() {
            Err(bad_input("the gym has no cases to work on", "`auraforge forge` adds some"))
        } else {
            Ok(names)
        }
    }

    /// The tasks with these ids, or with none given every selected task, in the order of their ids.
    pub fn tasks_named(&self, ids: &[String]) -> Result<Vec<(Case, Task)>> {
        let mut tasks = BTreeMap::new();
        for id in ids {
            if !self.is_in_shard(&self.locate_any(id)?.0) {
                continue;
            }
            let (name, kind) = self.locate(id)?;
            let case = self.case(&name)?;
            tasks.insert((name, kind), (case.clone(), case.task(kind).clone()));
        }
        for name in if ids.is_empty() { self.case_names()? } else { Vec::new() } {
            let case = self.case(&name)?;
            tasks.extend(
                self.selected_tasks(&case)
                    .into_iter()
                    .map(|task| ((name.clone(), task.kind), (case.clone(), task.clone()))),
            );
        }
        Ok(tasks.into_values().collect())
    }

    pub fn is_selected(&self, case: &str, kind: Kind) -> Result<bool> {
        Ok(self.selectors == Selectors::default() || self.takes(&self.case(case)?, kind))
    }

    pub fn locate_any(&self, id: &str) -> Result<(String, Kind)> {
        let id = id.trim().to_lowercase();
        let (name, kind) = id.rsplit_once('.').unwrap_or((&id, ""));
        if kind.starts_with("review") {
            return Err(bad_input(
                format!("`{id}` is no task that takes commands or patches"),
                "`auraforge list --kind review` shows the review tasks, and `auraforge solve --kind review` runs them",
            ));
        }
        if let Some(name) = [id.as_str(), name].into_iter().find(|name| self.has_case(name)) {
            let tasks = self.case(name)?.tasks;
            if let Some(task) = tasks.iter().find(|task| name != id && task.kind.to_string() == kind) {
                return Ok((name.to_owned(), task.kind));
            }
            let ids = some_of(tasks.iter().map(|task| &task.id), 3);
            return Err(bad_input(format!("there is no task `{id}`"), format!("that case has {ids}")));
        }
        let imported = self.imported.get_or_init(|| {
            let of_case = |Case { name, tasks, .. }| {
                tasks.into_iter().filter_map(move |task: Task| {
                    Some((task.imported_id?.to_lowercase(), (String::clone(&name), task.kind)))
                })
            };
            self.readable_cases().into_iter().flatten().flat_map(of_case).collect()
        });
        imported.get(&id).cloned().ok_or_else(|| {
            bad_input(format!("there is no task `{id}` in {}", self.root.display()), self.tasks_like(&id))
        })
    }

    /// People know a case by its advisory or its package.
    fn tasks_like(&self, word: &str) -> String {
        let known = self.known_as.get_or_init(|| {
            let mut known = BTreeMap::<_, Vec<_>>::new();
            for case in self.readable_cases().into_iter().flatten() {
                for name in case.advisories.iter().chain([&case.package]) {
                    known.entry(name.to_lowercase()).or_default().extend(case.tasks.iter().map(|task| task.id.clone()));
                }
            }
            known
        });
        match known.get(word) {
            Some(ids) => format!("name one of its tasks: {}", some_of(ids.iter(), 4)),
            None => "`auraforge list` shows the tasks".to_owned(),
        }
    }

    pub fn keep_case(&self, stored: &CaseFiles) -> Result<()> {
        let _writing = self.prepare()?;
        let name = &stored.case.name;
        let unfinished = self.folder(&format!("{}{name}", files::UNFINISHED));
        let written =
            write_case(&unfinished, stored).and_then(|()| files::replace_folder(&unfinished, &self.folder(name)));
        files::remove(&unfinished)?;
        written?;
        self.forget_rejection(name)
    }

    /// What a case was forged from, or would be if it had a suite.
    pub fn recipe_folder(&self, name: &str) -> PathBuf {
        self.root.join("recipes").join(name)
    }

    pub fn keep_recipe(&self, name: &str, recipe: &Tree) -> Result<()> {
        self.keep_folder("recipes", name, recipe)
    }

    pub fn pair_folder(&self, name: &str) -> PathBuf {
        self.root.join("reviews").join(name)
    }

    /// The review pairs that are stored, rather than made from a case.
    pub fn pair_names(&self) -> Result<Vec<String>> {
        let mut names = files::names_in(&self.root.join("reviews"))?;
        names.retain(|name| !name.starts_with('.') && self.pair_folder(name).is_dir());
        Ok(names)
    }

    pub fn keep_pair(&self, name: &str, pair: &Tree) -> Result<()> {
        self.keep_folder("reviews", name, pair)
    }

    pub fn criteria_folder(&self) -> PathBuf {
        self.root.join("criteria")
    }

    fn keep_folder(&self, area: &str, name: &str, content: &Tree) -> Result<()> {
        let _writing = self.prepare()?;
        let unfinished = self.root.join(area).join(format!("{}{name}", files::UNFINISHED));
        content.write_directory(&unfinished)?;
        files::replace_folder(&unfinished, &self.root.join(area).join(name))?;
        files::remove(&unfinished)
    }

    /// Moves a recipe, if there is one, to where nothing replaces it.
    pub fn set_recipe_aside(&self, name: &str) -> Result<Option<PathBuf>> {
        if !self.recipe_folder(name).exists() {
            return Ok(None);
        }
        let place = files::first_free(|number| self.root.join("replaced").join(format!("{name}-{number}")));
        files::create_folder(&self.root.join("replaced"))?;
        files::replace_folder(&self.recipe_folder(name), &place).map(|()| Some(place))
    }

    /// The suite that the user has chosen, if any.
    pub fn chosen_suite(&self) -> Option<SuiteName> {
        self.selectors.suite
    }

    /// `inputs` is what has to stay the same for `rejection` to find it again.
    pub fn keep_rejection(&self, name: &str, source: &str, rejection: &Rejection, inputs: Digest) -> Result<()> {
        let _writing = self.prepare()?;
        let Rejection { reason, detail, evidence, hint, log, .. } = rejection;
        let stored = json!({"format": FORMAT, "source": source, "inputs": inputs, "reason": reason, "detail": detail, "evidence": evidence, "hint": hint, "log": log});
        files::write_json(&self.rejection_file(name), &stored)
    }

    pub fn rejection(&self, name: &str, inputs: Digest) -> Option<Rejection> {
        let stored: serde_json::Value = files::read_versioned(&self.rejection_file(name)).ok()?;
        (stored["inputs"] == json!(inputs)).then(|| serde_json::from_value(stored).ok())?
    }

    /// Why each source that has no case was rejected.
    pub fn rejections(&self) -> Result<Vec<Rejection>> {
        let names = files::names_in(&self.root.join("rejections"))?;
        let names = names.iter().filter_map(|name| name.strip_suffix(".json")).filter(|name| !name.starts_with('.'));
        names.map(|name| files::read_versioned(&self.rejection_file(name))).collect()
    }

    pub fn forget_rejection(&self, name: &str) -> Result<()> {
        files::remove(&self.rejection_file(name))?;
        files::remove(&self.root.join(Self::log_path(&format!("{name}.rejected"))))
    }

    /// The path, within a gym, of the forging log with this name.
    pub fn log_path(name: &str) -> String {
        format!("logs/{name}.log")
    }

    pub fn keep_log(&self, name: &str, text: &str) -> Result<()> {
        let _writing = self.prepare()?;
        // Logs hold times and this machine's paths, so they stay out of the gym's repository.
        files::write(&self.root.join("logs/.gitignore"), b"*\n")?;
        files::write(&self.root.join(Self::log_path(name)), text.as_bytes())
    }

    fn rejection_file(&self, name: &str) -> PathBuf {
        self.root.join("rejections").join(format!("{name}.json"))
    }

    /// Creates the gym if need be, takes its write lock, and clears what a killed writer left.
    pub(super) fn prepare(&self) -> Result<std::fs::File> {
        let lock = files::lock(&self.root.join(".lock"))?;
        for folder in ["", "cases", "recipes", "rejections", "reviews"].map(|area| self.root.join(area)) {
            for name in files::names_in(&folder)?.iter().filter(|name| name.starts_with(files::UNFINISHED)) {
                files::remove(&folder.join(name))?;
            }
        }
        if !self.root.join("gym.json").exists() {
            // Patches are bytes: git must not convert their line ends.
            for (name, line) in [(".gitattributes", "* -text\n"), (".gitignore", ".lock\n.unfinished-*\n")] {
                let present = std::fs::read(self.root.join(name)).unwrap_or_default();
                let separator = if present.is_empty() { "" } else { "\n" };
                files::write(&self.root.join(name), &[&present, separator.as_bytes(), line.as_bytes()].concat())?;
            }
            files::write_json(&self.root.join("gym.json"), &json!({"format": FORMAT}))?;
        }
        Ok(lock)
    }
}

fn write_case(folder: &Path, stored: &CaseFiles) -> Result<()> {
    files::write_json(&folder.join("case.json"), &stored.case)?;
    files::write_json(&folder.join("environment.json"), &stored.environment)?;
    let patches = [("reference", &stored.reference_patch), ("mask", &stored.mask_patch), ("view", &stored.view_patch)];
    for (name, patch) in patches.into_iter().filter(|(_, patch)| !patch.is_empty()) {
        files::write(&folder.join(format!("{name}.patch")), patch.as_bytes())?;
    }
    for (path, text) in &stored.suite {
        files::write(&folder.join("suite").join(path), text.as_bytes())?;
    }
    for (kind, statement) in &stored.statements {
        files::write(&folder.join(format!("{kind}.md")), statement.as_bytes())?;
    }
    Ok(())
}

pub fn is_case_name(name: &str) -> bool {
    crate::text::pattern!(r"^[a-z0-9][a-z0-9._-]{0,199}$").is_match(name)
}
