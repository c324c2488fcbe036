"""The profile github, with git, Git LFS and gh against mocks."""

import hashlib
import io
import json
import zipfile

import pytest

from harness.asking import approval_command, questions_asked
from harness.git_host import GitHost
from harness.servers import routes_to

TOKEN = {"GH_TOKEN": "ghp_made0up0token0123456789"}
JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize("answer, pushed", [("exit 0", True), ("exit 1", False)])
def test_with_github_a_push_asks(user, serve, answer, pushed):
    git = GitHost(user, TOKEN["GH_TOKEN"])
    repository = git.create("acme/site.git")
    policy = routes_to(serve("github.com", git)) + approval_command(user, answer)
    user.sh("git clone -q https://github.com/acme/site.git; git -C site push -q origin HEAD:new",
            "--profile", "github", *user.policy(policy), env=TOKEN, status=0 if pushed else 1)
    assert ("new" in user.host("git", "branch", cwd=repository).stdout) == pushed
    assert [question["summary"][:34] for question in questions_asked(user)] == \
        ["git push to github.com/acme/site: "]


def test_git_lfs_fetches_a_file(user, serve):
    content = b"a large file"
    oid = hashlib.sha256(content).hexdigest()
    href = f"https://github-cloud.githubusercontent.com/alambic/media/{oid}"
    actions = {"download": {"href": href}}
    batch = {"objects": [{"oid": oid, "size": len(content), "actions": actions}]}
    site = serve("github.com", lambda handler, _: handler.reply(
        json.dumps(batch), headers={"Content-Type": "application/vnd.git-lfs+json"}))
    store = serve("github-cloud.githubusercontent.com", lambda handler, _: handler.reply(content))
    user.write("pointer", "version https://git-lfs.github.com/spec/v1\n"
                          f"oid sha256:{oid}\nsize {len(content)}\n")
    run = user.sh("git init -q; git remote add origin https://github.com/acme/site.git\n"
                  "git lfs smudge < pointer", "--profile", "github", "--fail-on-refusal",
                  *user.policy(routes_to(site, store)), env=TOKEN)
    assert run.stdout == content.decode()


def test_gh_reads_a_runs_log(user, serve):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as logs:
        logs.writestr("build/1_Test.txt", "the line of the log\n")
    done = {"status": "completed", "conclusion": "success"}
    store_host = "results-receiver.actions.githubusercontent.com"

    def api(handler, request):
        path = request.path.partition("?")[0]
        if path.endswith("/logs"):
            handler.reply(status=302,
                          headers={"Location": f"https://{store_host}/rest/runs/1/logs"})
        elif path.endswith("/jobs"):
            job = {"id": 2, "name": "build", "steps": [{"name": "Test", "number": 1} | done]}
            handler.reply(json.dumps({"jobs": [job | done]}), headers=JSON)
        else:
            handler.reply(json.dumps(done | {"id": 1, "name": "CI", "workflow_id": 3, "jobs_url":
                                             f"https://api.github.com{path}/jobs"}), headers=JSON)

    store = serve(store_host, lambda handler, _: handler.reply(archive.getvalue()))
    run = user.sh("gh run view 1 --log --repo acme/site; echo $GH_TELEMETRY", "--profile", "github",
                  "--fail-on-refusal", *user.policy(routes_to(serve("api.github.com", api), store)),
                  env=TOKEN)
    assert run.stdout.endswith("the line of the log\nfalse\n")
