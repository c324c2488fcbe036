"""Who may ask what: tokens, Host, Origin and TLS."""

import http.client
import re
import ssl

import pytest

from harness.api import OPERATIONS, SOURCE, Client, Server


def filled(path, box):
    return re.sub(r"\{\w+\}", "x", path.replace("{sandbox}", box.id))


def test_every_route_wants_a_token_of_the_right_kind(server, box):
    wrong = Client(server.url, server.run.token[:-1] + "x")
    open_to_all, closed_to = [], {"run": [], "approver": []}
    for method, path, operation in OPERATIONS:
        if not operation["security"]:
            open_to_all.append(path)
            continue
        for client in server.nobody, wrong:
            client(method, filled(path, box), error="unauthorized")
        for role, names in closed_to.items():
            if {role: []} not in operation["security"]:
                getattr(server, role)(method, filled(path, box), error="forbidden")
                names.append(operation["operationId"])
    assert open_to_all == ["/healthz", "/instance", "/openapi.json"]
    assert closed_to == {
        "run": ["undo", "undoApply", "discard", "answerApproval"],
        "approver": ["createSandbox", "forkSandbox", "exec", "writeStdin", "signalExec", "killExec",
                     "readFile", "writeFile", "listDirectory"]}
    server.nobody("GET", "/v1/server", token=server.run.token, error="unauthorized")


def test_another_tokens_sandbox_is_as_if_there_were_none(user, server):
    box, other = server.run.create(keep=True), server.client_named("other")
    own = other.create()
    bodies = {"exec": {"command": "true"}, "signalExec": {"signal": "INT"}}
    for method, path, operation in OPERATIONS:
        if "{sandbox}" in path and {"run": []} in operation["security"]:
            query = {"path": "file"} if path.endswith("/file") else {}
            assert f"no sandbox '{box.id}'" in other(
                method, filled(path, box), bodies.get(operation["operationId"]), **query,
                error="not_found")
    assert (other.ids(), server.run.ids()) == ([own.id], [box.id])
    assert server.approver.ids() == [own.id, box.id]

    # Once its user has started it with other grants, it is no longer the token's.
    box("POST", "/stop")
    user.redoubt("create", "--name", box.facts["name"])
    box("POST", "/exec", {"command": "true"}, error="not_found")


def test_a_revoked_token_is_refused_at_once_and_its_successor_takes_over(user, server, box):
    assert server.client_named("default").token == server.run.token
    command = box.start("sleep 600")
    user.redoubt("serve", "--revoke", "default")
    box("GET", error="unauthorized")
    with pytest.raises(http.client.IncompleteRead):
        command.stream.response.read()
    assert server.client_named("default").ids() == [box.id]
    user.redoubt("serve", "--revoke", "never-made", status=1)
    user.redoubt("serve", "--token", "../journal-key.v1", status=2)
    assert {path.stat().st_mode & 0o777 for path in user.state.glob("tokens.v1/*")} == {0o600}


def test_a_token_is_printed_on_a_terminal_and_in_no_log(user):
    process = user.spawn(user.program, "serve")
    assert process.stderr.readline() == "redoubt: serving on http://127.0.0.1:7411\n"
    process.terminate()
    assert "rdbt_" not in "".join(process.communicate(timeout=60))
    shown = user.spawn("script", "-qec", "redoubt serve", "/dev/null")
    link, token = [shown.stdout.readline() for _ in range(2)][1].split()[-1].split("/#token=")
    assert Client(link, token)("GET", "/v1/server")["role"] == "approver"
    shown.communicate("\003", 60)


def test_a_foreign_host_or_origin_is_refused_whatever_the_token(user):
    server = Server(user, "--host", "Sandboxes.Example.Test")
    own = f"127.0.0.1:{server.port}"
    for host in own, "localhost:9", "[::1]", "sandboxes.example.test":
        server.run("GET", "/v1/server", headers={"Host": host, "Origin": f"http://{host}"})
    for path in "/v1/server", "/healthz", "/":
        for host in "rebound.test", "localhost.rebound.test", "127.0.0.1.test", "192.0.2.1", "":
            server.run("GET", path, headers={"Host": host}, error="wrong_host")
        for origin in "http://page.test", "null", "http://127.0.0.1:9", f"http://{own}.page.test":
            server.run("GET", path, headers={"Origin": origin}, error="forbidden")
    _, preflight = server.nobody.send("OPTIONS", "/v1/sandboxes", None, {"Origin": "http://a.test"})
    assert preflight.status == 403 and "access-control" not in str(preflight.headers).lower()


def test_another_address_needs_tls(user, authority):
    assert "--tls-cert" in user.redoubt("serve", "--listen", "0.0.0.0:0", status=2).stderr
    certificate, key = authority.issue("localhost")
    flags = ["--listen", "0.0.0.0:0", "--tls-cert", certificate, "--tls-key"]
    assert "--tls-key" in user.redoubt("serve", *flags, authority.issue("api.test")[1],
                                       status=2).stderr
    server = Server(user, *flags, key)
    assert server.url.startswith("https://")
    client = Client(f"https://localhost:{server.port}", server.run.token,
                    ssl.create_default_context(cafile=authority.certificate))
    much = "text\n" * 200_000
    assert client.create().sh("cat", stdin=much) == much
    client("GET", "/healthz", headers={"Origin": f"http://localhost:{server.port}"},
           error="forbidden")
    with pytest.raises(ConnectionError):
        Client(f"http://localhost:{server.port}", None)("GET", "/healthz")


def test_the_consoles_files_are_served_under_a_strict_policy(server):
    files = {f"/{path.name}": path for path in SOURCE.glob("console/*")}
    for target, path in (files | {"/": files["/index.html"]}).items():
        _, response = server.nobody.send("GET", target)
        assert (response.status, response.read()) == (200, path.read_bytes())
        assert response.headers.get_content_type() != "application/octet-stream"
        policy = response.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'; script-src 'self';")
        assert "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert response.headers["X-Content-Type-Options"] == "nosniff"
    server.nobody("GET", "/../openapi.json", error="not_found")
    assert server.facts["console"].startswith(f"{server.url}/#token=rdbt_session_")
