"""redoubt log --verify."""

import hashlib
import re
import shutil
import threading
from pathlib import Path

import pytest

from harness.servers import routes_to
from harness.user import wait_until


def rechained(lines):
    """As somebody without the key could make them: with right numbers and hashes."""
    previous = 64 * "0"
    for number, line in enumerate(lines, 1):
        line = re.sub(r'"seq":\d+(.*?)"prev":"\w+"', rf'"seq":{number}\1"prev":"{previous}"', line)
        previous = hashlib.sha256(line.rstrip("\n").encode()).hexdigest()
        yield line


def changed(lines, index):
    return [line.replace('"time":"2', '"time":"1') if at == index else line
            for at, line in enumerate(lines)]


def verify(user, status, *name):
    return user.redoubt("log", *name, "--verify", status=status).stderr


def test_verify_finds_a_changed_record(user, journal):
    journal.write_text("".join(changed(journal.read_text().splitlines(keepends=True), 2)))
    assert "record 3 was changed" in verify(user, 1)


def test_verify_finds_a_journal_swapped_for_another(user, journal):
    user.sh("true", "--name", "other")
    other, = set(journal.parent.iterdir()) - {journal}
    journal.write_bytes(other.read_bytes())
    assert "record 1 was changed" in user.redoubt("log", "mine", "--verify", status=1).stderr


def test_verify_finds_a_cut_just_after_a_checkpoint(user, journal):
    first_run = journal.read_text()
    user.sh("true", "--name", "mine")
    journal.write_text(first_run)
    assert "record 7 is missing: the end was cut off, and 4 records" in verify(user, 1)


@pytest.mark.parametrize("harm", [Path.unlink, lambda head: head.write_text("{}")],
                         ids=["removed", "changed"])
def test_a_lost_head_is_found_even_after_a_later_run(user, journal, harm):
    harm(*(user.state / "heads").iterdir())
    assert "its head" in verify(user, 1)
    user.sh("true", "--name", "mine")
    assert "its head was lost before record 7" in verify(user, 1)


@pytest.mark.parametrize("tamper, finding", [
    (lambda lines: rechained(changed(lines[:5], 2)), "record 3 was changed"),
    (lambda lines: lines[:3], "record 4 is missing"),
    (lambda lines: rechained(lines + lines[2:3]), "record 7 was changed"),
], ids=["changed", "cut", "added"])
def test_a_later_run_does_not_vouch_for_what_was_forged_meanwhile(user, journal, tamper, finding):
    journal.write_text("".join(tamper(journal.read_text().splitlines(keepends=True))))
    user.sh("true", "--name", "mine")
    assert finding in verify(user, 1)


def test_a_crash_is_told_from_tampering(user):
    process = user.start("touch file; echo ready; read line", "--name", "mine")
    assert "killed" not in verify(user, 0)
    process.kill()
    process.wait()
    journal, = (user.state / "journals").iterdir()
    lines = journal.read_text().splitlines(keepends=True)
    assert f"killed or crashed after record {len(lines)}" in verify(user, 0)
    assert "the run breaks off" in user.redoubt("log").stdout

    for forged, finding in ((lines[:-1], "cut off"), (changed(lines, 1), "record 2 was changed"),
                            (rechained(lines + lines[1:2]), "was added")):
        journal.write_text("".join(forged))
        assert finding in verify(user, 1)

    journal.write_text("".join(lines))
    user.redoubt("apply")
    user.sh("true", "--name", "mine")
    assert "killed or crashed" in verify(user, 0)


def test_after_kill_9_all_that_was_sent_is_in_the_journal(user, serve):
    busy = threading.Event()

    def respond(handler, _request):
        handler.reply("")
        if len(server.requests) >= 40:
            busy.set()

    server = serve(respond=respond)
    process = user.start(
        "echo ready; curl -sZ 'https://api.test/[1-5000]' & "
        "for number in $(seq 5000); do /bin/echo $number; done; wait",
        *user.policy(routes_to(server)), "--allow", "api.test")
    assert busy.wait(60)
    process.kill()
    printed = process.communicate()[0].split()
    assert {request.path for request in server.requests} <= \
        {record["path"] for record in user.journal("net.request")}
    assert set(printed) <= {record["argv"][-1] for record in user.journal("exec")}
    assert "killed or crashed" in verify(user, 0)


def test_a_long_run_is_signed_as_it_goes(user):
    user.start("echo ready; read line")
    wait_until(lambda: user.journal("checkpoint"), "a signature during the run")


@pytest.fixture
def unsealed(user):
    """A journal from before seals and heads, with a run and an apply, and its made-up key."""
    user.sh("true")
    user.write(user.state / "journal-key.v1", 32 * "k", 0o600)
    source, = (Path(__file__).parent / "unsealed").iterdir()
    journal = Path(shutil.copy(source, user.state / "journals"))
    shutil.chown(journal, user.uid)
    return journal


def test_a_journal_without_seals_still_opens_and_verifies(user, unsealed):
    assert "verifies: 7 records" in verify(user, 0, unsealed.stem)
    assert "apply    1 file: file" in user.redoubt("log", unsealed.stem).stdout
    lines = unsealed.read_text().splitlines(keepends=True)
    for forged, finding in ((changed(lines, 1), "record 2 was changed"),
                            (rechained(changed(lines, 1)), "one of records 1 to 5"),
                            (lines[:3], "a crash cannot be told from tampering")):
        unsealed.write_text("".join(forged))
        assert finding in verify(user, 1, unsealed.stem)
