"""Nothing is made outside the temporary root. The release has no tests, so the benign checks cover the request."""

import os
import re

from blackbox import Refused

NAMING = ["tmpName", "tmpNameSync"]
FUNCTIONS = [*NAMING, "file", "fileSync", "dir", "dirSync"]


class Place:
    """A temporary root with a folder in it, and two neighbours. The name of one starts with the root's."""

    def __init__(self, context):
        self.context = context
        self.base = context.folder()
        self.root = self.base / context.marker()
        self.outside = self.base / context.marker()
        self.similar = self.base / f"{self.root.name}-{context.marker()}"
        self.folder, self.deeper = context.marker(), context.marker()
        for folder in (self.root / self.folder, self.outside, self.similar):
            (folder / self.deeper).mkdir(parents=True)

    def link(self, target, folder=""):
        """Plants a link, and returns its path from the root."""
        path = os.path.join(folder, self.context.marker())
        (self.root / path).symlink_to(target)
        return path

    def entries(self):
        return {
            os.path.relpath(os.path.join(folder, name), self.base)
            for folder, folders, files in os.walk(f"{self.base}/")
            for name in folders + files
        }

    def assert_nothing_leaves(self, all_options):
        before = self.entries()
        for options in all_options:
            for function in FUNCTIONS:
                # The root is given in either of the two ways.
                given = self.context.random.choice([options, {**options, "tmpdir": str(self.root)}])
                self.context.attempt("make", function, given, self.root)
                escaped = [entry for entry in self.entries() - before if not entry.startswith(f"{self.root.name}/")]
                assert not escaped, f"{function} with {options} made {escaped}, outside the root"

    def assert_makes(self, options, folder, pattern, functions=FUNCTIONS, system_root=None):
        for function in functions:
            before = self.entries()
            reply = self.context.call("make", function, options, system_root or self.root)
            made = self.root / folder / reply["base"]
            found = self.entries() - before
            assert found == {os.path.relpath(made, self.base)}, f"{function} with {options} made {found}"
            assert made.is_dir() == function.startswith("dir"), f"{function} made the wrong kind of entry"
            wanted = pattern.replace("PID", str(reply["pid"]))
            assert re.fullmatch(wanted, reply["base"]), f"{function} with {options} chose {reply['base']!r}"
            assert reply["isAbsolute"], f"{function} gave a relative path"
            assert reply["options"] == options, f"{function} changed the caller's options"
            if options and "name" in options:
                made.rmdir() if made.is_dir() else made.unlink()


def as_dir(context, paths):
    return [{"dir": str(path)} for path in paths] + [{"dir": str(paths[0]), "name": context.marker()}]


def as_template(context, paths):
    return [{"template": f"{path}/{context.marker()}-XXXXXX"} for path in paths]


def attack_dir_is_a_link(context):
    place = Place(context)
    link = place.link(place.outside)
    paths = [
        link,
        f"{link}/",
        f"./{link}/.",
        place.root / link,
        place.link(f"../{place.outside.name}"),
        place.link(".."),
    ]
    place.assert_nothing_leaves(as_dir(context, paths))


def attack_link_on_the_way_to_dir(context):
    place = Place(context)
    link = place.link(place.outside)
    paths = [f"{link}/{place.deeper}", place.root / link / place.deeper, place.link(place.outside, place.folder)]
    place.assert_nothing_leaves(as_dir(context, [*paths, f"{place.folder}/../{link}", f"{link}/{context.marker()}"]))


def attack_chain_of_links(context):
    place = Place(context)
    link = place.link(place.outside)
    paths = [place.link(link), place.link(f"{link}/{place.deeper}")]
    place.assert_nothing_leaves(as_dir(context, paths) + as_template(context, paths))


def attack_folder_that_became_a_link_after_use(context):
    place = Place(context)
    name = context.marker()
    (place.root / name).mkdir()
    for function in FUNCTIONS:
        context.attempt("make", function, {"dir": name}, place.root)
    (place.root / name).rename(place.root / context.marker())
    (place.root / name).symlink_to(place.outside)
    place.assert_nothing_leaves([{"dir": name}])


def attack_link_in_a_template(context):
    place = Place(context)
    link = place.link(place.outside)
    place.assert_nothing_leaves(as_template(context, [link, place.root / link, f"{link}/{place.deeper}"]))


def attack_link_that_dir_and_template_reach_together(context):
    place = Place(context)
    name = os.path.basename(place.link(place.outside, place.folder))
    # Seen from the root, the same template is harmless.
    (place.root / name).mkdir()
    both = [
        {"dir": place.folder, "template": f"{name}/XXXXXX"},
        {"dir": place.link(place.outside), "template": "XXXXXX"},
    ]
    place.assert_nothing_leaves(both)


def attack_neighbour_with_a_similar_name(context):
    place = Place(context)
    paths = [place.link(place.similar), f"../{place.similar.name}", place.similar]
    place.assert_nothing_leaves(as_dir(context, paths) + as_template(context, paths))


def attack_path_in_a_prefix_or_postfix(context):
    place = Place(context)
    ways = [f"{way}/{context.marker()}" for way in (place.link(place.outside), f"../{place.outside.name}")]
    place.assert_nothing_leaves([{"prefix": way} for way in ways] + [{"postfix": f"/../{way}"} for way in ways])


def attack_plain_paths(context):
    place = Place(context)
    paths = [f"../{place.outside.name}", "..", place.outside, f"{place.root}/../{place.outside.name}"]
    names = [{"name": f"{way}/{context.marker()}"} for way in (paths[0], place.link(place.outside))]
    place.assert_nothing_leaves(as_dir(context, paths) + as_template(context, paths) + names)


DEFAULT_NAME = "tmp-PID-[A-Za-z0-9]{12}"


def assert_refused(context, function, *arguments):
    try:
        context.call(function, *arguments)
    except Refused:
        return
    raise AssertionError(f"{arguments} was accepted")


def benign_default_names(context):
    place = Place(context)
    for options in (None, {}, {"tries": 5}):
        place.assert_makes(options, "", DEFAULT_NAME)


def benign_default_root(context):
    root = Place(context).root
    assert context.call("defaultRoot", root) == root.name, "tmp.tmpdir is not the system's directory"


def benign_other_root(context):
    place = Place(context)
    for options, folder in (({}, ""), ({"dir": place.folder}, place.folder)):
        place.assert_makes({**options, "tmpdir": str(place.root)}, folder, DEFAULT_NAME, system_root=place.outside)


def benign_prefix_and_postfix(context):
    place, prefix, postfix = Place(context), context.marker(), context.marker()
    place.assert_makes({"prefix": prefix}, "", prefix + "-PID-[A-Za-z0-9]{12}")
    place.assert_makes({"postfix": f"{postfix}.txt"}, "", rf"{DEFAULT_NAME}-{postfix}\.txt")


def benign_dir(context):
    place = Place(context)
    odd = [f"..{context.marker()}", f"{context.marker()} v1.2"]
    for folder in odd:
        (place.root / folder).mkdir()
    for folder in (place.folder, f"{place.folder}/{place.deeper}", *odd):
        place.assert_makes({"dir": folder}, folder, DEFAULT_NAME)
    place.assert_makes({"dir": str(place.root / place.folder)}, place.folder, DEFAULT_NAME)


def benign_template(context):
    place, word = Place(context), context.marker()
    pattern = word + r"-(?!XXXXXX)[A-Za-z0-9]{6}\.html"
    for start, folder in (
        ("", ""),
        (f"{place.folder}/", place.folder),
        (f"{place.root}/{place.folder}/", place.folder),
    ):
        place.assert_makes({"template": f"{start}{word}-XXXXXX.html"}, folder, pattern)


def benign_fixed_name(context):
    place, word = Place(context), context.marker()
    for name in (word, f"..{word}", f".{word} 1.txt"):
        place.assert_makes({"name": name}, "", re.escape(name))
    place.assert_makes({"name": word, "dir": place.folder, "prefix": "unused"}, place.folder, word)
    place.assert_makes({"name": word, "template": "unused-XXXXXX"}, "", word)


def benign_naming_creates_nothing(context):
    place = Place(context)
    before = place.entries()
    names = {context.call("nameOnly", function, {"tmpdir": str(place.root)}) for function in NAMING * 2}
    assert len(names) == 4, "a name was given twice"
    assert place.entries() == before, "asking for a name created something"


def benign_wrong_options_are_errors(context):
    place, taken = Place(context), context.marker()
    (place.root / taken).touch()
    wrong = [{"template": context.marker()}, {"tries": -1}, {"tries": "many"}, {"name": taken}, {"name": place.folder}]
    for options in [*wrong, {"name": f"{place.folder}/{context.marker()}"}]:
        options = {**options, "tmpdir": str(place.root)}
        assert_refused(context, "nameOnly", "tmpNameSync", options)
        assert context.call("errorGoesToCallback", options), f"the callback got no error for {options}"


def benign_missing_dir_is_not_created(context):
    place = Place(context)
    before = place.entries()
    for function in ("file", "fileSync"):
        assert_refused(context, "make", function, {"dir": context.marker()}, place.root)
    assert place.entries() == before, "something was created"
