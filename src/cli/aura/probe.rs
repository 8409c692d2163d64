//! `aura probe`.

use anyhow::Result;
use serde_json::json;

use crate::cli::{Common, DONE, report};
use crate::forge::Forge;
use crate::record::Probe;
use crate::{parallel, progress};

#[derive(clap::Args)]
pub struct Probing {
    /// [default: every selected case]
    #[arg(value_name = "CASE")]
    cases: Vec<String>,
    #[command(flatten)]
    common: Common,
}

pub fn described(probe: &Probe) -> String {
    let findings: String = probe.findings.iter().map(|finding| format!("\n  {finding}")).collect();
    format!(
        "{}, after {} secure, {} partial and {} degenerate variations{findings}",
        probe.quality(),
        probe.rewrites,
        probe.partial_fixes,
        probe.degenerate_fixes
    )
}

pub fn probe(Probing { cases, common }: &Probing) -> Result<u8> {
    let (gym, machine) = (common.open_gym()?, common.machine()?);
    let names = gym.cases_named(cases)?;
    let forge = Forge::new(&machine, &gym, (common.jobs() / names.len()).max(1));
    let one = |name: &String| {
        let _subject = progress::about(name);
        forge.probe(name)
    };
    let mut status = DONE;
    parallel::in_order(&names, common.jobs(), one, |_, result| match result {
        Err(error) => status = status.max(report(&error)),
        Ok(case) => case.probes.iter().for_each(|(suite, probe)| {
            let mut row = json!(probe);
            (row["case"], row["suite"], row["suite_quality"]) =
                (json!(case.name), json!(suite), json!(probe.quality()));
            common.print(&row, || format!("{}, {suite} suite: {}", case.name, described(probe)));
        }),
    });
    Ok(status)
}
