"""What a client and a server say reaches the other, in either version of HTTP."""

import os
import socket
import struct
import textwrap
import threading

import h2.config
import h2.connection
import pytest

from harness.servers import routes_to
from harness.services import (helper_process, network, process_status, raw_python, read_head,
                              read_to_end, start_service)
from harness.user import wait_until

VERSIONS = ["1.1", "2"]
KEY = {"KEY": "made-up-key-4f9a1c7e2b8d"}
BROKERED = ["--secret", "KEY=api.test"]


def to_nginx(user, authority, nginx, version):
    return [*user.policy(network(authority, web_test_443=nginx.PORTS[version])),
            "--allow", "web.test"]


def to_api(user, server):
    return [*user.policy(routes_to(server)), "--allow", "GET,POST,PUT api.test"]


@pytest.mark.parametrize("outer", VERSIONS)
@pytest.mark.parametrize("inner", VERSIONS)
def test_any_version_inside_works_with_any_outside(user, authority, nginx, inner, outer):
    content = os.urandom(3_000_000)
    user.write("sent", content)
    result = user.sh(f"""
        get() {{ curl -sS --http{inner} "$@"; }}
        get -f -T sent https://web.test/whole -w '%{{http_version}} '
        get -f -T - https://web.test/chunked < sent
        get -f https://web.test/chunked | cmp - sent
        get -fI https://web.test/whole | grep -i '^content-length: 3000000'
        get -f -r 10-19 https://web.test/whole | wc -c
        get -w '%{{http_code}} %{{redirect_url}}\n' -o /dev/null https://web.test/moved
        get -b 'a=1; b=2' https://web.test/cookies; echo
        get -D - https://web.test/trailed | grep -io 'x-checksum: abc123'
        get -T sent -H Expect: -w '%{{http_code}}\n' -o /dev/null https://web.test/small || true
        """, *to_nginx(user, authority, nginx, outer))

    assert result.stdout.lower().splitlines() == [
        f"{inner} content-length: 3000000", "10", "302 https://elsewhere.test/there", "a=1; b=2",
        "x-checksum: abc123", "413"]
    assert (nginx.root / "whole").read_bytes() == content
    assert {request[1] for request in nginx.requests(9)} == {f"HTTP/{float(outer)}"}


@pytest.mark.parametrize("outer", VERSIONS)
def test_one_connection_to_a_server_carries_many_clients_requests(user, authority, nginx, outer):
    user.write(nginx.root / "page", "page\n")
    result = user.sh("for i in 1 2 3; do curl -sSf https://web.test/page; done",
                     *to_nginx(user, authority, nginx, outer))
    assert result.stdout == 3 * "page\n"
    assert len({request[0] for request in nginx.requests(3)}) == 1


@pytest.mark.parametrize("outer", VERSIONS)
def test_many_streams_at_once_all_arrive(user, authority, nginx, outer):
    user.write(nginx.root / "page", "x" * 30_000)
    result = user.sh("h2load -n 1500 -c 4 -m 40 https://web.test/page",
                     *to_nginx(user, authority, nginx, outer))
    assert "1500 succeeded, 0 failed" in result.stdout and "(45000000) data" in result.stdout
    assert len(user.journal("net.request")) == 1500


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.long
def test_a_gibibyte_each_way_leaves_the_gateways_memory_flat(user, authority, nginx, version):
    os.truncate(user.write(nginx.root / "large"), 1 << 30)
    sandbox = user.start(f"""
        curl -sSf --http{version} -o /dev/null -r 0-9 https://web.test/large; echo ready; read
        curl -sSf --http{version} -H "x-api-key: $KEY" https://web.test/large |
          curl -sSf --http{version} -T - https://web.test/copy
        echo ready; read
        """, *to_nginx(user, authority, nginx, version), "--secret", "KEY=web.test", env=KEY)
    gateway = helper_process(sandbox, "redoubt-gateway")

    def peak_kib():
        return int(process_status(gateway)["VmHWM"].split()[0])

    before = peak_kib()
    print(file=sandbox.stdin, flush=True)
    assert sandbox.stdout.readline() == "ready\n", sandbox.stderr.read()
    assert (nginx.root / "copy").stat().st_size == 1 << 30
    assert peak_kib() - before < 48 * 1024


@pytest.mark.parametrize("brokered", [[], BROKERED], ids=["plain", "scrubbed"])
@pytest.mark.parametrize("version", VERSIONS)
def test_each_event_arrives_before_the_next_is_sent(user, serve, version, brokered):
    seen = threading.Semaphore(0)

    def events():
        for number in range(3):
            yield b"data: %d\n\n" % number
            assert seen.acquire(timeout=60)

    server = serve(respond=lambda handler, _: handler.stream(events()))
    sandbox = user.start(f'echo ready; curl -sSN --http{version} -H "x-api-key: ${{KEY:-}}" '
                         "https://api.test/", *to_api(user, server), *brokered, env=KEY)
    for number in range(3):
        assert sandbox.stdout.readline() + sandbox.stdout.readline() == f"data: {number}\n\n"
        seen.release()
    assert sandbox.wait(60) == 0


@pytest.mark.long
def test_a_silent_stream_outlasts_the_deadlines_of_its_handshakes(user, serve):
    def events():
        yield b"first\n"
        threading.Event().wait(31)
        yield b"last\n"

    server = serve(respond=lambda handler, _: handler.stream(events()))
    result = user.sh("curl -sS --http2 https://api.test/ & curl -sS --http1.1 https://api.test/\n"
                     "wait", *to_api(user, server))
    assert result.stdout.count("last\n") == 2


@pytest.mark.parametrize("version", VERSIONS)
def test_a_body_waits_for_the_servers_100_continue(user, authority, serve_raw, version):
    bodies = []

    def talk(connection):
        if b"/unwanted" in read_head(connection):
            connection.sendall(b"HTTP/1.1 413 No\r\nContent-Length: 0\r\n\r\n")
            bodies.append(read_to_end(connection))
            return
        connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        bodies.append(connection.recv(100))
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    server = serve_raw(talk, tls=(authority, "api.test"))
    result = user.sh(f"""for path in wanted unwanted; do
        curl -sS --http{version} -D - -d body -H 'Expect: 100-continue' --expect100-timeout 600 \\
          https://api.test/$path | awk '/^HTTP/ {{ print $2 }}'; done
        """, *user.policy(network(authority, api_test_443=server.port)), "--allow", "api.test")
    assert result.stdout.split() == ["100", "200", "413"]
    assert bodies[0] == b"body" and b"body" not in bodies[1:]


def test_a_half_close_reaches_the_server_and_the_reply_still_comes(user, authority, serve_raw):
    def talk(connection):
        read_to_end(connection)
        connection.sendall(b"HTTP/1.0 200 OK\r\n\r\nafter the end")

    server = serve_raw(talk)
    reply = raw_python(user, r"""
        connection = dial(port=80)
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        connection.shutdown(socket.SHUT_WR)
        print(read_to_end(connection))
        """, *user.policy(network(authority, api_test_80=server.port)), "--allow", "api.test")
    assert reply.endswith("\n\nafter the end\n")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_client_that_leaves_ends_its_request_at_the_server(user, authority, serve_raw, version):
    asked, ended = threading.Event(), threading.Event()

    def talk(connection):
        read_head(connection)
        asked.set()
        try:
            read_to_end(connection)
        finally:
            ended.set()

    server = serve_raw(talk, tls=(authority, "api.test"))
    sandbox = user.start(f"curl --http{version} https://api.test & echo ready; read; kill $!; read",
                         *user.policy(network(authority, api_test_443=server.port)),
                         "--allow", "api.test")
    assert asked.wait(60) and not ended.is_set()
    print(file=sandbox.stdin, flush=True)
    assert ended.wait(60) and sandbox.poll() is None


def test_an_http1_client_that_leaves_ends_an_http2_servers_stream(user, authority, serve_raw):
    events = []

    def talk(connection):
        peer = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        peer.initiate_connection()
        while data := connection.recv(65536):
            events.extend(type(event).__name__ for event in peer.receive_data(data))
            connection.sendall(peer.data_to_send())

    server = serve_raw(talk, tls=(authority, "api.test"))
    server.context.set_alpn_protocols(["h2"])
    policy = user.policy(network(authority, api_test_443=server.port))
    sandbox = user.start("curl --http1.1 https://api.test & echo ready; read; kill $!; read",
                         *policy, "--allow", "api.test")
    wait_until(lambda: "RequestReceived" in events)
    print(file=sandbox.stdin, flush=True)
    wait_until(lambda: "StreamReset" in events)
    assert sandbox.poll() is None


@pytest.mark.parametrize("version", VERSIONS)
def test_a_reply_that_is_cut_short_is_an_error_inside(user, authority, serve_raw, version):
    def talk(connection):
        end = b"0\r\n\r\n" if b"/whole" in read_head(connection) else b""
        connection.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n"
                           b"Connection: close\r\n\r\n4\r\npart\r\n" + end)

    server = serve_raw(talk, tls=(authority, "api.test"))
    user.sh(f"curl -s --http{version} https://api.test/whole; ! curl -s --http{version} "
            "https://api.test/cut", *user.policy(network(authority, api_test_443=server.port)),
            "--allow", "api.test")


@pytest.mark.parametrize("start, rest", [
    (b"Content-Length: 4\r\n\r\n", b"body"),
    (b"Content-Length: 4\r\n\r\nbo", b"dy"),
    (b"Transfer-Encoding: chunked\r\n\r\n4\r\n", b"body\r\n0\r\n\r\n")])
def test_a_head_does_not_wait_for_its_body(user, authority, serve_raw, start, rest):
    seen = threading.Event()

    def talk(connection):
        read_head(connection)
        connection.sendall(b"HTTP/1.1 200 OK\r\n" + start)
        seen.wait(60)
        connection.sendall(rest)

    server = serve_raw(talk, tls=(authority, "api.test"))
    sandbox = user.start("echo ready; curl -sSN -m 30 --http1.1 -D - https://api.test/",
                         *user.policy(network(authority, api_test_443=server.port)),
                         "--allow", "api.test")
    assert sandbox.stdout.readline() == "HTTP/1.1 200 OK\n"
    seen.set()
    assert sandbox.stdout.read().endswith("\nbody")


def test_a_body_that_lasts_until_the_close_is_whole_unless_that_is_a_reset(user, authority,
                                                                           serve_raw):
    def talk(connection):
        resets = b"/reset" in read_head(connection)
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n" + bytes(300_000))
        if resets:
            os.write(connection.fileno(), b"\x17\3\3\1\0 the start of a TLS record")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        else:
            connection.unwrap()

    server = serve_raw(talk, tls=(authority, "api.test"))
    result = user.sh("get() { curl -sf -m 30 --http1.1 -o /dev/null -w '%{size_download} ' $1; }\n"
                     "get https://api.test/whole && ! get https://api.test/reset",
                     *user.policy(network(authority, api_test_443=server.port)),
                     "--allow", "api.test")
    assert result.stdout.startswith("300000 ")


@pytest.mark.parametrize("size, window", [(28, 28), (40_000, 40_000), (40_000, 39_999)])
def test_an_http2_client_may_leave_once_it_has_the_declared_length(user, authority, serve_raw, size,
                                                                   window):
    def talk(connection):
        read_head(connection)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size + bytes(size))

    server = serve_raw(talk, tls=(authority, "api.test"))
    user.write("client.py", textwrap.dedent(f"""
        import h2.connection, h2.settings, socket, ssl
        context = ssl.create_default_context()
        context.set_alpn_protocols(["h2"])
        with context.wrap_socket(socket.create_connection(("api.test", 443)),
                                 server_hostname="api.test") as wire:
            client = h2.connection.H2Connection()
            client.initiate_connection()
            # A window that the body uses up holds back an END_STREAM in a frame of its own.
            client.update_settings({{h2.settings.SettingCodes.INITIAL_WINDOW_SIZE: {window}}})
            client.send_headers(1, [(":method", "GET"), (":scheme", "https"), (":path", "/"),
                                    (":authority", "api.test")], end_stream=True)
            wire.sendall(client.data_to_send())
            left = {window}
            while left:
                for event in client.receive_data(wire.recv(65536)):
                    left -= len(getattr(event, "data", b""))
        """))
    sandbox = user.start("/usr/bin/python3 client.py; echo ready; read",
                         *user.policy(network(authority, api_test_443=server.port)),
                         "--allow", "api.test")

    [reply] = wait_until(lambda: user.journal("net.response"), "the reply's record")
    sandbox.communicate("\n")
    assert reply["status"] == 200 and ("error" in reply) == (window < size)


def test_a_read_is_sent_again_where_an_idle_connection_had_closed(user, authority, serve_raw):
    def talk(connection):
        read_head(connection)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n")
        read_head(connection)

    server = serve_raw(talk)
    result = user.sh("curl -s api.test api.test; curl -s -X POST api.test",
                     *user.policy(network(authority, api_test_80=server.port)),
                     "--allow", "api.test")
    assert result.stdout.startswith("ok\nok\nredoubt: api.test: the connection was closed")
    assert server.connections == 2


def test_pipelined_requests_are_each_judged_and_answered_in_order(user, serve):
    server = serve(respond=lambda handler, request: handler.reply(f"<{request.path}>"))
    replies = raw_python(user, r"""
        connection = dial()
        connection.sendall(b"GET /ok/1 HTTP/1.1\r\nHost: api.test\r\n\r\n"
                           b"GET /other HTTP/1.1\r\nHost: api.test\r\n\r\n"
                           b"GET /ok/2 HTTP/1.1\r\nHost: api.test\r\nConnection: close\r\n\r\n")
        print(read_to_end(connection))
        """, *user.policy(routes_to(server)), "--allow", "GET api.test/ok/*")
    assert replies.index("</ok/1>") < replies.index("403 Forbidden") < replies.index("</ok/2>")
    assert [request.path for request in server.requests] == ["/ok/1", "/ok/2"]


def test_a_checksum_trailer_of_a_request_passes_and_no_other(user, authority, serve_raw):
    received = []

    def talk(connection):
        read_head(connection)
        received.append(read_head(connection))
        connection.sendall(b"HTTP/1.1 204 Done\r\n\r\n")

    server = serve_raw(talk)
    raw_python(user, r"""
        connection = dial(port=80)
        connection.sendall(b"POST / HTTP/1.1\r\nHost: api.test\r\nConnection: close\r\n"
                           b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n"
                           b"X-HTTP-Method-Override: DELETE\r\nContent-Digest: abc\r\n\r\n")
        read_to_end(connection)
        """, *user.policy(network(authority, api_test_80=server.port)), "--allow", "api.test")
    assert received == [b"2\r\nhi\r\n0\r\nContent-Digest: abc\r\n\r\n"]


@pytest.mark.parametrize("brokered", [[], BROKERED], ids=["plain", "scrubbed"])
def test_a_websocket_frame_that_comes_with_the_101_arrives(user, authority, serve_raw, brokered):
    def talk(connection):
        read_head(connection)
        connection.sendall(b"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
                           b"\x81\x05first")
        connection.sendall(b"\x81\x05" + connection.recv(100)[6:])

    server = serve_raw(talk, tls=(authority, "api.test"))
    policy = user.policy(network(authority, api_test_443=server.port))
    reply = raw_python(user, r"""
        connection = dial()
        connection.sendall(b"GET / HTTP/1.1\r\nHost: api.test\r\nConnection: Upgrade\r\n"
                           b"Upgrade: websocket\r\n\r\n\x81\x85\0\0\0\0early")
        print(ascii(read_to_end(connection)))
        """, *policy, "--allow", "api.test", *brokered, env=KEY)
    assert reply.startswith("'HTTP/1.1 101") and reply.endswith(
        r"\r\n\r\n\x81\x05first\x81\x05early'" + "\n")


def start_python_server(user, authority, source):
    """It gets the paths of api.test's certificate and key, and listens on 8443."""
    start_service(user, 8443, "python3", "-c", textwrap.dedent(source),
                  *authority.issue("api.test"))


def test_a_real_websocket_carries_large_messages_and_no_key_back(user, authority):
    start_python_server(user, authority, f"""
        import asyncio, ssl, sys, websockets
        async def echo(peer):
            key = peer.request_headers["Authorization"]
            await peer.send(str(key == "Bearer {KEY["KEY"]}"))
            await peer.send([key[:15], key[15:]])
            async for message in peer:
                await peer.send(message)
        async def main():
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*sys.argv[1:])
            async with websockets.serve(echo, "127.0.0.1", 8443, ssl=context, max_size=None):
                await asyncio.Future()
        asyncio.run(main())
        """)
    policy = user.policy(network(authority, api_test_443=8443))
    user.python("""
        import asyncio, os, websockets
        async def main():
            key = "Bearer " + os.environ["KEY"]
            async with websockets.connect("wss://api.test/", max_size=None,
                                          extra_headers={"Authorization": key}) as peer:
                assert await peer.recv() == "True" and await peer.recv() == key
                for message in ("", "short", os.urandom(70_000), "\u00e9" * 1_000_000):
                    await peer.send(message)
                    assert await peer.recv() == message
                await (await peer.ping())
        asyncio.run(main())
        """, *policy, "--allow", "api.test", *BROKERED, env=KEY)


@pytest.mark.parametrize("port", [443, 80])
def test_grpc_streams_both_ways_with_its_status_in_trailers(user, authority, port):
    start_python_server(user, authority, """
        import concurrent.futures, grpc, sys
        def talk(requests, context):
            yield dict(context.invocation_metadata())["x-api-key"].encode()
            yield from requests
            context.abort(grpc.StatusCode.OUT_OF_RANGE, "that was all")
        server = grpc.server(concurrent.futures.ThreadPoolExecutor(2))
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(
            "Test", {"Talk": grpc.stream_stream_rpc_method_handler(talk)})])
        certificate, key = (open(path, "rb").read() for path in sys.argv[1:])
        server.add_insecure_port("127.0.0.1:8080")
        server.add_secure_port("127.0.0.1:8443", grpc.ssl_server_credentials([(key, certificate)]))
        server.start()
        server.wait_for_termination()
        """)
    policy = user.policy(network(authority, api_test_443=8443, api_test_80=8080))
    result = user.python(f"""
        import grpc, os, queue
        channel = (grpc.secure_channel("api.test:443", grpc.ssl_channel_credentials())
                   if {port} == 443 else grpc.insecure_channel("api.test:80"))
        outgoing = queue.Queue()
        replies = channel.stream_stream("/Test/Talk")(
            iter(outgoing.get, None), metadata=[("x-api-key", os.environ["KEY"])], timeout=100)
        assert next(replies).decode() == os.environ["KEY"]
        for message in (b"one", b"", os.urandom(1_000_000)):
            outgoing.put(message)
            assert next(replies) == message
        outgoing.put(None)
        print(replies.code().name, replies.details())
        print(channel.unary_unary("/Test/Absent").future(b"").code().name)
        """, *policy, "--allow", "POST api.test", *BROKERED, env=KEY)
    assert result.stdout == "OUT_OF_RANGE that was all\nUNIMPLEMENTED\n"


def test_a_tunnel_lets_the_server_speak_first_and_passes_a_half_close(user, authority, serve_raw):
    def talk(connection):
        connection.sendall(b"banner ")
        connection.sendall(read_to_end(connection).upper())

    server = serve_raw(talk)
    policy = network(authority, db_test_7000=server.port) + """
        [[network.rule]]
        host = "db.test:7000"
        inspect = false"""
    output = raw_python(user, """
        connection = dial("db.test", 7000)
        print(connection.recv(7).decode(), end="")
        connection.sendall(b"quiet")
        connection.shutdown(socket.SHUT_WR)
        print(read_to_end(connection))
        """, *user.policy(policy))
    assert output == "banner QUIET\n"
    tunnel, = user.journal("net.tunnel")
    assert (tunnel["host"], tunnel["port"], tunnel["verdict"]) == ("db.test", 7000, "allow")
    assert user.journal("net.response")[0]["bytes_received"] == 12


def test_a_tunnel_shows_a_pinning_client_the_servers_own_certificate(user, authority, serve):
    server = serve()
    script = f"curl -sS --cacert {authority.certificate} --capath /var/empty https://api.test/"
    flags = [*user.policy(routes_to(server)), "--read", authority.certificate]
    tunnel = user.policy('[[network.rule]]\nhost = "api.test"\ninspect = false')
    assert user.sh(script, *flags, *tunnel).stdout == "hello\n"
    assert "inspect = false" in user.sh(script, *flags, "--allow", "api.test", status=60).stderr


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_a_server_is_found_at_whichever_address_it_listens_on(user, authority, serve_raw, address):
    def talk(connection):
        read_head(connection)
        connection.sendall(b"HTTP/1.0 200 OK\r\n\r\nfound")

    server = serve_raw(talk, address=address)
    policy = user.policy(network(authority, api_test_80=f"localhost:{server.port}"))
    assert user.sh("curl -s api.test", *policy, "--allow", "api.test").stdout == "found"


def test_an_address_that_never_answers_does_not_block_the_next(user, authority, serve_raw):
    server = serve_raw(lambda connection: read_head(connection) and connection.sendall(
        b"HTTP/1.0 200 OK\r\n\r\nfound"))
    # With its queue full, a listener drops every SYN.
    with socket.create_server(("::1", server.port), family=socket.AF_INET6, backlog=0), \
            socket.create_connection(("::1", server.port)):
        policy = user.policy(network(authority, api_test_80=f"localhost:{server.port}"))
        assert user.sh("curl -s api.test", *policy, "--allow", "api.test").stdout == "found"
    assert user.journal("net.request")[0]["addresses"] == ["::1", "127.0.0.1"]


def test_a_server_that_is_down_gives_a_502_that_says_so(user, authority):
    result = user.sh("curl -si https://api.test/", "--allow", "api.test",
                     *user.policy(network(authority, api_test_443=9)))
    assert "502" in result.stdout and "Connection refused" in result.stdout
    assert wait_until(lambda: user.journal("net.response"))[0]["status"] == 502
