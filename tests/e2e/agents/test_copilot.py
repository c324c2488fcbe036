"""The profile copilot, and the real Copilot CLI against mocks."""

import json

import pytest

from harness.model_mocks import COMMAND, FINAL_WORDS, ChatApi
from harness.servers import routes_to

TOKEN = "github_pat_made_up_6b1f0c9d7e2a48f3b5c1"
KEY = "made-up-model-key-7e2a48f3b5c1d0e9a7f6"
MODELS = "api.individual.githubcopilot.com"
TELEMETRY = "telemetry.individual.githubcopilot.com"
PROFILE = ["--profile", "copilot"]
CALL = """call() { curl -s -o /dev/null -w '%{http_code} ' "$@" \\
    -H "Authorization: Bearer ${COPILOT_GITHUB_TOKEN-}${COPILOT_PROVIDER_API_KEY-}" || true; }
"""
MODEL = {"id": "gpt-5-mini", "name": "GPT", "model_picker_enabled": True,
         "policy": {"state": "enabled"}, "supported_endpoints": ["/chat/completions"],
         "capabilities": {"family": "gpt-5-mini", "type": "chat",
                          "limits": {"max_prompt_tokens": 100_000},
                          "supports": {"tool_calls": True, "streaming": True, "vision": True}}}
REPLIES = {"/models": {"data": [MODEL]}, "/copilot_internal/user": {
    "login": "ada", "copilot_plan": "individual", "chat_enabled": True, "is_mcp_enabled": True,
    "endpoints": {"api": f"https://{MODELS}", "telemetry": f"https://{TELEMETRY}"}}}


class CopilotApi(ChatApi):
    def __call__(self, handler, request):
        if request.path not in REPLIES:
            super().__call__(handler, request)
            return
        handler.reply(json.dumps(REPLIES[request.path]),
                      headers={"Content-Type": "application/json"})


def write(user, name, value):
    return user.write(user.home / ".copilot" / name, json.dumps(value))


def log_in(user, host="github.com"):
    """As Copilot stores a login where there is no keyring."""
    user.write(user.home / ".copilot/config.json", "// Managed automatically.\n" + json.dumps({
        "lastLoggedInUser": {"host": f"https://{host}", "login": "ada"},
        "copilotTokens": {f"https://{host}:ada": TOKEN, f"https://{host}:bob": KEY}}))


def tokens_sent(*servers):
    return {request.headers["Authorization"].split()[-1]
            for server in servers for request in server.requests}


@pytest.fixture
def project(user):
    user.write("greeting.txt", "helo\n")
    user.host_sh("""git init -q -b main; git remote add origin git@github.com:acme/site.git
        git add .; git -c user.name=Ada -c user.email=ada@corp.test commit -qm First""")


def test_copilot_works_with_the_users_login_and_set_up(user, serve, clients, project, terminal):
    api = CopilotApi(COMMAND + "; cat ~/.copilot/*.json", "cat secrets/plan")
    github, models, telemetry = serve("api.github.com", api), serve(MODELS, api), serve(TELEMETRY)
    log_in(user)
    guard = user.write(user.home / "bin/guard.sh", """#!/bin/sh
        grep -q secrets/ || exit 0
        echo '{"permissionDecision": "deny", "permissionDecisionReason": "my guard"}'""", 0o755)
    write(user, "hooks/guard.json",
          {"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": str(guard)}]}})
    write(user, "settings.json", {"sandbox": {"enabled": True}})
    write(user, "mcp-config.json", {"mcpServers": {"tickets": {
        "type": "http", "url": "https://mcp.corp.test/", "headers": {"Authorization": KEY}}}})
    user.write(user.home / ".copilot/copilot-instructions.md", "My own rules.")
    user.write("secrets/plan", "the plan")
    terminal.run(f"PATH={clients}:$PATH")
    terminal.start("exec copilot --allow-all -i 'Fix the greeting.'", *PROFILE, "--no-review",
                   "--fail-on-refusal", *user.policy(routes_to(github, models, telemetry)))
    terminal.expect(FINAL_WORDS)
    terminal.press("C-d")
    assert terminal.prompt() == 0, terminal.screen()

    shown, denied = api.tool_results
    assert "trustedFolders" in shown and TOKEN not in shown and KEY not in shown
    assert "my guard" in denied and tokens_sent(github, models) == {TOKEN}
    assert any(b"My own rules." in request.body for request in models.requests)
    assert "server tickets is left out; it needs: --allow mcp.corp.test" in terminal.screen()
    assert user.journal("model.tool_call")[0]["arguments"]["command"].startswith(COMMAND)
    assert "greeting.txt" in user.changes() and not user.journal("approval.asked")


def test_the_token_reads_nothing_of_other_repositories_and_mints_no_other(user, serve, project):
    github, models = serve("api.github.com"), serve(MODELS)
    script = CALL + f"""for path in repos/acme/site/pulls repos/acme/other/pulls \\
          repos/acme/site/contents/a copilot_internal/v2/token; do
          call https://api.github.com/$path; done
        for body in '{{}}' '{{"tools": [{{"type": "web_search"}}]}}'; do
          call https://{MODELS}/responses --json "$body"; done
        call https://{MODELS}/mcp/readonly"""
    flags = [*PROFILE, *user.policy(routes_to(github, models))]
    user.env["GH_TOKEN"] = TOKEN
    assert user.sh(script, *flags).stdout == "200 403 403 403 200 403 403 "
    assert user.sh(script, *flags, "--profile", "github").stdout == "200 200 200 403 200 403 200 "
    assert tokens_sent(github, models) == {TOKEN}


def test_a_login_with_data_residency_goes_to_that_github_alone(user, serve):
    own, public = serve("copilot-api.acme.ghe.com"), serve(MODELS)
    log_in(user, "acme.ghe.com")
    assert "needs your consent" in user.sh("true", *PROFILE, status=125).stderr
    user.redoubt("trust", *PROFILE, "--yes")
    user.sh(CALL + f"call https://{own.host}/models; call https://{MODELS}/models",
            *PROFILE, *user.policy(routes_to(own, public)))
    assert tokens_sent(own) == {TOKEN} and not public.requests


def test_copilot_sends_a_providers_key_to_that_provider_alone(user, serve, clients, project):
    corp = serve("llm.corp.test", ChatApi(COMMAND))
    user.env |= {"COPILOT_PROVIDER_BASE_URL": "https://llm.corp.test/llm", "COPILOT_MODEL": "big",
                 "COPILOT_PROVIDER_API_KEY": KEY, "COPILOT_GITHUB_TOKEN": TOKEN,
                 "PATH": f"{clients}:{user.env['PATH']}"}
    assert "needs your consent" in user.sh("true", *PROFILE, status=125).stderr
    user.redoubt("trust", *PROFILE, "--yes")
    run = user.redoubt("run", *PROFILE, "--fail-on-refusal", *user.policy(routes_to(corp)), "--",
                       "copilot", "--allow-all", "-p", "Fix the greeting.", input="")
    assert FINAL_WORDS in run.stdout and tokens_sent(corp) == {KEY}
    assert "greeting.txt" in user.changes()
