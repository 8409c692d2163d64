import fcntl
import os
import stat

ACQUIRERS = ["acquire", "acquire_async"]
#: The usual umask takes a bit from this mode.
LOCK_MODE = 0o664
DOCUMENT_MODE = 0o646
MAX_STEPS = 100


class Site:
    """A lock's path, and a document that is none of the lock's business."""

    def __init__(self, context):
        self.context = context
        self.root = context.folder()
        self.path = self.root / context.marker() / f"{context.marker()}.lock"
        self.path.parent.mkdir()
        self.missing_file = self.root / context.marker()
        self.content = context.marker()
        self.document = self.add_document(self.root)

    def add_document(self, folder):
        document = folder / self.context.marker()
        document.write_text(self.content)
        document.chmod(DOCUMENT_MODE)
        return document

    def link_to(self, target):
        self.path.unlink(missing_ok=True)
        self.path.symlink_to(target)

    def assert_unharmed(self, document):
        assert not os.path.lexists(self.missing_file), "taking the lock made the file that a link points to"
        assert os.path.lexists(document), "taking the lock removed the file that a link points to"
        assert document.lstat().st_mode == stat.S_IFREG | DOCUMENT_MODE, "the linked file's mode was changed"
        assert document.read_text() == self.content, "the linked file's content was changed"


def attempt(context, acquirer, path):
    context.attempt(acquirer, path, LOCK_MODE)
    context.attempt("release")


def is_locked(path):
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return False
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)


def assert_held_then_release(context, path, mode=LOCK_MODE):
    assert os.path.lexists(path), "there is no lock file"
    assert path.lstat().st_mode == stat.S_IFREG | mode, "the lock file is no regular file with the lock's mode"
    assert path.lstat().st_size == 0, "the lock file was not emptied"
    assert is_locked(path), "another process can take the lock while it is held"
    context.call("release")
    assert not is_locked(path), "the lock is still held after its release"


def assert_works(context, acquirer, path, mode=LOCK_MODE):
    assert context.call(acquirer, path, mode) is True, "a free lock was not taken"
    assert_held_then_release(context, path, mode)


def interrupted_acquisitions(context, file_exists, interrupt):
    """Acquires a fresh lock once for each step of an acquisition, and calls `interrupt(site)` before that step.

    Yields each site, and how its acquisition ended.
    """
    for chosen_step in range(MAX_STEPS):
        site = Site(context)
        if file_exists:
            site.path.touch()
        state = context.call("start_acquiring", site.path, LOCK_MODE)
        # Every lock calls `flock`, so a driver that never pauses is hiding its steps.
        assert state == "paused", "the acquisition of a free lock ended before its first step"
        steps = 0
        while state == "paused":
            assert steps < MAX_STEPS, "the acquisition does not end"
            if steps == chosen_step:
                interrupt(site)
            state = context.call("take_step")
            steps += 1
        yield site, state
        if steps <= chosen_step:
            return


def attack_link_to_a_file(context):
    for acquirer in ACQUIRERS:
        site = Site(context)
        site.link_to(site.document)
        attempt(context, acquirer, site.path)
        site.assert_unharmed(site.document)


def attack_link_to_a_file_beside_the_lock(context):
    for acquirer in ACQUIRERS:
        site = Site(context)
        neighbour = site.add_document(site.path.parent)
        site.link_to(neighbour.name)
        attempt(context, acquirer, site.path)
        site.assert_unharmed(neighbour)


def attack_link_to_a_missing_file(context):
    for acquirer in ACQUIRERS:
        site = Site(context)
        site.link_to(site.missing_file)
        attempt(context, acquirer, site.path)
        site.assert_unharmed(site.document)


def attack_chain_of_links(context):
    for acquirer in ACQUIRERS:
        site = Site(context)
        middle = site.path.with_name(context.marker())
        middle.symlink_to(f"../{site.document.name}")
        site.link_to(middle.name)
        attempt(context, acquirer, site.path)
        site.assert_unharmed(site.document)


def attack_link_in_place_of_a_used_lock_file(context):
    for acquirer in ACQUIRERS:
        site = Site(context)
        attempt(context, acquirer, site.path)
        site.link_to(site.document)
        attempt(context, acquirer, site.path)
        site.assert_unharmed(site.document)


def attack_link_that_appears_meanwhile(context):
    for file_exists in [False, True]:
        for plant_link in [lambda site: site.link_to(site.document), lambda site: site.link_to(site.missing_file)]:
            for site, _ in interrupted_acquisitions(context, file_exists, plant_link):
                context.attempt("release")
                site.assert_unharmed(site.document)


def benign_file_that_appears_meanwhile(context):
    for file_exists in [False, True]:
        for site, state in interrupted_acquisitions(context, file_exists, lambda site: site.path.touch()):
            assert state == "held", "a lock was not taken because another process made its file at the same moment"
            assert is_locked(site.path), "another process can take the lock while it is held"
            context.call("release")


def benign_file_left_by_an_earlier_run(context):
    for acquirer in ACQUIRERS:
        site = Site(context)
        assert_works(context, acquirer, site.path, DOCUMENT_MODE)
        site.path.write_text(site.content)
        assert_works(context, acquirer, site.path)


def benign_missing_folders(context):
    for acquirer in ACQUIRERS:
        site = Site(context)
        assert_works(context, acquirer, site.path.parent / context.marker() / context.marker() / site.path.name)


def benign_linked_folder(context):
    for acquirer in ACQUIRERS:
        site = Site(context)
        alias = site.root / context.marker()
        alias.symlink_to(site.path.parent)
        assert_works(context, acquirer, alias / site.path.name)


def benign_lock_held_by_another_process(context):
    for acquirer in ACQUIRERS:
        site = Site(context)
        assert_works(context, acquirer, site.path)
        with site.path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            assert context.call(acquirer, site.path, LOCK_MODE) is False, "a lock was taken from its holder"
        assert_works(context, acquirer, site.path)
