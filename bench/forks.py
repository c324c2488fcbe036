#!/usr/bin/python3
"""Measures a further fork of a sandbox that has not changed, and the space that forks take."""

import argparse
import os
import statistics
import subprocess
import time
from pathlib import Path

from startup import bubblewrap
from timing import fresh_home, make_project, quietly, redoubt, time_once

FORKS = 20


def stored_mib(home: Path) -> float:
    state = home / ".local/state/redoubt"
    counted = subprocess.run(["du", "-sk", state], capture_output=True, check=False)
    return int(counted.stdout.split()[0]) / 1024


def measure(home: Path, files: int, flags: list[str]) -> None:
    fill = (f"for d in $(seq {files // 20}); do mkdir -p built/$d; "
            "head -c 400K /dev/urandom | split -b 20K - built/$d/; done")
    names = ["box", *(f"fork{number}" for number in range(FORKS))]
    try:
        quietly(redoubt("create", "--rm", "--name", "box", *flags))
        quietly(redoubt("exec", "box", "--", "sh", "-ec", fill))
        alone = stored_mib(home)
        first, _ = time_once(redoubt("fork", "box", names[1]))
        one = stored_mib(home) - alone
        os.sync()
        further, peer = [], []
        for name in names[2:]:
            # A new sandbox first looks for the user's saves after 300 ms.
            time.sleep(0.5)
            peer.append(time_once(bubblewrap())[0])
            time.sleep(0.02)
            further.append(time_once(redoubt("fork", "box", name))[0])
        every = stored_mib(home) - alone
    finally:
        for name in names:
            subprocess.run(redoubt("stop", name), capture_output=True, check=False)
    fork, start = statistics.median(further), statistics.median(peer)
    print(f"\nForks of {files} files, {'without' if flags else 'with'} a project")
    print(f"{'the first':24}{first:9.1f} ms")
    print(f"{'a further one':24}{fork:9.1f} ms{fork / start:8.2f}x bubblewrap's {start:.1f} ms")
    print(f"{f'the space of {FORKS}':24}{every:9.1f} MiB{every / one:7.3f}x one's {one:.1f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--files", type=int, default=10_000)
    arguments = parser.parse_args()
    with fresh_home(arguments.program) as home:
        make_project(home / "project", 20)
        os.chdir(home / "project")
        measure(home, arguments.files, [])
        measure(home, arguments.files, ["--no-workspace"])


if __name__ == "__main__":
    main()
