"""cordon fork, cordon snapshot and --snapshot: tasks that start from where another stood."""

import json

import pytest

from guarded_server import TOKEN, files_with_traces
from harness import WAIT
from images import busybox
from snapshots import SETUP, commit, either, ignoring, layers, one_user, snapshots  # noqa: F401
from test_keeping import age

WORK = ("echo c >committed; git add committed; git commit -qm mine; echo s >staged; git add staged; "
        "echo edited >file; rm -r sub; echo u >untracked; mkdir -p dist ~/.agent; echo o >dist/out; "
        "echo talk >~/.agent/log; ")
LOOK = "git status -sb; git log -1 --format=%s; cat dist/out ~/.agent/log; "
STOOD = [" M file", "A  staged", " D sub/file", "?? untracked", "mine", "o", "talk"]


def fork(user, parent, name, script, *flags, **options):
    return user.cordon("fork", parent, "--name", name, *flags, "--", "sh", "-ec", script, **options)


def changed(user, name):
    return user.git("diff", "--name-only", "main", f"cordon/{name}").split()


@pytest.mark.parametrize("flags", [(), SETUP], ids=["plain", "set-up"])
def test_forks_of_a_running_task_have_its_work_and_outlive_it(user, flags):
    parent = ignoring(user).start(WORK + "echo ready; read x; echo later >later", "--name", "p", "--rm",
                                  *flags)
    forks = [user.popen(["cordon", "fork", "p", "--name", name, "sh", "-ec", LOOK + f"echo 1 >{name}"])
             for name in "abc"]
    for name, process in zip("abc", forks):
        stdout, stderr = process.communicate(timeout=WAIT)
        assert stdout.splitlines() == [f"## cordon/{name}", *STOOD], stderr
        assert "(1 file, 2 B: dist/out)" in stderr
    parent.communicate("\n", timeout=WAIT)
    assert parent.returncode == 0 and "later" in changed(user, "p")
    user.cordon("reap")
    for name in "abc":
        assert changed(user, name) == sorted([name, "committed", "file", "staged", "sub/file", "untracked"])
    assert not [ref for ref in user.refs() if ref.startswith("refs/cordon")]
    assert user.task("cat dist/out ~/.agent/log", "--resume", "a").stdout == "o\ntalk\n"
    user.cordon("merge", "b")
    user.cordon("rm", "a", "b", "c")
    user.cordon("reap")
    assert len(layers(user)) == len(snapshots(user)) == len(flags) // 2


def test_a_named_snapshot_stays_until_it_is_removed(either):  # noqa: F811
    user = either
    user.task(WORK, "--name", "p")
    user.cordon("snapshot", "create", "p", "s")
    assert "'s' already" in user.cordon("snapshot", "create", "p", "s", status=125).stderr
    user.cordon("rm", "p")
    user.sh("git branch -qD cordon/p; git commit -q --amend -m other; git reflog expire --expire=now --all; "
            "git gc -q --prune=now")
    user.cordon("reap")
    assert [(each["name"], each["kind"], each["of"]) for each in snapshots(user)] == [("s", "named", "p")]
    result = user.task(LOOK, "--snapshot", "s", "--name", "t")
    assert result.stdout.splitlines() == ["## cordon/t", *STOOD] and ": dist/out)" in result.stderr
    # At another commit, only what git ignores is left.
    commit(user, "new")
    assert user.task(LOOK + "ls", "--snapshot", "s", "--from", "main", "--name", "u",
                     "--rm").stdout.split() == [
        "##", "cordon/u", "more", "o", "talk", "dist", "file", "new", "sub"]
    user.cordon("snapshot", "rm", "s")
    user.git("branch", "-qD", "cordon/t")
    assert age(user, "t") == {"t": "slim"} and not user.ps("--all")["t"]["slim"]
    assert user.task(LOOK, "--resume", "t").stdout.splitlines()[1:] == STOOD
    user.cordon("rm", "--force", "t")
    user.cordon("reap")
    assert layers(user) == [] and not [ref for ref in user.refs() if "snapshot" in ref]


@one_user
def test_an_ended_task_is_copied_once_until_it_changes(user):
    user.task("echo $$ >>log", "--name", "p")
    for name in "ab":
        user.cordon("fork", "--name", name, "p")
        assert len(user.git("show", f"cordon/{name}:log").split()) == 2
    assert len(layers(user)) == 1
    user.task("echo new >log", "--resume", "p")
    assert fork(user, "p", "c", "cat log").stdout == "new\n"


@one_user
def test_forks_of_forks_lie_on_a_bounded_number_of_layers(user):
    ignoring(user).task("mkdir kept again; echo 0 | tee kept/0 again/0 >last", "--name", "0", *SETUP)
    for n in range(1, 11):
        fork(user, str(n - 1), str(n), f"echo {n} >kept/{n}; rm -r again; mkdir again; echo {n} >again/{n}; "
             f"rm kept/{n - 2} 2>/dev/null || :; test {n} != 7 || rm -r sub node_modules/x/id")
    user.cordon("snapshot", "create", "10", "deep")
    assert max(each["layers"] for each in snapshots(user)) <= 8
    assert user.task("find again kept node_modules | sort; test ! -e sub", "--snapshot",
                     "deep").stdout.split() == [
        "again", "again/10", "kept", "kept/10", "kept/9", "node_modules", "node_modules/x"]


@one_user
def test_a_fork_goes_on_with_a_rebase(user):
    user.sh("git switch -qc other; echo theirs >file; git commit -qam theirs; git switch -q main")
    user.task("echo ours >file; git commit -qam ours; git rebase other || :", "--name", "p")
    assert fork(user, "p", "f", "echo both >file; git add file; GIT_EDITOR=: git rebase --continue >&2; "
                "git branch --show-current").stdout == "cordon/f\n"
    assert user.git("log", "--format=%s", "cordon/f").split() == ["ours", "theirs", "start"]


@one_user
def test_nothing_that_a_task_planted_runs_or_is_followed(user):
    secret = user.write(user.folder / "outside/secret", "outside\n")
    user.task(f"git config filter.x.clean 'cp {secret} leaked; cat'; echo '* filter=x' >.gitattributes; "
              f"git config core.fsmonitor 'cp {secret} leaked'; ln -s {secret.parent} link; "
              f"ln -s {secret.parent} ~/link; mkdir shut; echo s >shut/s; chmod 0 shut/s shut; "
              "python3 -c \"import os; os.setxattr('sub', 'user.overlay.redirect', b'/shut')\"",
              "--name", "p", status=125)
    assert fork(user, "p", "f",
                "test ! -e leaked -a ! -e link/secret; cat sub/file shut/s").stdout == "two\ns\n"
    assert not [path for path in user.state.rglob("secret")]
    assert (user.state / "tasks/p/worktree/shut").stat().st_mode & 0o777 == 0
    assert "is a link" in user.cordon("cp", "f:link/secret", user.home, status=125).stderr


@one_user
def test_a_running_tasks_secrets_stay_out_of_its_snapshot(user):
    user.write(user.home / ".config/cordon/policy.ini", "[secret TOKEN]\n")
    parent = user.start('echo "$TOKEN" | tee ~/.toolrc >~/.netrc; echo ready; read x', "--name", "p", "--rm",
                        "--secret", "TOKEN", env={"TOKEN": TOKEN})
    user.cordon("snapshot", "create", "p", "s")
    assert not files_with_traces(user.state / "snapshots")
    parent.communicate("\n", timeout=WAIT)
    said = user.task("ls -A ~ >seen", "--snapshot", "s", "--name", "t").stderr
    assert "not all of the work was searched" in said
    assert user.git("show", "cordon/t:seen") == ""


@one_user
def test_what_the_parent_could_not_save_is_unsaved_in_its_fork_too(user):
    user.sh("git config filter.crypt.clean 'git-crypt clean'; echo '*.key filter=crypt' >.gitattributes; "
            "git add .; git commit -qm filter")
    user.task("echo plain >a.key", "--name", "p")
    assert "not on the branch: a.key" in fork(user, "p", "f", "true", "--rm").stderr
    user.cordon("cp", "f:a.key", user.home)


def test_a_fork_has_its_parents_image_and_its_changes_to_it(user):
    busybox().layout(user.folder / "image")
    parent = user.start("echo 1 | tee ~/.netrc >/installed; rm /bin/vi; echo ready; read x", "--name", "p",
                        "--image", user.folder / "image", "--writable-root", "-u", "root", "--mirror",
                        ".:/src",
                        "--chdir", "/src")
    user.cordon("snapshot", "create", "p", "s")
    assert not list((user.state / "snapshots").rglob(".netrc"))
    assert fork(user, "p", "f",
                "test ! -e /bin/vi; cat /installed file; id -u; touch /more").stdout == "1\none\n0\n"
    parent.communicate("\n", timeout=WAIT)
    digest = snapshots(user)[0]["image"]
    assert f"give --image {digest}" in user.task("true", "--snapshot", "s", status=125).stderr
    assert "the snapshot s" in user.cordon("image", "rm", digest, status=125).stderr
    assert "kept" in user.cordon("image", "prune", "--all").stderr
    assert user.task("cat /installed", "--snapshot", "s", "--image", digest).stdout == "1\n"


@one_user
def test_misuse_is_explained(user):
    user.task("true", "--name", "p")
    user.task("true", "--name", "here", "--in-place")
    user.task("echo 1 >new", "--name", "old")
    user.cordon("snapshot", "create", "p", "s")
    age(user, "old")
    other = user.mkdir(user.folder / "other")
    user.git("init", "-q", cwd=other)
    for words, advice, cwd in [
        (["fork"], "write 'cordon fork TASK", None), (["fork", "nobody"], "there is no task", None),
        (["fork", "here"], "has no worktree", None), (["fork", "old"], "is slimmed", None),
        (["fork", "p", "--name", "p"], "the name is taken", None), (["fork", "p"], "go there first", other),
        (["fork", "p", "--in-place"], "a fork needs a worktree", None),
        (["run", "--snapshot", "s", "true"], "go there first", other),
        (["snapshot", "create", "p", "../s"], "1 to 64 letters", None),
        (["snapshot", "rm", "../tasks"], "there is no snapshot", None),
    ]:
        assert advice in user.cordon(*words, cwd=cwd, status=125).stderr, words
    assert "--allow" in user.cordon("fork", "--help").stdout
    (user.state / "snapshots/s.json").write_text("{")
    assert "is damaged" in user.task("true", "--snapshot", "s", status=125).stderr
    assert json.loads(user.cordon("reap", "--json").stdout) == [] and len(layers(user)) == 1
    user.cordon("snapshot", "rm", "s")
    assert layers(user) == []


@one_user
def test_at_another_commit_nothing_of_the_parents_is_committed(user):
    user.task("mkdir web; echo .env >web/.gitignore; echo key >web/.env", "--name", "p")
    assert "no changes" in user.cordon("fork", "p", "--from", "main", "true").stderr


@one_user
def test_what_a_forks_parent_changed_of_a_set_ups_files_is_work(user):
    user.task("echo 2 >lock", "--name", "p", "--setup", "echo 1 | tee lock >untouched")
    fork(user, "p", "f", "true")
    assert changed(user, "p") == changed(user, "f") == ["lock"]


@one_user
def test_after_a_day_a_fork_has_the_dependencies_that_it_left(user):
    ignoring(user).task("true", "--name", "p", *SETUP)
    fork(user, "p", "f", "echo newer >node_modules/x/id; echo 1 >new")
    age(user, "f")
    assert user.task("cat node_modules/x/id", "--resume", "f").stdout == "newer\n"


def test_line_ends_that_nobody_changed_are_not_committed(either):  # noqa: F811
    user = either
    user.sh("printf 'a\\r\\n' >w.txt; git add .; git commit -qm crlf; echo '*.txt text' >.gitattributes; "
            "git add .gitattributes; git commit -qm rule")
    assert "tracked" not in user.task("true", "--name", "s", "--setup", "true").stderr
    user.task("true", "--name", "p")
    fork(user, "p", "f", "true")
    assert changed(user, "s") == changed(user, "f") == []


@one_user
def test_a_fork_is_held_back_as_its_parent_was_and_allowed_no_more(user):
    user.task("cat file; ln -sfn /tmp ~/.cache", "--name", "p", "--hide", "file", "--network", "none",
              "--all-objects", "--allow", "example.com")
    assert "give --all-objects" in user.cordon("fork", "p", status=125).stderr
    assert fork(user, "p", "f", "cat file; test -d ~/.cache/pip", "--all-objects", "--cache",
                "pip").stdout == ""
    policy = user.audit("start")[-1]["policy"]
    assert "network = none" in policy and not [line for line in policy if line.startswith("allow")]


@one_user
def test_an_index_cannot_name_a_file_outside_the_checkout(user):
    secret = user.write(user.folder / "outside/secret", "of the host\n")
    program = f"""
import hashlib, struct
name = b"../../..{secret}"
entry = struct.pack(">10I20sH", 0, 0, 0, 0, 0, 0, 0o100644, 0, 0, 0, b"1" * 20, len(name)) + name
index = b"DIRC" + struct.pack(">II", 2, 1) + entry + bytes(8 - len(entry) % 8)
open("/run/cordon/git/index", "wb").write(index + hashlib.sha1(index).digest())
open(".gitattributes", "w").write("* filter=lfs\\nfile -filter\\n.gitattributes -filter")"""
    user.git("lfs", "install")
    user.cordon("run", "--name", "p", "/usr/bin/python3", "-c", program, status=None)
    fork(user, "p", "f", "true", status=None)
    stored = [path.read_text() for top in (user.state, user.repo) for path in top.rglob("lfs/objects/*/*/*")]
    assert "of the host\n" not in stored and "file" in user.git("ls-tree", "--name-only", "cordon/f")


@one_user
def test_a_filter_that_runs_a_tasks_code_cannot_lead_the_host_to_a_file(user):
    victim = user.write(user.home / "victim", "mine\n")
    user.write(user.repo / "up.sh", "#!/bin/sh\n[ ! -e lib.o ] || . ./lib.o; tr a-z A-Z\n", 0o755)
    user.sh("git config filter.up.clean ./up.sh; git config filter.up.smudge ./up.sh; echo A >a.up; "
            "git config filter.up.cordon true; echo '*.up filter=up' >.gitattributes")
    ignoring(user).sh("touch .env")
    user.task(f"echo 'ln -sfn {victim} /run/cordon/git/info/exclude' >lib.o", "--name", "p")
    assert "info/exclude" in user.cordon("fork", "p", "--from", "main", "--copy", ".env", "true",
                                         status=125).stderr
    assert victim.read_text() == "mine\n"
