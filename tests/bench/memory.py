"""Weighs an idle task beside bubblewrap's, by the machine's available memory: the kernel's counts too.

Then weighs one task's supervisor, before and after many execs.
"""

import statistics
import sys
import time
from pathlib import Path

from timing import BUBBLEWRAP, Bench, each_caller

TASKS = 200
ROUNDS = 3
EXECS = 10_000


def available() -> float:
    """In MiB. The kernel keeps some free pages for each processor, and leaves those out of its sum."""
    lines = Path("/proc/meminfo").read_text().splitlines()
    kibibytes = next(int(line.split()[1]) for line in lines if line.startswith("MemAvailable:"))
    zones = Path("/proc/zoneinfo").read_text().splitlines()
    return (kibibytes + 4 * sum(int(line.split()[1]) for line in zones if "count:" in line)) / 1024


def weigh(bench: Bench, front: str) -> float:
    # Namespaces are freed a while after their last process.
    time.sleep(5)
    before = available()
    tasks = []
    for _ in range(TASKS):
        tasks.append(task := bench.start([*front.split(), "sh", "-c", "echo; read _ || :"]))
        if not task.stdout or not task.stdout.readline():
            sys.exit(f"{front} did not start")
    # After a second, cordon's processes give back what the launch used.
    time.sleep(2)
    used = before - available()
    for task in tasks:
        task.communicate()
    return used / TASKS


def weigh_supervisor(bench: Bench, cordon: str, execs: int = EXECS) -> tuple[int, int]:
    """Its anonymous memory in KiB, after the first hundredth of the execs and after all."""
    task = bench.start([cordon, "run", "--name", "served", "--rm", "--no-workspace", "--", "sh", "-c",
                        "echo; read _ || :"])
    if not task.stdout or not task.stdout.readline():
        sys.exit(f"{cordon} did not start")
    time.sleep(2)

    def after(count: int) -> int:
        for _ in range(count):
            bench.run([cordon, "exec", "served", "true", "x" * 1000])
        lines = Path(f"/proc/{task.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon:"))

    weights = after(execs // 100), after(execs - execs // 100)
    task.communicate()
    return weights


def main() -> None:
    print(f"{f'An idle shell, among {TASKS}':<28}{'cordon':>8}{'bwrap':>12}")
    for bench, cordon in each_caller(sys.argv[1]):
        rounds = [[weigh(bench, front) for front in (f"{cordon} run --in-place --", BUBBLEWRAP)]
                  for _ in range(ROUNDS)]
        ours, theirs = (statistics.median(weights[side] for weights in rounds) for side in (0, 1))
        print(f"{bench.caller:<28}{ours:>4.2f} MiB{theirs:>8.2f} MiB{ours / theirs:>7.2f}x", flush=True)
        early, late = weigh_supervisor(bench, cordon)
        print(f"  supervisor: {early} KiB after {EXECS // 100} execs, {late} after {EXECS}", flush=True)


if __name__ == "__main__":
    main()
