"""A server that stalls, resets or lies harms only the request that it answers."""

import gzip
import json
import random
import socket
import ssl
import struct

import pytest

from harness.live import Box
from harness.services import network, no_gateway_failed, read_head, read_to_end  # noqa: F401
from harness.stress import KEY, LONGEST_WAIT, SEED, descriptors, size
from harness.user import wait_until

BODY = b"0123456789" * 3000
OK = b"HTTP/1.1 200 OK\r\n"
WHOLE = OK + b"Content-Length: %d\r\n\r\n" % len(BODY) + BODY
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
FORGED = OK + b"Content-Length: 6\r\n\r\nforged"


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def stall(connection):
    read_to_end(connection)


def close(_connection):
    pass


def with_length(body, fields=b""):
    return OK + fields + b"Content-Length: %d\r\n\r\n" % len(body) + body


def part(reply, chance):
    return reply[:chance.choice([chance.randrange(50), chance.randrange(len(reply) - 5)])]


# What it sends, given the key and its dice, and what it does next. No reply here is a whole one.
BROKEN = {
    "stalls": (lambda key, chance: part(WHOLE, chance), stall),
    "resets": (lambda key, chance: part(WHOLE, chance), reset),
    "closes": (lambda key, chance: part(WHOLE, chance), close),
    "cuts-chunks": (lambda key, chance: part(CHUNKED + b"7530\r\n" + BODY + b"\r\n0\r\n\r\n",
                                             chance), close),
    "bad-chunk": (lambda key, chance: CHUNKED + b"5\r\nhello\r\nzz\r\n" + key, stall),
    "huge-chunk": (lambda key, chance: CHUNKED + b"f" * 17 + b"\r\n" + key, close),
    "two-lengths": (lambda key, chance: with_length(BODY, b"Content-Length: 5\r\n"), stall),
    "negative-length": (lambda key, chance: OK + b"Content-Length: -1\r\n\r\n" + key, stall),
    "endless-head": (lambda key, chance: OK + b"X-More: %s\r\n" % key * 9000, stall),
    "noise": (lambda key, chance: chance.randbytes(chance.randrange(1, 9000)) + key, close),
    "key-as-status": (lambda key, chance: b"HTTP/1.1 " + key + b"\r\n\r\n", close),
    "unasked-upgrade": (lambda key, chance: b"HTTP/1.1 101 Go\r\nUpgrade: x\r\n\r\n" + key, stall),
    "false-gzip": (lambda key, chance: with_length(b"\x1f\x8b" + key,
                                                   b"Content-Encoding: gzip\r\n"), close),
}
# These are whole, and the connection stays open for the next request.
DECEITFUL = {
    "says-more": lambda key: WHOLE + FORGED,
    "length-and-chunks": lambda key: OK + b"Content-Length: 3\r\n" + CHUNKED[len(OK):]
    + b"0\r\n\r\n" + FORGED,
    "body-on-204": lambda key: b"HTTP/1.1 204 None\r\nContent-Length: %d\r\n\r\n" % len(FORGED)
    + FORGED,
    "echoes-the-key": lambda key: with_length(key, b"X-Key: %s\r\n" % key),
    "zips-the-key": lambda key: with_length(gzip.compress(key), b"Content-Encoding: gzip\r\n"),
    "redirects": lambda key: b"HTTP/1.1 302 Go\r\nLocation: https://other.test/%s\r\n" % key
    + b"Content-Length: 0\r\n\r\n",
}


def talk(connection):
    while head := read_head(connection):
        path = head.split()[1]
        _, kind, number = path.decode().split("/")
        key = KEY.encode()
        assert key in head
        if kind in BROKEN:
            reply, then = BROKEN[kind]
            connection.sendall(reply(key, random.Random(f"{SEED} {number}")))
            return then(connection)
        connection.sendall(DECEITFUL[kind](key) if kind in DECEITFUL else with_length(path))


# Several clients at once, each of which follows every bad reply with an honest request.
CLIENT = """
import concurrent.futures, json, os, subprocess, sys

def get(url, version, *options):
    got = subprocess.run(["curl", "-siL", "--compressed", version, *options, url, "-H",
                          "Authorization: Bearer " + os.environ["API_KEY"]], capture_output=True)
    return got.returncode, got.stdout.decode("latin-1")

def both(case):
    number, (url, version) = case
    return get(f"{url}/{number}", version, "--max-time", "0.5" if "stall" in url else "60"), \\
        get(f"https://api.test/honest/{number}", version)

with concurrent.futures.ThreadPoolExecutor(4) as pool:
    print(json.dumps(list(pool.map(both, enumerate(json.load(sys.stdin))))))
"""


def is_success(status, reply):
    return status == 0 and reply.split()[1] == "200"


@pytest.fixture
def box(user, authority, serve, serve_raw, chance):
    """With hosts that fail before there is any HTTP/1, too."""
    def http2_noise(connection):
        connection.sendall(b"\0\0\0\x04\0\0\0\0\0" + b"".join(
            struct.pack(">I", length := chance.randrange(40))[1:]
            + struct.pack(">BBI", chance.randrange(10), chance.randrange(256), chance.randrange(3))
            + chance.randbytes(length) for _ in range(20)))
        connection.recv(65536)

    def impostor(connection):
        impostor.heard += connection.recv(65536)

    impostor.heard = b""
    other = serve("other.test")
    servers = {"api": serve_raw(talk, tls=(authority, "api.test")), "stall": serve_raw(stall),
               "reset": serve_raw(reset),
               "noise": serve_raw(lambda connection: connection.sendall(chance.randbytes(500))),
               "impostor": serve_raw(impostor, tls=(authority, "api.test")),
               "http2": serve_raw(http2_noise, tls=(authority, "http2.test"))}
    servers["http2"].context.set_alpn_protocols(["h2"])
    servers["api"].context.minimum_version = ssl.TLSVersion.TLSv1_2
    hosts = [f"{name}.test" for name in servers]
    policy = network(authority, other_test_443=other.server_port,
                     **{f"{name}_test_443": server.port for name, server in servers.items()})
    made = Box.create(user, *user.policy(policy), *(f"--allow={host}" for host in hosts),
                      "--secret", f"API_KEY={','.join(hosts)}", "--approvals", "deny",
                      env={"API_KEY": KEY})
    made.bad_hosts = hosts[1:]
    yield made
    assert (other.requests, impostor.heard) == ([], b"")


def test_a_bad_reply_never_passes_for_a_good_one_nor_reaches_another_request(
        user, box, chance, note):
    urls = [*(f"https://api.test/{kind}" for kind in BROKEN | DECEITFUL),
            *(f"https://{host}/any" for host in box.bad_hosts)]
    cases = [(url, chance.choice(["--http1.1", "--http2"])) for url in urls * size(1, 50)]
    chance.shuffle(cases)
    output = box.exec("python3", "-c", CLIENT, input=json.dumps(cases),
                      timeout=LONGEST_WAIT).stdout
    assert KEY not in output and "forged" not in output
    for number, (bad, honest) in enumerate(json.loads(output)):
        kind = cases[number][0].rpartition("/")[2]
        assert kind in DECEITFUL or not is_success(*bad), (cases[number], bad)
        assert is_success(*honest) and honest[1].endswith(f"\r\n\r\n/honest/{number}"), honest

    # Beside its own few, it keeps one connection for each client that there was.
    gateway, = user.cap.named("redoubt-gateway")
    wait_until(lambda: descriptors(gateway) < 30, "the gateway to let go of its connections")
    box.stop()
    user.redoubt("log", box.name, "--verify")
    records = user.journal(name=box.name)
    assert KEY not in json.dumps(records)
    assert {record["id"] for record in records if record["type"] == "net.response"} == \
        {record["id"] for record in records
         if record["type"] == "net.request" and record["verdict"] == "allow"}
    note(f"{len(cases)} bad replies of {len(urls)} kinds")


@pytest.mark.parametrize("url", ["https://stall.test/", "https://api.test/stalls/1"])
def test_a_stalled_server_blocks_no_stop(user, box, url):
    box.start(f"""for n in $(seq {size(4, 100)}); do
        curl -so /dev/null {url} -H "Authorization: Bearer $API_KEY" & done; echo ready; wait""")
    wait_until(lambda: len(user.journal("net.request", box.name)) >= size(4, 100), "the requests",
               LONGEST_WAIT)
    box.stop()
    user.cap.await_empty()
