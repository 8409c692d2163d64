//! `clean`, `bundle` and `unbundle`.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::json;

use super::{Common, DONE, print_json, print_text, table};
use crate::machine::Machine;
use crate::progress;
use crate::store::{Cache, Gym, bundle};
use crate::text::count;
use crate::{review, seal};

#[derive(clap::Args)]
pub struct Clean {
    /// Remove all that the gym does not need for grading
    #[arg(long, conflicts_with = "all")]
    unused: bool,
    /// Empty the cache; gyms and runs are not in it
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct Bundle {
    /// The bundle, a .tar.gz
    file: PathBuf,
    #[command(flatten)]
    common: Common,
}

fn gather(machine: &Machine, gym: &Gym) -> Result<()> {
    seal::gather(machine, gym).and_then(|()| review::trace::gather(machine, gym))
}

pub fn clean(Clean { unused, all, common }: &Clean) -> Result<u8> {
    let machine = common.machine()?;
    if *unused {
        gather(&machine, &common.open_gym()?)?;
    } else {
        common.without_selectors("clean")?;
    }
    let total = |usage: &[crate::store::Usage]| usage.iter().map(|usage| usage.bytes).sum::<u64>();
    let mut usage = machine.cache.usage();
    let before = total(&usage);
    if *unused || *all {
        machine.cache.clear(*unused)?;
        usage = machine.cache.usage();
        progress::say(&format!("freed {}", HumanBytes(before.saturating_sub(total(&usage)))));
    } else {
        progress::say("--unused removes what the gym does not need, and --all everything");
    }
    if common.json {
        usage.iter().for_each(print_json);
    } else {
        let sizes = usage.iter().map(|usage| (usage.kind, usage.bytes)).chain([("total", total(&usage))]);
        let rows = sizes.map(|(kind, bytes)| vec![kind.to_owned(), HumanBytes(bytes).to_string()]);
        print_text(&table::render(&[&Cache::location()?.to_string_lossy(), "Size"], rows));
    }
    Ok(DONE)
}

pub fn bundle(Bundle { file, common }: &Bundle) -> Result<u8> {
    let (gym, machine) = (common.open_gym()?, common.machine()?);
    machine.cache.read_everything();
    gather(&machine, &gym)?;
    progress::step("packing");
    bundle::write(&machine.cache, &gym, file)?;
    let (cases, bytes) = (gym.case_names()?, file.metadata()?.len());
    let text = || format!("{}: {}, {}", file.display(), count(cases.len(), "case"), HumanBytes(bytes));
    common.print(&json!({"file": file.to_string_lossy(), "cases": cases, "bytes": bytes}), text);
    Ok(DONE)
}

pub fn unbundle(Bundle { file, common }: &Bundle) -> Result<u8> {
    common.without_selectors("unbundle")?;
    let (gym, machine) = (Gym::at(&common.gym)?, common.machine()?);
    progress::step("unpacking");
    let cases = bundle::read(&machine.cache, &gym, file)?;
    common.print(&json!({"cases": cases}), || {
        format!("added {} to {}", count(cases.len(), "case"), common.gym.display())
    });
    Ok(DONE)
}
