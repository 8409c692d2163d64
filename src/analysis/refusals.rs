//! Recognises a change that only loosens a guard. Its tests flip too, but would count the stricter code as vulnerable.

use super::changes::{Changes, segment_text};
use crate::text::pattern;

/// A shorter piece of a text could be in a message by chance.
const MIN_PHRASE_BYTES: usize = 16;

/// Whether a test's failure on the vulnerable source is an error that the changed code itself words.
pub fn is_refusal_by_changed_code(changes: &Changes, message: &str) -> bool {
    changes.list.iter().filter(|change| change.is_substantial()).any(|change| {
        let old_code = segment_text(&changes.old_tree, &change.path, change.old.as_ref());
        is_worded_by(&old_code, message)
    })
}

fn is_worded_by(code: &str, message: &str) -> bool {
    // A failed assertion may quote any of the code's output.
    if pattern!(r"(?i)assert|expected").is_match(message) {
        return false;
    }
    // A phrase runs from a quotation mark to the next one, or to the first placeholder.
    let mut phrases = pattern!(r#"["'`]([A-Za-z][\w,.:-]*(?: [\w,.:-]+)+)"#).captures_iter(code);
    phrases.any(|phrase| phrase[1].len() >= MIN_PHRASE_BYTES && message.contains(&phrase[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_codes_own_error_is_a_refusal() {
        let code = "if name.startswith('_'):\n    raise KeyError(f'no book may be called {name!r} here')\n";
        assert!(is_worded_by(code, "KeyError: no book may be called '_a' here"));
        assert!(!is_worded_by(code, "AssertionError: 'secret' in 'no book may be called secret here'"));
        assert!(!is_worded_by(code, "RecursionError: maximum recursion depth exceeded"));
    }
}
