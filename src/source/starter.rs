//! The recipes that come with the program.

use anyhow::Result;
use include_dir::{Dir, include_dir};

use super::recipe::Order;
use crate::error::bad_input;
use crate::machine::Machine;
use crate::text::some_of;

pub const STARTER: &str = "starter";
static RECIPES: Dir = include_dir!("$CARGO_MANIFEST_DIR/recipes");

/// Each as `forge` takes it.
pub fn sources() -> impl Iterator<Item = String> {
    RECIPES.dirs().map(|recipe| format!("{STARTER}:{}", recipe.path().display()))
}

/// `None` if the argument names no starter recipe, and does not look as if it meant to.
pub fn order(machine: &Machine, argument: &str) -> Result<Option<Order>> {
    let Some(name) = argument.strip_prefix(STARTER).and_then(|rest| rest.strip_prefix(':')) else { return Ok(None) };
    let unknown = || {
        bad_input(format!("there is no starter case `{name}`"), format!("there are {}", some_of(sources(), usize::MAX)))
    };
    let recipe =
        RECIPES.dirs().find(|recipe| recipe.path().as_os_str().eq_ignore_ascii_case(name)).ok_or_else(unknown)?;
    let scratch = machine.cache.scratch()?;
    let folder = scratch.path().join(recipe.path());
    std::fs::create_dir(&folder).and_then(|()| recipe.extract(scratch.path()))?;
    Order::of_recipe(machine, &folder).map(Some)
}
