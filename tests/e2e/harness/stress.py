"""What the stress tests share: their size, their seed, and what counts as left behind."""

import os
import re
from pathlib import Path

import pytest

from .processes import status_of

IS_FULL = os.environ.get("REDOUBT_STRESS") == "full"
SEED = os.environ.get("REDOUBT_STRESS_SEED", "1")
LONGEST_WAIT = 3600 if IS_FULL else 120
KEY = "sk-made-up-5c1e7a9d03b84f62"

# All that the state may hold once every sandbox has gone.
LASTING = re.compile(r"""(journals|heads|outbox)/[0-9a-f]{12}\.jsonl? | (names|latest)/[^.].*
    | memo\.v1/[0-9a-f]{16} | authority/[^.].* | journal-key\.v1 | pruned
    | journals | heads | outbox | spools | names | latest | memo\.v1 | authority | sandboxes
    | etc\.v1(/current | /[0-9a-f]{12}(/.*)?)?
    | images | images/drafts | apply\.lock | history | mirrors | frozen\.v1""", re.X)
# What is kept beyond that for a time, or until `prune --all`.
RETAINED = re.compile(r"(mirrors/[0-9a-f]{16}|history/[0-9a-f]{8})(/.*)?")


def size(short, full):
    return full if IS_FULL else short


def only_in_full(*values):
    """For a list of parameters. The short form does not collect it."""
    return [pytest.param(*values)] if IS_FULL else []


def leftovers(user, is_pruned=True):
    """What is in the state and should not outlast the sandboxes."""
    paths = (str(path.relative_to(user.state)) for path in user.state.rglob("*"))
    return sorted(path for path in paths if not LASTING.fullmatch(path)
                  and (is_pruned or not RETAINED.fullmatch(path)))


def prune_an_hour_later(user):
    """Drafts and cgroups are taken for abandoned only once they are old."""
    for path in [*(user.state / name for name in leftovers(user)), *user.cap.inner_cgroups()]:
        os.utime(path, (0, 0), follow_symlinks=False)
    user.redoubt("prune", "--all")


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def private_memory(pid):
    return int(status_of(pid)["RssAnon"].split()[0]) << 10


def mounts():
    return Path("/proc/thread-self/mountinfo").read_text()


def is_sanitized(user):
    """Such a program keeps what it has freed, so its memory says nothing."""
    return b"AddressSanitizer" in user.program.read_bytes()
