//! Works out which of a project's packages its tests need, so that linters and release tools stay out.

use std::collections::{BTreeMap, BTreeSet};

use super::manifest::{ALL_SECTIONS, MANIFEST, Package, RUNNING, Workspace};
use super::runner::RUNNERS;
use super::{imports, is_code, layout};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, join};

/// A package to install: the folder of the manifest that asks for it, and the range.
pub type Wanted = BTreeMap<String, (String, String)>;

/// The settings that a runner started in `folder` reads, by path.
pub fn settings(tree: &Tree, folder: &str, runner: &str, options: &[String]) -> BTreeMap<String, String> {
    let values = options.iter().filter_map(|option| option.rsplit('=').next());
    let named: Vec<String> = values.filter_map(|value| imports::resolve(tree, folder, value)).collect();
    let is_own = |path: &&str| {
        let name = file_name(path).trim_start_matches('.');
        let tools = [runner, if runner == "vitest" { "vite." } else { "babel" }];
        [folder, "", &join(folder, "test")].contains(&folder_of(path))
            && tools.iter().any(|tool| name.starts_with(tool))
            && pattern!(r"\.(config|workspace|opts)|rc($|\.)").is_match(name)
    };
    let paths = imports::reach(tree, tree.paths().filter(is_own).map(str::to_owned).chain(named));
    let mut texts: BTreeMap<String, String> =
        paths.into_iter().filter_map(|path| Some((path.clone(), tree.text(&path)?.into_owned()))).collect();
    let manifest = Package::read(tree, folder).fields;
    texts.insert(join(folder, MANIFEST), format!("{} {} {}", manifest[runner], manifest["babel"], options.join(" ")));
    texts
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r"[@\w./-]+").find_iter(text).map(|word| word.as_str())
}

/// The files that settings load before or around the tests.
pub fn hooks(tree: &Tree, folder: &str, settings: &BTreeMap<String, String>) -> BTreeSet<String> {
    let is_hook = pattern!(r"(?i)setup|teardown|register|environment|transform|reporter|resolver|mock|hook");
    let named = settings
        .values()
        .flat_map(|text| words(text))
        .filter(|word| word.contains('.') && is_hook.is_match(file_name(word)));
    named.filter_map(|word| imports::resolve(tree, folder, word.trim_start_matches('/'))).collect()
}

pub struct Needs<'a> {
    pub tree: &'a Tree,
    pub workspace: &'a Workspace,
    pub subject: &'a Package,
    /// The workspace as it was before the fix.
    pub earlier: &'a Workspace,
    pub wanted: Wanted,
    /// The workspace's own packages that are needed, each after those that it needs.
    pub members: Vec<&'a Package>,
}

impl<'a> Needs<'a> {
    /// What some manifest declares: the subject's before any other, and the fixed tree's before the vulnerable one's.
    fn declared(&self) -> impl Iterator<Item = (&'a Package, &'a str, &'a str)> + use<'a> {
        let earlier = [&self.subject.folder, ""].map(|folder| self.earlier.0.get(folder));
        let packages = [self.subject, self.workspace.root()].into_iter().chain(earlier.into_iter().flatten());
        let packages = packages.chain(self.members.clone());
        packages.flat_map(|package| package.needs(&ALL_SECTIONS).map(move |(name, range)| (package, name, range)))
    }

    /// Asks for a package if the project declares it.
    pub fn want(&mut self, wanted: &str) {
        if let Some(member) = self.workspace.named(wanted) {
            self.want_member(member, 0);
        } else if let Some((package, name, range)) = self.declared().find(|(_, name, _)| *name == wanted) {
            self.wanted.entry(name.to_owned()).or_insert((package.folder.clone(), range.to_owned()));
        }
    }

    pub fn want_member(&mut self, member: &'a Package, depth: usize) {
        // Members may need each other.
        if depth > 8 || self.members.iter().any(|known| known.folder == member.folder) {
            return;
        }
        let earlier = self.earlier.0.get(&member.folder);
        let needs: Vec<_> =
            [Some(member), earlier].into_iter().flatten().flat_map(|side| side.needs(&RUNNING)).collect();
        let (own, foreign): (Vec<_>, Vec<_>) =
            needs.into_iter().partition(|(name, _)| self.workspace.named(name).is_some());
        for (name, range) in foreign.into_iter().filter(|(name, _)| !super::graph::is_for_another_platform(name)) {
            self.wanted.entry(name.to_owned()).or_insert((member.folder.clone(), range.to_owned()));
        }
        own.iter()
            .filter_map(|(name, _)| self.workspace.named(name))
            .for_each(|inner| self.want_member(inner, depth + 1));
        if self.members.iter().all(|known| known.folder != member.folder) {
            self.members.push(member);
        }
    }

    /// What the changed tests import, and what their neighbours do, apart from other runners.
    pub fn want_for_tests(&mut self, changed: &[String]) {
        let prefix = join(&self.subject.folder, "");
        let top = |path: &str| {
            path.strip_prefix(&prefix).and_then(|path| path.split_once('/')).map(|(top, _)| top.to_owned())
        };
        let tops: BTreeSet<Option<String>> = changed.iter().map(|path| top(path)).collect();
        // A folder with a manifest is a project of its own, such as a test of a bundler.
        let is_apart = |path: &str| {
            crate::tree::folders_of(path)
                .any(|folder| folder.len() > prefix.len() && self.tree.has(&join(folder, MANIFEST)))
        };
        let neighbours = self.tree.files().filter(|(path, file)| {
            path.starts_with(&prefix)
                && tops.contains(&top(path))
                && !is_apart(path)
                && layout::is_for_tests(path)
                && layout::is_test_file(path, file.bytes())
        });
        let neighbours = imports::reach(self.tree, neighbours.map(|(path, _)| path.to_owned()));
        let mut names = imports::packages(self.tree, &neighbours);
        names.retain(|name| !RUNNERS.contains(&name.as_str()));
        names.extend(imports::packages(self.tree, &imports::reach(self.tree, changed.iter().cloned())));
        names.iter().for_each(|name| self.want(name));
    }

    /// What settings or a command name, in full or as tools shorten it.
    pub fn want_named_in(&mut self, text: &str) {
        const PROGRAMS: [(&str, &str); 4] =
            [("tsc", "typescript"), ("babel", "@babel/cli"), ("swc", "@swc/cli"), ("run-s", "npm-run-all")];
        let uncommented = pattern!(r"(?m)^\s*(//|#).*").replace_all(text, "");
        for word in words(&uncommented).filter_map(imports::package_of).collect::<BTreeSet<_>>() {
            let short = ["jest-environment-", "babel-preset-", "babel-plugin-"].map(|start| format!("{start}{word}"));
            let scoped = ["@babel/preset-", "@babel/plugin-"].map(|start| word.replace("@babel/", start));
            let programs = PROGRAMS.iter().filter(|(program, _)| *program == word).map(|(_, name)| name.to_string());
            let names = short.into_iter().chain(scoped).chain(programs);
            names
                .filter(|name| self.workspace.named(name).is_none())
                .collect::<Vec<_>>()
                .iter()
                .for_each(|name| self.want(name));
        }
    }

    /// A command that builds the needed members, and the tools for it.
    pub fn want_build(&mut self) -> Option<String> {
        let mut steps = Vec::new();
        for member in self.members.clone() {
            let has = |script: &&str| member.fields["scripts"][script].is_string();
            let Some(script) = ["build", "compile", "prepare", "prepack", "prepublishOnly"].into_iter().find(has)
            else {
                continue;
            };
            let commands =
                ["pre", "", "post"].map(|when| member.commands(&format!("{when}{script}"))).concat().concat();
            self.want_named_in(&commands.join(" "));
            let is_used = |path: &&str| {
                let tool = file_name(path).trim_start_matches('.').split(['.', '-']).next().unwrap_or_default();
                let is_named = commands.iter().any(|word| word.ends_with(tool.trim_end_matches("rc")));
                folder_of(path) == member.folder && pattern!(r"\.config\.|rc($|\.)").is_match(path) && is_named
            };
            let scripts = commands
                .iter()
                .filter(|word| is_code(word))
                .filter_map(|word| imports::resolve(self.tree, &member.folder, word));
            let tools = imports::reach(self.tree, self.tree.paths().filter(is_used).map(str::to_owned).chain(scripts));
            imports::packages(self.tree, &tools).iter().for_each(|name| self.want(name));
            tools
                .iter()
                .filter(|path| file_name(path).contains("babel"))
                .for_each(|path| self.want_named_in(&self.tree.text(path).unwrap_or_default()));
            self.want("typescript");
            steps.push(match member.folder.as_str() {
                "" => format!("npm run {script}"),
                folder => format!("(cd {} && npm run {script})", shell_words::quote(folder)),
            });
        }
        (!steps.is_empty()).then(|| steps.join(" && "))
    }

    /// The compilers that the chosen tools leave to the project, and the types that a compiler checks against.
    pub fn want_companions(&mut self) {
        for (start, companion) in
            [("ts-", "typescript"), ("@babel/", "@babel/core"), ("babel-", "@babel/core"), ("@swc", "@swc/core")]
        {
            if self.wanted.keys().any(|name| name.starts_with(start)) {
                self.want(companion);
            }
        }
        if self.wanted.contains_key("typescript") {
            let typed = self
                .wanted
                .keys()
                .map(|name| name.trim_start_matches('@').replace('/', "__"))
                .chain(["node".to_owned()]);
            let bases = self.tree.files().filter(|(path, _)| file_name(path).starts_with("tsconfig"));
            let bases = bases.filter_map(|(_, file)| {
                let text = file.text();
                imports::package_of(&pattern!(r#""extends"\s*:\s*\[?\s*"([^"]+)""#).captures(&text)?[1])
                    .map(str::to_owned)
            });
            let names: Vec<String> =
                typed.map(|name| format!("@types/{name}")).chain(bases).chain(["tslib".to_owned()]).collect();
            names.iter().for_each(|name| self.want(name));
        }
    }
}
