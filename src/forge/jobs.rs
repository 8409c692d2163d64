//! Turns the arguments of `forge` into pieces of work. A file may hold hundreds.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::documents;
use crate::error::{bad_input, cause_and_hint, is_bad_input};
use crate::machine::Machine;
use crate::record::{Advisory, Dropped, Lead};
use crate::source::recipe::Background;
use crate::source::{Source, osv, starter};
use crate::store::files;
use crate::text::{self, pattern, without_credentials};

pub enum Job {
    /// A source or a recipe.
    Named(String),
    Lead(Box<LeadJob>),
    Unreadable {
        name: String,
        cause: String,
        hint: String,
    },
}

/// A lead, and all else that is known of its flaw.
#[derive(Clone, Default, Serialize)]
pub struct LeadJob {
    /// As the user knows it.
    #[serde(skip)]
    pub name: String,
    pub lead: Lead,
    pub description: Option<String>,
    pub request: Option<String>,
    pub author: Option<String>,
    pub tests: Vec<String>,
    pub background: Background,
}

impl LeadJob {
    /// Its advisory, as part of a file's name.
    pub fn slug(&self) -> String {
        let id = self.lead.advisory.as_ref().map(Advisory::best_id).filter(|id| !id.is_empty()).unwrap_or(&self.name);
        pattern!(r"[^a-z0-9._]+")
            .replace_all(&id.to_lowercase(), "-")
            .trim_matches(['-', '.', '_'])
            .chars()
            .take(100)
            .collect()
    }
}

impl Job {
    pub fn name(&self) -> String {
        match self {
            Self::Named(name) | Self::Unreadable { name, .. } => without_credentials(name),
            Self::Lead(quest) => quest.name.clone(),
        }
    }
}

/// What became of a feed's records before any was forged.
#[derive(Default)]
pub struct Funnel {
    pub records: usize,
    /// Records of a flaw that another record stands for.
    pub merged: usize,
    pub dropped: BTreeMap<Dropped, usize>,
}

impl Funnel {
    pub fn add(&mut self, lead: &Lead) {
        self.records += lead.records.len().max(1);
        self.merged += lead.records.len().saturating_sub(1);
        lead.dropped.into_iter().for_each(|why| *self.dropped.entry(why).or_default() += 1);
    }
}

pub fn read(machine: &Machine, arguments: &[String]) -> Result<(Vec<Job>, Funnel)> {
    let (mut jobs, mut funnel) = (Vec::new(), Funnel::default());
    for argument in arguments {
        jobs.extend(
            expand(machine, argument, &mut funnel).or_else(|error| as_job(argument, error).map(|job| vec![job]))?,
        );
    }
    introduce(&mut jobs);
    Ok((jobs, funnel))
}

fn expand(machine: &Machine, argument: &str, funnel: &mut Funnel) -> Result<Vec<Job>> {
    if argument == starter::STARTER {
        return Ok(starter::sources().map(Job::Named).collect());
    }
    let path = Path::new(argument);
    if path.is_file() && !path.ends_with("recipe.toml") {
        let mut start = Vec::new();
        std::io::Read::read_to_end(&mut std::io::Read::take(documents::open(path, "file")?, 4096), &mut start)?;
        let start = String::from_utf8_lossy(&start);
        if pattern!(r#"^\s*\[?\s*\{[\s\S]*"(records|sources)"\s*:"#).is_match(&start) && start.contains("\"format\"") {
            return leads(path, funnel);
        }
        let is_entry = |line: &str| osv::is_id(line) || !matches!(Source::parse(line), Ok(None));
        if start.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).is_some_and(is_entry) {
            let list = text::read(path, "list of sources")?;
            let entries = list.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
            return entries.map(|entry| one(machine, entry).or_else(|error| as_job(entry, error))).collect();
        }
    }
    Ok(vec![one(machine, argument)?])
}

/// The user's mistake costs only its own piece of work.
fn as_job(name: &str, error: anyhow::Error) -> Result<Job> {
    let (cause, hint) = cause_and_hint(&error);
    is_bad_input(&error)
        .then(|| Job::Unreadable { name: name.to_owned(), cause, hint: hint.unwrap_or_default() })
        .ok_or(error)
}

fn one(machine: &Machine, argument: &str) -> Result<Job> {
    let path = Path::new(argument);
    let is_record = if path.exists() { path.is_file() && !path.ends_with("recipe.toml") } else { osv::is_id(argument) };
    if !is_record {
        return Ok(Job::Named(argument.to_owned()));
    }
    let flaw = osv::load(machine, argument, Path::new(""))?;
    let (is_malware, lead) = (flaw.is_malware, flaw.into_lead());
    if is_malware || lead.sources.is_empty() {
        let lack = if is_malware {
            "is about malware, which has no fix"
        } else {
            "gives neither a release that we can fetch nor a fix commit"
        };
        return Err(bad_input(
            format!("{} {lack}", lead.records[0]),
            "name the source yourself, and pass the record with --advisory",
        ));
    }
    Ok(Job::Lead(Box::new(LeadJob { name: argument.to_owned(), lead, ..LeadJob::default() })))
}

fn leads(path: &Path, funnel: &mut Funnel) -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    documents::each(documents::open(path, "file of leads")?, &path.display().to_string(), &mut |place, document| {
        let lead = document.map_err(|why| (why, false)).and_then(|document: Value| {
            let format = document["format"].as_u64().and_then(|format| format.try_into().ok()).unwrap_or(0);
            files::check_format(format, Path::new(&place)).map_err(|error| (cause_and_hint(&error).0, true))?;
            serde_json::from_value::<Lead>(document).map_err(|error| (error.to_string(), false))
        });
        match lead {
            Err((cause, true)) => {
                jobs.push(Job::Unreadable { name: place, cause, hint: "upgrade auraforge, or mine again".to_owned() })
            }
            Err((why, false)) => {
                let (cause, hint) = (format!("it is not a lead: {why}"), "correct the line, or mine again".to_owned());
                jobs.push(Job::Unreadable { name: place, cause, hint });
            }
            Ok(lead) => {
                funnel.add(&lead);
                let name = lead
                    .advisory
                    .as_ref()
                    .map(Advisory::best_id)
                    .filter(|id| !id.is_empty())
                    .unwrap_or(&place)
                    .to_owned();
                jobs.extend(
                    lead.dropped.is_none().then(|| Job::Lead(Box::new(LeadJob { name, lead, ..LeadJob::default() }))),
                );
            }
        }
    });
    Ok(jobs)
}

/// Gives each lead the text of the advisories that it names, and finds those that share its fix unbeknown to it.
fn introduce(jobs: &mut [Job]) {
    let quests = || jobs.iter().filter_map(|job| if let Job::Lead(quest) = job { Some(quest) } else { None });
    let (mut by_id, mut by_source) = (BTreeMap::new(), BTreeMap::<String, Vec<String>>::new());
    for (advisory, quest) in quests().filter_map(|quest| Some((quest.lead.advisory.as_ref()?, quest))) {
        let shared = std::rc::Rc::new(advisory.clone());
        by_id.extend(advisory.ids.iter().map(|id| (id.clone(), shared.clone())));
        for route in quest.lead.sources.iter().filter(|route| route.basis.is_stated()) {
            by_source.entry(route.source.clone()).or_default().push(advisory.best_id().to_owned());
        }
    }
    let known = |id: &String| {
        by_id
            .get(id)
            .map_or_else(|| Advisory { ids: vec![id.clone()], ..Advisory::default() }, |known| Advisory::clone(known))
    };
    for job in jobs {
        let Job::Lead(quest) = job else { continue };
        let LeadJob { lead, background, .. } = &mut **quest;
        let own = lead.advisory.as_ref().map_or(&[][..], |advisory| &advisory.ids);
        let sharing = lead.sources.iter().filter_map(|route| by_source.get(&route.source)).flatten();
        let mut rivals: Vec<&String> = lead.shares_fix_with.iter().chain(sharing).collect();
        rivals.sort();
        rivals.dedup();
        background.rivals =
            rivals.into_iter().map(known).filter(|rival| rival.ids.iter().all(|id| !own.contains(id))).collect();
        background.later = lead.later_advisories.iter().map(known).collect();
    }
}
