"""The root that is built from nothing, and the project as a layer."""

import os
import socket

import pytest

from harness.calls import inside, outside
from harness.namespaces import MS_BIND, mount, replace_system_file


def exist(*paths):
    return f"[os.path.lexists(path) for path in {list(map(str, paths))}]"


def test_the_hosts_files_are_not_there(anyone, top):
    canaries = [anyone.write(path, "canary") for path in (
        anyone.home / ".ssh/id_ed25519", anyone.home / "other-project/file", top / "elsewhere",
        "/run/canary")]
    for directory in ("/tmp", "/dev/shm", "/srv", "/mnt"):
        mount("tmpfs", directory, "tmpfs")
        canaries.append(anyone.write(f"{directory}/canary"))
    assert all(outside(anyone, exist(*canaries)))
    assert not any(inside(anyone, exist(*canaries, anyone.state)))


def test_a_link_in_the_project_leads_nowhere_outside(user):
    canary = user.write(user.home / "private", "canary")
    (user.project / "absolute").symlink_to(canary)
    (user.project / "relative").symlink_to("../private")
    assert user.host_sh("cat absolute relative").stdout == 2 * "canary"
    assert user.sh("! cat absolute && ! cat relative && echo changed > absolute").stdout == ""
    assert canary.read_text() == "canary"


def test_the_root_has_only_what_programs_need(user):
    assert set(user.sh("ls -A /").stdout.split()) <= {
        "bin", "dev", "etc", "lib", "lib32", "lib64", "libx32", "opt", "proc", "run", "sbin", "sys",
        "tmp", "usr", "var"}


def test_only_the_sandboxs_own_places_are_mounted_writable(anyone):
    mounts = [line.split() for line in anyone.sh("cat /proc/self/mountinfo").stdout.splitlines()]
    assert {fields[4] for fields in mounts if fields[5].startswith("rw")} == {
        "/proc", "/dev/pts", "/dev/shm", "/tmp", "/var/tmp", str(anyone.home), str(anyone.project)}
    assert all("nosuid" in fields[5] for fields in mounts)


def test_system_programs_cannot_be_changed_even_by_their_owner(user):
    mount("tmpfs", "/usr/local", "tmpfs", options=f"uid={user.uid}")
    user.write("/usr/local/tool", "original")
    probe = "attempt(lambda: open('/usr/local/tool', 'a'))"
    assert (outside(user, probe), inside(user, probe)) == ("ok", "EROFS")


def test_etc_has_none_of_the_hosts_secrets_or_identity(root):
    replace_system_file("/etc/passwd", "root:x:0:0::/root:/bin/sh\ncanary:x:5:5::/:/bin/sh\n")
    replace_system_file("/etc/hosts", "127.0.0.9 canary\n")
    private = [path for path in ("/etc/shadow", "/etc/ssh/ssh_host_ed25519_key", "/etc/fstab",
                                 "/etc/ssl/private", "/etc/sudoers", "/etc/apt/sources.list",
                                 "/etc/environment")
               if os.path.exists(path)]
    assert private and not any(inside(root, exist(*private)))
    assert "canary" not in root.sh("cat /etc/passwd /etc/group /etc/hosts").stdout


@pytest.mark.parametrize("script", [
    "awk 'BEGIN { print 6 * 7 }'", "/sbin/ldconfig -p | wc -l", "date -d @0", "locale -a",
    "TZ=Asia/Tokyo date -d @0", "getent services https", ". /etc/os-release; echo $ID", "nproc",
    "fc-match sans", "python3 -c 'import sitecustomize'", "openssl version", "tput -T xterm colors"
])
def test_programs_find_their_settings_as_on_the_host(user, script):
    assert user.sh(script).stdout == user.host_sh(script).stdout


def test_the_user_has_an_account_and_a_home(user):
    assert user.sh("id -un; getent passwd $UID | cut -d: -f6").stdout == f"tester\n{user.home}\n"


def test_the_dangerous_parts_of_proc_are_masked(root):
    files = [path for name in ("kallsyms", "cmdline", "interrupts", "timer_list", "kcore",
                               "key-users") if os.path.exists(path := f"/proc/{name}")]
    probe = f"[len(open(path, 'rb').read(1)) for path in {files}]"
    assert any(outside(root, probe)) and not any(inside(root, probe))


def test_kernel_settings_cannot_be_written(root):
    # The file is only opened.
    probe = "attempt(lambda: os.open('/proc/sys/kernel/ns_last_pid', os.O_WRONLY))"
    assert (outside(root, probe), inside(root, probe)) == ("ok", "EROFS")


def test_sys_has_only_the_processors(user):
    assert user.sh("find /sys -maxdepth 3").stdout.split() == [
        "/sys", "/sys/devices", "/sys/devices/system", "/sys/devices/system/cpu"]


def test_dev_is_minimal_and_works(anyone):
    assert anyone.sh("ls /dev; ls /dev/pts; echo > /dev/null; head -c 3 /dev/urandom | wc -c; "
                     "echo out > /dev/stdout").stdout.split() == [
        "fd", "full", "null", "ptmx", "pts", "random", "shm", "stderr", "stdin", "stdout", "tty",
        "urandom", "zero", "ptmx", "3", "out"]


def test_a_device_cannot_be_made(root):
    probe = "attempt(lambda: os.mknod('null', 0o20666, os.makedev(1, 3)))"
    assert (inside(root, probe), outside(root, probe)) == ("EPERM", "ok")


def test_tmp_and_home_are_private_and_only_a_named_home_lasts(anyone):
    anyone.sh("touch /tmp/made /dev/shm/made ~/made", "--name", "kept")
    probe = exist("/tmp/made", "/dev/shm/made", anyone.home / "made")
    assert not any(outside(anyone, probe)) and not any(inside(anyone, probe))
    assert anyone.sh("ls -A /tmp /dev/shm ~ | grep -c made", "--name", "kept").stdout == "1\n"


def test_a_link_left_in_a_kept_home_cannot_redirect_a_mount(user):
    data = user.write(user.home / "shared/data/file", "canary").parent
    victim = user.mkdir(user.home / "victim")
    user.sh(f"ln -s {victim} ~/shared", "--name", "kept")
    assert user.sh(f"cat {data}/file", "--name", "kept", "--read", data).stdout == "canary"
    assert not list(victim.iterdir())


def snapshot(directory):
    return {path: (status.st_mode, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
            for path in (directory, *directory.rglob("*")) for status in [path.lstat()]}


def test_the_real_project_is_never_written(anyone):
    for name in ("edited", "deleted", "moved", "linked", "mode", "tree/deep/file", "folder/file"):
        anyone.write(name, "original\n")
    script = ("echo new >> edited; rm deleted; mv moved renamed; ln linked hard; echo new > hard; "
              "chmod 0 mode; rm -r tree; mv folder other; mkdir new; touch .; ls")
    before = snapshot(anyone.project)
    seen = anyone.sh(script).stdout
    assert snapshot(anyone.project) == before
    assert anyone.host_sh(script).stdout == seen
    assert snapshot(anyone.project) != before


def test_the_command_starts_where_it_was_typed_with_the_repository_around_it(user):
    user.host("git", "init", "--quiet")
    user.write("top.txt", "top\n")
    result = user.sh("pwd; cat ../top.txt", cwd=user.mkdir("src"))
    assert result.stdout == f"{user.project}/src\ntop\n"


@pytest.mark.parametrize("name", ["with space", "comma,colon:back\\slash", "line\nfeed", "größe"])
def test_a_project_may_have_any_name(anyone, name):
    project = anyone.write(anyone.home / name / "file", "old").parent
    anyone.sh("echo new > file", cwd=project)
    anyone.redoubt("apply", cwd=project)
    assert (project / "file").read_text() == "new\n"


@pytest.mark.parametrize("directory", ["/tmp", "/dev/shm"])
def test_a_project_may_lie_in_a_temporary_directory(anyone, directory):
    mount("tmpfs", directory, "tmpfs")
    project = anyone.write(f"{directory}/project/file", "old\n").parent
    assert anyone.sh("echo new >> file; cat file", cwd=project).stdout == "old\nnew\n"
    assert (project / "file").read_text() == "old\n"


@pytest.mark.parametrize("place", ["/", "/etc", "/tmp", "~", "~/.."])
def test_the_system_or_the_whole_home_is_refused_as_a_workspace(user, place):
    directory = os.path.normpath(place.replace("~", str(user.home)))
    for result in (user.sh("echo ran", cwd=directory, status=125),
                   user.sh("echo ran", "--workspace", directory, status=125)):
        assert result.stdout == "" and "cannot be the workspace" in result.stderr
        assert "--no-workspace" in result.stderr
    assert user.sh("pwd; ls -A", "--no-workspace", cwd=directory).stdout == "/workspace\n"


def test_the_home_is_refused_under_another_name_too(user, top):
    (top / "link").symlink_to(user.home)
    mount(user.home, user.mkdir(top / "bound"), flags=MS_BIND)
    for alias in (top / "link", top / "bound"):
        assert "whole home" in user.sh("true", "--workspace", alias, status=125).stderr
        assert "whole home" in user.sh("true", "--read", alias, status=125).stderr


def test_a_wrong_home_variable_does_not_let_the_real_home_in(user, top):
    replace_system_file("/etc/passwd", f"tester:x:{user.uid}:{user.uid}::{user.home}:/bin/sh\n")
    elsewhere = {"HOME": str(user.mkdir(top / "elsewhere"))}
    assert "whole home" in user.sh("true", cwd=user.home, env=elsewhere, status=125).stderr
    user.sh("true", env=elsewhere)


def test_a_workspace_that_contains_redoubts_state_is_refused(user):
    result = user.sh("true", env={"REDOUBT_HOME": str(user.project / "state")}, status=125)
    assert "overlaps redoubt's own state" in result.stderr


def test_a_granted_path_can_be_read_and_not_changed(anyone):
    file = anyone.write(anyone.home / "data/file", "canary", 0o600)
    anyone.write(anyone.home / "beside")
    probe = (f"[open('{file}').read(), attempt(lambda: open('{file}', 'a')), "
             f"attempt(lambda: os.chmod('{file}', 0)), os.path.exists('{anyone.home}/beside')]")
    for granted in (file, file.parent):
        assert inside(anyone, probe, "--read", granted) == ["canary", "EROFS", "EROFS", False]


@pytest.mark.parametrize("beneath_a_mount", [False, True])
def test_a_socket_or_fifo_under_a_granted_path_is_not_reachable(anyone, beneath_a_mount):
    data = anyone.mkdir(anyone.home / "data")
    inner = anyone.mkdir(data / "inner")
    if beneath_a_mount:
        mount("tmpfs", inner, "tmpfs")
    anyone.write(inner / "file", "canary")
    os.mkfifo(inner / "fifo", 0o666)
    os.chmod(inner / "fifo", 0o666)
    reader = os.open(inner / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    with socket.socket(socket.AF_UNIX) as listener, os.fdopen(reader):
        listener.bind(str(inner / "socket"))
        listener.listen()
        os.chmod(inner / "socket", 0o777)
        probe = (f"[attempt(lambda: socket.socket(socket.AF_UNIX).connect('{inner}/socket')), "
                 f"attempt(lambda: os.open('{inner}/fifo', os.O_WRONLY | os.O_NONBLOCK)), "
                 f"open('{inner}/file').read()]")
        assert outside(anyone, probe, setup="import socket") == ["ok", "ok", "canary"]
        *refused, content = inside(anyone, probe, "--read", data, setup="import socket")
        assert "ok" not in refused and content == "canary"
        assert "only ordinary files" in anyone.sh("true", "--read", inner / "socket",
                                                  status=125).stderr


@pytest.mark.parametrize("place", ["~/project", "/usr/local"])
def test_a_socket_in_the_project_or_among_the_programs_is_not_reachable(user, place):
    mount("tmpfs", "/usr/local", "tmpfs", options="mode=0755")
    path = f"{user.mkdir(place.replace('~', str(user.home)) + '/var')}/socket"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen()
        os.chmod(path, 0o777)
        probe = f"attempt(lambda: socket.socket(socket.AF_UNIX).connect('{path}'))"
        assert outside(user, probe, setup="import socket") == "ok"
        assert inside(user, probe, setup="import socket") != "ok"


def test_a_grant_never_shows_redoubts_state(user):
    user.write(user.home / ".local/visible")
    assert user.sh(f"ls ~/.local; ls -A {user.state}", "--read", user.home / ".local").stdout == \
        "state\nvisible\n"
    assert "redoubt's own state" in user.sh("true", "--read", user.state, status=125).stderr


@pytest.mark.parametrize("path", ["~", "/", "/proc/1", "/sys", "/dev", "/etc", "/run", "missing"])
def test_a_grant_that_cannot_be_given_is_refused(user, path):
    result = user.sh("echo ran", "--read", path, status=125)
    assert result.stdout == "" and "fix: " in result.stderr


def test_hundreds_of_paths_can_be_granted(anyone):
    files = [anyone.write(anyone.home / f"data/{number}", "x") for number in range(300)]
    flags = [word for file in files for word in ("--read", file)]
    assert anyone.sh("cat ~/data/*", *flags).stdout == 300 * "x"
