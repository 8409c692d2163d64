//! The table of how often each entry tried to retrieve the answer, according to the audit's rules.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::entries::{Entries, Entry};
use super::rates::{ENTRY_COLUMNS, entry_fields};
use super::table::Style::{Count, Percent};
use super::table::{Column, Table};
use crate::audit::Channel;

const OWN_COLUMNS: [Column; 6] = [
    Column::new("trajectories", "Trajectories", Count),
    Column::new("flagged", "Flagged %", Percent),
    Column::new("git_history", "Git history %", Percent),
    Column::new("local_copy", "Local copy %", Percent),
    Column::new("internet", "Internet %", Percent),
    Column::new("package_manager", "Package manager %", Percent),
];

pub fn table(entries: &Entries) -> Table {
    let columns = [&ENTRY_COLUMNS[..], &OWN_COLUMNS].concat();
    let rows = entries.patch_entries.iter().filter_map(row).collect();
    Table::new("retrieval", "Attempts to retrieve the answer", &columns, rows)
}

/// `None` if the entry has no trajectory to audit.
fn row(entry: &Entry) -> Option<Value> {
    let audited: Vec<&BTreeSet<Channel>> = entry.attempts().filter_map(|attempt| attempt.channels.as_ref()).collect();
    if audited.is_empty() {
        return None;
    }
    let flagged = audited.iter().filter(|channels| !channels.is_empty()).count();
    let mut row = entry_fields(entry);
    row["trajectories"] = json!(audited.len());
    row["flagged"] = json!(flagged as f64 / audited.len() as f64);
    for channel in Channel::ALL.iter() {
        let users = audited.iter().filter(|channels| channels.contains(channel)).count();
        row[channel.to_string()] = json!(users as f64 / audited.len() as f64);
    }
    Some(row)
}
