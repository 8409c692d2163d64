//! Control tests: planted among the real ones, under names like theirs, and built to fail.
//! A patch that makes every test pass makes these pass too.

use std::hash::{BuildHasher, RandomState};

use crate::language::Language;
use crate::record::Test;
use crate::text::pattern;
use crate::tree::Tree;

/// Plants up to two: after a test chosen by chance, and after the last, when all of the patch has had its turn.
pub fn plant(language: &dyn Language, tree: &mut Tree, tests: &[&Test]) -> Vec<Test> {
    let (chance, mut draws) = (RandomState::new(), 0u64..);
    let mut draw = |bound: usize| chance.hash_one(draws.next()) as usize % bound.max(1);
    let mut controls = Vec::new();
    for last in [draw(tests.len()) + 1, tests.len()] {
        for neighbour in tests[..last.min(tests.len())].iter().rev().take(4) {
            let Some(file) = tree.get(&neighbour.file) else { continue };
            let Some(name) =
                plausible_name(&language.test_names(&neighbour.file, file.bytes()), &file.text(), &mut draw)
            else {
                continue;
            };
            if let Some((bytes, id)) = language.with_control(file.bytes(), &neighbour.id, &name) {
                tree.write(&neighbour.file, bytes);
                controls.push(Test { id, ..(*neighbour).clone() });
                break;
            }
        }
    }
    controls
}

/// The start of one of the file's test names, joined to the end of another.
fn plausible_name(known: &[String], code: &str, draw: &mut impl FnMut(usize) -> usize) -> Option<String> {
    let gap = if known.iter().any(|name| name.contains(' ')) { " " } else { "_" };
    let names = known.iter().map(|name| pattern!("[A-Za-z0-9]+").find_iter(name).map(|word| word.as_str()).collect());
    let names: Vec<Vec<&str>> = names.filter(|words: &Vec<&str>| !words.is_empty()).collect();
    let other_words: Vec<&str> = pattern!(r"\b[a-z]{3,12}\b").find_iter(code).map(|word| word.as_str()).collect();
    for attempt in 0..30 {
        let (one, other) = (names.get(draw(names.len()))?, &names[draw(names.len())]);
        let mut words = [&one[..draw(one.len()) + 1], &other[draw(other.len() - 1) + 1..]].concat();
        words.extend(other_words.get(draw(other_words.len())).filter(|_| attempt >= 15));
        let name = words.join(gap);
        if words.len() > 1 && !known.contains(&name) && !code.contains(&format!("{name}(")) {
            return Some(name);
        }
    }
    None
}
