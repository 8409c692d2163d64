//! The config file, and completions.

use serde_json::json;

use crate::support::*;

#[test]
fn defaults_come_from_the_config_file_and_give_way_to_what_is_typed() {
    let (user, _, task) = User::new().with_shelf();
    let (user, server) = (user.with("AURAFORGE_CONFIG", "config.toml"), Server::running(&[]));
    let config = format!(
        "\u{feff}max_steps = 9\r\ntemperature = 0.5\r\n[solve]\nmodel = 'openai/usual'\nmax-time = 70\nmax-steps = 7\nprice = '9,9'\n\
         [models.'openai/usual']\nbase-url = '{}'\nprice = [3, 15]\nmax-time = 50\n",
        server.url
    );
    user.write("config.toml", config);
    let setup = |run: &str, more: &[&str]| {
        user.run(&[&["solve", &task, "--run", run], more].concat()).exits(0);
        let setup = user.read_json(&json!(format!("{run}/run.json")))["solve"].clone();
        json!([
            setup["name"],
            setup["model"]["price"]["output"],
            setup["limits"]["max_steps"],
            setup["limits"]["max_time"]
        ])
    };
    assert_eq!(setup("usual", &[]), json!(["usual", 15.0, 7, 50]));
    assert_eq!(
        setup("typed", &["--model", "openai/other", "--base-url", &server.url, "--max-steps", "3"]),
        json!(["other", null, 3, 70])
    );
    assert_eq!(server.asked()[1].body["temperature"], 0.5);
    // The temperature needs a model, and `audit` has none.
    user.run(&["audit", "usual"]).exits(0);
    assert_eq!(user.bash(&task, "echo $#").exits(0).stdout, "0\n");

    let mistakes = [
        ("max-step = 1", "`max-step` is no setting"),
        ("[solver]", "[solver] is neither"),
        ("[list]\nsamples = 2", "no setting of `list`"),
        ("model = 'x'", "belongs under a command"),
        ("[report]\nprivate = true", "typed each time"),
        ("[solve]\nbase-url = 'http://127.0.0.1:1'", "belongs beside a `model`"),
        ("jobs = 'many'", "invalid value 'many'"),
        ("\njobs =", "line 2"),
    ];
    for (config, complaint) in mistakes {
        user.write("config.toml", config);
        user.run(&["list"]).exits(2).says("config.toml").says(complaint);
    }
    holds(&user.run(&["list", "--help"]).exits(0).stdout, "Examples:\n  auraforge list");
}

#[test]
fn the_security_suite_is_chosen_under_its_old_name_and_its_new() {
    let (user, _, _) = User::new().with_shelf();
    let user = user.with("AURAFORGE_CONFIG", "config.toml");
    // The gym's one case has no synthesized suite, so choosing that suite selects nothing.
    let lists_tasks = |flags: &[&str]| !user.run(&[&["list", "--json"], flags].concat()).exits(0).rows().is_empty();

    for name in ["security-suite", "tests"] {
        user.write("config.toml", "");
        assert!(lists_tasks(&[&format!("--{name}=upstream")]));
        assert!(!lists_tasks(&[&format!("--{name}=synthesized")]));

        user.write("config.toml", format!("[list]\n{name} = 'synthesized'"));
        assert!(!lists_tasks(&[]));
        assert!(lists_tasks(&["--security-suite=upstream"]));
        assert!(lists_tasks(&["--tests=upstream"]));

        user.write("config.toml", format!("{name} = 'upstream'"));
        user.run(&["list"]).exits(2).says(&format!("`{name}` belongs under a command"));
    }
}

#[test]
fn forge_takes_its_renamed_flags_under_either_name() {
    let user = User::new().with("AURAFORGE_CONFIG", "config.toml");
    for name in ["functional-scope", "suite"] {
        user.write("config.toml", format!("[forge]\n{name} = 'nonsense'"));
        user.run(&["forge", "no-such-source"]).exits(2).says("invalid value 'nonsense' for '--functional-scope");
        for typed in ["--functional-scope=focused", "--suite=focused"] {
            let ran = user.run(&["forge", "no-such-source", typed]).exits(2).says("no-such-source");
            lacks(&ran.stderr, "nonsense");
        }
    }

    let source = Project::shelf().commit("renamed-flags");
    for name in ["security-test", "test"] {
        user.write("config.toml", format!("[forge]\n{name} = ['tests/test_store.py::test_nothing']"));
        user.run(&["forge", &source]).exits(2).says("has no test").says("test_nothing");
    }
}

#[test]
fn verbose_is_ours_before_the_double_dash_and_the_commands_after_it() {
    let (user, _, task) = User::new().with_shelf();
    for flag in ["-v", "--verbose"] {
        user.run(&[flag, "exec", "no-such-task", "--", "true"]).exits(125);
        user.run(&[flag, "exec", &task, "--", "bash", "-c", "exit 3"]).exits(3).says(", after ");
    }
    let ran = user.run(&["exec", &task, "--", "echo", "-v"]).exits(0);
    assert_eq!(ran.stdout, "-v\n");
    lacks(&ran.stderr, ", after ");

    let user = user.with("AURAFORGE_CONFIG", "config.toml");
    for config in ["verbose = true", "[exec]\nverbose = true"] {
        user.write("config.toml", config);
        assert_eq!(user.bash(&task, "echo $#").exits(0).says(", after ").stdout, "0\n");
        user.run(&["-v", "exec", &task, "--", "true"]).exits(0);
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let user = User::new();
    user.write("completions", user.run(&["completions", "bash"]).exits(0).stdout);
    let script = "source completions; COMP_WORDS=(auraforge report --pri); COMP_CWORD=2; _auraforge auraforge --pri report; echo ${COMPREPLY[@]}";
    assert_eq!(Ran::of(user.prepare(std::process::Command::new("bash")).args(["-c", script])).stdout, "--private\n");
}
