"""The allowlist, brokered secrets and approvals, with their records."""

import hashlib
import os

from harness.asking import next_question, queued
from harness.live import Box
from harness.servers import routes_to

KEY = "ghp_MadeUp7c1e9b4a2f6d8053MadeUpKey01"


def echo(handler, request):
    handler.reply(request.body or "hello\n")


def test_only_what_is_allowed_gets_out_and_the_key_is_put_in_on_the_way(user, backend, serve):
    api, other = serve("api.test", echo), serve("other.test")
    local = serve("localhost", tls=False)
    content = os.urandom(3_000_000)
    user.write("upload", content)
    policy = user.policy(routes_to(api, other, local) + """
        [[network.rule]]
        host = "api.test"
        methods = ["GET", "POST"]
        [[network.rule]]
        host = "localhost"
        """)
    lines = user.sh("""
        code() { curl -s -o /dev/null -w '%{http_code}\n' "$@" || true; }
        (: <> /dev/tcp/127.64.0.99/25) || true
        echo $KEY
        code -H "Authorization: Bearer $KEY" https://api.test/allowed
        code -X DELETE https://api.test/method
        code https://other.test/host
        code http://localhost/routed
        curl -sSf --data-binary @upload https://api.test/echo | sha256sum
        """, *backend, *policy, "--secret", "KEY=api.test", env={"KEY": KEY}).stdout.splitlines()

    placeholder, allowed, method, host, routed, checksum = lines
    assert placeholder != KEY and len(placeholder) == len(KEY)
    assert (allowed, method, routed) == ("200", "403", "200") and host != "200"
    assert checksum.split()[0] == hashlib.sha256(content).hexdigest()
    assert [request.path for request in api.requests] == ["/allowed", "/echo"]
    assert api.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert other.requests == []

    records = user.journal()
    requests = {record["path"]: record for record in records if record["type"] == "net.request"}
    assert (requests["/allowed"]["verdict"], requests["/allowed"]["secrets"]) == ("allow", ["KEY"])
    assert requests["/method"]["verdict"] == "deny"
    assert any(record.get("host") == "other.test" and record["verdict"] == "deny"
               for record in records)
    assert any("127.64.0.99" in record.get("reason", "") for record in records)
    assert KEY not in str(records)


def test_an_irreversible_request_waits_for_its_answer(user, backend, serve):
    server = serve()
    run = queued(user, [server], "call -X DELETE https://api.test/first; "
                 "call -X DELETE https://api.test/second", *backend, "--allow", "api.test")
    first = next_question(user)
    assert first["summary"] == "DELETE api.test/first" and server.requests == []
    user.redoubt("approve", first["id"])
    assert run.stdout.readline() == "hello 200\n"
    user.redoubt("deny", next_question(user)["id"])
    assert run.stdout.read().endswith("403\n") and run.wait(60) == 0
    assert [request.path for request in server.requests] == ["/first"]
    assert [record["verdict"] for record in user.journal("approval")] == ["allow", "deny"]


def test_a_run_takes_commands_new_rules_and_ports(user, backend, serve):
    run = user.start("echo ready; read -r; exit 5", *backend, "--name", "box",
                     *user.policy(routes_to(serve())))
    box = Box(user, "box")
    user.redoubt("update", "--allow", "api.test", "--publish", "8080:3000")
    box.start("curl -so /tmp/index.html https://api.test/; "
              "busybox httpd -p 3000 -h /tmp; echo ready").wait(60)
    assert user.host("curl", "-sS", "http://127.0.0.1:8080/").stdout == "hello\n"
    user.redoubt("update", "--revoke", "api.test", "--unpublish", "8080")
    user.host("curl", "-s", "http://127.0.0.1:8080/", status=7)
    assert "not on the allowlist" in box.sh("curl -s https://api.test/").stdout
    run.communicate("\n", 120)
    assert run.returncode == 5


def test_dns_and_limits_are_those_of_an_ordinary_machine(user, backend, serve):
    policy = user.policy(routes_to(serve()) + 'address_pool = "10.213.0.0/24"')
    result = user.sh("""
        ask() { dig +short +tries=1 +time=60 "$@"; }
        ask +tcp @127.0.0.53 api.test; ask @::1 -x 10.213.0.2; ask @127.0.0.1 api.test TXT
        curl -sS https://api.test/
        ping -c 1 localhost | grep -c '1 received'
        echo $(( $(getconf _PHYS_PAGES) * $(getconf PAGESIZE) >> 20 ))
        until free -m | awk '/^Mem:/ { exit !($2 == 400 && $3 >= 20) }'; do
            head -c 20M /dev/zero > /tmp/taken
        done""", *backend, *policy, "--allow", "api.test", "--memory", "400MiB")
    assert result.stdout.split() == ["10.213.0.2", "api.test.", "hello", "1", "400"]
    assert "got no records: TXT api.test" in result.stderr and "0 refused" in result.stderr
