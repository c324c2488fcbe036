"""[approvals] command, which gets each question as JSON."""

import os

import pytest

from harness.asking import CALL, approval_command, next_question, questions_asked
from harness.servers import routes_to
from harness.user import wait_until

DELETE = CALL + "call -X DELETE https://api.test/7\n"


def flags_for(user, server, script, more=""):
    return ["--allow", "api.test",
            *user.policy(routes_to(server) + approval_command(user, script) + more)]


@pytest.mark.parametrize("script, reply", [
    ("exit 0", "hello 200"), ("kill -9 $$", " 403"),
    ('echo \'{"verdict": "deny", "reason": "frozen"}\'', "denied it: frozen")])
def test_the_command_answers_by_its_status_and_what_it_prints(user, serve, script, reply):
    server = serve()
    assert reply in user.sh(DELETE, *flags_for(user, server, script)).stdout
    assert len(server.requests) == ("200" in reply)
    [question] = questions_asked(user)
    assert question["request"]["method"] == "DELETE" and question["request"]["path"] == "/7"
    assert user.journal("approval")[0]["by"] == "command"


def test_the_command_can_approve_for_the_run_and_deny_mode_never_asks_it(user, serve):
    flags = flags_for(user, serve(), 'echo \'{"scope": "run"}\'')
    assert user.sh(DELETE * 2, *flags).stdout == "hello 200\n" * 2
    assert "403" in user.sh(DELETE, *flags, "--approvals", "deny").stdout
    assert len(questions_asked(user)) == 1


def test_the_command_is_ended_once_the_question_is_settled_elsewhere(user, serve):
    flags = flags_for(user, serve(), "sleep 600 & echo $! > ~/new; mv ~/new ~/pid; wait")
    run = user.start("echo ready\n" + DELETE + "read", *flags)
    wait_until((user.home / "pid").exists, "the command")
    process = f"/proc/{int((user.home / 'pid').read_text())}/cwd"
    assert os.path.exists(process)
    user.redoubt("approve", next_question(user)["id"])
    assert run.stdout.readline() == "hello 200\n"
    wait_until(lambda: not os.path.exists(process), "the command to end")


def test_the_command_is_never_found_through_the_project(user):
    path = {"PATH": f".:{user.project}/bin:{user.home}/bin:{user.env['PATH']}"}
    user.write("bin/approver", "#!/bin/sh\n", 0o755)
    flags = user.policy('[approvals]\ncommand = "approver"')
    assert "approval command" in user.sh("true", *flags, env=path, status=125).stderr
    user.write(user.home / "bin/approver", "#!/bin/sh\n", 0o755)
    user.sh("true", *flags, env=path)
