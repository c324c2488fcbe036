"""Homes, projects and systems that are not laid out in the plainest way."""

import os
import subprocess

import pytest

from harness.namespaces import MS_BIND, mount, replace_system_file
from harness.servers import routes_to

COPY_NOTICE = "working on a copy of the project"


def edit_and_apply(user, directory, **options):
    """Gives the run. The edit must reach the host with apply, and not before."""
    file = user.write(directory / "file", "old\n")
    run = user.sh("pwd; pwd -P; cat file; echo new > file", cwd=directory, **options)
    assert run.stdout.endswith("\nold\n")
    assert file.read_text() == "old\n"
    user.redoubt("apply", cwd=directory, **options)
    assert file.read_text() == "new\n"
    return run


def mount_for(user, path, kind="tmpfs"):
    mount(kind, user.mkdir(path), kind)
    os.chown(path, user.uid, user.uid)
    os.chmod(path, 0o755)
    return path


def test_a_home_behind_a_link_is_spelled_as_outside(anyone):
    link = anyone.top / "link"
    link.symlink_to("home")
    anyone.write(anyone.home / ".local/bin/tool", "#!/bin/sh\necho found", 0o755)
    anyone.env.update(HOME=str(link), PWD=f"{link}/project", PATH=f"{link}/.local/bin:/usr/bin")
    run = edit_and_apply(anyone, anyone.project)
    assert run.stdout == f"{link}/project\n{anyone.project}\nold\n"
    assert anyone.sh("echo ~; touch ~/new; tool").stdout == f"{link}\nfound\n"
    assert not (anyone.home / "new").exists()


def test_a_project_behind_a_link_is_spelled_as_outside(anyone):
    real = anyone.mkdir(anyone.top / "disk/work")
    anyone.write(anyone.top / "disk/neighbour")
    link = anyone.home / "work"
    link.symlink_to("../disk/work")
    assert edit_and_apply(anyone, link, env={"PWD": str(link)}).stdout == f"{link}\n{real}\nold\n"
    assert anyone.sh("ls ..", "--workspace", link).stdout == "work\n"


def test_dangling_and_circular_links_stop_nothing(user):
    links = {"project/dangling": "nowhere", "project/circle": "circle", "project/.env": "/missing",
             ".gitconfig": "dotfiles/gitconfig", ".tool-versions": ".tool-versions",
             ".terminfo": "gone", "bin/tool": "../gone/tool", "bin/circle": "circle",
             "old-bin": "gone", ".claude": "dotfiles/claude"}
    for path, target in links.items():
        user.mkdir((user.home / path).parent)
        (user.home / path).symlink_to(target)
    user.env["PATH"] += f":{user.home}/bin:{user.home}/old-bin"
    run = user.sh("readlink dangling circle .env", *user.policy(
        'version = 1\n[filesystem]\ncopy = ["~/.claude/skills"]'))
    assert run.stdout == "nowhere\ncircle\n/missing\n"


@pytest.mark.parametrize("target", ["../run/systemd/resolve/stub-resolv.conf", "/missing"])
def test_a_resolver_file_that_is_a_link_is_no_obstacle(user, serve, target):
    layers = [user.mkdir(user.top / name) for name in ("upper", "work")]
    mount("overlay", "/etc", "overlay",
          options=f"lowerdir=/etc,upperdir={layers[0]},workdir={layers[1]}")
    replace_system_file("/run/systemd/resolve/stub-resolv.conf", "nameserver 127.0.0.53\n")
    os.symlink(target, "/etc/resolv.new")
    os.replace("/etc/resolv.new", "/etc/resolv.conf")
    policy = user.policy("version = 1\n" + routes_to(serve()))
    run = user.sh("curl -sS https://api.test/; ls /run | sed /^redoubt$/d",
                  *policy, "--allow", "api.test")
    assert run.stdout == "hello\n"


@pytest.mark.parametrize("name", ["two words", "a,b", "a:b", "back\\slash", "new\nline", "-dash",
                                  "quote'\"$x", os.fsdecode(b"latin-\xe9\xff")], ids=ascii)
def test_any_bytes_may_be_in_the_names_of_home_project_and_state(anyone, name):
    home = anyone.mkdir(anyone.top / name)
    project = anyone.mkdir(home / name)
    anyone.env["HOME"] = str(home)
    anyone.write(project / name / ".env", "TOKEN=canary\n")
    granted = anyone.write(home / "data" / name / name, "granted\n")
    assert edit_and_apply(anyone, project).stdout == f"{project}\n{project}\nold\n"
    run = anyone.sh("echo ~; id -un; cat ~/data/*/* ./*/.env", "--read", granted.parent,
                    cwd=project)
    assert run.stdout.startswith(f"{home}\n") and "granted\nTOKEN=" in run.stdout
    assert "canary" not in run.stdout


def test_a_start_in_a_subdirectory_has_the_whole_repository(anyone):
    anyone.write("top-file", "top\n")
    directory = anyone.mkdir("packages/web")
    anyone.host("git", "init", "-q")
    run = anyone.sh("pwd; cat ../../top-file; git rev-parse --show-toplevel; touch here ../there",
                    cwd=directory)
    assert run.stdout == f"{directory}\ntop\n{anyone.project}\n"
    assert sorted(anyone.changes()) == ["packages/there", "packages/web/here"]


def test_a_repository_of_dotfiles_does_not_make_the_home_the_project(user):
    user.host("git", "init", "-q", user.home)
    user.write(user.home / "diary")
    assert user.sh("ls -A ~").stdout == ".installs\nproject\n"


@pytest.mark.parametrize("place", ["/tmp", "/dev/shm", "/run/media", "/usr/local/src", "/opt"])
def test_a_project_may_lie_where_the_sandbox_has_things_of_its_own(user, place):
    os.makedirs(place, exist_ok=True)
    mount("tmpfs", place, "tmpfs", options="mode=0755")
    edit_and_apply(user, user.mkdir(f"{place}/work"))


def test_a_project_with_a_mount_beneath_it_needs_no_copy(anyone):
    data = mount_for(anyone, anyone.project / "data")
    anyone.write(data / "file", "old\n")
    run = anyone.sh("cat data/file; echo new > data/file; touch top")
    assert run.stdout == "old\n"
    assert COPY_NOTICE not in run.stderr
    assert (data / "file").read_text() == "old\n"
    anyone.redoubt("apply")
    assert (data / "file").read_text() == "new\n" and (anyone.project / "top").exists()


def test_a_project_with_a_file_mounted_in_it_shows_the_mounted_file(user):
    mount(user.write(user.home / "real", "mounted\n"), user.write("settings", "covered\n"),
          flags=MS_BIND)
    assert user.sh("cat settings").stdout == "mounted\n"


def test_a_project_that_is_itself_a_mount_needs_no_copy(user):
    project = mount_for(user, user.home / "disk")
    assert COPY_NOTICE not in edit_and_apply(user, project).stderr


def test_a_granted_tree_shows_the_mounts_beneath_it(anyone):
    anyone.write(anyone.home / "data/top", "top\n")
    anyone.write(mount_for(anyone, anyone.home / "data/sets/disk") / "file", "mounted\n")
    run = anyone.sh("cd ~/data; cat top sets/disk/file; ! touch new && ! touch sets/disk/new",
                    "--read", anyone.home / "data")
    assert run.stdout == "top\nmounted\n"


def test_state_on_a_filesystem_without_attributes_is_a_copy_and_says_so(anyone):
    anyone.env["REDOUBT_HOME"] = f"{mount_for(anyone, anyone.top / 'disk', 'ramfs')}/state"
    assert COPY_NOTICE in edit_and_apply(anyone, anyone.project).stderr


def mount_overlay_for(user, name, lower):
    upper, work, merged = (user.mkdir(user.top / f"{name}-{part}") for part in "uwm")
    mount("overlay", merged, "overlay", options=f"lowerdir={lower},upperdir={upper},workdir={work}")
    return merged


def test_state_on_an_overlay_as_in_a_container_is_a_copy_and_says_so(anyone):
    disk = mount_overlay_for(anyone, "disk", anyone.mkdir(anyone.top / "image"))
    anyone.env["REDOUBT_HOME"] = f"{disk}/state"
    assert COPY_NOTICE in edit_and_apply(anyone, anyone.project).stderr


def test_a_project_that_can_carry_no_further_overlay_needs_no_copy(anyone):
    below = mount_overlay_for(anyone, "first", anyone.project)
    project = mount_overlay_for(anyone, "second", below)
    assert COPY_NOTICE not in edit_and_apply(anyone, project).stderr


def test_a_project_shared_with_a_group_can_be_edited(user):
    user.mkdir("shared")
    subprocess.run(["chgrp", "-R", "54000", user.project], check=True)
    run = edit_and_apply(user, user.project / "shared")
    assert COPY_NOTICE not in run.stderr


def test_a_single_file_of_another_group_can_be_edited(user):
    os.chown(user.write("file"), user.uid, 54000)
    user.sh("echo new > file")
    user.redoubt("apply")
    assert user.read("file") == "new\n"


def test_a_home_that_does_not_exist_is_made_inside(user):
    env = {"HOME": "/nonexistent", "REDOUBT_HOME": str(user.state)}
    assert user.sh("touch ~/new; ls ~", env=env).stdout == "new\n"
