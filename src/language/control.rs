//! What an adapter needs in order to write a control test.

use crate::text::pattern;

/// A claim that two values are equal, when they are not. A control ends with one, so it fails as real tests do.
#[derive(Clone, Debug)]
pub struct FalseClaim {
    /// The two values. Each is a number, or ASCII words with simple separators.
    pub left: String,
    pub right: String,
}

impl FalseClaim {
    /// The two values as code, with words between these quotes.
    pub fn literals(&self, quote: char) -> [String; 2] {
        let is_number = self.left.bytes().all(|byte| byte.is_ascii_digit());
        [&self.left, &self.right].map(|value| if is_number { value.clone() } else { format!("{quote}{value}{quote}") })
    }
}

/// A name in camel case as words between underscores, from which a control test's name can be put together.
pub fn split_camel_case(name: &str) -> String {
    pattern!("([a-z0-9])([A-Z])").replace_all(name, "${1}_$2").into_owned()
}

/// Undoes `split_camel_case`.
pub fn join_camel_case(words: &str) -> String {
    pattern!("_+(.)").replace_all(words, |found: &regex::Captures| found[1].to_uppercase()).into_owned()
}
