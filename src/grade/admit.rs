//! Decides what of a patch crosses into the graded tree: changes to the project's source, and nothing else.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Rig;
use crate::record::Discarded;
use crate::tree::{self, Mode, Tree, patch};

pub struct Admitted {
    /// The patched tree, or why the patch is invalid.
    pub tree: Result<Tree, String>,
    pub discarded: Vec<Discarded>,
}

impl Rig<'_> {
    pub fn admit(&self, start: &Tree, patch: &[u8]) -> Result<Admitted> {
        let mut discarded = BTreeMap::new();
        let tree = self.patched(start, patch, &mut discarded)?;
        Ok(Admitted {
            tree,
            discarded: discarded.into_iter().map(|(path, why)| Discarded { path, why: why.to_owned() }).collect(),
        })
    }

    fn refusal(&self, path: &str) -> Option<&'static str> {
        if tree::is_repository_data(path) {
            Some("version control data")
        } else if self.language.is_litter(path) {
            Some("build litter")
        } else if self.layout.is_built(path) {
            Some("compiled output")
        } else {
            self.language.refusal(path, &self.layout, &self.image)
        }
    }

    fn patched(
        &self,
        start: &Tree,
        patch: &[u8],
        discarded: &mut BTreeMap<String, &'static str>,
    ) -> Result<Result<Tree, String>> {
        let mut sections = match patch::split(patch) {
            Ok(sections) => sections,
            Err(unreadable) => return Ok(Err(unreadable.to_string())),
        };
        let named = sections.iter().flat_map(|section| &section.paths);
        discarded.extend(named.filter_map(|path| Some((path.clone(), self.refusal(path)?))));
        sections.retain(|section| section.paths.iter().any(|path| !discarded.contains_key(path)));
        if let Err(too_many) = patch::check_size(&sections) {
            return Ok(Err(too_many.to_string()));
        }
        if let Some(section) = sections.iter().find(|section| section.lacks_content) {
            return Ok(Err(format!(
                "the patch changes the binary file {} without saying how; make it with `git diff --binary`",
                section.paths[0]
            )));
        }
        let patched = match self.machine.toolchain.git()?.apply(start, &sections)? {
            Ok(patched) => patched,
            Err(conflict) => return Ok(Err(conflict)),
        };
        // Judged again by what happened, since a rename has two ends and git may read a name otherwise than we do.
        let changed = start.changed_paths(&patched);
        discarded.extend(changed.iter().filter_map(|path| Some((path.to_string(), self.refusal(path)?))));
        let with_own_tests = start.taking(&patched, |path| !discarded.contains_key(path));
        // Twice, since what a patch leaves dangling at a file's end becomes part of the tests that are put back there.
        let admitted = self.with_tests_of(self.with_tests_of(with_own_tests.clone(), start), start);
        let leaves_the_tree = |path: &&&str| {
            let link = admitted.get(path).filter(|file| file.mode == Mode::Link && !discarded.contains_key(**path));
            // Every `..` counts against the depth, wherever it stands.
            link.is_some_and(|link| {
                link.text().starts_with('/')
                    || link.text().split('/').filter(|part| *part == "..").count() >= path.split('/').count()
            })
        };
        if let Some(path) = changed.iter().find(leaves_the_tree) {
            return Ok(Err(format!("the patch reaches outside the tree: {path} is a link that leaves it")));
        }
        let edited = with_own_tests.changed_paths(&admitted).into_iter();
        discarded.extend(edited.map(|path| (path.to_owned(), "the tests inside it; the rest counts")));
        Ok(Ok(admitted))
    }
}
