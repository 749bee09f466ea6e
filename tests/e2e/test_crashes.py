"""SIGKILL at random moments, and what one reap makes of it.

CRASHES is the number of kills in each test, for all its callers together; `make test-crashes`
sets it, and without it each victim is killed once. SEED fixes each victim, kind of task and
delay. Where in its work that finds the victim is up to the scheduler.
"""

import collections
import contextlib
import itertools
import json
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

import isolation
from harness import WAIT, descendants, is_alive, wait_until

CRASHES = int(os.environ.get("CRASHES", 0))
SEED = os.environ.get("SEED", "1")
PR_SET_CHILD_SUBREAPER = 36
VICTIMS = ["supervisor", "init", "proxy", "reaper"]
KINDS = [[], ["--rm"], ["--in-place"], ["--in-place", "--rm"]]
# It names each thing once it has done it. A file's text is its name.
SCRIPT = """
put() { echo $1 >$1 && echo $1; }
put $NAME-a; put $NAME-b
[ $BRANCH = main ] || git switch -qc $BRANCH
git add $NAME-a && git commit -qm $NAME && echo committed
put $NAME-c; put $NAME-d
exec sleep $LINGER
"""


@pytest.fixture
def orphans():
    """Makes orphans our children, and returns a function that lists those that are alive."""
    before = set(descendants(os.getpid()))

    def alive():
        found = set(descendants(os.getpid())) - before
        for pid in found:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
        return [pid for pid in found if is_alive(pid)]

    isolation.checked(isolation.libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), "prctl")
    yield alive
    isolation.libc.prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def mounts():
    return set(Path("/proc/self/mountinfo").read_text().splitlines())


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


def role_of(pid, supervisor):
    """The init of the task, or of its checkout or packing; or the proxy, known by its filter."""
    status = status_of(pid)
    if status["PPid"] != [str(supervisor)]:
        return None
    if len(status["NSpid"]) > len(status_of("self")["NSpid"]):
        return "init"
    return "proxy" if status["Seccomp_filters"] != status_of("self")["Seccomp_filters"] else None


def signal_child(supervisor, role, number):
    """Waits for one. Returns whether there was one before the supervisor ended."""
    while supervisor.poll() is None:
        for pid in descendants(supervisor.pid):
            with contextlib.suppress(OSError), open(os.pidfd_open(pid)) as handle:
                if role_of(pid, supervisor.pid) == role:
                    signal.pidfd_send_signal(handle.fileno(), number)
                    return True
    return False


def kill(process):
    process.kill()
    return process.wait(WAIT) == -signal.SIGKILL


class Crashes:
    def __init__(self, user, orphans, full=False):
        self.user, self.orphans, self.full = user, orphans, full
        self.random = random.Random(f"{SEED} {user.is_root} {full}")
        self.mounts = mounts()
        self.can_limit = user.task("true", "--in-place", "--rm", "--pids-limit", "500",
                                   status=None).returncode == 0
        self.spans = {}
        self.tally = collections.Counter()

    def launch(self, name, flags, branch, linger):
        return self.user.popen(["cordon", "run", "--name", name, *flags, "-e", f"NAME={name}",
                                "-e", f"BRANCH={branch}", "-e", f"LINGER={linger}",
                                "--", "sh", "-c", SCRIPT])

    def span(self, flags):
        """How long such a task takes when nothing goes wrong."""
        in_place = "--in-place" in flags
        if in_place not in self.spans:
            began = time.monotonic()
            process = self.launch("whole", ["--rm", *flags], "main", 0)
            output, errors = process.communicate(timeout=WAIT)
            self.spans[in_place] = time.monotonic() - began
            assert process.returncode == 0, errors
            self.check_work("whole", in_place, output.split())
            self.tidy_up()
        return self.spans[in_place]

    def fill_disk(self, spare_pages, inodes_too):
        filler = self.user.state / "filler"
        filler.mkdir()
        with open(filler / "bytes", "wb", buffering=0) as file:
            with contextlib.suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            file.truncate(max(0, file.tell() - 4096 * spare_pages))
        with contextlib.suppress(OSError):
            for number in itertools.count() if inodes_too else []:
                (filler / str(number)).touch()

    def crash(self, name, victim, flags):
        """Returns what the task says that it did, and whether the victim was there to be killed."""
        choose = self.random
        delay, filling = (choose.uniform(0, self.span(flags)) for _ in range(2))
        room = choose.choice([0, 0, 1, 2, 4, 8]), choose.random() < 0.2
        lingers = victim == "reaper" or (victim == "supervisor" and choose.random() < 0.25)
        limit = ["--pids-limit", "500"] if choose.random() < 0.5 and self.can_limit else []
        process = self.launch(name, flags + limit, choose.choice(["main", name]), 999 * lingers)
        said = ""
        # It lives for a small part of a run only.
        if victim == "proxy":
            signal_child(process, victim, 0)
            delay, filling = delay / 10, filling / 10
        if victim == "reaper":
            said = process.stdout.readline()
            time.sleep(filling / 4)
        elif self.full:
            time.sleep(min(delay, filling))
            delay -= min(delay, filling)
        if self.full:
            self.fill_disk(*room)
        if victim == "reaper":
            kill(process)
            with self.user.popen(["cordon", "reap"]) as reaper:
                time.sleep(delay * 0.7)
                hit = kill(reaper)
        else:
            time.sleep(delay)
            hit = (kill(process) if victim == "supervisor"
                   else signal_child(process, victim, signal.SIGKILL))
        with process:
            process.wait(WAIT)
            return (said + process.stdout.read()).split(), hit

    def reap(self, **options):
        # A folder with no journal yet is given a minute.
        for folder in self.user.state.glob("tasks/*"):
            os.utime(folder, (0, 0))
        result = self.user.cordon("reap", "--json", **options)
        # Those of a checkout or a packing are in no journal, and end by themselves.
        wait_until(lambda: not self.orphans(), "every process is gone")
        return json.loads(result.stdout)

    def reap_on_full_disk(self, name, in_place, done):
        deeds = self.reap(status=None)
        # A task is also kept if its work came home and only the record of that found no room.
        if any(deed["action"] == "keep" for deed in deeds) and name in self.user.ps():
            assert name in self.user.folders()
            self.tally["kept until there was room"] += 1
        else:
            self.check_work(name, in_place, done)
        self.user.cordon("audit", "verify")
        for path in self.user.state.glob("filler/*"):
            path.unlink()
        (self.user.state / "filler").rmdir()

    def check_work(self, name, in_place, done):
        files = [thing for thing in done if thing != "committed"]
        if in_place:
            assert [(self.user.repo / file).read_text().strip() for file in files] == files
        elif files:
            assert self.user.git("show", *[f"cordon/{name}:{file}" for file in files]).split() == files
        if "committed" in done:
            tip = "HEAD" if in_place else f"cordon/{name}"
            assert name in self.user.git("log", "-2", "--format=%s", tip).split("\n")
        if "committed" in done and in_place:
            assert self.user.git("diff", "--cached", "--name-only") == ""

    def check_nothing_is_left(self):
        user = self.user
        assert user.ps() == {} and not list(user.state.glob("in-place/*"))
        assert mounts() <= self.mounts
        run = re.findall(r'"run_id":"run-(\w+)"', (user.state / "audit.jsonl").read_text())[-1]
        assert not [folder for folder, _, _ in os.walk("/sys/fs/cgroup") if run in folder]
        assert not [path for path in user.repo.glob(".git/**/*")
                    if path.suffix in (".lock", ".keep") or path.name.startswith("tmp_")]
        assert not [ref for ref in user.refs() if ref.endswith(("/base", "/head"))]
        user.git("fsck", "--strict", "--no-dangling")
        user.cordon("audit", "verify")

    def tidy_up(self):
        self.user.sh("git checkout -qf main && git reset -q --hard start && git clean -qf && "
                     "git for-each-ref --format='delete %(refname)' | grep -v '/main$\\|/start$' | "
                     "git update-ref --stdin")

    def round(self, name, victim, flags):
        done, hit = self.crash(name, victim, flags)
        if self.full:
            self.reap_on_full_disk(name, "--in-place" in flags, done)
        self.reap()
        self.check_work(name, "--in-place" in flags, done)
        self.check_nothing_is_left()
        if self.user.folders():
            assert "--rm" not in flags and self.user.folders() == [name]
            self.user.cordon("rm", name)
        # A probe that is cut short is inconclusive, as it should be.
        if (self.user.state / "drained.json").exists():
            assert victim in ("init", "proxy")
            self.user.cordon("resume")
            self.tally["drained"] += 1
        self.tidy_up()
        self.tally[victim] += hit

    def run(self, wanted):
        self.user.git("tag", "start")
        for number in itertools.count():
            kills = sum(self.tally[victim] for victim in VICTIMS)
            if kills == wanted:
                break
            victim, flags = VICTIMS[kills % len(VICTIMS)], self.random.choice(KINDS)
            try:
                self.round(f"t{number}", victim, flags)
            except AssertionError as failure:
                raise AssertionError(f"SEED={SEED}, round {number}: {victim} of {flags}") from failure
            self.user.started.clear()
            if number % 50 == 49:
                self.user.sh("git reflog expire --expire=now --all && git gc -q --prune=now")
                self.user.cordon("audit", "rotate")
                self.user.task("true", "--in-place", "--rm")
                self.spans.clear()
        print(f"\n{number} rounds: {dict(self.tally)}")


def test_one_reap_clears_up_after_any_crash(user, orphans):
    Crashes(user, orphans).run((CRASHES // 2 if os.geteuid() == 0 else CRASHES) or len(VICTIMS))


def test_work_outlasts_a_crash_on_a_full_disk(ordinary, orphans, mount):
    owner = f"uid={ordinary.uid},gid={ordinary.folder.stat().st_gid}"
    mount("tmpfs", ordinary.mkdir(ordinary.state), "tmpfs",
          options=f"size=16m,nr_inodes=400,mode=700,{owner}")
    Crashes(ordinary, orphans, full=True).run(CRASHES or len(VICTIMS))
