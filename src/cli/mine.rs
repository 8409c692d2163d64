//! The `mine` command, which turns feeds of advisories into leads.

use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::Date;

use super::{BAD_INPUT, Common, DONE, funnel, known_language, print_json};
use crate::error::bad_input;
use crate::forge::jobs::LeadCounts;
use crate::mine::Miner;
use crate::mine::filter::{FlawFilter, Preset};
use crate::progress;
use crate::record::{DropReason, Filters, Lead};
use crate::text::{count, pattern};

/// How many unreadable records are reported on the terminal. Each of them also has a line among the leads.
const MAX_REPORTED_RECORDS: usize = 10;

// The arguments of `mine`.
#[derive(clap::Args)]
pub struct Arguments {
    /// OSV records (a file, folder or zip), a MoreFixes dump or its CSV files, an advisory's id, or REGISTRY:PACKAGE
    #[arg(required = true, value_name = "FEED")]
    feeds: Vec<String>,
    /// Write the leads here, and not to standard output
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Start from a set of filters; other flags override it
    #[arg(long, help_heading = "Filters")]
    preset: Option<Preset>,
    /// The least score for a commit that MoreFixes matched to an advisory
    #[arg(long, value_name = "SCORE", help_heading = "Filters")]
    min_relevance: Option<u32>,
    /// The earliest year of a CVE's id, or else of its record
    #[arg(long, value_name = "YEAR", help_heading = "Filters")]
    min_cve_year: Option<i16>,
    /// The earliest day of a fix; may be repeated
    #[arg(long, value_name = "[LANGUAGE=]DATE", help_heading = "Filters")]
    fixed_since: Vec<String>,
    /// The oldest runtime; may be repeated
    #[arg(long, value_name = "LANGUAGE=VERSION", help_heading = "Filters")]
    min_runtime: Vec<String>,
    /// The most lines of source that a fix may add and remove
    #[arg(long, value_name = "N", help_heading = "Filters")]
    max_lines: Option<usize>,
    /// The most source files that a fix may change
    #[arg(long, value_name = "N", help_heading = "Filters")]
    max_files: Option<usize>,
    /// No fix that adds, deletes or renames a file
    #[arg(long, help_heading = "Filters")]
    only_edits: bool,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    /// The preset's filters, overridden by the other flags.
    fn filter(&self) -> Result<FlawFilter> {
        let mut filter = self.preset.map(FlawFilter::from_preset).unwrap_or_default();
        filter.selectors = self.common.selectors_for_sources("mine")?;
        filter.min_relevance = self.min_relevance.or(filter.min_relevance);
        filter.min_cve_year = self.min_cve_year.or(filter.min_cve_year);

        let forging = &mut filter.forging;
        forging.languages = filter.selectors.languages.clone();
        forging.max_lines = self.max_lines.or(forging.max_lines);
        forging.max_files = self.max_files.or(forging.max_files);
        forging.only_edits |= self.only_edits;
        for argument in &self.fixed_since {
            apply_fixed_since(forging, argument)?;
        }
        for argument in &self.min_runtime {
            apply_min_runtime(forging, argument)?;
        }
        Ok(filter)
    }
}

/// Applies `[LANGUAGE=]DATE`. A date with no language replaces all earlier ones, the preset's included.
fn apply_fixed_since(filters: &mut Filters, argument: &str) -> Result<()> {
    if let Some((language, day)) = argument.split_once('=') {
        let day = parse_date(day)?;
        filters.fixed_since.insert(known_language(language)?, day);
    } else {
        filters.fixed_since.clear();
        filters.fixed_since.insert(Filters::ALL_LANGUAGES.to_owned(), parse_date(argument)?);
    }
    Ok(())
}

fn parse_date(day: &str) -> Result<Date> {
    day.parse().map_err(|_| bad_input(format!("`{day}` is not a date"), "write it as 2024-01-01"))
}

/// Applies `LANGUAGE=VERSION`.
fn apply_min_runtime(filters: &mut Filters, argument: &str) -> Result<()> {
    let dotted_numbers = pattern!(r"^\d+(\.\d+)*$");
    if let Some((language, version)) = argument.split_once('=')
        && dotted_numbers.is_match(version)
    {
        filters.min_runtime.insert(known_language(language)?, version.to_owned());
        return Ok(());
    }
    Err(bad_input(format!("`{argument}` is not a language and a version"), "write it as LANGUAGE=18"))
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let filter = arguments.filter()?;
    let machine = arguments.common.open_machine()?;
    let miner = Miner { machine: &machine, feeds: &arguments.feeds, filter: &filter };
    let mut funnel = LeadCounts::default();
    match &arguments.out {
        Some(path) => miner.mine_to_file(path, &mut |lead| count_and_report(&mut funnel, lead))?,
        None => miner.mine(&mut |lead| {
            count_and_report(&mut funnel, lead);
            print_json(lead);
            Ok(())
        })?,
    }
    print_funnel(&funnel, arguments);

    let Some(unreadable) = funnel.dropped.get(&DropReason::Unreadable) else { return Ok(DONE) };
    progress::say(&format!(
        "error: {} could not be read; the others were mined\nhint: each has a line that gives its place and the cause",
        count(*unreadable, "record")
    ));
    Ok(BAD_INPUT)
}

/// Counts a lead, and reports it if it is one of the first unreadable records.
fn count_and_report(funnel: &mut LeadCounts, lead: &Lead) {
    funnel.add(lead);
    if lead.dropped == Some(DropReason::Unreadable) && funnel.dropped[&DropReason::Unreadable] <= MAX_REPORTED_RECORDS {
        progress::say(&format!("error: {}: {}", lead.records[0], lead.detail.as_deref().unwrap_or_default()));
    }
}

/// Prints what became of the records, and the command to run next.
fn print_funnel(funnel: &LeadCounts, arguments: &Arguments) {
    let Arguments { out, common, .. } = arguments;
    let dropped: usize = funnel.dropped.values().sum();
    let to_forge = funnel.records - funnel.merged - dropped;
    let stages = funnel::stages(funnel, [("to forge".to_owned(), to_forge)]);
    // Without `--out`, standard output holds the leads and nothing else.
    if common.json && out.is_some() {
        for stage in &stages {
            print_json(stage);
        }
    } else {
        progress::say(&funnel::render(&stages));
    }
    if let Some(path) = out
        && to_forge > 0
    {
        progress::say(&format!(
            "next: {}",
            common.suggested_command("forge", &shell_words::quote(&path.to_string_lossy()))
        ));
    }
}
