"""The server's replies. The fields are those of openapi.json."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

Record = TypeVar("Record")


def read(kind: type[Record], fields: dict[str, Any]) -> Record:
    """Ignores the fields that a later server adds."""
    known = getattr(kind, "__dataclass_fields__")
    return kind(**{name: value for name, value in fields.items() if name in known})


def read_all(kind: type[Record], items: Iterable[dict[str, Any]]) -> list[Record]:
    return [read(kind, item) for item in items]


@dataclass(frozen=True)
class SandboxInfo:
    id: str
    name: str
    label: str
    state: Literal["running", "kept", "ended"]
    workspace: str
    image: str
    started: str


@dataclass(frozen=True)
class Entry:
    name: str
    type: Literal["file", "directory", "link", "other"]
    size: int
    mode: int
    target: str | None = None


@dataclass(frozen=True)
class ChangedFile:
    path: str
    change: Literal["added", "modified", "deleted"]
    held: bool
    measure: str
    patch: str | None = None
    patch_omitted: bool = False
    held_for: str | None = None
    conflict: str | None = None
    remark: str | None = None
    summarises: int = 0
    overwrites: int = 0
    deletes: int = 0
    has_markers: bool = False
    merged: bool = False
    renamed_from: str | None = None
    renamed_to: str | None = None
    group: str | None = None
    in_commits: bool = False
    other_branch: bool = False


@dataclass(frozen=True)
class ChangedRef:
    """A branch or tag that the sandbox has moved. A "rewrite" needs the approver's consent."""
    name: str
    kind: Literal["advance", "replay", "rewrite", "keep", "switch"]
    repository: str
    commits: list[str]
    with_files: bool
    held_paths: list[str]
    conflict: str | None = None


@dataclass(frozen=True)
class OtherVersion:
    """What a commit has at a held path. Trusting the path trusts this too."""
    path: str
    patch: str


@dataclass(frozen=True)
class Diff:
    digest: str
    files: list[ChangedFile]
    commits: int
    notes: list[str]
    other_versions: list[OtherVersion]
    refs: list[ChangedRef] = dataclasses.field(default_factory=list)


def read_diff(reply: dict[str, Any]) -> Diff:
    return read(Diff, reply | {"files": read_all(ChangedFile, reply["files"]),
                               "refs": read_all(ChangedRef, reply.get("refs", [])),
                               "other_versions": read_all(OtherVersion, reply["other_versions"])})


@dataclass(frozen=True)
class PathError:
    """A path that an apply left out, and why."""
    path: str
    reason: str


Setback = PathError  # its earlier name


@dataclass(frozen=True)
class Applied:
    """`complete` is false if anything that was asked for stayed behind."""
    complete: bool
    files: int
    held: list[PathError]
    conflicts: list[PathError]
    failures: list[PathError]
    notes: list[str]
    id: str | None = None
    marked: list[str] = dataclasses.field(default_factory=list)
    waiting: list[str] = dataclasses.field(default_factory=list)


@dataclass(frozen=True)
class PastApply:
    """An apply in the history. `paths` has the first 1,000 of its `files`."""
    id: str
    time: str
    state: Literal["interrupted", "applied", "partly_undone", "undone"]
    live: bool
    files: int
    paths: list[str]
    refs: list[str]
    problem: str | None = None


def read_applied(reply: dict[str, Any]) -> Applied:
    return read(Applied, reply | {name: read_all(PathError, reply[name])
                                  for name in ("held", "conflicts", "failures")})


@dataclass(frozen=True)
class Event:
    """A journal's record. `text` is as `redoubt log` prints it, and is safe to print."""
    seq: int
    time: str
    type: str
    label: str
    text: str
    verdict: Literal["allow", "deny"] | None = None
    record: dict[str, Any] = dataclasses.field(default_factory=dict)


@dataclass(frozen=True)
class Host:
    host: str
    allowed: int
    refused: int
    last: str
    reason: str


@dataclass(frozen=True)
class Approval:
    id: str
    sandbox: str
    summary: str
    kind: str
    reasons: list[str]
    credentials: list[str]
    preview: str
    preview_title: str
    request: dict[str, Any]
    scopes: list[Literal["once", "run", "always"]]
    grant: str
    waiting: int
    expires: str
    saves: str = ""
    read_only_grant: str = ""
    read_only_saves: str = ""
    saved_for: str = ""
    sandbox_id: str = ""
    sandbox_about: str = ""
