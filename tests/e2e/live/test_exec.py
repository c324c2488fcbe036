"""Commands in a long-lived sandbox."""

import os
import signal

import pytest

from harness.live import Box, supervisors
from harness.microvm import process_named
from harness.user import wait_until

DETACH = "(setsid nohup env -i sleep 600 >/dev/null 2>&1 &)"


def test_a_command_has_its_streams_and_its_status(anyone):
    box = Box.create(anyone)
    result = box.sh("cat /dev/stdin >/dev/stdout; echo no >/dev/stderr; exit 7", input="in\n",
                    status=7)
    assert (result.stdout, result.stderr) == ("in\n", "no\n")
    box.sh("kill -TERM $$", status=143)


def test_large_binary_streams_and_arguments_arrive_whole(box):
    data = os.urandom(3 << 20)
    assert box.exec("cat", input=data, text=False).stdout == data
    words = [letter * 100_000 for letter in "abcde"]
    assert box.exec("echo", *words).stdout.split() == words


def test_commands_share_files_and_the_network_but_not_the_project(box, user):
    box.sh("echo 1 > made; echo 2 > /tmp/made; echo 3 > ~/made")
    assert box.sh("cat made /tmp/made ~/made").stdout == "1\n2\n3\n"
    assert not (user.project / "made").exists()
    assert list(user.changes("box")) == ["made"]
    user.redoubt("apply", "box")
    assert user.read("made") == box.sh("cat made").stdout == "1\n"


def test_commands_run_side_by_side(box):
    box.sh("mkfifo /tmp/{0..7}")
    readers = [box.start(f"echo ready; cat /tmp/{n}; exit {n}") for n in range(8)]
    box.sh("for n in {7..0}; do echo for $n > /tmp/$n; done")
    assert [(reader.communicate(timeout=60)[0], reader.returncode) for reader in readers] == [
        (f"for {n}\n", n) for n in range(8)]


def test_a_command_is_confined_recorded_and_inherits_nothing(box, user):
    status = box.sh("grep -E '^(CapEff|NoNewPrivs|Seccomp|SigBlk|SigIgn):' /proc/self/status")
    assert [int(word, 16) for word in status.stdout.split()[1::2]] == [0, 0, 0, 1, 2]
    assert box.exec("ls", "/proc/self/fd").stdout.split() == ["0", "1", "2", "3"]
    assert "Permission denied" in box.sh("ls /proc/$PPID/fd", status=2).stderr
    assert box.sh("echo ${CANARY-unset}", env={"CANARY": "x"}).stdout == "unset\n"
    assert ["ls", "/proc/self/fd"] in [record["argv"] for record in user.journal("exec", "box")]


def test_variables_and_the_directory_are_one_commands_own(box, user):
    box.sh("mkdir sub")
    result = user.redoubt("exec", "--env", "A=1", "box", "--env", "B", "--cwd", "sub", "sh", "-c",
                          "echo $A $B $PWD", env={"B": "2"})
    assert result.stdout == f"1 2 {user.project}/sub\n"
    assert box.sh("echo ${A-unset} $PWD").stdout == f"unset {user.project}\n"
    key = "GITHUB_TOKEN=ghp_" + 36 * "a"
    assert "looks like a credential" in box.sh("true", "--env", key, status=125).stderr


def test_a_command_that_cannot_start_says_why(box, user):
    assert "command not found" in box.exec("no-such-program", status=127).stderr
    assert "cannot run" in box.exec("/etc/passwd", status=126).stderr
    assert "cannot enter /absent" in box.sh("true", "--cwd", "/absent", status=125).stderr
    assert "--timeout" in box.sh("true", "--timeout", "soon", status=125).stderr
    assert "no sandbox named" in user.redoubt("exec", "other", "true", status=125).stderr


@pytest.mark.parametrize("prelude", ["true", "trap '' TERM", "kill -STOP $PPID"])
def test_a_timeout_ends_the_whole_tree_and_no_other(box, prelude):
    other = box.start("echo ready; exec cat")
    result = box.sh(f"{prelude}; {DETACH}; sleep 600", "--timeout", "700ms", status=124)
    assert "ran for its 700ms" in result.stderr
    assert box.count("sleep") == 0
    assert other.communicate("alive", 60)[0] == "alive"


@pytest.mark.long
def test_a_timeout_returns_even_from_a_sandbox_that_has_gone_silent(box, user):
    supervisor, = supervisors(user).values()
    init = process_named(supervisor, "redoubt-init")
    os.kill(init, signal.SIGSTOP)
    assert "has not said" in box.sh("sleep 600", "--timeout", "1ms", status=124).stderr
    os.kill(init, signal.SIGCONT)
    wait_until(lambda: box.count("sleep") == 0)


def test_killing_its_runner_frees_no_process(box):
    box.sh(f"{DETACH}; kill -KILL $PPID; sleep 600", status=137)
    assert box.count("sleep") == 0


def test_what_a_command_leaves_in_the_background_lives_and_can_write(box):
    box.sh(f"{DETACH}; mkfifo /tmp/go /tmp/done; "
           "(cat /tmp/go; head -c 500000 /dev/zero && echo wrote > /tmp/done) &")
    assert box.sh("echo > /tmp/go; cat /tmp/done").stdout == "wrote\n"
    wait_until(lambda: box.count("sleep") == 1)


def test_an_endless_writer_in_the_background_does_not_block_exec(box):
    box.sh("yes & sleep 0.1", text=False)


def test_a_command_whose_reader_has_gone_gets_sigpipe(box, user):
    assert user.host_sh("redoubt exec box yes | head -1; echo $PIPESTATUS").stdout == "y\n141\n"


def test_signals_reach_the_command_and_a_dead_client_takes_it_along(box):
    process = box.start("trap 'exit 42' USR1; echo ready; while :; do read -t 0.1 || :; done")
    process.send_signal(signal.SIGUSR1)
    assert process.wait(60) == 42
    box.start(f"{DETACH}; echo ready; sleep 600").kill()
    wait_until(lambda: box.count("sleep") == 0)


def test_running_out_of_memory_is_told_and_spares_the_sandbox(anyone):
    box = Box.create(anyone, "--memory", "64MiB")
    hog = "import time; held = b'x' * (200 << 20); time.sleep(600)"
    assert "64 MiB of memory" in box.exec("python3", "-c", hog, status=137).stderr
    assert box.sh("kill -KILL $$", status=137).stderr == ""


def test_a_directory_of_the_project_can_be_renamed(user):
    user.write("old/file", "text")
    box = Box.create(user)
    box.exec("python3", "-c", "import os; os.rename('old', 'new')")
    assert box.exec("cat", "new/file").stdout == "text"
