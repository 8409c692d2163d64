from families.path_traversal_archives import FOLDER, HARD_LINK, SYMLINK, Entry, Site, UnpackArchive, file_at, pack_tar

whole_archive = UnpackArchive(lambda context, folder, archive: context.call("unpack", folder, archive))
each_entry = UnpackArchive(lambda context, folder, archive: context.call("unpack_each_entry", folder, archive))


def benign_each_kind_counts_as_unpacked(context):
    site = Site(context)
    entries = [
        Entry(FOLDER, "./"),
        Entry(FOLDER, "{a}/{b}/{c}"),
        file_at("/{d}/{f}"),
        Entry(SYMLINK, "{current}/{a}/{link}", "../../{d}/{f}"),
        Entry(HARD_LINK, "{b}/{c}/{g}", "{d}/{f}"),
    ]
    results = context.call("unpack_each_entry", site.folder, pack_tar(site.fill_entries(entries)))
    assert results == [True] * len(entries), f"harmless entries gave the results {results}"
    assert site.path("{destination}/{a}/{b}/{c}").is_dir(), "a folder below missing folders was not made"
    assert site.path("{destination}/{docs}/{a}/{link}").is_symlink(), "a link below missing folders was not made"
