"""Random file and git operations on both sides, with several sandboxes, applies, undos and kills.

Each edit adds a line that no other has, so every piece of work can be traced. The oracle for a
merge is git itself. REDOUBT_TEST_SEEDS=N tries more seeds.
"""

import json
import os
import random
import re

import pytest

from harness.projects import Agent, git, make_repository, with_fault

SEEDS = range(int(os.environ.get("REDOUBT_TEST_SEEDS", 4)))
FILES = {f"d/{name}" if name in "cd" else name: "".join(f"{name} {n}\n" for n in range(40))
         for name in "abcd"}
MANUAL_SYNC = "version = 1\n[workspace]\nauto_sync = false\n"

# It does some operations, and prints what that side then has.
OPERATIONS = r"""
import glob, json, os, random, re, subprocess, sys

side, seed, count = sys.argv[1:]
chance = random.Random(seed)
done = []

def git(*words):
    return subprocess.run(["git", *words], capture_output=True, text=True).stdout.strip()
def files(): return sorted(p for p in glob.glob("**", recursive=True) if os.path.isfile(p))
def branches(): return git("branch", "--format=%(refname:short)").split()
def fresh(): return f"{side}-{chance.getrandbits(40):010x}"

def edit():
    path = chance.choice(files())
    lines = open(path).readlines()
    lines.insert(chance.randrange(len(lines) + 1), fresh() + "\n")
    open(path, "w").writelines(lines)
def create(): open(chance.choice(["", "d/"]) + fresh()[-4:], "w").write(fresh() + "\n")
def delete(): len(files()) > 2 and os.unlink(chance.choice(files()))
def rename(): os.rename(chance.choice(files()), fresh()[-4:])
def commit(): edit(); git("add", "-A"); git("commit", "-m", "work")
def amend(): edit(); git("add", "-A"); git("commit", "--amend", "-m", "amended")
def reset(): git("reset", "--hard", chance.choice(["HEAD", "HEAD~"]))
def rebase(): git("rebase", chance.choice(branches())); git("rebase", "--abort")
def branch(): git("switch", "-c", "b" + fresh()[-4:])
def switch(): git("switch", chance.choice(branches()))
def stash(): git("stash", "-u")
def gc(): git("reflog", "expire", "--expire=now", "HEAD", "main"); git("gc", "--prune=now")
def tag(): git("tag", "t" + fresh()[-4:])
def delete_ref():
    git(*chance.choice([["branch", "-D", name] for name in branches() if name != "main"]
                       + [["tag", "-d", name] for name in git("tag").split()] + [["version"]]))

weights = {edit: 8, create: 2, delete: 1, rename: 1, commit: 7, amend: .7, reset: 1, rebase: .5,
           branch: .7, switch: .7, stash: .7, gc: .7, tag: .7, delete_ref: .7}
for operation in chance.choices(list(weights), list(weights.values()), k=int(count)):
    done.append(operation.__name__)
    try:
        operation()
    except (OSError, IndexError):
        pass

def marks(text): return sorted(set(re.findall(r"\w+-[0-9a-f]{10}", text)))
stashes = git("stash", "list", "--format=%H").split()
print(json.dumps({
    "done": done, "tree": {path: open(path).read() for path in files()},
    "branch": git("branch", "--show-current"), "commit": git("rev-parse", "HEAD"),
    "refs": dict(line.split()[::-1] for line in git("show-ref", "--heads", "--tags").splitlines()),
    "in_head": marks(git("grep", "-h", ".", "HEAD")), "status": git("status", "--porcelain"),
    "in_git": marks(git("log", "-p", "-m", "--all", *stashes))}))
"""


def marks(tree):
    return set(re.findall(r"\w+-[0-9a-f]{10}", "".join(tree.values())))


def everywhere(side):
    return marks(side["tree"]) | set(side["in_git"])


class Model:
    def __init__(self, user, seed):
        self.user, self.chance = user, random.Random(seed)
        make_repository(user, FILES)
        user.host_sh("git commit -qm second --allow-empty; git branch old HEAD~")
        self.script = user.write(user.home / "tools/operations.py", OPERATIONS)
        self.flags = ("--read", self.script.parent, *user.policy(MANUAL_SYNC))
        self.oracle = user.home / "oracle"
        git(user, "init", "-q", self.oracle)
        self.landed = set()

    def command(self, side, count):
        return f"python3 -IS {self.script} {side} {self.chance.getrandbits(40)} {count}"

    def host(self, count=0):
        return json.loads(self.user.host_sh(self.command("user", count)).stdout)

    def gits_merge(self, base, ours, theirs):
        """The tree that git makes of these three, or None where it has a conflict."""
        stream = ""
        for name, tree in (("base", base), ("ours", ours), ("theirs", theirs)):
            stream += (f"reset refs/heads/{name}\ncommit refs/heads/{name}\n"
                       f"committer t <t@t> 0 +0000\ndata {len(name)}\n{name}\n"
                       + ("from refs/heads/base\n" if name != "base" else "") + "deleteall\n")
            for path, text in tree.items():
                stream += f"M 644 inline {path}\ndata {len(text)}\n{text}\n"
        git(self.user, "fast-import", "--quiet", "--force", input=stream, cwd=self.oracle)
        merged = self.user.host("git", "merge-tree", "--write-tree", "ours", "theirs",
                                cwd=self.oracle, status=None)
        if merged.returncode != 0:
            return None
        top = merged.stdout.strip()
        return {path: self.user.host("git", "show", f"{top}:{path}", cwd=self.oracle).stdout
                for path in git(self.user, "ls-tree", "-r", "--name-only", top,
                                cwd=self.oracle).split()}

    def apply(self, name):
        if self.chance.random() < 0.3:
            call = self.chance.choice(["write", "renameat", "fsync", "wait4"])
            with_fault(self.user, call, "signal=KILL", self.chance.randint(1, 25), "apply", name)
        return self.user.redoubt("apply", name, status=None)

    def check_apply(self, name, start, inside, is_first):
        before = self.host()
        history = self.user.redoubt("undo", "--list", "--json").stdout
        run = self.apply(name)
        after = self.host()
        context = run.stderr, inside["done"]
        assert run.returncode in (0, 1) and "failed:" not in run.stderr, context
        git(self.user, "fsck", "--strict", "--no-dangling")

        # Of the user's work, only what the sandbox saw and removed may go.
        removed_inside = marks(start["tree"]) - marks(inside["tree"])
        assert everywhere(before) - removed_inside <= everywhere(after), context
        assert set(before["in_git"]) <= set(after["in_git"]), context
        # Of the sandbox's, all is on the host once the apply says that it is complete.
        own = {mark for mark in everywhere(inside) if mark.startswith(name)}
        if run.returncode == 0:
            assert own - self.landed <= everywhere(after), context

        # Nothing that the user removed returns.
        for ref in set(start["refs"]) - set(before["refs"]):
            assert ref not in after["refs"] or "redoubt/" in ref, (ref, context)
        stayed = (inside["branch"] == start["branch"] == before["branch"] == after["branch"]
                  and not {"rebase", "reset", "switch", "stash"} & set(inside["done"]))
        if stayed:
            assert not marks(after["tree"]) - marks(before["tree"]) - (own - self.landed), context
            dropped = set(start["in_head"]) - set(before["in_head"]) - marks(before["tree"])
            assert not dropped & set(after["in_head"]), context
        if before["branch"] not in (start["branch"], inside["branch"]) and (
                before["commit"] not in (start["commit"], inside["commit"])):
            assert after["tree"] == before["tree"], context
        # Commits and their files go together.
        if run.returncode == 0 and not before["status"] and not inside["status"]:
            assert not after["status"], context

        merged = self.gits_merge(start["tree"], before["tree"], inside["tree"])
        is_plain = is_first and inside["branch"] == start["branch"] == before["branch"]
        if is_plain and merged is not None:
            waits = re.search("waits as|not applied: they go", run.stderr)
            assert after["tree"] == merged or waits and after["tree"] == before["tree"], context
            # Between clean trees, only a rewrite or a deleted ref may stop what git would merge.
            if not (start["status"] or before["status"] or inside["status"]
                    or {"amend", "reset", "rebase", "switch"} & set(inside["done"])):
                assert after["tree"] == merged or "cherry-pick" in run.stderr, context

        if self.chance.random() < 0.3 and (
                history != self.user.redoubt("undo", "--list", "--json").stdout):
            self.check_undo(name, before, after)
        self.landed |= own & everywhere(after)

    def check_undo(self, name, before, after):
        def state(side):
            refs = {ref: at for ref, at in side["refs"].items() if "redoubt/" not in ref}
            return side["tree"], side["branch"], side["status"], refs

        self.user.redoubt("undo")
        assert state(self.host()) == state(before)
        self.user.redoubt("apply", name, status=None)
        assert state(self.host()) == state(after)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_work_is_lost_nothing_removed_returns_and_merges_are_gits(user, mode, seed):
    model = Model(user, seed)
    chance = model.chance
    for turn in range(2):
        start = model.host(2)
        names = [f"box{turn}x{n}" for n in range(3)]
        agent = Agent(user, "--name", names[0], *model.flags)

        def work(name, count):
            script = model.command(name, count)
            return json.loads(agent.sh(script) if name == names[0] else
                              user.sh(script, "--name", name, *model.flags).stdout)

        inside = {name: work(name, chance.randint(1, 4)) for name in names}
        for name in chance.sample(names, len(names)):
            model.host(chance.randint(0, 3))
            model.check_apply(name, start, inside[name], True)
        # One of them goes on, after a sync.
        name = chance.choice(names)
        user.redoubt("sync", name, status=None)
        synced = work(name, 0)
        assert {mark for mark in marks(inside[name]["tree"]) if mark.startswith(name)} - (
            model.landed) <= marks(synced["tree"])
        later = work(name, 2)
        later["done"] += inside[name]["done"]
        model.check_apply(name, synced, later, False)
        agent.end()
