"""--disk-limit, the reserve, and what happens when a task fills the state folder's disk."""

import contextlib
import os
import re

import pytest

from harness import WAIT, wait_until
from images import busybox

MIB = 1 << 20
LIMIT = ("--disk-limit", "4m")
TOO_MUCH = "head -c 8M /dev/zero"


@pytest.fixture
def small(ordinary, mount):
    """A user whose state folder has 16 MiB."""
    owner = f"uid={ordinary.uid},gid={ordinary.folder.stat().st_gid}"
    mount("tmpfs", ordinary.mkdir(ordinary.state), "tmpfs",
          options=f"size=16m,nr_inodes=2000,mode=700,{owner}")
    return ordinary


def causes(user):
    return {record["task"]: record["cause"] for record in user.audit("exit")}


def reserved(user):
    """A piece can be freed while they are counted."""
    total = 0
    for piece in (user.state / "reserve").iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += piece.stat().st_blocks * 512
    return total


def test_a_task_over_its_limit_is_stopped_and_its_work_saved(user):
    result = user.task(f"echo work >file; {TOO_MUCH} >~/big; sleep {WAIT}", *LIMIT, "--name", "t", status=137)
    assert "its limit is 4m, which --disk-limit raises" in result.stderr
    assert causes(user) == {"t": "disk_limit"}
    assert user.audit("start")[0]["limits"]["disk_bytes"] == 4 * MIB
    assert user.git("show", "cordon/t:file") == "work"
    user.task("rm ~/big", *LIMIT, "--resume", "t")


@pytest.mark.parametrize("script", [
    f"{TOO_MUCH} >big",
    f"{TOO_MUCH} >$(git rev-parse --git-dir)/big",
    f"exec 3>~/big; rm ~/big; {TOO_MUCH} >&3",
    """python3 -c 'import ctypes, os, time
ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
os.write(os.open(".", os.O_TMPFILE | os.O_WRONLY), bytes(8 << 20))
time.sleep(60)'""",
    f"mkdir ~/shut; exec 3>~/shut/big; chmod 0 ~/shut; {TOO_MUCH} >&3",
    "cd; seq 5000 | xargs touch",
], ids=["worktree", "git", "deleted", "deleted-by-a-closed-process", "closed-folder", "empty-files"])
def test_the_limit_counts_all_that_takes_room(ordinary, script):
    assert "was stopped" in ordinary.task(f"{script}; sleep {WAIT}", *LIMIT, status=137).stderr


def test_the_limit_counts_changes_to_an_image(user):
    user.task("exec 3>/big; rm /big; head -c 8388608 /dev/zero >&3; sleep 60", *LIMIT, "--no-workspace",
              "--writable-root", "--image", busybox().layout(user.folder / "image"), status=137)


def test_the_limit_leaves_out_the_checkout_holes_second_names_and_memory(ordinary):
    ordinary.sh(f"{TOO_MUCH} >big; git add big; git commit -qm big")
    ordinary.task(f"{TOO_MUCH} >/tmp/big; cd; truncate -s 1G sparse; head -c 3M /dev/zero >a; ln a b; ln a c",
                  *LIMIT)


def test_a_task_that_outruns_the_polling_ends_the_same(ordinary):
    ordinary.cordon("run", *LIMIT, "--name", "t", "--", "fallocate", "-l", "8M", "big", status=137)
    assert causes(ordinary) == {"t": "disk_limit"}


def test_a_closed_folder_is_counted_after_the_task_with_no_new_user_namespace(ordinary):
    """AppArmor lets only cordon-walls make one."""
    trace = ordinary.home / "trace"
    ordinary.call(["strace", "-f", "-Y", "-o", trace, "-e", "trace=clone,unshare", "cordon", "run", *LIMIT,
                   "--no-workspace", "--", "sh", "-c",
                   "mkdir ~/shut; exec 3>~/shut/big; chmod 0 ~/shut; fallocate -l 8M /dev/fd/3"],
                  env={"ASAN_OPTIONS": "detect_leaks=0"}, status=137)
    assert not re.search(r"<cordon>.*CLONE_NEWUSER", trace.read_text())


def test_in_place_the_limit_is_on_the_home_and_not_the_workspace(ordinary):
    ordinary.task(f"{TOO_MUCH} >big", *LIMIT, "--in-place")
    ordinary.task(f"{TOO_MUCH} >~/big", *LIMIT, "--in-place", status=137)


def test_the_limit_is_a_policy_key_and_in_the_plan(ordinary):
    ordinary.write(ordinary.home / ".config/cordon/policy.ini", "disk-limit = 2g\n")
    assert "limits       disk-limit = 2g\n" in ordinary.cordon("run", "--dry-run").stdout
    assert "the least is 1m" in ordinary.task("true", "--disk-limit", "100", status=125).stderr


def test_the_home_has_the_cap_of_a_folder_in_memory(ordinary):
    cap = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4
    result = ordinary.task(f"fallocate -l {cap + MIB} ~/big; sleep {WAIT}", "--no-workspace", "--rm",
                           status=137)
    assert "its home holds" in result.stderr


def test_folders_in_memory_share_one_cap_but_for_those_with_a_size(ordinary):
    free = "stat -fc %f /tmp /var/tmp /dev/shm /more /sized"
    shown = ordinary.task(f"{free}; {TOO_MUCH} >/tmp/big; {free}; find /run /var/tmp /more -name big",
                          "--in-place", "--tmpfs", "/more", "--tmpfs", "/sized:size=1m").stdout.split()
    taken = [int(before) - int(after) for before, after in zip(shown, shown[5:])]
    assert taken == [8 * MIB // os.sysconf("SC_PAGE_SIZE")] * 4 + [0]


@pytest.mark.parametrize("fill", ["cat /dev/zero >~/big", "cd; seq 3000 | xargs touch"],
                         ids=["blocks", "inodes"])
def test_work_is_saved_and_logged_when_a_task_has_filled_the_disk(small, fill):
    other = small.start("echo other >file; echo ready; read word", "--name", "other")
    filler = small.start(f"echo own >file; echo ready; {fill} 2>&-; echo full; read word", "--name", "filler")
    filler.stdout.readline()
    errors = other.communicate("\n", timeout=WAIT)[1]
    assert other.returncode == 0, errors
    errors = filler.communicate("\n", timeout=WAIT)[1]
    assert small.git("show", "cordon/other:file", "cordon/filler:file").split() == ["other", "own"], errors
    assert set(causes(small)) == {"other", "filler"}


@pytest.mark.parametrize("place, flags", [("~", []), ("~/.cache/pip", ["--cache", "pip"])])
def test_a_task_that_goes_on_filling_the_disk_is_stopped_and_no_other(small, place, flags):
    other = small.start("echo other >file; echo ready; read word", "--name", "other")
    result = small.task(f"echo own >file; while :; do cat /dev/zero >>{place}/big 2>&- || sleep .01; done",
                        "--name", "filler", *flags, status=137)
    assert "it was filling the disk" in result.stderr
    other.communicate("\n", timeout=WAIT)
    assert causes(small) == {"filler": "disk_full", "other": "exited"}
    assert small.git("show", "cordon/other:file", "cordon/filler:file").split() == ["other", "own"]


def test_what_a_task_wrote_before_another_filled_the_disk_does_not_stop_it(ordinary, mount):
    mount("tmpfs", ordinary.mkdir(ordinary.state), "tmpfs", options=f"size=512m,mode=700,uid={ordinary.uid}")
    ordinary.task("true", "--in-place")
    whole = reserved(ordinary)
    room = os.statvfs(ordinary.state)
    ordinary.sh(f"fallocate -l {room.f_bavail * room.f_frsize - 15 * MIB} {ordinary.state}/old")
    # Its first count comes within 10 ms; were it later, the test would only prove less.
    task = ordinary.start("sleep .2; head -c 4500K /dev/zero >~/build; echo ready; read word", "--in-place")
    ordinary.sh(f"cat /dev/zero >{ordinary.state}/filler", status=1)
    wait_until(lambda: task.poll() is not None or reserved(ordinary) < whole, "the task has been counted")
    errors = task.communicate("\n", timeout=WAIT)[1]
    assert task.returncode == 0, errors


def test_a_save_that_cannot_fit_leaves_room_for_the_next(small):
    others = [small.start(f"echo {name} >file; echo ready; read word", "--name", name) for name in "ab"]
    small.task("cat /dev/urandom >big", "--name", "filler", status=None)
    for other in others:
        errors = other.communicate("\n", timeout=WAIT)[1]
        assert other.returncode == 0, errors
    assert small.git("show", "cordon/a:file", "cordon/b:file").split() == ["a", "b"]
    assert set(causes(small)) == {"a", "b", "filler"}


def test_the_reaper_has_the_reserve_too_and_it_is_made_again(small):
    task = small.start("echo work >file; echo ready; read word", "--name", "t")
    whole = reserved(small)
    task.kill()
    task.wait()
    small.sh(f"cat /dev/zero >{small.state}/filler", status=1)
    wait_until(lambda: small.cordon("reap") and "refs/heads/cordon/t" in small.refs(), "the work is saved")
    assert 0 < reserved(small) < whole == 2 * MIB
    (small.state / "filler").unlink()
    small.task("true", "--in-place")
    assert reserved(small) == whole
