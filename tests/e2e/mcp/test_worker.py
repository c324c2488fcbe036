"""The confined process that parses MCP messages."""

import os
import signal
from pathlib import Path

import pytest

from harness.live import supervisors
from harness.mcp import Client, question, questions
from harness.processes import descendants, status_of
from harness.user import wait_until

CANARY = {"MCP_CANARY": "canary-value"}


def worker_of(client):
    client.request("ping")
    worker, = (pid for pid in descendants(client.process.pid)
               if status_of(pid).get("Name") == "redoubt-mcp")
    return worker


def open_files(pid):
    return {int(link.name): os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()}


@pytest.mark.parametrize("command", ["wrap", "serve"])
def test_the_worker_is_confined_and_has_only_the_streams(wrap, user, command):
    client = wrap(env=CANARY) if command == "wrap" else Client.of(user, "serve", env=CANARY)
    worker, parent = worker_of(client), client.process.pid
    inside, outside = status_of(worker), status_of(parent)
    assert (inside["NoNewPrivs"], inside["Seccomp"], int(inside["CapEff"], 16)) == ("1", "2", 0)
    assert int(inside["Seccomp_filters"]) == int(outside["Seccomp_filters"]) + 1
    assert b"canary-value" in Path(f"/proc/{parent}/environ").read_bytes()
    assert b"canary-value" not in Path(f"/proc/{worker}/environ").read_bytes()
    assert any(path.startswith(str(user.state)) for path in open_files(parent).values())
    files = open_files(worker)
    assert {path for path in files.values() if path.startswith("/")} == {"/dev/null"}
    assert open_files(parent)[1] not in files.values()
    assert sum(path.startswith("socket:") for path in files.values()) == 1


def test_a_wrapped_call_fails_and_goes_no_further_when_the_worker_dies(wrap, user):
    client = wrap(rules={"slow": "allow"}, answers={"tools/call": None})
    running, waiting = client.begin_call("slow"), client.begin_call("unnamed")
    question(user)
    assert len(client.heard()) == 1
    os.kill(worker_of(client), signal.SIGKILL)
    for call in (running, waiting):
        assert "the MCP worker ended early" in client.take(id=call)["error"]["message"]
    assert client.process.wait(60) == 1
    wait_until(lambda: not supervisors(user), "the sandbox's end")
    assert questions(user) == []
    assert [(record["tool"], record["verdict"]) for record in user.journal("mcp.call")] == [
        ("slow", "allow"), ("unnamed", "deny")]


def test_serve_fails_its_calls_and_ends_when_the_worker_dies(user):
    client = Client.of(user, "serve")
    call = client.begin_call("exec", command="sleep 600", timeout_seconds=600)
    os.kill(worker_of(client), signal.SIGKILL)
    assert "the MCP worker ended early" in client.take(id=call)["error"]["message"]
    assert client.process.wait(60) == 1
    wait_until(lambda: not supervisors(user), "the sandbox's end")
