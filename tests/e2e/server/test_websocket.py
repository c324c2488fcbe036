"""The event stream over a WebSocket, with the websockets package as the client."""

import asyncio
import json
import ssl

import pytest
import websockets

from harness.api import Server, check_value
from harness.user import wait_until


def connect(client, box, query="", **options):
    headers = {"Authorization": f"Bearer {client.token}"} if client.token else {}
    url = f"ws{client.url.removeprefix('http')}{box.path}/events/stream{query}"
    return websockets.connect(url, extra_headers=headers, open_timeout=60, **options)


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, 120))


def event_in(message):
    assert isinstance(message, str)
    return check_value(json.loads(message), {"$ref": "#/components/schemas/StreamedEvent"})


@pytest.mark.parametrize("has_tls", [False, True], ids=["plain", "tls"])
def test_each_event_is_one_message(user, authority, has_tls):
    certificate, key = authority.issue("localhost")
    server = Server(user, *(["--tls-cert", certificate, "--tls-key", key] if has_tls else []))
    tls = ssl.create_default_context(cafile=authority.certificate) if has_tls else None
    for client in server.run, server.approver:
        client.url, client.tls = server.url.replace("127.0.0.1", "localhost"), tls
    box = server.run.create()

    async def follow():
        async with connect(server.run, box, ssl=tls) as socket:
            first = await socket.recv()
            await socket.send("discarded")
            await (await socket.ping())
            box.sh(["true", *["é" * 1000] * 40])
            box("DELETE")
            return [first, *[message async for message in socket]], socket.close_code

    messages, code = run(follow())
    events = [event for event in map(event_in, messages) if event["type"] != "ping"]
    assert events == list(box.seen_by(server.approver)("GET", "/events/stream"))
    assert (events[0]["type"], events[-1], code) == ("sandbox.start", {"type": "end"}, 1000)
    assert max(len(message.encode()) for message in messages) > 32 << 10, "several frames"


def test_an_upgrade_passes_the_same_checks_as_any_request(server, box):
    async def status(client, query="", **options):
        try:
            async with connect(client, box, query, **options):
                return 101
        except websockets.InvalidStatusCode as refusal:
            return refusal.status_code

    assert run(status(server.run, origin=server.url)) == run(status(server.approver)) == 101
    assert run(status(server.nobody)) == 401
    assert run(status(server.client_named("other"))) == 404
    assert run(status(server.run, origin="http://page.test")) == 403
    assert run(status(server.run, "?aftr=1")) == 400

    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13",
               "Sec-WebSocket-Key": "A" * 22 + "=="}
    assert "events" in box("GET", "/events", headers=upgrade)
    box("GET", "/events/stream", headers=upgrade | {"Sec-WebSocket-Version": "8"},
        error="bad_request")


def test_it_ends_when_the_client_closes_or_its_token_is_revoked(user, server, box):
    async def close():
        async with connect(server.run, box) as socket:
            await socket.recv()
        return socket.close_code

    async def revoke():
        async with connect(server.run, box) as socket:
            user.redoubt("serve", "--revoke", "default")
            return [event_in(message)["type"] async for message in socket], socket.close_code

    assert run(close()) == 1000
    wait_until(lambda: b'"followEvents",status="101"} 1' in server.run("GET", "/metrics"),
               "the route's end")
    types, code = run(revoke())
    assert code == 1001 and "sandbox.start" in types and "end" not in types
