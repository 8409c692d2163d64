//! One adapter for each programming language, and what the adapters share.
//!
//! An adapter implements `Language`. Outside this folder, only the registry clients name a language.
//! `docs/adding-a-language.md` says how to write a new adapter.

mod adapter;
mod compile_ahead;
mod control;
mod ecosystem;
mod embedded;
mod environment_rules;
mod go;
mod java;
mod javascript;
mod known;
mod known_call;
mod need;
mod programs;
mod python;
pub mod report;
mod runner_rules;
mod rust;
mod segment;
mod selection;
mod sites;
mod source_rules;
mod syntax;
mod test_places;
mod without_adapter;

pub use adapter::Language;
pub use control::FalseClaim;
pub use ecosystem::Ecosystem;
pub use embedded::with_embedded_tests_of;
pub use environment_rules::{EnvironmentPlan, EnvironmentRules, PlanInput};
pub use known::{any_of, ecosystems, exactly_one_of, install_programs, named, names, of_fix, pinned_package};
pub use known_call::{Argument, ArgumentKind, DerivedDriver, KnownCall};
pub use need::Need;
pub use programs::{Programs, is_plain_requirement};
pub use runner_rules::{Invocation, RunnerRules};
pub use segment::{Segment, SegmentKind, Stub};
pub use selection::Selection;
pub use sites::{Dialect, SiteKind};
pub use source_rules::SourceRules;
pub use syntax::line_start;
