"""diff, apply and sync from another terminal, while the sandbox runs."""

import signal

from harness.projects import NAMED, Agent, digest, git, make_repository
from harness.user import wait_until


def test_an_applied_file_stops_shadowing_the_hosts(anyone):
    anyone.host_sh("mkdir d; echo one | tee a d/b gone")
    agent = Agent(anyone)
    agent.sh("mkdir new; echo two | tee a d/b new/c; rm gone")
    assert set(anyone.changes()) == {"a", "d/b", "new/c", "gone"}
    anyone.redoubt("apply")
    anyone.host_sh("echo mine | tee -a a d/b new/c gone")
    assert anyone.changes() == {}
    anyone.redoubt("sync")
    assert agent.sh("cat a d/b new/c gone") == "two\nmine\n" * 3 + "mine\n"
    agent.sh("echo three >>a")
    anyone.redoubt("apply")
    assert anyone.read("a") == "two\nmine\nthree\n"


def test_writes_to_a_file_that_was_open_during_an_apply_are_not_lost(user, mode):
    agent = Agent(user)
    agent.sh("mkdir d; cd d; exec 5>log; echo one >&5")
    user.redoubt("apply")
    user.redoubt("sync")
    agent.sh("echo two >&5; echo >other")
    user.redoubt("apply")
    assert user.read("d/log") == "one\ntwo\n" and user.read("d/other") == "\n"


def test_the_sandbox_is_frozen_while_it_is_applied_and_then_goes_on(user, mode):
    agent = Agent(user)
    # An exec or a rename waits for the supervisor anyway. Only the freeze stops the second loop.
    agent.sh("""(for ((n = 1; ; n++)); do
                   for f in a z; do echo $n >$f.tmp; mv $f.tmp $f; done; done) &
                (while :; do echo >>b; echo >>y; done) &
                until [ -e z ] && [ -e y ]; do sleep 0.01; done""")
    last = 0
    for _ in range(5):
        agent.sh(f"until (($(cat z) > {last})); do sleep 0.01; done")
        user.redoubt("apply")
        last = int(user.read("z"))
        assert int(user.read("a")) - last in (0, 1)
        assert len(user.read("b")) - len(user.read("y")) in (0, 1)


def test_a_running_sandbox_cannot_swap_a_file_after_its_review(user):
    agent = Agent(user)
    agent.sh("echo good >a")
    reviewed = digest(user)
    agent.sh("echo evil >a")
    user.redoubt("apply", "--expect", reviewed, status=1)
    agent.sh("echo good >a")
    user.redoubt("apply", "--expect", reviewed)


def test_the_sandbox_thaws_when_the_command_that_froze_it_is_killed(user):
    agent = Agent(user)
    agent.sh("echo >a")
    user.host("strace", "-e", "inject=recvmsg:signal=KILL:when=2", user.program, "apply",
              status=-signal.SIGKILL)
    assert agent.sh("echo alive") == "alive\n"


def test_sync_brings_in_edits_and_commits_and_names_clashes(user, mode):
    make_repository(user, {"a": "one\n", "b": "one\n", "gone": ""})
    agent = Agent(user)
    agent.sh("cat a gone; test ! -e new; git status; echo theirs >b; echo theirs >own")
    user.host_sh("sed -i s/one/mine/ a b; rm gone; echo >new; git add -A; git commit -qm mine")
    assert "conflict: b: changed on the host too" in user.redoubt("sync", status=1).stderr
    assert agent.sh("cat a b; ls; git log --format=%s; git status -s").split("\n") == [
        "mine", "theirs", "a", "b", "new", "own", "mine", "first", " M b", "?? own", ""]
    user.redoubt("discard", "--", "b")
    assert agent.sh("cat b") == "mine\n"
    agent.sh("echo more >>a; git commit -qam more")
    user.redoubt("apply")
    assert user.read("a") == "mine\nmore\n"
    assert git(user, "log", "--format=%s").split() == ["more", "mine", "first"]


def test_both_sides_commit_in_turn_beside_each_other(user, mode):
    make_repository(user)
    agent = Agent(user)
    for n in range(2):
        assert agent.sh(f"git status -s; echo {n} >a; git commit -qam in{n}") == ""
        user.redoubt("apply")
        user.host_sh(f"echo {n} >b; git commit -qam out{n}")
        user.redoubt("sync")
    assert agent.sh("git log --format=%s").split() == ["out1", "in1", "out0", "in0", "first"]
    assert git(user, "status", "-s") == ""


def test_sync_names_a_branch_that_both_sides_have_moved(user, mode):
    make_repository(user)
    agent = Agent(user)
    agent.sh("echo two >a; git commit -qam theirs")
    user.host_sh("echo two >b; git commit -qam mine")
    assert "conflict: main: the host has other commits" in user.redoubt("sync", status=1).stderr
    assert agent.sh("git log --format=%s").split() == ["theirs", "first"]


def test_a_file_that_the_sandbox_is_writing_to_is_synced_once_it_lets_go(user, mode):
    user.write("a", "one\n")
    user.write("b", "one\n")
    agent = Agent(user)
    agent.sh("exec 5>>a 6<b")
    user.host_sh("sed -i s/one/mine/ a b")
    assert "a: the sandbox has it in use" in user.redoubt("sync", status=1).stderr
    assert agent.sh("exec 5>&-; cat a b") == "one\nmine\n"
    user.redoubt("sync")
    agent.sh("echo more >>a")
    user.redoubt("apply")
    assert user.read("a") == "mine\nmore\n"


def test_undo_returns_the_changes_to_a_running_sandbox(user, mode):
    user.host_sh("mkdir d; echo one | tee d/a b")
    agent = Agent(user)
    agent.sh("echo two >d/a; rm b; mkdir new; echo new >new/c")
    user.redoubt("apply")
    user.redoubt("apply", "--undo")
    assert user.read("d/a") == "one\n"
    assert agent.sh("cat d/a new/c; ls") == "two\nnew\nd\nnew\n"
    assert set(user.changes()) == {"d/a", "b", "new/c"}


def test_a_running_sandbox_is_not_discarded_pruned_or_entered_twice(user):
    agent = Agent(user, *NAMED)
    agent.sh("echo >a")
    assert "is running" in user.redoubt("discard", status=1).stderr
    user.redoubt("prune", "--all")
    assert "running already" in user.sh("true", *NAMED, status=125).stderr
    agent.end()
    assert list(user.changes()) == ["a"]


def test_the_changes_outlive_a_supervisor_that_is_killed(user):
    agent = Agent(user, *NAMED)
    agent.sh("echo kept >a")
    agent.process.kill()
    agent.process.communicate(timeout=60)
    assert user.sh("cat a", *NAMED).stdout == "kept\n"
    user.redoubt("apply")
    assert user.read("a") == "kept\n"


def test_a_sandbox_suspended_with_ctrl_z_can_be_applied_and_resumed(user, terminal):
    terminal.start("echo one >a; echo waiting; read; echo two >>a", "--no-review")
    terminal.expect("^waiting$")
    terminal.press("C-z")
    terminal.prompt()
    user.redoubt("apply")
    assert "resume it with fg" in user.redoubt("sync", status=1).stderr
    terminal.enter("fg")
    wait_until(lambda: user.redoubt("sync", status=None).returncode == 0, "the sandbox to resume")
    terminal.enter("")
    terminal.expect("redoubt discard")
    user.redoubt("apply")
    assert user.read("a") == "one\ntwo\n"


def test_sync_takes_away_a_directory_that_the_user_removed(user, mode):
    user.host_sh("mkdir d e; echo | tee d/a e/a")
    agent = Agent(user)
    agent.sh("echo two | tee d/a e/a")
    user.redoubt("apply")
    user.host_sh("rm -r d; chmod 700 e")
    user.redoubt("sync")
    assert agent.sh("stat -c '%n %a' *") == "e 700\n"
