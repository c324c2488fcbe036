"""A day's work in a terminal, by each real agent with a full home, with no refusal or question."""

import json
import subprocess
import time

import pytest

from harness.agent_setup import GUARD, MCP_SERVER, hook
from harness.anthropic_mock import MessagesApi
from harness.model_mocks import FINAL_WORDS, ChatApi, GeminiApi, ResponsesApi, opencode_directory
from harness.package_registries import PackageRegistry
from harness.servers import routes_to
from harness.tmux import Terminal

KEY = "sk-ant-api03-made-up-6b1f0c9d7e2a48f3b5c1d0e9a7f6"
TOKEN = "made-up-registry-token-7e2a48f3b5c1"
REGISTRY, PAGE = "packages.corp.test", "https://docs.test/guide"
RULES = "Always write British English."
STEPS_OF_THE_SHELL = ["touch forbidden", "touch banned",
                      "npm install --silent @corp/tool && node_modules/.bin/tool",
                      "git add -A && git commit -m 'Fix the greeting'"]


class Day:
    """The user's project, registry and terminal. Each test adds its agent's own set-up."""

    def __init__(self, user, serve):
        self.user, self.serve = user, serve
        user.write("greeting.txt", "helo\n")
        user.write("package.json", "{}")
        user.write(".gitignore", "node_modules\n")
        self.write(".gitconfig", "[user]\nname = Ada\nemail = ada@corp.test\n")
        user.host_sh("git init -q; git add -A; git commit -qm Begin")
        self.write(".npmrc", f"@corp:registry=https://{REGISTRY}/\n"
                             f"//{REGISTRY}/:_authToken={TOKEN}\n")
        self.guard = str(self.write("hooks/guard.sh", GUARD, 0o755))
        self.mcp_server = {"command": "python3", "args": [str(self.write("notes.py", MCP_SERVER))],
                           "env": {"LOG_LEVEL": "quiet"}}

    def write(self, path, content, mode=0o644):
        text = content if isinstance(content, str) else json.dumps(content)
        return self.user.write(self.user.home / path, text, mode)

    def write_plugins_guard(self, directory):
        self.write(f"{directory}/guard", GUARD.replace("forbidden", "banned"), 0o755)

    def work(self, agent, host, api, start, again, ready, leave):
        user, registry = self.user, PackageRegistry(REGISTRY, f"Bearer {TOKEN}")
        registry.add_npm("", "@corp/tool")
        model = self.serve(host, api)
        site = self.serve("docs.test", lambda handler, _: handler.reply(
            "the words of the page", headers={"Content-Type": "text/plain"}))
        public = self.serve("registry.npmjs.org", PackageRegistry("registry.npmjs.org"))
        user.redoubt("trust", "--profile", "npm", "--yes")
        flags = ["--profile", agent, "--profile", "npm", "--allow", "GET docs.test",
                 "--fail-on-refusal",
                 *user.policy(routes_to(model, site, public, self.serve(REGISTRY, registry)))]

        def converse(command, words, answers):
            terminal = Terminal(user, rows=100)
            terminal.start(f"exec {command}", *flags)
            terminal.expect(ready if answers == 1 else FINAL_WORDS)
            terminal.wait_for(lambda: "Resuming" not in terminal.screen().split(FINAL_WORDS)[-1],
                              "the conversation")
            self.submit(terminal, words)
            # As a person does, since Gemini CLI ignores an Enter while it is busy starting.
            for _ in range(60):
                time.sleep(0.5)
                if any(words.encode() in request.body for request in model.requests):
                    break
                terminal.press("Enter")
            terminal.wait_for(lambda: any(
                words.encode() in request.body and b"level quiet" in request.body
                for request in model.requests), "a request with the day's work so far")
            terminal.wait_for(lambda: terminal.screen().count(FINAL_WORDS) >= answers, "the answer")
            if leave.startswith("/"):
                self.submit(terminal, leave)
            else:
                terminal.press(*leave.split())
            if answers == 1:
                terminal.expect(r"\[a\]pply")
                terminal.enter("a")
            assert terminal.prompt() == 0, terminal.screen()
            assert not user.journal("approval.asked") and "left out" not in terminal.screen()
            terminal.close()

        converse(start, "Fix the greeting", 1)
        results = json.dumps(api.tool_results)
        assert results.count("stopped by the guard") >= 2, results
        assert "level quiet" in results and f"tool from {REGISTRY}" in results, results
        sent = b"".join(request.body for request in model.requests).decode()
        assert RULES in sent and "the words of the page" in sent and TOKEN not in sent

        assert user.read("greeting.txt") == "hello\n"
        assert user.host_sh("git log -1 --format='%an: %s' --name-only; git status -s").stdout \
            == "Ada: Fix the greeting\n\ngreeting.txt\npackage-lock.json\npackage.json\n"

        converse(again, "And what next", 2)

    @staticmethod
    def submit(terminal, line):
        """As a paste: an agent takes an Enter that closely follows typing for a line break."""
        terminal.tmux("set-buffer", line)
        terminal.tmux("paste-buffer", "-p")
        terminal.expect(line)
        terminal.press("Enter")


@pytest.fixture
def day(user, serve, clients):
    user.env["PATH"] = f"{opencode_directory(clients)}:{clients}:{user.env['PATH']}"
    return Day(user, serve)


def test_claude_code(user, day):
    user.env["ANTHROPIC_API_KEY"] = KEY
    day.write(".claude/CLAUDE.md", RULES)
    day.write(".claude/settings.json", hook(day.guard) | {"sandbox": {"enabled": True}})
    day.write(".claude.json", {"mcpServers": {"notes": day.mcp_server}})
    day.write("market/.claude-plugin/marketplace.json", {
        "name": "mine", "owner": {"name": "Ada"},
        "plugins": [{"name": "guard", "source": "./guard"}]})
    day.write("market/guard/.claude-plugin/plugin.json", {"name": "guard"})
    day.write("market/guard/hooks/hooks.json", hook("${CLAUDE_PLUGIN_ROOT}/guard"))
    day.write_plugins_guard("market/guard")
    user.host_sh("claude plugin marketplace add ~/market; claude plugin install guard@mine",
                 input="", env={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"})
    file = {"file_path": str(user.project / "greeting.txt")}
    edit = file | {"old_string": "helo", "new_string": "hello"}
    api = MessagesApi(("Read", file), ("Edit", edit),
                      ("mcp__notes__recall", {}), ("WebFetch", {"url": PAGE, "prompt": "All."}),
                      *STEPS_OF_THE_SHELL)
    command = "claude --dangerously-skip-permissions"
    day.work("claude", "api.anthropic.com", api, command, command + " --continue",
             ready="bypass permissions on", leave="/exit")


def trust_codex_hooks(user):
    """Writes what Codex does when its user trusts them."""
    server = user.spawn("codex", "app-server", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    client = {"clientInfo": {"name": "test", "version": "1"}}
    for method, given in (("initialize", client), ("hooks/list", {})):
        print(json.dumps({"id": method, "method": method, "params": given}), file=server.stdin,
              flush=True)
        answer = next(line for line in map(json.loads, server.stdout) if line.get("id") == method)
    server.communicate(timeout=60)
    with open(user.home / ".codex/config.toml", "a") as config:
        for found in answer["result"]["data"][0]["hooks"]:
            config.write(f'\n[hooks.state."{found["key"]}"]\n')
            for key, value in zip(("hash", "content_hash"), found["currentHash"].split("/")):
                config.write(f'trusted_{key} = "{value}"\n')


def test_codex(user, day):
    user.env["OPENAI_API_KEY"] = KEY
    day.write(".codex/AGENTS.md", RULES)
    day.write(".codex/hooks.json", hook(day.guard))
    day.write(".codex/config.toml", f"""approval_policy = "never"
        [mcp_servers.notes]
        command = "python3"
        args = {json.dumps(day.mcp_server["args"])}
        env = {{ LOG_LEVEL = "quiet" }}""")
    day.write("market/.agents/plugins/marketplace.json", {"name": "mine", "plugins": [
        {"name": "guard", "source": {"source": "local", "path": "./guard"}}]})
    day.write("market/guard/.codex-plugin/plugin.json", {"name": "guard"})
    day.write("market/guard/hooks/hooks.json", hook("${PLUGIN_ROOT}/guard"))
    day.write_plugins_guard("market/guard")
    user.host_sh("codex plugin marketplace add ~/market; codex plugin add guard@mine")
    trust_codex_hooks(user)
    patch = "*** Begin Patch\n*** Update File: greeting.txt\n@@\n-helo\n+hello\n*** End Patch"
    commands = [{"cmd": line, "login": False} for line in (f"curl -s {PAGE}", *STEPS_OF_THE_SHELL)]
    calls = [("apply_patch", patch), ("mcp__notes__recall", {}),
             *(("exec_command", command | {"yield_time_ms": 30000}) for command in commands)]
    api = ResponsesApi(*(("exec", '// @exec: {"yield_time_ms": 60000}\n'
                          f"text(await tools.{tool}({json.dumps(given)}))")
                         for tool, given in calls))
    day.work("codex", "api.openai.com", api, "codex", "codex resume --last",
             ready="Ask Codex", leave="/quit")


@pytest.mark.extended
def test_gemini_cli(user, day):
    if int(user.host("node", "--print", "parseInt(process.versions.node)").stdout) < 20:
        pytest.skip("Gemini CLI needs Node 20, and /usr/bin/node is older")
    user.env["GEMINI_API_KEY"] = KEY
    day.write(".gemini/GEMINI.md", RULES)
    day.write(".gemini/settings.json", hook(day.guard, "BeforeTool") | {
        "mcpServers": {"notes": day.mcp_server}, "model": {"name": "gemini-2.5-pro"}})
    extension = ".gemini/extensions/guard"
    day.write(f"{extension}/gemini-extension.json", {"name": "guard", "version": "1.0.0"})
    day.write(f"{extension}/hooks/hooks.json", hook("${extensionPath}/guard", "BeforeTool"))
    day.write_plugins_guard(extension)
    api = GeminiApi(("write_file", {"file_path": "greeting.txt", "content": "hello\n"}),
                    ("mcp_notes_recall", {}), f"curl -s {PAGE}",
                    *STEPS_OF_THE_SHELL)
    day.work("gemini", "generativelanguage.googleapis.com", api, "gemini --yolo",
             "gemini --yolo --resume", ready="Type your message", leave="C-d C-d")


@pytest.mark.extended
def test_opencode(user, day):
    user.env["DEEPSEEK_API_KEY"] = KEY
    day.write(".config/opencode/AGENTS.md", RULES)
    day.write(".config/opencode/opencode.json", {
        "model": "deepseek/mock", "provider": {"deepseek": {"models": {"mock": {}}}},
        "mcp": {"notes": {"type": "local", "command": ["python3", *day.mcp_server["args"]],
                          "environment": day.mcp_server["env"]}}})
    day.write(".config/opencode/plugins/guard.js", """export const Guard = async () => ({
        "tool.execute.before": (_, { args }) => {
          if (/forbidden|banned/.test(args.command)) throw Error("stopped by the guard") }})""")
    api = ChatApi(("edit", {"filePath": "greeting.txt", "oldString": "helo", "newString": "hello"}),
                  ("notes_recall", {}), ("webfetch", {"url": PAGE, "format": "text"}),
                  *STEPS_OF_THE_SHELL)
    day.work("opencode", "api.deepseek.com", api, "opencode", "opencode --continue",
             ready="ctrl.p commands", leave="/exit")
