//! The leak sweep: a planted copy is found in any form, and then removed, hidden or reported.

use serde_json::json;

use crate::support::*;

/// `Shelf.locate` before the fix, as a function with other names, quotes and line breaks.
const RENAMED: &str = "import os\ndef find(self, key):  # looks a key up\n\tkey = clean(key)\n\tif (not key):\n\t\traise ValueError(\n\t\t\t'a name is needed',\n\t\t)\n\
    \tif key.endswith('/'): key += INDEX\n\tbits = [\n\t\tbit.lower()\n\t\tfor bit in key.split('/')\n\t\tif bit != '.'\n\t]\n\twhere = os.path.join(self.base, *bits)\n\treturn os.path.normpath(where)\n";

fn bytecode(source: &str) -> Vec<u8> {
    let (user, task, _) = User::new().with_shelf();
    let script = format!("cat > /tmp/a.py <<'END'\n{source}\nEND\npython -m compileall -qb /tmp/a.py; cat /tmp/a.pyc");
    user.command(&["exec", &task, "--", "bash", "-c", &script]).output().unwrap().stdout
}

/// The answer in every form, by file name.
fn copies() -> Files {
    let Project { old, new } = Project::shelf();
    let (vulnerable, fixed) = (old.text("shelf/store.py"), new.text("shelf/store.py"));
    let markup: String = vulnerable
        .lines()
        .map(|line| format!("<span class=\"line\">{}</span>\n", line.replace('"', "&quot;")))
        .collect();
    let mut files = Files::default();
    files.set("plain.py", &vulnerable).set("renamed.py", RENAMED).set("compiled.pyc", bytecode(&vulnerable));
    files.set("old.whl", Files::default().set("inner.tar.gz", Files::default().set("a.py", &fixed).tar_gz("x")).zip());
    files.set("bundle.js.map", json!({"sourcesContent": [vulnerable]}).to_string()).set("page.html", markup);
    files.set("commented.py", vulnerable.lines().map(|line| format!("# {line}\n")).collect::<String>());
    files.set("later_tests.txt", new.text("tests/test_store.py"));
    files
}

#[test]
fn copies_in_the_tree_are_removed_and_innocent_files_stay() {
    let copies = copies();
    let project = Project::shelf().both(|files| {
        files.0.extend(copies.0.iter().map(|(name, content)| (format!("docs/{name}"), content.clone())));
        files.set("docs/usage.py", "from shelf import Shelf\nprint(Shelf('/books').locate('poems/'))\n")
    });
    let user = User::new();
    let task = format!("{}.implement", user.forged(&[&project.commit("copies")]));
    assert_eq!(user.bash(&task, "ls docs").stdout, "usage.py\n");
    holds(
        &user.private(&task)["evidence"]["removed_copies"].to_string(),
        "docs/old.whl > inner.tar.gz > x/a.py holds the fix of `_confined`",
    );
    user.run(&["verify"]).exits(0);
}

#[test]
fn p18_copies_in_a_dependency_are_hidden_with_their_bytecode() {
    let (index, copies) = (Index::start(), copies());
    let mut vendored =
        Files(copies.0.iter().map(|(name, content)| (format!("shelfvendor/{name}"), content.clone())).collect());
    index.wheel("shelfvendor", "1.0", "2024-01-01", vendored.set("shelfvendor/__init__.py", "NAME = 'innocent'"));
    let user = index.reader(User::new());
    let case = user.forged(&[&Project::shelf()
        .both(|files| files.set("test-requirements.txt", "shelfvendor"))
        .commit("vendored")]);
    let script = "cd /opt/packages/lib/python3.12/site-packages/shelfvendor; for file in $(find . -type f | sort); do [ -s $file ] && echo $file; done";
    assert_eq!(
        user.bash(&format!("{case}.implement"), script).stdout,
        "./__init__.py\n./__pycache__/__init__.cpython-312.pyc\n"
    );
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_copy_that_the_tests_need_costs_the_task_that_it_answers() {
    let forged_beside = |name: &str, copy: String| {
        let index = Index::start();
        index.wheel(name, "1.0", "2024-01-01", Files::default().set(&format!("{name}.py"), copy + "\nNEEDED = 1\n"));
        let user = index.reader(User::new());
        user.write("flaw.md", project::FLAW);
        let project = Project::shelf().both(|files| {
            files.set("test-requirements.txt", name).set("conftest.py", format!("from {name} import NEEDED"))
        });
        user.forge(&[&project.commit(name), "--description", "flaw.md"])
    };
    let row = forged_beside("shelfold", RENAMED.to_owned());
    assert_eq!(row["tasks"], json!([format!("{}.repair", text_of(&row["case"]))]));
    holds(&row["warnings"].to_string(), "shelfold.py holds a copy of `Shelf.locate`");

    let row = forged_beside("shelfnew", Project::shelf().new.text("shelf/store.py"));
    assert_eq!(row["reason"], "answer_in_reach");
    holds(&row["evidence"].to_string(), "shelfnew.py holds the fix of `_confined`");
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_twin_in_the_source_is_masked_too_and_a_request_that_holds_the_answer_is_refused() {
    let source = Project::shelf().both(|files| files.append("shelf/words.py", RENAMED)).commit("twin");
    let user = User::new();
    let task = format!("{}.implement", user.forged(&[&source]));
    assert!(
        user.bash(&task, "cat shelf/words.py")
            .stdout
            .trim_end()
            .ends_with("def find(self, key):\n\traise NotImplementedError")
    );

    user.write("recipe/recipe.toml", format!("format = 1\nname = 'told'\nsource = '{source}'"));
    user.write("recipe/request.md", format!("Write something like this:\n\n```\n{RENAMED}```"));
    let row = user.forge(&["recipe"]);
    assert_eq!(row["reason"], "answer_in_reach");
    holds(&row["evidence"].to_string(), "the statement holds a copy of `Shelf.locate`");
}
