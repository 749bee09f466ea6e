"""Runs CPython's own tests outside cordon and inside, and fails on a difference that no wall explains.

Both sides run in namespaces of their own, where the network is loopback, and /run and /tmp are empty.
When root starts this, the side outside has no user namespace, and is as any other process.
"""

import argparse
import collections
import fnmatch
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from timing import copy_programs

PYTHON = "/usr/bin/python3"
PATH = "/usr/local/bin:/usr/bin:/bin"
ORDINARY_ID = 54321
MODULE_SECONDS = 900
MODULES = """
    os posix subprocess socket signal shutil pty fcntl resource mmap select selectors poll epoll
    openpty threading thread threadsignals fork1 wait3 wait4 popen pipes eintr
    tempfile pathlib glob stat fileio posixpath pwd grp getpass time faulthandler ctypes
    httpservers ftplib ssl uuid tarfile asyncio multiprocessing_fork
    multiprocessing_spawn
""".split()
# No namespace holds these in: they speak to the hypervisor, or set the machine's clock.
NEVER = ["*VSOCK*", "*_settime"]
# Where the kernel has no UDP-Lite, these bring their whole module down, outside too.
NEVER += ["*UDPLITE*"]

ISOLATE = f"""
    ip link set lo up
    mount -t tmpfs -o mode=755 tmpfs /run
    echo "tester:x:{ORDINARY_ID}:{ORDINARY_ID}::$HOME:/bin/sh" | cat /etc/passwd - >/run/passwd
    echo "tester:x:{ORDINARY_ID}:" | cat /etc/group - >/run/group
    mount --bind /run/passwd /etc/passwd
    mount --bind /run/group /etc/group
    mount --bind ../tmp /tmp
    exec setpriv --inh-caps=-all --ambient-caps=-all --bounding-set=-sys_time "$@"
"""
# As `python3 -m test`, whose report would leave out a test that fails in a subtest.
REGRTEST = """
from test.support.testresult import RegressionTestResult as Result
Result.addSubTest = lambda self, test, _, error: error and self.addFailure(test, error)
from test.libregrtest import main
main()
"""


class Outcome(NamedTuple):
    verdict: str  # passed, failed, skipped or absent
    words: str = ""


class Wall(NamedTuple):
    """Explains the tests that match `tests`, if what they said inside matches `words`."""

    name: str
    tests: str
    words: str
    root_only: bool = False


ONE_ID, NOT_ROOT = "a task has one user id and one group id", "root's task is not root"
WALLS = [
    Wall(ONE_ID, "*.test_chown_without_permission *.POSIXProcessTestCase.test_user "
         "*.POSIXProcessTestCase.test_group", r"^failed: OSError: \[Errno 22\]"),
    Wall(NOT_ROOT, "*.test_chown_with_root *.PosixGroupsTester.* *.test_sethostname",
         "^skipped: .*(root|privileges)", root_only=True),
    # They ask for an attribute in the "trusted" class, which takes a capability.
    Wall(NOT_ROOT, "*xattr*", "^skipped: no non-broken extended attribute", root_only=True),
    # These need permissions and limits to count, so root skips them.
    Wall(NOT_ROOT, "*.test_preexec_fork_failure *.TestRmTree.test_on_error *.test_non_matching_mode "
         "*.test_read_only_directory *.CGIHTTPServerTestCase.*", "^passed", root_only=True),
    Wall("root's task cannot set setuid or setgid modes", "*.test_exist_ok_s_isgid_directory",
         "^skipped: Cannot set S_ISGID", root_only=True),
]

Outcomes = dict[str, Outcome]


def read_report(report: Path) -> Outcomes:
    outcomes: Outcomes = {}
    for case in ElementTree.parse(report).iter("testcase"):
        name = case.attrib["name"].removeprefix("test.")
        outcomes.setdefault(name, Outcome("passed"))
        for note in case:
            if note.tag in ("error", "failure", "skipped") and outcomes[name].verdict != "failed":
                outcomes[name] = Outcome("skipped" if note.tag == "skipped" else "failed",
                                         f"{note.get('message', '')}\n{note.text or ''}".strip())
    return outcomes


class Suite:
    """The tests as one user runs them. A report that is already in `reports` is used again."""

    def __init__(self, folder: Path, uid: int, cordon: Path, reports: Path) -> None:
        self.folder, self.uid, self.reports = folder, uid, reports
        self.caller = "ordinary" if uid else "root"
        # Without loopback UDP, the tests of datagrams would wait for ever.
        self.sides: dict[str, list[str]] = {"outside": [], "inside": [
            str(cordon), "run", "--quiet", "--in-place", "--allow-loopback-udp", "--"]}
        for made in (folder, folder / "home", folder / "tmp", folder / "work"):
            made.mkdir()
            if uid != os.geteuid():
                os.chown(made, uid, uid)

    def isolated(self, words: list[str]) -> list[str]:
        unshare = ["unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--kill-child",
                   "--mount-proc"]
        if os.geteuid() != 0:
            unshare += ["--map-current-user", "--keep-caps"]
        become = [f"--reuid={self.uid}", f"--regid={self.uid}", "--clear-groups"]
        # A shell stays as process 1, which takes signals unlike any other.
        return [*unshare, "sh", "-ec", ISOLATE, "sh", *(become if self.uid != os.geteuid() else []),
                "env", f"PATH={PATH}", "sh", "-c", '"$@"; exit', "sh", *words]

    def run(self, module: str, side: str) -> Outcomes:
        report = self.reports / f"{self.caller}-{module}-{side}.xml"
        written = self.folder / "work/report.xml"
        if not report.exists():
            words = [PYTHON, "-c", REGRTEST, f"--timeout={MODULE_SECONDS}", f"--junit-xml={written}",
                     *(f"--ignore={pattern}" for pattern in NEVER), f"test_{module}"]
            result = subprocess.run(
                self.isolated([*self.sides[side], *words]), cwd=written.parent,
                env={"PATH": f"{PATH}:/usr/sbin:/sbin", "HOME": str(self.folder / "home"),
                     "LANG": "C.UTF-8"},
                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                text=True, errors="replace", start_new_session=True, check=False)
            if not written.exists() or not read_report(written):
                sys.exit(f"test_{module} reported no test {side}:\n{result.stdout[-4000:]}")
            shutil.move(written, report)
        return read_report(report)

    def explain(self, test: str, inside: Outcome) -> str | None:
        return next((wall.name for wall in WALLS
                     if any(fnmatch.fnmatchcase(test, pattern) for pattern in wall.tests.split())
                     and re.search(wall.words, f"{inside.verdict}: {inside.words}")
                     and not (wall.root_only and self.uid)), None)

    def compare(self, modules: list[str]) -> bool:
        alike: collections.Counter[str] = collections.Counter()
        causes: collections.Counter[str] = collections.Counter()
        for module in modules:
            outside, inside = self.run(module, "outside"), self.run(module, "inside")
            print(f"{self.caller}: test_{module}, {len(outside)} tests", file=sys.stderr)
            for test in sorted(outside.keys() | inside.keys()):
                before, after = (side.get(test, Outcome("absent")) for side in (outside, inside))
                if before.verdict == after.verdict:
                    alike[after.verdict] += 1
                    continue
                cause = self.explain(test, after)
                causes[cause or "UNEXPLAINED"] += 1
                if not cause:
                    print(f"UNEXPLAINED {test}: {before.verdict} outside, {after.verdict} inside\n"
                          f"    {(after.words or before.words).partition(chr(10))[0]}")
        print(f"{self.caller}: {alike.total() + causes.total()} tests in {len(modules)} modules")
        for verdict, count in alike.most_common():
            print(f"{count:>7} {verdict} on both sides")
        for name, count in causes.most_common():
            print(f"{count:>7} differ: {name}")
        return alike["passed"] > 0 and not causes["UNEXPLAINED"]


def main() -> None:
    users = {"ordinary": ORDINARY_ID, "root": 0} if os.geteuid() == 0 else {"ordinary": os.geteuid()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cordon", type=Path)
    parser.add_argument("modules", nargs="*", default=MODULES, help="such as os, for test_os")
    parser.add_argument("--caller", choices=users, help="run as this one only")
    parser.add_argument("--reports", type=Path, help="keep the reports here, and use them again")
    options = parser.parse_args()
    # A shell's & and nohup leave these ignored, and the tests of signals would fail on both sides.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="cordon-compatibility-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        cordon = copy_programs(options.cordon, scratch)
        reports = options.reports or scratch / "reports"
        reports.mkdir(parents=True, exist_ok=True)
        results = [Suite(scratch / caller, uid, cordon, reports).compare(options.modules)
                   for caller, uid in users.items() if options.caller in (None, caller)]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
