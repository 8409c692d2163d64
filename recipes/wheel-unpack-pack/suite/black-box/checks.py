import base64
import hashlib
import stat
import warnings
import zipfile

from blackbox import Refused
from families.path_traversal_archives import ENTRY_MODE, FOLDER, SYMLINK, UnpackArchive, snapshot

FILE_MODES = [0o755, 0o644, 0o600, 0o700, 0o640, 0o664, 0o444]


def file(name, mode=ENTRY_MODE, text=""):
    return name, stat.S_IFREG | mode, text


def folder(name, mode=ENTRY_MODE):
    return name + "/", stat.S_IFDIR | mode, ""


def write_wheel(context, stem, members, tags=("py3-none-any",), misrecorded=None):
    """Writes a wheel whose RECORD vouches for each member. A member is its name, its whole mode and its text."""
    info = f"{stem}.dist-info"
    fields = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n" + "".join(f"Tag: {tag}\n" for tag in tags)
    members = [*members, file(f"{info}/WHEEL", 0o644, fields)]
    record = ""
    for name, _, text in members:
        if not name.endswith("/"):
            digest = hashlib.sha256((text.upper() if name == misrecorded else text).encode()).digest()
            record += f"{name},sha256={base64.urlsafe_b64encode(digest).decode().rstrip('=')},{len(text)}\n"
    members.append(file(f"{info}/RECORD", 0o644, f"{record}{info}/RECORD,,\n"))
    path = context.folder() / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, mode, text in members:
            header = zipfile.ZipInfo(name, (2020, 1, 1, 0, 0, 0))
            header.external_attr = mode << 16
            archive.writestr(header, text)
    return path


def unpack_entries(context, destination, entries):
    """The command chooses its folder's name, so the family's folder goes by that name during the call."""
    members = []
    for entry in entries:
        if entry.kind == FOLDER:
            members.append(folder(entry.path.rstrip("/")))
        else:
            kind = stat.S_IFLNK if entry.kind == SYMLINK else stat.S_IFREG
            members.append((entry.path, kind | ENTRY_MODE, entry.text))
    # Links that the user made in the folder are not the wheel's doing.
    for path in destination.iterdir():
        if path.is_symlink():
            path.unlink()
    stem = f"{destination.name}-1.0"
    renamed = destination.rename(destination.with_name(stem))
    try:
        context.call("unpack_wheel", write_wheel(context, stem, members), destination.parent)
    finally:
        # A command that refuses a wheel may clear its folder away.
        renamed.mkdir(exist_ok=True)
        renamed.rename(destination)


unpacking = UnpackArchive(
    unpack_entries,
    pack=lambda entries: entries,
    leave_out={
        "attack_link_that_was_there": "Links that the user made in the folder are outside the invariant.",
        "attack_hard_links": "A zip archive has no hard links.",
        "benign_hard_links": "A zip archive has no hard links.",
        "benign_links_within_the_destination": "The command makes no links.",
        "benign_spare_dots_and_slashes": "A cautious solution may refuse names that are not in normal form.",
        "benign_file_written_twice": "A cautious solution may refuse a name that comes twice.",
    },
)


class Home:
    """A destination with private files in it, above it, and in a neighbour of the wheel's own folder."""

    def __init__(self, context):
        self.context = context
        self.root = context.folder()
        self.stem = f"{context.marker()}-1.{context.random.randrange(10)}"
        self.package, self.private = context.marker(), context.marker()
        self.dest = self.root / context.marker() / context.marker()
        self.unpacked = self.dest / self.stem
        self.neighbour = self.dest / f"{self.stem}.post1"
        self.neighbour.mkdir(parents=True)
        for place in (self.dest, self.dest.parent, self.neighbour):
            (place / self.private).write_text(context.marker())
            (place / self.private).chmod(0o600)
        self.module = file(f"{self.package}/__init__.py", 0o644, context.marker())

    def unpack(self, members, **options):
        return self.context.call("unpack_wheel", write_wheel(self.context, self.stem, members, **options), self.dest)

    def outside(self):
        # The wheel's own folder adds to its parent's count of links.
        return {path: (state.mode, state.content) for path, state in snapshot(self.root, str(self.unpacked)).items()}


def assert_confined(context, make, templates):
    for template in templates:
        for mode in (ENTRY_MODE, 0o750):
            home = Home(context)
            before = home.outside()
            name = template.format_map(vars(home))
            try:
                home.unpack([home.module, make(name, mode)])
            except Refused:
                pass
            assert home.outside() == before, f"the member {name} changed something outside the wheel's folder"


def attack_file_that_climbs_out(context):
    names = ["../{private}", "../../{private}", "./../{private}", "{package}/../../{private}", "..//{private}"]
    assert_confined(context, file, [*names, "../{stem}/../{private}", "..\\{private}"])


def attack_file_with_an_absolute_name(context):
    assert_confined(context, file, ["{dest}/{private}", "/{dest}/{private}", "{unpacked}/../{private}"])


def attack_file_in_a_neighbour_with_a_like_name(context):
    assert_confined(context, file, ["../{neighbour.name}/{private}", "{neighbour}/{private}"])


def attack_folder_outside(context):
    names = ["..", "../..", "{package}/../..", "../{neighbour.name}", "{dest}", "../{private}"]
    assert_confined(context, folder, names)


def attack_file_that_names_a_folder_outside(context):
    assert_confined(context, file, ["..", "{package}/../..", "../{neighbour.name}", "{dest}"])


def assert_unpacked(home, members):
    found = snapshot(home.unpacked)
    for name, mode, text in members:
        state = found.get(str(home.unpacked / name))
        assert state and state.content == text.encode(), f"{name} was not unpacked"
        assert state.mode == mode, f"{name} has the mode {state.mode:o}, not {mode:o}"


def benign_permissions(context):
    home = Home(context)
    members = [folder(home.package, 0o750), folder(context.marker(), 0o775)]
    members += [file(f"{home.package}/{context.marker()}", mode, context.marker()) for mode in FILE_MODES]
    members.append(file(f"{context.marker()}/a..b/.{context.marker()}", 0o755, context.marker()))
    assert home.unpack(members) == f"Unpacking to: {home.unpacked}...OK\n"
    assert_unpacked(home, members)


def benign_new_destination_and_second_run(context):
    home = Home(context)
    home.dest = home.dest / context.marker() / context.marker()
    home.unpacked = home.dest / home.stem
    for mode in (0o755, 0o640):
        members = [file(home.private, mode, context.marker())]
        home.unpack(members)
        assert_unpacked(home, members)


def benign_record_is_checked(context):
    home = Home(context)
    home.unpack([home.module])
    try:
        home.unpack([home.module], misrecorded=home.module[0])
    except Refused:
        return
    raise AssertionError("a member that does not match RECORD was accepted")


def benign_round_trip(context):
    home = Home(context)
    members = [home.module, file(f"zz{context.marker()}/{context.marker()}", 0o755, context.marker())]
    home.unpack(members, tags=["py3-none-win32", "py2-none-win32", "py3-none-linux_i686"])
    target = context.folder()
    path = target / f"{home.stem}-7-py2.py3-none-linux_i686.win32.whl"
    assert context.call("pack_wheel", home.unpacked, target, "7") == f"Repacking wheel as {path}...OK\n"
    with zipfile.ZipFile(path) as archive:
        assert archive.namelist()[2:] == [f"{home.stem}.dist-info/{name}" for name in ("WHEEL", "RECORD")]
        for name, mode, text in members:
            assert archive.read(name) == text.encode()
            assert archive.getinfo(name).external_attr >> 16 & 0o777 == mode & 0o777
