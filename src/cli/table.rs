//! Plain aligned columns.

pub fn render(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heading = heading.iter().map(|title| title.to_string()).collect();
    let one_line = |row: Vec<String>| {
        row.iter().map(|cell| crate::text::printable(&cell.replace(['\n', '\t'], " "))).collect::<Vec<_>>()
    };
    let rows: Vec<Vec<String>> = std::iter::once(heading).chain(rows).map(one_line).collect();
    let widths: Vec<usize> = (0..rows[0].len())
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
