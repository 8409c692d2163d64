//! Tables as text. Names come from users and models, so each format keeps them from being read as its own markup.

use anyhow::Result;
use serde_json::{Value, json};

use super::table::{Style, Table};
use crate::text::{json_line, pattern, printable};

/// Safe on a terminal, and in one piece.
fn one_line(text: &str) -> String {
    printable(&text.replace(['\n', '\t', '\u{2028}', '\u{2029}'], " "))
}

pub fn json(tables: &[Table]) -> String {
    let line = |table: &Table, row: &Value| {
        let fields = row.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value.clone()));
        json_line(&Value::from_iter([("table".to_owned(), json!(table.name))].into_iter().chain(fields)))
    };
    tables.iter().flat_map(|table| table.rows.iter().map(|row| line(table, row))).collect::<Vec<_>>().join("\n")
}

pub fn markdown(tables: &[Table]) -> String {
    // Escaping the colon and the dot of `www.` keeps a name from becoming a link.
    let escaped = |text: &str| {
        pattern!(r"[\\`*_\[\]<>|&~$@#!]|:/").replace_all(&one_line(text), r"\$0").replace("www.", r"www\.")
    };
    let section = |table: &Table| {
        let (columns, rows) = table.shown();
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let heading = line(columns.iter().map(|column| escaped(column.title)).collect());
        let rule = line(
            columns.iter().map(|column| if column.style == Style::Text { "---" } else { "---:" }.to_owned()).collect(),
        );
        let body: String = rows.iter().map(|row| line(row.iter().map(|cell| escaped(cell)).collect())).collect();
        format!("## {}\n\n{heading}{rule}{body}", escaped(&table.title))
    };
    tables.iter().map(section).collect::<Vec<_>>().join("\n").trim_end().to_owned()
}

/// One sheet with every table's columns, and unrounded numbers. The first column says which table a row is from.
pub fn csv(tables: &[Table]) -> Result<String> {
    let mut fields: Vec<(String, &str, Option<usize>)> = Vec::new();
    for column in tables.iter().flat_map(|table| &table.columns) {
        let parts = if column.style == Style::Interval {
            vec![("_low", Some(0)), ("_high", Some(1))]
        } else {
            vec![("", None)]
        };
        let new = parts.into_iter().map(|(ending, part)| (format!("{}{ending}", column.key), column.key, part));
        fields.extend(new.filter(|field| !fields.contains(field)).collect::<Vec<_>>());
    }
    let cell = |value: &Value| match value.as_str().map(one_line) {
        // A spreadsheet would run it as a formula, also where its locale parts cells at a semicolon.
        Some(text) => {
            pattern!(r"(^|;)(\s*[=+\-@\u{FF1D}\u{FF0B}\u{FF0D}\u{FF20}])").replace_all(&text, "$1'$2").into_owned()
        }
        None if value.is_null() => String::new(),
        None => value.to_string(),
    };
    let mut sheet = csv::Writer::from_writer(Vec::new());
    sheet.write_record(["table"].into_iter().chain(fields.iter().map(|(name, ..)| name.as_str())))?;
    for table in tables {
        for row in &table.rows {
            let cells = fields.iter().map(|(_, key, part)| cell(part.map_or(&row[key], |part| &row[key][part])));
            sheet.write_record([table.name.clone()].into_iter().chain(cells))?;
        }
    }
    Ok(String::from_utf8(sheet.into_inner()?)?.trim_end().to_owned())
}

pub fn latex(tables: &[Table]) -> String {
    let escaped = |text: &str| -> String {
        let spelt = |character: char| match character {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{character}"),
            '\\' => r"\textbackslash{}".to_owned(),
            '~' => r"\textasciitilde{}".to_owned(),
            '^' => r"\textasciicircum{}".to_owned(),
            '<' => r"\textless{}".to_owned(),
            '>' => r"\textgreater{}".to_owned(),
            '|' => r"\textbar{}".to_owned(),
            // After a row's end, these would be taken for its options.
            '[' | '*' => format!("{{{character}}}"),
            _ => character.to_string(),
        };
        one_line(text).chars().map(spelt).collect()
    };
    let float = |table: &Table| {
        let (columns, rows) = table.shown();
        let line =
            |cells: Vec<&str>| format!("{} \\\\\n", cells.into_iter().map(escaped).collect::<Vec<_>>().join(" & "));
        let alignment: String =
            columns.iter().map(|column| if column.style == Style::Text { 'l' } else { 'r' }).collect();
        let body: String = rows.iter().map(|row| line(row.iter().map(String::as_str).collect())).collect();
        format!(
            "\\begin{{table}}\n\\centering\n\\caption{{{}}}\n\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{}\\midrule\n{body}\\bottomrule\n\\end{{tabular}}\n\\end{{table}}",
            escaped(&table.title),
            line(columns.iter().map(|column| column.title).collect()),
        )
    };
    format!("% Needs \\usepackage{{booktabs}}.\n{}", tables.iter().map(float).collect::<Vec<_>>().join("\n\n"))
}
