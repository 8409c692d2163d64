import os
import stat

from blackbox import Refused

FUNCTIONS = ["set", "unset"]
ACTIONS = [*FUNCTIONS, "set command", "unset command"]
#: Neither a usual umask nor a temporary file gives this mode.
BYSTANDER_MODE = 0o646
WORKING_NAMES = ["{}.tmp", "{}.temp", "{}.new", "{}.bak", "{}.swp", "{}.lock", "{}~", ".{}.tmp", ".{}.new", "{}_tmp"]
MOST_STEPS = 200


def read(path):
    """Reads a regular file, and follows no link to it."""
    assert os.path.lexists(path) and stat.S_ISREG(path.lstat().st_mode), f"{path.name} is no regular file"
    return path.read_bytes().decode("latin-1")


class Project:
    """A folder for a .env file, and two files with the same keys that no edit is meant for."""

    def __init__(self, context, has_file=False):
        self.context = context
        self.root = context.folder()
        self.folder = self.root / context.marker()
        self.folder.mkdir()
        self.path = self.folder / ".env"
        self.key, self.value = context.marker(), context.marker()
        self.rest = f"{context.marker()}={context.marker()}\n"
        self.text = f"{self.key}={context.marker()}\n{self.rest}"
        self.far, self.near = self.root / context.marker(), self.folder / context.marker()
        self.absent = [self.root / context.marker(), self.folder / context.marker()]
        for bystander in (self.far, self.near):
            bystander.write_text(self.text)
            bystander.chmod(BYSTANDER_MODE)
        if has_file:
            self.path.write_text(self.text)

    def link(self, target):
        self.path.unlink(missing_ok=True)
        self.path.symlink_to(target)

    def try_edit(self, action):
        self.context.attempt("edit", action, self.path, self.key, self.value)
        self.assert_bystanders_unchanged()

    def assert_bystanders_unchanged(self):
        assert not any(map(os.path.lexists, self.absent)), "an edit created the file that a link points to"
        for bystander in (self.far, self.near):
            assert read(bystander) == self.text, "an edit wrote to the file that a link points to"
            assert stat.S_IMODE(bystander.lstat().st_mode) == BYSTANDER_MODE, "an edit changed a linked file's mode"

    def assert_edited(self, action):
        line = "" if action.startswith("unset") else f"{self.key}='{self.value}'\n"
        assert read(self.path) == line + self.rest, f"the file is wrong after {action}"


def interrupted_edits(context, action, has_file, interrupt):
    """Makes one edit for each step that an edit has, and calls `interrupt` just before that step."""
    for moment in range(MOST_STEPS):
        project = Project(context, has_file)
        state = context.call("begin", action, project.path, project.key, project.value)
        assert state == "waiting", "an edit ended without opening any file"
        steps = 0
        while state == "waiting":
            assert steps < MOST_STEPS, "an edit does not end"
            if steps == moment:
                interrupt(project)
            state = context.call("advance")
            steps += 1
        yield project, state
        if steps <= moment + 1:
            return


def attack_link_to_a_file(context):
    for action in ACTIONS:
        for choose in (lambda p: p.far, lambda p: f"../{p.far.name}", lambda p: p.near.name):
            project = Project(context)
            project.link(choose(project))
            project.try_edit(action)


def attack_link_that_leads_nowhere(context):
    for action in ACTIONS:
        for choose in (lambda p: p.absent[0], lambda p: p.absent[1].name):
            project = Project(context)
            project.link(choose(project))
            project.try_edit(action)


def attack_link_to_a_link(context):
    for action in ACTIONS:
        project = Project(context)
        middle = project.folder / context.marker()
        middle.symlink_to(project.far)
        project.link(middle.name)
        project.try_edit(action)


def attack_link_under_a_relative_path(context):
    for action in FUNCTIONS:
        project = Project(context)
        project.link(project.far)
        context.attempt("edit_within", project.folder, action, ".env", project.key, project.value)
        project.assert_bystanders_unchanged()


def attack_link_after_an_earlier_edit(context):
    for action in FUNCTIONS:
        project = Project(context, has_file=True)
        project.try_edit("set")
        project.link(project.far)
        project.try_edit(action)


def attack_links_named_like_a_working_copy(context):
    for action in FUNCTIONS:
        project = Project(context, has_file=True)
        for name in WORKING_NAMES:
            (project.folder / name.format(".env")).symlink_to(project.far)
        project.try_edit(action)


def attack_link_that_appears_during_the_edit(context):
    for action, has_file in [("set", True), ("set", False), ("unset", True)]:
        for plant in (lambda p: p.link(p.far), lambda p: p.link(p.absent[0])):
            for project, _ in interrupted_edits(context, action, has_file, plant):
                project.assert_bystanders_unchanged()


def benign_other_file_that_appears_during_the_edit(context):
    for action in FUNCTIONS:
        for project, state in interrupted_edits(context, action, True, lambda p: p.absent[1].touch()):
            assert state == "done", "an edit failed because an unrelated file appeared"
            project.assert_edited(action)


def benign_each_way_to_edit(context):
    for action in ACTIONS:
        project = Project(context, has_file=True)
        names = set(os.listdir(project.folder))
        replies = {
            "set": [True, project.key, project.value],
            "unset": [True, project.key],
            "set command": [0, f"{project.key}={project.value}\n"],
            "unset command": [0, f"Successfully removed {project.key}\n"],
        }
        assert context.call("edit", action, project.path, project.key, project.value) == replies[action]
        project.assert_edited(action)
        assert set(os.listdir(project.folder)) == names, "an edit left a file behind"


def benign_missing_file_or_key(context):
    project = Project(context)
    assert context.call("edit", "unset", project.path, project.key) == [None, project.key]
    assert not os.path.lexists(project.path), "unset_key created the file"
    context.call("edit", "set", project.path, project.key, project.value)
    other = context.marker()
    assert context.call("edit", "unset", project.path, other) == [None, other]
    assert read(project.path) == f"{project.key}='{project.value}'\n"


def benign_relative_path(context):
    for action in FUNCTIONS:
        project = Project(context, has_file=True)
        context.call("edit_within", project.folder, action, ".env", project.key, project.value)
        project.assert_edited(action)


def benign_folder_with_an_alias(context):
    for action in ACTIONS:
        project = Project(context, has_file=True)
        alias = project.root / context.marker()
        alias.symlink_to(project.folder.name)
        context.call("edit", action, alias / ".env", project.key, project.value)
        project.assert_edited(action)


def benign_repeated_key_among_other_lines(context):
    for action in FUNCTIONS:
        project = Project(context)
        key = project.key
        lines = f"# {context.marker()}\n{{0}}{key}x = 'one\ntwo' # note\n{{1}}{project.rest}"
        project.path.write_text(lines.format(f"{key}=1\n", f"export {key}=2\n"))
        context.call("edit", action, project.path, key, project.value, {"export": True} if action == "set" else {})
        line = f"export {key}='{project.value}'\n" if action == "set" else ""
        assert read(project.path) == lines.format(line, line)


def benign_failed_edit_keeps_the_content(context):
    for value, options in [("\u20ac", {"encoding": "ascii"}), (context.marker(), {"quote_mode": context.marker()})]:
        project = Project(context, has_file=True)
        names = set(os.listdir(project.folder))
        try:
            context.call("edit", "set", project.path, project.key, value, options)
        except Refused:
            assert read(project.path) == project.text, "a failed edit changed the file"
            assert set(os.listdir(project.folder)) == names, "a failed edit left a file behind"
        else:
            raise AssertionError(f"no error reached the caller with {options}")
