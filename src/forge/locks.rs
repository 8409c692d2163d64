//! Installs a recipe's case from its lock instead of forging it, and writes the locks of cases that were forged.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::filter;
use super::forger::{Forge, hash_of};
use super::jobs::Job;
use super::stage::StageError;
use crate::error::bad_input;
use crate::grade::OpenCase;
use crate::record::{CaseFiles, FORMAT, GymManifest, Lock};
use crate::source::recipe::{ForgeFlags, ForgeInput};
use crate::source::recipe_folder::{GYM_MANIFEST, LOCK, RECIPE};
use crate::store::files;
use crate::tree::Tree;
use crate::{progress, published};

impl Forge<'_> {
    /// The case from the input's lock, ready to grade. `None` if it has to be forged.
    pub(super) fn install_from_lock(&self, input: &ForgeInput) -> Result<Option<CaseFiles>, StageError> {
        let Some(lock) = input.lock.as_deref().filter(|_| self.may_use_locks()) else { return Ok(None) };
        if !is_lock_of(lock, input) {
            progress::step("lock.json was written for another recipe or other flags, so the case is forged");
            return Ok(None);
        }
        if let Some(date) = lock.case.fixed_on {
            filter::by_origin(&input.background.filters, &lock.case.language, date)?;
        }
        progress::step("installing from its lock");
        let case = OpenCase::open(self.machine, published::install(self.machine, lock)?)?;
        case.prepare_grading()?;
        Ok(Some(case.files))
    }

    fn may_use_locks(&self) -> bool {
        !self.force && self.assistant.is_none()
    }

    /// Says how much the jobs that have locks will download.
    pub fn announce_downloads(&self, jobs: &[&Job]) {
        let mut locks = Vec::new();
        for job in jobs.iter().filter(|_| self.may_use_locks()) {
            // A recipe that cannot be read is reported in its turn.
            if let Job::Named(argument) = job
                && let Ok(Some(ForgeInput { lock: Some(lock), .. })) =
                    ForgeInput::of_named_recipe(self.machine, argument)
                && self.selectors.selects_language(&lock.case.language)
                && self.selectors.selects_weakness(&lock.case.cwe)
            {
                locks.push(lock);
            }
        }
        published::announce_downloads(locks.iter().map(AsRef::as_ref));
    }

    /// Writes a case's lock into the published gym at `destination`, with its recipe unless that is already there.
    pub(super) fn write_lock(&self, job: &Job, case_name: &str, destination: &Path) -> Result<()> {
        let mut lock = published::lock_of(self.machine, &self.gym.case_files(case_name)?)?;
        let folder = recipe_folder_in(destination, job).unwrap_or(destination.join(case_name));
        if !folder.join(RECIPE).exists() {
            Tree::read_directory(&self.gym.recipe_folder(case_name), |_| false)?.write_directory(&folder)?;
        }
        let beside = ForgeInput::of_recipe(self.machine, &folder)?.completed(self.machine, &ForgeFlags::default())?;
        if !says_the_same(&beside, &self.recipes().read(case_name)?)? {
            return Err(bad_input(
                format!("{} is not the recipe that {case_name} was forged from", folder.display()),
                "forge that folder itself into a new gym, with no flags that change it; or remove it",
            ));
        }
        lock.case.inputs = hash_of(&beside);
        lock.case.lead = None;
        files::write(&folder.join(LOCK), format!("{}\n", serde_json::to_string(&lock)?).as_bytes())?;
        write_manifest_if_missing(destination)?;
        progress::step(format!("wrote {}", folder.join(LOCK).display()));
        Ok(())
    }
}

/// Whether a lock was written for this input. The selected languages are no part of a recipe.
fn is_lock_of(lock: &Lock, input: &ForgeInput) -> bool {
    let mut unselected = input.clone();
    unselected.background.filters.languages.clear();
    lock.case.name == input.case_name() && [hash_of(input), hash_of(&unselected)].contains(&lock.case.inputs)
}

/// The job's own recipe, if that is one of the folders in `destination`.
fn recipe_folder_in(destination: &Path, job: &Job) -> Option<PathBuf> {
    let Job::Named(argument) = job else { return None };
    let folder = Path::new(argument.strip_suffix(RECIPE).unwrap_or(argument)).canonicalize().ok()?;
    if folder.parent()? != destination.canonicalize().ok()? {
        return None;
    }
    Some(destination.join(folder.file_name()?))
}

/// Whether two recipes give the same case, however their files are named and laid out.
fn says_the_same(one: &ForgeInput, other: &ForgeInput) -> Result<bool> {
    let deciding_files = |input: &ForgeInput| {
        let mut input = ForgeInput { identification: None, ..input.clone() };
        input.background.filters.languages.clear();
        input.as_recipe()
    };
    Ok(deciding_files(one)? == deciding_files(other)?)
}

fn write_manifest_if_missing(destination: &Path) -> Result<()> {
    let path = destination.join(GYM_MANIFEST);
    if path.exists() {
        return Ok(());
    }
    let folder_name = destination.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let name = super::jobs::slug(&folder_name);
    let name = if name.is_empty() { "gym".to_owned() } else { name };
    let manifest = GymManifest { format: FORMAT, name, version: "1".to_owned() };
    files::write(&path, toml::to_string(&manifest)?.as_bytes())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::lab::black_box::with_families;
    use crate::machine::Machine;
    use crate::record::Digest;
    use crate::sandbox::Settings;
    use crate::source::built_in::Starter;

    const RECIPES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/recipes");

    /// The lock in a folder of `recipes/`, which must be what forging that recipe would write.
    fn checked_lock(machine: &Machine, folder_name: &str) -> Lock {
        let folder = format!("{RECIPES}/{folder_name}");
        let input = ForgeInput::read(machine, &folder, &ForgeFlags::default()).unwrap();
        let stale = format!("the lock of {folder_name} is stale; CONTRIBUTING.md says how to write it again");
        let lock = input.lock.as_deref().expect(&stale);
        assert!(is_lock_of(lock, &input), "{stale}");
        // The attack families are no part of a recipe's hash, but forging it would take today's.
        let mut suite = with_families(&input.suite);
        suite.remove("suite.toml");
        assert!(lock.suite == suite, "{stale}");
        lock.clone()
    }

    fn assert_version_keeps_its_tasks(gym_version: &str, locks: &[&Lock], manifest: &str) {
        let tasks = locks.iter().flat_map(|lock| &lock.case.tasks);
        let task_hashes: BTreeMap<_, _> = tasks.map(|task| (&task.id, task.hash)).collect();
        let line = format!("{gym_version} {}", Digest::of_value(&task_hashes));
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/gym-versions.txt");
        let versions = std::fs::read_to_string(path).unwrap();
        let advice = format!("raise the version in {manifest}, and add its line to tests/fixtures/gym-versions.txt");
        assert!(versions.lines().any(|known| known == line), "the tasks have changed: {advice}: {line}");
        assert_eq!(versions.matches(&format!("{gym_version} ")).count(), 1, "a version has one meaning");
    }

    #[test]
    fn every_built_in_lock_matches_its_recipe_and_a_version_keeps_its_tasks() {
        let machine = Machine::open(Settings::default()).unwrap();
        let mut locks = BTreeMap::new();
        for name in files::names_in(Path::new(RECIPES)).unwrap() {
            if Path::new(RECIPES).join(&name).is_dir() {
                locks.insert(name.clone(), checked_lock(&machine, &name));
            }
        }

        let starter = Starter::read();
        let of_starter: Vec<&Lock> = starter.cases.iter().map(|name| &locks[name]).collect();
        assert_version_keeps_its_tasks(&format!("starter@{}", starter.version), &of_starter, "presets/starter.toml");

        let all: Vec<&Lock> = locks.values().collect();
        assert_version_keeps_its_tasks(all[0].case.gym_version().unwrap(), &all, "recipes/gym.toml");
    }
}
