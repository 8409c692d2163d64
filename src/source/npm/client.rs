//! Runs npm outside the sandbox, where the user's credentials are. It is never allowed to run a package's scripts,
//! and never sees a project's own settings.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::valid_name;
use crate::error::{failure, is_full_disk};
use crate::machine::Machine;
use crate::record::LockedPackage;
use crate::store::files;
use crate::text::{pattern, without_credentials};
use crate::toolchain::{self, MOST_CONNECTIONS, certificate_bundle, politely};

/// We read npm's error codes, so the series that brings it is pinned.
const NODE: &str = "nodejs 22.*";

pub struct Client {
    prefix: PathBuf,
    cache: PathBuf,
    scratch: TempDir,
}

impl Client {
    pub fn new(machine: &Machine) -> Result<Self> {
        let client = Self {
            prefix: machine.toolchain.tool(NODE)?,
            cache: machine.cache.area("clients/npm"),
            scratch: machine.cache.scratch()?,
        };
        client.write("package.json", &json!({}))?;
        Ok(client)
    }

    fn write(&self, name: &str, content: &Value) -> Result<()> {
        files::write_json(&self.scratch.path().join(name), content)
    }

    /// What npm printed; or why the registry, which did answer, has nothing that fits.
    fn run(&self, arguments: &[&str]) -> Result<Result<Vec<u8>, String>> {
        let mut command = toolchain::command(&self.prefix.join("bin/node"));
        command.arg(self.prefix.join("lib/node_modules/npm/bin/npm-cli.js")).args(arguments);
        command.current_dir(self.scratch.path()).env_remove("NODE_OPTIONS").env_remove("NODE_ENV");
        command.arg(format!("--maxsockets={MOST_CONNECTIONS}")).arg("--cache").arg(&self.cache).args(
            "--ignore-scripts --git=false --no-audit --no-fund --no-update-notifier --no-progress --no-color --logs-max=0 \
             --loglevel=error --no-global --package-lock --lockfile-version=3 --install-strategy=hoisted --no-engine-strict \
             --no-bin-links --include=optional --include=peer --fetch-retry-mintimeout=1000 --fetch-retry-maxtimeout=4000"
                .split_whitespace(),
        );
        if std::env::var_os("NODE_EXTRA_CA_CERTS").is_none() {
            command.envs(certificate_bundle().map(|bundle| ("NODE_EXTRA_CA_CERTS", bundle)));
        }
        let output = politely(|| command.output()).context("cannot start npm")?;
        if output.status.success() {
            return Ok(Ok(output.stdout));
        }
        let said = String::from_utf8_lossy(&output.stderr).replace("ENOSPC: no space", "No space");
        let said =
            pattern!(r"(?m)^npm (error|ERR!) ?|Log files were not written.*").replace_all(&said, "").into_owned();
        let complaint: String =
            without_credentials(&said.split_whitespace().collect::<Vec<_>>().join(" ")).chars().take(500).collect();
        if pattern!(r"code (E404|ETARGET|ENOVERSIONS|ERESOLVE|EUNSUPPORTEDPROTOCOL|EINVALID\w+|EBADPLATFORM)|git error")
            .is_match(&complaint)
        {
            return Ok(Err(complaint));
        }
        let error = anyhow::anyhow!(complaint);
        Err(if is_full_disk(&error) { error } else { unreachable(&error.to_string()) })
    }

    /// `None` if there is no such package.
    pub fn release_dates(&self, package: &str) -> Result<Option<BTreeMap<String, Date>>> {
        let Ok(printed) = self.run(&["view", package, "time", "--json"])? else { return Ok(None) };
        let times: BTreeMap<String, Value> = serde_json::from_slice(&printed).unwrap_or_default();
        let date = |time: Value| time.as_str()?.get(..10)?.parse().ok();
        Ok(Some(times.into_iter().filter_map(|(version, time)| Some((version, date(time)?))).collect()))
    }

    /// The releases that can still be fetched.
    pub fn versions(&self, package: &str) -> Result<Vec<String>> {
        let printed = self.run(&["view", package, "versions", "--json"])?.unwrap_or_default();
        Ok(serde_json::from_slice(&printed).unwrap_or_default())
    }

    /// A release's tarball, which npm checks against the registry's hash.
    pub fn archive(&self, package: &str, version: &str) -> Result<Option<Vec<u8>>> {
        if self.run(&["pack", &format!("{package}@{version}")])?.is_err() {
            return Ok(None);
        }
        let name = files::names_in(self.scratch.path())?.into_iter().find(|name| name.ends_with(".tgz"));
        Ok(Some(std::fs::read(self.scratch.path().join(name.context("npm fetched no archive")?))?))
    }

    /// The `package-lock.json` for these needs as of a day, or why there is none.
    pub fn resolve(&self, needs: &BTreeMap<String, String>, day: Option<Date>) -> Result<Result<String, String>> {
        self.write("package.json", &json!({"dependencies": needs}))?;
        let before = day.map(|day| format!("--before={day}T23:59:59Z"));
        let attempt = |peers| {
            self.run(
                &["install", "--package-lock-only", peers].into_iter().chain(before.as_deref()).collect::<Vec<_>>(),
            )
        };
        // Projects from before npm 7 never had to agree with their dependencies' peers.
        let resolved = match attempt(if day.is_some() { "--no-legacy-peer-deps" } else { "--legacy-peer-deps" })? {
            Err(_) if day.is_some() => attempt("--legacy-peer-deps")?,
            resolved => resolved,
        };
        let read = |_| std::fs::read_to_string(self.scratch.path().join("package-lock.json"));
        Ok(match resolved {
            Ok(printed) => Ok(read(printed).context("npm wrote no lock")?),
            Err(complaint) => Err(complaint),
        })
    }

    /// Unpacks exactly these releases, each checked against its hash, and gives their folders.
    /// Each goes under a name of its own and with no needs, so that npm has nothing to decide.
    pub fn unpack(&self, packages: &[LockedPackage]) -> Result<Vec<PathBuf>> {
        let (mut needs, mut locked, mut folders) = (json!({}), json!({}), Vec::new());
        for (index, LockedPackage { name, version, integrity, .. }) in packages.iter().enumerate() {
            let is_plain = valid_name(name).is_some() && semver::Version::parse(version).is_ok();
            ensure!(is_plain && integrity.is_some(), "the lock holds `{name}` without a plain version and a hash");
            let folder = format!("node_modules/p{index}");
            needs[format!("p{index}")] = json!(format!("npm:{name}@{version}"));
            locked[&folder] = json!({"name": name, "version": version, "integrity": integrity});
            folders.push(self.scratch.path().join(folder));
        }
        locked[""] = json!({"dependencies": needs});
        self.write("package.json", &locked[""])?;
        self.write("package-lock.json", &json!({"lockfileVersion": 3, "packages": locked}))?;
        self.run(&["ci", "--prefer-offline"])?.map_err(|complaint| unreachable(&complaint))?;
        Ok(folders)
    }
}

fn unreachable(complaint: &str) -> anyhow::Error {
    failure(
        format!("cannot get packages from the npm registry: {complaint}"),
        "check the network, HTTPS_PROXY and your .npmrc, then run the same command again",
    )
}
