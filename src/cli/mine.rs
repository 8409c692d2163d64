//! `mine`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::Date;

use super::{BAD_INPUT, Common, DONE, funnel, known_language, print_json};
use crate::error::bad_input;
use crate::forge::jobs::Funnel;
use crate::mine::sieve::{Preset, Sieve};
use crate::record::{Dropped, Filters, Lead};
use crate::store::files;
use crate::text::{count, pattern};
use crate::{mine, progress};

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
    fn sieve(&self) -> Result<Sieve> {
        let mut sieve = self.preset.map(Sieve::of).unwrap_or_default();
        sieve.selectors = self.common.selectors_for_sources("mine")?;
        sieve.min_relevance = self.min_relevance.or(sieve.min_relevance);
        sieve.min_cve_year = self.min_cve_year.or(sieve.min_cve_year);
        let forging = &mut sieve.forging;
        forging.languages = sieve.selectors.languages.clone();
        (forging.max_lines, forging.max_files) =
            (self.max_lines.or(forging.max_lines), self.max_files.or(forging.max_files));
        forging.only_edits |= self.only_edits;
        for given in &self.fixed_since {
            let (language, day) =
                given.split_once('=').map_or((None, &given[..]), |(language, day)| (Some(language), day));
            let day: Date =
                day.parse().map_err(|_| bad_input(format!("`{day}` is not a date"), "write it as 2024-01-01"))?;
            if language.is_none() {
                forging.fixed_since.clear();
            }
            forging.fixed_since.insert(language.map_or(Ok(Filters::ALL_LANGUAGES.to_owned()), known_language)?, day);
        }
        for given in &self.min_runtime {
            let parts = given.split_once('=').filter(|(_, version)| pattern!(r"^\d+(\.\d+)*$").is_match(version));
            let (language, version) = parts.ok_or_else(|| {
                bad_input(format!("`{given}` is not a language and a version"), "write it as LANGUAGE=18")
            })?;
            forging.min_runtime.insert(known_language(language)?, version.to_owned());
        }
        Ok(sieve)
    }
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    const MOST_SHOWN: usize = 10;
    let Arguments { feeds, out, common, .. } = arguments;
    let (sieve, machine, mut funnel) = (arguments.sieve()?, common.machine()?, Funnel::default());
    let mut mine_into = |write: &mut dyn FnMut(&Lead) -> Result<()>| {
        mine::mine(&machine, feeds, &sieve, &mut |lead| {
            funnel.add(lead);
            if lead.dropped == Some(Dropped::Unreadable) && funnel.dropped[&Dropped::Unreadable] <= MOST_SHOWN {
                progress::say(&format!("error: {}: {}", lead.records[0], lead.detail.as_deref().unwrap_or_default()));
            }
            write(lead)
        })
    };
    match out {
        None => mine_into(&mut |lead| {
            print_json(lead);
            Ok(())
        })?,
        Some(path) => {
            let mut outcome = Ok(());
            // Nothing is replaced unless every feed was read to its end.
            let written = files::write_with(&std::path::absolute(path)?, |file| {
                let mut file = std::io::BufWriter::new(file);
                outcome = mine_into(&mut |lead| Ok(writeln!(file, "{}", serde_json::to_string(lead)?)?));
                if outcome.is_ok() { file.flush() } else { Err(std::io::ErrorKind::Interrupted.into()) }
            });
            outcome.and(written)?;
        }
    }
    let leads = funnel.records - funnel.merged - funnel.dropped.values().sum::<usize>();
    let stages = funnel::stages(&funnel, [("to forge".to_owned(), leads)]);
    match out {
        Some(_) if common.json => stages.iter().for_each(print_json),
        _ => progress::say(&funnel::render(&stages)),
    }
    out.iter().filter(|_| leads > 0).for_each(|path| {
        progress::say(&format!("next: {}", common.suggest("forge", &shell_words::quote(&path.to_string_lossy()))))
    });
    let Some(unreadable) = funnel.dropped.get(&Dropped::Unreadable) else { return Ok(DONE) };
    progress::say(&format!(
        "error: {} could not be read; the others were mined\nhint: each has a line that gives its place and the cause",
        count(*unreadable, "record")
    ));
    Ok(BAD_INPUT)
}
