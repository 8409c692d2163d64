//! A folder of cases: small, textual, fit for git.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::files;
use crate::error::bad_input;
use crate::record::{Case, CaseFiles, FORMAT, Kind, Rejection};
use crate::text::some_of;

pub struct Gym {
    root: PathBuf,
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
        Ok(Self { root: root.to_owned() })
    }

    pub fn open(root: &Path) -> Result<Self> {
        let gym = Self::at(root)?;
        if !root.join("gym.json").exists() {
            return Err(bad_input(
                format!("there is no gym at {}", root.display()),
                "make one with `auraforge forge` or `auraforge demo`, or name yours with --gym",
            ));
        }
        Ok(gym)
    }

    pub fn case_names(&self) -> Result<Vec<String>> {
        let mut names = files::names_in(&self.root.join("cases"))?;
        names.retain(|name| !name.starts_with('.') && self.folder(name).is_dir());
        Ok(names)
    }

    fn folder(&self, name: &str) -> PathBuf {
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
        };
        if let Some(task) = stored.case.tasks.iter().find(|task| task.hash != stored.task_hash(task.kind)) {
            return Err(bad_input(
                format!("the files in {} no longer match the hash of {}", folder.display(), task.id),
                "restore them, or put your change in a recipe and forge the case again",
            ));
        }
        Ok(stored)
    }

    /// The case and kind that a task id names.
    pub fn locate(&self, id: &str) -> Result<(String, Kind)> {
        let id = id.trim().to_lowercase();
        let (name, kind) = id.rsplit_once('.').unwrap_or((&id, ""));
        if let Some(name) = [id.as_str(), name].into_iter().find(|name| self.has_case(name)) {
            let tasks = self.case(name)?.tasks;
            if let Some(task) = tasks.iter().find(|task| name != id && task.kind.to_string() == kind) {
                return Ok((name.to_owned(), task.kind));
            }
            let ids = some_of(tasks.iter().map(|task| &task.id), 3);
            return Err(bad_input(format!("there is no task `{id}`"), format!("that case has {ids}")));
        }
        Err(bad_input(
            format!("there is no task `{id}` in {}", self.root.display()),
            "`auraforge list` shows the tasks",
        ))
    }

    pub fn keep_case(&self, stored: &CaseFiles) -> Result<()> {
        let _writing = self.prepare()?;
        let name = &stored.case.name;
        let unfinished = self.folder(&format!("{}{name}", files::UNFINISHED));
        let written =
            write_case(&unfinished, stored).and_then(|()| files::replace_folder(&unfinished, &self.folder(name)));
        files::remove(&unfinished)?;
        written?;
        files::remove(&self.rejection_file(name))
    }

    pub fn keep_rejection(&self, name: &str, source: &str, rejection: &Rejection) -> Result<()> {
        let _writing = self.prepare()?;
        let Rejection { reason, detail, evidence, hint } = rejection;
        let stored = json!({"format": FORMAT, "source": source, "reason": reason, "detail": detail, "evidence": evidence, "hint": hint});
        files::write_json(&self.rejection_file(name), &stored)
    }

    fn rejection_file(&self, name: &str) -> PathBuf {
        self.root.join("rejections").join(format!("{name}.json"))
    }

    /// Creates the gym if need be, takes its write lock, and clears what a killed writer left.
    fn prepare(&self) -> Result<std::fs::File> {
        let lock = files::lock(&self.root.join(".lock"))?;
        for folder in [self.root.clone(), self.root.join("cases"), self.root.join("rejections")] {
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
    for (kind, statement) in &stored.statements {
        files::write(&folder.join(format!("{kind}.md")), statement.as_bytes())?;
    }
    Ok(())
}

pub fn is_case_name(name: &str) -> bool {
    crate::text::pattern!(r"^[a-z0-9][a-z0-9._-]{0,199}$").is_match(name)
}
