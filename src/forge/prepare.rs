//! Finds an environment in which a fix's tests run.

use anyhow::Result;

use super::assist::Assistant;
use super::filter;
use crate::error::bad_input;
use crate::gate::{Changes, Flips};
use crate::lab::{TestEnvironment, TestRun as Report};
use crate::language::{self, EnvironmentPlan, Language, Subject, with_tests_of};
use crate::machine::Machine;
use crate::progress;
use crate::record::{Case, Environment, EnvironmentRecipe, Layout, Origin, PathClass, Reason, Rejection};
use crate::source::Fetched;
use crate::source::recipe::Order;
use crate::store::Gym;
use crate::text::pattern;
use crate::tree::{Tree, file_name};

pub struct Rig<'a> {
    pub project: crate::project::Project,
    pub lab: TestEnvironment<'a>,
}

impl std::ops::Deref for Rig<'_> {
    type Target = crate::project::Project;
    fn deref(&self) -> &Self::Target {
        &self.project
    }
}

pub struct Prepared<'a> {
    pub project: EnvironmentPlan,
    pub rig: Rig<'a>,
    pub changes: Changes,
    pub on_fixed: Report,
    pub may_change_runtime: bool,
}

pub struct Preparer<'a> {
    machine: &'a Machine,
    order: &'a Order,
    fetched: &'a Fetched,
    language: &'static dyn Language,
    assistant: Option<&'a Assistant<'a>>,
    /// A synthesized suite is there or is to come, so upstream's tests may be of no use.
    pub expects_a_suite: bool,
}

impl<'a> Preparer<'a> {
    pub fn new(
        machine: &'a Machine,
        order: &'a Order,
        fetched: &'a Fetched,
        assistant: Option<&'a Assistant<'a>>,
    ) -> Result<Self> {
        let language = language::of_fix(&fetched.vulnerable, &fetched.upstream_fixed).ok_or_else(|| {
            let detail = "the fixed tree is not a project in a language that we support";
            Rejection::new(Reason::UnsupportedLanguage, detail, "the README lists the languages")
        })?;
        filter::by_origin(&order.background.filters, language.name(), fetched.date)?;
        if let (Some(base), Origin::Commit { parent, .. }) = (&order.background.base, &fetched.origin)
            && !parent.starts_with(base)
        {
            let detail = format!("the instance starts from {base:.12}, but the fix was made on {parent:.12}");
            return Err(
                Rejection::new(Reason::NotTheFix, detail, "correct its `base_commit` or its `fix_commit`").into()
            );
        }
        let recipe = &order.recipe.environment;
        if recipe.test_command.is_some() && recipe.report.is_none() && !language.hooks_into_commands() {
            let hint = "have it write to $TEST_REPORT, and set `report` to \"junit\" or \"tap\"";
            return Err(bad_input("nothing says how the recipe's `test_command` reports", hint));
        }
        Ok(Self {
            machine,
            order,
            fetched,
            language,
            assistant,
            expects_a_suite: !order.suite.is_empty() && order.recipe.tests.is_empty(),
        })
    }

    /// Builds an environment, adding what the tests turn out to need until they ask for nothing more.
    pub fn planned(&self, recipe: &EnvironmentRecipe) -> Result<Prepared<'a>> {
        const MOST_PLANS: usize = 5;
        let Fetched { vulnerable, upstream_fixed, date, .. } = self.fetched;
        let subject = Subject { vulnerable, upstream_fixed, date: *date, recipe };
        let (mut undeclared, mut plans) = (Vec::new(), 0);
        loop {
            progress::step(format!("working out the environment of {date}"));
            let prepared = self.tried(self.language.plan(self.machine, &subject, &undeclared)?)?;
            let mut lacking = self.language.undeclared(&prepared.project, &prepared.on_fixed.error_messages());
            lacking.retain(|name| !undeclared.contains(name));
            plans += 1;
            if lacking.is_empty() || plans == MOST_PLANS {
                return Ok(Prepared { may_change_runtime: recipe.runtime.is_none(), ..prepared });
            }
            progress::step(format!("the tests also need {}", lacking.join(", ")));
            undeclared.extend(lacking);
        }
    }

    /// With the environment of the gym's case of the same project that is nearest in time, if there is one.
    pub fn borrowed(&self, gym: &Gym) -> Result<Option<Prepared<'a>>> {
        let is_kin = |case: &Case| {
            let is_same_origin = match (&case.origin, &self.fetched.origin) {
                (Origin::Commit { repository: one, .. }, Origin::Commit { repository: other, .. }) => one == other,
                (_, Origin::Releases { package, .. }) => case.package == *package,
                _ => false,
            };
            let is_same_home = case.repository.is_some() && case.repository == self.order.background.repository;
            case.language == self.language.name() && (is_same_origin || is_same_home)
        };
        let days_apart = |case: &Case| case.fixed_on.map_or(i32::MAX, |day| (day - self.fetched.date).get_days().abs());
        let Some(Case { name, package, mut layout, .. }) = gym.readable_cases()?.filter(is_kin).min_by_key(days_apart)
        else {
            return Ok(None);
        };
        progress::step(format!("trying the environment of {name}"));
        let environment = Environment { hidden: Vec::new(), ..gym.case_files(&name)?.environment };
        // The layout lists single files, and knows nothing of tests that only these trees have.
        for (path, file) in self.fetched.vulnerable.files().chain(self.fetched.upstream_fixed.files()) {
            if !layout.is_test(path)
                && !self.language.embeds_tests()
                && self.language.is_test_file(path, file.bytes())
                && path.contains("test")
            {
                layout.paths.insert(path.to_owned(), PathClass::Test);
            }
        }
        let warnings = vec![format!("its own environment did not work, so it has that of {name}")];
        self.tried(EnvironmentPlan { package, layout, environment, warnings }).map(Some)
    }

    /// Data that arrives among the source for a test to read would make that test fail for every other solution.
    fn mark_test_data(&self, layout: &mut Layout) {
        let (language, Fetched { vulnerable, upstream_fixed: fixed, .. }) = (self.language, self.fetched);
        let is_new_data = |path: &&str| layout.is_source(path) && !language.is_code(path) && !vulnerable.has(path);
        let data: Vec<&str> = fixed.paths().filter(is_new_data).collect();
        if data.is_empty() {
            return;
        }
        let code = fixed.filtered(|path| language.is_code(path));
        let source = with_tests_of(language, layout, code.filtered(|path| layout.is_source(path)), &Tree::default());
        let mentions = |tree: &Tree, name: &str| tree.files().any(|(_, file)| file.text().contains(name));
        let is_usual = pattern!(r"(^|/)(fixtures?|test[_-]?data|snapshots)/");
        for path in data {
            if !mentions(&source, file_name(path)) && (is_usual.is_match(path) || mentions(&code, file_name(path))) {
                layout.paths.insert(path.to_owned(), PathClass::Test);
            }
        }
    }

    fn tried(&self, mut project: EnvironmentPlan) -> Result<Prepared<'a>> {
        let Fetched { vulnerable, upstream_fixed, origin, .. } = self.fetched;
        let filters = &self.order.background.filters;
        filter::by_runtime(filters, self.language.name(), &project.environment.runtime_version)?;
        self.mark_test_data(&mut project.layout);
        let classified =
            self.assistant.map(|assistant| assistant.classify(self.fetched, &project.layout)).transpose()?;
        for (path, class) in classified.as_ref().unwrap_or(&self.order.recipe.paths) {
            let is_within = |own: &str| {
                own.strip_prefix(path.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            };
            if !vulnerable.paths().chain(upstream_fixed.paths()).any(is_within) {
                return Err(bad_input(
                    format!("the recipe's `paths` has `{path}`, which neither tree has"),
                    "write a file or folder from the tree's root, with no slash at either end",
                ));
            }
            project.layout.paths.retain(|own, _| !is_within(own));
            project.layout.paths.insert(path.clone(), *class);
        }
        let changes = Changes::between(self.language, &project.layout, vulnerable, upstream_fixed);
        if matches!(origin, Origin::Commit { .. }) {
            filter::by_size(filters, vulnerable, &changes.new_tree, upstream_fixed)?;
        }
        let files = crate::project::Project {
            language: self.language,
            layout: project.layout.clone(),
            vulnerable: vulnerable.clone(),
            upstream_fixed: upstream_fixed.clone(),
            synthesized: Tree::default(),
        };
        let rig =
            Rig { lab: TestEnvironment::install(self.machine, &files, project.environment.clone())?, project: files };
        let on_fixed = match Flips::run_fixed(&rig.lab, &rig, &changes, &self.order.recipe.tests) {
            Err(error) if self.expects_a_suite && calls_for_a_suite(&error) => Report::default(),
            result => result?,
        };
        Ok(Prepared { project, rig, changes, on_fixed, may_change_runtime: false })
    }
}

pub fn calls_for_a_suite(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Rejection>().is_some_and(|rejection| rejection.reason.calls_for_a_suite())
}
