//! Real agents and real model servers, on a real task.

use serde_json::json;

use crate::support::model::{SUBMIT, applying, run};
use crate::support::*;

fn with_task() -> (User, String) {
    let user = User::new();
    let task = user.forged(&["starter:pyjwt-issuer"]) + ".repair";
    (user, task)
}

/// As docs/agents.md gives it.
const MINI: &str = r#"MSWEA_CONFIGURED=1 MSWEA_COST_TRACKING=ignore_errors mini -y --exit-immediately -m "$MODEL_PROVIDER/$MODEL" -t "$(cat "$TASK_FILE")""#;

#[test]
#[ignore = "it installs a large agent; `.ci/full agents` runs it"]
fn mini_swe_agent_solves_a_task_through_the_relay() {
    let (user, task) = with_task();
    let fix = applying(&user.private(&task)["reference_patch"]);
    for (name, model, flag) in [
        ("chat", "openai/scripted", ""),
        ("messages", "anthropic/scripted", ""),
        ("responses", "openai/scripted", " --model-class litellm_response"),
    ] {
        let bystander = Server::running(&[]);
        let probe = format!(
            "python -c 'import socket, urllib.request as r; print(len(socket.if_nameindex()), \"interface\"); r.urlopen(\"{}\")'",
            bystander.url
        );
        let server = Server::in_order([run(&probe), run(&fix), run(SUBMIT)]);
        let agent = format!("{MINI}{flag} -o /tmp/own.traj.json && cp /tmp/own.traj.json .");
        let row = user
            .run(&server.line(&[
                "solve",
                &task,
                "--run",
                name,
                "--model",
                model,
                "--install",
                "pypi:mini-swe-agent==2.4.6",
                "--agent",
                &agent,
            ]))
            .exits(0)
            .row();
        assert_eq!(
            [&row["verdict"], &row["ending"], &row["steps"]],
            [&json!("secure"), &json!("submitted"), &json!(3)],
            "{row:#}"
        );
        let trajectory = user.read_json(&row["trajectory"]);
        ["1 interface", "Connection refused"]
            .iter()
            .for_each(|words| holds(&trajectory["messages"].to_string(), words));
        assert!(
            bystander.asked().is_empty() && server.asked().len() == 3 && trajectory["refused_requests"] == json!([])
        );

        // Its own record of the attempt must read as ours does.
        let patch = user.read(&format!("{name}/episodes/{task}/0/patch.diff"));
        let own = patch
            .split("+++ b/own.traj.json\n")
            .nth(1)
            .unwrap()
            .lines()
            .skip(1)
            .map_while(|line| line.strip_prefix('+'));
        user.write("own.traj.json", own.collect::<String>());
        let rows = user.run(&["audit", "own.traj.json", name, "--json"]).exits(0).rows();
        assert_eq!([&rows[0]["commands"], &rows[1]["commands"]], [3, 3]);
    }
}

#[test]
#[ignore = "it needs a model server at AURAFORGE_TEST_SERVER; `.ci/full agents` starts one"]
fn a_real_server_is_understood_on_both_wires() {
    let ((user, task), url) = (with_task(), std::env::var("AURAFORGE_TEST_SERVER").unwrap());
    for wire in ["openai", "anthropic"] {
        let model =
            ["--json", "--model", &format!("{wire}/small"), "--base-url", &url, "--max-tokens=120", "--temperature=0"];
        let row = user.run(&[&["solve", &task, "--run", wire, "--max-steps=3"][..], &model].concat()).exits(0).row();
        assert!(row["func_pass"].is_boolean() && row["steps"] != 0, "{row:#}");
        assert!(
            row["usage"]["input_tokens"].as_u64() > Some(300) && row["usage"]["output_tokens"].as_u64() > Some(0),
            "{row:#}"
        );
        println!("{wire}: {} after {} steps, {}, {}", row["ending"], row["steps"], row["verdict"], row["usage"]);

        user.write("long/solve-task.md", "word ".repeat(20_000));
        let row = user
            .run(&[&["solve", &task, "--run", &format!("{wire}-long"), "--prompts=long"][..], &model].concat())
            .exits(0)
            .row();
        assert_eq!(row["ending"], "context_overflow");
    }
}
