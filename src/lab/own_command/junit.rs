//! Reads test reports in JUnit XML.

use roxmltree::{Document, Node};

use super::reported_test::ReportedTest;
use crate::record::Outcome;
use crate::text::pattern;

/// The children of a `<testcase>` that say it did not pass. If there are several, the first in this list counts.
const OUTCOME_TAGS: [(&str, Outcome); 3] =
    [("failure", Outcome::Failed), ("error", Outcome::Errored), ("skipped", Outcome::Skipped)];
/// The values of a `status` attribute that say that a test was not run.
const NOT_RUN_STATUSES: [&str; 3] = ["notrun", "skipped", "disabled"];
/// A longer duration cannot be true, and is ignored.
const MAX_SECONDS: f64 = 1e6;

/// The tests in a report, or why the text is not a report.
pub fn read(text: &str) -> Result<Vec<ReportedTest>, String> {
    let xml = as_one_document(text);
    let document = Document::parse(&xml).map_err(|error| format!("it is not XML: {error}"))?;
    if !document.descendants().any(|node| matches!(node.tag_name().name(), "testsuite" | "testsuites")) {
        return Err("it holds no <testsuite>".to_owned());
    }
    Ok(document.descendants().filter(|node| node.has_tag_name("testcase")).map(read_test_case).collect())
}

/// Several runs may write their reports one after another, so all are put under one root, without their `<?xml ?>`
/// declarations. Reporters also copy in control characters that XML forbids, raw or as `&#27;`, so those are removed.
fn as_one_document(text: &str) -> String {
    let declaration_or_control = pattern!(r"<\?xml[^>]*\?>|[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:27|x1[bB]);");
    format!("<reports>{}</reports>", declaration_or_control.replace_all(text, ""))
}

fn read_test_case(test_case: Node) -> ReportedTest {
    let name = test_case.attribute("name").unwrap_or_default();
    let location = test_case.attribute("file").or(test_case.attribute("classname")).unwrap_or_default();
    let (outcome, message) = outcome_and_message(test_case);
    let mut test = ReportedTest::new(name, location, outcome, message);
    let seconds = test_case.attribute("time").and_then(|time| time.parse().ok());
    test.result.seconds = seconds.filter(|seconds| (0.0..MAX_SECONDS).contains(seconds)).unwrap_or(0.0);
    test
}

fn outcome_and_message<'a>(test_case: Node<'a, '_>) -> (Outcome, &'a str) {
    for (tag, outcome) in OUTCOME_TAGS {
        if let Some(child) = test_case.children().find(|child| child.has_tag_name(tag)) {
            return (outcome, child.attribute("message").or(child.text()).unwrap_or_default());
        }
    }
    match test_case.attribute("status") {
        Some(status) if NOT_RUN_STATUSES.contains(&status) => (Outcome::Skipped, ""),
        _ => (Outcome::Passed, ""),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_reports_in_one_file_are_all_read() {
        let one = "<?xml version='1.0'?><testsuites><testsuite><testsuite><testcase name='a &amp; b'/></testsuite>\
            <testcase name='c'><failure>\u{1b}[31mno</failure></testcase></testsuite></testsuites>";
        let other = "<?xml version='1.0'?><testsuite><testcase name='d'><error/></testcase>\
            <testcase name='e'><skipped/></testcase></testsuite>";
        let entries = read(&format!("{one}\r\n{other}")).unwrap();
        let shown: Vec<String> =
            entries.iter().map(|entry| format!("{} {}", entry.name, entry.result.outcome)).collect();
        assert_eq!(shown, ["a & b passed", "c failed", "d errored", "e skipped"]);
    }

    #[test]
    fn a_report_that_is_cut_off_or_no_report_is_refused() {
        assert!(read("<testsuite><testcase name='a'/>").unwrap_err().contains("not XML"));
        assert!(read("3 passed").unwrap_err().contains("no <testsuite>"));
    }
}
