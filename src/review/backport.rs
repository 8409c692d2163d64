//! Carries a case's fix back to an older tree. These are only candidates: the tests say whether one is a repair.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::grade::OpenCase;
use crate::language::{Language, Segment, SegmentKind};
use crate::tree::{self, File, Tree};

/// From the least invasive: a merge that the fix's lines win, one that keeps both sides, and whole definitions.
pub fn repairs(OpenCase { project, environment, reference, .. }: &OpenCase, old: &Tree) -> Result<Vec<Tree>> {
    let mut repairs = Vec::new();
    for favour in [Some("--theirs"), Some("--union"), None] {
        let mut repaired = old.clone();
        for path in project.vulnerable.changed_paths(reference) {
            let then = place_of(path, old);
            match (then.and_then(|then| old.get(then)), project.vulnerable.get(path), reference.get(path)) {
                (Some(own), Some(base), Some(fixed)) => {
                    let versions = [own, base, fixed].map(File::bytes);
                    let carried = match favour {
                        Some(favour) => environment.machine.toolchain.git()?.merge(versions, favour)?,
                        None => transplant(project.language, path, versions),
                    };
                    carried.into_iter().for_each(|bytes| repaired.write(then.unwrap_or(path), bytes));
                }
                (None, None, added) => repaired.set(path, added.cloned()),
                _ => {}
            }
        }
        repairs.extend((repaired != *old && !repairs.contains(&repaired)).then_some(repaired));
    }
    Ok(repairs)
}

/// Where a file was in an older tree: in its place, or as the one file of its name.
fn place_of<'t>(path: &'t str, old: &'t Tree) -> Option<&'t str> {
    let mut namesakes = old.paths().filter(|other| tree::file_name(other) == tree::file_name(path));
    if old.has(path) { Some(path) } else { namesakes.next().filter(|_| namesakes.next().is_none()) }
}

/// The old file with the definitions that the fix changed as they are once fixed, and whatever those need that it lacks.
fn transplant(language: &dyn Language, path: &str, [old, base, fixed]: [&[u8]; 3]) -> Option<Vec<u8>> {
    let (own, before, after) =
        (language.segments(path, old)?, language.segments(path, base)?, language.segments(path, fixed)?);
    let with_key = |segments: &[Segment], key: &str| segments.iter().position(|segment| segment.key == key);
    let is_changed = |segment: &&Segment| {
        with_key(&before, &segment.key).is_some_and(|index| before[index].behaviour != segment.behaviour)
    };
    let mut pending: Vec<&Segment> =
        after.iter().filter(is_changed).filter(|segment| with_key(&own, &segment.key).is_some()).collect();
    let (known, mut taken): (BTreeSet<&String>, _) =
        (own.iter().flat_map(|segment| &segment.defines).collect(), BTreeSet::new());
    while let Some(segment) = pending.pop() {
        if taken.insert(&segment.key) {
            let is_needed =
                |other: &&Segment| other.defines.iter().any(|name| segment.mentions(name) && !known.contains(name));
            pending.extend(after.iter().filter(is_needed).filter(|other| other.kind != SegmentKind::Header));
        }
    }
    let mut pieces: Vec<Vec<u8>> = own.iter().map(|segment| old[segment.range.clone()].to_vec()).collect();
    for (index, segment) in after.iter().enumerate().filter(|(_, segment)| taken.contains(&segment.key)) {
        let text = &fixed[segment.range.clone()];
        match with_key(&own, &segment.key) {
            Some(place) => pieces[place] = text.to_vec(),
            None => {
                // After the nearest neighbour that the old file has too, and never between a class and its members.
                let neighbours = after[..index]
                    .iter()
                    .rev()
                    .filter(|other| other.parent == segment.parent && other.kind != SegmentKind::Header);
                let place = neighbours.filter_map(|other| with_key(&own, &other.key)).next();
                let place = place.or_else(|| with_key(&own, segment.parent.as_deref()?)).unwrap_or(0);
                pieces.get_mut(place)?.extend(text);
            }
        }
    }
    Some(pieces.concat())
}
