"""The sandbox's terminal, seen from a real one."""

import os
import re
import signal
import termios
from pathlib import Path

import pytest

from harness.tmux import Terminal
from harness.user import wait_until

SET_MODES = r"stty raw -echo; printf '\e[?1049h\e[?25l\e[?1003h\e[?1006h\e[?1h\e=\e]2;inner\a'"
MODES = ("#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{mouse_sgr_flag} "
         "#{keypad_cursor_flag} #{keypad_flag} #{pane_title}")
MODES_SET = "1 0 1 1 1 1 inner"
# Reads a line as Node does: it waits for one first, so it is never stopped for reading.
POLLING_READER = """python3 -c '
import select, sys
print("waiting", file=sys.stderr)
select.select([0], [], [])
print("got", input())'"""


def supervisor_of(terminal):
    shell = terminal.show("#{pane_pid}")
    return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())


def is_raw(terminal):
    return not terminal.settings()[3] & (termios.ISIG | termios.ICANON)


def wait_for_keyboard(terminal):
    terminal.wait_for(lambda: is_raw(terminal), "the sandbox to have the keyboard")


def wait_for_modes(terminal, modes):
    terminal.wait_for(lambda: terminal.show(MODES) == modes, f"the modes {modes}")


def input_left_for_the_shell(terminal):
    """What the shell would read before the next key that the user presses."""
    terminal.expect("^reading$")
    terminal.type("\r")
    terminal.prompt()
    return (terminal.user.home / "left").read_bytes()


READ_WHAT_IS_LEFT = "; printf '\\nreading\\n'; IFS= read -r left; printf %s \"$left\" > ~/left"


def test_the_command_has_a_terminal_of_its_own_with_the_users_size_and_settings(anyone):
    terminal = Terminal(anyone)
    try:
        terminal.run("stty erase ^H; stty -g > ~/settings")
        terminal.start("stty size; stty -g; ls /dev/pts; echo direct > /dev/tty; "
                       "echo named > $(tty); echo reopened > /dev/stderr; exit 3")
        assert terminal.prompt() == 3
        settings = (anyone.home / "settings").read_text()
        terminal.expect(f"^40 120\n{settings}0 +ptmx\ndirect\nnamed\nreopened$")
    finally:
        terminal.close()


@pytest.mark.parametrize("redirection", ["", "< /dev/null"])
def test_a_resize_reaches_the_command(terminal, redirection):
    terminal.start("trap 'tput cols; exit' WINCH; echo ready; sleep 600 & wait", then=redirection)
    terminal.expect("^ready$")
    terminal.resize(91, 30)
    terminal.expect("^91$")


def test_a_resize_while_suspended_reaches_the_command(terminal):
    terminal.start("echo ready; read -r; stty size")
    terminal.expect("^ready$")
    terminal.press("C-z")
    terminal.prompt()
    terminal.resize(91, 30)
    terminal.wait_for(lambda: terminal.run("[[ $(stty size) = '30 91' ]]") == 0, "the new size")
    terminal.enter("fg")
    wait_for_keyboard(terminal)
    terminal.press("Enter")
    terminal.expect("^30 91$")


def test_vim_edits_a_file_across_a_suspension(terminal, user):
    user.write("notes.txt", "first\n")
    terminal.start("exec vim -u DEFAULTS notes.txt", "--no-review")
    terminal.expect('"notes.txt" 1L')
    terminal.press("C-z")
    assert terminal.prompt() == 128 + signal.SIGTSTP
    assert terminal.show("#{alternate_on}") == "0"
    terminal.enter("fg")
    terminal.expect("^first\n~")
    terminal.type("osecond é\x1b:wq\r")
    assert terminal.prompt() == 0
    user.redoubt("apply")
    assert user.read("notes.txt") == "first\nsecond é\n"


def test_less_takes_keys_while_it_reads_a_pipe(terminal):
    terminal.enter("seq 1000 | redoubt run -- less")
    terminal.expect("^39\n:")
    terminal.type("G")
    terminal.expect(r"^1000\n\(END\)")
    terminal.type("q")
    assert terminal.prompt() == 0


def test_top_shows_the_sandboxs_processes_alone(terminal):
    terminal.enter("redoubt run -- top")
    terminal.expect("Tasks: +2 total")
    terminal.expect("redoubt-init")
    terminal.type("q")
    assert terminal.prompt() == 0


def test_tmux_runs_inside(terminal):
    terminal.start("exec tmux new-session 'read -rp name: name; echo hello $name; read -r'")
    terminal.expect("^name:$")
    terminal.enter("you")
    terminal.expect("^hello you$")
    terminal.press("Enter")
    assert terminal.prompt() == 0


@pytest.mark.parametrize("redirection", ["", "< /dev/null"])
def test_ctrl_c_reaches_the_command_which_may_carry_on(terminal, redirection):
    terminal.start("trap 'echo caught' INT; sh -c 'echo ready; exec sleep 600' || echo carried on",
                   then=redirection)
    terminal.expect("^ready$")
    terminal.press("C-c")
    assert terminal.prompt() == 0
    terminal.expect("caught\ncarried on$")


@pytest.mark.parametrize("redirection", ["", "< /dev/null"])
def test_ctrl_c_that_ends_the_command_ends_the_loop_around_it(terminal, user, redirection):
    user.write(user.home / "loop", "for round in 1 2; do\n"
               f"redoubt run -- sh -c \"echo round $round; exec sleep 600\" {redirection}\ndone\n")
    terminal.enter("bash ~/loop")
    terminal.expect("^round 1$")
    terminal.press("C-c")
    assert terminal.prompt() == 130
    assert "round 2" not in terminal.screen()


def test_a_command_cannot_interrupt_the_users_script_by_itself(terminal):
    terminal.enter("bash -c 'redoubt run -- sh -c \"kill -INT \\$\\$\"; echo went on after $?'")
    assert terminal.prompt() == 0
    terminal.expect("^went on after 130$")


@pytest.mark.parametrize("redirection", ["", "< /dev/null", "| cat"])
def test_ctrl_z_stops_the_sandbox_and_fg_continues_it(terminal, redirection):
    terminal.start("echo ready; read -r word < /dev/tty; echo got $word", then=redirection)
    terminal.expect("^ready$")
    wait_for_keyboard(terminal)
    terminal.press("C-z")
    assert terminal.prompt() == 128 + signal.SIGTSTP
    terminal.enter("fg")
    wait_for_keyboard(terminal)
    terminal.enter("more")
    assert terminal.prompt() == 0
    terminal.expect("^got more$")


@pytest.mark.parametrize("by_key", [False, True])
def test_only_the_users_keys_stop_the_script_around_a_sandbox(user, terminal, by_key):
    user.write("inner", "echo ready; read" if by_key else "kill -STOP $$")
    user.write("outer", "echo $$ > ~/outer; redoubt run -- bash inner; true")
    terminal.enter("bash outer")
    outer = wait_until(lambda: user.host_sh("cat ~/outer", status=None).stdout.strip())
    if by_key:
        terminal.expect("^ready")
        terminal.press("C-z")

    def states(*selection):
        return user.host("ps", "-o", "state=", *selection, status=None).stdout

    wait_until(lambda: "T" in states("--ppid", outer))
    wait_until(lambda: ("T" in states("--pid", outer)) == by_key)
    user.host("kill", "-KILL", "--", f"-{outer}")


def test_nothing_runs_while_the_sandbox_is_suspended(terminal):
    terminal.start("setsid -f sh -c 'echo ready; exec sleep 600'; read -r")
    terminal.expect("^ready$")

    def states():
        pending, found = [supervisor_of(terminal)], set()
        while pending:
            process = Path(f"/proc/{pending.pop()}")
            pending += (process / f"task/{process.name}/children").read_text().split()
            name, state = re.search(r"\((.*)\) (.)", (process / "stat").read_text()).groups()
            if name == "sleep":
                found.add(state)
        return found

    terminal.wait_for(lambda: states() == {"S"}, "the daemon")
    terminal.press("C-z")
    terminal.prompt()
    terminal.wait_for(lambda: states() == {"t"}, "the daemon to be held")


def test_a_shell_inside_has_its_own_job_control(terminal):
    terminal.enter("redoubt run --env 'PS1=inner $?> ' -- bash --norc")
    terminal.expect("^inner 0>$")
    terminal.enter("sh -c 'echo started; read word; echo got $word'")
    terminal.expect("^started$")
    terminal.press("C-z")
    terminal.expect("^inner 148>$")
    terminal.enter("fg")
    terminal.expect("^sh -c")
    terminal.enter("more")
    terminal.expect("^got more\ninner 0>$")
    terminal.enter("exit 7")
    assert terminal.prompt() == 7


def test_fg_gives_the_command_a_terminal_that_an_inner_shell_died_with(terminal):
    terminal.start("bash -ic 'kill -KILL $$' || true; head -1 | sed s/^/got/")
    assert terminal.prompt() == 128 + signal.SIGTSTP
    terminal.enter("fg")
    wait_for_keyboard(terminal)
    terminal.enter(" more")
    terminal.expect("^got more$")


def test_input_that_was_typed_ahead_reaches_the_command_with_its_end(terminal, user):
    user.host("mkfifo", user.home / "gate")
    terminal.enter("echo waiting; cat ~/gate; redoubt run -- sed s/^/got/")
    terminal.expect("^waiting$")
    terminal.type(" ahead\r\x04")
    terminal.expect("^ ahead$")
    user.host_sh(": > ~/gate")
    assert terminal.prompt() == 0
    terminal.expect("^got ahead$")


def test_a_background_sandbox_stops_when_it_reads_the_terminal(terminal):
    terminal.run("set -b")
    terminal.start("read -r word; echo got $word", then="&")
    terminal.prompt()
    terminal.expect("Stopped")
    terminal.enter("fg")
    wait_for_keyboard(terminal)
    terminal.enter("more")
    terminal.expect("^got more$")


def test_a_sandbox_started_in_the_background_gets_the_keyboard_with_fg(terminal):
    terminal.start(POLLING_READER, then="&")
    terminal.prompt()
    terminal.expect("waiting$")
    terminal.enter("fg")
    wait_for_keyboard(terminal)
    terminal.enter("more")
    terminal.expect("^got more$")


def test_a_command_whose_output_is_piped_gets_a_line_that_it_polls_for(terminal):
    terminal.start(POLLING_READER, then="| cat")
    terminal.expect("^waiting$")
    terminal.enter("more")
    terminal.expect("^got more$")


def test_the_rest_of_a_pipeline_still_starts_its_lines_at_the_margin(terminal):
    terminal.start("read -r; seq 3; read -r", then="| cat")
    wait_for_keyboard(terminal)
    terminal.press("Enter")
    terminal.expect("^1\n2\n3$")


def test_a_pager_after_the_sandbox_keeps_the_keyboard(terminal):
    terminal.start("seq 1000; exec sleep 600", then="| less")
    terminal.expect("^39\n:")
    terminal.type(" ")
    terminal.expect("^78\n:")


def test_the_keyboard_is_taken_again_after_a_stop_from_outside(terminal):
    terminal.start("stty raw; echo ready; head -c1 | od -An -tx1")
    terminal.expect("^ready$")
    os.kill(supervisor_of(terminal), signal.SIGSTOP)
    terminal.prompt()
    terminal.enter("fg")
    wait_for_keyboard(terminal)
    terminal.press("C-c")
    terminal.expect(" 03$")


@pytest.mark.parametrize("ending", ["exit", "crash", "suspend", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_the_terminal_is_restored_however_the_run_ends(terminal, user, ending):
    modes = terminal.show(MODES)
    last = {"crash": "kill -SEGV $$", "suspend": "kill -TSTP $$"}.get(ending, "")
    user.write(user.home / "script", f"{SET_MODES}; read -rn1; {last}")
    # An interactive shell would put some of the settings back itself.
    terminal.enter("sh -c 'echo before; read x; redoubt run -- bash -c \"$(cat ~/script)\"; "
                   "exec sleep 600'")
    terminal.expect("^before$")
    settings = terminal.settings()
    terminal.press("Enter")
    wait_for_modes(terminal, MODES_SET)
    assert terminal.settings() != settings
    if ending.startswith("SIG"):
        script = supervisor_of(terminal)
        supervisor = int(Path(f"/proc/{script}/task/{script}/children").read_text())
        os.kill(supervisor, signal.Signals[ending])
    else:
        terminal.type("x")
    wait_for_modes(terminal, modes)
    if ending == "suspend":
        terminal.prompt()
        terminal.enter("fg")
    terminal.wait_for(lambda: terminal.settings() == settings, "the settings")


def test_the_terminal_is_restored_after_a_timeout(terminal):
    modes = terminal.show(MODES)
    terminal.start(f"{SET_MODES}; exec sleep 600", "--timeout", "1s")
    assert terminal.prompt() == 124
    assert terminal.show(MODES) == modes


def test_fg_brings_back_the_commands_modes_and_bg_leaves_the_keyboard_alone(terminal):
    set_key_modes = r"printf '\e[?1003h\e[?1h\e='"
    terminal.start(f"{SET_MODES}; read -rn1; kill -TSTP $$; {set_key_modes}; echo continued; "
                   "exec sleep 600")
    wait_for_modes(terminal, MODES_SET)
    terminal.type("x")
    terminal.prompt()
    terminal.enter("bg")
    terminal.expect("continued")
    assert terminal.show("#{mouse_any_flag} #{keypad_cursor_flag} #{keypad_flag}") == "0 0 0"
    terminal.enter("fg")
    wait_for_modes(terminal, MODES_SET)


def test_closing_the_window_ends_the_sandbox_and_keeps_its_changes(terminal, user):
    terminal.start("echo kept > file; echo ready; exec sleep 600")
    terminal.expect("^ready$")
    terminal.close()
    assert wait_until(lambda: user.journal("sandbox.end"))[0]["exit"] == 128 + signal.SIGHUP
    assert list(user.changes()) == ["file"]


def test_the_last_output_is_not_lost(terminal):
    terminal.start("exec seq 30000")
    terminal.prompt()
    terminal.expect("^29999\n30000$")


def test_a_long_paste_arrives_whole(terminal, user):
    user.write(user.home / "paste", "0123456789" * 20000)
    terminal.start("stty raw -echo; echo ready; head -c 200000 | tr -d 1-9 | wc -c")
    terminal.expect("^ready$")
    terminal.tmux("load-buffer", user.home / "paste", ";", "paste-buffer")
    terminal.expect(r"\b20000$")


def test_the_clipboard_cannot_be_written(terminal):
    write = r"printf '\e]52;c;Y2FuYXJ5\a'"
    terminal.start(write)
    terminal.prompt()
    assert terminal.tmux("list-buffers") == ""
    terminal.run(write)
    assert terminal.tmux("show-buffer") == "canary"


@pytest.mark.parametrize("sequence", [
    r"\e]52;c;?\a", r"\ePtmux;\e\e]52;c;Y2FuYXJ5\a\e\\", r"\ekcanary\e\\", r"\e]7;file:///canary\a",
    r"\e]1337;File=name=Y2FuYXJ5:AA==\a", r"\e]9;canary\a", r"\e[21t", r"\e[5i",
    r"\e]8;;file:///canary\e\\", r"\xc2\x9d52;c;Y2FuYXJ5\xc2\x9c"])
def test_sequences_that_act_on_the_host_never_reach_the_terminal(terminal, sequence):
    def between(name):
        found = terminal.wait_for(
            lambda: re.search(b"<%s>(.*)</%s>" % (name, name), terminal.received()), "the output")
        return found[1]

    terminal.start(f"printf '<%s>{sequence}</%s>' inside inside")
    terminal.prompt()
    assert not re.search(b"\x1b|\xc2[\x80-\x9f]", between(b"inside"))
    terminal.enter(f"printf '<%s>{sequence}</%s>' outside outside")
    assert re.search(b"\x1b|\xc2[\x80-\x9f]", between(b"outside"))


def test_a_query_is_answered_inside(terminal):
    terminal.start(r"stty -echo; printf '\e[7;9H\e[6n'; read -rdR reply; echo at ${reply#*[}")
    terminal.expect("at 7;9$")


QUERIES = r"for _ in {1..200}; do printf '\e[c\e[6n\e[5n\e[>q'; done"


@pytest.mark.parametrize("redirection", ["", "< /dev/null"])
def test_no_reply_is_left_as_input_for_the_users_shell(terminal, redirection):
    terminal.start(QUERIES, then=redirection + READ_WHAT_IS_LEFT)
    assert input_left_for_the_shell(terminal) == b""


def test_without_a_sandbox_replies_are_left_for_the_shell(terminal):
    terminal.enter(r"printf '\e[c'" + READ_WHAT_IS_LEFT)
    assert input_left_for_the_shell(terminal).startswith(b"\x1b[?")


def test_a_sandbox_cannot_type_into_a_terminal(terminal):
    terminal.start("python3 -c 'import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b\"x\")'",
                   then=READ_WHAT_IS_LEFT)
    assert input_left_for_the_shell(terminal) == b""
    assert "Operation not permitted" in terminal.screen()
