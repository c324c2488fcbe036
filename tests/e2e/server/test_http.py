"""The contract, bad requests, and clients that take too much."""

import json
import re
import socket

import jsonschema
import pytest

from harness.api import CONTRACT, OPERATIONS, SOURCE, Server, check_value
from harness.user import wait_until


def raw(server, text=""):
    connection = socket.create_connection(("127.0.0.1", server.port), 60)
    connection.sendall(text.encode())
    return connection


def status(connection):
    return int(connection.makefile().readline().split()[1])


def head(server, line, *headers):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: localhost",
                        f"Authorization: Bearer {server.run.token}", *headers, "", ""])


def test_the_routes_are_those_of_the_contract_which_is_served(server):
    assert server.nobody("GET", "/openapi.json") == CONTRACT
    assert server.nobody("GET", "/healthz") == {"status": "ok"}
    handlers = [name for path in SOURCE.glob("api/*_routes.cc")
                for name in re.findall(r'\{"(\w+)", serve_\w+\}', path.read_text())]
    assert sorted(handlers) == sorted(operation["operationId"] for *_, operation in OPERATIONS)
    for schema in CONTRACT["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    with pytest.raises(jsonschema.ValidationError):
        check_value({"status": "ok", "more": 1}, {"$ref": "#/components/schemas/Health"})


def test_a_bad_request_is_told_its_cause(server, box):
    for fields, cause in [
            ({"alow": []}, "did you mean 'allow'"), ({"allow": "a.test"}, "type array"),
            ({"allow": None}, "type array"), ({"allow": [1]}, "each of allow"),
            ({"allow": ["*.com"]}, "public suffix"), ({"profiles": ["pipy"]}, "pypi"),
            ({"memory": "much"}, "memory"), ({"memory": -1}, "memory"), ({"pids": 1.5}, "integer"),
            ({"pids": 0}, "at least 1"), ({"cpus": 0}, "cpus"), ({"timeout": 0}, "timeout"),
            ({"keep": "yes"}, "boolean"), ({"label": "x" * 201}, "200"),
            ({"env": {"A": 1}}, "each of env"), ({"env": {"A": "\0"}}, "NUL"),
            ({"approvals": "qeue"}, "'queue'"), ({"workspace": "here"}, "absolute")]:
        assert cause in server.run.refuses("bad_request", **fields)
    for body, cause in [({}, "no field command"), ({"command": []}, "at least 1"),
                        ({"command": ["a\0"]}, "NUL"),
                        ({"command": "a", "timeout": "x"}, "timeout")]:
        assert cause in box("POST", "/exec", body, error="bad_request")
    for route, query, cause in [
            ("/file", {}, "path is missing"), ("/events", {"aftr": 1}, "'after'"),
            ("/events", {"after": -1}, "integer"), ("/events", {"after": 2**63}, "integer"),
            ("/events", {"limit": 10_001}, "at most"), ("/events", {"after": [1, 2]}, "twice"),
            ("/events", {"type": "exek"}, "'exec'")]:
        assert cause in box("GET", route, **query, error="bad_request")
    assert "octal" in box("PUT", "/file", b"", path="a", mode="4755", error="bad_request")

    as_json = {"Content-Type": "application/json; charset=utf-8"}
    for body in b"{", b"[]", b"\xff", b"[" * 100_000 + b"]" * 100_000:
        server.run("POST", "/v1/sandboxes", body, headers=as_json, error="bad_request")
    assert "Content-Type" in server.run("POST", "/v1/sandboxes", b"{}", error="bad_request")
    assert "GET or POST" in server.run("PUT", "/v1/sandboxes", error="method_not_allowed")
    for path in "/v2/sandboxes", "/v1/sandboxes/", "/v1/sandboxes/..%2Fnames":
        server.run("GET", path, error="not_found")
    assert server.run.ids() == [box.id]
    saved = b'\xef\xbb\xbf{\r\n "label": "\xc3\xa9"\r\n}\r\n'
    assert server.run("POST", "/v1/sandboxes", saved, headers=as_json)["label"] == "é"


def test_what_is_too_large_or_malformed_is_refused_before_it_is_read(server, box):
    for expected, text in [
            (413, head(server, "POST /v1/sandboxes", f"Content-Length: {(16 << 20) + 1}")),
            (413, head(server, f"PUT {box.path}/file?path=a", f"Content-Length: {2**28 + 1}")),
            (413, head(server, "GET /healthz", "X: " + "x" * 70_000)),
            (200, head(server, "GET /healthz", *["X: x"] * 254)),
            (413, head(server, "GET /healthz", *["X: x"] * 255)),
            (400, head(server, "POST /v1/sandboxes", "Content-Length: 1",
                       "Transfer-Encoding: chunked")),
            (400, head(server, "GET /healthz", "Host: localhost")),
            (400, "GET /healthz HTTP/1.0\r\n\r\n"), (400, "\x16\x03\x01 not HTTP\r\n\r\n"),
            (401, "POST /v1/sandboxes HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"),
            (100, head(server, "POST /v1/sandboxes", "Content-Length: 2", "Expect: 100-continue"))]:
        assert status(raw(server, text)) == expected, text[:200]
    server.run("POST", "/v1/sandboxes", iter([b" " * (1 << 20)] * 17), error="too_large")
    box("POST", "/exec", {"command": [""] * 2_200_000}, error="too_large")
    box("POST", "/exec", {"command": "x" * (9 << 20)}, error="too_large")


def test_one_connection_carries_many_requests(server, box):
    body = json.dumps({"command": "true"})
    connection = raw(server, head(server, "HEAD /healthz")
                     + head(server, f"POST {box.path}/exec", "Content-Type: application/json",
                            f"Content-Length: {len(body)}") + body
                     + head(server, "GET /v1/server", "Connection: close"))
    replies = connection.makefile().read()
    assert replies.count("HTTP/1.1 200 OK") == 3 and '"exited"' in replies and '"ok"' not in replies


def test_slow_and_greedy_clients_keep_nobody_else_out(user):
    # Which leaves room for 16 connections.
    server = Server(user, before=["prlimit", "--nofile=192"])
    box = server.run.create()
    streams = [box("GET", "/events/stream") for _ in range(8)]
    assert "under way" in box("GET", error="too_many")
    slow = [raw(server, "GET /healthz HTTP/1.1\r\nHo" * (n % 2)) for n in range(60)]
    assert server.approver.ids() == [box.id]
    assert server.client_named("other").ids() == []
    assert slow[0].recv(1) == b""
    assert status(slow[-1]) == 408

    streams.pop().close()
    wait_until(lambda: server.run.send("GET", box.path)[1].status == 200, "room for a request")
    box.seen_by(server.approver)("DELETE")
    assert all(list(stream)[-1] == {"type": "end"} for stream in streams)


def test_metrics_count_what_happened(server, box):
    box.run("true")
    box.run(["no-such-program"])
    running = box.start("sleep 600")
    server.nobody("GET", "/v1/sandboxes", error="unauthorized")

    def samples():
        lines = server.run("GET", "/metrics").decode().splitlines()
        typed = [line.split()[2] for line in lines if line.startswith("# TYPE ")]
        found = dict(line.split() for line in lines if not line.startswith("#"))
        assert all(name.partition("{")[0] in typed for name in found)
        return {name.removeprefix("redoubt_"): float(value) for name, value in found.items()}

    expected = {'requests_total{operation="createSandbox",status="201"}': 1,
                'requests_total{operation="listSandboxes",status="401"}': 1,
                'commands_total{outcome="exited"}': 1, 'commands_total{outcome="not_started"}': 1,
                "sandboxes_started_total": 1, "sandboxes_running": 1, "sandboxes_limit": 32,
                "commands_running": 1}
    wait_until(lambda: expected.items() <= samples().items(), "the counts")
    assert samples()['request_seconds_total{operation="createSandbox"}'] > 0
    running.stream.close()


def test_a_server_that_cannot_work_says_so_at_once(user, server):
    for flags, exit, cause in [
            (["--listen", "example.test:80"], 2, "IP:PORT"), (["--listen", "::1:80"], 2, "[IP]"),
            (["--listen", f"127.0.0.1:{server.port}"], 1, "in use"),
            (["--listen", f"unix:{user.write('precious', 'kept')}"], 1, "in use"),
            (["--allow", "*.com"], 2, "public suffix"), (["--memory", "much"], 2, "--memory"),
            (["--workspace", "missing"], 2, "missing"), (["--max-sandboxes", "0"], 2, "number"),
            (["--approvals", "terminal"], 2, "queue"), (["--tls-key", "k"], 2, "both"),
            (["--private", "--listen", "80"], 2, "--listen"), (["--image", "absent"], 2, "absent")]:
        assert cause in user.redoubt("serve", *flags, status=exit).stderr
    assert user.read("precious") == "kept"


def test_a_unix_socket_is_taken_over_only_from_a_dead_server(user):
    flags = ("--listen", "unix:../api")
    first = Server(user, *flags)
    assert "in use" in user.redoubt("serve", *flags, status=1).stderr
    assert first.run("GET", "/v1/server")["role"] == "run"
    first.process.kill()
    first.process.wait()
    second = Server(user, *flags)
    assert first.approver("GET", "/v1/server")["role"] == "approver"
    second.process.terminate()
    assert second.process.wait(60) == 0 and not (user.home / "api").exists()
