//! Reads names and words out of an advisory's prose and out of identifiers.

use std::collections::BTreeSet;

use crate::text::pattern;

/// Words so usual in advisories or in test names that sharing them shows nothing.
const EMPTY_WORDS: &str = "test tests the and for with without not from that this when will can may has have are was use used using all any its \
    into than then should does error errors raise raises exception invalid valid bad fail fails return returns get set new init self python \
    version versions release issue fix fixed patch patched user users attack attacker vulnerable vulnerability security application value values \
    type types string class function method call case cases default base support supported allow allows check only also more other some such";

/// The parts of names that prose marks as code: in backquotes, dotted, called, or spelt as no word is.
pub fn code_names(prose: &str) -> BTreeSet<String> {
    let prose = pattern!(r"(?s)```.*?```|https?://\S+").replace_all(prose, " ");
    let marked = pattern!(
        r"`+[^`\n]+`+|\b\w+(?:\.[A-Za-z_]\w+)+|\b\w+\(|\b\w*[a-z0-9]_\w+|\b_\w+|\b[A-Za-z]*[a-z][A-Z]\w*|\b[A-Z]{2,}[a-z]{2,}\w*|\b\w+ (?:function|method|class|filter)\b"
    );
    let names = marked.find_iter(&prose).flat_map(|span| pattern!(r"[A-Za-z_]\w{2,}").find_iter(span.as_str()));
    names
        .map(|name| name.as_str().to_owned())
        .filter(|name| !EMPTY_WORDS.split_whitespace().any(|word| word == name))
        .collect()
}

/// The words of some prose or identifiers, cut down so that `parts`, `parser` and `parsing` meet their kin.
pub fn stems(text: &str) -> BTreeSet<String> {
    let words = pattern!(r"[A-Z]?[a-z]+|[A-Z]+")
        .find_iter(&pattern!(r"([A-Z])([A-Z][a-z])").replace_all(text, "$1 $2"))
        .map(|word| word.as_str().to_lowercase())
        .collect::<Vec<_>>();
    let telling =
        words.into_iter().filter(|word| word.len() >= 3 && !EMPTY_WORDS.split_whitespace().any(|empty| empty == word));
    telling.map(|word| pattern!(r"^(.{3,}?)(ing|ers?|e[ds]?|s)$").replace(&word, "$1").into_owned()).collect()
}

/// Whether a text cites an advisory, however it spells the id: `test_ghsa_ab12_cd34_ef56`, or a `ghsa` role.
pub fn cites(text: &str, id: &str) -> bool {
    let joined = |text: &str| format!("-{}-", pattern!(r"[^a-z0-9]+").replace_all(&text.to_lowercase(), "-"));
    joined(text).contains(&joined(id))
}
