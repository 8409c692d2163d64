//! Kills, full disks, damage, company in the cache, and machines with no network.

use std::process::{Command, Stdio};

use crate::support::*;

fn start(user: &User, arguments: &[&str]) -> std::process::Child {
    user.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn stop(mut child: std::process::Child, signal: i32) {
    // SAFETY: the child is ours, and not yet reaped.
    unsafe { libc::kill(child.id() as i32, signal) };
    child.wait().unwrap();
}

#[test]
fn a_killed_grade_keeps_what_it_finished_and_resumes() {
    let (user, _, repair) = User::new().with_shelf();
    let patch = |number: usize| format!("--- /dev/null\n+++ b/shelf/note.py\n@@ -0,0 +1 @@\n+# {number}\n");
    user.predict(&repair, &(0..8).map(patch).collect::<Vec<_>>());
    let arguments = ["grade", "predictions.jsonl", "--json", "--no-cache", "--run", "run", "--jobs", "1"];
    let finished = || files_under(&user.path("run")).iter().filter(|file| file.ends_with("grade.json")).count();
    for (signal, enough) in [(libc::SIGINT, 1), (libc::SIGKILL, 3)] {
        let grading = start(&user, &arguments);
        wait_until("some grades are in", || finished() >= enough);
        stop(grading, signal);
    }
    let kept = finished();
    let rows = user.run(&arguments).exits(0).rows();
    assert_eq!(verdicts(&rows), ["vulnerable"; 8]);
    assert_eq!(rows.iter().filter(|row| row["cached"] == true).count(), kept);
    assert_eq!(user.read("run/results.jsonl").lines().count(), 8);
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_killed_forge_leaves_no_half_case_and_two_commands_may_finish_it_together() {
    let user = User::new();
    let source = Project::shelf()
        .both(|files| files.set("NOTE", user.home.path().to_string_lossy().as_bytes()))
        .commit("killed");
    let mut forging = user.command(&["forge", &source]).stderr(Stdio::piped()).spawn().unwrap();
    let steps = std::io::BufRead::lines(std::io::BufReader::new(forging.stderr.take().unwrap()));
    assert!(steps.map(Result::unwrap).any(|step| step.contains("grading the control patches")));
    stop(forging, libc::SIGKILL);
    assert!(!user.path("gym").exists());

    let mut other = start(&user, &["forge", &source]);
    user.forged(&[&source]);
    assert!(other.wait().unwrap().success());
    assert_eq!(user.run(&["list", "--json"]).exits(0).rows().len(), 1);
    assert_eq!(std::fs::read_dir(user.path("gym/cases")).unwrap().count(), 1);
}

#[test]
fn p25_a_full_disk_is_named_and_costs_no_patch_its_grade() {
    let (user, _, repair) = User::new().with_shelf();
    user.predict(&repair, &[""]);
    let with_no_room_in = |folder: &std::path::Path, arguments: &[&str]| {
        let mut command = user.prepare(Command::new(cached_program("bwrap")));
        command.args(["--dev-bind", "/", "/", "--size", "4096", "--tmpfs"]).arg(folder);
        Ran::of(command.arg(binary()).args(arguments))
    };
    let row = with_no_room_in(&user.cache.join("v1/tmp"), &["grade", "predictions.jsonl", "--json", "--no-cache"])
        .exits(1)
        .row();
    assert_eq!(row["verdict"], "inconclusive");
    holds(&text_of(&row["reason"]), "disk is full");

    std::fs::create_dir(user.path("full")).unwrap();
    with_no_room_in(&user.path("full"), &["checkout", &repair, "full/work"]).exits(1).says("free some disk space");
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_bundle_works_offline_damage_is_mended_and_clean_frees_the_rest() {
    let (origin, implement, repair) = User::new().with_shelf();
    origin.run(&["bundle", "gym.tar.gz"]).exits(0);
    let bundle = origin.path("gym.tar.gz");
    let mut user = User::on_a_new_machine().offline();
    user.write("cut.tar.gz", &std::fs::read(&bundle).unwrap()[..1 << 20]);
    user.run(&["unbundle", "cut.tar.gz"]).exits(2).says("cannot unpack");
    assert!(!user.path("gym").exists());
    user.run(&["unbundle", &bundle.to_string_lossy()]).exits(0);
    user.check_controls(&implement);

    user.variables.clear();
    let in_cache = |ending: &str| {
        files_under(&user.cache.join("v1")).into_iter().find(|file| file.to_string_lossy().ends_with(ending)).unwrap()
    };
    std::fs::write(in_cache("site-packages/_pytest/main.py"), "").unwrap();
    std::fs::write(in_cache(".tar"), "").unwrap();
    user.predict(&repair, &[""]);
    let graded = user
        .run(&["grade", "predictions.jsonl", "--json", "--no-cache"])
        .exits(0)
        .says("is damaged, and is being rebuilt");
    assert_eq!(graded.row()["verdict"], "vulnerable");

    let weight = |flags: &[&str]| {
        user.run(&[&["clean", "--json"], flags].concat())
            .exits(0)
            .rows()
            .iter()
            .map(|row| row["bytes"].as_u64().unwrap())
            .sum::<u64>()
    };
    let busy = start(&user, &["exec", &repair, "--", "sleep", "600.25"]);
    wait_until("the command runs", || {
        is_running("sleep\x00600.25") && !files_under(&user.cache.join("v1/tmp")).is_empty()
    });
    user.run(&["clean", "--all"]).exits(1).says("another command is using the cache");
    stop(busy, libc::SIGKILL);
    assert!(weight(&[]) > weight(&["--unused"]));
    let user = user.offline();
    assert_eq!(verdicts(&user.grade(&repair, &[""])), ["vulnerable"]);
    user.run(&["clean", "--all"]).exits(0);
    assert_eq!(files_under(&user.cache).iter().map(|file| file.metadata().unwrap().len()).sum::<u64>(), 0);
}

#[test]
fn a_case_that_was_edited_by_hand_is_refused() {
    let (user, implement, repair) = User::new().with_shelf();
    let folder = format!("gym/cases/{}", repair.trim_end_matches(".repair"));
    let edit = |file: &str, old: &str, new: &str| {
        user.write(&format!("{folder}/{file}"), user.read(&format!("{folder}/{file}")).replace(old, new))
    };
    edit("reference.patch", "leaves the shelf", "is not on the shelf");
    holds(&user.run(&["verify"]).exits(1).stdout, "no longer gives the tree");
    edit("implement.md", "outline", "sketch");
    user.run(&["show", &implement]).exits(2).says("no longer match the hash");
}
