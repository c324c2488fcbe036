"""`redoubt snapshot`, and sandboxes that start from one."""

import base64
import gzip
import io
import json
import re
import signal
import subprocess
import tarfile

import pytest

from harness.images import (Image, add_image, busybox, file, link, listed_images, run_in,
                            stored_layers, tar)
from harness.live import Box
from harness.microvm import MICROVM, provide_kernel
from harness.root import add_small_system, give_range

KEY = "made-up-key-0123456789abcdef"
ROOTS = "-----BEGIN CERTIFICATE-----\nb3RoZXI=\n-----END CERTIFICATE-----\n"
BARE = ["--rm", "--no-workspace"]


def inside(box, script):
    return box.exec("sh", "-euc", script).stdout


def top_layer(user, name):
    """Its entries by path, with the content of each file and the target of each link."""
    exported = user.redoubt("image", "export", name, "-", text=False).stdout
    with tarfile.open(fileobj=io.BytesIO(exported)) as archive:
        listed, = json.load(archive.extractfile("manifest.json"))
        layer = gzip.decompress(archive.extractfile(listed["Layers"][-1]).read())
    with tarfile.open(fileobj=io.BytesIO(layer)) as archive:
        return {one.name: archive.extractfile(one).read() if one.isfile() else one.linkname.encode()
                for one in archive if not one.isdir()}, {one.name for one in archive if one.isdir()}


def kilobytes(path):
    return int(subprocess.check_output(["du", "-sk", path]).split()[0])


def test_a_sandbox_starts_from_the_system_home_and_workspace_without_a_copy(anyone):
    add_small_system(anyone, file("opt/gone/a"), file("opt/again/old"))
    anyone.write("kept", "project\n")
    anyone.write("deleted")
    box = Box.create(anyone, "--image", "box")
    look = """cat /opt/new ~/note kept made; ls . /opt /opt/again; stat -c '%h %y' made; echo $PWD ~
        readlink $(printf 'l\\377')"""
    before = inside(box, """
        echo system > /opt/new; rm -r /opt/gone /opt/again deleted; mkdir /opt/again
        touch /opt/again/new; echo home > ~/note; echo work > made; ln made twin
        mkdir ~/closed; echo x > ~/closed/file; chmod 0 ~/closed; ln -s é $(printf 'l\\377')
        dd if=/dev/urandom of=large bs=1M count=2; cp large ~/large; cp large /large
        """ + look)
    anyone.redoubt("snapshot", box.name, "saved")
    inside(box, "echo later > /opt/new")
    record, = anyone.journal("sandbox.snapshot", box.name)
    assert record["image_digest"] == listed_images(anyone)[0]["digest"]
    anyone.redoubt("log", box.name, "--verify")

    used = kilobytes(anyone.state)
    first = Box.create(anyone, "--image", "saved", "--no-workspace")
    assert inside(first, look) == before and kilobytes(anyone.state) - used < 1024
    inside(first, "rm made ~/note; echo second >> kept")
    assert set(anyone.changes(first.name)) == {"made", "kept"}
    anyone.redoubt("snapshot", first.fork().name, "saved:2")
    assert run_in(anyone, "test ! -e made; test ! -e ~/note; cat kept twin /opt/new ~/closed/*",
                  *BARE, image="saved:2") == "project\nsecond\nwork\nsystem\nx\n"
    assert len(stored_layers(anyone)) == 3
    assert len(top_layer(anyone, "saved:2")[0]) == 3

    with_project = anyone.redoubt("run", "--rm", "--image", "saved", "sh", "-c", "ls; cat ~/note")
    assert with_project.stdout == "deleted\nkept\nhome\n"
    assert "--no-workspace" in with_project.stderr


@pytest.mark.parametrize("flags", [[], ["--root"]], ids=["plain", "root"])
def test_nothing_of_redoubts_or_secret_is_left_and_all_is_named(user, flags):
    give_range(user)
    add_small_system(user, file("etc/ssl/certs/ca-certificates.crt", ROOTS),
                     link("bin/base64", "busybox"), link("bin/mkfifo", "busybox"))
    user.write(".env", "API_KEY=hidden-canary-value\n")
    user.write(user.home / ".toolrc", "copied-canary\n")
    user.write(user.home / ".gitconfig", "[user]\nname = git-canary\nemail = a@b.test\n")
    granted = user.write(user.top / "granted/file")
    policy = user.policy('version = 1\n[filesystem]\ncopy = ["~/.toolrc"]')
    placeholder = run_in(user, """
        grep -q copied ~/.toolrc; echo "token=$KEY" > ~/.npmrc; ln -s $KEY /link; touch /named-$KEY
        echo "me:$KEY" | base64 -w0 > encoded; echo fine > fine; mkfifo /fifo; touch .wh.x
        ours=/usr/local/share/ca-certificates/redoubt.crt; cd /etc/ssl/certs
        ln -s $ours redoubt-link.pem; echo '# mine' >> ca-certificates.crt
        cat ca-certificates.crt > /bundle.pem; cat $ours > /alone.pem; cp java/cacerts /store.jks
        grep -v ^- $ours | base64 -d > /ours.der
        echo 'new:x:5:5::/:' >> /etc/passwd; echo '127.0.0.1 db' >> /etc/hosts; echo $KEY
        """, "--name", "kept", "--secret", "KEY=api.test", "--allow", "api.test", "--read", granted,
                         *policy, *flags, env={"KEY": KEY}).strip()
    said = user.redoubt("snapshot", "kept", "saved").stderr
    files, directories = top_layer(user, "saved")
    project = str(user.project)[1:]
    assert set(files) == {f"{project}/fine", "etc/passwd", "etc/ssl/certs/ca-certificates.crt",
                          "bundle.pem", "store.jks"}
    assert all(any(path.startswith(one + "/") for path in files) for one in directories)
    assert files["bundle.pem"].decode() == ROOTS + "# mine\n"
    assert b"other" in files["store.jks"] and len(files["store.jks"]) < 100
    assert sorted(line.split(b":")[0] for line in files["etc/passwd"].split()) == [
        b"db", b"dev", b"new", b"root"]
    for name in (".env", ".toolrc", ".npmrc", "/link", "/named-", "encoded", "/fifo", ".wh.x",
                 "/alone.pem", "/bundle.pem", "/ours.der", "/etc/hosts"):
        assert name in said
    # The sandbox's own files have it, so the search can find it.
    stored = {place: b"".join(path.read_bytes() for path in user.state.glob(place + "/**/*")
                              if path.is_file()) for place in ("sandboxes", "images")}
    for needle in (placeholder.encode(), b"copied-canary",
                   base64.b64encode(b"me:" + placeholder.encode())[:24]):
        assert needle in stored["sandboxes"] and needle not in stored["images"]


def test_settings_stay_out_after_a_failed_start_or_an_earlier_release(user):
    add_small_system(user)
    for name in (".toolrc", ".claude/CLAUDE.md", ".laterrc"):
        user.write(user.home / name, "copied-canary\n")
    policy = user.policy('version = 1\n[filesystem]\ncopy = ["~/.toolrc"]')
    run_in(user, "mkdir ~/.claude; touch ~/.claude/CLAUDE.md ~/.written ~/own", "--name", "kept",
           "--no-workspace", *policy)
    own, = user.state.glob("sandboxes/*")
    (own / "layout.v1").unlink()
    (own / "home-files.v1").write_text('{".written": "0"}')

    # This start fails once it has copied the settings, as it looks for the image's layer.
    later = user.write(user.top / "later.toml", 'version = 1\n[filesystem]\ncopy = ["~/.laterrc"]')
    (own / "system").rename(own / "aside")
    (own / "system").touch()
    user.redoubt("run", "--name", "kept", "--policy", later, "true", status=125)
    (own / "system").unlink()
    (own / "aside").rename(own / "system")
    assert "run it once more" in user.redoubt("snapshot", "kept", "saved", status=1).stderr

    run_in(user, "grep -q copied ~/.laterrc; grep -q copied ~/.toolrc", "--name", "kept")
    user.redoubt("snapshot", "kept", "saved")
    assert set(top_layer(user, "saved")[0]) == {f"{user.home}/own"[1:]}


def test_a_sandbox_that_cannot_be_frozen_is_not_saved(user):
    process = user.start("strace -o /dev/null sh -c 'echo ready; read line'", "--name", "box",
                         "--no-workspace")
    for command, status in ("snapshot", 1), ("fork", 0):
        assert "cannot be frozen" in user.redoubt(command, "box", "copy", status=status).stderr
    process.send_signal(signal.SIGSTOP)
    assert "suspended" in user.redoubt("snapshot", "box", "copy", status=1).stderr
    assert not stored_layers(user)


def test_owners_and_set_id_bits_last_through_a_snapshot(anyone):
    give_range(anyone)
    add_small_system(anyone)
    look = "stat -c '%n %u:%g %a' /srv /srv/data /srv/tool ~/note made /home/dev; cat ~/.profile"
    before = run_in(anyone, """
        mkdir /srv; echo x > /srv/data; cp /bin/busybox /srv/tool; chown -R db:staff /srv
        chmod 700 /srv; chmod 600 /srv/data; chown 0 /srv/tool; chmod 4755 /srv/tool
        touch ~/note made; chown dev made
        """ + look, "--root", "--name", "kept", "--no-workspace")
    anyone.redoubt("fork", "kept", "fork")
    anyone.redoubt("snapshot", "fork", "saved")
    assert run_in(anyone, look, "--root", *BARE, image="saved") == before
    assert "70:50 700" in before and "4755" in before
    assert run_in(anyone, "cat /srv/data; ls . ~", *BARE, image="saved") == (
        "x\n.:\nmade\n\n/root:\nnote\n")


def test_a_project_within_the_home_is_saved_under_root(user):
    give_range(user)
    add_image(user, tar(*busybox(), file("etc/passwd", f"me:x:9:9::{user.home}:/bin/sh\n")))
    flags = ["--root", "--user", "me"]
    run_in(user, "echo a > a; echo b > ~/b", "--name", "kept", *flags)
    user.redoubt("snapshot", "kept", "saved")
    assert run_in(user, "echo c >> a; cat a ../b; stat -c %u a . ..", *flags, *BARE,
                  image="saved").split() == ["a", "c", "b", "9", "9", "9"]


def test_a_sandbox_without_an_image_is_saved_for_this_machine(user):
    user.write("kept", "project\n")
    user.host_sh("git init -q; git add .; git -c user.name=a -c user.email=a@b.test commit -qm one")
    keep = user.policy('version = 1\n[filesystem]\nkeep = ["~/.cache/tool", "~/memory"]')
    user.sh("mkdir -p ~/.cache/tool; echo cached > ~/.cache/tool/a; touch ~/memory", *keep)
    user.sh("echo home > ~/note; echo work > made", "--name", "kept", *keep)
    said = user.redoubt("snapshot", "kept", "saved").stderr
    assert "this machine's own system" in said and "/memory: it belongs" in said
    script = """cat kept made ~/note ~/.cache/tool/a; test ! -e ~/memory; git status -s; echo $PWD
        rm made"""
    for _ in range(2):
        assert user.sh(script, "--image", "saved", *BARE).stdout == (
            f"project\nwork\nhome\ncached\n?? made\n{user.project}\n")
    user.sh("echo more >> made", "--image", "saved", "--no-workspace", "--name", "second")
    user.redoubt("fork", "second", "third")
    assert "\n work\n+more\n" in user.redoubt("diff", "third").stdout
    user.redoubt("snapshot", "third", "saved")
    assert user.sh("cat made ~/note", "--image", "saved", *BARE).stdout == "work\nmore\nhome\n"
    assert "--image" in user.redoubt("image", "export", "saved", "out.tar", status=1).stderr
    assert sorted(path.name for path in user.project.iterdir()) == [".git", "kept"]


def test_what_cannot_be_saved_is_refused_and_leaves_nothing(user):
    user.sh("truncate -s 1T huge", "--name", "kept", "--no-workspace")
    for arguments, status, reason in [(["kept", "saved"], 1, "/workspace/huge"),
                                      (["kept", "Saved"], 2, "lower-case"), (["kept"], 2, "IMAGE"),
                                      (["absent", "saved"], 2, "absent")]:
        assert reason in user.redoubt("snapshot", *arguments, status=status).stderr
    assert listed_images(user) == [] and not stored_layers(user)


def test_the_packer_is_confined_before_it_reads_a_sandboxs_file(user, top):
    logs = user.mkdir(top / "logs")
    user.sh("echo canary-content > file", "--name", "kept", "--no-workspace")
    user.host("strace", "-ff", "-o", logs / "calls", "-e",
              "trace=execve,landlock_restrict_self,seccomp,read,pread64,getdents64",
              user.program, "snapshot", "kept", "saved")
    readers = [calls for log in logs.iterdir() if "canary-content" in (calls := log.read_text())]
    packer, = [calls for calls in readers if "--image-packer" in calls]
    before, after = re.split(r"landlock_restrict_self.*= 0\nseccomp.*= 0\n", packer)
    assert "getdents64" not in before and "canary-content" not in before
    assert all('"--image-' in calls for calls in readers)


@pytest.mark.extended
def test_snapshots_of_snapshots_have_no_end(user):
    add_image(user, Image(tar(*busybox(), file("0")), *(tar(file(f"l/{n}")) for n in range(97))))
    for number in range(4):
        run_in(user, f"mv /{number} /{number + 1}; rm /l/{number}; echo {number} >> log",
               "--name", f"s{number}", "--no-workspace")
        user.redoubt("snapshot", f"s{number}", "box")
    assert len(listed_images(user)[0]["layers"]) == 52
    user.redoubt("image", "export", "box", "out.tar")
    user.redoubt("prune", "--all")
    user.redoubt("image", "remove", "box")
    user.redoubt("image", "import", "out.tar", "box")
    assert run_in(user, "ls /? -d; ls /l | grep -c .; cat log", *BARE) == "/4\n/l\n93\n0\n1\n2\n3\n"


@pytest.mark.extended
def test_a_microvm_starts_from_a_snapshot_and_is_saved(user, top):
    provide_kernel(top)
    add_small_system(user, file("gone"))
    run_in(user, "rm /gone; echo a > /a; echo b > ~/b; echo c > c", "--name", "one",
           "--no-workspace")
    user.redoubt("snapshot", "one", "box")
    assert run_in(user, "test ! -e /gone; cat /a ~/b c; rm /a; echo d > /d", "--name", "two",
                  "--no-workspace", *MICROVM, timeout=600) == "a\nb\nc\n"
    user.redoubt("snapshot", "two", "box")
    assert run_in(user, "test ! -e /a; cat /d c", *BARE) == "d\nc\n"
    assert set(top_layer(user, "box")[0]) == {".wh.a", "d"}
