//! `doctor`.

use anyhow::Result;
use serde_json::json;

use super::{Common, DONE, FAILED};
use crate::error::{cause_and_hint, failure};
use crate::source;
use crate::store::{Cache, files};

/// The base, one runtime and their downloads.
const LEAST_FREE_BYTES: u64 = 2 << 30;

pub fn run(common: &Common) -> Result<u8> {
    let mut status = DONE;
    let mut check = |name: &str, result: Result<String>| {
        let works = result.is_ok();
        let (detail, hint) = result.map_or_else(|error| cause_and_hint(&error), |detail| (detail, None));
        let message = hint.iter().fold(detail.clone(), |detail, hint| format!("{detail}\nhint: {hint}"));
        let text =
            || format!("{:<8}{name}: {}", if works { "ok" } else { "FAILED" }, message.replace('\n', "\n        "));
        common.print(&json!({"check": name, "ok": works, "detail": detail, "hint": hint}), text);
        status = status.max(if works { DONE } else { FAILED });
        works
    };
    let machine = match common.machine() {
        Ok(machine) => machine,
        Err(error) => return Ok(if check("cache", Err(error)) { DONE } else { FAILED }),
    };
    check("cache", room(&Cache::location()?));
    let git = || {
        let output = crate::toolchain::Git::output(
            machine.toolchain.git()?.isolated(std::path::Path::new("/")).arg("--version"),
        );
        let output = output.map_err(|error| {
            failure(
                format!("{error:#}"),
                "programs from conda-forge need glibc 2.28 or later, and a cache on a file system that allows programs",
            )
        })?;
        Ok(format!("{}, from conda-forge", String::from_utf8_lossy(&output).trim()))
    };
    // The other checks need these tools, and would only repeat the failure.
    if check("tools", git()) {
        check("sandbox", machine.sandbox().map(|sandbox| sandbox.describe()));
        for registry in source::REGISTRIES {
            check(registry.prefix(), registry.check(&machine));
        }
    }
    Ok(status)
}

fn room(cache: &std::path::Path) -> Result<String> {
    let free = files::free_bytes(cache)?;
    let summary = format!("{}, {:.1} GiB free", cache.display(), free as f64 / f64::from(1 << 30));
    if free < LEAST_FREE_BYTES {
        Err(failure(summary, "free 2 GiB or more, or move the cache with AURAFORGE_CACHE"))
    } else {
        Ok(summary)
    }
}
