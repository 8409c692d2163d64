//! Asks the model to repair an environment in which the tests do not run, given the error and the project's documents.

use serde::Deserialize;
use serde_json::{Value, json};

use super::assistant::Assistant;
use crate::error::describe;
use crate::forge::draft::Draft;
use crate::forge::stage::StageError;
use crate::language::{self, Language, is_plain_requirement};
use crate::model::{Checked, schema};
use crate::progress;
use crate::record::{EnvironmentRecipe, RejectionReason};
use crate::source::Fetched;
use crate::text::{pattern, shortened};

const MAX_DOCUMENTS: usize = 14;
const MAX_DOCUMENT_BYTES: usize = 4000;
const MAX_PATH_LIST_BYTES: usize = 3000;
const MAX_ERROR_BYTES: usize = 6000;
const MAX_EVIDENCE_BYTES: usize = 400;

type ForgeResult = Result<Draft, StageError>;

/// The model's answer. An empty field changes nothing.
#[derive(Deserialize)]
struct Repair {
    runtime: String,
    packages: Vec<String>,
    system_packages: Vec<String>,
    build: String,
    test_command: String,
}

impl Repair {
    fn schema() -> Value {
        schema::object([
            ("runtime", schema::text()),
            ("packages", schema::list(schema::text())),
            ("system_packages", schema::list(schema::text())),
            ("build", schema::text()),
            ("test_command", schema::text()),
        ])
    }

    /// The user's environment with this repair added. Whatever the user has set stays.
    fn add_to(self, original: &EnvironmentRecipe) -> Checked<EnvironmentRecipe> {
        // Package clients run outside the sandbox, and the model has read text that strangers wrote.
        for package in self.packages.iter().chain(&self.system_packages) {
            if !is_plain_requirement(package) {
                return Err(format!(
                    "`{package}` is not a package's name and versions; addresses, paths and options are not allowed"
                ));
            }
        }
        if !pattern!(r"^[\d.]*$").is_match(&self.runtime) {
            return Err("`runtime` must be a version number alone".to_owned());
        }
        Ok(EnvironmentRecipe {
            runtime: original.runtime.clone().or(none_if_blank(self.runtime)),
            packages: [original.packages.clone(), self.packages].concat(),
            system_packages: [original.system_packages.clone(), self.system_packages].concat(),
            build: original.build.clone().or(none_if_blank(self.build)),
            test_command: original.test_command.clone().or(none_if_blank(self.test_command)),
            ..original.clone()
        })
    }
}

fn none_if_blank(text: String) -> Option<String> {
    if text.trim().is_empty() { None } else { Some(text) }
}

impl Assistant<'_> {
    /// If `first_result` failed because of the environment, forges again in environments that the model proposes.
    /// Returns `first_result` if no repair is needed, or none works.
    pub(super) fn repair_environment(
        &self,
        fetched: &Fetched,
        first_result: ForgeResult,
        forge: &dyn Fn() -> ForgeResult,
    ) -> ForgeResult {
        let Some(problem) = environment_problem(&first_result) else { return first_result };
        let Some(language) = language::of_fix(&fetched.vulnerable, &fetched.upstream_fixed) else {
            return first_result;
        };
        progress::step("asking the model to repair the environment");
        let original = self.input().recipe.environment;
        let fields = prompt_fields(fetched, language, &problem);
        let check = |repair: Repair| Ok(self.try_repair(repair, &original, forge));
        let why_not = match self.ask("forge-environment.md", &fields, &Repair::schema(), check)? {
            Ok(result) => return result,
            Err(why_not) => why_not,
        };

        self.input.borrow_mut().recipe.environment = original;
        let evidence = format!("the model could not repair the environment: {}", why_not.replace('\n', " "));
        match first_result {
            Err(StageError::Rejected(rejection)) => {
                Err(rejection.with_evidence([shortened(&evidence, MAX_EVIDENCE_BYTES)]).into())
            }
            other => other,
        }
    }

    /// Forges with a repair. The repair is accepted if the environment is no longer the obstacle, even if forging then
    /// fails for another reason.
    fn try_repair(
        &self,
        repair: Repair,
        original: &EnvironmentRecipe,
        forge: &dyn Fn() -> ForgeResult,
    ) -> Checked<ForgeResult> {
        let repaired = repair.add_to(original)?;
        self.input.borrow_mut().recipe.environment = repaired;
        let result = forge();
        let problem = match &result {
            // The user's own input got further than this before, so the mistake is in the repair.
            Err(StageError::BadInput(error)) => Some(describe(error)),
            _ => environment_problem(&result),
        };
        match problem {
            Some(problem) => Err(format!("forging still fails:\n{problem}")),
            None => Ok(result),
        }
    }
}

/// What went wrong, if it is something that another environment might mend.
fn environment_problem(result: &ForgeResult) -> Option<String> {
    let Err(StageError::Rejected(rejection)) = result else { return None };
    let is_about_environment =
        matches!(rejection.reason, RejectionReason::EnvironmentFailed | RejectionReason::TestsDoNotRun);
    if !is_about_environment && !rejection.some_tests_could_not_run {
        return None;
    }
    Some(shortened(&format!("{}\n{}", rejection.detail, rejection.evidence.join("\n")), MAX_ERROR_BYTES))
}

fn prompt_fields(fetched: &Fetched, language: &dyn Language, problem: &str) -> Value {
    let tree = &fetched.upstream_fixed;
    let shallow_paths: Vec<&str> = tree.paths().filter(|path| path.matches('/').count() < 2).collect();
    let mut documents = Vec::new();
    for (path, file) in tree.files().filter(|(path, _)| describes_setup(path)).take(MAX_DOCUMENTS) {
        documents.push(json!({"path": path, "text": shortened(&file.text(), MAX_DOCUMENT_BYTES)}));
    }
    json!({
        "language": language.name(),
        "date": fetched.date,
        "error": problem,
        "paths": shortened(&shallow_paths.join("\n"), MAX_PATH_LIST_BYTES),
        "documents": documents,
        "may_set_command": language.reports_from_own_command(),
    })
}

/// Whether a file is likely to say how to build and test its project: a guide, a manifest, or the settings of CI.
fn describes_setup(path: &str) -> bool {
    let setup_file = pattern!(&format!(
        r"(?i)^(readme|contributing|install|testing|hacking|makefile|\.travis|tests?/readme|\.github/workflows/.*(test|ci)|{})",
        crate::language::any_of(|ecosystem| ecosystem.build_settings_files)
    ));
    setup_file.is_match(path)
}
