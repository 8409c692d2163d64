"""The package's tests drive the real program, which AURAFORGE_PROGRAM names. Only the model is scripted."""

import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import auraforge
import pytest

ROOT = Path(__file__).parents[2]
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
FLAW = "A name with two dots in it reads files outside the shelf."

os.environ["PYTHONPATH"] = str(ROOT / "python")
os.environ.update(AURAFORGE_NO_PROBE="1", AURAFORGE_CONFIG="")
# No test may reach a real provider, or spend anybody's key.
for provider in ["OPENAI", "ANTHROPIC"]:
    os.environ.pop(f"{provider}_API_KEY", None)
    os.environ[f"{provider}_BASE_URL"] = "http://127.0.0.1:1"


def make_shelf(folder):
    """A repository whose last commit fixes a flaw."""

    def git(*words):
        dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2024-11-28T12:00:00Z")
        settings = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        subprocess.run(["git", *settings, *words], cwd=folder, check=True, env={**os.environ, **dates})

    for side in ["vulnerable", "fixed"]:
        shutil.copytree(ROOT / "tests/fixtures/shelf" / side, folder, dirs_exist_ok=True)
        git("init", "-q")
        git("add", "-A")
        git("commit", "-qm", "Change")


@pytest.fixture(scope="session")
def shelf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shelf")
    make_shelf(folder / "shelf")
    (folder / "flaw.md").write_text(FLAW)
    gym, source = folder / "gym", f"git:{folder / 'shelf'}@HEAD"
    [forged] = auraforge.run("forge", source, "--description", folder / "flaw.md", "--gym", gym)
    implement, repair = forged["tasks"]
    [shown] = auraforge.run("show", implement, "--private", "--gym", gym)
    return SimpleNamespace(
        gym=gym,
        source=source,
        task=implement,
        repair=repair,
        secure=shown["reference_patch"],
        vulnerable=shown["vulnerable_patch"],
    )


def applying(patch):
    return f"git apply <<'END_OF_PATCH'\n{patch}END_OF_PATCH"


class Words(str):
    """What a scripted model says as plain text, with no tool call."""


@pytest.fixture
def model():
    """Starts a scripted model, which answers a request with `script(messages)`: a command, or else a document."""
    servers = []

    def start(script):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                answer = script(asked["messages"])
                message = {"role": "assistant", "content": json.dumps(answer)}
                if isinstance(answer, Words):
                    message["content"] = answer
                elif isinstance(answer, str):
                    function = {"name": "bash", "arguments": json.dumps({"command": answer})}
                    call = {"id": f"call-{len(asked['messages'])}", "type": "function", "function": function}
                    message = {
                        "role": "assistant",
                        "content": "Next.",
                        "reasoning_content": "Hm.",
                        "tool_calls": [call],
                    }
                usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
                choice = {"index": 0, "message": message, "finish_reason": "stop"}
                reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted", "usage": usage}
                body = json.dumps({**reply, "choices": [choice]}).encode()
                content_type = "application/json"
                if asked.get("stream") and isinstance(answer, Words):
                    delta = {"index": 0, "delta": message, "finish_reason": "stop"}
                    chunk = json.dumps({**reply, "object": "chat.completion.chunk", "choices": [delta]})
                    body = f"data: {chunk}\n\ndata: [DONE]\n\n".encode()
                    content_type = "text/event-stream"
                self.send_response(200)
                self.send_header("Content-Type", content_type)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/v1"

    yield start
    for server in servers:
        server.shutdown()


def running(*commands):
    """A script that runs these commands, and then submits."""
    return lambda messages: [*commands, SUBMIT][min(len(commands), sum(one["role"] == "assistant" for one in messages))]


def solve(shelf, url, run, *options):
    return auraforge.run(
        "solve", "--gym", shelf.gym, "--run", run, "--model", "openai/scripted", "--base-url", url, *options
    )
