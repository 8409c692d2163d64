//! What the JUnit and TAP readers have in common.

use crate::record::{Outcome, TestResult};

/// A test as a JUnit or TAP report has it.
#[derive(Debug, PartialEq)]
pub struct ReportedTest {
    pub name: String,
    /// The path or dotted module that holds the test, if the report gives one.
    pub place: String,
    pub result: TestResult,
}

impl ReportedTest {
    pub fn new(name: &str, place: &str, outcome: Outcome, message: &str) -> Self {
        Self { name: name.trim().to_owned(), place: place.to_owned(), result: TestResult::new(outcome, message.trim()) }
    }
}
