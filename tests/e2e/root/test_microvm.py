"""--root in the guest of a microVM, whose files keep their owners for the other back end."""

import pytest

from harness.images import file, run_in
from harness.microvm import MICROVM, provide_kernel
from harness.root import add_small_system, give_range, serve_packages, set_up_debian


@pytest.mark.parametrize("who", ["user", pytest.param("root", marks=pytest.mark.extended)])
def test_root_in_a_guest_has_other_users_and_no_more_rights(request, top, who):
    user = request.getfixturevalue(who)
    give_range(user)
    add_small_system(user, file("opt/tool", "old\n", 0o4750, uid=70, gid=50),
                     file("opt/list", "still open\n"))
    provide_kernel(top)
    user.write("mine")
    owners = "stat -c '%n %U:%G %a' /opt/tool /srv /srv/new /srv/link ~/.profile mine made"
    expected = ["/opt/tool db:staff 4750", "/srv db:staff 2775", "/srv/new dev:staff 644",
                "/srv/link dev:staff 777", "/root/.profile root:root 644", "mine root:root 644",
                "made db:db 600"]
    # busybox's cat uses sendfile, here from a file that was copied up and removed while open.
    said = run_in(user, f"""
        id -un; grep CapEff /proc/self/status
        busybox mount -t tmpfs none /opt 2>/dev/null && echo mounted
        exec 3</opt/list; ln /opt/list /opt/list-old; rm /opt/list /opt/list-old; cat <&3
        touch /opt/tool; mkdir /srv; chown db:staff /srv; chmod 2775 /srv
        su dev -c 'touch /srv/new; ln -s new /srv/link; touch /etc/x 2>/dev/null || echo refused'
        echo text >made; chown db:db made; chmod 600 made; {owners}
        """, "--root", "--name", "a", *MICROVM, timeout=600)
    assert said.splitlines() == [
        "root", "CapEff:\t00000000000005fb", "still open", "refused", *expected]
    assert run_in(user, owners, "--name", "a", image=None).splitlines() == expected
    user.redoubt("apply", "a")
    assert user.read("made") == "text\n" and (user.project / "made").stat().st_uid == user.uid


@pytest.mark.extended
def test_a_guests_ordinary_user_installs_a_package_with_sudo(user, top, serve):
    set_up_debian(user)
    provide_kernel(top)
    said = user.sh("""sudo apt-get -qq update >&2; sudo apt-get -qq install hello >&2
        hello; sudo useradd --create-home alice; stat -c %U /home/alice ~ .""",
                   "--image", "debian", "--root", "--user", "dev", *MICROVM,
                   *serve_packages(user, serve), timeout=1800).stdout
    assert said.splitlines() == ["Hello, world!", "alice", "dev", "dev"]
