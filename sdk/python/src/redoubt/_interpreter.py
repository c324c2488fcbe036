"""The interpreter behind run_code. It runs inside a sandbox, on Python 3.8 or later.

Both packages send this file's text with every call, so nothing is installed. It has three roles:

  caller   The command of one call. It hands the request to the manager and prints the reply.
  manager  Outlives the calls, and takes them one at a time. It runs none of their code, so it can
           always collect the output, interrupt the worker, and say how the worker died.
  worker   The manager's child, which has the variables and runs the code.

None of it is a boundary: the code can forge any reply, and the packages read replies as hostile.
"""

from __future__ import annotations

import ast
import base64
import contextlib
import errno
import functools
import importlib.util
import io
import itertools
import json
import linecache
import math
import os
import select
import signal
import socket
import sys
import time
import traceback
import types
import zlib
from typing import Any, Callable, Dict, NoReturn

Message = Dict[str, Any]

GRACE_SECONDS = 2
MAX_TEXT = 1 << 20
MAX_VALUE_ITEMS = 100_000
MAX_VALUE_DEPTH = 32
MAX_CHARTS = 32
MAX_CHART_BYTES = 16 << 20  # of one call's charts together
PIECE = 1 << 16
STREAMS = ("stdin", "stdout", "stderr")
CO_COROUTINE = 0x80  # as in inspect, which is slow to import


def encode(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"


def shorten(text: str) -> str:
    if len(text) > MAX_TEXT:
        text = f"{text[:MAX_TEXT // 2]}\n[...]\n{text[-MAX_TEXT // 2:]}"
    return text.encode(errors="backslashreplace").decode()


def plain_data(value: Any) -> Any:
    """The value in JSON's types, or None if it cannot be converted or is too large."""
    items = itertools.count()

    def convert(part: Any, depth: int) -> Any:
        if next(items) > MAX_VALUE_ITEMS or depth > MAX_VALUE_DEPTH:
            raise ValueError
        if part is None or isinstance(part, (bool, int, str)):
            return part
        if isinstance(part, float):
            return part if math.isfinite(part) else None
        if isinstance(part, (list, tuple)):
            return [convert(item, depth + 1) for item in part]
        if isinstance(part, dict):
            converted = {str(key): convert(item, depth + 1) for key, item in part.items()}
            if len(converted) < len(part):
                raise ValueError
            return converted
        library = type(part).__module__.partition(".")[0]
        if library in ("datetime", "pandas") and hasattr(part, "isoformat"):
            return part.isoformat() if part == part else None
        if library == "pandas" and part is sys.modules["pandas"].NA:
            return None
        if library not in ("numpy", "pandas") or part.size > MAX_VALUE_ITEMS:
            raise ValueError
        if not hasattr(part, "to_dict"):
            return convert(part.tolist(), depth + 1)
        if not all(axis.is_unique for axis in part.axes):
            raise ValueError  # a dict would silently lose rows
        return convert(part.to_dict(), depth + 1)

    try:
        data = convert(value, 0)
        return data if len(json.dumps(data)) <= MAX_TEXT else None
    except Exception:
        return None


def describe(error: BaseException) -> Message:
    report = traceback.TracebackException.from_exception(error)
    frames = itertools.dropwhile(lambda frame: not frame.filename.startswith("<call "),
                                 report.stack)
    report.stack[:] = [frame for frame in frames if frame.filename != "<string>"]
    try:
        message = str(error)
    except Exception:
        message = ""
    return {"name": type(error).__name__, "message": shorten(message),
            "traceback": shorten("".join(report.format()))}


class Charts:
    """Collects what a notebook would draw. As a sys.meta_path finder, it patches pyplot.show."""

    def __init__(self) -> None:
        self.images: list[bytes] = []
        self.dropped = False

    def add(self, image: bytes) -> None:
        if (len(self.images) < MAX_CHARTS
                and sum(map(len, self.images)) + len(image) <= MAX_CHART_BYTES):
            self.images.append(image)
        else:
            self.dropped = True

    def draw(self, figure: Any) -> None:
        image = io.BytesIO()
        figure.savefig(image, format="png", bbox_inches="tight")
        self.add(image.getvalue())

    def draw_value(self, value: Any) -> None:
        if isinstance(value, getattr(sys.modules.get("matplotlib.figure"), "Figure", ())):
            if value not in self.open_figures():
                self.draw(value)
        elif hasattr(type(value), "_repr_png_"):
            image = value._repr_png_()
            if isinstance(image, bytes) and image.startswith(b"\x89PNG\r\n\x1a\n"):
                self.add(image)

    @staticmethod
    def open_figures() -> list[Any]:
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        managers = helpers.Gcf.get_all_fig_managers() if helpers else []
        return [manager.canvas.figure for manager in sorted(managers, key=lambda m: int(m.num))]

    @staticmethod
    def close_figures() -> None:
        if "matplotlib._pylab_helpers" in sys.modules:
            sys.modules["matplotlib._pylab_helpers"].Gcf.destroy_all()

    def show(self) -> None:
        for figure in self.open_figures():
            self.draw(figure)
        self.close_figures()

    def take(self) -> Message:
        taken = {"charts": [base64.b64encode(image).decode() for image in self.images],
                 "charts_dropped": self.dropped}
        self.images, self.dropped = [], False
        return taken

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "matplotlib.pyplot":
            return None
        sys.meta_path.remove(self)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            sys.meta_path.insert(0, self)
        if spec:
            spec.loader.exec_module = functools.partial(self.load_pyplot, spec.loader.exec_module)
        return spec

    def load_pyplot(self, load: Callable[[Any], None], pyplot: Any) -> None:
        load(pyplot)
        pyplot.show = lambda *_, **__: self.show()


def reopen_closed_streams() -> None:
    """The code may close a standard stream, as exit() does."""
    for number, name in enumerate(STREAMS):
        if getattr(getattr(sys, name), "closed", False):
            with contextlib.suppress(OSError):
                stream = open(number, "w" if number else "r", buffering=1, encoding="utf-8",
                              errors="backslashreplace", closefd=False)
                setattr(sys, name, stream)
                setattr(sys, f"__{name}__", stream)


class Worker:
    def __init__(self, manager: socket.socket) -> None:
        self.manager, self.pid = manager, os.getpid()
        self.charts = Charts()
        self.running = False
        self.loop: Any = None
        # pickle and multiprocessing look for the code's classes and functions in __main__.
        self.own_module = sys.modules["__main__"]
        sys.modules["__main__"] = types.ModuleType("__main__")
        self.variables = vars(sys.modules["__main__"])
        sys.argv = [""]
        sys.path.insert(0, "")
        sys.meta_path.insert(0, self.charts)
        os.environ.setdefault("MPLBACKEND", "agg")
        for name in STREAMS:
            getattr(sys, name).close()  # which leaves its descriptor open

    def serve(self) -> None:
        for number, line in enumerate(self.manager.makefile("rb"), 1):
            reply = self.answer(json.loads(line)["code"], f"<call {number}>")
            for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
                with contextlib.suppress(Exception):
                    stream.flush()
            if os.getpid() != self.pid:
                return  # the code forked, and this is the child
            self.manager.sendall(encode(reply))

    def interrupt(self, *_: object) -> None:
        if self.running:
            raise KeyboardInterrupt

    def answer(self, code: str, name: str) -> Message:
        reply: Message = {}
        signal.signal(signal.SIGINT, self.interrupt)
        reopen_closed_streams()
        importlib.invalidate_caches()  # a module may have been written or installed meanwhile
        try:
            try:
                self.running = True
                self.manager.sendall(b"\n")
                value = self.evaluate(code, name)
                if value is not None:
                    self.variables["_"] = value
                    reply = {"text": shorten(repr(value)), "value": plain_data(value)}
                    self.charts.draw_value(value)
                self.charts.show()
            finally:
                self.running = False
        except BaseException as error:
            reply["error"] = describe(error)
            self.charts.close_figures()
        return {**reply, **self.charts.take()}

    def evaluate(self, code: str, name: str) -> Any:
        """Gives the value of the last statement, where that is an expression."""
        code = code.lstrip("\ufeff")
        linecache.cache[name] = (len(code), None, io.StringIO(code, None).readlines(), name)
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        tree = compile(code, name, "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)
        parts = [(tree, "exec")]
        if tree.body and isinstance(tree.body[-1], ast.Expr):
            parts.append((ast.Expression(tree.body.pop().value), "eval"))
        for part in [compile(node, name, mode, flags, dont_inherit=True) for node, mode in parts]:
            value = eval(part, self.variables)
            if part.co_flags & CO_COROUTINE:  # it has an await at its top level
                value = self.finish(value)
        return value

    def finish(self, coroutine: Any) -> Any:
        import asyncio  # slow to import, and seldom needed
        self.loop = self.loop or asyncio.new_event_loop()
        task = self.loop.create_task(coroutine)
        try:
            return self.loop.run_until_complete(task)
        finally:
            if task.cancel():  # or an interrupted call would go on during the next
                self.loop.run_until_complete(asyncio.wait([task]))


class Output:
    """The start and the end of what comes down a pipe."""

    def __init__(self, limit: int) -> None:
        self.limit, self.size = limit, 0
        self.head, self.tail = bytearray(), bytearray()

    def add(self, piece: bytes) -> None:
        self.size += len(piece)
        room = self.limit // 2 - len(self.head)
        self.head += piece[:room]
        self.tail += piece[room:]
        del self.tail[:max(0, len(self.head) + len(self.tail) - self.limit)]

    def text(self) -> str:
        gap = self.size - self.limit
        note = b"\n[... %d bytes left out ...]\n" % gap if gap > 0 else b""
        return (self.head + note + self.tail).decode(errors="replace")


def take_waiting(pipe: int) -> bytes:
    """Drains a pipe with one read."""
    return os.read(pipe, 1 << 20) if select.select([pipe], [], [], 0)[0] else b""


def send_signal(group: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, number)


def run_and_exit(job: Callable[[], None]) -> NoReturn:
    """For a forked child, which must never return into its parent's code."""
    try:
        job()
        os._exit(0)
    finally:
        os._exit(1)


class Manager:
    def __init__(self, listener: socket.socket) -> None:
        self.listener = listener
        # The manager keeps both ends open, so a dead worker's children can still write.
        self.pipes = [os.pipe(), os.pipe()]
        self.readers = [reader for reader, _ in self.pipes]
        self.pid = 0

    def serve(self) -> None:
        while True:
            ready = select.select([self.listener.fileno(), *self.readers], [], [])[0]
            for reader in set(ready) & set(self.readers):
                os.read(reader, PIECE)  # written between calls, so it belongs to none
            if self.listener.fileno() in ready:
                with self.listener.accept()[0] as caller, contextlib.suppress(ConnectionError):
                    with caller.makefile("rb") as lines:
                        line = lines.readline()
                    # A caller that has hung up was cancelled while it waited for its turn.
                    if line.endswith(b"\n") and not select.select([caller], [], [], 0)[0]:
                        caller.sendall(encode(self.answer(caller, json.loads(line))))

    def start_worker(self, caller: socket.socket) -> None:
        self.worker, theirs = socket.socketpair()
        self.pid = os.fork()
        if self.pid == 0:
            os.setpgid(0, 0)
            for number, (reader, writer) in enumerate(self.pipes, 1):
                os.dup2(writer, number)
                os.close(writer)
                os.close(reader)
            for unused in (self.listener, self.worker, caller):
                unused.close()
            run_and_exit(lambda: Worker(theirs).serve())
        os.setpgid(self.pid, self.pid)
        theirs.close()

    def worker_has_ended(self) -> bool:
        return bool(os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))

    def end_worker(self) -> int:
        """Gives its status as a shell would."""
        send_signal(self.pid, signal.SIGKILL)
        os.kill(self.pid, signal.SIGKILL)
        status = os.waitpid(self.pid, 0)[1]
        self.worker.close()
        self.pid = 0
        return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)

    def answer(self, caller: socket.socket, request: Message) -> Message:
        if self.pid and (request["reset"] or self.worker_has_ended()):
            self.end_worker()
        is_new = not self.pid
        if is_new:
            for reader in self.readers:
                take_waiting(reader)  # the last worker's
            self.start_worker(caller)
        outputs = {reader: Output(request["max_output"]) for reader in self.readers}
        self.worker.sendall(encode({"code": request["code"]}))
        line, timed_out = self.watch(caller, outputs, request["timeout"] or math.inf)
        try:
            reply: Message = {**json.loads(line)}
        except (ValueError, TypeError):
            reply = {"exit_code": self.end_worker()}
        for reader, output in outputs.items():
            output.add(take_waiting(reader))
        stdout, stderr = outputs.values()
        truncated = reply.pop("charts_dropped", False) or any(
            output.size > output.limit for output in outputs.values())
        return {**reply, "stdout": stdout.text(), "stderr": stderr.text(), "truncated": truncated,
                "timed_out": timed_out, "new_interpreter": is_new}

    def watch(self, caller: socket.socket, outputs: dict[int, Output],
              timeout: float) -> tuple[bytes, bool]:
        """Gives the worker's reply, or nothing if it must be replaced, and whether time ran out."""
        received = bytearray()  # an empty line once the code can be interrupted, then the reply
        watched = [self.worker.fileno(), caller.fileno(), *outputs]
        deadline, interrupted = time.monotonic() + timeout, False
        while len(received) < 2 or not received.endswith(b"\n"):
            if time.monotonic() >= deadline and received:
                if interrupted:
                    return b"", True
                send_signal(self.pid, signal.SIGINT)
                deadline, interrupted = time.monotonic() + GRACE_SECONDS, True
            # It polls because a child of the worker may keep the socket open after its death.
            ready = select.select(watched, [], [], 0.05)[0]
            for reader in set(ready) & set(outputs):
                outputs[reader].add(os.read(reader, PIECE))
            if caller.fileno() in ready:
                watched.remove(caller.fileno())
                deadline = deadline if interrupted else 0
            if self.worker.fileno() in ready:
                try:
                    piece = self.worker.recv(1 << 20)
                except ConnectionError:
                    piece = b""
                if not piece:
                    return b"", interrupted
                received += piece
            elif self.worker_has_ended():
                return b"", interrupted
        return bytes(received), interrupted


def start_manager(address: str) -> None:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            time.sleep(0.01)  # another caller is starting one
            return
        listener.listen(128)
        if os.fork() == 0:
            os.setsid()
            nowhere = os.open(os.devnull, os.O_RDWR)
            for number in range(3):
                os.dup2(nowhere, number)
            os.close(nowhere)
            run_and_exit(Manager(listener).serve)


def frame(reply: Message) -> bytes:
    """A mark, a short line of JSON, and then the long parts, raw, of the sizes that it gives.

    A reader thus never has to parse much JSON, which can take many times its size in memory.
    """
    error = reply.get("error", {})
    texts = [reply["stdout"], reply["stderr"], reply.get("text", ""),
             *(error.get(field, "") for field in ("name", "message", "traceback"))]
    parts = [text.encode() for text in texts] + list(map(base64.b64decode, reply.get("charts", [])))
    head = {name: reply.get(name) for name in
            ("value", "exit_code", "timed_out", "truncated", "new_interpreter")}
    return b"\0reply\0" + encode({**head, "sizes": list(map(len, parts))}) + b"".join(parts)


def call(request: Message) -> int:
    # One interpreter for each Python and each version of this file. The name is abstract, so it
    # belongs to the sandbox's own network namespace and goes when the manager does.
    identity = os.fsencode(sys.executable) + request.pop("interpreter").encode()
    address = f"\0redoubt-interpreter-{zlib.crc32(identity):08x}"
    while True:
        with socket.socket(socket.AF_UNIX) as manager:
            if manager.connect_ex(address) == 0:
                manager.sendall(encode(request))
                line = manager.makefile("rb").readline()
                break
        start_manager(address)
    if not line:
        return 1
    reply = json.loads(line)
    sys.stdout.buffer.write(frame(reply))
    # redoubt reports an out-of-memory kill only for a command that exits with a failure.
    return int("exit_code" in reply or "error" in reply)
