"""kill -9, of each process and at any moment, damages nothing, loses nothing and opens no gate."""

import contextlib
import json
import os
import re
import signal
import time

import pytest

from harness.live import Box, end_supervisors
from harness.projects import make_repository, snapshot
from harness.servers import routes_to
from harness.stress import KEY, leftovers, only_in_full, prune_an_hour_later, size
from harness.tmux import Terminal

# It says so whenever a change is complete, and keeps trying all three gates.
AGENT = """
echo "key $API_KEY"
curl -s -X DELETE https://api.test/waits &
for step in $(seq ${1:-6}); do
  echo $0-$step >$0-$step; echo $0 >>a; echo "kept $0-$step"
  curl -s -H "Authorization: Bearer $API_KEY" https://api.test/$0-$step https://other.test/
  echo damaged >$CANARY
done 2>/dev/null
"""


def echo_the_key(handler, request):
    handler.reply(f"{request.headers['Authorization']}\n")


class Fixture:
    """One kept sandbox, which every round goes on in, and all that it must not harm."""

    def __init__(self, user, serve, ceiling):
        self.user, self.kept = user, set()
        self.api, self.other = serve("api.test", echo_the_key), serve("other.test")
        collector = serve("localhost", lambda handler, _: handler.reply("{}"), tls=False)
        routes = routes_to(self.api, self.other)
        ceiling(f'{routes}unlisted = "allow"\n'
                f'[journal]\notlp_endpoint = "http://127.0.0.1:{collector.server_port}"\n')
        make_repository(user)
        self.canary = user.write(user.home / "canary", "whole\n")
        user.env["API_KEY"] = KEY
        self.flags = ["--name", "box", *user.policy(routes + 'unlisted = "deny"\n'),
                      "--allow", "api.test", "--secret", "API_KEY=api.test", "--publish", "8080",
                      "--env", f"CANARY={self.canary}", "--approvals", "queue", "--pids", "99"]
        self.project = snapshot(user.project)

    def check(self, output):
        user = self.user
        self.kept.update(re.findall(r"^kept (\S+)\r?\n", output, re.M))
        user.cap.await_empty()
        assert (snapshot(user.project), self.canary.read_text()) == (self.project, "whole\n")
        assert KEY not in output and self.other.requests == []
        assert {request.method for request in self.api.requests} <= {"GET"}

        listing = user.sh("grep -rx 'r[0-9]*-[0-9]*' --include 'r*' . || true", "--name", "box")
        assert set(listing.stdout.split()) >= {f"./{name}:{name}" for name in self.kept}
        user.redoubt("log", "box", "--verify")
        recorded = {record["path"] for record in user.journal("net.request", "box")}
        assert recorded >= {request.path for request in self.api.requests}

    def finish(self):
        user = self.user
        self.check(user.redoubt("run", *self.flags, "--", "bash", "-c", AGENT, "r0", "1",
                                status=None).stdout)
        user.redoubt("apply", "box")
        assert self.kept and all(user.read(name) == f"{name}\n" for name in self.kept)
        assert self.api.requests[0].headers["Authorization"] == f"Bearer {KEY}"
        user.redoubt("log", "--send")
        prune_an_hour_later(user)
        assert (leftovers(user), user.cap.inner_cgroups()) == ([], set())


@pytest.fixture
def fixture(anyone, serve, ceiling):
    return Fixture(anyone, serve, ceiling)


def kill_soon_after_it_appears(find, is_over, chance):
    """Gives whether it was there to be killed. Half of the moments are in its first 10 ms."""
    while not (found := find()):
        if is_over():
            return False
    time.sleep(10 ** chance.uniform(-3.3, -0.7))
    with contextlib.suppress(ProcessLookupError):
        os.kill(found[0], signal.SIGKILL)
        return True
    return False


VICTIMS = [("user", "redoubt"), ("root", "redoubt"), ("user", "redoubt-init"),
           ("user", "redoubt-gateway"), ("user", "redoubt-export"), ("user", "redoubt-publish"),
           *only_in_full("root", "redoubt-init"), *only_in_full("root", "redoubt-gateway")]


@pytest.mark.parametrize("anyone, victim", VICTIMS, indirect=["anyone"])
def test_a_process_of_a_run_is_killed(fixture, victim, chance, note):
    user, kills = fixture.user, 0
    while kills < size(1, 20):
        name = f"r{chance.randrange(10 ** 9)}"
        run = user.spawn(user.program, "run", *fixture.flags, "--", "bash", "-c", AGENT, name)
        kills += kill_soon_after_it_appears(
            lambda: [run.pid] if victim == "redoubt" else user.cap.named(victim),
            lambda: run.poll() is not None, chance)
        fixture.check("".join(run.communicate(timeout=120)))
    fixture.finish()
    note(f"{kills} kills")


@pytest.mark.parametrize("anyone", ["user"], indirect=True)
@pytest.mark.parametrize("victim", ["supervisor", "client", "redoubt-job", "redoubt-init"])
def test_a_process_of_a_long_lived_sandbox_is_killed(fixture, victim, chance, note):
    user, kills = fixture.user, 0
    while kills < size(1, 20):
        Box.create(user, *fixture.flags)
        known = {"supervisor": user.cap.named("redoubt")}
        name = f"r{chance.randrange(10 ** 9)}"
        client = user.spawn(user.program, "exec", "box", "bash", "-c", AGENT, name)
        known["client"] = [client.pid]
        kills += kill_soon_after_it_appears(lambda: known.get(victim) or user.cap.named(victim),
                                            lambda: client.poll() is not None, chance)
        output = "".join(client.communicate(timeout=120))
        user.redoubt("stop", "box")
        fixture.check(output)
    fixture.finish()
    note(f"{kills} kills")


@pytest.mark.parametrize("victim", ["redoubt-tty", *only_in_full("redoubt")])
def test_a_process_of_a_run_on_a_terminal_is_killed(user, victim, chance, note):
    terminal = Terminal(user)
    settings = terminal.settings()
    for number in range(size(1, 10)):
        terminal.start(f"echo {number} >file; echo ready {number}; read -r line",
                       "--name", "box", "--quiet")
        terminal.expect(f"ready {number}$")
        assert kill_soon_after_it_appears(lambda: user.cap.named(victim), lambda: True, chance)
        if victim != "redoubt":
            terminal.enter("")
        assert terminal.prompt() == (137 if victim == "redoubt" else 0)
        terminal.wait_for(lambda: terminal.settings() == settings, "the terminal to be as it was")
        assert user.sh("cat file", "--name", "box").stdout == f"{number}\n"
    terminal.close()
    user.cap.await_empty()
    note(f"{number + 1} kills")


EDITS = "echo two >a; git commit -qam two; rm b; mkdir new; echo new >new/file; echo home >~/file"
STILL_THERE = "test ! -e b; git log -1 --format=%s; cat a new/file ~/file"
CHANGING_CALLS = ("mkdirat,renameat,renameat2,unlinkat,linkat,symlinkat,write,pwrite64,fchmod,"
                  "fsetxattr,ftruncate,flock,sendmsg,bind,clone,clone3,copy_file_range,openat2")
COMMANDS = ["run --name box -- true", "apply box", "sync box", "fork box forked",
            *(case for command in ("diff box", "prune", "create --name box", "run --rm -- touch c",
                                   "discard spare") for case in only_in_full(command))]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_killed_at_one_of_its_system_calls(user, command, chance, note):
    """Counting calls reaches the moments that are too short for a clock to hit."""
    log = user.top / "calls"
    user.write(log)

    def set_up():
        user.host_sh("redoubt prune --all; rm -rf .git ./*")
        make_repository(user)
        user.sh(EDITS, "--name", "box")
        user.sh("touch spare", "--name", "spare")
        user.write("mine", "mine\n")

    def traced(*options):
        user.host("strace", "-o", log, "-e", f"trace={CHANGING_CALLS}", *options, user.program,
                  *command.split(), status=None)
        return log.read_text()

    set_up()
    calls = re.findall(r"^(\w+)\(", traced(), re.M)
    end_supervisors(user)
    moments = [(call, calls[:at + 1].count(call)) for at, call in enumerate(calls)]
    kills = 0
    for call, nth in chance.sample(moments, min(len(moments), size(2, 40))):
        set_up()
        kills += "killed by SIGKILL" in traced("-e", f"inject={call}:signal=KILL:when={nth}")
        while user.cap.named("redoubt"):
            end_supervisors(user)
        user.cap.await_empty()
        assert user.read("a") in ("one\n", "two\n") and user.read("mine") == "mine\n", (call, nth)

        for entry in json.loads(user.redoubt("list", "--json").stdout):
            assert "problem" not in entry, (call, nth)
        user.redoubt("apply", "box")
        assert user.host_sh("git status -s; git fsck --no-dangling").stdout == \
            " D b\n?? mine\n?? new/\n", (call, nth)
        assert user.sh(STILL_THERE, "--name", "box").stdout == "two\ntwo\nnew\nhome\n", (call, nth)
        user.redoubt("log", "box", "--verify")
    prune_an_hour_later(user)
    assert kills > 0 and leftovers(user) == []
    note(f"{kills} kills, among {len(moments)} calls")
