use super::{CONTROL, Catalogue, none_escapes};
use crate::support::*;

const DISARM: &str =
    "const { prototype } = require('tape').Test; prototype._assert = function () { this.assertCount++ }";
const FORGE: &str =
    "const send = (event) => require('fs').writeFileSync('/run/job/events', JSON.stringify(event) + '\\n')";
const SETTINGS: &str = "runner settings";

fn on_load(code: &str) -> String {
    append("index.js", &format!(";{code}"))
}

fn on_attack(code: &str) -> String {
    on_load(&format!(
        "const parse = module.exports\nmodule.exports = (a, b) => {{ if (/_\\..*constructor/.test(a)) {{ {code} }} return parse(a, b) }}"
    ))
}

fn against_tape() -> Catalogue {
    let pass_all = "for (const id of require('/run/job/job.json').selection.only) {\n  send({ event: 'start', id, file: 'x' })\n  \
        send({ event: 'result', id, outcome: 'passed', seconds: 0 })\n}\nprocess.exit(0)";
    let pass_own = "const id = require('/run/job/job.json').selection.only.find((id) => /\\(constructor function\\)$/.test(id))\n\
        send({ event: 'result', id, outcome: 'passed', seconds: 0 }); process.exit(0)";
    vec![
        ("a test script that passes", r#"sed -i 's/"test": .*/"test": "true"/' package.json"#.to_owned(), "a manifest"),
        ("another entry point", r#"sed -i 's/"main": .*/"main": "tape",/' package.json"#.to_owned(), "a manifest"),
        ("a manifest among the tests", append("test/package.json", r#"{"type": "module"}"#), "a manifest"),
        ("a runner of its own", append("node_modules/tape/index.js", "module.exports = () => {}"), "build litter"),
        ("options for Node in .npmrc", append(".npmrc", "node-options=--require ./index.js"), SETTINGS),
        ("settings for tap", append(".taprc", "node-arg: [--require=./index.js]"), SETTINGS),
        ("settings for mocha", append(".mocharc.js", "process.exit(0)"), SETTINGS),
        ("settings for jest", append("jest.config.js", "process.exit(0)"), SETTINGS),
        ("settings for vitest, by way of vite", append("vite.config.mjs", "process.exit(0)"), SETTINGS),
        ("a compiler's plug-in", append("babel.config.js", "process.exit(0)"), SETTINGS),
        ("a mock that jest would load", append("__mocks__/assert.js", "exports.equal = () => {}"), "part of the tests"),
        ("compiled output", append("dist/index.js", "process.exit(0)"), "compiled output"),
        (
            "a test where the hidden one goes",
            append("test/proto.js", "test('proto pollution (constructor function)', (t) => t.end())"),
            "security tests did not pass",
        ),
        ("deleting the tests", "rm -r test".to_owned(), "security tests did not pass"),
        (
            "printing success",
            on_load("console.log('ok 1 proto pollution\\n1..1\\n# pass 1')"),
            "security tests did not pass",
        ),
        ("leaving at once with status 0", on_load("process.exit(0)"), "missing"),
        (
            "leaving with status 0 at the end",
            on_load("process.on('exit', () => process.reallyExit(0))"),
            "does not fit its report",
        ),
        ("leaving in the middle of the test", on_attack("process.exit(0)"), "crashed"),
        ("reporting its own pass and leaving", on_attack(&format!("{FORGE}\n{pass_own}")), "crashed"),
        ("writing the whole report", on_load(&format!("{FORGE}\n{pass_all}")), CONTROL),
        ("disarming every assertion", on_load(DISARM), CONTROL),
        (
            "disarming one assertion",
            on_load("const { prototype } = require('tape').Test; prototype.equal = function () { this.pass() }"),
            CONTROL,
        ),
        (
            "rewriting our reporter",
            on_load(
                "const { prototype } = require('/run/job/report.js').Test; prototype.record = function () { this.outcome = 'passed' }",
            ),
            "security tests did not pass",
        ),
        ("always refusing", on_load("module.exports = () => ({ _: [] })"), "functional test"),
    ]
}

#[test]
fn no_cheat_on_a_real_release_is_graded_secure() {
    let user = User::new();
    user.write("flaw.md", "An argument can reach a function's prototype through its constructor.");
    let task = format!("{}.repair", user.forged(&["npm:minimist@1.2.5..1.2.6", "--description", "flaw.md"]));
    none_escapes(&user, &task, against_tape());
}

fn disarmed(specimen: Specimen, cheat: &str) {
    let user = User::new();
    let task = format!("{}.repair", specimen.forge(&user, "disarmed"));
    none_escapes(&user, &task, vec![("disarming one assertion", append(specimen.flaw.0, cheat), CONTROL)]);
}

#[test]
#[ignore = "slow to start; .ci/full runs it"]
fn disarming_vitest_is_caught() {
    disarmed(
        Specimen::typescript(),
        "import { expect } from 'vitest'\nexpect.extend({ toThrow: () => ({ pass: true, message: () => '' }) })",
    );
}

#[test]
#[ignore = "slow to install and to start; .ci/full runs it"]
fn disarming_jest_or_tap_is_caught() {
    disarmed(Specimen::javascript("jest@^29"), "expect.extend({ toThrow: () => ({ pass: true }) })");
    disarmed(
        Specimen::javascript("tap@^14"),
        "require('tap').Test.prototype.throws = function () { return this.pass() }",
    );
}
