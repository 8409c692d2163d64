//! Paths within a tree. They are relative strings with `/` between their parts, and the root folder is `""`.

/// The folders that hold a path, outermost first: `a` and `a/b` for `a/b/c`.
pub fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// The last part of a path: `c` for `a/b/c`.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The folder that directly holds a path: `a/b` for `a/b/c`.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The path of `name` in `folder`, without resolving `.` or `..`.
pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// The path that `relative` names when seen from `folder`, with `.` and `..` resolved. `None` if it leaves the tree.
pub fn resolve_path(folder: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// An untrusted path without its empty and `.` parts. `None` if it is absolute, or holds `..` or a zero byte.
pub fn safe_relative_path(path: &str) -> Option<String> {
    let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if path.starts_with('/') || path.contains('\0') || parts.contains(&"..") {
        return None;
    }
    Some(parts.join("/"))
}

/// Whether a path belongs to a version control system. Such files never enter a tree: they can hold hooks and history.
pub fn is_repository_data(path: &str) -> bool {
    const REPOSITORY_FOLDERS: [&str; 3] = [".git", ".hg", ".svn"];
    path.split('/').any(|part| REPOSITORY_FOLDERS.iter().any(|name| part.eq_ignore_ascii_case(name)))
}
