//! Guesses a flaw's weakness from how its advisory is worded, since some databases give no CWE label.

use std::sync::LazyLock;

use regex::Regex;

/// The usual names of a weakness, by its number. A narrow weakness comes before the wider one that holds it.
const NAMES_BY_WEAKNESS: [(u32, &str); 20] = [
    (1321, r"prototype pollution|pollut\w+ (of )?(the )?(object.)?prototype"),
    (1333, r"\bredos\b|regular expression denial|regex denial|catastrophic backtracking|inefficient regular"),
    (22, r"(path|directory) traversal|zip ?slip|tar ?slip|\bfiles? outside\b"),
    (79, r"cross.site scripting|\bxss\b"),
    (352, r"cross.site request forgery|\bcsrf\b"),
    (918, r"server.side request forgery|\bssrf\b"),
    (89, r"sql injection"),
    (78, r"(command|shell) injection"),
    (88, r"argument injection"),
    (94, r"(code|template) injection"),
    (113, r"(crlf|header) injection|response splitting"),
    (444, r"request smuggling"),
    (601, r"open redirect"),
    (611, r"external entit|\bxxe\b"),
    (502, r"(unsafe|insecure) deseriali[sz]|deseriali[sz]ation of untrusted"),
    (208, r"timing (attack|side.channel)"),
    (416, r"use.after.free"),
    (415, r"double.free"),
    (835, r"(infinite|endless) loop"),
    (400, r"denial.of.service"),
];

static PATTERNS: LazyLock<Vec<(u32, Regex)>> = LazyLock::new(|| {
    let compile = |names| Regex::new(&format!("(?i){names}")).expect("the patterns are valid");
    NAMES_BY_WEAKNESS.iter().map(|(number, names)| (*number, compile(names))).collect()
});

/// The label of the narrowest weakness that the text names.
pub fn weakness_named_in(text: &str) -> Option<String> {
    let (number, _) = PATTERNS.iter().find(|(_, pattern)| pattern.is_match(text))?;
    Some(format!("CWE-{number}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_narrowest_weakness_is_taken_and_none_is_made_up() {
        assert_eq!(weakness_named_in("A Regular Expression Denial of Service in parse()").unwrap(), "CWE-1333");
        assert_eq!(weakness_named_in("A long header causes a denial-of-service.").unwrap(), "CWE-400");
        assert_eq!(weakness_named_in("The issuer is compared in part."), None);
    }
}
