//! Tells a fix from the other commits that a record links. The one that brought the flaw in makes tests pass too.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::error::is_bad_input;
use crate::language::{self, Language};
use crate::machine::Machine;
use crate::record::{Reason, Rejection, Route};
use crate::source::{Fetched, Source, git};
use crate::tree::{Tree, file_name};

pub fn check(machine: &Machine, source: &Source, routes: &[Route]) -> Result<()> {
    let Source::Commit { repository, revision } = source else { return Ok(()) };
    let rejected = |detail: String| {
        Err(Rejection::new(Reason::NotTheFix, detail, "if it is the fix after all, forge it by itself").into())
    };
    let (mut affected, mut siblings) = (Vec::new(), Vec::new());
    for route in routes {
        match Source::parse(&route.source)? {
            Some(releases @ Source::Releases { .. }) => {
                affected.extend(
                    if_there(releases.pinned(machine).and_then(|pair| pair.fetch(machine)))?
                        .map(|pair| pair.vulnerable),
                );
            }
            Some(Source::Commit { repository: theirs, revision: other })
                if route.basis.is_stated() && theirs == *repository =>
            {
                if let Some(Source::Commit { revision: other, .. }) =
                    if_there(Source::Commit { repository: theirs, revision: other }.pinned(machine))?
                {
                    siblings.extend((other != *revision).then_some(other));
                }
            }
            _ => {}
        }
    }
    if affected.is_empty() && siblings.is_empty() {
        return Ok(());
    }
    let changed_source = |revision: &String| -> Result<(Tree, Tree)> {
        let Fetched { vulnerable, upstream_fixed: fixed, .. } =
            Source::Commit { repository: repository.clone(), revision: revision.clone() }.fetch(machine)?;
        let language = language::of_fix(&vulnerable, &fixed);
        let changed = fixed.files().filter(|(path, file)| {
            let is_source = |language: &dyn Language| {
                language.is_code(path) && (language.embeds_tests() || !language.is_test_file(path, file.bytes()))
            };
            vulnerable.get(path) != Some(*file) && language.is_some_and(is_source)
        });
        let changed = changed.map(|(path, file)| (path.to_owned(), file.clone())).collect();
        Ok((vulnerable, changed))
    };
    let is_released =
        |(before, changed): &(Tree, Tree)| affected.iter().any(|release| is_already_in(before, changed, release));
    let own = changed_source(revision)?;
    if is_released(&own) {
        return rejected("an affected release already has what it adds".to_owned());
    }
    for other in &siblings {
        let shared = |earlier, later| {
            Ok::<_, anyhow::Error>(
                git::changed_again(machine, repository, earlier, later)?.into_iter().find(|path| own.1.has(path)),
            )
        };
        if let Some(path) = shared(revision, other)? {
            return rejected(format!(
                "{other:.12}, which the record also links, comes after it and changes {path} again"
            ));
        }
        // Unless that one brought the flaw, it may have been the fix, and this only mends what it broke.
        if let Some(path) = shared(other, revision)?
            && !is_released(&changed_source(other)?)
        {
            return rejected(format!(
                "{other:.12}, which the record also links, comes before it and changes {path} too"
            ));
        }
    }
    Ok(())
}

/// What does not exist says nothing. What could not be reached might.
fn if_there<T>(result: Result<T>) -> Result<Option<T>> {
    result
        .map(Some)
        .or_else(|error| if is_bad_input(&error) || error.is::<Rejection>() { Ok(None) } else { Err(error) })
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
