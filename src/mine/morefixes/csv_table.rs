//! Reads one of MoreFixes' tables, or several joined, as a database or a spreadsheet exports it.

use std::io::BufRead;

use anyhow::Result;

use crate::mine::feed_item::{FeedItem, Visit};
use crate::mine::table::{Columns, CsvTable};
use crate::record::DropReason;

/// Columns that mark the tables of a whole export which we do not need.
const UNNEEDED_TABLE_COLUMNS: [&str; 4] = ["file_change_id", "committer_date", "cwe_name", "project_url"];

/// `name` names the file in messages.
pub fn read_csv(reader: impl BufRead, name: &str, visit: Visit) -> Result<()> {
    let table = CsvTable::open(reader)?;
    let columns = &table.columns;
    if !is_useful_table(columns) {
        let is_unneeded_table = UNNEEDED_TABLE_COLUMNS.iter().any(|column| columns.has(column));
        return visit(FeedItem::Unusable {
            reason: if is_unneeded_table { DropReason::NotARecord } else { DropReason::Unreadable },
            place: name.to_owned(),
            detail: "it is not a table of fixes, which has the columns cve_id, hash and repo_url".to_owned(),
        });
    }
    table.for_each_row(name, &mut |place, row| row.visit_items(place, visit))
}

fn is_useful_table(columns: &Columns) -> bool {
    let lists_fixes = columns.has("cve_id") && columns.has("hash") && columns.has("repo_url");
    let describes_flaws =
        columns.has("cve_id") && !columns.has("hash") && (columns.has("description") || columns.has("cwe_id"));
    lists_fixes || describes_flaws || columns.has("repo_language")
}
