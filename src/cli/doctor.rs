//! The `doctor` command, which says what works on this machine.

use anyhow::Result;
use serde_json::json;

use super::common::Common;
use super::exit_status::{DONE, FAILED};
use super::output::hint_line;
use crate::doctor::run_checks;
use crate::error::cause_and_hint;

/// Prints each check as it ends, and fails if any did.
pub fn run(common: &Common) -> Result<u8> {
    common.reject_selectors("doctor")?;
    let mut status = DONE;
    run_checks(common.isolation, |name, result| {
        if result.is_err() {
            status = FAILED;
        }
        print_check(common, name, result);
    })?;
    Ok(status)
}

fn print_check(common: &Common, name: &str, result: Result<String>) {
    let works = result.is_ok();
    let (detail, hint) = match result {
        Ok(detail) => (detail, None),
        Err(error) => cause_and_hint(&error),
    };
    common.print(&json!({"check": name, "ok": works, "detail": detail, "hint": hint}), || {
        let label = if works { "ok" } else { "FAILED" };
        let message = format!("{detail}{}", hint_line(hint.as_deref()));
        // Further lines start beneath the check's name.
        format!("{label:<8}{name}: {}", message.replace('\n', "\n        "))
    });
}
