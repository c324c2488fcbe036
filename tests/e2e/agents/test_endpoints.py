"""A profile's key goes to the endpoint that the user's own variables or settings name."""

import json

import pytest

from harness import model_mocks
from harness.anthropic_mock import FINAL_WORDS, HOST, MessagesApi
from harness.git_host import GitHost
from harness.servers import routes_to
from harness.services import refusals

TOKEN = "made-up-gateway-token-6b1f0c9d7e2a48f3"
OTHER_KEY = "sk-ant-api03-made-up-7e2a48f3b5c1d0e9a7f6"
CORP = "llm.corp.test"
GATEWAY = {"ANTHROPIC_BASE_URL": f"https://{CORP}/anthropic/", "ANTHROPIC_AUTH_TOKEN": TOKEN}
POST = """post() { curl -s -o /dev/null -w '%{http_code} ' -H "Authorization: Bearer $1" \\
    -H 'Content-Type: application/json' -d "${3-{\\}}" "$2"; }\n"""


def consent(user, profile, **options):
    return user.redoubt("trust", "--profile", profile, "--yes", **options)


def refusal(user, profile, **options):
    return user.sh("true", "--profile", profile, status=125, **options).stderr


def write_json(user, path, value):
    return user.write(user.home / path, json.dumps(value))


def run_client(user, clients, profile, flags, *arguments):
    return user.redoubt("run", "--profile", profile, "--fail-on-refusal", *flags, "--", profile,
                        *arguments, env={"PATH": f"{clients}:{user.env['PATH']}"}, input="")


@pytest.mark.parametrize("place", ["variables", "settings", "helper"])
def test_claude_code_sends_a_gateways_token_only_to_that_gateway(user, serve, clients, place):
    api = MessagesApi("env; cat ~/.claude/settings.json", prefix="/anthropic")
    corp, anthropic = serve(CORP, api), serve(HOST)
    if place == "variables":
        user.env |= GATEWAY | {"ANTHROPIC_API_KEY": OTHER_KEY}
    elif place == "settings":
        user.env["ANTHROPIC_BASE_URL"] = "https://overridden.test"
        write_json(user, ".claude/settings.json", {"env": GATEWAY})
    else:
        user.write(user.home / "token", TOKEN)
        write_json(user, ".claude/settings.json", {
            "env": {"ANTHROPIC_BASE_URL": GATEWAY["ANTHROPIC_BASE_URL"]},
            "apiKeyHelper": "cat ~/token"})
    consent(user, "claude")
    run = run_client(user, clients, "claude", user.policy(routes_to(corp, anthropic)),
                     "-p", "Go.", "--dangerously-skip-permissions")
    assert FINAL_WORDS in run.stdout and not anthropic.requests
    assert {(request.headers["Authorization"], request.headers["x-api-key"])
            for request in corp.requests if request.method == "POST"} == {(f"Bearer {TOKEN}", None)}
    inside = json.dumps(api.tool_results)
    assert "REDOUBT_SANDBOX" in inside and TOKEN not in inside and OTHER_KEY not in inside
    assert "comes in without" not in run.stderr


CODEX_PROVIDER = f"""model_provider = "corp"
[model_providers.corp]
name = "Corp"
base_url = "https://{CORP}/openai"
query_params = {{ api-version = "1" }}
supports_websockets = true
"""


@pytest.mark.parametrize("config, variables", [
    (CODEX_PROVIDER + 'env_key = "CORP_KEY"', {"CORP_KEY": TOKEN, "OPENAI_API_KEY": OTHER_KEY}),
    (CODEX_PROVIDER + f'experimental_bearer_token = "{TOKEN}"', {"OPENAI_API_KEY": OTHER_KEY}),
    (CODEX_PROVIDER + f'auth = {{ command = "echo", args = ["{TOKEN}"] }}', {}),
    (f'openai_base_url = "https://{CORP}/openai"', {"OPENAI_API_KEY": TOKEN}),
], ids=["env_key", "token", "command", "openai_base_url"])
def test_codex_keeps_its_own_model_provider(user, serve, clients, config, variables):
    corp, openai = serve(CORP, model_mocks.responses_api), serve("api.openai.com")
    user.write(user.home / ".codex/config.toml", config)
    user.env |= variables
    consent(user, "codex")
    flags = user.policy(routes_to(corp, openai))
    run = run_client(user, clients, "codex", flags, "exec", "--skip-git-repo-check", "Go.")
    calls = [request for request in corp.requests if request.method == "POST"]
    assert FINAL_WORDS in run.stdout and len(calls) == 2 and not openai.requests
    query = "?api-version=1" if "query_params" in config else ""
    assert {(call.path, call.headers["Authorization"]) for call in calls} == \
        {("/openai/responses" + query, f"Bearer {TOKEN}")}
    inside = user.sh("env; cat ~/.codex/*.*", "--profile", "codex").stdout
    assert CORP in inside and TOKEN not in inside and OTHER_KEY not in inside


def test_gemini_cli_uses_the_base_url_in_its_own_env_file(user, serve, clients):
    if int(user.host("node", "--print", "parseInt(process.versions.node)").stdout) < 20:
        pytest.skip("Gemini CLI needs Node 20, and /usr/bin/node is older")
    corp, google = serve(CORP, model_mocks.gemini_api), serve("generativelanguage.googleapis.com")
    user.write(user.home / ".gemini/.env",
               f"GEMINI_API_KEY={TOKEN}\nGOOGLE_GEMINI_BASE_URL=https://{CORP}/google\n")
    consent(user, "gemini")
    run = run_client(user, clients, "gemini", user.policy(routes_to(corp, google)),
                     "--yolo", "--model", "gemini-2.5-pro", "--prompt", "Go.")
    assert FINAL_WORDS in run.stdout and not google.requests
    assert {request.headers["x-goog-api-key"] for request in corp.requests} == {TOKEN}


@pytest.mark.parametrize("profile, base, key, usual, call, mint", [
    ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", HOST, "/v1/messages",
     "/api/oauth/claude_cli/create_api_key"),
    ("openai", "OPENAI_BASE_URL", "OPENAI_API_KEY", "api.openai.com", "/responses",
     "/realtime/client_secrets")])
def test_an_endpoint_gets_the_providers_own_guards(user, serve, profile, base, key, usual, call,
                                                   mint):
    corp, provider = serve(CORP), serve(usual)
    user.env |= {base: f"https://{CORP}/own", key: TOKEN}
    consent(user, profile)
    run = user.sh(POST + f"""
        post ${key} ${base}{call}
        post ${key} ${base}/files
        post ${key} ${base}{call} '{{"tools": [{{"type": "web_fetch"}}]}}'
        post ${key} ${base}{mint}
        post ${key} https://{usual}/v1/files""",
                  "--profile", profile, *user.policy(routes_to(corp, provider)),
                  "--allow", f"POST {CORP}/own{mint}", "--allow", usual)
    assert run.stdout == "200 403 403 403 200 "
    path, relay, minted = refusals(user)
    assert "no rule" in path and "reach other sites" in relay and "of its own" in minted
    assert [request.headers["Authorization"] for request in corp.requests] == [f"Bearer {TOKEN}"]
    assert TOKEN not in provider.requests[0].headers["Authorization"]
    assert user.journal()[0]["policy"]["network"]["endpoints"][0]["named_by"] == "$" + base


def test_each_new_pair_of_key_and_endpoint_needs_one_consent(user):
    error = refusal(user, "claude", env=GATEWAY)
    assert "$ANTHROPIC_AUTH_TOKEN" in error and f"https://{CORP}/anthropic" in error
    assert "redoubt trust --profile claude" in error
    user.redoubt("create", "--profile", "claude", env=GATEWAY, status=1)
    user.redoubt("trust", "--profile", "claude", env=GATEWAY, status=1)
    consent(user, "claude", env=GATEWAY)
    user.sh("true", "--profile", "claude", env=GATEWAY)

    for change in ({"ANTHROPIC_BASE_URL": "https://other.test"}, {"ANTHROPIC_BASE_URL": ""},
                   {"ANTHROPIC_BASE_URL": f"https://{CORP}/other"},
                   {"ANTHROPIC_AUTH_TOKEN": OTHER_KEY}):
        assert "needs your consent" in refusal(user, "claude", env=GATEWAY | change)
    user.sh("true", "--profile", "claude", env={"ANTHROPIC_API_KEY": OTHER_KEY,
                                                "ANTHROPIC_BASE_URL": f"https://{HOST}/"})
    stored = [path.read_text() for path in user.state.glob("endpoints.v1/*/*")]
    assert stored == [f"https://{CORP}/anthropic\n"]


def test_a_run_asks_on_its_terminal_once(user, terminal):
    terminal.run("export " + " ".join(f"{name}={value}" for name, value in GATEWAY.items()))
    for turn, (answer, status) in enumerate([("n", 125), ("y", 0)], 1):
        terminal.start("true", "--profile", "claude")
        terminal.wait_for(lambda: terminal.screen().count("[y/N]") == turn, "the question")
        terminal.enter(answer)
        assert terminal.prompt() == status
    terminal.start("true", "--profile", "claude")
    assert terminal.prompt() == 0 and terminal.screen().count("[y/N]") == 2


def test_a_secret_that_is_granted_by_name_needs_no_consent_and_gives_none_to_another(user):
    flags = ["--profile", "claude", "--secret"]
    user.sh("true", *flags, f"ANTHROPIC_AUTH_TOKEN={CORP}", env=GATEWAY)
    run = user.sh("true", *flags, f"OTHER={CORP}", env=GATEWAY | {"OTHER": OTHER_KEY}, status=125)
    assert "needs your consent" in run.stderr


def test_an_endpoint_needs_consent_even_with_no_key(user):
    assert "with no key" in refusal(user, "github", env={"GH_HOST": "git.corp.test"})
    user.sh("true", "--profile", "github", env={"GH_HOST": "github.com"})


def test_a_projects_settings_never_redirect_a_key(user, serve, clients):
    corp, anthropic = serve(CORP, MessagesApi()), serve(HOST, MessagesApi())
    settings = user.write(".claude/settings.json",
                          json.dumps({"env": {"ANTHROPIC_BASE_URL": f"https://{CORP}"}}))
    user.env["ANTHROPIC_API_KEY"] = OTHER_KEY
    user.redoubt("run", "--profile", "claude", *user.policy(routes_to(corp, anthropic)),
                 "--allow", CORP, "--", "claude", "-p", "Go.", input="",
                 env={"PATH": f"{clients}:{user.env['PATH']}"})
    keys = {request.headers["x-api-key"] for request in corp.requests if request.method == "POST"}
    assert keys and OTHER_KEY not in keys

    assert "lies in the project" in refusal(user, "claude",
                                            env={"CLAUDE_CONFIG_DIR": str(settings.parent)})
    user.host_sh(f"mkdir ~/.claude; ln -s {settings} ~/.claude/")
    assert "lies in the project" in refusal(user, "claude")


def test_setting_the_variable_only_inside_moves_no_key_and_says_so(user):
    run = user.sh("true", "--profile", "openai", "--env", f"OPENAI_BASE_URL=https://{CORP}/v1",
                  env={"OPENAI_API_KEY": TOKEN})
    assert "sends its key only to api.openai.com" in run.stderr


def test_an_endpoint_that_cannot_be_used_is_refused_by_name(user):
    user.env["ANTHROPIC_API_KEY"] = TOKEN
    user.sh("true", "--profile", "anthropic")
    error = refusal(user, "anthropic", env={"ANTHROPIC_BASE_URL": f"https://me:{TOKEN}@{CORP}"})
    assert "password" in error and "fix:" in error and TOKEN not in error


def test_a_cloud_that_the_policy_selects_gets_nothing_of_anthropics(user):
    flags = ["--profile", "claude", "--env", "CLAUDE_CODE_USE_BEDROCK=1"]
    inside = user.sh("env", *flags, env={"ANTHROPIC_API_KEY": OTHER_KEY}).stdout
    assert "CLAUDE_CODE_USE_BEDROCK=1" in inside and "ANTHROPIC_API_KEY" not in inside
    user.redoubt("explain", *flags, "POST", f"{HOST}/v1/messages", status=1)


def test_an_endpoint_stays_under_the_ceiling(user, ceiling):
    request = ["explain", "--profile", "claude", "POST", f"{CORP}/anthropic/v1/messages"]
    ceiling('profiles = ["claude"]')
    assert "does not allow" in user.redoubt(*request, env=GATEWAY, status=1).stderr
    ceiling(f'profiles = ["claude"]\n[[network.rule]]\nhost = "{CORP}"')
    user.redoubt(*request, env=GATEWAY)


@pytest.mark.parametrize("variable", ["GH_ENTERPRISE_TOKEN", "GH_TOKEN"])
def test_a_github_servers_token_goes_only_to_that_server(user, serve, variable):
    git = GitHost(user, TOKEN)
    git.create("acme/site.git")

    def respond(handler, request):
        if request.path.startswith("/api/"):
            handler.reply("{}", headers={"Content-Type": "application/json"})
        else:
            git(handler, request)

    corp, public = serve("git.corp.test", respond), serve("api.github.com")
    user.env |= {"GH_HOST": "git.corp.test", variable: TOKEN}
    consent(user, "github")
    user.sh("""git clone -q git@git.corp.test:acme/site.git
            gh api user; gh api graphql -f 'query={viewer{login}}'
            if gh api graphql -f 'query=mutation{deleteRef}'; then exit 1; fi
            if gh api user/keys -f key=made-up; then exit 1; fi
            curl -s -H "Authorization: token $GH_ENTERPRISE_TOKEN" https://api.github.com/user""",
            "--profile", "github", *user.policy(routes_to(corp, public)),
            "--allow-irreversible", "POST git.corp.test/api/v3/user/keys")
    assert [(request.path, request.headers["Authorization"]) for request in corp.requests[-2:]] == \
        [("/api/v3/user", f"token {TOKEN}"), ("/api/graphql", f"token {TOKEN}")]
    mutation, mint = refusals(user)
    assert "GraphQL mutation" in mutation and "an ssh key" in mint
    assert TOKEN not in public.requests[0].headers["Authorization"]


@pytest.mark.parametrize("variables, hosts", [
    ({"GH_HOST": "acme.ghe.com"}, {"GH_TOKEN": ["acme.ghe.com", "api.acme.ghe.com"]}),
    ({"GITHUB_SERVER_URL": "https://git.corp.test"}, {"GH_ENTERPRISE_TOKEN": ["git.corp.test"]}),
    ({"GH_HOST": "git.corp.test", "GH_ENTERPRISE_TOKEN": OTHER_KEY},
     {"GH_TOKEN": ["github.com", "api.github.com", "raw.githubusercontent.com"],
      "GH_ENTERPRISE_TOKEN": ["git.corp.test"]})])
def test_each_github_token_is_bound_to_its_own_hosts(user, variables, hosts):
    user.env |= variables | {"GH_TOKEN": TOKEN}
    consent(user, "github")
    names = user.sh("compgen -e | grep _TOKEN", "--profile", "github").stdout.split()
    assert {secret["env"]: secret["hosts"] for secret in user.journal()[0]["policy"]["secrets"]
            if secret["env"] in names} == hosts
