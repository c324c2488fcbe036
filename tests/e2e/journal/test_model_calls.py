"""The tool calls in models' replies. tests/unit/gateway/observe_test.cc has the APIs' details."""

import gzip
import json
import re
import textwrap
import threading

import pytest

from harness.anthropic_mock import events
from harness.servers import routes_to
from harness.services import network, start_service

ARGUMENTS = {"command": "echo é \"quoted\""}
PROMPT, ANSWER = "the-words-of-the-prompt", "the-words-of-the-answer"
KEY = "made-up-model-key-90c1d5e7a3b24f68"


def anthropic(arguments=ARGUMENTS):
    return {"type": "message", "model": "m", "stop_reason": "tool_use",
            "usage": {"input_tokens": 12, "output_tokens": 3},
            "content": [{"type": "tool_use", "id": "1", "name": "shell", "input": arguments}]}


FUNCTION = {"name": "shell", "arguments": json.dumps(ARGUMENTS)}
REPLIES = {
    "anthropic": ("/v1/messages", anthropic()),
    "openai-chat": ("/own/base/chat/completions", {
        "model": "m", "usage": {"prompt_tokens": 12, "completion_tokens": 3},
        "choices": [{"message": {"content": ANSWER, "tool_calls": [{"function": FUNCTION}]}}]}),
    "openai-responses": ("/v1/responses", {
        "object": "response", "model": "m", "instructions": PROMPT,
        "usage": {"input_tokens": 12, "output_tokens": 3},
        "output": [{"type": "function_call", "call_id": "1"} | FUNCTION]}),
    "gemini": ("/v1beta/models/m:streamGenerateContent", [
        {"candidates": [{"content": {"parts": [
            {"text": ANSWER}, {"functionCall": {"name": "shell", "args": ARGUMENTS}}]}}]},
        {"modelVersion": "m",
         "usageMetadata": {"promptTokenCount": 12, "candidatesTokenCount": 3}}]),
}


def ask(user, server, script, *flags, **options):
    return user.sh(script, *user.policy(routes_to(server)), "--allow", "POST api.test", *flags,
                   **options)


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_calls_and_usage_are_recorded_on_any_host_and_prompts_are_not(user, serve, encoding):
    bodies = {path: json.dumps(reply) for path, reply in REPLIES.values()}
    pack = gzip.compress if encoding == "gzip" else bytes
    server = serve(respond=lambda handler, request: handler.reply(
        pack(bodies[request.path].encode()), headers={"Content-Encoding": encoding}))
    user.write("prompt", PROMPT)
    output = ask(user, server, "; ".join(
        f"curl -s --compressed -d @prompt https://api.test{path}" for path in bodies)).stdout

    assert output == "".join(bodies.values()) and server.requests[0].body == PROMPT.encode()
    requests = [record["id"] for record in user.journal("net.request")]
    assert [(call["request"], call["api"], call["tool"], call["arguments"])
            for call in user.journal("model.tool_call")] == \
        [(request, api, "shell", ARGUMENTS) for request, api in zip(requests, REPLIES)]
    assert [(usage["model"], usage["input_tokens"], usage["output_tokens"])
            for usage in user.journal("model.usage")] == 4 * [("m", 12, 3)]
    assert "the-words" not in json.dumps(user.journal())


def test_a_stream_is_not_buffered_and_its_call_comes_before_the_command(user, serve):
    has_run = threading.Event()

    def pieces():
        for event in events(anthropic({"text": 300_000 * "x"}), piece_size=100_000):
            yield event
            assert b"content_block_stop" not in event or has_run.wait(60)

    def respond(handler, request):
        if request.path == "/ran":
            has_run.set()
        handler.stream(pieces() if request.path == "/v1/messages" else [])

    ask(user, serve(respond=respond), """
        curl -sN -d '' https://api.test/v1/messages | while read -r line; do
            case $line in *'{"type": "content_block_stop'*) curl -s -d '' https://api.test/ran; esac
        done""")
    order = [record.get("tool") or record["argv"][-1] for record in user.journal()
             if record["type"] in ("exec", "model.tool_call")]
    assert order[-2:] == ["shell", "https://api.test/ran"]
    assert user.journal("model.tool_call")[0]["arguments"] == {"text": 300_000 * "x"}


def test_the_timeline_puts_what_followed_beneath_the_call(user, serve):
    model = serve(respond=lambda handler, _: handler.reply(json.dumps(anthropic({"c": "\x1b"}))))
    ask(user, model, "curl -s -d '' https://api.test/v1/messages; curl -s https://other.test/; "
        "curl -s -d '' https://api.test/v1/messages")
    output = user.redoubt("log").stdout
    assert 'tool     shell {"c":"\\u001b"}' in output and "tokens   m  12 in, 3 out" in output
    labels = [label for label in re.findall(r"(?m)^.{25}( *\w+)", output)
              if label.strip() not in ("lookup", "approval")]
    assert labels[3:11] == ["request", "tool", "tokens", "reply", "  exec", "  request", "  exec",
                            "request"]


def test_a_key_in_a_call_is_not_recorded(user, serve):
    # Escaped, it passes the gateway's scrubbing of the reply.
    hidden = "".join(f"\\u{ord(character):04x}" for character in KEY)
    body = json.dumps(anthropic({"KEY": "a KEY"})).replace("KEY", hidden)
    ask(user, serve(respond=lambda handler, _: handler.reply(body)),
        "curl -s -d '' https://api.test/v1/messages", "--secret", "TOKEN=api.test",
        env={"TOKEN": KEY})
    assert user.journal("model.tool_call") and KEY not in json.dumps(user.journal())


def test_long_arguments_are_cut_and_an_unreadable_reply_is_marked(user, serve):
    body = json.dumps(anthropic({"text": 2_000_000 * "x"}))
    server = serve(respond=lambda handler, request: handler.reply(
        body, headers={"Content-Encoding": request.body.decode()}))
    output = ask(user, server, "for encoding in identity unknown; do "
                 "curl -s -d $encoding https://api.test/v1/messages | wc -c; done").stdout
    assert output.split() == 2 * [str(len(body))]
    call, = user.journal("model.tool_call")
    assert call["arguments_truncated"] and len(call["arguments"]) == 1 << 20
    assert "Content-Encoding" in user.journal("model.unread")[0]["reason"]


def test_responses_over_a_websocket_are_read(user, authority):
    event = json.dumps({"type": "response.completed", "response": REPLIES["openai-responses"][1]})
    start_service(user, 8443, "python3", "-c", textwrap.dedent(f"""
        import asyncio, ssl, sys, websockets
        async def answer(peer):
            async for _ in peer:
                await peer.send({event!r})
        async def main():
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*sys.argv[1:])
            async with websockets.serve(answer, "127.0.0.1", 8443, ssl=context):
                await asyncio.Future()
        asyncio.run(main())
        """), *authority.issue("api.test"))
    user.python("""
        import asyncio, websockets
        async def main():
            async with websockets.connect("wss://api.test/v1/responses") as peer:
                for _ in range(2):
                    await peer.send("{}")
                    await peer.recv()
        asyncio.run(main())
        """, *user.policy(network(authority, api_test_443=8443)), "--allow", "api.test")
    assert [call["arguments"] for call in user.journal("model.tool_call")] == 2 * [ARGUMENTS]
    assert len(user.journal("model.usage")) == 2
