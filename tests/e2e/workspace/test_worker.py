"""What a sandbox wrote is parsed by a confined worker, and by no process that has your rights."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness.processes import status_of
from harness.projects import NAMED, apply_paused, git, held, make_repository, subjects

COMMIT = "echo two >a; git commit -qam two"


def test_the_worker_is_confined_and_has_none_of_your_variables(anyone):
    anyone.sh("echo new >a")
    with apply_paused(anyone, "apply", env={"SOME_KEY": "canary-7731"}) as (command, worker):
        for pid, is_confined in ((worker, True), (command.pid, False)):
            own_filters = int(status_of(pid)["Seccomp_filters"])
            assert (own_filters > int(status_of("self")["Seccomp_filters"])) == is_confined
            assert (b"canary-7731" not in Path(f"/proc/{pid}/environ").read_bytes()) == is_confined
        assert status_of(worker)["NoNewPrivs"] == "1"
        cap_sys_admin = 1 << 21
        assert not int(status_of(worker)["CapPrm"], 16) & cap_sys_admin
    assert command.wait() == 0 and anyone.read("a") == "new\n"


@pytest.mark.parametrize("command", [("diff",), ("list",), ("apply",), ("run", *NAMED, "true")])
def test_no_other_process_opens_a_file_that_the_sandbox_wrote(user, command):
    user.write("telltale", "one\n")
    for follows in (True, False):
        user.sh(f"echo {follows} >telltale", *NAMED)
        calls = user.host("strace", *["-f"] * follows, "-e", "trace=openat,openat2", user.program,
                          *command).stderr
        if command[0] == "run":
            # A start copies the project's own file to the mirror.
            user.redoubt("apply")
            user.redoubt("run", *NAMED, "true")
        assert ("telltale" in calls) == follows


def test_a_killed_worker_is_reported_and_nothing_is_lost(user):
    user.sh("echo new >a")
    with apply_paused(user, "apply") as (command, worker):
        os.kill(worker, signal.SIGKILL)
    assert "the workspace worker ended early: killed" in command.communicate()[1]
    assert command.returncode == 1 and not (user.project / "a").exists()
    user.redoubt("apply")
    assert user.read("a") == "new\n"


def test_a_record_that_changes_under_a_worker_is_put_back(user):
    user.sh("echo new >a", *NAMED)
    record, = user.state.glob("sandboxes/*/sandbox.json")
    before = record.read_text()
    with apply_paused(user, "apply") as (command, _):
        record.write_text(json.dumps(json.loads(before) | {"project": str(user.home)}))
    assert "has been put back" in command.communicate()[1]
    assert command.returncode == 1 and record.read_text() == before


@pytest.mark.parametrize("place", [".", "inner"])
def test_a_repository_that_borrows_its_objects_is_reviewed_synced_and_applied(user, place):
    make_repository(user, at=user.home / "reference")
    user.host_sh(f"git clone -q --shared ../reference {place}")
    reference = ("--read", user.home / "reference/.git/objects")
    user.sh(f"cd {place}; echo >unwanted", *NAMED, *reference)
    git(user, "-C", place, "commit", "-q", "--allow-empty", "-m", "yours")
    user.redoubt("discard", "box", "--", f"{place}/unwanted")
    user.sh(f"cd {place}; {COMMIT}", *NAMED, *reference)
    user.redoubt("apply")
    assert subjects(user, cwd=user.project / place)[:2] == ["two", "yours"]
    assert git(user, "-C", place, "status", "-s") == ""


@pytest.mark.parametrize("setting", ["core.hooksPath ~/hooks", "core.editor '~/hooks/edit -w'"])
def test_a_file_that_a_script_outside_the_project_runs_is_held(user, setting):
    make_repository(user, {"check.sh": "", "other.sh": ""})
    script = "#!/bin/sh\n! grep -r 'PRIVATE KEY-----' .\n./check.sh\n"
    user.write(user.home / "scripts/real", script, mode=0o755)
    user.mkdir(user.home / "hooks")
    user.host_sh("cd ~/hooks; for n in pre-commit edit; do ln -s ../scripts/real $n; done")
    user.sh("echo true | tee check.sh other.sh")
    assert held(user) == set()
    user.host_sh(f"git config --global {setting}")
    assert held(user) == {"check.sh"}


def test_a_key_that_a_git_setting_names_is_not_given_to_the_worker(user):
    make_repository(user)
    user.write(user.home / "bin/connect", "#!/bin/sh\n# canary-script\n")
    user.write(user.home / "deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\ncanary-key\n")
    git(user, "config", "core.sshCommand", "~/bin/connect -i ~/deploy")
    user.sh("echo two >a")
    sent = user.host("strace", "-s", "500", "-e", "trace=sendmsg", user.program, "diff").stderr
    assert "canary-script" in sent and "canary-key" not in sent
