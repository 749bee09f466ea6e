"""Times a launch in place: beside bare bubblewrap, beside other peers, and in a large checkout."""

import json
import os
import statistics
import sys

from timing import BUBBLEWRAP, Bench, each_caller

MANY_FILES = 200_000
STATE = "home/.local/state/cordon"


def probe_time(bench: Bench) -> float:
    """The median time of all probes together in the launches so far, in milliseconds."""
    log = bench.folder / STATE / "audit.jsonl"
    records = map(json.loads, log.read_text().splitlines())
    times: list[int] = [record["probe_us"] for record in records if "probe_us" in record]
    return statistics.median(times) / 1000


def peers(bench: Bench) -> dict[str, str]:
    """Those that run here, each with no network. firejail needs a user with an account."""
    root = bench.folder / "root"
    bench.run(["sh", "-ec", 'mkdir -p "$1/bin"; cp /bin/busybox "$1/bin/true"', "-", str(root)])
    commands = {"runc": bench.runc(root), "firejail": "firejail --quiet --net=none true", "srt": "srt true"}
    return {name: command for name, command in commands.items()
            if bench.run(["sh", "-c", f"{command} >/dev/null && echo runs || :"])}


def compare(bench: Bench, launch: str, name: str, other: str, rounds: int, runs: int = 25) -> None:
    ours, theirs = bench.medians([launch, other], rounds, runs)
    print(f"{bench.caller:<10}{ours:>8.2f} ms  {name:<22}{theirs:>8.2f} ms{ours / theirs:>7.2f}x", flush=True)


def compare_on_one_core(bench: Bench, launch: str) -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    compare(bench, launch, "both on one core", f"{BUBBLEWRAP} true", 8)
    os.sched_setaffinity(0, cores)


def time_large_checkout(bench: Bench, launch: str) -> None:
    large = bench.folder / "large"
    bench.fill(large, MANY_FILES)
    bench.commit(large)
    there = f"env -C {large} {launch}"
    compare(bench, there, f"{MANY_FILES:,} files to 10", f"env -C . {launch}", 8)
    compare(bench, there, "git status there", f"git -C {large} status --short", 3, 5)
    unsearched = there.replace("--in-place", "--in-place --allow-hard-links")
    compare(bench, unsearched, "links allowed, to 10", f"env -C . {launch}", 8)
    [first] = bench.medians([there], 1, 15, prepare=f"rm -rf {bench.folder / STATE}/listings")
    print(f"{bench.caller:<10}{first:>8.2f} ms  the first launch there")


def main() -> None:
    print(f"A launch in place, on Linux {os.uname().release} with {os.cpu_count()} cores")
    for bench, cordon in each_caller(sys.argv[1]):
        launch = f"{cordon} run --in-place -- true"
        bench.fill(bench.checkout, 10)
        bench.commit(bench.checkout)
        compare(bench, launch, "beside bwrap", f"{BUBBLEWRAP} true", 40)
        print(f"{bench.caller:<10}{probe_time(bench):>8.2f} ms  of it are the probes")
        compare_on_one_core(bench, launch)
        for name, command in peers(bench).items():
            compare(bench, launch, f"beside {name}", command, 5, 8)
        time_large_checkout(bench, launch)


if __name__ == "__main__":
    main()
