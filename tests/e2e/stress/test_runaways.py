"""A workload without end is held by its limits, and can still be interrupted and stopped.

Should a limit fail, the outer cap holds the workload, and the test's end kills it.
"""

import contextlib
import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import termios
import time

import pytest

from harness.live import Box
from harness.namespaces import mount
from harness.processes import status_of
from harness.services import network, read_to_end
from harness.stress import descriptors, is_sanitized, only_in_full, private_memory, size
from harness.tmux import Terminal
from harness.user import wait_until

PROCESSES = size(32, 128)
LIMITS = ["--pids", str(PROCESSES), "--memory", "1GiB", "--disk", "64MiB"]

# Each keeps pressing on a limit that refuses, or stays under one that kills.
ENDLESS = {
    "fork": "while True:\n with suppress(OSError): os.fork()",
    "allocate": "while True: held = None; held = b'x' * (64 << 20)",
    "write": "while True:\n with open('file', 'wb') as file: file.write(bytes(8 << 20))",
    "print": "while True: print('y' * 50)",
    "connect": """
resource.setrlimit(resource.RLIMIT_NOFILE, (2000, 2000))
held = collections.deque(maxlen=1500)
for number in itertools.count():
 with suppress(OSError):
  held.append(socket.create_connection((['api.test', f'{number}.test'][number % 2], 80)))
  held[-1].send(b'GET / HTTP/1.1\\r\\nHost: api.test\\r\\n\\r\\n')""",
}
PRELUDE = """import collections, itertools, os, resource, signal, socket
from contextlib import suppress
signal.signal(signal.SIGINT, signal.SIG_DFL)
open('kept', 'w').close()
"""
DEAF = "for number in 1, 2, 15: signal.signal(number, signal.SIG_IGN)\n"


@pytest.fixture
def flags(anyone, authority, serve_raw):
    """The state is on a small disk of its own, and the server never answers."""
    anyone.cap.hold_to_one_processor()
    mount("tmpfs", anyone.mkdir(anyone.state), "tmpfs",
          options=f"size=1g,mode=0700,uid={anyone.uid},gid={anyone.uid}")
    policy = anyone.policy(network(authority, api_test_80=serve_raw(read_to_end).port))
    return ["--name", "box", "--quiet", "--approvals", "deny", *policy, "--allow", "api.test"]


def let_it_rage(user, workload):
    wait_until(lambda: list(user.state.glob("sandboxes/*/upper/kept")), "the workload")
    if workload == "fork":
        wait_until(lambda: len(user.cap.named("python3")) >= PROCESSES - 1, "the limit")
    if workload == "connect":
        wait_until(lambda: user.cap.named("redoubt-gateway"), "the gateway")
    time.sleep(size(0.2, 2))
    processes = user.cap.processes()
    assert 0 < list(processes.values()).count("python3") <= PROCESSES
    for pid, name in processes.items():
        if name.startswith("redoubt"):
            assert descriptors(pid) < 2200, name
            assert private_memory(pid) < 128 << 20 or is_sanitized(user), name


def assert_over_and_kept(user):
    wait_until(lambda: not [name for name in user.cap.processes().values()
                            if name.startswith(("redoubt", "python"))], "its processes to end")
    assert user.cap.inner_cgroups() == set()
    assert "kept" in user.changes("box") and len(user.journal("sandbox.end", "box")) == 1
    user.redoubt("log", "box", "--verify")


def by_whom(*short):
    """The short form has each workload once, by one of the two users."""
    return [case for workload, usual in zip(ENDLESS, short) for who in ("user", "root")
            for case in ([(who, workload)] if who == usual else only_in_full(who, workload))]


@pytest.mark.parametrize("anyone, workload", by_whom("user", "root", "user", "user", "root"),
                         indirect=["anyone"])
def test_ctrl_c_ends_it(anyone, flags, workload, note):
    terminal = Terminal(anyone)
    anyone.write("endless.py", PRELUDE + ENDLESS[workload])
    terminal.start("exec python3 endless.py", *flags, *LIMITS)
    let_it_rage(anyone, workload)
    pressed = time.monotonic()
    terminal.press("C-c")
    terminal.expect(r"host 2 130>")
    note(f"Ctrl-C took {time.monotonic() - pressed:.1f} s")
    assert_over_and_kept(anyone)
    terminal.close()


@pytest.mark.parametrize("anyone, workload", by_whom("root", "user", "root", "root", "user"),
                         indirect=["anyone"])
@pytest.mark.parametrize("how", ["run", *only_in_full("run, deaf"), *only_in_full("exec"),
                                 *only_in_full("exec, deaf")])
def test_stop_ends_it(anyone, flags, workload, how, note):
    source = PRELUDE + (DEAF if "deaf" in how else "") + ENDLESS[workload]
    if "exec" in how:
        Box.create(anyone, *(flag for flag in flags if flag != "--quiet"), *LIMITS)
    start = ["exec", "box"] if "exec" in how else ["run", *flags, *LIMITS]
    with open(os.devnull, "w") as nowhere:
        process = anyone.spawn(anyone.program, *start, "python3", "-c", source, stdout=nowhere)
    let_it_rage(anyone, workload)
    asked = time.monotonic()
    anyone.redoubt("stop", "box")
    note(f"stop took {time.monotonic() - asked:.1f} s")
    assert process.wait(60) in (137, 143), process.stderr.read()
    assert_over_and_kept(anyone)


GREEDY = {
    "memory": "held = []\nwhile True: held.append(b'x' * (1 << 20))",
    "disk": "for n in itertools.count(): open(f'file{n}', 'wb').write(bytes(1 << 20))",
    "journal": "while True: os.spawnl(os.P_WAIT, '/bin/true', 'true', 'x' * 99999, 'x' * 99999)",
}


@pytest.mark.parametrize("anyone, limit", [
    ("user", "memory"), ("user", "disk"), ("user", "journal"),
    *(case for limit in GREEDY for case in only_in_full("root", limit))], indirect=["anyone"])
def test_one_that_only_ever_takes_more_is_ended_by_its_limit(anyone, flags, limit):
    amount = "1MiB" if limit == "journal" else "64MiB"
    result = anyone.python(PRELUDE + GREEDY[limit], *flags, f"--{limit}", amount, status=None)
    assert result.returncode in (125, 137) and f"raise --{limit}" in result.stderr
    assert_over_and_kept(anyone)


def unread_bytes(descriptor):
    return struct.unpack("i", fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))[0]


@contextlib.contextmanager
def stalled_reader(kind):
    """Gives the two ends of a pipe or a terminal."""
    ends = os.pipe() if kind == "pipe" else pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


STALLS = [("run", "pipe", "stop"), ("run", "terminal", "stop"), ("exec", "pipe", "SIGINT"),
          ("run", "pipe", "timeout")]
STALLS += [case for command in ("run", "exec") for kind in ("pipe", "terminal")
           for how in ("stop", "SIGINT", "SIGTERM", "timeout") if (command, kind, how) not in STALLS
           for case in only_in_full(command, kind, how)]


@pytest.mark.parametrize("command, kind, how", STALLS)
def test_one_whose_output_nobody_reads_can_still_be_ended(user, command, kind, how):
    timeout = ["--timeout", "500ms"] if how == "timeout" else []
    if command == "exec":
        Box.create(user, "--name", "box")
    start = ["run", "--name", "box"] if command == "run" else ["exec", "box"]
    with stalled_reader(kind) as (reading, writing):
        process = user.spawn(user.program, *start, *timeout, "yes", stdout=writing, stderr=writing)
        if not timeout:
            wait_until(lambda: unread_bytes(reading) > 4000 and any(
                status_of(pid)["State"][0] == "S" for pid in user.cap.named("yes")), "a stall")
        if how == "stop":
            user.redoubt("stop", "box", timeout=60)
        elif not timeout:
            process.send_signal(getattr(signal, how))
        assert process.wait(60) in (124, 130, 137, 143, -signal.SIGINT)
    assert user.cap.named("yes") == []


@pytest.mark.parametrize("then", ["read", "interrupted"])
def test_the_last_output_waits_for_a_slow_reader_and_blocks_nothing_else(user, then):
    run = user.spawn(user.program, "run", "--name", "box", "--quiet", "sh", "-c",
                     "touch kept; head -c 100000 /dev/zero")
    wait_until(lambda: unread_bytes(run.stdout) and all(
        name.startswith("redoubt") for name in user.cap.processes().values()), "its end")
    assert list(user.changes("box")) == ["kept"]
    if then == "read":
        time.sleep(1.5)
        assert (run.stdout.read(), run.wait(60)) == ("\0" * 100000, 0)
    else:
        # One that comes before redoubt has heard of the end is for the command.
        for _ in range(3):
            run.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                run.wait(20)
        assert run.returncode == 125 and re.search("output was dropped", run.stderr.read())


def test_a_notice_that_nobody_reads_blocks_no_limit(user):
    with stalled_reader("pipe") as (reading, writing):
        run = user.spawn(user.program, "run", "--name", "box", "sh", "-c",
                         "getent hosts a.test; exec yes", stdout=writing, stderr=writing)
        wait_until(lambda: unread_bytes(reading) > 60000, "a stall")
        os.kill(*user.cap.named("redoubt-gateway"), signal.SIGKILL)
        wait_until(lambda: user.journal("gateway.failure", "box"), "the record")
        run.terminate()
        assert run.wait(60) == 143
