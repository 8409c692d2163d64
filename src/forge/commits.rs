//! Tells a fix from the other commits that a record links. The one that brought the flaw in makes tests pass too.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::language;
use crate::machine::Machine;
use crate::record::{Basis, Reason, Rejection, Route};
use crate::source::{Source, git};
use crate::tree::{Tree, file_name};

pub fn check(machine: &Machine, source: &Source, routes: &[Route]) -> Result<()> {
    let Source::Commit { repository, revision } = source else { return Ok(()) };
    let rejected = |detail: String| {
        Err(Rejection::new(Reason::NotTheFix, detail, "if it is the fix after all, forge it by itself").into())
    };
    // What cannot be fetched says nothing, and fails where it is tried itself.
    let others = routes
        .iter()
        .filter(|route| route.basis < Basis::Backport)
        .filter_map(|route| Source::parse(&route.source).ok()?);
    let others: Vec<Source> = others.filter_map(|other| other.pinned(machine).ok()).collect();
    let Ok(own) = source.fetch(machine) else { return Ok(()) };
    let Some(language) = language::of_fix(&own.vulnerable, &own.upstream_fixed) else { return Ok(()) };
    let is_source = |path: &str| {
        language.is_code(path)
            && own
                .upstream_fixed
                .get(path)
                .is_some_and(|file| language.embeds_tests() || !language.is_test_file(path, file.bytes()))
    };
    for other in others {
        match &other {
            Source::Commit { repository: theirs, revision: later } if theirs == repository && later != revision => {
                if let Some(path) =
                    git::changed_again(machine, repository, revision, later)?.into_iter().find(|path| is_source(path))
                {
                    return rejected(format!(
                        "{later:.12}, which the record also links, comes after it and changes {path} again"
                    ));
                }
            }
            Source::Releases { old, .. } => {
                let changed = own
                    .upstream_fixed
                    .filtered(|path| own.vulnerable.get(path) != own.upstream_fixed.get(path) && is_source(path));
                if other
                    .fetch(machine)
                    .is_ok_and(|releases| is_already_in(&own.vulnerable, &changed, &releases.vulnerable))
                {
                    return rejected(format!("release {old}, which is affected, already has what it adds"));
                }
            }
            Source::Commit { .. } => {}
        }
    }
    Ok(())
}

fn lines(tree: &Tree, name: &str) -> BTreeSet<String> {
    let namesakes = tree.files().filter(|(path, _)| file_name(path) == name);
    namesakes.flat_map(|(_, file)| file.text().lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>()).collect()
}

/// Whether a release holds nearly all the lines that a commit adds. Releases move files, so they are found by name.
fn is_already_in(before: &Tree, changed: &Tree, release: &Tree) -> bool {
    let (mut added, mut present) = (0, 0);
    for name in changed.paths().map(file_name).collect::<BTreeSet<_>>() {
        let (old, released) = (lines(before, name), lines(release, name));
        for line in lines(changed, name).difference(&old).filter(|line| line.len() >= 8) {
            added += 1;
            present += usize::from(released.contains(line));
        }
    }
    added > 0 && present * 5 >= added * 4
}
