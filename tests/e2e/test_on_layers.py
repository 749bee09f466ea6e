"""A task on a snapshot's layers behaves, and is saved, as one in a plain folder."""

import json
import os
import random
import re
import shutil

import pytest

from harness import WAIT
from snapshots import SETUP, either, ignoring, layers, one_user, snapshots  # noqa: F401
from test_reaper import orphan

SEED, ROUNDS = os.environ.get("SEED", "1"), int(os.environ.get("ROUNDS", "8"))
PATHS = ["a", "a/b", "a/b/c", "a/b/c/f", "a/f", "a/g", "d", "d/f", "d/e", "d/e/f", "f", "g", "new", "new/f",
         "x.o", "a/x.o", "dist", "dist/app", "dist/deep", "dist/deep/f", "node_modules", "node_modules/x"]
STEPS = ["rm -rf $P", "mkdir -p $P", "echo $N >$P", "echo $N >>$P", "chmod +x $P", "ln -s $Q $P", "ln $P $Q",
         "rename $P $Q", "git mv $P $Q", "rm -rf $P; mkdir $P; echo $N >$P/f", "rm -rf $P; echo $N >$P",
         "rm -rf $P; ln -s d $P", "git add -f $P", "git rm -r --cached $P", "git commit -qam $N",
         "git stash -u",
         "git checkout -q main~ -- $P", "git reset -q main~", "git add -N $P", "echo $N >$P; touch -r d $P",
         "git update-index --assume-unchanged $P; echo $N >$P", "git clean -fdq", "echo f >>$P/.gitignore",
         "git init -q $P", ": >.gitignore"]
BUILD = ("mkdir -p dist/deep node_modules/x; "
         "echo 1 | tee dist/app dist/deep/f node_modules/x/i a/x.o >/dev/null")
RENAME = "rename() { perl -e 'rename $ARGV[0], $ARGV[1] or exit 1' $1 $2; }; "
DESCRIBE = "find . -name .git -prune -o -printf '%p %y %m %l\\n' | sort; git status -s --ignored"


def make_script(choose):
    return RENAME + "".join(
        f"P={choose.choice(PATHS)} Q={choose.choice(PATHS)} N={n}; "
        f"({choose.choice(STEPS)}) >/dev/null 2>&1; echo $?; "
        for n in range(choose.randint(1, 10)))


def outcome(user, name, result):
    copy = user.home / name
    user.cordon("cp", f"{name}:.", copy)
    files = {str(path.relative_to(copy)): path.is_file() and not path.is_symlink() and path.read_text()
             for path in copy.rglob("*")}
    tree = user.git("rev-parse", f"cordon/{name}^{{tree}}")
    return result.returncode, result.stdout, tree, files, user.ps("--all")[name]["unsaved"]


def test_any_steps_give_what_they_give_in_a_plain_folder(either):  # noqa: F811
    user = either
    user.sh("mkdir -p a/b/c d/e; for f in a/b/c/f a/f a/g d/f d/e/f f; do echo old >$f; done; git add .; "
            "git commit -qm tree; echo new | tee a/f g; git rm -qr d/e; git add .; git commit -qm more")
    user.task("true", "--setup", BUILD, "--from", "main~", "--rm")
    for number in range(ROUNDS):
        choose = random.Random(f"{SEED} {number} {user.method}")
        first, second = make_script(choose), make_script(choose) + DESCRIBE

        def run(*words):
            return user.cordon(*words[:-1], "--", "sh", "-c", words[-1], status=None)

        run("run", "--name", f"plain{number}", f"{BUILD}; {first}")
        run("run", "--name", f"p{number}", "--setup", BUILD, first)
        story = f"SEED={SEED} round {number}: {first}\n{second}"
        trees = {user.git("rev-parse", f"cordon/{name}{number}^{{tree}}") for name in ("plain", "p")}
        assert len(trees) == 1, story
        wanted = outcome(user, f"plain{number}", run("run", "--resume", f"plain{number}", second))
        forked = run("fork", f"p{number}", "--name", f"f{number}", second)
        assert outcome(user, f"f{number}", forked) == wanted, story
        assert outcome(user, f"p{number}", run("run", "--resume", f"p{number}", second)) == wanted, story


def test_folders_move_go_and_are_watched(user):
    program = """
import ctypes, os, shutil
libc = ctypes.CDLL(None)
watch = libc.inotify_init()
libc.inotify_add_watch(watch, b"node_modules/x", 0x2)
open("node_modules/x/id", "a").write("more")
assert b"id" in os.read(watch, 100)
os.rename(os.path.expanduser("~/.tool"), os.path.expanduser("~/.moved"))
shutil.rmtree("node_modules")
os.mkdir("node_modules")
assert os.listdir("node_modules") == [] and os.system("git mv sub lib") == 0
"""
    said = ignoring(user).cordon("run", "--name", "t", *SETUP, "--", "/usr/bin/python3", "-c", program).stderr
    assert user.git("ls-tree", "-r", "--name-only", "cordon/t").split() == [".gitignore", "file", "lib/file"]
    assert "output" not in said and "sub/file" in user.cordon("diff", "t").stdout


@one_user
def test_a_mirror_and_a_hide_work_on_layers(user):
    result = ignoring(user).task("echo 1 >/m/new; cat sub/new; test ! -s file", "--name", "t", *SETUP,
                                 "--mirror", "sub:/m", "--hide", "file")
    assert result.stdout == "1\n" and user.git("diff", "--name-only", "main", "cordon/t") == "sub/new"


@one_user
def test_saving_does_not_look_at_what_is_untouched(user):
    ignoring(user).task("true", "--rm", *SETUP)
    log = user.home / "trace"
    user.call(["strace", "-f", "-y", "-o", log, "-e", "trace=%file,getdents64",
               "cordon", "run", "--name", "t",
               *SETUP, "sh", "-c", "echo 1 >file"], env={"ASAN_OPTIONS": "detect_leaks=0"})
    in_job = [line for line in log.read_text().splitlines() if "/run/cordon/work" in line]
    assert any("/file" in line or '"file"' in line for line in in_job)
    assert not [line for line in in_job if re.search("work/(sub|dist|node_modules)", line)]
    assert user.git("show", "cordon/t:file") == "1"


def test_a_crash_and_a_lost_journal_cost_no_work(user):
    orphan(ignoring(user), "t", *SETUP)
    user.cordon("snapshot", "rm", snapshots(user)[0]["name"])
    (user.state / "tasks/t/task.jsonl").write_bytes(b"")
    # As init leaves it when it is killed while it moves `sub`.
    upper = user.state / "tasks/t/worktree"
    user.write(upper / ".cordon-move.12345678/sub/file", "moved\n")
    os.mknod(user.mkdir(upper / "sub") / "file", 0o20600)
    user.cordon("reap")
    assert user.git("diff", "--name-only", "main", "cordon/t").split() == ["sub/file", "work"]
    assert user.task("cat sub/file dist/app", "--resume", "t").stdout == "moved\nbuilt\n"


@one_user
def test_a_layer_that_is_gone_is_not_taken_for_deletions(user):
    orphan(ignoring(user), "t", *SETUP)
    [layer] = layers(user)
    shutil.move(layer, user.home / "layer")
    assert "put it back" in user.cordon("reap", status=125).stderr
    assert "refs/heads/cordon/t" not in user.refs()
    shutil.move(user.home / "layer", layer)
    user.cordon("reap")
    assert user.git("diff", "--name-only", "main", "cordon/t") == "work"


@one_user
def test_what_a_task_syncs_reaches_the_disk(user):
    mounts = ignoring(user).task("grep upperdir /proc/self/mountinfo", "--rm", *SETUP).stdout
    assert len(mounts.splitlines()) >= 2 and "volatile" not in mounts


def fill(user, folder):
    user.sh(f"mkdir -p {folder}; cd {folder}; seq 300 | xargs touch; echo 1 >1")


@pytest.mark.parametrize("flags", [(), SETUP], ids=["plain", "set-up"])
def test_a_large_folder_is_copied_once_until_it_changes(user, flags):
    for folder in ("node_modules", "sub/node_modules", "dist"):
        fill(ignoring(user) if folder == "node_modules" else user, folder)
    user.sh("echo hidden >dist/key")
    flags += ("--copy", "**/node_modules", "--copy", "dist", "--hide", "dist/key")
    look = "cat node_modules/1 sub/node_modules/1; test ! -e node_modules/x -a ! -e dist/key; git status -s; "
    result = user.task(look + "echo 2 | tee node_modules/1 dist/2 dist/new; touch dist/1", "--name", "t",
                       *flags)
    assert result.stdout == "1\n1\n2\n" and not (user.state / "tasks/t/worktree/dist/3").exists()
    task = user.ps("--all")["t"]
    assert task["output"] == ["dist/new"] and [each["path"] for each in task["unsaved"]] == ["dist/2"]
    before = layers(user)
    assert user.task(look, "--rm", *flags).stdout == "1\n1\n" and layers(user) == before
    user.sh("echo 3 >sub/node_modules/1")
    assert user.task(look, "--rm", *flags).stdout == "1\n3\n" and len(layers(user)) == len(before) + 1
    assert user.task("cat sub/node_modules/1", "--resume", "t").stdout == "1\n"


@one_user
def test_a_large_folder_that_git_does_not_ignore_is_work(user):
    fill(user, "data")
    user.task("true", "--name", "t", "--copy", "data")
    assert layers(user) == [] and user.git("show", "cordon/t:data/1") == "1"


@one_user
def test_a_batch_and_a_detached_task_share_one_set_up(user):
    lines = "".join(json.dumps({"command": ["cat", "dist/app"]}) + "\n" for _ in range(3))
    ignoring(user).cordon("batch", *SETUP, user.write(user.home / "batch.jsonl", lines), wait=WAIT)
    name = user.cordon("run", "-d", *SETUP, "cat", "dist/app").stdout.strip()
    user.cordon("wait", name)
    assert user.cordon("logs", name).stdout == "built\n" and len(layers(user)) == 1


@one_user
def test_a_fifo_does_not_hold_up_the_saving(user):
    ignoring(user).task("echo 1 >sub/work; mkfifo .gitattributes sub/.gitignore", "--name", "t", *SETUP)
    assert user.git("diff", "--name-only", "main", "cordon/t") == "sub/work"
