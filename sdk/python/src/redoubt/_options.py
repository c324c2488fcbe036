"""What a sandbox is made with. The blocking and the async form share this constructor."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal

from ._http import Fields
from ._server import Server

Path = str | os.PathLike[str]


def listed(items: Sequence[Path] | None) -> list[str] | None:
    """One string stands for a list of it, and never for a list of its characters."""
    if isinstance(items, (str, os.PathLike)):
        items = [items]
    return None if items is None else [os.fspath(item) for item in items]


def _on_host(path: Path) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _all_on_host(paths: Sequence[Path] | None) -> list[str] | None:
    names = listed(paths)
    return names and [_on_host(name) for name in names]


class Options:
    def __init__(
        self, *,
        allow: Sequence[str] | None = None,
        profiles: Sequence[str] | None = None,
        secrets: Sequence[str] | None = None,
        read: Sequence[Path] | None = None,
        policy: Sequence[Path] | None = None,
        env: Mapping[str, str] | None = None,
        workspace: Path | None = None,
        image: str | None = None,
        root: bool | None = None,
        user: str | None = None,
        backend: Literal["container", "microvm"] | None = None,
        memory: int | str | None = None,
        disk: int | str | None = None,
        pids: int | None = None,
        cpus: float | None = None,
        tokens: int | str | None = None,
        timeout: float | str | None = None,
        idle_timeout: float | str | None = None,
        approvals: Literal["queue", "deny"] | None = None,
        keep: bool | None = None,
        label: str | None = None,
        server: Server | None = None,
    ) -> None:
        """Sizes are bytes, or as in "512MiB". Times are seconds, or as in "30m"."""
        self._configure(server, {
            "allow": listed(allow), "profiles": listed(profiles), "secrets": listed(secrets),
            "read": _all_on_host(read), "policy": _all_on_host(policy),
            "env": None if env is None else dict(env),
            "workspace": workspace and _on_host(workspace), "image": image, "backend": backend,
            "root": root, "user": user,
            "memory": memory, "disk": disk, "pids": pids, "cpus": cpus, "tokens": tokens,
            "timeout": timeout, "idle_timeout": idle_timeout, "approvals": approvals,
            "keep": keep, "label": label})

    def _configure(self, server: Server | None, request: Fields) -> None:
        raise NotImplementedError
