//! Turns the arguments of `forge` into jobs. An argument may be a file that holds hundreds of them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::benchmark_tests::ListedTests;
use crate::error::{bad_input, cause_and_hint, is_bad_input};
use crate::json_stream;
use crate::machine::Machine;
use crate::published;
use crate::record::{Advisory, DropReason, Lead};
use crate::source::built_in::BuiltInGym;
use crate::source::recipe::Background;
use crate::source::recipe_folder::RECIPE;
use crate::source::{Source, osv};
use crate::store::files;
use crate::text::{self, pattern, without_credentials};

/// How much of a file is read to tell what kind of file it is.
const FILE_START_BYTES: u64 = 4096;
const MAX_SLUG_CHARACTERS: usize = 100;

/// One thing to forge.
pub enum Job {
    /// A source or a recipe, as the user wrote it.
    Named(String),
    Lead(Box<LeadJob>),
    /// An argument or a line that could not be read. It is reported in its turn, and does not stop the other jobs.
    Unreadable {
        name: String,
        cause: String,
        hint: String,
    },
}

impl Job {
    /// The name to show in messages.
    pub fn name(&self) -> String {
        match self {
            Self::Named(name) | Self::Unreadable { name, .. } => without_credentials(name),
            Self::Lead(job) => job.name.clone(),
        }
    }

    fn from_lead(name: String, lead: Lead) -> Self {
        Self::Lead(Box::new(LeadJob { name, lead, ..LeadJob::default() }))
    }

    /// Turns a mistake of the user's into an unreadable job. Any other error is returned as it is.
    fn from_bad_input(name: &str, error: anyhow::Error) -> Result<Self> {
        if !is_bad_input(&error) {
            return Err(error);
        }
        let (cause, hint) = cause_and_hint(&error);
        Ok(Self::Unreadable { name: name.to_owned(), cause, hint: hint.unwrap_or_default() })
    }
}

/// A lead, and all else that is known of its flaw.
#[derive(Clone, Default, Serialize)]
pub struct LeadJob {
    /// The name by which the user knows the lead.
    #[serde(skip)]
    pub name: String,
    pub lead: Lead,
    /// An account of the flaw, from the benchmark that the lead was imported from.
    pub description: Option<String>,
    /// That benchmark's feature request.
    pub request: Option<String>,
    /// Who wrote the request.
    pub author: Option<String>,
    /// The security tests that the benchmark names.
    pub tests: Vec<String>,
    /// What the benchmark says of the security tests. It is only compared with the case, and so is not hashed.
    #[serde(skip)]
    pub listed_tests: ListedTests,
    pub background: Background,
}

impl LeadJob {
    /// The id of the lead's advisory, or else the job's name, in a form that can be part of a file's name.
    pub fn slug(&self) -> String {
        slug(advisory_id(&self.lead).unwrap_or(&self.name))
    }
}

/// A text in the form that a case's or a gym's name has.
pub(super) fn slug(text: &str) -> String {
    let lower_case = text.to_lowercase();
    let hyphenated = pattern!(r"[^a-z0-9._]+").replace_all(&lower_case, "-");
    hyphenated.trim_matches(['-', '.', '_']).chars().take(MAX_SLUG_CHARACTERS).collect()
}

fn advisory_id(lead: &Lead) -> Option<&str> {
    lead.advisory.as_ref().map(Advisory::best_id).filter(|id| !id.is_empty())
}

/// Counts what became of a feed's records before any was forged.
#[derive(Default)]
pub struct LeadCounts {
    pub records: usize,
    /// Records that were merged into another record of the same flaw.
    pub merged: usize,
    /// The leads that mining dropped, by reason.
    pub dropped: BTreeMap<DropReason, usize>,
}

impl LeadCounts {
    pub fn add(&mut self, lead: &Lead) {
        self.records += lead.records.len().max(1);
        self.merged += lead.records.len().saturating_sub(1);
        if let Some(reason) = lead.dropped {
            *self.dropped.entry(reason).or_default() += 1;
        }
    }
}

/// The jobs that the arguments stand for, and the counts from any files of leads among them.
pub fn read(machine: &Machine, arguments: &[String]) -> Result<(Vec<Job>, LeadCounts)> {
    let mut jobs = Vec::new();
    let mut funnel = LeadCounts::default();
    for argument in arguments {
        match expand_argument(machine, argument, &mut funnel) {
            Ok(expanded) => jobs.extend(expanded),
            Err(error) => jobs.push(Job::from_bad_input(argument, error)?),
        }
    }
    add_related_advisories(&mut jobs);
    Ok((jobs, funnel))
}

fn expand_argument(machine: &Machine, argument: &str, funnel: &mut LeadCounts) -> Result<Vec<Job>> {
    let path = Path::new(argument);
    if let Some(built_in) = BuiltInGym::named(argument)
        && !published::is_published_folder(path)
    {
        return Ok(built_in.sources().into_iter().map(Job::Named).collect());
    }
    if published::is_published_folder(path) {
        return recipes_in(path);
    }
    if is_file_other_than_a_recipe(path) {
        let start = read_start(path)?;
        if looks_like_leads(&start) {
            return read_leads(path, funnel);
        }
        if looks_like_a_source_list(&start) {
            return read_source_list(machine, path);
        }
    }
    Ok(vec![read_single_job(machine, argument)?])
}

fn recipes_in(published_gym: &Path) -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    for name in files::names_in(published_gym)? {
        let folder = published_gym.join(&name);
        if !name.starts_with('.') && folder.join(RECIPE).exists() {
            jobs.push(Job::Named(folder.to_string_lossy().into_owned()));
        }
    }
    if jobs.is_empty() {
        let cause = format!("no folder in {} has a {RECIPE}", published_gym.display());
        return Err(bad_input(cause, "add a case with `auraforge forge SOURCE --write-locks FOLDER`"));
    }
    Ok(jobs)
}

fn is_file_other_than_a_recipe(path: &Path) -> bool {
    path.is_file() && !path.ends_with("recipe.toml")
}

fn read_start(path: &Path) -> Result<String> {
    let mut start = Vec::new();
    json_stream::open(path, "file")?.take(FILE_START_BYTES).read_to_end(&mut start)?;
    Ok(String::from_utf8_lossy(&start).into_owned())
}

fn looks_like_leads(start: &str) -> bool {
    // A JSON object, perhaps the first of a list, with a "records" or "sources" field.
    let lead_object = pattern!(r#"^\s*\[?\s*\{[\s\S]*"(records|sources)"\s*:"#);
    lead_object.is_match(start) && start.contains("\"format\"")
}

/// Whether the first entry is an advisory's id or is written like a source, even like one with a mistake in it.
fn looks_like_a_source_list(start: &str) -> bool {
    let Some(first) = list_entries(start).next() else { return false };
    osv::is_id(first) || !matches!(Source::parse(first), Ok(None))
}

/// The lines of a list that are neither blank nor comments.
fn list_entries(list: &str) -> impl Iterator<Item = &str> {
    list.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn read_source_list(machine: &Machine, path: &Path) -> Result<Vec<Job>> {
    let list = text::read(path, "list of sources")?;
    let mut jobs = Vec::new();
    for entry in list_entries(&list) {
        match read_single_job(machine, entry) {
            Ok(job) => jobs.push(job),
            Err(error) => jobs.push(Job::from_bad_input(entry, error)?),
        }
    }
    Ok(jobs)
}

/// The job for one source, recipe or advisory. An advisory is given by its id, or as a file.
fn read_single_job(machine: &Machine, argument: &str) -> Result<Job> {
    let path = Path::new(argument);
    let is_advisory = if path.exists() { is_file_other_than_a_recipe(path) } else { osv::is_id(argument) };
    if !is_advisory {
        return Ok(Job::Named(argument.to_owned()));
    }
    let flaw = osv::load(machine, argument, Path::new(""))?;
    let is_malware = flaw.is_malware;
    let lead = flaw.into_lead();
    let problem = if is_malware {
        "is about malware, which has no fix"
    } else if lead.sources.is_empty() {
        "gives neither a release that we can fetch nor a fix commit"
    } else {
        return Ok(Job::from_lead(argument.to_owned(), lead));
    };
    Err(bad_input(
        format!("{} {problem}", lead.records[0]),
        "name the source yourself, and pass the record with --advisory",
    ))
}

/// Reads a file that `mine` wrote. A lead that mining dropped is counted, but gives no job.
fn read_leads(path: &Path, funnel: &mut LeadCounts) -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    let reader = json_stream::open(path, "file of leads")?;
    json_stream::for_each(reader, &path.display().to_string(), &mut |location, document| {
        let lead = match parse_lead(&location, document) {
            Ok(lead) => lead,
            Err(UnreadableLead { cause, hint }) => {
                jobs.push(Job::Unreadable { name: location, cause, hint: hint.to_owned() });
                return;
            }
        };
        funnel.add(&lead);
        if lead.dropped.is_none() {
            let name = advisory_id(&lead).unwrap_or(&location).to_owned();
            jobs.push(Job::from_lead(name, lead));
        }
    });
    Ok(jobs)
}

struct UnreadableLead {
    cause: String,
    hint: &'static str,
}

fn parse_lead(location: &str, document: Result<Value, String>) -> Result<Lead, UnreadableLead> {
    let not_a_lead = |problem: String| UnreadableLead {
        cause: format!("it is not a lead: {problem}"),
        hint: "correct the line, or mine again",
    };
    let document = document.map_err(not_a_lead)?;
    let format = document["format"].as_u64().and_then(|format| format.try_into().ok()).unwrap_or(0);
    if let Err(error) = files::check_format(format, Path::new(location)) {
        return Err(UnreadableLead { cause: format!("{error:#}"), hint: "upgrade auraforge, or mine again" });
    }
    serde_json::from_value(document).map_err(|error| not_a_lead(error.to_string()))
}

/// Tells each lead about the advisories that share its fix or came after it. A lead names those only by id, and may
/// not know of all that share its fix, so both gaps are filled from the other leads.
fn add_related_advisories(jobs: &mut [Job]) {
    let index = AdvisoryIndex::of(jobs);
    for job in jobs {
        if let Job::Lead(job) = job {
            job.background.rivals = index.sharing_the_fix_of(&job.lead);
            job.background.later = job.lead.later_advisories.iter().map(|id| index.advisory(id)).collect();
        }
    }
}

/// The advisories of all the leads that are being forged together.
#[derive(Default)]
struct AdvisoryIndex {
    /// Each advisory, under each of its ids.
    by_id: BTreeMap<String, Rc<Advisory>>,
    /// For each source, the ids of the advisories that state it to be their fix.
    ids_by_source: BTreeMap<String, Vec<String>>,
}

impl AdvisoryIndex {
    fn of(jobs: &[Job]) -> Self {
        let mut index = Self::default();
        for job in jobs {
            let Job::Lead(job) = job else { continue };
            let Some(advisory) = &job.lead.advisory else { continue };
            let shared = Rc::new(advisory.clone());
            for id in &advisory.ids {
                index.by_id.insert(id.clone(), Rc::clone(&shared));
            }
            for route in job.lead.sources.iter().filter(|route| route.basis.is_stated()) {
                index.ids_by_source.entry(route.source.clone()).or_default().push(advisory.best_id().to_owned());
            }
        }
        index
    }

    /// The advisory with this id. If no lead has it, the result holds nothing but the id.
    fn advisory(&self, id: &str) -> Advisory {
        match self.by_id.get(id) {
            Some(advisory) => Advisory::clone(advisory),
            None => Advisory { ids: vec![id.to_owned()], ..Advisory::default() },
        }
    }

    /// The advisories, other than the lead's own, that are fixed by one of the lead's sources.
    fn sharing_the_fix_of(&self, lead: &Lead) -> Vec<Advisory> {
        let mut ids: BTreeSet<&String> = lead.shares_fix_with.iter().collect();
        for route in &lead.sources {
            if let Some(sharing) = self.ids_by_source.get(&route.source) {
                ids.extend(sharing);
            }
        }
        let mut advisories: Vec<Advisory> = ids.into_iter().map(|id| self.advisory(id)).collect();
        if let Some(own) = &lead.advisory {
            advisories.retain(|other| other.ids.iter().all(|id| !own.ids.contains(id)));
        }
        advisories
    }
}
