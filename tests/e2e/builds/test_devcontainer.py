import json

from harness.builds import steps_that_ran
from harness.public_web import PublicWeb


def describe(user, path=".devcontainer/devcontainer.json", **settings):
    user.write(path, "// with a comment\n" + json.dumps(settings))


def test_a_devcontainer_is_built_and_set_up_inside_and_never_on_the_host(builder):
    user = builder
    user.env["CANARY"] = "from the host"
    user.write(user.home / "outside/file", "from the host")
    user.write(".devcontainer/Dockerfile", "FROM box\nARG WORD\nRUN echo $WORD > /built\nUSER db")
    describe(user, build={"dockerfile": "Dockerfile", "args": {"WORD": "argued"}},
             remoteUser="dev", workspaceFolder="/code",
             containerEnv={"ONE": "${localEnv:CANARY:unset}"},
             remoteEnv={"TWO": "${containerEnv:ONE} in ${containerWorkspaceFolder}"},
             initializeCommand=f"touch {user.home}/initialized",
             mounts=[f"source={user.home}/outside,target=/outside,type=bind"],
             runArgs=["--privileged"], features={"example.test/tool:1": {}},
             onCreateCommand="echo string $(id -un) | cat >> log; echo noise",
             updateContentCommand=["sh", "-c", 'echo "$0" >> log', "it's $array"],
             postCreateCommand={"a": "until test -e b; do sleep 0.01; done; echo object >> log",
                                "b": ["touch", "b"]},
             postStartCommand="echo start >> log")
    script = "echo $(id -un) $TWO $PWD $(cat /built); cat log; test ! -e /outside"
    first = user.redoubt("run", "--devcontainer", "--name", "a", "--", "sh", "-ec", script)
    lines = ["dev unset in /code /code argued", "string dev", "it's $array", "object", "start"]
    assert first.stdout.splitlines() == lines
    for named in ("initializeCommand", "mounts", "runArgs", "features example.test/tool:1",
                  "${localEnv:CANARY}"):
        assert f"devcontainer.json: not done: {named}: " in first.stderr
    assert "with --root as the user dev" in first.stderr and steps_that_ran(first.stderr)
    assert not (user.home / "initialized").exists() and set(user.changes("a")) == {"log", "b"}

    user.redoubt("create", "--devcontainer", "--name", "a")
    assert user.redoubt("exec", "a", "cat", "log").stdout.splitlines() == [*lines[1:], "start"]

    second = user.redoubt("create", "--devcontainer", "--name", "b")
    assert second.stdout == "b\n" and "(cached) RUN" in second.stderr
    assert user.redoubt("exec", "b", "cat", "/code/log").stdout.splitlines() == lines[1:]


def test_the_sandbox_goes_on_from_its_builds_read_budget_and_tokens(builder, serve, serve_raw):
    user, web = builder, PublicWeb(serve, serve_raw, lambda handler, _: handler.reply("hello"))
    spend = (f"wget -qO- http://docs.web.test/{'a' * 80}; "
             "wget -qO- --post-data {} http://model.web.test/v1/chat/completions; true")
    user.write(".devcontainer/Dockerfile", f"FROM box\nRUN {spend}")
    describe(user, build={"dockerfile": "Dockerfile"})
    command = ["run", "--devcontainer", "--profile", "web", "--tokens", "1000", "--allow",
               "model.web.test", *user.policy(web.network("read_budget = 150")), "--approvals",
               "deny", "--", "sh", "-c", spend]
    assert user.redoubt(*command).stdout == "" and len(web.requests) == 2
    assert user.redoubt(*command).stdout == 2 * "hello"  # the step is cached, and spends nothing
    web.stop()


def test_a_create_command_that_fails_stops_the_start(builder):
    user = builder
    describe(user, ".devcontainer/one/devcontainer.json", image="box", postCreateCommand="exit 7")
    result = user.redoubt("run", "--devcontainer", "--", "echo", "ran", status=7)
    assert result.stdout == "" and "postCreateCommand failed with status 7" in result.stderr
    assert user.redoubt("create", "--devcontainer", status=1).stdout == ""
    assert not any(box["running"] for box in json.loads(user.redoubt("list", "--json").stdout))

    describe(user, ".devcontainer/two/devcontainer.json", image="box")
    assert "several" in user.redoubt("run", "--devcontainer", "--", "true", status=125).stderr
    assert user.redoubt("run", "--devcontainer-file", ".devcontainer/two/devcontainer.json", "--",
                        "id", "-u").stdout == "0\n"
