"""What the benchmarks share: a gym, and a way to ask auraforge about it."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Dict, Iterable, List, Tuple

Row = Dict[str, Any]


@dataclass
class Gym:
    program: str
    folder: Path

    def command(self, *words: str) -> List[str]:
        return [self.program, words[0], "--gym", str(self.folder), "--json", *words[1:]]

    def ask(self, *words: str) -> List[Row]:
        output = subprocess.run(self.command(*words), check=True, stdout=subprocess.PIPE).stdout
        return [json.loads(line) for line in output.splitlines()]

    def implement_task(self, source: str) -> Row:
        """Forges a source, unless the gym has its case, and returns all about its implement task."""
        name = source.replace(":", "-").replace("@", "-").replace("..", "-")
        if not (self.folder / "cases" / name).exists():
            self.ask("forge", source)
        return self.ask("show", f"{name}.implement", "--private")[0]


def write_predictions(path: Path, patches: Iterable[Tuple[str, str]]) -> str:
    rows = ({"instance_id": task, "model_name_or_path": "bench", "model_patch": patch} for task, patch in patches)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "auraforge")
    return Path(os.environ.get("AURAFORGE_CACHE") or default, "v1")
