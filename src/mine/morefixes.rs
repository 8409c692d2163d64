//! Reads MoreFixes: its PostgreSQL dump as a stream, or its tables as CSV. Columns are found by name.

use std::io::BufRead;

use anyhow::Result;

use super::Item;
use super::feeds::Visit;
use crate::error::bad_input;
use crate::record::{Advisory, Basis, Dropped, advisory_id, cwe_label, repository_name};
use crate::source::flaw::{Commit, Flaw};
use crate::text::pattern;

/// The score of a commit that the advisory itself links.
const LINKED: u32 = 1337;
const TABLES: [&str; 4] = ["fixes", "cve", "cwe_classification", "repository"];

struct Row<'a> {
    columns: &'a [String],
    cells: Vec<String>,
}

impl Row<'_> {
    fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|name| name == column)
    }

    fn get(&self, column: &str) -> Option<&str> {
        let cell = self.cells.get(self.columns.iter().position(|name| name == column)?)?.trim();
        Some(cell).filter(|cell| !["", "None", "NULL", "nan"].contains(cell))
    }

    /// A row may be of one table, or of several joined.
    fn visit(&self, place: String, visit: Visit) -> Result<()> {
        let fault = |why: String| Item::Fault(Dropped::Unreadable, place.clone(), why);
        if self.cells.len() != self.columns.len() {
            return visit(fault(format!("it has {} cells for {} columns", self.cells.len(), self.columns.len())));
        }
        if let Some((repository, language)) = self.get("repo_url").zip(self.get("repo_language")) {
            visit(Item::Language { repository: repository_name(repository), language: language.to_lowercase() })?;
        }
        let Some(id) = self.get("cve_id").map(advisory_id) else {
            return if self.has("cve_id") && self.has("hash") {
                visit(fault("it has no cve_id".to_owned()))
            } else {
                Ok(())
            };
        };
        let details = self.get("description").filter(|_| !self.has("repo_name")).map(prose).unwrap_or_default();
        let cwe: Vec<String> = self.get("cwe_id").map(cwe_label).into_iter().collect();
        let mut flaw = Flaw {
            is_malware: cwe.iter().any(|label| label == "CWE-506"),
            year: self.get("published_date").and_then(|date| date.get(..4)?.parse().ok()),
            advisory: Advisory { ids: vec![id.clone()], details, cwe, ..Advisory::default() },
            ..Flaw::default()
        };
        if self.has("hash") {
            let whole = |score: &str| {
                score.replace([',', ' '], "").parse::<f64>().ok().filter(|score| score.fract() == 0.0 && *score >= 0.0)
            };
            let relevance = self.get("score").and_then(whole).map(|score| score as u32);
            if relevance.is_none() && self.get("score").is_some() {
                return visit(fault("its score is not a whole number".to_owned()));
            }
            let basis = if relevance == Some(LINKED) { Basis::Link } else { Basis::Guess };
            let Some(commit) = self
                .get("repo_url")
                .zip(self.get("hash"))
                .and_then(|(repository, hash)| Commit::new(repository, hash, basis))
            else {
                return visit(fault(
                    "its repo_url and hash are not a repository's address and a commit's hash".to_owned(),
                ));
            };
            flaw.records = vec![format!("{id}@{:.12}", commit.hash)];
            flaw.commits = vec![Commit { relevance, ..commit }];
        }
        visit(Item::Flaw(Box::new(flaw)))
    }
}

/// A description may be the printed form of a list of translations.
fn prose(description: &str) -> String {
    let first =
        pattern!(r#"(?s)^\[\{.*?['"]value['"]: *(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")"#).captures(description);
    first
        .and_then(|found| found.get(1).or(found.get(2)))
        .map_or(description.to_owned(), |text| unescaped(text.as_str()))
}

fn unescaped(text: &str) -> String {
    let plain = |found: &regex::Captures| match &found[1] {
        "n" => "\n".to_owned(),
        "t" => "\t".to_owned(),
        "r" | "b" | "f" | "v" | "N" => String::new(),
        other => other.to_owned(),
    };
    pattern!(r"(?s)\\(.)").replace_all(text, plain).into_owned()
}

fn column_name(written: &str) -> String {
    written.trim().trim_matches('"').to_lowercase().replace([' ', '-'], "_")
}

pub fn dump(mut reader: impl BufRead, name: &str, visit: Visit) -> Result<()> {
    let (mut table, mut has_fixes) = (None::<(bool, Vec<String>)>, false);
    let (mut line, mut number) = (Vec::new(), 0);
    let damaged = |number: usize, why: String| bad_input(format!("{name}, line {number}: {why}"), "download it again");
    loop {
        number += 1;
        line.clear();
        // A row of code can be huge, and only its start could end its table.
        let room = if table.as_ref().is_some_and(|(is_wanted, _)| !is_wanted) { 4 } else { 64 << 20 };
        let read = std::io::Read::take(&mut reader, room).read_until(b'\n', &mut line);
        let read =
            read.and_then(|read| if line.ends_with(b"\n") { Ok(read) } else { reader.skip_until(b'\n').map(|_| read) });
        if read.map_err(|error| damaged(number, error.to_string()))? == 0 {
            break;
        }
        let text = String::from_utf8_lossy(&line);
        let text = text.trim_end_matches(['\n', '\r']);
        match &table {
            Some(_) if text == "\\." => table = None,
            Some((true, columns)) if !text.is_empty() => {
                Row { columns, cells: text.split('\t').map(unescaped).collect() }
                    .visit(format!("{name}, line {number}"), visit)?;
            }
            Some(_) => {}
            None => {
                let Some(found) = pattern!(r#"^COPY (?:\S+\.)?"?(\w+)"? \((.*)\) FROM stdin;"#).captures(text) else {
                    continue;
                };
                has_fixes |= &found[1] == "fixes";
                table = Some((TABLES.contains(&&found[1]), found[2].split(',').map(column_name).collect()));
            }
        }
    }
    match (table, has_fixes) {
        (Some(_), _) => Err(damaged(number, "the dump ends in the middle of a table".to_owned())),
        (None, false) => Err(bad_input(
            format!("{name} has no `COPY fixes` table"),
            "pass MoreFixes' plain SQL dump, made without --inserts",
        )),
        (None, true) => Ok(()),
    }
}

pub fn table(mut reader: impl BufRead, name: &str, visit: Visit) -> Result<()> {
    let (mut heading, mut skipped) = (String::new(), 0);
    // Spreadsheets may put a title, or a line about the separator, first.
    while !pattern!(r"(?i)cve.id|cwe.id|repo.url|_id\b|\bcve\b").is_match(&heading) && skipped < 10 {
        let mut line = Vec::new();
        let end = if reader.fill_buf()?.contains(&b'\n') { b'\n' } else { b'\r' };
        if reader.read_until(end, &mut line)? == 0 {
            break;
        }
        (heading, skipped) = (String::from_utf8_lossy(&line).into_owned(), skipped + 1);
    }
    let separator =
        [',', ';', '\t', '|'].into_iter().rev().max_by_key(|mark| heading.matches(*mark).count()).unwrap_or(',');
    let columns: Vec<String> = heading.split(separator).map(column_name).collect();
    let shape = Row { columns: &columns, cells: Vec::new() };
    let is_fixes = ["cve_id", "hash", "repo_url"].iter().all(|column| shape.has(column));
    let adds_facts = shape.has("cve_id") && !shape.has("hash") && (shape.has("description") || shape.has("cwe_id"));
    if !is_fixes && !adds_facts && !shape.has("repo_language") {
        // The other tables of a whole export are not needed.
        let is_other_table =
            ["file_change_id", "committer_date", "cwe_name", "project_url"].iter().any(|column| shape.has(column));
        let why = "it is not a table of fixes, which has the columns cve_id, hash and repo_url".to_owned();
        return visit(Item::Fault(
            if is_other_table { Dropped::NotARecord } else { Dropped::Unreadable },
            name.to_owned(),
            why,
        ));
    }
    let mut rows =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator as u8).from_reader(reader);
    for row in rows.byte_records() {
        let row = row.map_err(|error| bad_input(format!("{name} is damaged: {error}"), "export it again"))?;
        let cells: Vec<String> = row.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect();
        if cells.iter().any(|cell| !cell.trim().is_empty()) {
            let line = skipped + row.position().map_or(0, |position| position.line());
            Row { columns: &columns, cells }.visit(format!("{name}, line {line}"), visit)?;
        }
    }
    Ok(())
}
