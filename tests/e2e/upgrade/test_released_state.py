"""The state that release 0.1 itself wrote opens whole. write_state.py says what is in it."""

import json

import pytest

from harness.api import Client, Server
from harness.images import listed_images, root_of, run_in
from harness.root import give_range
from harness.projects import git, snapshot, subjects
from harness.released import ARCHIVE, BUSYBOX, HOME, PRINTED, unpack, user_at_fixed_path

FILE, FOLDER = "-rw-r--r--", ("drwxr-xr-x", None)
BEFORE = {"folder": FOLDER} | dict.fromkeys(
    ["committed", "edited", "deleted", "script", "both", "folder/old"], (FILE, b"one\n"))
AFTER = {"committed": (FILE, b"two\n"), "edited": (FILE, b"two\n"), "both": (FILE, b"one\n"),
         "script": ("-rwxr-xr-x", b"one\n"), "link": ("lrwxrwxrwx", "edited"),
         "binary": (FILE, b"\0\xff"), "folder": FOLDER, "folder/new": (FILE, b"new\n")}


@pytest.fixture
def user(top, program):
    archive = ARCHIVE.read_bytes()
    made = user_at_fixed_path(top, program)
    unpack(archive)
    yield made
    made.end_processes()


def printed(what):
    return json.loads(PRINTED.read_text())[what]


def assert_says_the_same(now, then):
    """Objects may have gained keys."""
    assert len(now) == len(then) > 0
    assert [{key: new[key] for key in old} for new, old in zip(now, then)] == then


def test_its_sandboxes_are_listed(user):
    assert_says_the_same(json.loads(user.redoubt("list", "--json").stdout), printed("list"))


@pytest.mark.parametrize("name", ["overlay", "copy"])
def test_a_kept_sandbox_is_reviewed_resumed_and_applied(user, name):
    user.project = HOME / name
    assert_says_the_same(list(user.changes().values()), printed("diff")[name])

    flags = ["--name", name, *user.policy(f'version = 1\n[workspace]\nmode = "{name}"\n')]
    seen = user.sh("cat ~/note both; ls folder; git log --format=%s; test ! -e deleted; "
                   "! grep -s canary .env", *flags)
    assert seen.stdout.split() == ["note", "theirs", "new", "second", "first"]

    user.redoubt("apply", status=1)
    assert subjects(user) == ["second", "first"]
    git(user, "fsck", "--strict")
    assert snapshot(user.project) == AFTER | {
        "both": (FILE, b"mine\n"), "late": (FILE, b"late\n"),
        ".env": (FILE, b"API_KEY=made-up-canary\n")}
    user.redoubt("apply", "--overwrite", "both", "--trust", ".envrc")
    assert [user.read("both"), user.read(".envrc")] == ["theirs\n", "echo held\n"]
    user.redoubt("log", "--verify")


def test_its_last_apply_is_undone_and_applied_again(user):
    user.project = HOME / "applied"
    assert snapshot(user.project) == AFTER
    user.redoubt("apply", "applied", "--undo")
    assert snapshot(user.project) == BEFORE | {"edited": (FILE, b"uncommitted\n")}
    assert subjects(user) == ["first"] and git(user, "status", "-s") == "M edited"
    user.redoubt("apply", "applied")
    assert snapshot(user.project) == AFTER and subjects(user) == ["second", "first"]


def test_its_journals_are_read_and_verify(user):
    assert "deny" in [record.get("verdict") for record in printed("log")["refused"]]
    for name, records in printed("log").items():
        assert user.journal(name=name) == records
        user.redoubt("log", name, "--verify")
    for journal in (user.state / "journals").glob("*.jsonl"):
        journal.write_text(journal.read_text().replace("refused.test", "allowed.test"))
    user.redoubt("log", "refused", "--verify", status=1)


def test_its_image_runs_and_so_does_the_sandbox_kept_over_it(user):
    assert_says_the_same(listed_images(user), printed("images"))
    flags = ["--no-workspace", "--read", BUSYBOX]
    assert run_in(user, "cat /etc/motd /etc/deleted; echo $FROM_IMAGE", "--rm", *flags) == \
        "hello\nyes\n"
    assert run_in(user, "cat /etc/motd /etc/added file; test ! -e /etc/deleted", "--name", "imaged",
                  *flags) == "hello\nadded\nscratch\n"
    assert snapshot(root_of(user))["etc/private"] == ("-rw-------", b"mode\n")


def test_its_image_needs_a_new_import_only_for_root(user):
    give_range(user)
    flags = ["--no-workspace", "--read", BUSYBOX]
    refused = user.redoubt("run", "--root", "--image", "box", *flags, "true", status=125).stderr
    assert "redoubt image pull box" in refused

    # Its kept sandbox can be saved, and that image sent on, once it has run again.
    assert "run it once more" in user.redoubt("snapshot", "imaged", "saved", status=1).stderr
    run_in(user, "true", "--name", "imaged", *flags)
    user.redoubt("snapshot", "imaged", "saved")
    for name in ("box", "saved"):
        assert "all will be root's" in user.redoubt("image", "export", name, "out.tar").stderr
        user.redoubt("image", "import", "out.tar", name + ":again")
    assert run_in(user, "cat /etc/motd /etc/added file", "--root", *flags,
                  image="saved:again") == "hello\nadded\nscratch\n"


def test_its_tokens_keep_their_rights_and_their_sandboxes(user):
    server, tokens = Server(user), printed("tokens")
    seen = {name: Client(server.url, token).ids() for name, token in tokens.items()}
    assert seen["ci"] == [printed("owned")] and seen["default"] == []
    assert sorted(seen["approver"]) == sorted(one["id"] for one in printed("list"))
    assert server.approver.token == tokens["approver"]
    user.redoubt("serve", "--revoke", "ci")
    assert Client(server.url, tokens["ci"]).send("GET", "/v1/sandboxes")[1].status == 401


def test_a_policy_that_it_trusted_is_trusted_until_it_changes(user):
    def verdict():
        explained = user.redoubt("explain", "--json", "GET", "https://api.test/", status=None)
        return json.loads(explained.stdout)["verdict"]

    user.project = HOME / "trusted"
    assert verdict() == "allow"
    user.write("issue", "#!/bin/sh\necho another-key\n", 0o755)
    assert verdict() == "ask"
