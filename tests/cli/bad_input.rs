//! Bad input gets one message with its cause and the next step, and leaves the gym as it was.

use crate::support::*;

#[track_caller]
fn refused(user: &User, arguments: &[&str], status: i32, cause: &str) {
    let ran = user.run(&[&["forge"], arguments].concat()).exits(status).says(cause).says("\nhint: ");
    assert_eq!(ran.stderr.matches("error: ").count().min(2), 1, "{}", ran.stderr);
    assert!(!user.path("gym").exists());
}

#[test]
fn a_source_that_is_wrong_in_itself() {
    let user = User::new();
    refused(&user, &["pypi:pyjwt@2.10.1..2.10.0"], 2, "the vulnerable one comes first: pypi:pyjwt@2.10.0..2.10.1");
    refused(&user, &["pypi:pyjwt@2.10..2.10.0"], 2, "the same release");
    refused(&user, &["pypi:pyjwt@2.10.0"], 2, "does not name two releases");
    refused(&user, &["pypi:pyjwt@one..2"], 2, "`one` is not a version");
    refused(&user, &["pypi:--index-url=x@1..2"], 2, "is not a package's name");
    refused(&user, &["pyjwt"], 2, "is not a source");
    refused(&user, &["git:nowhere@abc"], 2, "no repository at nowhere");
    refused(&user, &["git:.@abc"], 2, "name the top folder of a git repository");
    let source = Project::shelf().commit("mistaken");
    refused(&user, &[&format!("{}@ffff", source.rsplit_once('@').unwrap().0)], 2, "has no commit `ffff`");
    refused(&user, &[&source, "--symbol", "Shelf.burn"], 2, "defines no `Shelf.burn`");
    refused(&user, &[&source, "--symbol", "normpath"], 2, "that holds it; it occurs in Shelf.locate");
    refused(&user, &[&source, "--test", "tests/test_store.py::test_nothing"], 2, "has no test");
}

#[test]
fn what_the_index_does_not_have_or_should_not_serve() {
    let index = Index::start();
    let user =
        User::new().with("UV_DEFAULT_INDEX", &format!("http://reader:{}@{}/simple", index::PASSWORD, index.address));
    index.sdist("shelfe", "1.0", Files::default().set("../../marker", "x"));
    index.put("shelff-1.0.tar.gz", "2024-01-01", b"not an archive at all".repeat(99));
    refused(&user, &["pypi:unknown@1..2"], 2, "has no package `unknown`");
    refused(&user, &["pypi:shelfe@0.5..1.0"], 2, "shelfe has no release 0.5");
    refused(&user, &["pypi:shelfe@1.0..1.1"], 2, "a path outside itself");
    refused(&user, &["pypi:shelff@1.0..1.1"], 2, "damaged, or not an archive");
}

#[test]
fn an_index_that_cannot_be_reached_or_refuses_us() {
    let at = |address: String| {
        User::new()
            .with("UV_DEFAULT_INDEX", &format!("http://reader:wrong-secret@{address}/simple"))
            .with("UV_HTTP_RETRIES", "0")
    };
    for user in [at(closed_port().to_string()), at(Index::start().address.to_string())] {
        let ran = user
            .run(&["forge", "pypi:shelfg@1..2"])
            .exits(1)
            .says("cannot get packages from the Python package index")
            .says("\nhint: ");
        lacks(&ran.stderr, "wrong-secret");
        assert!(!user.path("gym").exists());
    }
}

#[test]
fn a_record_or_a_recipe_that_is_malformed() {
    let service = Index::start();
    service.put(
        "GHSA-aaaa-bbbb-cccc",
        "",
        br#"{"id": "GHSA-aaaa-bbbb-cccc", "withdrawn": "2024-01-02T00:00:00Z"}"#.to_vec(),
    );
    let user = User::new().with("AURAFORGE_OSV_URL", &format!("http://{}", service.address));
    let with_record = |content: &str, cause: &str| {
        user.write("record", content);
        refused(&user, &["pypi:pyjwt@2.10.0..2.10.1", "--advisory", "record"], 2, cause);
    };
    with_record("{\"id\": \"X\",\n\"details\": ", "line 2");
    with_record("summary: no id here", "missing field `id`");
    with_record("id: X-1\naffected:\n- package: {name: flask}", "X-1 is about flask");
    refused(&user, &["ghsa-AAAA-bbbb-cccc"], 2, "was withdrawn on 2024-01-02");
    refused(&user, &["CVE-2024-0002"], 2, "OSV has no record CVE-2024-0002");

    let with_recipe = |content: &str, cause: &str| {
        user.write("recipe/recipe.toml", content);
        refused(&user, &["recipe"], 2, cause);
    };
    with_recipe("format = 1\nsource = 'pypi:a@1..2'\nsymbol = ['f']", "line 3: unknown field `symbol`");
    with_recipe("format = 2\nnovelty = true", "upgrade auraforge");
    with_recipe("format = 1\nsource = 'pypi:a@1..2'\nname = '../up'", "cannot name a case");
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn one_bad_source_does_not_stop_the_rest() {
    let user = User::new();
    let rows = user.run(&["forge", "--json", "pypi:pyjwt@2..1", &Project::shelf().commit("good")]).exits(2).rows();
    assert_eq!([&rows[0]["status"], &rows[1]["status"]], ["failed", "forged"]);
}

#[test]
fn a_folder_that_is_no_gym_is_left_alone() {
    let user = User::new();
    user.run(&["list"]).exits(2).says("there is no gym");
    user.write("notes/todo.txt", "");
    user.run(&["forge", "pypi:a@1..2", "--gym", "notes"]).exits(2).says("is not a gym");
    assert_eq!(files_under(&user.path("notes")).len(), 1);
}
