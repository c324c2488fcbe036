"""Sandboxes whose requests wait for an answer."""

import json

from .servers import routes_to
from .user import wait_until

PROMPT = "answer, then Enter:"
# Prints the reply and its status on one line.
CALL = """call() { curl -sS -w ' %{http_code}' "$@" | tr -d '\\n'; echo; }\n"""


def open_questions(user):
    return json.loads(user.redoubt("approvals", "--json").stdout)


def next_question(user, count=1):
    """Waits until that many are open, and gives the first."""
    return wait_until(lambda: len(found := open_questions(user)) == count and found[0],
                      "a question")


def answer_in(terminal, text):
    terminal.expect(PROMPT + "$")
    for key in text:
        terminal.type(key)
    terminal.expect(f"{PROMPT} {text}$")
    terminal.press("Enter")


def queued(user, servers, script, *flags, policy="", **options):
    """Starts a sandbox whose questions wait for `redoubt approve`."""
    return user.start(CALL + "echo ready\n" + script, "--approvals", "queue",
                      *user.policy(routes_to(*servers) + policy), *flags, **options)


def approval_command(user, script):
    """The [approvals] table for a shell script, which finds each question in $question."""
    path = user.write(user.home / "bin/ask", '#!/bin/sh\nquestion=$(cat)\n'
                      'printf "%s\\n" "$question" >> ~/questions\n' + script, 0o755)
    return f'\n[approvals]\ncommand = ["{path}"]\n'


def questions_asked(user):
    """Those that the approval command has got."""
    path = user.home / "questions"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


REASON = "ask Ada & use <staging>, not 100% of prod"


def assert_each_shows_the_reason(user, *commands, allowed=(), flags=(), **options):
    """Each command must fail, and print the reason with which the user denies every question.

    Gives what each printed. That is the sandbox's output alone, without redoubt's summary."""
    policy = (routes_to(*allowed) if allowed else "") + approval_command(
        user, f"echo '{REASON}'; exit 1")
    script = "".join(f"{{ {command}\n}} 2>&1 && echo SUCCEEDED; printf '\\0'\n"
                     for command in commands)
    allow = [word for server in allowed for word in ("--allow", server.host)]
    run = user.sh(script, *user.policy(policy), *allow, *flags, "--rm", **options)
    outputs = run.stdout.split("\0")[:-1]
    for command, output in zip(commands, outputs, strict=True):
        unwrapped = " ".join(output.split())
        assert f"the user denied it: {REASON}" in unwrapped, f"{command}\n{output}"
        assert "SUCCEEDED" not in output, f"{command}\n{output}"
    return outputs
