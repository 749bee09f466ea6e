"""merge --squash, -m and --rm, and that a merge leaves nothing out."""

from harness import WAIT

COMMIT = "commit() { echo $1 >$1; git add $1; git commit -qm $1; }; "


def test_a_squash_is_one_commit_and_counts_as_merged(user):
    user.sh("seq 9 >file; git commit -qam nine; git config merge.ff false")
    user.task(COMMIT + "commit a; sed -i s/5/five/ file; git commit -qam five", "--name", "t")
    user.write(user.repo / ".git/hooks/post-commit", "#!/bin/sh\ntouch ran\n", 0o755)
    user.sh("sed -i s/3/three/ file; git commit -qam three; rm ran; echo mine >sub/file")
    user.cordon("merge", "--squash", "t")
    assert user.git("log", "-1", "--format=%B") == "Squash branch 'cordon/t'\n\n* a\n* five"
    assert user.git("log", "--format=%s", "HEAD^@").split() == ["three", "nine", "start"]
    assert user.git("status", "--short") == "M sub/file"
    assert "nothing that is not merged" in user.cordon("merge", "t").stderr
    user.task("git rm -q a; sed -i s/five/FIVE/ file", "--resume", "t")
    user.cordon("merge", "--squash", "t")
    changed = user.sh("git diff --name-only HEAD~ HEAD; grep '[a-zA-Z]' file")
    assert changed.split() == ["a", "file", "three", "FIVE"]
    user.git("branch", "-D", "cordon/t")
    user.cordon("rm", "t")


def test_rm_follows_only_a_merge_that_took_all(ordinary):
    user = ordinary
    for name in "ab":
        user.task(f"echo {name} >file", "--name", name)
    assert "empty" in user.cordon("merge", "a", "-m", " ", status=125).stderr
    user.cordon("merge", "a", "--rm", "-m", "Take a", "-m", "It is good.")
    assert user.git("log", "-1", "--merges", "--format=%B") == "Take a\n\nIt is good."
    assert "not removed" in user.cordon("merge", "b", "--squash", "--rm", status=1).stderr
    assert (user.folders(), user.refs()) == (["b"], ["refs/heads/cordon/b", "refs/heads/main"])
    user.sh("git reset -q --merge; git reset -q --hard HEAD~; git checkout -q cordon/b")
    assert "own branch" in user.cordon("merge", "b", "--rm", status=125).stderr
    user.sh("git checkout -q main")
    user.cordon("merge", "b", "--squash", "--rm", "-m", "Take b")
    assert (user.folders(), user.refs()) == ([], ["refs/heads/main"])
    assert user.sh("git log -1 --format=%s; cat file") == "Take b\nb" and len(user.audit("remove")) == 2
    user.task("echo c >file", "--name", "c")
    user.cordon("checkout", "c")
    assert "the branch cordon/c stays" in user.cordon("merge", "c", "--rm").stderr and user.folders() == []


def test_a_merge_refuses_to_leave_work_out(ordinary):
    user = ordinary

    def refusal(name, *flags):
        return user.cordon("merge", name, *flags, status=125).stderr

    running = user.start(COMMIT + "commit a; git branch copy; echo b >file; git stash -q; "
                         "echo ready; read line", "--name", "t")
    assert "still running" in refusal("t")
    running.communicate("\n", timeout=WAIT)
    assert "/stash/0" in refusal("t") and "without --rm" in refusal("t", "--branch-only", "--rm")
    user.task("git stash pop -q; echo data >$(git rev-parse --git-dir)/notes", "--resume", "t")
    assert "could not be saved" in refusal("t")
    user.task("rm $(git rev-parse --git-dir)/notes", "--resume", "t")
    user.sh("git branch -f cordon/t cordon/t~")
    assert "moved off" in refusal("t") and user.git("rev-list", "--count", "main") == "1"
    user.sh("git branch -f cordon/t cordon/t@{1}")
    user.cordon("merge", "t")
    user.task(COMMIT + "commit c; git checkout -qb side; commit d; git checkout -q -",
              "--name", "gone", "--rm")
    assert "/heads/side" in refusal("gone")
    assert "/heads/side" in user.cordon("merge", "gone", "--branch-only").stderr
    assert user.sh("cat a file c") == "a\nb\nc"


def test_an_earlier_runs_work_counts_while_the_task_has_a_name_for_it(ordinary):
    ordinary.task(COMMIT + "commit first; git branch old", "--name", "t")
    ordinary.task(COMMIT + "git branch -m old new; git reset -q --hard main; commit second", "--resume", "t")
    refusal = ordinary.cordon("merge", "t", status=125).stderr
    assert "/heads/new" in refusal and "/heads/old" not in refusal
    ordinary.task("git branch -qD new", "--resume", "t")
    ordinary.cordon("merge", "t")


def test_a_stash_or_a_branch_whose_changes_were_taken_is_not_left_out(ordinary):
    ordinary.task(COMMIT + "echo a >file; echo b >b; git stash -qu; git checkout -qb scratch; commit c; "
                  "commit d; git checkout -q -; git merge --squash scratch; git commit -qm both; "
                  "git stash apply; git add .; git commit -qm all; "
                  "echo e >file; echo f >f; git stash -qu; echo e >file", "--name", "t")
    refusal = ordinary.cordon("merge", "t", status=125).stderr
    assert "/stash/0" in refusal and refusal.count("refs/cordon/") == 1
    ordinary.task("echo f >f", "--resume", "t")
    ordinary.cordon("merge", "t")


def test_a_squash_that_the_user_ends_after_a_conflict_counts_as_merged(user):
    user.task("echo task >file", "--name", "t")
    user.sh("echo mine >file; git commit -qam mine")
    user.cordon("merge", "--squash", "t", status=1)
    user.sh("git reset -q --merge; echo again >file; git commit -qam again")
    assert "not merged" in user.cordon("rm", "--branch", "t", status=125).stderr
    user.cordon("merge", "--squash", "-m", "Take it", "t", status=1)
    user.sh("echo both >file; git commit -qa --no-edit")
    assert user.git("log", "-1", "--format=%B") == "Take it"
    user.sh("git commit -q --amend -m Other")
    assert "nothing that is not merged" in user.cordon("merge", "t").stderr
    user.task("echo more >more", "--resume", "t")
    user.cordon("merge", "--squash", "--rm", "t")
    assert user.sh("cat file more") == "both\nmore" and user.folders() == []
