"""The memory that request bodies can make the server and its worker take."""

import socket

import pytest

from harness.services import helper_process, process_status

MIB = 1 << 20
# What the server counts for a JSON body: for each byte, and for each value that it parses.
PER_BYTE, PER_VALUE = 10, 256


def peak(pid):
    return int(process_status(pid)["VmHWM"].split()[0]) << 10


@pytest.fixture
def growth(server):
    """Gives how far the peak resident sizes of the server and of its worker have risen."""
    server.run("GET", "/v1/server")
    pids = server.process.pid, helper_process(server.process, "redoubt-http")
    before = [peak(pid) for pid in pids]
    return lambda: [peak(pid) - earlier for pid, earlier in zip(pids, before)]


def all_but_the_last_byte(server, body, token):
    connection = socket.create_connection(("127.0.0.1", server.port), 120)
    connection.sendall("POST /v1/sandboxes HTTP/1.1\r\nHost: localhost\r\n"
                       f"Authorization: Bearer {token}\r\nContent-Type: application/json\r\n"
                       f"Content-Length: {len(body)}\r\n\r\n".encode() + body[:-1])
    return connection


def statuses(server, body, count=1, token=None):
    """Of that many requests whose bodies all end at once."""
    connections = [all_but_the_last_byte(server, body, token or server.run.token)
                   for _ in range(count)]
    for connection in connections:
        connection.sendall(body[-1:])
    return {int(connection.makefile().readline().split()[1]) for connection in connections}


@pytest.mark.parametrize("start, unit, count, status", [
    (b"", b'{"":', 4_000_000, 413), (b"", b"[", 16_000_000, 413), (b"[", b"0,", 8_000_000, 413),
    (b"", b'{"":', 900_000, 400), (b"", b"[", 900_000, 400), (b"[", b"0,", 900_000, 400),
    (b'"', b"x", 16_000_000, 400)])
def test_a_body_takes_no_more_than_is_counted_for_it(server, growth, start, unit, count, status):
    body = start + unit * count
    assert statuses(server, body) == {status}
    values = sum(map(body.count, b",[{")) if status == 400 else 0
    of_server, of_worker = growth()
    assert len(body) // 2 < of_server < PER_BYTE * len(body) + PER_VALUE * values
    assert of_worker < 8 * MIB


def test_many_bodies_at_once_stay_within_a_tokens_share(server, growth):
    body = b"[" + b"0," * 900_000 + b"0]"
    assert statuses(server, body, 32) == {400, 503}
    of_server, of_worker = growth()
    assert of_server < 1024 * MIB and of_worker < 32 * MIB
    assert statuses(server, body) == {400}, "its share is free again"


def test_a_body_without_a_token_never_reaches_the_server(server, growth):
    assert statuses(server, b"[" * 16_000_000, token="none") == {401}
    assert max(growth()) < 8 * MIB
