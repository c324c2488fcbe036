"""After a kill or a full disk, every file is whole, and applying again finishes the job."""

import itertools
import os
import signal

import pytest

from harness.namespaces import mount
from harness.projects import git, make_repository, snapshot, with_fault
from harness.user import wait_until

SETUP = "mkdir tree again; echo one | tee a gone file tree/leaf again/x"
EDITS = """echo two >a; rm gone; rm -r tree; echo >tree; rm file; mkdir file; ln -s ../a file/link
           mkdir -m 775 new; echo >new/b; chmod u-w new
           rm -r again; mkdir again; echo two | tee again/x again/y"""


def assert_whole(user, before, after):
    now = contents(user.project)
    # A path is absent for a moment only where a directory and a file change places.
    for path in before.keys() & after.keys():
        assert path in now or before[path][0][0] != after[path][0][0], path
    for path, (kind, content) in now.items():
        if not kind.startswith("d") and ".redoubt-apply-" not in path:
            assert (kind, content) in (before.get(path), after.get(path)), path


def contents(top):
    """A kill may leave a read-only directory writable."""
    return {path: (kind.replace("dr-", "drw"), content)
            for path, (kind, content) in snapshot(top).items()}


def outcome_of(user, script):
    twin = user.home / "twin"
    user.host("cp", "-a", user.project, twin)
    user.host_sh(script, cwd=twin)
    return contents(twin)


@pytest.mark.parametrize("call, fault", [
    ("renameat2", "signal=KILL"), ("renameat", "signal=KILL"), ("unlinkat", "signal=KILL"),
    ("chmod", "signal=KILL"), ("write", "signal=KILL"), ("write", "error=ENOSPC"),
    ("mkdirat", "error=ENOSPC")])
def test_an_apply_cut_short_at_any_call_is_finished_by_the_next_and_undone_as_one(
        user, call, fault):
    if os.uname().machine != "x86_64" and call in ("chmod", "renameat"):
        pytest.skip(f"this processor has no {call} call")
    user.host_sh(SETUP)
    before, after = contents(user.project), outcome_of(user, EDITS)
    user.sh(EDITS, "--name", "box")
    for nth in itertools.count(1):
        status = with_fault(user, call, fault, nth, "apply")
        assert_whole(user, before, after)
        assert status != 0 or contents(user.project) == after
        user.redoubt("apply")
        assert contents(user.project) == after, nth
        user.redoubt("apply", "--undo")
        assert contents(user.project) == before, nth
        if status is None:
            break
    assert nth > 2


def test_a_file_that_cannot_be_written_is_named_and_stays_in_the_sandbox(user):
    user.write("a", "one\n")
    user.sh("echo two | tee a b")
    assert with_fault(user, "linkat", "error=EIO", 1, "apply") == 1
    assert (user.read("a"), user.read("b"), list(user.changes())) == ("one\n", "two\n", ["a"])


@pytest.mark.parametrize("call", ["renameat2", "unlinkat", "copy_file_range"])
def test_an_undo_that_is_killed_is_finished_by_the_next(user, call):
    user.host_sh(SETUP)
    before, after = contents(user.project), outcome_of(user, EDITS)
    user.sh(EDITS, "--name", "box")
    for nth in itertools.count(1):
        user.redoubt("apply")
        assert contents(user.project) == after, nth
        if with_fault(user, call, "signal=KILL", nth, "apply", "--undo") is None:
            break
        assert_whole(user, before, after)
        user.redoubt("apply", "--undo", status=None)
        assert contents(user.project) == before, nth
    assert nth > 2


@pytest.mark.extended
def test_an_apply_killed_among_gits_steps_is_finished_by_the_next(user):
    make_repository(user)
    user.sh("echo 2 >a; git commit -qam two; git checkout -qb topic; echo 3 >a; git commit -qam 3",
            "--name", "box")
    user.redoubt("apply")
    wanted = git(user, "show-ref", "--head", "--heads")
    for nth in itertools.count(1):
        user.redoubt("apply", "--undo")
        # Each step is written to the log just before it is taken.
        status = with_fault(user, "write", "signal=KILL", nth, "apply")
        user.redoubt("apply")
        assert git(user, "show-ref", "--head", "--heads") == wanted
        assert git(user, "status", "-sb") == "## topic"
        if status is None:
            break
    git(user, "fsck", "--strict")


def test_git_is_not_killed_with_its_lock_held(user):
    make_repository(user)
    user.sh("echo two >a; git commit -qam two")
    lock = user.project / ".git/index.lock"
    user.write(user.home / "bin/git", f"""#!/bin/bash
        [[ "$*" = *read-tree* && "$*" != *dry-run* ]] || exec /usr/bin/git "$@"
        exec /usr/bin/python3 -c 'import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
open("{lock}", "x").close()
open("{user.home}/locked", "x").close()
signal.sigtimedwait([signal.SIGTERM], 100) and os.remove("{lock}")'
        """, mode=0o755)
    apply = user.spawn(user.program, "apply", env={"PATH": f"{user.home}/bin:/usr/bin:/bin"})
    wait_until((user.home / "locked").exists, "the lock")
    os.killpg(apply.pid, signal.SIGKILL)
    wait_until(lambda: not lock.exists(), "the lock to go")
    user.redoubt("apply")
    assert git(user, "status", "-s") == "" and git(user, "log", "-1", "--format=%s") == "two"


@pytest.mark.parametrize("full", ["project", "state"])
def test_a_full_disk_leaves_files_whole_and_the_next_apply_finishes(user, full):
    disk = user.project if full == "project" else user.mkdir(user.state)
    mount("tmpfs", disk, "tmpfs", options=f"size=12m,mode=0700,uid={user.uid},gid={user.uid}")
    user.host_sh("for n in 1 2 3 4; do yes old | head -c 100k >$n; done")
    script = "for n in 1 2 3 4; do yes new | head -c 200k >$n; done"
    before, after = contents(user.project), outcome_of(user, script)
    user.sh(script)
    room = os.statvfs(disk)
    filler = disk / "filler"
    filler.write_bytes(bytes(room.f_bavail * room.f_bsize - 350 * 1024))
    assert "free some space" in user.redoubt("apply", status=1).stderr
    filler.unlink()
    assert_whole(user, before, after)
    assert contents(user.project) not in (before, after)
    user.redoubt("apply")
    assert contents(user.project) == after
    user.redoubt("apply", "--undo")
    assert contents(user.project) == before
