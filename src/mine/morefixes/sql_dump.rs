//! Reads MoreFixes' plain SQL dump as a stream, with no database.

use std::io::{self, BufRead, Read};

use anyhow::Result;

use super::row::unescape;
use crate::error::bad_input;
use crate::mine::feed_item::Visit;
use crate::mine::table::{Columns, Row};
use crate::text::pattern;

const WANTED_TABLES: [&str; 4] = ["fixes", "cve", "cwe_classification", "repository"];
/// The line that follows a table's last row.
const END_OF_TABLE: &str = "\\.";
const MAX_LINE_BYTES: u64 = 64 << 20;
/// A row of a table that we skip can be a huge piece of code. Its first bytes tell whether it is `END_OF_TABLE`.
const MAX_SKIPPED_LINE_BYTES: u64 = 4;

/// Where in the dump the reader is.
enum Position {
    BetweenTables,
    InWantedTable(Columns),
    InSkippedTable,
}

/// `name` names the file in messages.
pub fn read_sql_dump(mut reader: impl BufRead, name: &str, visit: Visit) -> Result<()> {
    let damaged = |number: usize, why: &str| bad_input(format!("{name}, line {number}: {why}"), "download it again");
    let mut position = Position::BetweenTables;
    let mut has_fixes_table = false;
    let mut line = Vec::new();
    let mut number = 0;
    loop {
        number += 1;
        let limit = if let Position::InSkippedTable = position { MAX_SKIPPED_LINE_BYTES } else { MAX_LINE_BYTES };
        read_start_of_line(&mut reader, limit, &mut line).map_err(|error| damaged(number, &error.to_string()))?;
        if line.is_empty() {
            break;
        }
        let text = String::from_utf8_lossy(&line);
        let text = text.trim_end_matches(['\n', '\r']);
        match &position {
            Position::BetweenTables => {
                let Some((table, columns)) = parse_copy_statement(text) else { continue };
                has_fixes_table |= table == "fixes";
                let is_wanted = WANTED_TABLES.contains(&table);
                position = if is_wanted { Position::InWantedTable(columns) } else { Position::InSkippedTable };
            }
            _ if text == END_OF_TABLE => position = Position::BetweenTables,
            Position::InWantedTable(columns) if !text.is_empty() => {
                let row = Row { columns, cells: text.split('\t').map(unescape).collect() };
                row.visit_items(&format!("{name}, line {number}"), visit)?;
            }
            Position::InWantedTable(_) | Position::InSkippedTable => {}
        }
    }
    if !matches!(position, Position::BetweenTables) {
        return Err(damaged(number, "the dump ends in the middle of a table"));
    }
    if !has_fixes_table {
        let cause = format!("{name} has no `COPY fixes` table");
        return Err(bad_input(cause, "pass MoreFixes' plain SQL dump, made without --inserts"));
    }
    Ok(())
}

/// Puts up to `limit` bytes of the next line in `line`, and skips the rest. At the end of the file, `line` is empty.
fn read_start_of_line(reader: &mut impl BufRead, limit: u64, line: &mut Vec<u8>) -> io::Result<()> {
    line.clear();
    reader.by_ref().take(limit).read_until(b'\n', line)?;
    if !line.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
    }
    Ok(())
}

/// The table and columns of a line such as `COPY public.fixes (cve_id, hash) FROM stdin;`.
fn parse_copy_statement(line: &str) -> Option<(&str, Columns)> {
    let statement = pattern!(r#"^COPY (?:\S+\.)?"?(\w+)"? \((.*)\) FROM stdin;"#).captures(line)?;
    let (_, [table, columns]) = statement.extract();
    Some((table, Columns::parse(columns, ',')))
}
