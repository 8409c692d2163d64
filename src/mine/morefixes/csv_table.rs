//! Reads one of MoreFixes' tables, or several joined, as a database or a spreadsheet exports it.

use std::io::BufRead;

use anyhow::Result;

use super::row::{Columns, Row};
use crate::error::bad_input;
use crate::mine::feed_item::{FeedItem, Visit};
use crate::record::DropReason;
use crate::text::pattern;

/// Spreadsheets may put a title, or a line about the separator, before the heading.
const MAX_LINES_TO_HEADING: u64 = 10;
/// In order of preference.
const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
/// Columns that mark the tables of a whole export which we do not need.
const UNNEEDED_TABLE_COLUMNS: [&str; 4] = ["file_change_id", "committer_date", "cwe_name", "project_url"];

/// The line that names the columns.
struct Heading {
    text: String,
    line_number: u64,
}

/// `name` names the file in messages.
pub fn read_csv(mut reader: impl BufRead, name: &str, visit: Visit) -> Result<()> {
    let heading = read_heading(&mut reader)?;
    let separator = most_frequent_separator(&heading.text);
    let columns = Columns::parse(&heading.text, separator);
    if !is_useful_table(&columns) {
        let is_unneeded_table = UNNEEDED_TABLE_COLUMNS.iter().any(|column| columns.has(column));
        return visit(FeedItem::Unusable {
            reason: if is_unneeded_table { DropReason::NotARecord } else { DropReason::Unreadable },
            place: name.to_owned(),
            detail: "it is not a table of fixes, which has the columns cve_id, hash and repo_url".to_owned(),
        });
    }

    let mut table =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator as u8).from_reader(reader);
    for record in table.byte_records() {
        let record = record.map_err(|error| bad_input(format!("{name} is damaged: {error}"), "export it again"))?;
        let cells: Vec<String> = record.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect();
        if cells.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        let line_number = heading.line_number + record.position().map_or(0, |position| position.line());
        let row = Row { columns: &columns, cells };
        row.visit_items(&format!("{name}, line {line_number}"), visit)?;
    }
    Ok(())
}

/// Reads up to the first line that looks like a heading. If none does, the last line read is taken for it.
fn read_heading(reader: &mut impl BufRead) -> Result<Heading> {
    let column_name = pattern!(r"(?i)cve.id|cwe.id|repo.url|_id\b|\bcve\b");
    let mut heading = Heading { text: String::new(), line_number: 0 };
    while !column_name.is_match(&heading.text) && heading.line_number < MAX_LINES_TO_HEADING {
        // Some spreadsheets end their lines with a carriage return alone.
        let line_end = if reader.fill_buf()?.contains(&b'\n') { b'\n' } else { b'\r' };
        let mut line = Vec::new();
        if reader.read_until(line_end, &mut line)? == 0 {
            break;
        }
        heading.text = String::from_utf8_lossy(&line).into_owned();
        heading.line_number += 1;
    }
    Ok(heading)
}

fn most_frequent_separator(heading: &str) -> char {
    // Of several that are as frequent, `max_by_key` returns the last.
    let least_preferred_first = SEPARATORS.into_iter().rev();
    least_preferred_first.max_by_key(|separator| heading.matches(*separator).count()).unwrap_or(',')
}

fn is_useful_table(columns: &Columns) -> bool {
    let lists_fixes = columns.has("cve_id") && columns.has("hash") && columns.has("repo_url");
    let describes_flaws =
        columns.has("cve_id") && !columns.has("hash") && (columns.has("description") || columns.has("cwe_id"));
    lists_fixes || describes_flaws || columns.has("repo_language")
}
