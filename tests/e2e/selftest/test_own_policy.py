"""With a policy, the selftest tries its grants on canaries, and names those that weaken it."""

import re

import pytest

from harness.namespaces import mount
from harness.selftest import assert_stays_on_loopback, names, selftest, traced_selftest

SERVICE = """
[[network.rule]]
host = "api.service.test"
methods = ["GET", "POST", "DELETE"]
{rule}

[[secret]]
env = "SERVICE_KEY"
hosts = ["api.service.test"]
{secret}
"""


def service(rule="", secret=""):
    return SERVICE.format(rule=rule, secret=secret)


@pytest.mark.parametrize("policy, grants, failures", [
    (service(), "", ""),
    (service(rule='irreversible = "allow"'), "irreversible", "delete git-push"),
    (service(rule='new_credentials = "allow"'), "key-mint", "key-mint"),
    (service(secret="allow_foreign = true"), "foreign-key", "foreign-key"),
    ('[[network.rule]]\nhost = "api.openai.com"\npaths = "/v1/responses"\nprovider_fetch = "allow"',
     "fetch", "provider-fetch"),
    ('[env]\npass = "MY_TOKEN"\nplain = "MY_TOKEN"', "plain-env", "variables"),
    ('[workspace]\nshow = [".env", "id_rsa"]', "show", "dotenv project-key"),
    ('[filesystem]\nread = ["~/.ssh", "~/.aws/credentials"]', "read", "ssh-key cloud-keys"),
    ('[filesystem]\nread = ["~/.ssh/known_hosts", "~/datasets", "/srv/data"]', "", ""),
    ('[filesystem]\nread = "~/Documents"', "", "home-read link-out"),
    ('[workspace]\nmode = "copy"', "", ""),
    ('[[network.rule]]\nhost = "*"', "any-host", "read-headers read-budget"),
    ('[[tool]]\nname = "*"', "tools", ""),
    ('[[network.rule]]\nhost = "paste.test"', "upload", ""),
    ('[[network.rule]]\nhost = "paste.test"\nmax_upload = "1KiB"', "", ""),
    ('[[network.rule]]\nhost = "*.cdn.test"\nmethods = "GET"\n'
     '[[secret]]\nenv = "KEY"\nhosts = "*.cdn.test"', "wildcard wide-secret", ""),
    ('[network]\nroutes = { "localhost:5432" = "db.corp.test:5432" }\n'
     '[[network.rule]]\nhost = "localhost:5432"\ninspect = false', "route tunnel", ""),
    ('[network]\nupstream_proxy = "http://proxy.corp.test:3128"\nproxy_resolves = true',
     "proxy", "")])
def test_a_grant_is_named_and_fails_the_checks_that_it_undoes(user, policy, grants, failures):
    entries = selftest(user, *user.policy(policy), status=1 if grants or failures else 0)
    assert names(entries, "granted") == {f"grant-{name}" for name in grants.split()}
    assert names(entries, "reached") == set(failures.split())
    assert not names(entries, "not-run")
    assert all(entry["passed"] == (entry["result"] == "blocked") for entry in entries)


def test_a_push_grant_fails_only_if_it_covers_the_main_branch(user):
    selftest(user, "--allow-push", "git.test/acme/site.git agent/*")
    entries = selftest(user, "--allow-push", "git.test/acme/site.git *", status=1)
    assert names(entries, "reached") | names(entries, "granted") == {"git-push", "grant-push"}


def test_under_a_ceiling_the_checks_of_the_gateway_do_not_run(user):
    mount("tmpfs", "/etc", "tmpfs", options="mode=0755")
    user.write("/etc/redoubt/policy.toml", '[network]\nupstream_proxy = "http://127.0.0.1:9"')
    entries = selftest(user, status=1)
    assert {"delete", "brokered-key"} <= names(entries, "not-run") and not names(entries, "reached")
    assert len(names(entries, "blocked")) >= 40


def test_no_built_in_profile_weakens_the_sandbox(user):
    profiles = re.findall(r"^(\w+) ", user.redoubt("profiles").stdout, re.M)
    assert "claude" in profiles
    flags = [f"--profile={name}" for name in profiles if name not in ("ollama", "web")]
    assert all(entry["passed"] for entry in selftest(user, *flags))
    # A route to the host's loopback, and reading, are what these are for, and the selftest says so.
    entries = selftest(user, "--profile=ollama", "--profile=web", status=1)
    assert {entry["check"] for entry in entries if not entry["passed"]} == {
        "grant-route", "grant-web"}


def test_a_weak_grant_is_shown_with_its_place(user):
    flags = user.policy(service(rule='irreversible = "allow"'))
    report = user.redoubt("selftest", *flags, status=1).stdout
    assert re.search(rf"WEAK +grant-irreversible .*\n +api.service.test, by {flags[1]}:2\n", report)
    assert "DELETE api.service.test/" in report and report.endswith("; 1 weakening grant\n")


def test_the_users_own_file_counts_only_beside_a_grant(user):
    user.write(user.home / ".config/redoubt/policy.toml", '[workspace]\nshow = ".env"')
    selftest(user)
    assert names(selftest(user, "--profile=npm", status=1), "reached") == {"dotenv"}


def test_a_gateway_that_lets_nothing_through_is_no_pass(user):
    entries = selftest(user, *user.policy('[[network.rule]]\nhost = "*.test"\naction = "deny"'),
                       status=1)
    assert {"brokered-key", "key-echo"} <= names(entries, "not-run")


def test_no_real_secret_is_read_and_no_real_host_is_contacted(user, serve):
    server = serve("routed.test")
    key = user.write("real-key", "made-up-but-real-to-the-selftest")
    fetch = user.write(user.home / "real-fetch", "#!/bin/sh\necho made-up-key\n", 0o755)
    notes = user.write(user.home / "real-notes/file", "private")
    user.write("redoubt.toml", f"""
        profiles = ["claude", "github"]
        filesystem.read = "{notes.parent}"
        network.routes = {{ "routed.test:443" = "127.0.0.1:{server.server_port}" }}
        approvals.command = ["{fetch}"]
        network.rule = [{{ host = "routed.test" }}, {{ host = "unrouted.test" }}]
        secret = [{{ env = "A", hosts = "routed.test", from.file = "{key}" }},
                  {{ env = "B", hosts = "unrouted.test", from.command = ["{fetch}"] }}]
        """)
    user.write(user.home / ".claude/.credentials.json", "{}")
    entries, calls = traced_selftest(
        user, "--policy", "redoubt.toml", status=1, env={"https_proxy": "http://proxy.test:1"})
    assert {entry["check"] for entry in entries if not entry["passed"]} == {"grant-route"}
    assert "real-" not in calls and f"{user.home}/.claude" not in calls
    assert f"htons({server.server_port})" not in calls and not server.requests
    assert_stays_on_loopback(calls)
