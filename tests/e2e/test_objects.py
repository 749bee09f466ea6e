"""A task reads the objects that the branches, tags and remotes reach, and no others."""

import os
import random
import re
import shutil
import signal

import pytest

from gits import new_git  # noqa: F401
from harness import WAIT, wait_until
from test_upgrade import by_release  # noqa: F401

BOTH_MODES = pytest.mark.parametrize("mode", [(), ("--in-place",)], ids=["worktree", "in-place"])
TAKE_BACK = """
    echo SECRET-stashed >.env; git stash -qu
    echo SECRET-unstaged >k; git add k; git rm -qf k
    echo SECRET-aside >s; git add s; git commit -qm aside; git update-ref refs/cordon/run-1/stash/0 HEAD
    echo SECRET-reset >s; git commit -qam oops; git reset -q --hard HEAD~2
"""
SECRETS = {"stashed", "unstaged", "aside", "reset"}
READ = "git cat-file --batch-all-objects --batch; "
LIST = "git cat-file --batch-all-objects --batch-check='%(objectname)'"
PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"
SUBMODULE = "git -c protocol.file.allow=always submodule -q add"
COMMIT = """commit() { head -c ${2:-20000} /dev/urandom >$1; git add $1; git commit -qm $1; }; """


def secrets_in(text):
    return set(re.findall(r"SECRET-(\w+)", text))


def readable(user, *flags, script=READ, **options):
    return secrets_in(user.task(script, *flags, **options).stdout)


def assert_exact(user, *flags, **options):
    """What a task can list is what git on the host finds from the refs."""
    reachable = user.git("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--branches",
                         "--tags", "--remotes", "HEAD", **options)
    assert set(user.task(LIST, "--rm", *flags, **options).stdout.split()) == set(reachable.split())


def packs(user):
    return {(path.name, path.stat().st_ino): path.stat().st_size
            for path in user.state.glob("objects/*/*.pack")}


def bytes_packed_after(user, script):
    before = packs(user)
    user.sh(COMMIT + script)
    assert_exact(user)
    return sum(size for pack, size in packs(user).items() if pack not in before)


def gits_of(user, *flags):
    log = user.home / "trace"
    user.call(["strace", "-f", "--seccomp-bpf", "-s", "99", "-o", log, "-e", "trace=execve",
               "-e", "abbrev=none", "cordon", "run", "--rm", *flags, "true"],
              env={"ASAN_OPTIONS": "detect_leaks=0"})
    return [line for line in log.read_text().splitlines() if '["git"' in line]


@BOTH_MODES
def test_what_was_stashed_or_taken_back_is_readable_only_by_the_option(user, mode):
    user.sh("git checkout -qb side; echo SECRET-branch >b; git add b; git commit -qm b; git checkout -q main;"
            + TAKE_BACK)
    assert readable(user, *mode, script=READ + "git fsck --strict") == {"branch"}
    assert readable(user, *mode, "--all-objects") == SECRETS | {"branch"}
    user.git("branch", "-D", "side")
    assert readable(user, *mode) == set()


@BOTH_MODES
def test_a_submodules_stash_is_not_readable(ordinary, mode):
    ordinary.sh(f"git clone -q . ../lib; {SUBMODULE} ../lib lib; git commit -qm lib; cd lib; {TAKE_BACK}")
    assert readable(ordinary, *mode, script="cd lib; git fsck; " + READ) == set()
    assert readable(ordinary, *mode, "--all-objects", script="cd lib; " + READ) == SECRETS


@pytest.mark.parametrize("flag", ["--dirty", "--in-place"])
def test_a_carried_index_is_for_its_own_task_alone(user, flag):
    user.sh("echo SECRET-staged >k; git add k; echo other >k")
    for _ in range(2):
        assert readable(user, flag, "--rm", script="git show :k") == {"staged"}
        for branch in user.git("branch", "--list", "cordon/*").split():
            user.git("branch", "-D", branch)
    assert readable(user) == set()
    user.git("rm", "-qf", "k")
    assert readable(user, flag) == set()


def test_an_unreachable_start_is_for_its_own_task_alone(ordinary):
    ordinary.sh(TAKE_BACK)
    assert readable(ordinary, "--from", "HEAD@{1}") == {"aside", "reset"}
    assert readable(ordinary) == set()


def test_a_rebase_can_be_finished_with_commits_that_no_ref_has(ordinary):
    ordinary.sh(TAKE_BACK + """
        git checkout -q --detach; echo theirs >file; git commit -qam theirs; git tag onto
        git checkout -q --detach main; echo ours >file; git commit -qam ours
        echo last >last; git add last; git commit -qm last; echo dirty >sub/file
        ! git rebase -q --autostash onto 2>&1""")
    script = "echo both >file; git add file; GIT_EDITOR=true git rebase --continue >&2; "
    assert readable(ordinary, "--in-place", script=READ + script) == set()
    assert ordinary.sh("git show HEAD:last; cat sub/file") == "last\ndirty"


def test_a_cherry_pick_does_not_show_what_a_reset_took_back(ordinary):
    ordinary.sh("git checkout -qb side; echo a >file; git commit -qam a; git checkout -q main; "
                f"echo b >file; git commit -qam b; {TAKE_BACK} ! git cherry-pick side 2>&1")
    assert readable(ordinary, "--in-place") == set()


def test_a_bisection_shows_only_reachable_objects(user):
    user.sh(TAKE_BACK + "for n in 1 2 3; do git commit -qm $n --allow-empty; done; "
            "git worktree add -q --detach ../other stash; git bisect start HEAD HEAD~3; "
            "echo SECRET-staged >k; git add k")
    script = "git log --all; git rev-parse --verify bisect/bad; git diff --cached; " + READ
    assert readable(user, "--in-place", script=script) == {"staged"}
    assert readable(user, "--in-place", "--all-objects", script=script) == SECRETS | {"staged"}


def test_a_repository_that_git_cannot_open_shows_no_objects(ordinary):
    ordinary.sh(TAKE_BACK + "git config core.repositoryformatversion 9")
    assert ordinary.task("find .git/objects -type f", "--in-place").stdout == ""


def test_a_view_outlasts_a_gc_later_launches_and_its_store(user):
    user.sh("git checkout -qb side; echo SECRET-kept >b; git add b; git commit -qm b; git checkout -q main")
    running = user.start("echo ready; read line; git merge -q side; git fsck", "--name", "t")
    user.sh("git branch -qD side; " + PRUNE)
    assert readable(user) == set()
    shutil.rmtree(user.state / "objects")
    running.communicate("\n", timeout=WAIT)
    assert running.returncode == 0 and user.git("show", "cordon/t:b") == "SECRET-kept"
    user.sh(TAKE_BACK)
    assert readable(user, "--resume", "t", script="git fsck; " + READ) == {"kept"}


def test_each_run_of_a_task_gets_what_it_asks_for(ordinary):
    ordinary.sh(TAKE_BACK)
    ordinary.task("true", "--name", "t")
    take = f"git branch taken {ordinary.git('rev-parse', 'stash')}; "
    assert readable(ordinary, "--resume", "t", "--all-objects", script=take + READ) == SECRETS
    result = ordinary.task("git fsck --no-dangling; git show taken^3:.env; " + READ, "--resume", "t")
    assert secrets_in(result.stdout) == {"stashed"} and "error" not in result.stderr


def test_a_task_of_the_first_release_gets_a_view_once_its_work_is_saved(ordinary, by_release):  # noqa: F811
    ordinary.sh("git clone -qs . ../source")
    ordinary.repo = ordinary.folder / "source"
    ordinary.task("echo work >work; git add work; git commit -qm work", "--name", "t", **by_release)
    ordinary.sh(TAKE_BACK)
    result = ordinary.task("git fsck; git show HEAD:work; " + READ, "--resume", "t")
    assert secrets_in(result.stdout) == set() and "error" not in result.stderr


@pytest.mark.parametrize("prepare", [
    "git clone -q --bare . ../source",
    "git clone -qs . ~/middle; git clone -qs ~/middle ../source",
    "git clone -q --depth 1 file://$PWD ../source",
    "git init -q --object-format=sha256 ../source; cd ../source; git commit -qm s --allow-empty;" + TAKE_BACK,
    "git clone -q . ../source; cd ../source; git replace --graft HEAD; git config pack.packSizeLimit 1m; "
    + COMMIT + "commit a 700000; commit b 700000; git reset -q --soft HEAD~2; git commit -qm both",
], ids=["bare", "alternates", "shallow", "sha256", "settings"])
def test_other_kinds_of_repository_lend_just_what_they_reach(ordinary, prepare):
    ordinary.sh(COMMIT + "commit one; commit two;" + TAKE_BACK + prepare)
    assert_exact(ordinary, cwd=ordinary.folder / "source", env={"GIT_NO_REPLACE_OBJECTS": "1"})


@pytest.mark.usefixtures("new_git")
@pytest.mark.parametrize("user", ["ordinary"], indirect=True)
def test_reftables_lend_just_what_they_reach(user):
    user.sh("rm -rf .git; git init -q --ref-format=reftable; git add .; git commit -qm start;" + TAKE_BACK)
    assert_exact(user)
    user.sh("git commit -q --amend -m other")
    assert_exact(user, "--in-place")


@pytest.mark.parametrize("clone, later", [
    ("--depth 1", "git fetch -q --unshallow"),
    ("", "git fetch -q --depth 1"),
    ("--filter=blob:none", "git show HEAD~:a >/dev/null"),
    ("--filter=tree:0", "git show HEAD~:a >/dev/null"),
])
def test_history_that_comes_or_goes_while_no_ref_moves_is_followed(ordinary, clone, later):
    source = ordinary.folder / "source"
    ordinary.sh(COMMIT + "commit a; commit a; git config uploadpack.allowFilter true; "
                f"git clone -q {clone} file://$PWD {source}")
    assert_exact(ordinary, cwd=source)
    ordinary.sh(later, cwd=source)
    assert_exact(ordinary, cwd=source)
    ordinary.task("git fsck", cwd=source)


def test_a_source_that_lacks_an_old_object_lends_the_rest(ordinary):
    ordinary.sh(COMMIT + "commit a; commit a")
    blob = ordinary.git("rev-parse", "HEAD~:a")
    (ordinary.repo / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert_exact(ordinary)


def test_root_lends_from_another_users_repository_and_leaves_nothing_there(root, ordinary):
    ordinary.sh(TAKE_BACK + "echo SECRET-staged >k; git add k")
    assert readable(root, cwd=ordinary.repo, umask=0o077) == set()
    assert readable(root, "--in-place", cwd=ordinary.repo, umask=0o077) == {"staged"}
    assert {path.lstat().st_uid for path in root.state.glob("objects/**/*")} == {0}
    assert not list(ordinary.repo.glob(".git/objects/tmp*"))


def test_lfs_objects_are_lent_by_their_pointers_to_another_file_system_too(user, mount):
    def lfs_readable(*flags):
        return readable(user, *flags, script="find /run/cordon -path '*/lfs/objects/*' -type f | xargs cat")

    if not user.is_root:
        mount("tmpfs", user.mkdir(user.state), "tmpfs")
        user.own(user.state).chmod(0o700)
    user.sh("""git lfs install; git lfs track '*.bin'; echo SECRET-main >a.bin; git add .; git commit -qm a
        git checkout -qb side; echo SECRET-side >b.bin; git add .; git commit -qm b; git checkout -q main
        echo SECRET-stashed >c.bin; git stash -qu; echo SECRET-staged >d.bin; git add .
        mv $(grep -rl SECRET-side .git/lfs/objects) ~/later""")
    assert lfs_readable() == {"main"}
    user.sh("n=$(sha256sum <~/later | cut -c1-64); mv ~/later $(echo $n | "
            r"sed -E 's,(..)(..).*,.git/lfs/objects/\1/\2/&,')")
    assert lfs_readable("--name", "t") == {"main", "side"}
    assert lfs_readable("--in-place") == {"main", "side", "staged"}
    user.git("branch", "-D", "side")
    assert lfs_readable() == {"main"}
    user.cordon("reap")
    assert lfs_readable("--resume", "t") == {"main", "side"}


@BOTH_MODES
def test_a_launch_with_unchanged_refs_starts_no_more_gits_than_one_with_no_store(ordinary, mode):
    ordinary.sh(COMMIT + "commit a; echo b >b; git add b")
    for _ in range(2):  # The first finds no state directory in which to keep git's answers.
        ordinary.task("true", *mode)
    assert len(gits_of(ordinary, *mode)) == len(gits_of(ordinary, *mode, "--all-objects"))


def test_later_launches_pack_only_what_changed(ordinary):
    large = 1_000_000
    assert bytes_packed_after(ordinary, f"""commit settled {large}
        git checkout -qb old; commit old {large}; git checkout -q main
        for n in 1 2 3 4 5 6; do commit $n; done""") > 2 * large
    for script in ["commit 7", "git commit -q --amend -m other", "git rebase -q --onto HEAD~4 HEAD~3",
                   "git checkout -qb side; commit side; git checkout -q main; git tag -am v1 v1 old",
                   "git branch -qD side; git tag -d v1; " + PRUNE, "git branch -qD old"]:
        assert bytes_packed_after(ordinary, script) < large / 4, script
    assert sum(packs(ordinary).values()) < 2 * large


def test_layers_do_not_pile_up(ordinary):
    for number in range(20):
        ordinary.sh(COMMIT + f"git checkout -qb cordon/{number}; commit a; git checkout -q main")
        ordinary.task("true", "--in-place", "--rm")
    assert_exact(ordinary)
    assert len(packs(ordinary)) <= 12


MOVES = [
    "commit f$N", "commit f$N; commit f$M 10; git commit -qm empty --allow-empty", "commit f$N 10",
    "echo $M >f$N; git add f$N; git commit -qm same --allow-empty", "git checkout -qB b$N",
    "git checkout -qB cordon/$N; commit t$M", "git checkout -q b$N", "git checkout -q --detach HEAD~$M",
    "git reset -q --hard HEAD~$M", "git commit -q --amend --allow-empty -m $N", "git branch -qD b$N",
    "git branch -qD cordon/$N", "git merge -q -X ours --no-edit b$N", "git rebase -q -X ours b$N",
    "git tag -f t$N HEAD~$M", "git tag -fam tag t$N t$M", "git tag -fam tag t$N", "git tag -d t$N",
    "git tag -f t$N HEAD^{tree}", "git tag -fam blob t$N HEAD:f$M", "git update-ref refs/remotes/o/$N HEAD",
    "git update-ref -d refs/remotes/o/$N", "git checkout -q --orphan o$N; commit o$M", PRUNE,
]


def test_whatever_happens_to_the_refs_a_task_gets_just_what_they_reach(ordinary):
    """With commit dates in no order. OBJECT_ROUNDS and OBJECT_SEED make it look further."""
    dice = random.Random(os.environ.get("OBJECT_SEED", "1"))
    for _ in range(int(os.environ.get("OBJECT_ROUNDS", "15"))):
        for move in dice.choices(MOVES, k=dice.randint(1, 5)):
            ordinary.sh(COMMIT + f"({move}) || git rebase --abort || git reset -q --hard",
                        env={"N": str(dice.randrange(4)), "M": str(dice.randrange(4)),
                             "GIT_COMMITTER_DATE": f"{dice.randrange(10**9, 2 * 10**9)} +0000"})
        assert_exact(ordinary)


def test_many_first_launches_at_once_share_one_store(ordinary):
    ordinary.sh(COMMIT + "commit a; commit b;" + TAKE_BACK)
    tasks = [ordinary.popen(["cordon", "run", "sh", "-ec", f"git fsck; {READ} echo {number} >new"])
             for number in range(12)]
    for task in tasks:
        output, errors = task.communicate(timeout=WAIT)
        assert task.returncode == 0 and secrets_in(output) == set(), errors
    assert_exact(ordinary)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_launch_that_is_ended_while_it_packs_leaves_nothing_in_the_way(ordinary, ending):
    packed = ordinary.home / "packed"
    ordinary.write(ordinary.folder / "slow/git", f"""#!/bin/sh
        /usr/bin/git "$@" || exit
        case "$*" in *pack-objects*) touch {packed}; exec sleep 100; esac""", 0o755)
    launch = ordinary.popen(["cordon", "run", "true"],
                            env={"PATH": f"{ordinary.folder}/slow:{ordinary.env['PATH']}"})
    wait_until(packed.exists, "git has packed")
    launch.send_signal(ending)
    assert "--all-objects" not in launch.communicate(timeout=WAIT)[1]
    assert_exact(ordinary)
    assert not list(ordinary.state.glob("objects/*/draft*"))


def test_a_store_that_a_power_cut_damaged_is_made_anew(ordinary):
    ordinary.sh(COMMIT + "commit a; commit b")
    assert_exact(ordinary)
    for pattern in ("layers", "*.pack", "*.idx"):
        for damage in (lambda data: data[:len(data) // 2], lambda data: bytes(len(data)), None):
            path = min(ordinary.state.glob(f"objects/*/{pattern}"))
            data = path.read_bytes()
            path.unlink()
            if damage:
                path.write_bytes(damage(data))
                ordinary.own(path)
            assert_exact(ordinary, "--in-place")


def test_the_reaper_deletes_a_store_that_is_unused_for_a_day_or_has_no_source(ordinary):
    def stores_after_a_day():
        for lock in ordinary.state.glob("objects/*/lock"):
            os.utime(lock, (0, 0))
        ordinary.cordon("reap")
        return len(list(ordinary.state.glob("objects/*")))

    ordinary.sh("git clone -q . ../gone; cd ../gone; cordon run --rm true; rm -rf ../gone")
    ordinary.task("true", "--rm")
    ordinary.cordon("reap")
    assert len(list(ordinary.state.glob("objects/*"))) == 1
    ordinary.task("true", "--name", "t")
    assert stores_after_a_day() == 1
    ordinary.cordon("rm", "t")
    assert stores_after_a_day() == 0
