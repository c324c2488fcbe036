"""redoubt mcp serve."""

import base64
import json
import os

import pytest

from harness.live import Box, supervisors
from harness.mcp import Client, question, text_of
from harness.servers import routes_to
from harness.user import wait_until


@pytest.fixture
def client(user):
    user.write("notes", "old\n")
    user.write(".env", "API_KEY=canary-value\n")
    return Client.of(user, "serve", "--name", "box")


def test_the_tools_are_these_five_and_say_what_they_do(client):
    hints = {name: (tool["annotations"]["readOnlyHint"], tool["annotations"]["destructiveHint"])
             for name, tool in client.tools().items()}
    assert hints == {"exec": (False, True), "write_file": (False, True), "diff": (True, False),
                     "read_file": (True, False), "list_files": (True, False)}
    assert client.request("tools/call", name="apply")["error"]["code"] == -32602


def test_a_revision_is_agreed_on(client):
    for asked, agreed in (("2024-11-05", "2024-11-05"), ("1999-01-01", "2025-11-25")):
        result = client.request("initialize", protocolVersion=asked)["result"]
        assert result["protocolVersion"] == agreed
    meta = {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    assert client.request("tools/list", _meta=meta)["error"]["data"]["supported"] == ["2026-07-28"]
    assert client.request("resources/list")["error"]["code"] == -32601


def test_work_stays_in_the_sandbox_is_recorded_and_can_be_applied(client, user):
    client.call("write_file", path="new/dir/file", content="é\n")
    result = client.call("exec", command="cat file - | tee ../../notes; echo no >&2; exit 3",
                         cwd="new/dir", stdin="in\n")
    assert result["structuredContent"] == {"exit_code": 3, "ended": "exited", "stdout": "é\nin\n",
                                           "stderr": "no\n", "truncated": False}
    assert result["isError"] and text_of(result) == "é\nin\n[stderr]\nno\n[exit code 3]"
    assert text_of(client.call("list_files", path="new/dir")) == "file (3 bytes)\n"
    assert "-old\n+é\n+in\n" in text_of(client.call("diff"))
    assert "notes" not in text_of(client.call("diff", path="new", stat=True))
    assert client.close() == 0
    assert "redoubt apply box" in client.log.read_text() and user.read("notes") == "old\n"
    call = user.journal("mcp.call", "box")[0]
    assert (call["tool"], call["arguments"]["path"], call["verdict"]) == (
        "write_file", "new/dir/file", "allow")
    user.redoubt("apply", "box")
    assert user.read("notes") == "é\nin\n"


def test_output_is_bounded_and_says_so(client):
    result = client.call("exec", command="seq 1000000; mkdir d; touch d/{1..1100}; seq 99999 > n")
    output = result["structuredContent"]
    assert output["truncated"] and len(output["stdout"]) < 17000
    assert output["stdout"].startswith("1\n2\n") and output["stdout"].endswith("\n1000000\n")
    assert "first 1000" in text_of(client.call("list_files", path="d"))
    patch = text_of(client.call("diff", path="n"))
    assert len(patch) < 66000 and "left out" in patch


def test_a_long_file_is_read_in_whole_characters_and_a_binary_one_in_base64(client):
    text, data = 30000 * "€", os.urandom(999) + b"\0"
    client.call("write_file", path="/tmp/text", content=text)
    first, note = client.call("read_file", path="/tmp/text")["content"]
    assert "offset 65535" in note["text"]
    assert first["text"] + text_of(client.call("read_file", path="/tmp/text", offset=65535)) == text
    client.call("write_file", path="data", content=base64.b64encode(data).decode(),
                encoding="base64")
    assert "not text" in text_of(client.call("read_file", path="data"))
    assert base64.b64decode(text_of(client.call("read_file", path="data",
                                                encoding="base64"))) == data


def test_no_tool_reaches_the_host_or_a_hidden_value(client, user):
    canary = user.write(user.home / "canary", "canary-value")
    client.call("exec", command=f"ln -s {canary} link; echo A=1 >> .env; mkfifo fifo")
    assert client.call("read_file", path="link")["isError"]
    assert "not a regular file" in text_of(client.call("read_file", path="fifo"))
    client.call("write_file", path="link", content="inside")
    assert (text_of(client.call("read_file", path="link")), canary.read_text()) == (
        "inside", "canary-value")
    for result in (client.call("read_file", path=".env"), client.call("diff")):
        assert "A=1" in text_of(result) and "canary-value" not in text_of(result)


def test_diff_does_not_show_what_the_user_has_written_since(client, user):
    client.call("write_file", path=".env.local", content="guess\n")
    assert "+guess" in text_of(client.call("diff"))
    user.write(".env.local", "API_KEY=canary-value\n")
    assert "canary-value" not in text_of(client.call("diff"))


def test_commands_run_side_by_side_time_out_and_are_cancelled(client, user):
    box = Box(user, "box")
    slow = client.begin_call("exec", command="setsid sleep 600 & sleep 600")
    result = client.call("exec", command="echo so far; tail -f /dev/null", timeout_seconds=1)
    assert (result["structuredContent"]["ended"], text_of(result)[:7]) == ("timeout", "so far\n")
    wait_until(lambda: box.count("sleep") == 2)
    client.send(method="notifications/cancelled", params={"requestId": slow})
    wait_until(lambda: box.count("sleep") == 0)
    assert client.request("ping")["result"] == {} and client.unclaimed == []


def test_bad_arguments_are_explained_to_the_model(client):
    for tool, arguments, reason in (("exec", {}, "'command' is missing"),
                                    ("exec", {"command": "a\0"}, "NUL"),
                                    ("read_file", {"path": "."}, "directory"),
                                    ("write_file", {"path": "/usr/x", "content": ""}, "Read-only"),
                                    ("diff", {"path": "../x"}, "outside the project")):
        result = client.call(tool, **arguments)
        assert result["isError"] and reason in text_of(result)


def test_a_request_of_the_sandboxs_waits_in_the_queue(user, serve):
    server = serve()
    client = Client.of(user, "serve", *user.policy(
        routes_to(server) + '[[network.rule]]\nhost = "api.test"\naction = "ask"'))
    call = client.begin_call("exec", command="curl -sS https://api.test/")
    asked = question(user)
    assert server.requests == []
    user.redoubt("approve", asked["id"])
    assert not client.take(id=call)["result"]["isError"] and len(server.requests) == 1


def test_tool_rules_hold_here_too(user):
    rule = user.policy('version = 1\n[[tool]]\nserver = "redoubt"\nname = "exec"\naction = "deny"')
    client = Client.of(user, "serve", *rule)
    assert "denied" in text_of(client.call("exec", command="touch file"))
    assert text_of(client.call("list_files")) == "[the directory is empty]"


def test_the_sandbox_ends_with_a_killed_server(client, user):
    client.call("write_file", path="notes", content="new\n")
    client.process.kill()
    wait_until(lambda: not supervisors(user))
    assert list(user.changes("box")) == ["notes"]


def test_requests_from_a_pipe_are_answered_before_it_exits(user):
    request = {"jsonrpc": "2.0", "id": "a", "method": "tools/call",
               "params": {"name": "exec", "arguments": {"command": "sleep 0.1; echo done"}}}
    answer = user.redoubt("mcp", "serve", input=json.dumps(request) + "\r\n").stdout
    assert text_of(json.loads(answer)["result"]) == "done\n"
    assert json.loads(user.redoubt("list", "--json").stdout) == []


def test_bad_usage_is_refused(user):
    for words in ([], ["other"], ["serve", "sh"], ["wrap"], ["wrap", "--grant", "all", "sh"],
                  ["wrap", "--server", "a*", "sh"], ["serve", "--memory", "lots"]):
        assert "fix:" in user.redoubt("mcp", *words, status=2).stderr
    assert "--grant" in user.redoubt("mcp", "wrap", "--help").stdout


def test_a_restarted_server_goes_on_in_its_sandbox(client, user):
    client.call("exec", command="echo kept > file; trap '' TERM; sleep 600 &")
    client.process.kill()
    again = Client.of(user, "serve", "--name", "box")
    assert text_of(again.call("read_file", path="file")) == "kept\n"
