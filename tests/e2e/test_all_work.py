"""Work outside the task's own branch: further worktrees, nested repositories, and other refs."""

import time

import pytest

from gits import new_git  # noqa: F401
from harness import wait_until

WHO = "export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@b GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@b; "
# `put FILE` commits a file that holds its own name.
PUT = WHO + 'put() { echo "$1" >"$1"; git add -f "$1"; git commit -qm "$1"; }; '


def side_refs(user, **options):
    """From the name below refs/cordon/RUN_ID/ to the whole one."""
    refs = user.git("for-each-ref", "--format=%(refname)", "refs/cordon", **options).split()
    return {ref.split("/", 3)[3]: ref for ref in refs}


def shown(user, name, *files):
    return user.git("show", *(f"{side_refs(user)[name]}:{file}" for file in files)).split()


def subjects(user, start):
    return sorted(user.git("log", "-1", "--format=%s", ref)
                  for name, ref in side_refs(user).items() if name.startswith(start))


def ignore(user, *patterns):
    user.write(user.repo / ".gitignore", "\n".join(patterns) + "\n")
    user.sh("git add .gitignore; git commit -qm ignore")


def test_edits_in_further_worktrees_come_home(user):
    ignore(user, ".worktrees/", "*.log")
    user.task("for place in inside .worktrees/ignored ~/home ~/.tool/.dotted; do "
              "git worktree add -q --detach $place; (cd $place; echo staged >file; git add file; "
              "echo ${place##*/} | tee file new x.log >/dev/null); done", "--name", "t", "--rm")
    names = {name for name in side_refs(user) if name.startswith("worktrees/")}
    assert sorted(shown(user, name, "file", "new") for name in names) == [
        [name, name] for name in (".dotted", "home", "ignored", "inside")]
    assert shown(user, "stash/worktrees/home/staged", "file") == ["staged"]
    assert "x.log" not in user.git("log", "--all", "--name-only")
    assert user.git("diff", "main", "cordon/t") == ""


def test_a_worktree_that_is_gone_or_moved_gives_what_it_can(ordinary):
    ordinary.task("git worktree add -q --detach /tmp/gone; git worktree add -q --detach ~/first; "
                  "mv ~/first ~/moved; echo moved >~/moved/file; cd /tmp/gone; "
                  "echo staged >file; git add file")
    assert shown(ordinary, "worktrees/gone", "file") == ["staged"]
    assert shown(ordinary, "nested/home/moved/head", "file") == ["moved"]


def test_in_place_the_work_in_the_home_comes_home(ordinary):
    ordinary.task("git worktree add -q --detach ~/fix; echo edit >~/fix/file", "--in-place", "--rm")
    ordinary.task(PUT + "git init -q ~/lib; cd ~/lib; put one", "--in-place", "--rm")
    assert shown(ordinary, "worktrees/fix", "file") == ["edit"]
    assert shown(ordinary, "nested/home/lib/head", "one") == ["one"]


def test_a_later_run_that_reuses_a_name_replaces_no_work(ordinary):
    ordinary.task("git worktree add -q --detach ~/fix; echo first >~/fix/file", "--name", "t")
    before = ordinary.git("for-each-ref", "refs/cordon")
    # The date of a commit has whole seconds.
    ended = int(time.time())
    wait_until(lambda: int(time.time()) > ended, "the next second")
    ordinary.task("true", "--resume", "t")
    assert ordinary.git("for-each-ref", "refs/cordon") == before
    ordinary.task("echo second >~/fix/file", "--resume", "t")
    [earlier] = [name for name in side_refs(ordinary) if name.startswith("earlier/")]
    assert shown(ordinary, earlier, "file") + shown(ordinary, "worktrees/fix", "file") == ["first", "second"]


@pytest.mark.parametrize("place, space", [
    ("lib", "lib"), ("out/a:b/.x", "out/a%3Ab/%2Ex"), ("~/lib", "home/lib")])
def test_all_work_in_a_nested_repository_comes_home(ordinary, place, space):
    ignore(ordinary, "out/")
    ordinary.task(PUT + f"git init -qb main {place}; cd {place}; put one; git switch -qc side; put two; "
                  "git switch -q --detach; put three; git switch -q main; echo stashed >one; git stash -q; "
                  "echo edited >one; git init -q head; cd head; put deep", "--rm")
    space = f"nested/{space}"
    assert shown(ordinary, f"{space}/heads/side", "two") == ["two"]
    assert shown(ordinary, f"{space}/stash/0", "one") == ["stashed"]
    assert shown(ordinary, f"{space}/head", "one") == ["edited"]
    assert shown(ordinary, f"{space}/head%/head", "deep") == ["deep"]
    assert subjects(ordinary, f"{space}/detached/") == ["three"]
    ordinary.git("fsck", "--strict")


def test_a_nested_repository_adds_nothing_that_is_kept_off_the_branch(ordinary):
    ordinary.sh("git config filter.crypt.clean /nowhere; echo '*.key filter=crypt' >.gitattributes; "
                "git add .gitattributes; git config --global core.excludesFile ~/ignore; "
                "echo '*.pem' >~/ignore")
    ignore(ordinary, "*.env")
    ordinary.task("git init -q lib; cd lib; echo 1 | tee new '[a] b.env' a.key a.pem", status=None)
    assert ordinary.git("ls-tree", "--name-only", side_refs(ordinary)["nested/lib/head"]) == "new"


UPSTREAM = PUT + ("(git init -qb main /tmp/up; cd /tmp/up; put one; put two; git switch -q --detach; "
                  "put release; git tag -am v1 v1; git switch -q main); ")


def test_clones_and_caches_bring_no_refs(ordinary):
    ignore(ordinary, "node_modules")
    ordinary.task(UPSTREAM + "git clone -q /tmp/up ~/plain; git -C ~/plain checkout -q v1; "
                  "git clone -q . ~/self; git clone -q --depth 1 -b v1 file:///tmp/up ~/shallow; "
                  "for place in node_modules/x ~/.tool/x; do git init -q $place; (cd $place; put one); "
                  "done")
    assert side_refs(ordinary) == {}


@pytest.mark.parametrize("how", ["", "--depth 1", "--filter=blob:none"])
def test_work_in_a_clone_comes_home_even_if_it_was_pushed(ordinary, how):
    ordinary.task(UPSTREAM + "git -C /tmp/up config uploadpack.allowFilter true; git -C /tmp/up rm -q one; "
                  f"git -C /tmp/up commit -qm less; git clone -q {how} file:///tmp/up ~/lib; echo own >file; "
                  "cd ~/lib; put 1; git tag -am note v2; put mine; git push -q origin HEAD:refs/heads/mine",
                  "--name", "t")
    assert shown(ordinary, "nested/home/lib/heads/main", "mine") == ["mine"]
    assert ordinary.git("show", "cordon/t:file") == "own"
    assert ordinary.audit("work")[0]["work"] == "saved"
    assert subjects(ordinary, "nested/home/lib/tags") == ["1"]
    assert ordinary.git("log", "-3", "--format=%s", side_refs(ordinary)["nested/home/lib/head"]).split() == [
        "mine", "1", "less"]
    ordinary.git("fsck")


@pytest.mark.parametrize("how", ["", "--depth 1"])
def test_a_tag_on_a_fetched_commit_comes_home(ordinary, how):
    ordinary.task(UPSTREAM + f"git clone -q {how} file:///tmp/up lib; git -C lib tag -am notes a,b", "--rm")
    assert list(side_refs(ordinary)) == ["nested/lib/tags/a,b"] and ordinary.folders() == []
    assert "notes" in ordinary.git("cat-file", "tag", side_refs(ordinary)["nested/lib/tags/a,b"])


def test_a_detached_commit_that_a_rebase_of_a_branch_leaves_comes_home(ordinary):
    ordinary.task(PUT + "git branch onto; put replaced; git rebase -qf --ignore-date --signoff onto; "
                  "git switch -q --detach cordon/t; put left; git rebase -qf onto cordon/t", "--name", "t")
    assert subjects(ordinary, "detached/") == ["left"]


def test_a_worktree_in_a_shared_folder_is_not_said_to_be_gone_and_conflicts_fail_nothing(ordinary):
    shared = ordinary.mkdir(ordinary.folder / "shared")
    said = ordinary.task(PUT + f"git worktree add -q {shared}/w; put a; cd {shared}/w; echo other >a; "
                         "git add a; git commit -qm other; git merge cordon/t || git add -u sub; "
                         "echo new >new; git add new", "--rw", shared, "--name", "t").stderr
    assert "stays in their folders" in said and "went with" not in said
    assert shown(ordinary, "worktrees/w", "new") == ["new"]


def test_other_refs_and_commits_left_on_a_detached_head_come_home(ordinary):
    ordinary.task(PUT + "put wip; git update-ref refs/wip/x HEAD; git reset -q --hard HEAD~; "
                  "git switch -q --detach; put first; git commit -q --amend -m left; git switch -q -; "
                  "git switch -q --detach; put early; git switch -qc named; git commit -q --amend -m named; "
                  "git switch -q cordon/t; put undone; git reset -q --hard HEAD~", "--name", "t")
    assert subjects(ordinary, "") == ["left", "named", "wip"]
    assert shown(ordinary, "other/wip/x", "wip") == ["wip"] and subjects(ordinary, "detached/") == ["left"]


@pytest.mark.parametrize("new_git", ["current"], indirect=True)
def test_work_comes_home_from_reftables(user, new_git):  # noqa: F811
    user.task(PUT + "git refs migrate --ref-format=reftable; put own; git switch -q --detach; put left; "
              "git switch -q -; git worktree add -q ~/fix; (cd ~/fix; put fix; echo edit >file); "
              "git init -q --ref-format=reftable ~/lib; cd ~/lib; put one", "--name", "t")
    assert user.git("log", "--format=%s", "main..cordon/t") == "own"
    assert subjects(user, "detached/") == ["left"]
    assert shown(user, "worktrees/fix", "fix", "file") == ["fix", "edit"]
    assert shown(user, "nested/home/lib/head", "one") == ["one"]


def test_nothing_runs_that_a_task_set_up_in_another_checkout(ordinary):
    ordinary.task(PUT + "git worktree add -q --detach fix; git init -q ~/lib; (cd ~/lib; put file); "
                  "git config extensions.worktreeConfig true; for place in fix ~/lib; do (cd $place; "
                  "echo '* filter=f' >.gitattributes; echo edit >file; "
                  "git config --worktree filter.f.clean 'echo ran'); done")
    for name in "worktrees/fix", "nested/home/lib/head":
        assert shown(ordinary, name, "file") == ["edit"]


@pytest.mark.parametrize("repository", ["lib", "~/lib"])
def test_the_worktrees_of_a_nested_repository_come_home(ordinary, repository):
    ordinary.task(PUT + f"git init -q {repository}; cd {repository}; put one; for place in w .agent/w; do "
                  "git worktree add -q --detach ~/$place; echo $place >~/$place/new; done", "--rm")
    assert [shown(ordinary, f"nested/home/{space}/head", "new") for space in ("w", "%2Eagent/w")] == [
        ["w"], [".agent/w"]]
    assert ordinary.folders() == []
