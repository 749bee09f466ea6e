"""Times work: a whole task beside git's own checkout, and programs inside beside outside."""

import os
import shutil
import struct
import sys
from pathlib import Path

from timing import Bench, each_caller

PROJECT = Path(__file__).resolve().parents[2]
FILES = 20_000
ROUNDS = 21
# One instruction: BPF_RET with SECCOMP_RET_ALLOW.
ALLOW_EVERYTHING = struct.pack("HBBI", 0x06, 0, 0, 0x7FFF0000)


def show(bench: Bench, what: str, times: list[float]) -> None:
    ours, theirs, *others = times
    ratios = "".join(f"{time / theirs:>7.2f}x" for time in (ours, *others))
    print(f"{bench.caller:<10}{what:<34}{ours:>8.0f} ms{theirs:>8.0f} ms{ratios}", flush=True)


def time_task(bench: Bench, cordon: str) -> None:
    """Neither side's checkout is deleted, as new files are slow where many have just been."""
    task = f"{cordon} run -- sh -c 'echo changed >0/0'"
    checkout = f"sh -c 'git worktree add -q --detach $(mktemp -d -p {bench.folder})'"
    show(bench, f"a task, {FILES:,} files", bench.medians([task, checkout], ROUNDS, 1, prepare="sync -f ."))


def time_inside(bench: Bench, cordon: str, what: str, script: str) -> None:
    """Also under the shortest seccomp filter, to tell the kernel's price for having one from cordon's."""
    shortest = bench.folder / "allow.bpf"
    shortest.write_bytes(ALLOW_EVERYTHING)
    filtered = f"sh -c 'exec bwrap --dev-bind / / --seccomp 9 \"$@\" 9<{shortest}' - "
    commands = [f"{front}sh -ec '{script}'" for front in (f"{cordon} run --in-place -- ", "", filtered)]
    bench.checkout, checkout = bench.folder / "sources", bench.checkout
    show(bench, what, bench.medians(commands, ROUNDS, 1))
    bench.checkout = checkout


def copy_sources(bench: Bench) -> None:
    """cordon's own base/, as a C program to build."""
    shutil.copytree(PROJECT / "base", bench.folder / "sources" / "base")
    (bench.folder / "sources" / "version.inc").write_text('#define VERSION "0"\n#define COMMIT "0"\n')
    for path in [bench.folder / "sources", *(bench.folder / "sources").rglob("*")]:
        os.chown(path, bench.uid, -1)


def main() -> None:
    print(f"{f'Work, medians of {ROUNDS}':<44}{'cordon':>11}{'without':>11}{'ratio':>8}  any filter")
    for bench, cordon in each_caller(sys.argv[1]):
        bench.fill(bench.checkout, FILES)
        bench.commit(bench.checkout)
        time_task(bench, cordon)
        copy_sources(bench)
        time_inside(bench, cordon, "a parallel C build",
                    "ls base/*.c | xargs -P $(nproc) -I % cc -O2 -D_GNU_SOURCE -I. -c % -o %.o")
        time_inside(bench, cordon, "tests that fork, open and write",
                    "for i in $(seq 150); do cp -r base t; diff -r base t; rm -r t; done")
        time_inside(bench, cordon, "nothing but system calls",
                    "dd if=/dev/zero of=/dev/null bs=1 count=2M status=none")


if __name__ == "__main__":
    main()
