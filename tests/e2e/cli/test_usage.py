"""Help, slips of the hand, the doctor and the demo."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness.namespaces import mount
from harness.tmux import Terminal

REPOSITORY = Path(__file__).resolve().parents[3]


def commands(user):
    return re.findall(r"^  (\w+) ", user.redoubt("--help").stdout, re.M)


def test_a_bad_flag_exits_125_with_a_remedy_and_runs_nothing(user):
    for flag, complaint in (("--memroy", "did you mean --memory?"), ("--memory", "not a size")):
        result = user.redoubt("run", flag, "lots", "--", "echo", "ran", status=125)
        assert result.stdout == "" and complaint in result.stderr and "\n  fix: " in result.stderr


def test_bad_usage_of_another_command_exits_2(user):
    for arguments, complaint in (("", "usage"), ("aply", "did you mean 'apply'?"),
                                 ("log nobody", "no sandbox named")):
        result = user.redoubt(*arguments.split(), status=2)
        assert result.stdout == "" and complaint in result.stderr


def test_what_was_typed_is_quoted_back_as_text(user):
    assert "\\x1b[2J" in user.redoubt("\x1b[2J", status=2).stderr


@pytest.mark.cold_etc
def test_every_command_has_help_that_changes_nothing(user):
    assert {"run", "diff", "apply", "discard", "list", "log", "explain"} <= set(commands(user))
    for command in commands(user):
        text = user.redoubt(command, "--help").stdout
        assert text.startswith(f"usage: redoubt {command}")
        assert user.redoubt("help", command).stdout == text
    assert re.fullmatch(r"redoubt \d+\.\d+\.\d+\n", user.redoubt("--version").stdout)
    assert not user.state.exists()


def test_help_fits_80_columns_and_has_examples_that_parse(user):
    overview = user.redoubt("--help").stdout
    assert max(map(len, overview.splitlines())) <= 80
    for command in commands(user):
        text = user.redoubt(command, "--help").stdout
        assert [line for line in text.splitlines() if len(line) > 80] == []
        examples = text.split("\nExamples:\n")[1].splitlines()
        assert examples, command
        for example in examples:
            # Options are checked as far as the --help.
            program, *words = shlex.split(example.split(" -- ")[0])
            assert program == "redoubt" and user.redoubt(*words, "--help").stdout == text
    user.redoubt("diff", "--no-such-option", "--help", status=2)


def test_a_command_that_is_written_as_for_a_shell_gets_its_own_fix(user):
    assert "sh -c 'ls -l | wc'" in user.redoubt("run", "ls -l | wc", status=127).stderr
    assert "--read DIR" in user.redoubt("run", "absent", "a b", status=127).stderr


def test_a_profile_after_the_command_is_pointed_out(user):
    assert "before the command" in user.redoubt("run", "true", "--profile", "npm").stderr
    assert user.redoubt("run", "true", "--profile", "release").stderr == ""


def test_a_shell_says_that_it_is_in_a_sandbox_and_so_does_diff(user):
    terminal = Terminal(user)
    terminal.enter("redoubt run")
    terminal.expect(r"starting a shell in a sandbox.*\n.*\$")
    terminal.enter("redoubt diff; exit")
    terminal.expect("the inside of a sandbox")
    terminal.close()


def test_output_that_cannot_be_written_is_a_failure(user):
    with open("/dev/full", "w") as full:
        assert "No space left" in user.redoubt("list", "--json", stdout=full, status=1).stderr


def test_the_doctor_says_whether_a_sandbox_starts(user):
    assert "sandboxes work" in user.redoubt("doctor").stderr
    assert "fix: " in user.sh("redoubt doctor", status=1).stderr


def test_the_doctor_installs_a_profile_for_this_very_program(user, root):
    """A stub takes the place of AppArmor's parser."""
    mount("tmpfs", "/usr/sbin", "tmpfs", options="mode=0755")
    mount("tmpfs", "/etc", "tmpfs", options="mode=0755")
    profiles = root.mkdir("/etc/apparmor.d")
    install = ("doctor", "--install-apparmor-profile")
    assert "not installed" in root.redoubt(*install, status=1).stderr
    root.write("/usr/sbin/apparmor_parser", "#!/bin/sh\nexit 1\n", 0o755)
    assert "sudo" in user.redoubt(*install, status=1).stderr
    assert "refused" in root.redoubt(*install, status=1).stderr and not list(profiles.iterdir())

    root.write("/usr/sbin/apparmor_parser", "#!/bin/sh\n/bin/cat > /run/loaded\n", 0o755)
    root.redoubt(*install)
    installed, = profiles.iterdir()
    assert installed.read_text() == Path("/run/loaded").read_text()
    assert f'"{root.program}" flags=(unconfined) {{\n  userns,' in installed.read_text()


def test_the_demo_tells_the_whole_story(program):
    story = subprocess.run([REPOSITORY / "scripts/demo.sh", program], env={"PATH": "/usr/bin:/bin"},
                           capture_output=True, text=True, check=True, timeout=120).stdout
    for part in ("the server got the real key", "1 request allowed, 1 refused", '+print("hello")',
                 "applied 1 file", "the journal verifies"):
        assert part in story
