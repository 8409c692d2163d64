//! The table of what became of every record.

use serde::Serialize;

use super::table;
use crate::forge::jobs::Funnel;

#[derive(Serialize)]
pub struct Stage {
    fate: String,
    count: usize,
}

/// The counts add up to the number of records. `rest` is what became of those that were not dropped.
pub fn stages(funnel: &Funnel, rest: impl IntoIterator<Item = (String, usize)>) -> Vec<Stage> {
    let merged = (funnel.merged > 0).then(|| ("merged".to_owned(), funnel.merged));
    let dropped = funnel.dropped.iter().map(|(why, count)| (format!("dropped: {why}"), *count));
    merged.into_iter().chain(dropped).chain(rest).map(|(fate, count)| Stage { fate, count }).collect()
}

pub fn render(stages: &[Stage]) -> String {
    let total: usize = stages.iter().map(|stage| stage.count).sum();
    let rows = stages.iter().map(|stage| (stage.fate.as_str(), stage.count)).chain([("total", total)]);
    let row = |(fate, count): (&str, usize)| {
        vec![fate.to_owned(), count.to_string(), format!("{:.1}%", 100.0 * count as f64 / total.max(1) as f64)]
    };
    table::render(&["Fate", "Count", "Share"], rows.map(row))
}
