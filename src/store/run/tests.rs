use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::folder::RESULTS;
use super::index::CheckedResults;
use super::*;
use crate::error::describe;
use crate::store::{files, merge};
use crate::tree::Tree;

const TASK: &str = "case.repair";
const FIX: &str = "--- a/a\n+++ b/a\n";

fn row(sample: u64, verdict: &str) -> Value {
    json!({"instance_id": TASK, "model_name_or_path": "m", "sample": sample, "verdict": verdict})
}

fn add(root: &Path, rows: &[Value]) {
    let writer = RunWriter::open_or_create(root).unwrap();
    for row in rows {
        writer.put_result(row);
    }
    writer.save().unwrap();
}

fn results(root: &Path) -> anyhow::Result<CheckedResults> {
    read_results(&Run::existing(root)?)
}

fn keep_first_line(file: &Path) {
    let text = fs_err::read_to_string(file).unwrap();
    fs_err::write(file, text.split_inclusive('\n').next().unwrap()).unwrap();
}

/// A run in which `solve` has finished one attempt.
fn solved() -> TempDir {
    let folder = TempDir::new().unwrap();
    let writer = RunWriter::open_or_create(folder.path()).unwrap();
    writer.record_solve_settings(&json!({"name": "m", "grader": 3, "tasks": {TASK: "hash"}})).unwrap();
    let episode = writer.episode(TASK, 0);
    episode.write(TRAJECTORY, br#"{"format": 1, "steps": 2}"#).unwrap();
    episode.finish_with_patch(FIX).unwrap();
    writer.put_result(&row(0, "secure"));
    writer.put_prediction(&json!({"instance_id": TASK, "model_name_or_path": "m", "sample": 0, "model_patch": FIX}));
    writer.save().unwrap();
    folder
}

fn condition(root: &Path) -> Condition {
    EpisodeChecker::new(&Run::existing(root).unwrap()).unwrap().check(TASK, 0).unwrap()
}

fn repair(root: &Path) {
    RunWriter::open_existing(root).unwrap().repair_episodes([(TASK, 0)]).unwrap();
}

#[test]
fn rows_are_replaced_by_identity_and_others_stay() {
    let run = TempDir::new().unwrap();
    add(run.path(), &[row(0, "broken"), row(1, "broken")]);
    let skipped =
        json!({"instance_id": TASK, "model_name_or_path": "m", "sample": 0, "verdict": null, "skipped": true});
    add(run.path(), &[row(1, "secure"), skipped]);
    assert_eq!(results(run.path()).unwrap().rows, [row(0, "broken"), row(1, "secure")]);
}

#[test]
fn a_run_has_one_writer_at_a_time() {
    let run = TempDir::new().unwrap();
    let first = RunWriter::open_or_create(run.path()).unwrap();
    let error = RunWriter::open_or_create(run.path()).err().unwrap();
    assert!(describe(&error).contains("wait for it to end"));
    drop(first);
    RunWriter::open_existing(run.path()).unwrap();
}

#[test]
fn a_cut_is_known_until_the_lost_rows_are_back() {
    let run = TempDir::new().unwrap();
    add(run.path(), &[row(0, "secure"), row(1, "secure")]);
    keep_first_line(&run.path().join(RESULTS));
    add(run.path(), &[row(2, "secure")]);
    assert!(describe(&results(run.path()).err().unwrap()).contains("are cut: 1 row missing (case.repair #1 by m)"));
    add(run.path(), &[row(1, "secure")]);
    assert_eq!(results(run.path()).unwrap().rows.len(), 3);
}

#[test]
fn a_torn_line_is_kept_aside_and_costs_no_other_row() {
    let run = TempDir::new().unwrap();
    fs_err::write(run.path().join("run.json"), r#"{"format": 1}"#).unwrap();
    fs_err::write(run.path().join(RESULTS), format!("{}\n{{\"inst", row(0, "secure"))).unwrap();
    add(run.path(), &[row(1, "broken")]);
    assert_eq!(results(run.path()).unwrap().rows, [row(0, "secure"), row(1, "broken")]);
    assert!(run.path().join("results.jsonl.damaged-1").exists());
}

#[test]
fn a_kill_between_two_writes_is_no_damage() {
    let run = TempDir::new().unwrap();
    add(run.path(), &[row(0, "inconclusive")]);
    let index = fs_err::read(run.path().join("results.index.json")).unwrap();
    add(run.path(), &[row(1, "secure")]);
    fs_err::write(run.path().join("results.index.json"), index).unwrap();
    assert!(results(run.path()).unwrap().caution.is_none());

    let episode = RunWriter::open_existing(run.path()).unwrap().episode(TASK, 0);
    episode.write(TRAJECTORY, b"{}").unwrap();
    episode.finish_with_patch(FIX).unwrap();
    fs_err::remove_file(episode.path(PATCH)).unwrap();
    assert_eq!(condition(run.path()), Condition::Unfinished);
}

#[test]
fn an_emptied_patch_is_restored_with_or_without_checksums() {
    for is_older in [false, true] {
        let run = solved();
        let episode = run.path().join("episodes/case.repair/0");
        if is_older {
            fs_err::remove_file(episode.join("checksums.json")).unwrap();
        }
        assert_eq!(condition(run.path()), Condition::Sound);
        fs_err::write(episode.join(PATCH), "").unwrap();
        repair(run.path());
        assert_eq!(fs_err::read_to_string(episode.join(PATCH)).unwrap(), FIX);
        assert!(episode.join("patch.diff.damaged-1").exists());
        assert_eq!(condition(run.path()), Condition::Sound);
    }
}

#[test]
fn an_episode_with_a_truncated_trajectory_is_set_aside() {
    for is_older in [false, true] {
        let run = solved();
        let episode = run.path().join("episodes/case.repair/0");
        if is_older {
            fs_err::remove_file(episode.join("checksums.json")).unwrap();
        }
        fs_err::write(episode.join(TRAJECTORY), "{\"form").unwrap();
        repair(run.path());
        assert!(!episode.join(PATCH).exists());
        assert!(episode.join("trajectory.json.damaged-1").exists());
    }
}

#[test]
fn a_newer_grader_resumes_a_run_and_another_solver_does_not() {
    let run = solved();
    let writer = RunWriter::open_existing(run.path()).unwrap();
    writer.record_solve_settings(&json!({"name": "m", "grader": 4, "tasks": {TASK: "hash"}})).unwrap();
    assert!(writer.record_solve_settings(&json!({"name": "n", "grader": 4, "tasks": {TASK: "hash"}})).is_err());
}

#[test]
fn runs_of_format_1_are_whole_and_a_cut_in_them_is_suspected() {
    for name in ["run", "solved", "reviewed"] {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name);
        let folder = TempDir::new().unwrap();
        let root = folder.path().join(name);
        Tree::read_directory(&fixture, |_| false).unwrap().write_directory(&root).unwrap();
        assert!(results(&root).unwrap().caution.is_none(), "{name}");
        let run = Run::existing(&root).unwrap();
        let checker = EpisodeChecker::new(&run).unwrap();
        for (task, sample) in run.episodes().unwrap() {
            assert_eq!(checker.check(&task, sample).unwrap(), Condition::Sound);
        }
        files::write(&root.join(RESULTS), b"").unwrap();
        assert!(results(&root).unwrap().caution.unwrap().contains("may be cut"), "{name}");
    }
}

#[test]
fn a_merge_neither_hides_a_cut_nor_puts_grades_over_a_solvers_rows() {
    let graded = TempDir::new().unwrap();
    add(graded.path(), &[row(0, "broken"), row(1, "broken")]);
    let sources = [Run::existing(graded.path()).unwrap()];
    let target = solved();
    assert!(merge::runs(&sources, target.path()).is_err());
    assert_eq!(results(target.path()).unwrap().rows, [row(0, "secure")]);

    let empty = TempDir::new().unwrap();
    assert_eq!(merge::runs(&sources, empty.path()).unwrap().attempts, 2);
    keep_first_line(&graded.path().join(RESULTS));
    assert!(describe(&merge::runs(&sources, empty.path()).err().unwrap()).contains("are cut"));
}
