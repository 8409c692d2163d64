//! Solves and installs conda-forge packages, through rattler.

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
use rattler_solve::{SolverImpl, SolverTask, resolvo};

use super::Toolchain;
use crate::error::{bad_input, failure, is_full_disk};
use crate::progress;
use crate::record::{Digest, SystemPackage};
use crate::store::files;
use crate::text::{pattern, without_credentials};

/// Sandboxes get this C library, so nothing may need a later one.
const GLIBC: &str = "2.28";
const MIRROR_VARIABLE: &str = "CONDA_CHANNEL_ALIAS";

#[derive(Default)]
pub(super) struct Conda(OnceLock<Gateway>);

impl Toolchain {
    /// The packages that satisfy `specs`. A machine keeps its first answer, so that its cases share runtimes.
    pub fn solve(&self, specs: &[&str]) -> Result<Vec<SystemPackage>> {
        self.cache.remembered("solves", Digest::of_value(&specs), || self.solve_afresh(specs))
    }

    fn solve_afresh(&self, names: &[&str]) -> Result<Vec<SystemPackage>> {
        ensure!(cfg!(target_arch = "x86_64"), "auraforge runs only on x86-64 Linux");
        let parse = |spec: &str| {
            MatchSpec::from_str(spec, ParseStrictness::Lenient)
                .ok()
                .filter(|parsed| parsed.channel.is_none() && parsed.url.is_none())
                .ok_or_else(|| {
                    bad_input(
                        format!("`{spec}` is not a conda-forge package"),
                        "write a name and, if you like, a version: `zlib` or `zlib=1.3`",
                    )
                })
        };
        let specs = names.iter().map(|spec| parse(spec)).collect::<Result<Vec<_>>>()?;
        let (runtime, client) = self.network.start()?;
        let gateway = self.conda.0.get_or_init(|| {
            progress::step("reading the conda-forge index");
            Gateway::builder().with_client(client.clone()).with_cache_dir(self.cache.area("conda/index")).finish()
        });
        let query = gateway.query([channel()?], [Subdir::Linux64, Subdir::NoArch], specs.clone()).recursive(true);
        let available = runtime.block_on(query.execute()).map_err(unreachable)?.repodata;
        let virtual_packages =
            [("__glibc", GLIBC), ("__linux", "4.18"), ("__unix", "0")].map(|(name, version)| GenericVirtualPackage {
                name: name.parse().expect("the name is fixed"),
                version: version.parse().expect("the version is fixed"),
                build_string: BuildString::new_unchecked("0"),
            });
        let task = SolverTask {
            specs,
            constraints: vec![parse(&format!("sysroot_linux-64={GLIBC}"))?],
            virtual_packages: virtual_packages.into(),
            ..SolverTask::from_iter(&available)
        };
        let solution = resolvo::Solver.solve(task).map_err(|error| {
            bad_input(
                format!("conda-forge cannot supply {}: {}", names.join(", "), error.to_string().trim()),
                "check the runtime and the system packages that the recipe names",
            )
        })?;
        let lock = |record: &RepoDataRecord| {
            let file = format!("{}/{}", record.package_record.subdir, record.identifier);
            let sha256 =
                record.package_record.sha256.with_context(|| format!("conda-forge gives no hash for {file}"))?;
            Ok(SystemPackage { file, sha256: Digest(sha256.into()) })
        };
        let mut packages = solution.records.iter().map(lock).collect::<Result<Vec<_>>>()?;
        packages.sort_by(|one, other| one.file.cmp(&other.file));
        Ok(packages)
    }

    /// A prefix that holds exactly `packages`, built to be mounted at `mounted_at`. No package's script is run.
    pub fn install(
        &self,
        what: &str,
        packages: &[SystemPackage],
        mounted_at: &str,
        finish: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        self.cache.entry("prefixes", Digest::of_value(&(packages, mounted_at)), |prefix| {
            progress::step(format!("installing {what} into the cache"));
            let channel = channel()?;
            let records = packages.iter().map(|package| record(package, &channel)).collect::<Result<Vec<_>>>()?;
            let (runtime, client) = self.network.start()?;
            let installer = Installer::new()
                .with_download_client(client.clone())
                .with_package_cache(PackageCache::new(self.cache.area("conda/packages")))
                .with_target_platform(Subdir::Linux64)
                .with_alternative_target_prefix(mounted_at)
                .with_execute_link_scripts(false);
            runtime.block_on(installer.install(prefix, records)).map_err(unreachable)?;
            // It names folders of this machine.
            files::remove(&prefix.join("conda-meta"))?;
            drop_rare_terminals(prefix)?;
            finish(prefix)
        })
    }
}

/// They are thousands of files, and every command checks each file of a prefix.
fn drop_rare_terminals(prefix: &Path) -> Result<()> {
    let is_common = pattern!(
        r"^(ansi|dumb|linux|vt(52|100|102|220)|(xterm|screen|tmux|rxvt|rxvt-unicode|screen\.xterm|putty|konsole|gnome|vte|st|foot|alacritty|kitty|wezterm|ghostty)(-(256color|color|direct))?)$"
    );
    let descriptions = prefix.join("share/terminfo");
    for folder in files::names_in(&descriptions)?.into_iter().map(|initial| descriptions.join(initial)) {
        for name in files::names_in(&folder)?.iter().filter(|name| !is_common.is_match(name)) {
            files::remove(&folder.join(name))?;
        }
    }
    Ok(())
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

fn record(package: &SystemPackage, channel: &Channel) -> Result<RepoDataRecord> {
    let damaged = || format!("`{}` is not the name of a conda package", package.file);
    let (subdir, name) = package
        .file
        .split_once('/')
        .filter(|(subdir, name)| ["linux-64", "noarch"].contains(subdir) && !name.contains('/'))
        .with_context(damaged)?;
    let identifier = DistArchiveIdentifier::try_from_filename(name).with_context(damaged)?;
    let parts = &identifier.identifier;
    let mut package_record = PackageRecord::new(
        parts.name.parse()?,
        parts.version.parse::<Version>()?,
        BuildString::new_unchecked(&parts.build_string),
    );
    package_record.subdir = subdir.to_owned();
    package_record.sha256 = Some(package.sha256.0.into());
    let url = channel.platform_url(subdir.parse()?).join(name)?;
    Ok(RepoDataRecord { package_record, identifier, url, channel: None })
}

fn unreachable(error: impl Into<anyhow::Error>) -> anyhow::Error {
    let error = error.into();
    if is_full_disk(&error) {
        return error;
    }
    let cause = without_credentials(&format!("{error:#}"));
    failure(
        format!("cannot get packages from conda-forge: {cause}"),
        format!(
            "check the network and HTTPS_PROXY, or set {MIRROR_VARIABLE} to a mirror; then run the same command again"
        ),
    )
}
