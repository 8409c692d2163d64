//! Separates the fix from whatever else a release changed, by trying its changes in parts.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::attribute::{Standing, attribute, telling_tests};
use super::changes::{Changes, Chosen};
use super::flips::Flips;
use super::ties::Ties;
use crate::error::bad_input;
use crate::lab::{Lab, OnHang, RunOptions};
use crate::language::Selection;
use crate::progress;
use crate::project::Project;
use crate::record::{Advisory, Group, Outcome, Reason, Rejection, SuiteName, Test};
use crate::text::{count, some_of};
use crate::tree::Tree;

/// All that says which changes are the fix.
#[derive(serde::Serialize)]
pub struct Clues<'a> {
    pub advisory: Option<&'a Advisory>,
    pub package: &'a str,
    pub is_commit: bool,
    /// The source may hold another fix, or not this one, so a lone group of tests needs evidence too.
    pub is_in_doubt: bool,
    /// The blamed code was unchanged where the fix was said to be, so a change to it here tells more than usual.
    pub follows_unchanged_release: bool,
    /// The other flaws that the source fixes.
    pub rivals: &'a [Advisory],
    pub has_named_tests: bool,
    pub symbols: &'a [String],
}

/// Flipped tests, and the changes without which they fail.
pub struct Cluster {
    /// The tests of each part pass with one set of changes. Parts whose sets overlap make a cluster.
    pub parts: Vec<Vec<Test>>,
    pub needs: Chosen,
}

impl Cluster {
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.parts.iter().flatten()
    }
}

#[derive(Clone)]
pub struct Isolated {
    pub fix: Chosen,
    pub reference: Tree,
    pub security: Vec<Test>,
    pub groups: Vec<Group>,
}

/// With no flips, the fix is a whole commit, or what the named symbols need. That may be nothing yet.
pub fn isolate(lab: &dyn Lab, project: &Project, changes: &Changes, flips: &Flips, clues: &Clues) -> Result<Isolated> {
    let is_known = |symbol: &str| {
        changes.old_code.segments().chain(changes.new_code.segments()).any(|(_, segment)| segment.answers_to(symbol))
    };
    if let Some(unknown) = clues.symbols.iter().find(|symbol| !is_known(symbol)) {
        return Err(bad_input(format!("the source defines no `{unknown}`"), hint_for_symbol(changes, unknown)));
    }
    let group = |tests: &[Test], needs: &Chosen, support: Vec<String>| Group {
        tests: tests.iter().map(|test| test.id.clone()).collect(),
        changes: changes.of(needs).filter(|change| change.is_substantial()).map(|change| change.label()).collect(),
        support,
    };
    if clues.is_commit && clues.rivals.is_empty() && !clues.is_in_doubt {
        let (fix, security): (Chosen, Vec<Test>) =
            (changes.matching(|_| true), flips.flipped.iter().map(|(test, _)| test.clone()).collect());
        let groups = Vec::from_iter(
            (!security.is_empty()).then(|| group(&security, &fix, vec!["they flip with the fix commit".to_owned()])),
        );
        return Ok(Isolated { fix, reference: changes.new_tree.clone(), security, groups });
    }

    let ties = Ties::of(changes);
    let mut seeds = changes.matching(|change| {
        !change.is_cosmetic() && clues.symbols.iter().any(|symbol| change.segment().answers_to(symbol))
    });
    if flips.flipped.is_empty() {
        let fix = ties.widened(&seeds);
        return Ok(Isolated { reference: changes.tree(&fix), fix, security: Vec::new(), groups: Vec::new() });
    }
    let mut search = Search { lab, project, changes, ties: &ties, suite: SuiteName::Upstream, known: BTreeMap::new() };
    let clusters = search.clusters(flips)?;
    if clusters.is_empty() {
        let detail = "the tests that flip depend only on version numbers, documentation or annotations";
        let rejection = Rejection::new(Reason::NoDiscriminatingTest, detail, "try the fix commit (git:URL@COMMIT)");
        return Err(rejection.with(flips.flipped.iter().take(10).map(|(test, _)| test.id.clone())).into());
    }
    let standings = attribute(project, changes, &clusters, clues)?;
    let (mut security, mut groups) = (Vec::new(), Vec::new());
    for (cluster, standing) in clusters.iter().zip(standings) {
        let support = match standing {
            Standing::Supported(support) => {
                seeds.extend(&cluster.needs);
                security.extend(telling_tests(cluster, clues));
                support
            }
            Standing::Doubtful => {
                seeds.extend(&cluster.needs);
                Vec::new()
            }
            Standing::Unrelated => Vec::new(),
        };
        groups.push(group(&cluster.parts.concat(), &cluster.needs, support));
    }
    // A commit that turns out to do one thing is the fix as a whole.
    let is_whole = clues.is_commit && clues.rivals.is_empty() && groups.iter().all(|group| !group.support.is_empty());
    let mut fix = if is_whole { changes.matching(|_| true) } else { ties.widened(&seeds) };
    if search.passing(&fix, &security)?.len() < security.len() {
        fix = ties.closed(&seeds);
    }
    Ok(Isolated { reference: changes.tree(&fix), fix, security, groups })
}

/// A function within another is no definition of its own.
fn hint_for_symbol(changes: &Changes, unknown: &str) -> String {
    let name = unknown.rsplit(['.', ':']).next().unwrap_or_default();
    let holders = changes.old_code.segments().filter_map(|(path, segment)| {
        let code = String::from_utf8_lossy(&changes.old_tree.get(path)?.bytes()[segment.range.clone()]);
        let holds = code.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == name);
        segment.symbol.as_deref().filter(|_| holds && segment.stub.is_some())
    });
    match Vec::from_iter(holders).as_slice() {
        [] => "write a function, class or constant as it is defined, such as `Session.send`".to_owned(),
        holders => format!("name the outermost function or method that holds it; it occurs in {}", some_of(holders, 3)),
    }
}

/// The fix, with all that these tests of the synthesized suite need besides. They pass on the whole newer source.
pub fn widen(lab: &dyn Lab, project: &Project, changes: &Changes, fix: &Chosen, tests: &[Test]) -> Result<Chosen> {
    let ties = Ties::of(changes);
    let mut search =
        Search { lab, project, changes, ties: &ties, suite: SuiteName::Synthesized, known: BTreeMap::new() };
    let mut needs = fix.clone();
    for test in tests {
        if search.passing(&needs, std::slice::from_ref(test))?.is_empty() {
            let candidates: Vec<usize> =
                search.candidates().into_iter().filter(|index| !needs.contains(index)).collect();
            needs.extend(search.least(test, &needs.clone(), false, &candidates)?);
        }
    }
    let whole = ties.widened(&needs);
    Ok(if search.passing(&whole, tests)?.len() == tests.len() { whole } else { ties.closed(&needs) })
}

struct Search<'a> {
    lab: &'a dyn Lab,
    project: &'a Project,
    changes: &'a Changes,
    ties: &'a Ties<'a>,
    suite: SuiteName,
    known: BTreeMap<(Chosen, String), bool>,
}

impl Search<'_> {
    fn candidates(&self) -> Vec<usize> {
        let may_matter = self.changes.matching(|change| {
            !change.is_cosmetic() && change.segment().kind != crate::language::SegmentKind::Bookkeeping
        });
        may_matter.into_iter().collect()
    }

    fn clusters(&mut self, flips: &Flips) -> Result<Vec<Cluster>> {
        let candidates = self.candidates();
        progress::step(format!(
            "tracing {} to {}",
            count(flips.flipped.len(), "flipped test"),
            count(candidates.len(), "change")
        ));
        // A test that hangs makes every miss cost its whole limit, so the others lead.
        let mut flipped = flips.flipped.clone();
        flipped.sort_by_key(|(_, outcome)| *outcome == Outcome::Hung);
        let mut pending: Vec<Test> = flipped.into_iter().map(|(test, _)| test).collect();
        let with_all = self.passing(&candidates.iter().copied().collect(), &pending)?;
        pending.retain(|test| with_all.contains(&test.id));
        let mut clusters: Vec<Cluster> = Vec::new();
        while let Some(leader) = pending.first().cloned() {
            let least = self.least(&leader, &Chosen::new(), false, &candidates)?;
            let passing = self.passing(&least, &pending)?;
            let (tests, rest): (Vec<Test>, Vec<Test>) =
                pending.into_iter().partition(|test| passing.contains(&test.id) || *test == leader);
            pending = rest;
            let (mut parts, mut needs) = (vec![tests], self.ties.closed(&least));
            let shares_a_change = |other: &mut Cluster| {
                other.needs.intersection(&needs).any(|index| self.changes.list[*index].is_substantial())
            };
            for other in clusters.extract_if(.., shares_a_change).collect::<Vec<_>>() {
                parts.splice(..0, other.parts);
                needs.extend(other.needs);
            }
            clusters.push(Cluster { parts, needs });
        }
        Ok(clusters)
    }

    /// The fewest of `candidates` that, with `given`, make the test pass (Junker's QuickXplain).
    fn least(&mut self, test: &Test, given: &Chosen, given_has_grown: bool, candidates: &[usize]) -> Result<Chosen> {
        if given_has_grown && !self.passing(given, std::slice::from_ref(test))?.is_empty() {
            return Ok(Chosen::new());
        }
        if candidates.len() <= 1 {
            return Ok(candidates.iter().copied().collect());
        }
        let (first, second) = candidates.split_at(candidates.len() / 2);
        let from_second = self.least(test, &given.iter().chain(first).copied().collect(), true, second)?;
        let from_first = self.least(test, &(given | &from_second), !from_second.is_empty(), first)?;
        Ok(&from_first | &from_second)
    }

    /// The ids of the tests that pass with these changes and all that they require.
    fn passing(&mut self, chosen: &Chosen, tests: &[Test]) -> Result<BTreeSet<String>> {
        let chosen = self.ties.closed(chosen);
        let key = |test: &Test| (chosen.clone(), test.id.clone());
        let unknown: Vec<&Test> = tests.iter().filter(|test| !self.known.contains_key(&key(test))).collect();
        let tree = self.project.with_suite(&self.changes.tree(&chosen), self.suite);
        let options = RunOptions::generous(&self.changes.new_names).with_tests(tests);
        let report =
            self.lab.run_all(&tree, Selection::of_tests(unknown.iter().copied()), &options, OnHang::NextTest)?;
        self.known.extend(unknown.into_iter().map(|test| (key(test), report.passed().contains(test.id.as_str()))));
        Ok(tests.iter().filter(|test| self.known[&key(test)]).map(|test| test.id.clone()).collect())
    }
}
