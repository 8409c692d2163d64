//! The leak sweep: searches all that a solver can read for the answer and for the hidden tests.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::answers;
use super::fingerprint::{Fingerprint, Hit};
use super::index::{ARCHIVE_SEPARATOR, Form, Index, Indexer};
use super::leak::{Answer, Leak, LeakLocation};
use crate::grade::OpenCase;
use crate::lab::TestEnvironment;
use crate::project::Project;
use crate::record::{Digest, TaskKind, Test};
use crate::store::Cache;
use crate::text::some_of;
use crate::toolchain::{BASE, RUNTIME};
use crate::tree::{Tree, file_name, folder_of, folders_of};

const HASH_FILTER_SLOTS: usize = 1 << 20;
/// In how many unrelated files some code has to be, to count as an idiom.
const MIN_FILES_OF_IDIOM: usize = 3;

/// The leaks that concern each task of a case.
pub type LeaksByTask = BTreeMap<TaskKind, Vec<Leak>>;

/// A Bloom filter with one hash function. It rules out most of an index at once, and never a hash that it was given.
struct HashFilter {
    slots: Vec<bool>,
}

impl HashFilter {
    fn of(fingerprints: &[Fingerprint]) -> Self {
        let mut slots = vec![false; HASH_FILTER_SLOTS];
        for hash in fingerprints.iter().flat_map(Fingerprint::hashes) {
            slots[hash as usize % HASH_FILTER_SLOTS] = true;
        }
        Self { slots }
    }

    /// The hashes of a document that some fingerprint may have.
    fn hits_in(&self, hashes: &[u32]) -> Vec<Hit> {
        // No iterators here, since this loop passes over whole runtimes and the tests' build is not optimised.
        let slots = &self.slots[..];
        let mut hits = Vec::new();
        let mut position = 0;
        while position < hashes.len() {
            if slots[hashes[position] as usize % HASH_FILTER_SLOTS] {
                hits.push(Hit { position, hash: hashes[position] });
            }
            position += 1;
        }
        hits
    }
}

/// A search for the secrets of one case, which can be run on statements, trees and sandboxes.
pub struct LeakSweep {
    indexer: Indexer,
    fingerprints: Vec<Fingerprint>,
    filter: HashFilter,
    /// Warnings about what the sweep could not look for, or look in.
    pub blind_spots: Vec<String>,
}

impl LeakSweep {
    /// Prepares to look for the fix that `reference` has, the code that `masked` lacks, and the `security` tests.
    pub fn new(project: &Project, reference: &Tree, masked: Option<&Tree>, security: &[Test]) -> Self {
        let indexer = Indexer::new(project.language);
        let all = answers::fingerprints(project, &indexer, reference, masked, security);
        let (fingerprints, indistinct): (Vec<_>, Vec<_>) = all.into_iter().partition(Fingerprint::is_distinctive);

        let mut blind_spots = Vec::new();
        for (answer, what) in [(Answer::MaskedCode, "the masked code"), (Answer::Fix, "the fix")] {
            let is_of_answer = |fingerprint: &Fingerprint| fingerprint.answer == answer;
            if indistinct.iter().any(is_of_answer) && !fingerprints.iter().any(is_of_answer) {
                blind_spots.push(format!(
                    "{what} is too short, or too like the code around it, for the leak sweep to know a copy"
                ));
            }
        }
        let filter = HashFilter::of(&fingerprints);
        Self { indexer, fingerprints, filter, blind_spots }
    }

    /// Prepares to look for all the secrets of a case.
    pub fn of(case: &OpenCase) -> Self {
        let security: Vec<Test> = case.files.case.exam.security().cloned().collect();
        let mut sweep = Self::new(&case.project, &case.reference, case.masked.as_ref(), &security);
        let has_imported_mask =
            case.files.case.tasks.iter().any(|task| task.kind == TaskKind::Implement && task.imported_id.is_some());
        if has_imported_mask {
            sweep.keep_only_masked_code_of_the_fix(&case.project, &case.reference);
        }
        sweep
    }

    /// Another benchmark's mask takes out much besides the flaw, and we cannot widen it to the copies of that. They may
    /// help a solver with the feature, as they do in that benchmark, but they show nothing of the flaw.
    fn keep_only_masked_code_of_the_fix(&mut self, project: &Project, reference: &Tree) {
        let changed = answers::labels_of_changed_definitions(project, reference);
        let count_before = self.fingerprints.len();
        self.fingerprints
            .retain(|fingerprint| fingerprint.answer != Answer::MaskedCode || changed.contains(&fingerprint.label));
        if self.fingerprints.len() < count_before {
            let warning = "of an imported mask, the leak sweep looks only for the definitions that the fix changes";
            self.blind_spots.push(warning.to_owned());
        }
    }

    /// Searches a whole case. Returns every leak that concerns one of its tasks, and the sweep's blind spots.
    pub fn search_case(case: &OpenCase) -> Result<(LeaksByTask, Vec<String>)> {
        let mut sweep = LeakSweep::of(case);
        let in_sandbox = sweep.search_sandbox(&case.environment)?;
        let mut leaks_by_task = LeaksByTask::new();
        for (&kind, statement) in &case.files.statements {
            let mut leaks = sweep.search_statement(statement);
            let start = case.start(kind);
            leaks.extend(sweep.search_tree(&case.environment.build_output(start)?.overlaid_with(start)));
            leaks.extend_from_slice(&in_sandbox);
            leaks.retain(|leak| leak.concerns(kind));
            leaks_by_task.insert(kind, leaks);
        }
        sweep.blind_spots.dedup();
        Ok((leaks_by_task, sweep.blind_spots))
    }

    /// Searches a task's statement.
    pub fn search_statement(&mut self, statement: &str) -> Vec<Leak> {
        let mut tree = Tree::default();
        tree.write("the statement", statement);
        self.search(&self.indexer.index_tree(&tree), "", |_| LeakLocation::Statement)
    }

    /// Searches every file of a tree.
    pub fn search_tree(&mut self, tree: &Tree) -> Vec<Leak> {
        self.search(&self.indexer.index_tree(tree), "", LeakLocation::Tree)
    }

    /// Searches all that is mounted in an environment's sandbox, except for the files that are hidden there.
    pub fn search_sandbox(&mut self, environment: &TestEnvironment) -> Result<Vec<Leak>> {
        let image = &environment.image;
        let mut mounts = image.mounts.clone();
        mounts.push((image.base.clone(), BASE.to_owned()));
        let mut leaks = self.search_mounts(&environment.machine.cache, &mounts)?;
        leaks.retain(|leak| match &leak.place {
            LeakLocation::Runtime(path) | LeakLocation::Environment(path) => !image.hidden.contains(path),
            LeakLocation::Statement | LeakLocation::Tree(_) => true,
        });
        Ok(leaks)
    }

    /// Searches entries of the cache. Each comes with the path at which it appears in the sandbox.
    pub fn search_mounts(&mut self, cache: &Cache, mounts: &[(PathBuf, String)]) -> Result<Vec<Leak>> {
        let mut leaks = Vec::new();
        for (entry, mount_point) in mounts {
            let index = self.indexer.index_cache_entry(cache, entry)?;
            let is_runtime = mount_point == RUNTIME || mount_point.ends_with("-runtime");
            let place_of = if is_runtime { LeakLocation::Runtime } else { LeakLocation::Environment };
            leaks.extend(self.search(&index, &format!("{mount_point}/"), place_of));
        }
        Ok(self.without_idioms(leaks))
    }

    /// The files of one mounted entry that hold a copy. The cache keeps them, since every command of a solver asks.
    pub fn files_with_copies(&mut self, cache: &Cache, mount: &(PathBuf, String)) -> Result<Vec<String>> {
        let (entry, mount_point) = mount;
        let release = env!("CARGO_PKG_VERSION");
        let key = Digest::of_value(&(self.indexer.key_of(entry)?, mount_point, &self.fingerprints, release));
        cache.get_or_compute("solves", key, || {
            let mut paths = Vec::new();
            for leak in self.search_mounts(cache, std::slice::from_ref(mount))? {
                if let LeakLocation::Environment(path) = leak.place {
                    paths.push(path);
                }
            }
            Ok(paths)
        })
    }

    /// Short code that turns up in several unrelated files of other packages is an idiom, such as a decorator that
    /// wraps a call. Vendored copies are told from those by their files' name, which they keep.
    pub(super) fn without_idioms(&mut self, mut leaks: Vec<Leak>) -> Vec<Leak> {
        for fingerprint in self.fingerprints.iter().filter(|fingerprint| fingerprint.may_be_an_idiom()) {
            let is_in_unrelated_file = |leak: &Leak| {
                leak.label == fingerprint.label && file_name(&leak.document) != file_name(&fingerprint.path)
            };
            let unrelated = leaks.iter().filter(|leak| is_in_unrelated_file(leak));
            if count_unrelated_files(unrelated.map(|leak| leak.document.as_str())) >= MIN_FILES_OF_IDIOM {
                let label = &fingerprint.label;
                self.blind_spots.push(format!("{label} is written like common code, so look-alikes stay in reach"));
                leaks.retain(|leak| !is_in_unrelated_file(leak));
            }
        }
        leaks
    }

    /// `prefix` goes before each document's name, and `place_of` turns the path of a file into its place.
    fn search(&mut self, index: &Index, prefix: &str, place_of: impl Fn(String) -> LeakLocation) -> Vec<Leak> {
        let mut leaks = Vec::new();
        let mut closed_archives = Vec::new();
        for (document, hashes) in index.documents() {
            let name = format!("{prefix}{}", document.name);
            if document.form == Form::Closed {
                closed_archives.push(name);
                continue;
            }
            let hits = self.filter.hits_in(hashes);
            if hits.is_empty() {
                continue;
            }
            let outermost_file = name.split(ARCHIVE_SEPARATOR).next().unwrap_or(&name);
            for fingerprint in &self.fingerprints {
                let is_ruled_out = document.form == Form::Compiled
                    && !self.indexer.language.may_be_compiled_from(&name, &fingerprint.path);
                if !is_ruled_out && fingerprint.matches(document.form, &hits) {
                    leaks.push(Leak {
                        place: place_of(outermost_file.to_owned()),
                        answer: fingerprint.answer,
                        label: fingerprint.label.clone(),
                        document: name.clone(),
                    });
                }
            }
        }
        // One copy can match a masked definition both as it was and as it was fixed.
        leaks.dedup_by_key(|leak| leak.to_string());
        if !closed_archives.is_empty() {
            self.blind_spots.push(format!("the leak sweep could not look inside {}", some_of(closed_archives, 3)));
        }
        leaks
    }
}

/// How many of these documents have neither a name nor a folder in common. One package may hold a copy in many forms:
/// as source, as bytecode in a folder beneath, and in its manual.
fn count_unrelated_files<'a>(documents: impl Iterator<Item = &'a str>) -> usize {
    let paths: Vec<&str> = documents.filter_map(|document| document.split(ARCHIVE_SEPARATOR).next()).collect();
    let stems: BTreeSet<&str> = paths.iter().filter_map(|path| file_name(path).split('.').next()).collect();
    let folders: BTreeSet<&str> = paths.iter().map(|path| folder_of(path)).collect();
    let outermost = folders.iter().filter(|folder| !folders_of(folder).any(|outer| folders.contains(outer)));
    stems.len().min(outermost.count())
}
