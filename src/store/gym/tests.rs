//! Tests of gyms in temporary folders.

use std::path::Path;

use serde_json::json;
use tempfile::TempDir;

use super::root::Gym;
use crate::error::{describe, is_bad_input};
use crate::record::{CaseFiles, Digest, FORMAT, Rejection, RejectionReason, TaskKind};
use crate::store::files;

const CASE: &str = "pypi-shelfstored-1.0-1.1";

fn sample_case() -> CaseFiles {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1/gym-with-suite");
    Gym::open(&fixture).unwrap().case_files(CASE).unwrap()
}

fn empty_gym() -> (TempDir, Gym) {
    let folder = tempfile::tempdir().unwrap();
    let gym = Gym::at(folder.path()).unwrap();
    (folder, gym)
}

#[test]
fn a_stored_case_is_read_back_unchanged() {
    let (folder, gym) = empty_gym();
    let case = sample_case();
    gym.save_case(&case).unwrap();

    let reopened = Gym::open(folder.path()).unwrap();
    assert_eq!(reopened.case_names().unwrap(), [CASE]);
    assert_eq!(json!(reopened.case_files(CASE).unwrap()), json!(case));
}

#[test]
fn an_edited_case_is_refused() {
    let (_folder, gym) = empty_gym();
    for edited_file in ["repair.md", "view.patch", "suite/tests/test_reach.py"] {
        gym.save_case(&sample_case()).unwrap();
        gym.case_files(CASE).unwrap();

        files::write(&gym.case_folder(CASE).join(edited_file), b"edited\n").unwrap();
        let error = gym.case_files(CASE).unwrap_err();
        assert!(is_bad_input(&error));
        assert!(describe(&error).contains("no longer match the hash"), "{edited_file}");
    }
}

#[test]
fn a_case_or_gym_of_a_later_format_is_refused() {
    let (folder, gym) = empty_gym();
    gym.save_case(&sample_case()).unwrap();
    let later = json!({"format": FORMAT + 1});

    files::write_json(&gym.case_folder(CASE).join("case.json"), &later).unwrap();
    assert!(describe(&gym.case(CASE).unwrap_err()).contains("upgrade auraforge"));

    files::write_json(&folder.path().join("gym.json"), &later).unwrap();
    assert!(describe(&Gym::open(folder.path()).err().unwrap()).contains("upgrade auraforge"));
}

#[test]
fn a_rejection_is_found_only_by_its_inputs_and_until_a_case_replaces_it() {
    let (_folder, gym) = empty_gym();
    let rejection = Rejection::new(RejectionReason::NoTests, "it has no tests", "write a suite");
    let inputs = Digest::of(b"inputs");
    gym.save_rejection(CASE, "source", &rejection, inputs).unwrap();

    assert_eq!(gym.rejection(CASE, inputs), Some(rejection.clone()));
    assert_eq!(gym.rejection(CASE, Digest::of(b"other inputs")), None);
    assert_eq!(gym.rejection("other-case", inputs), None);
    assert_eq!(gym.rejections().unwrap(), [rejection]);

    gym.save_case(&sample_case()).unwrap();
    assert_eq!(gym.rejection(CASE, inputs), None);
}

#[test]
fn a_task_is_found_by_its_own_or_its_imported_id_and_other_names_get_a_hint() {
    let (_folder, gym) = empty_gym();
    let mut stored = sample_case();
    let task = &mut stored.case.tasks[0];
    task.imported_id = Some("Owner__Shelf-1".to_owned());
    let imported_kind = task.kind;
    gym.save_case(&stored).unwrap();

    assert_eq!(gym.locate(&format!("{CASE}.repair")).unwrap(), (CASE.to_owned(), TaskKind::Repair));
    assert_eq!(gym.locate("owner__shelf-1").unwrap(), (CASE.to_owned(), imported_kind));

    let error_for = |id: &str| describe(&gym.locate(id).unwrap_err());
    assert!(error_for(CASE).contains("that case has"));
    assert!(error_for(&stored.case.package).contains("name one of its tasks"));
    assert!(error_for("unknown").contains("`auraforge list`"));
}
