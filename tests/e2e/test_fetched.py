"""What a task only fetched, and a gc in the source meanwhile, never block a save."""

import pytest

from gits import new_git  # noqa: F401
from harness import WAIT, snapshot

WORK = "echo work >work; git add work; git commit -qm work"
# A commit with HEAD's files and an address that git fsck dislikes.
DISLIKED = ("$(printf 'tree %s\\nparent %s\\nauthor a <a 1 +0000\\ncommitter a <a@b> 1 +0000\\n\\nodd\\n' "
            "$(git rev-parse HEAD^{tree} HEAD) | git hash-object -w -t commit --literally --stdin)")
COMMITS = "for n in 1 2 3; do echo $n >theirs; git add theirs; git commit -qm theirs$n; done"


def clone(user, options="", then=COMMITS):
    """Makes the user's repository a clone, whose remote then moves on. Gives the flags to reach that."""
    remote = user.repo.rename(user.folder / "remote")
    user.sh("git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true; "
            f"for n in 1 2 3; do echo old$n >file; git commit -qam old$n; git tag old$n; done; "
            f"git clone -q {options} file://{remote} {user.repo}; {then}", cwd=remote)
    return "--name", "t", "--ro", remote


def check(user, outcome, branch="cordon/t"):
    """The work is there, the source is sound and as deep as it was, and the outcome is as told."""
    assert user.git("show", f"{branch}:work") == "work"
    assert user.audit("work")[-1]["work"] == outcome
    assert not list(user.repo.glob(".git/objects/**/tmp_*")) + list(user.repo.glob(".git/**/*.keep"))
    user.git("fsck", "--strict")
    user.git("gc", "-q", "--prune=now")


def side_refs(user):
    return {ref.split("/", 3)[3]: ref for ref in user.refs() if ref.startswith("refs/cordon/")}


def packed(user):
    return int(dict(line.split(": ") for line in user.git("count-objects", "-v").splitlines())["in-pack"])


@pytest.mark.parametrize("options, fetch", [
    ("", "--depth=1 origin +main:main"),
    ("", "--depth=1 --tags origin"),
    ("--depth=1", "--unshallow --tags"),
    ("--depth=1", "--deepen=1 origin tag old2"),
], ids=["branch", "tags", "unshallow", "deepen"])
def test_a_shallow_fetch_costs_nothing(ordinary, options, fetch):
    flags = clone(ordinary, options, COMMITS + "; git tag -am new new")
    shallow = snapshot(ordinary.repo / ".git").get("shallow")
    # The second fetch takes the first out of FETCH_HEAD.
    ordinary.task(f"git fetch -q {fetch}; git fetch -q . HEAD; {WORK}; git tag mine", "--rm", *flags)
    assert snapshot(ordinary.repo / ".git").get("shallow") == shallow
    assert ordinary.git("log", "--format=%s", "main..cordon/t") == "work"
    assert "tags/mine" in side_refs(ordinary) and ordinary.folders() == []
    check(ordinary, "saved")


def test_a_fetched_tag_that_fsck_dislikes_is_dropped_alone(user):
    flags = clone(user, then=f"git tag -am odd odd {DISLIKED}; {COMMITS}; git tag fine")
    user.task(f"git fetch -q --tags; git fetch -q . HEAD; {WORK}; git branch mine", *flags)
    assert set(side_refs(user)) == {"tags/fine", "heads/mine"}
    check(user, "saved")


def merge_in_a_blobless_clone(user):
    flags = clone(user, "--filter=blob:none")
    user.task(f"git show old1:file; {WORK}; git fetch -q; git merge -q --no-edit origin/main", *flags)
    (user.folder / "remote").rename(user.folder / "gone")
    assert user.git("show", "cordon/t^2~2:theirs") == "1"
    check(user, "saved")


def test_a_merge_in_a_blobless_clone_keeps_its_history(ordinary):
    merge_in_a_blobless_clone(ordinary)


@pytest.mark.parametrize("user, new_git", [("ordinary", "current")], indirect=True)
def test_a_merge_in_a_blobless_clone_keeps_its_history_with_a_new_git(user, new_git):  # noqa: F811
    merge_in_a_blobless_clone(user)


@pytest.mark.parametrize("options, then, fetch", [
    ("", COMMITS, "--depth=1"),
    ("", f"git reset -q {DISLIKED}; {COMMITS}", ""),
    ("--filter=blob:none", COMMITS, "--filter=blob:none"),
], ids=["shallow", "disliked", "promised"])
def test_commits_on_history_that_cannot_come_home_give_their_files(ordinary, options, then, fetch):
    flags = clone(ordinary, options, then)
    result = ordinary.task(f"git fetch -q {fetch}; git reset -q --hard origin/main; {WORK}; touch left",
                           "--rm", *flags, status=125)
    assert "the task's commits" in result.stderr and ordinary.folders() == ["t"]
    assert ordinary.git("diff", "--name-only", "main", "cordon/t").split() == ["left", "theirs", "work"]
    assert ordinary.git("rev-parse", "cordon/t^") == ordinary.git("rev-parse", "main")
    assert not (ordinary.repo / ".git/shallow").exists()
    check(ordinary, "partial")
    ordinary.git("fetch", "-q")
    ordinary.cordon("reap")
    assert ordinary.git("rev-parse", "cordon/t~2") == ordinary.git("rev-parse", "origin/main")
    assert ordinary.folders() == []


def test_a_commit_that_head_has_left_on_a_shallow_fetch_gives_its_files(ordinary):
    ordinary.task(f"git fetch -q --depth=1; git checkout -q origin/main; {WORK}; git checkout -q cordon/t",
                  *clone(ordinary), status=125)
    [ref] = side_refs(ordinary).values()
    check(ordinary, "partial", ref)


def test_a_thousand_fetched_tags_leave_room_for_the_tasks_own(ordinary):
    flags = clone(ordinary, then=COMMITS + "; seq -f 'create refs/tags/v%g HEAD' 1000 | "
                  "git update-ref --stdin")
    ordinary.task(f"git fetch -q --tags; {WORK}; git tag work", *flags)
    check(ordinary, "saved", side_refs(ordinary)["tags/work"])


def test_uncommitted_files_on_a_shallow_fetch_are_saved_whole(ordinary):
    ordinary.task("git fetch -q --depth=1; git checkout -q origin/main; echo work >work", *clone(ordinary))
    check(ordinary, "saved")


def test_files_on_a_fetched_tree_with_padded_modes_are_saved_whole(ordinary):
    padded = "$({ printf 0; git cat-file tree $inner; } | git hash-object -w -t tree --literally --stdin)"
    flags = clone(ordinary, then="inner=$(git ls-tree HEAD sub | git mktree); "
                  f"tree=$(printf '040000 tree %s\\todd\\n' {padded} | git mktree); "
                  "git reset -q $(git commit-tree -p HEAD -m padded $tree)")
    ordinary.task("git pull -q origin main; echo work >work", *flags)
    assert ordinary.git("show", "cordon/t:odd/sub/file") == "two"
    check(ordinary, "saved")


def test_a_commit_that_was_fetched_back_is_still_the_tasks(ordinary):
    ordinary.task(f"git fetch -q --depth=1; git checkout -q origin/main; {WORK}; git fetch -q . HEAD:side; "
                  "git checkout -q cordon/t", *clone(ordinary), status=125)
    check(ordinary, "partial", side_refs(ordinary)["heads/side"])


def test_in_place_a_substitute_stays_off_the_users_branch(ordinary):
    flags = clone(ordinary)
    before = ordinary.git("rev-parse", "HEAD")
    result = ordinary.task(f"git fetch -q --depth=1; git reset -q --hard origin/main; {WORK}", "--in-place",
                           *flags, status=125)
    assert "HEAD and the index stay" in result.stderr and ordinary.git("rev-parse", "HEAD") == before
    check(ordinary, "partial")


def test_in_place_a_shallow_fetch_into_the_first_branch_does_not_hold_head_back(ordinary):
    ordinary.task(f"git checkout -qb topic; git fetch -q --depth=1 origin +main:main; {WORK}", "--in-place",
                  *clone(ordinary))
    assert ordinary.git("branch", "--show-current") == "topic"
    check(ordinary, "saved", "topic")


def test_one_bad_ref_costs_no_other(ordinary):
    result = ordinary.task(f"{WORK}; git branch a; git update-ref refs/heads/bad {DISLIKED}; git branch z",
                           "--name", "t", status=125)
    refs = side_refs(ordinary)
    assert "heads/bad" in result.stderr and set(refs) == {"heads/a", "heads/bad", "heads/z"}
    assert len(set(ordinary.git("rev-parse", "cordon/t", refs["heads/a"], refs["heads/z"]).split())) == 1
    check(ordinary, "partial")


def test_a_deleted_branch_makes_way_for_one_below_its_name_and_is_kept(ordinary):
    ordinary.task("git branch a", "--name", "t")
    ordinary.task(f"git branch -qD a; {WORK}; git branch a/b; git branch c", "--resume", "t")
    earlier = "earlier/" + ordinary.git("rev-parse", "main")[:12]
    assert set(side_refs(ordinary)) == {"heads/a/b", "heads/c", earlier}
    check(ordinary, "saved")


def test_a_resumed_task_that_merges_builds_on_what_it_saved(ordinary):
    ordinary.sh(f"git checkout -qb other; {COMMITS}; git checkout -q main")
    ordinary.task(WORK, "--name", "t")
    ordinary.task("git merge -q --no-edit other", "--resume", "t")
    assert ordinary.git("show", "cordon/t:theirs") == "3"
    check(ordinary, "saved")


def test_one_file_that_git_refuses_costs_no_other(ordinary):
    result = ordinary.task("echo work >work; git config -f .gitmodules submodule.a.url -u", "--name", "t",
                           status=125)
    assert ".gitmodules, which" in result.stderr
    check(ordinary, "partial")


def test_a_head_of_which_nothing_passes_costs_no_other_ref(ordinary):
    ordinary.task(f"git checkout -qb side; {WORK}; git checkout -q cordon/t; "
                  "git config -f .gitmodules submodule.a.url -u; git add .; git commit -qm bad",
                  "--name", "t", status=125)
    check(ordinary, "partial", side_refs(ordinary)["heads/side"])


@pytest.mark.parametrize("options", ["", "--filter=blob:none"], ids=["whole", "blobless"])
def test_what_the_user_has_fetched_too_is_not_sent_again(ordinary, options):
    flags = clone(ordinary, options)
    task = ordinary.start(f"git -c fetch.unpackLimit=1 pull -q origin main; {WORK}; echo ready; read line",
                          *flags)
    ordinary.git("fetch", "-q")
    before = packed(ordinary)
    task.communicate("\n", timeout=WAIT)
    assert task.returncode == 0 and packed(ordinary) - before == 3
    check(ordinary, "saved")


def test_history_of_the_source_that_fsck_dislikes_may_be_merged(ordinary):
    ordinary.sh(f"git update-ref refs/heads/odd {DISLIKED}")
    ordinary.task(f"git merge -q odd; {WORK}", "--name", "t")
    assert ordinary.git("rev-parse", "cordon/t^") == ordinary.git("rev-parse", "odd")


LONG_HISTORY = "for n in $(seq 8); do echo $n >file; git commit -qam $n; done"
PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"


@pytest.mark.parametrize("meanwhile", [PRUNE, "true"], ids=["before", "after"])
def test_a_branch_that_is_pruned_meanwhile_comes_home_with_the_work(ordinary, meanwhile):
    ordinary.sh(f"{LONG_HISTORY}; git checkout -qb pr; {COMMITS}; git checkout -q main; git gc -q")
    task = ordinary.start(f"git merge -q pr; {WORK}; echo ready; read line", "--name", "t")
    ordinary.sh(f"git branch -qD pr; {meanwhile}")
    before = packed(ordinary)
    task.communicate("\n", timeout=WAIT)
    # A gc that has already found them unreachable must not matter, so they are in the pack anyway.
    assert task.returncode == 0 and packed(ordinary) - before == 4 * 3
    check(ordinary, "saved")


def test_in_place_a_base_that_is_pruned_meanwhile_comes_home_without_its_history(ordinary):
    ordinary.sh(LONG_HISTORY)
    task = ordinary.start(f"{WORK}; echo ready; read line", "--in-place", "--name", "t")
    ordinary.sh(f"git commit -q --amend -m other; {PRUNE}")
    before = packed(ordinary)
    task.communicate("\n", timeout=WAIT)
    assert task.returncode == 0 and packed(ordinary) - before <= 2 * 3
    check(ordinary, "saved")


def test_a_pack_does_not_repeat_another_branch_that_has_moved_on(ordinary):
    ordinary.sh(f"git checkout -q --orphan pages; {LONG_HISTORY}; git checkout -q main")
    task = ordinary.start(f"git checkout -q pages; {WORK}; echo ready; read line", "--name", "t")
    ordinary.sh("git branch -f pages $(git commit-tree -p pages -m on pages^{tree})")
    task.communicate("\n", timeout=WAIT)
    assert task.returncode == 0 and packed(ordinary) == 3
    check(ordinary, "saved")


def test_a_submodule_that_was_updated_by_a_shallow_fetch_keeps_its_commit(ordinary):
    lib = ordinary.folder / "lib"
    ordinary.sh(f"git clone -q . {lib}; git -c protocol.file.allow=always submodule -q add file://{lib}; "
                f"git commit -qm lib; cd {lib}; {COMMITS}")
    ordinary.task("git -C lib fetch -q --depth=1; git -C lib checkout -q origin/main; git add lib; " + WORK,
                  "--name", "t", "--ro", lib)
    assert ordinary.git("rev-parse", "cordon/t:lib") == ordinary.git("rev-parse", "HEAD", cwd=lib)
    check(ordinary, "saved")


def test_a_shallow_clone_inside_the_worktree_costs_nothing(ordinary):
    flags = clone(ordinary)
    ordinary.task(f"{WORK}; git clone -q --depth=1 file://{ordinary.folder}/remote inner", *flags)
    check(ordinary, "saved")
