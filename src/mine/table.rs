//! Reads a table whose columns go by name, as a database or a spreadsheet exports it.

use std::io::BufRead;

use anyhow::Result;

use crate::error::bad_input;
use crate::text::pattern;

/// Spreadsheets may put a title, or a line about the separator, before the heading.
const MAX_LINES_TO_HEADING: u64 = 10;
/// In order of preference.
const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
/// How the programs that export tables write a missing value.
const MISSING_VALUES: [&str; 4] = ["", "None", "NULL", "nan"];

/// The names of a table's columns, normalised so that `"CVE ID"` is `cve_id`.
pub struct Columns(Vec<String>);

impl Columns {
    pub fn parse(heading: &str, separator: char) -> Self {
        let normalise = |name: &str| name.trim().trim_matches('"').to_lowercase().replace([' ', '-'], "_");
        Self(heading.split(separator).map(normalise).collect())
    }

    pub fn has(&self, column: &str) -> bool {
        self.position_of(column).is_some()
    }

    fn position_of(&self, column: &str) -> Option<usize> {
        self.0.iter().position(|name| name == column)
    }
}

/// One row of a table.
pub struct Row<'a> {
    pub columns: &'a Columns,
    pub cells: Vec<String>,
}

impl Row<'_> {
    pub fn get(&self, column: &str) -> Option<&str> {
        let cell = self.cells.get(self.columns.position_of(column)?)?.trim();
        if MISSING_VALUES.contains(&cell) { None } else { Some(cell) }
    }

    /// What is wrong with the row, if it has more or fewer cells than the table has columns.
    pub fn wrong_length(&self) -> Option<String> {
        let column_count = self.columns.0.len();
        if self.cells.len() == column_count {
            return None;
        }
        Some(format!("it has {} cells for {column_count} columns", self.cells.len()))
    }
}

/// The line that names the columns.
struct Heading {
    text: String,
    line_number: u64,
}

/// A CSV file whose heading has been read.
pub struct CsvTable<R> {
    pub columns: Columns,
    reader: R,
    separator: char,
    heading_line_number: u64,
}

impl<R: BufRead> CsvTable<R> {
    pub fn open(mut reader: R) -> Result<Self> {
        let heading = read_heading(&mut reader)?;
        let separator = most_frequent_separator(&heading.text);
        let columns = Columns::parse(&heading.text, separator);
        Ok(Self { columns, reader, separator, heading_line_number: heading.line_number })
    }

    /// Visits each row that is not blank, with its place in the file. `name` names the file in messages.
    pub fn for_each_row(self, name: &str, visit: &mut dyn FnMut(&str, Row) -> Result<()>) -> Result<()> {
        let mut builder = csv::ReaderBuilder::new();
        let mut table =
            builder.has_headers(false).flexible(true).delimiter(self.separator as u8).from_reader(self.reader);
        for record in table.byte_records() {
            let record = record.map_err(|error| bad_input(format!("{name} is damaged: {error}"), "export it again"))?;
            let cells: Vec<String> = record.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect();
            if cells.iter().all(|cell| cell.trim().is_empty()) {
                continue;
            }
            let line_number = self.heading_line_number + record.position().map_or(0, |position| position.line());
            visit(&format!("{name}, line {line_number}"), Row { columns: &self.columns, cells })?;
        }
        Ok(())
    }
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
