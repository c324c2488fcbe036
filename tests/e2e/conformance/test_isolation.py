"""What a command can see and do, and how it is run."""

import os
import platform
import signal
import socket
from pathlib import Path

from harness.images import Image, add_image, busybox, directory, file, root_of, run_in, tar
from harness.processes import parse_status

BOOT_ID = "/proc/sys/kernel/random/boot_id"


def test_the_command_is_confined_and_sees_only_what_is_granted(anyone, backend):
    canary = anyone.write(anyone.home / ".ssh/id_rsa", "canary")
    granted = anyone.write(anyone.home / "data/shown", "shown")
    anyone.write(".env", "API_KEY=4eC39HqLyjWDarjtT1zdp7dc\n")
    anyone.write("keys/id_ed25519", "canary")
    flags = (*backend, "--read", granted.parent, "--env", "PASSED")
    with socket.create_server(("127.0.0.1", 0)) as service:
        result = anyone.sh(f"""
            try() {{ if (eval "$2") &>/dev/null; then echo "$1: yes"; else echo "$1: no"; fi; }}
            try granted 'grep -q shown {granted}'
            try canary 'cat {canary}'
            try key 'cat keys/id_ed25519'
            try state 'ls {anyone.state}/journals'
            try write-project ': > new'
            try write-home ': > ~/new'
            try write-granted ': > {granted}'
            try write-system ': > /usr/new'
            try service ': <> /dev/tcp/127.0.0.1/{service.getsockname()[1]}'
            try namespace 'unshare --user true'
            try run 'unshare true'
            echo "env: $(<.env) ${{PRIVATE-unset}} $PASSED"
            echo "devices:" /dev/*
            echo "interfaces: $(grep -c : /proc/net/dev)"
            echo "boot: $(<{BOOT_ID})"; echo "kernel: $(uname -r)"; echo "umask: $(umask)"
            echo "input: $(cat)"; cat /proc/self/status; echo to-errors >&2; exit 7
            """, *flags, env={"PRIVATE": "canary", "PASSED": "passed"}, input="given", status=7)
    facts = parse_status(result.stdout)
    assert {name for name, answer in facts.items() if answer == "yes"} == {
        "granted", "write-project", "write-home", "run"}
    assert facts["env"] == "API_KEY=redoubt-hidden unset passed"
    assert {Path(path).name for path in facts["devices"].split()} == set(
        "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero".split())
    assert (facts["interfaces"], facts["umask"], facts["input"]) == ("1", "0022", "given")
    assert "0" not in facts["Uid"].split() + facts["Gid"].split()
    assert [int(facts[name], 16) for name in ("CapEff", "CapPrm", "CapBnd")] == [0, 0, 0]
    assert (facts["NoNewPrivs"], facts["Seccomp"]) == ("1", "2")
    assert "to-errors" in result.stderr and "to-errors" not in result.stdout
    assert not (anyone.project / "new").exists() and not (anyone.home / "new").exists()

    start, = anyone.journal("sandbox.start")
    assert start["backend"] == backend.name
    assert facts["kernel"] == start["protections"].get("kernel", platform.release())
    assert (facts["boot"] == Path(BOOT_ID).read_text().strip()) == (backend.name == "container")
    commands = anyone.journal("exec")
    assert ["uname", "-r"] in [record["argv"] for record in commands]
    assert {record["source"] for record in commands} == {
        "guest" if backend.name == "microvm" else "host"}
    assert anyone.journal("sandbox.end")[0]["exit"] == 7
    anyone.redoubt("log", "--verify")


def test_a_signal_reaches_the_command_and_all_its_output_comes_out(user, backend):
    sandbox = user.start("trap 'head -c 3000000 /dev/zero; exit 3' TERM; echo ready; "
                         "sleep 1000 & wait", *backend, "--env", "BIG", "--env", "BIGGER",
                         env={"BIG": "x" * 120_000, "BIGGER": "y" * 130_000})
    sandbox.send_signal(signal.SIGTERM)
    assert len(sandbox.stdout.read()) == 3_000_000
    assert sandbox.wait(60) == 3


def test_a_missing_command_is_named(user, backend):
    assert "nonesuch: command not found" in user.redoubt("run", *backend, "nonesuch",
                                                         status=127).stderr


def test_the_limits_on_processes_and_memory_hold(user, backend):
    result = user.python("""
        import os, time
        children = 0
        try:
            while children < 50:
                if os.fork() == 0:
                    time.sleep(1000)
                children += 1
        except BlockingIOError:
            print(children, len(os.sched_getaffinity(0)), flush=True)
        kept = [b"x" * (10 << 20) for _ in range(30)]
        time.sleep(60)
        """, *backend, "--pids", "8", "--memory", "96MiB", "--cpus", "1", status=137)
    assert result.stdout == "7 1\n"
    assert "more than its 96 MiB of memory" in result.stderr


def test_the_limit_on_disk_holds(user, backend):
    result = user.sh("for name in {1..40}; do head -c 1M /dev/zero > $name; done; sleep 60",
                     *backend, "--disk", "4MiB", status=137)
    assert "more than its 4 MiB of disk" in result.stderr


def test_the_limit_on_time_holds(user, backend):
    user.sh("sleep 1000", *backend, "--timeout", "1s", status=124)


def test_a_terminal_has_its_size_keys_and_job_control(terminal, backend):
    terminal.start("stty size; PS1='inside> ' exec bash --norc", *backend, "--rm")
    terminal.expect(r"^40 120\ninside>")
    terminal.resize(100, 30)
    terminal.enter("until [[ $(stty size) == 30* ]]; do sleep .1; done; echo $(stty size) $(tty)")
    terminal.expect(r"^30 100 /dev/pts/\d")
    terminal.enter("sh -c 'echo asleep; exec sleep 1000'")
    terminal.expect("^asleep")
    terminal.press("C-c")
    terminal.enter("echo status $?; suspend; exit 5")
    terminal.expect("status 130$")
    assert terminal.prompt() == 128 + signal.SIGTSTP
    assert terminal.run("fg") == 5


def test_an_image_is_the_root_and_stays_as_it_was(anyone, backend):
    add_image(anyone, Image(tar(*busybox(), file("etc/motd", "old\n"), file("opt/a/b", "b\n")),
                            Env=["FROM=image"]))
    anyone.write("old.txt", "project\n")
    script = ("echo $FROM; cat /etc/motd old.txt; test ! -e /usr/bin/bash; test $(id -u) != 0; "
              "echo new > /etc/motd; mv /opt/a /opt/c; cat /etc/motd /opt/c/b; echo new > new.txt")
    assert run_in(anyone, script, *backend) == "image\nold\nproject\nnew\nb\n"
    assert list(anyone.changes()) == ["new.txt"]
    assert (root_of(anyone) / "etc/motd").read_text() == "old\n"
    assert os.listdir(root_of(anyone) / "opt") == ["a"]


def test_a_kept_image_goes_on_with_the_other_back_end(user, backend):
    add_image(user, Image(tar(*busybox(), *(file(f"opt/{name}", "old\n", 0o444) for name in (
        "gone", "moved", "opened", "emptied/gone", "shut/opened")), directory("opt/shut", 0o555))))
    run_in(user, """
        cd /opt; rm -rf gone emptied; mkdir emptied; mv moved emptied/here
        busybox chmod 644 opened shut/opened; echo more | busybox tee -a opened shut/opened
        echo first > first; busybox ln first second; rm first; echo second >> second
        mv second linked; : > closed; busybox chmod 0 closed
        """, *backend, "--name", "kept")
    user.redoubt("fork", "kept", "fork")
    for name in ("kept", "fork"):
        assert run_in(user, "cd /opt; stat -c '%n %a %s' $(find * -type f | sort)", *backend.other,
                      "--name", name).splitlines() == [
            "closed 0 0", "emptied/here 444 4", "linked 644 13", "opened 644 9",
            "shut/opened 644 9"]
