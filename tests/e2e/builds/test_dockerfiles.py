"""What a Dockerfile makes, and what the cache spares."""

import os

from harness.builds import Exported, build, steps_that_ran
from harness.images import directory, file, hard_link, run_in, squeeze, tar

STAGES = r"""
    ARG BASE=box
    FROM $BASE AS tools
    ARG WORD=default
    COPY note /tmp/
    RUN --mount=type=cache,target=/var/cache/made,uid=1000 --mount=type=tmpfs,target=/scratch \
        --mount=source=src,target=/src,rw --mount=source=note,target=/bound <<END
    set -e
    echo run >> /var/cache/made/runs; echo lost > /src/a; touch /scratch/lost
    mkdir /out; echo $WORD $(cat /tmp/note /bound /var/cache/made/runs) > /out/made
    chown db:staff /out/made; chmod 4750 /out/made; ln /out/made /out/again
    END
    FROM box AS unused
    RUN exit 1
    FROM box
    COPY --from=tools /out /opt/out
    USER dev
    WORKDIR /workspace
    ENV GREETING="hello there"
    RUN <<END
    #!/bin/sh -e
    echo "$GREETING" $(id -un) $PWD $(tty) > ~/who; echo kept > /tmp/kept; touch here
    END
    CMD ["cat", "/home/dev/who"]
    """


def test_stages_users_and_mounts_make_the_image_and_the_cache_spares_the_work(any_builder):
    user = any_builder
    user.write("note", "noted")
    user.write("src/a", "a")
    assert len(steps_that_ran(build(user, STAGES))) == 4
    image = Exported(user)
    assert set(image.members) == {
        "opt", "opt/out", "opt/out/made", "opt/out/again", "workspace", "workspace/here", "home",
        "home/dev", "home/dev/who", "tmp", "tmp/kept"}
    assert image.contents["home/dev/who"] == "hello there dev /workspace not a tty\n"
    assert image.owner_and_mode("opt/out/made") == "70:50 4750"
    assert image.members["opt/out/made"].linkname == "opt/out/again"
    assert image.owner_and_mode("workspace") == "1000:1000 755"
    assert image.config["config"]["User"] == "dev" and user.read("src/a") == "a"
    made = [step["created_by"] for step in image.config["history"][1:] if "empty_layer" not in step]
    assert made == ["COPY --from=tools /out /opt/out", "WORKDIR /workspace", "RUN <<END"]

    os.utime(user.project / "note", (1, 1))
    assert steps_that_ran(build(user, STAGES)) == []
    assert Exported(user).config == image.config

    def tools(*flags):
        said = build(user, STAGES, "--target", "tools", "--build-arg", "WORD=given", *flags)
        return len(steps_that_ran(said)), run_in(user, "cat /out/made", image="built")
    assert tools() == (1, "given notednotedrun run\n")
    assert not {"scratch", "src", "bound", "var/cache/made"} & set(Exported(user).members)
    assert tools("--no-cache") == (2, "given notednotedrun\n")

    said = user.redoubt("prune").stderr
    assert "of build cache" in said and "kept 1 cache mount" in said
    said = user.redoubt("prune", "--state-size", "1").stderr
    assert "of build cache" not in said and "removed 1 cache mount" in said
    assert user.redoubt("list", "--json").stdout == "[]\n"


def test_copy_and_add_place_files_as_docker_does(builder):
    user = builder
    for path in ("a.txt", "b.txt", "src/c.py", "src/c.log", "src/deep/d.py", "tree/sbin/tool",
                 "out/e", "out/keep/f"):
        user.write(path, path)
    user.write(".dockerignore", "\ufeffout\r\n!out/keep\r\nb.txt\r\n")
    user.write("packed.bin", squeeze(tar(directory("./"), file("g/h", "h", 0o600, uid=70),
                                         hard_link("i", "g/h"))))
    user.write("plain.tar.gz", "no archive")
    os.symlink("a.txt", user.project / "alias")
    os.symlink("../a.txt", user.project / "src/link")
    build(user, """
        FROM box
        COPY *.txt none* alias /1/
        COPY --chown=dev:staff --chmod=u=rwX,g=rX,o= --exclude=*.log --link src /2/inner
        COPY --parents src/./**/d.py a.txt /3
        COPY ["out", "/4"]
        ADD packed.bin plain.tar.gz /5/
        COPY tree /
        COPY a.txt /sbin
        ARG WORD=expanded
        COPY <<ONE <<'TWO' /6/
        $WORD
        ONE
        $WORD
        TWO
        """)
    image = Exported(user)
    assert image.contents == {
        "1/a.txt": "a.txt", "1/alias": "a.txt", "2/inner/c.py": "src/c.py",
        "2/inner/deep/d.py": "src/deep/d.py", "3/deep/d.py": "src/deep/d.py", "3/a.txt": "a.txt",
        "4/keep/f": "out/keep/f", "5/g/h": "h", "5/plain.tar.gz": "no archive",
        "bin/tool": "tree/sbin/tool", "bin/a.txt": "a.txt", "6/ONE": "expanded\n",
        "6/TWO": "$WORD\n"}
    assert [image.owner_and_mode(path) for path in ("1/a.txt", "2", "2/inner", "2/inner/c.py",
                                                    "5/g/h")] == [
        "0:0 644", "1000:50 755", "1000:50 750", "1000:50 640", "70:0 600"]
    assert image.members["2/inner/link"].linkname == "../a.txt"
    assert image.members["5/i"].linkname == "5/g/h" and "sbin" not in image.members
    assert "Dockerfile:2: .dockerignore leaves out b.txt" in build(
        user, "FROM box\nCOPY b.txt /", status=1)


def test_a_fault_is_named_with_its_line_and_leaves_no_image(builder):
    user = builder
    said = build(user, "FROM box\nRUN true\n\nRUN --mount=type=ssh true", status=2)
    assert said.startswith("redoubt: Dockerfile:4: --mount=type=ssh is not supported")
    assert not (user.state / "journals").exists()
    noisy = "FROM box\nRUN echo -e 'why\\033]0;title\\007'; exit 3 #\x1b[2J"
    said = user.redoubt("image", "build", "-f", "-", ".", "built", status=1, input=noisy).stderr
    assert "  | why" in said and "Dockerfile:2: RUN failed with status 3" in said
    assert "\x1b" not in said and "\a" not in said
    assert "built" not in user.redoubt("image", "list").stdout
