"""The confined process that reads from clients."""

import http.client
import os
import select
import signal
import socket
from pathlib import Path

import pytest

from harness.api import Server
from harness.services import helper_process, process_status
from harness.user import wait_until


def worker_of(server):
    return helper_process(server.process, "redoubt-http")


def descriptors(pid):
    return {os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()}


def test_only_the_confined_worker_has_a_clients_connection(user):
    user.env["CANARY"] = "of the server"
    server = Server(user)
    stream = server.run.create()("GET", "/events/stream")
    worker, parent = worker_of(server), server.process.pid

    status, control = process_status(worker), process_status(parent)
    assert (status["NoNewPrivs"], int(status["CapEff"], 16)) == ("1", 0)
    assert int(status["Seccomp_filters"]) == int(control["Seccomp_filters"]) + 1
    assert [b"CANARY" in Path(f"/proc/{pid}/environ").read_bytes()
            for pid in (worker, parent)] == [False, True]
    assert [Path(f"/proc/{pid}/limits").read_text().split("Max data size")[1].split()[1].isdigit()
            for pid in (worker, parent)] == [True, False]
    assert {name.split(":")[0] for name in descriptors(worker)} == {
        "/dev/null", "socket", "anon_inode"}
    assert str(user.state) in descriptors(parent)

    client = f":{stream.connection.sock.getsockname()[1]:04X}"
    [accepted] = [f"socket:[{row[9]}]"
                  for row in map(str.split, Path("/proc/net/tcp").read_text().splitlines())
                  if row[2].endswith(client)]
    assert [accepted in descriptors(pid) for pid in (worker, parent)] == [True, False]


def test_a_dead_worker_is_replaced_and_the_sandboxes_keep_running(server, box):
    box.sh("echo kept > file")
    command = box.start("sleep 600")
    first = worker_of(server)
    os.kill(first, signal.SIGKILL)
    assert "the HTTP worker ended early: killed" in server.process.stderr.readline()
    with pytest.raises(http.client.IncompleteRead):
        command.stream.response.read()
    assert box.sh("cat file") == "kept\n" and worker_of(server) != first
    wait_until(lambda: "sleep" not in box.sh("cat /proc/[0-9]*/comm || true"), "the command's end")


def test_a_server_that_cannot_replace_its_worker_ends_and_says_why(user, server, box):
    assert user.spawn("prlimit", f"--pid={server.process.pid}", "--nofile=4").wait(60) == 0
    os.kill(worker_of(server), signal.SIGKILL)
    assert server.process.wait(60) == 1
    assert "cannot replace the HTTP worker" in server.process.stderr.read()
    assert box.seen_by(Server(user).run).sh("echo alive") == "alive\n"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_worker_ends_with_the_server(server, ending):
    worker = os.pidfd_open(worker_of(server))
    idle = socket.create_connection(("127.0.0.1", server.port), 60)
    server.nobody("GET", "/healthz")
    server.process.send_signal(ending)
    assert idle.recv(1) == b""
    assert select.select([worker], [], [], 60)[0] == [worker]
    os.close(worker)
    with pytest.raises(ConnectionRefusedError):
        server.nobody("GET", "/healthz")


def test_a_client_that_has_finished_sending_still_gets_its_reply(server, box):
    content = b"x" * (1 << 20)
    with socket.create_connection(("127.0.0.1", server.port), 60) as raw:
        raw.sendall(f"PUT {box.path}/file?path=file HTTP/1.1\r\nHost: localhost\r\n"
                    f"Authorization: Bearer {server.run.token}\r\n"
                    f"Content-Length: {len(content)}\r\n\r\n".encode() + content)
        raw.shutdown(socket.SHUT_WR)
        assert raw.makefile().readline().split()[1] == "204"
    assert box("GET", "/file", path="file") == content
