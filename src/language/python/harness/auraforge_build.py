"""Asks the build backend of the project in the current folder for a wheel or its metadata (PEP 517)."""

import importlib
import json
import os
import re
import sys
from typing import Any, Dict, List


def load_backend(system: Dict[str, Any]) -> Any:
    sys.path[:0] = [os.path.abspath(path) for path in system.get("backend-path", [])]
    module, _, attributes = system.get("build-backend", "setuptools.build_meta:__legacy__").partition(":")
    backend = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    return backend


def is_installed(requirement: str, installed: List[str]) -> bool:
    name = re.split(r"[^\w.-]", requirement.strip())[0]
    return re.sub(r"[-_.]+", "-", name).lower() in installed


def further_needs(backend: Any) -> List[str]:
    """Asked in a child, since a setup script may not survive being run twice."""
    if not hasattr(backend, "get_requires_for_build_wheel"):
        return []
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            os.write(writer, json.dumps(backend.get_requires_for_build_wheel()).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as answer:
        return list(json.loads(answer.read() or "[]"))


def main() -> None:
    order = json.loads(sys.argv[1])
    backend = load_backend(order["system"] or {})
    needs = further_needs(backend)
    if not all(";" in need or is_installed(need, order["installed"]) for need in needs):
        with open(os.path.join(order["output"], "needs.json"), "w") as file:
            json.dump(needs, file)
    elif order["goal"] == "wheel":
        backend.build_wheel(order["output"])
    else:
        backend.prepare_metadata_for_build_wheel(order["output"])


if __name__ == "__main__":
    main()
