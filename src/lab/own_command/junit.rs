//! Reads JUnit XML.

use super::reported_test::ReportedTest;
use crate::record::Outcome;
use crate::text::pattern;

pub fn read(text: &str) -> Result<Vec<ReportedTest>, String> {
    // Several runs may write their reports one after another; and reporters copy in characters that XML forbids.
    let bare = pattern!(r"<\?xml[^>]*\?>|[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:27|x1[bB]);").replace_all(text, "");
    let wrapped = format!("<reports>{bare}</reports>");
    let document = roxmltree::Document::parse(&wrapped).map_err(|error| format!("it is not XML: {error}"))?;
    if !document.descendants().any(|node| matches!(node.tag_name().name(), "testsuite" | "testsuites")) {
        return Err("it holds no <testsuite>".to_owned());
    }
    let kinds = [("failure", Outcome::Failed), ("error", Outcome::Errored), ("skipped", Outcome::Skipped)];
    let entry = |case: roxmltree::Node| {
        let found = kinds
            .iter()
            .find_map(|(tag, outcome)| Some((case.children().find(|node| node.has_tag_name(*tag))?, *outcome)));
        let message = found.and_then(|(node, _)| node.attribute("message").or(node.text())).unwrap_or_default();
        let was_run =
            case.attribute("status").is_none_or(|status| !["notrun", "skipped", "disabled"].contains(&status));
        let outcome = found.map_or(if was_run { Outcome::Passed } else { Outcome::Skipped }, |(_, outcome)| outcome);
        let place = case.attribute("file").or(case.attribute("classname")).unwrap_or_default();
        let mut entry = ReportedTest::new(case.attribute("name").unwrap_or_default(), place, outcome, message);
        let seconds = case.attribute("time").and_then(|time| time.parse().ok());
        entry.result.seconds = seconds.filter(|seconds| (0.0..1e6).contains(seconds)).unwrap_or(0.0);
        entry
    };
    Ok(document.descendants().filter(|node| node.has_tag_name("testcase")).map(entry).collect())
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
