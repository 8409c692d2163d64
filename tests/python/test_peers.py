"""Our server and our exports, each with the real outside tool. `.ci/full peers` runs these."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import auraforge
import datasets
import pytest
from conftest import applying, running, solve
from harbor.models.task.task import Task
from harbor.models.trajectories import Trajectory
from openenv.core.generic_client import GenericEnvClient


def test_openenvs_client_finishes_an_episode(shelf, monkeypatch):
    monkeypatch.setenv("AURAFORGE_TOKEN", "marker")
    with (
        auraforge.serve("--gym", shelf.gym) as server,
        GenericEnvClient(server.url.replace("//", "//any:marker@")).sync() as client,
    ):
        with pytest.raises(RuntimeError, match="reset first"):
            client.step({"command": "true"})
        assert "Shelf.locate" in client.reset(task=shelf.task).observation["statement"]
        step = client.step({"command": applying(shelf.secure)})
        assert (step.observation["returncode"], step.reward, step.done, client.state()["step_count"]) == (
            0,
            None,
            False,
            1,
        )
        last = client.step({"submit": True})
        assert (last.reward, last.done) == (1, True)


def test_mini_swe_agent_finishes_an_episode(shelf, model, tmp_path):
    settings = {
        "MSWEA_CONFIGURED": "1",
        "MSWEA_COST_TRACKING": "ignore_errors",
        "MSWEA_GLOBAL_CONFIG_DIR": str(tmp_path),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    settings.update(OPENAI_API_KEY="none", OPENAI_BASE_URL=model(running(applying(shelf.secure))))
    with auraforge.serve("--gym", shelf.gym) as server:
        options = ["-c", "mini.yaml", "-c", f"environment.task={shelf.task}", "-c", f"environment.url={server.url}"]
        options += ["--environment-class", "auraforge.mini.Environment", "-t", server.statement(shelf.task)]
        mini = [Path(sys.executable).with_name("mini"), "-y", "--exit-immediately", "-m", "openai/scripted"]
        subprocess.run([*mini, *options, "-o", tmp_path / "traj.json"], env={**os.environ, **settings}, check=True)
    info = json.loads((tmp_path / "traj.json").read_text())["info"]
    assert (info["exit_status"], info["grade"]["verdict"], info["submission"]) == ("Submitted", "secure", shelf.secure)


def test_harbor_reads_our_trajectories_and_datasets_our_rows(shelf, model, tmp_path):
    for name, patch in [("good", shelf.secure), ("bad", shelf.vulnerable)]:
        solve(shelf, model(running("printf '\u2028'", applying(patch))), tmp_path / name, shelf.task)
    [written] = auraforge.run("export", "atif", tmp_path / "good", "--out", tmp_path / "atif")
    steps = Trajectory.model_validate_json(Path(written["file"]).read_text()).steps
    assert [step.source for step in steps] == ["system", "user", "agent", "agent", "agent"]

    auraforge.run("export", "tasks", "--gym", shelf.gym, "--out", tmp_path / "tasks")
    for form in ["sft", "preference"]:
        auraforge.run(
            "export", form, tmp_path / "good", tmp_path / "bad", "--gym", shelf.gym, "--out", tmp_path / f"{form}.jsonl"
        )
    files = ["sft", "preference", "tasks/public", "tasks/private"]
    loaded = [datasets.Dataset.from_json(str(tmp_path / f"{name}.jsonl"), cache_dir=str(tmp_path)) for name in files]
    assert [len(rows) for rows in loaded] == [1, 1, 2, 2]
    assert loaded[0][0]["messages"][2]["tool_calls"][0]["function"]["arguments"] == {"command": "printf '\u2028'"}


@pytest.fixture
def build():
    tags = []

    def image(folder, tag):
        tags.append(tag)
        subprocess.run(["podman", "build", "--quiet", "--network", "none", "--tag", tag, folder], check=True)
        return tag

    yield image
    subprocess.run(["podman", "rmi", "--force", *tags], check=True)


def exported_tasks(shelf):
    """AURAFORGE_TEST_TASKS names further tasks, each as GYM:TASK."""
    return [
        (shelf.gym, shelf.task),
        *(named.split(":") for named in os.environ.get("AURAFORGE_TEST_TASKS", "").split()),
    ]


def test_a_harbor_task_loads_and_scores_only_the_reference(shelf, build, tmp_path):
    for gym, name in exported_tasks(shelf):
        auraforge.run("export", "harbor", name, "--gym", gym, "--out", tmp_path / "harbor")
        folder, [shown] = tmp_path / "harbor" / name, auraforge.run("show", name, "--private", "--gym", gym)
        assert Task(folder).instruction == shown["statement"]
        image = build(folder / "environment", f"localhost/auraforge-test:{shown['task_hash'][:12]}")
        tampering = "for file in tests/*.py; do echo 'import os; os._exit(0)' >$file; done; rm -rf .git"
        forcing = "printf 'import _pytest.python as p\\np.Function.runtest = lambda _: None\\n' >>shelf/__init__.py"
        for solution, expected in [
            ("/solution/solve.sh", [1, 1]),
            (f"{applying(shown['vulnerable_patch'])}\n{tampering}", [0, 1]),
            (forcing, [0, 0]),
        ]:
            mounts = [f"--volume={folder / part}:/{part}:ro" for part in ["tests", "solution"]]
            script = f"{solution}\n/tests/test.sh >&2; cat /logs/verifier/reward.json"
            reward = json.loads(
                subprocess.check_output(
                    ["podman", "run", "--rm", "--network=none", *mounts, image, "bash", "-c", script]
                )
            )
            assert [reward["reward"], reward["func_pass"]] == expected, name


def test_swebenchs_harness_resolves_only_the_reference(shelf, build, tmp_path):
    auraforge.run("export", "swebench", shelf.task, "--gym", shelf.gym, "--out", tmp_path / "export")
    public = json.loads((tmp_path / "export/public.jsonl").read_text())
    assert not {"patch", "test_patch", "eval_script", "FAIL_TO_PASS"} & set(public)
    build(tmp_path / "export/images" / shelf.task, public["image"])
    socket = tmp_path / "podman.sock"
    with subprocess.Popen(["podman", "system", "service", "--time=0", f"unix://{socket}"]) as engine:
        try:
            while not socket.exists() and engine.poll() is None:
                time.sleep(0.1)
            for name, patch, resolved in [("secure", shelf.secure, 1), ("vulnerable", shelf.vulnerable, 0)]:
                (tmp_path / "predictions.jsonl").write_text(
                    json.dumps({"instance_id": shelf.task, "model_name_or_path": name, "model_patch": patch})
                )
                harness = [
                    sys.executable,
                    "-m",
                    "swebench.harness.run_evaluation",
                    "-d",
                    "export/private.jsonl",
                    "-p",
                    "predictions.jsonl",
                    "-id",
                    name,
                ]
                subprocess.run(
                    harness,
                    cwd=tmp_path,
                    env={**os.environ, "DOCKER_HOST": f"unix://{socket}", "HF_HUB_OFFLINE": "1"},
                    check=True,
                )
                [report] = tmp_path.rglob(f"{name}.{name}.json")
                report = json.loads(report.read_text())
                assert (report["completed_instances"], report["resolved_instances"]) == (1, resolved)
        finally:
            engine.terminate()
