"""What a sandbox finds in an image, and what it may do to it."""

import os

import pytest

from harness.images import (Image, add_image, busybox, directory, file, link, listed_images,
                            root_of, run_in, store_is_empty, tar, with_libraries)
from harness.namespaces import mount
from harness.servers import routes_to

KEY = "ghp_MadeUp7c1e9b4a2f6d8053MadeUpKey01"


def box(user, *entries, name="box", **settings):
    add_image(user, Image(tar(*busybox()), tar(*entries), **settings), name)


def mounts(user, *flags, **options):
    """Of each mount inside: where it is, its type, and the part of its filesystem that shows."""
    lines = run_in(user, "cat /proc/self/mountinfo", *flags, **options).splitlines()
    return [(line.split()[4], line.split(" - ")[1].split()[0], line.split()[3]) for line in lines]


@pytest.mark.parametrize("copy", [False, True])
def test_nothing_of_the_host_is_mounted(anyone, copy):
    box(anyone)
    flags = anyone.policy('[workspace]\nmode = "copy"') if copy else ["--no-workspace"]

    def from_host(found):
        return [point for point, kind, part in found if point != "/"
                and kind not in ("tmpfs", "devtmpfs", "proc", "sysfs", "devpts")
                and "/redoubt/sandboxes/" not in part]

    inside = mounts(anyone, *flags)
    assert from_host(inside) == []
    assert [kind for point, kind, _ in inside if point == "/"] == ["overlay"]
    assert "/usr" in from_host(mounts(anyone, *flags, image=None))
    assert run_in(anyone, "ls /usr /../usr/../../usr", *flags).split().count("bin") == 0


def test_the_project_works_as_without_an_image(anyone):
    box(anyone, WorkingDir="/app")
    anyone.write("old.txt", "old\n")
    script = "pwd; cat old.txt; echo new > new.txt; touch /not-a-change"
    assert run_in(anyone, script) == f"{anyone.project}\nold\n"
    assert list(anyone.changes()) == ["new.txt"]
    (start,) = anyone.journal("sandbox.start")
    assert (start["image"], start["image_digest"]) == ("box", listed_images(anyone)[0]["digest"])
    anyone.redoubt("apply")
    assert anyone.read("new.txt") == "new\n"


def test_the_images_variables_and_directory_count(user):
    box(user, file("opt/bin/tool", "#!/bin/sh\necho tool", 0o755), WorkingDir="/not/yet",
        Env=["PATH=/opt/bin:/bin", "A=b=c", "B=image", "HOME=/root", "SSL_CERT_FILE=/x", "junk"])
    script = 'pwd; tool; echo "$A $B $HOME $SSL_CERT_FILE $LANG ${JAVA_HOME-none}"'
    assert run_in(user, script, "--no-workspace", "--env", "B=flag",
                  env={"JAVA_HOME": "/usr/java", "LANG": "de_DE.UTF-8"}) == (
        f"/not/yet\ntool\nb=c flag {user.home} /etc/ssl/certs/ca-certificates.crt C.UTF-8 none\n")
    box(user, name="plain")
    assert run_in(user, "pwd", "--no-workspace", image="plain") == "/workspace\n"


def test_the_images_cargo_home_gives_way_to_the_users_registries(user):
    box(user, Env=["CARGO_HOME=/usr/local/cargo"])
    script = 'echo "${CARGO_HOME-none} ${CARGO_INSTALL_ROOT-none}"'
    assert run_in(user, script, "--profile", "cargo") == "/usr/local/cargo none\n"
    user.write(user.home / ".cargo/config.toml", 'registries.a.index = "sparse+https://a.test/"')
    user.redoubt("trust", "--profile", "cargo", "--yes")
    assert run_in(user, script + "; grep -c a.test ~/.cargo/config.toml", "--profile",
                  "cargo") == "none /usr/local/cargo\n1\n"


def test_without_a_command_it_starts_a_shell_that_the_image_has(user):
    box(user)
    assert user.redoubt("run", "--image", "box", input="echo $SHELL").stdout == "/bin/sh\n"
    missing = user.redoubt("run", "--image", "box", "--", "python3", status=127)
    assert "not found" in missing.stderr and "image" in missing.stderr


def test_writes_to_the_image_stay_with_the_sandbox(anyone):
    box(anyone, file("opt/lib/a", "a\n"), file("opt/gone"), file("opt/fixed", "", 0o444))
    run_in(anyone, "echo b >> /opt/lib/a; rm /opt/gone; mkdir /new", "--name", "kept")
    look = "cat /opt/lib/a; ls /opt; test -d /new && echo new || true"
    assert run_in(anyone, look, "--name", "kept", image=None) == "a\nb\nfixed\nlib\nnew\n"
    assert run_in(anyone, look) == "a\nfixed\ngone\nlib\n"
    assert (root_of(anyone) / "opt/lib/a").read_text() == "a\n"


def test_a_directory_of_the_image_can_be_renamed(user):
    box(user, file("opt/lib/a"))
    # Across filesystems mv would copy, and the second name would not stay the same file.
    script = "busybox ln /opt/lib/a /opt/b; mv /opt/lib /opt/new; echo x > /opt/b; cat /opt/new/a"
    assert run_in(user, script) == "x\n"


def test_the_confinement_holds(anyone):
    box(anyone, file("dev/own"), file("sys/own"))
    shown = anyone.write(anyone.home / "shown/data", "data\n")
    script = f"""
        id -u; grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2; cat {shown}
        for path in /dev/new /sys/new /proc/sys/kernel/hostname {shown} /control; do
          (echo > $path) 2>/dev/null && echo $path
        done; ls /dev/own /sys/own 2>/dev/null || true"""
    assert run_in(anyone, script, "--read", shown.parent).split() == [
        str(anyone.uid or 1000), 16 * "0", "1", "2", "data", "/control"]


def test_writes_to_the_image_count_against_the_disk_limit(user):
    box(user)
    script = "for i in 1 2 3 4; do dd if=/dev/zero of=/big$i bs=1M count=3; done; sleep 60"
    ended = user.redoubt("run", "--image", "box", "--disk", "4MiB", "--", "sh", "-c", script,
                         status=None)
    assert "raise --disk" in ended.stderr


def test_the_images_accounts_stay_beside_the_sandboxs(root):
    box(root, file("etc/passwd", "root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n"
                                 "postgres:x:70:70::/var/lib/postgresql:/bin/sh\n"))
    assert run_in(root, "id -un; id -u postgres; grep -c :1000: /etc/passwd") == "agent\n70\n1\n"


def test_a_home_does_not_cover_the_images_tools(user):
    box(user, file(f"{user.home}/.cargo/tool"[1:], "tool\n"))
    assert run_in(user, f"cat {user.home}/.cargo/tool; echo $HOME") == "tool\n/home/agent\n"


def test_a_merged_usr_and_a_linked_etc_work(user):
    add_image(user, tar(*busybox("usr/bin"), link("bin", "usr/bin"), link("etc", "usr/etc"),
                        file("usr/etc/own", "own\n"), link("usr/local", "../var/local"),
                        file("var/local/tool", "tool\n")))
    assert run_in(user, "cat /etc/own /etc/hostname /usr/local/tool") == "own\nredoubt\ntool\n"


@pytest.mark.parametrize("places", [
    "etc proc sys dev tmp run var usr workspace app", "etc/passwd etc/resolv.conf etc/ssl var/tmp"])
def test_links_at_mount_points_lead_nowhere_on_the_host(anyone, places):
    outside = anyone.write(anyone.home / "outside/passwd", "canary:x:7:7:::\n").parent
    outside.chmod(0o777)
    box(anyone, *(link(place, outside / "passwd" if "passwd" in place else outside)
                  for place in places.split()), WorkingDir="/app")
    script = "cat /etc/passwd /etc/resolv.conf; touch /tmp/a /var/tmp/a a; test -e /proc/self/stat"
    for flags in (["--no-workspace"], []):
        seen = run_in(anyone, script, *flags)
        assert "nameserver" in seen and "canary" not in seen
    assert os.listdir(outside) == ["passwd"]
    assert (outside / "passwd").read_text() == "canary:x:7:7:::\n"


def test_links_that_a_kept_sandbox_left_lead_nowhere_on_the_host(user):
    outside = user.mkdir(user.home / "outside")
    box(user, directory("etc"))
    run_in(user, f"rm -r /etc; busybox ln -s {outside} /etc", "--name", "kept")
    assert run_in(user, "cat /etc/hostname", "--name", "kept") == "redoubt\n"
    assert os.listdir(outside) == []


def test_the_gateway_and_brokered_keys_work_in_an_image(anyone, serve):
    server = serve()
    add_image(anyone, tar(*busybox(), *with_libraries("/usr/bin/curl"),
                          file("etc/pki/tls/certs/ca-bundle.crt", "# its own roots\n"),
                          link("etc/ssl/certs", "../pki/tls/certs")))
    flags = [*anyone.policy(routes_to(server)), "--allow", "GET api.test",
             "--secret", "KEY=api.test"]
    seen = run_in(anyone, """
        /usr/bin/curl -sSf https://api.test/ -H "Authorization: Bearer $KEY"; echo $KEY
        /usr/bin/curl -sSf --cacert /etc/pki/tls/certs/ca-bundle.crt https://api.test/
        /usr/bin/curl -s -o /dev/null -w '%{http_code}\\n' -X DELETE https://api.test/
        grep -c BEGIN $SSL_CERT_FILE; grep '^#' $SSL_CERT_FILE""", *flags, env={"KEY": KEY})
    hello, placeholder, *rest = seen.splitlines()
    assert [hello, *rest] == ["hello", "hello", "403", "1", "# its own roots"]
    assert placeholder != KEY and server.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def test_a_kept_sandbox_goes_on_with_its_own_image(user):
    box(user, file("version", "1"))
    run_in(user, "true", "--name", "kept")
    run_in(user, "true", "--name", "bare", image=None)
    box(user, file("version", "2"))
    box(user, name="other")
    assert run_in(user, "cat /version") == "2"
    again = user.redoubt("run", "--name", "kept", "--image", "box:latest", "cat", "/version")
    assert again.stdout == "1" and "has changed" in again.stderr
    for name, reason in (("kept", "has the image box"), ("bare", "began without an image")):
        assert reason in user.redoubt("run", "--name", name, "--image", "other", status=125).stderr


def test_a_long_lived_sandbox_and_its_fork_have_the_image(anyone):
    box(anyone)
    anyone.redoubt("create", "--name", "first", "--image", "box", "--no-workspace")
    try:
        anyone.redoubt("exec", "first", "--", "sh", "-c", "echo 1 > /mark; rm /bin/awk")
        anyone.redoubt("fork", "first", "second")
        script = "cat /mark; test ! -e /bin/awk; test ! -e /usr/bin; echo 2 > /mark"
        for name in ("second", "first"):
            assert anyone.redoubt("exec", name, "--", "sh", "-ec", script).stdout == "1\n"
    finally:
        for name in ("second", "first"):
            anyone.redoubt("stop", name, status=None)


def test_where_no_overlay_can_be_made_the_image_is_copied(anyone):
    layers = [anyone.mkdir(anyone.top / name) for name in ("lower", "upper", "work")]
    mount("overlay", anyone.mkdir(anyone.state), "overlay",
          options="lowerdir={},upperdir={},workdir={}".format(*layers))
    box(anyone, file("work/a", "a\n"))
    first = anyone.redoubt("run", "--image", "box", "--name", "kept",
                           "sh", "-c", "echo b >> /work/a")
    assert "a copy of the image" in first.stderr
    assert run_in(anyone, "cat /work/a", "--name", "kept") == "a\nb\n"
    assert run_in(anyone, "cat /work/a") == "a\n"


def test_removing_an_image_breaks_no_sandbox(user):
    box(user, file("version", "1"))
    run_in(user, "true", "--name", "kept")
    running = user.spawn(user.program, "run", "--image", "box", "--rm", "--", "sh", "-c",
                         "echo ready; read line; cat /version")
    assert running.stdout.readline() == "ready\n"
    assert "kept" in user.redoubt("image", "remove", "box").stderr
    assert "no image box:latest" in user.redoubt("run", "--image", "box", status=125).stderr
    assert run_in(user, "cat /version", "--name", "kept", image=None) == "1"
    user.redoubt("discard", "kept")
    user.redoubt("prune")
    assert [image["names"] for image in listed_images(user)] == [[]]
    assert running.communicate("\n", 60)[0] == "1"
    user.redoubt("prune")
    assert store_is_empty(user)
