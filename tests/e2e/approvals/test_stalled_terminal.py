"""A terminal that takes no output delays nothing but that output."""

import contextlib
import os
import signal
import termios

from harness.asking import PROMPT, answer_in, next_question
from harness.processes import descendants, status_of
from harness.servers import routes_to
from harness.user import wait_until

SCRIPT = """echo started; read; yes & for item in 1 2 3; do
    curl -s -X DELETE https://api.test/$item > /dev/null; done; kill $!; echo over; read"""


@contextlib.contextmanager
def stalled(terminal):
    """As Ctrl-S does, or a connection that has dropped."""
    device = os.open(terminal.show("#{pane_tty}"), os.O_RDWR | os.O_NOCTTY)
    termios.tcflow(device, termios.TCOOFF)
    try:
        yield
    finally:
        termios.tcflow(device, termios.TCOON)
        os.close(device)


def process_named(terminal, name):
    return next(pid for pid in descendants(terminal.show("#{pane_pid}"))
                if status_of(pid).get("Name") == name)


def asked_about(user, item):
    return wait_until(lambda: (found := next_question(user))["summary"].endswith(item) and found)


def test_answers_go_on_and_a_notice_is_kept_when_the_gateway_dies(user, terminal, serve):
    server = serve()
    terminal.start(SCRIPT, *user.policy(routes_to(server)), "--allow", "api.test", "--name", "box")
    terminal.expect("started")
    with stalled(terminal):
        terminal.enter("")
        first = asked_about(user, "/1")
        os.kill(process_named(terminal, "redoubt"), signal.SIGCONT)
        user.redoubt("approve", first["id"])
        second = asked_about(user, "/2")
    terminal.expect("DELETE api.test/2")
    terminal.expect(PROMPT)

    # Now it stalls with a question on the screen, and the next is one that nobody has seen.
    with stalled(terminal):
        user.redoubt("deny", second["id"])
        asked_about(user, "/3")
        records = len(user.journal("checkpoint", "box"))
        wait_until(lambda: len(user.journal("checkpoint", "box")) > records, "a signature")
        terminal.type("y")
        terminal.press("Enter")
        asked_about(user, "/3")
    terminal.expect("DELETE api.test/3")
    answer_in(terminal, "n")
    terminal.expect("over")
    assert [request.path for request in server.requests] == ["/1"]

    with stalled(terminal):
        os.kill(process_named(terminal, "redoubt-gateway"), signal.SIGKILL)
        wait_until(lambda: user.journal("gateway.failure", "box"), "the record")
        user.redoubt("diff", "box")
    terminal.expect("redoubt: the sandbox has no network now")


def test_a_question_times_out_and_the_run_is_stopped(user, terminal, serve):
    policy = routes_to(serve()) + '[approvals]\ntimeout = "1s"'
    settings = terminal.settings()
    terminal.start(SCRIPT, *user.policy(policy), "--allow", "api.test", "--name", "box",
                   "--summary", user.home / "summary")
    terminal.expect("started")
    supervisor = process_named(terminal, "redoubt")
    with stalled(terminal):
        terminal.enter("")
        assert wait_until(lambda: user.journal("approval", "box"))[0]["by"] == "timeout"
        user.redoubt("stop", "box", timeout=60)
        wait_until(lambda: status_of(supervisor).get("State", "Z")[0] == "Z", "its exit")
    assert user.journal("sandbox.end", "box") and user.read(user.home / "summary")
    assert terminal.prompt() == 143 and terminal.settings() == settings
