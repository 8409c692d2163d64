//! Writes what the solver is told, from the templates in `prompts/`.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::installed_fix::InstalledFix;
use super::redact::{Redactor, hints_at_a_flaw, names_an_advisory};
use crate::error::bad_input;
use crate::gate::{Isolated, Mask, Masked};
use crate::prompts::Prompts;
use crate::record::{Advisory, Origin, Test};
use crate::text::{count, some_of};

pub struct Writer<'a> {
    pub installed: &'a InstalledFix<'a>,
    pub isolated: &'a Isolated,
    pub origin: &'a Origin,
    pub visible: &'a [Test],
}

impl Writer<'_> {
    /// Made from the vulnerable tree alone, so it cannot know what the fix does.
    pub fn outline(&self, mask: &Mask, exercising: &[Test]) -> Result<String> {
        let mut by_file: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for test in exercising.iter().filter(|test| !hints_at_a_flaw(&test.id)) {
            let name = test.name();
            let names = by_file.entry(&test.file).or_default();
            names.extend((!names.contains(&name)).then_some(name));
        }
        let tests: Vec<String> = by_file
            .iter()
            .map(|(file, names)| format!("`{file}`, {}: {}", count(names.len(), "test"), some_of(quoted(names), 6)))
            .collect();
        let main = mask.symbols.iter().filter(|masked| !masked.is_helper).map(Masked::symbol);
        let symbols: Vec<Value> = mask.symbols.iter().map(|masked| self.describe(masked, mask)).collect();
        self.render(
            "implement.md",
            json!({"title": some_of(quoted(main), 3), "symbols": symbols, "tests": tests}),
            &by_file.into_keys().collect::<Vec<_>>(),
        )
    }

    fn describe(&self, masked: &Masked, mask: &Mask) -> Value {
        let (code, stub) = (&self.installed.changes.old_code, masked.segment.stub.as_ref().expect("it was masked"));
        let name = masked.segment.name().unwrap_or_default();
        let class = masked.symbol().rsplit('.').nth(1);
        let is_unique = code.definitions().get(name).is_none_or(|found| found.len() == 1);
        let is_masked =
            |path: &str, key: &str| mask.symbols.iter().any(|other| other.path == path && other.segment.key == key);
        // Where several things have the name, only a user in the same class, or one that names the class, is sure to mean this one.
        let users = code.users((&masked.path, &masked.segment)).filter(|(path, user)| {
            let is_near = *path == masked.path && (class.is_none() || user.parent == masked.segment.parent);
            !is_masked(path, &user.key) && (is_unique || is_near || class.is_some_and(|class| user.mentions(class)))
        });
        let users = users.filter_map(|(path, user)| Some(format!("`{}` (`{path}`)", user.symbol.as_ref()?)));
        let paragraphs = stub
            .documentation
            .split("\n\n")
            .filter(|paragraph| !hints_at_a_flaw(paragraph))
            .collect::<Vec<_>>()
            .join("\n\n");
        let interface: Vec<&str> = stub.interface.lines().filter(|line| !names_an_advisory(line)).collect();
        json!({
            "name": masked.symbol(),
            "path": masked.path,
            "fence": "`".repeat(3 + stub.interface.matches("```").count()),
            "interface": interface.join("\n"),
            "documentation": paragraphs.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n"),
            "is_helper": masked.is_helper,
            "users": some_of(users, 6),
        })
    }

    /// Another benchmark's statement stays as its solvers saw it. Any other is followed by how to run the tests.
    pub fn request(&self, request: &str, exercising: &[Test], is_imported: bool) -> Result<String> {
        if names_an_advisory(request) {
            return Err(bad_input(
                "the recipe's request.md names an advisory or a weakness",
                "a feature request must not mention the flaw; describe that in description.md",
            ));
        }
        if is_imported {
            return Ok(format!("{request}\n"));
        }
        let files: std::collections::BTreeSet<&str> =
            exercising.iter().filter(|test| !hints_at_a_flaw(&test.id)).map(|test| test.file.as_str()).collect();
        Ok(format!("{request}\n\n## Tests\n\n{}", self.render("closing.md", json!({}), &Vec::from_iter(files))?))
    }

    /// `None` if nothing describes the flaw, or nothing is left once all that shows the fix is gone.
    pub fn repair(&self, advisory: Option<&Advisory>, description: Option<&str>) -> Result<Option<String>> {
        let mut fixed_versions = advisory.map(|advisory| advisory.fixed_versions.clone()).unwrap_or_default();
        if let Origin::Releases { new, .. } = self.origin {
            fixed_versions.push(new.version.clone());
        }
        let fix_lines = self
            .installed
            .changes
            .of(&self.isolated.fix)
            .map(|change| self.installed.changes.added_text(change))
            .collect::<Vec<_>>()
            .join("\n");
        let hidden_names = self.isolated.security.iter().map(Test::own_name);
        let secrets = hidden_names.filter(|name| name.len() > 8).map(str::to_owned).collect();
        let redactor = Redactor::new(&fixed_versions, &fix_lines, secrets);
        let report = match (description, advisory) {
            (Some(description), _) => redactor.apply(description),
            (None, Some(advisory)) => redactor.apply(&advisory.prose()),
            (None, None) => String::new(),
        };
        let files: std::collections::BTreeSet<&str> = self.visible.iter().map(|test| test.file.as_str()).collect();
        // Naming the test files would say where the flaw is.
        let folders =
            files.iter().map(|file| file.split('/').next().unwrap_or(file)).collect::<std::collections::BTreeSet<_>>();
        let places: Vec<&str> = folders.into_iter().filter(|folder| !folder.contains('.')).collect();
        (!report.is_empty()).then(|| self.render("repair.md", json!({"report": report}), &places)).transpose()
    }

    fn render(&self, template: &str, mut fields: Value, test_files: &[&str]) -> Result<String> {
        let (language, environment, layout, image) = (
            self.installed.project.language,
            &self.installed.environment.locked,
            &self.installed.project.layout,
            &self.installed.environment.image,
        );
        let source = layout.paths.keys().filter(|path| {
            layout.is_source(path)
                && language.refusal(path, layout, image).is_none()
                && self.installed.project.vulnerable.paths().any(|own| own.starts_with(path.as_str()))
        });
        fields["package"] = json!(self.installed.package);
        fields["language"] = json!(language.name());
        fields["build"] = json!(environment.build_command);
        fields["command"] = json!(
            (!self.visible.is_empty()).then(|| language.test_hint(environment, &test_files[..test_files.len().min(4)]))
        );
        fields["source"] = json!(some_of(quoted(source), 6));
        Ok(Prompts::load(None)?.render(template, &fields)? + "\n")
    }
}

fn quoted(names: impl IntoIterator<Item = impl AsRef<str>>) -> impl Iterator<Item = String> {
    names.into_iter().map(|name| format!("`{}`", name.as_ref()))
}
