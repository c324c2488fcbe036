"""Requests to a server, each on a connection of its own. No proxy or redirect is followed."""

import contextlib
import http.client
import ipaddress
import re
import socket
import ssl
import threading
import urllib.parse
from collections.abc import Iterator, Mapping
from typing import Any

from ._cancel import on_cancel
from ._errors import RedoubtError, UnavailableError, error_for
from ._text import dump_json, load_json, to_bytes

CONNECT_SECONDS = 30
REPLY_SECONDS = 600
STREAM_SECONDS = 120  # a stream has a ping every 15
MAX_REPLY = 256 << 20

Fields = Mapping[str, object]


def route(*parts: str) -> str:
    return "/v1/" + "/".join(urllib.parse.quote(to_bytes(part), safe="") for part in parts)


def given(fields: Fields) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Reply:
    """Any thread may close it, which also ends a read that is under way."""

    def __init__(self, url: str, connection: socket.socket) -> None:
        self._url, self._socket = url, connection
        self._lock = threading.RLock()
        self._response: http.client.HTTPResponse | None = None
        self.closed = False

    @contextlib.contextmanager
    def _using(self) -> Iterator[None]:
        on_cancel(self.close)
        try:
            with self._lock:
                if self.closed:
                    raise ConnectionAbortedError("the request was cancelled")
                yield
        except (OSError, ValueError, http.client.HTTPException) as error:
            self.close()
            raise UnavailableError(
                "unavailable", f"no whole answer came from {self._url}: {error}",
                "check that `redoubt serve` is still running there") from error

    def exchange(self, method: str, target: str, headers: dict[str, str], body: bytes) -> int:
        with self._using():
            connection = http.client.HTTPConnection("localhost")
            connection.sock = self._socket
            # A server that refuses a request need not read its body, but has said why.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
                connection.request(method, target, body or None, headers)
            self._response = http.client.HTTPResponse(self._socket, method=method)
            self._response.begin()
            return self._response.status

    def read(self, limit: int) -> bytes:
        """The body, or more than `limit` bytes of it."""
        with self._using():
            assert self._response
            pieces, size = [], 0
            while size <= limit and (piece := self._response.read(1 << 20)):
                pieces.append(piece)
                size += len(piece)
            if size <= limit and self._response.length:
                raise ConnectionError("it was cut short")
            return b"".join(pieces)

    def json(self) -> Any:
        with self._using():
            body = self.read(MAX_REPLY)
            return load_json(body) if body else None

    def next_line(self) -> Any:
        """Every stream ends with a closing line, so reaching end of file is an error."""
        with self._using():
            assert self._response
            while (line := self._response.readline(MAX_REPLY)).endswith(b"\n"):
                if (value := load_json(line))["type"] != "ping":
                    return value
            raise ConnectionError("it was cut short")

    def close(self) -> None:
        self.closed = True
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # beneath any TLS
        with self._lock:
            if self._response:
                self._response.close()
            self._socket.close()

    def __enter__(self) -> "Reply":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Endpoint:
    """A server's address, with the token to send to it."""

    def __init__(self, url: str, token: str, ca_file: str | None) -> None:
        self._url, self._token = url, token.strip()
        self._host, self._tls = "localhost", None
        self._address: str | tuple[str, int]
        if not re.fullmatch("[!-~]+", self._token):
            raise RedoubtError("bad_request", "the token has characters that no token has",
                               "use what `redoubt serve --token NAME` prints")
        if url.startswith("unix:"):
            self._address = url.removeprefix("unix:")
            return
        try:
            parts = urllib.parse.urlsplit(url)
            if (parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc
                    or parts.path.strip("/") or parts.query or parts.fragment):
                raise ValueError
            self._address = (parts.hostname, parts.port or (80 if parts.scheme == "http" else 443))
        except ValueError:
            raise RedoubtError(
                "bad_request", "the server's URL is not valid",
                "write http://127.0.0.1:PORT, https://NAME:PORT or unix:/PATH") from None
        self._host = parts.netloc
        if parts.scheme == "https":
            try:
                self._tls = ssl.create_default_context(cafile=ca_file)
            except OSError as error:
                raise RedoubtError("bad_request", f"cannot read {ca_file}: {error}",
                                   "name a file of certificates in PEM") from error
        elif not _is_loopback(parts.hostname):
            raise RedoubtError("bad_request", f"{url} would carry the token unencrypted",
                               "use https, or a loopback address")

    def _connect(self) -> socket.socket:
        try:
            with contextlib.ExitStack() as unless_connected:
                if isinstance(self._address, str):
                    connection = unless_connected.enter_context(socket.socket(socket.AF_UNIX))
                    connection.connect(self._address)
                else:
                    connection = socket.create_connection(self._address, CONNECT_SECONDS)
                    unless_connected.enter_context(connection)
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    if self._tls:
                        connection = self._tls.wrap_socket(connection,
                                                           server_hostname=self._address[0])
                unless_connected.pop_all()
            return connection
        except OSError as error:
            fix = ("name the server's root certificate in REDOUBT_CA_FILE"
                   if isinstance(error, ssl.SSLCertVerificationError)
                   else "start `redoubt serve` there, or name no server to have a private one")
            raise UnavailableError("unavailable", f"cannot reach {self._url}: {error}",
                                   fix) from error

    def open(self, method: str, path: str, query: Fields = {}, body: Fields | bytes = b"",
             silence: float | None = REPLY_SECONDS) -> Reply:
        """Raises unless the status is one of success."""
        headers = {"Host": self._host, "Authorization": f"Bearer {self._token}",
                   "Connection": "close"}
        if isinstance(body, Mapping):
            body, headers["Content-Type"] = dump_json(given(body)), "application/json"
        elif body:
            headers["Content-Type"] = "application/octet-stream"
        if parameters := urllib.parse.urlencode(given(query), doseq=True, errors="surrogateescape",
                                                quote_via=urllib.parse.quote):
            path += "?" + parameters
        connection = self._connect()
        connection.settimeout(silence)
        reply = Reply(self._url, connection)
        try:
            status = reply.exchange(method, path, headers, body)
            if status // 100 != 2:
                raise self._refusal(status, reply.read(1 << 20))
            return reply
        except BaseException:
            reply.close()
            raise

    def call(self, method: str, path: str, query: Fields = {}, body: Fields | bytes = b"",
             silence: float | None = REPLY_SECONDS) -> Any:
        with self.open(method, path, query, body, silence) as reply:
            return reply.json()

    def _refusal(self, status: int, body: bytes) -> RedoubtError:
        try:
            error = load_json(body)["error"]
            return error_for(error["code"], error["cause"], error["fix"])
        except (ValueError, LookupError, TypeError):
            return UnavailableError("unavailable", f"{self._url} answered with the status {status}",
                                    "check that this is the address of `redoubt serve`")
