"""Images that share layers, and layers that depend on those beneath them."""

import json
import os
import re
import shutil
import tarfile

from harness.api import Server
from harness.images import (MODIFIED, Image, add_image, busybox, directory, entry, file, hard_link,
                            link, listed_images, record_of, root_of, run_in, store_is_empty,
                            stored_layers, tar)
from harness.namespaces import mount, replace_system_file
from harness.root import FIRST_ID, add_small_system, give_range

BASE = tar(*busybox(), file("etc/base", "base\n"))
OWNED = tar(
    *busybox(), entry("srv/db", tarfile.DIRTYPE, mode=0o2750, uid=70, gid=71),
    file("srv/db/old", "old", 0o640, uid=70, gid=71), file("bin/su", "", 0o4755),
    file("etc/shadow", "", 0), file("far", uid=1 << 20, gid=5), link("lib", "usr/lib"),
    directory("usr/lib", 0o555), file("usr/lib/gone"), file("opaque/sub/old"), file("plain"))
OVER_OWNED = tar(file("srv/db/new"), hard_link("twin", "srv/db/old"), file("lib/added"),
                 file("lib/.wh.gone"), file("opaque/.wh..wh..opq"), file("opaque/sub/new"),
                 file("fresh/.wh.never"))
LOOK = """stat -c '%n %u:%g %a' /srv/db /srv/db/old /srv/db/new /twin /bin/su /etc/shadow /far \\
    /usr/lib /plain; stat -c '%h %Y' /twin; stat -c %Y /srv/db; find /usr/lib /opaque /fresh | sort
"""
OWNERS = ["/srv/db 70:71 2750", "/srv/db/old 70:71 640", "/srv/db/new 0:0 644", "/twin 70:71 640",
          "/bin/su 0:0 4755", "/etc/shadow 0:0 0", "/far 65534:5 644", "/usr/lib 0:0 555",
          "/plain 0:0 644"]
MERGED = [f"2 {MODIFIED}", str(MODIFIED), "/fresh", "/opaque", "/opaque/sub", "/opaque/sub/new",
          "/usr/lib", "/usr/lib/added"]


def test_images_share_a_layer_until_the_last_of_them_goes(user):
    first, second = (Image(BASE, tar(file("version", number))) for number in "12")
    add_image(user, first, "first")
    # The shared layer is not read again.
    second.blobs[second.parts[0]["digest"]] = b""
    add_image(user, second, "second")
    assert len(stored_layers(user)) == 3
    assert all(0.9 * one["bytes"] < one["shared_bytes"] < one["bytes"]
               for one in listed_images(user))
    assert "2 images in" in user.redoubt("image", "list").stderr
    assert "kept 2 images in" in user.redoubt("prune").stderr

    user.redoubt("image", "remove", "first")
    assert len(stored_layers(user)) == 2
    assert run_in(user, "cat /etc/base /version", "--rm", image="second") == "base\n2"
    user.redoubt("image", "remove", "second")
    assert store_is_empty(user)


def test_owners_show_only_to_root_and_go_with_their_layer(anyone):
    give_range(anyone)
    add_image(anyone, Image(OWNED, OVER_OWNED))
    flags = ["--rm", "--no-workspace"]
    assert run_in(anyone, LOOK, "--root", *flags).splitlines() == OWNERS + MERGED
    assert run_in(anyone, "stat -c '%u %a' /plain /bin/su /srv/db; id -u", "--root", "--user", "70",
                  *flags).splitlines() == ["0 644", "0 4755", "70 2750", "70"]
    plain = run_in(anyone, LOOK, *flags).splitlines()
    assert plain[len(OWNERS):] == MERGED
    assert len({line.split()[1] for line in plain[:len(OWNERS)]}) == 1 and "4755" not in plain[4]

    set_id = [path for path in anyone.state.glob("images/layers/*/*/bin/su")
              if path.stat().st_mode & 0o4000]
    assert len(set_id) == 2 and all(path.stat().st_uid != 0 for path in set_id)
    anyone.redoubt("image", "remove", "box")
    assert store_is_empty(anyone)


def test_a_token_cannot_multiply_owners_layers_and_unused_ones_are_pruned(user):
    give_range(user)
    add_small_system(user)
    server = Server(user, "--image", "box", "--root")
    for name in ("4242", "dev:50"):
        assert "own group" in str(server.run.refuses("bad_request", root=True, user=name))
    running = server.run.create(root=True, user="dev")
    run_in(user, "true", "--root", "--user", "4242", "--rm", "--no-workspace")
    disks = user.mkdir(record_of(user).parent / "microvm.v1")
    for name in ("disk-0", "disk-owners-1000-1000-0-0", "disk-owners-4242-0-0-0"):
        user.write(disks / name, bytes(4 << 20))

    def copies():
        return sorted(path.name.rsplit("-", 1)[0] for path in [
            *user.state.glob("images/layers/*/owners-*/"), *disks.iterdir()]
            if not path.name.endswith(".bytes"))

    said = user.redoubt("prune").stderr
    megabytes = re.search(r"kept 1 image in ([\d.]+) MiB", said)[1]
    assert float(megabytes) > 12 and len(copies()) == 5
    assert "removed 3 of" in user.redoubt("prune", "--state-size", "1KiB").stderr
    assert copies() == ["disk-owners-1000-1000-0", "owners-1000-1000"]
    assert running.sh("stat -c %u /bin/busybox") == "0\n"
    assert run_in(user, "stat -c %u /bin/busybox", "--root", "--user", "4242", "--rm",
                  "--no-workspace") == "0\n"


def test_a_root_sandbox_needs_the_range_that_it_began_with(user):
    give_range(user)
    add_small_system(user)
    run_in(user, "touch /a; chown 70:70 /a", "--root", "--name", "kept", "--no-workspace")
    user.redoubt("fork", "kept", "fork")
    for path, text in (("/etc/subgid", "tester:5000000:65536\n"), ("/etc/subuid", "")):
        replace_system_file(path, text)
        for *arguments, status in (("run", "--name", "fork", "true", 125),
                                   ("snapshot", "kept", "saved", 1), ("fork", "kept", 1)):
            assert f":{FIRST_ID}:65536" in user.redoubt(*arguments, status=status).stderr
    give_range(user)
    assert run_in(user, "stat -c %u:%g /a", "--name", "fork") == "70:70\n"


def test_a_copy_in_place_of_an_overlay_has_the_same_files_and_owners(user):
    give_range(user)
    layers = [user.mkdir(user.top / name) for name in ("lower", "upper", "work")]
    mount("overlay", user.mkdir(user.state), "overlay",
          options="lowerdir={},upperdir={},workdir={}".format(*layers))
    add_image(user, Image(OWNED, OVER_OWNED))
    assert run_in(user, LOOK + "rm /plain; echo home > ~/a; echo work > a", "--root", "--name",
                  "kept", "--no-workspace").splitlines() == OWNERS + MERGED
    user.redoubt("snapshot", "kept", "saved")
    assert run_in(user, "test ! -e /plain; cat ~/a a; stat -c %u /twin", "--root", "--rm",
                  "--no-workspace", image="saved") == "home\nwork\n70\n"


def test_a_deep_stack_is_flattened(user):
    give_range(user)
    count = 56
    add_image(user, Image(BASE, *(
        tar(file(f"kept/{number}", uid=number), file(f"last/.wh.{number - 1}"),
            file(f"last/{number}"), *([file("etc/.wh.base")] if number == 19 else []))
        for number in range(count))))
    assert 1 < len(json.loads(record_of(user).read_text())["stack"]) <= 20
    seen = run_in(user, "test ! -e /etc/base; ls /last; stat -c %u /kept/*", "--root", "--rm",
                  "--no-workspace").split()
    assert seen[0] == str(count - 1) and sorted(map(int, seen[1:])) == list(range(count))


def test_getting_an_earlier_releases_image_again_gives_it_owners(user):
    give_range(user)
    image = Image(OWNED)
    add_image(user, image)
    record = record_of(user)
    root_of(user).rename(record.parent / "root")
    shutil.rmtree(user.state / "images/layers")
    (record.parent / "config.json").unlink()
    record.write_text(json.dumps({"version": 1, "digest": image.id, "bytes": 1}))

    running = user.spawn(user.program, "run", "--image", "box", "--name", "kept", "--", "sh", "-c",
                         "echo mine > /mark; echo ready; read line; cat /srv/db/old")
    assert running.stdout.readline() == "ready\n"
    assert "image pull box" in user.redoubt("run", "--root", "--image", "box", status=125).stderr
    assert "is ready" in add_image(user, image).stderr
    assert run_in(user, "stat -c %u /srv/db", "--root", "--rm") == "70\n"
    assert running.communicate("\n", 60)[0] == "old"
    user.redoubt("prune")
    assert "root" not in os.listdir(record.parent)
    assert run_in(user, "cat /mark /srv/db/old", "--name", "kept") == "mine\nold"
