"""Times the store of reachable objects: a first launch beside a bare clone, and later ones."""

import random
import shutil
import statistics
import sys
import time

from costs import show
from timing import Bench, each_caller

ROUNDS = 5
FILES = 2_000
COMMITS = 20_000
BRANCHES = 200
IDENTITY = ["-c", "user.name=a", "-c", "user.email=a@example.com"]


def make_history(bench: Bench) -> None:
    """Each commit rewrites a few lines of three files. Every hundredth is on a side branch."""
    dice = random.Random(1)
    files = [[dice.randbytes(30).hex() for _ in range(60)] for _ in range(FILES)]
    importer = bench.start(["git", "fast-import", "--quiet"])
    assert importer.stdin
    for number in range(COMMITS):
        is_aside = number % (COMMITS // BRANCHES) == 50
        importer.stdin.write(f"commit refs/heads/{f'side-{number}' if is_aside else 'trunk'}\n"
                             f"committer a <a@example.com> {10**9 + number} +0000\ndata 0\n"
                             + ("from refs/heads/trunk\n" if is_aside else ""))
        for index in dice.sample(range(FILES), 3) if number else range(FILES):
            files[index][dice.randrange(60)] = dice.randbytes(30).hex()
            text = "\n".join(files[index])
            importer.stdin.write(f"M 644 inline {index // 50}/{index}\ndata {len(text)}\n{text}\n")
    importer.communicate()
    bench.run(["sh", "-ec", "git checkout -q trunk; git repack -qadf; git gc -q; sleep 1; git status -s"])


def timed(bench: Bench, words: list[str]) -> float:
    began = time.perf_counter()
    bench.run(words)
    return 1000 * (time.perf_counter() - began)


def time_first(bench: Bench, launch: list[str]) -> float:
    clone = bench.folder / "clone"
    firsts, clones = [], []
    for _ in range(ROUNDS):
        shutil.rmtree(bench.folder / "home/.local", ignore_errors=True)
        firsts.append(timed(bench, launch))
        clones.append(timed(bench, ["git", "clone", "-q", "--bare", "--no-local", ".", str(clone)]))
        shutil.rmtree(clone)
    show(bench, f"a first launch, {COMMITS:,} commits; git clone --bare --no-local",
         statistics.median(firsts), statistics.median(clones))
    return statistics.median(firsts)


def time_later(bench: Bench, launch: list[str], first: float) -> None:
    changes = {
        "a commit": "commit -q --allow-empty -m {round}",
        "an amend": "commit -q --allow-empty --amend -m other-{round}",
        "a rebase of 10 commits": "rebase -q --force-rebase HEAD~10",
        "deleting an old branch": "branch -qD side-{round}050",
    }
    for what, change in changes.items():
        times = []
        for number in range(1, ROUNDS + 1):
            bench.run(["git", *IDENTITY, *change.format(round=number).split()])
            times.append(timed(bench, launch))
        show(bench, f"a launch after {what}; the first", statistics.median(times), first)
    show(bench, "a launch with unchanged refs; with --all-objects", *bench.medians(
        [" ".join(launch), " ".join([*launch[:-1], "--all-objects", launch[-1]])], 10))


def main() -> None:
    print(f"{'Reachable objects':<70}{'case':>10}{'yardstick':>10}{'ratio':>8}")
    for bench, cordon in each_caller(sys.argv[1]):
        launch = [cordon, "run", "--in-place", "--rm", "true"]
        make_history(bench)
        time_later(bench, launch, time_first(bench, launch))


if __name__ == "__main__":
    main()
