//! Reads vulnerability records in the OSV format, as JSON or YAML, from files or from the OSV service.

mod affected;
mod load;
mod record;
mod rustsec;
mod service;

pub use load::{is_id, load};
pub use record::{Record, may_show_code, minimal_record};
pub use service::{by_id, by_package};
