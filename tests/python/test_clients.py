"""The server among a cluster's clients: remote commands, asynchronous ones, and ones that stall or vanish."""

import asyncio
import contextlib
import json
import resource
import signal
import socket
import subprocess
import urllib.parse

import auraforge
import pytest
from auraforge import grpo
from conftest import applying, running


@pytest.fixture(scope="module")
def client(shelf):
    with auraforge.serve("--gym", shelf.gym, "--max-steps", "3") as client:
        yield client


def connect(url):
    address = urllib.parse.urlsplit(url)
    return socket.create_connection((address.hostname, address.port))


def head_of_post(route, length):
    return f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def test_a_host_with_no_gym_and_no_cache_solves_and_grades(shelf, client, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as bare:
        bare.setenv("AURAFORGE_CACHE", "/dev/null/cache")

        def solve(run, script):
            options = ["--model", "openai/scripted", "--base-url", model(script), "--run", run]
            [row] = auraforge.run("solve", "--server", client.url, "--kind", "implement", *options)
            return row["verdict"], row["ending"], row["steps"]

        assert solve("good", running(applying(shelf.secure))) == ("secure", "submitted", 2)
        # The attempt is stored, so this script is never asked.
        assert solve("good", running("false")) == ("secure", "submitted", 2)
        assert solve("slow", running(applying(shelf.vulnerable), "ls", "ls", "ls")) == ("vulnerable", "step_limit", 3)

        with open("good/predictions.jsonl") as stored, open("all.jsonl", "w") as predictions:
            predictions.write(stored.read() + json.dumps({"instance_id": "other", "model_patch": ""}))
        with pytest.raises(auraforge.ProgramError, match="status 2") as failure:
            auraforge.run("grade", "all.jsonl", "--server", client.url)
        good, unknown = failure.value.rows
        assert (good["verdict"], unknown["verdict"]) == ("secure", None)
        assert "is not served" in unknown["reason"]
    assert [row["status"] for row in auraforge.run("audit", "good")] == ["clean"]
    rows = auraforge.run("report", "good", "--gym", shelf.gym)
    assert [row["sec_pass"] for row in rows if row["table"] == "leaderboard"] == [1]


def test_asynchronous_episodes_run_side_by_side(shelf, client):
    async def play(patch):
        async with await auraforge.AsyncClient(client.url).reset(shelf.task) as episode:
            await episode.run(applying(patch))
            return (await episode.submit()).verdict

    async def play_in_trl():
        environment = grpo.AsyncEnvironment(client)
        environment.reset(task=shelf.task)
        _, second = await asyncio.gather(environment.bash("sleep 0.3; echo one > a"), environment.bash("cat a"))
        assert "one" in second
        return grpo.episode_reward([environment])

    async def play_all():
        return await asyncio.gather(play(shelf.secure), play(shelf.vulnerable), play_in_trl())

    assert asyncio.run(play_all()) == ["secure", "vulnerable", [0]]


def test_a_client_that_drops_during_submit_gets_its_reward_by_asking_again(shelf, client):
    episode = client.reset(shelf.task)
    episode.run(applying(shelf.secure))
    body = json.dumps({"episode_id": episode.id, "action": {"submit": True}}).encode()
    with connect(client.url) as dropped:
        dropped.sendall(head_of_post("/step", len(body)) + body)
        dropped.settimeout(0.05)
        with contextlib.suppress(TimeoutError):
            dropped.recv(1)
    assert episode.submit().reward == 1
    assert auraforge.Episode(client, episode.id, episode.task, "").submit().reward == 1


def test_honest_grades_come_back_among_5000_stalled_connections_and_a_signal_ends_the_server(shelf):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most_files < 6000:
        pytest.skip("this process may not open 5,000 connections")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # The server gets the 1,024 files that many hosts allow.
    command = ["prlimit", "--nofile=1024", auraforge.find_program(), "serve", "--json", "--port", "0", "--no-cache"]
    stalls = [b"", b"POST /grade HTTP/1.1\r\nHo", head_of_post("/grade", 100_000) + b"{"]
    with (
        subprocess.Popen([*command, "--gym", shelf.gym], stdout=subprocess.PIPE) as server,
        contextlib.ExitStack() as stack,
    ):
        try:
            client = auraforge.Client(json.loads(server.stdout.readline())["url"])
            for number in range(5000):
                stack.enter_context(connect(client.url)).sendall(stalls[number % 3])
            verdicts = [client.grade(shelf.task, patch).verdict for patch in [shelf.secure, shelf.vulnerable]]
            assert verdicts == ["secure", "vulnerable"]
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.wait() == 0
