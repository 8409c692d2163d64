//! Plain aligned columns.

pub fn render(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heading = heading.iter().map(|title| title.to_string()).collect();
    let one_line = |cell: String| match cell.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        true => cell,
        false => crate::text::printable(&cell.replace(['\n', '\t'], " ")),
    };
    let rows = std::iter::once(heading).chain(rows).map(|row: Vec<String>| row.into_iter().map(one_line).collect());
    let rows: Vec<Vec<String>> = rows.collect();
    let widths: Vec<usize> = (0..rows[0].len())
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
        .collect();
    let (mut text, spaces) = (String::new(), " ".repeat(widths.iter().max().unwrap_or(&0) + 2));
    for row in &rows {
        let start = text.len();
        for (cell, width) in row.iter().zip(&widths) {
            text.extend([cell, &spaces[..width + 2 - cell.chars().count()]]);
        }
        text.truncate(start + text[start..].trim_end().len());
        text.push('\n');
    }
    text.pop();
    text
}
