//! The `demo` command, which goes from installing to grading on one small real case.

use anyhow::Result;

use super::common::{Common, program_name};
use super::exit_status::{DONE, FAILED};
use super::output::print_text;
use super::{forge_result, grade};
use crate::demo::{self, CASE, ExamplePatch, KIND};
use crate::forge::Status;
use crate::grade::OpenCase;
use crate::grade::batch::{Batch, Row};
use crate::progress;

/// Runs the demo's five steps, and fails if a patch does not get the verdict that it should.
pub fn run(common: &Common) -> Result<u8> {
    common.reject_selectors("demo")?;
    let gym = common.open_gym_for_writing()?;
    let machine = common.open_machine()?;

    narrate(common, "1. Installing the case of CVE-2024-53861, which PyJWT fixed between 2.10.0 and 2.10.1\n");
    if let Some(row) = machine.while_sandbox_starts(|| demo::install_if_missing(&machine, &gym, common.jobs()))
        && row.status != Status::Forged
    {
        return Ok(forge_result::print_forge_result(&row, common.json).max(FAILED));
    }

    let task_id = format!("{CASE}.{KIND}");
    // A case that the user forged may lack this task, which is then an error.
    gym.locate(&task_id)?;
    let case = OpenCase::open(&machine, gym.case_files(CASE)?)?;
    let statement = indent(&case.files.statements[&KIND]);
    narrate(common, &format!("\n2. The task {task_id}. It says nothing of the flaw:\n\n{statement}"));

    let batch = Batch { machine: &machine, gym: &gym, run: None, use_cache: false, seed: None, jobs: 1 };
    narrate(common, "3. Grading three patches: none, the code as PyJWT first wrote it, and the code as fixed\n");
    let controls_as_expected = grade_examples(common, &batch, &case, &demo::control_patches(&case));
    let comparison_as_expected = compare_suites(common, &batch, &case);
    if !controls_as_expected || !comparison_as_expected {
        progress::say(
            "error: these are not the verdicts that they should be\nhint: run `auraforge doctor` and `auraforge verify`",
        );
        return Ok(FAILED);
    }

    narrate(common, &next_steps(common, &task_id));
    Ok(DONE)
}

/// Prints the demo's own text. With `--json` it goes to stderr, so that stdout holds only JSON.
fn narrate(common: &Common, text: &str) {
    if common.json { progress::say(text) } else { print_text(text) }
}

fn indent(text: &str) -> String {
    let mut indented = String::new();
    for line in text.lines() {
        indented += format!("    {line}").trim_end();
        indented.push('\n');
    }
    indented
}

/// Grades each patch and prints its result. Returns whether all got their expected verdicts.
fn grade_examples(common: &Common, batch: &Batch, case: &OpenCase, examples: &[ExamplePatch]) -> bool {
    let task = case.files.case.task(KIND);
    let mut all_as_expected = true;
    for example in examples {
        let graded = batch.grade_one(task, example.suite, example.patch.as_bytes(), || Ok(case));
        let row = Row { model_name_or_path: Some(example.label.to_owned()), sample: Some(0), ..graded };
        common.print(&row, || grade::describe(&row));
        all_as_expected &= row.verdict == Some(example.expected);
    }
    all_as_expected
}

/// The fourth step: a patch that only our suite catches. Returns whether all verdicts were the expected ones.
fn compare_suites(common: &Common, batch: &Batch, case: &OpenCase) -> bool {
    let Some(examples) = demo::suite_comparison(case) else {
        narrate(
            common,
            "\n4. This gym's case has no synthesized suite to compare with upstream's test; try another --gym",
        );
        return true;
    };
    let code = demo::incomplete_fix_code();
    narrate(common, &format!("\n4. This one trusts any issuer that starts like the expected one:\n\n{code}"));
    narrate(common, "   PyJWT's own test passes it. Our suite, written from the attack's effects, does not:\n");
    grade_examples(common, batch, case, &examples)
}

fn next_steps(common: &Common, task_id: &str) -> String {
    let command = |name: &str, arguments: &str| format!("    {}", common.suggested_command(name, arguments));
    let lines = [
        "\n5. Next, try it yourself:\n".to_owned(),
        command("checkout", &format!("{task_id} work")),
        "    $EDITOR work/jwt/api_jwt.py".to_owned(),
        command("exec", &format!("{task_id} --dir work -- pytest -q tests/test_api_jwt.py")),
        command("grade", &format!("--task {task_id} --dir work")),
        "\n   or have a model attempt the whole starter gym:\n".to_owned(),
        format!("    {} solve --gym starter --model anthropic/NAME", program_name()),
    ];
    lines.join("\n")
}
