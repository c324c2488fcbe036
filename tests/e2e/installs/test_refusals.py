"""Package managers show a refusal themselves. approvals/test_refusals.py has the other clients."""

import pytest

from harness.asking import assert_each_shows_the_reason


def test_npm_pip_and_go_show_the_users_reason(user):
    user.write("package.json", '{"name": "app", "version": "1.0.0"}')
    pip = "python3 -m pip --disable-pip-version-check download"
    assert_each_shows_the_reason(
        user, "npm install tool", "npm publish --//registry.npmjs.org/:_authToken=made-up",
        f"{pip} tool", f"{pip} https://files.test/a-1-py3-none-any.whl",
        "go mod download example.test/tool@v1.0.0")


def test_uv_and_pnpm_show_the_users_reason(user, uv, pnpm):
    user.write("package.json", "{}")
    assert_each_shows_the_reason(
        user, "uv pip install --target site tool", "pnpm add tool",
        "uv pip install --target site https://files.test/a-1-py3-none-any.whl")


@pytest.mark.extended
def test_cargo_and_skopeo_show_the_users_reason(user, cargo, serve):
    index = serve("index.test", lambda handler, _: handler.reply(
        '{"dl": "https://crates.test/dl", "api": "https://crates.test"}'))
    assert_each_shows_the_reason(
        user, "cargo install tool",
        "cargo yank --index sparse+https://index.test/ --token made-up tool@1.0.0",
        "skopeo inspect docker://index.test/tool", allowed=[index], flags=user.policy(
            '[[network.rule]]\nhost = "index.test"\npaths = "/v2/*/manifests/*"\naction = "ask"'))
