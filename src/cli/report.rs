//! `report`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Common, DONE, FAILED, table};
use crate::error::bad_input;
use crate::progress;
use crate::record::Selectors;
use crate::report::entries::{Entries, Reader};
use crate::report::page::Page;
use crate::report::{self, Facet, Table, render};
use crate::store::files;
use crate::text::printable;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(alias = "txt")]
    Table,
    #[value(alias = "jsonl")]
    Json,
    #[value(alias = "md")]
    Markdown,
    Csv,
    #[value(alias = "tex")]
    Latex,
    #[value(alias = "htm")]
    Html,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Runs, or files of predictions, which are graded again [default: describe the gym]
    #[arg(value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// Write the report to this file
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// [default: as the file's name ends, or a table]
    #[arg(long, ignore_case = true, conflicts_with = "json")]
    format: Option<Format>,
    /// Add a table for each of these
    #[arg(long, value_name = "FACET", value_delimiter = ',', ignore_case = true, requires = "runs")]
    by: Vec<Facet>,
    /// The k of pass@k [default: the fewest samples that any run has]
    #[arg(short, long, value_delimiter = ',', requires = "runs")]
    k: Vec<std::num::NonZeroUsize>,
    /// Put hidden tests and reference patches into the HTML page too
    #[arg(long)]
    private: bool,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    fn format(&self) -> Result<Format> {
        let Some(file) = self.out.as_ref().filter(|_| self.format.is_none() && !self.common.json) else {
            return Ok(self.format.unwrap_or(if self.common.json { Format::Json } else { Format::Table }));
        };
        clap::ValueEnum::from_str(&file.extension().unwrap_or_default().to_string_lossy(), true).map_err(|_| {
            bad_input(
                format!("the name {} gives no format", file.display()),
                "end it in .html, .md, .csv, .tex or .jsonl, or pass --format",
            )
        })
    }
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let (Arguments { runs, out, common, .. }, format) = (arguments, arguments.format()?);
    let is_selecting = common.selectors != Selectors::default();
    let needs_gym = runs.is_empty()
        || is_selecting
        || common.gym != std::path::Path::new("gym")
        || common.gym.join("gym.json").exists();
    let gym = needs_gym.then(|| common.open_gym()).transpose()?;
    let own_files = runs.iter().flat_map(|run| {
        ["", "run.json", "results.jsonl", "predictions.jsonl"]
            .map(|name| run.join(name).components().collect::<PathBuf>())
    });
    let target = out.as_ref().and_then(|out| out.canonicalize().ok());
    if let Some(input) = own_files.into_iter().find(|file| target.is_some() && file.canonicalize().ok() == target) {
        return Err(bad_input(format!("that would overwrite {}", input.display()), "name another file with --out"));
    }
    let (entries, tables) = match &gym {
        Some(gym) if runs.is_empty() => (Entries::default(), report::of_gym(gym)?),
        _ => {
            let entries =
                Reader { gym: gym.as_ref(), is_selecting, machine: &|| common.machine(), jobs: common.jobs() }
                    .read(runs)?;
            let tables = report::of_runs(&entries, &arguments.by, &Vec::from_iter(arguments.k.iter().map(|k| k.get())));
            (entries, tables)
        }
    };
    if gym.is_none() && (format == Format::Html || !arguments.by.is_empty()) {
        progress::say("note: with no --gym, the report has no statements, languages, weaknesses or years");
    }
    let text = match format {
        Format::Table => printable(&tables.iter().map(aligned).collect::<Vec<_>>().join("\n\n")),
        Format::Json => render::json(&tables),
        Format::Markdown => render::markdown(&tables),
        Format::Csv => render::csv(&tables)?,
        Format::Latex => render::latex(&tables),
        Format::Html => Page {
            tables: &tables,
            entries: &entries,
            gym: gym.as_ref(),
            is_private: arguments.private,
            jobs: common.jobs(),
        }
        .render()?,
    };
    match out {
        Some(file) => {
            files::write(&std::path::absolute(file)?, format!("{text}\n").as_bytes())?;
            progress::say(&format!("wrote {}", file.display()));
        }
        None => progress::emit(&text),
    }
    if entries.has_failed {
        progress::say(
            "error: some predictions are inconclusive, through a failure on our side\nhint: run `auraforge doctor`, then the same command again",
        );
    }
    Ok(if entries.has_failed { FAILED } else { DONE })
}

fn aligned(shown: &Table) -> String {
    let (columns, rows) = shown.shown();
    format!("{}\n{}", shown.title, table::render(&Vec::from_iter(columns.iter().map(|column| column.title)), rows))
}
