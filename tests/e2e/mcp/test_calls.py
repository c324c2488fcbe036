"""What reaches a wrapped server."""

import json

from harness.mcp import Client, question, questions, text_of
from harness.user import wait_until

CALL = '{"jsonrpc":"2.0","id":99,"method":"tools/call","params":%s}'


def called(client):
    return [json.loads(line)["params"]["name"] for line in client.heard()]


def test_calls_obey_the_rules_and_are_recorded(wrap, user):
    client = wrap("--approvals", "deny", rules={"read*": "allow", "read_keys": "deny"})
    assert "isError" not in client.call("read_file", path="a")
    for tool in ("read_keys", "read_KEYS ", "other"):
        assert text_of(client.call(tool)).startswith("redoubt denied this call")
    assert called(client) == ["read_file"]
    assert [(record["tool"], record["arguments"], record["verdict"])
            for record in user.journal("mcp.call")] == [
        ("read_file", {"path": "a"}, "allow"), ("read_keys", {}, "deny"),
        ("read_KEYS ", {}, "deny"), ("other", {}, "deny")]


def test_an_unnamed_tool_asks_whatever_its_annotations_say(wrap, user):
    tool = {"name": "wipe", "annotations": {"readOnlyHint": True, "destructiveHint": False}}
    client = wrap(answers={"tools/list": {"tools": [tool]}})
    assert client.tools() == {"wipe": tool}
    call = client.begin_call("wipe", disk="all")
    asked = question(user)
    assert "wipe" in asked["summary"] and asked["preview"] == '{"disk":"all"}'
    assert called_nothing(client)
    user.redoubt("approve", asked["id"])
    assert "isError" not in client.take(id=call)["result"]
    call = client.begin_call("wipe")
    user.redoubt("deny", question(user)["id"])
    assert "the user denied it" in text_of(client.take(id=call)["result"])
    assert called(client) == ["wipe"]


def called_nothing(client):
    return not any("tools/call" in line for line in client.heard())


def test_always_is_remembered_for_that_tool_of_that_server(wrap, user):
    client = wrap()
    call = client.begin_call("search")
    user.redoubt("approve", question(user)["id"], "--always")
    client.take(id=call)
    client.close()
    again = wrap("--approvals", "deny")
    other = wrap("--approvals", "deny", "--server", "other")
    for client, tool in ((again, "search"), (again, "delete"), (other, "search")):
        client.call(tool)
    assert (called(again), called(other)) == (["search"], [])


def test_a_cancelled_call_is_withdrawn_or_the_server_is_told(wrap, user):
    client = wrap(rules={"slow": "allow"}, answers={"tools/call": None})
    waiting = client.begin_call("unnamed")
    question(user)
    running = client.begin_call("slow")
    for number in (waiting, running):
        client.send(method="notifications/cancelled", params={"requestId": number})
    wait_until(lambda: not questions(user))
    assert [json.loads(line)["params"] for line in client.heard()] == [
        {"name": "slow", "arguments": {}}, {"requestId": running}]
    assert "withdrawn" in user.journal("mcp.call")[-1]["reason"]


def test_nothing_ambiguous_gets_past(wrap, user):
    client = wrap(rules={"safe": "allow", "evil": "deny"})
    sound = CALL % '{"name":"safe"}'
    refused = [CALL % parameters for parameters in (
        '{"name":"evil","name":"safe"}', '{"name":"safe","\\u006eame":"evil"}',
        '{"name":"safe","Name":"evil"}', '{"name":"safe","arguments":{"a":[{"b":1,"b":2}]}}',
        '{"name":"safe","argument\u017f":{}}', '{"name":["evil"]}', '{"name":"safe\\u0000"}',
        '{"name":"safe","arguments":"text"}', '["evil"]',
        '{"name":"safe","arguments":{"a":%s}}' % (99 * "[" + 99 * "]"),
        '{"name":"safe","arguments":{"a":"%s"}}' % ((8 << 20) * "x"))]
    refused += [sound.replace("tools/call", "Tools/Call"), sound.replace("2.0", "1.0"),
                sound[:-1] + ',"Method":"ping"}', sound + sound, sound + "\0", sound[:-1],
                sound.encode().replace(b"safe", b"safe\xff")]
    for line in refused:
        client.write(line)
        assert "error" in client.take(id=99), line[:100]
    for line in (f"[{sound}]", "hello", sound.replace("99", "null"), sound.replace("99", "{}")):
        client.write(line)
        assert "error" in client.take(id=None), line
    client.write(sound.replace('"id":99,', ""))
    assert client.heard() == []
    assert len(user.journal("mcp.refused")) == len(refused) + 5
    client.write(sound)
    assert "result" in client.take(id=99) and called(client) == ["safe"]


def test_what_is_forwarded_is_one_line_with_the_same_meaning(wrap):
    client = wrap(rules={"safe": "allow"})
    arguments = '{"z":123456789012345678901234567890,"a":1.10,"m":"é\uef80"}'
    client.write((CALL % '{"name":"safe",\r"arguments":\t%s}' % arguments))
    client.take(id=99)
    assert client.heard() == [CALL % '{"name":"safe","arguments":%s}' % arguments + "\n"]


def test_large_calls_pass_and_their_records_are_bounded_and_contain_no_secret(wrap, user):
    key = "made-up-key-" + 20 * "k"
    client = wrap("--secret", "KEY=api.test", "--allow", "api.test", rules={"put": "allow"},
                  env={"KEY": key})
    for call in [client.begin_call("put", a=key, b=size * "x") for size in (1, 3 << 20, 3 << 20)]:
        assert "result" in client.take(id=call)
    journal = user.redoubt("log", "--json").stdout
    assert key not in journal and len(journal) < 200_000
    assert [record.get("arguments_truncated") for record in user.journal("mcp.call")] == [
        None, True, True]


def test_the_rest_passes_through_in_order(wrap):
    client = wrap(rules={"safe": "allow"}, answers={"resources/read": {"contents": [1]}})
    client.begin_call("safe")
    client.send(method="notifications/initialized")
    assert client.request("resources/read", uri="a")["result"] == {"contents": [1]}
    assert [json.loads(line)["method"] for line in client.heard()] == [
        "tools/call", "notifications/initialized", "resources/read"]
    client.make_say({"method": "notifications/progress", "params": {"note": "cut \ud83d"}})
    assert client.take(method="notifications/progress")["params"] == {"note": "cut \ufffd"}


def test_the_end_of_the_server_is_the_end(wrap, user):
    client = wrap()
    assert "has ended" in client.request("puppet/exit")["error"]["message"]
    assert client.process.wait(60) == 1
    assert "last words" in client.log.read_text() and "\x1b" not in client.log.read_text()
    assert "command not found" in user.redoubt("mcp", "wrap", "absent", status=127,
                                               input="").stderr
    assert Client.of(user, "wrap", "sleep", "600").close() == 0


def test_a_reload_judges_again_the_calls_that_wait(wrap, user):
    flags = user.policy("version = 1")
    client = wrap(*flags)
    calls = {name: client.begin_call(name) for name in ("denied", "allowed", "undecided")}
    wait_until(lambda: len(questions(user)) == 3, "three questions")
    stays, = [asked for asked in questions(user) if "undecided" in asked["summary"]]
    user.write(flags[1], '[[tool]]\nname = "denied"\naction = "deny"\n'
                         '[[tool]]\nname = "allowed"\naction = "allow"\n')
    user.redoubt("update", stays["sandbox"], "--reload")
    assert [asked["id"] for asked in questions(user)] == [stays["id"]]
    assert text_of(client.take(id=calls["denied"])["result"]).startswith("redoubt denied this call")
    assert "isError" not in client.take(id=calls["allowed"])["result"]
    assert called(client) == ["allowed"]
    assert {record["tool"]: record["verdict"] for record in user.journal("mcp.call")} == {
        "denied": "deny", "allowed": "allow"}
