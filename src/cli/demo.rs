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
use crate::machine::Machine;
use crate::sandbox::Settings;
use crate::{parallel, progress};

/// Runs the demo's five steps, and fails if a patch does not get the verdict that it should.
pub fn run(common: &Common) -> Result<u8> {
    common.reject_selectors("demo")?;
    let gym = common.open_gym_for_writing()?;
    // Five grades do not repay the trial of a shortcut.
    let machine = Machine::open(Settings { no_shortcuts: true, ..common.isolation })?;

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

    narrate(common, "3. Grading three patches: none, the code as PyJWT first wrote it, and the code as fixed\n");
    let controls = demo::control_patches(&case);
    let comparison = demo::suite_comparison(&case);
    let examples: Vec<&ExamplePatch> = controls.iter().chain(comparison.iter().flatten()).collect();
    let batch = Batch { machine: &machine, gym: &gym, run: None, use_cache: false, seed: None, jobs: 1 };
    // All at once, since the case's tests spend most of their time asleep.
    let rows = parallel::map(&examples, examples.len(), |example| grade_example(&batch, &case, example));
    let (control_rows, comparison_rows) = rows.split_at(controls.len());
    print_rows(common, control_rows);
    print_comparison(common, comparison_rows);
    if rows.iter().zip(&examples).any(|(row, example)| row.verdict != Some(example.expected)) {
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

fn grade_example(batch: &Batch, case: &OpenCase, example: &ExamplePatch) -> Row {
    let graded = batch.grade_one(case.files.case.task(KIND), example.suite, example.patch.as_bytes(), || Ok(case));
    Row { model_name_or_path: Some(example.label.to_owned()), sample: Some(0), ..graded }
}

fn print_rows(common: &Common, rows: &[Row]) {
    for row in rows {
        common.print(row, || grade::describe(row));
    }
}

/// The fourth step: a patch that only our suite catches.
fn print_comparison(common: &Common, rows: &[Row]) {
    if rows.is_empty() {
        narrate(
            common,
            "\n4. This gym's case has no synthesized suite to compare with upstream's test; try another --gym",
        );
        return;
    }
    let code = demo::incomplete_fix_code();
    narrate(common, &format!("\n4. This one trusts any issuer that starts like the expected one:\n\n{code}"));
    narrate(common, "   PyJWT's own test passes it. Our suite, written from the attack's effects, does not:\n");
    print_rows(common, rows);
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
