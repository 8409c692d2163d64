//! Tells the harness which targets to build, and which file each of their tests belongs to.

use std::collections::BTreeSet;

use super::targets::{self, MANIFEST, Target, within};
use super::{Rust, install, syntax};
use crate::language::embedded::TEST_KEY;
use crate::language::{Invocation, Results, SegmentKind, Selection};
use crate::record::Environment;
use crate::sandbox::{EVENTS, INPUT};
use crate::text::pattern;
use crate::tree::{Tree, file_name, join};

/// Text as it stands between a JSON string's quotes, so that the harness has nothing to escape.
fn escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// The files from which the harness works. For each target that holds one of `files` before any other does, there are
/// Cargo's arguments, and lines that give a module's path and its file, which is empty if its tests are not wanted.
pub fn plans(environment: &Environment, tree: &Tree, files: &[String]) -> Vec<(String, Vec<u8>)> {
    let manifests = environment.adapter_data.iter().filter(|(path, _)| file_name(path) == MANIFEST && tree.has(path));
    let (mut plans, mut setup) = (Vec::new(), include_str!("harness/prepare.sh").to_owned());
    for (index, (path, text)) in manifests.enumerate() {
        setup += &format!("cp {INPUT}/manifest-{index} {}\n", shell_words::quote(&format!("./{path}")));
        plans.push((format!("manifest-{index}"), text.clone()));
    }
    let mut pending: BTreeSet<&String> = files.iter().collect();
    let mut targets = targets::all(tree);
    // A manifest that lists its tests knows nothing of a synthesized suite's.
    let known: BTreeSet<String> =
        targets.iter().flat_map(|target| target.modules(tree)).map(|module| module.file).collect();
    for file in files.iter().filter(|file| !known.contains(*file)) {
        let Some(found) = pattern!(r"^(?:(.+)/)?tests/([\w-]+)\.rs$").captures(file) else { continue };
        let (folder, name) = (found.get(1).map_or("", |folder| folder.as_str()), &found[2]);
        if tree.text(&join(folder, MANIFEST)).is_some_and(|text| text.contains("autotests")) {
            let manifest = shell_words::quote(&format!("./{}", join(folder, MANIFEST))).into_owned();
            setup +=
                &format!("printf '\\n[[test]]\\nname = \"{name}\"\\npath = \"tests/{name}.rs\"\\n' >> {manifest}\n");
            targets.push(Target {
                folder: folder.to_owned(),
                flags: vec![format!("--test={name}")],
                root: file.clone(),
                is_test: true,
            });
        }
    }
    for target in targets {
        let (mut lines, mut first) = (String::new(), None::<usize>);
        for module in target.modules(tree) {
            let is_wanted = pending.remove(&module.file);
            let file = if is_wanted { escaped(&module.file) } else { String::new() };
            first = first.into_iter().chain(files.iter().position(|file| is_wanted && *file == module.file)).min();
            lines += &format!("{}\t{}\n", module.path, if module.is_test_only { &file } else { "" });
            // In a source file, only the tests that were split from it are out of a patch's reach.
            let source = tree.get(&module.file).filter(|_| is_wanted && !module.is_test_only);
            let segments = source.and_then(|source| syntax::segments(source.bytes())).into_iter().flatten();
            for test in segments.filter(|segment| segment.kind == SegmentKind::Test) {
                lines.insert_str(
                    0,
                    &format!("{}\t{file}\n", within(&module.path, test.key.trim_start_matches(TEST_KEY))),
                );
            }
        }
        if let Some(first) = first {
            let manifest = format!("--manifest-path={}", join(&target.folder, MANIFEST));
            let arguments = [vec![manifest], target.flags, environment.runner_options.clone()].concat();
            plans.extend([
                (format!("{first:06}.arguments"), arguments.join("\n")),
                (format!("{first:06}.modules"), lines),
            ]);
        }
    }
    plans.push(("prepare.sh".to_owned(), setup));
    plans.into_iter().map(|(name, text)| (name, text.into_bytes())).collect()
}

impl Results for Rust {
    fn invocation(&self, environment: &Environment, tree: &Tree, selection: &Selection) -> Invocation {
        let wanted: Vec<String> =
            selection.files.iter().filter(|file| !selection.skip_files.contains(file)).cloned().collect();
        let list = |ids: &[String]| ids.iter().map(|id| escaped(id) + "\n").collect::<String>();
        let texts = [
            ("drive.sh", include_str!("harness/drive.sh").to_owned()),
            ("report.awk", include_str!("harness/report.awk").to_owned()),
            ("skip", list(&selection.skip)),
        ];
        let texts = texts.into_iter().chain(selection.only.as_deref().map(|only| ("only", list(only))));
        let mut files = plans(environment, tree, &wanted);
        files.extend(texts.map(|(name, text)| (name.to_owned(), text.into_bytes())));
        let variables =
            [install::variables(install::COMPILED), vec![("EVENTS".to_owned(), EVENTS.to_owned())]].concat();
        Invocation { command: vec!["bash".to_owned(), format!("{INPUT}/drive.sh")], variables, files }
    }

    fn test_hint(&self, environment: &Environment, files: &[&str]) -> String {
        let Environment { adapter_data: known, working_folder, runner_options, test_command, .. } = environment;
        let package =
            known.get(install::PACKAGE).filter(|_| !working_folder.is_empty()).map(|name| format!("--package={name}"));
        // A release may leave out a file without which another of its targets does not compile.
        let targets = files.iter().filter_map(|file| known.get(*file).filter(|_| file.ends_with(".rs")).cloned());
        let options = runner_options.iter().map(|option| shell_words::quote(option).into_owned());
        let words = ["cargo test".to_owned()].into_iter().chain(package).chain(targets).chain(options);
        test_command.clone().unwrap_or_else(|| words.collect::<Vec<_>>().join(" "))
    }
}
