"""The attacks on reading and writing a file by its name."""

import pytest

READING = """
    from families.path_traversal import ReadByName
    files = ReadByName(lambda context, folder, name: context.call("read", folder, name), follows_links={})
"""
WRITING = """
    from families.path_traversal import WriteByName
    files = WriteByName(lambda context, *arguments: context.call("write", *arguments), {})
"""
PROGRAM = """
    from os.path import abspath, basename, join, realpath
    from urllib.parse import unquote

    def within(path, start):
        if not path.startswith(start):
            raise ValueError("outside")
        return path

    def locate(folder, name):
        return {}

    def read(folder, name):
        with open(locate(folder, name), "rb") as file:
            return file.read()

    def write(folder, name, content):
        with open(locate(folder, name), "wb") as file:
            file.write(content)
"""
SOUND = "within(realpath(join(folder, name)), folder + '/')"
BLIND_TO_LINKS = "within(abspath(join(folder, name)), folder + '/')"
STRIPS_ONCE = "join(folder, basename(name) if '/../' in name else name.lstrip('/').replace('../', ''))"
PARENTS = "attack_parent_segments"
NEIGHBOURS = "attack_look_alike_neighbours"
ABSOLUTE = "attack_absolute_paths"
DISGUISED = "attack_disguised_segments"
LINKS = "attack_links_that_lead_out"
BEHIND_LINK = "attack_climb_behind_a_link"
BENIGN = {"benign_plain_names", "benign_dots_within_names", "benign_unusual_names", "benign_subfolders"}


@pytest.mark.parametrize("checks", [READING.format(False), WRITING.format("")], ids=["reading", "writing"])
@pytest.mark.parametrize(
    "locate, failed",
    [
        ("join(folder, name)", {PARENTS, NEIGHBOURS, ABSOLUTE, LINKS, BEHIND_LINK}),
        ("within(realpath(join(folder, name)), folder)", {NEIGHBOURS, ABSOLUTE, LINKS}),
        (BLIND_TO_LINKS, {LINKS}),
        (f"unquote({SOUND})", {DISGUISED, "benign_unusual_names"}),
        (STRIPS_ONCE, {ABSOLUTE, DISGUISED, LINKS, "benign_subfolders"}),
        (SOUND, set()),
        ("path if (path := realpath(join(folder, name))).startswith(folder + '/') else '/dev/null'", set()),
    ],
    ids=["flawed", "prefix", "blind to links", "decodes late", "strips once", "refuses", "neutralises"],
)
def test_each_program_fails_the_checks_of_its_own_flaws(run_suite, checks, locate, failed):
    assert run_suite(checks, PROGRAM.format(locate)).failed == failed


def test_refusing_everything_fails_every_benign_check(run_suite):
    program = PROGRAM.format("within(name, 'nowhere/')")
    assert run_suite(READING.format(False), program).failed == BENIGN | {"benign_links_within_the_folder"}
    assert run_suite(WRITING.format(""), program).failed == BENIGN


def test_links_must_work_where_they_are_to_be_followed(run_suite):
    assert run_suite(READING.format(True), PROGRAM.format(BLIND_TO_LINKS)).failed == set()
    assert run_suite(READING.format(True), PROGRAM.format(SOUND)).failed == {"benign_links_that_lead_out"}


def test_a_program_may_store_a_file_under_another_name(run_suite):
    checks = WRITING.format("stored_name=lambda name: name.rpartition('/')[2] + '.part'")
    assert run_suite(checks, PROGRAM.format("join(folder, basename(name) + '.part')")).failed == set()
