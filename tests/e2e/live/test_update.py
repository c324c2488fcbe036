"""redoubt update."""

import json
import os
import signal
import socket
import struct
import threading
import time
from pathlib import Path

import pytest

from harness.asking import next_question, open_questions
from harness.live import Box
from harness.servers import routes_to
from harness.services import helper_process, is_listening, network, read_to_end
from harness.user import wait_until

KEY = "made-up-key-0123456789abcdef"


def create(user, servers, *flags, policy="", **options):
    return Box.create(user, "--name", "box", *user.policy(routes_to(*servers) + policy), *flags,
                      **options)


def code(box, url="https://api.test/", *flags):
    return box.exec("curl", "-so/dev/null", "-w%{http_code}", *flags, url, status=None).stdout


def update(user, *flags, **options):
    return user.redoubt("update", "box", *flags, **options)


def test_a_rule_is_added_and_revoked_in_a_run_and_both_are_recorded(user, serve):
    user.start("echo ready; sleep 600", "--name", "box", *user.policy(routes_to(serve())))
    box = Box(user, "box")
    assert "redoubt update" in box.exec("curl", "-s", "https://api.test/").stdout
    assert user.redoubt("update", "--allow", "GET api.test").stdout == (
        "+ allow GET api.test:80,443\n")
    assert (code(box), code(box, "https://api.test/", "-XPOST")) == ("200", "403")
    done = json.loads(update(user, "--revoke", "api.test", "--json").stdout)
    assert (done["added"], done["removed"]) == ([], ["allow GET api.test:80,443"])
    assert code(box) == "403"

    added, revoked = user.journal("policy.update")
    assert added["flags"] == ["--allow", "GET api.test"]
    assert added["policy"]["network"]["rules"][0]["origin"] == "update --allow 'GET api.test'"
    assert revoked["policy"]["network"]["rules"] == []
    assert "--revoke api.test" in user.redoubt("log").stdout
    user.redoubt("stop", "box")
    user.redoubt("log", "--verify")


def test_a_question_that_a_new_rule_answers_goes_on_and_another_stays(user, serve):
    box = create(user, [serve(), serve("other.test")])
    first = box.start("echo ready; curl -s --data body https://api.test/")
    next_question(user)
    box.start("echo ready; curl -s https://other.test/")
    next_question(user, 2)
    other = open_questions(user)[1]["id"]
    update(user, "--allow", "api.test")
    assert first.communicate(timeout=60)[0] == "hello\n"
    assert [question["id"] for question in open_questions(user)] == [other]


def test_revoking_clears_what_was_approved_for_the_run(user, serve):
    server = serve()
    box = create(user, [server])
    first = box.start("echo ready; curl -s https://api.test/")
    user.redoubt("approve", next_question(user)["id"], "--run")
    first.wait(60)
    update(user, "--allow", "other.test")
    assert code(box) == "200"
    assert "cleared 1 approval" in update(user, "--revoke", "api.test").stdout
    box.start("echo ready; curl -s https://api.test/")
    assert next_question(user) and len(server.requests) == 2


def established(port):
    """The connections to a server, as the kernel has them at this moment."""
    rows = [line.split() for line in open("/proc/thread-self/net/tcp").readlines()[1:]]
    return sum(row[2].endswith(f":{port:04X}") and row[3] == "01" for row in rows)


@pytest.mark.parametrize("version", ["2", "1.1"])
def test_open_and_pooled_connections_are_closed_before_it_returns(user, authority, nginx, serve,
                                                                  version):
    port, go_on = nginx.PORTS[version], threading.Event()
    user.write(nginx.root / "small", "small")
    os.truncate(user.write(nginx.root / "large"), 1 << 30)

    def two_parts():
        yield b"first\n"
        go_on.wait(60)
        yield b"second\n"

    model = serve("model.test", lambda handler, _: handler.stream(two_parts()))
    policy = user.policy(network(authority, web_test_443=port, model_test_443=model.server_port))
    box = Box.create(user, "--name", "box", *policy, "--allow", "web.test", "--allow", "model.test")
    spared = box.start("echo ready; curl -sSN https://model.test/")
    assert spared.stdout.readline() == "first\n"

    assert code(box, "https://web.test/small") == "200" and established(port) == 1
    update(user, "--revoke", "web.test")
    assert established(port) == 0

    update(user, "--allow", "web.test")
    download = box.start("mkfifo /tmp/go; set -o pipefail; curl -sS https://web.test/large | "
                         "{ head -c1 >/dev/null; echo ready; read -r </tmp/go; wc -c; }")
    assert established(port) == 1
    assert "ended 1 open request" in update(user, "--revoke", "web.test").stdout
    assert established(port) == 0
    box.sh("echo > /tmp/go")
    assert download.wait(60) != 0 and int(download.stdout.read()) < 1 << 28
    assert "revoked" in wait_until(lambda: [record["error"] for record in user.journal(
        "net.response") if record["path"] == "/large"])[0]

    go_on.set()
    assert spared.stdout.read() == "second\n" and spared.wait(60) == 0


def test_a_tunnel_is_reset_and_carries_nothing_more(user, authority, serve_raw):
    received = []

    def talk(connection):
        while piece := connection.recv(100):
            received.append(piece)

    server = serve_raw(talk)
    policy = user.policy(network(authority, db_test_5432=server.port)
                         + '[[network.rule]]\nhost = "db.test:5432"\ninspect = false')
    box = Box.create(user, "--name", "box", *policy)
    client = box.start("exec 3<>/dev/tcp/db.test/5432; echo before >&3; echo ready; read -r; "
                       "echo after >&3; cat <&3")
    wait_until(lambda: received)
    missed = update(user, "--revoke", "db.test")
    assert "this stays: allow an uninspected tunnel to db.test:5432" in missed.stderr
    assert established(server.port) == 1
    assert "is not inspected" in update(user, "--revoke", "GET db.test:5432", status=2).stderr
    update(user, "--revoke", "db.test:5432")
    assert established(server.port) == 0
    client.communicate("\n", 60)
    assert client.returncode != 0 and received == [b"before\n"]


@pytest.mark.long
def test_a_gateway_that_does_not_confirm_is_killed(user, serve):
    server = serve()
    run = user.start("curl -so/dev/null https://api.test/; echo ready; sleep 600", "--name", "box",
                     *user.policy(routes_to(server)), "--allow", "api.test")
    os.kill(helper_process(run, "redoubt-gateway"), signal.SIGSTOP)
    update(user, "--revoke", "api.test")
    wait_until(lambda: established(server.server_port) == 0)
    assert "revoked" in user.journal("gateway.failure")[0]["reason"]


def test_a_part_of_a_wide_rule_is_revoked_and_given_back(user, serve):
    box = create(user, [serve("a.api.test"), serve("b.api.test")], policy="""
        [[network.rule]]
        host = "*.api.test"
        irreversible = "deny"
        """)
    update(user, "--revoke", "a.api.test")
    assert (code(box, "https://a.api.test/"), code(box, "https://b.api.test/")) == ("403", "200")
    assert "denied by update --revoke" in update(user, "--allow", "GET a.api.test", status=2).stderr
    update(user, "--revoke", "*.api.test")
    update(user, "--allow", "*.api.test")
    assert code(box, "https://a.api.test/") == "200"
    assert code(box, "https://a.api.test/", "-XDELETE") == "403"


def test_allowing_a_host_again_does_not_bring_back_its_wider_grant(user, serve):
    box = create(user, [serve()], "--allow-irreversible", "api.test", "--approvals", "deny")
    assert code(box, "https://api.test/", "-XDELETE") == "200"
    update(user, "--revoke", "api.test", "--allow", "api.test")
    assert (code(box), code(box, "https://api.test/", "-XDELETE")) == ("200", "403")


def test_a_fork_does_not_get_back_what_was_revoked(user, serve):
    box = create(user, [serve(), serve("other.test")], "--allow", "api.test", "--approvals", "deny")
    update(user, "--revoke", "api.test", "--allow", "other.test")
    fork = box.fork()
    assert (code(fork), code(fork, "https://other.test/")) == ("403", "200")


def test_a_reload_takes_a_projects_grants_only_once_they_are_trusted(user, serve):
    rule = '[[network.rule]]\nhost = "{}"\n'.format
    user.write("redoubt.toml", rule("api.test"))
    user.redoubt("trust", "--yes")
    box = create(user, [serve(), serve("other.test")], "--approvals", "deny")

    def codes():
        return code(box), code(box, "https://other.test/")

    box.sh(f"printf '%s' '{rule('other.test')}' >> redoubt.toml")
    assert update(user, "--reload").stdout == "no rule has changed\n"
    user.write("redoubt.toml", rule("api.test") + rule("other.test"))
    assert codes() == ("200", "403")
    assert "not trusted" in update(user, "--reload").stderr
    assert codes() == ("403", "403")
    user.redoubt("trust", "--yes")
    update(user, "--reload")
    assert codes() == ("200", "200")

    update(user, "--revoke", "api.test")
    user.write("redoubt.toml", "[[network.rule]\n")
    assert "redoubt.toml:1" in update(user, "--reload", status=2).stderr
    user.write("redoubt.toml", rule("api.test") + rule("other.test"))
    update(user, "--reload")
    assert codes() == ("403", "200")


def test_a_reload_names_what_needs_a_restart_and_keeps_the_upload_count(user, serve):
    rules = routes_to(serve()) + '[[network.rule]]\nhost = "api.test"\nmax_upload = "{}"\n'
    flags = user.policy(rules.replace("{}", "3KiB"))
    box = Box.create(user, "--name", "box", *flags, env={"KEY": KEY})
    post = ("https://api.test/", "--data", "x" * 2000)
    assert code(box, *post) == "200"
    user.write(flags[1], rules.replace("{}", "4000") + """
        [[secret]]
        env = "KEY"
        hosts = "api.test"
        [env]
        set = { COLOUR = "a-private-colour" }
        """)
    result = update(user, "--reload", status=1)
    assert "send to api.test, as KEY" in result.stderr and "set COLOUR\n" in result.stderr
    assert "private" not in result.stderr + json.dumps(user.journal("policy.update"))
    assert (code(box), code(box, *post)) == ("200", "403")


def test_a_policy_from_a_pipe_is_not_read_again_as_empty(user, serve):
    rules = user.policy('[[network.rule]]\nhost = "api.test"\naction = "deny"\n')[1]
    routes = user.policy(routes_to(serve()))[1]
    run = user.spawn("bash", "-c", f"redoubt run --name box --policy <(cat {rules}) --policy "
                     f"{routes} --allow api.test -- sh -c 'echo ready; sleep 600'")
    assert run.stdout.readline() == "ready\n"
    assert "cannot be read again" in update(user, "--reload", status=2).stderr
    assert code(Box(user, "box")) == "403"


def test_a_reload_limits_the_answers_to_a_question_that_waits(user, serve):
    routes = routes_to(serve())
    flags = user.policy(routes)
    box = Box.create(user, "--name", "box", *flags)
    client = box.start("echo ready; curl -s https://api.test/")
    asked = next_question(user)["id"]
    user.write(flags[1], routes + '[approvals]\nmax_scope = "once"\n')
    update(user, "--reload")
    assert "with that scope" in user.redoubt("approve", asked, "--run", status=None).stderr
    user.redoubt("approve", asked)
    assert client.communicate(timeout=60)[0] == "hello\n"


@pytest.mark.parametrize("host, path", [
    ("api.test", "mcp"), ("api.test", "other"), ("api.github.com", "graphql")],
    ids=["read for tool calls", "streamed", "read for a mutation"])
def test_a_body_that_is_half_read_is_judged_by_the_new_rules(user, serve, host, path):
    server = serve(host)
    rules = routes_to(server) + f'[[network.rule]]\nhost = "{host}"\n'
    flags = user.policy(rules)
    box = Box.create(user, "--name", "box", *flags)
    call = ('''{ printf '{"query":"{a}","id":1,"method":"tools/call","params":{"name":'; '''
            '''echo ready >&3; read -r; echo '"wipe"}}'; } | curl -s -XPOST -T. '''
            f"-H 'Content-Type: application/json' -H Expect: https://{host}/{path}")
    box.start("exec 3>&1; " + call).communicate("\n", 60)
    assert b"wipe" in server.requests.pop().body

    client = box.start("exec 3>&1; " + call)
    time.sleep(0.3)
    user.write(flags[1], rules + '[[tool]]\nname = "wipe"\naction = "deny"\n')
    update(user, "--reload")
    client.communicate("\n", 60)
    assert not any(b"wipe" in request.body for request in server.requests)


def test_a_reload_cannot_move_a_profile_to_another_endpoint(user):
    Box.create(user, "--name", "box", "--profile", "claude", env={"ANTHROPIC_API_KEY": KEY})
    update(user, "--reload")
    user.write(user.home / ".claude/settings.json",
               json.dumps({"env": {"ANTHROPIC_BASE_URL": "https://llm.corp.test"}}))
    assert "start the sandbox again" in update(user, "--reload", status=2).stderr


def test_an_update_stays_under_the_ceiling_as_it_is_now(user, serve, ceiling):
    servers = [serve(), serve("other.test")]
    rule = '[[network.rule]]\nhost = "{}"\n'.format
    ceiling(routes_to(*servers) + rule("api.test") + 'methods = "GET"\n')
    box = create(user, servers)
    assert "administrator" in update(user, "--allow", "other.test", status=2).stderr
    update(user, "--allow", "api.test")
    assert (code(box), code(box, "https://api.test/", "-XPOST")) == ("200", "403")
    ceiling(routes_to(*servers) + rule("other.test"))
    update(user, "--allow", "other.test")
    assert (code(box), code(box, "https://other.test/")) == ("403", "200")


def test_a_port_is_published_later_or_nothing_changes(user):
    box = Box.create(user, "--name", "box")
    box.start("python3 -c \"import socket; s = socket.create_server(('', 3000)); "
              "print('ready', flush=True); s.accept()[0].send(b'inside')\"")
    with socket.create_server(("127.0.0.1", 8080)):
        failed = update(user, "--publish", "8080:3000", "--allow", "api.test", status=1)
    assert "port 8080" in failed.stderr and not user.journal("policy.update")
    assert "localhost:8080" in update(user, "--publish", "8080:3000").stdout
    update(user, "--publish", "8080:3000")
    assert read_to_end(socket.create_connection(("127.0.0.1", 8080), 60)) == b"inside"
    box.stop()
    wait_until(lambda: not is_listening(8080), "the port to close")


def test_a_port_is_withdrawn_with_its_connections_and_the_others_stay(user):
    box = Box.create(user, "--name", "box", "--publish", "8080:3000", "--publish", "8081:3000")
    box.start("""python3 -c "if True:
        import socket
        server, kept = socket.create_server(('', 3000)), []
        print('ready', flush=True)
        while True:
            kept.append(server.accept()[0])
            kept[-1].send(b'%d' % len(kept))" """)

    def visit(port):
        connection = socket.create_connection(("127.0.0.1", port), 60)
        assert connection.recv(1).isdigit()
        return connection

    withdrawn, spared = visit(8080), visit(8081)
    failed = update(user, "--unpublish", "8080", "--unpublish", "3000", status=2)
    assert "8080:3000, 8081:3000" in failed.stderr and established(8080) == 1
    assert "--unpublish 8080" in update(user, "--publish", "8080:4000", status=2).stderr
    assert "no longer at localhost:8080" in update(user, "--unpublish", "8080").stdout
    assert not is_listening(8080) and withdrawn.recv(1) == b"" and established(8081) == 1
    record, = user.journal("policy.update")
    assert record["unpublished"] == ["8080:3000"]
    assert record["policy"]["network"]["publish"] == ["8081:3000"]

    update(user, "--publish", "8080:3000", "--unpublish", "8081:3000")
    assert spared.recv(1) == b"" and visit(8080)


@pytest.mark.parametrize("refusal", [
    "received a malformed or unexpected message of type 40",
    "the sandbox was started by redoubt run, and has only that one command"])
def test_a_supervisor_from_before_update_is_named(user, refusal):
    """The mock answers as the first release does, for a created sandbox and for a run."""
    user.sh("true", "--name", "box")
    directory = os.open(next((user.state / "sandboxes").iterdir()), os.O_PATH)
    control = Path(f"/proc/self/fd/{directory}/control")
    control.unlink(missing_ok=True)
    with socket.create_server(str(control), family=socket.AF_UNIX) as listener:
        os.chown(control, user.uid, user.uid)
        os.close(directory)
        listener.settimeout(60)
        client = user.spawn("redoubt", "update", "box", "--reload")
        with listener.accept()[0] as connection:
            assert connection.recv(4096)[4] == 40
            fields = struct.pack(f"<Q{len(refusal)}sQQ", len(refusal), refusal.encode(), 0, 0)
            connection.sendall(struct.pack("<IB", len(fields), 255) + fields)
            error = client.communicate(timeout=60)[1]
    assert client.returncode == 1 and "older release" in error and "redoubt stop box" in error


def test_bad_input_is_named(user, box):
    box.fork()
    for words, message in [
            (["box"], "nothing to update"), (["box", "--allow", "*.com"], "public suffix"),
            (["box", "--revoke", "GET"], "names no host"), (["box", "--publish", "x"], "--publish"),
            (["box", "--publish", "8053:53"], "the gateway has port 53"),
            (["box", "--unpublish", "80"], "publishes no port"),
            (["nobody", "--reload"], "no sandbox named"), (["--reload"], "are running: ")]:
        assert message in user.redoubt("update", *words, status=2).stderr
