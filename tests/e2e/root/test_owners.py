"""Files and processes of a --root sandbox may belong to any of its users."""

import stat

from harness.images import run_in, with_libraries
from harness.kept_home import LIST, POLICY, PRELUDE
from harness.live import Box
from harness.projects import make_repository, subjects
from harness.root import add_small_system, give_range
from harness.user import wait_until

PRIVATE = """mkdir -p {0}/inner; echo secret >{0}/inner/file; chown -R db:db {0}
chmod 4700 {0}/inner/file; chmod 700 {0} {0}/inner\n"""


def sh(box, script, **options):
    return box.exec("sh", "-euc", script, **options).stdout


def test_review_apply_and_discard_take_files_of_any_owner(either):
    either.write("old", "one\n")
    run_in(either, "".join(map(PRIVATE.format, ("data", "/srv", "~/work")))
           + "echo two >>old; chown db old . ~", "--root", "--name", "a")
    assert {"data/inner/file", "old"} <= set(either.changes("a"))
    reviewed = either.redoubt("diff", "a")
    assert "+secret" in reviewed.stdout and "~/work" in reviewed.stdout + reviewed.stderr
    assert run_in(either, "stat -c %U:%a data/inner/file /srv/inner/file ~/work/inner/file",
                  "--name", "a", image=None).split() == 3 * ["db:4700"]

    either.redoubt("apply", "a", status=None)
    assert either.read("old") == "one\ntwo\n" and either.read("data/inner/file") == "secret\n"
    for path in either.project.rglob("*"):
        found = path.stat()
        assert (found.st_uid, found.st_gid) == (either.uid, either.uid), path
        assert not found.st_mode & (stat.S_ISUID | stat.S_ISGID)
    assert run_in(either, "cat data/inner/file", "--name", "a", image=None) == "secret\n"
    either.redoubt("discard", "a")
    run_in(either, PRIVATE.format("/srv"), "--root", "--rm")
    run_in(either, PRIVATE.format("more"), "--root", "--name", "b")
    either.redoubt("prune", "--all")
    assert not list(either.state.glob("sandboxes/*"))


def test_sync_cp_fork_and_signals_reach_other_users(either):
    either.write("src/a", "one\n")
    either.write("lib/b")
    box = Box.create(either, "--image", "box", "--root", "--name", "a")
    sh(box, PRIVATE.format("/srv") + "chown -R db src lib; chmod 700 lib")
    either.write("src/new", "from the host\n")
    either.redoubt("sync", "a")
    assert sh(box, "cat src/new") == "from the host\n"

    either.redoubt("cp", "a:/srv/inner/file", either.home / "out")
    out = either.home / "out"
    assert out.read_text() == "secret\n" and not out.stat().st_mode & stat.S_ISUID
    either.redoubt("cp", out, "a:/srv/inner/back")

    sleeper = either.spawn(either.program, "exec", "a", "--", "su", "db", "-c",
                           "echo ready >/dev/stdout; exec sleep 600")
    assert sleeper.stdout.readline() == "ready\n"
    assert "src/a" not in either.changes("a")
    fork = box.fork("b")
    assert sh(fork, "id -u; cat /srv/inner/back; stat -c %U:%a /srv/inner/file /srv").split() == [
        "0", "secret", "db:4700", "db:700"]
    sleeper.terminate()
    sleeper.wait(60)
    wait_until(lambda: "sleep" not in sh(box, "cat /proc/[0-9]*/comm || true").split())
    for one in (box, fork):
        one.stop()
        either.redoubt("discard", one.name)
    assert not list(either.state.glob("sandboxes/*"))


def test_frozen_copies_keep_their_owners_through_every_generation(either):
    box = Box.create(either, "--image", "box", "--root", "--no-workspace")
    sh(box, "".join(map(PRIVATE.format, ("data", "/srv", "~/work"))) + "touch own; chown db .")
    look = "stat -c %n:%U:%G:%a own data/inner/file /srv/inner/* ~/work/inner/file"
    for generation in range(4):
        sh(box, f"touch {generation} /srv/inner/{generation}; chown dev:db /srv/inner/{generation}")
        seen = sh(box, look)
        box = box.fork()
        assert sh(box, look) == seen
    assert len(list(either.state.glob("frozen.v1/*/srv/inner/file"))) == 1
    assert "+secret" in either.redoubt("diff", box.name, "--dir", "/srv").stdout
    for sandbox in list(either.state.glob("sandboxes/*")):
        either.redoubt("stop", sandbox.name)
    either.redoubt("prune", "--all")
    assert not list(either.state.glob("frozen.v1/*"))


def test_limits_count_all_users_together(ranged):
    def run(script, *flags, status=137):
        return ranged.redoubt("run", "--image", "box", "--root", "--rm", *flags, "--",
                              "sh", "-c", script, status=status)

    fill = ("mkdir -m 700 /d; chown db /d; su db -c 'for n in $(seq 24); do "
            "head -c 1048576 /dev/zero >/d/$n; done'; sleep ")
    assert "16 MiB of disk" in run(fill + "60", "--disk", "16MiB").stderr
    run(fill + "0.3", "--disk", "64MiB", status=0)
    hoard = "su db -c 'dd if=/dev/zero bs=100M count=1 | sleep 60'"
    assert "of memory" in run(hoard, "--memory", "48MiB").stderr

    crowd = """for user in db dev; do su $user -c 'for n in 1 2 3 4 5 6 7 8 9 10 11 12; do
               sleep 60 & echo one; done' ; done"""
    assert run(crowd, "--pids", "40", status=0).stdout.count("one") == 24
    assert 12 <= run(crowd, "--pids", "20", status=None).stdout.count("one") < 20


def test_the_kept_home_takes_files_of_any_owner(either):
    flags = ["--root", *either.policy(POLICY)]
    closed = "; chown -R db ~/.agent ~/.cache; chmod -R go= ~/.agent ~/.cache; chmod u+s $cache/*"
    run_in(either, PRELUDE + "work a" + closed, *flags)
    run_in(either, PRELUDE + "work b" + closed, *flags, "--name", "b")
    assert run_in(either, PRELUDE + LIST + "; cat ~/.profile", *flags, "--name", "b"
                  ).splitlines() == [*3 * ["a b"], "# the image's"]
    either.redoubt("apply", "b")
    assert run_in(either, PRELUDE + LIST, *flags[1:]).splitlines() == 3 * ["a b"]
    for path in (either.state / "homes.v1").rglob("*"):
        assert path.lstat().st_uid == either.uid and not path.lstat().st_mode & stat.S_ISUID


def test_commits_that_another_user_keeps_private_are_applied(user):
    give_range(user)
    add_small_system(user, *with_libraries("/usr/bin/git"))
    make_repository(user)
    run_in(user, """umask 077; echo new >new; git add new
           git -c user.name=a -c user.email=a@a.test commit -qm private; chown -R db .git""",
           "--root")
    user.redoubt("apply")
    assert "private" in subjects(user) and user.read("new") == "new\n"
    assert {path.lstat().st_uid for path in user.project.rglob("*")} == {user.uid}
