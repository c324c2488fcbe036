"""A user's projects: making them, comparing them, and working beside a running sandbox."""

import contextlib
import fcntl
import os
import stat
import subprocess
from pathlib import Path

from harness.processes import descendants, status_of
from harness.user import wait_until

NAMED = ("--name", "box")


def snapshot(top):
    """Each path's type, mode and content, without git's own files."""
    found = {}
    for directory, directories, files in os.walk(top):
        directories[:] = [name for name in directories if name != ".git"]
        for name in directories + [name for name in files if name != ".git"]:
            path = os.path.join(directory, name)
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, top)] = (stat.filemode(mode), content)
    return found


def git(user, *arguments, **options):
    return user.host("git", *arguments, **options).stdout.strip()


def make_repository(user, files=None, at="."):
    """With one commit, on main."""
    user.write(user.home / ".gitconfig",
               "[user]\nname = Tester\nemail = tester@example.test\n[init]\ndefaultBranch = main\n"
               '[protocol "file"]\nallow = always\n')
    top = user.mkdir(at)
    for path, content in (files or {"a": "one\n", "b": "one\n"}).items():
        user.write(top / path, content)
    user.host_sh("git init -q --template=; mkdir .git/hooks; git add -A; git commit -qm first",
                 cwd=top)


def use_copies(user):
    user.write(user.home / ".config/redoubt/policy.toml",
               'version = 1\n[workspace]\nmode = "copy"\n')


def subjects(user, ref="HEAD", **options):
    return git(user, "log", "--format=%s", ref, **options).split()


def assert_sound(user, **options):
    git(user, "fsck", "--strict", **options)
    assert git(user, "status", "-s", **options) == ""


def numbered(**edits):
    """Thirty lines, some of them changed: numbered(l3="mine")."""
    return "".join(f"{edits.get(f'l{n}', f'line {n}')}\n" for n in range(1, 31))


def edit(line, text, path="a"):
    """A command that changes one line of such a file."""
    return f"sed -i '{line}s/.*/{text}/' {path}"


def opened_at_start(user):
    """What strace shows of the files that a run opens."""
    return user.host("strace", "-e", "trace=openat,openat2", user.program, "run", "--rm", "--",
                     "true").stderr


@contextlib.contextmanager
def apply_paused(user, *command, **options):
    """Starts an apply or an undo, whose worker waits for the lock on applies until the block ends.
    Gives the command, and the worker's id or None if the command has ended without one."""
    path = user.write(user.state / "apply.lock", mode=0o600)

    def waiting_worker():
        for pid in descendants(process.pid):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if status_of(pid).get("NoNewPrivs") == "1" and any(
                        os.readlink(fd) == str(path) for fd in Path(f"/proc/{pid}/fd").iterdir()):
                    return pid
        return None

    with open(path, "r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        process = user.spawn(user.program, *command, **options)
        wait_until(lambda: waiting_worker() or process.poll() is not None, "the worker")
        yield process, waiting_worker()


def with_fault(user, call, fault, nth, *command):
    """Injects the fault into the worker of an apply or an undo. Gives the command's exit status, or
    None where there were not that many calls."""
    log = user.write(user.home / "calls")
    with apply_paused(user, *command) as (process, worker):
        if worker is None:
            return None
        tracer = subprocess.Popen(["strace", "-q", "-o", log, "-e", f"trace={call}", "-e",
                                   f"inject={call}:{fault}:when={nth}", "-p", str(worker)])
        user.started.append(tracer)
        wait_until(lambda: status_of(worker)["TracerPid"] != "0", "strace")
    process.communicate(timeout=120)
    tracer.wait()
    return process.returncode if log.read_text().count(f"{call}(") >= nth else None


def held(user, *arguments):
    return {path for path, change in user.changes(*arguments).items() if change["held"]}


def digest(user):
    return user.redoubt("diff", "--stat").stdout.split()[-1]


class Agent:
    """A shell that keeps running in a sandbox."""

    def __init__(self, user, *flags):
        self.process = user.start(
            'echo ready; while IFS= read -rd "" line; do eval "$line"; printf "\\0\\n"; done',
            *flags)

    def sh(self, script):
        """Gives the script's output."""
        self.process.stdin.write(script + "\0")
        self.process.stdin.flush()
        output = ""
        while not output.endswith("\0\n"):
            line = self.process.stdout.readline()
            assert line, self.process.stderr.read()
            output += line
        return output[:-2]

    def end(self):
        _, errors = self.process.communicate(timeout=60)
        assert self.process.returncode == 0, errors
