"""Only what the rules allow leaves a sandbox, and it leaves as it was judged."""

import socket
import threading

import pytest

from harness.namespaces import replace_system_file
from harness.servers import routes_to
from harness.services import network, raw_python, read_to_end, refusals


def send(user, requests, *flags, **dial):
    """Sends each on a connection of its own, and gives the statuses."""
    output = raw_python(user, f"""
        for request in {requests!r}:
            connection = dial(**{dial!r})
            connection.sendall(request.encode("latin-1"))
            print(connection.recv(100)[9:12].decode())
        """, *flags)
    return output.split()


def get(target, *headers, host="api.test", method="GET"):
    return "\r\n".join([f"{method} {target} HTTP/1.1", f"Host: {host}", *headers, "", ""])


@pytest.mark.parametrize("version", ["1.1", "2"])
def test_a_refusal_is_a_403_that_says_what_would_allow_it(anyone, serve, version):
    server = serve()
    result = anyone.sh(f"""
        for arguments in api.test/docs/a '-d x api.test/docs/a' api.test/admin other.test; do
          curl -si --http{version} --proto-default https $arguments
        done""", *anyone.policy(routes_to(server)), "--allow", "GET api.test/docs/**")

    assert [request.path for request in server.requests] == ["/docs/a"]
    assert result.stdout.count("redoubt-verdict: deny") == result.stdout.count(" 403 ") == 3
    for remedy in ("'POST api.test/docs/a'", "'GET api.test/admin'", "'GET other.test/.'"):
        assert f"--allow {remedy}" in result.stdout and f"--allow {remedy}" in result.stderr
    assert "1 request allowed, 3 refused" in result.stderr


def test_a_route_alone_allows_nothing(user, serve):
    server = serve()
    script, policy = "curl -sf https://api.test/", user.policy(routes_to(server))
    user.sh(script, *policy, status=22)
    assert not server.requests
    assert user.sh(script, *policy, "--allow", "api.test").stdout == "hello\n"


@pytest.fixture
def queries():
    """The names that the host's resolver is asked for. It knows none of them."""
    names = []
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 53))

        def answer():
            while (received := server.recvfrom(512))[0]:
                query, client = received
                names.append(query[13:13 + query[12]].decode())
                server.sendto(query[:2] + b"\x81\x83" + query[4:], client)

        thread = threading.Thread(target=answer, daemon=True)
        thread.start()
        yield names
        server.sendto(b"", ("127.0.0.1", 53))
        thread.join()


def test_a_name_is_looked_up_only_once_a_request_to_it_is_allowed(user, queries):
    user.sh("""getent hosts unlisted.test queried.wild.test
               curl -s https://unlisted.test/ -o /dev/null
               curl -s https://refused.wild.test/ -d x -o /dev/null
               curl -s https://allowed.wild.test/ | grep 'cannot resolve'
               """, "--allow", "GET *.wild.test")
    assert set(queries) == {"allowed"}


def test_a_name_that_leads_to_loopback_is_refused_unless_it_is_routed(user, serve):
    server = serve(tls=False)
    replace_system_file("/etc/hosts", "127.0.0.1 localhost api.test\n::1 six.test\n")
    port = server.server_port
    script = f"curl -s api.test:{port} six.test:{port}"
    flags = ["--allow", f"api.test:{port}", "--allow", f"six.test:{port}"]
    assert user.sh(script, *flags).stdout.count("not public (loopback)") == 2
    assert not server.requests
    route = f'[network]\nroutes = {{ "api.test:{port}" = "127.0.0.1:{port}" }}'
    assert user.sh(script, *flags, *user.policy(route)).stdout.startswith("hello\n")


def test_a_server_must_prove_its_name_before_it_is_sent_anything(user, serve):
    wrong_name, unknown_root = serve(certified_as="other.test"), serve()
    untrusting = f"[network]\nroutes = {{ {unknown_root.route} }}"
    for policy in (routes_to(wrong_name), untrusting):
        result = user.sh("curl -sk https://api.test/", *user.policy(policy), "--allow", "api.test")
        assert "its certificate is not trusted" in result.stdout
    assert not wrong_name.requests and not unknown_root.requests
    user.sh("curl -sf https://api.test/", *user.policy(routes_to(unknown_root)),
            "--allow", "api.test")


def test_every_spelling_of_a_name_is_one_name(user, serve):
    server = serve("xn--bcher-kva.test")
    statuses = send(user, [get("/", host="XN--BCHER-KVA.test.:443")],
                    *user.policy(routes_to(server)), "--allow", "B\u00fccher.TEST.",
                    host="Xn--Bcher-Kva.Test.", tls_name="xn--bcher-kva.TEST")
    assert statuses == ["200"] and server.requests[0].headers["Host"] == "xn--bcher-kva.test"
    assert user.journal("net.request")[0]["host"] == "xn--bcher-kva.test"


def test_the_dns_name_the_tls_name_and_the_host_must_agree(user, serve):
    server = serve()
    flags = [*user.policy(routes_to(server)), "--allow", "api.test", "--allow", "other.test"]
    assert send(user, [get("/", host="other.test"), get("https://other.test/"),
                       get("/", host="api.test:8443"), get("/", "Host: other.test"),
                       get("/", host="api.test\x01")], *flags) == ["403"] * 3 + ["400"] * 2
    assert send(user, [get("/")], *flags, tls_name="other.test") == ["403"]
    assert not server.requests
    assert send(user, [get("/", "X-Forwarded-Host: other.test")], *flags) == ["200"]
    assert "other.test" not in str(server.requests[0].headers)


@pytest.mark.parametrize("version", ["1.1", "2"])
def test_the_host_must_agree_on_every_request_of_a_connection(user, serve, version):
    server = serve()
    each = f"--http{version} -s -o /dev/null -w '%{{http_code}}/%{{num_connects}} '"
    result = user.sh(f"curl {each} https://api.test/ --next {each} -H 'Host: other.test' "
                     "https://api.test/", *user.policy(routes_to(server)),
                     "--allow", "api.test", "--allow", "other.test")
    assert result.stdout.split() == ["200/1", "403/0"] and len(server.requests) == 1


def test_no_spelling_of_a_path_gets_past_a_rule(user, serve):
    server = serve()
    policy = routes_to(server) + """
        [[network.rule]]
        host = "api.test"
        paths = ["/public/**"]
        [[network.rule]]
        host = "api.test"
        paths = ["/public/secret/**"]
        action = "deny"
        """
    refused = ["/public/../admin", "/public/%2e%2e/admin", "/public/..%2fadmin",
               "/public/..\\admin", "/public/..;/admin", "/public/%252e%252e/admin",
               "/public//secret/a", "/public/%73ecret/a", "/public/SECRET", "/public/secret;x/a"]
    statuses = send(user, [get(path) for path in [*refused, "/admin/../public/./%61?q=../%61"]],
                    *user.policy(policy))
    assert statuses == ["403"] * len(refused) + ["200"]
    assert [request.path for request in server.requests] == ["/public/a?q=../%61"]


def test_a_method_override_is_judged_as_the_method_too(user, serve):
    server = serve()
    requests = [get("/", f"{name}: PUT", method="POST") for name in
                ("X-HTTP-Method-Override", "X_HTTP_Method", "x-method-override")]
    requests += [get(target, method="POST") for target in ("/?_method=put", "/?%24httpMethod=PUT")]
    policy = user.policy(routes_to(server))
    assert send(user, requests, *policy, "--allow", "POST api.test") == 5 * ["403"]
    assert send(user, requests, *policy, "--allow", "POST,PUT api.test") == 5 * ["200"]


def test_ambiguous_framing_gets_400(user, serve):
    server = serve()
    framings = [("Content-Length: 5", "Transfer-Encoding: chunked"),
                ("Content-Length: 0", "Content-Length: 5"), ("Content-Length: +5",),
                ("Transfer-Encoding: gzip, chunked",), ("Transfer-Encoding : chunked",),
                ("Transfer_Encoding: chunked",), ("X: a\nTransfer-Encoding: chunked",),
                ("Transfer-Encoding: chunked",)]
    statuses = send(user, [get("/", *headers, method="POST") + "0\r\n\r\n" for headers in framings],
                    *user.policy(routes_to(server)), "--allow", "api.test")
    assert statuses == 7 * ["400"] + ["200"] and len(server.requests) == 1


def test_a_body_where_none_is_expected_ends_the_servers_connection(user, serve):
    server = serve()
    user.sh("curl -s -X GET -d body https://api.test/; curl -s -d body https://api.test/",
            *user.policy(routes_to(server)), "--allow", "api.test")
    assert [request.headers["Connection"] for request in server.requests] == ["close", None]


def test_what_cannot_be_taken_back_needs_its_own_grant(user, serve):
    server = serve()
    requests = [get("/", method="DELETE"), get("/a.git/git-receive-pack", method="POST")]
    policy = routes_to(server) + '[[network.rule]]\nhost = "api.test"\n'
    assert send(user, requests, *user.policy(policy)) == ["403", "403"]
    assert send(user, requests, *user.policy(policy + 'irreversible = "allow"')) == ["200", "200"]


def test_another_protocol_on_an_inspected_port_is_refused_and_recorded(user, authority, serve_raw):
    server = serve_raw(read_to_end)
    policy = user.policy(network(authority, api_test_80=server.port, api_test_22=server.port))
    output = raw_python(user, r"""
        for port, greeting in ((80, b"SSH-2.0-Test\r\n"), (443, b"\0\0\0\x08"), (22, b"")):
            try:
                connection = dial(port=port)
                connection.sendall(greeting)
                print(repr(connection.recv(100)))
            except OSError:
                print("''")
        """, *policy, "--allow", "api.test")
    assert output.replace("b", "").split() == 3 * ["''"] and server.connections == 0
    assert [reason.split(": ")[1].split(";")[0] for reason in refusals(user)] == \
        2 * ["this is not HTTP"] + ["this port is not on the allowlist"]


def test_an_attempt_at_a_bare_address_fails_and_is_recorded(user):
    """Before the gateway has started, and after. The sandbox's own loopback is its own affair."""
    output = raw_python(user, """
        for address in ("127.64.9.1", "127.0.0.1", "127.200.0.1", "::1", "api.test", "127.64.9.2"):
            try:
                if address == "api.test":
                    socket.gethostbyname(address)
                else:
                    dial(address, 81).recv(1)
            except ConnectionError as error:
                print(type(error).__name__)
        """)
    assert output.split() == 4 * ["ConnectionRefusedError"] + ["ConnectionResetError"]
    assert [(record["host"], record["port"], record["verdict"])
            for record in user.journal("net.tunnel")] == \
        [("127.64.9.1", 81, "deny"), ("127.64.9.2", 81, "deny")]


def test_every_address_leads_back_to_the_sandboxs_own_loopback(user):
    """Asking for a route sends nothing."""
    result = user.sh("ip -o route get 192.0.2.1; ip -o route get 2001:db8::1; ip -o link")
    four, six, link = result.stdout.splitlines()
    assert all(line.startswith("local ") and " dev lo " in line for line in (four, six))
    assert link.startswith("1: lo:")


def test_max_upload_caps_all_that_a_run_sends_under_a_rule(user, serve):
    server = serve()
    policy = routes_to(server) + '[[network.rule]]\nhost = "api.test"\nmax_upload = "100KiB"'
    result = user.sh("""
        send() { head -c $1 /dev/zero | curl -so /dev/null -w '%{http_code} ' -HExpect: "${@:2}"; }
        send 200000 --data-binary @- https://api.test/declared
        send 60000 --data-binary @- https://api.test/fits
        send 60000 --data-binary @- https://api.test/second
        send 0 "https://api.test/?$(printf %050000d 0)" --http1.1
        send 0 https://api.test/small
        send 200000 -T - https://api.test/chunked || true
        """, *user.policy(policy))
    assert result.stdout.split() == ["403", "200", "403", "403", "200", "403"]
    assert [request.path for request in server.requests][:2] == ["/fits", "/small"]
    assert sum(record["bytes_sent"] for record in user.journal("net.response")) <= 100 * 1024
    assert len(refusals(user)) == 4 and "more than the 100 KiB" in result.stderr


@pytest.mark.parametrize("size, arrives", [(1000, True), (100_000, False)])
def test_max_upload_caps_a_tunnel_too(user, authority, serve_raw, size, arrives):
    server = serve_raw(lambda connection: connection.sendall(b"%d" % len(read_to_end(connection))))
    policy = network(authority, db_test_7000=server.port) + """
        [[network.rule]]
        host = "db.test:7000"
        inspect = false
        max_upload = 2000"""
    output = raw_python(user, f"""
        try:
            connection = dial("db.test", 7000)
            connection.sendall(bytes({size}))
            connection.shutdown(socket.SHUT_WR)
            print(read_to_end(connection))
        except OSError:
            pass
        """, *user.policy(policy))
    assert (output == f"{size}\n") == arrives == (not refusals(user))
