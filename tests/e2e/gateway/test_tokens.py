"""--tokens. tests/unit/gateway/spend_test.cc has what each kind of call reserves and is charged."""

import gzip
import json
import threading

from harness.anthropic_mock import events
from harness.api import Server
from harness.live import Box
from harness.servers import routes_to

CALL = """call() { curl -s --compressed -o "${out-/dev/null}" -w '%{http_code}\\n' \\
    --json '{"model": "m", "max_tokens": 40000}' "${@:-https://api.test/v1/messages}"; }
"""
MESSAGE = {"type": "message", "model": "m", "stop_reason": "end_turn",
           "content": [{"type": "text", "text": "hello"}],
           "usage": {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 29_000}}


def answer(handler, _request):
    handler.reply(gzip.compress(json.dumps(MESSAGE).encode()), headers={"Content-Encoding": "gzip"})


def flags_for(user, server, *more):
    return [*user.policy(routes_to(server)), "--allow", f"POST {server.host}", *more]


def test_parallel_calls_overshoot_by_one_call_and_then_get_the_providers_403(user, serve):
    three_at_once = threading.Barrier(3, timeout=60)

    def respond(handler, request):
        if any(request is early for early in server.requests[:3]):
            three_at_once.wait()
        answer(handler, request)

    server = serve(respond=respond)
    script = CALL + "for n in {1..12}; do call & done; wait"
    run = user.sh(script + """
        out=/dev/stderr call; curl -s --json '{"text": "no model"}' https://api.test/messages \\
            -o /dev/null""", *flags_for(user, server, "--tokens", "100k"),
                  "--summary", user.home / "summary.json")
    assert sorted(run.stdout.split()) == ["200"] * 4 + ["403"] * 9 and len(server.requests) == 5
    assert ('{"type":"error","error":{"type":"permission_error","message":"redoubt: this run\'s '
            'allowance of model tokens is used up. Only the user can change that') in run.stderr
    assert "of 100,000 model tokens used" in run.stderr and "refused 9 times" in run.stderr
    # The last is the reply to what was no call, whose usage is shown all the same.
    assert json.loads((user.home / "summary.json").read_text())["tokens"] == {
        "used": 150_000, "input": 5000, "cached": 4500, "output": 145_000, "estimated": 0,
        "limit": 100_000}
    assert user.journal("sandbox.start")[0]["limits"]["tokens"]["value"] == 100_000

    uncapped = user.sh(script, *flags_for(user, server))
    assert uncapped.stdout.split() == ["200"] * 12
    assert "360,000 model tokens used: 12,000 in (10,800 cached), 348,000 out" in uncapped.stderr


def test_a_reply_without_usage_or_cut_off_is_not_free_and_an_error_is(user, serve):
    ended = threading.Event()

    def started_stream():
        yield next(events(MESSAGE | {"usage": {"input_tokens": 7, "output_tokens": 1}}))
        ended.wait(60)

    def respond(handler, request):
        if "cut" in request.path:
            handler.stream(started_stream())
        else:
            handler.reply('{"type": "message"}', 529 if "busy" in request.path else 200)

    run = user.sh(CALL + """
        url=https://api.test/v1/messages
        for n in {1..5}; do call "$url?busy"; done
        read -r < <(exec curl -sN --json '{"model": "m", "max_tokens": 500}' "$url?cut"); kill $!
        read -r < <(out=/dev/stdout call -N "$url?cut")  # this one lasts until the run ends
        call; call https://api.test/v1/messages/batches
        """, *flags_for(user, serve(respond=respond), "--tokens", "42k"))
    ended.set()
    assert run.stdout.split() == ["529"] * 5 + ["200", "403"]
    assert [(record["input_tokens"], record["output_tokens"])
            for record in user.journal("model.estimate")] == [
        (0, 499), (1035, 40_000), (0, 39_999)]
    assert "81,533 estimated" in run.stderr
    assert "a batch at api.test cannot be counted" in run.stderr


def test_a_fork_shares_the_cap_and_a_new_run_has_its_own(user, serve):
    flags = flags_for(user, serve(respond=answer), "--tokens", "50k", "--name", "box")
    box = Box.create(user, *flags)
    fork = box.fork()
    assert [one.sh(CALL + "call").stdout for one in (fork, box, fork, box)] == [
        "200\n", "200\n", "403\n", "403\n"]
    user.redoubt("stop", "box")
    assert user.sh(CALL + "call", *flags).stdout == "200\n"
    assert fork.sh(CALL + "call").stdout == "403\n"


def test_the_api_takes_a_cap_up_to_the_operators(user, serve):
    server = Server(user, *flags_for(user, serve(respond=answer), "--tokens", "50k"))
    assert "50000" in server.run.refuses("above_ceiling", tokens="51k")
    for fields, statuses in ({}, "200 200 403"), ({"tokens": 1}, "200 403 403"):
        assert server.run.create(**fields).sh(CALL + "call; call; call").split() == statuses.split()


def test_explain_says_what_a_cap_does_with_a_request(user):
    flags = ["explain", "--tokens", "2M", "--allow", "POST api.openai.com", "POST"]
    assert "counts against the cap of 2,000,000 tokens" in user.redoubt(
        *flags, "api.openai.com/v1/responses").stdout
    assert "to allow: a run without --tokens" in user.redoubt(
        *flags, "api.openai.com/v1/threads/runs", status=1).stdout
    assert "write one such as" in user.sh("true", "--tokens", "2MiB", status=125).stderr
