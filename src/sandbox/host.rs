//! Looks up facts about the machine that hosts the sandboxes.

use std::path::PathBuf;

/// Finds a program on `PATH`. Relative entries are skipped, since they would depend on the current folder.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let search_path = std::env::var_os("PATH")?;
    std::env::split_paths(&search_path)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|program| program.is_file())
}

/// The value of a file under `/proc/sys`, or an empty string if this kernel has none.
pub fn kernel_setting(name: &str) -> String {
    std::fs::read_to_string(format!("/proc/sys/{name}")).unwrap_or_default().trim().to_owned()
}

/// Whether the rlimit on processes counts only those of one user namespace. Before Linux 5.14 it counts all of the
/// user's processes, so a busy user could start nothing under it.
pub fn counts_processes_by_namespace() -> bool {
    let release = kernel_setting("kernel/osrelease");
    let version: Vec<u32> = release.split(['.', '-']).take(2).map(|part| part.parse().unwrap_or(0)).collect();
    version >= vec![5, 14]
}
