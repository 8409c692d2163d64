//! `serve`.

use anyhow::Result;
use serde_json::json;

use super::{Common, DONE};
use crate::serve::{self, Settings};
use crate::text::count;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { settings, common }: &Arguments) -> Result<u8> {
    serve::serve(common.machine()?, common.open_gym()?, settings, common.jobs(), |address, tasks| {
        let url = format!("http://{address}");
        common.print(&json!({"url": url, "tasks": tasks}), || format!("serving {} at {url}", count(tasks, "task")));
    })?;
    Ok(DONE)
}
