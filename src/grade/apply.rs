//! Applies a solver's patch. Only its changes to the project's source enter the graded tree; the rest is discarded.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::lab::TestEnvironment;
use crate::project::Project;
use crate::record::Discarded;
use crate::text::pattern;
use crate::tree::{self, Mode, Tree, patch};

/// What became of a patch.
pub struct AppliedPatch {
    /// The patched tree, or why the patch is invalid.
    pub tree: Result<Tree, String>,
    pub discarded: Vec<Discarded>,
}

/// Applies `patch` to `start`. An error is a failure on our side.
pub fn apply_patch(
    project: &Project,
    environment: &TestEnvironment,
    start: &Tree,
    patch: &[u8],
) -> Result<AppliedPatch> {
    let mut applier = Applier { project, environment, discarded: BTreeMap::new() };
    let tree = match applier.readable_sections(patch, start) {
        Ok(sections) => {
            let patched = environment.machine.toolchain.git()?.apply(start, &sections)?;
            patched.and_then(|patched| applier.with_source_changes_only(start, &patched))
        }
        Err(why) => Err(why),
    };
    let discarded = applier.discarded.into_iter().map(|(path, why)| Discarded { path, why: why.to_owned() }).collect();
    Ok(AppliedPatch { tree, discarded })
}

struct Applier<'a> {
    project: &'a Project,
    environment: &'a TestEnvironment<'a>,
    /// The paths whose changes are left out, each with the reason.
    discarded: BTreeMap<String, &'static str>,
}

impl Applier<'_> {
    /// Notes the path as discarded, if a patch may not change it.
    fn discard_if_forbidden(&mut self, path: &str) {
        let Project { language, layout, .. } = self.project;
        let reason = if tree::is_repository_data(path) {
            Some("version control data")
        } else if language.is_ignored(path) || is_left_over(path, self.project) {
            Some("build litter")
        } else if layout.is_built(path) {
            Some("compiled output")
        } else {
            language.reason_to_refuse(path, layout, &self.environment.image)
        };
        if let Some(reason) = reason {
            self.discarded.insert(path.to_owned(), reason);
        }
    }

    /// The sections of the patch that are worth applying, or why it is invalid.
    fn readable_sections(&mut self, patch: &[u8], start: &Tree) -> Result<Vec<patch::Section>, String> {
        let mut sections = patch::split_for_tree(patch, start).map_err(|unreadable| unreadable.to_string())?;
        for path in sections.iter().flat_map(|section| &section.paths) {
            self.discard_if_forbidden(path);
        }
        sections.retain(|section| section.paths.iter().any(|path| !self.discarded.contains_key(path)));
        patch::check_size(&sections).map_err(|too_large| too_large.to_string())?;
        if let Some(section) = sections.iter().find(|section| section.lacks_content) {
            return Err(format!(
                "the patch changes the binary file {} without saying how; make it with `git diff --binary`",
                section.paths[0]
            ));
        }
        Ok(sections)
    }

    /// `start` with those changes of `patched` that are allowed, or why the patch is invalid.
    fn with_source_changes_only(&mut self, start: &Tree, patched: &Tree) -> Result<Tree, String> {
        // The paths are checked again by what changed, since a rename has two ends, and git may read a name
        // otherwise than we do.
        let changed_paths = start.changed_paths(patched);
        for path in &changed_paths {
            self.discard_if_forbidden(path);
        }
        let with_edited_tests = start.with_paths_from(patched, |path| !self.discarded.contains_key(path));
        // Tests inside source files are restored twice. Whatever a patch leaves dangling at a file's end becomes part of
        // the tests that the first pass puts there, and the second pass removes it.
        let restored_once = self.project.with_tests_of(with_edited_tests.clone(), start);
        let tree = self.project.with_tests_of(restored_once, start);

        for path in changed_paths.iter().filter(|path| !self.discarded.contains_key(**path)) {
            if tree.get(path).is_some_and(|file| file.mode == Mode::Link && link_leaves_tree(path, &file.text())) {
                return Err(format!("the patch reaches outside the tree: {path} is a link that leaves it"));
            }
        }
        for path in with_edited_tests.changed_paths(&tree) {
            self.discarded.insert(path.to_owned(), "the tests inside it; the rest counts");
        }
        Ok(tree)
    }
}

/// Whether a path is that of a new log, core dump or editor's copy, which a solver can leave in any folder.
fn is_left_over(path: &str, project: &Project) -> bool {
    let is_projects_own = project.vulnerable.has(path) || project.upstream_fixed.has(path);
    !is_projects_own && pattern!(r"(\.(log|orig|rej|bak|tmp|swp)|~|(^|/)(nohup\.out|core(\.\d+)?))$").is_match(path)
}

/// Every `..` in the target counts against the link's depth, wherever it stands, since the folders on the way may
/// be links too.
fn link_leaves_tree(link_path: &str, target: &str) -> bool {
    let steps_up = target.split('/').filter(|part| *part == "..").count();
    target.starts_with('/') || steps_up >= link_path.split('/').count()
}
