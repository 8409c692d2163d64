//! Reads test reports in TAP, the Test Anything Protocol: versions 12 to 14, with subtests.

use std::collections::BTreeSet;

use super::reported_test::ReportedTest;
use crate::record::Outcome;
use crate::text::pattern;

/// The tests in a report, or why the report is incomplete. The text may hold several reports in a row.
pub fn read(text: &str) -> Result<Vec<ReportedTest>, String> {
    let colour_code = pattern!(r"\x1b\[[\d;]*m");
    let mut parser = Parser::default();
    for line in text.lines() {
        parser.read_line(&colour_code.replace_all(line.trim_end(), ""))?;
    }
    parser.finish()
}

#[derive(Default)]
struct Parser {
    tests: Vec<ReportedTest>,
    /// The sum of the top-level plans, such as `1..3`.
    planned_count: Option<usize>,
    /// How many top-level tests were reported. Subtests are indented, and have plans of their own.
    top_level_count: usize,
    /// The indents of the failed tests whose parent has not been reported yet. A parent follows its subtests.
    failed_indents: BTreeSet<usize>,
    /// While within a block of diagnostics, from `---` to `...`, the indent of that block.
    diagnostics_indent: Option<usize>,
}

impl Parser {
    fn read_line(&mut self, line: &str) -> Result<(), String> {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if let Some(diagnostics_indent) = self.diagnostics_indent {
            if content == "..." && indent == diagnostics_indent {
                self.diagnostics_indent = None;
            }
        } else if content == "---" && indent > 0 {
            self.diagnostics_indent = Some(indent);
        } else if content.starts_with("Bail out!") {
            return Err(format!("the runner gave up: {content}"));
        } else if let Some(plan) = pattern!(r"^1\.\.(\d+)").captures(line) {
            let count = plan[1].parse().unwrap_or(usize::MAX);
            self.planned_count = Some(self.planned_count.unwrap_or(0).saturating_add(count));
        } else if let Some(point) = TestPoint::parse(content) {
            self.add_test(point, indent);
        }
        Ok(())
    }

    fn add_test(&mut self, point: TestPoint, indent: usize) {
        if indent == 0 {
            self.top_level_count += 1;
        }
        let failed_subtests = self.failed_indents.split_off(&(indent + 1));
        let mut outcome = point.outcome;
        if outcome == Outcome::Failed {
            self.failed_indents.insert(indent);
            // A runner fails a parent whenever a subtest fails, even if that is a control test. So a parent only counts
            // as failed when no subtest explains the failure.
            if !failed_subtests.is_empty() {
                outcome = Outcome::Passed;
            }
        }
        self.tests.push(ReportedTest::new(&point.name, "", outcome, ""));
    }

    fn finish(self) -> Result<Vec<ReportedTest>, String> {
        let Some(planned) = self.planned_count else {
            return Err("it has no plan, such as `1..3`".to_owned());
        };
        if planned != self.top_level_count {
            return Err(format!("it plans {planned} tests and reports {}", self.top_level_count));
        }
        Ok(self.tests)
    }
}

/// The line that reports one test.
struct TestPoint {
    name: String,
    outcome: Outcome,
}

impl TestPoint {
    /// Parses a line such as `not ok 2 - name # SKIP why`. All that follows `ok` is optional.
    fn parse(line: &str) -> Option<Self> {
        // The groups are `not `, the name (in which `\#` is an escaped `#`), and the directive after the `#`.
        let parts = pattern!(r"^(not )?ok(?: +\d+)?(?: +-)?(?: +((?:[^#\\]|\\.?)*)(?:#\s*(.*))?)?$").captures(line)?;
        let is_not_ok = parts.get(1).is_some();
        let escaped_name = parts.get(2).map_or("", |name| name.as_str());
        let directive = parts.get(3).map_or("", |directive| directive.as_str());
        let outcome = if pattern!(r"(?i)^(skip|todo)").is_match(directive) {
            Outcome::Skipped
        } else if is_not_ok {
            Outcome::Failed
        } else {
            Outcome::Passed
        };
        Some(Self { name: escaped_name.replace(r"\#", "#").replace(r"\\", r"\"), outcome })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subtests_directives_diagnostics_and_several_documents_are_read() {
        let report = "TAP version 14\r\n# Subtest: suite\n    ok 1 - a \\# b # time=1ms\n    not ok 2 - c\n      ---\n      \
            text: |-\n        ok 9 - quoted\n      ...\n    1..2\nnot ok 1 - suite\nok 2 d # SKIP later\n1..2\n\
            TAP version 13\n1..2\nnot ok 1 - e # TODO\n\u{1b}[32mok\u{1b}[0m 2 f\nokay then\n";
        let entries = read(report).unwrap();
        let shown: Vec<String> =
            entries.iter().map(|entry| format!("{} {}", entry.name, entry.result.outcome)).collect();
        assert_eq!(shown, ["a # b passed", "c failed", "suite passed", "d skipped", "e skipped", "f passed"]);
    }

    #[test]
    fn a_parent_s_own_failure_counts_whatever_failed_before_it() {
        let entries = read("not ok 1 a\n    ok 1 b\n    1..1\nnot ok 2 c\n1..2").unwrap();
        assert_eq!(entries[2], ReportedTest::new("c", "", Outcome::Failed, ""));
    }

    #[test]
    fn a_report_that_ends_early_is_refused() {
        for (report, cause) in [("ok 1 a", "no plan"), ("1..2\nok 1 a", "plans 2"), ("1..1\nok\nBail out!", "gave up")]
        {
            assert!(read(report).unwrap_err().contains(cause), "{report}");
        }
    }
}
