"""Files: what programs expect of them, diff and apply, and sandboxes that are kept or running."""

import os
import urllib.request

from harness.live import Box

OPERATIONS = r"""
import errno, fcntl, mmap, os, socket, sqlite3, stat
def fails(code, action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        assert error.errno == code, error
    else:
        raise AssertionError(action)
with open("changed", "a") as file:
    file.write("more\n")
os.remove("deleted")
os.rename("directory", "renamed")
os.chmod("script", 0o755)
os.symlink("changed", "link")
open("first", "w").close()
os.link("first", "linked")
os.utime("script", (1, 1_000_000_000))
assert os.stat("script").st_mtime == 1_000_000_000 and os.readlink("link") == "changed"
assert os.path.samefile("first", "linked") and not os.path.samefile("first", "changed")
os.remove("first")
with open("mapped", "w+b") as file:
    file.truncate(8192)
    fcntl.flock(file, fcntl.LOCK_EX)
    with mmap.mmap(file.fileno(), 0) as memory:
        memory[4096:4101] = b"paged"
with open("nameless", "w+") as file:
    os.remove("nameless")
    file.write("still here")
    file.seek(0)
    assert file.read() == "still here" and os.fstat(file.fileno()).st_nlink == 0
fails(errno.EEXIST, os.mkdir, "renamed")
fails(errno.ENOTEMPTY, os.rmdir, "renamed")
fails(errno.ENOENT, os.stat, "directory/inner")
os.close(os.open("closed", os.O_CREAT, 0o444))
fails(errno.EACCES, open, "closed", "w")
os.remove("closed")
os.mkdir("many")
names = {f"{number:0>100}" for number in range(150)}
for name in names:
    os.mkfifo("many/" + name)
assert sorted(os.listdir("many")) == sorted(names)
with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
    server.bind("many/socket")
    server.listen()
    client.connect("many/socket")
database = sqlite3.connect("many/base")
database.executescript("pragma journal_mode=wal; create table t(a); insert into t values (5)")
assert database.execute("select a from t").fetchall() == [(5,)]
"""


def test_changes_show_in_the_diff_and_reach_the_project_by_apply(user, backend):
    for path in ("changed", "deleted", "directory/inner", "script"):
        user.write(path, "old\n")
    user.write(".env", "TOKEN=4eC39HqLyjWDarjtT1zdp7dc\n")
    user.host_sh("git init -q; git config user.name T; git config user.email t@t.test; "
                 "git add changed; git commit -qm first")
    user.sh('python3 -c "$SOURCE"; rm -r many; git commit -qam second; echo x > .envrc; '
            "echo home > ~/note", *backend, "--env", f"SOURCE={OPERATIONS}", "--name", "kept")
    assert user.sh("cat ~/note renamed/inner; echo later > later; test ! -e deleted",
                   *backend.other, "--name", "kept").stdout == "home\nold\n"

    assert user.read("changed") == "old\n"
    changes = user.changes("kept")
    assert {path: entry["change"] for path, entry in changes.items()} == {
        "changed": "modified", "script": "modified", "deleted": "deleted",
        "directory/inner": "deleted", **dict.fromkeys(
            ("renamed/inner", "link", "linked", "mapped", "later", ".envrc"), "added")}
    assert [path for path, entry in changes.items() if entry["held"]] == [".envrc"]
    user.redoubt("apply", "kept", status=1)
    assert set(os.listdir(user.project)) == set(
        ".env .git changed later link linked mapped renamed script".split())
    assert user.read("changed") == "old\nmore\n" and "4eC39" in user.read(".env")
    assert user.read("mapped") == "\0" * 4096 + "paged".ljust(4096, "\0")
    assert os.access(user.project / "script", os.X_OK)
    assert user.host_sh("git log --format=%s").stdout == "second\nfirst\n"


def test_a_long_lived_sandbox_is_reviewed_synced_and_forked_while_it_runs(user, backend):
    user.write("mine", "old\n")
    box = Box.create(user, *backend, "--name", "box", "--publish", "8080:3000")
    stalled = box.start("echo ready; exec yes")
    box.sh("echo first > made; cat mine; test ! -e added; "
           "busybox httpd -p 127.0.0.1:3000; (sleep .3; echo late; : > /tmp/lived) &")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert opener.open("http://127.0.0.1:8080/made", timeout=60).read() == b"first\n"
    assert list(user.changes("box")) == ["made"]
    user.redoubt("apply", "box")
    assert user.read("made") == "first\n"

    box.sh("cat made mine; test ! -e added; until test -e /tmp/lived; do sleep .1; done")
    for path in ("made", "mine", "added"):
        user.write(path, f"my {path}\n")
    user.redoubt("sync", "box")
    assert box.sh("cat made mine added").stdout == "my made\nmy mine\nmy added\n"

    content = os.urandom(1_000_000)
    user.redoubt("cp", user.write(user.home / "sent", content), "box:/tmp/blob")
    user.redoubt("cp", "box:/tmp/blob", user.home / "returned")
    assert (user.home / "returned").read_bytes() == content
    box.sh("sleep 1000", "--timeout", "300ms", status=124)
    assert "cannot enter" in box.sh("true", "--cwd", "/nowhere", status=125).stderr
    stalled.stdout.close()
    assert stalled.wait(60) == 141

    box.sh("echo both > ~/note")
    forked = box.fork("forked")
    assert forked.sh("cat ~/note; echo forked > ~/note").stdout == "both\n"
    assert box.sh("cat ~/note").stdout == "both\n"
    assert user.journal("sandbox.start", "forked")[0]["backend"] == backend.name
    box.stop()
    box.sh("true", status=125)
