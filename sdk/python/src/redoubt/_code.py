"""The host's half of run_code. The other half is _interpreter.py, whose replies are hostile."""

import functools
import importlib.resources
import itertools
import json
import math
from dataclasses import dataclass, field
from typing import Any, Literal

from ._command import Result, check_limit
from ._errors import CommandError, RedoubtError

# Drops the working directory from sys.path, so no project module shadows the interpreter's.
BOOTSTRAP = ("import sys; sys.path = [p for p in sys.path if p]; import json; "
             "r = json.load(sys.stdin.buffer); exec(r['interpreter']); sys.exit(call(r))")
SPARE_SECONDS = 15  # for the interpreter to start, and to be interrupted
LOGGED_CHARACTERS = 4000
MAX_HEAD = 2 << 20
MAX_PARTS = 48 << 20  # beside the printed output
MAX_CHARTS = 32
MAX_DEPTH = 40
PNG = b"\x89PNG\r\n\x1a\n"

Outcome = Literal["ok", "error", "timeout", "out_of_memory", "crashed", "sandbox_ended"]


@dataclass(frozen=True)
class CodeError:
    name: str
    message: str
    traceback: str


@dataclass(frozen=True)
class CodeResult:
    outcome: Outcome
    value: Any = None
    text: str = ""
    stdout: str = ""
    stderr: str = ""
    error: CodeError | None = None
    charts: list[bytes] = field(default_factory=list, repr=False)
    truncated: bool = False
    cause: str = ""
    state_lost: bool = False
    new_interpreter: bool = False

    @property
    def ok(self) -> bool:
        return self.outcome == "ok"

    @property
    def timed_out(self) -> bool:
        return self.outcome == "timeout"

    @property
    def out_of_memory(self) -> bool:
        return self.outcome == "out_of_memory"

    def check(self) -> "CodeResult":
        """Raises CommandError unless the code ran to its end."""
        if self.ok:
            return self
        detail = self.error.traceback if self.error else self.stderr
        raise CommandError(self.outcome, f"{self.cause}\n{detail[-2000:]}".strip())


@functools.cache
def _source() -> str:
    return importlib.resources.files(__package__).joinpath("_interpreter.py").read_text("utf-8")


def prepare(code: str, python: str, timeout: float | None, reset: bool,
            max_output: int) -> tuple[list[str], dict[str, Any]]:
    """The command of a call, and the options with which to run it."""
    check_limit("max_output", max_output)
    if timeout is not None and not (isinstance(timeout, (int, float)) and 0 < timeout < math.inf):
        raise RedoubtError("bad_request", f"timeout is {timeout!r}", "give a number of seconds")
    request = {"interpreter": _source(), "code": code, "timeout": timeout, "reset": reset,
               "max_output": max_output}
    # The last argument is there for the journal alone.
    return ([python, "-c", BOOTSTRAP, code[:LOGGED_CHARACTERS].replace("\0", "")],
            {"stdin": json.dumps(request), "timeout": timeout and timeout + SPARE_SECONDS,
             "max_output": MAX_PARTS + 6 * max_output})


def _plain(value: Any, depth: int = 0) -> Any:
    """Returns a copy that is safe to print, encode and walk."""
    if depth > MAX_DEPTH:
        raise ValueError
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, list):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {_plain(key): _plain(item, depth + 1) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _unframe(output: bytes, max_output: int) -> tuple[dict[str, Any], list[str], list[bytes]]:
    line, _, body = output.partition(b"\0reply\0")[2].partition(b"\n")
    if len(line) > MAX_HEAD:
        raise ValueError
    head = _plain(json.loads(line.decode()))
    sizes = head["sizes"]
    if not (6 <= len(sizes) <= 6 + MAX_CHARTS
            and all(type(size) is int and size >= 0 for size in sizes)
            and sum(sizes) == len(body) and max(sizes[:2]) <= 3 * max_output + 100):
        raise ValueError
    parts = [body[end - size:end] for size, end in zip(sizes, itertools.accumulate(sizes))]
    if not all(chart.startswith(PNG) for chart in parts[6:]):
        raise ValueError
    return head, [part.decode(errors="replace") for part in parts[:6]], parts[6:]


def interpret(result: Result, python: str, max_output: int) -> CodeResult:
    if result.outcome == "not_started":
        raise RedoubtError("not_started", f"cannot start {python} in the sandbox: {result.cause}",
                           "use an image that has Python, or name it with python=")
    outcome: Outcome
    try:
        head, (stdout, stderr, text, *raised), charts = _unframe(result.stdout_bytes, max_output)
    except (ValueError, LookupError, TypeError, RecursionError):
        return CodeResult("crashed" if result.outcome == "exited" else result.outcome,
                          stderr=result.stderr[:max_output], state_lost=True,
                          cause=result.cause or "the interpreter gave no valid reply")
    error = CodeError(*raised) if raised[0] else None
    status = head.get("exit_code")
    died = type(status) is int and 0 <= status <= 255
    if head.get("timed_out") is True:
        outcome, cause = "timeout", "the code ran out of time"
    elif result.out_of_memory or (error and error.name == "MemoryError"):
        outcome, cause = "out_of_memory", result.cause or "the code ran out of memory"
    elif died:
        outcome, cause = "crashed", f"the interpreter ended with the status {status}"
    elif error:
        outcome, cause = "error", "the code raised an exception"
    else:
        outcome, cause = "ok", ""
    return CodeResult(outcome, head.get("value"), text, stdout, stderr, error, charts,
                      head.get("truncated") is True, cause, died,
                      head.get("new_interpreter") is True)
