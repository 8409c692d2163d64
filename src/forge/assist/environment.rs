//! Repairs an environment in which the tests do not run, from the project's documents and the error.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::{Assistant, ROUNDS};
use crate::error::describe;
use crate::forge::draft::Draft;
use crate::forge::stage::StageError;
use crate::language::{self, is_plain_requirement};
use crate::model::{Checked, schema};
use crate::progress;
use crate::record::{EnvironmentRecipe, Reason};
use crate::source::Fetched;
use crate::text::{pattern, shortened};

const MOST_DOCUMENTS: usize = 14;

/// An empty field leaves things as they are.
#[derive(Deserialize)]
struct Repair {
    runtime: String,
    packages: Vec<String>,
    system_packages: Vec<String>,
    build: String,
    test_command: String,
}

impl Repair {
    fn over(self, given: &EnvironmentRecipe) -> Checked<EnvironmentRecipe> {
        // Package clients run outside the sandbox, and the model has read text that strangers wrote.
        if let Some(odd) =
            self.packages.iter().chain(&self.system_packages).find(|package| !is_plain_requirement(package))
        {
            return Err(format!(
                "`{odd}` is not a package's name and versions; addresses, paths and options are not allowed"
            ));
        }
        if !pattern!(r"^[\d.]*$").is_match(&self.runtime) {
            return Err("`runtime` must be a version number alone".to_owned());
        }
        let unless_given =
            |given: &Option<String>, new: String| given.clone().or(Some(new).filter(|new| !new.trim().is_empty()));
        Ok(EnvironmentRecipe {
            runtime: unless_given(&given.runtime, self.runtime),
            packages: [given.packages.clone(), self.packages].concat(),
            system_packages: [given.system_packages.clone(), self.system_packages].concat(),
            build: unless_given(&given.build, self.build),
            test_command: unless_given(&given.test_command, self.test_command),
            ..given.clone()
        })
    }
}

/// What went wrong, if another environment might mend it.
fn complaint(result: &Result<Draft, StageError>) -> Option<String> {
    let Err(StageError::Rejected(rejection)) = result else { return None };
    let is_about_environment = matches!(rejection.reason, Reason::EnvironmentFailed | Reason::TestsDoNotRun);
    if !is_about_environment && !rejection.some_tests_could_not_run {
        return None;
    }
    Some(shortened(&format!("{}\n{}", rejection.detail, rejection.evidence.join("\n")), 6000))
}

impl Assistant<'_> {
    /// The result of forging in a repaired environment, or else `first` as it is.
    pub(super) fn repair_environment(
        &self,
        fetched: &Fetched,
        first: Result<Draft, StageError>,
        forge: &dyn Fn() -> Result<Draft, StageError>,
    ) -> Result<Draft, StageError> {
        let (Some(error), Some(language)) =
            (complaint(&first), language::of_fix(&fetched.vulnerable, &fetched.upstream_fixed))
        else {
            return first;
        };
        progress::step("asking the model to repair the environment");
        let tells_how = pattern!(
            r"(?i)^(readme|contributing|install|testing|hacking|tox\.ini|noxfile|makefile|setup\.(py|cfg)|pyproject\.toml|package\.json|cargo\.toml|\.travis|[^/]*requirements[^/]*|tests?/(readme|requirements)|\.github/workflows/.*(test|ci))"
        );
        let (tree, given) = (&fetched.upstream_fixed, self.order().recipe.environment);
        let documents = tree.files().filter(|(path, _)| tells_how.is_match(path)).take(MOST_DOCUMENTS);
        let fields = json!({
            "language": language.name(),
            "date": fetched.date,
            "error": error,
            "paths": shortened(&tree.paths().filter(|path| path.matches('/').count() < 2).collect::<Vec<_>>().join("\n"), 3000),
            "documents": documents.map(|(path, file)| json!({"path": path, "text": shortened(&file.text(), 4000)})).collect::<Vec<_>>(),
            "may_set_command": language.hooks_into_commands(),
        });
        let shape = schema::object([
            ("runtime", schema::text()),
            ("packages", schema::list(schema::text())),
            ("system_packages", schema::list(schema::text())),
            ("build", schema::text()),
            ("test_command", schema::text()),
        ]);
        let repaired = self.helper.model.consult(
            &self.brief("forge-environment.md", &fields)?,
            &shape,
            ROUNDS,
            |repair: Repair| {
                self.order.borrow_mut().recipe.environment = match repair.over(&given) {
                    Ok(environment) => environment,
                    Err(why) => return Ok(Err(why)),
                };
                let result = forge();
                let unfit = match &result {
                    Err(StageError::BadInput(error)) => Some(describe(error)),
                    _ => None,
                };
                Ok(complaint(&result)
                    .or(unfit)
                    .map_or(Ok(result), |error| Err(format!("forging still fails:\n{error}"))))
            },
        )?;
        let why = match repaired {
            Ok(result) => return result,
            Err(why) => why,
        };
        self.order.borrow_mut().recipe.environment = given;
        let tried = format!("the model could not repair the environment: {}", why.replace('\n', " "));
        match first {
            Err(StageError::Rejected(rejection)) => Err(rejection.with([shortened(&tried, 400)]).into()),
            other => other,
        }
    }
}
