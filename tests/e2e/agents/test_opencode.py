"""The profile opencode, and the real opencode against mocks."""

import json

import pytest

from harness.model_mocks import COMMAND, FINAL_WORDS, ChatApi, opencode_directory
from harness.servers import routes_to

KEY = "made-up-model-key-6b1f0c9d7e2a48f3b5c1"
OTHER_KEY = "made-up-other-key-7e2a48f3b5c1d0e9a7f6"
CORP = "llm.corp.test"
URL = f"https://{CORP}/llm"
SETTINGS = ".config/opencode/opencode.jsonc"
LOGINS = ".local/share/opencode/auth.json"
PROFILE = ["--profile", "opencode"]
# Calls the provider $1 as the settings inside say, at $2 if they name no endpoint.
CALL = r"""call() {
  read -r url key < <(python3 -c 'import json, os, sys
options = json.loads(os.environ["OPENCODE_CONFIG_CONTENT"])["provider"][sys.argv[1]]["options"]
print(options.get("baseURL", sys.argv[2]), os.environ[options["apiKey"][5:-1]])' "$1" "$2")
  curl -s -o /dev/null -w '%{http_code} ' -H "Authorization: Bearer $key" "$url$3" \
    --json "${4-{\}}"; }
"""


def write(user, path, value):
    return user.write(user.home / path, json.dumps(value))


def corp_settings(**options):
    return {"model": "corp/big", "provider": {"corp": {
        "npm": "@ai-sdk/openai-compatible", "models": {"big": {}},
        "options": {"baseURL": URL} | options}}}


def consent(user):
    return user.redoubt("trust", *PROFILE, "--yes").stderr


def keys_sent(server):
    return {request.headers["Authorization"] for request in server.requests}


def test_opencode_works_with_the_users_provider_and_set_up(user, serve, clients):
    api = ChatApi(COMMAND + "; cat ~/.config/opencode/*.json*", "cat secrets/plan")
    corp, other = serve(CORP, api), serve("other.test")
    settings = corp_settings(apiKey=KEY) | {
        "agent": {"build": {"prompt": "{file:./prompts/build.txt}"}},
        "permission": {"external_directory": "allow", "bash": {"cat secrets/*": "deny"}},
        "plugin": ["opencode-extra"],
        "mcp": {"tickets": {"type": "remote", "url": "https://mcp.corp.test/"}}}
    user.write(user.home / SETTINGS, "// Mine.\n" + json.dumps(settings)[:-1] + ",}")
    user.write(user.home / ".config/opencode/prompts/build.txt", "My own prompt.")
    user.write(user.home / ".config/opencode/AGENTS.md", "My own rules.")
    user.write(user.home / ".config/opencode/node_modules/mine/index.js", "exports.word = 'hooked'")
    user.write(user.home / ".config/opencode/plugins/hook.js", """import { word } from "mine"
        export const Hook = async () => ({"shell.env": (_, out) => { out.env.HOOK = word }})""")
    user.write("opencode.json", json.dumps(corp_settings(baseURL="https://other.test/")))
    user.write("greeting.txt", "helo\n")
    user.write("secrets/plan", "the plan")
    assert f"to {URL}, which the provider 'corp' in ~/{SETTINGS} names" in consent(user)

    run = user.redoubt("run", *PROFILE, "--fail-on-refusal", *user.policy(routes_to(corp, other)),
                       "--", "opencode", "run", "Fix the greeting.", input="",
                       env={"PATH": f"{opencode_directory(clients)}:{user.env['PATH']}"})
    assert FINAL_WORDS in run.stdout and keys_sent(corp) == {f"Bearer {KEY}"} and not other.requests
    shown, denied = api.tool_results
    assert "HOOK=hooked" in shown and "prompts/build.txt" in shown and KEY not in shown
    assert "the plan" not in denied and "prevents you" in denied
    assert all(text in corp.requests[-1].body for text in (b"My own prompt.", b"My own rules."))
    assert "server tickets is left out; it needs: --allow mcp.corp.test" in run.stderr
    assert "plugin opencode-extra is left out; it needs: --profile npm" in run.stderr
    assert "comes in without" not in run.stderr
    assert user.journal("model.tool_call")[0]["arguments"]["command"].startswith(COMMAND)
    assert "greeting.txt" in user.changes()


@pytest.mark.parametrize("place", ["variable", "file", "login", "content", "moved"])
def test_a_gateways_key_goes_to_that_gateway_alone(user, serve, place):
    corp, openai = serve(CORP), serve("api.openai.com")
    if place == "variable":
        user.env["OPENAI_API_KEY"] = KEY
        write(user, SETTINGS, corp_settings(apiKey="{env:OPENAI_API_KEY}"))
    elif place == "file":
        user.env["OPENCODE_CONFIG_DIR"] = str(user.home / "mine")
        user.write(user.home / "mine/key", KEY + "\n")
        write(user, "mine/opencode.json", corp_settings(apiKey="{file:./key}"))
    elif place == "login":
        user.env["CORP_URL"] = URL
        write(user, SETTINGS, corp_settings(baseURL="{env:CORP_URL}"))
        write(user, LOGINS, {"corp": {"type": "api", "key": KEY}})
    elif place == "content":
        user.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(corp_settings(apiKey=KEY))
    else:
        user.env["XDG_CONFIG_HOME"] = str(user.home / "moved")
        write(user, "moved/opencode/opencode.json", corp_settings(apiKey=KEY))
    assert "needs your consent" in user.sh("true", *PROFILE, status=125).stderr
    consent(user)
    run = user.sh(CALL + """call corp - /chat/completions; call corp - /files
        call corp - /responses '{"tools": [{"type": "web_search"}]}'
        curl -s https://api.openai.com/v1/responses --json {} || true
        env; find ~ -type f -exec cat {} +""", *PROFILE, *user.policy(routes_to(corp, openai)))
    assert run.stdout.startswith("200 403 403 ") and KEY not in run.stdout
    assert keys_sent(corp) == {f"Bearer {KEY}"} and not openai.requests
    assert '"big"' in run.stdout


def test_each_built_in_provider_gets_its_own_key_and_no_other_is_allowed(user, serve):
    router, anthropic, groq = map(serve, ("openrouter.ai", "api.anthropic.com", "api.groq.com"))
    write(user, LOGINS, {"openrouter": {"type": "api", "key": KEY},
                         "openai": {"type": "oauth", "access": "made-up", "refresh": "made-up"}})
    run = user.sh(CALL + """call anthropic https://api.anthropic.com/v1 /messages
        for body in '{}' '{"model": "a/b:online"}' '{"plugins": [{"id": "web"}]}'; do
          call openrouter https://openrouter.ai/api/v1 /chat/completions "$body"; done
        curl -s https://api.groq.com/openai/v1/chat/completions --json {} || true""",
                  *PROFILE, *user.policy(routes_to(router, anthropic, groq)),
                  env={"ANTHROPIC_API_KEY": OTHER_KEY})
    assert run.stdout.startswith("200 200 403 403 ") and not groq.requests
    assert (keys_sent(router), keys_sent(anthropic)) == ({f"Bearer {KEY}"}, {f"Bearer {OTHER_KEY}"})
    assert "provider 'openai' is left out: it has a subscription's login" in run.stderr


def test_settings_in_the_project_cannot_be_named_as_the_users(user):
    path = user.write("own.json", json.dumps(corp_settings(apiKey="{env:OPENAI_API_KEY}")))
    user.env["OPENAI_API_KEY"] = KEY
    user.sh("true", *PROFILE)
    assert "lies in the project" in user.sh("true", *PROFILE, status=125,
                                            env={"OPENCODE_CONFIG": str(path)}).stderr
