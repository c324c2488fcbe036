"""Real agents, once a run's tokens are spent."""

import pytest

from harness.model_mocks import opencode_directory
from harness.servers import routes_to

KEY = "made-up-model-key-6b1f0c9d7e2a48f3b5c1"
# Each agent's host, variables and arguments.
AGENTS = {
    "claude": ("api.anthropic.com", {"ANTHROPIC_API_KEY": KEY}, "-p"),
    "codex": ("api.openai.com", {"OPENAI_API_KEY": KEY}, "exec --skip-git-repo-check"),
    "gemini": ("generativelanguage.googleapis.com", {"GEMINI_API_KEY": KEY},
               "--model gemini-2.5-pro --prompt"),
    "opencode": ("api.anthropic.com", {"ANTHROPIC_API_KEY": KEY}, "run --title test"),
    "copilot": ("api.openai.com",
                {"COPILOT_PROVIDER_BASE_URL": "https://api.openai.com/v1",
                 "COPILOT_MODEL": "gpt-4.1", "COPILOT_PROVIDER_API_KEY": KEY}, "--allow-all -p"),
}
SPEND = {"api.anthropic.com": "/v1/messages", "api.openai.com": "/v1/responses",
         "generativelanguage.googleapis.com": "/v1beta/models/m:generateContent"}


@pytest.mark.parametrize("agent", ["claude", "codex"] + [
    pytest.param(name, marks=pytest.mark.extended) for name in ("gemini", "opencode", "copilot")])
def test_the_agent_shows_that_its_tokens_are_spent_and_does_not_retry(user, serve, clients, agent):
    host, variables, arguments = AGENTS[agent]
    server = serve(host, lambda handler, _: handler.reply("{}"))
    user.env |= variables | {"PATH": f"{opencode_directory(clients)}:{clients}:{user.env['PATH']}"}
    user.redoubt("trust", "--profile", agent, "--yes")
    run = user.sh(f"curl -s --json {{}} https://{host}{SPEND[host]}\n"
                  f"{agent} {arguments} Hello 2>&1 || true", "--profile", agent, "--tokens", "1",
                  *user.policy(routes_to(server)), input="", timeout=300)
    assert "redoubt: this run's allowance of model tokens is used up" in run.stdout
    assert [record["verdict"] for record in user.journal("net.request")
            if (record["host"], record["method"]) == (host, "POST")] == ["allow", "deny"]
