//! Has Landlock confine this process, and all that it starts, to the sandbox's own files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr,
};

use super::plan::{DEVICES, Plan};
use crate::sandbox::job::{EVENTS, INPUT};

/// Linux 6.2's, which is the first that governs truncating a file.
const VERSION: ABI = ABI::V3;

/// `hidden` are the files within the plan's places that must stay unreadable.
pub fn apply(plan: &Plan, hidden: &[PathBuf]) -> Result<()> {
    let handled =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::from_all(VERSION));
    let mut rules = handled.ok().context("this kernel has no Landlock, or too old a one")?.create()?;
    let read_and_write = AccessFs::ReadFile | AccessFs::WriteFile;
    for place in &plan.places {
        if place.is_writable {
            allow(
                &mut rules,
                &place.on_host,
                AccessFs::from_all(VERSION) & !(AccessFs::MakeBlock | AccessFs::MakeChar),
            )?;
        } else if DEVICES.iter().any(|device| place.on_host == Path::new(device)) {
            allow(&mut rules, &place.on_host, read_and_write)?;
        } else {
            allow(&mut rules, &place.on_host, AccessFs::ReadDir.into())?;
            allow_reading_all_but(&mut rules, &place.on_host, hidden)?;
        }
        if place.in_sandbox == Path::new(INPUT) {
            let events = place.on_host.join(Path::new(EVENTS).strip_prefix(INPUT)?);
            allow(&mut rules, &events, read_and_write)?;
        }
    }
    allow(&mut rules, &plan.empty_file, AccessFs::ReadFile.into())?;
    rules.restrict_self()?;
    Ok(())
}

/// A rule can only allow, and covers all beneath its folder. So a folder with a hidden file gets one for each other entry.
fn allow_reading_all_but(rules: &mut RulesetCreated, path: &Path, hidden: &[PathBuf]) -> Result<()> {
    if !hidden.iter().any(|file| file.starts_with(path)) {
        return allow(rules, path, AccessFs::ReadFile | AccessFs::Execute);
    }
    if !path.is_dir() {
        return Ok(());
    }
    for entry in path.read_dir()? {
        let entry = entry?;
        // A rule for a link would be one for its target, on the host.
        if !entry.file_type()?.is_symlink() {
            allow_reading_all_but(rules, &entry.path(), hidden)?;
        }
    }
    Ok(())
}

fn allow(rules: &mut RulesetCreated, path: &Path, access: BitFlags<AccessFs>) -> Result<()> {
    rules.add_rule(PathBeneath::new(PathFd::new(path)?, access))?;
    Ok(())
}
