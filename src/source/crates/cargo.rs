//! Runs Cargo outside the sandbox, where the user's credentials are. It is never asked to build anything.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;

use super::{Crates, USUAL_VERSION, install_toolchain, solve_toolchain};
use crate::error::{failure, is_full_disk};
use crate::machine::Machine;
use crate::record::{Digest, LockedPackage};
use crate::source::Registry;
use crate::store::{Cache, files};
use crate::text::{pattern, without_credentials};
use crate::toolchain::{self, certificate_bundle, politely};
use crate::tree::Tree;

pub struct Cargo {
    prefix: PathBuf,
    home: PathBuf,
    cache: Arc<Cache>,
}

impl Cargo {
    pub fn new(machine: &Machine) -> Result<Self> {
        let prefix = install_toolchain(machine, &solve_toolchain(machine, USUAL_VERSION, &[])?)?;
        // Downloads go into our cache, and the user's settings still count.
        let home = machine.cache.area("clients/cargo");
        let _linking = machine.cache.lock("clients", Digest::of(b"cargo"))?;
        files::create_folder(&home)?;
        let users =
            std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cargo")));
        for name in ["config.toml", "credentials.toml"] {
            let own = users.as_ref().and_then(|users| users.join(name).canonicalize().ok());
            if std::fs::read_link(home.join(name)).ok() != own {
                files::remove(&home.join(name))?;
                own.map(|own| std::os::unix::fs::symlink(own, home.join(name))).transpose()?;
            }
        }
        Ok(Self { prefix, home, cache: machine.cache.clone() })
    }

    /// The inner error is why the registry, which did answer, has nothing that fits.
    fn run(&self, project: &Path, arguments: &[&str]) -> Result<Result<(), String>> {
        let mut command = toolchain::command(&self.prefix.join("bin/cargo"));
        command.args(arguments).arg("--color=never").current_dir(project).env("CARGO_HOME", &self.home);
        command.env("RUSTC", self.prefix.join("bin/rustc")).env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
        // Resolving as of a day is not stable yet.
        command.env("RUSTC_BOOTSTRAP", "1").env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
        if std::env::var_os("CARGO_HTTP_CAINFO").is_none() {
            command.envs(certificate_bundle().map(|bundle| ("CARGO_HTTP_CAINFO", bundle)));
        }
        let output = politely(|| command.output()).context("cannot start Cargo")?;
        if output.status.success() {
            return Ok(Ok(()));
        }
        let said = String::from_utf8_lossy(&output.stderr).replace(&*project.to_string_lossy(), ".");
        let said = said
            .split_once("error: ")
            .map_or(&said[..], |(_, error)| error)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let error = anyhow::anyhow!(without_credentials(&said).chars().take(600).collect::<String>());
        if is_full_disk(&error) {
            Err(error)
        } else if output.status.code().is_none()
            || pattern!(r"failed to download|download of \S+ failed|successful HTTP response").is_match(&said)
        {
            Err(failure(
                format!("cannot get crates from the registry: {error}"),
                "check the network, HTTPS_PROXY and Cargo's config.toml, then run the same command again",
            ))
        } else {
            Ok(Err(error.to_string()))
        }
    }

    /// Each registry's or mirror's folder of one kind.
    fn folders(&self, kind: &str) -> Vec<PathBuf> {
        let area = self.home.join("registry").join(kind);
        files::names_in(&area).unwrap_or_default().iter().map(|name| area.join(name)).collect()
    }

    fn downloaded(&self, name: &str, version: &str) -> impl Iterator<Item = Vec<u8>> {
        let file = format!("{name}-{version}.crate");
        self.folders("cache").into_iter().filter_map(move |folder| std::fs::read(folder.join(&file)).ok())
    }

    /// A release's archive, which Cargo checks against the registry's hash.
    pub fn archive(&self, name: &str, version: &str) -> Result<Result<Vec<u8>, String>> {
        let (scratch, exact) = (self.cache.scratch()?, format!("{name}@{version}"));
        let project = scratch.path();
        if self.downloaded(name, version).next().is_none() && self.run(project, &["info", &exact])?.is_err() {
            // Vulnerable releases are often yanked, and only a lock can still ask for one.
            let manifest = format!(
                "[workspace]\n[package]\nname = 'asking'\n[lib]\npath = 'Cargo.toml'\n\
                 [dependencies]\n{name} = {{ version = '>={version}', default-features = false }}\n"
            );
            files::write(&project.join("Cargo.toml"), manifest.as_bytes())?;
            for step in [
                &["generate-lockfile"][..],
                &["update", name, "--precise", version],
                &["fetch", "--target=x86_64-unknown-linux-gnu"],
            ] {
                if let Err(complaint) = self.run(project, step)? {
                    return Ok(Err(complaint));
                }
            }
        }
        Ok(self.downloaded(name, version).next().ok_or_else(|| "the registry spells its name otherwise".to_owned()))
    }

    pub fn locked_archive(&self, LockedPackage { name, version, sha256, .. }: &LockedPackage) -> Result<Vec<u8>> {
        let is_plain = Crates.canonical_name(name).as_ref() == Some(name) && semver::Version::parse(version).is_ok();
        ensure!(is_plain, "the lock holds `{name}`, which is not a crate's name and version");
        let hint = "check which registry or mirror is in use";
        self.archive(name, version)?
            .map_err(|complaint| failure(format!("cannot get {name} {version}: {complaint}"), hint))?;
        let locked = self.downloaded(name, version).find(|archive| sha256.contains(&Digest::of(archive)));
        locked.ok_or_else(|| failure(format!("the registry's {name} {version} is not the one that was locked"), hint))
    }

    pub fn release_date(&self, name: &str, version: &str) -> Option<Date> {
        self.index_entries(name).iter().find(|entry| entry["vers"] == version)?["pubtime"]
            .as_str()?
            .get(..10)?
            .parse()
            .ok()
    }

    /// Every release, yanked or not.
    pub fn versions(&self, name: &str) -> Result<Vec<String>> {
        let _ = self.run(self.cache.scratch()?.path(), &["info", name])?;
        Ok(self.index_entries(name).iter().filter_map(|entry| entry["vers"].as_str().map(str::to_owned)).collect())
    }

    /// Cargo prints neither dates nor versions, but keeps the index's entries, which are JSON parted by zero bytes.
    fn index_entries(&self, name: &str) -> Vec<serde_json::Value> {
        let name = name.to_lowercase();
        let shelf = match name.len() {
            length @ (1 | 2) => length.to_string(),
            3 => format!("3/{}", &name[..1]),
            _ => format!("{}/{}", &name[..2], &name[2..4]),
        };
        let indexes = self.folders("index");
        let index = indexes.iter().find_map(|index| std::fs::read(index.join(".cache").join(&shelf).join(&name)).ok());
        index
            .unwrap_or_default()
            .split(|byte| *byte == 0)
            .filter_map(|entry| serde_json::from_slice(entry).ok())
            .collect()
    }

    /// The `Cargo.lock` of a project, with its crates downloaded: as near to `lock` as can be, or else as of a day.
    /// What depends on the package `own`, in `folder`, gets that one.
    pub fn resolve(
        &self,
        project: &Tree,
        (own, folder): (&str, &str),
        lock: Option<&str>,
        day: Option<Date>,
    ) -> Result<Result<String, String>> {
        let (scratch, mut project) = (self.cache.scratch()?, project.clone());
        let Some(manifest) = project.text("Cargo.toml") else {
            return Ok(Err("its Cargo.toml names another server, or cannot be read".to_owned()));
        };
        // Otherwise Cargo would look for a workspace above the cache.
        if !pattern!(r"(?m)^\s*\[workspace[\].]").is_match(&manifest) {
            project.write("Cargo.toml", format!("{manifest}\n[workspace]\n"));
        }
        project.write_directory(scratch.path())?;
        let (patch, path) = (
            format!("--config=patch.crates-io.{own:?}.path={:?}", format!("./{folder}")),
            scratch.path().join("Cargo.lock"),
        );
        lock.map(|lock| files::write(&path, lock.as_bytes())).transpose()?;
        let dated = day.filter(|_| lock.is_none()).map(|day| format!("--publish-time={day}T23:59:59Z"));
        if let Some(dated) = dated {
            // If all that fitted then is yanked by now, fetching resolves afresh.
            let _ = self.run(scratch.path(), &["generate-lockfile", "-Zunstable-options", &dated, &patch])?;
        }
        Ok(match self.run(scratch.path(), &["fetch", &patch])? {
            Ok(()) => Ok(std::fs::read_to_string(path).context("Cargo wrote no lock")?),
            Err(complaint) => Err(complaint),
        })
    }
}
