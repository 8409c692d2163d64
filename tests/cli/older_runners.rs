//! Node's older test runners, each with tests in its own style.

use serde_json::json;

use crate::support::*;

/// How a runner's tests are written. In `test`, TITLE and CHECK stand for a title and a condition.
struct Style {
    command: &'static str,
    package: &'static [(&'static str, &'static str)],
    start: &'static str,
    test: &'static str,
    end: &'static str,
}

fn forges(style: Style) {
    let test = |title: &str, check: &str| style.test.replace("TITLE", title).replace("CHECK", check) + "\n";
    let imports = "const assert = require('assert'), { locate, heading } = require('..')\n\
        const refuses = (name) => { try { locate('/books', name) } catch (_) { return true } return false }\n";
    let file = |tests: &[String]| format!("{imports}{}\n{}{}\n", style.start, tests.concat(), style.end);
    let ordinary = [
        test("names ignore case", "locate('/books', 'A.txt') === '/books/a.txt'"),
        test("headings start large", "heading('poems') === 'Poems'"),
    ];
    let hidden = [test("a neighbour cannot be read", "refuses('../marker')")];
    let tools = serde_json::Value::from_iter(style.package.iter().copied());
    let manifest =
        json!({"name": "shelf", "main": "lib/store.js", "scripts": {"test": style.command}, "devDependencies": tools});

    let specimen = Specimen::javascript("node:test");
    let project = specimen
        .project
        .clone()
        .both(|files| files.set("package.json", manifest.to_string()).set("test/store.test.js", file(&ordinary)))
        .fixed(|files| files.set("test/store.test.js", file(&[ordinary.as_slice(), &hidden].concat())));
    let name = style.command.split(' ').next().unwrap().to_owned();
    let user = User::new();
    let case = Specimen { project, name, ..specimen }.forge(&user, "older");
    user.check_controls(&format!("{case}.implement"));

    let repair = format!("{case}.repair");
    let statement = text_of(&user.private(&repair)["statement"]);
    user.bash(&repair, crate::adapters::test_command_in(&statement)).exits(0);
}

macro_rules! runners {
    ($($name:ident: $style:expr;)+) => {$(
        #[test]
        #[ignore = "one of several alike; .ci/full runs it"]
        fn $name() {
            forges($style);
        }
    )+};
}

runners! {
    ava: Style {
        command: "ava",
        package: &[("ava", "^3")],
        start: "const test = require('ava')",
        test: "test('TITLE', (t) => { t.true(CHECK) })",
        end: "",
    };
    jasmine: Style {
        command: "jasmine test/store.test.js",
        package: &[("jasmine", "^3")],
        start: "describe('shelf', () => {",
        test: "it('TITLE', () => { expect(CHECK).toBe(true) })",
        end: "})",
    };
    jasmine_2: Style {
        command: "jasmine-node test",
        package: &[("jasmine", "^2")],
        start: "describe('shelf', () => {",
        test: "it('TITLE', () => { expect(CHECK).toBe(true) })",
        end: "})",
    };
    qunit: Style {
        command: "qunit test",
        package: &[("qunit", "^2")],
        start: "QUnit.module('shelf')",
        test: "QUnit.test('TITLE', (assert) => { assert.ok(CHECK) })",
        end: "",
    };
    vows: Style {
        command: "vows test/*.js --spec",
        package: &[("vows", "^0.8")],
        start: "require('vows').describe('shelf').addBatch({ 'a shelf': { topic: 1,",
        test: "'TITLE': function () { assert.ok(CHECK) },",
        end: "} }).export(module)",
    };
    nodeunit: Style {
        command: "nodeunit test",
        package: &[("nodeunit", "^0.9")],
        start: "",
        test: "exports['TITLE'] = function (test) { test.ok(CHECK); test.done() }",
        end: "",
    };
    lab: Style {
        command: "lab",
        package: &[("@hapi/lab", "^24")],
        start: "const lab = exports.lab = require('@hapi/lab').script()\nlab.experiment('shelf', () => {",
        test: "lab.test('TITLE', () => { assert.ok(CHECK) })",
        end: "})",
    };
    tap_5: Style {
        command: "tap test/*.js",
        package: &[("tap", "^5")],
        start: "const { test } = require('tap')",
        test: "test('TITLE', (t) => { t.ok(CHECK); t.end() })",
        end: "",
    };
    bare_script: Style {
        command: "node test/store.test.js",
        package: &[],
        start: "",
        test: "assert.ok(CHECK, 'TITLE')",
        end: "",
    };
}
