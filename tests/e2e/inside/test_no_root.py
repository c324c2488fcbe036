"""Programs that want root, or other users, in a sandbox that has neither."""

import shutil
import subprocess

import pytest

from harness.images import Image, add_image, busybox, file, run_in, tar
from harness.namespaces import mount


@pytest.mark.parametrize("host_has_sudo", [False, True])
def test_sudo_says_how_to_get_root(user, top, host_has_sudo):
    for name in ("upper", "work"):
        (top / name).mkdir(0o755)
    mount("overlay", "/usr/bin", "overlay",
          options=f"lowerdir=/usr/bin,upperdir={top}/upper,workdir={top}/work")
    subprocess.run(["rm", "-f", "/usr/bin/sudo"], check=True)
    if host_has_sudo:
        shutil.copy("/usr/bin/true", "/usr/bin/sudo")
    said = user.sh("sudo touch made 2>&1 || echo status $?; ls").stdout
    assert "redoubt run --image debian:12 --root" in said and said.endswith("status 1\n")


def test_an_images_sudo_asks_for_the_flag(user):
    sudo = file("usr/bin/sudo", "#!/bin/sh\necho its own\n", 0o755)
    add_image(user, Image(tar(*busybox(), sudo)))
    said = run_in(user, "sudo true 2>&1 || echo status $?")
    assert "with --root" in said and said.endswith("status 1\n") and "its own" not in said


def test_chown_is_refused_as_for_any_user_and_so_fakeroot_works(anyone):
    script = """touch file
        chown 0 file 2>&1 || :; chgrp 5 file 2>&1 || :; chown -h 0:0 file 2>&1 || :
        chown "$(id -u):$(id -g)" file; chgrp "$(id -g)" file
        fakeroot sh -ec 'chown 7:8 file; stat -c %u:%g file'"""
    *refusals, faked = anyone.sh(script).stdout.splitlines()
    assert [line.rpartition(": ")[2] for line in refusals] == ["Operation not permitted"] * 3
    assert faked == "7:8"


def test_a_file_whose_acl_names_other_users_can_be_copied(user):
    shared = user.write(user.home / "shared/notes", "text", mode=0o640).parent
    user.host("setfacl", "-R", "-m", "u:4000:rwX,u:4001:r,g:4002:r,d:u:4000:rwX", shared)
    script = f"""getfacl -np {shared}/notes | grep -c 4294967295
        cp -a {shared} ~/copy; cp -a ~/copy ~/again; cat ~/again/notes; echo
        stat -c %a ~/again/notes; getfacl -cnp ~/again/notes | grep '^[a-z]*:[0-9]' | sort -u"""
    assert user.sh(script, "--read", shared).stdout.split() == [
        "3", "text", "660", f"group:{user.uid}:---", f"user:{user.uid}:---"]
