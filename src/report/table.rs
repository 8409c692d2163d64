//! A table whose cells keep their values, so that JSON gets numbers and people get rounded text.

use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Text,
    Count,
    /// To two decimals.
    Number,
    Percent,
    /// Two bounds, in percent.
    Interval,
    Dollars,
    Chance,
}

#[derive(Clone, Copy)]
pub struct Column {
    pub key: &'static str,
    pub title: &'static str,
    pub style: Style,
}

pub struct Table {
    pub name: String,
    pub title: String,
    pub columns: Vec<Column>,
    /// Objects with the columns' keys.
    pub rows: Vec<Value>,
}

pub type Heading = (&'static str, &'static str, Style);

impl Table {
    pub fn new(name: &str, title: &str, headings: &[Heading], rows: impl IntoIterator<Item = Value>) -> Self {
        let columns = headings.iter().map(|&(key, title, style)| Column { key, title, style }).collect();
        Self { name: name.to_owned(), title: title.to_owned(), columns, rows: rows.into_iter().collect() }
    }

    /// For people: without the columns that are empty throughout.
    pub fn shown(&self) -> (Vec<Column>, Vec<Vec<String>>) {
        let columns: Vec<Column> = self
            .columns
            .iter()
            .copied()
            .filter(|column| self.rows.iter().any(|row| !row[column.key].is_null()))
            .collect();
        let rows =
            self.rows.iter().map(|row| columns.iter().map(|column| column.text(&row[column.key])).collect()).collect();
        (columns, rows)
    }
}

impl Column {
    pub fn text(&self, value: &Value) -> String {
        let number = |value: &Value| value.as_f64().unwrap_or(f64::NAN);
        match self.style {
            _ if value.is_null() => String::new(),
            Style::Text | Style::Count => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
            Style::Number => format!("{:.2}", number(value)),
            Style::Percent => format!("{:.2}", 100.0 * number(value)),
            Style::Interval => format!("{:.1} to {:.1}", 100.0 * number(&value[0]), 100.0 * number(&value[1])),
            Style::Dollars => format!("{:.4}", number(value)),
            Style::Chance if number(value) < 0.001 => format!("{:.1e}", number(value)),
            Style::Chance => format!("{:.3}", number(value)),
        }
    }
}
