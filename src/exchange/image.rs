//! Writes a solver's view as a container's build context. The image starts from scratch, so building needs no network.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::machine::Machine;
use crate::record::Digest;
use crate::sandbox::{self, Image, WORKSPACE};
use crate::seal::view::SolverView;
use crate::store::files;
use crate::toolchain::{BASE, Git};
use crate::tree::{File, Mode, Tree, archive};

/// The folder of an export that holds shared layers while images are written. Each image has its own links to them.
pub const SHARED_LAYERS: &str = ".layers";
/// Where SWE-bench's harness applies a patch. In our images it is a link to the workspace.
const TESTBED: &str = "testbed";

/// A folder of the host that becomes one layer of the image.
struct Layer<'a> {
    source: &'a Path,
    /// The folder's absolute path in the image.
    mount_point: &'a str,
    /// Files that hold a copy of the answer, and therefore go in empty. Their paths are relative to the folder.
    emptied_files: Vec<&'a str>,
}

/// Fills `folder`, which is within the export's folder `export_root`. Returns the hash of the workspace's one commit.
pub fn write_build_context(view: SolverView, folder: &Path, export_root: &Path) -> Result<String> {
    let machine = view.environment.machine;
    let image = &view.environment.image;
    files::create_folder(folder)?;

    let mut dockerfile = "FROM scratch\n".to_owned();
    let mut layers = vec![Layer::of_mount(image, &image.base, BASE)];
    for (source, mount_point) in &image.mounts {
        layers.push(Layer::of_mount(image, source, mount_point));
    }
    for layer in &layers {
        let name = layer.write_shared(machine, &export_root.join(SHARED_LAYERS), folder)?;
        dockerfile += &format!("ADD {name} /\n");
    }

    files::write_with(&folder.join("system.tar"), |file| archive::write_tar(&system_files(), BufWriter::new(file)))?;
    let scratch = machine.cache.scratch()?;
    let checkout = scratch.path().join("tree");
    view.check_out(&checkout)?;
    let workspace = Layer { source: &checkout, mount_point: WORKSPACE, emptied_files: Vec::new() };
    workspace.write_tar(&folder.join("workspace.tar"))?;
    dockerfile += &format!("ADD system.tar workspace.tar /\nWORKDIR {WORKSPACE}\n");

    for (name, value) in sandbox::image_variables(image) {
        // Docker would expand a bare `$`, even within quotes.
        let quoted = serde_json::Value::from(value).to_string().replace('$', "\\$");
        dockerfile += &format!("ENV {name}={quoted}\n");
    }
    dockerfile += "CMD [\"bash\"]\n";
    files::write(&folder.join("Dockerfile"), dockerfile.as_bytes())?;

    let commit = Git::output(machine.toolchain.git()?.isolated(&checkout).args(["rev-parse", "HEAD"]))?;
    Ok(String::from_utf8_lossy(&commit).trim().to_owned())
}

impl<'a> Layer<'a> {
    fn of_mount(image: &'a Image, source: &'a Path, mount_point: &'a str) -> Self {
        let prefix = format!("{mount_point}/");
        let emptied_files = image.hidden.iter().filter_map(|path| path.strip_prefix(&prefix)).collect();
        Self { source, mount_point, emptied_files }
    }

    /// Packs the layer into `shared` unless another task already has, and links it into `folder`. Returns its file name.
    fn write_shared(&self, machine: &Machine, shared: &Path, folder: &Path) -> Result<String> {
        let source_name = self.source.file_name().map(|name| name.to_string_lossy());
        let hash = Digest::of_value(&(source_name, self.mount_point, &self.emptied_files));
        let name = format!("{:.16}.tar", hash.short());
        let shared_file = shared.join(&name);
        let _lock = machine.cache.lock("layers", Digest::of(name.as_bytes()))?;
        if !shared_file.exists() {
            self.write_tar(&shared_file)?;
        }
        let own_file = folder.join(&name);
        if fs_err::hard_link(&shared_file, &own_file).is_err() {
            fs_err::copy(&shared_file, &own_file)?;
        }
        Ok(name)
    }

    fn write_tar(&self, tar_file: &Path) -> Result<()> {
        files::write_with(tar_file, |file| self.pack(BufWriter::new(file)))
            .with_context(|| format!("cannot pack {}", self.mount_point))
    }

    fn pack(&self, writer: impl Write) -> std::io::Result<()> {
        let mut builder = tar::Builder::new(writer);
        builder.follow_symlinks(false);
        builder.sparse(false);
        files::walk(self.source, &mut |path, metadata| {
            let relative = path.strip_prefix(self.source).unwrap_or(path);
            let name = Path::new(without_root(self.mount_point)).join(relative);
            if !self.emptied_files.iter().any(|emptied| relative == Path::new(emptied)) {
                return builder.append_path_with_name(path, name);
            }
            let mut header = tar::Header::new_gnu();
            header.set_metadata(metadata);
            header.set_entry_type(tar::EntryType::Regular);
            header.set_size(0);
            builder.append_data(&mut header, name, std::io::empty())
        })?;
        builder.into_inner()?.flush()
    }
}

/// The links, settings and empty folders that our own sandbox makes each time that it starts.
fn system_files() -> Tree {
    let mut tree = Tree::default();
    for (link, target) in sandbox::system_links() {
        tree.set(without_root(link), Some(File::new(Mode::Link, target.into_bytes())));
    }
    tree.set(TESTBED, Some(File::new(Mode::Link, without_root(WORKSPACE).as_bytes().to_vec())));
    for (name, text) in sandbox::etc_files(sandbox::USER, true) {
        // The container's runtime provides /etc/hosts.
        if name != "hosts" {
            tree.write(&format!("etc/{name}"), text);
        }
    }
    for folder in ["tmp", without_root(sandbox::HOME)] {
        tree.write(&format!("{folder}/.keep"), "");
    }
    tree
}

fn without_root(absolute_path: &str) -> &str {
    &absolute_path[1..]
}
