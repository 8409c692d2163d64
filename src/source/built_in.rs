//! The gyms that come with the program: `standard`, which is the folder `recipes/`, and `starter`, which is a part of it.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use include_dir::Dir;
use serde::Deserialize;
use tempfile::TempDir;

use super::recipe_folder::GYM_MANIFEST;
use crate::error::bad_input;
use crate::machine::Machine;
use crate::record::{FORMAT, GymManifest};
use crate::tree::Tree;

static RECIPES: OnceLock<&'static Dir<'static>> = OnceLock::new();

/// Takes the folder that `main.rs` embeds.
pub fn set_recipes(recipes: &'static Dir<'static>) {
    RECIPES.get_or_init(|| recipes);
}

fn recipes() -> &'static Dir<'static> {
    RECIPES.get().expect("the program sets its recipes as it starts")
}

/// The content of `presets/starter.toml`.
#[derive(Deserialize)]
pub struct Starter {
    pub version: String,
    /// Names of folders in `recipes/`.
    pub cases: Vec<String>,
}

impl Starter {
    pub fn read() -> Self {
        toml::from_str(include_str!("../../presets/starter.toml")).expect("a test reads this file too")
    }
}

/// A published gym that is built into the program. Its name stands for all of its recipes, and `NAME:CASE` for one.
#[derive(Clone, Copy)]
pub enum BuiltInGym {
    Starter,
    Standard,
}

impl BuiltInGym {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Starter, Self::Standard].into_iter().find(|gym| gym.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Starter => "starter",
            Self::Standard => "standard",
        }
    }

    /// Every recipe, as `NAME:CASE`.
    pub fn sources(self) -> Vec<String> {
        self.case_folders().iter().map(|folder| format!("{}:{}", self.name(), folder.path().display())).collect()
    }

    /// All of its files, as any published gym has them.
    pub fn files(self) -> Result<Tree> {
        let mut folders = match self {
            Self::Starter => self.case_folders(),
            Self::Standard => vec![recipes()],
        };
        let mut tree = Tree::default();
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            for file in folder.files() {
                tree.write(&file.path().to_string_lossy(), file.contents());
            }
        }
        tree.write(GYM_MANIFEST, self.manifest()?);
        Ok(tree)
    }

    fn case_folders(self) -> Vec<&'static Dir<'static>> {
        match self {
            Self::Starter => {
                let folder_named = |name| recipes().get_dir(name).expect("a test finds each of the starter's cases");
                Starter::read().cases.into_iter().map(folder_named).collect()
            }
            Self::Standard => recipes().dirs().collect(),
        }
    }

    /// The content of its `gym.toml`.
    fn manifest(self) -> Result<Vec<u8>> {
        match self {
            Self::Starter => {
                let version = Starter::read().version;
                let manifest = GymManifest { format: FORMAT, name: self.name().to_owned(), version };
                Ok(toml::to_string(&manifest)?.into_bytes())
            }
            Self::Standard => {
                Ok(recipes().get_file(GYM_MANIFEST).expect("the folder is a published gym").contents().to_vec())
            }
        }
    }
}

/// A built-in recipe on disk. The folder is removed when this is dropped.
pub struct ExtractedRecipe {
    pub folder: PathBuf,
    _scratch: TempDir,
}

/// Writes out the recipe that `starter:CASE` or `standard:CASE` stands for. `None` if the argument has neither form.
pub fn extract(machine: &Machine, argument: &str) -> Result<Option<ExtractedRecipe>> {
    let Some((gym_name, case_name)) = argument.split_once(':') else { return Ok(None) };
    let Some(gym) = BuiltInGym::named(gym_name) else { return Ok(None) };
    let folders = gym.case_folders();
    let Some(recipe) = folders.iter().find(|folder| folder.path().as_os_str().eq_ignore_ascii_case(case_name)) else {
        let hint = format!("there are {}", gym.sources().join(", "));
        return Err(bad_input(format!("there is no {gym_name} case `{case_name}`"), hint));
    };
    let scratch = machine.cache.scratch()?;
    let folder = scratch.path().join(recipe.path());
    fs_err::create_dir(&folder)?;
    recipe.extract(scratch.path())?;
    fs_err::write(scratch.path().join(GYM_MANIFEST), gym.manifest()?)?;
    Ok(Some(ExtractedRecipe { folder, _scratch: scratch }))
}
