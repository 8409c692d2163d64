//! Applies the mining filters that can only be decided once the fix has been fetched.

use jiff::civil::Date;
use similar::{ChangeTag, TextDiff};

use crate::record::{Filters, Rejection, RejectionReason};
use crate::text::{count, some_of};
use crate::tree::Tree;

/// Rejects a fix in a language that was not selected, or one that is too old.
pub fn by_origin(filters: &Filters, language: &str, date: Date) -> Result<(), Rejection> {
    if !filters.languages.is_empty() && !filters.languages.iter().any(|selected| selected == language) {
        return Err(filtered_out(RejectionReason::NotSelected, format!("the fix is in {language}")));
    }
    let earliest = filters.fixed_since.get(language).or(filters.fixed_since.get(Filters::ALL_LANGUAGES));
    if earliest.is_some_and(|earliest| date < *earliest) {
        return Err(filtered_out(RejectionReason::FixTooOld, format!("the fix is of {date}")));
    }
    Ok(())
}

/// Rejects a fix whose project needs too old a version of its language's runtime.
pub fn by_runtime(filters: &Filters, language: &str, version: &str) -> Result<(), Rejection> {
    if let Some(minimum) = filters.min_runtime.get(language)
        && version_numbers(version) < version_numbers(minimum)
    {
        return Err(filtered_out(RejectionReason::RuntimeTooOld, format!("its runtime is {version}")));
    }
    Ok(())
}

/// Rejects a fix that adds or removes files, or changes too many files or lines.
///
/// `fixed` is the vulnerable tree with the fix's source changes. `whole_change` also has all else that counts as part
/// of the same change, and is only searched for added and removed files.
pub fn by_size(filters: &Filters, vulnerable: &Tree, fixed: &Tree, whole_change: &Tree) -> Result<(), Rejection> {
    if filters.only_edits {
        let mut added_or_removed = vulnerable.changed_paths(whole_change);
        added_or_removed.retain(|path| vulnerable.has(path) != whole_change.has(path));
        if !added_or_removed.is_empty() {
            let detail = format!("it adds or removes {}", some_of(added_or_removed, 3));
            return Err(filtered_out(RejectionReason::FilesAddedOrRemoved, detail));
        }
    }
    let paths = vulnerable.changed_paths(fixed);
    if filters.max_files.is_some_and(|max_files| paths.len() > max_files) {
        return Err(filtered_out(
            RejectionReason::FixTooLarge,
            format!("it changes {}", count(paths.len(), "source file")),
        ));
    }
    if let Some(max_lines) = filters.max_lines {
        let lines: usize = paths.iter().map(|path| count_changed_lines(vulnerable, fixed, path)).sum();
        if lines > max_lines {
            return Err(filtered_out(
                RejectionReason::FixTooLarge,
                format!("it changes {} of source", count(lines, "line")),
            ));
        }
    }
    Ok(())
}

fn filtered_out(reason: RejectionReason, detail: String) -> Rejection {
    Rejection::new(reason, detail, "mine again without that filter, or forge the source by itself")
}

fn version_numbers(version: &str) -> Vec<u32> {
    version.split('.').map(|part| part.parse().unwrap_or(0)).collect()
}

/// The lines added to a file plus those removed from it.
fn count_changed_lines(old: &Tree, new: &Tree, path: &str) -> usize {
    let old_text = old.text(path).unwrap_or_default().into_owned();
    let new_text = new.text(path).unwrap_or_default().into_owned();
    let diff = TextDiff::from_lines(&old_text, &new_text);
    diff.iter_all_changes().filter(|line| line.tag() != ChangeTag::Equal).count()
}
