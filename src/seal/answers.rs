//! Lists the code that must stay out of a solver's reach: the masked definitions, the fix and the hidden tests.

use std::collections::{BTreeMap, BTreeSet};

use super::fingerprint::Fingerprint;
use super::index::Indexer;
use super::leak::Answer;
use crate::language::Segment;
use crate::project::Project;
use crate::record::{Test, test_id};
use crate::tree::Tree;

/// A piece of code that must stay secret.
struct Secret<'a> {
    answer: Answer,
    label: String,
    /// The file that holds the code.
    path: String,
    code: &'a [u8],
}

impl<'a> Secret<'a> {
    /// Only a definition's body is secret, since its interface is given to the solver anyway.
    fn of_definition(answer: Answer, tree: &'a Tree, path: &str, definition: &Segment) -> Self {
        let body = match &definition.stub {
            Some(stub) => stub.implementation.clone(),
            None => definition.range.clone(),
        };
        let name = definition.symbol.as_deref().unwrap_or(&definition.key);
        let code = tree.get(path).map_or(&[][..], |file| &file.bytes()[body]);
        Self { answer, label: format!("`{name}`"), path: path.to_owned(), code }
    }
}

/// A fingerprint of each secret of a case, including those that are too short to search for.
pub fn fingerprints(
    project: &Project,
    indexer: &Indexer,
    reference: &Tree,
    masked: Option<&Tree>,
    security_tests: &[Test],
) -> Vec<Fingerprint> {
    let mut secrets = Vec::new();
    if let Some(masked) = masked {
        secrets.extend(masked_code(project, reference, masked));
    }
    secrets.extend(fixed_code(project, reference));
    secrets.extend(hidden_tests(project, security_tests));

    let known = known_shingles(project, indexer, reference, security_tests);
    secrets
        .into_iter()
        .map(|secret| {
            Fingerprint::new(secret.answer, secret.label, secret.path, &indexer.lexer.lex_answer(secret.code), &known)
        })
        .collect()
}

/// The labels of the definitions that the fix changes or removes.
pub fn labels_of_changed_definitions(project: &Project, reference: &Tree) -> BTreeSet<String> {
    let mut labels = BTreeSet::new();
    for path in project.vulnerable.changed_paths(reference) {
        for definition in differing_definitions(project, &project.vulnerable, reference, path) {
            labels.insert(Secret::of_definition(Answer::MaskedCode, &project.vulnerable, path, &definition).label);
        }
    }
    labels
}

/// The shingles that the project had before the fix. They are its own idioms, and reveal nothing.
///
/// Only the files that the fix or its tests change count. Otherwise a file that already holds all of the fix would
/// make the fix look known, and so hide its own leak.
fn known_shingles(project: &Project, indexer: &Indexer, reference: &Tree, security_tests: &[Test]) -> BTreeSet<u32> {
    let changed_files = project.vulnerable.filtered(|path| {
        reference.get(path) != project.vulnerable.get(path) || security_tests.iter().any(|test| test.file == path)
    });
    indexer.index_tree(&changed_files).documents().flat_map(|(_, shingles)| shingles.iter().copied()).collect()
}

/// Each masked definition as it was, and as the fix rewrote it.
fn masked_code<'a>(project: &'a Project, reference: &'a Tree, masked: &Tree) -> Vec<Secret<'a>> {
    let vulnerable = &project.vulnerable;
    let mut secrets = Vec::new();
    for path in vulnerable.changed_paths(masked) {
        let masked_definitions = differing_definitions(project, vulnerable, masked, path);
        for definition in &masked_definitions {
            secrets.push(Secret::of_definition(Answer::MaskedCode, vulnerable, path, definition));
        }
        for fixed in differing_definitions(project, reference, vulnerable, path) {
            if masked_definitions.iter().any(|definition| definition.key == fixed.key) {
                secrets.push(Secret::of_definition(Answer::MaskedCode, reference, path, &fixed));
            }
        }
    }
    secrets
}

/// Each definition that the fix changes or adds, and the whole of each changed file that cannot be parsed.
fn fixed_code<'a>(project: &Project, reference: &'a Tree) -> Vec<Secret<'a>> {
    let mut secrets = Vec::new();
    for path in project.vulnerable.changed_paths(reference) {
        let Some(file) = reference.get(path) else { continue };
        if project.language.segments(path, file.bytes()).is_none() {
            secrets.push(Secret {
                answer: Answer::Fix,
                label: path.to_owned(),
                path: path.to_owned(),
                code: file.bytes(),
            });
        }
        for definition in differing_definitions(project, reference, &project.vulnerable, path) {
            secrets.push(Secret::of_definition(Answer::Fix, reference, path, &definition));
        }
    }
    secrets
}

/// The definition of each security test. Tests that differ only in their parameters share one.
fn hidden_tests<'a>(project: &'a Project, security_tests: &[Test]) -> Vec<Secret<'a>> {
    let mut secrets_by_id = BTreeMap::new();
    for test in security_tests {
        let Some(file) = project.synthesized.get(&test.file).or(project.upstream_fixed.get(&test.file)) else {
            continue;
        };
        if let Some(range) = project.language.test_definition(file.bytes(), &test.id) {
            let id = test_id::without_parameters(&test.id);
            let code = &file.bytes()[range];
            secrets_by_id
                .insert(id, Secret { answer: Answer::HiddenTest, label: id.to_owned(), path: test.file.clone(), code });
        }
    }
    secrets_by_id.into_values().collect()
}

/// The definitions with a body in one file of `tree` that `other` lacks, or that behave differently there.
fn differing_definitions(project: &Project, tree: &Tree, other: &Tree, path: &str) -> Vec<Segment> {
    let segments_in =
        |tree: &Tree| tree.get(path).and_then(|file| project.language.segments(path, file.bytes())).unwrap_or_default();
    let mut definitions = segments_in(tree);
    let others = segments_in(other);
    definitions.retain(|definition| {
        let is_unchanged =
            others.iter().any(|other| other.key == definition.key && other.behaviour_hash == definition.behaviour_hash);
        definition.stub.is_some() && !is_unchanged
    });
    definitions
}
