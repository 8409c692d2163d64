//! From leads to a gym: other routes, wrong records, shared releases, filters and resuming.

use serde_json::{Value, json};

use crate::support::project::history;
use crate::support::*;

const HOME: &str = "https://forge.example/a/shelf";
const DOTS: &str = "`Shelf.locate` follows two dots out of the shelf.";
const HIDDEN: &str = "tests/test_store.py::test_a_neighbour_cannot_be_read";

fn record(id: &str, package: &str, fixed: &str, details: &str, commits: &[&String]) -> Value {
    let ranges = json!([{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": fixed}]}]);
    let links: Vec<Value> =
        commits.iter().map(|hash| json!({"type": "WEB", "url": format!("{HOME}/commit/{hash}")})).collect();
    json!({"id": id, "details": details, "references": links, "affected": [{"package": {"ecosystem": "PyPI", "name": package}, "ranges": ranges}]})
}

fn mine_and_forge(user: &User, records: &[Value], filters: &[&str]) -> Ran {
    user.write("feed.json", json!(records).to_string());
    user.run(&[&["mine", "feed.json", "--out", "leads.jsonl"], filters].concat()).exits(0);
    user.run(&["forge", "leads.jsonl", "--json"])
}

fn without_tests(files: &mut Files) -> &mut Files {
    files.0.retain(|path, _| !path.starts_with("tests/"));
    files
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_release_without_tests_gives_way_to_the_fix_commit_and_never_to_the_one_that_brought_the_flaw() {
    let (index, Project { old, new }) = (Index::start(), Project::shelf());
    // The commit that brings in the feature, flaw and all, makes tests pass too.
    let mut before = old.clone();
    before.replace("shelf/store.py", "        name = _tidy(name)\n", "        return name\n");
    before.set(
        "shelf/store.py",
        before.text("shelf/store.py").replace("part.lower()", "part").replace("if not name:", "if 0:"),
    );
    before.0.remove("tests/test_store.py");
    let (folder, hashes) = history("routes", &[&before, &old, &new]);
    index.releases("shelfroutes", &Project::shelf().both(without_tests));
    index.releases("shelfuntested", &Project::shelf().both(without_tests));
    let user = index.reader(User::new()).with_clone(HOME, &folder);
    let records = [
        record("TEST-2024-1", "shelfroutes", "1.1", DOTS, &[&hashes[1], &hashes[2]]),
        record("TEST-2024-2", "shelfuntested", "1.1", DOTS, &[]),
        record("TEST-2024-3", "shelfuntested", "0.5", DOTS, &[]),
        json!({"id": "TEST-2024-4", "withdrawn": "2024-01-01T00:00:00Z"}),
    ];
    let ran = mine_and_forge(&user, &records, &[]).exits(0).says("yield: 1 of 3 tried");
    let rows = ran.rows();
    assert_eq!(rows[0]["case"], format!("git-shelf-{:.12}", hashes[2]));
    assert_eq!([&rows[1]["reason"], &rows[2]["reason"]], ["no_tests", "source_unavailable"]);
    let table = ran.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    for stage in ["dropped: withdrawn 1", "candidate: no_tests, at environment 1", "forged 1", "total 4"] {
        holds(&table, stage);
    }
    // With only the first commit linked, the affected release gives it away.
    let alone = index.reader(User::new()).with_clone(HOME, &folder);
    let row =
        mine_and_forge(&alone, &[record("TEST-2024-1", "shelfroutes", "1.1", DOTS, &[&hashes[1]])], &[]).exits(0).row();
    holds(&row["evidence"].to_string(), &format!("{}: not_the_fix", hashes[1]));

    // Resuming asks nobody, and gives the same rows.
    let user = User { variables: Vec::new(), ..user }.offline();
    assert_eq!(user.run(&["forge", "leads.jsonl", "--json"]).exits(0).rows(), rows);
    user.run(&["forge", "leads.jsonl", "--force"]).exits(1);
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_record_whose_fixed_version_is_wrong_finds_the_release_that_holds_the_fix() {
    let index = Index::start();
    let unfixed = Project { new: Project::shelf().old, ..Project::shelf() }.with_an_unrelated_change();
    index.releases("shelflate", &unfixed);
    // That release has another change too, and the record names only a module.
    let mut late = Project::shelf().with_an_unrelated_change().new;
    late.replace("shelf/words.py", "title()", "title().strip()")
        .append("tests/test_words.py", "def test_gaps():\n    assert heading('a ') == 'A'");
    index.sdist("shelflate", "1.2", &late);
    let user = index.reader(User::new());
    user.write("record.json", record("TEST-2024-1", "shelflate", "1.1", "See `store`.", &[]).to_string());
    assert_eq!(user.forged(&["record.json"]), "pypi-shelflate-1.1-1.2");
    assert_eq!(user.private("pypi-shelflate-1.1-1.2.repair")["security_tests"], json!([HIDDEN]));
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn each_advisory_of_one_release_gets_its_own_tests_or_none_and_a_later_one_is_recorded() {
    let index = Index::start();
    index.releases("shelfshared", &Project::shelf().with_an_unrelated_change());
    index.releases("shelfsingle", &Project::shelf());
    let user = index.reader(User::new());
    let records = [
        record("TEST-2024-1", "shelfshared", "1.1", DOTS, &[]),
        record("TEST-2024-2", "shelfshared", "1.1", "`heading` forgets all words but the first.", &[]),
        record("TEST-2024-3", "shelfsingle", "1.1", "Memory grows without end.", &[]),
        record("TEST-2024-4", "shelfsingle", "1.1", DOTS, &[]),
        record("TEST-2025-5", "shelfshared", "7.0", "`Shelf.locate` still follows links.", &[]),
    ];
    let rows = mine_and_forge(&user, &records, &[]).exits(0).rows();
    let shown = |row: &Value| user.private(&text_of(&row["tasks"][0]));
    assert_eq!(rows[0]["case"], "pypi-shelfshared-1.0-1.1-a243c454");
    assert_eq!(shown(&rows[0])["security_tests"], json!([HIDDEN]));
    assert_eq!(shown(&rows[1])["security_tests"], json!(["tests/test_words.py::test_every_word_counts"]));
    // By itself it would be given the one group of tests that flips, which is the other's.
    assert_eq!((&rows[2]["reason"], &rows[3]["status"]), (&json!("ambiguous_attribution"), &json!("forged")));
    assert_eq!(shown(&rows[0])["evidence"]["later_advisories"], json!({"TEST-2025-5": ["Shelf.locate"]}));
    holds(&rows[0]["warnings"].to_string(), "the reference may have a flaw of its own");
    lacks(&rows[1]["warnings"].to_string(), "flaw of its own");
}

#[test]
fn filters_that_need_the_patch_reject_at_forge_time() {
    let project = Project::shelf().fixed(|files| files.set("NOTES", "New"));
    let (folder, hashes) = history("filters", &[&project.old, &project.new]);
    let user = User::new().with_clone(HOME, &folder);
    let record =
        json!({"id": "TEST-2024-1", "references": [{"type": "FIX", "url": format!("{HOME}/commit/{}", hashes[1])}]});
    let filters = [
        ("--language=rust", "not_selected"),
        ("--fixed-since=2024-11-29", "fix_too_old"),
        ("--min-runtime=python=3.99", "runtime_too_old"),
        ("--only-edits", "files_added_or_removed"),
        ("--max-lines=5", "fix_too_large"),
        ("--max-files=0", "fix_too_large"),
    ];
    for (filter, reason) in filters {
        let ran =
            mine_and_forge(&user, std::slice::from_ref(&record), &[filter, "--fixed-since=rust=2030-01-01"]).exits(0);
        assert_eq!(ran.says(&format!("rejected: {reason}")).row()["reason"], reason);
    }
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn an_environment_that_worked_for_the_project_is_borrowed_when_its_own_does_not() {
    let index = Index::start();
    let needy = Project::shelf().both(|files| files.set("tests/conftest.py", "import shelf.built\n"));
    index.releases("shelfneedy", &needy);
    index.sdist("shelfneedy", "2.0", &needy.old);
    index.sdist("shelfneedy", "2.1", &needy.new);
    let user = index.reader(User::new());
    let records = [record("TEST-2024-1", "shelfneedy", "2.1", DOTS, &[])];
    assert_eq!(mine_and_forge(&user, &records, &[]).exits(0).row()["reason"], "tests_do_not_run");
    user.write(
        "recipe/recipe.toml",
        "format = 1\nsource = 'pypi:shelfneedy@1.0..1.1'\n[environment]\nbuild = 'touch shelf/built.py'",
    );
    user.forged(&["recipe"]);
    let row = user.forge(&["leads.jsonl", "--force"]);
    holds(&row["warnings"].to_string(), "it has that of pypi-shelfneedy-1.0-1.1");
}

#[test]
fn a_list_of_sources_is_forged_line_by_line_and_a_bad_line_costs_only_itself() {
    let user = User::new();
    user.write(
        "list.txt",
        format!("\u{feff}# Ours\r\n\r\n{}\r\npypi:shelf@2..1\r\n", Project::shelf().commit("listed")),
    );
    user.write(
        "leads.jsonl",
        "{\"format\": 1, \"records\": [], \"dropped\": \"no_fix\"}\n{\"format\": 2, \"records\": []}\n{\"format\"\n",
    );
    let ran = user.run(&["forge", "list.txt", "leads.jsonl", "--json"]).exits(2);
    let rows = ran.says("leads.jsonl, line 2 has format 2").says("leads.jsonl, line 3: it is not a lead").rows();
    assert_eq!(
        rows.iter().map(|row| text_of(&row["status"])).collect::<Vec<_>>(),
        ["forged", "failed", "failed", "failed"]
    );
}
