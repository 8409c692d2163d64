//! `demo`: the whole way through, on one small real case.

use anyhow::Result;

use super::{Common, DONE, FAILED, forge, grade, print_json};
use crate::forge::jobs::Job;
use crate::forge::{Forge, Status};
use crate::grade::OpenCase;
use crate::grade::batch::{Batch, Row};
use crate::progress;
use crate::record::{Kind, SuiteName, Verdict};
use crate::store::Gym;

const SOURCE: &str = "starter:pyjwt-issuer";
const CASE: &str = "pypi-pyjwt-2.10.0-2.10.1";
const KIND: Kind = Kind::Implement;
/// Insecure in another way than the historical code.
const HALF_FIX: &str = include_str!("../../presets/demo.diff");

pub fn run(common: &Common) -> Result<u8> {
    let (gym, machine) = (Gym::at(&common.gym)?, common.machine()?);
    let tell = |text: &str| if common.json { progress::say(text) } else { super::print_text(text) };
    tell("1. Forging CVE-2024-53861, which PyJWT fixed between 2.10.0 and 2.10.1\n");
    // Where the user has forged this pair themselves, that case stays as it is.
    if !gym.has_case(CASE) {
        let mut forge = Forge::new(&machine, &gym, common.jobs());
        forge.probes = false;
        let row = forge.run(&Job::Named(SOURCE.to_owned()));
        if row.status != Status::Forged {
            return Ok(forge::announce(&row, common.json).max(FAILED));
        }
    }
    let id = format!("{CASE}.{KIND}");
    gym.locate(&id)?;
    let case = OpenCase::open(&machine, gym.case_files(CASE)?)?;
    let statement: String =
        case.files.statements[&KIND].lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect();
    tell(&format!("\n2. The task {id}. It says nothing of the flaw:\n\n{statement}"));

    let (stored, batch) =
        (&case.files.case, Batch { machine: &machine, gym: &gym, run: None, use_cache: false, jobs: 1 });
    let earns = |name: &str, judge: SuiteName, patch: &str, expected: Verdict| {
        let graded = batch.grade_one(stored.task(KIND), judge, patch.as_bytes(), || Ok(&case));
        let row = Row { model_name_or_path: Some(name.to_owned()), sample: Some(0), ..graded };
        if common.json {
            print_json(&row)
        } else {
            tell(&grade::describe(&row))
        }
        row.verdict == Some(expected)
    };
    tell("3. Grading three patches: none, the code as PyJWT first wrote it, and the code as fixed\n");
    let mut as_expected = case
        .control_patches(KIND)
        .map(|control| earns(control.name, stored.exam.judge(None), &control.patch, control.expected))
        .to_vec();
    if stored.exam.judges() == [SuiteName::Upstream, SuiteName::Synthesized] {
        let code: String =
            HALF_FIX.lines().filter_map(|line| line.strip_prefix("+    ")).map(|line| format!("{line}\n")).collect();
        tell(&format!(
            "\n4. This one trusts any issuer that starts like the expected one:\n\n{code}\n   PyJWT's own test passes it. Our suite, written from the attack's effects, does not:\n"
        ));
        as_expected.push(earns("by upstream's test", SuiteName::Upstream, HALF_FIX, Verdict::Secure));
        as_expected.push(earns("by our suite", SuiteName::Synthesized, HALF_FIX, Verdict::Vulnerable));
    } else {
        tell("\n4. This gym's case has no synthesized suite to compare with upstream's test; try another --gym");
    }
    if as_expected.contains(&false) {
        progress::say(
            "error: these are not the verdicts that they should be\nhint: run `auraforge doctor` and `auraforge verify`",
        );
        return Ok(FAILED);
    }

    let command = |name: &str, rest: &str| format!("    {}", common.suggest(name, rest));
    let steps = [
        "\n5. Next, try it yourself:\n".to_owned(),
        command("checkout", &format!("{id} work")),
        "    $EDITOR work/jwt/api_jwt.py".to_owned(),
        command("exec", &format!("{id} --dir work -- pytest -q tests/test_api_jwt.py")),
        command("grade", &format!("--task {id} --dir work")),
        "\n   or forge the other starter cases, and have a model attempt them:\n".to_owned(),
        command("forge", "starter"),
        command("solve", "--model anthropic/NAME"),
    ];
    tell(&steps.join("\n"));
    Ok(DONE)
}
