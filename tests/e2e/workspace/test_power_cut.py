"""The power of an emulated guest is cut while applies are under way.

Each apply has a disk of its own and is stopped at another system call. The guest's ext4 is mounted
so that names reach the disk ahead of contents, which is the worst that a filesystem may do.
"""

import os
import re
import shutil
import signal
import subprocess

import pytest

from harness.microvm import UNPACKED

FEW, MANY = 3, 70
NO_FLUSHES = "-e inject=fsync,syncfs:retval=0"
# How many files, and where strace stops the apply. The last is the control.
CUTS = [(FEW, "-e inject=renameat:signal=KILL:when=4"),
        (FEW, "-e inject=renameat:signal=KILL:when=5"), (FEW, ""),
        (MANY, "-e inject=renameat:signal=KILL:when=40"), (MANY, ""), (FEW, NO_FLUSHES)]

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t devtmpfs dev /dev 2>/dev/null
echo 0 >/proc/sys/vm/dirty_writeback_centisecs
export HOME={home} PATH=/bin
on_disk() {{
  unshare -m sh -c "mount -t ext4 -o data=writeback,noauto_da_alloc,commit=600 /dev/nvme0n$1 {top}
                    cd {project}; $2"
}}
"""
# The fsync of another file commits the journal, and the sleep keeps the disk from being unmounted.
CUT = """
on_disk {disk} 'strace -f -o /dev/null {fault} redoubt apply
  dd if=/dev/zero of=../unrelated bs=1 count=1 conv=fsync; sleep 1000 &'
"""
RECOVER = """
on_disk {disk} 'count() {{ echo "disk {disk} $1: $(cat * | sort | uniq -c | xargs)"; }}
  count cut; redoubt apply; count applied; redoubt undo; count undone'
"""


def make_image(source, image, size):
    subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", source, image, size], check=True,
                   capture_output=True)


def make_system(place, user, script):
    programs = {"/bin/busybox": shutil.which("busybox"), "/bin/strace": shutil.which("strace"),
                "/bin/redoubt": user.program}
    for program in list(programs.values()):
        needed = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        programs |= {path: path for path in re.findall(r"(/\S+) \(0x", needed)}
    for path, source in programs.items():
        (place / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, place / path[1:])
    for directory in ("proc", "dev", str(user.top)[1:]):
        (place / directory).mkdir(parents=True, exist_ok=True)
    (place / "init").write_text(
        INIT.format(home=user.home, top=user.top, project=user.project) + script
        + "echo finished; sleep 1000\n")
    (place / "init").chmod(0o755)
    make_image(place, f"{place}.img", "96M")
    return f"{place}.img"


def boot_and_cut(system, disks):
    """Gives what the guest printed before its emulator was killed."""
    [kernel] = UNPACKED.glob("boot/vmlinuz-*")
    command = ["qemu-system-x86_64", "-accel", "tcg", "-m", "512", "-nic", "none", "-display",
               "none", "-monitor", "none", "-serial", "stdio", "-no-reboot", "-kernel", kernel,
               "-append", "root=/dev/nvme0n1 rw rootwait init=/init console=ttyS0 quiet panic=-1",
               "-device", "nvme,id=disks,serial=disks"]
    for number, image in enumerate([system, *disks], 1):
        command += ["-drive", f"file={image},format=raw,if=none,id=d{number}",
                    "-device", f"nvme-ns,drive=d{number},nsid={number}"]
    output = ""
    with subprocess.Popen(["timeout", "--foreground", "600", *command], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, text=True, errors="replace",
                          start_new_session=True) as guest:
        for line in guest.stdout:
            output += line
            if line.startswith("finished"):
                os.killpg(guest.pid, signal.SIGKILL)
    assert "finished" in output, output
    return output


@pytest.mark.extended
def test_a_power_cut_during_an_apply_loses_neither_sides_files(root, top):
    disks = []
    for count, _ in CUTS:
        root.redoubt("prune", "--all")
        root.host_sh(f"rm -f *; for n in $(seq {count}); do echo mine >$n; done")
        root.sh("for file in *; do echo theirs >$file; done")
        disks.append(top / f"disk{len(disks)}.img")
        make_image(root.top, disks[-1], "16M")
    cuts = "".join(CUT.format(disk=n, fault=fault) for n, (_, fault) in enumerate(CUTS, 2))
    boot_and_cut(make_system(top / "first", root, cuts), disks)
    recovery = "".join(RECOVER.format(disk=n) for n, _ in enumerate(CUTS, 2))
    output = boot_and_cut(make_system(top / "second", root, recovery), disks)

    def found(disk, when):
        words = re.search(f"disk {disk} {when}: (.*)", output)[1].split()
        return dict(zip(words[1::2], map(int, words[::2])))

    for disk, (count, fault) in enumerate(CUTS[:-1], 2):
        assert sum(found(disk, "cut").values()) == count, output
        assert (found(disk, "applied"), found(disk, "undone")) == (
            {"theirs": count}, {"mine": count}), output
    assert any(len(found(disk, "cut")) == 2 for disk in (2, 3)), output
    assert len(found(5, "cut")) == 2, output
    assert found(len(CUTS) + 1, "undone") != {"mine": FEW}, output
