//! One conformance suite, which every way of isolating commands must pass.

use std::process::Stdio;

use serde_json::json;

use crate::support::*;

/// A task with small limits, so that reaching them is quick.
pub fn small_task(variables: &[(&str, &str)]) -> (User, String) {
    static SOURCE: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| Project::shelf().commit("small"));
    let user = User::new();
    let limits = "[environment.limits]\nmemory_mib = 300\nprocesses = 40\ndisk_mib = 20\noutput_mib = 2";
    user.write(
        "recipe/recipe.toml",
        format!("format = 1\nname = 'small-secret-name'\nsource = '{}'\n{limits}", *SOURCE),
    );
    user.write("recipe/description.md", project::FLAW);
    let task = format!("{}.repair", user.forged(&["recipe"]));
    (variables.iter().fold(user, |user, (name, value)| user.with(name, value)), task)
}

fn the_host_is_out_of_reach(user: User, task: &str) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    user.write("private.txt", "marker");
    let user = user.with("HOST_SECRET", "marker-value");
    let places = [
        user.path("private.txt"),
        user.path("gym"),
        user.cache.clone(),
        std::env::home_dir().unwrap().join("."),
        "/usr/share/doc".into(),
    ];
    let script = format!(
        "python - <<'END'
import glob, os, socket
print([name for _, name in socket.if_nameindex()], socket.socket().connect_ex(('127.0.0.1', {port})) != 0)
print([path for path in {places:?} if os.path.exists(path) and path != '/home/user/.'])
own = socket.create_server(('127.0.0.1', 0))
socket.create_connection(('localhost', own.getsockname()[1]))
status = open('/proc/self/status').read()
print(os.getuid() != 0, 'CapEff:\\t0000000000000000' in status, 'NoNewPrivs:\\t1' in status, len(glob.glob('/proc/[0-9]*')) < 6)
print([path for path in ['/', '/etc/passwd', '/opt/runtime/lib', '/opt/packages', '/dev/null/..', '/proc/sys/kernel/core_pattern'] if os.access(path, os.W_OK)])
END
        grep -rlE 'test_a_neighbour_canno[t]|_confine[d]|small-secret-nam[e]' /workspace /run /etc /tmp /home /opt/project /proc/self/mountinfo -D skip
        cat /proc/[0-9]*/environ 2>/dev/null | grep -c marker-value"
    );
    let seen = user.bash(task, &script);
    assert_eq!(seen.stdout, "['lo'] True\n[]\nTrue True True True\n[]\n0\n", "{}", seen.stderr);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

pub fn verdicts_and_folders_work(user: User, task: &str) {
    user.check_controls(task);
    user.run(&["checkout", task, "work"]).exits(0);
    user.run(&["exec", task, "--dir", "work", "--", "/bin/sh", "-c", "echo kept > note; exit 3"]).exits(3);
    assert_eq!(user.read("work/note"), "kept\n");
    user.bash(task, "python -c 'import multiprocessing; multiprocessing.Pool(1).map(abs, [1])'").exits(0);
}

pub fn p24_no_process_survives(user: User, task: &str) {
    let marker = |name: &str| format!("{name}-{}", user.home.path().file_name().unwrap().display());
    let daemon = |name: &str| {
        format!(
            "python -c 'import os, time\nif not os.fork(): os.setsid(); open(\"/tmp/up\", \"w\"); time.sleep(600)' {}; until [ -e /tmp/up ]; do :; done",
            marker(name)
        )
    };
    user.bash(task, &daemon("after-exit")).exits(0);
    user.run(&["exec", task, "--timeout", "2", "--", "bash", "-c", &(daemon("after-limit") + "; sleep 600")])
        .exits(124)
        .says("time limit");

    let mut running = user
        .command(&["exec", task, "--", "bash", "-c", &(daemon("after-kill") + "; echo up; sleep 600")])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    std::io::Read::read_exact(running.stdout.as_mut().unwrap(), &mut [0; 3]).unwrap();
    assert!(is_running(&marker("after-kill")));
    running.kill().unwrap();
    running.wait().unwrap();
    wait_until("every process is gone", || {
        ["after-exit", "after-limit", "after-kill"].iter().all(|name| !is_running(&marker(name)))
    });
}

pub fn a_limit_is_reported_as_that(user: User, task: &str) {
    let hogs = [
        ("memory", "hoard = bytearray(b'x') * (400 << 20)"),
        (
            "disk",
            "for name in 'abcd': open('/tmp/' + name, 'wb').write(bytes(9 << 20)); __import__('time').sleep(name == 'c')",
        ),
        (
            "processes",
            "import threading, time; threading.stack_size(1 << 16); [threading.Thread(target=time.sleep, args=[5], daemon=True).start() for _ in range(99)]",
        ),
        ("output", "import atexit; atexit.register(print, 'x' * (3 << 20))"),
    ];
    let patch = |code: &str| user.patch_from(task, &format!("cat >> shelf/__init__.py <<'END'\n{code}\nEND"));
    for (row, (limit, _)) in user.grade(task, &hogs.map(|(_, code)| patch(code))).iter().zip(hogs) {
        assert_eq!((&row["verdict"], &row["limit"]), (&json!("broken"), &json!(limit)), "{row:#}");
        holds(&text_of(&row["reason"]), "the run reached the ");
    }
}

macro_rules! conformance {
    ($backend:ident, $variables:expr $(, $ignored:meta)?) => {
        mod $backend {
            conformance!(@tests $variables, [$($ignored)?], the_host_is_out_of_reach verdicts_and_folders_work p24_no_process_survives a_limit_is_reported_as_that);

            #[test]
            $(#[$ignored])?
            fn both_sides_of_a_black_box_suite_share_a_folder_and_a_server() {
                crate::black_box::both_sides_share_a_folder_and_a_server(&$variables);
            }
        }
    };
    (@tests $variables:expr, [$($ignored:meta)?], $test:ident $($rest:ident)*) => {
        #[test]
        $(#[$ignored])?
        fn $test() {
            let (user, task) = super::small_task(&$variables);
            super::$test(user, &task);
        }
        conformance!(@tests $variables, [$($ignored)?], $($rest)*);
    };
    (@tests $variables:expr, [$($ignored:meta)?],) => {};
}

conformance!(bubblewrap, [("AURAFORGE_SANDBOX", "bubblewrap")]);
conformance!(bubblewrap_with_rlimits, [("AURAFORGE_SANDBOX", "bubblewrap"), ("AURAFORGE_NO_CGROUPS", "1")]);
conformance!(podman, [("AURAFORGE_SANDBOX", "podman")], ignore = "needs Podman; .ci/run installs it and runs this");
conformance!(
    apptainer,
    [("AURAFORGE_SANDBOX", "apptainer")],
    ignore = "needs Apptainer; `.ci/full apptainer` installs it and runs this"
);
conformance!(
    docker,
    [("AURAFORGE_SANDBOX", "docker")],
    ignore = "needs a running Docker engine; `.ci/full docker` runs it"
);

#[test]
#[ignore = "needs root and Podman; .ci/run installs it and runs this"]
fn podman_is_chosen_when_user_namespaces_are_forbidden() {
    let user = User::new();
    let restricted = |arguments: &[&str]| Ran::of(seccomp::forbid_user_namespaces(&mut user.command(arguments)));
    holds(&restricted(&["doctor"]).exits(0).stdout, "sandbox: podman");
    holds(
        &restricted(&["doctor", "--sandbox", "bubblewrap"]).exits(1).stdout,
        "hint: bubblewrap needs user namespaces",
    );
}
