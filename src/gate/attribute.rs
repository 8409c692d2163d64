//! Decides which groups of flipped tests belong to the flaw. A wrong case is far worse than none.

use super::account::{Account, Blame, FEWEST_WORDS};
use super::changes::Changes;
use super::isolate::{Clues, Cluster};
use super::words::stems;
use crate::project::Project;
use crate::record::{Advisory, Reason, Rejection, Test};
use crate::text::some_of;

pub enum Standing {
    Supported(Vec<String>),
    /// Its changes go into the reference, to be safe, but its tests judge nobody.
    Doubtful,
    Unrelated,
}

pub fn attribute(
    project: &Project,
    changes: &Changes,
    clusters: &[Cluster],
    clues: &Clues,
) -> Result<Vec<Standing>, Rejection> {
    let supported = |why: &str| Standing::Supported(vec![why.to_owned()]);
    if clues.has_named_tests {
        return Ok(clusters.iter().map(|_| supported("the tests were named")).collect());
    }
    let has_named_symbol = |cluster: &Cluster| {
        changes.of(&cluster.needs).any(|change| clues.symbols.iter().any(|symbol| change.segment().answers_to(symbol)))
    };
    if clusters.iter().any(has_named_symbol) {
        return Ok(clusters
            .iter()
            .map(|cluster| {
                if has_named_symbol(cluster) {
                    supported("they need a symbol that was named")
                } else {
                    Standing::Unrelated
                }
            })
            .collect());
    }
    let advisory = clues.advisory.cloned().unwrap_or_default();
    let account = Account::new(project, changes, &advisory, clues.package);
    let rivals: Vec<Account> =
        clues.rivals.iter().map(|rival| Account::new(project, changes, rival, clues.package)).collect();
    // A group that fits another advisory of the same release better is that one's.
    let is_ours = |cluster: &Cluster| rivals.iter().all(|rival| rival.fit(cluster) <= account.fit(cluster));
    let ours = |support: Vec<Vec<String>>| -> Vec<Vec<String>> {
        support
            .into_iter()
            .zip(clusters)
            .map(|(support, cluster)| if is_ours(cluster) { support } else { Vec::new() })
            .collect()
    };
    let tiers = [
        ours(clusters.iter().map(|cluster| account.citations(cluster)).collect()),
        ours(clusters.iter().map(|cluster| account.namings(cluster)).collect()),
        ours(account.shared_words(clusters)),
        ours(first_change_to_blamed_code(&account, clusters, clues)),
    ];
    let rejected = |reason, detail: String| {
        Rejection::new(reason, detail, settling_hint(clusters))
            .with(clusters.iter().map(|cluster| summary(changes, cluster)))
    };

    if let [cluster] = clusters {
        let support = [tiers[0].concat(), tiers[1].concat()].concat();
        let (is_in_doubt, words) = (clues.is_in_doubt || !rivals.is_empty(), tiers[2].concat());
        let ambiguous = |detail: String| Err(rejected(Reason::AmbiguousAttribution, detail));
        return match account.blame(cluster) {
            _ if !support.is_empty() => Ok(vec![Standing::Supported(support)]),
            _ if !is_ours(cluster) => {
                ambiguous("the tests that flip fit another advisory of this fix better".to_owned())
            }
            Blame::Unchanged(blamed) => Err(rejected(
                Reason::BlamedCodeUnchanged,
                format!(
                    "the advisory blames {blamed}, which is the same on both sides; its fixed version may be wrong"
                ),
            )),
            Blame::ChangedElsewhere(blamed) => {
                ambiguous(format!("the advisory blames {blamed}, and the tests that flip concern other code"))
            }
            _ if !is_in_doubt => Ok(vec![supported("no other tests flip")]),
            _ if !words.is_empty() => Ok(vec![Standing::Supported(words)]),
            Blame::Related(blamed) if rivals.is_empty() => {
                Ok(vec![supported(&format!("they need a change to {blamed}, which the advisory blames"))])
            }
            _ => ambiguous(
                "the source may hold another fix than this, and nothing ties the tests that flip to the advisory"
                    .to_owned(),
            ),
        };
    }
    // The best kind of evidence that any group has decides. A lesser kind only keeps a group's changes.
    let Some(best) = tiers.iter().position(|tier| tier.iter().any(|support| !support.is_empty())) else {
        return Err(rejected(
            Reason::AmbiguousAttribution,
            format!("{} separate changes make tests pass, and nothing ties one of them to the flaw", clusters.len()),
        ));
    };
    let standing = |index: usize| {
        let support: Vec<String> = tiers.iter().flat_map(|tier| tier[index].clone()).collect();
        match (tiers[best][index].is_empty(), support.is_empty()) {
            (false, _) => Standing::Supported(support),
            (true, false) => Standing::Doubtful,
            (true, true) => Standing::Unrelated,
        }
    };
    Ok((0..clusters.len()).map(standing).collect())
}

/// Support for the one group, if there is just one, that changes what an earlier release should have.
fn first_change_to_blamed_code(account: &Account, clusters: &[Cluster], clues: &Clues) -> Vec<Vec<String>> {
    let support = |cluster| match clues.follows_unchanged_release.then(|| account.blame(cluster)) {
        Some(Blame::Related(blamed)) => {
            vec![format!("they alone need a change to {blamed}, which the stated release left as it was")]
        }
        _ => Vec::new(),
    };
    let support: Vec<Vec<String>> = clusters.iter().map(support).collect();
    if support.concat().len() == 1 { support } else { vec![Vec::new(); clusters.len()] }
}

/// The tests of a supported group that speak for the flaw. A feature can share a function with the fix, and so its group:
/// a part of the group is left out if its names have nothing in common with the advisory while another's have.
pub fn telling_tests(cluster: &Cluster, clues: &Clues) -> Vec<Test> {
    let said = stems(&clues.advisory.filter(|_| !clues.has_named_tests).map(Advisory::prose).unwrap_or_default());
    let shared = |part: &Vec<Test>| {
        let names: Vec<&str> = part.iter().map(Test::own_name).collect();
        stems(&names.join(" ")).intersection(&said).count()
    };
    let has_a_clear_part = cluster.parts.iter().any(|part| shared(part) >= FEWEST_WORDS);
    cluster.parts.iter().filter(|part| !has_a_clear_part || shared(part) > 0).flatten().cloned().collect()
}

fn summary(changes: &Changes, cluster: &Cluster) -> String {
    let labels = changes.of(&cluster.needs).filter(|change| change.is_substantial()).map(|change| change.label());
    format!("{} needs {}", some_of(cluster.tests().map(|test| &test.id), 3), some_of(labels, 3))
}

fn settling_hint(clusters: &[Cluster]) -> String {
    format!(
        "if you know which tests show the flaw, name them, as in: --test {}",
        shell_words::quote(&clusters[0].parts[0][0].id)
    )
}
