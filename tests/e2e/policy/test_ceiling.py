"""The administrator's /etc/redoubt/policy.toml."""

import json
from pathlib import Path

from harness.asking import approval_command, next_question, queued
from harness.servers import routes_to

CEILING = "/etc/redoubt/policy.toml"
API = '[[network.rule]]\nhost = "api.test"\n'


def explain(user, request, *flags):
    result = user.redoubt("explain", "--json", *flags, *request.split(), status=None)
    return json.loads(result.stdout)


def test_a_request_needs_both_the_ceiling_and_a_grant(user, ceiling):
    wide = ["--allow-irreversible", "api.test", "--allow", "other.test"]
    assert explain(user, "GET other.test", *wide)["verdict"] == "allow"
    ceiling(API + 'paths = "/v1/**"\nirreversible = "ask"')
    assert explain(user, "GET api.test/v1/a", *wide)["verdict"] == "allow"
    assert explain(user, "GET api.test/v1/a")["verdict"] == "ask"
    for request, verdict in [("GET other.test", "deny"), ("GET unlisted.test", "deny"),
                             ("GET api.test/v2", "deny"), ("DELETE api.test/v1/a", "ask")]:
        found = explain(user, request, *wide)
        assert found["verdict"] == verdict and "remedy" not in found
        assert CEILING in found["reason"] and found["origin"].startswith(CEILING)


def test_a_route_or_a_tunnel_must_be_the_ceilings_too(user, ceiling, serve):
    server = serve()
    inspected = user.policy(routes_to(server) + API)
    tunnelled = user.policy(routes_to(server) + API + "inspect = false")

    def reaches(flags):
        return "hello" in user.sh("curl -sk https://api.test/ || true", *flags).stdout

    ceiling(API)
    assert not reaches(inspected) and "the route" in user.journal("net.request")[0]["reason"]
    ceiling(routes_to(server) + API)
    assert reaches(inspected) and not reaches(tunnelled)
    ceiling(routes_to(server) + API + "inspect = false")
    assert reaches(inspected) and reaches(tunnelled)


def test_paths_limits_and_the_back_end_are_capped(user, ceiling):
    user.write(user.home / "data/file", "data\n")
    user.write(user.home / "private/file")
    (user.home / "data/link").symlink_to(user.home / "private")
    user.write("customers.csv")
    ceiling('filesystem.read = "~/data"\nlimits.pids = 100\nworkspace.hide = "*.csv"')
    result = user.sh("cat ~/data/file; ls", "--read", user.home / "data", "--pids", "500")
    assert result.stdout == "data\n" and "lowers the limit on processes" in result.stderr
    assert user.journal("sandbox.start")[0]["limits"]["pids"]["value"] == 100
    for flags in (["--read", user.home / "private"], ["--read", user.home / "data/link"],
                  user.policy('workspace.show = "*.csv"'),
                  user.policy("network.proxy_resolves = true")):
        assert CEILING in user.sh("true", *flags, status=125).stderr
    ceiling('isolation.backends = "microvm"')
    assert "--backend microvm" in user.sh("true", status=125).stderr


def test_the_ceiling_says_what_may_be_approved_and_by_whom(user, ceiling, serve):
    server = serve()
    open_to_asking = routes_to(server) + 'unlisted = "ask"\n'
    ceiling(open_to_asking + '[approvals]\nmax_scope = "once"')
    run = queued(user, [server], "call https://api.test/", "--allow", "api.test")
    question = next_question(user)
    assert CEILING in user.redoubt("approve", question["id"], "--run", status=1).stderr
    user.redoubt("approve", question["id"])
    assert run.communicate()[0] == "hello 200\n"

    ceiling(open_to_asking + '[approvals]\nmax_scope = "none"')
    assert explain(user, "GET api.test")["verdict"] == "deny"

    ceiling(open_to_asking + approval_command(user, "until [ -e ~/go ]; do sleep .1; done; exit 1"))
    run = queued(user, [server], "call https://api.test/", policy='[approvals]\ncommand = "true"')
    assert CEILING in user.redoubt("approve", next_question(user)["id"], status=1).stderr
    user.write(user.home / "go")
    assert run.communicate()[0].endswith(" 403\n") and len(server.requests) == 1


def test_a_ceiling_that_cannot_be_read_stops_every_run(user, ceiling):
    ceiling('[[secret]]\nenv = "KEY"\nhosts = "api.test"')
    assert "a ceiling grants nothing" in user.sh("true", status=125).stderr
    ceiling("")
    user.sh("true")
    Path(CEILING).chmod(0o600)
    assert CEILING in user.sh("true", status=125).stderr
    Path(CEILING).unlink()
    Path(CEILING).symlink_to("absent")
    user.sh("true", status=125)
