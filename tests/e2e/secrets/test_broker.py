"""Where a real value goes, and where it never does."""

import base64
import gzip
import json
import re
import subprocess
import zlib

import brotli
import pytest

from harness.git_host import GitHost
from harness.servers import routes_to
from harness.services import network, refusals

KEY = "ghp_MadeUp/7c1e+9b4a2f6d8053MadeUpKey01"
ENV = {"KEY": KEY}


def brokered(user, *servers, secret="", rule='methods = ["GET", "POST"]'):
    rules = "".join(f'[[network.rule]]\nhost = "{server.host}"\n{rule}\n' for server in servers)
    return user.policy(f'{routes_to(*servers)}{rules}'
                       f'[[secret]]\nenv = "KEY"\nhosts = "{servers[0].host}"\n{secret}')


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def test_a_placeholder_has_the_keys_shape_and_differs_in_each_sandbox(user):
    first, second = (user.sh("printf %s $KEY", "--secret", "KEY=api.test", env=ENV).stdout
                     for _ in range(2))
    assert len({first, second, KEY}) == 3 and len(first) == len(KEY) and first.startswith("ghp_")


@pytest.mark.parametrize("version", ["1.1", "2"])
def test_the_value_goes_in_wherever_a_credential_belongs(anyone, serve, version):
    server = serve()
    anyone.sh(f"""
        get() {{ curl -sSf --http{version} https://api.test/ "$@"; }}
        get -H "Authorization: Bearer $KEY"; get -H "Authorization: token $KEY"
        get -u "me:$KEY"; get -u "$KEY:x-oauth-basic"
        get -H "X-Api-Key: $KEY"; get -H "X-Own-Key: $KEY"; get -G -d a=1 -d "code=$KEY"
        """, *brokered(anyone, server, secret='header = "X-Own-Key"\nquery = "code"'), env=ENV)
    assert [request.headers["Authorization"] for request in server.requests[:4]] == [
        f"Bearer {KEY}", f"token {KEY}", basic(f"me:{KEY}"), basic(f"{KEY}:x-oauth-basic")]
    assert server.requests[4].headers["X-Api-Key"] == server.requests[5].headers["X-Own-Key"] == KEY
    assert server.requests[6].path == "/?a=1&code=" + KEY.replace("/", "%2F").replace("+", "%2B")
    assert [record["secrets"] for record in anyone.journal("net.request")] == 7 * [["KEY"]]


def test_anywhere_else_a_placeholder_is_only_text(user, serve):
    own, other, plain = serve(), serve("other.test"), serve(tls=False)
    placeholder = user.sh("""
        printf %s $KEY; exec >/dev/null
        curl -sSf "https://api.test/$KEY?access_token=$KEY" -d "$KEY" -A "$KEY" -H "X-Token: $KEY"
        curl -sSf -H "Authorization: Bearer $KEY" https://other.test/ http://api.test/
        curl -sSf -H "Authorization: Bearer $KEY" https://api.test/
        """, *brokered(user, own, other, plain), env=ENV).stdout
    elsewhere = [own.requests[0], *other.requests, *plain.requests]
    seen = "".join(f"{request.path} {request.headers} {request.body}" for request in elsewhere)
    assert seen.count(placeholder) == 7 and "7c1e" not in seen
    assert own.requests[1].headers["Authorization"] == f"Bearer {KEY}"


FOREIGN = [
    "-H 'Authorization: Bearer theirs-1234'", "-u them:theirs-1234", "-H 'x_api_key: theirs-1234'",
    '-H "x-api-key: $KEY" -H "Authorization: Bearer theirs-1234"', '-u "$KEY:theirs-1234"',
    '-H "x-api-key: $KEY" -H "x-api-key: theirs-1234"', '-H "x-api-key: $KEY, theirs-1234"',
    '-u "ghp_theirs12345678901234567890:$KEY"', "-G -d access%5ftoken=theirs-1234",
    "-H 'Authorization: Digest username=them'", "-d 'a=1&access.token=theirs-1234'",
    '-H "X-Own-Key: theirs-1234 $KEY"']


@pytest.mark.parametrize("opted_out", [False, True])
def test_somebody_elses_credential_is_refused_unless_the_secret_opts_out(user, serve, opted_out):
    server = serve()
    script = "".join(f"curl -so /dev/null -w '%{{http_code}} ' https://api.test/ {arguments}\n"
                     for arguments in [*FOREIGN, "-b session=theirs-1234"])
    secret = 'header = "X-Own-Key"\n' + "allow_foreign = true" * opted_out
    result = user.sh(script, *brokered(user, server, secret=secret), env=ENV)
    assert result.stdout.split() == len(FOREIGN) * ["200" if opted_out else "403"] + ["200"]
    assert ("Cookie" in server.requests[-1].headers) == opted_out
    assert ("allow_foreign = true" in result.stderr) != opted_out


@pytest.mark.parametrize("opted_out", [False, True])
def test_a_session_that_a_server_gives_for_a_token_stays_outside(user, serve, opted_out):
    server = serve(respond=lambda handler, _: handler.reply(headers={"Set-Cookie": "session=1"}))
    result = user.sh('curl -si https://api.test/ -H "x-api-key: $KEY"', env=ENV,
                     *brokered(user, server, secret="allow_foreign = true" * opted_out))
    assert ("session=1" in result.stdout) == opted_out


def test_googles_parameters_that_stand_for_headers_count_as_credentials(user, serve):
    server = serve("generativelanguage.googleapis.com")
    result = user.sh(f"""for query in '$httpHeaders=X-Goog-Api-Key:theirs' key=theirs '$alt=json'
        do curl -so /dev/null -w '%{{http_code}} ' "https://{server.host}/v1/models?$query"; done
        """, *user.policy(routes_to(server)), "--profile", "gemini", env={"GEMINI_API_KEY": KEY})
    assert result.stdout == "403 403 200 "


def test_ranges_of_a_file_are_exact_and_cannot_cut_a_value_in_two(user, authority, nginx):
    text = f"{'.' * 500}{KEY}{',' * 500}"
    user.write(nginx.root / "log", text)
    ranges = ["0-510", "511-", "-520", "505-520", "1000-5000", "0-1,510-520"]
    flags = [*user.policy(network(authority, web_test_443=8443)), "--allow", "web.test"]
    placeholder, *parts, past_the_end = user.sh(f"""
        echo $KEY; for range in {' '.join(ranges)}; do curl -sS -r $range https://web.test/log; echo
        done; curl -s -r {len(text)}- -w '%{{http_code}}' https://web.test/log
        """, *flags, "--secret", "KEY=web.test", env=ENV).stdout.split()
    text = text.replace(KEY, placeholder)
    assert parts == [text[:511], text[511:], text[-520:], text[505:521], text[1000:], text]
    assert past_the_end == "416"


def test_a_placeholder_keeps_the_parts_of_a_uuid_and_of_a_web_token(user):
    keys = {"A": "0f8fad5b-d9cb-469f-a165-70867728950e", "B": "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln"}
    uuid, token = user.sh("echo $A $B", "--secret", "A=a.test", "--secret", "B=b.test",
                          env=keys).stdout.split()
    assert re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", uuid) and uuid != keys["A"]
    assert [len(part) for part in token.split(".")] == [19, 10, 4] and token != keys["B"]


def zstd(body):
    return subprocess.run(["zstd", "-c"], input=body, capture_output=True, check=True).stdout


CODINGS = {"identity": bytes, "gzip": gzip.compress, "deflate": zlib.compress,
           "br": brotli.compress, "zstd": zstd}


@pytest.mark.parametrize("coding", CODINGS)
def test_a_value_that_comes_back_becomes_the_placeholder(user, serve, coding):
    def echo(handler, request):
        sent = request.headers["Authorization"]
        body = CODINGS[coding](f"{'.' * 200_000 * (coding != 'identity')}<{sent}|{KEY}>".encode())
        handler.stream((body[at:at + 3] for at in range(0, len(body), 3)),
                       {"Content-Encoding": coding, "X-Seen": sent})

    output = user.sh("""
        echo $KEY; curl -si --compressed --http2 https://api.test/ -H "Authorization: Bearer $KEY"
        curl -si --http1.1 https://api.test/ -u "me:$KEY"
        """, *brokered(user, serve(respond=echo)), env=ENV).stdout
    placeholder = output.split()[0]
    for sent in (f"Bearer {placeholder}", basic(f"me:{placeholder}")):
        assert f"<{sent}|{placeholder}>" in output and f"een: {sent}\n" in output
    assert "7c1e" not in output


def test_a_value_that_was_sent_earlier_is_scrubbed_from_a_later_reply(user, serve):
    server = serve(respond=lambda handler, _: handler.reply(json.dumps(
        [server.requests[0].path, server.requests[0].headers["Authorization"]]
    ).replace("/", "\\/")))
    output = user.sh('curl -so /dev/null "https://api.test/?code=$KEY" -u "abcd:$KEY"\n'
                     "curl -s https://api.test/", *brokered(user, server, secret='query = "code"'),
                     env=ENV).stdout
    path, login = json.loads(output)
    assert "7c1e" not in path and b"7c1e" not in base64.b64decode(login.split()[1])
    assert "7c1e" in server.requests[0].path


@pytest.mark.parametrize("coding, body, status", [
    ("compress", b"opaque", 22), ("gzip, br", b"opaque", 22), ("gzip", b"damaged", 92),
    ("gzip", gzip.compress(b"cut short", mtime=0)[:-6], 92)])
def test_a_reply_that_cannot_be_decoded_is_refused(user, serve, coding, body, status):
    server = serve(respond=lambda handler, _: handler.reply(
        body, headers={"Content-Encoding": coding}))
    script = 'curl -sf https://api.test/ -H "x-api-key: ${KEY:-}" -o /dev/null'
    user.sh(script, *brokered(user, server), env=ENV, status=status)
    assert "cannot be checked for secrets" in user.journal("net.response")[0]["error"]
    user.sh(script, *user.policy(routes_to(server)), "--allow", "api.test")


@pytest.mark.parametrize("path", ["/oauth/token", "/v1/orgs/acme/API_keys/", "/x/../oauth2/token"])
def test_a_brokered_secret_mints_no_credential_unless_that_is_granted(user, serve, path):
    server = serve()
    script = f"""for key in "$KEY" ""; do
        curl -so /dev/null -w '%{{http_code}} ' --path-as-is -d x -H "x-api-key: $key" \\
          https://api.test{path}; done"""
    assert user.sh(script, *brokered(user, server), env=ENV).stdout == "403 200 "
    assert "of its own" in refusals(user)[0]
    granted = brokered(user, server, rule='methods = "POST"\nnew_credentials = "allow"')
    assert user.sh(script, *granted, env=ENV).stdout == "200 200 "


def test_git_and_gh_work_with_only_the_placeholder_and_the_profile_only_reads(user, serve):
    forge = GitHost(user, token=KEY)
    forge.create("acme/site.git")
    api = serve("api.github.com", lambda handler, _: handler.reply(
        '{"login": "tester", "data": {"viewer": "read"}}',
        headers={"Content-Type": "application/json"}))
    flags = [*user.policy(routes_to(serve("github.com", forge), api)), "--profile", "github"]
    result = user.sh("""
        git clone -q https://github.com/acme/site.git one
        git clone -q git@github.com:acme/site.git two
        git clone -q ssh://git@github.com/acme/site.git three
        cat {one,two,three}/README
        gh api user --jq .login; gh api graphql -f query='{ viewer }' --jq .data.viewer
        exec >&2
        if gh api graphql -f query='mutation { deleteRef }' || gh api -X POST user/keys
        then exit 9; fi
        cd one; git commit -q --allow-empty -m more; ! git push
        """, *flags, "--rm", env={"GITHUB_TOKEN": KEY})
    assert result.stdout.split() == 3 * ["served"] + ["tester", "read"]
    assert [request.headers["Authorization"] for request in api.requests] == 2 * [f"token {KEY}"]
    assert "mutation (deleteRef) is irreversible" in refusals(user)[0] and len(refusals(user)) == 3
    user.sh("git clone -q git@github.com:acme/site.git", *flags, status=128)


FETCHING = {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}


@pytest.mark.parametrize("arguments", ["--data-binary @call", "--http1.1 -X POST -T - < call",
                                       "-H 'Content-Encoding: gzip' --data-binary @call.gz"])
def test_a_model_is_not_made_to_fetch_unless_that_is_granted(user, serve, arguments):
    server = serve("api.anthropic.com")
    flags = [*user.policy(routes_to(server)), "--profile", "anthropic"]

    def call(body, *more):
        user.write("call", json.dumps(body | {"padding": "x" * 300_000}))
        return user.sh(f"gzip -k call; curl -s https://api.anthropic.com/v1/messages {arguments} "
                       "-H Content-Type:application/json",
                       *flags, *more, "--rm", env={"ANTHROPIC_API_KEY": KEY}).stdout

    assert "by the tool web_fetch_20250910" in call(FETCHING) and not server.requests
    assert call({"tools": [{"name": "web_fetch"}]}) == "hello\n"
    assert server.requests[0].body.startswith((b"\x1f\x8b", user.read("call").encode()))
    grant = user.policy('[[network.rule]]\nhost = "api.anthropic.com"\nprovider_fetch = "allow"')
    assert call(FETCHING, *grant) == "hello\n"


def test_a_model_call_that_cannot_be_checked_is_refused(user, serve):
    server = serve("api.openai.com")
    result = user.sh("""
        call() { curl -so /dev/null -w '%{http_code} ' https://api.openai.com/v1/responses "$@"; }
        json=Content-Type:application/json
        call --json "{'tools': []}"; call -d {} -H "$json;charset=utf-7"
        call -d {} -H $json+protobuf
        head -c 70000000 /dev/zero > /tmp/large; call -X POST -T /tmp/large || true
        call --http1.1 -H 'Connection: Upgrade' -H 'Upgrade: websocket'; call --json {}
        """, *user.policy(routes_to(server)), "--allow", "api.openai.com")
    assert result.stdout.split() == ["403", "403", "403", "413", "403", "200"]
