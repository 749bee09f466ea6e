"""Every test runs as an ordinary user and, when root runs the tests, as root too."""

import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import zlib
from pathlib import Path

import pytest

import isolation
from harness import PROJECT, User
from servers import NameServer, web_server

isolation.enter()
os.umask(0o022)
# A shell's & and nohup leave these ignored, and every task would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# With no line in /etc/passwd and no range of subordinate ids.
ORDINARY_UID = 54321
UIDS = {"ordinary": ORDINARY_UID, "root": 0} if os.geteuid() == 0 else {"ordinary": os.geteuid()}
BUILD = Path(os.environ.get("CORDON_BUILD", PROJECT / "build"))
SANITIZED_RUN = os.environ.get("SANITIZED_RUN")
# These spend their time in other programs or in repetition, and show a sanitizer nothing new.
UNSANITIZED = ("test_real_work.py", "test_image_debian.py", "test_install.py", "test_manual.py",
               "test_clients.py", "test_docker_clients.py", "test_upgrade.py", "real_tools_write",
               "crash_on_a_full_disk", "under_200_writers",
               "test_memory.py")  # which the sanitizer's quarantine of freed memory would fail
# Without it, a run is thinned out to fit the time that CI has.
EVERY = os.environ.get("EVERY")
CASES_FOR_EACH_CALLER = 2
# Here the caller decides how a task is built. In the rest the two take turns at all cases.
FOR_BOTH_CALLERS = re.compile(r"test_(covers|docker.*|files|hard_links|home|image_root|in_place|network|"
                              r"objects|opt_ins|processes|protected|reaper|renaming|secrets|view)\.py")
SANITIZED_ONE_IN = 5


def mark(item):
    """A number that stays with a test as others are added."""
    return zlib.crc32(item.originalname.encode())


def once_each(cases):
    """The callers take turns at a test's cases."""
    alike = {}
    for case in cases:
        values = case.callspec.params if hasattr(case, "callspec") else {}
        alike.setdefault(repr({**values, "user": None}), []).append(case)
    return [callers[turn % len(callers)] for turn, callers in enumerate(alike.values(), mark(cases[0]))]


def thinned(cases):
    """Of one test's cases."""
    once = once_each(cases)
    if not SANITIZED_RUN:
        name = cases[0].path.name
        is_whole = EVERY or name == "test_probes.py" or (
            len(once) <= CASES_FOR_EACH_CALLER and FOR_BOTH_CALLERS.fullmatch(name))
        return cases if is_whole else once
    once = [case for case in once if not any(words in case.nodeid for words in UNSANITIZED)]
    return once if EVERY else once[:1] if mark(cases[0]) // len(UIDS) % SANITIZED_ONE_IN == 0 else []


def pytest_collection_modifyitems(items):
    """With THIRD=0, 1 or 2, every third test. Each run has its own namespaces, so all can go at once."""
    tests = itertools.groupby(items, lambda item: (item.path, item.originalname))
    items[:] = [case for _, cases in tests for case in thinned(list(cases))]
    if third := os.environ.get("THIRD"):
        items[:] = items[int(third)::3]


@pytest.fixture(scope="session")
def scratch():
    """A folder on disk that shows where tasks can see it, as they cannot see /var/tmp."""
    real = Path(tempfile.mkdtemp(dir="/var/tmp", prefix="cordon-test-"))
    real.chmod(0o755)
    (real / "bin").mkdir()
    for program in [BUILD / "cordon", *BUILD.glob("cordon-*")]:
        if os.access(program, os.X_OK):
            shutil.copy(program, real / "bin")
    shown = next(path for path in map(Path, ("/srv", "/media", "/mnt"))
                 if path.is_dir() and not path.is_symlink() and not PROJECT.is_relative_to(path))
    isolation.mount(real, shown, flags=isolation.MS_BIND)
    yield shown
    isolation.unmount(shown)
    subprocess.run(["chmod", "-R", "u+rwX", real], check=True)
    shutil.rmtree(real)


def make_user(scratch, uid):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    folder.chmod(0o755)
    made = User(folder, uid, scratch / "bin")
    yield made
    made.end_processes()
    if not SANITIZED_RUN:
        made.check_log()
    # Quicker now than once it is on the disk. What resists goes with the scratch folder.
    subprocess.run(["rm", "-rf", "--one-file-system", folder], stderr=subprocess.DEVNULL)


@pytest.fixture(params=UIDS)
def user(request, scratch):
    yield from make_user(scratch, UIDS[request.param])


@pytest.fixture
def ordinary(scratch):
    yield from make_user(scratch, UIDS["ordinary"])


@pytest.fixture
def root(scratch):
    if "root" not in UIDS:
        pytest.skip("this is about root as the caller, and the tests were not run by root")
    yield from make_user(scratch, 0)


@pytest.fixture
def mount():
    """Mounts that last for one test."""
    targets = []

    def make(source, target, *arguments, **options):
        isolation.mount(source, target, *arguments, **options)
        targets.append(target)

    yield make
    for target in reversed(targets):
        isolation.unmount(target)


@pytest.fixture(scope="session")
def name_server():
    return NameServer()


@pytest.fixture
def dns(name_server):
    name_server.addresses.clear()
    name_server.asked.clear()
    return name_server


@pytest.fixture(scope="session")
def listen_on_test_host():
    return isolation.make_test_host()


@pytest.fixture
def site(listen_on_test_host):
    """A web server on port 80 of the test host."""
    with web_server(listen_on_test_host(80)) as server:
        yield server


@pytest.fixture
def local_site():
    """A web server on the host's loopback."""
    with web_server(socket.create_server(("127.0.0.1", 0))) as server:
        yield server
