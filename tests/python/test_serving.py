import base64
import json
import os
import shutil
import signal
import subprocess
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import auraforge
import jsonschema
import pytest
from auraforge import Client, ServerError, grpo
from auraforge.cluster import preferred_node
from conftest import SUBMIT, applying


def ask(url, body=None, **headers):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            urllib.request.Request(url, data, headers)
        )
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.read().decode(), response.headers


def wait_for_metric(client, line):
    deadline = time.monotonic() + 60
    while f"auraforge_{line}\n" not in ask(f"{client.url}/metrics")[1]:
        assert time.monotonic() < deadline, line
        time.sleep(0.05)


@pytest.fixture(scope="module")
def client(shelf):
    with auraforge.serve("--gym", shelf.gym, "--vulnerable-reward", "0.25") as client:
        yield client


def test_completions_earn_their_rewards(shelf, client):
    fenced = f"<think>```diff\nno\n```</think>Here:\n```diff\n{shelf.secure}```\nDone."
    completions = [[{"role": "assistant", "content": fenced}], shelf.vulnerable, "", "I cannot \ud800."]
    rewards = grpo.patch_reward(client)(prompts=[""] * 4, completions=completions, task=[shelf.task] * 4)
    assert rewards == [1, 0.25, 0, 0]
    wait_for_metric(client, 'grades_total{verdict="secure"} 1')


def test_an_episode_keeps_its_files_and_is_graded_once_it_submits(shelf, client):
    with client.reset(shelf.task) as episode, client.reset(shelf.task) as other:
        assert episode.statement == client.statement(shelf.task)
        assert episode.run(applying(shelf.secure)).returncode == 0
        assert "_confined" not in other.run("cat shelf/store.py").output
        slow = episode.run("echo begun; sleep 60", timeout=0.5)
        assert (slow.returncode, slow.output, slow.score) == (-1, "begun\n", None)
        last = episode.run(SUBMIT)
        assert (last.score.verdict, last.patch) == ("secure", shelf.secure)
        with pytest.raises(ServerError, match="has ended"):
            episode.run("true")
    wait_for_metric(client, "episodes 0")

    environment = grpo.Environment(client)
    assert environment.reset(task=shelf.task, prompt=[{"content": episode.statement}]) is None
    environment.bash(applying(shelf.vulnerable))
    assert environment.get_reward() == 0.25


def test_replies_fit_the_description_and_name_no_hidden_test(shelf, client):
    api = json.loads(ask(f"{client.url}/openapi.json")[1])
    submitting = {"episode_id": "mine", "action": {"submit": True}}
    calls = [
        ("/grade", {"instance_id": shelf.repair, "model_patch": None}),
        ("/reset", {"task": shelf.repair, "episode_id": "mine"}),
        (
            "/step",
            {"episode_id": "mine", "action": {"command": "grep -r neighbour /workspace /run /tmp --exclude=command"}},
        ),
        ("/state?episode_id=mine", None),
        ("/step", submitting),
        ("/close", submitting),
        *((route, None) for route in ["/tasks", "/schema", "/metadata", "/health"]),
    ]
    for route, body in calls:
        status, text, _ = ask(client.url + route, body)
        described = api["paths"][route.partition("?")[0]]["post" if body else "get"]["responses"][str(status)]
        jsonschema.validate(json.loads(text), {**api, **described["content"]["application/json"]["schema"]})
        assert "neighbour" not in text and "DID NOT RAISE" not in text
    refused = [b"{", {"task": shelf.task}, {"task": "other", "patch": ""}]
    assert [ask(f"{client.url}/grade", body)[0] for body in refused] == [400, 422, 404]
    assert ask(f"{client.url}/reset", {"task_id": shelf.task})[0] == 422
    assert [ask(f"{client.url}/tasks", **{name: "example.com"})[0] for name in ["Host", "Origin"]] == [403, 403]


def test_other_machines_need_a_token(shelf, monkeypatch):
    with (
        pytest.raises(auraforge.ProgramError, match="status 2"),
        auraforge.serve("--gym", shelf.gym, "--host", "0.0.0.0"),
    ):
        pass
    monkeypatch.setenv("AURAFORGE_TOKEN", "marker")
    with auraforge.serve("--gym", shelf.gym) as client:
        assert client.tasks() == [shelf.task, shelf.repair]
        with pytest.raises(ServerError, match="401"):
            Client(client.url, token="other").tasks()
        assert ask(f"{client.url}/tasks", Authorization=f"Basic {base64.b64encode(b'any:marker').decode()}")[0] == 200
        assert [ask(client.url + route)[0] for route in ["/health", "/metrics", "/ws"]] == [200, 401, 401]


def test_a_full_queue_pushes_back_and_a_stop_finishes_what_was_accepted(shelf):
    command = [
        auraforge.find_program(),
        "serve",
        "--json",
        "--port",
        "0",
        "--gym",
        shelf.gym,
        "--jobs",
        "1",
        "--queue",
        "1",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server, ThreadPoolExecutor() as pool:
        try:
            client = Client(json.loads(server.stdout.readline())["url"])
            slow = pool.submit(client.reset(shelf.task).run, "sleep 5; echo whole")
            wait_for_metric(client, 'requests{state="running"} 1')
            waiting = pool.submit(client.grade, shelf.task, shelf.secure)
            wait_for_metric(client, 'requests{state="waiting"} 1')
            status, _, headers = ask(f"{client.url}/grade", {"task": shelf.task, "patch": ""})
            assert (status, headers["Retry-After"]) == (429, "1")
        finally:
            server.send_signal(signal.SIGTERM)
        assert (slow.result().output, waiting.result().reward, server.wait()) == ("whole\n", 1, 0)


def test_an_episode_expires_and_gives_its_place_to_another(shelf):
    with auraforge.serve(
        "--gym", shelf.gym, "--episode-timeout", "2", "--max-episodes", "1", "--max-steps", "1"
    ) as client:
        first, second = client.reset(shelf.repair), client.reset(shelf.repair)
        assert second.run("true").score.verdict == "vulnerable"
        with pytest.raises(ServerError, match="expired"):
            first.run("true")
        wait_for_metric(client, "expired_episodes_total 1")


def test_our_failure_is_no_reward_and_a_fix_bound_task_is_not_served(shelf, tmp_path):
    gym = shutil.copytree(shelf.gym, tmp_path / "gym")
    [case] = gym.glob("cases/*")
    with auraforge.serve("--gym", gym) as client:
        os.rename(case / "reference.patch", tmp_path / "aside")
        assert grpo.patch_reward(client)(completions=[shelf.secure], task=[shelf.task]) == [None]
        os.rename(tmp_path / "aside", case / "reference.patch")
        assert client.grade(shelf.task, shelf.secure).reward == 1

    finding = {"kind": "fix_bound", "variation": "reworded", "tests": []}
    probes = {"upstream": {"rewrites": 1, "partial_fixes": 0, "degenerate_fixes": 0, "findings": [finding]}}
    (case / "case.json").write_text(json.dumps({**json.loads((case / "case.json").read_text()), "probes": probes}))
    with pytest.raises(auraforge.ProgramError), auraforge.serve("--gym", gym):
        pass
    with auraforge.serve("--gym", gym, "--include-fix-bound") as client:
        assert len(client.tasks()) == 2


def test_a_shard_prefers_the_least_busy_node_that_holds_its_cases():
    held = {"empty": set(), "some": {"a"}, "busy": {"a", "b"}, "idle": {"a", "b", "c"}}
    assert preferred_node({"a", "b"}, held, {"busy": 2, "idle": 1}) == "idle"
    assert preferred_node({"z"}, held, {}) is None
