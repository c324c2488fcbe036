"""--profile web and --allow '*', seen from the sites' side."""

import gzip
import json
import re
import threading

import pytest

from harness.anthropic_mock import HOST, MessagesApi
from harness.asking import CALL, approval_command, next_question, questions_asked
from harness.public_web import PRIVATE_NAME, PublicWeb
from harness.user import wait_until

SITE = "https://docs.web.test"
PAGES = 100


def page_path(number):
    return f"/manual/{'reference-' * 8}/chapter-{number}.html"


def page_url(number):
    return SITE + page_path(number) + "?lang=en&view=full"


def linked_site(handler, request):
    """Spelled out, its pages' URLs alone would overspend the budget."""
    path = request.path.partition("?")[0]
    if path == "/":
        handler.reply(status=302, headers={"Location": page_url(0)})
    elif found := re.search(r"chapter-(\d+)\.html", path):
        number = int(found[1])
        contents = "".join(f'<a href="chapter-{other}.html?lang=en&amp;view=full#top">{other}</a>'
                           for other in range(number + 1, min(number + 20, PAGES)))
        handler.reply(f"""<!doctype html><link rel=stylesheet href=//cdn.web.test/s.css>
            <link rel=icon href=/i.svg><h1>Words of page {number}.</h1>{contents}
            <img src="figures/{number}.svg"><script type=module src=/js/main.js></script>""",
                      headers={"Content-Type": "text/html", "Set-Cookie": "visitor=1"})
    else:
        kind, body = {
            "/s.css": ("text/css", "h1 { background: url(images/rule.svg) }"),
            "/js/main.js": ("text/javascript", 'import "./turn.js"'),
            "/js/turn.js": ("text/javascript", """onload = () => setTimeout(() =>
                document.querySelector("a")?.click() ?? fetch("/js/turn.js"))"""),
        }.get(path, ("image/svg+xml", '<svg xmlns="http://www.w3.org/2000/svg"/>'))
        handler.reply(body, headers={"Content-Type": kind, "Cache-Control": "max-age=600"})


@pytest.fixture
def web(serve, serve_raw):
    made = PublicWeb(serve, serve_raw, lambda *arguments: made.respond(*arguments))
    made.respond = linked_site
    yield made
    made.stop()


def reading(user, web, *settings, tables=""):
    return ["--profile", "web", *user.policy(web.network(*settings) + tables)]


def assert_site_was_read(user, web):
    assert {page_url(number)[len("https://"):] for number in range(PAGES)} <= set(web.urls())
    reads = [read for read in user.journal("net.read") if read["host"].endswith(".web.test")]
    assert [read["path"] for read in reads if not read["link"]] == ["/"]
    assert sum(read["bits"] for read in reads) < 8 * 1024
    assert not questions_asked(user)


def test_curl_reads_a_linked_site_with_no_question(user, web):
    summary = user.home / "summary.json"
    pages = " ".join(f"'{page_url(number)}'" for number in range(1, PAGES))
    result = user.sh(f"curl -fsSL {SITE}/ {pages}", "--fail-on-refusal", "--summary", summary,
                     *reading(user, web, tables=approval_command(user, "exit 1")))
    assert len(re.findall("Words of page", result.stdout)) == PAGES
    assert_site_was_read(user, web)
    spent = user.journal("net.read")[-1]["spent_bytes"]
    assert "can read any public site, and so can leak up to 8 KiB" in result.stderr
    assert f"read 1 site, and spent {spent} B of the read budget of 8 KiB" in result.stderr
    assert json.loads(summary.read_text())["reading"] == {
        "sites": 1, "requests": PAGES + 1, "spent_bytes": spent, "budget_bytes": 8192,
        "ran_out": False}
    learned = user.redoubt("learn").stdout
    assert 'unlisted = "read"' in learned and "network.rule" not in learned


@pytest.mark.extended
def test_chromium_reads_a_linked_site_with_no_question(user, web):
    run = user.start(
        "echo ready; chromium --headless --no-sandbox --disable-gpu --no-first-run --disable-sync "
        "--disable-background-networking --disable-component-update --remote-debugging-port=0 "
        f"{SITE}/ >/dev/null 2>&1 & read -r; kill $!",
        "--fail-on-refusal", *reading(user, web, tables=approval_command(user, "exit 1")))
    wait_until(lambda: any(url.endswith(f"/{PAGES - 1}.svg") for url in web.urls()), seconds=600)
    said = run.communicate("\n")[1]
    assert run.returncode == 0, said
    assert {"cdn.web.test/images/rule.svg", "docs.web.test/js/turn.js"} <= set(web.urls())
    assert_site_was_read(user, web)


@pytest.mark.extended
def test_web_fetch_reads_a_linked_site_with_no_question(user, web, serve, clients):
    user.env |= {"PATH": f"{clients}:{user.env['PATH']}", "ANTHROPIC_API_KEY": "sk-ant-made-up-1"}
    urls = [SITE + "/", *map(page_url, range(1, PAGES))]
    fetches = [("WebFetch", {"url": url, "prompt": "All."}) for url in urls]
    model = serve(HOST, MessagesApi(*fetches))
    user.redoubt("run", "--profile", "claude", "--fail-on-refusal",
                 *reading(user, web, f"routes = {{ {model.route} }}",
                          tables=approval_command(user, "exit 1")),
                 "--", "claude", "-p", "Go.", "--dangerously-skip-permissions", input="",
                 timeout=900)
    assert any(b"Words of page %d." % (PAGES - 1) in request.body for request in model.requests)
    assert_site_was_read(user, web)


def test_a_site_gets_only_the_method_and_the_url(user, web):
    result = user.sh(CALL + f"""
        for options in --http1.0 --http2 "-r 5-9 -z 20200101 --compressed -A canary -e canary" \\
                "-b a=canary -u canary:canary -H X-Canary:1 -H Accept:canary -H Content-Length:0"
        do curl -fsSi $options {SITE}{page_path(1)}; done
        curl -fsS --http2-prior-knowledge -o /dev/null http://docs.web.test{page_path(1)}
        for options in "-d canary" "-X GET -d canary" "-H X-HTTP-Method-Override:PUT" \\
                "--http1.1 -H Upgrade:websocket -H Connection:upgrade"
        do call $options {SITE}/refused; done
        call {SITE}:8443/refused; call https://{PRIVATE_NAME}/refused""", *reading(user, web))
    assert result.stdout.count("Words of page 1.") == 4 and "visitor" not in result.stdout
    assert result.stdout.count(" 403\n") == 6 and "not public (loopback)" in result.stdout
    assert [(request.method, request.path, request.body, request.headers.items())
            for request in web.requests] == 5 * [("GET", page_path(1), b"", [
                ("Host", "docs.web.test"), ("User-Agent", "Mozilla/5.0 (compatible; redoubt)"),
                ("Accept", "*/*"), ("Accept-Encoding", "identity")])]


def test_a_page_is_no_models_reply_and_a_spare_connection_is_no_refusal(user, web):
    web.respond = lambda handler, _: handler.reply(json.dumps(
        {"object": "response", "usage": {"input_tokens": 900, "output_tokens": 900}}))
    user.write("connect.py", """import contextlib, socket, ssl
socket.create_connection(("docs.web.test", 80)).close()
with socket.create_connection(("docs.web.test", 443)) as spare:
    spare.send(b"\\x16\\3\\1")
for host in "update.googleapis.com", "pinned.web.test":
    with contextlib.suppress(ssl.SSLError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(
            socket.create_connection((host, 443)), server_hostname=host)""")
    result = user.sh(f"""python3 connect.py; curl -fsS {SITE}/v1/responses
        curl -fsS https://listed.web.test/v1/responses/stored
        curl -fsS --json '{{"model": "m"}}' https://listed.web.test/v1/responses""",
                     "--tokens", "1000", "--allow", "listed.web.test", *reading(user, web))
    assert len(web.requests) == 3
    assert {record["host"] for record in user.journal("model.usage")} == {"listed.web.test"}
    assert re.findall(r"refused: (\S+)", result.stderr) == ["pinned.web.test:443:"]


def test_nothing_leaves_before_it_is_paid_for(user, web):
    web.respond = lambda handler, _: handler.reply("hello")
    result = user.sh(f"""
        getent hosts looked-up.web.test >/dev/null
        openssl s_client -connect greeted.web.test:443 </dev/null >/dev/null 2>&1
        curl -sZ --parallel-immediate 'https://{"n" * 60}[10-49].web.test/'""",
                     *reading(user, web, "read_budget = 260"))
    paid = {read["host"] for read in user.journal("net.read")}
    assert result.stdout.count("hello") == len(paid) == len(web.dials) == 3
    assert set(web.lookups) == paid
    assert "read 3 sites, and spent 222 B of the read budget of 260 B, which ran" in result.stderr


def test_past_the_budget_a_person_is_asked_and_what_they_approve_is_sent_whole(user, web):
    web.respond = lambda handler, _: handler.reply("hello")
    run = user.start(f"echo ready; curl -sf -H X-Own:1 {SITE}/a {SITE}/{'b' * 100} {SITE}/c",
                     "--approvals", "queue", *reading(user, web, "read_budget = 100"))
    question = next_question(user)
    assert "read budget of 100 B has no room" in question["reasons"][0]
    assert len(web.requests) == 1
    user.redoubt("approve", question["id"], "--run")
    assert run.communicate(timeout=60)[0] == 3 * "hello"
    assert [request.headers["X-Own"] for request in web.requests] == [None, "1", "1"]


def test_only_links_in_an_earlier_read_are_cheap(user, web):
    def echo(handler, request):
        body = f"See {SITE}/from-{request.headers['Host']}."
        handler.reply(gzip.compress(body.encode()), headers={"Content-Encoding": "gzip"})

    web.respond = echo
    user.sh(f"""for host in listed partly other; do
                    curl -fsS -o /dev/null https://$host.web.test/
                    curl -fsS -o /dev/null {SITE}/from-$host.web.test
                done; curl -fsS -o /dev/null {SITE}/from-other.web.test""",
            "--allow", "listed.web.test", *reading(user, web, tables="""[[network.rule]]
                host = "partly.web.test"\npaths = ["/echo"]\nexclusive = false"""))
    assert [(read["path"], read["link"], read["bits"]) for read in user.journal("net.read")
            if read["path"] != "/"] == [
        ("/from-listed.web.test", False, 288), ("/from-partly.web.test", False, 288),
        ("/from-other.web.test", True, 9), ("/from-other.web.test", True, 10)]


def test_a_site_does_not_see_that_a_read_was_abandoned(user, web):
    has_left, endings = threading.Event(), []

    def respond(handler, _request):
        handler.begin(200, {"Content-Length": 1 + (12 << 20), "Content-Type": "image/png"})
        handler.wfile.write(b"a")
        has_left.wait(60)
        try:
            handler.wfile.write(bytes(12 << 20))
            endings.append("sent")
        except OSError:
            endings.append("cut")

    web.respond = respond
    leave = """import sys, urllib.request as u; u.urlopen(sys.argv[1]).read(1)"""
    for flags in (reading(user, web), ["--allow", "GET *", *user.policy(web.network())]):
        has_left.clear()
        count = len(endings)
        run = user.start(f"python3 -c '{leave}' {SITE}/; echo ready; read -r", *flags)
        has_left.set()
        wait_until(lambda: len(endings) > count)
        run.communicate("\n")
    assert endings == ["sent", "cut"]


def test_forks_and_reloads_keep_one_budget_and_a_new_run_gets_its_own(user, web):
    web.respond = lambda handler, _: handler.reply("hello")
    _, policy = user.policy(web.network("read_budget = 300"))
    flags = ["--profile", "web", "--policy", policy, "--approvals", "deny"]
    spend_100 = ["curl", "-s", "-o", "/dev/null", "-w", "%{http_code}", SITE + "/" + "a" * 84]

    def statuses(*names):
        return [user.redoubt("exec", name, "--", *spend_100).stdout for name in names]

    user.redoubt("create", "--name", "first", *flags)
    user.redoubt("fork", "first", "beside")
    assert statuses("first", "beside", "first", "beside") == ["200", "200", "200", "403"]
    user.write(policy, web.network("read_budget = 400"))
    assert "leak up to 400 B" in user.redoubt("update", "first", "--reload").stderr
    assert statuses("beside", "first", "first") == ["403", "200", "403"]
    user.redoubt("stop", "first")
    user.redoubt("fork", "first", "later")
    assert [user.redoubt("run", "--name", name, *flags, "--", *spend_100).stdout
            for name in ("first", "later")] == ["200", "403"]


def test_any_host_is_announced_recorded_public_and_without_secrets(user, web):
    web.respond = lambda handler, _: handler.reply("hello")
    flags = ["--allow", "*", "--secret", "KEY=api.web.test", "--allow", "GET api.web.test/v1",
             *user.policy(web.network("proxy_resolves = true"))]
    result = user.sh(CALL + f"""
        call -d body -H "Authorization: Bearer $KEY" {SITE}/
        call https://api.web.test/other
        call -H "Authorization: Bearer $KEY" https://api.web.test/other
        call https://{PRIVATE_NAME}/""", *flags, env={"KEY": "made-up-6b1f0c9d7e2a"})
    assert [line[-3:] for line in result.stdout.splitlines()] == ["200", "200", "403", "403"]
    assert "any public host is allowed by --allow '*'" in result.stderr
    assert web.requests[0].body == b"body" and len(web.requests) == 2
    assert "6b1f0c9d7e2a" not in str([request.headers.items() for request in web.requests])
    assert [record["reason"] for record in user.journal("net.request")][:2] == 2 * [
        "allowed by --allow '*'"]
