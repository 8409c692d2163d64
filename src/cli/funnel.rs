//! The table that says what became of every record.

use serde::Serialize;

use super::table;
use crate::forge::jobs::LeadCounts;

/// One row of the table: an outcome, and how many records had it.
#[derive(Serialize)]
pub struct Stage {
    #[serde(rename = "fate")]
    outcome: String,
    count: usize,
}

/// The table's rows, whose counts add up to the number of records. `kept` counts the outcomes of those not dropped.
pub fn stages(funnel: &LeadCounts, kept: impl IntoIterator<Item = (String, usize)>) -> Vec<Stage> {
    let mut stages = Vec::new();
    if funnel.merged > 0 {
        stages.push(Stage { outcome: "merged".to_owned(), count: funnel.merged });
    }
    for (reason, &count) in &funnel.dropped {
        stages.push(Stage { outcome: format!("dropped: {reason}"), count });
    }
    for (outcome, count) in kept {
        stages.push(Stage { outcome, count });
    }
    stages
}

/// The table as text, with each row's share and a total.
pub fn render(stages: &[Stage]) -> String {
    let total: usize = stages.iter().map(|stage| stage.count).sum();
    let mut rows = Vec::new();
    for stage in stages {
        rows.push(render_row(&stage.outcome, stage.count, total));
    }
    rows.push(render_row("total", total, total));
    table::render(&["Fate", "Count", "Share"], rows)
}

fn render_row(outcome: &str, count: usize, total: usize) -> Vec<String> {
    let percent = 100.0 * count as f64 / total.max(1) as f64;
    vec![outcome.to_owned(), count.to_string(), format!("{percent:.1}%")]
}
