"""git, inside."""

import pytest

from harness.servers import routes_to

STATUS = "git status --porcelain=v2 --branch --untracked-files=all; git stash list; git diff HEAD"


def make_origin(user):
    """Also gives the user a name."""
    user.write(user.home / ".gitconfig", '[user]\nname = Ada "\\"A\\"" Lövelace\n'
               'email = ada@example.test\n[protocol "file"]\nallow = always\n')
    user.host_sh("""
        git init -q -b main ~/origin; cd ~/origin; mkdir -p src/deep
        for name in README src/a src/b src/deep/c; do echo $name > $name; done
        echo '*.log' > .gitignore; ln -s src/a link; git add .; git commit -qm first""")


def clone(user):
    user.host_sh("git clone -q ~/origin .")
    return user.project


def linked_worktree(user):
    user.host_sh("git -C ~/origin worktree add -q -b topic ~/topic")
    return user.home / "topic"


def worktree_within_its_repository(user):
    user.host_sh("git -C ~/origin worktree add -q -b topic .worktrees/topic")
    return user.home / "origin/.worktrees/topic"


def worktree_of_a_bare_repository(user):
    user.host_sh("git clone -q --bare ~/origin .bare; git -C .bare worktree add -q ../main main")
    return user.project / "main"


def submodule(user):
    user.host_sh("git init -q; git submodule -q add ~/origin libs/one; git commit -qm top")
    return user.project / "libs/one"


def separate_git_directory(user):
    user.host_sh("git clone -q --separate-git-dir ~/project.git ~/origin .; "
                 'git config core.worktree "$PWD"')
    return user.project


CHECKOUTS = [clone, linked_worktree, worktree_within_its_repository, worktree_of_a_bare_repository,
             submodule, separate_git_directory]


@pytest.fixture(params=CHECKOUTS)
def checkout(request, anyone):
    make_origin(anyone)
    return request.param(anyone)


def test_status_starts_out_as_it_is_outside(anyone, checkout):
    anyone.write(anyone.home / ".config/git/ignore", "*.swp\n")
    anyone.host_sh("""
        echo stashed > README; git stash -q
        echo staged > src/a; git add src/a; echo edited >> src/a; rm src/b; chmod +x README
        touch untracked build.log notes.swp""", cwd=checkout)
    outside = anyone.host_sh(STATUS, cwd=checkout).stdout
    assert "? untracked" in outside and "notes.swp" not in outside
    assert anyone.sh(STATUS, "--name", "kept", cwd=checkout).stdout == outside
    assert anyone.redoubt("diff", "--json", "kept").stdout.strip() == "[]"


def test_everyday_commands_work_and_leave_the_host_alone(anyone, checkout):
    state = f"{STATUS}; git log --all --format=%H; git fsck"
    before = anyone.host_sh(state, cwd=checkout).stdout
    run = anyone.sh("""
        git switch -qc work; git mv src lib; git commit -qm moved
        git switch -q -; echo more >> README; git commit -qam edited
        git rebase -q work; echo draft >> README; git stash -q; git stash pop -q
        git gc -q; git fsck --no-dangling; git status --short; git ls-files lib
        git log -2 --format='%s: %an <%ae>'""", cwd=checkout)
    author = 'Ada "A" Lövelace <ada@example.test>'
    assert run.stdout == f" M README\nlib/a\nlib/b\nlib/deep/c\nedited: {author}\nmoved: {author}\n"
    assert anyone.host_sh(state, cwd=checkout).stdout == before


def test_unchanged_files_match_the_index_without_a_refresh(anyone):
    make_origin(anyone)
    clone(anyone)
    run = anyone.sh("git diff-files --name-only; echo more >> src/a; git diff-files --name-only")
    assert run.stdout == "src/a\n"


def test_a_clone_that_borrows_its_objects_works_once_they_are_granted(user):
    make_origin(user)
    user.host_sh("git clone -q --shared ~/origin .")
    user.sh("git log", status=128)
    run = user.sh("git log --format=%s", "--read", user.home / "origin/.git/objects")
    assert run.stdout == "first\n"


def test_a_superproject_works_with_its_submodule(user):
    make_origin(user)
    user.write(submodule(user) / "README", "edited\n")
    assert user.sh(STATUS).stdout == user.host_sh(STATUS).stdout
    run = user.sh("git -C libs/one commit -qam inner; git mv libs/one libs/two; "
                  "git commit -qam moved; git status --short; git -C libs/two log -1 --format=%s")
    assert run.stdout == "inner\n"


def test_a_worktree_does_not_see_the_files_of_the_main_one(user):
    make_origin(user)
    assert user.sh("ls -A ~/origin", cwd=linked_worktree(user)).stdout == ".git\n"


def test_a_git_file_that_names_another_repository_does_not_bring_it_inside(user):
    make_origin(user)
    user.write(".git", f"gitdir: {user.home}/origin/.git\n")
    user.host("git", "log")
    user.sh("test ! -e ~/origin")


def test_no_placeholder_appears_in_the_project_or_is_staged(anyone, checkout):
    for path in (".env", "src/.env.local"):
        anyone.write(checkout / path, "TOKEN=canary\n")
    anyone.write(checkout / "deploy/id_rsa", "canary")
    listing = "find . -path ./.git -prune -o -print | sort"
    before = anyone.host_sh(listing, cwd=checkout).stdout
    run = anyone.sh(f"git add -A; git diff --cached --name-only; {listing}", cwd=checkout)
    assert run.stdout == before.replace("./deploy/id_rsa\n", "")
    assert anyone.host_sh(listing, cwd=checkout).stdout == before


@pytest.mark.parametrize("make", [clone, linked_worktree])
def test_a_redacted_copy_that_moves_with_its_directory_is_not_staged_or_applied(user, make):
    make_origin(user)
    top = make(user)
    user.write(top / "src/.env", "TOKEN=canary\n")
    run = user.sh("git mv src lib; git add -A; git commit -qm moved; git ls-files lib", cwd=top)
    assert run.stdout == "lib/a\nlib/b\nlib/deep/c\n"
    # As a dot file it would be held anyway, so it is trusted here.
    assert "lib/.env is left out" in user.redoubt("apply", "--trust", "lib/.env", status=1,
                                                  cwd=top).stderr
    assert (top / "lib/a").exists() and not (top / "lib/.env").exists()
    assert user.read(top / "src/.env") == "TOKEN=canary\n"


@pytest.mark.parametrize("make", [clone, linked_worktree])
def test_a_harmless_file_named_as_a_hidden_one_is_still_in_the_status(user, make):
    make_origin(user)
    top = make(user)
    user.write(top / ".env", "TOKEN=canary\n")
    user.write(top / "src/.env", "PORT=3000\n")
    assert user.sh("git status --short", cwd=top).stdout == "?? src/.env\n"


def test_settings_that_decide_the_status_come_along(user):
    make_origin(user)
    clone(user)
    user.write(user.home / "dotfiles/ignore", "*.scratch\n")
    user.host_sh("""
        git config --global core.excludesFile '~/dotfiles/ignore'
        git config --global core.autocrlf true; git config --global status.short true
        git config --global status.renames false
        rm README; git checkout -q README; touch -d yesterday README a.scratch
        git mv src/a src/z""")
    assert user.sh("git status").stdout == user.host_sh("git status").stdout
    assert user.sh("git status").stdout == "D  src/a\nA  src/z\n"


@pytest.mark.parametrize("setup", [
    """git config --global "includeIf.gitdir:$PWD/.path" '~/work.inc'""",
    "git config include.path '~/work.inc'"], ids=["by directory", "by the repository"])
def test_an_address_from_an_included_file_comes_along(user, setup):
    make_origin(user)
    clone(user)
    user.write(user.home / "work.inc", "[user]\nemail = ada@work.test\n")
    user.host_sh(setup)
    assert user.sh("git config user.email").stdout == "ada@work.test\n"


def test_a_name_from_the_environment_comes_along(user):
    env = {f"GIT_{role}_{part}": f"{role}-{part}".lower()
           for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    run = user.sh("git init -q; git commit -q --allow-empty -m x; git log --format='%an %ce'",
                  env=env)
    assert run.stdout == "author-name committer-email\n"


def test_a_git_that_keeps_its_settings_elsewhere_has_the_users_name(user):
    make_origin(user)
    # As conda's and Homebrew's do.
    user.write(user.home / "bin/git", "#!/bin/sh\n: ${GIT_CONFIG_SYSTEM:=/elsewhere}\n"
               'export GIT_CONFIG_SYSTEM; exec /usr/bin/git "$@"', 0o755)
    user.env["PATH"] = f"{user.home}/bin:/usr/bin"
    assert user.sh("git config user.email").stdout == "ada@example.test\n"


def test_the_sandbox_can_change_its_own_global_settings(user):
    make_origin(user)
    assert user.sh("git config --global user.name Bot; git config user.name").stdout == "Bot\n"
    assert "Bot" not in (user.home / ".gitconfig").read_text()


def test_no_credential_helper_or_token_of_the_users_comes_along(user, serve):
    make_origin(user)
    clone(user)
    user.write(user.home / ".git-credentials", "https://ada:canary@api.test\n")
    user.host_sh("""
        git config --global credential.helper store
        git config --global credential.https://api.test.helper '!echo password=canary; :'
        git config --global http.extraHeader 'Authorization: canary'
        git config --global url.https://canary@api.test/.insteadOf https://api.test/
        git config --global alias.up '!TOKEN=canary git push'
        git config --global commit.gpgSign true
        git config credential.helper '!echo password=canary; :'""")
    ask = "printf 'url=https://api.test\\n' | git credential fill || true"
    assert "password=canary" in user.host_sh(ask).stdout
    server = serve(respond=lambda handler, _: handler.reply(
        status=401, headers={"WWW-Authenticate": "Basic"}))
    run = user.sh(f"git config --list; {ask}; git commit -q --allow-empty -m unsigned; "
                  "! git ls-remote https://api.test/repository", "--allow", "api.test",
                  *user.policy("version = 1\n" + routes_to(server)))
    assert "canary" not in run.stdout and "helper" not in run.stdout
    assert [request.headers["Authorization"] for request in server.requests] == [None]
