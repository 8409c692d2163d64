//! A solver's view as a container's build context. It starts from nothing, so building it needs no network.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::record::Digest;
use crate::sandbox::{self, Image, WORKSPACE};
use crate::seal::view::View;
use crate::store::files;
use crate::toolchain::{BASE, Git};
use crate::tree::{File, Mode, Tree, archive};

/// Where SWE-bench's harness applies a patch.
const TESTBED: &str = "testbed";

/// Fills `folder`, and returns the hash of the tree's one commit. Layers that tasks share are kept once, in `shared`.
pub fn write(view: View, folder: &Path, shared: &Path) -> Result<String> {
    let (machine, image) = (view.environment.machine, &view.environment.image);
    files::create_folder(folder)?;
    let mut recipe = "FROM scratch\n".to_owned();
    for (source, place) in [(image.base.clone(), BASE.to_owned())].iter().chain(&image.mounts) {
        let hidden: Vec<&str> =
            image.hidden.iter().filter_map(|path| path.strip_prefix(&format!("{place}/"))).collect();
        let name = format!(
            "{:.16}.tar",
            Digest::of_value(&(source.file_name().map(|name| name.to_string_lossy()), place, &hidden)).short()
        );
        let layer = shared.join(&name);
        let _writing = machine.cache.lock("layers", Digest::of(name.as_bytes()))?;
        if !layer.exists() {
            pack(source, place, &hidden, &layer)?;
        }
        std::fs::hard_link(&layer, folder.join(&name))
            .or_else(|_| std::fs::copy(&layer, folder.join(&name)).map(drop))?;
        recipe += &format!("ADD {name} /\n");
    }
    files::write_with(&folder.join("system.tar"), |file| archive::write_tar(&system(), BufWriter::new(file)))?;
    let scratch = machine.cache.scratch()?;
    let checkout = scratch.path().join("tree");
    view.check_out(&checkout)?;
    pack(&checkout, WORKSPACE, &[], &folder.join("workspace.tar"))?;
    recipe += &format!("ADD system.tar workspace.tar /\nWORKDIR {WORKSPACE}\n{}CMD [\"bash\"]\n", variables(image));
    files::write(&folder.join("Dockerfile"), recipe.as_bytes())?;
    let commit = Git::output(machine.toolchain.git()?.isolated(&checkout).args(["rev-parse", "HEAD"]))?;
    Ok(String::from_utf8_lossy(&commit).trim().to_owned())
}

fn variables(image: &Image) -> String {
    let line = |(name, value): (String, String)| {
        format!("ENV {name}={}\n", serde_json::Value::from(value).to_string().replace('$', "\\$"))
    };
    sandbox::variables_of(image).into_iter().map(line).collect()
}

fn system() -> Tree {
    let links = sandbox::links()
        .into_iter()
        .map(|(link, target)| (&link[1..], target))
        .chain([(TESTBED, WORKSPACE[1..].to_owned())]);
    let mut tree: Tree =
        links.map(|(link, target)| (link.to_owned(), File::new(Mode::Link, target.into_bytes()))).collect();
    for (name, text) in sandbox::settings(sandbox::USER, true).into_iter().filter(|(name, _)| *name != "hosts") {
        tree.write(&format!("etc/{name}"), text);
    }
    ["tmp", &sandbox::HOME[1..]].iter().for_each(|folder| tree.write(&format!("{folder}/.keep"), ""));
    tree
}

/// The `hidden` files hold a copy of the answer, and go in empty.
fn pack(source: &Path, place: &str, hidden: &[&str], layer: &Path) -> Result<()> {
    let packed = files::write_with(layer, |file| {
        let mut builder = tar::Builder::new(BufWriter::new(file));
        builder.follow_symlinks(false);
        builder.sparse(false);
        files::walk(source, &mut |path, metadata| {
            let within = path.strip_prefix(source).unwrap_or(path);
            let name: PathBuf = Path::new(&place[1..]).join(within);
            if !hidden.iter().any(|hidden| within == Path::new(hidden)) {
                return builder.append_path_with_name(path, name);
            }
            let mut header = tar::Header::new_gnu();
            header.set_metadata(metadata);
            header.set_entry_type(tar::EntryType::Regular);
            header.set_size(0);
            builder.append_data(&mut header, name, std::io::empty())
        })?;
        builder.into_inner()?.flush()
    });
    packed.with_context(|| format!("cannot pack {place}"))
}
