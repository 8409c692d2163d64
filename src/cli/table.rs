//! Lays out text in aligned columns.

use crate::text::printable;

const SPACES_BETWEEN_COLUMNS: usize = 2;

/// The heading and the rows, one to a line, with no newline at the end. Every row needs a cell for each title.
pub fn render(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table: Vec<Vec<String>> = vec![heading.iter().map(|title| on_one_line(title.to_string())).collect()];
    for row in rows {
        table.push(row.into_iter().map(on_one_line).collect());
    }

    let mut widths = vec![0; heading.len()];
    for row in &table {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }

    let lines: Vec<String> = table.iter().map(|row| render_row(row, &widths)).collect();
    lines.join("\n")
}

fn render_row(row: &[String], widths: &[usize]) -> String {
    let mut line = String::new();
    for (cell, width) in row.iter().zip(widths) {
        let padding = width + SPACES_BETWEEN_COLUMNS - cell.chars().count();
        line.push_str(cell);
        line.extend(std::iter::repeat_n(' ', padding));
    }
    line.truncate(line.trim_end().len());
    line
}

/// Replaces the characters that would break a cell's line or its width.
fn on_one_line(cell: String) -> String {
    let is_printable_ascii = cell.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_printable_ascii {
        return cell;
    }
    printable(&cell.replace(['\n', '\t'], " "))
}
