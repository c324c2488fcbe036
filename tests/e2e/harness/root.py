"""What a --root sandbox needs: subordinate ids, an image with owners, and packages to install."""

import os
import urllib.parse
from pathlib import Path

from harness.images import Image, add_image, busybox, directory, entry, file, link, tar
from harness.namespaces import mount, replace_system_file
from harness.servers import routes_to

DEBIAN = Path(__file__).resolve().parents[3] / "build/debian"
FIRST_ID = 3_000_000
ROOTS_FIRST_ID = 0x78000000


def give_account(user):
    if user.uid != 0:
        replace_system_file("/etc/passwd", "root:x:0:0::/root:/bin/sh\n"
                            f"tester:x:{user.uid}:{user.uid}::{user.home}:/bin/bash\n")


def give_range(user):
    """In this test's own /etc, so call it after the fixture `ceiling`. Gives the first id."""
    give_account(user)
    for path in ("/etc/subuid", "/etc/subgid"):
        replace_system_file(path, f"tester:{FIRST_ID}:65536\n")
    return ROOTS_FIRST_ID if user.uid == 0 else FIRST_ID


def add_small_system(user, *entries, name="box"):
    """busybox, with the users dev (1000, also in the group staff) and db (70)."""
    applets = "chmod chown cp head kill ln seq su".split()
    owned = {"uid": 1000, "gid": 1000}
    add_image(user, Image(tar(
        *busybox(), *(link(f"bin/{applet}", "busybox") for applet in applets),
        file("etc/passwd", "root:x:0:0::/root:/bin/sh\ndb:x:70:70::/var/lib/db:/bin/sh\n"
             "dev:x:1000:1000::/home/dev:/bin/sh\n"),
        file("etc/group", "root:x:0:\nstaff:x:50:dev\ndb:x:70:\ndev:x:1000:\n"),
        directory("root", 0o700), file("root/.profile", "# the image's\n"),
        entry("home/dev", b"5", mode=0o755, **owned), file("home/dev/.profile", **owned),
        *entries)), name)


def set_up_debian(user, name="debian"):
    """Gives a range, and a small Debian 12 with sudo, ca-certificates, and the user dev.

    The state is in memory, since some disks take a minute to delete an image's synced files."""
    mount("tmpfs", user.mkdir(user.state), "tmpfs",
          options=f"uid={user.uid},gid={user.uid},size=2G")
    give_range(user)
    assert DEBIAN.is_dir(), "make the tests' Debian first: ./dev test"
    with open(DEBIAN / "root.tar", "rb") as archive:
        user.redoubt("image", "import", "-", name, stdin=archive, timeout=600)


def package_server(serve):
    """Starts that Debian's repository, which has the [debian] section of scripts/packages.txt."""
    def respond(handler, request):
        path = DEBIAN / "repository" / os.path.basename(urllib.parse.unquote(request.path))
        if path.is_file():
            handler.reply(path.read_bytes())
        else:
            handler.reply(status=404)

    return serve("deb.test", respond)


def serve_packages(user, serve):
    """Likewise, and gives the flags that let a sandbox reach it."""
    return [*user.policy(routes_to(package_server(serve))), "--allow", "GET deb.test"]
