"""The OTLP collector that the administrator's ceiling names."""

import json
import socket

import pytest

from harness.otlp import attributes, log_records
from harness.user import wait_until


class Collector:
    def __init__(self):
        self.entries, self.status, self.largest, self.answer = [], 200, 1 << 30, {}

    def __call__(self, handler, request):
        status = 413 if len(request.body) > self.largest else self.status
        if status == 200:
            self.entries += log_records(json.loads(request.body))
        handler.reply(json.dumps(self.answer), status)

    def lines(self):
        return [entry["body"]["stringValue"] for entry in self.entries]

    def has(self, text):
        return any(text in line for line in self.lines())


@pytest.fixture
def name_collector(ceiling):
    return lambda url, more="": ceiling(f'[journal]\notlp_endpoint = "{url}"\n{more}')


@pytest.fixture
def collector(serve, name_collector):
    made = Collector()
    made.server = serve("localhost", made, tls=False)
    name_collector(f"http://127.0.0.1:{made.server.server_port}",
                   'otlp_headers = { Authorization = "Bearer made-up-token" }')
    return made


def lines(user, *name):
    return user.redoubt("log", *name, "--json").stdout.splitlines()


def test_records_arrive_during_the_run_and_all_by_its_end(user, collector):
    run = user.start("/bin/echo ready; read line; touch file")
    wait_until(lambda: collector.has('["/bin/echo","ready"]'), "a record during the run")
    assert "collector" not in run.communicate("\n", 60)[1].replace("collector is slow", "")
    user.redoubt("apply")
    wait_until(lambda: collector.lines() == lines(user), "all records, once each")
    assert collector.has("workspace.apply") and not collector.has("made-up-token")
    assert {(request.path, request.headers["Content-Type"], request.headers["Authorization"])
            for request in collector.server.requests} == \
        {("/v1/logs", "application/json", "Bearer made-up-token")}


def test_a_collector_that_comes_back_during_the_run_gets_what_it_missed(user, collector):
    collector.status = 503
    user.start("/bin/echo ready; read line")
    wait_until(lambda: collector.server.requests, "a first try")
    collector.status = 200
    wait_until(lambda: collector.has('["/bin/echo","ready"]'), "another try")
    assert collector.lines()[:3] == lines(user)[:3]


@pytest.mark.parametrize("later", [["run", "true"], ["log", "--send"]], ids=["run", "send"])
def test_records_are_spooled_while_the_collector_is_away(user, collector, later):
    collector.status = 503
    assert "redoubt log --send" in user.sh("true", "--name", "first").stderr
    assert "status 503" in user.redoubt("log", "--send", status=1).stderr
    collector.status = 200
    user.redoubt(*later)
    wait_until(lambda: set(lines(user, "first")) <= set(collector.lines()), "the spooled records")
    user.redoubt("log", "--send")
    assert len(collector.lines()) == len(set(collector.lines()))


def test_the_last_records_arrive_after_kill_9(user, collector):
    collector.status = 503
    run = user.start("/bin/echo ready; read line")
    wait_until(lambda: collector.server.requests, "a first try")
    collector.status = 200
    run.kill()
    run.communicate()
    wait_until(lambda: collector.lines() == lines(user), "the last records")


def test_a_silent_collector_blocks_no_run(user, name_collector):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        name_collector(f"http://127.0.0.1:{silent.getsockname()[1]}")
        result = user.sh("echo ran")
    assert result.stdout == "ran\n" and "the collector is slow" in result.stderr


def test_a_record_that_is_too_large_does_not_block_the_rest(user, collector):
    collector.largest = 50_000
    user.redoubt("run", "true", 100_000 * "x")
    user.redoubt("log", "--send")
    whole = lines(user)
    assert len(collector.entries) == len(whole) and collector.lines()[2:] == whole[2:]
    assert attributes(collector.entries[1])["redoubt.line_bytes"]["intValue"] == str(len(whole[1]))


def test_records_that_the_collector_drops_are_reported(user, collector):
    collector.status = 503
    user.sh("true")
    collector.status = 200
    collector.answer = {"partialSuccess": {"rejectedLogRecords": "2", "errorMessage": "too old"}}
    assert "dropped 2 records: too old" in user.redoubt("log", "--send", status=1).stderr


def test_over_tls_the_collector_is_verified(user, serve, authority, name_collector):
    collector = Collector()
    url = f"https://localhost:{serve('localhost', collector).server_port}/own/path"
    name_collector(url)
    user.sh("true")
    assert "certificate" in user.redoubt("log", "--send", status=1).stderr
    assert not collector.entries
    name_collector(url, f'otlp_ca_file = "{authority.certificate}"')
    user.redoubt("log", "--send")
    assert collector.lines() == lines(user)


def test_only_the_ceiling_can_name_a_collector(user):
    policy = user.policy('[journal]\notlp_endpoint = "http://127.0.0.1:4318"')
    assert "administrator's ceiling" in user.sh("true", *policy, status=125).stderr
    assert "no collector is named" in user.redoubt("log", "--send", status=1).stderr


@pytest.mark.parametrize("url, more, message", [
    ("grpc://localhost:4317", "", "use http or https"),
    ("http://localhost", 'otlp_headers = { A = "b\\r\\nC: d" }', "is not a header")])
def test_a_collector_that_makes_no_sense_stops_the_run(user, name_collector, url, more, message):
    name_collector(url, more)
    assert message in user.sh("true", status=125).stderr
