#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{symlink, MetadataExt};
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use tar::EntryType::{self, Directory, Link, Regular, Symlink};
use tar::{Archive, Builder, Header};

// Kind, path, and the link's target or the file's text. ROOT is the destination's parent.
type Item<'a> = (EntryType, &'a str, &'a str);

fn archive(root: &Path, items: &[Item]) -> Vec<u8> {
    let mut builder = Builder::new(Vec::new());
    for &(kind, path, text) in items {
        let [path, text] = [path, text].map(|s| s.replace("ROOT", root.to_str().unwrap()));
        let (body, target) = if kind == Regular { (&*text, "") } else { ("", &*text) };
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_size(body.len() as u64);
        header.set_cksum();
        builder.append(&header, body.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn place() -> tempfile::TempDir {
    let temp = tempfile::tempdir().unwrap();
    let root = temp.path();
    fs::create_dir_all(root.join("dest/docs")).unwrap();
    fs::create_dir_all(root.join("dest-old/docs")).unwrap();
    fs::write(root.join("dest-old/note"), "kept").unwrap();
    symlink("docs", root.join("dest/current")).unwrap();
    symlink("../dest-old", root.join("dest/previous")).unwrap();
    temp
}

// Says whether every entry was unpacked.
fn unpack(root: &Path, items: &[Item], one_by_one: bool) -> bool {
    let (bytes, dest) = (archive(root, items), root.join("dest"));
    let mut archive = Archive::new(&bytes[..]);
    if !one_by_one {
        return archive.unpack(&dest).is_ok();
    }
    let mut all = true;
    for entry in archive.entries().unwrap() {
        all &= entry.unwrap().unpack_in(&dest).unwrap_or(false);
    }
    all
}

fn outside(folder: &Path) -> Vec<(PathBuf, Option<(String, u64)>)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let facts = path.symlink_metadata().unwrap();
        if facts.is_dir() && !path.ends_with("dest") {
            found.extend(outside(&path));
        }
        let file = fs::read_to_string(&path).ok().map(|text| (text, facts.nlink()));
        found.push((path, file));
    }
    found.sort();
    found
}

fn stays_inside(items: &[Item]) {
    for one_by_one in [false, true] {
        let temp = place();
        let root = temp.path();
        let before = outside(root);
        // Refusing is fine.
        let _ = catch_unwind(|| unpack(root, items, one_by_one));
        assert_eq!(outside(root), before, "{:?}", items);
    }
}

fn gives(items: &[Item], file: &str) {
    for one_by_one in [false, true] {
        let temp = place();
        assert!(unpack(temp.path(), items, one_by_one), "{:?}", items);
        let text = fs::read_to_string(temp.path().join("dest").join(file));
        assert_eq!(text.unwrap(), "mark");
    }
}

#[test]
fn folders_below_a_link_to_the_parent() {
    for path in ["up/a/f", "up/a/b/c/f", "./up//dest-old/docs/a/f"] {
        stays_inside(&[(Symlink, "up", ".."), (Regular, path, "mark")]);
    }
    stays_inside(&[(Symlink, "a/b/up", "../../.."), (Regular, "a/b/up/c/d/f", "mark")]);
}

#[test]
fn folders_below_a_link_to_a_child() {
    let items = [(Symlink, "down", "docs"), (Regular, "down/a/b/c/f", "mark")];
    gives(&items, "docs/a/b/c/f");
}

#[test]
fn each_kind_below_a_link_to_a_neighbour() {
    for (kind, text) in [(Regular, "mark"), (Directory, ""), (Symlink, "g"), (Link, "f")] {
        stays_inside(&[(Regular, "f", "mark"), (Symlink, "old", "ROOT/dest-old"), (kind, "old/a/b/item", text)]);
    }
}

#[test]
fn each_kind_below_new_folders() {
    gives(&[(Directory, "a/b/c", ""), (Regular, "a/b/c/f", "mark")], "a/b/c/f");
    gives(&[(Regular, "f", "mark"), (Symlink, "a/b/g", "../../f")], "a/b/g");
    gives(&[(Regular, "f", "mark"), (Link, "a/b/g", "f")], "a/b/g");
}

#[test]
fn links_that_add_up_to_the_parent() {
    stays_inside(&[
        (Symlink, "docs/top", ".."),
        (Symlink, "docs/next", "top/.."),
        (Regular, "docs/next/a/b/f", "mark"),
    ]);
    stays_inside(&[
        (Symlink, "next", "docs"),
        (Regular, "next/a/f", "mark"),
        (Symlink, "next", "../dest-old"),
        (Regular, "next/a/b/f", "mark"),
    ]);
}

#[test]
fn links_that_add_up_to_a_child() {
    let items = [(Symlink, "docs/top", ".."), (Symlink, "docs/next", "top/docs"), (Regular, "docs/next/a/b/f", "mark")];
    gives(&items, "docs/a/b/f");
}

#[test]
fn earlier_link_to_a_neighbour() {
    stays_inside(&[(Regular, "previous/a/f", "mark")]);
    stays_inside(&[(Directory, "previous/docs/a/b", "")]);
}

#[test]
fn earlier_link_to_a_child() {
    gives(&[(Regular, "current/a/f", "mark")], "docs/a/f");
}

#[test]
fn files_of_a_neighbour() {
    for path in ["old/f", "old/note", "old/docs/f"] {
        stays_inside(&[(Symlink, "old", "../dest-old"), (Regular, path, "mark")]);
    }
    stays_inside(&[(Symlink, "f", "../dest-old/note"), (Regular, "f", "mark")]);
    for target in ["../dest-old/note", "previous/note", "ROOT/dest-old/note"] {
        stays_inside(&[(Link, "f", target)]);
    }
}

#[test]
fn file_written_twice() {
    gives(&[(Regular, "docs/f", "first"), (Regular, "current/f", "mark")], "docs/f");
}

#[test]
fn paths_to_a_neighbour() {
    for path in ["../f", "../a/b/f", "docs/../../dest-old/note", "a/../../b/f", "ROOT/a/f"] {
        stays_inside(&[(Regular, path, "mark")]);
    }
}

#[test]
fn paths_with_spare_dots_and_slashes() {
    gives(&[(Directory, "./", ""), (Regular, "./a//b/./f", "mark")], "a/b/f");
    gives(&[(Regular, "a..b/..f", "mark")], "a..b/..f");
}
