"""Limits on a desktop or server: cgroup v2, by way of the user's own systemd."""

import os
import subprocess
from pathlib import Path

import pytest

from harness.namespaces import MS_BIND, MS_REC, mount
from harness.processes import init_of
from harness.user import UNPRIVILEGED, wait_until

pytestmark = pytest.mark.skipif("REDOUBT_DISPOSABLE_MACHINE" not in os.environ,
                                reason="it adds an account and uses systemd: run ./dev guest")

LIMITS = ["--memory", "96MiB", "--pids", "30", "--cpus", "0.5"]


@pytest.fixture(scope="module")
def real_run(shared):
    """The machine's own /run, once the user's systemd has started."""
    subprocess.run(["useradd", "--uid", str(UNPRIVILEGED), "tester"], check=True)
    subprocess.run(["systemctl", "start", f"user@{UNPRIVILEGED}.service"], check=True)
    (shared / "run").mkdir()
    mount("/run", shared / "run", flags=MS_BIND | MS_REC)
    yield shared / "run"
    subprocess.run(["mount", "--make-rprivate", shared / "run"], check=True)
    subprocess.run(["umount", "--lazy", shared / "run"], check=True)


@pytest.fixture
def session(real_run, anyone):
    """A user, or root, in a cgroup that other processes share, as in a terminal."""
    mount(real_run, "/run", flags=MS_BIND | MS_REC)
    anyone.env["XDG_RUNTIME_DIR"] = f"/run/user/{anyone.uid}"
    terminal = Path(f"/sys/fs/cgroup/user.slice/user-{UNPRIVILEGED}.slice/terminal")
    terminal.mkdir(exist_ok=True)
    (terminal / "cgroup.procs").write_text("0")
    yield anyone
    Path("/sys/fs/cgroup/cgroup.procs").write_text("0")


def mechanisms(user):
    return {limit["by"] for limit in user.journal("sandbox.start")[0]["limits"].values()}


def test_a_scope_enforces_the_limits_and_ends_with_the_run(session):
    process = session.start("echo ready; read line", *LIMITS)
    scope = Path("/sys/fs/cgroup" + Path(f"/proc/{init_of(process)}/cgroup").read_text()[3:-1])
    assert mechanisms(session) == {"systemd"}
    assert [(scope / name).read_text() for name in ("memory.max", "pids.max", "cpu.max")] == \
        [f"{96 << 20}\n", "31\n", "50000 100000\n"]
    process.communicate("\n")
    wait_until(lambda: not scope.exists(), "the scope to go")


def test_memory_past_the_limit_is_reported(session):
    result = session.python("held = b'x' * (256 << 20)", "--memory", "96MiB", status=137)
    assert "more than its 96 MiB of memory" in result.stderr and "systemd" in mechanisms(session)
    session.python("held = b'x' * (256 << 20)", "--memory", "512MiB")


def test_the_rest_of_a_sandbox_goes_on_when_one_process_is_killed_for_memory(session):
    result = session.sh("python3 -c 'held = b\"x\" * (256 << 20)' || sleep 3; echo still here",
                        "--memory", "96MiB")
    assert result.stdout == "still here\n" and "Killed" in result.stderr


def test_a_delegated_cgroup_is_used_directly(session):
    manager = "--user" if session.uid else "--system"
    session.host("systemd-run", manager, "--scope", "--property=Delegate=yes", session.program,
                 "run", *LIMITS, "true")
    assert mechanisms(session) == {"cgroup2"}
