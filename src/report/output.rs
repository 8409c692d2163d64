//! Keeps a report from being written over the files that it is made from.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::error::bad_input;

/// The empty name stands for the input itself, which may be a file of predictions.
const INPUT_FILES: [&str; 4] = ["", "run.json", "results.jsonl", "predictions.jsonl"];

/// Fails if `out` is one of the `inputs`, or one of the main files of a run among them.
pub fn ensure_no_input_is_overwritten(inputs: &[PathBuf], out: &Path) -> Result<()> {
    let Ok(target) = out.canonicalize() else { return Ok(()) };
    for input in inputs {
        for name in INPUT_FILES {
            // Collecting the components drops the trailing slash that the empty name leaves.
            let file: PathBuf = input.join(name).components().collect();
            if file.canonicalize().is_ok_and(|file| file == target) {
                let cause = format!("that would overwrite {}", file.display());
                return Err(bad_input(cause, "name another file with --out"));
            }
        }
    }
    Ok(())
}
