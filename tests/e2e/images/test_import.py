"""Images in the forms that people have them in, and the commands on the store."""

import bz2
import json
import lzma
import os
import signal
import subprocess
import tarfile

import pytest

from harness.images import (MODIFIED, OTHER_ARCHITECTURE, Image, add_image, archive_of, busybox,
                            directory, file, hard_link, link, listed_images, new_docker_save,
                            oci_layout, old_docker_save, record_of, root_of, run_in, squeeze,
                            store_is_empty, tar)
from harness.user import wait_until


def zstd(content):
    return subprocess.check_output(["zstd", "--long=27"], input=content)


COMPRESSORS = {
    "plain": bytes, "gzip": squeeze, "zstd": zstd, "xz": lzma.compress, "bzip2": bz2.compress,
    "gzip members": lambda content: squeeze(content[:700]) + squeeze(content[700:]),
    "padded gzip": lambda content: squeeze(content) + bytes(300_000),
    "zstd frames": lambda content: b"\x50\x2a\x4d\x18\0\0\0\0" + zstd(content[:700])
    + zstd(content[700:])}
BASE = tar(file("etc/kept", "base"), file("etc/gone"), file("etc/changed", "base"))
TOP = tar(file("etc/.wh.gone"), file("etc/changed", "top"))


def contents(root):
    return {str(path.relative_to(root)): path.read_text() for path in root.rglob("*")
            if path.is_file()}


@pytest.mark.parametrize("form", ["oci directory", "oci archive", "old", "new", "old, gzipped"])
def test_saved_images_import_alike(user, form):
    image = Image(BASE, tar(), TOP, tar())
    layout = oci_layout(("1", image))
    if form == "oci directory":
        for path, content in layout.items():
            user.write(f"layout/{path}", content)
        user.redoubt("image", "import", "layout/", "box")
    else:
        old = old_docker_save(("a:1", image))
        add_image(user, {"oci archive": archive_of(layout), "new": new_docker_save("a:1", image),
                         "old": old, "old, gzipped": squeeze(old)}[form])
    assert contents(root_of(user)) == {"etc/kept": "base", "etc/changed": "top"}
    assert [found["digest"] for found in listed_images(user)] == [image.id]


def test_every_compression_gives_the_same_image(user):
    for number, compress in enumerate(COMPRESSORS.values()):
        user.redoubt("image", "import", "-", f"tree:{number}", input=compress(BASE), text=False)
        add_image(user, Image(BASE, compress=compress, Env=[f"N={number}"]))
        assert contents(root_of(user)) == contents(root_of(user, f"tree:{number}")) != {}
    assert sorted(len(found["names"]) for found in listed_images(user)) == [1, len(COMPRESSORS)]


@pytest.mark.parametrize("form", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_names_times_modes_and_hard_links_are_kept(user, form):
    names = ["Főtanúsítvány", "e\u0301", "\udcff", 200 * "n", "a b\n"]
    add_image(user, tar(directory("./"), directory("./d", 0o555), file("/d/a", "a", 0o751),
                        hard_link("./b", "./d/a"), *(file(f"d/{name}") for name in names),
                        link("l", names[0]), directory("tmp", 0o1777), file("shadow", "", 0),
                        form=form))
    root = root_of(user)
    assert sorted(os.listdir(root / "d")) == sorted(["a", *names])
    assert os.readlink(root / "l") == names[0] and (root / "b").samefile(root / "d/a")
    assert [(root / name).stat().st_mode & 0o7777 for name in ("d", "b", "tmp", "shadow")] == [
        0o755, 0o751, 0o1777, 0o400]
    assert {(root / name).lstat().st_mtime for name in ("d", "b", "l")} == {MODIFIED}


def test_a_directory_and_its_archives_import_and_run(user):
    user.write("busybox.tar", tar(*busybox()))
    user.host_sh("""
        mkdir rootfs; tar xf busybox.tar -C rootfs; ln rootfs/bin/busybox rootfs/second
        mkfifo rootfs/fifo; truncate -s 1M rootfs/holes; echo end >> rootfs/holes
        truncate -s 2M rootfs/holes; tar czSf wrapped.tgz rootfs""")
    for source in ("rootfs", "wrapped.tgz"):
        user.redoubt("image", "import", source, "box")
        assert run_in(user, "ls /second /fifo 2>/dev/null || true") == "/second\n"
        root = root_of(user)
        assert (root / "second").samefile(root / "bin/busybox")
        assert (root / "holes").read_bytes() == (user.project / "rootfs/holes").read_bytes()
    assert "is ready" in user.redoubt("image", "import", "rootfs", "box").stderr
    assert "here already" in user.redoubt("image", "import", "rootfs", "box").stderr
    user.write("rootfs/secret", mode=0)
    assert "sudo tar" in user.redoubt("image", "import", "rootfs", "box", status=1).stderr
    assert "own state" in user.redoubt("image", "import", user.home, "box", status=2).stderr


def test_whiteouts_take_only_from_the_layers_below(user):
    add_image(user, Image(
        tar(*map(file, ["o/old", "o/sub/old", "tree/a/b", "same", "to-dir", "to-file/a",
                        "usr/lib/a"]),
            link("lib", "/usr/lib"), file("pair", "1"), hard_link("twin", "pair")),
        tar(*map(file, ["o/early", "o/sub/new", "o/.wh..wh..opq", "o/late", ".wh.tree", "same",
                        ".wh.same", "to-file", "lib/.wh.a", "lib/b", ".wh.never"]),
            directory("to-dir"), file("to-dir/a"), file("pair", "2"))))
    assert contents(root_of(user)) == {"pair": "2", "twin": "1"} | dict.fromkeys(
        ["o/early", "o/late", "o/sub/new", "same", "to-dir/a", "to-file", "usr/lib/b"], "")


@pytest.mark.parametrize("save", [old_docker_save, lambda *named: archive_of(oci_layout(*named))])
def test_one_of_several_images_is_picked(user, save):
    both = save(("docker.io/library/a:1", Image(BASE)), ("b:2", Image(TOP)))
    assert "--pick with one of docker.io/library/a:1, b:2" in add_image(user, both, status=1).stderr
    add_image(user, both, "box", "--pick", "b:2")
    add_image(user, both, "a:1")
    assert "no image called c" in add_image(user, both, "box", "--pick", "c", status=1).stderr
    assert [contents(root_of(user, name))["etc/changed"] for name in ("a:1", "box:latest")] == [
        "base", "top"]


def test_an_image_for_another_processor_takes_a_flag(user):
    foreign = Image(BASE, architecture=OTHER_ARCHITECTURE)
    for source in (foreign, old_docker_save(("a:1", foreign))):
        assert "--platform" in add_image(user, source, status=1).stderr
        assert "this machine is" in add_image(user, source, "box", "--platform",
                                              OTHER_ARCHITECTURE).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_import_leaves_nothing(user, ending):
    process = user.spawn(user.program, "image", "import", "-", "box", text=False)
    process.stdin.write(BASE[:2048])
    process.stdin.flush()
    wait_until(lambda: list(user.state.glob("images/drafts/*/*/etc/kept")), "the first file")
    user.redoubt("prune")
    assert not store_is_empty(user)
    process.send_signal(ending)
    assert process.wait(60) == -ending and listed_images(user) == []
    if ending == signal.SIGKILL:
        user.redoubt("prune")
    assert store_is_empty(user)


def test_names_come_and_go(user):
    assert "no images" in user.redoubt("image", "list").stderr
    image = Image(BASE)
    for name in ("box", "docker.io/library/box:2", "corp.test:5000/a/b"):
        add_image(user, image, name)
    names = ["box:2", "box:latest", "corp.test:5000/a/b:latest"]
    table = [line.split()[:2] for line in user.redoubt("image", "list").stdout.splitlines()]
    assert table == [["NAME", "ID"], *([name, image.id[7:19]] for name in names)]
    assert "did you mean box:latest" in user.redoubt("run", "--image", "bux", status=125).stderr
    assert "no image c:latest" in user.redoubt("image", "remove", "c", "box", status=1).stderr
    assert listed_images(user)[0]["names"] == [names[0], names[2]]
    user.redoubt("image", "remove", image.id[7:19])
    assert store_is_empty(user)


def test_an_image_of_a_later_release_is_refused_and_can_be_removed(user):
    add_image(user, BASE)
    record = record_of(user)
    assert json.loads(record.read_text())["version"] == 2
    record.write_text('{"version": 3}')
    assert "image.json" in user.redoubt("run", "--image", "box", status=125).stderr
    user.redoubt("image", "list", status=1)
    user.redoubt("image", "remove", "box")
    assert store_is_empty(user)


def test_bad_usage_is_explained(user):
    user.write("a.tar", BASE)
    for typed, words in {
            "": "pull, import", "fetch": "no command", "import a.tar": "SOURCE NAME",
            "list --pick a": "no option", "import absent box": "No such file",
            "import a.tar Box": "lower-case", "import a.tar ../a": "cannot be",
            "pull https://a.test/b": "URL", "pull a.test/b@sha256:1": "SHA-256",
            "import a.tar a --platform windows/amd64": "Linux",
            "import a.tar a --max-size much": "--max-size"}.items():
        refused = user.redoubt("image", *typed.split(), status=2).stderr
        assert words in refused and "fix:" in refused
