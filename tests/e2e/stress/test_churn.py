"""Many sandboxes, one after another or all at once, leave nothing but their journals."""

import contextlib
import json
import time
from pathlib import Path

import pytest

from harness.live import Box, supervisors
from harness.namespaces import mount
from harness.projects import make_repository, snapshot
from harness.servers import routes_to
from harness.stress import (KEY, LONGEST_WAIT, descriptors, is_sanitized, leftovers, mounts,
                            private_memory, size)
from harness.user import wait_until

SHARED_PLACES = ("/tmp", "/dev/shm")

# Each kind of ending, in turn. $1 is the run's number, and the rest are the network's flags.
ONE_RUN = r"""
number=$1; shift
ends_with() {
  wanted=$1; shift
  said=$("$@" 2>&1)
  [ $? = $wanted ] || { echo "$number: $said"; exit 255; }
}
case $((number % 20)) in
  0) ends_with 0 redoubt run --rm "$@" -- curl -fsS https://api.test/ ;;
  1) ends_with 22 redoubt run --rm "$@" -- curl -fsS https://other.test/ ;;
  2) ends_with 0 redoubt run --rm --pids 50 --memory 256MiB -- sh -c 'echo > file' ;;
  3) ends_with 0 redoubt run --rm -- sh -c 'sleep 600 & setsid sleep 600 & echo > /tmp/file' ;;
  4) ends_with 124 redoubt run --rm --timeout 20ms -- sleep 600 ;;
  5) ends_with 127 redoubt run -- no-such-program ;;
  6) ends_with 125 redoubt run --read /no/such/path -- true ;;
  7) ends_with 137 redoubt run -- sh -c 'kill -9 $$' ;;
  8) ends_with 0 redoubt run --name kept-$number -- touch file
     ends_with 0 redoubt discard kept-$number ;;
  9) ends_with 0 redoubt create --rm --name live-$number
     ends_with 0 redoubt exec live-$number true
     ends_with 0 redoubt stop live-$number ;;
  1[0-4]) ends_with 0 redoubt run -- true ;;
  *) ends_with 0 redoubt run --rm -- sh -c 'mkdir -p x/y; echo > x/y/z; rm a; echo > ~/file' ;;
esac
"""


@pytest.fixture
def api(serve):
    return serve()


def network_flags(user, api):
    user.env["API_KEY"] = KEY
    return [*user.policy(routes_to(api)), "--allow", "api.test", "--secret", "API_KEY=api.test"]


def outside_the_state(user):
    home = {path: entry for path, entry in snapshot(user.home).items() if ".local" not in path}
    return {"home": home, "mounts": mounts(),
            **{place: sorted(Path(place).rglob("*")) for place in (*SHARED_PLACES, "/run")}}


@contextlib.contextmanager
def leaving_nothing(user):
    for place in SHARED_PLACES:
        mount("tmpfs", place, "tmpfs")
    before = outside_the_state(user)
    yield
    user.cap.await_empty()
    assert (leftovers(user, is_pruned=False), user.cap.inner_cgroups()) == ([], set())
    assert outside_the_state(user) == before


def journals(user):
    return list(user.state.glob("journals/*"))


@pytest.mark.parametrize("leave", [
    "redoubt run --name kept -- true", "echo >/tmp/file", "echo >~/file",
    "mkdir -p ~/.local/state/redoubt/.draft-1"])
def test_what_is_left_behind_is_noticed(user, leave):
    with pytest.raises(AssertionError), leaving_nothing(user):
        user.host_sh(leave)


def test_the_cap_sees_a_process_that_has_left_its_parent_and_its_session(user):
    user.host_sh("setsid sleep 600 <&- >&- 2>&- &")
    wait_until(lambda: list(user.cap.processes().values()) == ["sleep"], "it to be the only one")


def test_runs_that_end_in_every_way_leave_only_their_journals(anyone, api, note):
    count = size(60, 10_000 if anyone.uid else 1000)
    make_repository(anyone)
    flags, script = network_flags(anyone, api), anyone.write(anyone.home / "one-run", ONE_RUN)
    started = time.monotonic()
    with leaving_nothing(anyone):
        anyone.host("xargs", "-P2", "-I{}", "sh", script, "{}", *flags, timeout=LONGEST_WAIT,
                    input="".join(f"{number}\n" for number in range(count)))
    # One in twenty is refused before it starts.
    assert (len(journals(anyone)), len(api.requests)) == (count - count // 20, count // 20)
    note(f"{count} runs in {time.monotonic() - started:.0f} s")

    anyone.redoubt("prune", "--journal-age", "1ms")
    assert [path for folder in ("journals", "heads", "names", "latest")
            for path in anyone.state.glob(f"{folder}/*")] == []


def test_sandboxes_that_all_run_at_once_keep_apart_and_leave_only_their_journals(anyone, api, note):
    count = size(12, 200)
    make_repository(anyone)
    flags = network_flags(anyone, api)
    # On a busy machine, one of so many handshakes can miss the gateway's deadline.
    script = """echo $1 >a; curl -fsS --retry 5 --retry-all-errors https://api.test/$1
                read -r line; test "$(cat a)" = $1"""
    with leaving_nothing(anyone):
        # They race to make the state and its keys, too.
        runs = [anyone.spawn(anyone.program, "run", "--rm", "--pids", "20", *flags, "--",
                             "sh", "-ec", script, "-", str(number)) for number in range(count)]
        for run in runs:
            assert run.stdout.readline() == "hello\n", run.communicate(timeout=60)
        listed = json.loads(anyone.redoubt("list", "--json", timeout=600).stdout)
        assert [(entry["running"], entry["files"]) for entry in listed] == count * [(True, 1)]
        ours = [pid for pid, name in anyone.cap.processes().items() if name.startswith("redoubt")]
        memory = 0
        for pid in ours:
            # A sync's worker may have ended since.
            with contextlib.suppress(KeyError):
                memory += private_memory(pid)
        note(f"{count} at once: {len(ours)} processes of ours, "
             f"{memory >> 20} MiB of private memory")
        for run in runs:
            print(file=run.stdin, flush=True)
        for run in runs:
            assert run.wait(600) == 0, run.stderr.read()
    assert sorted(request.path for request in api.requests) == \
        sorted(f"/{number}" for number in range(count))
    assert len(journals(anyone)) == count


def test_a_long_life_costs_no_descriptor_process_or_memory(user, api, note):
    rounds = size(6, 1000)
    box = Box.create(user, *network_flags(user, api), "--approvals", "deny")
    user.write("a")
    work = f"""for round in $(seq $0); do
        redoubt exec {box.name} -- sh -c 'curl -s https://api.test/ https://other.test/ >a'
        redoubt exec {box.name} --timeout 1ms -- sleep 600 || true
        redoubt exec {box.name} -- no-such-program || true
        redoubt cp a {box.name}:/tmp/a; redoubt diff {box.name}
        done >/dev/null 2>&1"""

    def holdings():
        return {pid: descriptors(pid) for pid in user.cap.processes()}

    user.host("bash", "-ec", work, str(size(2, 50)), timeout=LONGEST_WAIT)
    wait_until(lambda: len(user.cap.processes()) == 3, "only the supervisor, init and gateway")
    before = holdings()
    memory = sum(map(private_memory, before))
    user.host("bash", "-ec", work, str(rounds), timeout=LONGEST_WAIT)
    wait_until(lambda: user.cap.processes().keys() == before.keys(), "its commands to be gone")
    wait_until(lambda: all(count <= before[pid] for pid, count in holdings().items()),
               f"no more descriptors than {before}")
    growth = sum(map(private_memory, before)) - memory
    assert growth < 2 << 20 or is_sanitized(user)
    assert len(supervisors(user)) == 1 and len(api.requests) > rounds
    note(f"{5 * rounds} commands in one sandbox: its processes grew by {growth >> 10} KiB")
