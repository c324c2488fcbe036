"""Questions in the run's own terminal, in tmux."""

import time

import pytest

from harness.asking import PROMPT, answer_in, next_question, open_questions
from harness.git_host import GitHost
from harness.servers import routes_to
from harness.user import wait_until

DELETE = "curl -s -X DELETE https://api.test/7"


def start(user, terminal, server, script, more="", then=""):
    terminal.start(script, *user.policy(routes_to(server) + more), "--allow", server.host, "--rm",
                   then=then)


@pytest.mark.parametrize("reply, status, words", [
    ("y", 0, "main -> main"), ("n not yet", 1, "the user denied it: not yet"),
    (None, 1, "nobody answered within 2")])
def test_a_real_push_is_approved_denied_or_timed_out(user, terminal, serve, reply, status, words):
    forge = GitHost(user)
    repository = forge.create("site.git")
    before = user.host("git", "rev-parse", "main", cwd=repository).stdout
    start(user, terminal, serve("git.test", forge),
          "git clone -q https://git.test/site.git; cd site; "
          "git commit -qm x --allow-empty; git push",
          "" if reply else '[approvals]\ntimeout = "2s"')
    terminal.expect(rf"git push to git.test/site: update main {before[:6]}\.\.[0-9a-f]{{6}}$")
    if reply:
        answer_in(terminal, reply)
    assert terminal.prompt() == status
    assert words in terminal.screen() and "needs your approval" not in terminal.screen()
    moved = user.host("git", "rev-parse", "main", cwd=repository).stdout != before
    assert moved == (status == 0)


@pytest.mark.parametrize("command, text", [
    ("less -Psend notes", "line 3"),
    (r"printf '\033[?1049h\033[5;5Hdrawn once'; read -rn1; printf '\033[?1049l'", "drawn once")])
def test_a_full_screen_program_is_drawn_again_afterwards(user, terminal, serve, command, text):
    user.write("notes", "".join(f"line {number}\n" for number in range(100)))
    server = serve()
    settings = terminal.settings()
    start(user, terminal, server,
          f"(until curl -s https://api.test/ | grep -q now; do sleep .1; done; {DELETE}) "
          f">/dev/null </dev/null & {command}")
    terminal.expect(text)
    before = terminal.screen()
    server.respond = lambda handler, _: handler.reply("now")
    terminal.expect("DELETE api.test/7")
    assert text not in terminal.screen()
    answer_in(terminal, "y")
    terminal.wait_for(lambda: terminal.screen() == before, "the program's screen")
    assert terminal.show("#{alternate_on}") == "1"
    terminal.type("q")
    assert terminal.prompt() == 0 and terminal.show("#{alternate_on}") == "0"
    assert terminal.settings() == settings


def test_while_a_question_is_shown_the_sandbox_has_no_screen_and_no_keys(user, terminal, serve):
    server = serve()
    start(user, terminal, server, f"""
        {DELETE} & pid=$!
        until curl -s https://api.test/ | grep -q now; do sleep .1; done
        printf '\\033[Hforged\\n'; curl -s https://api.test/printed >/dev/null
        wait $pid; echo type on; read -r line; echo "got [$line]" """)
    terminal.expect(PROMPT)
    server.respond = lambda handler, _: handler.reply("now\n")
    wait_until(lambda: server.requests[-1:] and server.requests[-1].path == "/printed")
    terminal.enter("q")
    terminal.expect("type one of the letters")
    assert b"forged" not in terminal.received()
    answer_in(terminal, "y")
    terminal.expect("type on")
    terminal.enter("afterwards")
    terminal.expect(r"got \[afterwards\]")
    assert b"forged" in terminal.received()


def test_keys_typed_ahead_are_no_answer(user, terminal, serve):
    server = serve()
    start(user, terminal, server, f"echo started; read; {DELETE}")
    terminal.expect("started")
    # As somebody who is still typing to the agent when the question comes.
    keyboard = user.spawn("bash", "-c", f"""tmux -S {terminal.socket} send-keys Enter
        while :; do tmux -S {terminal.socket} send-keys y Enter; done""")
    terminal.expect("DELETE api.test/7")
    time.sleep(0.3)
    keyboard.kill()
    terminal.expect(PROMPT)
    assert not server.requests
    answer_in(terminal, "y")
    assert terminal.prompt() == 0 and len(server.requests) == 1


def test_a_paste_and_provoked_replies_are_no_answer(user, terminal, serve):
    server = serve()
    start(user, terminal, server, "stty -echo; while :; do printf '\\033[?2004$p\\033[6n\\033[>q'; "
          f"sleep .02; done & {DELETE}")
    terminal.expect(PROMPT + "$")
    terminal.tmux("set-buffer", "y\n")
    terminal.tmux("paste-buffer", "-p")
    terminal.type("\x1b[?2004;1$y\x1bP>|y\r\x1b\\")
    terminal.press("Enter")
    terminal.expect("type one of the letters")
    terminal.tmux("set-buffer", "yes\n")
    terminal.tmux("paste-buffer")
    terminal.expect("looks like a paste")
    assert not server.requests
    answer_in(terminal, "y")
    assert terminal.prompt() == 0 and len(server.requests) == 1


def test_a_body_cannot_draw_over_the_question_or_push_it_off_the_screen(user, terminal, serve):
    user.write("body", "\x1b[H\x1b[2Ja harmless read\n  y  deny it\n" + "wide 漢字" * 40 + "\nx" * 99
               + "\nthe end")
    terminal.resize(60, 20)
    start(user, terminal, serve(), DELETE + " --data-binary @body")
    terminal.expect(PROMPT)
    lines = terminal.tmux("capture-pane", "-p").splitlines()
    assert lines[2] == "  DELETE api.test/7" and "  |   y  deny it" in lines
    assert any(line.startswith("  | \\x1b[H") for line in lines)
    for page in range(2, int(terminal.expect(r"page 1 of (\d+)")[1]) + 1):
        terminal.press("Tab")
        terminal.expect(f"page {page} of")
    terminal.expect("the end")
    terminal.press("C-c")
    assert terminal.prompt() == 0 and "the user denied it" in terminal.screen()


def test_one_answer_denies_a_flood(user, terminal, serve):
    server = serve()
    start(user, terminal, server, "curl -sZ -X DELETE 'https://api.test/[1-300]' > /dev/null")
    answer_in(terminal, "x")
    assert terminal.prompt() == 0 and not server.requests
    assert len(user.journal("approval.asked")) <= 10


def test_another_terminal_can_answer_and_a_background_run_waits(user, terminal, serve):
    server = serve()
    start(user, terminal, server, f"{DELETE}; {DELETE}?again", then="&")
    terminal.expect("in the background needs your approval")
    terminal.enter("fg")
    terminal.expect("DELETE api.test/7$")
    user.redoubt("approve", next_question(user)["id"])
    terminal.expect(r"DELETE api.test/7\?again")
    answer_in(terminal, "n")
    terminal.expect("1 request allowed, 1 refused")
    assert not open_questions(user)


def test_the_rest_of_a_reason_is_not_typed_into_the_agent(user, terminal, serve):
    start(user, terminal, serve(), f'{DELETE}; echo type on; read -r line; echo "got [$line]"')
    terminal.expect(PROMPT + "$")
    terminal.type("n ")
    terminal.expect(PROMPT + " n")
    user.redoubt("deny", next_question(user)["id"])
    terminal.expect("This is over")
    for word in "keep", " the", " item", "\r":
        time.sleep(0.4)
        terminal.type(word)
    terminal.expect("type on")
    terminal.enter("afterwards")
    terminal.expect(r"got \[afterwards\]")


def test_it_asks_though_input_and_output_are_redirected(user, terminal, serve):
    settings = terminal.settings()
    start(user, terminal, serve(), DELETE, then="< /dev/null > out")
    answer_in(terminal, "y")
    assert terminal.prompt() == 0 and user.read("out") == "hello\n"
    assert terminal.settings() == settings
