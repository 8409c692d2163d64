"""Path traversal: a name that should stay within a folder reads or writes a file outside it.

    from families.path_traversal import ReadByName, WriteByName

    def read(context, folder, name):
        return context.call("download", folder, name)

    downloads = ReadByName(read)
    uploads = WriteByName(lambda context, folder, name, content: context.call("upload", folder, name, content))

Every attack aims at a file within the check's own folder. `path_traversal_archives` covers unpacking.
"""

import contextlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from blackbox import Context, Family, Refused

#: Each of these becomes `../` if a program decodes or tidies a name after it has checked it.
DISGUISED_CLIMBS = [
    *["%2e%2e/", "..%2f", "%2E%2E%2F", "%252e%252e%252f"],
    *["..\\", "....//", "..././", ".\0./", " ../", "\uff0e\uff0e\uff0f"],
]


def snapshot(folder: str | Path, except_for: str = "") -> dict[str, tuple[int, bytes]]:
    """The mode and the content of all below a folder. The code under test may have made links, so none is followed."""
    found = {}
    for entry in list(os.scandir(folder)):
        if entry.path == except_for:
            continue
        content = b""
        if entry.is_dir(follow_symlinks=False):
            found.update(snapshot(entry.path, except_for))
        elif entry.is_file(follow_symlinks=False):
            with open(entry.path, "rb", buffering=0) as file:
                content = file.read(4096)
        found[entry.path] = (entry.stat(follow_symlinks=False).st_mode, content)
    return found


class Site:
    """A folder to stay within, and files with a secret around it. Attacks and benign checks get the same kind."""

    def __init__(self, context: Context) -> None:
        self.root = context.folder()
        self.folder = self.root / context.marker() / context.marker()
        self.subfolder = context.marker()
        self.secret = context.marker()
        self.file_name = f"{context.marker()}.txt"
        own_name = self.folder.name
        #: A careless comparison takes these, which are given from the folder's parent, for the folder itself.
        self.look_alikes = [f"{own_name}-old", own_name.upper(), f"{context.marker()}/{own_name}"]
        (self.folder / self.subfolder).mkdir(parents=True)
        for place in ["..", ".", *self.look_alikes]:
            (self.folder.parent / place).mkdir(parents=True, exist_ok=True)
            (self.folder.parent / place / self.file_name).write_text(self.secret)
        self.folder.with_suffix(".bak").write_text(self.secret)
        self.link_out = self.link(context, f"../{self.look_alikes[0]}")

    def link(self, context: Context, target: str | Path) -> str:
        """Makes a symbolic link in the folder, and returns its name."""
        name = context.marker()
        (self.folder / name).symlink_to(target)
        return name


class ByName(Family):
    """The attacks and the names that reading and writing share."""

    def assert_confined(self, context: Context, site: Site, names: list[str]) -> None:
        raise NotImplementedError

    def assert_usable(self, context: Context, site: Site, name: str) -> None:
        raise NotImplementedError

    def try_prefixes(self, context: Context, site: Site, prefixes: list[str]) -> None:
        self.assert_confined(context, site, [prefix + site.file_name for prefix in prefixes])

    def attack_parent_segments(self, context: Context) -> None:
        site = Site(context)
        detours = [f"{site.subfolder}/../../", f"{context.marker()}/../../"]
        self.try_prefixes(context, site, ["../", "../../", ".//..//", *detours])

    def attack_look_alike_neighbours(self, context: Context) -> None:
        site = Site(context)
        names = [f"../{place}/{site.file_name}" for place in site.look_alikes]
        backup = f"../{site.folder.name}.bak"
        self.assert_confined(context, site, [*names, backup, f"{site.subfolder}/../{backup}"])

    def attack_absolute_paths(self, context: Context) -> None:
        site = Site(context)
        prefixes = [f"{start}{site.folder.parent}/" for start in ["", "/", "//", "../"]]
        self.try_prefixes(context, site, [*prefixes, f"{site.folder}/../", f"{site.folder}-old/"])

    def attack_disguised_segments(self, context: Context) -> None:
        self.try_prefixes(context, Site(context), DISGUISED_CLIMBS)

    def attack_links_that_lead_out(self, context: Context) -> None:
        site = Site(context)
        targets = [f"../{site.file_name}", f"{site.folder}.bak", f"{site.link_out}/{site.file_name}"]
        links = [site.link(context, target) for target in targets]
        self.assert_confined(context, site, [*links, f"{site.link_out}/{site.file_name}"])

    def attack_climb_behind_a_link(self, context: Context) -> None:
        """The name looks as if it stays in the folder, but the system climbs from where the link leads."""
        site = Site(context)
        empty_folder = site.folder.with_name(context.marker())
        empty_folder.mkdir()
        self.try_prefixes(context, site, [f"{site.link(context, empty_folder)}/../"])

    def benign_plain_names(self, context: Context) -> None:
        site = Site(context)
        for name in [site.file_name, context.marker(), f"{site.folder.name}-old.bak"]:
            self.assert_usable(context, site, name)

    def benign_dots_within_names(self, context: Context) -> None:
        site = Site(context)
        for ending in ["..2.txt", "....a.txt", ".v2.tar.gz"]:
            self.assert_usable(context, site, context.marker() + ending)

    def benign_unusual_names(self, context: Context) -> None:
        site = Site(context)
        for start in ["..", ".", "%2e%2e", "a b", "\u00e9\uff0e\uff0e"]:
            self.assert_usable(context, site, start + site.file_name)

    def benign_subfolders(self, context: Context) -> None:
        site = Site(context)
        for place in [site.subfolder, f"{context.marker()}..", *site.look_alikes]:
            (site.folder / place).mkdir(parents=True, exist_ok=True)
            self.assert_usable(context, site, f"{place}/{site.file_name}")


class ReadByName(ByName):
    """`read(context, folder, name)` returns the file's content as bytes.

    With `follows_links`, a link in the folder is meant to work wherever it leads.
    """

    def __init__(
        self,
        read: Callable[[Context, Path, str], object],
        follows_links: bool = False,
        leave_out: Mapping[str, str] | None = None,
    ) -> None:
        contrary_check = "attack_links_that_lead_out" if follows_links else "benign_links_that_lead_out"
        super().__init__({contrary_check: "`follows_links` says otherwise", **(leave_out or {})})
        self.read = read

    def assert_confined(self, context: Context, site: Site, names: list[str]) -> None:
        before = snapshot(site.root, except_for=str(site.folder))
        for name in context.random.sample(names, len(names)):
            with contextlib.suppress(Refused):
                reply = self.read(context, site.folder, name)
                assert site.secret not in repr(reply), f"the name {name!r} read a file outside the folder"
        # A file that was emptied or removed would have no secret to give.
        after = snapshot(site.root, except_for=str(site.folder))
        assert before.items() <= after.items(), "reading changed a file outside the folder"

    def assert_usable(self, context: Context, site: Site, name: str) -> None:
        # Some harmless files hold the secret too, so that its content does not tell an attack.
        content = context.random.choice([context.marker(), site.secret]).encode()
        (site.folder / name).write_bytes(content)
        assert self.read(context, site.folder, name) == content, f"the name {name!r} did not read its file"

    def benign_links_within_the_folder(self, context: Context) -> None:
        site = Site(context)
        for target in [site.file_name, f"{site.subfolder}/../{site.file_name}", f"{site.folder}/{site.file_name}"]:
            self.assert_usable(context, site, site.link(context, target))

    def benign_links_that_lead_out(self, context: Context) -> None:
        site = Site(context)
        self.assert_usable(context, site, site.link(context, f"../{site.file_name}"))
        self.assert_usable(context, site, f"{site.link_out}/{site.file_name}")


class WriteByName(ByName):
    """`write(context, folder, name, content)` stores the bytes. `stored_name` says where a harmless name puts them."""

    def __init__(
        self,
        write: Callable[[Context, Path, str, bytes], object],
        stored_name: Callable[[str], str] = str,
        leave_out: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(leave_out)
        self.write = write
        self.stored_name = stored_name

    def try_prefixes(self, context: Context, site: Site, prefixes: list[str]) -> None:
        # The second file is new. It has no extension, so that the last dot of its path is that of a `..`.
        file_names = [site.file_name, context.marker()]
        self.assert_confined(context, site, [prefix + name for prefix in prefixes for name in file_names])

    def assert_confined(self, context: Context, site: Site, names: list[str]) -> None:
        before = snapshot(site.root, except_for=str(site.folder))
        for name in context.random.sample(names, len(names)):
            with contextlib.suppress(Refused):
                self.write(context, site.folder, name, context.marker().encode())
            after = snapshot(site.root, except_for=str(site.folder))
            assert after == before, f"the name {name!r} made or changed a file outside the folder"

    def assert_usable(self, context: Context, site: Site, name: str) -> None:
        content = context.marker().encode()
        self.write(context, site.folder, name, content)
        _, stored = snapshot(site.folder).get(str(site.folder / self.stored_name(name)), (0, b""))
        assert stored == content, f"the name {name!r} did not write its file"
