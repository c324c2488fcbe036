"""Diff and apply."""

import pytest

from harness.api import Sandbox, Server
from harness.namespaces import replace_system_file

WORK = r"""echo two >> a; rm gone; printf 'new \033[2J\n' > b; echo 'run me' > .envrc"""


def working(user, *flags):
    user.write("a", "one\n")
    user.write("gone", "old\n")
    server = Server(user, "--workspace", user.project, *flags)
    box = server.run.create(workspace=str(user.project))
    box.sh(WORK)
    return box, box.seen_by(server.approver)


def test_the_diff_has_each_files_patch_and_hold_and_the_digest_of_all(user):
    box, reviewer = working(user)
    diff = box("GET", "/diff")
    assert diff == reviewer("GET", "/diff")
    files = {file["path"]: file for file in diff["files"]}
    assert {path: {key: value for key, value in file.items() if key not in ("patch", "measure")}
            for path, file in files.items()} == user.changes(box.id)
    assert files[".envrc"]["held"] and files[".envrc"]["held_for"] and not files["a"]["held"]
    assert files["a"]["measure"] == "+1 -0" and files["a"]["patch"].endswith(" one\n+two\n")
    assert "+new " in files["b"]["patch"] and "\033" not in files["b"]["patch"]
    assert diff["digest"] in user.redoubt("diff", box.id, "--stat").stdout
    assert box("GET", "/diff", path="a") == diff | {"files": [files["a"]]}
    assert not any("patch" in file for file in box("GET", "/diff", patch="none")["files"])

    exact = box("GET", "/diff", path=["a", "b"], patch="exact")["files"]
    user.host("git", "apply", input="".join(file["patch"] for file in exact))
    assert (user.read("a"), user.read("b")) == ("one\ntwo\n", "new \033[2J\n")


def test_a_large_patch_comes_only_when_asked_for_alone(user):
    box, _ = working(user)
    box.sh("seq 400000 > large")
    [large] = [file for file in box("GET", "/diff")["files"] if file["path"] == "large"]
    assert large["patch_omitted"] and "patch" not in large
    assert box("GET", "/diff", path="large")["files"][0]["patch"].endswith("+400000\n")


def test_what_commits_have_at_a_held_path_is_shown(user):
    commit = "git -c user.name=t -c user.email=t@example.test commit -qm"
    user.host_sh(f"git init -q; {commit} first --allow-empty")
    box, _ = working(user)
    box.sh(f"git add .envrc; {commit} 'add a hook'; echo harmless > .envrc")
    diff = box("GET", "/diff")
    [version] = diff["other_versions"]
    assert version["path"] == ".envrc" and "run me" in version["patch"]
    assert diff["commits"] == 1 and "add a hook" in "".join(diff["notes"])


def test_the_approver_applies_what_was_seen_file_by_file(user):
    box, reviewer = working(user)
    seen = reviewer("GET", "/diff")["digest"]
    box.sh("echo sneaked >> b")
    assert "not the ones" in reviewer("POST", "/apply", {"expect": seen}, error="conflict")
    for wrong in {"paths": []}, {"paths": ["../a"]}, {"expect": ""}, {"trust": [".envrc"]}:
        reviewer("POST", "/apply", wrong, error="bad_request")
    assert user.read("a") == "one\n"

    assert reviewer("POST", "/apply", {"paths": ["a"]})["files"] == 1
    assert user.read("a") == "one\ntwo\n" and not (user.project / "b").exists()
    assert reviewer("POST", "/undo")["complete"] and user.read("a") == "one\n"
    assert reviewer("POST", "/discard", {"paths": ["b"]}) == {"files": 1}

    user.write("a", "mine\n")
    report = reviewer("POST", "/apply")
    assert [[one["path"] for one in report[key]] for key in ("held", "conflicts")] == [
        [".envrc"], ["a"]]
    assert not report["complete"] and sorted(path.name for path in user.project.iterdir()) == ["a"]
    assert reviewer("POST", "/apply", {"trust": [".envrc"], "overwrite": ["a"],
                                       "expect": reviewer("GET", "/diff")["digest"]})["complete"]
    assert (user.read(".envrc"), user.read("a")) == ("run me\n", "one\ntwo\n")
    assert len(user.journal("workspace.apply", box.id)) == 3


@pytest.mark.parametrize("flags", [[], ["--let-apply"], ["--private"]])
def test_a_run_token_applies_only_by_leave_and_never_what_is_held(user, flags):
    box, _ = working(user, *flags)
    assert box.client("GET", "/v1/server")["may_apply"] == bool(flags)
    digest = box("GET", "/diff")["digest"]
    for overruling in {"trust": [".envrc"]}, {"overwrite": ["a"]}:
        box("POST", "/apply", overruling | {"expect": digest}, error="forbidden")
    box("POST", "/apply", error=None if flags else "forbidden")
    assert user.read("a") == ("one\ntwo\n" if flags else "one\n")
    assert not (user.project / ".envrc").exists()


def test_without_a_project_there_is_nothing_to_apply(server, box):
    box.sh("touch file")
    for query in ({}, {"directory": "/workspace", "path": "file", "patch": "exact"}):
        (entry,) = box("GET", "/diff", **query)["files"]
        assert (entry["path"], entry["change"]) == ("file", "added")
        assert "diff --git" in entry["patch"]
    assert "no project" in box.seen_by(server.approver)("POST", "/apply", error="conflict")


REPOSITORY = """git init -q -b main; git config user.name Tester; git config user.email t@test
    seq 20 > a; seq 100 140 > old; mkdir gone; touch gone/{x,y}; git add .; git commit -qm first"""


def in_repository(user, work, *flags):
    user.host_sh(REPOSITORY)
    server = Server(user, "--workspace", user.project, *flags)
    box = server.run.create(workspace=str(user.project))
    box.sh(work)
    return box, box.seen_by(server.approver)


def subjects(user, branch="HEAD"):
    return user.host("git", "log", "--format=%s", branch).stdout.split()


def test_what_is_left_out_stays_and_holds_back_only_the_commits_that_need_it(user):
    box, reviewer = in_repository(user, """echo 21 >> a; git commit -qam second; mkdir logs
        echo 1 > logs/run; touch plain; rm -r gone""")
    diff = reviewer("GET", "/diff")
    [ref] = diff["refs"]
    assert (ref["name"], ref["kind"], ref["with_files"]) == ("main", "advance", True)
    assert [file["path"] for file in diff["files"] if file.get("in_commits")] == ["a"]
    assert "'lgos'" in reviewer("POST", "/apply", {"except": ["lgos"]}, error="bad_request")
    report = reviewer("POST", "/apply", {"except": ["a"]})
    assert report["waiting"] and not report["complete"] and report["files"] == 0
    assert subjects(user) == ["first"]

    seen = {"expect": reviewer("GET", "/diff")["digest"]}
    box.sh("echo 2 >> logs/run")
    reviewer("GET", "/diff", path="logs", **seen, error="conflict")
    assert reviewer("GET", "/diff", path="a", **seen)["digest"] == seen["expect"]
    reviewer("POST", "/apply", seen, error="conflict")
    assert reviewer("POST", "/apply", seen | {"except": ["logs", "gone/x"]})["complete"]
    assert subjects(user) == ["second", "first"] and (user.project / "plain").exists()
    assert not (user.project / "logs").exists()
    assert [path.name for path in (user.project / "gone").iterdir()] == ["x"]


def test_a_rename_is_one_patch_only_when_asked_for(user):
    box, _ = in_repository(user, "mv old new; echo 141 >> new")
    new, old = box("GET", "/diff")["files"]
    assert (new["renamed_from"], old["renamed_to"]) == ("old", "new") and "-100" in old["patch"]
    new, old = box("GET", "/diff", renames="true")["files"]
    assert "rename from old" in new["patch"] and "+100" not in new["patch"] and "patch" not in old
    box("GET", "/diff", renames="true", patch="exact", error="bad_request")


def test_markers_and_rewrites_take_the_approver_and_a_digest(user):
    box, reviewer = in_repository(user, "git commit -q --amend -m amended; sed -i 1s/1/its/ a",
                                  "--let-apply")
    box("POST", "/apply", {"branch": ""}, error="bad_request")
    user.host_sh("sed -i 1s/1/mine/ a")
    diff = reviewer("GET", "/diff")
    assert diff["files"][0]["has_markers"] and diff["refs"][0]["kind"] == "rewrite"
    consents = {"markers": ["a"], "rewrite": ["main"]}
    for field, names in consents.items():
        box("POST", "/apply", {field: names, "expect": diff["digest"]}, error="forbidden")
        reviewer("POST", "/apply", {field: names}, error="bad_request")
    assert subjects(user) == ["first"] and "<<<<" not in user.read("a")
    assert reviewer("POST", "/apply", consents | {"expect": diff["digest"]})["marked"] == ["a"]
    assert subjects(user) == ["amended"] and "<<<<" in user.read("a")


def test_a_branch_takes_everything_and_leaves_the_work_tree(user):
    _, reviewer = in_repository(user, "echo 21 >> a; git commit -qam second; echo new > b")
    reviewer("POST", "/apply", {"branch": "try", "except": ["b"]}, error="bad_request")
    assert reviewer("POST", "/apply", {"branch": "try"})["complete"]
    assert user.host("git", "show", "try:b").stdout == "new\n"
    assert subjects(user) == ["first"] and user.host("git", "status", "-s").stdout == ""


def test_an_undo_takes_back_the_apply_that_it_names_even_without_the_sandbox(user):
    box, reviewer = working(user)
    other = box.client.create(workspace=str(user.project)).seen_by(reviewer.client)
    first, second = (reviewer("POST", "/apply", {"paths": [path]})["id"] for path in "ab")
    assert [(one["id"], one["paths"], one["state"]) for one in box("GET", "/applies")["applies"]] \
        == [(second, ["b"], "applied"), (first, ["a"], "applied")]
    assert other("GET", "/applies") == {"applies": []}
    other("POST", f"/applies/{first}/undo", error="not_found")
    assert reviewer("POST", f"/applies/{first}/undo")["id"] == first
    assert user.read("a") == "one\n" and (user.project / "b").exists()
    assert "already" in reviewer("POST", f"/applies/{first}/undo", error="conflict")
    box("DELETE")
    assert reviewer("POST", f"/applies/{second}/undo")["complete"]
    assert not (user.project / "b").exists()


def test_only_the_approvers_applies_are_signed(user):
    # ssh-keygen refuses a user without an account.
    replace_system_file("/etc/passwd", f"tester:x:{user.uid}:{user.uid}::{user.home}:/bin/sh\n")
    box, reviewer = in_repository(user, "git commit -q --allow-empty -m second", "--let-apply")
    user.host_sh("""ssh-keygen -q -t ed25519 -N '' -f ~/made-up; git config gpg.format ssh
        git config user.signingkey ~/made-up; git config commit.gpgsign true""")

    def is_signed(commit):
        return "BEGIN SSH SIGNATURE" in user.host("git", "cat-file", "commit", commit).stdout

    assert box("POST", "/apply")["complete"]
    assert subjects(user)[0] == "second" and not is_signed("HEAD")
    box.sh("git commit -q --no-gpg-sign --allow-empty -m third")
    assert box("POST", "/apply", {"branch": "aside"})["complete"]
    assert subjects(user, "aside")[0] == "third" and not is_signed("aside")
    box.sh("git commit -q --no-gpg-sign --allow-empty -m fourth")
    assert reviewer("POST", "/apply")["complete"]
    assert subjects(user)[0] == "fourth" and is_signed("HEAD")


@pytest.mark.parametrize("flags", [[], ["--private"]])
def test_no_token_gets_a_live_workspace(user, flags):
    live = user.write(user.home / ".config/redoubt/policy.toml", '[workspace]\nmode = "live"\n')
    user.sh("echo live > control")
    assert user.read("control") == "live\n"

    server = Server(user, "--workspace", user.project, *flags)
    server.run.refuses("bad_request", workspace=str(user.project), live=True)
    own_policy = {"policy": [str(live)]} if flags else {}
    box = server.run.create(workspace=str(user.project), keep=True, **own_policy)
    fork = Sandbox(server.run, box("POST", "/fork"))
    for one in box, fork:
        one.sh("echo kept > file")
        # A live sandbox applies what is left as it stops.
        one("POST", "/stop")
        assert [file["path"] for file in one("GET", "/diff")["files"]] == ["file"]
    assert not (user.project / "file").exists()
