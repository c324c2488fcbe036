"""Where values come from, when they are read again, and where they never show."""

import json
import subprocess
import time

import pytest

from harness.servers import routes_to
from harness.services import helper_process

KEY = "made-up-key-5e2c9a7b1d4f"
NEWER = "made-up-newer-and-longer-key-80c3"
CALL = 'curl -s https://api.test/ -H "x-api-key: $KEY"'


def with_source(user, server, source):
    return [*user.policy(f'{routes_to(server)}[[secret]]\nenv = "KEY"\nhosts = "api.test"\n'
                         f"from = {{ {source} }}"), "--allow", "api.test"]


def keys_sent(server):
    return [request.headers["x-api-key"] for request in server.requests]


class Caller:
    """A running sandbox that calls the API whenever it is told to."""

    def __init__(self, user, flags):
        self.sandbox = user.start(f"echo ready; while read; do {CALL} | tr -d '\\n'; echo; done",
                                  *flags)

    def call(self):
        print(file=self.sandbox.stdin, flush=True)
        return self.sandbox.stdout.readline().strip()


def test_a_key_comes_from_one_field_of_a_file(user, serve):
    server = serve()
    user.write(user.home / "keys", json.dumps({"hosts": {"api.test": {"token": KEY}}}))
    user.sh(CALL, *with_source(user, server, 'file = "~/keys", field = "hosts.api.test.token"'))
    assert keys_sent(server) == [KEY]


def test_a_source_without_a_usable_key_is_an_error_before_the_start(user, serve):
    user.write(user.home / "keys", json.dumps({"key": KEY}, indent=1))
    result = user.sh("echo ran", *with_source(user, serve(), 'file = "~/keys"'), status=125)
    assert "several lines" in result.stderr and "fix: " in result.stderr
    assert not result.stdout and KEY not in result.stderr


def test_a_file_is_read_again_when_it_changes_and_the_old_value_stays_scrubbed(user, serve):
    server = serve(respond=lambda handler, _: handler.reply(" ".join(keys_sent(server))))
    path = user.write(user.home / "keys", KEY)
    caller = Caller(user, with_source(user, server, 'file = "~/keys"'))
    placeholder = caller.call()
    user.write(path, NEWER)
    assert [word[:len(KEY)] for word in caller.call().split()] == [placeholder, placeholder]
    path.unlink()
    assert "no longer has it" in caller.call()
    assert keys_sent(server) == [KEY, NEWER]


def test_a_key_that_expires_during_a_run_is_refused_until_it_is_renewed(user, serve):
    server = serve()

    def store(key, lifetime):
        user.write(user.home / "keys", json.dumps({"key": key, "until": time.time() + lifetime}))

    store(KEY, 3600)
    caller = Caller(user, with_source(user, server,
                                      'file = "~/keys", field = "key", expires = "until"'))
    assert caller.call() == "hello"
    store(KEY, -1)
    assert "has expired" in caller.call()
    store(NEWER, 3600)
    assert caller.call() == "hello" and keys_sent(server) == [KEY, NEWER]


@pytest.mark.parametrize("status, settings, lifetime, again", [
    (200, "", 3600, False), (401, "", 3600, True), (200, ', refresh = "1ms"', 3600, True),
    (200, "", 59, True)], ids=["current", "rejected", "refresh", "expiring"])
def test_a_command_runs_again_only_for_a_reason(user, serve, status, settings, lifetime, again):
    server = serve(respond=lambda handler, _: handler.reply(status=status))
    user.write(user.home / "issue", f"""#!/bin/sh
        echo run >> ~/runs
        printf '{{"key": "made-up-%s", "until": %s}}' \\
          $(wc -l < ~/runs) $(($(date +%s) + {lifetime}))
        """, 0o755)
    user.sh(f"{CALL}; {CALL}", *with_source(
        user, server, 'command = ["~/issue"], field = "key", expires = "until"' + settings))
    assert (keys_sent(server)[1] != "made-up-1") == again


def test_a_command_that_hangs_blocks_only_the_requests_that_need_it(user, serve):
    server = serve()
    user.write(user.home / "issue",
               f"#!/bin/sh\nmkdir ~/ran 2>&- || exec sleep 600\necho {KEY}", 0o755)
    result = user.sh(f"{CALL} & sleep 0.5; curl -s https://api.test/; kill $!",
                     *with_source(user, server, 'command = ["~/issue"], refresh = "1ms"'))
    assert result.stdout == "hello\n" and keys_sent(server) == [None]


def test_a_value_is_in_no_argument_record_message_core_dump_or_stored_file(user, serve):
    flags = [*user.policy(routes_to(serve())), "--allow", "api.test", "--secret", "KEY=api.test"]
    user.write("known", KEY)
    sandbox = user.start(f"""{CALL} >/dev/null
        /bin/true "$(<known)"; curl -so /dev/null "https://other.test/$(<known)"
        echo ready; read""", *flags, "--name", "kept", env={"KEY": KEY})
    for pid in (sandbox.pid, helper_process(sandbox, "redoubt-gateway")):
        with open(f"/proc/{pid}/cmdline") as arguments:
            assert KEY not in arguments.read()
        # Only a process that would not dump core keeps its own user out.
        user.host("head", "-c1", f"/proc/{pid}/environ", status=1)
    assert KEY not in "".join(sandbox.communicate("\n", 60))
    found = subprocess.run(["grep", "-rlF", KEY, user.home], capture_output=True, text=True).stdout
    copies = user.state.glob("mirrors/*/layers/*/known")
    assert set(found.split()) == {str(path) for path in (user.project / "known", *copies)}
    assert ["/bin/true", "[KEY]"] in [record["argv"] for record in user.journal("exec")]


@pytest.mark.parametrize("name, value", [
    ("DEPLOY_TOKEN", "made-up-7c1e"), ("PGPASSWORD", "made-up-7c1e"),
    ("ANYTHING", "ghp_madeUp7c1e0123456789abcdef"), ("DB", "postgres://me:7c1e@db.test/app")])
def test_a_credential_is_not_passed_in_plainly_unless_the_user_insists(user, name, value):
    for flags in (["--env", name], ["--env", f"{name}={value}"],
                  user.policy(f'[env]\npass = "{name}"')):
        result = user.sh("echo ran", *flags, env={name: value}, status=125)
        assert f"--secret {name}=HOST" in result.stderr and f"--plain-env {name}" in result.stderr
        assert "7c1e" not in result.stderr and not result.stdout
    result = user.sh(f"echo ${name}", "--plain-env", name, env={name: value})
    assert result.stdout == value + "\n" and f"the sandbox can read {name}" in result.stderr


def test_ordinary_variables_pass_without_a_word(user):
    variables = {"EDITOR": "vim", "MAX_TOKENS": "1000000", "TOKEN_FILE": "token.txt",
                 "KEYBOARD": "dvorak", "DATABASE_URL": "postgres://me@localhost/app"}
    flags = [word for name in variables for word in ("--env", name)]
    assert user.sh("true", *flags, env=variables).stderr == ""
