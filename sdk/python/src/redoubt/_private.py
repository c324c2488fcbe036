"""A server that belongs to this program, and ends with it."""

import atexit
import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Sequence

from ._errors import UnavailableError

START_SECONDS = 60
STOP_SECONDS = 30


class PrivateServer:
    def __init__(self, options: Sequence[str], program: str | None) -> None:
        program = program or os.environ.get("REDOUBT_PROGRAM") or "redoubt"
        self._owner = os.getpid()
        try:
            # The server watches its stdin and its parent, so it exits even if this is killed.
            # Its own session keeps a signal to our process group from cutting its clean-up short.
            self._process = subprocess.Popen(
                [program, "serve", "--private", *options], bufsize=0, start_new_session=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        except OSError as error:
            raise UnavailableError(
                "unavailable", f"cannot start {program}: {error.strerror}",
                "put redoubt on the PATH, or set REDOUBT_PROGRAM to it, or REDOUBT_URL to a server"
            ) from error
        try:
            self.url, self.token, self.approver_token = self._greeting(program)
        except BaseException:
            self.close()
            raise
        threading.Thread(target=self._relay_notices, daemon=True).start()
        atexit.register(self.close)

    def _greeting(self, program: str) -> tuple[str, str, str]:
        assert self._process.stdout and self._process.stderr
        timer = threading.Timer(START_SECONDS, self._process.kill)
        timer.start()
        try:
            with self._process.stdout:
                greeting = json.loads(self._process.stdout.readline(1 << 16))
            return greeting["url"], greeting["token"], greeting["approver_token"]
        except (ValueError, LookupError, TypeError):
            self.close()
            with self._process.stderr:
                os.set_blocking(self._process.stderr.fileno(), False)
                said = (self._process.stderr.read(1 << 16) or b"").decode(errors="replace")
            cause, _, fix = said.strip().removeprefix("redoubt: ").partition("\n  fix: ")
            raise UnavailableError(
                "unavailable",
                f"{program} did not start a server: {cause or f'status {self._process.poll()}'}",
                fix or "check that it is redoubt, and run `redoubt doctor`") from None
        finally:
            timer.cancel()

    def _relay_notices(self) -> None:
        assert self._process.stderr
        with self._process.stderr as notices:
            while piece := notices.read(1 << 16):
                with contextlib.suppress(OSError):
                    os.write(2, piece)

    def is_running(self) -> bool:
        return self._owner == os.getpid() and self._process.poll() is None

    def close(self) -> None:
        if self._owner != os.getpid():
            return  # in a forked child, it is still the parent's
        atexit.unregister(self.close)
        assert self._process.stdin
        self._process.stdin.close()
        self._process.terminate()  # a forked child may keep its input open
        try:
            self._process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
