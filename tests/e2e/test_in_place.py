"""Committing with --in-place: the user's branch and index follow, and nothing of the task's runs."""

import pytest

from harness import WAIT, snapshot


def in_place(user, script, *flags, **options):
    return user.task(script, "--in-place", *flags, **options)


def status(user, **options):
    return user.call(["git", "status", "--short"], **options).stdout.splitlines()


def test_the_branch_moves_and_the_index_follows(user):
    user.sh("echo early >early; git add early")
    result = in_place(user, "git status --short; echo more >>file; git commit -qam Update; "
                      "echo s >staged; git add staged; git rm -q sub/file; echo u >untracked")
    assert (result.stdout, result.stderr) == ("A  early\n", "cordon: main: 1 commit, 2 files changed\n")
    assert user.git("diff-files", "--name-only") == ""
    assert user.git("log", "--format=%an: %s").splitlines() == ["Test User: Update", "Test User: start"]
    assert status(user) == ["A  staged", "D  sub/file", "?? untracked"]
    assert user.refs() == ["refs/heads/main"] and user.audit("work")[0]["ref"] == "main"
    assert {path.lstat().st_uid for path in user.repo.rglob("*")} == {user.uid}
    user.git("fsck", "--strict")


def test_a_task_that_commits_nothing_leaves_the_repository_as_it_was(user):
    user.git("config", "remote.origin.url", "https://user:secret@git.test/r")
    user.git("config", "credential.helper", "secret")
    before = snapshot(user.repo / ".git")
    result = in_place(user, "echo more >>file; git status -s; git gc -q; git config core.fsmonitor x; "
                      "touch .git/hooks/pre-commit; ! grep -rs secret .git /run/cordon")
    assert (result.stdout, result.stderr) == (" M file\n", "")
    assert snapshot(user.repo / ".git") == before and user.audit("work") == []


def test_a_grant_and_the_starting_folder_can_be_in_the_private_git_directory(user):
    ignored = user.write(user.home / "ignored", "new\n")
    result = in_place(user, ">new; >other; git status -s", "--ro", f"{ignored}:{user.repo}/.git/info/exclude")
    assert result.stdout == "?? other\n"
    assert in_place(user, "ls", cwd=user.repo / ".git/info").stdout == "exclude\n"
    (user.repo / "link").symlink_to(".git/info")
    assert in_place(user, "ls", "--chdir", user.repo / "link").stdout == "exclude\n"


@pytest.mark.parametrize("prepare", [
    "git worktree add -q -b work ../source",
    "git worktree add -q --detach ../source",
    "git init -q ../source",
    "git init -q --object-format=sha256 ../source",
    "git clone -qs . ../source; git -C ../source update-index --split-index",
    "git clone -q --sparse . ../source",
    "git commit -qm next --allow-empty; git clone -q --depth 1 file://$PWD ../source",
    "mkdir ../source; cd ../source; git init -q --separate-git-dir .data; echo .data >.data/info/exclude",
], ids=["linked", "detached", "empty", "sha256", "split", "sparse", "shallow", "separate"])
def test_committing_works_in_every_kind_of_checkout(user, prepare):
    user.sh(prepare)
    source, main = user.folder / "source", user.git("rev-parse", "main")
    branch = user.git("branch", "--show-current", cwd=source)
    result = in_place(user, "echo x >new; git add -A; git commit -qm work", cwd=source)
    assert result.stderr == f"cordon: {branch or 'HEAD'}: 1 commit, 1 file changed\n"
    assert user.git("log", "-1", "--format=%s", cwd=source) == "work" and status(user, cwd=source) == []
    assert user.git("branch", "--show-current", cwd=source) == branch
    assert user.git("rev-parse", "main") == main and status(user) == []


def test_a_commit_that_the_user_makes_meanwhile_is_not_overwritten(user):
    process = user.start("touch new; git add new; git commit -qm task; echo ready; read line",
                         "--in-place", "--name", "t")
    user.git("commit", "-qm", "user", "--allow-empty")
    errors = process.communicate("\n", timeout=WAIT)[1]
    assert "HEAD was moved" in errors and "cordon/t: 1 commit" in errors
    assert user.git("show", "-s", "--format=%s", "main", "cordon/t").split() == ["user", "task"]
    assert status(user) == ["?? new"] and "new" in user.cordon("diff", "--stat", "t").stdout


def test_what_the_user_stages_meanwhile_stays_staged(ordinary):
    process = ordinary.start("touch new; git add new; git commit -qm task; echo ready; read line",
                             "--in-place")
    ordinary.sh("echo mine >file; git add file")
    process.communicate("\n", timeout=WAIT)
    assert ordinary.git("log", "-1", "--format=%s") == "task" and status(ordinary) == ["M  file"]


def test_the_checkout_goes_along_to_a_new_branch(ordinary):
    result = in_place(ordinary, "git commit -qm one --allow-empty; git switch -qc feature/x; "
                      "echo more >>file; git commit -qam two; echo kept >file; git stash -q")
    assert "feature/x: 2 commits, 1 file changed; the checkout is on that branch now" in result.stderr
    assert "git stash apply refs/cordon/" in result.stderr
    assert ordinary.git("branch", "--show-current") == "feature/x" and status(ordinary) == []
    assert ordinary.git("show", "-s", "--format=%s", "main", "HEAD").split() == ["one", "two"]
    assert ordinary.git("show", f"refs/cordon/{ordinary.audit('exit')[0]['run_id']}/stash/0:file") == "kept"


@pytest.mark.parametrize("switch", ["release", "-c v1", "-c origin/main", "-c 'a$(b)'", "--detach"])
def test_no_other_branch_moves_and_no_name_is_shadowed(ordinary, switch):
    ordinary.sh("git branch release; git tag v1; git update-ref refs/remotes/origin/main HEAD")
    before = ordinary.git("for-each-ref")
    in_place(ordinary, f"git switch -q {switch}; echo more >>file; git commit -qam task", "--name", "t")
    assert ordinary.git("branch", "--show-current") == "cordon/t" and status(ordinary) == []
    assert [line for line in ordinary.git("for-each-ref").splitlines()
            if "cordon/t" not in line] == before.splitlines()


def test_a_commit_that_the_task_amends_keeps_a_ref(ordinary):
    old = ordinary.git("rev-parse", "HEAD")
    in_place(ordinary, "git commit -q --amend -m better")
    assert ordinary.git("log", "--format=%s") == "better"
    assert any(ref.endswith(f"/earlier/{old[:12]}") for ref in ordinary.refs())


@pytest.mark.parametrize("ending", ["exit", "reap"])
def test_no_hook_filter_or_git_of_the_tasks_runs_on_the_host(user, ending):
    marker = user.folder / "marker"
    user.sh("mkdir bin; git config filter.own.clean ./trap")
    user.env["PATH"] = f"{user.repo}/bin:{user.env['PATH']}"
    process = user.start(f"""
        printf '#!/bin/sh\\ntouch {marker} 2>/dev/null; cat\\n' >trap; chmod +x trap
        for hook in post-index-change reference-transaction; do cp trap .git/hooks/$hook; done
        git config filter.f.clean ./trap; printf 'file filter=own\\ntrap filter=f\\n' >.gitattributes
        echo two >file; git add -A; git commit -qm planted; git config core.fsmonitor ./trap
        cp trap bin/git; echo ready; read line""", "--in-place")
    if ending == "reap":
        process.kill()
    process.communicate("\n", timeout=WAIT)
    user.cordon("reap")
    user.cordon("run", "--in-place", "true")
    assert not marker.exists()
    (user.repo / "bin/git").unlink()
    assert user.git("log", "-1", "--format=%s") == "planted"


def test_a_bad_pack_moves_nothing(ordinary):
    before = ordinary.git("rev-parse", "HEAD"), ordinary.git("ls-files", "--stage")
    result = in_place(ordinary,
                      "tree=$(printf '040000 tree %s\\t.git\\n' $(git rev-parse HEAD:sub) | git mktree); "
                      "git reset -q --soft $(git commit-tree -p HEAD -m bad $tree)", status=None)
    assert "hasDotgit" in result.stderr and ordinary.audit("work")[-1]["work"] == "partial"
    assert (ordinary.git("rev-parse", "HEAD"), ordinary.git("ls-files", "--stage")) == before
    ordinary.git("fsck", "--strict")


def test_a_locked_index_is_reported_and_the_commit_is_kept(ordinary):
    (ordinary.repo / ".git/index.lock").touch()
    assert "run 'git reset'" in in_place(ordinary, "echo more >>file; git commit -qam task").stderr
    assert ordinary.git("log", "-1", "--format=%s") == "task"


def test_what_the_user_ignores_or_hides_is_not_committed(user):
    user.write(user.home / ".config/git/ignore", "*.secret\n")
    user.write(user.repo / "api.secret", "key")
    in_place(user, "touch new; git add -A; git commit -qm all", "--hide", "file", "--hide",
             user.write(user.repo / "untracked", "text"))
    assert user.git("show", "--format=", "--name-only") == "new"


def test_a_branch_that_the_task_moves_and_leaves_is_reported(ordinary):
    result = in_place(ordinary, "touch Jenkinsfile; git add -A; git commit -qm ci; git switch -qc side HEAD~")
    assert "main has moved to" in result.stderr and "to review: Jenkinsfile (CI)" in result.stderr
    assert ordinary.audit("work")[0]["first_commit"] == ordinary.git("rev-parse", "main")


def test_a_file_with_a_required_filter_is_never_committed_in_the_clear(user):
    user.sh("for key in clean smudge; do git config filter.crypt.$key 'tr a-z n-za-m'; done; "
            "git config filter.crypt.required true; echo '*.key filter=crypt' >.gitattributes; "
            "echo secret >a.key; git add -A; git commit -qm key; touch a.key; echo secret >b.key")
    user.task("true", "--dirty")
    result = in_place(user, "echo more >>file; git commit -qam all; ! git add b.key")
    assert "only the host has" in result.stderr and user.git("log", "-1", "--format=%s") == "all"
    assert "secret" not in user.git("log", "--all", "--patch")


def test_a_sparse_checkout_stays_sparse(ordinary):
    ordinary.sh("git switch -qc other; echo more >>sub/file; touch sub/new; git add -A; "
                "git commit -qm other; "
                "git switch -q main; git sparse-checkout set --cone")
    in_place(ordinary, "git merge -q other")
    assert ordinary.git("log", "-1", "--format=%s") == "other" and status(ordinary) == []


def test_the_user_has_the_last_word_on_a_path_that_both_staged(ordinary):
    ordinary.sh("touch meant; git add -N meant")
    process = ordinary.start("echo task | tee file >meant; git add -A; echo ready; read line", "--in-place")
    ordinary.sh("echo user >file; git add file")
    assert "your versions stay: file" in process.communicate("\n", timeout=WAIT)[1]
    assert ordinary.git("show", ":file", ":meant").split() == ["user", "task"]


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_an_unfinished_merge_or_rebase_is_reported(ordinary, operation):
    ordinary.sh("git switch -qc other; echo a >file; git commit -qam a; git switch -q main; "
                "echo b >file; git commit -qam b")
    result = in_place(ordinary, f"! git {operation} -q other", "--name", "t")
    assert f"ended in the middle of a {operation}" in result.stderr
    assert ordinary.git("log", "-1", "--format=%D: %s") == "HEAD -> main: b"
