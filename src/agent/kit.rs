//! What is mounted for an outside agent: its packages, its folders, and its end of the relay.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::error::bad_input;
use crate::language;
use crate::machine::Machine;
use crate::model::Model;
use crate::record::Digest;
use crate::text::pattern;
use crate::tree::Tree;

const INSTALLED: &str = "/opt/agent";
/// Where the toolchain's programs are installed for.
pub const SOCAT: &str = "/opt/tool";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "An outside agent")]
pub struct Supplies {
    /// Run this with bash in the sandbox, in place of the built-in agent. The task is in the file $TASK_FILE
    #[arg(long, value_name = "COMMAND")]
    pub agent: Option<String>,
    /// A package whose programs the agent needs, as in pypi:mini-swe-agent==2.4.6; may be repeated
    #[arg(long, value_name = "REGISTRY:PACKAGE", requires = "agent")]
    install: Vec<String>,
    /// A folder for the agent to read [default PLACE: /mnt/NAME]; may be repeated
    #[arg(long, value_name = "DIR[:PLACE]", requires = "agent")]
    mount: Vec<String>,
}

#[derive(Default)]
pub struct Kit {
    /// Entries of the cache, and where each appears.
    pub mounts: Vec<(PathBuf, String)>,
    pub path: Vec<String>,
    /// What each place holds, for a run's record.
    pub contents: Vec<(String, Digest)>,
}

impl Kit {
    pub fn gather(machine: &Machine, supplies: &Supplies, model: Option<&Model>) -> Result<Self> {
        let mut kit = Self::default();
        if model.zip(supplies.agent.as_ref()).is_some_and(|(model, command)| model.holds_key(command.as_bytes())) {
            return Err(bad_input(
                "the agent's command holds the model's key",
                "take it out, or put the command in single quotes; the relay adds the key itself",
            ));
        }
        for argument in &supplies.mount {
            kit.add_folder(machine, argument, model)?;
        }
        if !supplies.install.is_empty() {
            let programs = language::install_programs(machine, &supplies.install, INSTALLED)?;
            kit.mounts.extend(programs.mounts);
            kit.path.push(programs.path);
            kit.contents.push((INSTALLED.to_owned(), programs.lock));
        }
        if model.is_some() {
            kit.mounts.push((machine.toolchain.tool("socat")?, SOCAT.to_owned()));
        }
        Ok(kit)
    }

    /// It is copied, so that what was swept is what the agent gets, without history, sockets or later changes.
    fn add_folder(&mut self, machine: &Machine, argument: &str, model: Option<&Model>) -> Result<()> {
        let (folder, place) =
            argument.rsplit_once(":/").map_or((argument, None), |(folder, place)| (folder, Some(format!("/{place}"))));
        let folder = Path::new(folder).canonicalize().ok().filter(|folder| folder.is_dir());
        let folder =
            folder.ok_or_else(|| bad_input(format!("--mount {argument} names no folder"), "check the path"))?;
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let place = place.unwrap_or(format!("/mnt/{name}")).trim_end_matches('/').to_owned();
        let is_free = pattern!(r"^/(mnt|srv|opt)/[^/.:][^/:]*$").is_match(&place)
            && !pattern!("^/opt/(agent|base|runtime|packages|project|tool)$|-runtime$").is_match(&place)
            && self.mounts.iter().all(|(_, taken)| *taken != place);
        if !is_free {
            return Err(bad_input(
                format!("nothing can be mounted at {place}"),
                "choose a free place directly under /mnt, /srv or /opt",
            ));
        }
        let tree = Tree::read_directory(&folder, |_| false)?;
        if let Some((path, _)) = tree.files().find(|(_, file)| model.is_some_and(|model| model.holds_key(file.bytes())))
        {
            let cause = format!("{} holds the model's key", folder.join(path).display());
            return Err(bad_input(cause, "take it out; the relay adds the key itself"));
        }
        let entry = machine.cache.entry("projects", tree.digest(), |entry| tree.write_directory(entry))?;
        self.path.extend(folder.join("bin").is_dir().then(|| format!("{place}/bin")));
        self.contents.push((place.clone(), tree.digest()));
        self.mounts.push((entry, place));
        Ok(())
    }
}
