"""diff, checkout and shell on a task that is running."""

import os
import signal

import pytest

from harness import WAIT, snapshot, wait_until
from images import busybox
from snapshots import SETUP, ignoring, one_user
from test_git_lent_filters import LENT, is_in_the_clear, set_up
from test_submodules import lfs, project  # noqa: F401

WORK = ("echo made >made; git add made; git commit -qm made; echo staged >staged; git add staged; "
        "echo changed >sub/file; rm file; echo new >new; echo ignored >a.o; ")
CHANGED = ["file", "made", "new", "staged", "sub/file"]


def start(user, script, *flags):
    """It ends, after one more commit, when its input does."""
    return user.start(f"{script} echo ready; read x; git commit -qm last --allow-empty",
                      "--name", "t", *flags)


def finish(task):
    stderr = task.communicate(timeout=WAIT)[1]
    assert task.returncode == 0, stderr
    return stderr


def names(user, *words, **options):
    return user.cordon("diff", "--name-only", "t", *words, **options).stdout.split()


def times(folder):
    return {path: path.lstat().st_ctime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize("user, flags", [("root", ()), ("ordinary", SETUP), ("ordinary", ("--in-place",))],
                         indirect=["user"], ids=["plain", "layers", "in-place"])
def test_diff_shows_a_running_task_as_it_stands_and_touches_nothing(user, flags):
    ignoring(user)
    task = start(user, WORK + "git worktree add -q inner; mkfifo pipe; "
                 "lock=$(git rev-parse --git-dir)/index.lock; touch $lock; "
                 "git config core.fsmonitor 'touch ran'; echo ready; read x; "
                 "rm $lock && test -p pipe -a ! -e ran || exit; git config --unset core.fsmonitor; "
                 "git worktree remove inner;", *flags)
    source, own = snapshot(user.repo / ".git"), times(user.state / "tasks/t/git")
    assert names(user) == CHANGED
    patch = user.cordon("diff", "t").stdout
    assert "+changed" in patch and "+made" in patch
    assert snapshot(user.repo / ".git") == source and times(user.state / "tasks/t/git") == own
    assert not any(user.state.glob("looks/*"))
    assert "--in-place" in flags or "still running" in user.cordon("merge", "t", status=125).stderr
    task.stdin.write("\n")
    finish(task)
    assert "--in-place" in flags or user.cordon("diff", "t").stdout == patch


@pytest.mark.parametrize("user", ["root"], indirect=True)
def test_a_task_on_layers_is_seen_beneath_its_covers_as_any_user_and_while_suspended(user):
    ignoring(user)
    task = start(user, "git mv sub moved;", *SETUP, "--hide", "file", "--user", "0")
    task.send_signal(signal.SIGSTOP)
    assert names(user) == ["moved/file"]
    assert "suspended" in user.cordon("shell", "t", status=125).stderr
    task.send_signal(signal.SIGCONT)
    finish(task)


def test_in_place_no_more_is_shown_than_the_task_can_see(user):
    ignoring(user)
    for path in "file", ".env", "sub/private/key":
        user.write(user.repo / path, "HIDDEN\n")
    start(user, "git update-index --no-skip-worktree --no-assume-unchanged file; : >.gitignore; "
          ": >.git/info/exclude; echo new >new;",
          "--in-place", "--hide", "file", "--hide", ".env", "--hide", "sub/private")
    patch = user.cordon("diff", "t").stdout
    assert "+new" in patch and "HIDDEN" not in patch


@one_user
def test_a_secret_is_found_in_a_checkout_and_by_the_save_after_that(lfs):  # noqa: F811
    user, review = lfs, lfs.folder / "review"
    task = start(user, "echo $MY_API_KEY >leak; git add leak; git commit -qm leak; echo first >a.bin;",
                 "-e", "MY_API_KEY=abcdef0123456789")
    assert "MY_API_KEY is in the task's work, in leak" in user.cordon("diff", "t").stderr
    user.cordon("checkout", "t", review)
    assert (review / "a.bin").read_text() == "first\n"
    user.cordon("exec", "t", "sh", "-c",
                "echo $MY_API_KEY >a.bin; echo new >c.bin; git add c.bin; git commit -qm c")
    os.utime(review / "a.bin", (0, 0))
    told = user.cordon("checkout", "t", review).stderr
    assert "work, in leak" in told and "work, in a.bin" in told
    assert user.sh("cat a.bin b.bin c.bin; git status -s", cwd=review) == "abcdef0123456789\nabsent\nnew"
    told = finish(task)
    assert "work, in leak" in told and "work, in a.bin" in told


@one_user
def test_a_task_in_an_image_is_seen_with_the_hosts_git(user):
    user.start("echo new >new; echo ready; read x", "--name", "t",
               "--image", busybox().layout(user.folder / "image"))
    assert names(user) == ["new"]


@one_user
def test_paths_are_gits_and_start_where_the_caller_stands(user):
    user.task("echo x | tee file sub/file sub/a.c sub/-b top.c", "--name", "t")
    user.cordon("checkout", "t", user.folder / "review")
    for cwd in user.repo / "sub", user.folder / "review/sub":
        assert names(user, "--", "file", "-b", cwd=cwd) == ["sub/-b", "sub/file"]
    here = dict(cwd=user.repo / "sub")
    assert names(user, **here) == ["file", "sub/-b", "sub/a.c", "sub/file", "top.c"]
    assert names(user, "--", "*.c", "../file", **here) == ["file", "sub/a.c"]
    assert names(user, "--", ":/", ":!.", **here) == ["file", "top.c"]
    assert names(user, "file", cwd="/") == names(user, "--", user.repo / "file", **here) == ["file"]
    assert "outside" in user.cordon("diff", "t", "--", "../..", status=125, **here).stderr
    assert "top.c" in user.cordon("diff", "--", "t").stdout


@one_user
def test_a_diff_that_is_killed_leaves_nothing(user):
    start(user, "seq 100000 >large;")
    before = snapshot(user.repo / ".git")
    diff = user.popen(["cordon", "diff", "t"])
    assert diff.stdout.readline().startswith("diff") and snapshot(user.repo / ".git") != before
    os.kill(diff.pid, signal.SIGKILL)
    wait_until(lambda: not [*user.state.glob("looks/*"), *user.repo.glob(".git/objects/tmp*")], "it is swept")
    assert snapshot(user.repo / ".git") == before


@one_user
def test_a_task_that_ends_during_the_look_is_saved_and_shown(user):
    task = start(user, "echo new >new; mkdir slow; touch slow/x; mkfifo slow/.gitignore;", "--setup", "true")
    diff = user.popen(["cordon", "diff", "--name-only", "t"])
    wait_until(lambda: any(user.state.glob("looks/*/0/git/objects")), "git is at work")
    finish(task)
    assert diff.communicate(timeout=WAIT)[0].split() == ["new", "slow/x"]


@one_user
def test_what_a_save_would_refuse_or_filter_is_so_here_too(user):
    set_up(user, LENT["program"])
    start(user, "echo plaintext 2 >new.x; mkdir .claude; touch .claude/x; "
          "printf '[submodule \"x\"]\\npath = x\\nurl = -u\\n' >.gitmodules;")
    result = user.cordon("checkout", "t", user.folder / "review")
    assert ".claude/x" in result.stderr and "left out" in result.stderr
    assert (user.folder / "review/new.x").read_text() == "plaintext 2\n" and not is_in_the_clear(user)
    user.git("fsck", "--strict")
    user.cordon("exec", "t", "sh", "-c", "echo plaintext 3 >new.x")
    os.utime(user.folder / "review/new.x", (0, 0))
    user.cordon("checkout", "t", user.folder / "review")
    assert (user.folder / "review/new.x").read_text() == "plaintext 3\n"


@one_user
def test_changes_in_submodules_are_seen(project):  # noqa: F811
    start(ignoring(project), "echo x >deps/lib/inner/.envrc;", *SETUP)
    result = project.cordon("diff", "t")
    assert "+Subproject commit" in result.stdout and "in deps/lib/inner: .envrc" in result.stderr
    assert not any(project.repo.glob(".git/**/tmp_objdir*"))


@one_user
def test_a_checkout_follows_a_running_task_and_the_users_commit_there_is_never_left_out(user):
    review = user.folder / "review"
    task = start(ignoring(user), WORK)
    user.cordon("checkout", "t", review)
    assert user.sh("cat made new; git status --short", cwd=review).split() == ["made", "new"]

    user.cordon("exec", "t", "sh", "-c", "echo later >new")
    user.write(review / "made", "edited\n")
    assert "uncommitted" in user.cordon("checkout", "t", review, status=125).stderr
    user.git("restore", "made", cwd=review)
    user.cordon("checkout", "t", review)
    assert (review / "new").read_text() == "later\n" and len(user.refs()) == 3

    user.sh("echo fix >fix; git add fix; git commit -qm fix", cwd=review)
    assert "lacks 1 commit" in user.cordon("diff", "t").stderr
    assert "cordon/t: " in finish(task)
    advice = user.cordon("merge", "t", status=125).stderr.split("'")[3]
    user.cordon("checkout", "t", review)
    user.sh(advice, cwd=review)
    user.cordon("merge", "t")
    assert user.sh("cat fix new").split() == ["fix", "later"]
    assert not any(user.repo.glob(".git/objects/**/*.keep"))


@one_user
def test_a_running_task_takes_the_users_commit_and_a_rebase_is_not_shown_as_its_work(user):
    review = user.folder / "review"
    task = start(user, "echo made >made; git add made; git commit -qm made;", "--setup", "true")
    user.cordon("checkout", "t", review)
    user.sh("echo fix >fix; git add fix; git commit -qm fix", cwd=review)
    user.sh("git switch -qc next; echo next >next; git add next; git commit -qm next; git switch -q main")
    advice = user.cordon("diff", "t").stderr.split("'")[3]
    user.cordon("sync", "t")
    user.cordon("exec", "t", "sh", "-ec", f"git rebase -q next; {advice}")
    result = user.cordon("diff", "--name-only", "t")
    assert (result.stdout.split(), result.stderr) == (["fix", "made"], "")
    finish(task)
    user.cordon("merge", "t")


@one_user
def test_the_branch_of_a_checkout_goes_once_that_is_removed(user):
    task = start(user, "echo new >new;")
    user.cordon("checkout", "t", user.folder / "review")
    branch = user.git("branch", "--show-current", cwd=user.folder / "review")
    commit = user.git("rev-parse", branch)
    user.git("worktree", "remove", user.folder / "review")
    finish(task)
    for words in ["prune"], ["merge", "t"], ["rm", "--branch", "t"]:
        user.git("branch", "-f", branch, commit)
        user.cordon(*words)
        assert f"refs/heads/{branch}" not in user.refs()


@one_user
def test_shell_enters_a_running_task(user):
    start(user, "echo here >/tmp/mark;")
    assert user.cordon("shell", "-e", "A=b", "--chdir", "sub", "t", status=3,
                       feed="cat /tmp/mark file; echo $A; exit 3").stdout.split() == ["here", "two", "b"]
    assert "--allow holds only" in user.cordon("shell", "--allow", "a.test", "t", status=125).stderr
