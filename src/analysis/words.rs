//! Reads names and words out of an advisory's prose and out of identifiers.

use std::collections::BTreeSet;

use crate::text::pattern;

/// Words so usual in advisories or in test names that sharing them shows nothing.
const STOP_WORDS: &str = "test tests the and for with without not from that this when will can may has have are was use used using all any its \
    into than then should does error errors raise raises exception invalid valid bad fail fails return returns get set new init self python \
    version versions release issue fix fixed patch patched user users attack attacker vulnerable vulnerability security application value values \
    type types string class function method call case cases default base support supported allow allows check only also more other some such";
const MIN_WORD_LENGTH: usize = 3;

/// The ways in which prose marks something as code.
const CODE_IN_PROSE: &str = concat!(
    r"`+[^`\n]+`+",                               // in backquotes
    r"|\b\w+(?:\.[A-Za-z_]\w+)+",                 // Session.send
    r"|\b\w+\(",                                  // send(
    r"|\b\w*[a-z0-9]_\w+",                        // safe_join
    r"|\b_\w+",                                   // _private
    r"|\b[A-Za-z]*[a-z][A-Z]\w*",                 // safeJoin
    r"|\b[A-Z]{2,}[a-z]{2,}\w*",                  // URLParser
    r"|\b\w+ (?:function|method|class|filter)\b"  // the urlize filter
);

fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.split_whitespace().any(|stop_word| stop_word == word)
}

/// The identifiers in whatever the prose marks as code. Code blocks and links are left out.
pub fn code_names(prose: &str) -> BTreeSet<String> {
    let code_block_or_link = pattern!(r"(?s)```.*?```|https?://\S+");
    let identifier = pattern!(r"[A-Za-z_]\w{2,}");
    let prose = code_block_or_link.replace_all(prose, " ");
    let mut names = BTreeSet::new();
    for span in pattern!(CODE_IN_PROSE).find_iter(&prose) {
        for name in identifier.find_iter(span.as_str()) {
            if !is_stop_word(name.as_str()) {
                names.insert(name.as_str().to_owned());
            }
        }
    }
    names
}

/// The words of some prose or identifiers, without their endings, so that `parser` and `parsing` are one, as are `pollute`
/// and `pollution`.
pub fn stems(text: &str) -> BTreeSet<String> {
    // `URLParser` becomes `URL Parser`.
    let text = pattern!(r"([A-Z])([A-Z][a-z])").replace_all(text, "$1 $2");
    let word_or_acronym = pattern!(r"[A-Z]?[a-z]+|[A-Z]+");
    let stem_and_ending = pattern!(r"^(.{3,}?)(ing|ions?|ers?|e[ds]?|s)$");
    let mut stems = BTreeSet::new();
    for word in word_or_acronym.find_iter(&text) {
        let word = word.as_str().to_lowercase();
        if word.len() >= MIN_WORD_LENGTH && !is_stop_word(&word) {
            stems.insert(stem_and_ending.replace(&word, "$1").into_owned());
        }
    }
    stems
}

/// Whether a text cites an advisory, however it spells the id: `test_ghsa_ab12_cd34_ef56`, or a `ghsa` role.
pub fn cites(text: &str, id: &str) -> bool {
    hyphenated(text).contains(&hyphenated(id))
}

/// A text in lower case, with a hyphen between its words and at either end, so that only whole words can match.
fn hyphenated(text: &str) -> String {
    format!("-{}-", pattern!(r"[^a-z0-9]+").replace_all(&text.to_lowercase(), "-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verb_and_its_noun_have_one_stem() {
        assert_eq!(stems("pollutes, injected, parsing"), stems("pollution injections parser"));
    }
}
