"""Times a whole task that starts on a set-up, beside a new worktree with and without an install."""

import io
import json
import os
import random
import shlex
import sys
import tarfile
import time
from pathlib import Path

from timing import Bench, each_caller

TRACKED = 20_000
PACKAGES, FILES_IN_EACH = 500, 100
AT_ONCE = 100
ROUNDS = 15
INSTALL = "npm install --offline --no-audit --no-fund --no-package-lock --loglevel=error"
TENFOLD = INSTALL + "; mv node_modules one; cp -r one node_modules; " \
    "for i in $(seq 8); do cp -r one node_modules/$i; done; mv one node_modules/9"
CHANGE = "test -s node_modules/p0/0.js && echo changed >0/0"


def write_packages(checkout: Path) -> None:
    """As archives in the repository, so that npm needs no registry."""
    (checkout / "vendor").mkdir()
    for number in range(PACKAGES):
        files = {f"{file}.js": f"module.exports = [{number}, {file}];\n" for file in range(FILES_IN_EACH - 1)}
        files["package.json"] = json.dumps({"name": f"p{number}", "version": "1.0.0"})
        with tarfile.open(checkout / f"vendor/p{number}.tgz", "w:gz") as archive:
            for name, text in files.items():
                entry = tarfile.TarInfo(f"package/{name}")
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
    needs = {f"p{number}": f"file:vendor/p{number}.tgz" for number in range(PACKAGES)}
    (checkout / "package.json").write_text(json.dumps({"dependencies": needs}))
    (checkout / ".gitignore").write_text("node_modules\n")


def write_sources(checkout: Path, size: int) -> None:
    """A hundred to a folder, each of about `size` bytes that are drawn from cordon's own source."""
    lines = [line for path in sorted(Path(__file__).resolve().parents[2].glob("task/**/*.c"))
             for line in path.read_text().splitlines(keepends=True)]
    count = size * len(lines) // sum(map(len, lines))
    draw = random.Random(1)
    for number in range(TRACKED - PACKAGES):
        start = draw.randrange(len(lines) - count)
        folder = checkout / str(number // 100)
        folder.mkdir(exist_ok=True)
        (folder / str(number)).write_text(f"{number}\n" + "".join(lines[start:start + count]))


def make_project(bench: Bench, size: int) -> None:
    bench.checkout = bench.folder / f"project-{size}"
    bench.checkout.mkdir()
    write_packages(bench.checkout)
    write_sources(bench.checkout, size)
    for path in [bench.checkout, *bench.checkout.rglob("*")]:
        os.chown(path, bench.uid, -1)
    bench.commit(bench.checkout)


def launch(cordon: str, setup: str, script: str, *flags: str) -> list[str]:
    return [cordon, "run", "--quiet", "--setup", setup, *flags, "--", "sh", "-c", script]


def show(bench: Bench, what: str, figure: str) -> None:
    print(f"{bench.caller:<10}{what:<58}{figure}", flush=True)


def compare(bench: Bench, what: str, ours: list[str], theirs: list[str], rounds: int = ROUNDS) -> None:
    """Neither side's checkout is deleted, as new files are slow where many have just been."""
    first, second = bench.medians([shlex.join(ours), shlex.join(theirs)], rounds, 1, prepare="sync -f .")
    show(bench, what, f"{first / second:.2f}x ({first:.0f} ms to {second:.0f})")


def worktree(bench: Bench, then: str = "true") -> list[str]:
    script = f"new=$(mktemp -d -p {bench.folder}); git worktree add -q --detach $new; cd $new; {then}"
    return ["sh", "-ec", script]


def weigh(bench: Bench, cordon: str) -> None:
    """du counts a file once, so the packs that a task has hard links to fall to the store of objects."""
    bench.run(launch(cordon, INSTALL, CHANGE, "--name", "weighed"))
    state = bench.folder / "home/.local/state/cordon"
    sizes = bench.run(["du", "-sk", f"{state}/objects", f"{state}/tasks/weighed"]).splitlines()
    show(bench, "its folder on the disk", f"{int(sizes[1].split()[0]) / 1024:.1f} MiB")


def crowd(bench: Bench, cordon: str) -> None:
    began = time.monotonic()
    tasks = [bench.start(launch(cordon, INSTALL, CHANGE + " && echo ready && cat")) for _ in range(AT_ONCE)]
    if any(not task.stdout or task.stdout.readline() != "ready\n" for task in tasks):
        sys.exit("a task did not start")
    running = time.monotonic()
    for task in tasks:
        if task.stdin:
            task.stdin.close()
    if any([task.wait() for task in tasks]):
        sys.exit("a task failed")
    show(bench, f"{AT_ONCE} at once", f"running after {running - began:.1f} s, "
         f"saved {time.monotonic() - running:.1f} s after they end")


def main() -> None:
    print(f"A task on a set-up that changes one of {TRACKED:,} files, "
          f"with {PACKAGES * FILES_IN_EACH:,} of dependencies; medians of {ROUNDS}")
    for bench, cordon in each_caller(sys.argv[1]):
        task = launch(cordon, INSTALL, CHANGE)
        for size, files in (0, "a few bytes"), (8192, "8 KiB"):
            make_project(bench, size)
            bench.run(task)
            compare(bench, f"to git worktree add, with files of {files}", task, worktree(bench))
        compare(bench, "to that and an offline npm install, in 3 rounds", task, worktree(bench, INSTALL), 3)
        weigh(bench, cordon)
        bench.run(launch(cordon, TENFOLD, CHANGE))
        compare(bench, "with ten times the dependencies, to itself", launch(cordon, TENFOLD, CHANGE), task)
        crowd(bench, cordon)


if __name__ == "__main__":
    main()
