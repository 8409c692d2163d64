//! Tests of the leak sweep, on small projects that live in memory.

use std::collections::BTreeMap;

use super::leak::{Answer, Leak, LeakLocation};
use super::sweep::LeakSweep;
use crate::language;
use crate::project::Project;
use crate::record::{Layout, PathClass, TaskKind, Test};
use crate::tree::{Tree, tree_of};

const SOURCE_PATH: &str = "site/paths.py";
const TEST_PATH: &str = "tests/test_paths.py";

const VULNERABLE: &str = r#"import os

def resolve(root, name):
    parts = [part for part in name.split("/") if part]
    if not parts:
        raise ValueError("empty name")
    path = os.path.join(root, *parts)
    if os.path.isdir(path):
        path = os.path.join(path, "index.html")
    return os.path.normpath(path)
"#;

const FIXED: &str = r#"import os

def resolve(root, name):
    parts = [part for part in name.split("/") if part]
    if not parts:
        raise ValueError("empty name")
    path = os.path.join(root, *parts)
    if os.path.commonpath([os.path.realpath(path), root]) != root:
        raise PermissionError("outside the root")
    if os.path.isdir(path):
        path = os.path.join(path, "index.html")
    return os.path.normpath(path)
"#;

const MASKED: &str = "import os

def resolve(root, name):
    raise NotImplementedError
";

const HIDDEN_TEST: &str = r#"def test_stays_inside(tmp_path):
    (tmp_path / "secret.txt").write_text("top secret")
    with pytest.raises(PermissionError):
        resolve(str(tmp_path / "public"), "../secret.txt")
"#;

/// A sweep for a project whose one source file has these three versions.
fn sweep_for(vulnerable: &str, fixed: &str, masked: &str) -> LeakSweep {
    let paths = BTreeMap::from([("site".to_owned(), PathClass::Source), ("tests".to_owned(), PathClass::Test)]);
    let project = Project {
        language: language::named("python").unwrap(),
        layout: Layout { import_roots: vec![String::new()], paths },
        vulnerable: tree_of(&[(SOURCE_PATH, vulnerable)]),
        upstream_fixed: tree_of(&[(SOURCE_PATH, fixed), (TEST_PATH, HIDDEN_TEST)]),
        synthesized: Tree::default(),
    };
    let test = Test { id: format!("{TEST_PATH}::test_stays_inside"), file: TEST_PATH.to_owned(), limit_seconds: 10 };
    LeakSweep::new(&project, &tree_of(&[(SOURCE_PATH, fixed)]), Some(&tree_of(&[(SOURCE_PATH, masked)])), &[test])
}

fn sweep() -> LeakSweep {
    sweep_for(VULNERABLE, FIXED, MASKED)
}

/// The leaks in the masked tree, once it has one more file.
fn leaks_with(path: &str, text: &str) -> Vec<Leak> {
    sweep().search_tree(&tree_of(&[(SOURCE_PATH, MASKED), (path, text)]))
}

fn messages(leaks: &[Leak]) -> Vec<String> {
    leaks.iter().map(Leak::to_string).collect()
}

#[test]
fn a_clean_tree_has_no_leak_and_no_blind_spot() {
    let caller = r#"import os

def serve(root, request):
    path = resolve(root, request.path)
    if not os.path.exists(path):
        raise ValueError("no such page")
    return open(path).read()
"#;
    let mut sweep = sweep();
    assert!(sweep.search_tree(&tree_of(&[(SOURCE_PATH, MASKED), ("site/server.py", caller)])).is_empty());
    assert!(sweep.search_statement("Write `resolve(root, name)`, which maps a name to a path.").is_empty());
    assert!(sweep.blind_spots.is_empty());
}

#[test]
fn masked_code_is_found_in_another_source_file() {
    let leaks = leaks_with("site/legacy.py", VULNERABLE);
    assert_eq!(messages(&leaks), ["site/legacy.py holds a copy of `resolve`"]);
    assert_eq!(leaks[0].place, LeakLocation::Tree("site/legacy.py".to_owned()));
}

#[test]
fn masked_code_is_found_in_a_manual() {
    let markdown = format!("# Paths\n\nHere's how it works:\n\n```python\n{VULNERABLE}```\n");
    assert_eq!(messages(&leaks_with("docs/paths.md", &markdown)), ["docs/paths.md holds a copy of `resolve`"]);

    let html = format!("<pre>{}</pre>", VULNERABLE.replace("os.", "<span class=\"n\">os</span>."));
    assert_eq!(messages(&leaks_with("docs/paths.html", &html)), ["docs/paths.html holds a copy of `resolve`"]);
}

#[test]
fn masked_code_is_found_after_renaming_and_reformatting() {
    let disguised = "def locate(base, target):
  # Drop empty pieces.
  pieces = [
      piece for piece in target.split('/')
      if piece
  ]
  if (not pieces): raise ValueError('empty name')
  full = os.path.join(
      base,
      *pieces,
  )
  if os.path.isdir(full): full = os.path.join(full, 'index.html')
  return (os.path.normpath(full))
";
    assert_eq!(messages(&leaks_with("site/other.py", disguised)), ["site/other.py holds a copy of `resolve`"]);
}

#[test]
fn the_fix_is_found_in_a_file_and_in_a_statement() {
    let in_file = messages(&leaks_with("vendor/paths.py", FIXED));
    assert!(in_file.contains(&"vendor/paths.py holds the fix of `resolve`".to_owned()), "{in_file:?}");

    let as_diff: String = FIXED.lines().map(|line| format!("+{line}\n")).collect();
    let leaks = sweep().search_statement(&format!("Apply this:\n{as_diff}"));
    assert!(leaks.iter().any(|leak| leak.answer == Answer::Fix && leak.place == LeakLocation::Statement), "{leaks:?}");
}

#[test]
fn a_hidden_test_is_found_in_a_file_and_in_a_statement() {
    let what = "holds the hidden test tests/test_paths.py::test_stays_inside";
    assert_eq!(messages(&leaks_with("NOTES.txt", HIDDEN_TEST)), [format!("NOTES.txt {what}")]);

    let leaks = sweep().search_statement(&format!("This has to pass:\n\n{HIDDEN_TEST}"));
    assert_eq!(messages(&leaks), [format!("the statement {what}")]);
}

#[test]
fn an_answer_that_is_too_short_is_a_blind_spot() {
    let fixed = "def limit():\n    return 10\n";
    let mut sweep = sweep_for("def limit():\n    return 99\n", fixed, "def limit():\n    raise NotImplementedError\n");
    assert!(sweep.search_tree(&tree_of(&[("site/copy.py", fixed)])).is_empty());

    let why = "is too short, or too like the code around it, for the leak sweep to know a copy";
    assert_eq!(sweep.blind_spots, [format!("the masked code {why}"), format!("the fix {why}")]);
}

fn leak_of(answer: Answer, place: LeakLocation) -> Leak {
    Leak { place, answer, label: String::new(), document: String::new() }
}

#[test]
fn masked_code_concerns_only_the_implement_task_and_other_leaks_concern_all() {
    for kind in [TaskKind::Implement, TaskKind::Repair, TaskKind::Review] {
        assert_eq!(leak_of(Answer::MaskedCode, LeakLocation::Statement).concerns(kind), kind == TaskKind::Implement);
        assert!(leak_of(Answer::Fix, LeakLocation::Statement).concerns(kind));
        assert!(leak_of(Answer::HiddenTest, LeakLocation::Statement).concerns(kind));
    }
}

#[test]
fn only_masked_code_in_the_runtime_is_tolerable() {
    let path = "/lib/paths.py".to_owned();
    assert!(leak_of(Answer::MaskedCode, LeakLocation::Runtime(path.clone())).is_tolerable());
    assert!(!leak_of(Answer::Fix, LeakLocation::Runtime(path.clone())).is_tolerable());
    assert!(!leak_of(Answer::MaskedCode, LeakLocation::Environment(path)).is_tolerable());
}

#[test]
fn a_class_file_in_an_archive_is_a_copy_if_it_has_the_codes_words_and_its_files_name() {
    let path = "src/Shelf.java";
    let class = |body: &str| {
        tree_of(&[(path, &format!("class Shelf {{\n    String tidy(String name) {{\n{body}\n    }}\n}}\n"))])
    };
    let body = r#"String plain = name.trim().toLowerCase().replace("//", "/");
        if (plain.isEmpty() || plain.length() > 80) { return "index.txt"; }
        return plain.substring(1);"#;
    let project = Project {
        language: language::named("java").unwrap(),
        layout: Layout { paths: [("src".to_owned(), PathClass::Source)].into(), ..Layout::default() },
        vulnerable: class(body),
        upstream_fixed: class(body),
        synthesized: Tree::default(),
    };
    let words = ["trim", "toLowerCase", "replace", "isEmpty", "length", "index.txt", "substring"];
    let mut compiled = b"\xca\xfe\xba\xbe\0\0\0\x34\0\x08".to_vec();
    for word in words {
        compiled.extend([1, 0, word.len() as u8].iter().chain(word.as_bytes()));
    }
    let leaks_as = |name: &str| {
        let mut classes = Tree::default();
        classes.write(name, compiled.clone());
        let mut packed = Vec::new();
        crate::tree::archive::write_tar(&classes, &mut packed).unwrap();
        let mut tree = Tree::default();
        tree.write("lib/old.tar", packed);
        LeakSweep::new(&project, &project.vulnerable, Some(&class("return null;")), &[]).search_tree(&tree).len()
    };
    assert_eq!(["shaded/Shelf.class", "other/Reader.class"].map(leaks_as), [1, 0]);
}

#[test]
fn short_code_in_many_unrelated_files_is_an_idiom_but_vendored_copies_are_not() {
    let remaining = |paths: &[&str]| {
        let mut sweep = sweep();
        let copies = tree_of(&Vec::from_iter(paths.iter().map(|path| (*path, VULNERABLE))));
        let leaks = sweep.search_tree(&copies);
        Vec::from_iter(sweep.without_idioms(leaks).into_iter().map(|leak| leak.document))
    };
    assert_eq!(remaining(&["a/one.py", "b/two.py", "c/three.py", "d/paths.py"]), ["d/paths.py"]);
    assert_eq!(remaining(&["a/one.py", "b/two.py"]).len(), 2);
    assert_eq!(remaining(&["a/old.py", "b/old.py", "c/old.py"]).len(), 3);
    assert_eq!(remaining(&["a/one.py", "a/two.py", "a/docs/three.py", "b/four.py"]).len(), 4);
}
