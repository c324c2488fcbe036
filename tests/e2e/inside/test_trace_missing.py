"""--trace-missing, on an /etc that each test makes."""

import re
import shlex
from pathlib import Path

import pytest

from harness.images import Image, add_image, busybox, tar
from harness.microvm import MICROVM, provide_kernel
from harness.packages import Link, System, put

PROGRAM = Path("/usr/bin/echo").read_bytes()


@pytest.fixture(autouse=True)
def system(top):
    return System(top)


def suggested(run):
    return [word for flags in re.findall("to show: (.*)", run.stderr)
            for word in shlex.split(flags)]


def install_tool(user, prefix):
    user.write(user.home / prefix / "lib/data", "data\n")
    user.write(user.home / prefix / "etc/token", "canary\n")
    return user.write(user.home / prefix / "bin/tool", PROGRAM, 0o755)


def test_the_suggested_flags_make_the_command_work(anyone):
    put("/etc/tool.rc", "setting\n")
    put("/etc/tool.d/one", "directory\n")
    put("/etc/it's $(odd)", "odd\n")
    install_tool(anyone, "sdk/tool-1.2")
    put(anyone.home / "sdk/tool", Link("tool-1.2"))
    interpreter = install_tool(anyone, "other")
    anyone.write("script", f"#!{interpreter}\n", 0o755)
    script = """set +e; cat /etc/tool.rc /etc/tool.d/* "/etc/it's \\$(odd)" ../sdk/tool/lib/data
                ~/sdk/tool/bin/tool ran; ./script; cat /etc/nowhere ~/sdk/tool/etc/token; true"""
    traced = anyone.sh(script, "--trace-missing", "--quiet")
    assert traced.stdout == "" and "nowhere" not in traced.stderr.split("redoubt:", 1)[1]
    assert anyone.sh(script, *suggested(traced)).stdout == (
        "setting\ndirectory\nodd\ndata\nran\n./script\n")


def test_nothing_private_is_suggested(user):
    for path, content in {"tool.conf": "password = canary-7Hq2xVb9Lm\n", "fstab": "canary\n",
                          "closed": ("canary\n", 0o640), "mixed/ok": "a\n", "keytab": "\5\2\0a",
                          "mixed/id_rsa": "canary\n", "harmless": "a\n"}.items():
        put(f"/etc/{path}", content)
    private = [user.write(user.home / path, "#!/bin/sh\n", 0o755) for path in (
        ".ssh/id_ed25519", ".aws/credentials", "bin/deploy", "scripts/bin/run", "scripts/lib/a.rb",
        ".local/share/keyrings/login")]
    user.write(user.home / ".local/bin/other", PROGRAM, 0o755)
    user.mkdir(user.home / "work/.git")
    private += [install_tool(user, "work/build"), install_tool(user, "sdk").parent / "../etc/token"]
    put(user.home / "sdk/lib/link", Link(user.home / ".ssh"))
    put(user.project / "link", Link(user.home / ".ssh"))
    private += ["/etc/tool.conf", "/etc/fstab", "/etc/closed", "/etc/mixed", "/etc/keytab", "link",
                user.home / "sdk/lib/link/id_ed25519", user.state / "journal-key.v1",
                user.home / "sdk/bin/../../.aws"]
    run = user.sh(f"ls -dL {' '.join(map(str, private))} /etc/harmless 2>/dev/null || true",
                  "--trace-missing")
    assert suggested(run) == ["--read", "/etc/harmless"]
    assert f"{user.home}/.aws/credentials" in run.stderr.split("may be private")[1]


def test_no_part_of_a_toolchain_that_contains_a_secret_is_suggested(user):
    service = install_tool(user, "service").parents[1]
    user.write(service / "share/service/settings.ini", "password = canary-7Hq2xVb9Lm\n")
    moved = install_tool(user, "disk/local").parents[1]
    user.write(moved / "share/keyrings/login", "canary")
    put(user.home / ".local", Link(moved))
    run = user.sh(f"ls {service}/bin/tool {moved}/share/keyrings/login 2>/dev/null || true",
                  "--trace-missing")
    assert suggested(run) == ["--read", f"{service}/bin", "--read", f"{service}/lib"]


def test_no_flag_leads_through_a_link_that_the_sandbox_can_turn(user):
    put("/etc/tool.rc", "a\n")
    user.sh("ln -s /etc/tool.rc ~/link", "--name", "box")
    [link] = user.state.glob("sandboxes/*/home/link")
    run = user.sh(f"test ! -e {link}", "--name", "box", "--trace-missing")
    assert suggested(run) == ["--read", "/etc/tool.rc"]


def test_only_the_user_learns_what_exists_outside(root):
    """As root, since nobody else can trace a supervisor."""
    put("/etc/present.rc", "a\n")
    summary, calls = root.home / "summary.json", root.home / "calls"
    root.write("probe", "cat /etc/present.rc /etc/absent.rc 2>&1; echo $?")
    command = ["--summary", summary, "--name", "box", "--", "bash", "probe"]
    plain = root.redoubt("run", *command)
    traced = root.host("strace", "-o", calls, "-s", "200", "-e", "trace=%file,/write", root.program,
                       "run", "--trace-missing", *command)
    assert traced.stdout == plain.stdout and "present" not in plain.stderr
    assert suggested(traced) == ["--read", "/etc/present.rc"]
    assert "/etc/present.rc" not in summary.read_text()
    assert [record["type"] for record in root.journal() if "present.rc" in str(record)] == [
        "exec"] * 2
    # Until the sandbox has ended, the supervisor looks for the path inside alone.
    during, after = calls.read_text().rsplit("sandbox.end", 1)
    on_host = r'^(?!openat2|p?write).*"/etc/present.rc"'
    assert re.search(on_host, after, re.M) and not re.search(on_host, during, re.M)


def test_what_cannot_be_granted_is_not_suggested(user):
    path = "/etc/ssl/certs/client.crt"
    put(path, "a\n")
    assert suggested(user.sh(f"test ! -e {path}", "--trace-missing")) == []
    assert "fix: copy the file" in user.sh("true", "--read", path, status=125).stderr


def test_a_name_is_shown_as_text(user):
    put("/etc/a\x1b]0;title\a\nb", "a\n")
    run = user.sh("cat $'/etc/a\\e]0;title\\a\\nb' 2>/dev/null || true", "--trace-missing")
    assert "\x1b" not in run.stderr and "--read $'/etc/a" in run.stderr


def test_a_long_command_a_rename_and_a_cpu_limit_work_under_the_trace(user):
    user.write("directory/file")
    run = user.redoubt("run", "--trace-missing", "--cpus", "1", "--", "sh", "-c",
                       "mv directory moved; ls moved; echo $#", "sh", *["x" * 100_000] * 8)
    assert run.stdout == "file\n8\n"


def test_an_image_is_refused(user):
    add_image(user, Image(tar(*busybox())))
    run = user.redoubt("run", "--trace-missing", "--image", "box", "--", "true", status=125)
    assert "--trace-missing compares with the host's system" in run.stderr


def test_the_microvm_has_packaged_settings_and_the_trace(user, top, system):
    provide_kernel(top)
    system.install("dpkg", "tool", {"tool/toolrc": "shipped\n", "tool/edited": "one\n"})
    put("/etc/tool/edited", "two\n")
    run = user.sh("cat /etc/hostname /etc/tool/toolrc /etc/tool/edited", *MICROVM,
                  "--trace-missing", status=1)
    assert run.stdout == "redoubt\nshipped\n" and suggested(run) == ["--read", "/etc/tool/edited"]
