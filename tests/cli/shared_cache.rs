//! Machines that share a cache and a gym, and whose file locks do not see each other.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::support::*;

/// A command as it would run on another machine, which has its own name.
fn on_machine(name: &'static str, user: &User, arguments: &[&str]) -> Command {
    let mut command = user.command(arguments);
    // SAFETY: the child makes two system calls, on memory that it owns.
    unsafe {
        command.pre_exec(move || {
            succeeded(libc::unshare(libc::CLONE_NEWUTS))?;
            succeeded(libc::sethostname(name.as_ptr().cast(), name.len()))
        })
    };
    // Control groups belong to one kernel, and so rightly rest on `flock`.
    seccomp::disable_flock(&mut command).env("AURAFORGE_NO_CGROUPS", "1");
    command
}

fn on_both_at_once(user: &User, first: &[&str], second: &[&str]) -> [Ran; 2] {
    std::thread::scope(|scope| {
        let other = scope.spawn(|| Ran::of(&mut on_machine("second", user, second)).exits(0));
        [Ran::of(&mut on_machine("first", user, first)).exits(0), other.join().unwrap()]
    })
}

#[test]
#[ignore = "needs root, and fills an empty cache; .ci/full runs it"]
fn two_machines_lose_nothing_through_a_forge_a_batch_and_a_clean() {
    let user = User::on_a_new_machine();
    user.write("flaw.md", project::FLAW);
    let one = Project::shelf().commit("shared-one");
    let other = Project::shelf().both(|files| files.set("NOTES", "Another project.")).commit("shared-other");
    let forging = |source| ["forge", source, "--description", "flaw.md", "--json"];
    let cases = on_both_at_once(&user, &forging(&one), &forging(&other)).map(|ran| text_of(&ran.row()["case"]));
    assert_eq!(user.run(&["list", "--json"]).exits(0).rows().len(), 4);

    let task = format!("{}.implement", cases[0]);
    let shown = user.private(&task);
    let patches = [text_of(&shown["reference_patch"]), text_of(&shown["vulnerable_patch"])];
    user.predict(&task, &[patches.clone(), patches].concat());
    let grading = ["grade", "predictions.jsonl", "--json", "--no-cache"];
    for ran in on_both_at_once(&user, &grading, &grading) {
        assert_eq!(verdicts(&ran.rows()), ["secure", "vulnerable", "secure", "vulnerable"]);
    }

    // One machine has a command under way while the other starts its own, and tries to clean.
    user.run(&["checkout", &task, "work"]).exits(0);
    let script = "echo kept > /tmp/note; echo up; until [ -e go ]; do sleep 0.1; done; cat /tmp/note /etc/passwd";
    let mut waiting = on_machine("first", &user, &["exec", &task, "--dir", "work", "--", "bash", "-c", script]);
    let mut waiting = waiting.stdout(Stdio::piped()).spawn().unwrap();
    waiting.stdout.as_mut().unwrap().read_exact(&mut [0; 3]).unwrap();
    let cleaning = Ran::of(&mut on_machine("second", &user, &["clean", "--all"]));
    user.write("work/go", "");
    let output = String::from_utf8(waiting.wait_with_output().unwrap().stdout).unwrap();
    cleaning.exits(1).says("another command is using the cache");
    assert!(output.starts_with("kept\n") && output.contains("/home/user"), "{output}");

    Ran::of(&mut on_machine("second", &user, &["clean", "--unused"])).exits(0);
    Ran::of(&mut on_machine("first", &user, &["verify"])).exits(0);
}
