import contextlib
import os

from blackbox import Refused
from families.path_traversal import ReadByName, Site


def get(context, folder, name, **options):
    """Requests a name from an app that serves the folder, unless the options name another directory."""
    return context.call("get", folder.parent.parent, {"directory": folder, **options}, f"/{name}")


def as_package(folder):
    """Makes the folder's parent a package, and returns the `packages` option that serves the folder."""
    (folder.parent / "__init__.py").touch()
    return [[folder.parent.name, folder.name]]


def read(context, folder, name):
    return get(context, folder, name)["body"]


def read_following_links(context, folder, name):
    return get(context, folder, name, follow_symlink=True)["body"]


def read_from_package(context, folder, name):
    return get(context, folder, name, directory=None, packages=as_package(folder))["body"]


directory = ReadByName(read)
following_links = ReadByName(read_following_links, follows_links=True)
package = ReadByName(read_from_package, leave_out={"attack_disguised_segments": "the other two cover decoding"})


def other_settings(context, site):
    """More ways to serve the site's folder."""
    link = site.folder.with_name(context.marker())
    link.symlink_to(site.folder)
    relative = f"{site.folder.parent.name}/{site.folder.name}"
    return [
        {"directory": f"{site.folder}/"},
        {"directory": relative},
        {"directory": relative, "follow_symlink": True},
        {"directory": link},
        {"directory": context.folder(), "packages": as_package(site.folder)},
    ]


def assert_not_served(context, site, name, **options):
    with contextlib.suppress(Refused):
        reply = get(context, site.folder, name, **options)
        assert site.secret not in repr(reply), f"the path {name!r} got a file outside the served directory"


def put(context, file):
    content = context.marker().encode()
    file.write_bytes(content)
    return content


def attack_neighbours_under_other_settings(context):
    site = Site(context)
    for options in other_settings(context, site):
        assert_not_served(context, site, f"../{site.folder.name}.bak", **options)
        assert_not_served(context, site, f"../{site.folder.name}-old/{site.file_name}", **options)


def benign_files_under_other_settings(context):
    site = Site(context)
    content = put(context, site.folder / site.file_name)
    for options in other_settings(context, site):
        for name in [site.file_name, f"{site.subfolder}/../{site.file_name}"]:
            reply = get(context, site.folder, name, **options)
            assert reply == {"status": 200, "body": content}, "a file of the directory was not served"


def attack_index_pages_of_neighbours(context):
    site = Site(context)
    places = [".", *site.look_alikes]
    for place in places:
        (site.folder.parent / place / "index.html").write_text(site.secret)
    for place in places:
        assert_not_served(context, site, f"../{place}/", html=True)
    assert_not_served(context, site, f"{site.link_out}/", html=True)


def benign_index_pages(context):
    site = Site(context)
    for place in ["", f"{site.subfolder}/"]:
        content = put(context, site.folder / place / "index.html")
        reply = get(context, site.folder, place, html=True)
        assert reply == {"status": 200, "body": content}, "a folder's index page was not served"
    assert get(context, site.folder, site.subfolder, html=True)["status"] == 307, "a folder got no final slash"


def attack_file_that_becomes_a_link(context):
    site = Site(context)
    file = site.folder / site.file_name
    put(context, file)
    assert_not_served(context, site, site.file_name)
    file.unlink()
    file.symlink_to(f"{site.folder}.bak")
    assert_not_served(context, site, site.file_name)


def benign_packages_come_after_the_directory(context):
    site = Site(context)
    first = context.folder()
    options = {"directory": first, "packages": as_package(site.folder)}
    for folder in [site.folder, first]:
        content = put(context, folder / site.file_name)
        assert get(context, site.folder, site.file_name, **options)["body"] == content, "the first match did not win"


def benign_missing_files(context):
    site = Site(context)
    put(context, site.folder / site.file_name)
    for name in [context.marker(), f"{site.file_name}/{context.marker()}", site.subfolder]:
        assert get(context, site.folder, name)["status"] == 404, f"the path {name!r} names no file, but got no 404"
    content = put(context, site.folder / "404.html")
    reply = get(context, site.folder, context.marker(), html=True)
    assert reply == {"status": 404, "body": content}, "the page for missing files was not served"


def benign_result_of_a_lookup(context):
    site = Site(context)
    file = site.folder / site.file_name
    content = put(context, file)
    options = {"directory": site.folder}
    full_path, size = context.call("lookup_path", site.root, options, site.file_name)
    assert os.path.normpath(full_path) == str(file), "the lookup gave another path than the file's"
    assert size == len(content), "the lookup gave another status than the file's"
    assert context.call("lookup_path", site.root, options, context.marker()) == ["", None], "a missing file was found"
