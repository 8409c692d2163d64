//! Finds the trajectories among the files and folders that the user names.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::error::bad_input;
use crate::store::files;
use crate::text::pattern;

/// A file to audit.
pub struct TrajectoryFile {
    pub path: PathBuf,
    /// The user named this very file, so it is an error if it holds no trajectory.
    pub was_named: bool,
}

/// Each named file, and each file in a named folder whose name looks like a trajectory's.
pub fn find(paths: &[PathBuf]) -> Result<Vec<TrajectoryFile>> {
    let mut found = Vec::new();
    for path in paths {
        let resolved = path
            .canonicalize()
            .map_err(|error| bad_input(format!("cannot read {}: {error}", path.display()), "check the path"))?;
        if !resolved.is_dir() {
            found.push(TrajectoryFile { path: path.clone(), was_named: true });
            continue;
        }
        for relative in trajectories_under(&resolved)? {
            found.push(TrajectoryFile { path: path.join(relative), was_named: false });
        }
    }
    Ok(found)
}

/// Sorted, and relative to `folder`.
fn trajectories_under(folder: &Path) -> Result<Vec<PathBuf>> {
    // Such as `trajectory.json` or `task.traj.jsonl.gz`, but no hidden file.
    let trajectory_name = pattern!(r"(?i)^([^.].*)?traj.*\.jsonl?(\.gz)?$");
    let mut found = Vec::new();
    files::walk(folder, &mut |file, metadata| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if metadata.is_file()
            && trajectory_name.is_match(&name)
            && let Ok(relative) = file.strip_prefix(folder)
        {
            found.push(relative.to_owned());
        }
        Ok(())
    })?;
    found.sort();
    Ok(found)
}
