"""What the catalogue says of real clients' requests, and of bodies as they stream."""

import json
import re
import shlex

from harness.servers import routes_to
from harness.services import no_gateway_failed, refusals  # noqa: F401

KEY = "ghp_MadeUp7c1e9b4a2f6d8053MadeUpKey01"
JSON = {"Content-Type": "application/json"}


def remedies(run):
    return [shlex.split(remedy) for remedy in re.findall("to allow: (.*)", run.stderr)]


def test_what_a_body_shows_is_judged_however_late_it_comes(user, serve):
    server = serve("app.test")
    padding = "x" * 2_000_000
    user.write("late", json.dumps({"a": padding, "_method": "DELETE"}))
    user.write("large", json.dumps({"a": padding, "b": {"_method": "DELETE"}}))
    script = """
        send() { curl -so /dev/null -w '%{http_code} ' "https://app.test/$@"; }
        send json --json '{"_method": "DELETE"}'
        send form -d _method=DELETE
        send parts -F a=b -F _method=DELETE
        send chunks --http1.1 -H Transfer-Encoding:chunked --json '{"_method": "DELETE"}'
        send api --json '{"query": "mutation { wipe }"}'
        send graphql --json '{"query": "{ items }"}'
        send large --json @large
        send late --json @late || true"""
    flags = [*user.policy(routes_to(server)), "--allow", "app.test"]
    refused = user.sh(script, *flags)
    assert refused.stdout.split()[:7] == 5 * ["403"] + 2 * ["200"]
    assert [reason.partition(" is irreversible")[0] for reason in refusals(user)] == \
        4 * ["a DELETE"] + ["a GraphQL mutation (wipe)", "a DELETE"]
    assert "too late for a question" in refusals(user)[-1]
    assert [request.path for request in server.requests if b"DELETE" in request.body] == ["/large"]

    allowed = [word for path in ("json", "form", "parts", "chunks", "late")
               for word in ("--allow-irreversible", f"DELETE app.test/{path}")]
    granted = user.sh(script, *flags, *allowed, "--allow-irreversible", "POST app.test/api wipe")
    assert granted.stdout == 8 * "200 "
    assert server.requests[-1].body == (user.project / "late").read_bytes()


def test_npm_publish_asks_at_a_registry_of_any_name(user, serve):
    registry = serve("packages.test", lambda handler, request: handler.reply(
        "{}", 200 if request.method == "PUT" else 404, JSON))
    user.write("package.json", '{"name": "tool", "version": "1.0.0"}')
    script = ("npm publish --registry https://packages.test/npm/ --no-update-notifier "
              "--//packages.test/npm/:_authToken=made-up")
    flags = [*user.policy(routes_to(registry)), "--allow", "packages.test"]
    refused = user.sh(script, *flags, status=1)
    assert remedies(refused) == [["--allow-irreversible", "PUT packages.test/npm/tool"]]
    assert "PUT" not in [request.method for request in registry.requests]
    user.sh(script, *flags, *remedies(refused)[0])
    assert list(json.loads(registry.requests[-1].body)["versions"]) == ["1.0.0"]


def answer_gh(handler, request):
    query = json.loads(request.body)["query"]
    repository = {"id": "R1", "name": "site", "owner": {"login": "acme"},
                  "viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}}
    if "createPullRequest" in query:
        data = {"createPullRequest": {"pullRequest": {"url": "https://github.com/pull/1"}}}
    elif "pullRequests" in query:
        data = {"repository": {"pullRequests": {"nodes": []}}}
    else:
        data = {"repo_000" if "repo_000" in query else "repository": repository}
    handler.reply(json.dumps({"data": data}), headers=JSON)


def test_gh_opens_a_pull_request_with_its_one_mutation_named(user, serve):
    api = serve("api.github.com", answer_gh)
    create = """git init -q /tmp/site; cd /tmp/site
                git remote add origin https://github.com/acme/site
                gh pr create --repo acme/site --head agent/fix --base main --title 'A fix' --body ''
                """
    flags, env = [*user.policy(routes_to(api)), "--profile", "github"], {"GH_TOKEN": KEY}
    remedy, = remedies(user.sh(create, *flags, env=env, status=1))
    assert remedy == ["--allow", "POST api.github.com/graphql createPullRequest"]

    merge = "! gh api graphql -f 'query=mutation { createPullRequest: mergePullRequest(a: 1) }' >&2"
    assert user.sh(create + merge, *flags, *remedy, env=env).stdout == "https://github.com/pull/1\n"
    refusal, = refusals(user)
    assert "(mergePullRequest) is irreversible" in refusal
    sent, = (request.body for request in api.requests if b"mutation" in request.body)
    assert b"A fix" in sent


MCP_CLIENT = """
import {{ Client }} from "{sdk}/client/index.js";
import {{ StreamableHTTPClientTransport }} from "{sdk}/client/streamableHttp.js";
const transport = new StreamableHTTPClientTransport(new URL("https://mcp.test/mcp"));
const client = new Client({{ name: "test", version: "1" }});
await client.connect(transport);
for (const [path, id] of [["items/7", transport.sessionId], ["mcp", "another"]]) {{
  const headers = {{ "Mcp-Session-Id": id }};
  console.log((await fetch(`https://mcp.test/${{path}}`, {{ method: "DELETE", headers }})).status);
}}
await transport.terminateSession();
await client.close();
"""


def answer_mcp(handler, request):
    message = json.loads(request.body or "{}")
    if message.get("method") != "initialize":
        return handler.reply(status={"POST": 202, "GET": 405, "DELETE": 200}[request.method])
    result = {"protocolVersion": message["params"]["protocolVersion"], "capabilities": {},
              "serverInfo": {"name": "mock", "version": "1"}}
    handler.reply(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}),
                  headers=JSON | {"Mcp-Session-Id": "session-1"})


def test_only_a_real_mcp_session_is_ended_unasked(user, serve, clients):
    server = serve("mcp.test", answer_mcp)
    modules = clients.parent
    user.write("client.mjs", MCP_CLIENT.format(sdk=modules / "@modelcontextprotocol/sdk/dist/esm"))
    run = user.sh("node client.mjs", *user.policy(routes_to(server)), "--allow", "mcp.test",
                  "--read", str(modules))
    assert run.stdout.split() == ["403", "403"] and len(refusals(user)) == 2
    assert [(request.path, request.headers["Mcp-Session-Id"]) for request in server.requests
            if request.method == "DELETE"] == [("/mcp", "session-1")]


def test_the_remedies_for_one_hosts_paths_do_not_crowd_out_another_host(user):
    run = user.sh("curl -s 'http://docs.test/[1-60]' http://other.test/page >/dev/null")
    assert "61 refused" in run.stderr
    assert [rule for _, rule in remedies(run)][:3] == \
        ["GET docs.test/1", "GET other.test/page", "GET docs.test/2"]
