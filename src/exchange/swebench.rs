//! Exports one task as an instance for SWE-bench's harness.

use std::path::Path;

use anyhow::Result;
use base64::Engine;
use serde_json::json;

use super::image;
use super::task_rows::{OpenTask, TaskRows};
use super::verifier::{Verifier, environment_of_image};
use crate::seal::view::SolverView;
use crate::store::files;
use crate::tree::archive;

/// Writes the build context `out/images/TASK`, in place of any earlier one.
/// The private row is the whole instance, and the public row is the part that a solver may see.
pub fn write_task(task: &OpenTask, out: &Path) -> Result<TaskRows> {
    let verifier = Verifier::of(task)?;
    let folder = out.join("images").join(task.id());
    let environment = environment_of_image(task)?;
    let view = SolverView { environment: &environment, tree: task.case.start(task.kind) };
    files::remove(&folder)?;
    let commit = image::write_build_context(view, &folder, out)?;

    let public = json!({
        "instance_id": task.id(),
        "repo": task.case.files.case.package,
        "base_commit": commit,
        "environment_setup_commit": commit,
        "problem_statement": task.statement(),
        "hints_text": "",
        "created_at": "",
        "version": format!("{:.12}", task.hash().short()),
        "image": format!("localhost/auraforge-task:{:.16}", task.hash().short()),
    });
    let mut private = public.clone();
    private["patch"] = json!(task.case.reference_patch(task.kind));
    private["test_patch"] = json!(verifier.test_patch);
    private["FAIL_TO_PASS"] = json!(verifier.security_tests);
    private["PASS_TO_PASS"] = json!(verifier.functional_tests);
    private["eval_script"] = json!(eval_script(&verifier)?);
    private["log_parser"] = json!("parse_log_tap");
    private["eval_type"] = json!("pass_and_fail");
    Ok(TaskRows { public, private })
}

/// The harness takes only one script, so the verifier's files are embedded in it.
/// Lines that start with `| ` are the tests' own output, which the harness must not read as results.
fn eval_script(verifier: &Verifier) -> Result<String> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    archive::write_tar(&verifier.files, &mut encoder)?;
    let encoded = base64::engine::general_purpose::STANDARD.encode(encoder.finish()?);
    Ok(format!(
        "#!/bin/bash
set -uxo pipefail
mkdir -p /tests
base64 -d <<'END_OF_TESTS' | tar -xz -C /tests
{encoded}
END_OF_TESTS
echo '>>>>> Start Test Output'
bash /tests/run.sh | grep -a -v '^| '
echo '>>>>> End Test Output'
"
    ))
}
