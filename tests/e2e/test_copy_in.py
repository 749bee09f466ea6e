"""cordon cp into a task."""

import fcntl
import os

import pytest

from harness import WAIT, snapshot
from snapshots import SETUP, ignoring, one_user


def plain_and_layers(plain, layers):
    return pytest.mark.parametrize("user, flags", [(plain, ()), (layers, SETUP)], indirect=["user"],
                                   ids=["plain", "layers"])


def copy_some(user):
    note = user.write(user.home / "note", "note\n", 0o600)
    for path in "file", "sub/note", "dist/app", "node_modules/note":
        user.write(user.home / "kit" / path, "note\n")
    tool = user.write(user.home / "kit/kit/bin/tool", "echo tool\n", 0o755)
    user.write(user.home / "kit/kit/.git/config", "")
    user.mkdir(user.home / "kit/sub/empty")
    (tool.parent / "link").symlink_to("tool")
    user.cordon("cp", f"{user.home}/kit/.", "t:")
    for place in "new/folder/", "~/.noterc":
        user.cordon("cp", note, f"t:{place}")


CHECK = ("cat file sub/note new/folder/note ~/.noterc dist/app | uniq -c | xargs; cat sub/file; "
         "kit/bin/link; test -d sub/empty -a ! -e kit/.git -a -O file -a -O new -a -O ~/.noterc; "
         "echo more >>file; rm -r kit")


@plain_and_layers("ordinary", "root")
def test_files_and_folders_go_into_a_running_task_as_its_own(user, flags):
    # An overlay remembers what it has looked up, and would miss a change to its layers.
    task = ignoring(user).start(f"cat file kit dist/app >/dev/null 2>&1; echo ready; read x; set -e; {CHECK}",
                                "--name", "t", *flags)
    # As a sync has it, and a resume while it mounts the layers.
    origin = os.open(user.state / "tasks/t/origin", os.O_RDONLY)
    fcntl.flock(origin, fcntl.LOCK_EX)
    copy_some(user)
    os.close(origin)
    assert task.communicate("\n", timeout=WAIT)[0] == "5 note\ntwo\ntool\n" and task.returncode == 0
    assert user.git("show", "cordon/t:file") == "note\nmore"


@plain_and_layers("root", "ordinary")
def test_what_goes_into_an_ended_task_reaches_its_branch_or_is_its_output(user, flags):
    ignoring(user).task("echo own >own; rm file", "--name", "t", *flags)
    copy_some(user)
    changed = user.cordon("diff", "--name-only", "t").stdout.split()
    assert {"file", "kit/bin/link", "new/folder/note", "own"} < set(changed)
    assert user.task(CHECK, "--resume", "t").stdout == "5 note\ntwo\ntool\n"
    removed = user.cordon("rm", "t").stderr
    assert all(name in removed for name in ("~/.noterc", "dist/app", "node_modules/note"))


@one_user
@pytest.mark.parametrize("runs", [True, False], ids=["running", "ended"])
def test_no_link_leads_the_copy_elsewhere_and_nothing_hidden_goes_in(user, runs):
    outside = user.write(user.folder / "outside/note", "outside\n").parent
    kit = user.write(user.home / "kit/note", "note\n").parent
    user.write(kit / "private", "private\n")
    user.write(user.home / ".ssh/key", "key\n")
    (user.repo / "planted").symlink_to(outside / "note")
    task = user.start(f"ln -s {outside} out; ln -s {outside} ~/out; ln -s {outside}/note link; "
                      "ln sub/file twin; echo ready; read x",
                      "--name", "t", "--hide", kit / "private", "--hide", "file")
    if not runs:
        task.communicate(timeout=WAIT)
    for source, place, why in [
            (kit / "note", "out/note", "is a link"), (kit, "~/out", "is a link"), (kit, "twin", "no folder"),
            (kit / "note", "../x", "outside"), (kit / "note", ".git/config", "git directory"),
            (kit / "note", "file", "hidden"), (kit / "note", "~/.ssh/key", "credential"),
            (kit / "private", "x", "hidden"), (user.home / ".ssh/key", "x", "hidden"),
            ("planted", "x", "a task could have made"), ("missing", "x", "cannot find")]:
        assert why in user.cordon("cp", source, f"t:{place}", status=125).stderr
    for place in "link", "twin":
        user.cordon("cp", kit / "note", f"t:{place}")
    assert "skipped" in user.cordon("cp", kit, "t:").stderr
    if runs:
        task.communicate(timeout=WAIT)
    assert snapshot(outside) == {"note": b"outside\n"}
    assert user.cordon("diff", "--name-only", "t").stdout.split() == ["kit/note", "link", "out", "twin"]


@one_user
def test_a_share_or_a_protected_file_of_a_running_task_is_not_written(user):
    note = user.write(user.home / "a:b", "note\n")
    shared = user.mkdir(user.home / "shared")
    user.write(user.repo / ".envrc", "own\n")
    user.start("echo ready; read x", "--name", "t", "--in-place", "--rw", shared)
    for place in "~/shared/x", ".envrc":
        assert "no part of the task's own" in user.cordon("cp", note, f"t:{place}", status=125).stderr
    user.cordon("cp", "a:b", "t:sub", cwd=user.home)
    assert os.listdir(shared) == [] and user.sh("cat .envrc sub/a:b").split() == ["own", "note"]
