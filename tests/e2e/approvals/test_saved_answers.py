"""What a saved answer allows, and for which sandboxes."""

from harness.api import Server
from harness.asking import (
    CALL, answer_in, approval_command, next_question, open_questions, queued)
from harness.servers import routes_to
from harness.user import wait_until

READ, WRITE = "call https://api.test/page\n", "call -d x https://api.test/form\n"


def statuses(output):
    return [line[-3:] for line in output.splitlines()]


def test_always_for_reading_only_saves_what_it_showed_and_a_write_still_asks(user, serve):
    server = serve()
    run = queued(user, [server], READ + READ + WRITE)
    read = next_question(user)
    shown = user.redoubt("approvals", read["id"]).stdout
    assert "(bash, in project)" in shown and "api.test:443, with any method" in shown
    assert f"count for every sandbox of the project {user.project}\n" in shown
    assert 'methods = ["GET", "HEAD"]' in shown
    said = user.redoubt("approve", read["id"], "--always", "--read-only").stderr
    assert "GET and HEAD requests to api.test:443" in said and str(user.project) in said
    assert user.read(user.home / ".config/redoubt/policy.toml").endswith(read["read_only_saves"])

    write = next_question(user)
    assert write["summary"] == "POST api.test/form" and not write["read_only_grant"]
    user.redoubt("approve", write["id"], "--always", "--read-only", status=1)
    user.redoubt("deny", write["id"])
    assert statuses(run.communicate()[0]) == ["200", "200", "403"]
    assert user.journal("approval")[0]["read_only"]

    upgrade = "call -H 'Connection: Upgrade' -H 'Upgrade: websocket' --http1.1 https://api.test/\n"
    run = queued(user, [server], READ + upgrade)
    assert next_question(user)["summary"] == "GET api.test/, as a WebSocket"
    assert [request.path for request in server.requests] == ["/page"] * 3


def test_the_terminal_and_the_command_can_answer_for_reading_only(user, terminal, serve):
    server = serve()
    command = approval_command(user, """echo '{"scope": "run", "read_only": true}'""")
    output = user.sh(CALL + READ + WRITE + READ, *user.policy(routes_to(server) + command)).stdout
    assert statuses(output) == ["200", "403", "200"] and "only reading is approved" in output

    terminal.start(CALL + READ + WRITE, *user.policy(routes_to(server)), "--no-workspace")
    terminal.expect("a  allow that always, for your sandboxes with no workspace that start in")
    terminal.expect("g  always, for reading only: GET and HEAD requests to api.test:443")
    answer_in(terminal, "g")
    terminal.expect("POST api.test/form")
    answer_in(terminal, "n")
    assert terminal.prompt() == 0 and not open_questions(user)
    for flags, status in (["--no-workspace"], "200"), ([], "403"):
        output = user.sh(CALL + READ, *user.policy(routes_to(server)), *flags).stdout
        assert statuses(output) == [status]


def test_always_for_a_tokens_sandbox_opens_nothing_to_another_token(user, serve):
    server = Server(user, *user.policy(routes_to(serve())), "--workspace", user.project)
    other = server.client_named("other")
    command = server.run.create().start("curl -s https://api.test/")
    question, = wait_until(lambda: server.approver("GET", "/v1/approvals")["approvals"])
    server.approver("POST", f"/v1/approvals/{question['id']}",
                    {"verdict": "allow", "scope": "always"})
    assert command.wait().stdout == b"hello\n"

    def status(client, **fields):
        return client.create(approvals="deny", **fields).fetch("https://api.test/")

    assert status(other) == status(server.run, workspace=str(user.project)) == 403
    other.refuses("above_ceiling", allow=["api.test"], approvals="deny")
    assert status(server.run, allow=["api.test"]) == 200
    assert question["saved_for"] == "the sandboxes of the token default with no workspace"
