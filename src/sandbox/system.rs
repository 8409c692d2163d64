//! The small system that every sandbox presents: its user, links, variables and `/etc`. Exported images have the same.

use super::job::Image;
use crate::toolchain::{BASE, SYSROOT};

pub const USER_ID: u32 = 1000;
/// The ids of the user and the group that a command sees itself as.
pub const USER: (u32, u32) = (USER_ID, USER_ID);
/// The home folder of the sandbox's user.
pub const HOME: &str = "/home/user";
pub const HOST_NAME: &str = "sandbox";
/// Numerical libraries start a thread for each of the host's cores, which on a large machine passes a sandbox's limits.
const THREAD_COUNT_VARIABLES: [&str; 7] = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
];

/// The symbolic links that put the base where programs expect a system to be: each link, and its target.
pub fn system_links() -> Vec<(&'static str, String)> {
    let programs = format!("{BASE}/bin");
    let libraries = format!("{BASE}/{SYSROOT}/lib64");
    vec![
        ("/bin", programs.clone()),
        ("/usr/bin", programs),
        ("/lib64", libraries.clone()),
        ("/usr/lib64", libraries.clone()),
        ("/usr/lib/locale", format!("{libraries}/locale")),
        ("/usr/share/zoneinfo", format!("{BASE}/share/zoneinfo")),
        ("/var/tmp", "/tmp".into()),
    ]
}

/// The environment variables that every command in this image finds set. A later one overrides an earlier one.
pub fn image_variables(image: &Image) -> Vec<(String, String)> {
    let search_path = format!("{}:{BASE}/bin:/bin", image.path.join(":"));
    let defaults = [
        ("PATH", search_path.trim_start_matches(':')),
        ("HOME", HOME),
        ("USER", "user"),
        ("LANG", "C.UTF-8"),
        ("TZ", "UTC"),
        ("TERM", "dumb"),
        ("PAGER", "cat"),
        ("GIT_CONFIG_SYSTEM", "/etc/gitconfig"),
    ];
    let mut variables = Vec::from(defaults.map(|(name, value)| (name.to_owned(), value.to_owned())));
    for name in THREAD_COUNT_VARIABLES {
        variables.push((name.to_owned(), "1".to_owned()));
    }
    variables.extend_from_slice(&image.variables);
    variables
}

/// The names and texts of the files in `/etc`.
pub fn etc_files((user, group): (u32, u32), has_network: bool) -> [(&'static str, String); 6] {
    let other_users = "root:x:0:0::/:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n";
    let host_sources = if has_network { "files dns" } else { "files" };
    [
        ("hosts", format!("127.0.0.1 localhost {HOST_NAME}\n::1 localhost ip6-localhost\n")),
        // In a container the workspace's folder belongs to root, so git would distrust it.
        ("gitconfig", "[safe]\ndirectory = *\n".to_owned()),
        ("host.conf", "multi on\n".to_owned()),
        ("passwd", format!("user:x:{user}:{group}::{HOME}:/bin/bash\n{other_users}")),
        ("group", format!("user:x:{group}:\nroot:x:0:\nnogroup:x:65534:\n")),
        ("nsswitch.conf", format!("passwd: files\ngroup: files\nhosts: {host_sources}\n")),
    ]
}
