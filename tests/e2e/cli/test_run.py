"""redoubt run: its exit status, its summary and what it keeps."""

import json
import signal
import time

import pytest

from harness.namespaces import mount
from harness.servers import routes_to
from harness.user import wait_until


def listed(user):
    return {entry["name"]: entry for entry in json.loads(user.redoubt("list", "--json").stdout)}


@pytest.mark.parametrize("script, status", [("true", 0), ("exit 1", 1), ("exit 255", 255),
                                            ("kill -KILL $$", 128 + signal.SIGKILL),
                                            ("kill -SEGV $$", 128 + signal.SIGSEGV)])
def test_the_exit_status_is_the_commands(user, script, status):
    assert user.sh(script, status=status).stderr == ""


@pytest.mark.parametrize("command, status, cause", [
    ("no-such-program", 127, "not found"), ("./missing", 127, "not found"), ("", 127, "not found"),
    ("./orphan", 127, "interpreter"), ("./data", 126, "Permission denied"),
    ("/usr", 126, "Permission denied")])
def test_a_command_that_cannot_start_exits_as_in_a_shell(user, command, status, cause):
    user.write("data")
    user.write("orphan", "#!/no/such/interpreter\n", 0o755)
    result = user.redoubt("run", "--", command, status=status)
    assert cause in result.stderr and "fix: " in result.stderr


def test_a_script_without_a_first_line_runs_in_a_shell(user):
    user.write("script", "echo $1\n", 0o755)
    assert user.redoubt("run", "./script", "hello").stdout == "hello\n"


def test_what_follows_the_command_is_the_commands(user):
    assert user.redoubt("run", "echo", "--rm", "--", "--help").stdout == "--rm -- --help\n"


def test_a_very_long_command_arrives_whole(user):
    words = 15 * [100_000 * "x"]
    assert user.redoubt("run", "echo", *words).stdout == " ".join(words) + "\n"


def test_without_a_command_there_is_a_shell(user):
    assert user.redoubt("run", input="echo $0 $REDOUBT_SANDBOX; exit 4", status=4).stdout \
        .startswith("/bin/bash ")


def test_the_summary_says_what_happened_and_what_to_type_next(user, serve):
    user.write("old")
    policy = user.policy("version = 1\n" + routes_to(serve()))
    result = user.sh("touch new; rm old; curl -s https://api.test/ https://api.test/; "
                     "curl -so /dev/null https://other.test/", *policy, "--allow", "api.test")
    name, = listed(user)
    assert result.stdout == "hello\nhello\n"
    assert "redoubt: 2 files changed; 2 requests allowed, 1 refused\n" in result.stderr
    assert "--allow 'GET other.test/.'" in result.stderr
    commands = [line.strip() for line in result.stderr.splitlines()[-3:]]
    assert commands == [f"redoubt {verb} {name}" for verb in ("diff", "apply", "discard")]
    user.host_sh(commands[1])
    assert [path.name for path in user.project.iterdir()] == ["new"]


def test_quiet_prints_no_summary_and_keeps_the_changes(user):
    assert user.sh("touch new", "--quiet").stderr == ""
    assert list(user.changes()) == ["new"]


def test_an_unnamed_sandbox_lives_only_while_it_has_changes(anyone):
    anyone.sh("touch ~/not-in-the-project")
    assert not listed(anyone)
    for command in ("discard", "apply"):
        anyone.sh("touch new")
        assert len(listed(anyone)) == 1
        anyone.redoubt(command)
        assert not listed(anyone)


def test_rm_leaves_nothing_however_awkward_the_files(anyone):
    anyone.python("""
        import os
        os.mkfifo("fifo")
        os.chdir(os.environ["HOME"])
        for _ in range(3000):
            os.mkdir("deep")
            os.chdir("deep")
            os.chmod("..", 0)
    """, "--rm")
    assert not list((anyone.state / "sandboxes").iterdir()) and not list(anyone.project.iterdir())


def test_a_named_sandbox_goes_on_where_it_stopped(anyone):
    for _ in range(2):
        result = anyone.sh("echo line | tee -a file >> ~/file; cat file ~/file", "--name", "kept")
    assert result.stdout == 4 * "line\n"


def test_a_named_sandbox_is_not_shared_or_lost_by_a_slip(user):
    running = user.start("touch work; echo ready; read line", "--name", "kept")
    assert "running already" in user.sh("true", "--name", "kept", status=125).stderr
    assert "is running" in user.redoubt("discard", "kept", status=1).stderr
    running.communicate("\n")
    assert "--rm would also discard" in user.sh("true", "--name", "kept", "--rm", status=125).stderr
    assert "belongs to" in user.sh("true", "--name", "kept", cwd=user.mkdir(user.home / "other"),
                                   status=125).stderr
    assert list(user.changes("kept")) == ["work"]


def test_many_first_runs_at_once_all_work(user):
    runs = [user.spawn(user.program, "run", "touch", f"file{number}") for number in range(16)]
    assert [run.wait(120) for run in runs] == 16 * [0], [run.stderr.read() for run in runs]
    assert len(listed(user)) == 16
    for name in listed(user):
        user.redoubt("log", name, "--verify")


def test_list_shows_running_and_kept_sandboxes_with_their_changes(user):
    assert user.redoubt("list").stdout == ""
    user.sh("touch one two", "--name", "older")
    user.start("echo ready; sleep 600 # \x1b[2J", "--name", "newer")
    assert [(name, entry["running"], entry["files"], entry["workspace"])
            for name, entry in listed(user).items()] == \
        [("newer", True, 0, str(user.project)), ("older", False, 2, str(user.project))]
    table = user.redoubt("list").stdout
    assert [line.split()[:3] for line in table.splitlines()] == \
        [["NAME", "STATE", "CHANGES"], ["newer", "running", "none"], ["older", "kept", "2"]]
    assert "\x1b" not in table


def test_a_sandbox_of_a_later_format_is_reported_and_left_alone(user):
    user.sh("touch work", "--name", "kept")
    record, = user.state.glob("sandboxes/*/sandbox.json")
    record.write_text(record.read_text().replace('"version":2', '"version":3'))
    for command, status in ((["list"], 1), (["prune", "--all"], 1), (["run", "--name=kept"], 125)):
        assert "format version 3" in user.redoubt(*command, status=status).stderr
    assert record.exists()


@pytest.mark.parametrize("variable, beneath", [("REDOUBT_HOME", ""), ("XDG_STATE_HOME", "redoubt")])
def test_the_state_goes_where_the_environment_says(user, variable, beneath):
    user.sh("true", env={variable: str(user.home / "chosen")})
    assert (user.home / "chosen" / beneath / "journals").is_dir() and not user.state.exists()


def test_a_change_to_the_users_git_settings_shows_in_the_next_run(user):
    for name in ("First", "First", "Other"):
        user.write(user.home / ".gitconfig", f"[user]\nname = {name}\n")
        assert user.sh("git config user.name").stdout == f"{name}\n"


def test_a_strict_umask_goes_in_and_breaks_nothing(anyone):
    script = "umask; id -un >&2; test -r /etc/ssl/cert.pem && echo new > file"
    assert anyone.host_sh(f"umask 077; redoubt run sh -ec '{script}'").stdout == "0077\n"


def test_a_program_installed_since_the_last_run_is_found(user):
    for directory in ("/usr/local", "/opt"):
        mount("tmpfs", directory, "tmpfs", options="mode=0755")
    tool = user.write("/opt/tool/bin/tool", "#!/bin/sh\necho found\n", 0o755)
    links = user.mkdir("/usr/local/bin")
    path = {"PATH": f"{links}:{user.env['PATH']}"}
    wait_until(lambda: time.time() - links.stat().st_ctime > 2, "it to be old enough to remember")
    user.sh("tool", env=path, status=127)
    (links / "tool").symlink_to(tool)
    assert user.sh("tool", env=path).stdout == "found\n"
