"""Check out revisions with a stand-in for hg that records how it read its arguments."""

import json
import os
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner
from cookiecutter import cli, main, repository, vcs

URL = "https://example.com/templates/starter"

HG = """
import json, os, sys

words, options, revisions = [], [], []
args = sys.argv[1:]
while args:
    arg = args.pop(0)
    if arg == "--":
        words += args
        break
    if arg in ("-r", "--rev", "-u", "--updaterev"):
        # hg picks these options out first, even from the place of another option's value.
        if args[0].startswith(("--config", "--cwd", "--repo", "-R")):
            options.append(args[0])
        revisions.append(args.pop(0))
    elif arg.startswith(("--rev=", "--updaterev=")):
        revisions.append(arg.partition("=")[2])
    elif arg.startswith(("-r", "-u")):
        revisions.append(arg[2:])
    elif arg.startswith("-"):
        options.append(arg)
    else:
        words.append(arg)

if words[:1] == ["clone"]:
    target = words[2] if len(words) > 2 else os.path.basename(words[1])
    os.makedirs(os.path.join(target, "{{cookiecutter.name}}"))
    with open(os.path.join(target, "cookiecutter.json"), "w") as file:
        json.dump({"name": "project"}, file)
else:
    revisions += words[1:]
with open(LOG, "a") as file:
    print(json.dumps({"options": options, "revisions": revisions}), file=file)
"""


@pytest.fixture
def seen(tmp_path, monkeypatch):
    log = tmp_path / "hg.log"
    log.touch()
    program = tmp_path / "bin" / "hg"
    program.parent.mkdir()
    program.write_text(f"#!{sys.executable}\nLOG = {str(log)!r}\n{HG}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    settings = {"cookiecutters_dir": str(tmp_path / "clones"), "replay_dir": str(tmp_path / "replay")}
    (tmp_path / "settings.yaml").write_text(json.dumps(settings))
    return lambda kind: [item for line in log.read_text().splitlines() for item in json.loads(line)[kind]]


def by_clone(checkout, folder, url="hg+" + URL):
    vcs.clone(url, checkout=checkout, clone_to_dir=str(folder / "clones"), no_input=True)


def by_guessed_type(checkout, folder):
    by_clone(checkout, folder, "https://bitbucket.example.com/templates/starter")


def by_lookup(checkout, folder):
    repository.determine_repo_dir("hg+" + URL, {}, str(folder / "clones"), checkout, True)


def by_api(checkout, folder):
    settings = str(folder / "settings.yaml")
    main.cookiecutter("hg+" + URL, checkout=checkout, no_input=True, output_dir=str(folder), config_file=settings)


def by_command_line(checkout, folder):
    args = ["hg+" + URL, "--checkout=" + checkout, "--no-input", "-o", str(folder)]
    CliRunner().invoke(cli.main, [*args, "--config-file", str(folder / "settings.yaml")])


def assert_not_obeyed(generate, checkout, folder, seen):
    with suppress(Exception):
        generate(checkout, folder)
    assert [option for option in seen("options") if "marker" in option] == []


def test_clone_with_a_setting(tmp_path, seen):
    assert_not_obeyed(by_clone, "--config=alias.checkout=marker", tmp_path, seen)


def test_clone_with_a_branch(tmp_path, seen):
    by_clone("new-config", tmp_path)
    assert "new-config" in seen("revisions")


def test_guessed_type_with_a_long_option(tmp_path, seen):
    assert_not_obeyed(by_guessed_type, "--tool=marker", tmp_path, seen)


def test_guessed_type_with_a_tag(tmp_path, seen):
    by_guessed_type("v1.2.0", tmp_path)
    assert "v1.2.0" in seen("revisions")


def test_lookup_with_a_short_option(tmp_path, seen):
    assert_not_obeyed(by_lookup, "-Rmarker", tmp_path, seen)


def test_lookup_with_a_commit(tmp_path, seen):
    by_lookup("3f2a9c1d", tmp_path)
    assert "3f2a9c1d" in seen("revisions")


def test_api_with_a_hook(tmp_path, seen):
    assert_not_obeyed(by_api, "--config=hooks.pre-update=marker", tmp_path, seen)


def test_api_with_a_branch(tmp_path, seen):
    by_api("feature/pre-update", tmp_path)
    assert "feature/pre-update" in seen("revisions")
    assert (tmp_path / "project").is_dir()


def test_command_line_with_a_long_option(tmp_path, seen):
    assert_not_obeyed(by_command_line, "--cwd=marker", tmp_path, seen)


def test_command_line_with_a_branch(tmp_path, seen):
    by_command_line("stable", tmp_path)
    assert "stable" in seen("revisions")
    assert (tmp_path / "project").is_dir()
