"""Each real client continues a conversation that it had in another sandbox."""

import pytest

from harness.anthropic_mock import HOST, MessagesApi
from harness.kept_home import finish
from harness.model_mocks import ChatApi, gemini_api, opencode_directory, responses_api
from harness.servers import routes_to

KEY = "made-up-model-key-6b1f0c9d7e2a48f3b5c1"


@pytest.fixture
def prepare(user, serve, clients):
    """Gives a mock's server, and the flags of a run that reaches it."""

    def prepare(profile, host, api, variable):
        server = serve(host, api)
        user.env |= {variable: KEY,
                     "PATH": f"{opencode_directory(clients)}:{clients}:{user.env['PATH']}"}
        return server, ["--profile", profile, "--fail-on-refusal", *user.policy(routes_to(server))]

    return prepare


def last_call(server):
    return [request.body for request in server.requests if request.method == "POST"][-1].decode()


def test_claude_code_continues_after_a_discard_and_remembers_after_an_apply(user, prepare):
    api = MessagesApi()
    server, flags = prepare("claude", HOST, api, "ANTHROPIC_API_KEY")
    memory = user.home / ".claude/projects" / str(user.project).replace("/", "-").replace("_", "-")

    def claude(arguments, remember):
        api.commands += (f"echo {remember} >>{memory}/memory/MEMORY.md; touch {remember}",)
        user.sh(f"claude --dangerously-skip-permissions -p {arguments} </dev/null", *flags)

    claude("first-prompt", "discarded-note")
    user.redoubt("discard")
    claude("second-prompt --continue", "applied-note")
    assert "first-prompt" in last_call(server)
    user.redoubt("apply")
    api.commands = ()
    user.sh("claude -p third-prompt </dev/null", *flags)
    assert "applied-note" in last_call(server) and "second-prompt" not in last_call(server)
    assert "discarded-note" not in last_call(server)
    assert not (user.home / ".claude").exists()


def test_codex_resumes(user, prepare):
    server, flags = prepare("codex", "api.openai.com", responses_api, "OPENAI_API_KEY")
    for arguments in "first-prompt", "resume --last second-prompt":
        user.sh(f"codex exec --skip-git-repo-check {arguments} </dev/null", *flags)
    assert "first-prompt" in last_call(server) and "second-prompt" in last_call(server)


def test_gemini_resumes_and_remembers(user, prepare):
    if int(user.host("node", "--print", "parseInt(process.versions.node)").stdout) < 20:
        pytest.skip("Gemini CLI needs Node 20, and /usr/bin/node is older")
    server, flags = prepare("gemini", "generativelanguage.googleapis.com", gemini_api,
                            "GEMINI_API_KEY")
    gemini = "gemini --yolo --model gemini-2.5-pro </dev/null"
    user.sh(f"{gemini} -p first-prompt; cd ~/.gemini/tmp/project; mkdir -p memory; "
            "echo a-note >memory/MEMORY.md", *flags)
    user.sh(f"{gemini} -p second-prompt --resume latest", *flags)
    assert all(word in last_call(server) for word in ("first-prompt", "second-prompt", "a-note"))


@pytest.mark.extended
def test_opencode_continues_a_conversation_that_a_parallel_run_did_not_have(user, prepare):
    server, flags = prepare("opencode", "openrouter.ai", ChatApi(), "OPENROUTER_API_KEY")
    opencode = "opencode run --model openrouter/openai/gpt-4o </dev/null >&2"
    runs = [user.start(f"{opencode} {prompt}; echo ready; read", *flags)
            for prompt in ("first-prompt", "second-prompt")]
    for run in reversed(runs):
        assert "kept for the next run: the conversation" in finish(run)[1]
    user.sh(f"grep -q first-prompt ~/.local/share/opencode/opencode.db; "
            f"{opencode} --continue third-prompt", *flags)
    assert "second-prompt" in last_call(server) and "third-prompt" in last_call(server)


def test_copilot_continues(user, prepare):
    user.env |= {"COPILOT_PROVIDER_BASE_URL": "https://llm.corp.test/v1", "COPILOT_MODEL": "big"}
    server, flags = prepare("copilot", "llm.corp.test", ChatApi(), "COPILOT_PROVIDER_API_KEY")
    user.redoubt("trust", "--profile", "copilot", "--yes")
    for arguments in "first-prompt", "second-prompt --continue":
        run = user.sh(f"copilot -p {arguments} </dev/null", *flags)
    assert "first-prompt" in last_call(server) and "is not kept" not in run.stderr
