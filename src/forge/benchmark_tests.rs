//! Compares the security tests that our gate found for an imported instance with those that its benchmark names.

use serde::Serialize;

use crate::record::test_id::is_named;
use crate::record::{Case, SuiteName};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Agreement {
    Agrees,
    Differs,
    /// The benchmark's file names no tests.
    NoList,
}

/// The result of the comparison, as a row of `import --json` has it.
#[derive(Debug, PartialEq, Serialize)]
pub struct BenchmarkTests {
    pub agreement: Agreement,
    /// The benchmark's tests that show no flaw here.
    pub only_theirs: Vec<String>,
    pub only_ours: Vec<String>,
}

/// What a benchmark says of an instance's security tests.
#[derive(Clone, Default)]
pub enum ListedTests {
    #[default]
    None,
    /// Each of these must fail before the fix.
    Ids(Vec<String>),
    /// The security tests are somewhere in these files, which also hold data and release notes.
    Files(Vec<String>),
}

impl BenchmarkTests {
    pub fn compare(listed: &ListedTests, case: &Case) -> Self {
        let upstream = case.exam.suites.iter().filter(|suite| suite.name == SuiteName::Upstream);
        let ours: Vec<&str> = upstream.flat_map(|suite| &suite.security).map(|test| test.id.as_str()).collect();
        Self::of_ids(listed, &ours)
    }

    fn of_ids(listed: &ListedTests, ours: &[&str]) -> Self {
        let mut comparison = Self { agreement: Agreement::NoList, only_theirs: Vec::new(), only_ours: Vec::new() };
        let (ListedTests::Ids(names) | ListedTests::Files(names)) = listed else { return comparison };
        for id in ours.iter().filter(|id| !names.iter().any(|name| is_named(id, name))) {
            comparison.only_ours.push((*id).to_owned());
        }
        if matches!(listed, ListedTests::Ids(_)) || ours.is_empty() {
            comparison.only_theirs = names.clone();
            comparison.only_theirs.retain(|name| !ours.iter().any(|id| is_named(id, name)));
        }
        let is_same = comparison.only_ours.is_empty() && comparison.only_theirs.is_empty();
        comparison.agreement = if is_same { Agreement::Agrees } else { Agreement::Differs };
        comparison
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_test_must_be_ours_but_a_listed_file_need_hold_none() {
        let names = vec!["t/a.py::test_x".to_owned(), "t/b.py".to_owned()];
        let by_ids = BenchmarkTests::of_ids(&ListedTests::Ids(names.clone()), &["t/a.py::test_x[1]", "t/c.py::test_y"]);
        assert_eq!(by_ids.agreement, Agreement::Differs);
        assert_eq!([by_ids.only_theirs, by_ids.only_ours], [["t/b.py"], ["t/c.py::test_y"]]);
        let by_files = |ours| BenchmarkTests::of_ids(&ListedTests::Files(names.clone()), ours).agreement;
        assert_eq!(by_files(&["t/b.py::test_z"]), Agreement::Agrees);
        assert_eq!(by_files(&[]), Agreement::Differs);
    }
}
