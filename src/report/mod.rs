//! Figures from runs and gyms, as tables that every format shows alike.

mod comparison;
pub mod entries;
mod gym;
pub mod page;
mod rates;
pub mod render;
mod table;

use entries::Entries;
pub use gym::tables as of_gym;
pub use rates::Facet;
pub use table::Table;

/// Tables with no rows are left out.
pub fn of_runs(entries: &Entries, facets: &[Facet], draws: &[usize]) -> Vec<Table> {
    let mut tables = vec![
        comparison::cautions(entries),
        rates::leaderboard(entries),
        rates::pass_at_k(entries, draws),
        comparison::differences(entries),
    ];
    tables.extend(facets.iter().map(|facet| rates::by(entries, *facet)));
    tables.extend([rates::retrieval(entries), rates::reviews(entries)]);
    tables.retain(|table| !table.rows.is_empty());
    tables
}
