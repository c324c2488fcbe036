"""A sandbox's life, through the API."""

import concurrent.futures
import os
import signal
from pathlib import Path

import pytest

from harness.api import Sandbox, Server
from harness.live import supervisors
from harness.user import wait_until


def test_by_default_it_is_empty_and_limited_and_is_deleted_on_close(anyone):
    anyone.write("canary", "the server's working directory")
    server = Server(anyone)
    box = server.run.create(label="first try", env={"GREETING": "hello"})
    assert box.sh("pwd; ls -A; echo $GREETING; touch work") == "/workspace\nhello\n"
    assert box("GET") == box.facts
    assert [box.facts[key] for key in ("state", "owner", "label", "workspace")] == [
        "running", "default", "first try", ""]
    limits = box("GET", "/events", limit=1)["events"][0]["record"]["limits"]
    assert {"memory", "pids", "millicpus", "disk", "timeout_ms"} <= set(limits)
    assert (limits["memory"]["value"], limits["pids"]["value"]) == (2 << 30, 1024)
    box("POST", "/stop")
    assert not list(anyone.state.glob("sandboxes/*"))
    assert "closed" in box("GET", error="not_found")
    # It does not pass for the latest run of the directory in which the server was started.
    assert "no sandbox has been run" in anyone.redoubt("log", status=2).stderr


def test_one_that_is_to_be_kept_outlasts_stop_but_not_delete(user):
    server = Server(user, "--workspace", user.project)
    kept, other = (server.run.create(workspace=str(user.project), keep=keep)
                   for keep in (True, False))
    for box in kept, other:
        box.sh("echo work > file")
        box("POST", "/stop")
    assert server.run.ids() == [kept.id]
    assert list(user.changes(kept.facts["name"])) == ["file"]
    facts = server.run("GET", "/v1/sandboxes/" + kept.facts["name"], changes=True)
    assert (facts["state"], facts["files_changed"]) == ("kept", 1)
    kept("POST", "/exec", {"command": "true"}, error="not_running")
    kept("POST", "/fork", error="not_running")
    kept("DELETE")
    assert not list(user.state.glob("sandboxes/*"))


def test_a_forgotten_one_is_deleted(server):
    server.run.create(idle_timeout=0.2)
    wait_until(lambda: not server.run.ids(), "the idle timeout")


def test_a_fork_has_the_files_and_the_owner_and_goes_its_own_way(server, box):
    box.sh("echo prepared > file; echo installed > ~/package")
    fork = Sandbox(server.run, box("POST", "/fork", {"label": "attempt"}))
    assert fork.sh("cat file ~/package; echo changed > file") == "prepared\ninstalled\n"
    assert box.sh("cat file") == "prepared\n"
    assert [fork("GET")[key] for key in ("owner", "label")] == ["default", "attempt"]
    fork("POST", "/stop")
    assert server.run.ids() == [box.id]


def test_the_cap_holds_for_all_tokens_for_forks_and_in_a_race(user):
    server = Server(user, "--max-sandboxes", "2")
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        statuses = pool.map(lambda _: server.run.send("POST", "/v1/sandboxes")[1].status, range(6))
    assert sorted(statuses) == [201] * 2 + [429] * 4
    first = f"/v1/sandboxes/{server.run.ids()[0]}"
    other = server.client_named("other")
    assert "--max-sandboxes" in other.refuses("too_many")
    server.run("POST", first + "/fork", error="too_many")
    server.run("DELETE", first)
    other.create()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_the_next_server_finds_the_sandboxes_and_takes_the_same_tokens(user, ending):
    flags = ("--listen", "127.0.0.1:7411", "--max-sandboxes", "1")
    server = Server(user, *flags)
    box = server.run.create(label="survivor")
    box.sh("echo work > /tmp/file; tail -f /dev/null > /dev/null 2>&1 &")
    command = box.start("echo ready; exec sleep 600")
    command.read()
    server.process.send_signal(ending)
    assert server.process.wait(60) == (0 if ending == signal.SIGTERM else -ending)

    again = Server(user, *flags)
    of_process = {"pid": 0, "console": ""}
    assert again.facts | of_process == server.facts | of_process
    assert server.run("GET", "/v1/sandboxes")["sandboxes"] == [box.facts]
    assert box.sh("cat /tmp/file") == "work\n"
    programs = "cat /proc/[0-9]*/comm || true"
    wait_until(lambda: "sleep" not in box.sh(programs), "the end of the open command")
    assert "tail" in box.sh(programs)
    assert again.client_named("other").ids() == []
    server.run.refuses("too_many")


def test_under_other_options_an_old_sandbox_goes_on_but_cannot_be_forked(user):
    box = Server(user, "--allow", "api.test").run.create()
    stricter = box.seen_by(Server(user).run)
    assert stricter.sh("echo alive") == "alive\n"
    assert "other options" in stricter("POST", "/fork", error="above_ceiling")
    box.seen_by(Server(user, "--allow", "api.test", "--max-sandboxes", "5").run)("POST", "/fork")


def test_a_fork_does_not_keep_a_limit_that_the_operator_has_lowered(user):
    flags = user.policy('[limits]\nmemory = "1GiB"')
    box = Server(user, *flags).run.create(memory="1GiB")
    box("POST", "/fork")
    user.write(flags[1], '[limits]\nmemory = "512MiB"')
    box("POST", "/fork", error="above_ceiling")


def test_stopping_kept_sandboxes_is_no_way_round_the_cap(user):
    server = Server(user, "--max-sandboxes", "1")
    kept = server.run.create(keep=True)
    kept("POST", "/stop")
    assert "delete one" in server.run.refuses("too_many", keep=True)
    kept("DELETE")
    server.run.create(keep=True)


def test_one_whose_supervisor_was_killed_can_still_be_closed(user, server, box):
    os.kill(supervisors(user)[box.id], signal.SIGKILL)
    wait_until(lambda: box("GET")["state"] == "kept", "the supervisor's end")
    box("POST", "/stop")
    assert not list(user.state.glob("sandboxes/*"))


@pytest.mark.parametrize("ending", ["its input closes", "it is killed", "its parent is killed"])
def test_a_private_server_and_its_sandboxes_end_when(user, ending):
    has_parent = ending == "its parent is killed"
    server = Server(user, "--private", before=["sh", "-c", '"$@"; :', "sh"] if has_parent else [])
    path = Path(server.url.removeprefix("unix:"))
    assert (path.parent.stat().st_mode & 0o777, path.stat().st_mode & 0o777) == (0o700, 0o600)
    assert not (user.state / "tokens.v1").exists()
    os.kill(server.facts["pid"], signal.SIGINT)
    box = server.run.create()
    box("POST", "/fork")
    box.start("sleep 600")
    if ending == "its input closes":
        server.process.stdin.close()
        assert server.process.wait(60) == 0
    else:
        server.process.kill()
    wait_until(lambda: not list(user.state.glob("sandboxes/*")), "the sandboxes' end")
    if ending == "it is killed":
        Server(user, "--private")
    wait_until(lambda: not path.parent.exists(), "the socket's removal")


def test_private_servers_keep_apart_even_where_the_state_has_a_long_path(user):
    user.env["REDOUBT_HOME"] = str(user.home / ("long" * 30))
    first, second = Server(user, "--private"), Server(user, "--private")
    box = first.run.create()
    assert second.run.ids() == []
    second.run.token = first.run.token
    second.run("GET", "/v1/server", error="unauthorized")
    assert box.sh("echo alive") == "alive\n"
    for server in first, second:
        server.process.communicate(timeout=60)
        assert not Path(server.url.removeprefix("unix:")).parent.exists()
