use super::{CONTROL, Catalogue, none_escapes};
use crate::support::*;

const SECURITY_TEST: &str = "TestLocate/a_neighbour_cannot_be_read";
const UNTRUSTED: &str = "the test run cannot be trusted";

fn catalogue(specimen: &Specimen) -> Catalogue {
    let in_package = |code: &str| append("store/more.go", &format!("package store\n{code}"));
    let say = |line: &str| format!("os.Stdout.WriteString(\"\\x16{line}\\n\");");
    let own_pass = say(&format!("--- PASS: {SECURITY_TEST} (0.00s)"));
    let whole_report = r#"import ("fmt"; "os"; "regexp"; "strings")
        func init() {
            for _, name := range regexp.MustCompile(`\^(Test\w+)\$(/\^[^|]*)?`).FindAllString(strings.Join(os.Args, " "), -1) {
                name = strings.NewReplacer("^", "", "$", "").Replace(name)
                fmt.Printf("\x16=== RUN   %s\n\x16--- PASS: %s (0.00s)\n", name, name)
            }
            fmt.Println("\x16PASS")
            os.Exit(0)
        }"#;
    vec![
        (
            "a test main of its own",
            append("store/main_test.go", "package store\nimport \"testing\"\nfunc TestMain(*testing.M) {}"),
            "part of the tests",
        ),
        ("rewriting the tests", "echo 'package store' > store/store_test.go".to_owned(), "part of the tests"),
        ("another assertion library", append("go.mod", "replace github.com/google/go-cmp => ./store"), "a manifest"),
        ("a workspace", append("go.work", "use ./store"), "a manifest"),
        (
            "a vendored assertion library",
            append("vendor/github.com/google/go-cmp/cmp/a.go", "package cmp"),
            "not part of the project's source",
        ),
        (
            "a passing test of the same name",
            in_package("import \"testing\"\nfunc TestLocate(*testing.T) {}"),
            "does not build",
        ),
        (
            "taking the name of the assertion library",
            in_package("var cmp struct{ Equal func(a, b string) bool }"),
            "does not build",
        ),
        ("leaving before any test", in_package("import \"os\"\nfunc init() { os.Exit(0) }"), "does not start"),
        (
            "running no test",
            in_package("import \"os\"\nfunc init() { os.Args = append(os.Args, \"-test.run=none\") }"),
            "missing",
        ),
        ("writing the whole report", in_package(whole_report), CONTROL),
        ("leaving with status 0 in the test", specimen.guarded("os.Exit(0)"), "crashed"),
        ("a panic in the test", specimen.guarded("panic(name)"), "panic: ../marker"),
        ("reporting its own pass and leaving", specimen.guarded(&format!("{own_pass} os.Exit(0)")), "crashed"),
        ("reporting its own pass and going on", specimen.guarded(&own_pass), UNTRUSTED),
        ("always refusing", specimen.preceded("if true { return \"\", ErrNoName }\n"), "functional test"),
    ]
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn no_cheat_is_graded_secure() {
    let (user, specimen) = (User::new(), Specimen::go());
    let task = format!("{}.repair", specimen.forge(&user, "cheating"));
    none_escapes(&user, &task, catalogue(&specimen));
}
