"""Forks share frozen copies, and yet behave as plain copies do."""

import random
import re
import subprocess

import pytest

from harness.images import Image, add_image, busybox, file, tar
from harness.live import Box

MANY = "mkdir {0}; head -c 8M /dev/urandom | split -b 16K -a 3 - {0}/"
SEE = """see() { cd "$1"; find "$2" -mindepth 1 -printf '%p %y %m %l\\n' | sort
    find "$2" -type f -readable | sort | xargs -r grep -a ''; }
    see . . 2>/dev/null || true; see ~ work 2>/dev/null || true"""
NAMES = ["a", "b", "c"]
# A fork gets its own copy of each file that is open for writing: here, of every other one.
HOLD = """for path in $(find "$top" ~/work -type f | sort | sed -n '1~2p'); do
    exec {fd}>> $path; done; sleep 1000 > /dev/null &"""


def frozen(user):
    return {path.name for path in user.state.glob("frozen.v1/*")}


def stored_kib(user):
    return int(subprocess.check_output(["du", "-sk", user.state]).split()[0])


def random_steps(chance, count):
    def path():
        return "/".join(chance.choices(NAMES, k=chance.randint(1, 3)))
    steps = []
    for _ in range(count):
        one, other, text = path(), path(), chance.randrange(10**6)
        steps.append(chance.choice([
            f"mkdir -p {one}; echo {text} > {one}/{chance.choice(NAMES)}", f"echo {text} >> {one}",
            f"mkdir -p {one}; echo {text} > {one}/file", f"rm -rf {one}", f"rm -f {one}/file",
            f"rm -rf {one}; mkdir {one}", f"rm -rf {one}; echo {text} > {one}",
            f"mv -T {one} {other}", f"chmod 750 {one}", f"ln -sfT /none/{text} {one}/link"]))
    script = "\n".join(steps)
    return f"set +e; exec 2>/dev/null\n{script}\nmkdir -p ~/work; cd ~/work\n{script}\ntrue"


@pytest.mark.parametrize("who, seed", [("user", 2), ("root", 3)])
def test_forks_of_every_generation_match_plain_copies(request, who, seed):
    user, chance = request.getfixturevalue(who), random.Random(seed)
    for path in ("a/a/file", "a/b/file", "b/file", "c/c/c/file"):
        user.write(path, "old\n")
    policy = 'version = 1\n[workspace]\nauto_sync = false\nmode = "%s"'
    flags = [user.policy(policy % mode) for mode in ("overlay", "copy")]
    pair = [Box.create(user, *some) for some in flags]
    seen = {}

    def agree():
        views = [box.sh(SEE).stdout for box in pair]
        assert views[0] == views[1]
        assert len({user.redoubt("diff", box.name, "--", ".").stdout for box in pair}) == 1
        return views[0]

    for generation in range(6):
        steps = random_steps(chance, 14)
        for box in pair:
            box.sh(f"top=$PWD; {steps}\n{HOLD}")
        seen[pair[0].name] = agree()
        pair = [box.fork() for box in pair]
        if generation % 2:
            user.write(f"{chance.choice(NAMES)}/theirs{generation}", "the user's\n")
            dropped = chance.choice(sorted(user.changes(pair[0].name)))
            for box in pair:
                user.redoubt("sync", box.name, status=None)
                user.redoubt("discard", box.name, "--", dropped, status=None)
    agree()
    assert all(Box(user, name).sh(SEE).stdout == view for name, view in seen.items())
    lists = [path.read_text().split() for path in user.state.glob("sandboxes/*/frozen/workspace")]
    assert len(lists) == 6 and max(map(len, lists)) == 3

    # Stopped, they are written without a mount; applied, they leave the same project.
    pair = [box.fork(f"last{number}") for number, box in enumerate(pair)]
    results = []
    for box, some in zip(pair, flags):
        box.stop()
        before = user.host_sh(SEE).stdout
        dropped = user.redoubt("discard", box.name, "--", max(user.changes(box.name)), status=None)
        assert dropped.returncode == 0 or "is in the way" in dropped.stderr
        view = user.sh(SEE, "--name", box.name, *some).stdout
        user.redoubt("apply", box.name, status=None)
        results.append((view, user.host_sh(SEE).stdout))
        user.redoubt("apply", box.name, "--undo")
        assert results[-1][1] != before == user.host_sh(SEE).stdout
    assert results[0] == results[1]


def test_twenty_forks_take_the_space_of_one_and_free_it_when_they_go(user):
    user.sh(f"{MANY.format('built')}; {MANY.format('~/cache')}; head -c 32M /dev/urandom > big",
            "--name", "box")
    alone = stored_kib(user)
    user.redoubt("fork", "box", "fork0")
    one = stored_kib(user) - alone
    for number in range(1, 20):
        user.redoubt("fork", "box", f"fork{number}")
    assert one > 48 * 1024 and stored_kib(user) - alone < 1.1 * one

    # What a fork shares is not what it has written.
    user.sh("cat big built/* ~/cache/* > /dev/null; sleep 0.3", "--name", "fork0", "--disk", "4M")
    assert "more than its" in user.sh("touch built/*; sleep 30", "--name", "fork0", "--disk", "4M",
                                      status=137).stderr
    user.redoubt("discard", "box")
    assert "kept 2 frozen copies (48" in user.redoubt("prune").stderr
    for number in range(19):
        user.redoubt("discard", f"fork{number}")
    assert user.sh("ls built ~/cache | wc -l", "--name", "fork19").stdout == "1027\n"
    user.redoubt("discard", "fork19")
    assert not frozen(user)


def test_a_fork_misses_no_change(box, user):
    box.sh("mkdir -p wide/{1..64}; touch wide/{1..64}/file")
    box.sh("echo 0000 | tee same mapped moved > ~/file; touch -d 2020-01-01 same; ln -s 0 link")
    mapper = box.start("""exec python3 -uc "if 1:
        import mmap, os, sys
        with open('mapped', 'r+b') as file:
            pages = mmap.mmap(file.fileno(), 0)
        os.closerange(3, 99)
        pages[0:4] = b'1111'
        print('ready')
        for line in sys.stdin:
            pages[0:4] = line[:4].encode()
            print('done')
        " """)
    look = "cat same mapped ~/file; readlink link; stat -c %a moved; cat wide/*/file"
    assert box.fork().sh(look).stdout == "0000\n1111\n0000\n0\n644\n"
    first = frozen(user)

    # The page is dirty already, so this write moves no time. The rest is still shared.
    print("2222", file=mapper.stdin, flush=True)
    assert mapper.stdout.readline() == "done\n"
    assert box.fork().sh("cat mapped").stdout == "2222\n"
    assert frozen(user) == first

    for change in ("echo 3333 > same; touch -d 2020-01-01 same", "ln -sf 1 link", "chmod 600 moved",
                   "echo 4444 > ~/file", "echo 5555 > wide/50/file"):
        before = frozen(user)
        box.sh(change)
        assert box.fork().sh(look).stdout == box.sh(look).stdout
        assert len(frozen(user) - before) == 1


def test_a_fork_has_the_neighbours_of_what_it_cannot_share(user):
    kinds = {"open": "exec {fd}> open/db", "closed": "mkdir -m 0 closed/db",
             "unreadable": "touch unreadable/db; chmod 0 unreadable/db"}
    for name in kinds:
        user.write(f"{name}/old", "old\n")
    box = Box.create(user)
    box.sh("".join(f"rm -r {name}; mkdir {name}; touch {name}/a; {make}\n"
                   for name, make in kinds.items()) + "sleep 1000 > /dev/null &")
    expected = [f"{name}/{entry}" for name in sorted(kinds) for entry in ("a", "db")]
    assert box.fork().sh("echo */*").stdout.split() == expected


def test_a_fork_is_not_charged_for_what_others_write(user):
    box = Box.create(user, "--no-workspace", "--disk", "4M")
    box.sh("touch file ~/file")
    fork = box.fork()
    # As overlayfs makes them. The count must not depend on a backend opening them afterwards.
    home, scratch = user.state.glob("sandboxes/*/*-work/work")
    home.chmod(0)
    scratch.chmod(0)
    (user.state / "other").write_bytes(bytes(64 << 20))
    fork.sh("sleep 0.5")
    assert fork.sh("head -c 8M /dev/zero > big; sleep 30", status=None).returncode != 0


def test_a_thaw_is_flushed_and_leaves_no_deleted_file_even_if_it_is_killed(root):
    keep = 'version = 1\n[filesystem]\nkeep = ["~/.notes"]\n'
    flags = root.policy(keep)
    root.sh("cd; mkdir d .claimed; touch x d/x d/stays .claimed/file", "--name", "box", *flags)
    for name in "whole", "killed":
        root.redoubt("fork", "box", name)
        root.sh("cd; rm x d/x; chmod 500 d", "--name", name, *flags)
    # A kept path cannot lie in a frozen copy. Without an overlay, a whiteout would show.
    flags = root.policy(keep.replace(".notes", ".claimed") + '[workspace]\nmode = "copy"')
    log = root.home / "calls"

    def trace(*arguments, fault=(), status=0):
        root.host("strace", "-fy", "-o", log, "-e", "trace=syncfs,renameat,renameat2,unlinkat",
                  *fault, root.program, *arguments, status=status)
        steps = r'syncfs|RENAME_EXCHANGE|frozen>, "home"|"x"'
        return " ".join(re.findall(steps, log.read_text()))

    assert trace("run", "--name", "whole", *flags, "true").startswith(
        'syncfs RENAME_EXCHANGE syncfs frozen>, "home" syncfs "x" "x" syncfs')
    trace("run", "--name", "killed", *flags, "true", status=None,
          fault=["-e", "inject=syncfs:signal=KILL:when=3"])
    assert list(root.state.glob("sandboxes/*/home.thawed"))
    for name in "whole", "killed":
        seen = root.sh("cd; find . -type c; ls d; stat -c %a d", "--name", name, *flags).stdout
        assert seen == "stays\n500\n"
    assert not list(root.state.glob("sandboxes/*/home.thawed"))
    assert trace("discard", "box").startswith("syncfs")


@pytest.mark.parametrize("is_running", [True, False])
def test_a_file_that_has_replaced_a_directory_is_discarded_only_by_name(user, is_running):
    for path in "d/e/back", "d/e/gone", "link/back":
        user.write(path, "old\n")
    box = Box.create(user, "--name", "box")
    box.sh("rm -r d link; echo new | tee d > other; ln -s other link")
    if not is_running:
        box.stop()
    refused = user.redoubt("discard", "box", "--", "d/e/back", status=1).stderr
    assert "add it to the paths: d" in refused and "d" in user.changes("box")
    user.redoubt("discard", "box", "--", "d", "link")
    assert sorted(user.changes("box")) == ["other"]


def test_a_forks_commits_and_held_files_are_reviewed_as_the_originals(anyone):
    git = "git -c user.name=A -c user.email=a@example.com"
    anyone.write("file", "old\n")
    anyone.host_sh(f"git init -q; git add .; {git} commit -qm first")
    box = Box.create(anyone)
    box.sh(f"echo new > file; {git} commit -qam second; echo '. ./helper' > .envrc; touch helper")
    fork = box.fork("fork")
    # A review of the original is no change to it.
    before = frozen(anyone)
    assert "second" in anyone.redoubt("diff", box.name).stdout
    box.fork()
    assert frozen(anyone) == before

    fork.sh(f"echo newer > file; {git} commit -qam third")
    assert anyone.changes("fork")["helper"]["held_for"] == "run or loaded by .envrc"
    anyone.redoubt("apply", "fork", status=1)
    assert anyone.host_sh("git log --format=%s").stdout == "third\nsecond\nfirst\n"
    assert not (anyone.project / "helper").exists()


def test_an_applied_fork_saves_the_memory_and_caches_of_its_original(user):
    keep = user.policy('version = 1\n[filesystem]\nkeep = ["~/.notes", "~/.cache/tool"]')
    user.sh("mkdir -p ~/.notes ~/.cache/tool; echo 1 | tee ~/.notes/old > ~/.cache/tool/old", *keep)
    user.sh("echo 2 | tee file ~/.notes/new ~/.cache/tool/{new,gone}", "--name", "box", *keep)
    user.redoubt("fork", "box", "fork")
    look = "cd; echo .notes/* .cache/tool/*"
    expected = ".notes/new .notes/old .cache/tool/new .cache/tool/old\n"
    assert user.sh(f"rm ~/.cache/tool/gone; {look}", "--name", "fork", *keep).stdout == expected
    assert len(frozen(user)) == 2
    user.redoubt("apply", "fork")
    assert user.sh(look, *keep).stdout == expected


def test_a_fork_can_go_without_an_overlay_and_names_a_damaged_list(user):
    user.sh("mkdir d; touch d/stays d/goes", "--name", "box", "--no-workspace")
    for name in ("fork", "damaged"):
        user.redoubt("fork", "box", name)
    user.sh("rm d/goes", "--name", "fork")
    copy = user.policy('version = 1\n[workspace]\nmode = "copy"')
    *names, filesystem = user.sh("ls d; stat -fc %T .", "--name", "fork", *copy).stdout.split()
    assert names == ["stays"] and "overlay" not in filesystem
    (listed,) = user.state.glob("sandboxes/*/frozen/scratch")
    listed.write_text("")
    assert "is damaged" in user.sh("true", "--name", "damaged", status=125).stderr
    assert "is damaged" in user.redoubt("prune", status=1).stderr and frozen(user)
    user.redoubt("discard", "damaged")
    assert "removed 2 frozen copies" in user.redoubt("prune").stderr and not frozen(user)


def test_a_fork_and_a_restart_keep_an_images_system_and_edits_to_its_hosts(anyone):
    add_image(anyone, Image(tar(*busybox(), file("etc/hosts", "the image's\n"), file("opt/old"))))
    box = Box.create(anyone, "--image", "box", "--name", "first", "--no-workspace")
    box.exec("sh", "-ec", "echo 10.0.0.5 db >> /etc/hosts; rm /opt/old; touch /opt/new")
    look = ["sh", "-ec", "cat /etc/hosts; ls /opt"]
    seen = box.exec(*look).stdout
    assert seen.startswith("127.0.0.1 localhost\n") and seen.endswith("10.0.0.5 db\nnew\n")
    assert box.fork().fork().exec(*look).stdout == seen
    box.stop()
    assert anyone.redoubt("run", "--name", "first", "--", *look).stdout == seen
