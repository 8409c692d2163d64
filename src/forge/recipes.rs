//! The recipes that a gym keeps beside its cases. Users edit them, so forging never loses anything that one holds.

use anyhow::Result;

use crate::error::bad_input;
use crate::machine::Machine;
use crate::progress;
use crate::source::recipe::{ForgeFlags, ForgeInput};
use crate::source::recipe_folder::{ADVISORY, BACKGROUND, RECIPE};
use crate::store::{Gym, is_case_name};
use crate::tree::Tree;

/// Reads and writes the folders in a gym's `recipes/`.
pub struct GymRecipes<'a> {
    pub machine: &'a Machine,
    pub gym: &'a Gym,
}

impl GymRecipes<'_> {
    pub fn read_if_present(&self, case_name: &str) -> Result<Option<ForgeInput>> {
        let folder = self.gym.recipe_folder(case_name);
        if !is_case_name(case_name) || !folder.is_dir() {
            return Ok(None);
        }
        ForgeInput::of_recipe(self.machine, &folder).map(Some)
    }

    /// The recipe of a case, of a task's case, or of a source that was rejected for its tests.
    pub fn read(&self, name: &str) -> Result<ForgeInput> {
        let name = name.trim().to_lowercase();
        let case_name = self.gym.locate_any(&name).map_or(name, |(case_name, _)| case_name);
        let input = self.read_if_present(&case_name)?.ok_or_else(|| {
            bad_input(
                format!("the gym has no recipe for `{case_name}`"),
                "forge its source first; a case and a source that lacks tests each leave one in the gym's recipes/",
            )
        })?;
        input.completed(self.machine, &ForgeFlags::default())
    }

    /// Makes the gym's recipe say what `input` says. If that overwrites anything, the old recipe is set aside first.
    pub fn keep(&self, input: &ForgeInput) -> Result<()> {
        let name = input.case_name();
        let wanted = input.as_recipe()?;
        let update = match self.read(&name).and_then(|stored| stored.as_recipe()) {
            Ok(stored) => {
                let on_disk = Tree::read_directory(&self.gym.recipe_folder(&name), |_| false)?;
                let Some(update) = plan_update(&on_disk, &stored, &wanted) else { return Ok(()) };
                update
            }
            // There is no recipe yet, or one that cannot be read.
            Err(_) => Update { files: wanted, overwrites: true },
        };
        if update.overwrites
            && let Some(place) = self.gym.set_recipe_aside(&name)?
        {
            progress::step(format!("the earlier recipe is now in {}", place.display()));
        }
        self.gym.save_recipe(&name, &update.files)
    }
}

/// The new content of a recipe's folder.
struct Update {
    files: Tree,
    /// Whether something that the folder held is gone from `files`.
    overwrites: bool,
}

/// Changes only the files whose meaning changes, so that comments, layout and the user's own notes stay.
/// `stored` is the recipe on disk as we would write it, and so can be compared with `wanted`.
fn plan_update(on_disk: &Tree, stored: &Tree, wanted: &Tree) -> Option<Update> {
    let mut changed = stored.changed_paths(wanted);
    if changed.is_empty() {
        return None;
    }
    // `recipe.toml` names the advisory's file, which the user may have called otherwise. So the two are written together.
    if changed.contains(RECIPE) || changed.contains(ADVISORY) {
        changed.extend([RECIPE, ADVISORY]);
    }
    let files = on_disk.with_paths_from(wanted, |path| changed.contains(path));
    // The background is only our own note of the feed that the source came from.
    let overwrites = on_disk.files().any(|(path, file)| path != BACKGROUND && files.get(path) != Some(file));
    Some(Update { files, overwrites })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::tree_of;

    #[test]
    fn an_addition_keeps_every_byte_and_any_loss_is_noticed() {
        let on_disk = tree_of(&[(RECIPE, "# mine\nformat = 1"), ("description.md", "Dots."), ("notes.txt", "todo")]);
        let stored = tree_of(&[(RECIPE, "format = 1"), ("description.md", "Dots.\n")]);
        assert!(plan_update(&on_disk, &stored, &stored).is_none());

        let suite = tree_of(&[("suite/test_a.py", "assert 1")]);
        let added = plan_update(&on_disk, &stored, &stored.clone().overlaid_with(&suite)).unwrap();
        assert_eq!((added.files, added.overwrites), (on_disk.clone().overlaid_with(&suite), false));

        for wanted in
            [tree_of(&[(RECIPE, "format = 1")]), stored.clone().overlaid_with(&tree_of(&[(RECIPE, "name = 'a'")]))]
        {
            let update = plan_update(&on_disk, &stored, &wanted).unwrap();
            assert!(update.overwrites && update.files.has("notes.txt"));
        }
    }
}
