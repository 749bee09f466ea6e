"""What the benchmarks share: a user with a checkout, and commands timed side by side.

hyperfine times the commands in alternating rounds, so that a drift in the machine's load meets all.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

BUBBLEWRAP = (
    "bwrap --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --unshare-all --die-with-parent"
)
ORDINARY_ID = 54321


class Bench:
    """A home, a state folder and a checkout of one user's own."""

    def __init__(self, folder: Path, uid: int) -> None:
        self.folder = folder
        self.uid = uid
        self.caller = "ordinary" if uid else "root"
        self.checkout = folder / "checkout"
        self.environment = {"PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin",
                            "HOME": str(folder / "home")}
        for made in (folder, folder / "home", self.checkout):
            made.mkdir()
            if uid != os.geteuid():
                os.chown(made, uid, uid)
        self.run(["git", "init", "-q"])

    def start(self, words: list[str], errors: int | None = None) -> "subprocess.Popen[str]":
        other = self.uid if self.uid != os.geteuid() else None
        return subprocess.Popen(
            words, cwd=self.checkout, env=self.environment, user=other, group=other,
            extra_groups=[] if other else None, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=errors, text=True,
        )

    def run(self, words: list[str]) -> str:
        process = self.start(words, subprocess.PIPE)
        output, errors = process.communicate()
        if process.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{errors}")
        return output

    def commit(self, checkout: Path) -> None:
        self.run(["sh", "-ec", 'cd "$1"; git init -q; git add .; git -c gc.auto=0 -c user.name=a '
                  "-c user.email=a@example.com commit -qm files; git gc -q; "
                  "sleep 1; git status -s; sync -f .", "-", str(checkout)])

    def fill(self, folder: Path, files: int) -> None:
        """Small files that differ, a hundred to a folder."""
        self.run(["sh", "-ec", 'mkdir -p "$1"; cd "$1"; i=0; while [ $i -lt $2 ]; do '
                  "[ $((i % 100)) != 0 ] || mkdir $((i / 100)); echo $i >$((i / 100))/$i; "
                  "i=$((i + 1)); done", "-", str(folder), str(files)])

    def medians(self, commands: list[str], rounds: int = 40, runs: int = 25,
                prepare: str = "") -> list[float]:
        """The median time of each command, in milliseconds."""
        report = self.folder / "times.json"
        times: list[list[float]] = [[] for _ in commands]
        for _ in range(rounds):
            self.run(["hyperfine", "--shell=none", f"--warmup={runs // 8}", f"--runs={runs}",
                      f"--export-json={report}", *([f"--prepare={prepare}"] if prepare else []), *commands])
            for samples, result in zip(times, json.loads(report.read_text())["results"]):
                samples.extend(result["times"])
        return [1000 * statistics.median(samples) for samples in times]

    def runc(self, root: Path) -> str:
        """`true` in that root, as `runc spec --rootless` has it, but with no terminal."""
        bundle = Path(self.run(["mktemp", "-d", "-p", str(self.folder)]).strip())
        self.run(["runc", "spec", "--rootless", "--bundle", str(bundle)])
        spec = json.loads((bundle / "config.json").read_text())
        spec["process"].update(args=["true"], terminal=False)
        spec["root"]["path"] = str(root)
        (bundle / "config.json").write_text(json.dumps(spec))
        return f"runc --rootless true --root {bundle}/state run --bundle {bundle} {bundle.name}"


def copy_programs(cordon: str | Path, folder: Path) -> Path:
    """cordon and all that it starts, for a user who may not reach the build. Returns the copy of cordon."""
    for program in Path(cordon).parent.glob("cordon-*"):
        if program.is_file() and not program.name.endswith("-sabotaged") and os.access(program, os.X_OK):
            shutil.copy(program, folder)
    return Path(shutil.copy(cordon, folder / "cordon"))


def each_caller(program: str) -> Iterator[tuple[Bench, str]]:
    """An ordinary user and, for root, root; each with the path of a cordon that it may run."""
    # Not /tmp, which may be in memory: the state folder's writes are part of a launch.
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="cordon-bench-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        cordon = copy_programs(program, scratch)
        for uid in [ORDINARY_ID, 0] if os.geteuid() == 0 else [os.geteuid()]:
            yield Bench(scratch / str(uid), uid), str(cordon)
