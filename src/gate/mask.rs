//! Takes the feature out: every definition that the fix touches, and the helpers that only they use.

use std::collections::BTreeMap;

use super::changes::{Changes, Chosen};
use super::code::Placed;
use crate::language::{Segment, SegmentKind};
use crate::tree::Tree;

pub struct Masked {
    pub path: String,
    pub segment: Segment,
    /// The fix does not touch it, but only masked code uses it.
    pub is_helper: bool,
}

impl Masked {
    pub fn symbol(&self) -> &str {
        self.segment.symbol.as_deref().unwrap_or_default()
    }
}

pub struct Mask {
    pub tree: Tree,
    pub symbols: Vec<Masked>,
}

impl Mask {
    /// A mask that someone else made. The sweep and the gate show whether it is one.
    pub fn given(changes: &Changes, tree: Tree) -> Self {
        let is_gone = |(path, segment): &Placed| {
            let original =
                changes.old_tree.get(path).map(|file| String::from_utf8_lossy(&file.bytes()[segment.range.clone()]));
            tree.get(path) != changes.old_tree.get(path)
                && !tree.text(path).unwrap_or_default().contains(original.unwrap_or_default().trim())
        };
        let gone = changes.old_code.segments().filter(|(_, segment)| segment.stub.is_some()).filter(is_gone);
        let symbols = gone
            .map(|(path, segment)| Masked { path: path.to_owned(), segment: segment.clone(), is_helper: false })
            .collect();
        Self { tree, symbols }
    }

    /// `twins` are further definitions, by file and key. The error says why this fix cannot be posed as a feature to build.
    pub fn over(changes: &Changes, fix: &Chosen, named: &[String], twins: &[(String, String)]) -> Result<Self, String> {
        let code = &changes.old_code;
        let mut masked: BTreeMap<(&str, usize), (&Segment, bool)> = BTreeMap::new();
        for change in changes.of(fix).filter(|change| change.is_substantial()) {
            let Some(old) = &change.old else { continue };
            if change.is_whole_file && change.new.is_none() && code.files.contains_key(&change.path) {
                let definitions = code.files[&change.path].iter().filter(|segment| segment.stub.is_some());
                masked
                    .extend(definitions.map(|segment| ((change.path.as_str(), segment.range.start), (segment, false))));
            } else if old.stub.is_some() {
                masked.insert((&change.path, old.range.start), (old, false));
            } else if change.new.is_some() {
                return Err(format!("the fix changes {}, which is not a function, method or constant", change.label()));
            }
        }
        let is_twin =
            |path: &str, segment: &Segment| twins.iter().any(|twin| (path, &segment.key) == (&twin.0, &twin.1));
        let wanted = code.segments().filter(|(path, segment)| {
            segment.stub.is_some()
                && (is_twin(path, segment) || named.iter().any(|symbol| is_called(path, segment, symbol)))
        });
        masked.extend(wanted.map(|(path, segment)| ((path, segment.range.start), (segment, false))));
        if masked.is_empty() {
            return Err(
                "the fix only adds code, so there is nothing to take out; --symbol can name the feature".to_owned()
            );
        }

        let definitions = code.definitions();
        loop {
            let is_masked = |(path, segment): Placed| masked.contains_key(&(path, segment.range.start));
            let is_wanted_by_mask = |name: &str| masked.values().any(|(segment, _)| segment.mentions(name));
            let serves_only_the_mask = |(path, segment): Placed| {
                segment.is_private
                    && segment.name().is_some_and(|name| definitions[name].len() == 1 && is_wanted_by_mask(name))
                    && code.users((path, segment)).all(is_masked)
            };
            // It is worked out on import, from a value that is no longer there.
            let is_built_on_the_mask = |(path, segment): Placed| {
                segment.kind == SegmentKind::Constant
                    && masked.iter().any(|((own_path, _), (other, _))| {
                        *own_path == path
                            && other.kind == SegmentKind::Constant
                            && other.name().is_some_and(|name| segment.uses.contains(name))
                    })
            };
            let mut rest = code.segments().filter(|placed| placed.1.stub.is_some() && !is_masked(*placed));
            let Some((path, segment)) =
                rest.find(|placed| serves_only_the_mask(*placed) || is_built_on_the_mask(*placed))
            else {
                break;
            };
            let is_helper = serves_only_the_mask((path, segment));
            masked.insert((path, segment.range.start), (segment, is_helper));
        }

        let mut tree = changes.old_tree.clone();
        // From the end of each file, so that earlier places stay where they are.
        for ((path, _), (segment, _)) in masked.iter().rev() {
            let (stub, bytes) = segment
                .stub
                .as_ref()
                .zip(tree.get(path).map(|file| file.bytes()))
                .expect("only stubs of the tree were chosen");
            tree.write(path, [&bytes[..stub.range.start], &stub.replacement, &bytes[stub.range.end..]].concat());
        }
        let symbols = masked.into_iter().map(|((path, _), (segment, is_helper))| Masked {
            path: path.to_owned(),
            segment: segment.clone(),
            is_helper,
        });
        Ok(Self { tree, symbols: symbols.collect() })
    }
}

/// `PATH: SYMBOL` means exactly one definition.
pub fn is_called(path: &str, segment: &Segment, name: &str) -> bool {
    name.split_once(": ")
        .map_or(segment.answers_to(name), |(file, symbol)| file == path && segment.symbol.as_deref() == Some(symbol))
}
