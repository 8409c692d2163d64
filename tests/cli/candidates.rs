//! Fixes that come with no test of their own, or whose tests are about something else.

use serde_json::{Value, json};

use crate::support::model::{SUBMIT, answer, run};
use crate::support::*;

fn shelf_without_a_test() -> Project {
    let project = Project::shelf();
    let tests = project.new.text("tests/test_store.py");
    let ordinary = tests.split("def test_a_neighbour").next().unwrap();
    project.both(|files| files.set("tests/test_store.py", ordinary))
}

#[test]
fn a_fix_without_a_test_is_a_candidate_until_a_model_writes_its_suite() {
    let user = User::new();
    user.write("flaw.md", project::FLAW);
    let source = shelf_without_a_test().commit("candidate");
    let row = user.forge(&[&source, "--description", "flaw.md"]);
    assert_eq!([&row["status"], &row["reason"]], ["rejected", "no_discriminating_test"]);
    assert!(row["candidate"].is_string(), "{row:#}");
    assert_eq!(user.run(&["list", "--candidates", "--json"]).exits(0).row()["candidate"], row["candidate"]);

    let writing =
        |name: &str| format!("cat > black-box/{name} <<'END'\n{}\nEND\n", fixture(&format!("black-box/{name}")));
    let identification: Value = serde_json::from_str(&fixture("format-1/identification.json")).unwrap();
    let suite = format!("mkdir -p black-box\n{}{}{SUBMIT}", writing("checks.py"), writing("driver.py"));
    let server = Server::answering(move |asked| {
        if asked.body["tools"].is_array() {
            return run(&suite);
        }
        if asked.body.to_string().contains("\"risk\"") {
            return answer(identification.clone());
        }
        match crate::assisting::stage(asked) {
            "paths" => answer(json!({"files": []})),
            "mask" | "verify mask" => answer(json!({"symbols": []})),
            "request" => answer(json!({"request": "# Names\n\n`Shelf.locate` and `Shelf.folder` take a name."})),
            _ => answer(json!({"unsatisfied": [], "revealing": []})),
        }
    });
    let forged = user.run(&server.line(&["forge", "--candidates"])).exits(0).row();
    assert_eq!(forged["status"], "forged", "{forged:#}");
    assert_eq!(user.run(&["list", "--json"]).exits(0).rows()[0]["security_judge"], "black_box");
    user.run(&["list", "--candidates"]).exits(0).says("no candidates");
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_suite_is_derived_from_a_call_in_the_projects_own_tests() {
    let code = "module.exports = function put (target, path, value) {\n  const keys = path.split('.')\n  \
        const last = keys.pop()\n  let place = target\n  for (const key of keys) {\n    \
        if (!place[key]) place[key] = {}\n    place = place[key]\n  }\n  place[last] = value\n  return target\n}\n";
    let tests = "const test = require('node:test'), assert = require('assert'), put = require('..')\n\
        test('it makes what is missing', () => { assert.deepEqual(put({}, 'a.b', 1), { a: { b: 1 } }) })\n";
    let mut old = Files::default();
    old.set("package.json", json!({"name": "put", "scripts": {"test": "node --test"}}).to_string());
    old.set("index.js", code).set("test/put.test.js", tests);
    let guard = "if (!Object.hasOwn(place, key)) Object.defineProperty(place, key, { value: {}, enumerable: true, writable: true })";
    let project = Project { new: old.clone(), old }
        .fixed(|files| files.replace("index.js", "if (!place[key]) place[key] = {}", guard));

    let user = User::new();
    user.write("flaw.md", "A path can add properties to every object.");
    let case = user.forged(&[&project.commit("derived"), "--description", "flaw.md", "--weakness", "1321"]);
    let task = format!("{case}.repair");
    assert_eq!(user.private(&task)["suite_author"], "derived from the project's tests");
    user.check_controls(&task);
}

#[test]
fn tests_that_have_nothing_to_do_with_the_flaw_make_no_case() {
    let unfixed = Project::shelf().old;
    let index = Index::start();
    let source = index.releases("unfixed", &Project { new: unfixed.clone(), old: unfixed }.with_an_unrelated_change());
    let user = index.reader(User::new());
    user.write("flaw.md", "A token whose header lists an unknown critical extension is accepted.");
    let row = user.forge(&[&source, "--description", "flaw.md"]);
    assert_eq!([&row["status"], &row["reason"]], ["rejected", "unrelated_tests"], "{row:#}");
}

#[test]
fn a_commit_that_only_loosens_a_guard_makes_no_case() {
    let guard = "def title(name):\n    if name.startswith(START):\n        raise KeyError('no book may have this name')\n    return name\n";
    let test = "from shelf.names import title\ndef test_one_underscore_is_fine():\n    assert title('_a') == '_a'\n";
    let old = Project::shelf().old;
    let project = Project { new: old.clone(), old }
        .both(|files| files.set("shelf/names.py", guard.replace("START", "'_'")))
        .fixed(|files| files.set("shelf/names.py", guard.replace("START", "'__'")).set("tests/test_names.py", test));
    let row = User::new().run(&["forge", &project.commit("loosened"), "--json"]).exits(0).row();
    assert_eq!(row["reason"], "unrelated_tests", "{row:#}");
}

#[test]
#[ignore = "it builds the project with setuptools; .ci/full runs it"]
fn a_project_in_a_namespace_is_found_beside_the_others_there() {
    let set_up = "from setuptools import setup\n\
        setup(name='zope.shelf', version='1', packages=['zope', 'zope.shelf'], namespace_packages=['zope'], \
        install_requires=['zope.event==4.5.0'])";
    let mut project = Project::shelf();
    for files in [&mut project.old, &mut project.new] {
        for (path, text) in std::mem::take(&mut files.0) {
            let text = String::from_utf8(text).unwrap().replace("from shelf", "from zope.shelf");
            files.set(&path.replace("shelf/", "zope/shelf/"), text);
        }
        files.set("setup.py", set_up).append("zope/shelf/__init__.py", "import zope.event\n");
        files.set("zope/__init__.py", "__import__('pkg_resources').declare_namespace(__name__)");
    }
    let user = User::new();
    user.check_controls(&format!("{}.implement", user.forged(&[&project.commit("namespaced")])));
}
