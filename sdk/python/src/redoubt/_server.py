"""Which server to use, and with which tokens."""

import os
import threading
from typing import Literal

from ._errors import ForbiddenError
from ._http import Endpoint, route
from ._private import PrivateServer
from ._records import SandboxInfo, read_all


class Server:
    """A `redoubt serve`. Making one sends nothing."""

    def __init__(self, url: str, *, token: str | None = None, approver_token: str | None = None,
                 ca_file: str | os.PathLike[str] | None = None) -> None:
        self.url = url
        self._private: PrivateServer | None = None
        self._endpoints = {
            role: Endpoint(url, secret, os.fspath(ca_file) if ca_file else None)
            for role, secret in (("run", token), ("approver", approver_token)) if secret}

    @classmethod
    def private(cls, *options: str, program: str | None = None) -> "Server":
        """Starts one with these options of `serve`. It ends with close(), or with this program."""
        process = PrivateServer(options, program)
        server = cls(process.url, token=process.token, approver_token=process.approver_token)
        server._private = process
        return server

    @classmethod
    def default(cls) -> "Server":
        """The server at REDOUBT_URL, or else a private one that this whole program shares."""
        global _shared
        setting = os.environ.get
        if url := setting("REDOUBT_URL", "").strip():
            return cls(url, token=setting("REDOUBT_TOKEN"), ca_file=setting("REDOUBT_CA_FILE"),
                       approver_token=setting("REDOUBT_APPROVER_TOKEN"))
        with _starting:
            if not (_shared and _shared._private and _shared._private.is_running()):
                _shared = cls.private()
            return _shared

    def sandboxes(self) -> list[SandboxInfo]:
        """The sandboxes that the run token made, the latest first."""
        reply = self._endpoint("run").call("GET", route("sandboxes"))
        return read_all(SandboxInfo, reply["sandboxes"])

    def close(self) -> None:
        """Ends a private server and its sandboxes. Any other is left alone."""
        if self._private:
            self._private.close()

    def _endpoint(self, role: Literal["run", "approver"]) -> Endpoint:
        if role in self._endpoints:
            return self._endpoints[role]
        variable, name = (("REDOUBT_TOKEN", "default") if role == "run"
                          else ("REDOUBT_APPROVER_TOKEN", "approver"))
        raise ForbiddenError(
            "unauthorized", f"there is no {role} token for {self.url}",
            f"give Server, or {variable}, what `redoubt serve --token {name}` prints")

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Server({self.url!r})"


_shared: Server | None = None
_starting = threading.Lock()
os.register_at_fork(before=_starting.acquire, after_in_parent=_starting.release,
                    after_in_child=_starting.release)
