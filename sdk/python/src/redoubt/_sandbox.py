"""A sandbox, for a program that blocks."""

import contextlib
import os
import threading
from collections.abc import Generator, Mapping, Sequence
from typing import Any, Literal

from . import _code
from ._command import MAX_OUTPUT, Command, Result, check_limit
from ._errors import NotFoundError, NotRunningError, RedoubtError
from ._http import STREAM_SECONDS, Fields, route
from ._options import Options, Path, listed
from ._records import (Applied, Approval, Diff, Entry, Event, Host, PastApply, SandboxInfo, read,
                       read_all, read_applied, read_diff)
from ._server import Server
from ._text import to_bytes

MAX_FILE = 64 << 20
MAX_ENTRIES = 100_000


class Sandbox(Options):
    """Starts a sandbox, which close() or the end of `with` deletes. Threads may share it."""

    def _configure(self, server: Server | None, request: Fields) -> None:
        server = server or Server.default()
        self._attach(server, server._endpoint("run").call("POST", route("sandboxes"), body=request))

    def _attach(self, server: Server, reply: dict[str, Any]) -> "Sandbox":
        self.server = server
        self.id: str = reply["id"]
        self.name: str = reply["name"]
        self._endpoint = server._endpoint("run")
        self._interpreter = threading.Lock()
        self._closed = False
        return self

    @classmethod
    def connect(cls, id: str, *, server: Server | None = None) -> "Sandbox":
        """Connects to a sandbox that the same token made earlier."""
        server = server or Server.default()
        reply = server._endpoint("run").call("GET", route("sandboxes", id))
        return cls.__new__(cls)._attach(server, reply)

    def _route(self, *parts: str) -> str:
        return route("sandboxes", self.id, *parts)

    def info(self) -> SandboxInfo:
        return read(SandboxInfo, self._endpoint.call("GET", self._route()))

    def run(self, command: str | Sequence[str], *, stdin: str | bytes = b"",
            timeout: float | str | None = None, env: Mapping[str, str] | None = None,
            cwd: Path | None = None, max_output: int = MAX_OUTPUT) -> Result:
        """Runs a line of /bin/sh, or a program with its arguments. A failure is a result too.

        Of a stream that is longer than `max_output` bytes, the start and the end are kept.
        """
        return self.start(command, stdin=stdin, timeout=timeout, env=env, cwd=cwd,
                          max_output=max_output).wait()

    def start(self, command: str | Sequence[str], *, stdin: str | bytes = b"",
              keep_stdin: bool = False, timeout: float | str | None = None,
              env: Mapping[str, str] | None = None, cwd: Path | None = None,
              max_output: int = MAX_OUTPUT) -> Command:
        """Like run, but returns at once, so that the output can be read as it comes."""
        request = {"command": command if isinstance(command, str) else listed(command),
                   "timeout": timeout, "env": None if env is None else dict(env),
                   "cwd": cwd and os.fspath(cwd)}
        return Command(self._endpoint, self._route("exec"), request, to_bytes(stdin), keep_stdin,
                       max_output)

    def run_code(self, code: str, *, timeout: float | None = None, python: str = "python3",
                 reset: bool = False, max_output: int = MAX_OUTPUT) -> _code.CodeResult:
        """Runs Python as a notebook does a cell, in an interpreter that lives between calls."""
        command, options = _code.prepare(code, python, timeout, reset, max_output)
        with self._interpreter:  # so that waiting for its turn takes none of a call's time
            return _code.interpret(self.run(command, **options), python, max_output)

    def write_file(self, path: Path, data: str | bytes, *, mode: int | None = None) -> None:
        """Makes the directories above it. A relative path is from the workspace."""
        self._endpoint.call(
            "PUT", self._route("file"),
            {"path": os.fspath(path), "mode": None if mode is None else f"{mode:03o}"},
            to_bytes(data))

    def read_bytes(self, path: Path, *, offset: int = 0, length: int | None = None,
                   max_size: int = MAX_FILE) -> bytes:
        """The sandbox chose the file's size, so more than `max_size` bytes are an error."""
        check_limit("max_size", max_size)
        query = {"path": os.fspath(path), "offset": offset,
                 "length": max_size + 1 if length is None else min(length, max_size + 1)}
        with self._endpoint.open("GET", self._route("file"), query) as reply:
            data = reply.read(max_size)
        if len(data) > max_size:
            raise RedoubtError("too_large", f"{path} has more than {max_size} bytes",
                               "raise max_size, or read it in parts with offset and length")
        return data

    def read_text(self, path: Path, *, max_size: int = MAX_FILE) -> str:
        """What is not UTF-8 becomes U+FFFD."""
        return self.read_bytes(path, max_size=max_size).decode(errors="replace")

    def list_files(self, path: Path = ".") -> list[Entry]:
        reply = self._endpoint.call("GET", self._route("directory"),
                                    {"path": os.fspath(path), "limit": MAX_ENTRIES})
        if reply["truncated"]:
            raise RedoubtError("too_large", f"{path} has too many entries to list",
                               "run `find` in the sandbox for those that you need")
        return read_all(Entry, reply["entries"])

    def diff(self, paths: Sequence[Path] | None = None, *,
             patch: Literal["readable", "exact", "none"] = "readable",
             directory: str | None = None) -> Diff:
        """What it has changed in its workspace, or in `directory` of its image."""
        query = {"path": listed(paths), "patch": patch, "directory": directory}
        return read_diff(self._endpoint.call("GET", self._route("diff"), query))

    def apply(self, paths: Sequence[Path] | None = None, *, expect: str | None = None,
              exclude: Sequence[Path] | None = None, branch: str | None = None) -> Applied:
        """Brings changes into the real project. `expect` is the digest of the diff that was seen.

        `paths` applies no commit; `exclude` leaves files out and still does. `branch` puts it all
        on a branch. Held files and conflicts stay behind: those are for Approver.apply.
        """
        return read_applied(self._endpoint.call("POST", self._route("apply"), body={
            "paths": listed(paths), "expect": expect, "except": listed(exclude), "branch": branch}))

    def applies(self) -> list[PastApply]:
        """The applies that are still in the history, the latest first."""
        return read_all(PastApply, self._endpoint.call("GET", self._route("applies"))["applies"])

    def fork(self, *, label: str | None = None) -> "Sandbox":
        """Starts a sandbox with a copy of this one's workspace and home, but no processes."""
        reply = self._endpoint.call("POST", self._route("fork"), body={"label": label})
        return Sandbox.__new__(Sandbox)._attach(self.server, reply)

    def events(self, *, after: int | None = None, type: str | None = None,
               verdict: Literal["allow", "deny"] | None = None,
               follow: bool = False) -> Generator[Event, None, None]:
        """Its journal so far; or, with `follow`, until it stops."""
        query = {"after": after, "type": type, "verdict": verdict}
        if follow:
            with self._endpoint.open("GET", self._route("events", "stream"), query,
                                     silence=STREAM_SECONDS) as reply:
                while (line := reply.next_line())["type"] != "end":
                    yield read(Event, line)
            return
        while True:
            page = self._endpoint.call("GET", self._route("events"), query)
            yield from read_all(Event, page["events"])
            if not (page["more"] and page["events"]):
                return
            query["after"] = page["events"][-1]["seq"]

    def hosts(self) -> list[Host]:
        """The hosts that it contacted or was refused."""
        return read_all(Host, self._endpoint.call("GET", self._route("hosts"))["hosts"])

    def approvals(self) -> list[Approval]:
        """Its questions that wait. Answering one takes an Approver."""
        waiting = read_all(Approval, self._endpoint.call("GET", route("approvals"))["approvals"])
        return [approval for approval in waiting if approval.sandbox == self.name]

    def close(self) -> None:
        """Stops it, which deletes it unless it was made with `keep`."""
        if not self._closed:
            with contextlib.suppress(NotFoundError, NotRunningError):
                self._endpoint.call("POST", self._route("stop"))
            self._closed = True

    def delete(self) -> None:
        """Deletes it, even if it was made with `keep`."""
        with contextlib.suppress(NotFoundError):
            self._endpoint.call("DELETE", self._route())
        self._closed = True

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            self.close()
        except RedoubtError:
            if kind is None:  # else the first error is the one that explains
                raise

    def __repr__(self) -> str:
        return f"<Sandbox {self.id}>"
