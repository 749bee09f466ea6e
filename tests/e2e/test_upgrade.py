"""What the first release stored opens whole. `make test` builds that release from git's history."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import PROJECT
from test_keeping import age, files_of, ignoring

RELEASED = Path(os.environ.get("CORDON_RELEASED", PROJECT / "build/released")) / "build/cordon"


@pytest.fixture
def by_release(user):
    """The options that have the harness run that release."""
    if not RELEASED.exists():
        pytest.skip("this needs the first release, which 'make test' builds if git's history has it")
    shutil.copy(RELEASED, user.mkdir(user.folder / "released"))
    return dict(env={"PATH": f"{user.folder}/released:{user.env['PATH']}"})


def test_the_state_of_the_first_release_opens_whole(user, by_release):
    ignoring(user)
    for name, script, *flags in [
        ("unmerged", "echo a >a; git add a; git commit -qm a; echo b >b"),
        ("resumed", "echo a >a; mkdir node_modules; echo x >node_modules/x"),
        ("merged", "echo m >m"),
        ("output", "mkdir dist; echo built >dist/app"),
        ("dropped", "git commit -q --allow-empty -m wip; git update-ref refs/wip/x HEAD; git reset -q HEAD~"),
        ("partial", "echo a >a; echo b >b; chmod 0 b"),
        ("placed", "echo p >p; git add p; git commit -qm p", "--in-place"),
        ("aside", "echo 'export A=1' >.envrc", "--in-place"),
        ("detached", "echo printed", "-d"),
        ("cached", "echo kept >~/store/kept", "--rm", "--cache", "mine:~/store"),
    ]:
        user.task(script, "--name", name, *flags, **by_release)
    user.cordon("wait", "detached", **by_release)
    killed = user.start("echo k >k; echo ready; exec sleep 99", "--name", "killed", **by_release)
    killed.kill()
    killed.wait()
    assert "fates.json" not in os.listdir(user.state / "tasks/unmerged")
    user.git("merge", "-q", "--no-edit", "cordon/merged")

    assert user.cordon("logs", "detached").stdout == "printed\n"
    assert user.task("cat ~/store/kept", "--rm", "--cache", "mine:~/store").stdout == "kept\n"
    assert "+b" in user.cordon("diff", "unmerged").stdout
    assert user.task("cat a node_modules/x; echo c >c", "--resume", "resumed").stdout == "a\nx\n"
    assert user.git("show", "cordon/resumed:c") == "c"
    assert age(user) == {"killed": "save"} and user.git("show", "cordon/killed:k") == "k"

    deeds = age(user, *user.folders())
    assert {name for name in deeds if deeds[name] == "delete"} == {"merged", "dropped", "placed", "detached"}
    assert "wip" in user.git("log", "--all", "--format=%s").split()
    assert files_of(user, "output") == {"worktree/dist/app"}
    assert "worktree/b" in files_of(user, "partial") and "aside/.envrc" in files_of(user, "aside")
    assert user.task("cat a b", "--resume", "unmerged").stdout == "a\nb\n"
    assert json.loads(user.cordon("inspect", "output").stdout)[0]["output"] == ["dist/app"]
