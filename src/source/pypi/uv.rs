//! Runs uv outside the sandbox, where the user's credentials are. It is never allowed to build a package.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use jiff::civil::Date;
use tempfile::TempDir;
use url::Url;

use super::pylock::{self, PinnedPackage};
use super::runtime::Runtime;
use crate::error::ErrorClass;
use crate::machine::Machine;
use crate::record::LockedPackage;
use crate::source::{failure_class, package_client};
use crate::text::pattern;
use crate::toolchain::{self, MAX_CONNECTIONS, certificate_bundle};

/// We read uv's messages, so the series is pinned.
const UV_SPEC: &str = "uv >=0.12,<0.13";
const PLATFORM: &str = "x86_64-manylinux_2_28";
/// The environment variables that can hold an index's address.
pub const INDEX_VARIABLES: [&str; 5] =
    ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_INDEX_URL"];

/// The index answered, but no set of versions satisfies the requirements. Holds uv's explanation.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unresolved(pub String);

/// What an index lacks.
pub enum Missing {
    Package,
    Version,
}

/// uv has no structured errors, so these are the only places that read its wording.
impl Unresolved {
    /// Whether the index gives no upload dates, as some mirrors do not.
    pub fn lacks_upload_dates(&self) -> bool {
        self.0.contains("missing an upload date")
    }

    /// The requirements that, by uv's explanation, it could meet only by building.
    pub fn requirements_lacking_wheels(&self) -> Vec<String> {
        // uv's closing hints name only some of the packages, and its reasoning only those with a range.
        let package_lacking_wheels = pattern!(r"Wheels are required for `([^`]+)`");
        // Such as `pyyaml>=5.1,<6 has no usable wheels`.
        let versions_lacking_wheels = pattern!(r"([\w.-]+)([<>=][\w<>=!.,]+) ha(?:s|ve) no usable wheels");
        let mut range_by_name = BTreeMap::new();
        for found in package_lacking_wheels.captures_iter(&self.0) {
            range_by_name.insert(found[1].to_owned(), String::new());
        }
        for found in versions_lacking_wheels.captures_iter(&self.0) {
            range_by_name.insert(found[1].to_owned(), found[2].to_owned());
        }
        range_by_name.into_iter().map(|(name, range)| name + &range).collect()
    }

    /// What uv says that the index lacks. `None` if it gives another reason.
    pub(super) fn missing(&self) -> Option<Missing> {
        if self.0.contains("was not found in") {
            Some(Missing::Package)
        } else if self.0.contains("there is no version of") {
            Some(Missing::Version)
        } else {
            None
        }
    }
}

/// What an index that could be reached has for a request.
pub type Resolution<T> = Result<T, Unresolved>;

/// A set of requirements to resolve.
#[derive(Default)]
pub struct ResolveQuery<'a> {
    pub requirements: &'a [String],
    /// Bounds that hold for a package only if something requires it.
    pub constraints: &'a [String],
    /// Packages that are left out even if something requires them.
    pub excluded: &'a [String],
    /// Files that were uploaded after this day are ignored.
    pub as_of: Option<Date>,
    /// Folders of wheels that we built.
    pub wheel_folders: &'a [PathBuf],
}

/// Our own uv, which resolves and installs packages for one interpreter.
pub struct Uv {
    program: PathBuf,
    cache: PathBuf,
    runtime: Runtime,
    scratch: TempDir,
}

impl Uv {
    /// Installs uv, if that has not been done yet.
    pub fn new(machine: &Machine, runtime: &Runtime) -> Result<Self> {
        Ok(Self {
            program: machine.toolchain.tool(UV_SPEC)?.join("bin/uv"),
            cache: machine.cache.area("uv"),
            runtime: runtime.clone(),
            scratch: machine.cache.scratch()?,
        })
    }

    /// One release's files, whichever Python it needs. With no dependencies to find, uv builds nothing.
    pub fn look_up(&self, requirement: &str) -> Result<Resolution<PinnedPackage>> {
        self.look_up_with(requirement, &[])
    }

    /// Like `look_up`, with further options for uv.
    pub(super) fn look_up_with(&self, requirement: &str, options: &[&str]) -> Result<Resolution<PinnedPackage>> {
        let mut command = self.pip_command("compile");
        command.arg(self.write_list("requirements", &[requirement.to_owned()])?);
        command.args(["--no-deps", "--python-version=3.99"]).args(options);
        Ok(match run_compile(&mut command)? {
            Ok(mut packages) => packages.pop().ok_or_else(|| Unresolved("uv found nothing".into())),
            Err(unresolved) => Err(unresolved),
        })
    }

    /// The newest release that satisfies each requirement by itself, whether or not it has a wheel.
    pub fn newest(&self, query: &ResolveQuery) -> Result<Resolution<Vec<PinnedPackage>>> {
        run_compile(self.compile_command(query)?.arg("--no-deps"))
    }

    /// Whether a release has a wheel for another version of Python.
    pub fn has_wheel(&self, release: &PinnedPackage, python_version: &str) -> Result<bool> {
        let requirements = [format!("{}=={}", release.name, release.version)];
        let mut command =
            self.compile_command(&ResolveQuery { requirements: &requirements, ..ResolveQuery::default() })?;
        command.args(["--no-deps", "--no-build", "--python-version", python_version]);
        Ok(run_compile(&mut command)?.is_ok())
    }

    /// Resolves the requirements and all their dependencies, using only releases that have a wheel.
    pub fn resolve_wheels(&self, query: &ResolveQuery) -> Result<Resolution<Vec<PinnedPackage>>> {
        run_compile(self.compile_command(query)?.arg("--no-build"))
    }

    /// Unpacks exactly these wheels from the index, each checked against its hash.
    pub fn install_locked(&self, packages: &[&LockedPackage], target: &Path) -> Result<()> {
        let mut requirements = Vec::new();
        for package in packages {
            requirements.push(requirement_with_hashes(package)?);
        }
        self.install(&requirements, "--require-hashes", target)
    }

    /// Unpacks wheels that are on this machine.
    pub fn install_files(&self, wheels: &[PathBuf], target: &Path) -> Result<()> {
        let urls: Vec<String> =
            wheels.iter().filter_map(|wheel| Url::from_file_path(wheel).ok()).map(String::from).collect();
        self.install(&urls, "--offline", target)
    }

    fn install(&self, requirements: &[String], option: &str, target: &Path) -> Result<()> {
        if requirements.is_empty() {
            return Ok(());
        }
        let mut command = self.pip_command("install");
        command.arg("--requirements").arg(self.write_list("requirements", requirements)?);
        command.args([option, "--no-deps", "--no-build", "--python-platform", PLATFORM, "--link-mode=hardlink"]);
        command.arg("--target").arg(target);
        let output = package_client::run("uv", &mut command)?;
        if output.status.success() {
            return Ok(());
        }
        let message = error_message(&output.stderr);
        let class = failure_class::of_uv(&message).unwrap_or(ErrorClass::Other);
        Err(index_error(class, &message))
    }

    fn compile_command(&self, query: &ResolveQuery) -> Result<Command> {
        let mut command = self.pip_command("compile");
        command.arg(self.write_list("requirements", query.requirements)?);
        command.args(["--python-platform", PLATFORM]);
        command.arg("--constraints").arg(self.write_list("constraints", query.constraints)?);
        command.arg("--excludes").arg(self.write_list("excluded", query.excluded)?);
        if let Some(day) = query.as_of {
            command.arg(format!("--exclude-newer={day}T23:59:59Z"));
        }
        for folder in query.wheel_folders {
            command.arg("--find-links").arg(folder);
        }
        Ok(command)
    }

    fn pip_command(&self, subcommand: &str) -> Command {
        let mut command = toolchain::command(&self.program);
        command.current_dir("/");
        command.args(["pip", subcommand, "--color=never", "--no-progress", "--no-python-downloads"]);
        command.arg("--python").arg(self.runtime.interpreter());
        command.env("UV_CACHE_DIR", &self.cache).env("PYTHONDONTWRITEBYTECODE", "1");
        inherit_only_index_settings(&mut command);
        command.env("UV_CONCURRENT_DOWNLOADS", MAX_CONNECTIONS.to_string());
        if let Some(bundle) = certificate_bundle() {
            command.env("SSL_CERT_FILE", bundle);
        }
        command
    }

    /// Writes lines to a file for uv to read, and returns its path.
    fn write_list(&self, name: &str, lines: &[String]) -> Result<PathBuf> {
        let path = self.scratch.path().join(format!("{name}.txt"));
        fs_err::write(&path, lines.join("\n"))?;
        Ok(path)
    }
}

/// Of the user's `UV_` variables, only those that say how to reach an index may count: the rest would change the lock.
fn inherit_only_index_settings(command: &mut Command) {
    let index_setting = pattern!(
        r"^UV_(.*INDEX.*|FIND_LINKS|HTTP_.*|KEYRING_PROVIDER|INSECURE_HOST|NATIVE_TLS|SYSTEM_CERTS|CONFIG_FILE|NO_CONFIG|OFFLINE|CACHE_DIR)$"
    );
    for (name, _) in std::env::vars_os() {
        let Some(name) = name.to_str() else { continue };
        if name.starts_with("UV_") && !index_setting.is_match(name) {
            command.env_remove(name);
        }
    }
    // uv does not read pip's settings.
    let has_own_index = std::env::var_os("UV_DEFAULT_INDEX").is_some() || std::env::var_os("UV_INDEX_URL").is_some();
    if !has_own_index && let Some(index) = std::env::var_os("PIP_INDEX_URL") {
        command.env("UV_DEFAULT_INDEX", index);
    }
}

/// A line of a requirements file. A stored lock may have been edited, so it must not be able to add options to the line.
fn requirement_with_hashes(package: &LockedPackage) -> Result<String> {
    let LockedPackage { name, version, sha256, .. } = package;
    let name_and_version = pattern!(r"^[a-z0-9][a-z0-9-]* [\w.!+-]+$");
    ensure!(
        name_and_version.is_match(&format!("{name} {version}")),
        "the lock holds `{name}`, which is not a package's name and version"
    );
    let hashes: String = sha256.iter().map(|digest| format!(" --hash=sha256:{digest}")).collect();
    Ok(format!("{name}=={version}{hashes}"))
}

fn run_compile(command: &mut Command) -> Result<Resolution<Vec<PinnedPackage>>> {
    let output = package_client::run("uv", command.args(["--format=pylock.toml", "--no-header"]))?;
    if output.status.success() {
        let packages = pylock::parse(&output.stdout)?;
        return Ok(Ok(packages));
    }
    let message = error_message(&output.stderr);
    let was_killed = output.status.code().is_none();
    match failure_class::of_uv(&message) {
        Some(class) => Err(index_error(class, &message)),
        None if was_killed => Err(index_error(ErrorClass::Other, &message)),
        None => Ok(Err(Unresolved(message))),
    }
}

/// uv's error on one line, without the warnings before it.
fn error_message(stderr: &[u8]) -> String {
    let stderr = String::from_utf8_lossy(stderr);
    let error = match stderr.split_once("error: ") {
        Some((_, error)) => error,
        None => &stderr,
    };
    let mut message = package_client::on_one_line(error).replace(" cause: ", ": ").replace(" hint: ", " ");
    // This one warning matters, since it explains why nothing fits as of a day.
    if stderr.contains("missing an upload date") {
        message.push_str(" (files are missing an upload date)");
    }
    message
}

fn index_error(class: ErrorClass, message: &str) -> anyhow::Error {
    let hint = "check the network, HTTPS_PROXY and UV_DEFAULT_INDEX, then run the same command again";
    package_client::error(class, "cannot get packages from the Python package index", message, hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_without_wheels_is_found_in_the_reasoning_as_well_as_in_the_hints() {
        let explanation = "Because a>=1,<2 has no usable wheels and b==0.6 has no usable wheels, it cannot be done. \
                           Wheels are required for `a` because building is disabled. Wheels are required for `c` too";
        assert_eq!(Unresolved(explanation.to_owned()).requirements_lacking_wheels(), ["a>=1,<2", "b==0.6", "c"]);
    }
}
