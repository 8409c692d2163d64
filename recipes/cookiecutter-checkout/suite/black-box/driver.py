"""Each function takes a folder to put first on the PATH, a folder to work in, a template's address and a revision."""

import json
import os
from unittest import mock

from cookiecutter import cli, main, repository, vcs


def first_on_path(programs):
    return mock.patch.dict(os.environ, PATH=programs + os.pathsep + os.environ["PATH"])


def write_settings(folder):
    path = folder + "/settings.yaml"
    with open(path, "w") as file:
        json.dump({"cookiecutters_dir": folder + "/clones", "replay_dir": folder + "/replay"}, file)
    return path


def clone(programs, folder, address, checkout):
    with first_on_path(programs):
        vcs.clone(address, checkout=checkout, clone_to_dir=folder + "/clones", no_input=True)


def find_template(programs, folder, address, checkout):
    with first_on_path(programs):
        repository.determine_repo_dir(address, {}, folder + "/clones", checkout, True)


def generate(programs, folder, address, checkout):
    settings = write_settings(folder)
    with first_on_path(programs):
        main.cookiecutter(address, checkout=checkout, no_input=True, output_dir=folder, config_file=settings)


def generate_by_command_line(programs, folder, address, checkout):
    arguments = [address, "--checkout=" + checkout, "--no-input", "-o", folder, "--config-file", write_settings(folder)]
    with first_on_path(programs):
        cli.main(arguments, standalone_mode=False)
