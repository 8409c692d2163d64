//! Adds the shell tools to the image in which a solver's commands run.

use anyhow::Result;

use super::sweep::LeakSweep;
use crate::machine::Machine;
use crate::sandbox::Image;
use crate::toolchain::SHELL_TOOLS;

/// `image` with the shell tools. Each machine has its own release of them, which forging has not seen. So `sweep`
/// searches them now, and a file that holds a copy of the answer appears empty. A tree of no case has no sweep.
pub fn with_shell_tools(machine: &Machine, mut image: Image, sweep: Option<LeakSweep>) -> Result<Image> {
    let Some(prefix) = machine.toolchain.shell_tools()? else { return Ok(image) };
    let mount = (prefix, SHELL_TOOLS.to_owned());
    if let Some(mut sweep) = sweep {
        image.hidden.extend(sweep.files_with_copies(&machine.cache, &mount)?);
        image.hidden.dedup();
    }
    image.mounts.push(mount);
    image.path.push(format!("{SHELL_TOOLS}/bin"));
    Ok(image)
}
