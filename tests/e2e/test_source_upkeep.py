"""The source's packs and refs: few however many tasks were saved, and whole under many writers."""

import re
import subprocess

import pytest

from gits import new_git  # noqa: F401
from harness import WAIT
from test_power_cut import trace

REFTABLE = "rm -rf .git; git init -q --ref-format=reftable; git add .; git commit -qm start"


def add_packs(user, first, count):
    """Each holds one blob that nothing reaches."""
    before = packs(user)
    user.call(["git", "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet"],
              feed="".join(f"blob\ndata 5\n{number:05}\ncheckpoint\n\n"
                           for number in range(first, first + count)))
    return packs(user) - before


def add_branches(user):
    user.call(["git", "update-ref", "--stdin"],
              feed="".join(f"create refs/heads/cordon/old{number} HEAD\n" for number in range(100)))


def packs(user):
    return set(user.repo.glob(".git/objects/pack/*.pack"))


def objects(user):
    return set(user.git("cat-file", "--batch-all-objects", "--batch-check").splitlines())


def test_a_save_merges_small_packs_and_refs_and_drops_nothing(user):
    add_packs(user, 0, 40)
    add_branches(user)
    before, refs = objects(user), user.refs()
    user.task("echo work >work", "--name", "t")
    assert len(packs(user)) <= 2 and not list(user.repo.glob(".git/refs/heads/cordon/old*"))
    assert objects(user) > before and set(user.refs()) == {*refs, "refs/heads/cordon/t"}
    assert {path.stat().st_uid for path in user.repo.glob(".git/**/*")} == {user.uid}
    user.git("fsck", "--strict")


def test_a_pack_that_git_copies_only_in_part_is_not_deleted(ordinary):
    ordinary.sh("for n in a b c; do echo $n | git hash-object -w --stdin; done | "
                "git -c pack.writeReverseIndex pack-objects -q .git/objects/pack/pack; git prune-packed")
    [order] = ordinary.repo.glob(".git/objects/pack/*.rev")
    whole = order.read_bytes()
    order.write_bytes(whole[:12] + whole[20:24] * 3 + whole[24:])
    add_packs(ordinary, 1, 20)
    before = objects(ordinary)
    ordinary.task("echo work >work")
    assert objects(ordinary) > before and len(packs(ordinary)) <= 3


def test_hundreds_of_packs_are_merged_before_a_launch(ordinary):
    add_packs(ordinary, 0, 260)
    before = objects(ordinary)
    ordinary.task("true")
    assert len(packs(ordinary)) == 1 and objects(ordinary) == before


def test_packs_that_git_counts_on_are_left_alone(ordinary):
    special = add_packs(ordinary, 0, 1)
    ordinary.git("update-server-info")
    special |= add_packs(ordinary, 1, 1)
    ordinary.git("multi-pack-index", "write")
    for number, ending in enumerate((".keep", ".promisor"), 2):
        [pack] = add_packs(ordinary, number, 1)
        special.add(ordinary.write(pack.with_suffix(ending), "").with_suffix(".pack"))
    plain = add_packs(ordinary, 10, 20)
    ordinary.task("echo work >work")
    assert packs(ordinary) > special and not packs(ordinary) & plain
    ordinary.git("fsck", "--strict")


@pytest.mark.parametrize("obstacle", [
    "touch .git/gc.pid",
    "git config extensions.preciousObjects true; git config gc.packRefs no",
], ids=["gc", "settings"])
def test_nothing_is_merged_during_a_gc_or_against_the_users_settings(ordinary, obstacle):
    before = add_packs(ordinary, 0, 20)
    add_branches(ordinary)
    ordinary.sh(obstacle)
    ordinary.task("echo work >work")
    assert packs(ordinary) > before and not (ordinary.repo / ".git/packed-refs").exists()


def test_a_merged_pack_is_on_the_disk_before_its_parts_go(ordinary):
    add_packs(ordinary, 0, 20)
    before = re.split(r'unlinkat\(\d+<[^>]*/.git/objects/pack>, "pack-', trace(ordinary, "echo new >new"))[0]
    merged = max(packs(ordinary), key=lambda pack: pack.stat().st_size)
    for name in (merged.name, merged.with_suffix(".idx").name):
        assert re.search(rf"fsync\(\d+<[^>]*/{name}>(?s:.*)fsync\(\d+<[^>]*/.git/objects/pack>", before)


def test_a_branch_that_cannot_be_written_is_told_as_that_and_saved_later(ordinary):
    # This fails at once, where git would wait for a lock.
    obstacle = ordinary.mkdir(ordinary.repo / ".git/refs/heads/cordon")
    obstacle.chmod(0o555)
    result = ordinary.task("echo work >work", "--name", "t", status=125)
    assert "Permission denied" in result.stderr and "somebody else" not in result.stderr
    obstacle.chmod(0o755)
    ordinary.cordon("reap")
    assert ordinary.refs() == ["refs/heads/cordon/t", "refs/heads/main"]


with_reftables = pytest.mark.parametrize("user, new_git", [("ordinary", "current")], indirect=True)


@with_reftables
def test_24_tasks_at_once_give_24_branches_in_a_reftable(user, new_git):  # noqa: F811
    user.sh(REFTABLE)
    tasks = [user.popen(["cordon", "run", "--name", f"t{number}", "sh", "-c", f"echo {number} >work"])
             for number in range(24)]
    for task in tasks:
        errors = task.communicate(timeout=WAIT)[1]
        assert task.returncode == 0, errors
    assert set(user.refs()) == {"refs/heads/main", *(f"refs/heads/cordon/t{number}" for number in range(24))}


@with_reftables
def test_a_pin_in_a_reftable_is_synced(user, new_git):  # noqa: F811
    user.sh(REFTABLE)
    synced = re.findall(r"fsync\(\d+<.*/.git/(reftable.*?)>", trace(user, "true"))
    assert synced.count("reftable") >= 2 and synced.count("reftable/tables.list.lock") >= 2


def test_packed_refs_is_synced_when_a_pin_leaves_it(ordinary):
    log = ordinary.home / "trace"
    task = ordinary.popen(["strace", "-f", "-y", "--seccomp-bpf", "-o", log, "-e", "trace=fsync", "cordon",
                           "run", "sh", "-c", "echo ready; read line"],
                          stdin=subprocess.PIPE, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert task.stdout.readline() == "ready\n"
    ordinary.git("pack-refs", "--all")
    task.communicate("\n", timeout=WAIT)
    assert "/.git/packed-refs>" in log.read_text() and ordinary.refs() == ["refs/heads/main"]


@with_reftables
def test_a_cherry_pick_in_a_reftable_source_goes_on_inside(user, new_git):  # noqa: F811
    user.sh(f"{REFTABLE}; git checkout -qb side; echo side >file; git commit -qam side; "
            "git checkout -q main; echo main >file; git commit -qam main; ! git cherry-pick side")
    user.task("git rev-parse CHERRY_PICK_HEAD; echo both >file; git add file; "
              "GIT_EDITOR=true git cherry-pick --continue", "--in-place")
    assert user.git("log", "-1", "--format=%s") == "side" and user.git("status", "--short") == ""
    user.git("rev-parse", "--verify", "CHERRY_PICK_HEAD", status=128)
