//! Has an agent write a suite in the vulnerable environment. It never sees the fix: each submission tells it only how
//! its tests fared with and without.

use anyhow::Result;
use serde_json::json;

use super::check::FIXED;
use super::sift::manifest_of;
use super::{Accepted, Bench, Fault, probe, sift};
use crate::agent::{BuiltIn, Desk, Episode};
use crate::model::{Checked, Model};
use crate::prompts::Prompts;
use crate::record::{Exam, FORMAT, Finding, FindingKind, Identification, Probe, SUITE_MANIFEST, SuiteFiles, SuiteName};
use crate::seal::view::View;
use crate::seal::{Place, Sweep};
use crate::text::{shortened, some_of};

const MOST_SUBMISSIONS: usize = 8;

/// What a suite's author is told of the flaw.
pub struct Commission<'a> {
    pub package: &'a str,
    pub record: &'a str,
    pub identification: Option<&'a Identification>,
}

impl Bench<'_> {
    pub fn brief(&self, commission: &Commission, prompts: &Prompts, is_for_agent: bool) -> Result<String> {
        let Self { project, environment, .. } = self;
        // The shortest real one shows how the project's tests are named and how they import it.
        let files = project.test_files(&project.vulnerable).into_iter().filter(|file| project.layout.is_test(file));
        let example = files
            .filter_map(|file| Some((project.vulnerable.text(&file)?, file)))
            .min_by_key(|(text, _)| (text.len() < 400, text.len()));
        prompts.render(
            "aura-synth.md",
            &json!({
                "package": commission.package,
                "language": project.language.name(),
                "runtime": environment.locked.runtime_version,
                "runner": environment.locked.runner,
                "command": project.language.test_hint(&environment.locked, &Vec::from_iter(example.iter().map(|(_, file)| file.as_str()))),
                "example": example.as_ref().map(|(text, file)| json!({"path": file, "text": shortened(text, 1500)})),
                "record": commission.record,
                "identification": commission.identification,
                "submissions": is_for_agent.then_some(MOST_SUBMISSIONS),
            }),
        )
    }

    /// By the suite's own tests alone.
    pub fn probe(&self, accepted: &Accepted) -> Result<Probe> {
        let exam = Exam {
            suites: vec![accepted.suite.clone()],
            step_seconds: 60,
            fix_only_names: self.changes.new_names_of(&accepted.fix),
        };
        let mut probes = probe(
            self.environment,
            &self.project.with_synthesized(&accepted.files),
            &exam,
            &self.changes.tree(&accepted.fix),
            &[],
            self.jobs,
        )?;
        Ok(probes.remove(&SuiteName::Synthesized).unwrap_or_default())
    }
}

impl Accepted {
    pub fn uncovered(&self, identification: Option<&Identification>) -> Option<String> {
        let ids = identification.iter().flat_map(|found| &found.variants).map(|variant| &variant.id);
        let ids: Vec<&String> = ids.filter(|id| !self.variants.contains(*id)).collect();
        (!ids.is_empty()).then(|| format!("no attack in {SUITE_MANIFEST} is for the variant {}", some_of(ids, 8)))
    }
}

pub struct Synthesizer<'a> {
    pub bench: Bench<'a>,
    pub commission: &'a Commission<'a>,
    pub model: &'a Model,
    pub prompts: &'a Prompts,
}

#[derive(Default)]
struct Progress {
    submissions: usize,
    /// The accepted suite with the fewest flaws, and their number.
    best: Option<(SuiteFiles, usize)>,
    /// Why the last submission gave no suite.
    setback: Option<String>,
    has_heard_of_gaps: bool,
}

impl Synthesizer<'_> {
    /// An accepted suite, or why there is none.
    pub fn write(&self, episode: &mut Episode) -> Result<Checked<SuiteFiles>> {
        let project = self.bench.project;
        let mut environment = self.bench.environment.clone();
        let mut progress = Progress::default();
        // A dependency may bring a fixed copy along.
        for leak in Sweep::new(project, &self.bench.changes.new_tree, None, &[]).sandbox(&environment)? {
            environment.image.hidden.extend(if let Place::Environment(path) = leak.place { Some(path) } else { None });
        }
        environment.image.hidden.dedup();
        let tree = project.without_build_output(&project.vulnerable);
        let desk = Desk::open(View { environment: &environment, tree: &tree })?;
        let brief = self.bench.brief(self.commission, self.prompts, true)?;
        let worked =
            BuiltIn { model: self.model, prompts: self.prompts, desk: &desk }.work(episode, &brief, &mut || {
                progress.submissions += 1;
                Ok(self.review(&desk, &mut progress)?.filter(|_| progress.submissions < MOST_SUBMISSIONS))
            });
        episode.save().and(worked)?;
        let ending = format!("the attempt ended without a suite: {}", episode.trajectory.detail);
        Ok(progress.best.map(|(files, _)| files).ok_or(progress.setback.unwrap_or(ending)))
    }

    /// What to send the agent back with, if anything.
    fn review(&self, desk: &Desk, progress: &mut Progress) -> Result<Option<String>> {
        let (_, written) = match desk.before_and_after()? {
            Ok(trees) => trees,
            Err(why) => return Ok(Some(format!("Nothing can be read: {why}."))),
        };
        let sifted = sift(self.bench.project, &written);
        if let Some(why) = sifted.iter().find_map(|files| manifest_of(files).ok()?.abstain) {
            progress.setback = Some(format!("the author abstained: {why}"));
            return Ok(None);
        }
        let signed = sifted.map(|files| self.signed(files));
        let checked = match &signed {
            Ok(files) => self.bench.check(files)?,
            Err(faults) => Err(faults.clone()),
        };
        let accepted = match checked {
            Ok(accepted) => accepted,
            Err(faults) => {
                progress.setback =
                    Some(format!("the suite was refused: {}", some_of(faults.iter().map(ToString::to_string), 3)));
                return Ok(Some(listed("The suite is refused.", faults.iter().map(without_fixed_message))));
            }
        };
        let (gaps, flaws): (Vec<Finding>, Vec<Finding>) =
            self.bench.probe(&accepted)?.findings.into_iter().partition(|finding| finding.kind == FindingKind::Gap);
        if progress.best.as_ref().is_none_or(|(_, fewest)| flaws.len() <= *fewest) {
            progress.best = signed.ok().map(|files| (files, flaws.len()));
        }
        // A gap may be no flaw, so it is raised once. A guard's own words would invite a test of that guard.
        let hints = gaps.iter().map(without_code).chain(accepted.uncovered(self.commission.identification));
        let hints: Vec<String> = hints.filter(|_| !progress.has_heard_of_gaps).collect();
        progress.has_heard_of_gaps = true;
        let notes: Vec<String> = flaws.iter().map(without_code).chain(hints).collect();
        Ok((!notes.is_empty()).then(|| {
            listed("The suite is accepted, but could be better. A gap may be one that no attack can show.", notes)
        }))
    }

    /// Whatever the manifest says, this model wrote it.
    fn signed(&self, mut files: SuiteFiles) -> SuiteFiles {
        let manifest = files.entry(SUITE_MANIFEST.to_owned()).or_insert(format!("format = {FORMAT}\n"));
        if let Ok(mut fields) = manifest.parse::<toml::Table>() {
            fields.insert("author".to_owned(), self.model.settings.name.clone().into());
            *manifest = fields.to_string();
        }
        files
    }
}

/// What the fixed code raised or returned is just what a test must not come to expect.
fn without_fixed_message(fault: &Fault) -> String {
    let words = fault.to_string();
    words.find(FIXED).map_or(words.clone(), |start| words[..start + FIXED.len()].to_owned())
}

fn without_code(finding: &Finding) -> String {
    crate::text::pattern!(r"(guard|reaches) `.*` in").replace(&finding.to_string(), "$1 (not shown) in").into_owned()
}

fn listed(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    format!(
        "{heading}{}\nMend what you can, and submit again.",
        lines.into_iter().take(20).map(|line| format!("\n- {line}")).collect::<String>()
    )
}
