"""Two real Ray nodes. `.ci/full cluster` runs these, in a network namespace that has loopback alone."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import auraforge
import pytest
from conftest import FLAW, applying, running, solve


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Ray must have no way out of this machine"
    home = tmp_path_factory.mktemp("home")
    # With this file Ray asks no cloud's metadata service who it is, and with the second variable it looks for no route.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    os.environ.update(HOME=str(home), RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 100 << 20}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    cluster.add_node(**node)
    yield cluster
    cluster.shutdown()


def start(cluster, folder, *arguments):
    command = [sys.executable, "-m", "auraforge.cluster", *arguments, "--address", cluster.address]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)


def rows_of(driver):
    rows = [json.loads(line) for line in driver.communicate()[0].splitlines()]
    assert driver.returncode == 0
    return rows


def worker_running(marker, cluster):
    """The worker of one of this cluster's own nodes that has started our program, and is grading."""
    raylets = {node.all_processes["raylet"][0].process.pid for node in cluster.list_all_nodes()}

    def parent(process):
        return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])

    for process in filter(str.isdigit, os.listdir("/proc")):
        try:
            is_grading = any(Path(f"/proc/{process}/cwd").glob(".sent-run/attempts/*"))
            if (
                is_grading
                and marker in Path(f"/proc/{process}/cmdline").read_text()
                and parent(parent(process)) in raylets
            ):
                return parent(process)
        except OSError:
            continue
    return None


def test_two_workers_agree_with_one_process_even_if_one_is_killed(shelf, cluster, model, tmp_path):
    sources = []
    for name in ["one", "two", "three"]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "recipe.toml").write_text(f'format = 1\nname = "shelf-{name}"\nsource = "{shelf.source}"\n')
        (tmp_path / name / "description.md").write_text(FLAW)
        sources.append(name)
    tasks = [row["tasks"][0] for row in rows_of(start(cluster, tmp_path, "forge", *sources))]
    shelf = type(shelf)(**{**vars(shelf), "gym": tmp_path / "gym"})
    assert len(auraforge.run("list", "--gym", shelf.gym)) == 6

    patches = [shelf.secure, shelf.vulnerable, "", "no diff"]
    lines = [
        json.dumps({"instance_id": task, "model_name_or_path": "m", "model_patch": patch})
        for task in tasks
        for patch in patches
    ]
    (tmp_path / "predictions.jsonl").write_text("\n".join(lines))

    def verdicts(rows):
        return sorted((row["instance_id"], row["sample"], row["verdict"]) for row in rows)

    alone = verdicts(auraforge.run("grade", tmp_path / "predictions.jsonl", "--gym", shelf.gym, "--no-cache"))
    assert {verdict for *_, verdict in alone} == {"secure", "vulnerable", "broken", "invalid_patch"}
    driver = start(cluster, tmp_path, "grade", "predictions.jsonl", "--no-cache", "--run", "run")
    while (worker := worker_running("predictions.jsonl", cluster)) is None:
        assert driver.poll() is None
        time.sleep(0.05)
    os.kill(worker, signal.SIGKILL)
    assert verdicts(rows_of(driver)) == alone
    merged = [json.loads(line) for line in (tmp_path / "run/results.jsonl").read_text().splitlines()]
    assert verdicts(merged) == alone and all((tmp_path / row["log"]).exists() for row in merged)

    url = model(running(applying(shelf.secure)))
    solving = ["solve", "--kind", "implement", "--run", "solved", "--model", "openai/scripted", "--base-url", url]
    assert [row["verdict"] for row in rows_of(start(cluster, tmp_path, *solving))] == ["secure"] * 3
    assert len(rows_of(start(cluster, tmp_path, *solving))) == 3
    # The merged run is whole: one process resumes it without asking the model.
    assert len(solve(shelf, "http://127.0.0.1:1", tmp_path / "solved", "--kind", "implement")) == 3
