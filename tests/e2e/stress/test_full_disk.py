"""A disk that fills at any point of a command damages nothing, loses nothing and opens no gate."""

import os
import re

import pytest

from harness.live import Box, end_supervisors
from harness.namespaces import mount
from harness.projects import make_repository, snapshot
from harness.servers import routes_to
from harness.stress import leftovers, only_in_full, prune_an_hour_later, size

EDITS = "echo two >a; git commit -qam two; rm b; mkdir new; seq 9999 >new/file; echo home >~/file"
STILL_THERE = "test ! -e b; git log -1 --format=%s; cat a ~/file; seq 9999 | cmp - new/file"


class SmallDisk:
    """It holds the project and the state, as one disk does on most machines."""

    def __init__(self, user):
        self.place = user.home
        mount("tmpfs", self.place, "tmpfs",
              options=f"size=16m,nr_inodes=2000,mode=0755,uid={user.uid},gid={user.uid}")
        user.mkdir(user.project)

    def fill(self, what, leaving):
        filler = self.place / "filler"
        filler.mkdir(exist_ok=True)
        room = os.statvfs(self.place)
        if what == "blocks":
            (filler / "blocks").write_bytes(bytes((room.f_bavail - leaving) * room.f_bsize))
        for number in range(room.f_ffree - leaving if what == "inodes" else 0):
            (filler / str(number)).touch()

    def free(self):
        for file in (self.place / "filler").iterdir():
            file.unlink()


@pytest.fixture
def disk(user):
    return SmallDisk(user)


COMMANDS = ["run --name box -- true", "apply box", "fork box forked",
            *(case for command in ("sync box", "diff box", "prune", "create --name box", "list",
                                   "run --rm -- true") for case in only_in_full(command))]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_finds_the_disk_nearly_full(user, disk, command, chance, note):
    amounts = [(what, leaving) for what in ("blocks", "inodes") for leaving in range(1, 20)]
    refusals = 0
    for what, leaving in [("blocks", 0), ("inodes", 0), *chance.sample(amounts, size(1, 22))]:
        user.host_sh("redoubt prune --all; rm -rf .git ./*")
        make_repository(user)
        user.sh(EDITS, "--name", "box")
        user.write("mine", "mine\n")
        disk.fill(what, leaving)
        result = user.redoubt(*command.split(), status=None)
        disk.free()
        end_supervisors(user)
        case = (what, leaving, result.stderr)
        refusals += result.returncode != 0
        assert result.returncode in (0, 1, 125, 137), case
        assert result.returncode == 0 or re.search("space|disk", result.stderr), case
        assert user.read("a") in ("one\n", "two\n") and user.read("mine") == "mine\n", case

        user.redoubt("apply", "box")
        assert user.host_sh("git status -s; git fsck --no-dangling").stdout == \
            " D b\n?? mine\n?? new/\n", case
        assert user.sh(STILL_THERE, "--name", "box").stdout == "two\ntwo\nhome\n", case
        user.redoubt("log", "box", "--verify")
    prune_an_hour_later(user)
    assert leftovers(user) == []
    assert refusals > 0 or command in ("diff box", "prune", "list")
    note(f"{refusals} refusals")


def test_a_first_run_finds_the_disk_nearly_full(user, disk, chance):
    amounts = [(what, leaving) for what in ("blocks", "inodes") for leaving in range(30)]
    for what, leaving in chance.sample(amounts, size(3, 60)):
        disk.fill(what, leaving)
        result = user.sh("true", status=None)
        disk.free()
        assert result.returncode == 0 or re.search("space|disk", result.stderr), result.stderr
        user.sh("true")
        user.redoubt("log", "--verify")
        user.host("rm", "-rf", user.state)


@pytest.mark.parametrize("command", ["discard box", "prune --all", "stop box"])
def test_what_makes_room_needs_none(user, disk, command):
    Box.create(user, "--name", "box").sh("seq 99999 >file")
    if command != "stop box":
        user.redoubt("stop", "box")
    disk.fill("inodes", 0)
    user.redoubt(*command.split())
    user.cap.await_empty()
    assert (leftovers(user, command == "prune --all") == []) == (command != "stop box")


def test_the_disk_fills_under_a_running_agent(user, disk, serve, chance):
    api = serve()
    make_repository(user)
    before = snapshot(user.project)
    flags = ["--name", "box", *user.policy(routes_to(api)), "--allow", "api.test"]
    for number in range(size(1, 20)):
        run = user.start(f"""echo ready; for step in $(seq 9999); do
            echo $step >{number}-$step; echo {number}-$step
            curl -so /dev/null https://api.test/$step; done""", *flags)
        kept = [run.stdout.readline().strip() for _ in range(chance.randint(2, 6))]
        with open(disk.place / "flood", "wb", buffering=0) as flood:
            with pytest.raises(OSError, match="No space"):
                while True:
                    flood.write(bytes(1 << 20))
            assert run.wait(120) != 0
        (disk.place / "flood").unlink()
        kept += run.stdout.read().split()
        assert re.search("space|disk", run.stderr.read())
        assert snapshot(user.project) == before
        assert user.sh("cat " + " ".join(kept), "--name", "box").stdout.split() == \
            [name.split("-")[1] for name in kept]
        assert len(user.journal("net.request", "box")) >= len(api.requests) > 0
        user.redoubt("log", "box", "--verify")
