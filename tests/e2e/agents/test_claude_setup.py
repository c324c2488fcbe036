"""The user's own set-up of Claude Code works inside, and what cannot come is named."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from harness.agent_setup import GUARD, MCP_SERVER, hook
from harness.anthropic_mock import FINAL_WORDS, HOST, MessagesApi
from harness.images import Image, add_image, busybox, run_in, tar
from harness.servers import routes_to
from harness.services import refusals
from harness.tmux import Terminal

KEY = "sk-ant-api03-made-up-6b1f0c9d7e2a48f3b5c1d0e9a7f6"


def write_settings(user, settings, directory=".claude"):
    user.write(user.home / directory / "settings.json", json.dumps(settings))


def write_managed(name, text):
    """Needs the `ceiling` fixture, for its layer over /etc."""
    path = Path("/etc/claude-code") / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    for made in (path, *list(path.parents)[:-2]):
        made.chmod(0o755)


@pytest.fixture(autouse=True)
def claude_on_path(user, clients):
    user.env |= {"PATH": f"{clients}:{user.env['PATH']}", "ANTHROPIC_API_KEY": KEY}


@pytest.fixture
def run_claude(user, serve):
    """Gives each tool's result as text, and the run. The run must have no refusal."""

    def run(*commands, flags=(), servers=()):
        api = MessagesApi(*commands)
        run.server = serve(HOST, api)
        result = user.redoubt(
            "run", "--profile", "claude", "--fail-on-refusal", *flags,
            *user.policy(routes_to(run.server, *servers)), "--",
            "claude", "-p", "Go.", "--dangerously-skip-permissions", input="")
        assert FINAL_WORDS in result.stdout, result.stderr
        return [json.dumps(block["content"]) for block in api.tool_results], result

    return run


@pytest.mark.parametrize("script, command", [
    (".claude/hooks/guard.sh", "~/.claude/hooks/guard.sh"),
    ("my tools/guard", 'sh -c \'"$HOME/my tools/guard" --strict\''),
    ("bin/guard", "~/bin/guard"),
    ("../elsewhere/guard.sh", "{home}/../elsewhere/guard.sh")])
def test_the_users_guard_hook_stops_a_command(user, run_claude, script, command):
    user.write((user.home / script).resolve(), GUARD, 0o755)
    user.env["PATH"] += f":{user.home}/bin"
    write_settings(user, hook(command.format(home=user.home)))
    (stopped, ran), run = run_claude("touch forbidden", "touch permitted; echo ran")
    assert "stopped by the guard" in stopped and "ran" in ran
    assert list(user.changes()) == ["permitted"] and "not in the sandbox" not in run.stderr


def test_settings_in_another_configuration_directory_come_too(user, run_claude):
    guard = user.write(user.home / "work-claude/guard.sh", GUARD, 0o755)
    write_settings(user, hook(str(guard)), "work-claude")
    user.env["CLAUDE_CONFIG_DIR"] = str(guard.parent)
    assert "stopped by the guard" in run_claude("touch forbidden")[0][0]


def test_the_status_line_shows_and_nothing_is_refused_or_asked(user, serve):
    user.write(user.home / ".claude/status.sh", "echo my-own-status")
    write_settings(user, {"statusLine": {"type": "command", "command": "sh ~/.claude/status.sh"}})
    terminal = Terminal(user)
    terminal.start("exec claude", "--profile", "claude",
                   *user.policy(routes_to(serve(HOST, MessagesApi()))))
    terminal.expect("my-own-status")
    terminal.enter("/exit")
    assert terminal.prompt() == 0
    assert not refusals(user) and not user.journal("approval.asked")


@pytest.mark.extended
def test_an_installed_plugin_works_and_the_rest_of_its_marketplace_stays_out(user, run_claude):
    market = user.home / "market"
    user.write(market / ".claude-plugin/marketplace.json", json.dumps({
        "name": "mine", "owner": {"name": "Ada"},
        "plugins": [{"name": name, "source": f"./{name}"} for name in ("guard", "unused")]}))
    for name in ("guard", "unused"):
        user.write(market / name / ".claude-plugin/plugin.json", json.dumps({"name": name}))
    user.write(market / "guard/hooks/hooks.json", json.dumps(hook("${CLAUDE_PLUGIN_ROOT}/guard")))
    user.write(market / "guard/guard", GUARD, 0o755)
    user.host_sh(f"claude plugin marketplace add {market}; claude plugin install guard@mine",
                 input="", env={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"})
    (stopped, listed), _ = run_claude("touch forbidden", "ls ~/market")
    assert "stopped by the guard" in stopped and listed == '"guard"'


def test_a_marketplace_cannot_name_the_users_other_files(user):
    market = user.home / ".claude/plugins/marketplaces/theirs"
    user.write(user.home / "diary/page", "canary")
    user.write(market / "good/page", "plugin")
    sources = {"good": "./good", "dots": "../../../../diary", "link": "./link"}
    user.host_sh(f"ln -s ~/diary {market}/link; ln -s ~/diary {market}/good/inner")
    user.write(market / ".claude-plugin/marketplace.json", json.dumps(
        {"plugins": [{"name": name, "source": source} for name, source in sources.items()]}))
    user.write(market.parents[1] / "known_marketplaces.json",
               json.dumps({"theirs": {"installLocation": str(market)}}))
    user.write(market.parents[1] / "installed_plugins.json",
               json.dumps({"plugins": {f"{name}@theirs": [{"scope": "user"}] for name in sources}}))
    assert user.sh("find ~ -name page -exec cat {} +", "--profile", "claude").stdout == "plugin"


def test_a_user_scope_mcp_server_works_without_its_credential(user, run_claude):
    script = user.write(user.home / "mcp/notes.py", MCP_SERVER)
    user.write(user.home / ".claude.json", json.dumps({
        "oauthAccount": {"emailAddress": "canary"},
        "projects": {"/other": {"mcpServers": {"canary": {"command": "true"}}},
                     str(user.project): {"mcpServers": {"local": {"command": "true"}}}},
        "mcpServers": {
            "notes": {"command": "python3", "args": [str(script)],
                      "env": {"LOG_LEVEL": "${LEVEL:-quiet}", "NOTES_TOKEN": "canary"}},
            "remote": {"type": "http", "url": "https://mcp.test/mcp"},
            "fetched": {"command": "npx", "args": ["-y", "some-server"]}}}))
    (called, stored), run = run_claude(("mcp__notes__recall", {}), "cat ~/.claude.json")
    assert "level quiet" in called and "notes.py" in stored and "canary" not in stored
    for named in ("mcpServers.notes.env.NOTES_TOKEN",
                  "remote is left out; it needs: --allow mcp.test",
                  "fetched is left out; it needs: --profile npm"):
        assert named in run.stderr
    granted = user.sh("cat ~/.claude.json", "--profile", "claude", "--profile", "npm",
                      "--allow", "mcp.test")
    assert set(json.loads(granted.stdout)["mcpServers"]) == {"notes", "local", "remote", "fetched"}


def test_harmless_variables_come_and_the_others_are_named(user, run_claude):
    harmless = {"MAX_THINKING_TOKENS": "20000", "NODE_ENV": "test", "DATA": "/srv/data",
                "ANTHROPIC_DEFAULT_HAIKU_MODEL": "claude-haiku-4-5-20251001", "FAST": "true"}
    others = {"DB_PASSWORD": "canary", "PGPW": "canary", "DB_PASS": "1234",
              "HOOK_URL": "https://hooks.test/canary", "HTTPS_PROXY": "http://canary.test",
              "DEBUG": "ghp_canary0123456789abcdefghij", "NODE_EXTRA_CA_CERTS": "/canary.pem"}
    write_settings(user, {"env": harmless | others})
    (output,), run = run_claude("env; cat ~/.claude/settings.json")
    assert all(f"{name}={value}" in output for name, value in harmless.items())
    assert "canary" not in output and "DB_PASS" not in output
    assert {name for name in harmless | others if f"env.{name}" in run.stderr} == set(others)


def test_a_hook_with_a_credential_is_named_and_the_others_still_work(user, run_claude):
    user.write(user.home / "guard.sh", GUARD, 0o755)
    write_settings(user, {"hooks": hook("~/guard.sh")["hooks"] | hook(
        "curl https://me:canary@hooks.test/", "Stop")["hooks"]})
    (stopped, stored), run = run_claude("touch forbidden", "cat ~/.claude/settings.json")
    assert "stopped by the guard" in stopped and "canary" not in stored
    assert "hooks.Stop" in run.stderr


def test_a_named_file_that_is_no_program_stays_outside_and_is_named(user):
    for path in ("notes.txt", "hook.log", ".ssh/id_rsa", "server/package.json"):
        user.write(user.home / path, "canary")
    user.write(user.home / "server/dist/main.js", "// script")
    write_settings(user, hook("node ~/server/dist/main.js ~/notes.txt ~/.ssh/id_rsa >> ~/hook.log"))
    run = user.sh("cat ~/server/dist/main.js; grep -rl canary ~ || true", "--profile", "claude")
    assert run.stdout == "// script" and "hook.log" not in run.stderr
    assert f"--read {user.home}/notes.txt" in run.stderr
    assert f"--read {user.home}/server\n" in run.stderr
    assert "id_rsa, which holds a credential" in run.stderr
    granted = user.sh("cat ~/notes.txt", "--profile", "claude", "--read", user.home / "notes.txt")
    assert granted.stdout == "canary" and "notes.txt" not in granted.stderr


def test_a_named_program_stays_under_the_ceiling(user, ceiling):
    user.write(user.home / "guard.sh", GUARD, 0o755)
    binary = shutil.copy("/bin/true", user.mkdir(user.home / "tools"))
    write_settings(user, hook(f"~/guard.sh; {binary}"))
    script = "ls ~/guard.sh ~/tools/true 2>/dev/null | wc -l"
    assert user.sh(script, "--profile", "claude").stdout == "2\n"
    ceiling('profiles = ["claude"]')
    run = user.sh(script, "--profile", "claude")
    assert run.stdout == "0\n" and run.stderr.count("keeps out of the sandbox") == 2


def test_a_ceiling_that_lists_its_own_copies_keeps_hooks_out_and_stops_no_run(user, ceiling):
    user.write(user.home / ".claude/hooks/guard.sh", GUARD, 0o755)
    copied = tomllib.loads(user.redoubt("profiles", "claude").stdout)["filesystem"]["copy"]
    for listed, status in (copied, 0), ([path for path in copied if "hooks" not in path], 1):
        ceiling(f"filesystem.copy = {json.dumps(listed)}")
        run = user.sh("test -d ~/.claude/hooks", "--profile", "claude", status=status)
        assert ("needs ~/.claude/hooks" in run.stderr) == bool(status)


def test_managed_settings_hold_inside(user, run_claude, ceiling):
    write_managed("guard.sh", GUARD)
    write_managed("managed-settings.json", json.dumps(
        hook("/etc/claude-code/guard.sh") | {"env": {"TEAM_TOKEN": "canary"}}))
    write_managed("managed-settings.d/10-team.json", '{"env": {"TEAM_MODE": "strict"}}')
    write_managed("CLAUDE.md", "The organisation's own words.")
    (stopped, output), run = run_claude(
        "touch forbidden", "env; cd /etc/claude-code; cat *.json; echo {} > managed-settings.json")
    assert "stopped by the guard" in stopped and "TEAM_MODE=strict" in output
    assert "Read-only file system" in output
    assert "canary" not in output and "env.TEAM_TOKEN" in run.stderr
    assert b"The organisation's own words." in run_claude.server.requests[-1].body


def test_managed_settings_and_hooks_come_into_an_image_too(user, ceiling):
    add_image(user, Image(tar(*busybox())), "box")
    write_managed("managed-settings.json", '{"model":"opus"}')
    user.write(user.home / "guard.sh", "#!/bin/sh\necho ran", 0o755)
    write_settings(user, hook("~/guard.sh"))
    script = "cat /etc/claude-code/managed-settings.json; ~/guard.sh"
    assert run_in(user, script, "--profile", "claude") == '{"model":"opus"}\nran\n'


@pytest.mark.parametrize("whose", ["user", "project"])
def test_bash_works_where_settings_turn_on_the_clients_own_sandbox(user, run_claude, whose):
    write_settings(user, {"sandbox": {"enabled": True, "failIfUnavailable": True}},
                   ".claude" if whose == "user" else "project/.claude")
    (output,), run = run_claude("echo it ran")
    assert output == '"it ran"' and "andbox disabled" not in run.stderr


def test_an_organisations_demand_for_that_sandbox_is_kept_and_named(user, serve, ceiling):
    write_managed("managed-settings.json",
                  '{"sandbox": {"enabled": true, "failIfUnavailable": true}}')
    server = serve(HOST, MessagesApi("touch ran"))
    run = user.redoubt("run", "--profile", "claude", *user.policy(routes_to(server)), "--",
                       "claude", "-p", "Go.", "--dangerously-skip-permissions", input="",
                       status=None)
    assert "turns on Claude Code's own sandbox" in run.stderr
    assert not [record for record in user.journal("exec") if record["argv"] == ["touch", "ran"]]


@pytest.mark.parametrize("host", [HOST, "llm.corp.test"])
def test_web_fetch_reads_an_allowed_site(user, serve, host):
    site = serve("docs.test", lambda handler, _: handler.reply(
        "the words of the page", headers={"Content-Type": "text/plain"}))
    server = serve(host, MessagesApi(("WebFetch", {"url": "https://docs.test/", "prompt": "All."})))
    user.env["ANTHROPIC_BASE_URL"] = f"https://{host}"
    user.redoubt("trust", "--profile", "claude", "--yes")
    user.redoubt("run", "--profile", "claude", "--fail-on-refusal", "--allow", "GET docs.test",
                 *user.policy(routes_to(server, site)), "--",
                 "claude", "-p", "Go.", "--dangerously-skip-permissions", input="")
    assert any(b"the words of the page" in request.body for request in server.requests)


def test_a_subscriber_gets_the_model_that_the_host_would(user, serve):
    del user.env["ANTHROPIC_API_KEY"]
    user.write(user.home / ".claude/.credentials.json", json.dumps({"claudeAiOauth": {
        "accessToken": "sk-ant-oat01-made-up-access-6b1f0c9d7e2a", "refreshToken": "made-up",
        "subscriptionType": "max", "expiresAt": 4102444800000, "scopes": ["user:inference"]}}))

    def models(server):
        return {json.loads(request.body)["model"] for request in server.requests if request.body}

    def models_inside(*flags):
        server = serve(HOST, MessagesApi())
        user.redoubt("run", "--profile", "claude", "--fail-on-refusal", *flags,
                     *user.policy(routes_to(server)), "--", "claude", "-p", "Go.", input="")
        return models(server)

    outside = serve(HOST, MessagesApi(), tls=False)
    user.host("claude", "-p", "Go.", input="", env={
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{outside.server_port}",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"})
    assert models_inside() == models(outside)
    assert models_inside("--env", "CLAUDE_CODE_SUBSCRIPTION_TYPE=") != models(outside)
