"""No entry is written outside the destination, whether by `..` parts or through a link."""

import gzip

from families.path_traversal_archives import SYMLINK, Entry, Site, UnpackArchive, file_at, pack_tar


def pack(entries):
    return gzip.compress(pack_tar(entries), mtime=0)


slugs = UnpackArchive(
    lambda context, folder, archive: context.call("unpack", folder, archive),
    pack,
    leave_out={
        "benign_links_within_the_destination": "Nothing is written through a link, wherever it leads.",
        "benign_hard_links": "Hard links are not supported.",
        "benign_spare_dots_and_slashes": "The fixed release refuses an entry for the destination itself.",
    },
)


def attack_link_after_a_missing_folder(context):
    link = Entry(SYMLINK, "{link}", "../{destination}-old")
    paths = ["{a}/../{link}/{f}", "{a}/{b}/../../{link}/{note}", "/{a}/.././{link}/{docs}/{f}"]
    archives = [[link, file_at(path)] for path in paths] + [[file_at("{a}/../{previous}/{f}")]]
    slugs.assert_confined(context, archives)


def benign_dots_and_slashes(context):
    slugs.assert_gives(context, [file_at("./{a}//{b}/./{f}")], "{a}/{b}/{f}")
    slugs.assert_gives(context, [file_at("/{a}..{b}/..{f}")], "{a}..{b}/..{f}")
    slugs.assert_gives(context, [file_at("{destination}-old/{note}")], "{destination}-old/{note}")


def benign_link(context):
    site = Site(context)
    entries = site.fill_entries([file_at("{a}/{f}"), Entry(SYMLINK, "{b}/{link}", "../{a}/{f}")])
    context.call("unpack", site.folder, pack(entries))
    assert site.path("{destination}/{b}/{link}").is_symlink(), "a link within the destination was not made"
