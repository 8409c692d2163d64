//! Carries a case's fix back to an older tree. The results are only candidates: the tests say whether one is a repair.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::grade::OpenCase;
use crate::language::{Language, Segment, SegmentKind};
use crate::tree::{self, Tree};

#[derive(Clone, Copy)]
enum Strategy {
    /// A three-way merge in which the fix's lines win a conflict.
    MergePreferringFix,
    /// A three-way merge that keeps both sides of a conflict.
    MergeKeepingBoth,
    /// Replaces whole definitions by their fixed versions.
    ReplaceDefinitions,
}

/// One file in the older tree, in the case's vulnerable tree, and in its reference.
struct FileVersions<'a> {
    old: &'a [u8],
    vulnerable: &'a [u8],
    fixed: &'a [u8],
}

/// The distinct trees that the strategies make of `old`, from the least invasive to the most.
pub fn candidate_repairs(case: &OpenCase, old: &Tree) -> Result<Vec<Tree>> {
    let mut candidates = Vec::new();
    for strategy in [Strategy::MergePreferringFix, Strategy::MergeKeepingBoth, Strategy::ReplaceDefinitions] {
        let candidate = backport_tree(case, old, strategy)?;
        if candidate != *old && !candidates.contains(&candidate) {
            candidates.push(candidate);
        }
    }
    Ok(candidates)
}

fn backport_tree(case: &OpenCase, old: &Tree, strategy: Strategy) -> Result<Tree> {
    let vulnerable = &case.project.vulnerable;
    let mut repaired = old.clone();
    for path in vulnerable.changed_paths(&case.reference) {
        let Some(old_path) = path_in_old_tree(path, old) else {
            let is_added_by_fix = !vulnerable.has(path);
            if is_added_by_fix {
                repaired.set(path, case.reference.get(path).cloned());
            }
            continue;
        };
        if let Some(old_file) = old.get(old_path)
            && let Some(vulnerable_file) = vulnerable.get(path)
            && let Some(fixed_file) = case.reference.get(path)
        {
            let versions =
                FileVersions { old: old_file.bytes(), vulnerable: vulnerable_file.bytes(), fixed: fixed_file.bytes() };
            if let Some(bytes) = backport_file(case, path, &versions, strategy)? {
                repaired.write(old_path, bytes);
            }
        }
    }
    Ok(repaired)
}

/// Where a file was in an older tree: at the same path, or else as the only file of its name.
fn path_in_old_tree<'t>(path: &'t str, old: &'t Tree) -> Option<&'t str> {
    if old.has(path) {
        return Some(path);
    }
    let same_name: Vec<&str> = old.paths().filter(|other| tree::file_name(other) == tree::file_name(path)).collect();
    match same_name[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// Returns `None` if the strategy does not work on this file.
fn backport_file(case: &OpenCase, path: &str, file: &FileVersions, strategy: Strategy) -> Result<Option<Vec<u8>>> {
    let conflict_option = match strategy {
        Strategy::MergePreferringFix => "--theirs",
        Strategy::MergeKeepingBoth => "--union",
        Strategy::ReplaceDefinitions => return Ok(replace_definitions(case.project.language, path, file)),
    };
    case.environment.machine.toolchain.git()?.merge([file.old, file.vulnerable, file.fixed], conflict_option)
}

/// The old file with the fixed version of each definition that the fix changed, and whatever those need that it lacks.
fn replace_definitions(language: &dyn Language, path: &str, file: &FileVersions) -> Option<Vec<u8>> {
    let old = language.segments(path, file.old)?;
    let vulnerable = language.segments(path, file.vulnerable)?;
    let fixed = language.segments(path, file.fixed)?;
    let keys_to_copy = keys_to_copy(&old, &vulnerable, &fixed);

    let mut pieces: Vec<Vec<u8>> = old.iter().map(|segment| file.old[segment.range.clone()].to_vec()).collect();
    for (index, segment) in fixed.iter().enumerate() {
        if !keys_to_copy.contains(segment.key.as_str()) {
            continue;
        }
        let text = &file.fixed[segment.range.clone()];
        match position_of(&old, &segment.key) {
            Some(position) => pieces[position] = text.to_vec(),
            None => pieces.get_mut(position_to_insert_after(segment, &fixed[..index], &old))?.extend(text),
        }
    }
    Some(pieces.concat())
}

/// The keys of the old file's definitions that the fix changed, and of all that these use and the old file lacks.
fn keys_to_copy<'a>(old: &[Segment], vulnerable: &[Segment], fixed: &'a [Segment]) -> BTreeSet<&'a str> {
    let mut pending = Vec::new();
    for segment in fixed {
        let before_fix = vulnerable.iter().find(|other| other.key == segment.key);
        let is_changed = before_fix.is_some_and(|before| before.behaviour_hash != segment.behaviour_hash);
        if is_changed && position_of(old, &segment.key).is_some() {
            pending.push(segment);
        }
    }

    let old_names: BTreeSet<&String> = old.iter().flat_map(|segment| &segment.defines).collect();
    let mut keys = BTreeSet::new();
    while let Some(segment) = pending.pop() {
        if !keys.insert(segment.key.as_str()) {
            continue;
        }
        for other in fixed {
            let is_needed = other.defines.iter().any(|name| segment.mentions(name) && !old_names.contains(name));
            if is_needed && other.kind != SegmentKind::Header {
                pending.push(other);
            }
        }
    }
    keys
}

/// The old segment that a new one goes after: its nearest preceding sibling that the old file has too, or else its
/// parent. Headers do not count as siblings, so that nothing comes between a class and its members.
fn position_to_insert_after(segment: &Segment, preceding: &[Segment], old: &[Segment]) -> usize {
    for other in preceding.iter().rev() {
        if other.parent == segment.parent
            && other.kind != SegmentKind::Header
            && let Some(position) = position_of(old, &other.key)
        {
            return position;
        }
    }
    segment.parent.as_deref().and_then(|parent| position_of(old, parent)).unwrap_or(0)
}

fn position_of(segments: &[Segment], key: &str) -> Option<usize> {
    segments.iter().position(|segment| segment.key == key)
}
