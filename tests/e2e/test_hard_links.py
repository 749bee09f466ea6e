"""What a task is given leads nowhere else: not by a hard link, and not by a socket."""

import os
import socket
import stat

import pytest

from harness import WAIT, WIDE, wait_until
from servers import was_visited

NO_LANDLOCK = {"SABOTAGE": "landlock"}


def inode(path):
    return path.lstat().st_ino


@pytest.fixture
def store(user):
    return user.write(user.home / "store/dep.py", "original\n", 0o750)


def link(user, original, path):
    os.link(original, user.mkdir(path.parent) / path.name)
    return path


def test_a_write_stays_in_the_workspace_and_the_copy_is_true(user, store):
    os.setxattr(store, "user.note", b"kept")
    os.utime(store, (1, 2))
    inside = [link(user, store, user.repo / name) for name in ("node_modules/a/dep.py", ".venv/dep.py")]
    assert "replaced 1 hard link" in user.task("true", "--in-place").stderr
    about = inside[0].stat()
    assert (stat.S_IMODE(about.st_mode), about.st_mtime, about.st_uid) == (0o750, 2, user.uid)
    assert os.getxattr(inside[0],
                       "user.note") == b"kept" and user.audit("sandbox_probe")[0]["hard_links"] == "held"
    assert "hard link" not in user.task("echo patched >>.venv/dep.py; chmod 600 .venv/dep.py",
                                        "--in-place").stderr
    assert [path.read_text() for path in (store, *inside)] == ["original\n", *["original\npatched\n"] * 2]
    assert stat.S_IMODE(store.stat().st_mode) == 0o750 and not list(user.repo.rglob(".cordon-*"))


@pytest.mark.parametrize("grant, written",
                         [("../data", "../data/dep.py"), ("../data/dep.py:/tmp/dep", "/tmp/dep")])
def test_a_writable_share_is_treated_alike(user, store, grant, written):
    shared = link(user, store, user.folder / "data/dep.py")
    user.task(f"echo patched >{written}", "--rw", grant, "--rw", "../data:/twice")
    assert (store.read_text(), shared.read_text()) == ("original\n", "patched\n")


def test_links_that_stay_within_reach_or_cannot_be_written_are_left_alone(user, store):
    within = link(user, user.repo / "file", user.folder / "data/file")
    read_only = link(user, store, user.repo / "vendor/dep.py")
    user.task("echo both >file", "--in-place", "--rw", "../data", "--ro", "vendor")
    assert within.read_text() == "both\n" and inode(read_only) == inode(store)


def test_a_name_that_is_hidden_or_read_only_counts_as_elsewhere(user):
    link(user, user.repo / "sub/file", user.repo / "other")
    user.task("echo patched >other", "--in-place", "--ro", "sub")
    assert (user.repo / "sub/file").read_text() == "two\n"


def test_a_link_that_is_made_from_outside_later_is_found_in_a_large_workspace(user):
    user.sh("for n in $(seq 30); do mkdir d$n; (cd d$n; seq 100 | xargs touch); done")
    user.task("true", "--in-place")
    user.sh("cp -al . ../backup")
    user.task("for file in d*/*; do echo patched >$file; done", "--in-place")
    assert user.sh("find ../backup/d* -type f ! -empty") == ""


def test_no_depth_or_mode_of_a_folder_hides_a_link(user, store):
    shut = link(user, store, user.repo / "node_modules/shut/in/dep.py")
    user.sh("cd node_modules; chmod 500 shut/in; chmod 0 shut")
    down = "import os\nfor _ in range(1500): os.makedirs('deep', exist_ok=True); os.chdir('deep')\n"
    user.call(["python3", "-c", f"{down}os.link('{store}', 'dep.py')"], cwd=user.repo / "node_modules")
    user.task("true", "--in-place")
    assert store.stat().st_nlink == 1 and stat.S_IMODE(shut.parents[1].stat().st_mode) == 0
    shut.parents[1].chmod(0o700)
    assert shut.read_text() == "original\n" and stat.S_IMODE(shut.parent.stat().st_mode) == 0o500


def test_a_full_disk_refuses_the_launch_and_loses_nothing(ordinary, mount):
    disk = ordinary.mkdir(ordinary.folder / "disk")
    mount("tmpfs", disk, "tmpfs", options="size=1m,mode=777")
    big = ordinary.write(disk / "big", "x" * 700_000)
    shared = link(ordinary, big, disk / "data/big")
    assert "No space left" in ordinary.task("true", "--rw", shared.parent, status=125).stderr
    assert os.listdir(shared.parent) == ["big"] and inode(shared) == inode(big)


def test_a_file_that_a_program_is_writing_is_not_taken_from_under_it(user, store):
    log = link(user, store, user.repo / "app.log")
    with open(log, "a"):
        assert "open for writing" in user.task("true", "--in-place", status=125).stderr
    assert inode(log) == inode(store)


def test_launches_at_once_all_start(user):
    user.sh("mkdir ~/store; cd ~/store; seq 2000 | xargs touch; cp -al . ../../repo/node_modules")
    launches = [user.popen(["cordon", "run", "--in-place", "sh", "-c", f"echo {number} >>node_modules/1"])
                for number in range(6)]
    assert [launch.wait(WAIT) for launch in launches] == [0] * 6
    assert sorted((user.repo / "node_modules/1").read_text().split()) == list("012345")
    assert (user.home / "store/1").read_text() == ""


def test_a_file_that_is_linked_anew_during_the_launch_refuses_that_launch_only(user, store):
    link(user, store, user.repo / "dep.py")
    launch = user.popen(["cordon-sabotaged", "run", "--in-place", "true"], env={"SABOTAGE": "slow-probes"})
    wait_until((user.repo / "sub/probing").exists, "the walls stand")
    user.sh(f"sleep 0.05; ln -f {store} dep.py; rm sub/probing")
    assert "linked anew" in launch.communicate(timeout=WAIT)[1] and launch.returncode == 125
    user.task("true", "--in-place")


def test_another_users_folder_that_cannot_be_searched_is_read_only(root, ordinary):
    store = ordinary.write(ordinary.home / "dep.py", "original\n")
    theirs = ordinary.mkdir(ordinary.folder / "data") / "theirs"
    theirs.mkdir(0o711)
    os.link(store, theirs / "dep.py")
    assert "Read-only" in ordinary.task(f"echo patched >{theirs}/dep.py", "--rw", "../data", status=2).stderr


def test_the_user_can_ask_for_links_to_stay(user, store):
    link(user, store, user.repo / "dep.py")
    assert "hard_links not_enforced" in user.task("echo patched >dep.py", "--in-place",
                                                  "--allow-hard-links").stderr
    assert store.read_text() == "patched\n" and user.audit("sandbox_probe")[0]["hard_links"] == "not_enforced"


@pytest.mark.parametrize("folder, flags",
                         [("repo/run", []), ("repo/.vscode", []), ("data/run", ["--ro", "../data"])])
def test_without_landlock_a_socket_that_the_host_does_not_list_is_covered(user, folder, flags):
    path = user.mkdir(user.folder / folder) / "socket"
    with socket.create_server(f"{path}.new", family=socket.AF_UNIX) as server:
        os.rename(f"{path}.new", path)
        user.own(path).chmod(0o777)
        result = user.call(["cordon-sabotaged", "run", "--in-place", *flags, "/usr/bin/python3", "-c",
                            f"import socket; socket.socket(socket.AF_UNIX).connect('{path}')"],
                           env=NO_LANDLOCK, status=1)
        assert "refused" in result.stderr and not was_visited(server)
    assert user.audit("sandbox_probe")[0]["host_sockets"] == "held"


def test_without_landlock_the_wide_view_does_not_claim_to_stop_sockets(user):
    assert "host_sockets not_enforced" in user.call(["cordon-sabotaged", "run", WIDE, "true"],
                                                    env=NO_LANDLOCK).stderr
    assert user.audit("sandbox_probe")[0]["host_sockets"] == "not_enforced"
