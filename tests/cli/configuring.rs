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
fn bash_completes_commands_and_flags() {
    let user = User::new();
    user.write("completions", user.run(&["completions", "bash"]).exits(0).stdout);
    let script = "source completions; COMP_WORDS=(auraforge report --pri); COMP_CWORD=2; _auraforge auraforge --pri report; echo ${COMPREPLY[@]}";
    assert_eq!(Ran::of(user.prepare(std::process::Command::new("bash")).args(["-c", script])).stdout, "--private\n");
}
