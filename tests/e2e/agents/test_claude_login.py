"""Claude Code on a subscription, with a made-up login."""

import json
import time

import pytest

from harness.anthropic_mock import FINAL_WORDS, HOST, MessagesApi
from harness.servers import routes_to
from harness.tmux import Terminal

TOKEN = "sk-ant-oat01-made-up-access-6b1f0c9d7e2a48f3b5c1"
RENEWED = "sk-ant-oat01-made-up-access-90d2e4c7a1b83f65d0e7"
REFRESH_TOKEN = "sk-ant-ort01-made-up-refresh-3c5e7a9b1d2f4e6a8c0b"
API_KEY = "sk-ant-api03-made-up-key-7e2a48f3b5c1d0e9a7f66b1f"


def log_in(user, token=TOKEN, lifetime=3600, directory=".claude"):
    login = {"accessToken": token, "refreshToken": REFRESH_TOKEN, "subscriptionType": "max",
             "expiresAt": int((time.time() + lifetime) * 1000), "scopes": ["user:inference"]}
    return user.write(user.home / directory / ".credentials.json",
                      json.dumps({"claudeAiOauth": login}), 0o600)


def credentials_sent(server):
    return [request.headers["Authorization"] or request.headers["x-api-key"]
            for request in server.requests if request.method == "POST"]


def ask(terminal, text):
    terminal.type(text)
    terminal.expect(text)
    terminal.press("Enter")


@pytest.fixture
def start_claude(user, serve, clients):
    terminals = []

    def start(**variables):
        server = serve(HOST, MessagesApi())
        user.env |= {"PATH": f"{clients}:{user.env['PATH']}"} | variables
        terminal = Terminal(user)
        terminals.append(terminal)
        terminal.start("exec claude --dangerously-skip-permissions", "--profile", "claude",
                       *user.policy(routes_to(server)))
        terminal.expect("bypass permissions on")
        return terminal, server

    yield start
    for terminal in terminals:
        terminal.enter("/exit")
        assert terminal.prompt() == 0


def test_a_login_starts_the_client_at_its_prompt_and_is_never_refreshed(user, start_claude):
    login = log_in(user)
    stored = login.read_bytes()
    terminal, server = start_claude()
    ask(terminal, "first question")
    terminal.expect(FINAL_WORDS)
    assert set(credentials_sent(server)) == {f"Bearer {TOKEN}"} and login.read_bytes() == stored

    log_in(user, lifetime=-1)
    ask(terminal, "second question")
    terminal.expect(r"has\s+expired[\s\S]*renew\s+your\s+login")
    log_in(user, RENEWED)
    ask(terminal, "third question")
    terminal.wait_for(lambda: f"Bearer {RENEWED}" in credentials_sent(server), "the new token")
    assert not [record for record in user.journal("net.request") if "token" in record["path"]]


def test_an_api_key_starts_the_client_at_its_prompt_too(user, start_claude):
    log_in(user, lifetime=-1)
    terminal, server = start_claude(ANTHROPIC_API_KEY=API_KEY)
    ask(terminal, "a question")
    terminal.expect(FINAL_WORDS)
    assert set(credentials_sent(server)) == {API_KEY} and not user.journal("approval.asked")


def test_nothing_of_a_login_goes_inside(user):
    log_in(user, directory="elsewhere")
    output = user.sh('env; cat ~/.claude.json ~/{.claude,elsewhere}/.cred* || true',
                     "--profile", "claude", "--read", user.home / "elsewhere",
                     env={"CLAUDE_CONFIG_DIR": str(user.home / "elsewhere")}).stdout
    assert "CLAUDE_CODE_OAUTH_TOKEN=sk-ant-oat01-" in output and "made-up" not in output


def test_no_login_or_an_expired_one_stops_the_run_with_the_remedy(user):
    assert "log in with `claude`" in user.sh("true", "--profile", "claude", status=125).stderr
    log_in(user, lifetime=-1)
    assert "renew your login" in user.sh("true", "--profile", "claude", status=125).stderr
    log_in(user)
    user.sh("true", "--profile", "claude")


def test_a_kept_sandbox_keeps_what_the_client_stored_beside_the_profiles_settings(user):
    flags, key = ["--profile", "claude", "--name", "kept"], {"ANTHROPIC_API_KEY": API_KEY}
    user.sh("""echo '{"own": 1, "projects": {"/other": {}}}' > ~/.claude.json""", *flags, env=key)
    placeholder, stored = user.sh("echo $ANTHROPIC_API_KEY; cat ~/.claude.json", *flags,
                                  env=key).stdout.split("\n", 1)
    settings = json.loads(stored)
    assert settings["own"] == 1 and set(settings["projects"]) == {"/other", str(user.project)}
    assert settings["customApiKeyResponses"]["approved"] == [placeholder[-20:]]
