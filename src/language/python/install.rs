//! Turns a lock into folders that a sandbox mounts. The project's own code is never among them.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::backend::{self, Goal};
use super::needs::ini_value;
use crate::error::failure;
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, Environment, Layout, LockedPackage, SystemPackage};
use crate::sandbox::{INPUT, Image, WORKSPACE};
use crate::source::pypi::{self, Runtime, Uv};
use crate::store::files;
use crate::text::{count, pattern};
use crate::toolchain::RUNTIME;
use crate::tree::{self, File, Mode, Tree};

const PACKAGES: &str = "/opt/packages";
const PROJECT: &str = "/opt/project";

pub fn for_tests(machine: &Machine, environment: &Environment, layout: &Layout) -> Result<Image> {
    ensure!(
        pattern!(r"^3\.\d+$").is_match(&environment.runtime_version),
        "`{}` is not a version of Python",
        environment.runtime_version
    );
    let runtime = Runtime::install(machine, &environment.runtime_version, environment.runtime.clone())?;
    let mut image = image(machine, &environment.base, &runtime, &environment.packages)?;
    let project = project_files(environment, layout)?;
    image.mounts.push((
        machine.cache.entry("projects", project.digest(), |entry| project.write_directory(entry))?,
        PROJECT.to_owned(),
    ));
    image.path.insert(0, format!("{PROJECT}/bin"));
    Ok(image)
}

/// What an editable install would leave: metadata, commands, and the way to the working tree.
fn project_files(environment: &Environment, layout: &Layout) -> Result<Tree> {
    let mut files = Tree::default();
    // A path file puts the tree after the standard library and the runner, where it can shadow neither.
    files.write("tree.pth", layout.import_roots.iter().map(|root| format!("{WORKSPACE}/{root}\n")).collect::<String>());
    for (path, text) in environment.adapter_data.iter() {
        ensure!(tree::inside(path).as_ref() == Some(path), "the project's metadata holds the path `{path}`");
        files.write(path, text.as_str());
        let declared = pattern!(r"(?m)^([\w][\w.-]*) *= *([\w.]+) *: *([\w.]+)").captures_iter(text);
        for found in declared.filter(|found| !ini_value(text, "console_scripts", &found[1]).is_empty()) {
            let (module, function) = (&found[2], &found[3]);
            let imported = function.split('.').next().unwrap_or(function);
            let script = format!(
                "#!{PACKAGES}/bin/python\nimport sys\nfrom {module} import {imported}\nsys.exit({function}())\n"
            );
            files.set(&format!("bin/{}", &found[1]), Some(File::new(Mode::Executable, script.into_bytes())));
        }
    }
    Ok(files)
}

pub fn image(machine: &Machine, base: &[SystemPackage], runtime: &Runtime, lock: &[LockedPackage]) -> Result<Image> {
    let key = Digest::of_value(&(&runtime.packages, lock));
    let installed = machine.cache.entry("environments", key, |entry| {
        packages(machine, runtime, lock, entry, Places { runtime: RUNTIME, packages: PACKAGES })?;
        let paths = format!("import site; site.addsitedir('{PROJECT}'); site.addsitedir('{INPUT}')\n");
        files::write(&entry.join(site_packages(runtime)).join("workspace.pth"), paths.as_bytes())
    })?;
    let variables = [
        ("VIRTUAL_ENV", PACKAGES.to_owned()),
        ("PYTHONHASHSEED", "0".to_owned()),
        ("PYTHONDONTWRITEBYTECODE", "1".to_owned()),
        // For compilers that a recipe adds, and for what they build.
        ("CPATH", format!("{RUNTIME}/include")),
        ("LIBRARY_PATH", format!("{RUNTIME}/lib")),
        ("PKG_CONFIG_PATH", format!("{RUNTIME}/lib/pkgconfig")),
    ];
    Ok(Image {
        base: machine.toolchain.base(base)?,
        mounts: vec![(runtime.prefix.clone(), RUNTIME.to_owned()), (installed, PACKAGES.to_owned())],
        path: vec![format!("{PACKAGES}/bin"), format!("{RUNTIME}/bin")],
        variables: variables.map(|(name, value)| (name.to_owned(), value)).into(),
        hidden: Vec::new(),
    })
}

/// Where an interpreter and its packages will appear in a sandbox.
#[derive(Clone, Copy)]
pub struct Places<'a> {
    pub runtime: &'a str,
    pub packages: &'a str,
}

fn site_packages(runtime: &Runtime) -> String {
    format!("lib/python{}/site-packages", runtime.version)
}

/// Fills a cache entry with a virtual environment.
pub fn packages(
    machine: &Machine,
    runtime: &Runtime,
    lock: &[LockedPackage],
    entry: &Path,
    places: Places,
) -> Result<()> {
    progress::step(format!("installing {} for Python {}", count(lock.len(), "package"), runtime.version));
    let site = site_packages(runtime);
    let target = entry.join(&site);
    files::create_folder(&target)?;
    let uv = Uv::new(machine, runtime)?;
    uv.install_locked(&lock.iter().filter(|package| package.built_with.is_none()).collect::<Vec<_>>(), &target)?;
    let mut wheels = Vec::new();
    for package in lock {
        if let Some(built_with) = &package.built_with {
            wheels.extend(build_locked(machine, &uv, runtime, package, built_with)?);
        }
    }
    uv.install_files(&wheels, &target)?;

    files::create_folder(&entry.join("bin"))?;
    move_scripts(&target.join("bin"), &entry.join("bin"), runtime, places)?;
    for name in ["python".to_owned(), "python3".to_owned(), format!("python{}", runtime.version)] {
        files::remove(&entry.join("bin").join(&name))?;
        symlink(format!("{}/bin/python{}", places.runtime, runtime.version), entry.join("bin").join(name))?;
    }
    for name in files::names_in(&target)?.iter().filter(|name| name.ends_with(".dist-info")) {
        // It names a folder of this machine.
        files::remove(&target.join(name).join("direct_url.json"))?;
    }
    files::write(
        &entry.join("pyvenv.cfg"),
        format!("home = {}/bin\ninclude-system-site-packages = false\n", places.runtime).as_bytes(),
    )?;
    // The sweep trusts bytecode that stands beside its source, so it must be ours and not a wheel's.
    let mut shipped = Vec::new();
    files::walk(&target, &mut |path, _| {
        shipped.extend(path.ends_with("__pycache__").then(|| path.to_owned()));
        Ok(())
    })?;
    shipped.iter().try_for_each(|folder| files::remove(folder))?;
    runtime.compile(&target, &format!("{}/{site}", places.packages))
}

fn build_locked(
    machine: &Machine,
    uv: &Uv,
    runtime: &Runtime,
    package: &LockedPackage,
    built_with: &[LockedPackage],
) -> Result<Vec<PathBuf>> {
    let LockedPackage { name, version, sha256, .. } = package;
    let label = format!("{name} {version}");
    let archive = match sha256.iter().find_map(|digest| pypi::cached_archive(machine, *digest)) {
        Some(archive) => archive,
        None => pypi::download_source(machine, &uv.look_up(&format!("{name}=={version}"))??)?,
    };
    if !sha256.contains(&Digest::of(&archive)) {
        return Err(failure(
            format!("the index's {label} is not the one that was locked"),
            "check which index or mirror is in use",
        ));
    }
    let folder = backend::build(
        machine,
        runtime,
        &crate::source::unpack(&archive, name, version)?,
        built_with,
        &label,
        Goal::Wheel,
    )?;
    Ok(files::names_in(&folder)?.iter().filter(|name| name.ends_with(".whl")).map(|name| folder.join(name)).collect())
}

/// uv writes this machine's path to the interpreter into each script.
fn move_scripts(from: &Path, to: &Path, runtime: &Runtime, places: Places) -> Result<()> {
    if !from.is_dir() {
        return Ok(());
    }
    let ours = regex::escape(&runtime.interpreter().to_string_lossy());
    let ours = regex::bytes::Regex::new(&format!(r"{ours}[\d.]*"))?;
    let mut scripts = Tree::read_directory(from, |_| false)?;
    for (name, file) in scripts.clone().files() {
        scripts.write(name, ours.replace(file.bytes(), format!("{}/bin/python", places.packages).as_bytes()));
    }
    scripts.write_directory(to)?;
    files::remove(from)
}

/// The top-level modules of the standard library and of the installed packages.
pub fn importable_names(image: &Image) -> BTreeSet<String> {
    let list = |folder: &Path| files::names_in(folder).unwrap_or_default();
    let mut names = BTreeSet::new();
    for (source, _) in &image.mounts {
        let libraries = list(&source.join("lib"))
            .into_iter()
            .filter(|name| name.starts_with("python3"))
            .map(|name| source.join("lib").join(name));
        for folder in libraries.flat_map(|library| ["", "lib-dynload", "site-packages"].map(|part| library.join(part)))
        {
            names.extend(list(&folder).iter().filter_map(|name| name.split('.').next().map(str::to_owned)));
        }
    }
    names
}
