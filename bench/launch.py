"""Times a cordon launch beside bare bubblewrap's, as an ordinary user and, for root, as root.

hyperfine times the two in alternating rounds, so that a drift in the machine's load meets both.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BUBBLEWRAP = (
    "bwrap --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --unshare-all --die-with-parent true"
)
ROUNDS = 40
RUNS_A_ROUND = 25
ORDINARY_ID = 54321


class Bench:
    """A home, a state folder and a checkout of one user's own."""

    def __init__(self, folder: Path, uid: int) -> None:
        self.folder = folder
        self.uid = uid
        self.checkout = folder / "checkout"
        self.environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(folder / "home")}
        for made in (folder, folder / "home", self.checkout):
            made.mkdir()
            if uid != os.geteuid():
                os.chown(made, uid, uid)
        self.run(["git", "init", "-q"])

    def run(self, words: list[str]) -> None:
        other = self.uid if self.uid != os.geteuid() else None
        result = subprocess.run(
            words, cwd=self.checkout, env=self.environment, user=other, group=other,
            extra_groups=[] if other else None, stdin=subprocess.DEVNULL, capture_output=True,
            text=True, check=False,
        )
        if result.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{result.stderr}")

    def medians(self, commands: list[str]) -> list[float]:
        """The median time of each command, in milliseconds."""
        report = self.folder / "times.json"
        times: list[list[float]] = [[] for _ in commands]
        for _ in range(ROUNDS):
            self.run(["hyperfine", "--shell=none", "--warmup=3", f"--runs={RUNS_A_ROUND}",
                      f"--export-json={report}", *commands])
            for samples, result in zip(times, json.loads(report.read_text())["results"]):
                samples.extend(result["times"])
        return [1000 * statistics.median(samples) for samples in times]

    def probe_time(self) -> float:
        """The median time of all probes together in the launches so far, in milliseconds."""
        log = self.folder / "home/.local/state/cordon/audit.jsonl"
        records = map(json.loads, log.read_text().splitlines())
        times: list[int] = [record["probe_us"] for record in records if "probe_us" in record]
        return statistics.median(times) / 1000


def main() -> None:
    users = [ORDINARY_ID, 0] if os.geteuid() == 0 else [os.geteuid()]
    # Not /tmp, which may be in memory: the state folder's writes are part of a launch.
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="cordon-bench-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        cordon = shutil.copy(sys.argv[1], scratch / "cordon")
        print(f"Medians of {ROUNDS * RUNS_A_ROUND} launches, on Linux {os.uname().release} "
              f"with {os.cpu_count()} cores")
        print(f"{'caller':<10}{'cordon':>10}{'bwrap':>10}{'ratio':>8}{'probes':>10}")
        for uid in users:
            bench = Bench(scratch / str(uid), uid)
            ours, theirs = bench.medians([f"{cordon} run --in-place -- true", BUBBLEWRAP])
            print(f"{'ordinary' if uid else 'root':<10}{ours:>7.2f} ms{theirs:>7.2f} ms"
                  f"{ours / theirs:>7.2f}x{bench.probe_time():>7.2f} ms")


if __name__ == "__main__":
    main()
