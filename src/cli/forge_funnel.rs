//! What a bulk run of `forge` ends with: where its sources fell, and the command that would recover the most.

use super::common::Common;
use super::funnel;
use crate::forge::Totals;
use crate::forge::jobs::LeadCounts;
use crate::progress;
use crate::record::RejectionReason;
use crate::text::count;

/// A step that may turn some of the sources that fell into cases.
struct Remedy {
    sources: usize,
    advice: String,
}

/// Prints a table of what became of every record, the share of the `tried` jobs that made a case, and the next step.
pub fn print(counts: &LeadCounts, totals: &Totals, tried: usize, has_model: bool, common: &Common) {
    let mut outcomes = Vec::new();
    for (reason, count) in &totals.rejected {
        outcomes.push((format!("rejected: {reason}, at {}", reason.stage()), *count));
    }
    for (reason, count) in &totals.candidates {
        outcomes.push((format!("candidate: {reason}, at {}", reason.stage()), *count));
    }
    if totals.failed > 0 {
        outcomes.push(("failed".to_owned(), totals.failed));
    }
    outcomes.push(("forged".to_owned(), totals.forged));

    let table = funnel::render(&funnel::stages(counts, outcomes));
    let percent = 100.0 * totals.forged as f64 / tried.max(1) as f64;
    progress::say(&format!("\n{table}\nyield: {} of {tried} tried, {percent:.1}%", totals.forged));
    let best = remedies(totals, has_model, common).into_iter().rev().max_by_key(|remedy| remedy.sources);
    if let Some(Remedy { sources, advice }) = best.filter(|remedy| remedy.sources > 0) {
        progress::say(&format!("next, for up to {}: {advice}", count(sources, "more case")));
    }
}

/// Of two that would recover as many, the one that comes first costs the user less.
fn remedies(totals: &Totals, has_model: bool, common: &Common) -> Vec<Remedy> {
    let rejected_for =
        |reasons: &[RejectionReason]| reasons.iter().filter_map(|reason| totals.rejected.get(reason)).sum();
    let candidates = totals.candidates.values().sum();
    let mut remedies = vec![
        Remedy {
            sources: totals.failed,
            advice: "mend what the errors above say, and run the same command".to_owned(),
        },
        Remedy {
            sources: rejected_for(&[RejectionReason::FlakyTests]),
            advice: "run the same command with --jobs 1".to_owned(),
        },
    ];
    if has_model {
        remedies.push(Remedy { sources: candidates, advice: common.suggested_command("list", "--candidates") });
    } else {
        remedies.push(Remedy {
            sources: candidates,
            advice: common.suggested_command("forge", "--candidates --model MODEL"),
        });
        remedies.push(Remedy {
            sources: rejected_for(&[RejectionReason::EnvironmentFailed, RejectionReason::TestsDoNotRun]),
            advice: "run the same command with --model MODEL, which repairs environments".to_owned(),
        });
    }
    remedies
}
