"""Serves the functions of a black-box suite's driver. It runs on Python 3.6 and later. Usage: THIS_FILE DRIVER

`black-box/blackbox/driver.py` describes the protocol.
"""

import importlib.util
import json
import os
import sys
import traceback
import types
from typing import Any, Dict

BYTES_KEY = "$bytes"
CALLS_DESCRIPTOR = 3
REPLIES_DESCRIPTOR = 4


def encode(value: object) -> object:
    if isinstance(value, (bytes, bytearray)):
        return {BYTES_KEY: value.hex()}
    # A result that cannot be sent must not look like a refusal, so its text goes instead.
    return str(value)


def decode(fields: Dict[str, Any]) -> object:
    return bytes.fromhex(fields[BYTES_KEY]) if BYTES_KEY in fields else fields


def error_reply(error: BaseException) -> Dict[str, Any]:
    return {"error": type(error).__name__, "message": str(error)[:1000]}


def reply_to(function: Any, arguments: Any) -> Dict[str, Any]:
    try:
        value = function(*arguments)
        if isinstance(value, types.CoroutineType):
            import asyncio  # It takes long to load, and few drivers need it.

            value = asyncio.new_event_loop().run_until_complete(value)
        return {"value": value}
    # A command-line program refuses by exiting.
    except (Exception, SystemExit) as error:
        return error_reply(error)


def load(path: str) -> Dict[str, Any]:
    specification: Any = importlib.util.spec_from_file_location("driver", path)
    module = sys.modules["driver"] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return vars(module)


def main() -> None:
    calls = os.fdopen(os.dup(CALLS_DESCRIPTOR), "rb")
    replies = os.fdopen(os.dup(REPLIES_DESCRIPTOR), "wb")
    os.close(CALLS_DESCRIPTOR)
    os.close(REPLIES_DESCRIPTOR)

    encoder = json.JSONEncoder(default=encode)
    decoder = json.JSONDecoder(object_hook=decode)

    def send(reply: Dict[str, Any]) -> None:
        replies.write(encoder.encode(reply).encode() + b"\n")
        replies.flush()

    try:
        functions = load(sys.argv.pop())
    except Exception as error:
        traceback.print_exc()
        send(error_reply(error))
        return
    send({"value": None})
    for line in calls:
        request = decoder.decode(line.decode())
        send(reply_to(functions[request["call"]], request["arguments"]))


if __name__ == "__main__":
    main()
