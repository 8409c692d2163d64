//! Builds a project's own modules in C or Cython, where its tests cannot do without them.

use super::layout::{is_auxiliary, is_native};
use super::system_needs::COMPILERS;
use crate::record::EnvironmentRecipe;
use crate::text::pattern;
use crate::tree::Tree;

/// Every patch to native code waits for this build, and optimising would take most of its time.
const BUILD_COMMAND: &str = "CFLAGS='-O0 -g0' python setup.py build_ext --inplace";

/// Whether a fix changes C or Cython, and no Python but tests and scripts. Without a build it would change nothing.
pub fn is_fix_only_native(vulnerable: &Tree, fixed: &Tree) -> bool {
    let mut changed = Vec::from_iter(vulnerable.changed_paths(fixed));
    changed.retain(|path| !path.split('/').any(is_auxiliary));
    changed.iter().any(|path| is_native(path)) && !changed.iter().any(|path| path.ends_with(".py"))
}

/// Adds a build and its tools to a recipe that has none, if setuptools would build any such module for the tree.
pub fn add_build(recipe: &mut EnvironmentRecipe, tree: &Tree) {
    let setup_script = tree.text("setup.py").unwrap_or_default();
    if recipe.build.is_some() || !pattern!(r"\b(ext_modules|cffi_modules)\b").is_match(&setup_script) {
        return;
    }
    recipe.build = Some(BUILD_COMMAND.to_owned());
    recipe.system_packages.extend(COMPILERS.map(str::to_owned));
    let names_cython = recipe.packages.iter().any(|line| line.to_lowercase().starts_with("cython"));
    let declares_cython = tree.text("pyproject.toml").unwrap_or_default().to_lowercase().contains("cython");
    if !names_cython && !declares_cython && tree.paths().any(|path| path.ends_with(".pyx")) {
        recipe.packages.push("cython".to_owned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::tree_of;

    #[test]
    fn only_a_project_with_extension_modules_gets_a_build() {
        let recipe_for = |files: &[(&str, &str)]| {
            let mut recipe = EnvironmentRecipe::default();
            add_build(&mut recipe, &tree_of(files));
            recipe
        };
        assert_eq!(recipe_for(&[("setup.py", "setup(name='a')")]).build, None);
        let with_cython = recipe_for(&[("setup.py", "setup(ext_modules=cythonize('a.pyx'))"), ("a.pyx", "")]);
        assert_eq!(with_cython.build.as_deref(), Some(BUILD_COMMAND));
        assert_eq!(with_cython.packages, ["cython"]);
    }
}
