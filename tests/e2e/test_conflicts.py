"""In place, a task goes on with the user's merge or rebase, and the user's git obeys nothing of its own."""

import pytest

from harness import WAIT

# topic has four commits. The second conflicts with main in a, and the fourth in b.
HISTORY = """
    change() { echo $2 >$1; git add $1; git commit -qm "$1: $2" --author "O'Neil! <o@example.com>"; }
    change a base; change b base; git branch topic; change a main; change b main; git switch -q topic
    change one topic; change a topic; change two topic; git branch part; change b topic
"""
SETTINGS = ("export GIT_EDITOR=true GIT_AUTHOR_DATE='2020-01-01 0:00 Z' "
            "GIT_COMMITTER_DATE='2020-01-01 0:00 Z'; ")
RESOLVE = "for f in $(git diff --name-only --diff-filter=U); do echo both >$f; git add $f; done; "
MAIN = "git switch -q main; "
STARTS = {
    "merge": ("merge", MAIN + "git merge topic"),
    "autostash": ("rebase", "echo dirty >file; git rebase --autostash main"),
    "merge-autostash": ("merge", MAIN + "echo dirty >file; git merge --autostash topic"),
    "rebase": ("rebase", "git rebase main"),
    "detached": ("rebase", "git switch -q --detach; git rebase main"),
    "apply": ("rebase", "git rebase --apply main"),
    "interactive": ("rebase", "GIT_SEQUENCE_EDITOR=\"sed -i -e 3s/pick/squash/ -e 4s/pick/fixup/ "
                    "-e '2a exec true'\" git rebase -i main"),
    "update-refs": ("rebase", "git rebase --update-refs main"),
    "merges": ("rebase", "git switch -qc side topic~3; git commit -qm side --allow-empty; "
               "git switch -q topic; git merge -q side; git rebase --rebase-merges main"),
    "cherry-pick": ("cherry-pick", MAIN + "git cherry-pick topic"),
    "cherry-picks": ("cherry-pick", MAIN + "git cherry-pick ..topic"),
    "reverts": ("revert", "git revert main main~"),
    "am": ("am", MAIN + "git format-patch --stdout ..topic | git am -3"),
}
STATE = ("git status | grep -v 'HEAD detached\\|Not currently'; git ls-files --stage; git rev-parse HEAD; "
         "git for-each-ref refs/heads refs/rewritten; git diff")


def in_place(user, script, *flags, **options):
    return user.task(SETTINGS + script, "--in-place", "--name", "t", *flags, **options)


def begin(user, start, **options):
    user.sh(f"{SETTINGS} {HISTORY}\n{STARTS[start][1]} && exit 1; git ls-files -u | grep -q .", **options)


@pytest.mark.parametrize("step", ["resolve", "continue", "finish", "skip", "abort"])
@pytest.mark.parametrize("start", STARTS)
def test_the_repository_ends_as_if_the_user_had_done_it(ordinary, start, step):
    begin(ordinary, start)
    twin = ordinary.folder / "twin"
    ordinary.sh(f"cp -a . {twin}; git -C {twin} status")
    command = STARTS[start][0]
    finish = f"for n in 1 2 3; do {RESOLVE} git {command} --continue || :; done"
    script = {"resolve": "echo both >b; echo both >a; git add a", "finish": finish,
              "continue": f"{RESOLVE} git {command} --continue || :",
              "skip": f"git {command} --skip || :", "abort": f"git {command} --abort"}[step]
    result = in_place(ordinary, script)
    ordinary.sh(SETTINGS + script, cwd=twin)
    assert ordinary.sh(STATE) == ordinary.sh(STATE, cwd=twin), result.stderr
    for folder in ordinary.repo, twin:
        ordinary.sh(SETTINGS + "git add -u; " + finish, cwd=folder)
    assert ordinary.sh(STATE) == ordinary.sh(STATE, cwd=twin)
    ordinary.git("fsck", "--strict")


@pytest.mark.parametrize("start", ["merge", "rebase"])
def test_a_task_sees_the_conflict_but_no_credentials_and_commits(user, start):
    user.git("config", "http.extraheader", "TOKEN")
    begin(user, start)
    before = user.sh(STATE)
    look = user.task("git status -s; grep -rs TOKEN .git /run/cordon || :", "--in-place")
    assert "UU a\n" in look.stdout and "TOKEN" not in look.stdout and look.stderr == ""
    assert user.sh(STATE) == before
    result = in_place(user, RESOLVE + "git commit -qm resolved")
    assert ("no longer" if start == "merge" else "still") + f" in the middle of a {start}" in result.stderr
    assert user.git("log", "-1", "--format=%s") == "resolved" and user.git("status", "-s") == ""
    assert {path.lstat().st_uid for path in user.repo.rglob("*")} == {user.uid}


def test_a_rebase_goes_on_in_a_linked_worktree_and_in_a_submodule(user):
    user.sh("git clone -q . ../lib; git worktree add -q ../linked; git switch -qc top; "
            "git -c protocol.file.allow=always submodule -q add ../lib lib")
    user.sh("git switch -q main", cwd=user.folder / "linked")
    for folder, start in (user.folder / "linked", user.folder / "linked"), (user.repo / "lib", user.repo):
        begin(user, "rebase", cwd=folder)
        user.task(f"{SETTINGS} cd {folder}; {RESOLVE} ! git rebase --continue; "
                  f"{RESOLVE} git rebase --continue", "--in-place", cwd=start)
        assert user.git("status", "-sb", cwd=folder) == "## topic"
        user.git("merge-base", "--is-ancestor", "main", "topic", cwd=folder)


def test_a_task_may_reorder_and_drop_the_users_steps(ordinary):
    begin(ordinary, "rebase")
    in_place(ordinary, RESOLVE + "GIT_SEQUENCE_EDITOR='sed -i 2s/pick/drop/' git rebase --edit-todo")
    ordinary.sh(SETTINGS + "git rebase --continue")
    assert ordinary.git("log", "-1", "--format=%D %s") == "HEAD -> topic two: topic"


def test_a_signed_rebase_goes_on_unsigned_and_keeps_its_option(ordinary):
    begin(ordinary, "rebase")
    option = ordinary.write(ordinary.repo / ".git/rebase-merge/gpg_sign_opt", "-Skey\n")
    in_place(ordinary, RESOLVE + "! git rebase --continue")
    assert ordinary.git("log", "-1", "--format=%s") == "two: topic" and option.read_text() == "-Skey\n"


TRAP = "git-merge-trap"
OWN_COMMIT = "$(git commit-tree -p HEAD -m own HEAD^{tree})"


@pytest.mark.parametrize("start, script", [
    ("rebase", f"echo 'exec {TRAP}' >>rebase-merge/git-rebase-todo"),
    ("rebase", f"printf '\\t x {TRAP}\\n' >>rebase-merge/git-rebase-todo"),
    ("rebase", f"echo 'exec {TRAP}' | tee -a rebase-merge/done >>rebase-merge/git-rebase-todo"),
    ("rebase", f"echo pick {OWN_COMMIT} >>rebase-merge/git-rebase-todo"),
    ("rebase", "echo 'update-ref refs/heads/main' >>rebase-merge/git-rebase-todo"),
    ("rebase", "echo trap >rebase-merge/strategy; echo --trap >rebase-merge/strategy_opts"),
    ("rebase", "echo -Strap >rebase-merge/gpg_sign_opt"),
    ("rebase", f"echo {OWN_COMMIT} >rebase-merge/autostash"),
    ("rebase", f"echo '{TRAP}' >>rebase-merge/author-script"),
    ("rebase", f"sed -i \"1s/=.*/='a'\\$({TRAP})/\" rebase-merge/author-script"),
    ("rebase", "echo refs/heads/main >rebase-merge/head-name; git rev-parse main >rebase-merge/orig-head"),
    ("rebase", "echo refs/heads/main >rebase-merge/refs-to-delete"),
    ("rebase", "(echo refs/heads/main; git rev-parse main HEAD) >rebase-merge/update-refs"),
    ("update-refs", "(echo refs/heads/main; git rev-parse main HEAD) >>rebase-merge/update-refs"),
    ("rebase", "echo 'ref: refs/heads/main' >CHERRY_PICK_HEAD"),
    ("rebase", "mkdir -p refs/rewritten; git rev-parse HEAD >'refs/rewritten/trap x'"),
    ("rebase", "ln -sf ~/.gitconfig rebase-merge/message"),
    ("rebase", "rm rebase-merge/message; mkfifo rebase-merge/message"),
    ("rebase", "truncate -s 1G rebase-merge/message"),
    ("rebase", "mkdir sequencer; git rev-parse HEAD >sequencer/abort-safety"),
    ("apply", "echo \" '--directory=trap'\" >rebase-apply/apply-opt"),
    ("am", "echo trap >>rebase-apply/0004"),
    ("am", "echo trap >rebase-apply/patch"),
    ("cherry-picks", f"echo 'exec {TRAP}' >>sequencer/todo"),
    ("cherry-picks", "git config -f sequencer/opts options.strategy trap"),
    ("merge", f"mkdir rebase-merge; echo 'exec {TRAP}' >rebase-merge/git-rebase-todo"),
])
def test_the_users_git_obeys_nothing_that_the_task_wrote(ordinary, start, script):
    marker = ordinary.folder / "marker"
    ordinary.write(ordinary.home / "bin" / TRAP, f"#!/bin/sh\ntouch {marker}\n", 0o755)
    begin(ordinary, start)
    main, command = ordinary.git("rev-parse", "main"), STARTS[start][0]
    in_place(ordinary, RESOLVE + "cd .git; " + script)
    assert ordinary.sh("grep -rIl 'trap\\|Test User' .git/rebase-* .git/sequencer .git/refs 2>&- || :; "
                       "find .git -type l -o -type p") == ""
    ordinary.sh(f"{SETTINGS} PATH=~/bin:$PATH; git add -u; "
                f"for n in 1 2 3; do {RESOLVE} git {command} --continue || :; done")
    assert not marker.exists() and "own" not in ordinary.git("log", "--format=%s").split()
    assert ordinary.git("status", "-sb") in ("## main", "## topic") and ordinary.git("stash", "list") == ""
    assert command != "rebase" or ordinary.git("rev-parse", "main") == main


def test_a_rebase_that_the_task_redirects_moves_no_other_branch(ordinary):
    begin(ordinary, "rebase")
    main = ordinary.git("rev-parse", "main")
    in_place(ordinary, "echo refs/heads/main >.git/rebase-merge/head-name; "
             "git rev-parse main >.git/rebase-merge/orig-head; git branch -f part main; "
             "! git rebase --skip; git rebase --skip")
    assert ordinary.git("rev-parse", "main") == main != ordinary.git("rev-parse", "part")
    assert ordinary.git("branch", "--show-current") == "cordon/t"


@pytest.mark.parametrize("start, meanwhile", [
    ("merge", "git merge --abort"),
    ("merge", "git commit -qam mine"),
    ("rebase", "rm two; git rebase --abort"),
    ("rebase", "GIT_SEQUENCE_EDITOR='sed -i 1d' git rebase --edit-todo"),
    ("rebase", "git update-ref refs/heads/topic main"),
    ("update-refs", "git update-ref refs/heads/part main"),
])
def test_what_the_user_does_meanwhile_stands_and_the_tasks_commits_are_kept(ordinary, start, meanwhile):
    begin(ordinary, start)
    process = ordinary.start(f"{SETTINGS} for n in 1 2; do {RESOLVE} git {STARTS[start][0]} --continue; done "
                             ">/dev/null 2>&1; echo ready; read line", "--in-place", "--name", "t")
    ordinary.sh(meanwhile)
    look = "git status; git ls-files --stage; git rev-parse HEAD main topic part"
    before = ordinary.sh(look)
    assert "HEAD and the index stay" in process.communicate("\n", timeout=WAIT)[1]
    assert ordinary.sh(look) == before and ordinary.git("show", "cordon/t:b") == "both"


def test_an_autostash_outlives_a_task_that_deletes_the_state(ordinary):
    begin(ordinary, "autostash")
    in_place(ordinary, "rm -r .git/rebase-merge")
    [kept] = [ref for ref in ordinary.refs() if ref.endswith("/autostash")]
    assert ordinary.git("show", f"{kept}:file") == "dirty"


@pytest.mark.parametrize("script", ["git rebase --continue", "git rebase --abort"])
def test_a_locked_index_holds_the_state_back_until_the_reaper_comes(ordinary, script):
    begin(ordinary, "rebase")
    lock = ordinary.write(ordinary.repo / ".git/index.lock", "")
    assert "cordon reap" in in_place(ordinary, RESOLVE + script + " || :", status=125).stderr
    lock.unlink()
    ordinary.cordon("reap")
    assert ordinary.git("status", "-sb") == ("## topic" if "abort" in script else "## HEAD (no branch)\nUU b")
    assert (ordinary.repo / ".git/rebase-merge").exists() == ("abort" not in script)


def test_a_flagged_path_behind_a_label_or_in_a_conflict_is_reported(ordinary):
    begin(ordinary, "merges")
    result = in_place(ordinary, """blob=$(git rev-parse HEAD:file)
        printf '100644 %s 3\\tJenkinsfile\\n' $blob | git update-index --index-info
        tree=$(printf '100644 blob %s\\t.envrc\\n' $blob | git mktree)
        git update-ref refs/rewritten/onto $(git commit-tree -m own $tree)""")
    assert "to review: .envrc, Jenkinsfile" in result.stderr


def test_the_conflict_of_a_stash_is_resolved_path_by_path(ordinary):
    ordinary.sh(HISTORY + "echo x | tee a >b; git stash -q; git switch -q main; ! git stash pop")
    in_place(ordinary, "git checkout --ours a; git add a")
    assert ordinary.git("status", "-s") == "UU b"


def test_a_conflict_in_a_hidden_file_is_not_resolved_by_its_cover(ordinary):
    begin(ordinary, "merge")
    result = in_place(ordinary, "git status -s a; ! git commit -qam all", "--hide", "a")
    assert result.stdout == "UU a\n" and "a has a conflict" in result.stderr
    in_place(ordinary, RESOLVE + "git commit -qam all", "--hide", "file", "--name", "u")
    assert ordinary.git("show", "HEAD:a", "HEAD:file").split() == ["both", "one"]
