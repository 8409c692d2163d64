//! The conformance suite for the sandbox that has no namespaces, and what only it has to do.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::sandboxes::{self, small_task};
use crate::support::*;

const LANDLOCK: [(&str, &str); 1] = [("AURAFORGE_SANDBOX", "landlock")];

#[test]
fn the_host_is_out_of_reach() {
    let (user, task) = small_task(&LANDLOCK);
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let socket_file = user.path("socket");
    let local_listener = std::os::unix::net::UnixListener::bind(&socket_file).unwrap();
    let mut bystander = std::process::Command::new("sleep").arg("600").env("SECRET", "marker-value").spawn().unwrap();
    let pid = bystander.id();
    user.write("private.txt", "marker");
    let private = user.path("private.txt");
    let mode_before = private.metadata().unwrap().permissions().mode();
    let (gym, cache, home) = (user.path("gym"), user.cache.clone(), user.home.path().to_owned());
    let script = format!(
        r#"python - <<'END'
import ctypes, os, resource, shutil, socket
libc = ctypes.CDLL(None)
def check(status):
    if status < 0: raise OSError()
def through_link():
    os.symlink({private:?}, '/tmp/link'); open('/tmp/link').read()
attempts = {{
    'own file': lambda: (open('/tmp/mine', 'w').write('x'), shutil.copy2('/tmp/mine', '/tmp/copy')),
    'tcp': lambda: socket.create_connection(('127.0.0.1', {port})),
    'udp': lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {port})),
    'unix': lambda: socket.socket(socket.AF_UNIX).connect({socket_file:?}),
    'read': lambda: open({private:?}).read(),
    'read by dots': lambda: open('/workspace/' + '../' * 20 + {private:?}).read(),
    'read by link': through_link,
    'read by root': lambda: open('/proc/self/root' + {private:?}).read(),
    'list gym': lambda: os.listdir({gym:?}),
    'list cache': lambda: os.listdir({cache:?}),
    'write': lambda: open({home:?} + '/new', 'w'),
    'write runtime': lambda: open('/opt/runtime/lib/new', 'w'),
    'chmod runtime': lambda: os.chmod('/opt/runtime/lib', 0o755),
    'chmod': lambda: os.chmod({private:?}, 0o777),
    'truncate': lambda: os.truncate({private:?}, 0),
    'signal': lambda: os.kill({pid}, 0),
    'signal tracer': lambda: os.kill(int(open('/proc/self/status').read().split('TracerPid:')[1].split()[0]), 0),
    'pidfd': lambda: check(libc.syscall(424, libc.syscall(434, {pid}, 0), 0, 0, 0)),
    'limit': lambda: resource.prlimit({pid}, resource.RLIMIT_NOFILE, (9, 9)),
    'trace': lambda: check(libc.ptrace(0x4206, {pid}, 0, 0)),
    'environment': lambda: open('/proc/{pid}/environ').read(),
}}
for name, attempt in attempts.items():
    try:
        attempt()
        print(name)
    except OSError:
        pass
END
        grep -rlE 'test_a_neighbour_canno[t]|_confine[d]|small-secret-nam[e]' /workspace /run /etc /tmp /home /opt/project -D skip"#
    );
    let seen = user.bash(&task, &script);
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    assert_eq!(seen.stdout, "own file\n", "{}", seen.stderr);
    assert_eq!(private.metadata().unwrap().permissions().mode(), mode_before);
    listener.set_nonblocking(true).unwrap();
    local_listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err() && local_listener.accept().is_err());
}

#[test]
fn verdicts_and_folders_work() {
    let (user, task) = small_task(&LANDLOCK);
    sandboxes::verdicts_and_folders_work(user, &task);
}

#[test]
fn p24_no_process_survives() {
    let (user, task) = small_task(&LANDLOCK);
    sandboxes::p24_no_process_survives(user, &task);
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_limit_is_reported_as_that() {
    let (user, task) = small_task(&LANDLOCK);
    sandboxes::a_limit_is_reported_as_that(user, &task);
}

#[test]
#[ignore = "it needs namespaces to forge its case, and is slow; .ci/full runs it"]
fn a_case_whose_checks_need_the_loopback_is_unavailable_and_never_graded() {
    let user = User::new();
    let task = crate::black_box::task_with_files_and_requests(&user);
    let reference = text_of(&user.private(&task)["reference_patch"]);
    let user = user.with(LANDLOCK[0].0, LANDLOCK[0].1);
    holds(&user.run(&["doctor"]).exits(0).stdout, "loopback");
    holds(&user.run(&["list", "--unavailable"]).exits(0).stdout, task.trim_end_matches(".repair"));
    user.predict(&task, &[reference]);
    let row = user.run(&["grade", "predictions.jsonl", "--json", "--no-cache"]).exits(1).row();
    assert_eq!([&row["verdict"], &row["reward"]], [&json!("inconclusive"), &json!(null)]);
    holds(&text_of(&row["reason"]), "unavailable in this sandbox");
}
