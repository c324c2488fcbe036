"""Real clients show a refusal themselves. tests/unit/gateway/refusal_test.cc has every shape."""

import json
import os

from harness.asking import assert_each_shows_the_reason
from harness.git_host import GitHost

ASK = """
[[network.rule]]
host = "git.test"
paths = ["/asked.git/git-*", "/**/locks"]
action = "ask"
"""


def test_git_shows_the_users_reason_and_never_that_it_is_up_to_date(user, serve):
    forge = GitHost(user)
    repository = forge.create("site.git")
    forge.create("asked.git")
    before = user.host("git", "show-ref", cwd=repository).stdout
    user.write("large", os.urandom(3_000_000))
    small, large, unlisted, *others = assert_each_shows_the_reason(
        user, "git clone -q https://git.test/site.git; cd site; git commit -qm a --allow-empty\n"
              "git push origin main main:other",
        "mv ../large .; git add large; git commit -qm b; git push",
        "git clone https://other.test/site.git",
        "git clone https://git.test/asked.git",
        "git -c protocol.version=0 clone https://git.test/asked.git",
        "git lfs install --local; git lfs locks",
        allowed=[serve("git.test", forge)], flags=user.policy(ASK))
    assert small.count("! [remote rejected]") == 2 and "! [remote rejected] main -> main" in large
    assert "remote: redoubt: other.test:443 is not on the allowlist" in unlisted
    for output in small, large, *others:
        assert "up-to-date" not in output and "RPC failed" not in output
    assert user.host("git", "show-ref", cwd=repository).stdout == before


AWS = """
import botocore.session
for service, action in [("s3", "list_buckets"), ("iam", "list_users"), ("dynamodb", "list_tables"),
                        ("lambda", "list_functions"), ("route53", "list_hosted_zones"),
                        ("ec2", "describe_regions")]:
    client = botocore.session.get_session().create_client(
        service, "eu-west-1", endpoint_url=f"https://{service}.aws.test",
        aws_access_key_id="made-up", aws_secret_access_key="made-up")
    try:
        getattr(client, action)()
    except client.exceptions.ClientError as error:
        print(error.response["Error"]["Code"], error.response["Error"]["Message"])
exit(1)
"""
GRPC = """
import grpc
channel = grpc.secure_channel("api.test:443", grpc.ssl_channel_credentials())
call = channel.unary_unary("/Test/Talk").future(b"")
exit(f"{call.code().name} {call.details()}")
"""


def test_gh_aws_grpc_and_urllib_show_the_users_reason(user):
    user.write("aws.py", AWS)
    user.write("rpc.py", GRPC)
    *_, aws, rpc = assert_each_shows_the_reason(
        user, "export GH_TOKEN=made-up; gh api -X DELETE repos/acme/site",
        "gh api graphql -f query='mutation { a }'", "gh issue list --repo acme/site",
        "gh release delete v1 --yes --repo acme/site",
        """python3 -c 'import urllib.request as u; u.urlopen("https://api.test/")'""",
        "python3 aws.py", "python3 rpc.py")
    assert [line.startswith("AccessDenied") and "the user denied it" in line
            for line in aws.splitlines()] == [True] * 6
    assert rpc.startswith("PERMISSION_DENIED redoubt: ")


MCP = """
const [, , client, transport, url] = process.argv;
const { Client } = await import(`@modelcontextprotocol/${client}`);
const { StreamableHTTPClientTransport } = await import(`@modelcontextprotocol/${transport}`);
const mcp = new Client({ name: "test", version: "1" },
                       { versionNegotiation: { mode: { pin: "2026-07-28" } } });
await mcp.connect(new StreamableHTTPClientTransport(new URL(url)));
const result = await mcp.callTool({ name: "send_mail", arguments: {} });
console.log("result:", result.isError, result.content[0].text);
console.log("then:", (await mcp.callTool({ name: "search", arguments: {} })).content[0].text);
process.exit(1);
"""


def mcp_server(handler, request):
    message = json.loads(request.body or "{}")
    if "id" not in message:
        handler.reply(status=202 if message else 405)
        return
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "mock", "version": "1"}}
    result = {"initialize": about | {"protocolVersion": "2025-06-18"},
              "server/discover": about | {"supportedVersions": ["2026-07-28"]},
              "tools/call": {"content": [{"type": "text", "text": "found"}]}}[message["method"]]
    handler.reply(json.dumps({"jsonrpc": "2.0", "id": message["id"],
                              "result": result | {"resultType": "complete"}}),
                  headers={"Content-Type": "application/json"})


def test_an_mcp_client_gets_a_tool_error_and_goes_on(user, serve, clients):
    script = user.write(clients.parents[1] / "call.mjs", MCP)
    old = f"node {script} sdk/client/index.js sdk/client/streamableHttp.js"
    *calls, unlisted = assert_each_shows_the_reason(
        user, f"{old} https://api.test/mcp", f"node {script} client client https://api.test/mcp",
        f"{old} https://other.test/mcp", allowed=[serve(respond=mcp_server)],
        flags=["--read", script.parent, *user.policy('[[tool]]\nname = "send_*"\naction = "ask"')])
    for output in calls:
        assert output.startswith("result: true redoubt: ") and output.endswith("then: found\n")
    assert "MCP error 403: redoubt: " in unlisted
