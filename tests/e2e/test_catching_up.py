"""A resumed or synced task has the source's refs and the user's commits, and only its own work counts."""

import json

from harness import WAIT

COMMIT = "commit() { echo $1 >$1; git add $1; git commit -qm $1; }; "


def side_refs(user):
    return [ref.split("/", 3)[3] for ref in user.refs() if ref.startswith("refs/cordon/")]


def test_a_resumed_task_has_the_sources_refs_and_keeps_its_own(user):
    user.sh("for name in gone moved open; do git branch $name; done; git tag v1")
    user.task(COMMIT + "git checkout -q moved; commit own; git checkout -q -; commit work; "
              "git worktree add -q ~/open open; git branch way/in", "--name", "t")
    user.sh(COMMIT + "commit .envrc; git branch -qD gone; git tag -f v1; git tag -am two v2; git branch way; "
            "git branch -f moved; git branch -f open; git update-ref refs/remotes/origin/main HEAD; "
            "echo hush >secret; git add secret; git stash -q")
    main, secret = user.git("rev-parse", "main", "stash:secret").split()
    result = user.task(f"! git cat-file -e {secret} || exit; ! git rev-parse -q --verify gone || exit; "
                       "git rev-parse main v1 v2^0 origin/main cordon-host/moved cordon-host/open; "
                       "git show moved:own; git -C ~/open status -s; git rebase -q main", "--resume", "t")
    assert result.stdout.split() == [main] * 6 + ["own"]
    assert "cordon-host/NAME: moved, open" in result.stderr and "in the way: way" in result.stderr
    assert "cordon/t: 1 commit, 1 file changed" in result.stderr and "flagged" not in result.stderr
    assert [ref for ref in side_refs(user) if "earlier" not in ref] == ["heads/moved", "heads/way/in"]
    assert json.loads(user.cordon("inspect", "t").stdout)[0]["base"] == main
    user.sh("git checkout -q --detach main~")
    assert user.cordon("diff", "--stat", "t").stdout.split()[:2] == ["work", "|"]


def test_a_running_task_is_synced_on_a_snapshot_too(user):
    user.task(COMMIT + "commit work; echo draft >draft", "--name", "t", "--setup", "echo built >~/built")
    user.cordon("checkout", "t", "../review")
    running = user.start("echo ready; read line; cat fix; git status -s; git stash -q; git rebase -q main; "
                         "git stash pop -q; cat later", "--resume", "t")
    user.sh(COMMIT + "commit later; cd ../review; commit fix; git worktree remove .")
    user.cordon("exec", "t", "sh", "-ec", "git add draft; git commit -qm mine; echo more >>file")
    said = user.cordon("sync", "t").stderr
    assert "updated in the task: main" in said and "has your commits" in said
    assert "up to date" in user.cordon("sync", "t").stderr
    stdout, stderr = running.communicate("\n", timeout=WAIT)
    assert stdout == "fix\n M file\nlater\n" and "cordon/t: " in stderr and "4 files changed" in stderr
    assert "--resume t" in user.cordon("sync", "t", status=125).stderr


def test_the_users_commits_reach_the_task_and_the_merge(ordinary):
    user, review = ordinary, ordinary.folder / "review"
    user.task("echo draft >draft", "--name", "t")
    user.cordon("checkout", "t", review)
    user.sh("echo fixed >draft; git commit -qam fix", cwd=review)
    assert user.task("cat draft; git status -s; echo mine >file", "--resume", "t").stdout == "fixed\n"
    user.sh("echo theirs >file; git commit -qam clash", cwd=review)
    assert "your commits on cordon/t" in user.cordon("merge", "t", status=125).stderr
    result = user.task("git status -s; git commit -qam mine", "--resume", "t")
    assert result.stdout == " M file\n" and "'git merge cordon-host/cordon/t'" in result.stderr
    user.git("worktree", "remove", review)
    result = user.task("git status -s; git merge --no-edit -X ours cordon-host/cordon/t >&2", "--resume", "t")
    assert result.stdout == "" and "could not be set" not in result.stderr
    user.cordon("merge", "t")
    assert user.sh("cat draft file; git log --format=%s --grep clash").split() == ["fixed", "mine", "clash"]


def test_uncommitted_work_outlasts_what_the_user_does_to_the_commit_that_saved_it(ordinary):
    ordinary.task("echo draft >draft", "--name", "t")
    for change, status in [("git reset -q --hard HEAD~; commit fix", "?? draft\n"),
                           ("git commit -q --amend -m Draft", "")]:
        ordinary.sh(f"{COMMIT}git checkout -q cordon/t; {change}; git checkout -q main")
        result = ordinary.task("cat draft fix; git status -s", "--resume", "t")
        assert result.stdout == "draft\nfix\n" + status
    assert ordinary.git("log", "--format=%s", "cordon/t").split() == ["Draft", "fix", "start"]


def test_a_copy_of_the_tasks_branch_or_a_strangers_hides_none_of_its_work(ordinary):
    ordinary.task(COMMIT + "commit first", "--name", "t")
    ordinary.sh(COMMIT + "git checkout -qb copy cordon/t; commit mine; git checkout -q --detach main; "
                "commit strange; git update-ref refs/remotes/origin/stranger HEAD; git checkout -q main")
    result = ordinary.task("git merge -q copy; git rebase -q origin/stranger", "--resume", "t")
    assert ", 3 files changed" in result.stderr
    ordinary.task("git reset -q --hard main", "--resume", "t")
    assert ", 2 files changed" in ordinary.task("git merge -q copy", "--resume", "t").stderr


def test_a_branch_made_from_a_running_tasks_checkout_hides_none_of_its_work(ordinary):
    running = ordinary.start(COMMIT + "commit .envrc; echo ready; read line", "--name", "t")
    ordinary.cordon("checkout", "t", "../review")
    ordinary.sh("git -C ../review branch copy")
    ordinary.cordon("sync", "t")
    assert "1 flagged path" in running.communicate("\n", timeout=WAIT)[1]


def test_submodules_and_lfs_catch_up_and_a_rebase_is_not_undone(ordinary):
    user = ordinary
    user.sh("git config --global protocol.file.allow always; git clone -q . ../lib; git lfs install; "
            "git submodule -q add ../lib lib; git lfs track '*.bin'; echo old >a.bin; "
            "git add .; git commit -qm lib")
    user.task(COMMIT + "commit work", "--name", "t")
    user.sh(COMMIT + "cd lib; git checkout -q --detach; commit newer; cd ..; echo new >a.bin; "
            "git commit -qa --amend --no-edit; git branch -q before HEAD@{1}")
    result = user.task("git rebase -q --onto main before; cat a.bin", "--resume", "t")
    assert result.stdout == "new\n" and "cordon/t: 1 commit, 1 file changed" in result.stderr
    result = user.task("git submodule -q update --no-fetch; cat lib/newer", "--resume", "t")
    assert result.stdout == "newer\n" and "in the submodule" not in result.stderr
    assert user.git("diff", "--name-only", "main", "cordon/t") == "work"
