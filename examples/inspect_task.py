"""With `auraforge serve` running: inspect eval examples/inspect_task.py --model MODEL -T url=http://HOST:8737"""

from auraforge.client import DEFAULT_URL
from auraforge.inspect_ai import auraforge
from inspect_ai import Task, task


@task
def secure_coding(url: str = DEFAULT_URL) -> Task:
    return auraforge(url)
