"""Many tasks: alive at once, one after another, and finished on disk.

Usage: scale.py CORDON [alive | row | finished]... It fails if a task does, or if anything but the
audit log grows. Root runs it as an ordinary user, whom the kernel's quotas bind.
"""

import ctypes
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import copy_programs

ALIVE = 500
IN_A_ROW = 10_000
FINISHED = 5_000
# In a row, one task in so many has a worktree; the others run in place.
WORKTREE_EVERY = 20
# Not that of the tests, so that its keys and processes can be counted while they run.
ORDINARY_ID = 54322
USUAL_DESCRIPTOR_LIMIT = 1024
KEYCTL = {"x86_64": 250, "aarch64": 219}
KEYCTL_JOIN_SESSION_KEYRING = 1


class Site:
    """A home, a state folder and a repository."""

    def __init__(self, folder: Path, cordon: Path) -> None:
        self.cordon = str(cordon)
        self.checkout = folder / "checkout"
        self.state = folder / "state"
        self.environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(folder / "home"),
                            "CORDON_STATE_DIR": str(self.state)}
        self.checkout.mkdir(parents=True)
        (folder / "home").mkdir()
        (folder / "home/.gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
        self.run("sh", "-ec", "git init -q; echo one >file; git add file; git commit -qm start")

    def start(self, *words: str, stdin: int = subprocess.DEVNULL,
              stdout: int = subprocess.PIPE) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(words, cwd=self.checkout, env=self.environment, stdin=stdin,
                                stdout=stdout)

    def run(self, *words: str) -> bytes:
        process = self.start(*words)
        output = process.communicate()[0]
        if process.returncode != 0:
            sys.exit(f"{' '.join(words)} ended with status {process.returncode}")
        return output

    def task(self, *flags: str) -> None:
        self.run(self.cordon, "run", "--quiet", *flags, "--", "true")

    def milliseconds(self, *words: str) -> float:
        began = time.perf_counter()
        self.run(self.cordon, *words)
        return 1000 * (time.perf_counter() - began)


def own_processes() -> list[Path]:
    """Those of the copy of cordon that is being measured."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            words = (folder / "cmdline").read_bytes()
        except OSError:
            continue
        if words.startswith(os.fsencode(Path.cwd())):
            found.append(folder)
    return found


def own_keys() -> int:
    users = Path("/proc/key-users")
    for line in users.read_text().splitlines() if users.exists() else []:
        if int(line.split(":")[0]) == os.getuid():
            return int(line.split()[3].split("/")[0])
    return 0


def available_memory() -> int:
    """In KiB, of the whole machine, so that the kernel's share of a task counts."""
    return int(Path("/proc/meminfo").read_text().partition("MemAvailable:")[2].split()[0])


def alive(place: Callable[[str], Site]) -> None:
    site = place("alive")
    release, hold = os.pipe()
    readiness, announce = os.pipe()
    memory, began = available_memory(), time.monotonic()
    tasks = [site.start(site.cordon, "run", "--quiet", "--rm", "--idle-timeout", "1h", "--",
                        "sh", "-c", "echo $CORDON_RUN_ID >work; echo; exec cat",
                        stdin=release, stdout=announce) for _ in range(ALIVE)]
    os.set_blocking(readiness, False)
    ready = 0
    while ready < ALIVE and all(task.poll() is None for task in tasks):
        time.sleep(0.2)
        try:
            ready += len(os.read(readiness, ALIVE))
        except BlockingIOError:
            pass
    started, memory, keys = time.monotonic() - began, memory - available_memory(), own_keys()
    listed = json.loads(site.run(site.cordon, "ps", "--json"))
    ps, reap = (statistics.median(site.milliseconds(command) for _ in range(5))
                for command in ("ps", "reap"))
    began = time.monotonic()
    os.close(hold)
    failed = sum(task.wait() != 0 for task in tasks)
    ended = time.monotonic() - began
    running = sum(task["state"] == "running" for task in listed)
    saved = len(site.run("git", "for-each-ref", "refs/heads/cordon").splitlines())
    if (failed, running, saved) != (0, ALIVE, ALIVE):
        sys.exit(f"of {ALIVE} tasks, {running} ran at once, {saved} were saved and {failed} failed")
    print(f"{ALIVE} tasks with worktrees, launched at once: all running after {started:.0f} s, in "
          f"{memory / 1024 / ALIVE:.1f} MiB each and with {keys} keys in all; ps {ps:.0f} ms, reap "
          f"{reap:.0f} ms; all ended and saved in {ended:.0f} s")


def holdings(site: Site) -> dict[str, int]:
    """What must not grow."""
    files = [path for top in (site.state, site.checkout) for path in top.rglob("*")
             if not path.name.startswith(("audit.jsonl", "reaper."))]
    return {"files": len(files),
            "bytes": sum(path.lstat().st_size for path in files if not path.is_dir()),
            "mounts": len(Path("/proc/self/mountinfo").read_text().splitlines()),
            "processes": len(own_processes()), "keys": own_keys()}


def in_a_row(place: Callable[[str], Site]) -> None:
    site = place("row")
    site.task("--rm")
    site.task("--rm", "--in-place")
    # The kernel frees keys a moment after their last user.
    time.sleep(2)
    before = holdings(site)
    times = []
    for number in range(IN_A_ROW):
        flags = ["--in-place"] if number % WORKTREE_EVERY else []
        times.append(site.milliseconds("run", "--quiet", "--rm", *flags, "--", "true"))
    time.sleep(2)
    after = holdings(site)
    if any(after[what] > before[what] for what in before):
        sys.exit(f"something grew: from {before} to {after}")
    site.run(site.cordon, "audit", "verify")
    tenth = IN_A_ROW // 10
    print(f"{IN_A_ROW} tasks in a row with --rm: median {statistics.median(times[:tenth]):.1f} ms "
          f"in the first tenth and {statistics.median(times[-tenth:]):.1f} ms in the last; the log "
          f"grew by {(site.state / 'audit.jsonl').stat().st_size // IN_A_ROW} bytes a task, and "
          f"nothing else: {after}")


def finished(place: Callable[[str], Site]) -> None:
    empty, full = place("empty"), place("full")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda number: full.task("--in-place", "--name", f"task-{number}"),
                      range(FINISHED - 1)))
    for site in (empty, full):
        site.run(site.cordon, "run", "--quiet", "--name", "zz-last", "--", "touch", "new")
    first = full.milliseconds("ps")

    def last_run(site: Site) -> str:
        return str(json.loads(site.run(site.cordon, "ps", "--all", "--json"))[-1]["run_id"])

    def compare(name: str, few: list[str], many: list[str]) -> None:
        pairs = [(empty.milliseconds(*few), full.milliseconds(*many)) for _ in range(21)]
        print(f"{name:<20}{statistics.median(pair[0] for pair in pairs):>9.1f} ms"
              f"{statistics.median(pair[1] for pair in pairs):>13.1f} ms")

    launch = ["run", "--quiet", "--rm", "--in-place", "--", "true"]
    commands = {"ps": [["ps"]] * 2, "ps --all": [["ps", "--all"]] * 2, "reap": [["reap"]] * 2,
                "diff NAME": [["diff", "zz-last"]] * 2,
                "diff RUN-ID": [["diff", last_run(site)] for site in (empty, full)],
                "a launch in place": [launch] * 2}
    print(f"{'median of 21':<20}{'1 finished':>12}{f'{FINISHED} finished':>16}")
    for name, (few, many) in commands.items():
        compare(name, few, many)
    # Tasks with worktrees leave branches too, and a launch gives its task a copy of them all.
    full.run("sh", "-ec", f"seq -f 'create refs/heads/cordon/task-%g HEAD' {FINISHED} | "
             "git update-ref --stdin")
    compare("with loose branches", launch, launch)
    full.run("git", "pack-refs", "--all")
    compare("with packed branches", launch, launch)
    full.run("git", "merge", "--quiet", "cordon/zz-last")
    for journal in full.state.glob("tasks/*/task.jsonl"):
        with journal.open("a") as file:
            print(json.dumps({"finished": "2001-01-01T00:00:00.000Z"}), file=file)
    expiry = full.milliseconds("reap", "--quiet")
    if list(full.state.glob("tasks/*")):
        sys.exit("the reaper left expired tasks behind")
    print(f"the first ps, which writes the index: {first:.0f} ms; the pass that deletes them all a "
          f"day later: {expiry / 1000:.1f} s")


def become_ordinary(scratch: Path) -> None:
    """With the descriptor limit and the session keyring that a login has."""
    if os.geteuid() == 0:
        os.chown(scratch, ORDINARY_ID, ORDINARY_ID)
        os.setgroups([])
        os.setresgid(ORDINARY_ID, ORDINARY_ID, ORDINARY_ID)
        os.setresuid(ORDINARY_ID, ORDINARY_ID, ORDINARY_ID)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(USUAL_DESCRIPTOR_LIMIT, most), most))
    ctypes.CDLL(None).syscall(KEYCTL[os.uname().machine], KEYCTL_JOIN_SESSION_KEYRING, None)


def main() -> None:
    parts = {"alive": alive, "row": in_a_row, "finished": finished}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    # Not /tmp, which may be in memory.
    scratch = Path(tempfile.mkdtemp(dir="/var/tmp", prefix="cordon-bench-"))
    cordon = copy_programs(sys.argv[1], scratch)
    try:
        os.chdir(scratch)
        become_ordinary(scratch)
        print(f"On Linux {os.uname().release} with {os.cpu_count()} cores", flush=True)
        for name in sys.argv[2:] or parts:
            parts[name](lambda folder: Site(scratch / folder, cordon))
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
