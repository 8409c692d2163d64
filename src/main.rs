//! The `auraforge` program. All of its code is in the library, which starts at `lib.rs`.

use include_dir::{Dir, include_dir};

/// The recipes are embedded here, so that changing one does not build the library again. The compiler cannot tell when
/// the folder gains a file, but a lock or the gym's version then changes too.
static RECIPES: Dir = include_dir!("$CARGO_MANIFEST_DIR/recipes");

fn main() -> std::process::ExitCode {
    auraforge::run_command_line(&RECIPES)
}
