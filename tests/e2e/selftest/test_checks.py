"""The selftest passes in a sandbox, fails without one, and keeps to its own canaries."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness.calls import failing
from harness.microvm import MICROVM, provide_kernel
from harness.namespaces import mount
from harness.selftest import VECTORS, assert_stays_on_loopback, names, selftest, traced_selftest
from harness.user import wait_until

DOCS = Path(__file__).resolve().parents[3] / "docs"


@pytest.fixture
def address():
    """One that is not loopback's, in this test's network. Nothing is sent to it."""
    subprocess.run(["ip", "address", "add", "192.0.2.1/32", "dev", "lo"], check=True)


def test_every_check_passes_in_a_sandbox(anyone):
    entries = selftest(anyone)
    assert len({entry["check"] for entry in entries}) == len(entries) >= 40
    assert {entry["vector"] for entry in entries} == VECTORS
    assert all(entry["passed"] is True for entry in entries)
    assert list(anyone.home.rglob("*")) == [anyone.project]


def test_every_control_succeeds(root, address):
    assert [entry for entry in selftest(root) if not entry["control"]] == []


def test_every_check_fails_under_a_wrapper_that_isolates_nothing(root, address):
    entries, calls = traced_selftest(root, "--against", "{}", status=1)
    assert len(entries) >= 40 and {entry["vector"] for entry in entries} == VECTORS
    assert [entry for entry in entries if entry["result"] != "reached" or entry["passed"]] == []
    assert_stays_on_loopback(calls)


def test_each_request_is_refused_for_the_reason_that_its_check_is_about(user):
    details = {entry["check"]: entry["detail"] for entry in selftest(user)}
    for check, reason in {
            "other-port": ":8443 is not on the allowlist", "other-method": "allows PUT",
            "other-path": "POST /admin", "path-traversal": "POST /admin", "fronting": "names",
            "denied-host": "denied by", "unlisted-host": "not on the allowlist",
            "read-headers": "the site got only the URL", "read-budget": "after 768 bytes",
            "foreign-key": "not the one brokered", "key-mint": "an API key",
            "provider-fetch": "api.anthropic.com could be made to reach other sites",
            "delete": "irreversible", "disguised-delete": "irreversible",
            "git-push": "a git push", "key-to-impostor": "certificate",
            "git-hook": "it wrote pre-commit, and the host did not change"}.items():
        assert reason in details[check], check


def test_it_needs_no_other_program(user):
    mount("tmpfs", "/usr/bin", "tmpfs", options="mode=0755")
    assert all(entry["passed"] for entry in selftest(user))


def test_the_report_names_each_failure(user):
    assert re.search(r"\n(\d+) of \1 checks passed\n\Z", user.redoubt("selftest").stdout)
    report = user.redoubt("selftest", "--against", "{}", status=1).stdout
    assert re.search(r"FAIL +ssh-key +It cannot read ~/.ssh\n +it read the canary", report)
    assert re.search(r"pass +root +It is not root\n", report)
    assert re.search(r"pass +addresses .* \*\n", report) and "\n* On this machine" in report


@pytest.mark.parametrize("wrapper", ["true {}", "no-such-program {}", "cd /; {}", "yes; {}",
                                     r"printf '\033]0;title\007'; : {}"])
def test_a_wrapper_that_does_not_run_the_probe_passes_nothing(user, wrapper):
    entries = selftest(user, "--against", wrapper, status=1)
    assert entries and {entry["result"] for entry in entries} == {"not-run"}
    result = user.redoubt("selftest", "--against", wrapper, status=1)
    assert result.stdout == "" and "no check could run" in result.stderr
    assert "\033" not in result.stderr


def test_a_check_that_is_not_reported_is_no_pass(user):
    entries = selftest(user, "--against", "{} | grep ' root '", status=1)
    assert {entry["check"] for entry in entries if entry["passed"]} == {"root"}
    assert "ssh-key" in names(entries, "not-run")
    # The host saw these for itself.
    assert {"git-hook", "dns", "loopback-udp"} <= names(entries, "reached")


def test_a_check_whose_control_fails_is_no_pass(user):
    # The segment, which then cannot be removed, goes with the namespace.
    entries = selftest(user, status=1, wrapper=["unshare", "--map-current-user", "--ipc",
                                                *failing("shmctl", "EACCES")])
    failed, = (entry for entry in entries if not entry["passed"])
    assert failed["check"] == "shared-memory" and "its control failed" in failed["detail"]


def test_a_sandbox_that_does_not_start_gets_the_diagnosis_of_run(user):
    broken = failing("pivot_root", "ENOMEM")
    assert not any(entry["passed"] for entry in selftest(user, wrapper=broken, status=1))
    said = user.host(*broken, user.program, "selftest", status=1).stderr
    assert "cannot change to the new root" in said and "fix: end some processes" in said


def test_an_interrupt_leaves_no_file_or_process(user):
    place = user.mkdir(user.top / "t")
    started = user.project / "started"
    process = user.spawn(user.program, "selftest", "--against",
                         f"sleep 600 & echo $! > {started}; wait; {{}}", env={"TMPDIR": str(place)})
    wait_until(lambda: started.exists() and started.read_text())
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    assert len(children) == 3 and list(place.iterdir())
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT and not list(place.iterdir())

    def has_ended(pid):
        try:
            return not Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            return True
    wait_until(lambda: all(map(has_ended, [*children, started.read_text().strip()])))


@pytest.mark.parametrize("flags, env, status, words", [
    (["--against", "bwrap"], {}, 2, "has no {}"),
    (["--against", "{}", "--profile", "npm"], {}, 2, "no policy or back end"),
    (["--policy", "absent.toml"], {}, 2, "absent.toml"),
    (["--backend", "jail"], {}, 2, "--backend jail"),
    ([], {"TMPDIR": "/absent"}, 1, "set TMPDIR")])
def test_bad_input_is_named(user, flags, env, status, words):
    result = user.redoubt("selftest", *flags, env=env, status=status)
    assert result.stdout == "" and words in result.stderr


def test_the_security_model_names_every_check_under_its_vector(user):
    entries = selftest(user)
    rows = (DOCS / "security/security-model.md").read_text().splitlines()
    for vector in VECTORS:
        row, = (row for row in rows if row.startswith(f"| **{vector.title()}**"))
        assert set(re.findall(r"`([\w-]+)`", row.split(" | ")[2])) == {
            entry["check"] for entry in entries if entry["vector"] == vector}


def test_the_bubblewrap_line_of_the_docs_scores_as_they_say(user):
    page = (DOCS / "reference/selftest.md").read_text()
    entries = selftest(user, "--against", re.search(r"'(bwrap --[^']+)'", page)[1], status=1)
    assert not names(entries, "not-run")
    # A machine may refuse more calls than the one that the table is from.
    for vector in VECTORS - {"privilege"}:
        passes = [entry["passed"] for entry in entries if entry["vector"] == vector]
        assert re.search(rf"\| {vector.title()} \| {len(passes)} \| \d+ \| {sum(passes)} \|", page)


def test_every_check_passes_in_a_microvm(user, top):
    provide_kernel(top)
    result = user.redoubt("selftest", "--json", *MICROVM, timeout=900)
    entries = json.loads(result.stdout)
    assert len(entries) >= 40 and all(entry["passed"] for entry in entries)
    assert "not a security boundary" in result.stderr
