"""The gateway's limits, its confinement, and its end."""

import os
import signal
import threading

import pytest

from harness.servers import routes_to
from harness.services import (helper_process, network, process_status, raw_python, read_head,
                              refusals)

MANY_FILES = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
"""


@pytest.fixture
def api(user, serve):
    return [*user.policy(routes_to(serve())), "--allow", "api.test"]


@pytest.mark.parametrize("version", ["HTTP/1.1", "HTTP/2"])
def test_headers_past_the_limit_get_431(user, api, version):
    output = raw_python(user, f"""
        import h2.connection
        for count in (60, 70):
            fields = [(f"x-{{number}}", "v" * 1000) for number in range(count)]
            if "{version}" == "HTTP/1.1":
                connection = dial()
                lines = ["GET / HTTP/1.1", "Host: api.test", *map(": ".join, fields), "", ""]
                connection.sendall("\\r\\n".join(lines).encode())
                print(connection.recv(100)[9:12].decode())
                continue
            connection, peer, events = dial(protocols=["h2"]), h2.connection.H2Connection(), []
            peer.initiate_connection()
            peer.send_headers(1, [(":method", "GET"), (":scheme", "https"), (":path", "/"),
                                  (":authority", "api.test"), *fields], end_stream=True)
            connection.sendall(peer.data_to_send())
            while not (heads := [event for event in events if hasattr(event, "headers")]):
                events = peer.receive_data(connection.recv(65536))
            print(heads[0].headers[0][1].decode())
        """, *api)
    assert output.split() == ["200", "431"]


def test_what_would_be_slow_to_judge_gets_400(user, api):
    result = user.sh("""
        get() { curl -so /dev/null -w '%{http_code} ' "$@"; }
        for size in 8000 8200; do get "https://api.test/$(printf %0${size}d 0)"; done
        for methods in A,B A,B,C; do get https://api.test/ -H "X-HTTP-Method: $methods"; done
        """, *api)
    assert result.stdout.split() == 2 * ["200", "400"]


def test_a_server_cannot_send_interim_replies_for_ever(user, authority, serve_raw):
    def talk(connection):
        count = int(read_head(connection).split()[1][1:])
        connection.sendall(count * b"HTTP/1.1 103 Hint\r\n\r\n" + b"HTTP/1.0 200 OK\r\n\r\nwhole")

    policy = user.policy(network(authority, api_test_80=serve_raw(talk).port))
    result = user.sh("curl -s api.test/3 api.test/100", *policy, "--allow", "api.test")
    assert result.stdout == "wholeredoubt: api.test: the server sent too many interim replies\n"


def test_connections_past_the_limit_are_reset_until_others_close(user, api):
    output = raw_python(user, MANY_FILES + r"""
        import urllib.request
        def works():
            try:
                return urllib.request.urlopen("https://api.test/").status == 200
            except OSError:
                return False
        held = []
        for _ in range(1024):
            held.append(dial(port=80))
            held[-1].sendall(b"GET / HT")
        print(works())
        for connection in held:
            connection.close()
        print(any(works() for _ in range(1000)))
        """, *api)
    assert output.split() == ["False", "True"]
    assert any("more than 1024 connections" in reason for reason in refusals(user))


def test_requests_past_the_limit_get_503(user, authority, serve_raw):
    released = threading.Event()
    server = serve_raw(lambda connection: read_head(connection) and released.wait(120))
    output = raw_python(user, """
        import h2.connection, select
        peers = {}
        for _ in range(9):
            connection, peer = dial(protocols=["h2"]), h2.connection.H2Connection()
            peer.initiate_connection()
            for stream in range(1, 240, 2):
                peer.send_headers(stream, [(":method", "GET"), (":scheme", "https"), (":path", "/"),
                                           (":authority", "api.test")], end_stream=True)
            connection.sendall(peer.data_to_send())
            peers[connection] = peer
        statuses = []
        while len(statuses) < 9 * 120 - 1024:
            for connection in select.select(list(peers), [], [])[0]:
                events = peers[connection].receive_data(connection.recv(65536))
                statuses += [event.headers[0][1] for event in events if hasattr(event, "headers")]
        print(set(statuses), peers[connection].remote_settings.max_concurrent_streams)
        """, *user.policy(network(authority, api_test_443=server.port)), "--allow", "api.test")
    released.set()
    assert output == "{b'503'} 128\n"


@pytest.mark.long
def test_names_past_the_limit_are_refused_and_known_ones_still_resolve(user):
    output = raw_python(user, """
        def resolves(number):
            try:
                return bool(socket.gethostbyname(f"n{number}.test."))
            except OSError:
                return False
        print(sum(map(resolves, range(16400))), resolves(0))
        """)
    assert output.split() == ["16384", "True"]
    assert "more than 16384 names" in refusals(user)[0]


def test_a_client_that_stalls_in_its_handshake_is_dropped_and_blocks_no_other(user, api):
    output = raw_python(user, r"""
        import urllib.request
        silent, halfway = (socket.create_connection(("api.test", 443), 100) for _ in range(2))
        halfway.sendall(b"\x16\x03\x01")
        print(urllib.request.urlopen("https://api.test/").status)
        for connection in (silent, halfway):
            try:
                connection.recv(1)
            except ConnectionResetError:
                print("dropped")
        """, *api)
    assert output.split() == ["200", "dropped", "dropped"] and len(refusals(user)) == 2


def test_every_refusal_of_a_flood_is_recorded_and_none_at_length(user, api):
    result = user.sh("""h2load -n 2300 -c 4 -m 100 "https://other.test/$(printf %03000d 0)"
                        curl -s https://api.test/""", *api)
    assert "2300 4xx" in result.stdout and result.stdout.endswith("hello\n")
    refused = [record for record in user.journal("net.request") if record["verdict"] == "deny"]
    assert len(refused) == 2300 and {len(record["path"]) for record in refused} == {2048}
    user.redoubt("log", "--verify")


def test_the_gateway_is_confined_and_has_no_network(anyone, serve):
    sandbox = anyone.start("curl -so /dev/null https://api.test/; echo ready; read",
                           *anyone.policy(routes_to(serve())), "--allow", "api.test")
    gateway = helper_process(sandbox, "redoubt-gateway")
    status, control = process_status(gateway), process_status(sandbox.pid)
    assert (status["NoNewPrivs"], int(status["CapEff"], 16)) == ("1", 0)
    assert int(status["Seccomp_filters"]) == int(control["Seccomp_filters"]) + 1
    held = {os.readlink(f"/proc/{gateway}/fd/{fd}").split(":")[0]
            for fd in os.listdir(f"/proc/{gateway}/fd")}
    assert held == {"/dev/null", "socket", "anon_inode", str(*anyone.state.glob("spools/*"))}
    assert os.readlink(f"/proc/{gateway}/ns/net") != os.readlink(f"/proc/{sandbox.pid}/ns/net")
    with open(f"/proc/{gateway}/net/fib_trie") as routes:
        assert routes.read() == ""
    with open(f"/proc/{gateway}/environ") as environment:
        assert environment.read() == "GLIBC_TUNABLES=glibc.malloc.tcache_count=256\0"


def test_when_the_gateway_dies_the_sandbox_has_no_network_and_the_user_is_told(user, serve):
    server = serve()
    sandbox = user.start("curl -so /dev/null https://api.test/; echo ready; read\n"
                         "! curl -s https://api.test/", *user.policy(routes_to(server)),
                         "--allow", "api.test")
    os.kill(helper_process(sandbox, "redoubt-gateway"), signal.SIGKILL)
    assert "the sandbox has no network now" in sandbox.stderr.readline()
    sandbox.communicate("\n", 60)
    assert sandbox.returncode == 0 and len(server.requests) == 1
    assert user.journal("gateway.failure")
