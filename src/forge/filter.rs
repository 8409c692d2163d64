//! Applies the filters that need the fix itself.

use std::collections::BTreeSet;

use jiff::civil::Date;

use crate::record::{Filters, Reason, Rejection};
use crate::text::{count, some_of};
use crate::tree::Tree;

fn check(passes: bool, reason: Reason, detail: impl FnOnce() -> String) -> Result<(), Rejection> {
    if passes {
        Ok(())
    } else {
        Err(Rejection::new(reason, detail(), "mine again without that filter, or forge the source by itself"))
    }
}

pub fn by_origin(filters: &Filters, language: &str, date: Date) -> Result<(), Rejection> {
    let is_wanted = filters.languages.is_empty() || filters.languages.iter().any(|wanted| wanted == language);
    check(is_wanted, Reason::NotSelected, || format!("the fix is in {language}"))?;
    let since = filters.fixed_since.get(language).or(filters.fixed_since.get(Filters::ALL_LANGUAGES));
    check(since.is_none_or(|since| date >= *since), Reason::FixTooOld, || format!("the fix is of {date}"))
}

pub fn by_runtime(filters: &Filters, language: &str, version: &str) -> Result<(), Rejection> {
    let numbers = |version: &str| version.split('.').map(|part| part.parse().unwrap_or(0)).collect::<Vec<u32>>();
    let is_new_enough = filters.min_runtime.get(language).is_none_or(|least| numbers(version) >= numbers(least));
    check(is_new_enough, Reason::RuntimeTooOld, || format!("its runtime is {version}"))
}

/// `fixed` is the vulnerable tree with the fix's source changes, and `whole` with all that counts as the same change.
pub fn by_size(filters: &Filters, vulnerable: &Tree, fixed: &Tree, whole: &Tree) -> Result<(), Rejection> {
    let moved: BTreeSet<&str> =
        vulnerable.changed_paths(whole).into_iter().filter(|path| vulnerable.has(path) != whole.has(path)).collect();
    check(!filters.only_edits || moved.is_empty(), Reason::FilesAddedOrRemoved, || {
        format!("it adds or removes {}", some_of(&moved, 3))
    })?;
    let paths = vulnerable.changed_paths(fixed);
    let is_few = filters.max_files.is_none_or(|most| paths.len() <= most);
    check(is_few, Reason::FixTooLarge, || format!("it changes {}", count(paths.len(), "source file")))?;
    let Some(most) = filters.max_lines else { return Ok(()) };
    let changed_lines = |path: &&str| {
        let [old, new] = [vulnerable, fixed].map(|tree| tree.text(path).unwrap_or_default().into_owned());
        similar::TextDiff::from_lines(&old, &new)
            .iter_all_changes()
            .filter(|line| line.tag() != similar::ChangeTag::Equal)
            .count()
    };
    let lines: usize = paths.iter().map(changed_lines).sum();
    check(lines <= most, Reason::FixTooLarge, || format!("it changes {} of source", count(lines, "line")))
}
