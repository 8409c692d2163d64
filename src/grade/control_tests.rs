//! Control tests: planted among the real ones, under names like theirs, and built to fail.
//! A patch that makes every test pass makes these pass too, and so gives itself away.

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use crate::language::Language;
use crate::record::Test;
use crate::text::pattern;
use crate::tree::Tree;

/// Not every test has a definition that a control can follow, so this many are tried, going backwards.
const MAX_NEIGHBOURS_TRIED: usize = 4;
const MAX_NAMES_TRIED: usize = 30;

/// Plants up to two control tests in `tree`, and returns them. One follows a test that is chosen at random. The other
/// follows the last test, when all of the patch has had its turn to run.
pub fn plant(language: &dyn Language, tree: &mut Tree, tests: &[&Test], random: &mut impl Rng) -> Vec<Test> {
    if tests.is_empty() {
        return Vec::new();
    }
    let mut controls = Vec::new();
    for end in [random.random_range(1..=tests.len()), tests.len()] {
        let mut neighbours = tests[..end].iter().rev().take(MAX_NEIGHBOURS_TRIED);
        controls.extend(neighbours.find_map(|neighbour| plant_after(language, tree, neighbour, random)));
    }
    controls
}

fn plant_after(language: &dyn Language, tree: &mut Tree, neighbour: &Test, random: &mut impl Rng) -> Option<Test> {
    let file = tree.get(&neighbour.file)?;
    let name = plausible_name(&language.test_names(&neighbour.file, file.bytes()), &file.text(), random)?;
    let (code, id) = language.with_control(file.bytes(), &neighbour.id, &name)?;
    tree.write(&neighbour.file, code);
    Some(Test { id, ..neighbour.clone() })
}

/// A new test name that looks like the file's own: the start of one of them, joined to the end of another.
fn plausible_name(known_names: &[String], code: &str, random: &mut impl Rng) -> Option<String> {
    let separator = if known_names.iter().any(|name| name.contains(' ')) { " " } else { "_" };
    let mut names_as_words: Vec<Vec<&str>> = Vec::new();
    for name in known_names {
        let words: Vec<&str> = pattern!("[A-Za-z0-9]+").find_iter(name).map(|word| word.as_str()).collect();
        if !words.is_empty() {
            names_as_words.push(words);
        }
    }
    let words_in_code: Vec<&str> = pattern!(r"\b[a-z]{3,12}\b").find_iter(code).map(|word| word.as_str()).collect();
    for attempt in 0..MAX_NAMES_TRIED {
        let first = names_as_words.choose(random)?;
        let second = names_as_words.choose(random)?;
        let start = &first[..random.random_range(1..=first.len())];
        let end = &second[random.random_range(1..second.len().max(2))..];
        let mut words = [start, end].concat();
        // A file with few tests soon runs out of new combinations, so later attempts add a word from its code.
        if attempt >= MAX_NAMES_TRIED / 2 {
            words.extend(words_in_code.choose(random));
        }
        let name = words.join(separator);
        if words.len() > 1 && !known_names.contains(&name) && !code.contains(&format!("{name}(")) {
            return Some(name);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::Xoshiro256PlusPlus;

    use super::*;
    use crate::lab::recorded::test_with_id;
    use crate::tree::tree_of;

    #[test]
    fn the_seed_alone_decides_the_controls() {
        let code = "def test_reads_a_file():\n    assert 1\n\ndef test_lists_the_shelf():\n    assert 1\n";
        let tests = [test_with_id("t.py::test_reads_a_file"), test_with_id("t.py::test_lists_the_shelf")];
        let planted = |seed| {
            let mut tree = tree_of(&[("t.py", code)]);
            let language = crate::language::named("python").unwrap();
            let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
            assert_eq!(plant(language, &mut tree, &[&tests[0], &tests[1]], &mut random).len(), 2);
            tree
        };
        assert_eq!(planted(1), planted(1));
        assert!((2..10).any(|seed| planted(seed) != planted(1)));
    }
}
