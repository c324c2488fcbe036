"""The diff of a directory that is no project's."""

import shutil

from harness.images import Image, add_image, busybox, file, link, run_in, tar
from harness.live import Box

FILES = {".gitignore": "__pycache__/\n*.log\n", "src/main.py": "old\n", "src/gone.py": "gone\n",
         "tree/one": "1\n", "tree/two": "2\n", "kept.log": "tracked\n", "same": "same\n"}
WORK = r"""cd /testbed
    echo new >> src/main.py; rm src/gone.py; rm -r tree; mkdir tree; echo 3 > tree/three
    echo more >> kept.log; touch same; echo -ne '\0\1' > binary; busybox ln -s same link
    mkdir src/__pycache__; touch src/__pycache__/main.pyc run.log
    echo sly >> .gitignore; echo hidden > sly
    echo junk > .git/index; echo run > .git/hooks/pre-commit; mkdir -p new/.git; touch new/.git/HEAD
"""


def make_testbed(user, **settings):
    for path, content in FILES.items():
        user.write(path, content)
    user.host_sh("git init -q --template=; mkdir .git/hooks; touch .git/hooks/none; git add -f .")
    entries = [file(f"testbed/{path.relative_to(user.project)}", path.read_bytes())
               for path in user.project.rglob("*") if path.is_file()]
    add_image(user, Image(tar(*busybox(), link("app", "testbed")), tar(*entries), **settings))


def test_a_forks_diff_is_a_patch_against_the_images_own_files(anyone):
    make_testbed(anyone, WorkingDir="/testbed")
    box = Box.create(anyone, "--image", "box", "--no-workspace")
    assert "has no changes" in anyone.redoubt("diff", box.name).stderr
    box.exec("sh", "-ec", WORK)
    fork = box.fork()
    fork.exec("sh", "-ec", "echo newer >> src/main.py")

    changes = anyone.changes(fork.name)
    assert {path for path, entry in changes.items() if "summarises" in entry} == {
        "src/__pycache__", "run.log", "new/.git"}
    assert not {"same", ".git/index"} & changes.keys()
    assert changes["src/gone.py"]["change"] == "deleted"
    patch = anyone.redoubt("diff", fork.name).stdout
    for words in (["--dir", "/app"], ["--", "/testbed"]):
        assert anyone.redoubt("diff", fork.name, *words).stdout == patch
    assert "# +run" in patch
    anyone.host("git", "apply", input=patch)
    assert not (anyone.project / ".git/hooks/pre-commit").exists()
    look = ("find . ! -type d | grep -v -e .git/ -e pycache -e run.log | LC_ALL=C sort"
            " | while read -r name; do echo $name; cat $name; done")
    assert anyone.host_sh(look).stdout == fork.exec("sh", "-ec", look).stdout
    assert set(anyone.changes(fork.name, "--", "src")) == {
        "src/main.py", "src/gone.py", "src/__pycache__/main.pyc"}
    assert "newer" not in anyone.redoubt("diff", box.name).stdout


def test_a_directory_of_the_image_can_be_shown_beside_a_project(user):
    make_testbed(user)
    shutil.rmtree(user.project / ".git")
    run_in(user, "echo mine > same; echo new > /testbed/same", "--name", "box")
    assert "+mine" in user.redoubt("diff", "box").stdout
    for words in (["--dir", "/testbed"], ["--", "/testbed"], ["--", "/testbed/same"]):
        patch = user.redoubt("diff", "box", *words).stdout
        assert patch.endswith("+++ b/same\n@@ -1 +1 @@\n-same\n+new\n")
    assert f"{user.project} is stored apart" in user.redoubt("diff", "box", "--dir", "/").stderr
    for directory, cause in (("/none", "neither the sandbox nor its image"), ("/tmp", "not stored"),
                             ("testbed", "not an absolute path"), (user.project, "in the project")):
        assert cause in user.redoubt("diff", "box", "--dir", directory, status=2).stderr


def test_without_a_project_or_an_image_the_diff_is_of_the_workspace(user):
    user.sh("mkdir d; echo text > d/file; echo home > ~/file; chmod 0 d", "--name", "box",
            "--no-workspace")
    user.host("git", "apply", input=user.redoubt("diff", "box").stdout)
    assert user.read("d/file") == "text\n"
    assert "1 file changed" in user.redoubt("diff", "box", "--stat").stdout
    assert "file" in user.changes("box", "--dir", user.home)
    assert "has no image" in user.redoubt("diff", "box", "--dir", "/usr", status=2).stderr


def test_an_attempt_is_compared_with_its_snapshot(user):
    make_testbed(user, WorkingDir="/testbed")
    run_in(user, "echo prepared | busybox tee same /workspace/notes", "--name", "base",
           "--no-workspace")
    user.redoubt("snapshot", "base", "prepared")
    run_in(user, "echo tried >> same; rm /workspace/notes", "--name", "attempt", "--no-workspace",
           image="prepared")
    user.redoubt("fork", "attempt", "fork")
    assert user.redoubt("diff", "fork").stdout.endswith("@@\n prepared\n+tried\n")
    assert user.changes("fork", "--dir", "/workspace")["notes"]["change"] == "deleted"
    assert run_in(user, "cat same; ls /workspace", "--name", "fork", image=None) == (
        "prepared\ntried\n")
