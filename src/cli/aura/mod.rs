//! `aura`.

mod brief;
mod measure;
mod probe;
mod suite;

use anyhow::Result;

use brief::{Brief, Identify, brief, identify};
use probe::{Probing, probe};
use suite::{Check, Synth, check, synth};

use super::Common;
use crate::forge::Forge;
use crate::source::recipe::Order;
use crate::store::Gym;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print what the author of a stage is told
    Brief(Brief),
    /// Record the invariant and the attack's variants, from the public record alone
    Identify(Identify),
    /// Have a model write a suite, and add it to the case
    Synth(Synth),
    /// Judge a suite from any author, and add it to the case
    Check(Check),
    /// Try variations of the reference on each suite, and set its quality
    Probe(Probing),
    /// Give each suite's recall and false-positive rate on a pool of solutions
    Measure(measure::Arguments),
}

#[derive(clap::Args)]
struct Subject {
    /// A case, one of its tasks, or the name in the hint of a source that was rejected for its tests
    case: String,
    #[command(flatten)]
    common: Common,
}

pub fn run(command: &Command) -> Result<u8> {
    match command {
        Command::Brief(arguments) => arguments.subject.open(|forge, order| brief(arguments, forge, &order)),
        Command::Identify(arguments) => arguments.subject.open(|forge, order| identify(arguments, forge, order)),
        Command::Synth(arguments) => arguments.subject.open(|forge, order| synth(arguments, forge, order)),
        Command::Check(arguments) => arguments.subject.open(|forge, order| check(arguments, forge, &order)),
        Command::Probe(arguments) => probe(arguments),
        Command::Measure(arguments) => measure::run(arguments),
    }
}

impl Subject {
    fn open(&self, work: impl FnOnce(&Forge, Order) -> Result<u8>) -> Result<u8> {
        self.common.without_selectors("aura")?;
        let (gym, machine) = (Gym::open(&self.common.gym)?, self.common.machine()?);
        let forge = Forge::new(&machine, &gym, self.common.jobs());
        work(&forge, forge.stored_order(&self.case)?)
    }
}
