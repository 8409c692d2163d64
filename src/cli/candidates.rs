//! `list --candidates`: the fixes that lack only a suite.

use anyhow::Result;
use serde_json::json;

use super::common::Common;
use super::exit_status::DONE;
use super::output::{print_json, print_text};
use super::table;
use crate::progress;

pub fn list(common: &Common) -> Result<u8> {
    common.reject_selectors("list --candidates")?;
    let gym = common.open_gym()?;
    let mut table_rows = Vec::new();
    for (name, rejection) in gym.candidates()? {
        if common.json {
            let recipe = gym.recipe_folder(&name);
            print_json(
                &json!({"candidate": name, "recipe": recipe, "reason": rejection.reason, "detail": rejection.detail}),
            );
        }
        table_rows.push(vec![name, rejection.reason.to_string(), rejection.detail]);
    }
    if table_rows.is_empty() {
        progress::say("the gym has no candidates");
    } else if !common.json {
        print_text(&table::render(&["Candidate", "Reason", "Detail"], table_rows));
        let by_model = common.suggested_command("forge", "--candidates --model MODEL");
        let by_hand = common.suggested_command("aura brief synth", "CANDIDATE");
        progress::say(&format!(
            "`{by_model}` has their suites written, and `{by_hand}` prints the instructions for one"
        ));
    }
    Ok(DONE)
}
