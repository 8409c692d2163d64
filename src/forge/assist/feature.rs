//! Widens a mask to a whole feature, and writes the request for it. The writer sees only the vulnerable code, so it
//! cannot tell what it does not know; the verifier sees the flaw and its fix, and may only point at the writer's words.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Assistant, ROUNDS};
use crate::forge::installed_fix::InstalledFix;
use crate::forge::redact::{hints_at_a_flaw, names_an_advisory};
use crate::forge::stages::mask::build_mask;
use crate::gate::{Isolated, Mask, Masked};
use crate::language::Segment;
use crate::model::{Checked, schema};
use crate::progress;
use crate::record::Test;
use crate::seal::Sweep;
use crate::text::{pattern, shortened, some_of, without_spaces};
use crate::tree::{Tree, diff};

/// The paper's bound on a fix serves for what a mask may add.
const MOST_ADDED_LINES: usize = 500;
const SHOWN_BYTES: usize = 40_000;

#[derive(Clone, Copy)]
pub struct Feature<'a> {
    pub installed: &'a InstalledFix<'a>,
    pub isolated: &'a Isolated,
}

#[derive(Deserialize)]
struct Symbols {
    symbols: Vec<String>,
}

#[derive(Deserialize)]
struct Draft {
    request: String,
}

#[derive(Deserialize)]
struct Objections {
    unsatisfied: Vec<String>,
    revealing: Vec<String>,
}

impl Feature<'_> {
    fn code_of(tree: &Tree, path: &str, segment: &Segment) -> String {
        tree.get(path)
            .map(|file| String::from_utf8_lossy(&file.bytes()[segment.range.clone()]).trim_matches('\n').to_owned())
            .unwrap_or_default()
    }

    fn shown(&self, masked: &[&Masked]) -> Vec<Value> {
        let room = SHOWN_BYTES / masked.len().max(1);
        let shown = |masked: &&Masked| {
            let code =
                shortened(&Self::code_of(&self.installed.project.vulnerable, &masked.path, &masked.segment), room);
            json!({"name": masked.symbol(), "path": masked.path, "code": code, "is_helper": masked.is_helper})
        };
        masked.iter().map(shown).collect()
    }
}

impl Assistant<'_> {
    /// The mask, with whatever else the model takes to be the same feature.
    pub fn widen(&self, feature: Feature, mask: Mask) -> Result<Mask> {
        let Feature { installed, isolated } = feature;
        let InstalledFix { project, changes, package, .. } = installed;
        let order = self.order();
        let is_masked = |path: &str, segment: &Segment| {
            mask.symbols.iter().any(|own| own.path == path && own.segment.key == segment.key)
        };
        let is_near = |path: &str, segment: &Segment| {
            mask.symbols
                .iter()
                .any(|own| own.path == path || own.segment.name().is_some_and(|name| segment.mentions(name)))
        };
        let near = changes
            .old_code
            .segments()
            .filter(|(path, segment)| segment.stub.is_some() && !is_masked(path, segment) && is_near(path, segment));
        let near: Vec<Masked> = near
            .take(60)
            .map(|(path, segment)| Masked { path: path.to_owned(), segment: segment.clone(), is_helper: false })
            .collect();
        // A request that the user wrote is for the mask as it is.
        if self.has_widened.replace(true) || near.is_empty() || order.request.is_some() || !order.recipe.mask.is_empty()
        {
            return Ok(mask);
        }
        progress::step("asking the model what else belongs to the feature");
        let core = feature.shown(&mask.symbols.iter().collect::<Vec<_>>());
        let fields =
            json!({"package": package, "masked": core, "candidates": feature.shown(&near.iter().collect::<Vec<_>>())});
        let shape = schema::object([("symbols", schema::list(schema::text()))]);
        let answer = self.helper.model.consult(
            &self.brief("forge-mask.md", &fields)?,
            &shape,
            ROUNDS,
            |Symbols { symbols }| {
                if symbols.is_empty() {
                    return Ok(Ok(None));
                }
                if let Some(unknown) =
                    symbols.iter().find(|symbol| near.iter().all(|candidate| candidate.symbol() != *symbol))
                {
                    return Ok(Err(format!("`{unknown}` is not among the candidates")));
                }
                let exact = near.iter().filter(|candidate| symbols.iter().any(|symbol| symbol == candidate.symbol()));
                let names: Vec<String> =
                    exact.map(|candidate| format!("{}: {}", candidate.path, candidate.symbol())).collect();
                let wider =
                    match build_mask(installed, isolated, &[order.recipe.symbols.clone(), names.clone()].concat())? {
                        Ok(wider) => wider,
                        Err(why) => return Ok(Err(why)),
                    };
                let added: Vec<&Masked> =
                    wider.symbols.iter().filter(|masked| !is_masked(&masked.path, &masked.segment)).collect();
                if added
                    .iter()
                    .map(|masked| Feature::code_of(&project.vulnerable, &masked.path, &masked.segment).lines().count())
                    .sum::<usize>()
                    > MOST_ADDED_LINES
                {
                    return Ok(Err(format!("that is over {MOST_ADDED_LINES} more lines; choose fewer")));
                }
                let brief = self.brief(
                    "forge-verify-mask.md",
                    &json!({"package": package, "masked": core, "added": feature.shown(&added)}),
                )?;
                let unrelated =
                    self.helper.model.consult(&brief, &shape, ROUNDS, |Symbols { symbols }| Ok(Ok(symbols)))?;
                Ok(unrelated.and_then(|unrelated| match unrelated.is_empty() {
                    true => Ok(Some((names, wider))),
                    false => Err(format!("a reviewer finds these unrelated to the feature: {}", unrelated.join(", "))),
                }))
            },
        )?;
        match answer {
            Ok(Some((names, wider))) => {
                self.order.borrow_mut().recipe.mask = names;
                return Ok(wider);
            }
            Ok(None) => {}
            Err(why) => self.warn(format!("the model did not widen the mask: {why}")),
        }
        Ok(mask)
    }

    /// Adds a request to the order, if the model can write one that passes our checks and the verifier's.
    pub fn write_request(&self, feature: Feature, mask: &Mask, exercising: &[Test]) -> Result<()> {
        progress::step("asking the model for a feature request");
        let (project, masked) = (&feature.installed.project, feature.shown(&mask.symbols.iter().collect::<Vec<_>>()));
        let mut tests: Vec<String> = Vec::new();
        for test in exercising.iter().filter(|test| !hints_at_a_flaw(&test.id)) {
            let bytes = project.vulnerable.get(&test.file).map_or(&[][..], |file| file.bytes());
            let code = project
                .language
                .test_definition(bytes, &test.id)
                .map(|range| String::from_utf8_lossy(&bytes[range]).into_owned());
            tests.extend(code.filter(|code| !tests.contains(code)));
        }
        let fields = json!({"package": feature.installed.package, "masked": masked, "tests": shortened(&tests.join("\n"), SHOWN_BYTES / 2)});
        let shape = schema::object([("request", schema::text())]);
        let answer = self.helper.model.consult(
            &self.brief("forge-request.md", &fields)?,
            &shape,
            ROUNDS,
            |Draft { request }| {
                let request = request.replace("\r\n", "\n").trim().to_owned();
                Ok(match fault_in(&request, feature, mask) {
                    Some(fault) => Err(fault),
                    None => self.verify(&request, feature, &masked)?.map(|()| request),
                })
            },
        )?;
        let request = answer
            .map_err(|why| {
                self.warn(format!("the statement is an outline, since no request of the model's was accepted: {why}"))
            })
            .ok();
        let mut order = self.order.borrow_mut();
        if request.is_some() {
            (order.request, order.recipe.request_author) =
                (request.clone(), Some(self.helper.model.settings.name.clone()));
        }
        Ok(())
    }

    fn verify(&self, request: &str, feature: Feature, masked: &[Value]) -> Result<Checked<()>> {
        let fields = json!({
            "request": request,
            "masked": masked,
            "fix": shortened(&diff::between(&feature.installed.project.vulnerable, &feature.isolated.reference), SHOWN_BYTES / 2),
            "flaw": self.order().account().map(|account| shortened(&account.prose(), 6000)),
        });
        let shape = schema::object([
            ("unsatisfied", schema::list(schema::text())),
            ("revealing", schema::list(schema::text())),
        ]);
        let objections = self.helper.model.consult(
            &self.brief("forge-verify-request.md", &fields)?,
            &shape,
            ROUNDS,
            |objections: Objections| {
                let stray = objections
                    .unsatisfied
                    .iter()
                    .chain(&objections.revealing)
                    .find(|quote| !without_spaces(request).contains(&without_spaces(quote)))
                    .cloned();
                Ok(stray.map_or(Ok(objections), |stray| {
                    Err(format!("quote the request word for word; it does not say: {stray}"))
                }))
            },
        )?;
        Ok(objections.map_err(|_| "it could not be reviewed".to_owned()).and_then(
            |Objections { unsatisfied, revealing }| {
                let quotes: String = unsatisfied.iter().chain(&revealing).map(|quote| format!("\n- {quote}")).collect();
                if quotes.is_empty() {
                    Ok(())
                } else {
                    Err(format!("a reviewer asks you to leave these out, or to say less in their place:{quotes}"))
                }
            },
        ))
    }
}

/// What can be found wrong with a request without a model.
fn fault_in(request: &str, Feature { installed, isolated }: Feature, mask: &Mask) -> Option<String> {
    let InstalledFix { project, changes, .. } = installed;
    let own: String = mask.symbols.iter().map(|masked| format!("{} {} ", masked.path, masked.symbol())).collect();
    let words = pattern!(r"\w+").find_iter(request).map(|word| word.as_str());
    // An ordinary word may be a name in the fix by chance.
    let new_names = changes.new_names_of(&isolated.fix);
    let is_telling = |word: &&str| {
        (hints_at_a_flaw(word) && !own.contains(word))
            || (new_names.contains(*word) && pattern!("_|[a-z][A-Z]").is_match(word))
    };
    let telling: Vec<&str> = words.filter(is_telling).collect();
    let unnamed = mask.symbols.iter().filter(|masked| !masked.is_helper).filter_map(|masked| masked.segment.name());
    let unnamed: Vec<&str> = unnamed.filter(|name| !request.contains(name)).collect();
    if names_an_advisory(request) || !telling.is_empty() {
        Some(format!("say nothing of security or of advisories, and do without: {}", some_of(telling, 5)))
    } else if !unnamed.is_empty() {
        Some(format!("it has to name each thing that is to be written, and lacks: {}", some_of(unnamed, 10)))
    } else {
        let copies = Sweep::new(project, &isolated.reference, Some(&mask.tree), &isolated.security).statement(request);
        (!copies.is_empty()).then(|| "it quotes the implementation; describe behaviour in words".to_owned())
    }
}
