"""Measures how long a hidden file is in sight after a save, and what copying hard links costs."""

import statistics
import sys

from timing import Bench, each_caller

SAVES = 100
LINKS = 20_000

# It tries the file without cease, and prints for how many microseconds on end it had something.
READER = """
import os, time
print(flush=True)
first = last = None
while not os.path.exists("stop"):
    now = time.monotonic_ns()
    if os.stat(".env").st_size:
        first, last = first or now, now
    elif first:
        print((last - first) // 1000)
        first = None
"""
SAVER = """
echo secret >.env
"$1" run -q --rm --in-place --hide .env -- /usr/bin/python3 -c "$2" | {
    read -r ready
    for n in $(seq "$3"); do sed -i "s/.*/$n/" .env; sleep 0.05; done
    touch stop
    cat
}
"""


def time_window(bench: Bench, cordon: str) -> None:
    seen = bench.run(["sh", "-ec", SAVER, "-", cordon, READER, str(SAVES)]).split()
    times = sorted([int(word) / 1000 for word in seen] + [0.0] * (SAVES - len(seen)))
    print(f"{bench.caller:<10}in sight after a save: {statistics.median(times):.2f} ms "
          f"in the median of {SAVES}, {times[-1]:.2f} at most")


def time_copies(bench: Bench, cordon: str) -> None:
    store = bench.folder / "store"
    bench.fill(store, LINKS)
    [first] = bench.medians([f"{cordon} run -q --in-place -- true"], 1, 5,
                            prepare=f"sh -c 'rm -rf node_modules; cp -al {store} node_modules; sync'")
    print(f"{bench.caller:<10}the launch that replaces {LINKS:,} hard links: {first:.0f} ms")


def main() -> None:
    for bench, cordon in each_caller(sys.argv[1]):
        bench.fill(bench.checkout, 10)
        bench.commit(bench.checkout)
        time_window(bench, str(cordon))
        time_copies(bench, str(cordon))


if __name__ == "__main__":
    main()
