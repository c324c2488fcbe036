"""The async form. The standard library's HTTP client blocks, so each call has a thread.

That is never one of the loop's pool, which a few long commands would fill. Cancelling a call hangs
up its connection, and the server then kills what it started.
"""

import asyncio
import concurrent.futures
import contextlib
import functools
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from typing import Any, Concatenate, Generic, Literal, ParamSpec, TypeVar

from . import _cancel
from ._approver import Approver
from ._command import Command, Output
from ._errors import RedoubtError
from ._http import Fields
from ._options import Options
from ._records import Event
from ._sandbox import Sandbox
from ._server import Server

P = ParamSpec("P")
T = TypeVar("T")
Inner = TypeVar("Inner")
Resource = TypeVar("Resource", "AsyncSandbox", "AsyncCommand")


def _spawn(job: Callable[[], T], daemon: bool) -> "concurrent.futures.Future[T]":
    future: concurrent.futures.Future[T] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=daemon).start()
    return future


async def _abortable(job: Callable[[], T]) -> T:
    cancellation = _cancel.Cancellation()

    def work() -> T:
        _cancel.current.set(cancellation)
        return job()

    try:
        return await asyncio.wrap_future(_spawn(work, daemon=True))
    except asyncio.CancelledError:
        cancellation.cancel()
        raise


async def _finishing(job: Callable[[], T]) -> T:
    """The job goes on if its caller is cancelled, and the program does not exit before it ends."""
    return await asyncio.wrap_future(_spawn(job, daemon=False))


async def _making(make: Callable[[], Sandbox]) -> Sandbox:
    """If the caller is cancelled, the sandbox is still made and then deleted, so none leaks."""
    future = _spawn(make, daemon=False)
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        _spawn(lambda: future.result().delete(), daemon=False)
        raise


def _awaitable(method: Callable[Concatenate[Inner, P], T]
               ) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await _abortable(lambda: method(self._blocking(), *args, **kwargs))

    return call


class Opening(Generic[Resource]):
    """For `await`, or for `async with`, which closes it afterwards."""

    def __init__(self, open: Callable[[], Coroutine[Any, Any, Resource]]) -> None:
        self._open: Callable[[], Coroutine[Any, Any, Resource]] = open

    def __await__(self) -> Generator[Any, None, Resource]:
        return self._open().__await__()

    async def __aenter__(self) -> Resource:
        self._opened: Resource = await self._open()
        return self._opened

    async def __aexit__(self, *error: object) -> None:
        await self._opened.__aexit__(*error)


class AsyncCommand:
    """As Command. Cancelling a read of its output kills it."""

    def __init__(self, command: Command) -> None:
        self._command = command

    def _blocking(self) -> Command:
        return self._command

    write = _awaitable(Command.write)
    signal = _awaitable(Command.signal)
    kill = _awaitable(Command.kill)
    wait = _awaitable(Command.wait)

    def __aiter__(self) -> "AsyncCommand":
        return self

    async def __anext__(self) -> Output:
        output = await _abortable(lambda: next(self._command, None))
        if output is None:
            raise StopAsyncIteration
        return output

    async def close(self) -> None:
        self._command.close()

    async def __aenter__(self) -> "AsyncCommand":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _starting(method: Callable[Concatenate[Sandbox, P], Command]
              ) -> Callable[Concatenate[Any, P], Opening[AsyncCommand]]:
    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Opening[AsyncCommand]:
        async def start() -> AsyncCommand:
            return AsyncCommand(await _abortable(lambda: method(self._blocking(), *args, **kwargs)))

        return Opening(start)

    return call


class AsyncSandbox(Options):
    """As Sandbox. It starts with `async with AsyncSandbox(...)` or `await AsyncSandbox(...)`."""

    _sandbox: Sandbox | None = None

    def _configure(self, server: Server | None, request: Fields) -> None:
        self._server, self._request = server, request

    @classmethod
    def _around(cls, sandbox: Sandbox) -> "AsyncSandbox":
        made = cls()
        made._sandbox = sandbox
        return made

    def _blocking(self) -> Sandbox:
        if not self._sandbox:
            raise RedoubtError("not_running", "this AsyncSandbox has not been started",
                               "use it in `async with`, or await it first")
        return self._sandbox

    @classmethod
    def connect(cls, id: str, *, server: Server | None = None) -> "Opening[AsyncSandbox]":
        async def find() -> AsyncSandbox:
            return cls._around(await _abortable(lambda: Sandbox.connect(id, server=server)))

        return Opening(find)

    @property
    def id(self) -> str:
        return self._blocking().id

    @property
    def name(self) -> str:
        return self._blocking().name

    @property
    def server(self) -> Server:
        return self._blocking().server

    info = _awaitable(Sandbox.info)
    run = _awaitable(Sandbox.run)
    start = _starting(Sandbox.start)
    run_code = _awaitable(Sandbox.run_code)
    write_file = _awaitable(Sandbox.write_file)
    read_bytes = _awaitable(Sandbox.read_bytes)
    read_text = _awaitable(Sandbox.read_text)
    list_files = _awaitable(Sandbox.list_files)
    diff = _awaitable(Sandbox.diff)
    apply = _awaitable(Sandbox.apply)
    applies = _awaitable(Sandbox.applies)
    hosts = _awaitable(Sandbox.hosts)
    approvals = _awaitable(Sandbox.approvals)

    def fork(self, *, label: str | None = None) -> "Opening[AsyncSandbox]":
        async def make() -> AsyncSandbox:
            return self._around(await _making(lambda: self._blocking().fork(label=label)))

        return Opening(make)

    async def events(self, *, after: int | None = None, type: str | None = None,
                     verdict: Literal["allow", "deny"] | None = None,
                     follow: bool = False) -> AsyncGenerator[Event, None]:
        events = self._blocking().events(after=after, type=type, verdict=verdict, follow=follow)
        try:
            while event := await _abortable(lambda: next(events, None)):
                yield event
        finally:
            with contextlib.suppress(ValueError):  # a cancelled read is ending it already
                events.close()

    async def close(self) -> None:
        if self._sandbox:
            await _finishing(self._sandbox.close)

    async def delete(self) -> None:
        await _finishing(self._blocking().delete)

    def __await__(self) -> Generator[Any, None, "AsyncSandbox"]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> "AsyncSandbox":
        def make() -> Sandbox:
            sandbox = Sandbox.__new__(Sandbox)
            sandbox._configure(self._server, self._request)
            return sandbox

        self._sandbox = self._sandbox or await _making(make)
        return self

    async def __aexit__(self, *error: object) -> None:
        await _finishing(lambda: self._blocking().__exit__(*error))


class AsyncApprover:
    """As Approver."""

    def __init__(self, server: Server | None = None) -> None:
        self._blocking = functools.cache(lambda: Approver(server))

    pending = _awaitable(Approver.pending)
    approve = _awaitable(Approver.approve)
    deny = _awaitable(Approver.deny)
    apply = _awaitable(Approver.apply)
    undo = _awaitable(Approver.undo)
