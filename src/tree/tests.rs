//! Seeded property tests for the readers of patches and archives.

use proptest::prelude::*;

use super::file::{File, Mode};
use super::file_tree::{Tree, tree_of};
use super::path::safe_relative_path;
use super::{archive, diff, patch};
use crate::seeded_proptest_config;

/// Small trees that are hard to write as a patch: text that looks like a diff, mixed line ends, binary files, links,
/// and names that need quoting.
fn any_tree() -> impl Strategy<Value = Tree> {
    let content = prop_oneof![
        "((--- a|\\+\\+\\+ b|@@ -1 \\+1 @@|diff --git a/x b/x|-- |\\\\|text|)(\n|\r\n|\r)?){0,12}"
            .prop_map(String::into_bytes),
        prop::collection::vec(any::<u8>(), 0..200),
    ];
    let file = (content, prop::sample::select(vec![Mode::Plain, Mode::Executable]))
        .prop_map(|(bytes, mode)| File::new(mode, bytes));
    let link = "(\\./|\\.\\./|/)?[a-c/]{0,4}x".prop_map(|target| File::new(Mode::Link, target.into_bytes()));
    let files = prop::collection::btree_map("([ab]/){0,2}[xé \"\t\\\\]{0,2}f", prop_oneof![4 => file, 1 => link], 0..6);
    files.prop_map(|files| files.into_iter().collect())
}

fn damaged(mut bytes: Vec<u8>, corruptions: &[(prop::sample::Index, u8)]) -> Vec<u8> {
    for (place, byte) in corruptions {
        if !bytes.is_empty() {
            let place = place.index(bytes.len());
            bytes[place] = *byte;
        }
    }
    bytes
}

/// A few positions to overwrite, each with a byte that often has a meaning in a path or a patch.
fn corruptions() -> impl Strategy<Value = Vec<(prop::sample::Index, u8)>> {
    prop::collection::vec(
        (any::<prop::sample::Index>(), prop_oneof![any::<u8>(), prop::sample::select(b"./\n\"\\@-+ 9".to_vec())]),
        1..6,
    )
}

fn as_tar(tree: &Tree) -> Vec<u8> {
    let mut bytes = Vec::new();
    archive::write_tar(tree, &mut bytes).unwrap();
    bytes
}

/// A zip of empty files. A name that the zip library refuses, such as a duplicate, is left out.
fn as_zip(names: &[String]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for name in names {
        let _ = writer.start_file(name, zip::write::SimpleFileOptions::default());
    }
    writer.finish().unwrap().into_inner()
}

proptest! {
    #![proptest_config(seeded_proptest_config())]

    #[test]
    fn a_patch_splits_into_exactly_its_files_and_loses_no_byte(old in any_tree(), new in any_tree()) {
        let written = diff::between(&old, &new);
        let sections = patch::split(written.as_bytes()).unwrap();
        let paths = sections.iter().flat_map(|section| &section.paths).map(String::as_str).collect();
        prop_assert_eq!(old.changed_paths(&new), paths);
        prop_assert_eq!(sections.iter().flat_map(|section| section.bytes.clone()).collect::<Vec<u8>>(), written.into_bytes());
    }

    #[test]
    fn a_right_patch_is_split_alike_when_its_form_is_not_trusted(old in any_tree(), new in any_tree()) {
        let written = diff::between(&old, &new);
        prop_assert_eq!(patch::split_for_tree(written.as_bytes(), &old), patch::split(written.as_bytes()));
    }

    #[test]
    fn a_damaged_patch_never_names_a_path_outside(old in any_tree(), new in any_tree(), corruptions in corruptions()) {
        let sections = patch::split_for_tree(&damaged(diff::between(&old, &new).into_bytes(), &corruptions), &old).unwrap_or_default();
        for path in sections.iter().flat_map(|section| &section.paths) {
            prop_assert!(!path.starts_with('/') && path.split('/').all(|part| !matches!(part, "" | "." | "..")), "{path}");
        }
    }

    #[test]
    fn a_tree_comes_back_from_its_archive(tree in any_tree()) {
        prop_assert_eq!(archive::read(&as_tar(&tree)).unwrap().digest(), tree.digest());
    }

    #[test]
    fn an_archive_with_a_path_outside_itself_is_refused(names in prop::collection::vec("/?((\\.\\.|\\.|a)[/\\\\]){0,3}f", 1..4)) {
        let leaves_the_archive = names.iter().any(|name| name.starts_with('/') || name.contains(".."));
        prop_assert_eq!(archive::read(&as_zip(&names)).is_err(), leaves_the_archive);
    }

    #[test]
    fn a_damaged_archive_is_refused_or_stays_inside(tree in any_tree(), corruptions in corruptions(), is_zip in any::<bool>()) {
        let whole = if is_zip { as_zip(&tree.paths().map(str::to_owned).collect::<Vec<_>>()) } else { as_tar(&tree) };
        if let Ok(read) = archive::read_up_to(&damaged(whole, &corruptions), 1 << 20) {
            prop_assert!(read.paths().all(|path| safe_relative_path(path).as_deref() == Some(path)) && read.path_through_link().is_none());
        }
    }
}

#[test]
fn an_archive_may_not_write_through_a_link_or_unpack_past_its_limit() {
    let mut tree = tree_of(&[("out/marker", "0123456789")]);
    assert!(archive::read_up_to(&as_tar(&tree), 1 << 20).is_ok());
    let mut large = tree.clone();
    large.write("large", vec![0; 1 << 20]);
    assert!(archive::read_up_to(&as_tar(&large), 1 << 20).unwrap_err().to_string().contains("more than the limit"));
    tree.set("out", Some(File::new(Mode::Link, b"/tmp".to_vec())));
    assert!(archive::read(&as_tar(&tree)).unwrap_err().to_string().contains("beneath a link"));
}
