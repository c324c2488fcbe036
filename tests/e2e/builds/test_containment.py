"""A repository's Dockerfile gets no more than its agent would."""

import contextlib
import json
import os
import re
from pathlib import Path

import pytest

from harness.asking import answer_in
from harness.builds import Exported, build, steps_that_ran
from harness.images import Image, digest, file, tar
from harness.namespaces import replace_system_file
from harness.processes import descendants, is_alive, status_of
from harness.registry import basic
from harness.root import give_range, serve_packages, set_up_debian
from harness.servers import routes_to
from harness.user import wait_until

KEY = "made-up-CANARY-0123456789"


def requests_in(user, said):
    """Of each sandbox that the build names, from its journal."""
    return [(record["verdict"], record["host"] + record["path"])
            for name in dict.fromkeys(re.findall(r"see redoubt log (\w+)", said))
            for record in user.journal("net.request", name)]


def test_each_run_is_under_the_policy_and_in_the_journal(builder, serve):
    user, server = builder, serve(tls=False)
    routes = user.policy(routes_to(server))
    dockerfile = """
        FROM box
        RUN wget -qO /got http://api.test/one || echo refused > /got
        RUN --network=none ! wget -qO- http://api.test/two
        """
    said = build(user, dockerfile, *routes, "--allow", "GET api.test/other")
    assert "to allow: --allow 'GET api.test/one'" in said and server.requests == []
    assert requests_in(user, said)[0] == ("deny", "api.test/one")
    assert steps_that_ran(build(user, dockerfile, *routes, "--allow", "GET api.test/other")) == []

    said = build(user, dockerfile, *routes, "--allow", "api.test")
    assert requests_in(user, said)[0] == ("allow", "api.test/one")
    assert [request.path for request in server.requests] == ["/one"]
    assert Exported(user).contents == {"got": "hello\n"}


def test_a_question_of_a_step_is_asked_at_the_terminal(builder, serve, terminal):
    user, server = builder, serve(tls=False)
    user.write("Dockerfile", "FROM box\nRUN wget -qO- http://api.test/asked")
    policy = user.policy(routes_to(server) + 'unlisted = "ask"\n')
    assert "1 refused" in user.redoubt("image", "build", *policy, ".", "built", status=1).stderr
    terminal.enter(f"redoubt image build --policy {policy[1]} . built")
    terminal.expect("api.test/asked")
    answer_in(terminal, "y")
    assert terminal.prompt() == 0 and "  | hello" in terminal.screen()


def test_from_and_add_obey_the_allowlist_and_a_login_needs_a_grant(builder, serve):
    user, base = builder, Image(tar(file("base", "pulled")))

    def registry(handler, request):
        if request.headers["Authorization"] != "Basic " + basic("me:" + KEY):
            return handler.reply(status=401, headers={"WWW-Authenticate": 'Basic realm="a"'})
        name = request.path.rpartition("/")[2]
        handler.reply(base.blobs.get(name, base.manifest))

    def redirect(handler, request):
        handler.reply(status=302, headers={"Location": "https://cdn.test/file"})

    servers = [serve("registry.test", registry), serve("files.test", redirect), serve("cdn.test")]
    user.write(user.home / ".docker/config.json",
               json.dumps({"auths": {"registry.test": {"auth": basic("me:" + KEY)}}}))
    flags = user.policy(routes_to(*servers))
    checksum = digest(b"hello\n")
    dockerfile = f"FROM registry.test/team/base\nADD --checksum={checksum} https://files.test/a /"
    said = build(user, dockerfile, *flags, status=1)
    assert "Dockerfile:1: cannot pull" in said
    assert "fix: --allow 'GET registry.test', or" in said and servers[0].requests == []

    flags += ["--allow", "GET registry.test", "--allow", "GET files.test"]
    said = build(user, dockerfile, *flags, "--login", "registry.test/other", status=1)
    assert "--login registry.test/team/base" in said
    assert [request.headers["Authorization"] for request in servers[0].requests] == [None]

    said = build(user, dockerfile, *flags, "--login", "registry.test/team", status=1)
    assert "Dockerfile:2: cannot download" in said and servers[2].requests == []
    assert {("allow", "registry.test/v2/team/base/manifests/latest"), ("allow", "files.test/a"),
            ("deny", "cdn.test/file")} <= set(requests_in(user, said))
    assert not any(KEY in path.read_text() or basic("me:" + KEY) in path.read_text()
                   for path in (user.state / "journals").iterdir())

    assert "was pulled with your login" in build(user, dockerfile, *flags, status=1)
    flags += ["--allow", "GET cdn.test", "--login", "registry.test/team"]
    wrong = dockerfile.replace(checksum, digest(b"other"))
    assert f"its checksum is {checksum}" in build(user, wrong, *flags, status=1)
    build(user, dockerfile, *flags)
    image = Exported(user)
    assert image.contents == {"a": "hello\n"} and image.owner_and_mode("a") == "0:0 600"


def test_a_build_reaches_no_private_address_and_nothing_above_the_ceiling(user, serve, ceiling):
    give_range(user)
    server = serve(tls=False)
    replace_system_file("/etc/hosts", "127.0.0.1 localhost inner.test\n")
    inner = f"inner.test:{server.server_port}"
    said = build(user, f"FROM scratch\nADD http://{inner}/a /", "--allow", inner, status=1)
    assert "loopback" in said and server.requests == []

    route = routes_to(server)
    flags = [*user.policy(route), "--allow", "api.test"]
    rule = '[[network.rule]]\nhost = "api.test"\npaths = ["/open"]\n'
    ceiling(route + rule)
    build(user, "FROM scratch\nADD http://api.test/open /", *flags)
    build(user, "FROM scratch\nADD http://api.test/closed /", *flags, status=1)
    assert [request.path for request in server.requests] == ["/open"]
    said = build(user, "FROM built\nRUN true", status=1)
    assert "Dockerfile:2: " in said and "/etc/redoubt/policy.toml" in said


def test_the_context_has_no_hidden_file_and_nothing_outside_it(builder):
    user = builder
    outside = user.write(user.home / "outside", "CANARY outside")
    user.write("beside", "CANARY beside")
    user.write("app/.env", f"API_TOKEN={KEY}\n")
    user.write("app/private/notes", "CANARY by rule")
    user.write("app/open", "open")
    user.host("git", "init", "-q")
    os.symlink(outside, user.project / "app/absolute")
    os.symlink("../beside", user.project / "app/relative")
    os.symlink(".env", user.project / "app/renamed")
    hide = user.policy('[workspace]\nhide = ["app/private"]')

    def copy(sources, *flags, **options):
        return user.redoubt("image", "build", "-f", "-", *flags, "app", "built", **options,
                            input=f"FROM box\nCOPY {sources} /app/").stderr
    assert "hidden from sandboxes: .env, private\n" in copy(".", *hide)
    assert Exported(user).contents == {"app/open": "open"}
    for source, cause in [("../beside", "has no beside"), ("absolute", "has no"),
                          ("relative", "has no beside"), ("renamed", ".env is hidden"),
                          ("private/notes", "private/notes is hidden")]:
        assert cause in copy(source, *hide, status=1)
    copy("private/notes")
    assert Exported(user).contents == {"app/notes": "CANARY by rule"}

    os.symlink(outside, user.project / "app/Dockerfile")
    assert "is a link to no file of the project" in user.redoubt(
        "image", "build", "app", "built", status=2).stderr
    assert "home directory" in user.redoubt("image", "build", user.home, "built", status=2).stderr


def test_a_confined_worker_copies_and_a_killed_build_leaves_nothing_running(builder):
    user = builder
    os.truncate(user.write("endless"), 30 << 30)

    def begin(instruction):
        user.write("Dockerfile", "FROM box\n" + instruction)
        return user.spawn(user.program, "image", "build", ".", "built", env={"CANARY": "made-up"})

    def reads_the_file(pid):
        with contextlib.suppress(OSError):
            return any(os.readlink(fd).endswith("/endless")
                       for fd in Path(f"/proc/{pid}/fd").iterdir())

    process = begin("COPY endless /")
    assert "FROM box" in process.stderr.readline()
    (worker,) = wait_until(lambda: list(filter(reads_the_file, descendants(process.pid))))
    assert int(status_of(worker)["Seccomp_filters"]) > int(status_of("self")["Seccomp_filters"])
    assert b"CANARY" not in Path(f"/proc/{worker}/environ").read_bytes()
    process.kill()
    wait_until(lambda: not is_alive(worker), "the worker's end")

    process = begin("RUN echo started; sleep 1000")
    assert any(line == "  | started\n" for line in process.stderr)
    assert list((user.state / "sandboxes").iterdir())
    process.kill()
    wait_until(lambda: not list((user.state / "sandboxes").iterdir()), "the sandbox's removal")


def test_no_read_grant_shows_a_step_the_project_or_a_secrets_file(builder):
    user, top = builder, builder.home / "code"
    user.write(top / "keys/key", KEY)
    user.write(top / "keys/open", "shown")
    user.write(top / "app/data/.env", f"API_TOKEN={KEY}\n")
    user.write(top / "app/Dockerfile", f"FROM box\nWORKDIR {top}/keys\n"
               "RUN wc -c key; cat open ../app/data/.env; true")
    os.symlink(top / "keys", top / "app/planted")
    secret = user.policy(f'[[secret]]\nenv = "KEY"\nfrom.file = "{top}/keys/key"\n'
                         'hosts = ["api.test"]\n')

    def build_reading(*paths, **options):
        flags = [word for path in paths for word in ("--read", path)]
        return user.redoubt("image", "build", "--allow", "api.test", *secret, *flags, top / "app",
                            "built", **options).stderr
    said = build_reading(top, top / "app/data")
    assert "| shown" in said and "| 0 key" in said and "API_TOKEN" not in said
    assert "leads through the project" in build_reading(top / "app/planted", status=1)


def test_another_projects_image_needs_a_flag(builder):
    user = builder
    user.write(user.home / "other/Dockerfile", "FROM box\nCOPY Dockerfile /private")
    user.redoubt("image", "build", user.home / "other", "theirs")
    user.redoubt("run", "--image", "box", "--name", "own", "--", "true")
    user.redoubt("snapshot", "own", "ours")
    dockerfile = "FROM ours\nCOPY --from=theirs /private /"
    assert "--use-image theirs" in build(user, dockerfile, status=1)
    user.write(".devcontainer.json", '{"image": "theirs"}')
    assert "--use-image theirs" in user.redoubt("run", "--devcontainer", "--", "true",
                                                status=125).stderr
    build(user, dockerfile, "--use-image", "theirs")


def traces_of_redoubt(user, image, *more):
    authority = next((user.state / "authority").rglob("*.pem")).read_text()
    signature = authority.partition("-----END CERTIFICATE")[0].splitlines()[-2]
    everything = json.dumps([image.config, image.contents, list(image.members),
                             [member.linkname for member in image.members.values()]])
    return [text for text in (signature, "redoubt.pem", "redoubt.crt", *more) if text in everything]


@pytest.mark.extended
def test_debians_tools_work_in_a_build_and_leave_no_authority(user, serve, authority):
    set_up_debian(user)
    user.write("own.crt", authority.certificate.read_text())
    build(user, """
        FROM debian
        COPY own.crt /usr/local/share/ca-certificates/
        RUN --mount=type=cache,target=/var/cache/apt \\
            apt-get -qq update && apt-get -qq install hello && update-ca-certificates --fresh
        USER dev
        RUN sudo useradd alice && sudo apt-get -qq update --error-on=any
        """, *serve_packages(user, serve), timeout=600)
    image = Exported(user)
    assert traces_of_redoubt(user, image) == []
    assert "usr/bin/hello" in image.contents and "alice" in image.contents["etc/passwd"]
    assert user.read("own.crt") in image.contents["etc/ssl/certs/ca-certificates.crt"]


def test_no_secret_placeholder_setting_or_authority_ends_in_the_image(builder):
    user = builder
    user.env["API_KEY"] = KEY
    user.write(user.home / ".gitconfig", "[user]\nname = CANARY name\n")
    flags = ["--allow", "api.test", "--secret", "API_KEY=api.test",
             *user.policy('[filesystem.files]\n"~/.npmrc" = "CANARY=${API_KEY}"')]
    said = build(user, """
        FROM box
        ARG PASSED
        RUN echo $API_KEY > /leak && cat $NPM_CONFIG_GLOBALCONFIG && echo own > ~/.npmrc \\
         && echo '[own]' >> /etc/gitconfig && cp $NODE_EXTRA_CA_CERTS /authority \\
         && echo own >> $SSL_CERT_FILE
        """, *flags, "--build-arg", "PASSED=CANARY-argument")
    placeholder = re.search(r"\| CANARY=(.+)", said)[1]
    assert "written: /leak: it has a secret" in said and "written: /authority: " in said
    image = Exported(user)
    assert traces_of_redoubt(user, image, "CANARY", placeholder) == []
    assert image.contents == {"root/.npmrc": "own\n", "etc/gitconfig": "[own]\n",
                              "etc/ssl/certs/ca-certificates.crt": "own\n"}

    user.write("notes", f"it is {KEY}")
    for instruction in ("COPY notes /", f"LABEL a={KEY}"):
        assert "value of the secret API_KEY" in build(user, "FROM scratch\n" + instruction, *flags,
                                                      status=1)
    assert "value of a secret" in build(user, "FROM scratch", *flags, "--build-arg", f"A={KEY}",
                                        status=2)
    assert "looks like a credential" in build(user, "FROM scratch", "--build-arg", "API_KEY",
                                              status=2)
