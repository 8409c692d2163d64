//! What a sandbox may use.

use serde::{Deserialize, Serialize};

/// The most that one sandbox may use of each resource.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    pub memory_mib: u32,
    /// The number of processes. Threads count too.
    pub processes: u32,
    /// The room in each writable folder, beyond the tree itself, and the size of any one file.
    pub disk_mib: u32,
    /// How much a command may print.
    pub output_mib: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_mib: 4096, processes: 512, disk_mib: 1024, output_mib: 64 }
    }
}

/// A limit that a command can run into.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Time,
    Memory,
    Processes,
    Disk,
    Output,
}

impl Limits {
    /// A limit with its value, as part of a sentence: "the memory limit of 4096 MiB".
    pub fn describe(&self, limit: Limit) -> String {
        match limit {
            Limit::Time => "its time limit".to_owned(),
            Limit::Memory => format!("the memory limit of {} MiB", self.memory_mib),
            Limit::Processes => format!("the limit of {} processes", self.processes),
            Limit::Disk => format!("the disk limit of {} MiB", self.disk_mib),
            Limit::Output => format!("the output limit of {} MiB", self.output_mib),
        }
    }
}
