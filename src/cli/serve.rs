//! The `serve` command, which starts the reward server.

use anyhow::Result;
use serde_json::json;

use super::{Common, DONE};
use crate::serve::{self, Settings};
use crate::text::count;

// The arguments of `serve`.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { settings, common }: &Arguments) -> Result<u8> {
    let machine = common.open_machine()?;
    let gym = common.open_gym()?;
    serve::serve(machine, gym, settings, common.jobs(), |address, task_count| {
        let url = format!("http://{address}");
        let text = || format!("serving {} at {url}", count(task_count, "task"));
        common.print(&json!({"url": url, "tasks": task_count}), text);
    })?;
    Ok(DONE)
}
