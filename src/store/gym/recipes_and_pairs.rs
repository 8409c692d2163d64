//! Stores a gym's recipes and review pairs. To the gym, each is just a folder of files.

use std::path::PathBuf;

use anyhow::Result;

use super::root::Gym;
use crate::store::files;
use crate::tree::Tree;

impl Gym {
    /// The folder of the recipe that a case was forged from, or would be if it had a suite.
    pub fn recipe_folder(&self, name: &str) -> PathBuf {
        self.root.join("recipes").join(name)
    }

    pub fn save_recipe(&self, name: &str, recipe: &Tree) -> Result<()> {
        self.save_folder("recipes", name, recipe)
    }

    /// Moves a recipe, if there is one, to `replaced/`, where nothing overwrites it. Returns its new path.
    pub fn set_recipe_aside(&self, name: &str) -> Result<Option<PathBuf>> {
        let recipe = self.recipe_folder(name);
        if !recipe.exists() {
            return Ok(None);
        }
        let replaced = self.root.join("replaced");
        let destination = files::first_unused_path(|number| replaced.join(format!("{name}-{number}")));
        files::create_folder(&replaced)?;
        files::replace_folder(&recipe, &destination)?;
        Ok(Some(destination))
    }

    pub fn pair_folder(&self, name: &str) -> PathBuf {
        self.root.join("reviews").join(name)
    }

    /// The names of the review pairs that are stored, rather than constructed from a case.
    pub fn pair_names(&self) -> Result<Vec<String>> {
        self.folder_names_in("reviews")
    }

    pub fn save_pair(&self, name: &str, pair: &Tree) -> Result<()> {
        self.save_folder("reviews", name, pair)
    }

    /// The folder of the criteria by which review findings are judged.
    pub fn criteria_folder(&self) -> PathBuf {
        self.root.join("criteria")
    }

    /// Creates or replaces the folder `SUBFOLDER/NAME` atomically.
    fn save_folder(&self, subfolder: &str, name: &str, content: &Tree) -> Result<()> {
        let _write_lock = self.lock_for_writing()?;
        let parent = self.root.join(subfolder);
        let unfinished = parent.join(format!("{}{name}", files::UNFINISHED_PREFIX));
        content.write_directory(&unfinished)?;
        files::replace_folder(&unfinished, &parent.join(name))?;
        files::remove(&unfinished)
    }
}
