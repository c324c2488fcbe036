"""Images that lie, or reach for the host. Root imports too, since no permission stops root."""

import os
import tarfile

import pytest

from harness.images import (Image, add_image, archive_of, digest, directory, entry, file, hard_link,
                            link, oci_layout, old_docker_save, root_of, squeeze, store_is_empty,
                            tar)
from harness.namespaces import mount

LAYER = tar(file("etc/a", "a"))


@pytest.fixture
def outside(anyone):
    canary = anyone.write(anyone.home / "outside/canary", "canary")
    before = [path.stat().st_ctime_ns for path in (canary, canary.parent)]
    yield canary.parent
    assert [path.stat().st_ctime_ns for path in (canary, canary.parent)] == before


def test_links_lead_only_within_the_image(anyone, outside):
    up = 20 * "../" + str(outside)[1:]
    add_image(anyone, Image(
        tar(link("absolute", outside), link("relative", up), link("to-file", outside / "canary"),
            link("to-dir", outside), hard_link("twin", "to-file")),
        tar(file("absolute/.wh.canary"), file("relative/.wh..wh..opq"), file("absolute/a"),
            file("relative/b"), file("to-file", "mine"), directory("to-dir", 0o777),
            file(f"{outside}/c"))))
    root = root_of(anyone)
    assert sorted(os.listdir(f"{root}{outside}")) == ["a", "b", "c"]
    assert (root / "to-file").read_text() == "mine" and (root / "twin").is_symlink()


def test_what_cannot_be_kept_within_is_refused(anyone, outside):
    up = 20 * "../" + str(outside)[1:]
    for entries, reason in [
            ([file(f"{up}/new")], "'..'"), ([hard_link("a", f"{up}/canary")], "'..'"),
            ([hard_link("a", outside / "canary")], "no file of the image"),
            ([link("l", outside), hard_link("a", "l/canary")], "no file of the image"),
            ([file("a/.wh...")], "whiteout"), ([link(".", outside)], "root"),
            ([link("a", "a"), file("a/b")], "cannot follow"), ([file(200 * "d/" + "f")], "deep"),
            ([file("\x1b[2J/../a")], "\\x1b")]:
        refused = add_image(anyone, tar(*entries), status=1).stderr
        assert reason in refused and "\x1b" not in refused
        assert store_is_empty(anyone)


def test_a_layout_cannot_name_files_of_the_host(anyone):
    image = Image(LAYER)
    files = oci_layout(("1", image))
    blob = "blobs/" + image.parts[0]["digest"].replace(":", "/")
    on_host = anyone.write(anyone.home / "layer", files.pop(blob))
    rest = [file(path, content) for path, content in files.items()]
    assert "No such file" in add_image(anyone, tar(*rest, link(blob, on_host)), status=1).stderr
    add_image(anyone, tar(*rest, link(blob, on_host), file(str(on_host), on_host.read_bytes())))


def test_no_device_owner_privilege_or_attribute_is_kept(anyone):
    add_image(anyone, tar(
        entry("null", tarfile.CHRTYPE, devmajor=1, devminor=3), entry("whiteout", tarfile.CHRTYPE),
        entry("fifo", tarfile.FIFOTYPE), hard_link("null2", "null"), directory("d", 0o2775),
        file("su", "", 0o6755, uid=7, pax_headers={"SCHILY.xattr.user.overlay.redirect": "/x"})))
    root = root_of(anyone)
    assert {path.name: (path.stat().st_mode & 0o7777, path.stat().st_uid, os.listxattr(path))
            for path in root.iterdir()} == {"su": (0o755, anyone.uid, []),
                                            "d": (0o775, anyone.uid, [])}


@pytest.mark.parametrize("bomb", ["file", "layers", "entries", "parents", "padding", "holes"])
def test_bombs_stop_at_the_limit(user, bomb):
    def holes():
        user.host_sh("truncate -s 3M holes; tar cSf holes.tar holes")
        return (user.project / "holes.tar").read_bytes()

    source = {
        "file": lambda: squeeze(tar(file("a", bytes(3 << 20)))),
        "layers": lambda: Image(*3 * [tar(file("a", bytes(1 << 20)))]),
        "entries": lambda: tar(*(file(str(number)) for number in range(600))),
        "parents": lambda: tar(*(file(f"{number}/" * 100 + "a") for number in range(6))),
        "padding": lambda: squeeze(LAYER + bytes(20 << 20)), "holes": holes}[bomb]()
    refused = add_image(user, source, "box", "--max-size", "2MiB", status=1)
    assert "more than 2 MiB" in refused.stderr and store_is_empty(user)
    add_image(user, source, "box", "--max-size", "8MiB")


def test_an_import_leaves_room_on_the_disk(user):
    mount("tmpfs", user.mkdir(user.state), "tmpfs", options=f"size=72m,uid={user.uid}")
    refused = add_image(user, squeeze(tar(file("a", bytes(16 << 20)))), status=1)
    assert "nearly full" in refused.stderr and store_is_empty(user)
    add_image(user, LAYER)


def test_damage_and_false_digests_are_found(user):
    image, other = Image(LAYER), tar(file("etc/a", "b"))
    layout, packed = oci_layout(("1", image)), squeeze(LAYER)
    saved = old_docker_save(("a:1", image))

    def swapped(name):
        path = "blobs/" + name.replace(":", "/")
        return archive_of(layout | {path: layout[path][:-1] + b" "})

    for source, reason in [
            *((swapped(name), "does not match its digest") for name in image.blobs),
            (Image(other, diff_ids=[digest(LAYER)]), "does not match its digest"),
            (saved.replace(LAYER, other), "does not match its digest"),
            (saved.replace(b'"config": {}', b'"config": []'), "does not match its digest"),
            (Image(LAYER, LAYER, diff_ids=[digest(LAYER)]), "number of layers"),
            (packed[:-6], "cut short"), (packed[:-8] + 8 * b"\1", "damaged"),
            (tar(file("a", bytes(5000)))[:3000], "damaged"), (b"", "no files"),
            (b"FROM debian\n", "no tar archive"), (tar(file("repositories", "{}")), "Docker 1.10")]:
        assert reason in add_image(user, source, status=1).stderr
        assert store_is_empty(user)
    add_image(user, saved)
