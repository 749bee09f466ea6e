"""rm --branch, df and prune, and removal that does not wait for the files."""

import fcntl
import json
import os

from harness import WAIT, snapshot, wait_until
from image_store import listed, pull
from snapshots import SETUP, ignoring, layers, snapshots
from test_image_store import saying
from test_reaper import amend_journal

BUILD = "mkdir -p node_modules ~/.agent; seq 9999 >node_modules/y; echo talk >~/.agent/log; "


def prune(user, *flags):
    """Checks that a dry run changes nothing, and says what the real one then does and frees."""
    def usage():
        return json.loads(user.cordon("df", "--json").stdout)

    def on_disk():
        return int(user.sh(f"du -sB1 {user.state}").split()[0])

    def measured_at_rest():
        # A file can gain a block for its extents when the kernel writes it back.
        size, told, dry_run = on_disk(), usage(), user.cordon("prune", "--dry-run", "--json", *flags)
        return size == on_disk() and (size, told, json.loads(dry_run.stdout))

    files, refs = snapshot(user.state / "tasks"), user.refs()
    size, before, planned = wait_until(measured_at_rest, "the state folder keeps its size")
    assert before["bytes"] == size
    assert (snapshot(user.state / "tasks"), user.refs()) == (files, refs)
    done = user.cordon("prune", "--json", *flags)
    assert json.loads(done.stdout) == [{**item, "bytes": None} for item in planned]
    if not flags:
        after = usage()
        assert before["prunable"] == sum(item["bytes"] for item in planned) and after["prunable"] == 0
        # But for the lines that it adds to the log and to journals.
        assert abs(before["bytes"] - after["bytes"] - before["prunable"]) <= 16384
    return {item["name"]: (item["action"], item["why"]) for item in planned}, done.stderr


def test_rm_branch_takes_merged_refs_and_others_only_by_force(user):
    user.task("echo a >a; git add a; git commit -qm a; git branch same; echo s >file; git stash -q",
              "--name", "t")
    user.task("echo b >b; git add b; git stash -q; echo c >c", "--name", "u")
    refs = user.refs()
    assert "not merged" in user.cordon("rm", "--branch", "t", status=125).stderr
    user.sh("git merge -q --squash cordon/t; git commit -qm squash; git worktree add -q ../look cordon/t")
    assert "checked out" in user.cordon("rm", "--branch", "--force", "t", status=125).stderr
    user.sh("cd ../look; ! git rebase -q --exec false HEAD~")
    assert "checked out" in user.cordon("rm", "--branch", "t", status=125).stderr
    assert user.refs() == refs and user.folders() == ["t", "u"]
    user.git("worktree", "remove", "--force", "../look")
    said = user.cordon("rm", "--branch", "t").stderr
    [stash] = [ref for ref in user.refs() if user.audit("remove")[-1]["run_id"] in ref]
    assert stash.endswith("/stash/0") and stash in said and not user.audit("remove")[-1]["forced"]
    # The branch outlives its task, and can still be removed by that name.
    user.cordon("rm", "u")
    assert "not merged" in user.cordon("rm", "--branch", "u", status=125).stderr
    tip = user.git("rev-parse", "cordon/u")
    assert tip[:12] in user.cordon("rm", "--branch", "--force", "u").stderr
    assert user.refs() == [stash, "refs/heads/main"] and user.audit("remove")[-1]["forced"]
    assert "there is no task" in user.cordon("rm", "--branch", "u", status=125).stderr


def test_rm_branch_leaves_the_users_branches_and_the_commits_of_a_merged_submodule(ordinary):
    user = ordinary
    user.task("git commit -qm mine --allow-empty", "--in-place", "--name", "here")
    taken = user.start("echo a >a; echo ready; read line", "--name", "taken")
    user.git("branch", "cordon/taken")
    taken.communicate("\n", timeout=WAIT)
    user.sh("git clone -q . ../home/lib; git -c protocol.file.allow=always submodule -q add ../home/lib lib; "
            "git commit -qm lib")
    user.task("echo new >lib/new", "--name", "t")
    user.git("merge", "-q", "cordon/t")
    said = user.cordon("rm", "--branch", "--force", "here", "taken", "t").stderr
    assert user.refs() == ["refs/heads/cordon/taken", "refs/heads/main"] and user.folders() == []
    assert "cordon/t of the submodule lib" in said and user.git("-C", "lib", "show", "cordon/t:new") == "new"
    assert prune(user, "--tasks")[0] == {}


def test_prune_takes_merged_tasks_and_of_others_only_what_is_rebuildable(ordinary):
    user = ignoring(ordinary)
    for name, script in {
        "merged": BUILD + "echo m >m; mkdir dist; echo x >dist/app", "blank": "true", "old": "echo o >o",
        "open": BUILD + "echo a >a", "cut": "echo c >c", "stash": "echo s >file; git stash -q",
        "result": "echo 1 >~/score", "talk": "echo x >~/.history", "edited": "echo e >e",
        "odd": "echo notes >$(git rev-parse --git-dir)/mine.txt",
    }.items():
        user.task(script, "--name", name)
    user.sh("git merge -q --no-edit cordon/merged cordon/old cordon/edited; git branch -qD cordon/cut; "
            "cordon rm old")
    user.task("echo result", "-d", "--name", "logged")
    user.cordon("wait", "logged")
    user.write(user.state / "tasks/edited/worktree/late", "by hand\n")
    busy = user.start(BUILD + "echo ready; read line; cat node_modules/y", "--name", "busy")
    items, said = prune(user)
    assert items == {
        "merged": ("delete", "merged"), "blank": ("delete", "nothing to merge"),
        "cordon/old": ("delete", "merged"),
        "open": ("trim", "not merged"), "cut": ("keep", "not merged"), "busy": ("keep", "running"),
        "stash": ("keep", "a side ref is not merged"), "result": ("keep", "it has only output"),
        "talk": ("keep", "its home may have a conversation"), "odd": ("keep", "unsaved"),
        "edited": ("keep", "changed since it was saved"), "logged": ("keep", "its log may be unread")}
    assert "dist/app" in said and not {"merged", "blank", "old"} & {
        *user.folders(), *(ref.rpartition("/")[2] for ref in user.refs())}
    assert busy.communicate("\n", timeout=WAIT)[0].endswith("9999\n")
    user.git("merge", "-q", "--no-edit", "cordon/open")
    amend_journal(user, "talk", finished="2001-01-01T00:00:00Z")
    table = user.cordon("prune", "--dry-run").stdout
    assert [line.split()[2] for line in table.splitlines() if line.startswith("delete")] == ["open", "talk"]
    seen = user.task("test ! -e node_modules; cat a ~/.agent/log", "--resume", "open")
    assert seen.stdout == "a\ntalk\n"


def test_prune_takes_what_tasks_share_once_nothing_needs_it(ordinary):
    user = ignoring(ordinary)
    fill = "mkdir -p ~/.cache/pip; seq 9999 | tee ~/.cache/pip/x >~/.mine/login; "
    user.task(fill, "--rm", "--cache", "pip", "--cache", "mine:~/.mine", "--cache", "aider-state")
    user.task(BUILD + "echo a >a", "--name", "t", "--cache", "npm", *SETUP)
    user.cordon("snapshot", "create", "t", "named")
    busy = user.start("echo ready; read line", "--in-place", "--rm", "--cache", "go", "--name", "busy")
    old, new = (pull(user, saying(word).layout(user.folder / "layout")) for word in ("old", "new"))
    assert user.cordon("prune", "--dry-run", "--tasks").stdout.count("\n") == 2
    # Nobody can tell what a task needs whose journal is not written yet.
    user.mkdir(user.state / "tasks/unborn")
    assert "all that tasks share stays" in user.cordon("prune", "--dry-run").stderr
    (user.state / "tasks/unborn").rmdir()
    assert prune(user)[0].keys() == {"t", "busy", "pip", old.parent.name[:12]}
    assert [image["root"] for image in listed(user)] == [str(new)]
    busy.communicate("\n", timeout=WAIT)
    user.cordon("merge", "t")
    assert prune(user)[0].keys() == {"t", "go"} and len(snapshots(user)) == 2
    assert user.task("cat a dist/app", "--snapshot", "named", "--rm").stdout == "a\nbuilt\n"
    user.cordon("snapshot", "rm", "named")
    prune(user)
    assert not (snapshots(user) or layers(user) or list(user.state.glob("objects/*")))
    assert [cache["name"] for cache in json.loads(user.cordon("cache", "--json").stdout)] == [
        "aider-state", "mine"]
    assert "caches/aider-state-" in user.cordon("df", "-v").stdout.partition("\ncaches")[0]
    assert user.task("cat a dist/app", *SETUP).stdout == "a\nbuilt\n"


def test_a_large_task_is_deleted_afterwards_and_by_the_reaper_if_that_is_cut_short(user):
    ignoring(user)
    trash = user.state / "trash"
    many = ("mkdir node_modules; cd node_modules; : >a; "
            "python3 -c 'import os; [os.link(\"a\", str(n)) for n in range(5100)]'; chmod 500 .")
    user.task("true", "--rm")
    assert not trash.exists()
    user.task(many, "--rm")
    assert user.folders() == [] and trash.exists()
    wait_until(lambda: not os.listdir(trash), "the files are deleted")
    # As a process does that is at it, and is killed later.
    lock = os.open(trash, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    user.task(many, "--name", "t")
    user.cordon("rm", "--branch", "t")
    user.task("test ! -e node_modules", "--name", "t")
    assert json.loads(user.cordon("df", "--json").stdout)["kinds"]["trash"]["bytes"] > 20000
    os.close(lock)
    user.cordon("reap")
    assert os.listdir(trash) == [] and user.folders() == ["t"]


def test_work_that_only_looks_like_a_commit_of_the_users_is_not_merged(ordinary):
    user = ordinary
    user.sh("seq 99 >lines; git add .; git commit -qm lines; git branch release; sed -i 5s/$/fix/ lines; "
            "GIT_COMMITTER_DATE=$(date -d '1 hour ago' +@%s) git commit -qam fix",
            env={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"})
    user.task("git cherry-pick main", "--name", "backport", "--from", "release")
    user.task("printf 'if a:\\n  b\\nc\\n' >a.py", "--name", "indent")
    user.task("sed -i 30s/$/x/ lines; git commit -qam x", "--name", "resolved")
    user.task("sed -i 60s/$/x/ lines", "--name", "twice")
    user.sh("git merge -q --squash cordon/indent; git commit -qm squash; cordon merge --squash twice; "
            "git branch before; git cherry-pick cordon/resolved")
    user.task("sed -i 's/^c/  c/' a.py", "--resume", "indent")
    user.task("git merge -q --no-commit before; echo more >>lines; git commit -qam merge",
              "--resume", "resolved")
    user.task("sed -i 60s/x/y/ lines", "--resume", "twice")
    user.sh("sed -i 90s/$/mine/ lines; git commit -qam mine; cordon merge --squash twice")
    merged = {"backport": False, "indent": False, "resolved": False, "twice": True}
    going = json.loads(user.cordon("prune", "--dry-run", "--json", "--tasks").stdout)
    assert {item["name"]: item["action"] == "delete" for item in going} == merged
    assert {name: task["merged"] for name, task in user.ps("--all").items()} == merged
