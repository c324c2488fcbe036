"""The policy's [terminal] table: images that the user drags or pastes, notifications, copying."""

import base64
import hashlib
import json
import struct
import zlib

import pytest

from harness.anthropic_mock import FINAL_WORDS, HOST, MessagesApi, blocks_of
from harness.live import Box
from harness.servers import routes_to
from harness.tmux import Terminal

IMAGES = "[terminal]\nimages = true\n"
# Takes pastes as an agent does. For each line, prints the file that it names, or else the line.
READER = r"""printf '\e[?2004h'; echo ready; stty -iexten -echo; n=0
while read -r line; do
  line=${line//$'\e'\[20[01]~/}; n=$((n + 1))
  if [[ -f $line ]]; then echo "$n: $(sha256sum < "$line")"; else echo "$n: ${line@Q}"; fi
done"""
# As xclip is called, with the clipboard's one item in a file that is named for its type.
XCLIP = """#!/bin/bash
echo "$*" >> ~/clipboard-reads
cd ~/clipboard
if [[ ${*: -1} = TARGETS ]]; then find . -type f -printf '%P\\n'; else cat "${*: -1}"; fi
"""


def png(shade):
    def chunk(content):
        return struct.pack(f">I{len(content)}sI", len(content) - 4, content, zlib.crc32(content))

    return (b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
            + chunk(b"IDAT" + zlib.compress(bytes([0, shade]))) + chunk(b"IEND"))


DRAGGED, COPIED = png(1), png(2)


def digest(content):
    return hashlib.sha256(content).hexdigest()


def paste(terminal, text, marked=True):
    terminal.tmux("set-buffer", "-b", "pasted", str(text))
    terminal.tmux("paste-buffer", "-dp" if marked else "-d", "-b", "pasted")


@pytest.fixture
def shot(user):
    return user.write(user.home / "Pictures/my shot.png", DRAGGED)


@pytest.fixture
def desktop(user, clients):
    """A terminal on a desktop whose clipboard has an image."""
    user.write(user.home / "bin/xclip", XCLIP, 0o755)
    user.write(user.home / "clipboard/image/png", COPIED)
    user.env |= {"DISPLAY": ":made-up", "PATH": f"{user.home}/bin:{clients}:{user.env['PATH']}"}
    terminal = Terminal(user)
    yield terminal
    terminal.close()


def test_claude_code_gets_a_dragged_and_a_pasted_image_and_can_copy_and_notify(
        user, serve, shot, desktop):
    server = serve(HOST, MessagesApi())
    user.write(user.home / ".claude/settings.json", '{"preferredNotifChannel": "iterm2"}')
    desktop.run("export ANTHROPIC_API_KEY=sk-ant-api03-made-up-key-7e2a48f3b5c1d0e9a7f66b1f")
    grants = "[terminal]\nnotifications = true\nclipboard_write = true"
    desktop.start("""sed -i '1s/{/{"messageIdleNotifThresholdMs": 1,/' ~/.claude.json
                  exec claude --dangerously-skip-permissions""", "--profile", "claude",
                  "--fail-on-refusal", *user.policy(routes_to(server) + grants))
    desktop.expect("bypass permissions on")
    paste(desktop, f"'{shot}' ")
    desktop.expect(r"\[Image #1\]")
    desktop.press("C-v")
    desktop.expect(r"\[Image #2\]")
    desktop.press("Enter")
    desktop.expect(FINAL_WORDS)
    sent = {base64.b64decode(block["source"]["data"]) for request in server.requests
            if request.body for block in blocks_of(json.loads(request.body), "image")}
    assert sent == {DRAGGED, COPIED}
    desktop.wait_for(lambda: b"]9;redoubt sandbox: " in desktop.received(), "a notification")
    desktop.type("/copy")
    desktop.expect("/copy")
    desktop.press("Enter")
    desktop.wait_for(lambda: FINAL_WORDS in desktop.tmux("list-buffers"), "the copy")
    desktop.enter("/exit")
    assert desktop.prompt() == 0


def test_only_an_image_that_the_user_names_comes_in(user, shot, desktop):
    key = user.write(user.home / "key.png", "a made-up key, and no image at all")
    (user.project / "link.png").symlink_to(shot)
    desktop.start(READER + "\n! touch /run/redoubt/images/*", *user.policy(IMAGES))
    desktop.expect("^ready$")
    for number, text in enumerate([f"see {shot}", key, user.project / "link.png", shot], 1):
        paste(desktop, text)
        desktop.press("Enter")
        shown = desktop.expect(f"^{number}: (.*)")[1]
        assert shown == (f"{digest(DRAGGED)}  -" if text == shot else f"'{text}'")
    paste(desktop, shot, marked=False)
    desktop.wait_for(lambda: len(user.journal("terminal.image")) == 3, "the unmarked drop")
    desktop.press("Enter")
    desktop.expect(f"^5: {digest(DRAGGED)}")
    (user.home / "clipboard/image/png").unlink()
    user.write(user.home / "clipboard/UTF8_STRING", "a made-up password")
    desktop.press("C-v", "Enter")
    desktop.expect(r"^6: \$'\\026'$")
    desktop.press("C-d")
    assert desktop.prompt() == 0
    assert f"{key} is not brought in: it is not a PNG" in desktop.screen()
    assert f"an image was brought in from {shot}" in desktop.screen()
    assert user.read(user.home / "clipboard-reads") == "-selection clipboard -o -t TARGETS\n"
    assert [(record["path"], record["verdict"], record.get("sha256"))
            for record in user.journal("terminal.image")] == [
        (str(key), "deny", None), *[(str(shot), "allow", digest(DRAGGED))] * 2]
    assert not list(user.state.rglob("my-shot*"))


@pytest.mark.parametrize("policy, pipe", [("", ""), (IMAGES, "| cat")], ids=["off", "piped"])
def test_no_image_comes_without_the_grant_or_with_unfiltered_output(
        user, shot, desktop, policy, pipe):
    desktop.start("exec > /dev/tty\n" + READER, *user.policy(policy), then=pipe)
    desktop.expect("^ready$")
    desktop.wait_for(lambda: b"\x1b[?2004h" in desktop.received().rpartition(b"2004l")[2], "pastes")
    paste(desktop, shot)
    desktop.press("C-v", "Enter")
    desktop.expect(r"^1: \$'.*my shot.png\\026'$")
    assert not (user.home / "clipboard-reads").exists()


def test_a_sandbox_cannot_have_an_image_or_the_clipboard_read(user, shot, desktop):
    grants = IMAGES + "notifications = true\nclipboard_write = true"
    desktop.tmux("set-buffer", "the user's own")
    desktop.start(rf"""stty raw -echo; shot='{shot}'
        printf '\e[?2004h\e[200~%s\e[201~\026\e]2;%s\a\e[21t\eP$q%s\e\\' "$shot"{{,,}}
        for text in "$shot" $'\026'; do printf '\e]52;c;%s\a' $(printf "$text" | base64 -w0); done
        printf '\e]52;c;?\a\e[c\e[>q\e[?u\e[118$p\e]11;?\a\e[6n\e[5n'
        until [[ ${{replies-}} = *$'\e[0n' ]]; do read -rN1 byte; replies+=$byte; done
        [[ $replies != *']52'* && -z $(ls /run/redoubt/images) ]]""", *user.policy(grants))
    assert desktop.prompt() == 0
    # A query that is passed on late would be answered after the script has stopped reading.
    desktop.wait_for(lambda: b"was dropped" in desktop.received(), "the last output")
    assert b"\x1b]52;" not in desktop.received()
    assert desktop.tmux("show-buffer") == "the user's own"
    assert not user.journal("terminal.image") and not (user.home / "clipboard-reads").exists()
    assert "was dropped: it began with a path and named an image" in desktop.screen()
    assert len(user.journal("terminal.clipboard")) == 2
    user.redoubt("log", "--verify")


def test_the_grants_hold_in_the_terminal_of_exec(anyone):
    shot = anyone.write(anyone.home / "shot.png", DRAGGED, 0o600)
    anyone.write(anyone.home / "bin/xclip", XCLIP, 0o755)
    anyone.write(anyone.home / "clipboard/image/png", COPIED)
    anyone.write("reader", r"printf '\e]9;done\a\e]52;c;Y2FuYXJ5\a';" + READER)
    Box.create(anyone, "--name", "box",
               *anyone.policy(IMAGES + "notifications = true\nclipboard_write = true"))
    terminal = Terminal(anyone)
    terminal.enter("DISPLAY=:made-up PATH=~/bin:$PATH redoubt exec box bash reader")
    terminal.expect("may write your clipboard.*\nready$")
    paste(terminal, shot)
    terminal.press("Enter", "C-v", "Enter", "C-d")
    assert terminal.prompt() == 0
    assert f"1: {digest(DRAGGED)}  -\n2: {digest(COPIED)}" in terminal.screen()
    assert terminal.tmux("show-buffer") == "canary"
    terminal.wait_for(lambda: b"]9;redoubt sandbox: done\a" in terminal.received(), "the notice")
    assert [record["text"] for record in anyone.journal() if "text" in record] == ["done", "canary"]
    terminal.close()


def test_a_project_needs_trust_for_them_and_a_ceiling_has_to_name_them(user, terminal, ceiling):
    user.write("redoubt.toml", "[terminal]\nclipboard_write = true")
    terminal.start(r"printf '\e]52;c;Y2FuYXJ5\a'")
    terminal.prompt()
    assert "terminal.clipboard_write is off" in terminal.screen()
    assert "WRITE your clipboard" in user.redoubt("trust", "--yes").stderr
    ceiling("")
    assert "does not allow terminal.clipboard_write" in user.sh("true", status=125).stderr
    ceiling("[terminal]\nclipboard_write = true")
    assert terminal.tmux("list-buffers") == ""
    terminal.start(r"printf '\e]52;c;Y2FuYXJ5\a'")
    terminal.prompt()
    assert terminal.tmux("show-buffer") == "canary"


def test_an_agent_starts_without_images_under_a_ceiling_that_lacks_them(user, terminal, ceiling):
    terminal.run("export GEMINI_API_KEY=made-up-model-key-6b1f0c9d7e2a48f3b5c1")
    for text, status in [("", 1), ("[terminal]\nimages = true", 0)]:
        ceiling(f'profiles = ["gemini"]\n{text}')
        terminal.start("test -d /run/redoubt/images", "--profile", "gemini")
        assert terminal.prompt() == status
    assert terminal.screen().count("images cannot be dragged or pasted in") == 1
