"""The confined processes that parse an image."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness.images import (Image, add_image, archive_of, file, listed_images, oci_layout, root_of,
                            store_is_empty, tar)
from harness.processes import descendants, is_alive, status_of
from harness.user import wait_until

LAYER = tar(file("etc/first", "1"), file("etc/second", "2"))


def begin_import(user):
    """Gives an import that waits for the rest of its archive, and its workers by name."""
    process = user.spawn(user.program, "image", "import", "-", "box", text=False,
                         env={"CANARY": "made-up"})
    process.stdin.write(LAYER[:1024])
    process.stdin.flush()
    wait_until(lambda: list(user.state.glob("images/drafts/*/*/etc/first")), "the first file")
    return process, {status_of(pid)["Name"]: pid for pid in descendants(process.pid)}


def confinement_of(pid):
    status = status_of(pid)
    return {"variables": b"CANARY" in Path(f"/proc/{pid}/environ").read_bytes(),
            "filters": int(status["Seccomp_filters"]) - int(status_of("self")["Seccomp_filters"]),
            "memory": re.search(r"Max data size +\d", Path(f"/proc/{pid}/limits").read_text())
            is not None}


def open_files(pid):
    return {re.sub(r":\[\d+\]", "", os.readlink(fd)) for fd in Path(f"/proc/{pid}/fd").iterdir()}


def test_an_archive_is_parsed_by_workers_that_have_only_the_stream_or_the_tree(anyone):
    process, workers = begin_import(anyone)
    assert set(workers) == {"redoubt-inflate", "redoubt-extract"}
    assert confinement_of(process.pid) == {"variables": True, "filters": 0, "memory": False}
    for pid in workers.values():
        assert confinement_of(pid) == {"variables": False, "filters": 1, "memory": True}
        assert int(status_of(pid)["CapPrm"], 16) == 0
    assert open_files(workers["redoubt-inflate"]) == {"/dev/null", "socket", "pipe"}
    tree, = map(str, anyone.state.glob("images/drafts/*/*"))
    assert os.readlink(f"/proc/{workers['redoubt-extract']}/root") == tree
    assert {name for name in open_files(workers["redoubt-extract"])
            if not name.startswith(tree)} == {"socket"}

    errors = process.communicate(LAYER[1024:], 60)[1]
    assert process.returncode == 0, errors
    assert (root_of(anyone) / "etc/second").read_text() == "2"
    assert not any(map(is_alive, workers.values()))


def test_each_worker_is_under_landlock_and_seccomp_before_it_reads(user, top):
    logs = user.mkdir(top / "logs")
    source = user.write("a.tar", archive_of(oci_layout(("1", Image(LAYER)))))
    user.host("strace", "-ff", "-s", "4096", "-o", logs / "calls", "-e",
              "trace=execve,landlock_restrict_self,seccomp,read,recvmsg",
              user.program, "image", "import", source, "box")
    roles = set()
    for calls in (log.read_text() for log in logs.iterdir()):
        if role := re.search(r'"--image-([a-z-]+)"', calls):
            roles.add(role[1])
            before, after = re.split(r"landlock_restrict_self.*= 0\nseccomp.*= 0\n", calls)
            image_bytes = r"ustar|sha256:|\\37\\213"
            assert re.search(image_bytes, after) and not re.search(image_bytes, before)
    assert roles == {"decompressor", "extractor", "document-parser"}


@pytest.mark.parametrize("name, role", [("redoubt-inflate", "decompressor"),
                                        ("redoubt-extract", "extractor")])
def test_a_killed_worker_leaves_no_partial_image(user, name, role):
    process, workers = begin_import(user)
    os.kill(workers[name], signal.SIGKILL)
    assert process.wait(60) == 1
    assert f"the {role} ended early: killed" in process.stderr.read().decode()
    assert store_is_empty(user) and listed_images(user) == []
    assert not any(map(is_alive, workers.values()))
    add_image(user, LAYER)


def test_ctrl_c_ends_an_import_whose_workers_hang(user):
    process, workers = begin_import(user)
    for pid in workers.values():
        os.kill(pid, signal.SIGSTOP)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT
    assert store_is_empty(user) and not any(map(is_alive, workers.values()))
