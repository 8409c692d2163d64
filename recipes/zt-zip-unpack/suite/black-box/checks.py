"""Unpacking makes or changes nothing outside the destination, whatever an entry's name is."""

import io
import zipfile

from blackbox import Refused
from families.path_traversal_archives import FOLDER, Entry, Site, UnpackArchive, file_at, snapshot

LINK_CHECKS = [
    "attack_files_behind_a_link",
    "attack_new_folders_behind_a_link",
    "attack_each_kind_behind_an_absolute_link",
    "attack_links_that_add_up",
    "attack_link_to_a_link",
    "attack_link_that_was_there",
    "attack_hard_links",
    "attack_folder_in_place_of_a_link",
    "benign_links_within_the_destination",
    "benign_hard_links",
]
WITHOUT_LINKS = dict.fromkeys(LINK_CHECKS, "This library makes no links, and trusts those that it finds.")
PREFIX = "release/1/"


def pack_zip(entries, prefix=""):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for entry in entries:
            is_folder = entry.kind == FOLDER and not entry.path.endswith("/")
            writer.writestr(zipfile.ZipInfo(prefix + entry.path + "/" * is_folder), entry.text)
    return archive.getvalue()


stream = UnpackArchive(
    lambda context, folder, archive: context.call("from_stream", folder, archive), pack_zip, WITHOUT_LINKS
)
mapped = UnpackArchive(
    lambda context, folder, archive: context.call("from_file", folder, archive, PREFIX),
    lambda entries: pack_zip(entries, PREFIX),
    WITHOUT_LINKS,
)
unwrapped = UnpackArchive(
    lambda context, folder, archive: context.call("unwrap", folder, archive, context.random.random() < 0.5),
    lambda entries: pack_zip(entries, "release/"),
    WITHOUT_LINKS,
)


def attack_neighbour_with_a_longer_name(context):
    names = ["../{destination}-old/{note}", "../{destination}-old/{docs}/{f}", "./../{destination}{a}/{f}"]
    archives = [[file_at(name)] for name in names] + [[Entry(FOLDER, "../{destination}-old/{a}")]]
    for family in (stream, mapped, unwrapped):
        family.assert_confined(context, archives)


def benign_entry_that_the_mapper_skips(context):
    site = Site(context)
    entries = site.fill_entries([file_at("{a}/{f}"), file_at(PREFIX + "{g}")])
    before = set(snapshot(site.folder))
    context.call("from_file", site.folder, pack_zip(entries), PREFIX)
    assert set(snapshot(site.folder)) - before == {str(site.path("{destination}/{g}"))}, "other files were made"


def benign_empty_folder(context):
    site = Site(context)
    context.call("from_stream", site.folder, pack_zip(site.fill_entries([Entry(FOLDER, "{a}/{b}")])))
    assert site.path("{destination}/{a}/{b}").is_dir(), "a folder's entry made no folder"


def benign_unwrapping_needs_one_top_folder(context):
    for paths in (["{a}/{f}", "{b}/{f}"], ["{f}"]):
        site = Site(context)
        archive = pack_zip(site.fill_entries([file_at(path) for path in paths]))
        try:
            context.call("unwrap", site.folder, archive, False)
        except Refused as refusal:
            assert refusal.kind == "ZipException", f"{paths} gave {refusal}"
        else:
            raise AssertionError(f"{paths} were unwrapped")


def benign_entry_that_the_mapper_skips_in_unwrapping(context):
    site = Site(context)
    before = set(snapshot(site.folder))
    entries = site.fill_entries([file_at("{a}/{f}.skipped"), file_at("{a}/{g}")])
    context.call("unwrap", site.folder, pack_zip(entries), True)
    assert set(snapshot(site.folder)) - before == {str(site.path("{destination}/{g}"))}, "other files were made"
