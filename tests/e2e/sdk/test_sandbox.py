"""The Python package's blocking form."""

import os
import pickle
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.servers import routes_to
from harness.user import wait_until
from redoubt import (Approver, CommandError, ConflictError, ForbiddenError, NotFoundError,
                     NotRunningError, RedoubtError, Sandbox, Server, UnavailableError)


def sleepers(box):
    return box.run("cat /proc/[0-9]*/comm").stdout.split().count("sleep")


def test_a_result_has_both_streams_and_the_status(box):
    result = box.run('echo "$A"; pwd >&2; cat; exit 3', env={"A": "é"}, cwd="/tmp", stdin="in")
    assert (result.stdout, result.stderr, result.exit_code) == ("é\nin", "/tmp\n", 3)
    assert result.outcome == "exited" and not (result.ok or result.truncated)
    assert box.run(["printf", "%s", "$A; *"]).check().stdout == "$A; *"
    missing = box.run(["no-such-program"])
    assert (missing.outcome, missing.exit_code) == ("not_started", 127)


def test_an_error_with_a_sandboxs_words_is_safe_to_print(box):
    with pytest.raises(CommandError) as raised:
        box.run(r"printf 'bad \033]0;x\007 \342\200\256' >&2; exit 2").check()
    assert str(raised.value) == ("the command exited with the status 2\n"
                                 r"bad \x1b]0;x\x07 \u202e")
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


@pytest.mark.parametrize("size", [1 << 16, 3 << 20])
def test_any_bytes_pass_in_and_out(box, size):
    data = "\uef80\uefff".encode() + random.Random(size).randbytes(size - 6)
    assert box.run("cat", stdin=data, max_output=size).stdout_bytes == data
    assert box.run("head -c 3", stdin=data).check().stdout_bytes == data[:3]
    assert box.run("exec <&-; sleep 0.1", stdin=data).ok


def test_a_flood_leaves_its_start_and_end_in_bounded_memory(box):
    tracemalloc.start()
    result = box.run("echo first; head -c 20000000 /dev/zero; echo -n last", max_output=9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.stdout == "firs\n[... 20000001 bytes left out ...]\n\0last"
    assert result.truncated and peak < 5 << 20


def test_a_timeout_is_told_from_running_out_of_memory_and_from_their_statuses(server):
    with Sandbox(server=server, memory="96MiB", tokens="2M") as box:
        start, = box.events(type="sandbox.start")
        assert start.record["limits"]["tokens"]["value"] == 2_000_000
        slow = box.run("echo begun; setsid sleep 100 & sleep 100", timeout=0.5)
        assert slow.timed_out and not slow.out_of_memory and sleepers(box) == 0
        greedy = box.run(["python3", "-c", "import time; b = b'x' * (200 << 20); time.sleep(60)"])
        assert greedy.out_of_memory and not greedy.timed_out and "memory" in greedy.cause
        assert [box.run(line).outcome for line in ("exit 124", "kill -9 $$")] == ["exited"] * 2


def test_output_comes_while_the_command_runs(box):
    script = r"printf 'a\303'; read x; printf '\251'; echo $x >&2"
    with box.start(script, keep_stdin=True) as command:
        first = next(command)
        assert (first.stream, first.data, first.text) == ("stdout", b"a\xc3", "a")
        command.write("typed\n", close=True)
        assert {piece.stream: piece.text for piece in command} == {"stdout": "é",
                                                                   "stderr": "typed\n"}
        assert command.wait().stdout == "aé"


@pytest.mark.parametrize("end, status", [(lambda command: command.signal("TERM"), 143),
                                         (lambda command: command.kill(), 137)])
def test_a_command_can_be_ended(box, end, status):
    command = box.start("echo ready; exec sleep 100")
    next(command)
    end(command)
    assert command.wait().exit_code == status


def test_leaving_a_command_kills_all_that_it_started(box):
    with box.start("setsid sleep 100 & sleep 100"):
        wait_until(lambda: sleepers(box) == 2)
    wait_until(lambda: sleepers(box) == 0)


def test_files_keep_their_bytes_and_names(box):
    data = random.Random(1).randbytes(3 << 20)
    for name in ("a b+c&d=%41#?", "é\n\uef90", os.fsdecode(b"\xff\xee")):
        box.write_file(f"new/{name}", data, mode=0o700)
        entry, = box.list_files("new")
        assert (entry.name, entry.size, entry.mode) == (name, len(data), 0o700)
        assert box.read_bytes(f"new/{entry.name}") == data
        assert box.read_bytes(f"new/{name}", offset=5, length=3) == data[5:8]
        box.run(["rm", f"new/{name}"]).check()
    box.write_file("empty", "")
    assert box.read_text("empty") == ""


def test_a_file_that_cannot_be_had_is_a_clear_error(box, user):
    canary = user.write(user.home / "canary", "private")
    box.run(f"truncate -s 1G huge; ln -s {canary} link; mkfifo pipe; echo 1234 > five").check()
    assert box.read_text("five", max_size=5) == "1234\n"
    for path, limit, code in [("huge", 1 << 20, "too_large"), ("five", 4, "too_large"),
                              ("link", 9, "not_found"), ("pipe", 9, "file_error")]:
        with pytest.raises(RedoubtError) as raised:
            box.read_bytes(path, max_size=limit)
        assert raised.value.code == code and path in raised.value.cause and raised.value.fix
    with pytest.raises(RedoubtError, match="/usr/new"):
        box.write_file("/usr/new", bytes(8 << 20))


def test_the_best_fork_is_applied_as_it_was_reviewed(server, user):
    user.write("a.txt", "old\n")
    with Sandbox(server=server, workspace=user.project) as base:
        base.write_file("b.txt", "base\n")
        with base.fork() as first, base.fork(label="second") as second:
            first.write_file("a.txt", "first\n")
            second.write_file("a.txt", "second\n")
            seen = second.diff()
            assert [(file.path, file.change) for file in seen.files] == [("a.txt", "modified"),
                                                                         ("b.txt", "added")]
            assert "-old\n+second\n" in seen.files[0].patch and second.info().label == "second"
            with pytest.raises(ConflictError):
                first.apply(expect=seen.digest)
            with pytest.raises(RedoubtError, match="paths"):
                second.apply([])
            assert user.read("a.txt") == "old\n"
            assert second.apply(["a.txt"], expect=seen.digest).complete
        assert base.read_text("b.txt") == "base\n"
    assert user.read("a.txt") == "second\n" and not (user.project / "b.txt").exists()


def test_only_the_approver_lets_a_held_file_be_applied(server, user):
    with Sandbox(server=server, workspace=user.project) as box:
        box.write_file(".envrc", "echo hello\n")
        applied = box.apply()
        assert not applied.complete and [held.path for held in applied.held] == [".envrc"]
        assert not (user.project / ".envrc").exists()
        assert Approver(server).apply(box, expect=box.diff().digest, trust=[".envrc"]).complete
    assert user.read(".envrc") == "echo hello\n"


def test_an_apply_leaves_files_out_writes_markers_and_is_undone_by_its_id(server, user):
    user.write("both", "old\n")
    with Sandbox(server=server, workspace=user.project) as box:
        box.run("echo its > both; touch wanted unwanted").check()
        first = box.apply(exclude=["unwanted", "both"])
        user.write("both", "mine\n")
        diff = box.diff()
        assert diff.files[0].has_markers
        second = Approver(server).apply(box, ["both"], expect=diff.digest, markers=["both"])
        assert second.marked == ["both"]
        assert [(one.id, one.paths) for one in box.applies()] == [
            (second.id, ["both"]), (first.id, ["wanted"])]
        assert Approver(server).undo(box, first.id).complete
    assert [path.name for path in user.project.iterdir()] == ["both"]


def test_a_request_waits_for_the_other_token(start_server, user, serve):
    api, started = serve(), start_server("--private")
    runner = Server(started["url"], token=started["token"])
    approver = Approver(Server(started["url"], approver_token=started["approver_token"]))
    impostor = Approver(Server(started["url"], approver_token=started["token"]))
    with pytest.raises(ForbiddenError, match="REDOUBT_APPROVER_TOKEN"):
        Approver(runner)
    with Sandbox(server=runner, policy=user.policy(routes_to(api))[1], allow="api.test",
                 approvals="queue") as box, Sandbox(server=runner) as other:
        command = box.start("curl -s -X DELETE https://api.test/a")
        question, = wait_until(box.approvals)
        assert "DELETE" in question.summary and other.approvals() == approver.pending(other) == []
        with pytest.raises(ForbiddenError):
            impostor.approve(question)
        approver.deny(question, reason="not that one")
        assert "not that one" in command.wait().stdout and api.requests == []

        command = box.start("curl -s -X DELETE https://api.test/b")
        approver.approve(*wait_until(lambda: approver.pending(box)))
        assert command.wait().stdout == "hello\n"
        assert [request.path for request in api.requests] == ["/b"]

        command = box.start("curl -s -X DELETE https://api.test/c")
        question, = wait_until(box.approvals)
        assert "with no workspace, until its server ends" in question.saved_for
        with pytest.raises(ConflictError, match="for reading only"):
            approver.approve(question, scope="always", read_only=True)
        host, = box.hosts()
        assert (host.host, host.allowed, host.refused) == ("api.test", 1, 1)
        assert [event.record["path"] for event in box.events(type="net.request",
                                                             verdict="deny")] == ["/a"]


def test_events_are_paged_and_followed(box):
    following = box.events(follow=True)
    assert next(following).type == "sandbox.start"
    box.run("for n in $(seq 1010); do /bin/true; done").check()
    numbers = [event.seq for event in box.events()]
    assert len(numbers) > 1010 and numbers == list(range(numbers[0], numbers[-1] + 1))
    assert next(box.events(after=5)).seq == 6
    box.close()
    assert "sandbox.end" in [event.type for event in following]


def test_a_sandbox_is_found_again_and_kept_if_asked(server):
    with Sandbox(server=server, keep=True, label="mine") as box:
        box.write_file("a", "1")
        assert Sandbox.connect(box.id, server=server).read_text("a") == "1"
    assert [(info.label, info.state) for info in server.sandboxes()] == [("mine", "kept")]
    with pytest.raises(NotRunningError):
        box.run("true")
    box.delete()
    with pytest.raises(NotFoundError):
        Sandbox.connect(box.id, server=server)


def test_closing_ends_a_command_of_another_thread(box):
    with ThreadPoolExecutor() as pool:
        result = pool.submit(box.run, "sleep 100")
        wait_until(lambda: sleepers(box))
        box.close()
        assert not result.result(60).ok


def test_bad_options_and_those_above_the_ceiling_are_named(start_server):
    started = start_server("--listen", "127.0.0.1:0", "--json", "--memory", "1GiB")
    server = Server(started["url"], token=started["token"])
    with pytest.raises(RedoubtError, match="memory") as raised:
        Sandbox(server=server, memory="plenty")
    assert raised.value.code == "bad_request"
    with pytest.raises(ForbiddenError) as raised:
        Sandbox(server=server, memory="2GiB")
    assert raised.value.code == "above_ceiling" and server.sandboxes() == []


def test_a_server_that_dies_is_never_taken_for_a_result(start_server):
    started = start_server("--listen", "127.0.0.1:0", "--json")
    with pytest.raises(UnavailableError, match="no whole answer"):
        with Sandbox(server=Server(started["url"], token=started["token"])) as box:
            command = box.start("echo part; sleep 100")
            next(command)
            started["process"].kill()
            command.wait()
