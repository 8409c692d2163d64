//! Runs Maven's resolver outside the sandbox, where the user's credentials are.
//!
//! The `mvn` command would run any plugin or extension that a project names. So the small program in `java/` calls Maven's
//! libraries instead, which only read poms and download files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::toolchain::{JAVA_VERSIONS, install_jdk, install_maven, solve_jdk};
use crate::error::failure;
use crate::machine::Machine;
use crate::record::{Digest, LockedPackage};
use crate::source::failure_class;
use crate::source::package_client::{self, Answer};
use crate::store::{Cache, files};
use crate::text::{pattern, shortened, tail};
use crate::toolchain::{self, certificate_bundle};
use crate::tree::Tree;

const MAX_MESSAGE_BYTES: usize = 600;
static SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/source/maven/java");

/// What a module of the project needs in order to be built and tested.
#[derive(Deserialize)]
pub struct Resolved {
    /// The module itself, and then those in the tree that it depends on.
    pub modules: Vec<ModuleModel>,
    /// The jars from the repository, in the order of the class path.
    pub jars: Vec<Artifact>,
}

/// What a module's pom and its parents say of it. Its other folders are relative to `folder`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModuleModel {
    /// `GROUP:ARTIFACT`.
    pub name: String,
    pub folder: String,
    pub sources: String,
    pub resources: Vec<String>,
    pub test_sources: String,
    pub test_resources: Vec<String>,
    /// Whether its tests are needed, as those of the module itself are, or those of a `test-jar`.
    pub has_needed_tests: bool,
    /// The version of Java that it is compiled for, or 0 if it does not say.
    pub java_version: u32,
}

/// One file of the repository, and either its download or why there is none.
#[derive(Deserialize)]
pub struct Artifact {
    /// `GROUP:ARTIFACT`, then `:jar:CLASSIFIER` if it has a classifier.
    pub name: String,
    pub version: String,
    file: Option<PathBuf>,
    error: Option<String>,
}

impl Artifact {
    /// The file's content. An error says that the repository did not answer.
    pub fn read(&self) -> Result<Answer<Vec<u8>>> {
        match &self.file {
            Some(file) => Ok(Answer::Found(fs_err::read(file)?)),
            None => Ok(Answer::NoMatch(explanation(self.error.as_deref().unwrap_or_default())?)),
        }
    }
}

/// `Ok` with the message if it says that nothing fits, and an error if the repository did not answer.
fn explanation(message: &str) -> Result<String> {
    let line = shortened(&package_client::on_one_line(message), MAX_MESSAGE_BYTES);
    let Some(class) = failure_class::of_maven(message) else { return Ok(line) };
    let hint = "check the network, and the mirrors and proxies in ~/.m2/settings.xml; then run the same command again";
    Err(package_client::error(class, "cannot get files from the Maven repository", &line, hint))
}

/// Our own Maven client, which resolves dependencies and downloads jars into the cache.
pub struct MavenClient {
    jdk: PathBuf,
    class_path: String,
    cache: Arc<Cache>,
}

impl MavenClient {
    /// Installs Java and Maven and compiles the client, if that has not been done yet.
    pub fn new(machine: &Machine) -> Result<Self> {
        let jdk = install_jdk(machine, &solve_jdk(machine, &JAVA_VERSIONS[0].to_string(), &[])?)?;
        let libraries = format!("{}/*", install_maven(machine)?.display());
        let source = Tree::of_embedded(&SOURCE);
        let classes = machine.cache.get_or_build("builds", source.digest(), |entry| {
            source.write_directory(entry)?;
            let mut javac = toolchain::command(&jdk.join("bin/javac"));
            javac.current_dir(entry).args(["-proc:none", "-cp", &libraries]).args(source.paths());
            let output = toolchain::output_logging_stderr(&mut javac)?;
            ensure!(output.status.success(), "cannot compile the Maven client: {}", tail(&output.stderr, 8));
            Ok(())
        })?;
        Ok(Self { jdk, class_path: format!("{}:{libraries}", classes.display()), cache: machine.cache.clone() })
    }

    /// `java/Client.java` describes the requests.
    fn ask<T: DeserializeOwned>(&self, mut request: Value) -> Result<Answer<T>> {
        request["localRepository"] = json!(self.cache.area("clients/maven"));
        request["certificates"] = json!(certificate_bundle());
        request["home"] = json!(std::env::home_dir());
        let scratch = self.cache.scratch()?;
        let request_file = scratch.path().join("request.json");
        files::write_json(&request_file, &request)?;
        let mut java = toolchain::command(&self.jdk.join("bin/java"));
        java.args([
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
            "-cp",
            &self.class_path,
            "Client",
        ]);
        let output = package_client::run("Maven", java.arg(&request_file))?;
        ensure!(output.status.success(), "the Maven client failed: {}", tail(&output.stderr, 8));
        let reply: Value = serde_json::from_slice(&output.stdout).context("cannot read the Maven client's reply")?;
        match reply["error"].as_str() {
            Some(message) => Ok(Answer::NoMatch(explanation(message)?)),
            None => Ok(Answer::Found(T::deserialize(&reply["value"])?)),
        }
    }

    pub(super) fn versions(&self, package: &str) -> Result<Vec<String>> {
        Ok(match self.ask(json!({"command": "versions", "name": package}))? {
            Answer::Found(versions) => versions,
            Answer::NoMatch(_) => Vec::new(),
        })
    }

    /// The content of each file that is named as `GROUP:ARTIFACT[:EXTENSION[:CLASSIFIER]]:VERSION`.
    pub(super) fn fetch(&self, coordinates: &[String]) -> Result<Vec<Answer<Vec<u8>>>> {
        for name in coordinates {
            ensure!(is_coordinate(name), "`{name}` does not name a file of a Maven repository");
        }
        match self.ask::<Vec<Artifact>>(json!({"command": "fetch", "coordinates": coordinates}))? {
            Answer::Found(artifacts) => artifacts.iter().map(Artifact::read).collect(),
            Answer::NoMatch(reason) => Err(failure(reason, "check ~/.m2/settings.xml")),
        }
    }

    /// Resolves the module in `folder` of a tree of poms. `extra` are further dependencies, as `GROUP:ARTIFACT:VERSION`.
    pub fn resolve(&self, poms: &Path, folder: &str, has_tests: bool, extra: &[String]) -> Result<Answer<Resolved>> {
        self.ask(
            json!({"command": "resolve", "tree": poms, "folder": folder, "hasTests": has_tests, "coordinates": extra}),
        )
    }

    /// The content of each locked jar, checked against the lock's hash.
    pub fn locked_jars(&self, jars: &[LockedPackage]) -> Result<Vec<Vec<u8>>> {
        let coordinates: Vec<String> = jars.iter().map(|jar| format!("{}:{}", jar.name, jar.version)).collect();
        let hint = "check which repository or mirror is in use";
        let mut contents = Vec::new();
        for (jar, answer) in jars.iter().zip(self.fetch(&coordinates)?) {
            let LockedPackage { name, version, sha256, .. } = jar;
            match answer {
                Answer::Found(bytes) if sha256.contains(&Digest::of(&bytes)) => contents.push(bytes),
                Answer::Found(_) => {
                    return Err(failure(format!("{name} {version} is not the jar that the case locked"), hint));
                }
                Answer::NoMatch(reason) => return Err(failure(format!("cannot get {name} {version}: {reason}"), hint)),
            }
        }
        Ok(contents)
    }
}

fn is_coordinate(text: &str) -> bool {
    pattern!(r"^\w[\w.-]*(:\w[\w.+-]*){2,4}$").is_match(text) && !text.contains("..")
}
