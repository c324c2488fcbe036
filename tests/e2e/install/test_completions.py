"""The man page and the completions come from the tables that the program parses with."""

import re
import shutil
from pathlib import Path

import pytest

from harness.tmux import Terminal

SCRIPTS = Path(__file__).resolve().parents[3] / "packaging/completions"


def answer(user, *typed):
    kind, *lines = user.redoubt("--complete", *typed).stdout.splitlines()
    return [line.split("\t")[0] for line in lines] if kind == "words" else kind


@pytest.mark.cold_etc
def test_every_command_and_option_of_the_help_is_completed_and_in_the_man_page(user):
    roff = user.redoubt("--manual").stdout
    user.host("mandoc", "-Tlint", "-Werror", input=roff)
    page = re.sub(".\b", "", user.host("mandoc", "-Tascii", input=roff).stdout)
    commands = re.findall(r"^  ([a-z]+)  ", user.redoubt("--help").stdout, re.M)
    assert len(commands) > 20 and sorted(answer(user, "")) == sorted(commands)
    for command in commands:
        options = re.findall(r"^  (--[a-z-]+)", user.redoubt(command, "--help").stdout, re.M)
        assert set(answer(user, command, "--")) == {*options, "--help"}
        section = re.search(rf"^   {command}\n(.*?)^ {{0,3}}\S", page, re.M | re.S)[1]
        assert set(options) <= set(re.findall(r"--[a-z-]+", section))
    assert not user.state.exists()


def test_values_and_arguments_are_completed_by_their_kind(user):
    user.sh("true", "--name", "box")
    for typed, wanted in {
            "di": ["diff", "discard"], "help di": ["diff", "discard"], "--v": ["--version"],
            "diff ": ["box"], "diff --stat b": ["box"], "diff box ": [], "diff box -- ": "files",
            "run --name ": ["box"], "run --profile cla": ["claude"], "profiles cla": ["claude"],
            "run --backend ": ["container", "microvm"], "run --memory ": [], "run --cpus ": [],
            "run --approvals ": ["auto", "terminal", "queue", "deny"], "run --env ": [],
            "scan --format ": ["text", "json", "sarif"], "log --verdict ": ["allow", "deny"],
            "run --policy ": "files", "run --workspace ": "directories", "scan a b ": "files",
            "run ": "command 1", "run --name x --rm git --": "command 4", "run -- -": "command 2",
            "exec ": ["box"], "exec box --ti": ["--timeout"], "exec box ": "command 2",
            "image ": ["pull", "import", "build", "push", "export", "list", "remove"],
            "image import ": "files", "image export a ": "files",
            "mcp ": ["serve", "wrap"], "mcp wrap ": "command 2", "mcp serve ": [],
            "nonsense ": []}.items():
        assert answer(user, *typed.split(" ")) == wanted, typed


SHELLS = {
    "bash": ("bash-completion/completions/redoubt", "XDG_DATA_DIRS={0} PS1='ready> ' bash --norc",
             ". /usr/share/bash-completion/bash_completion"),
    "zsh": ("_redoubt", "PS1='ready> ' zsh -f",
            "fpath=({0} $fpath); autoload compinit; compinit -uD"),
    "fish": ("redoubt.fish", "fish --no-config -C 'function fish_prompt; echo \"ready> \"; end'",
             "set fish_autosuggestion_enabled 0; set fish_complete_path {0}")}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_real_shell(user, top, shell):
    name, start, set_up = SHELLS[shell]
    scripts = user.mkdir(top / "scripts")
    shutil.copy(SCRIPTS / f"redoubt.{shell}", user.write(scripts / name))
    user.sh("true", "--name", "my-box")
    user.write("odd $(name).toml")
    user.write(user.home / "bin/some-program", mode=0o755)
    user.env["PATH"] += f":{user.home}/bin"
    terminal = Terminal(user)
    terminal.enter(start.format(scripts))
    terminal.expect("^ready>")
    terminal.enter(set_up.format(scripts) + "; echo set''up")
    terminal.expect("^setup")
    for typed, added in {"disc": "ard", "diff my": "-box", "run --appr": "ovals",
                         "run --backend=mi": "crovm", "run --policy od": r"d\\ \\\$.*toml",
                         "run --allow=a.test:1 -- some-pro": "gram"}.items():
        terminal.type(f"redoubt {typed}\t")
        terminal.expect(f"redoubt {typed}{added}")
        terminal.press("C-e", "C-u")
    terminal.close()
