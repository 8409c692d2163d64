//! Forging as stored stages: resuming, logs, remembered rejections, and what a second forge leaves alone.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Stdio;

use serde_json::json;

use crate::support::*;

/// A source that no earlier test run has left stage results for.
fn new_source(user: &User, project: Project, name: &str) -> String {
    project.both(|files| files.set("NOTE", user.home.path().to_string_lossy().as_bytes())).commit(name)
}

/// The stages whose stored result a forge used, in order.
fn reused(stderr: &str) -> Vec<&str> {
    let lines = stderr.lines().filter(|line| line.ends_with("reusing the stored result"));
    lines.map(|line| line.split_once(": [").unwrap().1.split(' ').next().unwrap()).collect()
}

#[test]
fn a_forge_killed_in_its_last_stage_resumes_and_a_changed_suite_reruns_only_what_follows_it() {
    let user = User::new().with("AURAFORGE_NO_PROBE", "0");
    let source = new_source(&user, Project::shelf(), "resumed");
    user.write("recipe/recipe.toml", format!("format = 1\nname = 'shelf'\nsource = '{source}'"));
    user.write_suite("recipe/suite", "");
    let mut forging = user.command(&["forge", "recipe"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(forging.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(progress.any(|line| line.starts_with("recipe: [probe ")));
    forging.kill().unwrap();
    forging.wait().unwrap();
    assert!(!user.path("gym").exists());

    let resumed = user.run(&["forge", "recipe", "--json"]).exits(0);
    let before_suite = ["fetch", "environment", "flips", "isolate"];
    let between = ["runtime", "mask", "functional", "statement"];
    assert_eq!(reused(&resumed.stderr), [&before_suite[..], &["suite"], &between, &["seal", "gate"]].concat());
    // The log has the commands of the stages that were not run again, too.
    let log = user.read(&text_of(&resumed.row()["log"]));
    for words in ["[flips ", "[gate ", "[probe ", "s; done", "$ ", "pytest", " passed"] {
        holds(&log, words);
    }

    user.write_suite("recipe/suite", "def test_a_name_is_text():\n    assert str(Shelf('/b').locate('a'))");
    let changed =
        user.run(&["forge", "recipe", "--no-probe"]).exits(0).says("[suite ").says("grading the control patches");
    assert_eq!(reused(&changed.stderr), [before_suite, between].concat());
    holds(&user.private("shelf.implement")["functional_tests"].to_string(), "test_a_name_is_text");
}

#[test]
fn a_rejection_points_to_its_log_and_stands_until_it_is_forced() {
    let user = User::new();
    let harmless = "def test_nothing_new():\n    assert Shelf('/b').locate('a')";
    let Project { old, mut new } = Project::shelf();
    new.set("tests/test_store.py", old.text("tests/test_store.py")).append("tests/test_store.py", harmless);
    let source = new_source(&user, Project { old, new }, "unflipped");
    let first = user.run(&["forge", &source, "--json"]).exits(0);
    lacks(&first.stderr, "$ ");
    let row = first.row();
    assert_eq!(row["reason"], "no_discriminating_test");
    let log = user.read(&text_of(&row["log"]));
    holds(log.lines().last().unwrap(), "rejected in the stage `flips` (no_discriminating_test)");
    holds(&log, "pytest");
    let stored = user.read_json(&json!(files_under(&user.path("gym/rejections"))[0]));
    assert_eq!(format!("gym/{}", text_of(&stored["log"])), text_of(&row["log"]));

    let again = user.run(&["forge", &source]).exits(0).says("rejected before; --force tries again");
    holds(&again.stdout, &format!("\nlog: {}", text_of(&row["log"])));
    lacks(&again.stderr, "[fetch ");
    let forced = user.run(&["forge", &source, "--force", "-v"]).exits(0).says("on the vulnerable source").says("$ ");
    assert!(reused(&forced.stderr).is_empty());
}

#[test]
fn a_server_that_denies_access_settles_nothing_about_a_lead() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/shelf", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        }
    });
    let source = Project::shelf().commit("denied");
    let (folder, commit) = source.strip_prefix("git:").unwrap().rsplit_once('@').unwrap();
    let user = User::new();
    let home = format!("https://forge.example/{}/shelf", user.home.path().file_name().unwrap().to_string_lossy());
    let route = json!({"source": format!("git:{home}@{commit}"), "basis": "fix_link"});
    user.write("leads.jsonl", json!({"format": 1, "records": ["TEST-2024-1"], "sources": [route]}).to_string());

    let user = user.with_clone(&home, &address);
    let row = user.run(&["forge", "leads.jsonl", "--json"]).exits(1).row();
    holds(&text_of(&row["reason"]), "403");
    assert!(files_under(&user.path("gym/rejections")).is_empty());
    user.with_clone(&home, folder).forged(&["leads.jsonl"]);
}

#[test]
fn forging_again_keeps_a_description_and_edits_to_the_recipe() {
    let (user, implement, repair) = User::new().with_shelf();
    let folder = format!("gym/recipes/{}", implement.strip_suffix(".implement").unwrap());
    let recipe = user.read(&format!("{folder}/recipe.toml"));
    let source = recipe.parse::<toml::Table>().unwrap()["source"].as_str().unwrap().to_owned();
    user.run(&["forge", &source]).exits(0).says("already in the gym");

    let edited = format!("# Mine.\nauthor = 'our team'\n{recipe}");
    user.write(&format!("{folder}/recipe.toml"), &edited);
    user.write(&format!("{folder}/description.md"), "Two dots leave the shelf.");
    user.write(&format!("{folder}/notes.txt"), "Ask about links.");
    user.forged(&[&source]);
    let shown = user.private(&repair);
    holds(&text_of(&shown["statement"]), "Two dots leave the shelf.");
    assert_eq!(shown["statement_author"], "our team");
    assert_eq!(user.read(&format!("{folder}/recipe.toml")), edited);
    assert!(!user.path("gym/replaced").exists());

    // A new description replaces the old one, which is set aside and not deleted.
    user.run(&["forge", &source, "--description", "flaw.md"]).exits(0).says("the earlier recipe is now in");
    let set_aside = files_under(&user.path("gym/replaced"));
    let old = set_aside.iter().find(|file| file.ends_with("description.md")).unwrap();
    assert_eq!(std::fs::read_to_string(old).unwrap(), "Two dots leave the shelf.");
    assert_eq!(user.read(&format!("{folder}/notes.txt")), "Ask about links.");
}

#[test]
fn another_copy_of_the_program_uses_the_same_stored_stages() {
    let (first, implement, _) = User::new().with_shelf();
    let recipe = first.path(&format!("gym/recipes/{}", implement.strip_suffix(".implement").unwrap()));
    let second = User::new();
    Ran::of(std::process::Command::new("cp").arg(binary()).arg(second.path("copy"))).exits(0);
    let mut command = second.prepare(std::process::Command::new(second.path("copy")));
    let ran = Ran::of(command.arg("forge").arg(recipe)).exits(0);
    assert_eq!(reused(&ran.stderr).last(), Some(&"gate"), "{}", ran.stderr);
}

#[test]
fn a_patchs_build_has_the_recipes_limits_and_leaves_nothing_in_the_cache() {
    let user = User::new();
    let make = "printf '# plain' > shelf/made.py\n";
    let source = Project::shelf().both(|files| files.set("shelf/make.sh", make)).commit("built");
    let environment = "[environment]\nbuild = 'bash -e shelf/make.sh'\nlimits = { disk_mib = 16 }";
    user.write("recipe/recipe.toml", format!("format = 1\nname = 'built'\nsource = '{source}'\n{environment}"));
    user.write("recipe/description.md", project::FLAW);
    user.forged(&["recipe"]);

    let marked = user.patch_from("built.repair", "sed -i 's/plain/marker of a patch/' shelf/make.sh");
    let greedy = user.patch_from("built.repair", "echo 'head -c 64M /dev/zero > /tmp/big' >> shelf/make.sh");
    let rows = user.grade("built.repair", &[marked, greedy]);
    assert_eq!(verdicts(&rows), ["vulnerable", "broken"], "{rows:#?}");
    holds(&text_of(&rows[1]["reason"]), "the build failed");
    let made = files_under(&user.cache.join("v1/builds")).into_iter().filter(|file| file.ends_with("shelf/made.py"));
    let made: Vec<String> = made.map(|file| std::fs::read_to_string(file).unwrap()).collect();
    assert!(!made.is_empty() && made.iter().all(|text| text == "# plain"), "{made:?}");
}

#[test]
fn a_long_search_forks_from_a_loaded_runner_and_finds_the_same_case_as_plain_runs() {
    let index = Index::start();
    let functions = |value: u32| String::from_iter((0..12).map(|n| format!("def count_{n}():\n    return {value}\n")));
    let mut project = Project::shelf();
    project.old.set("shelf/counts.py", functions(1));
    project.new.set("shelf/counts.py", functions(2));
    let source = index.releases("shelfsearched", &project);
    let forge = |options: &[&str]| {
        let user = index.reader(User::new());
        let row = user.forge(&[&[source.as_str(), "--force"], options].concat());
        let task = user.private(&text_of(&row["tasks"][0]));
        (user.read(&text_of(&row["log"])).contains("waiting for jobs"), task["reference_patch"].clone())
    };
    let (is_preloaded, reference) = forge(&[]);
    assert!(is_preloaded);
    lacks(&text_of(&reference), "counts.py");
    assert_eq!(forge(&["--no-shortcuts"]), (false, reference));
}
