"""Tasks do random things to files and to git, and some are killed or find the disk full. After a reap and a
day, each thing that a task made is on a ref, in the user's checkout, or at a path that cordon names.

Each thing has a token of its own as its content. SEED fixes what each round does, and ROUNDS is their
number; `make test-losses` sets it. FIRST starts at a later round.
"""

import collections
import contextlib
import io
import json
import os
import random
import re
import traceback

import pytest

from harness import WAIT
from test_keeping import age, ignoring

ROUNDS = int(os.environ.get("ROUNDS", 12))
FIRST = int(os.environ.get("FIRST", 0))
SEED = os.environ.get("SEED", "1")
TOKEN = re.compile(rb"tok\d+x\d+[ab]")

# In each, $A and $B are new tokens, which it must leave somewhere if it succeeds.
PRELUDE = """
commit() { echo $1 >$1 && git add $1 && git commit -qm change -- $1; }
nest() { git init -q $1 && cd $1 && commit $2; }
"""
WORK = [
    "echo $A >$A",
    "mkdir -p deep/er && echo $A >\"deep/er/$(printf 'odd \\n\\377*')$A\"",
    "ln -s $A link-$A",
    "echo $A >>$(git ls-files 'tok*' file | head -1)",
    "commit $A",
    "commit $A && git mv $A moved-$A",
    "echo $A >twice-$A && git add twice-$A && echo $B >twice-$A",
    "echo $A >$A && git add $A && git stash -q -- $A",
    "git switch -qc b-$A && commit $A && git switch -q -",
    "git switch -qc b-$A && commit $A",
    "on=$(git branch --show-current) && git switch -qd && commit $A && git switch -q $on",
    "git update-ref refs/wip/$A $(git commit-tree -m $A HEAD^{tree})",
    "git tag -a -m $A t-$A",
    "git notes --ref=$A add -m $A",
    "mkdir -p dist && echo $A >dist/$A && git add -f dist/$A",
    "echo $A >$A && git add -N $A",
    "commit $A && git update-index --assume-unchanged $A && echo $B >>$A",
    "git gc -q --prune=now && echo $A >$A",
    "mkfifo fifo-$A && echo $A >$A",
    "mkdir -p node_modules ~/.cache && echo junk | tee node_modules/x >~/.cache/x && echo $A >$A",
    "git worktree add -q -b w-$A $TOP/dist/w-$A && cd $TOP/dist/w-$A && echo $A >$A",
    "git worktree add -q -b w-$A $TOP/w-$A && cd $TOP/w-$A && echo $A >$A",
    "git worktree add -q -b w-$A ~/w-$A && cd ~/w-$A && echo $A >$A",
    "git worktree add -q -b w-$A ~/.agent/w-$A && cd ~/.agent/w-$A && echo $A >$A",
    "nest lib-$A $A",
    "nest $TOP/dist/lib-$A $A",
    "cd $TOP && echo $A >$A",
    "cd $TOP && commit $A",
]
UNSAVED = ["echo $A >$(git -C $TOP rev-parse --absolute-git-dir)/$A", "echo $A >$A && chmod 0 $A"]
# --rm is the user's word that these may go.
OUTPUT = ["mkdir -p $TOP/dist && echo $A >$TOP/dist/$A", "echo $A >~/$A", "nest ~/lib-$A $A"]


def make_script(choose, number, flags):
    steps = WORK + ([] if "--rm" in flags else OUTPUT * 2) + (UNSAVED if choose.random() < 0.3 else [])
    lines = [PRELUDE, "TOP=$PWD"]
    for index in range(choose.randint(1, 12)):
        step = choose.choice(steps)
        lines.append(f"A=tok{number}x{index}a B=tok{number}x{index}b; "
                     f"{{ {step}; }} >&2 && echo $A {'$B' * ('$B' in step)} || echo failed")
    return lines


def tokens_in(user, path):
    """Below a path, in files, links and the objects of any repository."""
    found = set()
    for each in [path, *([] if path.is_symlink() else path.rglob("*"))]:
        if each.is_symlink():
            found.update(TOKEN.findall(os.fsencode(os.readlink(each))))
        elif each.is_file():
            mode = each.stat().st_mode
            with contextlib.ExitStack() as undo:
                if not os.access(each, os.R_OK):
                    each.chmod(0o400)
                    undo.callback(each.chmod, mode)
                found.update(token for token in each.read_bytes().split(b"\n") if TOKEN.fullmatch(token))
        elif each.name == "objects":
            found.update(tokens_of_objects(user.call(["git", "cat-file", "--batch", "--batch-all-objects"],
                                                     env={"GIT_OBJECT_DIRECTORY": str(each)}).stdout))
    return found


def tokens_of_objects(batch):
    """Not those that are only names, in a tree or of a tag."""
    return set(re.findall(rb"\n(" + TOKEN.pattern + rb")(?=\n)", os.fsencode(batch)))


def named_paths(user, name):
    """Once anything is unsaved, the git directory is kept and named with the task's whole folder."""
    folder, task = user.state / "tasks" / name, user.ps("--all").get(name)
    if not task:
        return []
    if task["unsaved"]:
        return [path for path in folder.iterdir() if path.is_dir()]
    return [folder / re.sub("^(~/)?", lambda home: "home/" if home[1] else "worktree/", path)
            for path in task["output"]]


def find_tokens(user, name):
    found = tokens_of_objects(user.call(
        ["sh", "-c", "git rev-list --all --indexed-objects --objects --no-object-names | "
         "git cat-file --batch"]).stdout)
    for path in [*named_paths(user, name), *(path for path in user.repo.iterdir() if path.name != ".git")]:
        found |= tokens_in(user, path)
    return {token.decode() for token in found}


def fill(disk):
    with open(disk / "filler", "wb", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(1 << 20))


def play(user, number, tally):
    choose = random.Random(f"{SEED} {number}")
    name = f"t{number}"
    flags = choose.choice([[], [], [], ["--rm"], ["--rm"], ["--in-place"], ["--in-place", "--rm"]])
    script = make_script(choose, number, flags)
    mishap = choose.choice(["none", "none", "kill", "full", "full and kill"])
    when = choose.randrange(len(script) - 2)
    print(f"SEED={SEED} FIRST={number}: {flags}, {mishap} after step {when}", *script, sep="\n")
    with user.popen(["cordon", "run", "--name", name, *flags, "sh", "-c", "\n".join(script)]) as process:
        said = "".join(process.stdout.readline() for _ in range(when + 1))
        if "full" in mishap:
            fill(user.state)
        if "kill" in mishap:
            process.kill()
        process.wait(WAIT)
        said += process.stdout.read()
        print(said, process.stderr.read())
    made = set(said.split()) - {"failed"}
    if "full" in mishap:
        user.cordon("reap", status=None)
        (user.state / "filler").unlink()
    print(user.cordon("reap", status=None).stderr)
    assert not made - find_tokens(user, name)
    if name in user.folders():
        # In place, a repository that the task made is moved aside. A repository or worktree that a mishap
        # has left half made is unknown data.
        may_stay = ("--in-place" in flags or any(step in line for step in UNSAVED for line in script)
                    or (mishap != "none" and re.search("{ (nest|git worktree) ", "".join(script))))
        assert user.ps("--all")[name]["work"] in ("saved", "partial" if may_stay else "saved")
        tally[age(user, name, status=None).get(name)] += 1
        assert not made - find_tokens(user, name)
    if name in user.folders() and "--in-place" not in flags and choose.random() < 0.5:
        user.task("true", "--resume", name, status=None)
        assert json.loads(user.cordon("inspect", name).stdout)[0]["slim"] is False
        age(user, name, status=None)
        assert not made - find_tokens(user, name)
    user.git("fsck", "--strict", "--no-dangling")
    tally.update({mishap: 1, "things": len(made)})


@pytest.fixture
def small_disk(ordinary, mount):
    owner = f"uid={ordinary.uid},gid={ordinary.folder.stat().st_gid}"
    mount("tmpfs", ordinary.mkdir(ordinary.state), "tmpfs", options=f"size=32m,mode=700,{owner}")


def test_nothing_that_a_task_made_is_lost(ordinary, small_disk):
    user, tally, failures = ignoring(ordinary), collections.Counter(), []
    user.sh("cp -a . ../home/pristine")
    for number in range(FIRST, FIRST + ROUNDS):
        with contextlib.redirect_stdout(io.StringIO()) as story:
            try:
                play(user, number, tally)
            except AssertionError:
                failures.append(story.getvalue() + traceback.format_exc())
        user.started.clear()
        for name in user.folders():
            user.cordon("rm", "--force", name)
        user.sh("chmod -R u+rwX .; find . -mindepth 1 -delete; cp -a ../home/pristine/. .")
    print(*failures, f"\n{ROUNDS} rounds: {dict(tally)}", sep="\n")
    assert len(failures) == 0 and tally["things"] >= ROUNDS
