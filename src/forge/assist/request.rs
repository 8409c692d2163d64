//! Asks the model to write the feature request of an implement task.
//!
//! The model is asked in two roles. The writer sees only the vulnerable code, so it cannot reveal the fix. The reviewer
//! sees the flaw and its fix, and so may answer only with quotations of the writer's own words.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::assistant::Assistant;
use super::feature::Feature;
use crate::analysis::Mask;
use crate::forge::redact::{hints_at_a_flaw, names_an_advisory};
use crate::model::{Checked, schema};
use crate::progress;
use crate::record::Test;
use crate::seal::LeakSweep;
use crate::text::{pattern, shortened, some_of, without_spaces};
use crate::tree::diff;

const MAX_TEST_CODE_BYTES: usize = 20_000;
const MAX_FIX_BYTES: usize = 20_000;
const MAX_FLAW_BYTES: usize = 6000;

/// The writer's answer.
#[derive(Deserialize)]
struct RequestDraft {
    request: String,
}

/// The reviewer's answer. Each item is a quotation from the request.
#[derive(Deserialize)]
struct Objections {
    /// Passages that the fixed code would not satisfy.
    unsatisfied: Vec<String>,
    /// Passages that give away the flaw or its fix.
    revealing: Vec<String>,
}

impl Objections {
    fn schema() -> Value {
        schema::object([("unsatisfied", schema::list(schema::text())), ("revealing", schema::list(schema::text()))])
    }

    /// All the quotations, if each really is from the request. The reviewer's own words must not reach the writer.
    fn checked_quotes(self, request: &str) -> Checked<Vec<String>> {
        let request = without_spaces(request);
        let quotes = [self.unsatisfied, self.revealing].concat();
        for quote in &quotes {
            if !request.contains(&without_spaces(quote)) {
                return Err(format!("quote the request word for word; it does not say: {quote}"));
            }
        }
        Ok(quotes)
    }
}

impl Assistant<'_> {
    /// Adds a request to the input, if the model can write one that passes our checks and the reviewer's.
    /// `exercising` are the tests that run the masked code.
    pub fn write_request(&self, feature: Feature, mask: &Mask, exercising: &[Test]) -> Result<()> {
        progress::step("asking the model for a feature request");
        let fields = json!({
            "package": feature.installed.package,
            "masked": feature.definition_fields(&mask.symbols),
            "tests": shortened(&test_code(feature, exercising), MAX_TEST_CODE_BYTES),
        });
        let answer_schema = schema::object([("request", schema::text())]);
        let check = |draft: RequestDraft| self.check_request(&draft.request, feature, mask);
        match self.ask("forge-request.md", &fields, &answer_schema, check)? {
            Ok(request) => {
                let mut input = self.input.borrow_mut();
                input.request = Some(request);
                input.recipe.request_author = Some(self.config.model.settings.name.clone());
            }
            Err(why_not) => self
                .warn(format!("the statement is an outline, since no request of the model's was accepted: {why_not}")),
        }
        Ok(())
    }

    fn check_request(&self, draft: &str, feature: Feature, mask: &Mask) -> Result<Checked<String>> {
        let request = draft.replace("\r\n", "\n").trim().to_owned();
        if let Some(problem) = problem_in_request(&request, feature, mask) {
            return Ok(Err(problem));
        }
        if let Some(objection) = self.review_request(&request, feature, mask)? {
            return Ok(Err(objection));
        }
        Ok(Ok(request))
    }

    /// Asks the reviewer about a request. Returns what to tell the writer, if the request has to change.
    fn review_request(&self, request: &str, feature: Feature, mask: &Mask) -> Result<Option<String>> {
        let fix = diff::between(&feature.installed.project.vulnerable, &feature.isolated.reference);
        let flaw = self.input().flaw_description().map(|account| shortened(&account.prose(), MAX_FLAW_BYTES));
        let fields = json!({
            "request": request,
            "masked": feature.definition_fields(&mask.symbols),
            "fix": shortened(&fix, MAX_FIX_BYTES),
            "flaw": flaw,
        });
        let check = |objections: Objections| Ok(objections.checked_quotes(request));
        let Ok(quotes) = self.ask("forge-verify-request.md", &fields, &Objections::schema(), check)? else {
            // The reason may hold the reviewer's own words, so it is not passed on.
            return Ok(Some("it could not be reviewed".to_owned()));
        };
        if quotes.is_empty() {
            return Ok(None);
        }
        let list = quotes.join("\n- ");
        Ok(Some(format!("a reviewer asks you to leave these out, or to say less in their place:\n- {list}")))
    }
}

/// The code of the tests in the vulnerable tree, each once, without the tests whose ids hint at the flaw.
fn test_code(feature: Feature, tests: &[Test]) -> String {
    let project = &feature.installed.project;
    let mut definitions: Vec<String> = Vec::new();
    for test in tests.iter().filter(|test| !hints_at_a_flaw(&test.id)) {
        let bytes = project.vulnerable.get(&test.file).map(|file| file.bytes()).unwrap_or_default();
        let Some(range) = project.language.test_definition(bytes, &test.id) else { continue };
        let code = String::from_utf8_lossy(&bytes[range]).into_owned();
        if !definitions.contains(&code) {
            definitions.push(code);
        }
    }
    definitions.join("\n")
}

/// The first problem that can be found in a request without asking a model.
fn problem_in_request(request: &str, feature: Feature, mask: &Mask) -> Option<String> {
    let revealing = revealing_words(request, feature, mask);
    if names_an_advisory(request) || !revealing.is_empty() {
        return Some(format!("say nothing of security or of advisories, and do without: {}", some_of(revealing, 5)));
    }
    let main_names = mask.symbols.iter().filter(|masked| !masked.is_helper).filter_map(|masked| masked.segment.name());
    let missing: Vec<&str> = main_names.filter(|name| !request.contains(name)).collect();
    if !missing.is_empty() {
        return Some(format!("it has to name each thing that is to be written, and lacks: {}", some_of(missing, 10)));
    }
    let isolated = feature.isolated;
    let mut sweep =
        LeakSweep::new(&feature.installed.project, &isolated.reference, Some(&mask.tree), &isolated.security);
    if !sweep.search_statement(request).is_empty() {
        return Some("it quotes the implementation; describe behaviour in words".to_owned());
    }
    None
}

/// The words of a request that hint at the flaw, or that are names which only the fix introduces.
fn revealing_words<'r>(request: &'r str, feature: Feature, mask: &Mask) -> Vec<&'r str> {
    // The request has to name the masked code, even if that is called `check_traversal`.
    let masked_names: String =
        mask.symbols.iter().map(|masked| format!("{} {} ", masked.path, masked.symbol())).collect();
    let names_from_the_fix = feature.installed.changes.new_names_of(&feature.isolated.fix);
    // An ordinary word may be a name in the fix by chance, so only snake_case and camelCase words count.
    let identifier = pattern!("_|[a-z][A-Z]");

    let mut revealing = Vec::new();
    for word in pattern!(r"\w+").find_iter(request).map(|word| word.as_str()) {
        let is_security_word = hints_at_a_flaw(word) && !masked_names.contains(word);
        let is_name_from_the_fix = names_from_the_fix.contains(word) && identifier.is_match(word);
        if is_security_word || is_name_from_the_fix {
            revealing.push(word);
        }
    }
    revealing
}
