//! Runs Cargo outside the sandbox, where the user's credentials are. It is never asked to build anything.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;
use serde_json::Value;

use super::toolchain::{DEFAULT_RUST_VERSION, install_toolchain, solve_toolchain};
use crate::error::{ErrorClass, failure};
use crate::machine::Machine;
use crate::record::{Digest, LockedPackage};
use crate::source::failure_class;
use crate::source::package_client::{self, Answer};
use crate::store::{Cache, files};
use crate::text::pattern;
use crate::toolchain::{self, certificate_bundle};
use crate::tree::Tree;

const MAX_MESSAGE_CHARS: usize = 600;

pub(super) fn is_crate_name(name: &str) -> bool {
    pattern!(r"^[A-Za-z][A-Za-z0-9_-]*$").is_match(name)
}

/// Our own Cargo, which resolves dependencies and downloads crates into the cache.
pub struct Cargo {
    /// The folder of the toolchain.
    prefix: PathBuf,
    /// Our `CARGO_HOME`.
    home: PathBuf,
    cache: Arc<Cache>,
}

impl Cargo {
    /// Installs the toolchain, if that has not been done yet.
    pub fn new(machine: &Machine) -> Result<Self> {
        let packages = solve_toolchain(machine, DEFAULT_RUST_VERSION, &[])?;
        let prefix = install_toolchain(machine, &packages)?;
        let home = machine.cache.area("clients/cargo");
        let _lock = machine.cache.lock("clients", Digest::of(b"cargo"))?;
        files::create_folder(&home)?;
        link_user_settings(&home)?;
        Ok(Self { prefix, home, cache: machine.cache.clone() })
    }

    fn command(&self, project: &Path, arguments: &[&str]) -> Command {
        let mut command = toolchain::command(&self.prefix.join("bin/cargo"));
        command.args(arguments).arg("--color=never").current_dir(project).env("CARGO_HOME", &self.home);
        command.env("RUSTC", self.prefix.join("bin/rustc")).env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
        // Resolving as of a day (`--publish-time`) is not stable yet.
        command.env("RUSTC_BOOTSTRAP", "1");
        command.env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
        if std::env::var_os("CARGO_HTTP_CAINFO").is_none()
            && let Some(bundle) = certificate_bundle()
        {
            command.env("CARGO_HTTP_CAINFO", bundle);
        }
        command
    }

    fn run(&self, project: &Path, arguments: &[&str]) -> Result<Answer<()>> {
        let output = package_client::run("Cargo", &mut self.command(project, arguments))?;
        if output.status.success() {
            return Ok(Answer::Found(()));
        }
        let whole_message = error_message(&output.stderr, project);
        let message: String = whole_message.chars().take(MAX_MESSAGE_CHARS).collect();
        let was_killed = output.status.code().is_none();
        let class = match failure_class::of_cargo(&whole_message) {
            Some(class) => class,
            None if was_killed => ErrorClass::Other,
            None => return Ok(Answer::NoMatch(message)),
        };
        let hint = "check the network, HTTPS_PROXY and Cargo's config.toml, then run the same command again";
        Err(package_client::error(class, "cannot get crates from the registry", &message, hint))
    }

    /// The folders in Cargo's `registry/cache` or `registry/index`: one for each registry or mirror that it has used.
    fn registry_folders(&self, kind: &str) -> Vec<PathBuf> {
        let parent = self.home.join("registry").join(kind);
        let names = files::names_in(&parent).unwrap_or_default();
        names.iter().map(|name| parent.join(name)).collect()
    }

    /// The archives of a release that Cargo has already downloaded, from any registry or mirror.
    fn downloaded_archives(&self, name: &str, version: &str) -> impl Iterator<Item = Vec<u8>> {
        let file_name = format!("{name}-{version}.crate");
        self.registry_folders("cache").into_iter().filter_map(move |folder| fs_err::read(folder.join(&file_name)).ok())
    }

    /// A release's archive, which Cargo checks against the registry's hash.
    pub(super) fn archive(&self, name: &str, version: &str) -> Result<Answer<Vec<u8>>> {
        let is_downloaded = self.downloaded_archives(name, version).next().is_some();
        if !is_downloaded && let Answer::NoMatch(reason) = self.download(name, version)? {
            return Ok(Answer::NoMatch(reason));
        }
        Ok(match self.downloaded_archives(name, version).next() {
            Some(archive) => Answer::Found(archive),
            None => Answer::NoMatch("the registry spells its name otherwise".to_owned()),
        })
    }

    fn download(&self, name: &str, version: &str) -> Result<Answer<()>> {
        let scratch = self.cache.scratch()?;
        let project = scratch.path();
        if let Answer::Found(()) = self.run(project, &["info", &format!("{name}@{version}")])? {
            return Ok(Answer::Found(()));
        }
        // Vulnerable releases are often yanked, and only a project's lock can still ask for a yanked one.
        let manifest = format!(
            "[workspace]\n[package]\nname = 'asking'\n[lib]\npath = 'Cargo.toml'\n\
             [dependencies]\n{name} = {{ version = '>={version}', default-features = false }}\n"
        );
        files::write(&project.join("Cargo.toml"), manifest.as_bytes())?;
        let steps: [&[&str]; 3] = [
            &["generate-lockfile"],
            &["update", name, "--precise", version],
            &["fetch", "--target=x86_64-unknown-linux-gnu"],
        ];
        for arguments in steps {
            if let Answer::NoMatch(reason) = self.run(project, arguments)? {
                return Ok(Answer::NoMatch(reason));
            }
        }
        Ok(Answer::Found(()))
    }

    /// The archive of a locked crate, checked against the lock's hash.
    pub fn locked_archive(&self, package: &LockedPackage) -> Result<Vec<u8>> {
        let LockedPackage { name, version, sha256, .. } = package;
        let is_valid = is_crate_name(name) && semver::Version::parse(version).is_ok();
        ensure!(is_valid, "the lock holds `{name}`, which is not a crate's name and version");
        let hint = "check which registry or mirror is in use";
        if let Answer::NoMatch(reason) = self.archive(name, version)? {
            return Err(failure(format!("cannot get {name} {version}: {reason}"), hint));
        }
        let archive = self.downloaded_archives(name, version).find(|archive| sha256.contains(&Digest::of(archive)));
        archive.ok_or_else(|| failure(format!("the registry's {name} {version} is not the one that was locked"), hint))
    }

    /// The day on which a release was published. Cargo must have looked the crate up before.
    pub(super) fn release_date(&self, name: &str, version: &str) -> Option<Date> {
        let entries = self.index_entries(name);
        let entry = entries.iter().find(|entry| entry["vers"] == version)?;
        let timestamp = entry["pubtime"].as_str()?;
        timestamp.get(..10)?.parse().ok()
    }

    /// Every release of a crate, yanked or not.
    pub(super) fn versions(&self, name: &str) -> Result<Vec<String>> {
        // This only brings the index's entries up to date. It finds no match if every release is yanked.
        self.run(self.cache.scratch()?.path(), &["info", name])?;
        let entries = self.index_entries(name);
        Ok(entries.iter().filter_map(|entry| entry["vers"].as_str()).map(str::to_owned).collect())
    }

    /// Cargo prints neither dates nor versions, but it caches the index's entries, as JSON separated by zero bytes.
    fn index_entries(&self, name: &str) -> Vec<Value> {
        let path = path_in_index(name);
        for index in self.registry_folders("index") {
            if let Ok(bytes) = fs_err::read(index.join(".cache").join(&path)) {
                return bytes.split(|byte| *byte == 0).filter_map(|entry| serde_json::from_slice(entry).ok()).collect();
            }
        }
        Vec::new()
    }

    /// Resolves a project and downloads its crates. Returns its `Cargo.lock`, or Cargo's reason why there is none.
    ///
    /// The result is as near to `lock` as can be or, without one, as of `day`. Dependencies that themselves depend on
    /// the package `own_name` get the project's copy, in `own_folder`, rather than a release.
    pub fn resolve(
        &self,
        project: &Tree,
        (own_name, own_folder): (&str, &str),
        lock: Option<&str>,
        day: Option<Date>,
    ) -> Result<Result<String, String>> {
        let scratch = self.cache.scratch()?;
        let Some(project) = as_workspace_root(project) else {
            return Ok(Err("its Cargo.toml names another server, or cannot be read".to_owned()));
        };
        project.write_directory(scratch.path())?;
        let use_own_copy = format!("--config=patch.crates-io.{own_name:?}.path={:?}", format!("./{own_folder}"));
        let lock_path = scratch.path().join("Cargo.lock");
        if let Some(lock) = lock {
            files::write(&lock_path, lock.as_bytes())?;
        } else if let Some(day) = day {
            let as_of_day = format!("--publish-time={day}T23:59:59Z");
            // If all that fitted on that day is yanked by now, this finds no match, and `fetch` resolves afresh.
            self.run(scratch.path(), &["generate-lockfile", "-Zunstable-options", &as_of_day, &use_own_copy])?;
        }
        if let Answer::NoMatch(reason) = self.run(scratch.path(), &["fetch", &use_own_copy])? {
            return Ok(Err(reason));
        }
        let resolved = fs_err::read_to_string(lock_path).context("Cargo wrote no lock")?;
        Ok(Ok(resolved))
    }
}

/// Links the user's Cargo settings into our own `CARGO_HOME`, so that they count while downloads go into our cache.
fn link_user_settings(home: &Path) -> Result<()> {
    let user_home = match std::env::var_os("CARGO_HOME") {
        Some(folder) => Some(PathBuf::from(folder)),
        None => std::env::home_dir().map(|folder| folder.join(".cargo")),
    };
    for name in ["config.toml", "credentials.toml"] {
        let link = home.join(name);
        let target = user_home.as_ref().and_then(|folder| folder.join(name).canonicalize().ok());
        if fs_err::read_link(&link).ok() == target {
            continue;
        }
        files::remove(&link)?;
        if let Some(target) = target {
            fs_err::os::unix::fs::symlink(target, &link)?;
        }
    }
    Ok(())
}

/// Declares a project to be a workspace, since Cargo would otherwise look for one above the cache. `None` if the
/// project has no manifest.
fn as_workspace_root(project: &Tree) -> Option<Tree> {
    let manifest = project.text("Cargo.toml")?;
    let mut project = project.clone();
    // `[workspace]`, or a table within it such as `[workspace.package]`.
    if !pattern!(r"(?m)^\s*\[workspace[\].]").is_match(&manifest) {
        project.write("Cargo.toml", format!("{manifest}\n[workspace]\n"));
    }
    Some(project)
}

/// Where a registry's index keeps a crate: `1/a`, `2/ab`, `3/a/abc` or `ab/cd/abcde`.
fn path_in_index(name: &str) -> String {
    let name = name.to_lowercase();
    match name.len() {
        length @ (1 | 2) => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    }
}

/// Cargo's error on one line, without the progress before it and without the path of our scratch folder.
fn error_message(stderr: &[u8], project: &Path) -> String {
    let stderr = String::from_utf8_lossy(stderr).replace(&*project.to_string_lossy(), ".");
    match stderr.split_once("error: ") {
        Some((_, error)) => package_client::on_one_line(error),
        None => package_client::on_one_line(&stderr),
    }
}
