"""Policy files, trust in a project's own, `explain` and `profiles`."""

import json

ALLOW = '[[network.rule]]\nhost = "api.test"\n'


def explain(user, request, *flags):
    result = user.redoubt("explain", *flags, *request.split(), "--json", status=None)
    verdict = json.loads(result.stdout)["verdict"]
    assert result.returncode == (verdict != "allow")
    return verdict


def test_explain_gives_the_verdict_of_a_run(user):
    flags = ["--allow", "get,post api.test/v1/**"]
    assert explain(user, "GET https://api.test/v1/a?b", *flags) == "allow"
    assert explain(user, "PUT https://api.test/v1/a", *flags) == "deny"
    assert explain(user, "GET https://other.test/", *flags) == "ask"
    for address in ("169.254.169.254", "10.0.0.1", "::ffff:192.168.0.1"):
        assert explain(user, "GET https://api.test/v1", *flags, "--address", address) == "deny"
    assert explain(user, "GET http://169.254.169.254/", *flags) == "deny"
    assert "a method and a URL" in user.redoubt("explain", "api.test", status=2).stderr


def test_a_bad_policy_names_its_line_and_the_fix_and_runs_nothing(user):
    flags = user.policy("[network]\nrouts = {}")
    result = user.sh("echo ran", *flags, status=125)
    assert f"{flags[1]}:2: " in result.stderr and "did you mean 'routes'?" in result.stderr
    assert not result.stdout
    user.redoubt("explain", *flags, "GET", "api.test", status=2)


def test_a_projects_policy_grants_nothing_until_it_is_trusted_and_unchanged(user):
    user.write("issue", "#!/bin/sh\ntouch ~/ran; echo made-up-key", 0o755)
    user.write("redoubt.toml", ALLOW + '[[network.rule]]\nhost = "no.test"\naction = "deny"\n'
               '[[secret]]\nenv = "KEY"\nhosts = "api.test"\nfrom.command = ["./issue"]')
    assert "redoubt trust" in user.sh("true").stderr and not (user.home / "ran").exists()
    assert explain(user, "GET api.test") == "ask"
    assert explain(user, "GET no.test", "--allow", "no.test") == "deny"

    assert "ON THE HOST" in user.redoubt("trust", status=1).stderr
    assert explain(user, "GET api.test") == "ask"
    user.redoubt("trust", "--yes")
    user.sh("true")
    assert explain(user, "GET api.test") == "allow" and (user.home / "ran").exists()

    user.write("issue", "#!/bin/sh\necho another-key", 0o755)
    assert explain(user, "GET api.test") == "ask"


def test_the_users_own_policy_adds_to_every_run_and_its_denials_win(user):
    user.write(user.home / ".config/redoubt/policy.toml",
               'profiles = "npm"\n' + ALLOW + 'action = "deny"')
    assert explain(user, "GET registry.npmjs.org/a") == "allow"
    assert explain(user, "GET api.test", "--allow", "api.test") == "deny"


def test_each_profile_is_listed_and_prints_as_a_policy_file(user):
    names = [line.split()[0] for line in user.redoubt("profiles").stdout.splitlines()]
    assert set(names) == {"claude", "codex", "gemini", "openai", "anthropic", "github", "npm",
                          "pypi", "cargo", "go", "maven", "ollama", "opencode", "copilot", "web"}
    for name in names:
        assert explain(user, "GET other.test",
                       *user.policy(user.redoubt("profiles", name).stdout)) == (
            "allow" if name == "web" else "ask")
