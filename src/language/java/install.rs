//! Turns a locked environment into folders that a sandbox mounts.

use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::{Dir, include_dir};
use serde_json::json;

use super::adapter_data::JavaData;
use crate::language::compile_ahead::compile_ahead;
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, Environment, LockedPackage};
use crate::sandbox::{Image, Job, OUTPUT, WORKSPACE, Workspace};
use crate::source::maven::{self, MavenClient};
use crate::store::files;
use crate::text::count;
use crate::toolchain::RUNTIME;
use crate::tree::{File, Mode, Tree};

/// Where the compiled classes go, within the workspace. Patches to a folder of this name are ignored, so it cannot be
/// the usual `target`, which is also a name for packages.
pub const BUILD_FOLDER: &str = ".java-build";
/// Where the dependencies appear in a sandbox.
const JARS_MOUNT: &str = "/opt/jars";
/// Where the scripts that start our harness appear, with the project's settings.
const SETTINGS_MOUNT: &str = "/opt/java";
/// Where the classes of our harness appear.
const HARNESS_MOUNT: &str = "/opt/harness";
/// Where the vulnerable tree's classes appear in a test run's sandbox.
const PRECOMPILED_MOUNT: &str = "/opt/compiled";

static HARNESS_SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/language/java/harness/java");
/// The files of the harness that compile only where the project has a certain jar.
const OPTIONAL_RUNNERS: [(&str, &str); 2] =
    [("JUnit4Runner.java", "junit:junit"), ("JUnit5Runner.java", "org.junit.platform:junit-platform-launcher")];

/// Installs the kit and the jars, and compiles our harness against them.
pub fn install_environment(machine: &Machine, environment: &Environment) -> Result<Image> {
    let jdk = maven::install_jdk(machine, &environment.runtime)?;
    let key = Digest::of_value(&(JARS_MOUNT, &environment.packages));
    let jars =
        machine.cache.get_or_build("environments", key, |entry| write_jars(machine, &environment.packages, entry))?;
    let settings = settings_and_scripts(environment);
    let settings_folder =
        machine.cache.get_or_build("projects", settings.digest(), |entry| settings.write_directory(entry))?;
    let mut image = Image {
        base: machine.toolchain.base(&environment.base)?,
        mounts: vec![
            (jdk, RUNTIME.to_owned()),
            (jars, JARS_MOUNT.to_owned()),
            (settings_folder, SETTINGS_MOUNT.to_owned()),
        ],
        path: vec![format!("{SETTINGS_MOUNT}/bin"), format!("{RUNTIME}/bin")],
        variables: Vec::new(),
        hidden: Vec::new(),
    };
    let harness = compile_harness(machine, environment, &image)?;
    image.mounts.push((harness, HARNESS_MOUNT.to_owned()));
    Ok(image)
}

/// Compiles the vulnerable tree's source, so that a test run has to compile only what a patch changes.
pub fn mounts_for_tests(
    machine: &Machine,
    environment: &Environment,
    image: &Image,
    vulnerable: &Tree,
) -> Result<Vec<(PathBuf, String)>> {
    let data = JavaData::of(environment);
    let source = vulnerable.filtered(|path| data.sources.lines().any(|folder| path.starts_with(folder)));
    let mut job = Job::new(image, Workspace::Fresh(&source), ["run-harness", "BaseClasses", OUTPUT]);
    job.limits = environment.limits;
    let harness = harness_source(environment).digest();
    let key = Digest::of_value(&(
        &environment.runtime,
        &environment.packages,
        &environment.adapter_data,
        harness,
        source.digest(),
    ));
    Ok(vec![(compile_ahead(machine, "the project", key, &job)?, PRECOMPILED_MOUNT.to_owned())])
}

fn file_name_of(jar: &LockedPackage) -> String {
    format!("{}-{}.jar", jar.name.replace(":jar:", "-").replace(':', "."), jar.version)
}

fn class_path<'a>(jars: impl IntoIterator<Item = &'a LockedPackage>) -> String {
    jars.into_iter().map(|jar| format!("{JARS_MOUNT}/{}:", file_name_of(jar))).collect()
}

fn write_jars(machine: &Machine, jars: &[LockedPackage], folder: &Path) -> Result<()> {
    if jars.is_empty() {
        return Ok(());
    }
    progress::step(format!("installing {}", count(jars.len(), "jar")));
    for (jar, bytes) in jars.iter().zip(MavenClient::new(machine)?.locked_jars(jars)?) {
        files::write(&folder.join(file_name_of(jar)), &bytes)?;
    }
    Ok(())
}

fn settings_and_scripts(environment: &Environment) -> Tree {
    let build = format!("{WORKSPACE}/{BUILD_FOLDER}");
    let jars = class_path(&environment.packages);
    let variables = [
        ("module", format!("{WORKSPACE}/{}", environment.working_folder)),
        ("workspace", WORKSPACE.to_owned()),
        ("build", build.clone()),
        ("harness", format!("{HARNESS_MOUNT}:{RUNTIME}/lib/tools.jar")),
        ("jars", jars.clone()),
        ("precompiled", PRECOMPILED_MOUNT.to_owned()),
    ];
    let mut script: String =
        variables.iter().map(|(name, value)| format!("{name}={}\n", shell_words::quote(value))).collect();
    script += &format!("options=({})\n", shell_words::join(&environment.runner_options));

    let mut tree = Tree::default();
    tree.write("settings.sh", script);
    let settings = json!({"project": environment.adapter_data, "workspace": WORKSPACE, "build": build, "jars": jars});
    tree.write("settings.json", settings.to_string());
    for (name, code) in
        [("run-harness", include_str!("harness/run-harness.sh")), ("mvn", include_str!("harness/mvn.sh"))]
    {
        tree.set(&format!("bin/{name}"), Some(File::new(Mode::Executable, code.into())));
    }
    tree
}

fn harness_source(environment: &Environment) -> Tree {
    let mut source = Tree::of_embedded(&HARNESS_SOURCE);
    for (file, needed_jar) in OPTIONAL_RUNNERS {
        if environment.packages.iter().all(|jar| jar.name != needed_jar) {
            source.set(file, None);
        }
    }
    source
}

fn compile_harness(machine: &Machine, environment: &Environment, image: &Image) -> Result<PathBuf> {
    let source = harness_source(environment);
    let is_of_junit = |jar: &&LockedPackage| {
        ["junit:", "org.junit.", "org.opentest4j:"].iter().any(|group| jar.name.starts_with(group))
    };
    let junit: Vec<&LockedPackage> = environment.packages.iter().filter(is_of_junit).collect();
    let class_path = format!("{}{RUNTIME}/lib/tools.jar", class_path(junit.iter().copied()));
    let options =
        ["javac", "-J-Xmx256m", "-J-XX:TieredStopAtLevel=1", "-nowarn", "-proc:none", "-d", OUTPUT, "-cp", &class_path];
    let job = Job::new(image, Workspace::Fresh(&source), options.into_iter().chain(source.paths()));
    let key = Digest::of_value(&(&environment.runtime, junit, source.digest()));
    compile_ahead(machine, "the test runner", key, &job)
}
