//! The leak sweep: searches all that a solver can read for the answer and for the hidden tests.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::index::{Form, INSIDE, Index, Indexer};
use super::needle::{self, Answer, Needle};
use crate::grade::OpenCase;
use crate::lab::TestEnvironment;
use crate::project::Project;
use crate::record::{Kind, Test};
use crate::store::Cache;
use crate::text::some_of;
use crate::toolchain::{BASE, RUNTIME};
use crate::tree::Tree;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Statement,
    Tree(String),
    /// A file of the interpreter's own library, by its path in the sandbox.
    Runtime(String),
    /// Any other file of the sandbox.
    Environment(String),
}

#[derive(Clone, Debug)]
pub struct Leak {
    pub place: Place,
    pub answer: Answer,
    pub label: String,
    /// With the archives that it is packed in.
    document: String,
}

impl Leak {
    pub fn concerns(&self, kind: Kind) -> bool {
        kind == Kind::Implement || self.answer != Answer::MaskedCode
    }

    /// Projects borrow from their language's library. While that shows nothing of the fix, a solver who finds it gets the flaw.
    pub fn is_tolerable(&self) -> bool {
        matches!((&self.place, self.answer), (Place::Runtime(_), Answer::MaskedCode))
    }
}

impl std::fmt::Display for Leak {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let what = match self.answer {
            Answer::MaskedCode => "a copy of",
            Answer::Fix => "the fix of",
            Answer::HiddenTest => "the hidden test",
        };
        write!(formatter, "{} holds {what} {}", self.document, self.label)
    }
}

pub type Leaks = BTreeMap<Kind, Vec<Leak>>;

pub struct Sweep {
    indexer: Indexer,
    needles: Vec<Needle>,
    /// Marks each hash that some needle has, so that most of an index is passed over at once.
    sieve: Vec<bool>,
    /// What the sweep could not look for, or look in.
    pub blind_spots: Vec<String>,
}

const SIEVE_SIZE: usize = 1 << 20;

impl Sweep {
    pub fn new(project: &Project, reference: &Tree, masked: Option<&Tree>, security: &[Test]) -> Self {
        let indexer = Indexer::new(project.language);
        let (short, needles): (Vec<Needle>, Vec<Needle>) =
            needle::all(project, &indexer, reference, masked, security).into_iter().partition(Needle::is_too_short);
        let mut sieve = vec![false; SIEVE_SIZE];
        needles.iter().flat_map(Needle::hashes).for_each(|hash| sieve[hash as usize % SIEVE_SIZE] = true);
        let is_blind_to = |answer| {
            short.iter().any(|needle| needle.answer == answer) && needles.iter().all(|needle| needle.answer != answer)
        };
        let blind = [(Answer::MaskedCode, "the masked code"), (Answer::Fix, "the fix")]
            .into_iter()
            .filter(|(answer, _)| is_blind_to(*answer));
        let blind_spots = blind
            .map(|(_, what)| {
                format!("{what} is too short, or too like the code around it, for the leak sweep to know a copy")
            })
            .collect();
        Self { indexer, needles, sieve, blind_spots }
    }

    pub fn of(case: &OpenCase) -> Self {
        let security: Vec<Test> = case.files.case.exam.security().cloned().collect();
        Self::new(&case.project, &case.reference, case.masked.as_ref(), &security)
    }

    /// Every leak that concerns one of the case's tasks, and the sweep's blind spots.
    pub fn case(case: &OpenCase) -> Result<(Leaks, Vec<String>)> {
        let mut sweep = Sweep::of(case);
        let shared = sweep.sandbox(&case.environment)?;
        let mut leaks = BTreeMap::new();
        for (kind, statement) in &case.files.statements {
            let in_statement = sweep.statement(statement);
            let in_tree = sweep.tree(&case.environment.build_output(case.start(*kind))?.under(case.start(*kind)));
            leaks.insert(
                *kind,
                [in_statement, in_tree, shared.clone()]
                    .concat()
                    .into_iter()
                    .filter(|leak| leak.concerns(*kind))
                    .collect(),
            );
        }
        sweep.blind_spots.dedup();
        Ok((leaks, sweep.blind_spots))
    }

    pub fn statement(&mut self, statement: &str) -> Vec<Leak> {
        let mut told = Tree::default();
        told.write("the statement", statement);
        self.search(&self.indexer.tree(&told), "", |_| Place::Statement)
    }

    pub fn tree(&mut self, tree: &Tree) -> Vec<Leak> {
        self.search(&self.indexer.tree(tree), "", Place::Tree)
    }

    /// All that is mounted, less the files that are hidden.
    pub fn sandbox(&mut self, environment: &TestEnvironment) -> Result<Vec<Leak>> {
        let image = &environment.image;
        let mut leaks = self.mounts(
            &environment.machine.cache,
            &[&image.mounts[..], &[(image.base.clone(), BASE.to_owned())]].concat(),
        )?;
        leaks.retain(|leak| !matches!(&leak.place, Place::Runtime(path) | Place::Environment(path) if image.hidden.contains(path)));
        Ok(leaks)
    }

    /// Entries of the cache, each with the place where it appears.
    pub fn mounts(&mut self, cache: &Cache, mounts: &[(PathBuf, String)]) -> Result<Vec<Leak>> {
        let mut leaks = Vec::new();
        for (entry, target) in mounts {
            let index = self.indexer.cache_entry(cache, entry)?;
            leaks.extend(self.search(
                &index,
                &format!("{target}/"),
                if target == RUNTIME || target.ends_with("-runtime") { Place::Runtime } else { Place::Environment },
            ));
        }
        Ok(leaks)
    }

    fn search(&mut self, index: &Index, prefix: &str, place: impl Fn(String) -> Place) -> Vec<Leak> {
        let (mut leaks, mut closed) = (Vec::new(), Vec::new());
        for (document, hashes) in index.documents() {
            // A plain loop, since it passes over whole runtimes and the tests' build is not optimised.
            let (mut found, mut position, sieve) = (Vec::new(), 0, &self.sieve[..]);
            while position < hashes.len() {
                if sieve[hashes[position] as usize % SIEVE_SIZE] {
                    found.push((position, hashes[position]));
                }
                position += 1;
            }
            let name = format!("{prefix}{}", document.name);
            for needle in self.needles.iter().filter(|needle| !found.is_empty() && needle.is_in(document.form, &found))
            {
                let file = name.split(INSIDE).next().unwrap_or(&name).to_owned();
                leaks.push(Leak {
                    place: place(file),
                    answer: needle.answer,
                    label: needle.label.clone(),
                    document: name.clone(),
                });
            }
            closed.extend((document.form == Form::Closed).then_some(name));
        }
        leaks.dedup_by_key(|leak| leak.to_string());
        self.blind_spots.extend(
            (!closed.is_empty()).then(|| format!("the leak sweep could not look inside {}", some_of(closed, 3))),
        );
        leaks
    }
}
