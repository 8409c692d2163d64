//! Solves and installs conda-forge packages, through rattler.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use rattler::install::Installer;
use rattler::package_cache::PackageCache;
use rattler_conda_types::package::{BuildString, DistArchiveIdentifier};
use rattler_conda_types::{
    Channel, ChannelConfig, GenericVirtualPackage, MatchSpec, PackageRecord, ParseStrictness, RepoDataRecord, Subdir,
    Version,
};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{ExcludeNewer, SolverImpl, SolverTask, TimestampPolicy, resolvo};

use super::network::Network;
use super::process::reports_full_disk;
use crate::error::{ErrorClass, bad_input, classified, full_disk, is_full_disk};
use crate::progress;
use crate::record::{Digest, SystemPackage};
use crate::store::{Cache, SharedLock, files};
use crate::text::{pattern, without_credentials};
use crate::tree::file_name;

/// Sandboxes get this version of the C library, so no package may need a later one.
const GLIBC_VERSION: &str = "2.28";
/// Packages that were published later are passed over, so that the same recipe gives the same case on any day.
const SNAPSHOT: &str = "2026-10-15T00:00:00Z";
/// A downloaded package is kept for the next prefix, unless that takes this much room beside the prefixes.
const MAX_UNSHARED_PACKAGE_BYTES: u64 = 4 << 20;
const PACKAGES_AREA: &str = "conda/packages";
const MIRROR_VARIABLE: &str = "CONDA_CHANNEL_ALIAS";

/// Holds the reader of conda-forge's index, which starts on first use.
#[derive(Default)]
pub struct Conda {
    gateway: OnceLock<Gateway>,
}

impl Conda {
    /// The packages that satisfy `spec_texts`, with their dependencies, sorted by file name.
    pub fn solve(&self, cache: &Cache, network: &Network, spec_texts: &[&str]) -> Result<Vec<SystemPackage>> {
        ensure!(cfg!(target_arch = "x86_64"), "auraforge runs only on x86-64 Linux");
        let specs = spec_texts.iter().map(|text| parse_spec(text)).collect::<Result<Vec<_>>>()?;
        let http = network.http()?;
        let gateway = self.gateway.get_or_init(|| {
            progress::step("reading the conda-forge index");
            Gateway::builder().with_client(http.client.clone()).with_cache_dir(cache.area("conda/index")).finish()
        });
        let query = gateway.query([channel()?], [Subdir::Linux64, Subdir::NoArch], specs.clone()).recursive(true);
        let available = http.runtime.block_on(query.execute()).map_err(fetch_error)?.repodata;
        let constraints = vec![parse_spec(&format!("sysroot_linux-64={GLIBC_VERSION}"))?];
        let solve_until = |exclude_newer: Option<ExcludeNewer>| {
            resolvo::Solver.solve(SolverTask {
                specs: specs.clone(),
                constraints: constraints.clone(),
                virtual_packages: virtual_packages(),
                exclude_newer,
                ..SolverTask::from_iter(&available)
            })
        };
        // Only old packages have no time.
        let snapshot = ExcludeNewer::from_datetime(SNAPSHOT.parse().expect("the time is fixed"))
            .with_timestamp_policy(TimestampPolicy::AllowMissing);
        // A recent fix may need a runtime that is newer than the snapshot.
        let solution = solve_until(Some(snapshot)).or_else(|_| solve_until(None)).map_err(|error| {
            bad_input(
                format!("conda-forge cannot supply {}: {}", spec_texts.join(", "), error.to_string().trim()),
                "check the runtime and the system packages that the recipe names",
            )
        })?;
        let mut packages = solution.records.iter().map(package_of_record).collect::<Result<Vec<_>>>()?;
        packages.sort_by(|one, other| one.file.cmp(&other.file));
        Ok(packages)
    }
}

/// Installs exactly `packages` into `prefix`, built to be mounted at `mounted_at`. No package's script is run.
pub fn install(
    cache: &Cache,
    network: &Network,
    packages: &[SystemPackage],
    prefix: &Path,
    mounted_at: &str,
) -> Result<()> {
    let channel = channel()?;
    let records = packages.iter().map(|package| record_of_package(package, &channel)).collect::<Result<Vec<_>>>()?;
    let http = network.http()?;
    let _packages_lock = lock_packages(cache)?;
    let installer = Installer::new()
        .with_download_client(http.client.clone())
        .with_package_cache(PackageCache::new(cache.area(PACKAGES_AREA)))
        .with_target_platform(Subdir::Linux64)
        .with_alternative_target_prefix(mounted_at)
        .with_execute_link_scripts(false);
    http.runtime.block_on(installer.install(prefix, records)).map_err(fetch_error)?;
    // Conda's own records name folders of this machine.
    files::remove(&prefix.join("conda-meta"))?;
    remove_rare_terminal_descriptions(prefix)
}

/// Removes the downloads of those `packages` of which the prefixes use little. A prefix's files are hard links to the
/// downloaded ones, so a file with a single link is used by none: it was copied, or removed as unneeded.
pub fn remove_large_downloads(cache: &Cache, packages: &[SystemPackage]) -> Result<()> {
    let _packages_lock = lock_packages(cache)?;
    for package in packages {
        let name = file_name(&package.file).trim_end_matches(".conda").trim_end_matches(".tar.bz2");
        let folder = cache.area(PACKAGES_AREA).join(name);
        if !folder.is_dir() {
            continue;
        }
        let mut unshared_bytes = 0;
        files::walk(&folder, &mut |_, metadata| {
            if metadata.is_file() && metadata.nlink() == 1 {
                unshared_bytes += metadata.len();
            }
            Ok(())
        })?;
        if unshared_bytes > MAX_UNSHARED_PACKAGE_BYTES {
            cache.discard(&folder)?;
        }
    }
    Ok(())
}

/// Keeps a download from being removed while another prefix is linked to it.
fn lock_packages(cache: &Cache) -> Result<SharedLock> {
    SharedLock::take(&cache.area("locks/conda-packages"))
}

/// Refuses a spec that names a channel or an address, since every package must come from conda-forge.
fn parse_spec(text: &str) -> Result<MatchSpec> {
    match MatchSpec::from_str(text, ParseStrictness::Lenient) {
        Ok(spec) if spec.channel.is_none() && spec.url.is_none() => Ok(spec),
        _ => Err(bad_input(
            format!("`{text}` is not a conda-forge package"),
            "write a name and, if you like, a version: `zlib` or `zlib=1.3`",
        )),
    }
}

/// The system that the solver assumes. It is fixed, so that the answer does not depend on this machine.
fn virtual_packages() -> Vec<GenericVirtualPackage> {
    let virtual_package = |name: &str, version: &str| GenericVirtualPackage {
        name: name.parse().expect("the name is fixed"),
        version: version.parse().expect("the version is fixed"),
        build_string: BuildString::new_unchecked("0"),
    };
    vec![virtual_package("__glibc", GLIBC_VERSION), virtual_package("__linux", "4.18"), virtual_package("__unix", "0")]
}

fn channel() -> Result<Channel> {
    let mut config = ChannelConfig::default_with_root_dir(PathBuf::from("/"));
    if let Ok(mirror) = std::env::var(MIRROR_VARIABLE) {
        config.channel_alias = format!("{}/", mirror.trim_end_matches('/')).parse().map_err(|_| {
            bad_input(format!("{MIRROR_VARIABLE} is not a URL"), "set it to your conda mirror's address, or unset it")
        })?;
    }
    Ok(Channel::from_name("conda-forge", &config))
}

fn package_of_record(record: &RepoDataRecord) -> Result<SystemPackage> {
    let file = format!("{}/{}", record.package_record.subdir, record.identifier);
    let sha256 = record.package_record.sha256.with_context(|| format!("conda-forge gives no hash for {file}"))?;
    Ok(SystemPackage { file, sha256: Digest(sha256.into()) })
}

/// Rebuilds the record that the installer needs from a package's file name and hash, without reading the index.
fn record_of_package(package: &SystemPackage, channel: &Channel) -> Result<RepoDataRecord> {
    let malformed = || format!("`{}` is not the name of a conda package", package.file);
    let (subdir, file_name) = package.file.split_once('/').with_context(malformed)?;
    ensure!(["linux-64", "noarch"].contains(&subdir) && !file_name.contains('/'), malformed());
    let identifier = DistArchiveIdentifier::try_from_filename(file_name).with_context(malformed)?;
    let parts = &identifier.identifier;
    let mut package_record = PackageRecord::new(
        parts.name.parse()?,
        parts.version.parse::<Version>()?,
        BuildString::new_unchecked(&parts.build_string),
    );
    package_record.subdir = subdir.to_owned();
    package_record.sha256 = Some(package.sha256.0.into());
    let url = channel.platform_url(subdir.parse()?).join(file_name)?;
    Ok(RepoDataRecord { package_record, identifier, url, channel: None })
}

/// The descriptions are thousands of files, and every command checks each file of a prefix.
fn remove_rare_terminal_descriptions(prefix: &Path) -> Result<()> {
    // Such as `vt100`, `xterm` and `tmux-256color`.
    let common_terminal = pattern!(
        r"^(ansi|dumb|linux|vt(52|100|102|220)|(xterm|screen|tmux|rxvt|rxvt-unicode|screen\.xterm|putty|konsole|gnome|vte|st|foot|alacritty|kitty|wezterm|ghostty)(-(256color|color|direct))?)$"
    );
    let terminfo = prefix.join("share/terminfo");
    for initial in files::names_in(&terminfo)? {
        let folder = terminfo.join(initial);
        for name in files::names_in(&folder)? {
            if !common_terminal.is_match(&name) {
                files::remove(&folder.join(name))?;
            }
        }
    }
    Ok(())
}

/// Classifies a failure to read the index or to install. Rattler's errors hide the type of their cause, so this is the
/// one place that reads their words.
fn fetch_error(error: impl Into<anyhow::Error>) -> anyhow::Error {
    let error = error.into();
    if is_full_disk(&error) {
        return error;
    }
    let cause = without_credentials(&format!("{error:#}"));
    if reports_full_disk(&cause) {
        return full_disk(cause);
    }
    classified(
        network_failure_class(&cause),
        format!("cannot get packages from conda-forge: {cause}"),
        format!(
            "check the network and HTTPS_PROXY, or set {MIRROR_VARIABLE} to a mirror; then run the same command again"
        ),
    )
}

/// Goes by the words of reqwest, such as "HTTP status client error (429 Too Many Requests)", and of the system.
fn network_failure_class(cause: &str) -> ErrorClass {
    const BUSY: &[&str] = &[
        "http status server error",
        "http status client error (429",
        "timed out",
        "connection reset",
        "connection closed",
        "broken pipe",
    ];
    const UNAVAILABLE: &[&str] = &[
        "http status client error (401",
        "http status client error (403",
        "client error (connect)",
        "no route to host",
        "network is unreachable",
        "connection refused",
        "dns error",
    ];
    let cause = cause.to_lowercase();
    if BUSY.iter().any(|words| cause.contains(words)) {
        return ErrorClass::ServerBusy;
    }
    if UNAVAILABLE.iter().any(|words| cause.contains(words)) {
        return ErrorClass::ServerUnavailable;
    }
    ErrorClass::Other
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::class_of;

    #[test]
    fn a_failure_to_fetch_is_classified_by_its_cause() {
        let examples = [
            ("HTTP status server error (503 Service Unavailable) for url (https://a.test/)", ErrorClass::ServerBusy),
            ("HTTP status client error (429 Too Many Requests) for url (https://a.test/)", ErrorClass::ServerBusy),
            ("error sending request: client error (Connect): operation timed out", ErrorClass::ServerBusy),
            ("HTTP status client error (403 Forbidden) for url (https://a.test/)", ErrorClass::ServerUnavailable),
            ("client error (Connect): tcp connect error: No route to host", ErrorClass::ServerUnavailable),
            ("failed to link bash: No space left on device (os error 28)", ErrorClass::DiskFull),
            ("hash mismatch when extracting zlib-1.3-h503_429.conda", ErrorClass::Other),
        ];
        for (cause, class) in examples {
            assert_eq!(class_of(&fetch_error(anyhow::anyhow!(cause))), class, "{cause}");
        }
    }
}
