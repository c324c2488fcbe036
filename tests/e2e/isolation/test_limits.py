"""Limits, as cgroups hold them for root, and as rlimits and the watchdog do for the others.

Every workload here is bounded, so a limit that does not hold costs a failure and no more.
"""

import os
from pathlib import Path

import pytest

from harness.calls import inside, outside
from harness.namespaces import mount
from harness.processes import descendants, init_of, is_alive

CGROUPS = ("cgroup1", "cgroup2", "systemd")

COUNT_FORKS = """
import signal

def count_forks(most):
    for count in range(most):
        try:
            if os.fork() == 0:
                signal.pause()
        except BlockingIOError:
            return count
    return most
"""

SET_LIMIT = """
from resource import RLIMIT_CORE, RLIMIT_NPROC, getrlimit, setrlimit

def can_set(limit, value):
    try:
        setrlimit(limit, (value, value))
        return True
    except ValueError:
        return False
"""

# Each takes 256 MiB.
HOARDERS = {
    "heap": "held = b'x' * (256 << 20)",
    "many processes": "os.fork(), os.fork(), os.fork(); held = b'x' * (32 << 20)",
    "files in memory": "for path in '/tmp', '/var/tmp', '/dev/shm': open(path + '/x', 'wb')"
                       ".writelines(b'x' * (1 << 20) for _ in range(85))",
    "memfd": "held = open(os.memfd_create('x'), 'wb'); held.writelines([b'x' * (1 << 20)] * 256)",
    "System V": "libc = ctypes.CDLL(None); libc.shmat.restype = ctypes.c_void_p\n"
                "for _ in range(64):\n"
                "    at = ctypes.c_void_p(libc.shmat(libc.shmget(0, 4 << 20, 0o600), None, 0))\n"
                "    ctypes.memset(at, 1, 4 << 20); libc.shmdt(at)",
}


def limits(user):
    return user.journal("sandbox.start")[0]["limits"]


def require_cgroup(root, limit, *flags):
    root.sh("true", *flags, status=None)
    if limits(root)[limit]["by"] not in CGROUPS:
        pytest.skip(f"root has no cgroup for {limit} here")


def test_the_start_record_says_what_enforces_each_limit(user):
    user.sh("true", "--memory", "1GiB", "--pids", "99", "--cpus", "1", "--disk", "2GiB",
            "--timeout", "1h")
    assert limits(user) == {
        "memory": {"value": 1 << 30, "by": "watchdog"}, "pids": {"value": 99, "by": "rlimit"},
        "millicpus": {"value": 1000, "by": "affinity"},
        "disk": {"value": 2 << 30, "by": "watchdog (best effort)"},
        "timeout_ms": {"value": 3_600_000, "by": "timer"}}


def test_a_policy_file_sets_limits_and_a_flag_overrides_it(user):
    user.sh("true", *user.policy('version = 1\n[limits]\npids = 50\ntimeout = "1m"\n'),
            "--pids", "60")
    assert {name: limit["value"] for name, limit in limits(user).items()} == \
        {"pids": 60, "timeout_ms": 60_000}


def test_the_process_limit_is_exact(anyone):
    assert inside(anyone, "count_forks(100)", "--pids", "20", setup=COUNT_FORKS) == 19
    assert inside(anyone, "count_forks(100)", setup=COUNT_FORKS) == 100


def test_the_default_process_limit_stops_a_fork_loop(user):
    loop = "mkfifo never; for count in $(seq 5000); do : < never & echo $count; done"
    result = user.redoubt("run", "--rm", "dash", "-c", loop, status=2)
    assert result.stdout.split()[-1] == "4095" and "Cannot fork" in result.stderr


def test_the_process_limit_cannot_be_raised(user):
    probe, setup = "[can_set(RLIMIT_NPROC, 1000), count_forks(30)]", SET_LIMIT + COUNT_FORKS
    assert inside(user, probe, "--pids", "20", setup=setup) == [False, 19]
    assert inside(user, probe, "--pids", "2000", setup=setup) == [True, 30]


def test_a_sandbox_at_its_process_limit_can_still_be_ended(anyone):
    process = anyone.spawn(anyone.program, "run", "--pids", "64", "python3", "-c", """
import contextlib, os, signal
first = os.getpid()
for _ in range(10):
    with contextlib.suppress(BlockingIOError):
        os.fork()
if os.getpid() == first:
    print("ready", flush=True)
signal.pause()""")
    assert process.stdout.readline() == "ready\n"
    started = descendants(process.pid)
    assert 2 < len(started) <= 65
    process.terminate()
    assert process.wait(60) == 143 and not any(map(is_alive, started))


@pytest.mark.parametrize("hoarder", HOARDERS)
def test_memory_past_the_limit_ends_the_run(anyone, hoarder):
    source = f"import ctypes, os, time\n{HOARDERS[hoarder]}\n"
    # Under a cgroup the kernel kills one process, which may be a child.
    wait = "try: os.wait(); os.kill(os.getpgrp(), 9)\nexcept ChildProcessError: time.sleep(60)"
    result = anyone.python(source + wait, "--memory", "96MiB", status=137)
    assert "more than its 96 MiB of memory" in result.stderr
    assert "memory" in anyone.journal("sandbox.end")[0]["reason"]
    anyone.python(source + "time.sleep(0.3)", "--memory", "512MiB")


def test_memory_that_processes_share_counts_once(user):
    user.python("import os, time; held = b'x' * (64 << 20); os.fork(); os.fork(); time.sleep(0.5)",
                "--memory", "128MiB")


def test_a_memory_limit_too_low_to_start_in_is_refused(root):
    require_cgroup(root, "memory", "--memory", "1GiB")
    grants = [f"--read={root.mkdir(root.home / str(number))}" for number in range(300)]
    result = root.sh("echo ran", "--memory", "1MiB", *grants, status=125)
    assert result.stdout == "" and "raise --memory" in result.stderr


def test_a_cpu_limit_without_a_cgroup_pins_the_sandbox(user):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("there is only one CPU")
    probe = "[len(os.sched_getaffinity(0)), attempt(lambda: os.sched_setaffinity(0, range(999)))]"
    assert inside(user, probe, "--cpus", "1") == [1, "EPERM"]
    assert inside(user, probe) == [len(os.sched_getaffinity(0)), "ok"]


def test_a_limit_that_nothing_can_enforce_is_refused(user):
    result = user.sh("echo ran", "--cpus", "0.5", status=125)
    assert result.stdout == "" and "a fractional CPU limit needs a cgroup" in result.stderr


def test_roots_sandbox_has_cgroups_of_its_own_while_it_runs(root):
    require_cgroup(root, "millicpus", "--cpus", "1")
    process = root.start("echo ready; read line", "--cpus", "0.5", "--pids", "30")
    lines = Path(f"/proc/{init_of(process)}/cgroup").read_text().splitlines()
    directories = {Path(f"/sys/fs/cgroup/{controllers}{path}") for _, controllers, path in
                   (line.split(":") for line in lines) if "redoubt-" in path}
    values = {file.name: file.read_text().split()[0] for directory in directories
              for name in ("cpu.max", "cpu.cfs_quota_us", "pids.max")
              if (file := directory / name).exists()}
    assert sorted(values.values()) == ["31", "50000"]
    process.communicate("\n")
    assert not any(directory.exists() for directory in directories)


@pytest.mark.parametrize("place", [".", "~"])
def test_writing_past_the_disk_limit_ends_the_run(anyone, place):
    script = f"for name in $(seq 32); do head -c 1M /dev/zero > {place}/$name; done; sleep "
    result = anyone.sh(script + "60", "--rm", "--disk", "16MiB", status=137)
    assert "more than its 16 MiB of disk" in result.stderr
    anyone.sh(script + "0.3", "--rm", "--disk", "64MiB")


def test_a_directory_that_cannot_be_listed_does_not_hide_its_size(user):
    user.sh("mkdir -m 300 closed; for name in $(seq 32); do head -c 1M /dev/zero > closed/$name; "
            "done; sleep 60", "--rm", "--disk", "16MiB", status=137)


@pytest.mark.parametrize("place", [".", "~"])
def test_directories_named_like_an_overlays_count_towards_the_disk_limit(user, place):
    user.sh(f"cd {place}; mkdir upper work; for name in $(seq 32); do "
            "head -c 1M /dev/zero > work/$name; done; sleep 20", "--rm", "--disk", "16MiB",
            status=137)


def test_files_that_are_deleted_but_open_count_towards_the_disk_limit(user):
    user.python("""
        import tempfile, time
        held = [tempfile.TemporaryFile(dir=".", buffering=0) for _ in range(32)]
        for file in held:
            file.write(b"x" * (1 << 20))
        time.sleep(20)
    """, "--rm", "--disk", "16MiB", status=137)


def test_no_single_file_can_pass_the_disk_limit(user):
    assert user.sh("! fallocate -l 64M large; stat -c %s large", "--disk", "16MiB").stdout == "0\n"


def test_what_a_kept_sandbox_already_has_does_not_count(user):
    user.sh("head -c 32M /dev/zero > large", "--name", "kept")
    user.sh("echo more > small; sleep 0.3", "--name", "kept", "--disk", "16MiB")


def test_a_sandbox_is_ended_before_it_fills_the_disk(user, top):
    state = user.mkdir(top / "state")
    mount("tmpfs", state, "tmpfs", options=f"uid={user.uid},size=64m")
    small_disk = {"REDOUBT_HOME": str(state)}
    user.sh("head -c 8M /dev/zero > file; sleep 0.3", "--rm", env=small_disk)
    result = user.sh("head -c 48M /dev/zero > file; sleep 60", env=small_disk, status=137)
    assert "is left on the disk" in result.stderr


def test_a_command_that_runs_too_long_is_asked_to_end(user):
    result = user.sh("trap 'echo saved > result; exit' TERM; sleep 600 & wait", "--timeout", "2s",
                     status=124)
    assert "raise --timeout" in result.stderr and list(user.changes()) == ["result"]
    assert user.journal("sandbox.end")[0]["exit"] == 124
    user.sh("exit 3", "--timeout", "10m", status=3)


@pytest.mark.parametrize("script", ["trap '' TERM; sleep 600", "kill -STOP $$", "yes"])
def test_no_command_outlasts_its_time(user, script):
    with open(os.devnull, "w") as nowhere:
        user.sh(script, "--timeout", "300ms", status=124, stdout=nowhere)


def test_a_crash_leaves_no_core_dump(user):
    """The control does not crash: this machine's core_pattern may name a program of its own."""
    probe = "[getrlimit(RLIMIT_CORE), can_set(RLIMIT_CORE, 1 << 20)]"
    assert inside(user, probe, setup=SET_LIMIT) == [[0, 0], False]
    assert outside(user, probe, setup=SET_LIMIT)[1] is True
