"""A made-up user with a home and a project, who runs the real program."""

import contextlib
import json
import os
import signal
import subprocess
import textwrap
import time
from pathlib import Path

from harness.live import end_supervisors

UNPRIVILEGED = 54321
SANITIZER_REPORTS = Path("/run/sanitizer-reports")


def wait_until(condition, what="the condition", seconds=60):
    """Gives the condition's first true value. The deadline only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class User:
    def __init__(self, top, program, uid=UNPRIVILEGED):
        self.top, self.program, self.uid = top, program, uid
        self.home = self.mkdir(top / "home")
        self.project = self.mkdir(self.home / "project")
        self.state = self.home / ".local/state/redoubt"
        self.env = {"HOME": str(self.home), "USER": "tester", "LANG": "C.UTF-8",
                    "PATH": f"/usr/bin:/bin:{program.parent}", "SHELL": "/bin/bash"}
        # The leak checker traces its own process, which a supervisor forbids.
        self.env["ASAN_OPTIONS"] = f"detect_leaks=0:log_path={SANITIZER_REPORTS}/address"
        self.env["UBSAN_OPTIONS"] = f"print_stacktrace=1:log_path={SANITIZER_REPORTS}/undefined"
        self.groups = []
        self.started = []
        self.spare_etc = None

    def mkdir(self, path):
        """A relative path is in the project."""
        path = Path(path) if os.path.isabs(path) else self.project / path
        if not path.exists():
            self.mkdir(path.parent)
            path.mkdir(0o755)
            os.chown(path, self.uid, self.uid)
        return path

    def write(self, path, content="", mode=0o644):
        """A relative path is in the project."""
        path = self.project / path
        self.mkdir(path.parent)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.chown(path, self.uid, self.uid)
        path.chmod(mode)
        return path

    def read(self, path):
        return (self.project / path).read_text()

    def policy(self, text):
        """Writes a policy file outside the project, and gives the flags that name it."""
        path = self.home / f"policy-{os.urandom(4).hex()}.toml"
        return ["--policy", self.write(path, textwrap.dedent(text))]

    def take_spare_etc(self, command, env):
        """Copying /etc takes as long as ten starts, so each test passes its copy on to the next.

        redoubt checks a copy before it uses it. Only a state in its usual place gets one."""
        starts = command[0] == "tmux" or (
            command[0] == self.program and command[1:2] in (("run",), ("create",), ("serve",)))
        is_usual = not {"REDOUBT_HOME", "XDG_STATE_HOME"} & env.keys() and (
            self.state.is_dir() or not os.path.lexists(self.home / ".local"))
        if starts and is_usual and self.spare_etc and self.spare_etc.exists():
            if not self.state.exists():
                self.mkdir(self.state).chmod(0o700)
            with contextlib.suppress(OSError):  # as where the state is on another filesystem
                self.spare_etc.rename(self.state / "etc.v1")

    def pass_etc_on(self):
        copy = self.state / "etc.v1"
        with contextlib.suppress(OSError):
            if self.spare_etc and not copy.is_symlink() and copy.stat().st_uid == self.uid:
                copy.rename(self.spare_etc)

    def spawn(self, *command, env=None, cwd=None, text=True, **options):
        """Starts a program on the host. It is killed when the test ends."""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        decoding = {"encoding": "utf-8", "errors": "surrogateescape"} if text else {}
        self.take_spare_etc(command, self.env | (env or {}))
        process = subprocess.Popen(
            command, env=self.env | (env or {}), cwd=cwd or self.project, user=self.uid,
            group=self.uid, extra_groups=self.groups, umask=0o022, start_new_session=True,
            **decoding, **(streams | options))
        self.started.append(process)
        return process

    def host(self, *command, status=0, input=None, timeout=120, **options):
        """Runs a program on the host. It must exit with `status`, unless that is None."""
        process = self.spawn(*command, **options)
        out, err = process.communicate(input, timeout)
        assert status in (None, process.returncode), f"exit {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def host_sh(self, script, **options):
        return self.host("bash", "-euc", script, **options)

    def redoubt(self, *arguments, **options):
        return self.host(self.program, *arguments, **options)

    def sh(self, script, *flags, **options):
        """Runs a script in a sandbox. `flags` are those of `redoubt run`."""
        return self.redoubt("run", *flags, "--", "bash", "-euc", script, **options)

    def python(self, source, *flags, **options):
        """Likewise."""
        return self.redoubt("run", *flags, "--", "python3", "-c", textwrap.dedent(source),
                            **options)

    def start(self, script, *flags, **options):
        """Starts a sandbox, and returns once the script has printed the line "ready"."""
        process = self.spawn(self.program, "run", *flags, "--", "bash", "-euc", script, **options)
        assert process.stdout.readline() == "ready\n", process.communicate(timeout=60)
        return process

    def journal(self, kind=None, name=None):
        lines = self.redoubt("log", *([name] if name else []), "--json").stdout.split("\n")
        records = [json.loads(line) for line in lines if line]
        return [record for record in records if kind in (None, record["type"])]

    def changes(self, *arguments):
        """The entries of `diff --json`, by path."""
        entries = json.loads(self.redoubt("diff", "--json", *arguments).stdout)
        return {entry["path"]: entry for entry in entries}

    def end_processes(self):
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
                try:
                    stream.close()
                except BrokenPipeError:
                    pass
        end_supervisors(self)
