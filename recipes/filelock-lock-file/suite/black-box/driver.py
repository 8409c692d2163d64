import asyncio
import queue
import sys
import threading

from filelock import AsyncFileLock, FileLock, Timeout

# A lock may give up an attempt and leave the next to its caller. A count, unlike a timeout, does not depend on load.
ATTEMPTS = 3
STEP_EVENTS = {"open", "os.chmod", "os.chown", "os.truncate", "os.utime", "os.remove", "os.rename", "fcntl.flock"}

locks = []
reports = queue.SimpleQueue()
permission_to_go_on = threading.Semaphore(0)


def acquire(path, mode):
    """Says whether the lock was taken. It is then held until `release`."""
    lock = FileLock(path, mode=mode, thread_local=False)
    for _ in range(ATTEMPTS):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        locks.append(lock)
        return True
    return False


async def acquire_async(path, mode):
    lock = AsyncFileLock(path, mode=mode)
    for _ in range(ATTEMPTS):
        try:
            await lock.acquire(blocking=False)
        except Timeout:
            continue
        locks.append(lock)
        return True
    return False


async def release():
    while locks:
        result = locks.pop().release()
        if asyncio.iscoroutine(result):
            await result


class SteppedAcquisition(threading.Thread):
    """Pauses before each operation on a file, where the scheduler could let another process run."""

    def __init__(self, path, mode):
        super().__init__(daemon=True)
        self.path = path
        self.mode = mode

    def run(self):
        try:
            reports.put("held" if acquire(self.path, self.mode) else "busy")
        except Exception:
            reports.put("error")


def pause_before_step(event, _arguments):
    if event in STEP_EVENTS and isinstance(threading.current_thread(), SteppedAcquisition):
        reports.put("paused")
        permission_to_go_on.acquire()


def start_acquiring(path, mode):
    """Like `take_step`, it returns "paused", or how the acquisition ended."""
    SteppedAcquisition(path, mode).start()
    return reports.get()


def take_step():
    permission_to_go_on.release()
    return reports.get()


sys.addaudithook(pause_before_step)
