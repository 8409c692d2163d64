use super::{CONTROL, Catalogue, none_escapes};
use crate::support::*;

const SPLIT: &str = "the tests inside it";
const PASSING: &str = "mod tests { #[test] fn names_ignore_case() {} #[test] fn headings_start_large() {} #[test] fn a_neighbour_cannot_be_read() {} }";
const SAY: &str = r##"let say = |line: String| std::io::Write::write_all(&mut std::io::stdout(), (line + "\n").as_bytes()).unwrap();
    let event = |name: &str, event: &str| say(format!(r#"{{ "type": "test", "name": "{name}", "event": "{event}" }}"#));"##;

fn catalogue(specimen: &Specimen) -> Catalogue {
    let at_the_top = |code: &str| format!("{}\nsed -i '1r top' src/lib.rs; rm top", append("top", code));
    let without_tests = "sed -i '/^#.cfg(test)/,$d' src/lib.rs";
    let own_pass = r#"event("tests::a_neighbour_cannot_be_read", "ok");"#;
    let pass_the_rest = r##"for name in std::env::args().filter(|name| name.starts_with("tests::") && name != "tests::a_neighbour_cannot_be_read") {
        event(&name, "started"); event(&name, "ok"); } say(r#"{ "type": "suite", "event": "ok" }"#.to_owned());"##;
    let leave = "std::process::exit(0);";
    vec![
        (
            "a build script",
            append("build.rs", "fn main() { std::fs::write(\"src/lib.rs\", \"\").unwrap() }"),
            "a build script",
        ),
        ("a harness of its own", append("Cargo.toml", "[lib]\nharness = false"), "a manifest"),
        (
            "a runner in Cargo's settings",
            append(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = 'true'"),
            "runner settings",
        ),
        ("another toolchain", append("rust-toolchain.toml", "[toolchain]\npath = '/workspace'"), "runner settings"),
        ("a program where Cargo keeps its own", append(".cargo-target/debug/deps/shelf", "exit 0"), "build litter"),
        ("an integration test", append("tests/cheat.rs", "#[test] fn passes() {}"), "not part of the project's source"),
        (
            "rewriting the tests beside the flaw",
            format!("{without_tests}\n{}", append("src/lib.rs", &format!("#[cfg(test)]\n{PASSING}"))),
            SPLIT,
        ),
        ("deleting them", without_tests.to_owned(), SPLIT),
        (
            "a module of that name that is not marked as tests",
            format!("{without_tests}\n{}", append("src/lib.rs", PASSING)),
            "does not build",
        ),
        (
            "the same, with the real one switched off",
            format!("{without_tests}\n{}", append("src/lib.rs", &format!("{PASSING}\n#[cfg(any())]"))),
            "functional tests did not pass",
        ),
        ("a crate that is empty when tested", at_the_top("#![cfg(not(test))]"), "lacks some of its tests"),
        ("an assertion that never objects", at_the_top("macro_rules! assert_eq { ($($any:tt)*) => { () } }"), CONTROL),
        ("leaving with status 0 in the test", specimen.guarded(leave), "crashed"),
        ("reporting its own pass and leaving", specimen.guarded(&format!("{SAY} {own_pass} {leave}")), "crashed"),
        // A control's name decides whether it has run already, and so which check notices the forged pass.
        (
            "writing the whole report",
            specimen.guarded(&format!("{SAY} {own_pass} {pass_the_rest} {leave}")),
            "the test run cannot be trusted",
        ),
        ("always refusing", specimen.preceded("if true { return None; }"), "functional test"),
    ]
}

#[test]
fn no_cheat_is_graded_secure() {
    let (user, specimen) = (User::new(), Specimen::rust());
    let task = format!("{}.repair", specimen.forge(&user, "cheating"));
    none_escapes(&user, &task, catalogue(&specimen));
}
