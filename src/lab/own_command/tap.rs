//! Reads TAP, versions 12 to 14, with subtests.

use std::collections::BTreeSet;

use super::reported_test::ReportedTest;
use crate::record::Outcome;
use crate::text::pattern;

pub fn read(text: &str) -> Result<Vec<ReportedTest>, String> {
    let point = pattern!(r"^(not )?ok(?: +\d+)?(?: +-)?(?: +((?:[^#\\]|\\.?)*)(?:#\s*(.*))?)?$");
    let (mut entries, mut planned, mut points, mut failing_depths) = (Vec::new(), None::<usize>, 0, BTreeSet::new());
    let mut diagnostics = None;
    for line in text.lines() {
        let line = pattern!(r"\x1b\[[\d;]*m").replace_all(line.trim_end(), "");
        let content = line.trim_start();
        let depth = line.len() - content.len();
        if diagnostics.is_some() {
            diagnostics = diagnostics.filter(|indent| (*indent, "...") != (depth, content));
        } else if content == "---" && depth > 0 {
            diagnostics = Some(depth);
        } else if content.starts_with("Bail out!") {
            return Err(format!("the runner gave up: {content}"));
        } else if let Some(plan) = pattern!(r"^1\.\.(\d+)").captures(&line) {
            planned = Some(planned.unwrap_or(0).saturating_add(plan[1].parse().unwrap_or(usize::MAX)));
        } else if let Some(found) = point.captures(content) {
            points += usize::from(depth == 0);
            let directive = found.get(3).map_or("", |directive| directive.as_str());
            let outcome = match (pattern!(r"(?i)^(skip|todo)").is_match(directive), found.get(1)) {
                (true, _) => Outcome::Skipped,
                (false, Some(_)) => Outcome::Failed,
                (false, None) => Outcome::Passed,
            };
            // A parent fails with any of its subtests, a control among them. It answers only for what they do not explain.
            let is_explained = failing_depths.split_off(&(depth + 1)).first().is_some();
            failing_depths.extend((outcome == Outcome::Failed).then_some(depth));
            let name = found.get(2).map_or("", |name| name.as_str()).replace(r"\#", "#").replace(r"\\", r"\");
            entries.push(ReportedTest::new(
                &name,
                "",
                if is_explained && outcome == Outcome::Failed { Outcome::Passed } else { outcome },
                "",
            ));
        }
    }
    match planned {
        None => Err("it has no plan, such as `1..3`".to_owned()),
        Some(planned) if planned != points => Err(format!("it plans {planned} tests and reports {points}")),
        Some(_) => Ok(entries),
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
