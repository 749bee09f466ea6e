"""The worktree, and the work that comes home."""

import signal
import subprocess

import pytest

from harness import WAIT, process_fields, snapshot, wait_until


def without_objects_and_our_refs(repo):
    return {name: text for name, text in snapshot(repo).items()
            if not name.startswith(".git/objects/") and "/cordon" not in name}


def test_commits_and_leftovers_come_home_on_the_branch(user):
    before = without_objects_and_our_refs(user.repo)
    result = user.task("pwd; echo more >>file; git commit -qam Update; echo new >added; rm sub/file; "
                       "echo junk >.gitignore; touch junk", "--name", "t")
    assert result.stdout == f"{user.repo}\n"
    assert result.stderr.splitlines() == [
        "cordon: cordon/t: 2 commits (the last is what was left uncommitted), 4 files changed",
        "cordon: output that is on no branch stays with the task (1 file, 0 B: junk); "
        "'cordon cp t:PATH DEST' takes it"]
    assert user.git("log", "--format=%an: %s", "main..cordon/t").splitlines() == [
        "Test User: Save what cordon/t left uncommitted", "Test User: Update"]
    assert user.git("ls-tree", "-r", "--name-only", "cordon/t").split() == [
        ".gitignore", "added", "file"]
    assert user.refs() == ["refs/heads/cordon/t", "refs/heads/main"]
    assert without_objects_and_our_refs(user.repo) == before
    user.git("fsck", "--strict")


def test_everyday_git_works_and_leaves_the_source_alone(user):
    user.sh("git branch other && git tag v1 && git remote add origin https://u:pw@git.test/r")
    before = without_objects_and_our_refs(user.repo)
    result = user.task(
        "git remote get-url origin; git describe --tags; git switch -qc side; echo 1 >a; git add -A; "
        "git commit -qm a; git switch -q cordon/t; echo 2 >b; git add b; git commit -qm b; "
        "git rebase -q side; echo 3 >file; git stash -q; git stash pop -q; git branch -qD side other; "
        "git config user.name Other; git gc -q --prune=now; git init -q /tmp/other; "
        "git commit -qam c; git fsck --no-dangling", "--name", "t")
    assert result.stdout.split() == ["https://git.test/r", "v1"]
    assert result.stderr == "cordon: cordon/t: 3 commits, 3 files changed\n"
    assert user.git("log", "--format=%s", "cordon/t").split() == ["c", "b", "a", "start"]
    assert without_objects_and_our_refs(user.repo) == before


def test_one_task_cannot_disturb_another_or_the_source(user):
    user.sh("git branch other && echo hosts >file && git stash -q")
    first = user.start("echo mine >file; git stash -q; echo ready; read line; git stash pop -q; "
                       "git rev-parse -q --verify other >/dev/null", "--name", "a")
    user.task("! git stash pop || exit; git branch -qD other main && git reflog expire --expire=now --all; "
              "git prune; ! rm -rf /run/cordon/objects/0/*", "--name", "b")
    first.communicate("\n", timeout=WAIT)
    assert first.returncode == 0 and user.git("show", "cordon/a:file") == "mine"
    assert user.git("show", "stash:file") == "hosts" and "refs/heads/other" in user.refs()
    user.git("fsck")


def test_the_base_survives_a_gc_on_the_host(user):
    user.sh("git switch -qc brief && echo brief >file && git commit -qam brief && git switch -q main")
    process = user.start("echo ready; read line; git commit -q --allow-empty -m on", "--name", "t",
                         "--from", "brief")
    user.sh("git branch -qD brief; git reflog expire --expire=now --all; git gc -q --prune=now")
    process.communicate("\n", timeout=WAIT)
    assert process.returncode == 0
    assert user.git("log", "--format=%s", "cordon/t").split() == ["on", "brief", "start"]


def test_side_branches_tags_and_stashes_are_saved_too(user):
    result = user.task("git commit -q --allow-empty -m own; git tag -am tag v2; for n in 1 2; do "
                       "echo $n >file; git stash -q; done; git switch -qc side main; echo s >file; "
                       "git commit -qam side; git switch -q --detach main; echo loose >file",
                       "--name", "t", "--rm")
    space = f"refs/cordon/{user.audit('exit')[0]['run_id']}/"
    assert f"5 more refs under {space}" in result.stderr
    assert [ref[len(space):] for ref in user.refs() if ref.startswith(space)] == [
        "heads/cordon/t", "heads/side", "stash/0", "stash/1", "tags/v2"]
    assert user.git("show", "cordon/t:file", f"{space}stash/1:file").split() == ["loose", "1"]


def test_a_task_that_ends_in_the_middle_of_a_rebase_loses_nothing(user):
    result = user.task("git switch -qc other; echo theirs >file; git commit -qam theirs; git switch -q -; "
                       "echo ours >file; git commit -qam ours; ! git rebase other 2>&1", "--name", "t",
                       "--rm")
    space = f"refs/cordon/{user.audit('exit')[0]['run_id']}/"
    assert f"2 more refs under {space}" in result.stderr and "<<<<<<<" in user.git("show", "cordon/t:file")
    assert user.git("show", f"{space}heads/cordon/t:file", f"{space}heads/other:file").split() == [
        "ours", "theirs"]


@pytest.mark.parametrize("where", [[], ["--in-place"]])
@pytest.mark.parametrize("setter", ["user", "task"])
def test_the_hooks_of_a_hook_manager_run_inside_only(ordinary, where, setter):
    install, marker = "git config core.hooksPath .husky; ", ordinary.folder / "marker"
    for hook in ("pre-commit", "reference-transaction", "post-index-change"):
        ordinary.write(ordinary.repo / ".husky" / hook,
                       f'#!/bin/sh\nif [ "$CORDON_RUN_ID" ]; then >/tmp/{hook}; else >{marker}; fi\n', 0o755)
    ordinary.sh("git add -A; git commit -qm hooks; " + install * (setter == "user"))
    ordinary.task(install * (setter == "task") + "echo more >>file; git commit -qam work; ls /tmp/pre-commit",
                  *where)
    assert not marker.exists() and "work" in ordinary.git("log", "--all", "--format=%s")
    assert ("husky" in (ordinary.repo / ".git/config").read_text()) == (setter == "user")


def test_32_tasks_at_once_are_saved_while_the_host_runs_config_and_gc(ordinary):
    stop = ordinary.folder / "stop"
    host = ordinary.popen(["sh", "-c", f"until [ -e {stop} ]; do git config a.b $$; git gc -q; done"],
                          stderr=subprocess.DEVNULL)
    tasks = [ordinary.popen(["cordon", "run", "--name", f"t{n}", "--rm", "sh", "-c",
                             f"echo {n} >file; git commit -qam {n}; echo {n} >left"]) for n in range(32)]
    errors = [task.communicate(timeout=3 * WAIT)[1] for task in tasks]
    stop.touch()
    host.communicate(timeout=WAIT)
    assert [task.returncode for task in tasks] == [0] * 32, errors
    assert ordinary.git("show",
                        *(f"cordon/t{n}:left" for n in range(32))).split() == list(map(str, range(32)))
    assert len(ordinary.refs()) == 33 and not list(ordinary.repo.glob(".git/**/*.lock")), errors
    ordinary.git("fsck", "--strict")


def stands_still(process):
    """Waits until it has stopped itself, or has ended."""
    wait_until(lambda: process.poll() is not None or process_fields(process.pid)[0] == b"T", "it stops")
    return process.poll() is None


@pytest.mark.parametrize("where", [["--name", "t"], ["--in-place"]])
def test_a_repack_at_any_step_of_saving_loses_nothing(user, where):
    task = user.popen(["cordon-sabotaged", "run", *where, "sh", "-c", "echo new >file; git commit -qam new"],
                      env={"SABOTAGE": "slow-import"})
    repacks = 0
    while stands_still(task):
        user.git("repack", "-adq")
        repacks += 1
        task.send_signal(signal.SIGCONT)
    assert task.returncode == 0 and repacks >= 2, task.communicate()
    assert user.git("show", "cordon/t:file" if "t" in where else "HEAD:file") == "new"
    assert not list(user.repo.glob(".git/objects/pack/*.keep"))


@pytest.mark.parametrize("sequel", [["reap"], ["rm", "--force", "t"]])
def test_a_pack_that_a_crash_left_kept_is_let_go_with_its_task(user, sequel):
    task = user.popen(["cordon-sabotaged", "run", "--name", "t", "sh", "-c", "echo new >file"],
                      env={"SABOTAGE": "slow-import"})
    theirs = user.write(user.repo / ".git/objects/pack/pack-0.keep", "the user's\n")
    assert stands_still(task) and len(list(theirs.parent.glob("*.keep"))) == 2
    task.kill()
    task.wait()
    user.cordon(*sequel)
    assert list(theirs.parent.glob("*.keep")) == [theirs]
    assert ("refs/heads/cordon/t" in user.refs()) == (sequel == ["reap"])


def test_a_task_starts_in_the_subfolder_that_cordon_did(user):
    for folder in (user.repo / "sub", user.mkdir(user.repo / "untracked/deep")):
        assert user.task("pwd", cwd=folder).stdout == f"{folder}\n"


def test_an_unnamed_task_gets_a_branch_only_if_it_changed_something(user):
    assert "no changes" in user.task("true").stderr and user.refs() == ["refs/heads/main"]
    result = user.task("touch new; echo $CORDON_RUN_ID", "--quiet")
    assert result.stderr == "" and f"refs/heads/cordon/{result.stdout.strip()}" in user.refs()


def test_rm_deletes_the_folder_once_the_work_is_home(user):
    user.task("touch kept", "--name", "kept")
    user.task("mkdir -p .cache/x; echo .cache >.gitignore; touch .cache/x/y; chmod 555 .cache/x",
              "--name", "gone", "--rm")
    assert user.folders() == ["kept"] and (user.state / "tasks/kept/worktree/kept").exists()
    assert user.git("show", "cordon/gone:.gitignore") == ".cache"


def test_git_on_the_host_refuses_the_tasks_folder(user):
    user.task("! echo gitdir: . >.git && ! rm .git", "--name", "t")
    user.git("status", cwd=user.state / "tasks/t/worktree", status=128)


@pytest.mark.parametrize("prepare, first", [
    ("git clone -q --bare . ../source", "start"),
    ("git worktree add -q ../source", "start"),
    ("git commit -qm next --allow-empty; git clone -q --depth 1 file://$PWD ../source", "next"),
    ("git clone -qs . ~/middle; git clone -qs ~/middle ../source", "start"),
    ("git clone -q --sparse . ../source", "start"),
    ("git init -q --object-format=sha256 ../source; git -C ../source commit -qm s --allow-empty", "s"),
    ("git init -q ../source", "work"),
], ids=["bare", "linked", "shallow", "alternates", "sparse", "sha256", "empty"])
def test_other_kinds_of_repository_work(user, prepare, first):
    user.sh(prepare)
    source = user.folder / "source"
    result = user.task("echo x >new; git add -A; git commit -qm work; touch left", "--name", "t",
                       cwd=source)
    assert result.stderr.endswith("2 files changed\n") and result.stderr.count("\n") == 1
    assert user.git("log", "--format=%s", "cordon/t", cwd=source).splitlines()[-1] == first
    user.git("fsck", cwd=source)


PLANT = """
    printf '#!/bin/sh\\ntouch {marker}; echo ran >>{repo}/ran; cat\\n' >trap; chmod +x trap
    git init -q nested; (cd nested; echo inner >inner; git add .; git -c user.name=n \\
        -c user.email=n@example.com commit -qm n; git config core.fsmonitor {repo}/trap)
    git init -q nested/unborn; echo deep >nested/unborn/deep
    for hook in pre-commit post-commit reference-transaction post-index-change; do
        cp trap $(git rev-parse --git-dir)/hooks/$hook; done
    echo '* filter=f diff=f' >.gitattributes
    for key in core.fsmonitor filter.f.clean filter.f.smudge diff.f.textconv gpg.program; do
        git config $key {repo}/trap; done
    git config commit.gpgsign true; echo changed >file
"""


@pytest.mark.parametrize("ending", ["exit", "reap"])
def test_nothing_that_a_task_planted_runs_when_its_work_is_saved(user, ending):
    marker = user.folder / "marker"
    process = user.start(PLANT.format(marker=marker, repo="/run/cordon/work") +
                         "echo ready; read line", "--name", "t")
    if ending == "reap":
        process.kill()
    process.communicate("\n", timeout=WAIT)
    user.cordon("reap")
    assert not marker.exists() and not (user.state / "tasks/t/worktree/ran").exists()
    assert user.git("show", "cordon/t:file", "cordon/t:nested/inner", "cordon/t:nested/unborn/deep"
                    ).split() == ["changed", "inner", "deep"]


def test_a_tree_that_holds_dot_git_never_enters_the_source(user):
    result = user.task(
        "tree=$(printf '040000 tree %s\\t.git\\n' $(git rev-parse HEAD:sub) | git mktree); "
        "git reset -q --soft $(git commit-tree -p HEAD -m bad $tree); echo mine >work",
        "--name", "t", "--rm", status=None)
    assert "hasDotgit" in result.stderr and user.audit("work")[-1]["work"] == "partial"
    assert user.git("diff", "--name-only", "main", "cordon/t") == "work"
    user.git("fsck", "--strict")
    assert (user.state / "tasks/t/worktree/work").read_text() == "mine\n"


@pytest.mark.parametrize("damage", [
    "rm -rf /run/cordon/git/*",
    "cd /run/cordon/git; echo junk | tee index config HEAD; touch index.lock",
    "cd /run/cordon/git; rm HEAD index; mkfifo HEAD index",
])
def test_files_come_home_from_a_wrecked_git_directory(user, damage):
    user.task(f"echo mine >work; {damage}", "--name", "t")
    assert user.git("diff", "--name-only", "main", "cordon/t") == "work"


def test_fifos_where_git_reads_its_rules_do_not_hold_up_the_saving(user):
    user.task("mkdir d; echo mine >d/work; mkfifo .gitattributes d/.gitignore; chmod 444 d/.gitignore; "
              "chmod 555 d; cd /run/cordon/git; rm -f info/exclude; mkdir -p info; mkfifo info/exclude",
              "--name", "t")
    assert user.git("diff", "--name-only", "main", "cordon/t") == "d/work"


def test_a_folder_with_work_that_git_cannot_take_is_kept(user):
    result = user.task("echo a >saved; echo b >closed; chmod 0 closed", "--name", "t", "--rm", status=125)
    assert "not saved: closed" in result.stderr and user.git("show", "cordon/t:saved") == "a"
    user.cordon("reap", status=125)
    assert user.folders() == ["t"]


def test_a_ref_that_looks_broken_while_work_is_saved_does_not_stop_that(user):
    process = user.start("touch new; echo ready; read line", "--name", "t")
    # To git, this is the same as the pin of another task that goes at the wrong moment.
    user.write(user.repo / ".git/refs/cordon/other", "")
    errors = process.communicate("\n", timeout=WAIT)[1]
    assert process.returncode == 0, errors
    assert user.git("diff", "--name-only", "main", "cordon/t") == "new"


def test_a_branch_that_appears_meanwhile_is_not_overwritten(user):
    process = user.start("touch new; echo ready; read line", "--name", "t")
    user.git("branch", "cordon/t")
    errors = process.communicate("\n", timeout=WAIT)[1]
    assert user.git("rev-parse", "cordon/t") == user.git("rev-parse", "main")
    where = user.audit("work")[0]["ref"]
    assert where in errors and user.git("diff", "--name-only", "main", where) == "new"


def test_a_machine_with_no_git_identity_can_commit(user):
    (user.home / ".gitconfig").unlink()
    user.task("git commit -q --allow-empty -m x", "--name", "t")
    assert user.git("log", "-1", "--format=%ae", "cordon/t").endswith("@cordon.invalid")


def test_root_leaves_a_users_repository_to_that_user(root, ordinary):
    ordinary.write(ordinary.repo / ".git/hooks/reference-transaction",
                   f"#!/bin/sh\ntouch {ordinary.folder}/marker\n", 0o755)
    ordinary.repo.chmod(0o700)
    root.task("echo more >>file; git commit -qam Update", "--name", "t", cwd=ordinary.repo)
    root.task("touch new", "--in-place", cwd=ordinary.repo)
    assert {path.lstat().st_uid for path in ordinary.repo.rglob("*")} == {ordinary.uid}
    assert ordinary.git("log", "-1", "--format=%s", "cordon/t") == "Update"
    assert not (ordinary.folder / "marker").exists()


@pytest.mark.parametrize("script, place", [
    ("git update-index --assume-unchanged file; echo kept >file", "cordon/t"),
    ("git update-index --skip-worktree file; echo kept >file", "cordon/t"),
    ("echo kept >file; git add file; echo later >file", "stash/staged"),
    ("git worktree add -q --detach /tmp/w; cd /tmp/w; echo kept >file; git commit -qam w", "detached/0"),
    ("git switch -qc other; echo 1 >sub/file; git commit -qam 1; git switch -q -; echo 2 >sub/file; "
     "git commit -qam 2; echo kept >file; ! git rebase --autostash other", "stash/rebase"),
])
def test_work_that_git_status_would_not_show_comes_home(user, script, place):
    user.task(script, "--name", "t", "--rm")
    [ref] = [ref for ref in user.refs() if ref.endswith(place)]
    assert user.git("show", f"{ref}:file") == "kept"


def test_a_hidden_tracked_file_is_not_committed_as_empty(user):
    user.task("echo more >>sub/file; git commit -qam all", "--name", "t", "--hide", "file")
    assert user.git("log", "--format=", "--name-only", "main..cordon/t") == "sub/file"


def test_a_submodules_filter_does_not_run_and_its_folder_is_kept(user):
    result = user.task(
        "git clone -q . module; touch .gitmodules; git add -A 2>/dev/null; cd module; echo more >file; "
        "echo '* filter=f' >.gitattributes; git config filter.f.clean 'touch ../ran; cat'; echo two >file",
        "--name", "t", "--rm")
    assert "submodule" in result.stderr and (user.state / "tasks/t/worktree/module").exists()
    assert not (user.state / "tasks/t/worktree/ran").exists()


def test_a_partial_clone_works_and_never_fetches_for_a_task(user):
    user.sh("git config uploadpack.allowFilter true; "
            "git clone -q --sparse --filter=blob:none file://$PWD ../source; "
            f"git -C ../source config remote.origin.uploadpack 'touch {user.folder}/fetched; false'")
    source = user.folder / "source"
    user.task("echo new >file", "--name", "honest", cwd=source)
    assert user.git("diff-tree", "-r", "--name-only", "main", "cordon/honest", cwd=source) == "file"
    user.task("tree=$(printf '100644 blob %040d\\tgone\\n' 1 | git mktree --missing); "
              "git branch side $(git commit-tree -m x $tree)", cwd=source, status=None)
    assert user.audit("work")[-1]["work"] == "partial"
    assert not (user.folder / "fetched").exists()


def test_a_repositorys_files_cannot_bring_other_files_in(user):
    key = user.write(user.home / ".ssh/key", "secret")
    user.sh(f"echo {key.parent} >.git/objects/info/alternates; ln -sf {key} .git/info/exclude; "
            "git config user.password secret")
    assert user.task("! grep -rs secret /run/cordon").stdout == ""


def test_a_users_git_link_does_not_lead_root_into_another_repository(root, ordinary):
    bait = ordinary.mkdir(ordinary.folder / "bait")
    (bait / ".git").symlink_to(root.repo / ".git")
    ordinary.own(bait / ".git")
    root.task("touch new", cwd=bait, env={"SUDO_UID": str(ordinary.uid)}, status=125)
    assert root.refs() == ["refs/heads/main"]


def test_a_change_in_the_second_of_the_checkout_is_saved_and_nothing_else_is_stored_again(user):
    user.sh("mkdir many; cd many; for n in $(seq 1000 2999); do echo $n >$n; done; "
            "git add .; git commit -qm many")
    user.task("cp -p many/2998 many/2999; echo 0000 >many/2997; echo new >sub/file", "--name", "t")
    changed = user.git("diff", "--name-only", "main", "cordon/t").split()
    assert changed == ["many/2997", "many/2999", "sub/file"]
    # The last few may share the stamp's tick of the kernel's clock.
    assert len(list(user.state.glob("tasks/t/git/objects/??/*"))) < 1500
