//! Reads MoreFixes, a database that matches CVEs to commits: its PostgreSQL dump, or its tables as CSV.

mod csv_table;
mod row;
mod sql_dump;

pub use csv_table::read_csv;
pub use sql_dump::read_sql_dump;
