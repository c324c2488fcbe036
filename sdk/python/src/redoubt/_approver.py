"""The calls that need the approver token: answering questions, and applying held files."""

from collections.abc import Sequence
from typing import Literal, Protocol

from ._http import route
from ._options import Path, listed
from ._records import Applied, Approval, read_all, read_applied
from ._server import Server


class Named(Protocol):
    @property
    def name(self) -> str: ...


def _name_of(sandbox: Named | str) -> str:
    return sandbox if isinstance(sandbox, str) else sandbox.name


class Approver:
    """Acts for the person in charge. Never expose it to a model as a tool."""

    def __init__(self, server: Server | None = None) -> None:
        self._endpoint = (server or Server.default())._endpoint("approver")

    def pending(self, sandbox: Named | str | None) -> list[Approval]:
        """A sandbox's questions. With None, those of all the user's, other programs' too."""
        waiting = read_all(Approval, self._endpoint.call("GET", route("approvals"))["approvals"])
        return [approval for approval in waiting
                if sandbox is None or approval.sandbox == _name_of(sandbox)]

    def approve(self, approval: Approval | str, *,
                scope: Literal["once", "run", "always"] = "once", read_only: bool = False) -> None:
        """With `read_only`, an unlisted host is opened to GET and HEAD alone."""
        self._answer(approval, verdict="allow", scope=scope, read_only=read_only or None)

    def deny(self, approval: Approval | str, *, reason: str | None = None) -> None:
        """The sandbox is told the reason."""
        self._answer(approval, verdict="deny", reason=reason)

    def _answer(self, approval: Approval | str, **answer: str | bool | None) -> None:
        id = approval if isinstance(approval, str) else approval.id
        self._endpoint.call("POST", route("approvals", id), body=answer)

    def apply(self, sandbox: Named | str, paths: Sequence[Path] | None = None, *, expect: str,
              trust: Sequence[Path] | None = None, overwrite: Sequence[Path] | None = None,
              markers: Sequence[Path] | None = None, rewrite: Sequence[str] | None = None,
              exclude: Sequence[Path] | None = None, branch: str | None = None) -> Applied:
        """As Sandbox.apply, with the consents that only the approver can give.

        `trust` names held files that may be applied; `overwrite`, conflicts that the sandbox wins;
        `markers`, those written with conflict markers; `rewrite`, refs whose commits it replaces.
        """
        return read_applied(self._endpoint.call(
            "POST", route("sandboxes", _name_of(sandbox), "apply"),
            body={"paths": listed(paths), "expect": expect, "trust": listed(trust),
                  "overwrite": listed(overwrite), "markers": listed(markers),
                  "rewrite": listed(rewrite), "except": listed(exclude), "branch": branch}))

    def undo(self, sandbox: Named | str, apply: str) -> Applied:
        """Takes back the apply with that id."""
        return read_applied(self._endpoint.call(
            "POST", route("sandboxes", _name_of(sandbox), "applies", apply, "undo")))
