"""What is on the disk before a task is deleted, and what reap makes of the remains of a power cut."""

import re

import pytest

from gits import new_git  # noqa: F401

COMMITTING = "echo new >new; git add new; git commit -qm new; git tag side"


def trace(user, script, *flags, inject=(), status=0):
    log = user.home / "trace"
    user.call(["strace", "-f", "-y", "--seccomp-bpf", "-o", log, "-e", "trace=/sync,/^unlink,/^rename", *inject,
               "cordon", "run", "--rm", "--name", "t", *flags, "--", "sh", "-ec", script],
              env={"ASAN_OPTIONS": "detect_leaks=0"}, status=status)
    return log.read_text()


def synced_before_deletion(user, calls):
    before, deletion, _ = calls.partition('/tasks/t>, "git"')
    assert deletion
    return set(re.findall(rf"fsync\(\d+<{user.repo}/(.*?)>", before))


@pytest.mark.parametrize("flags, files", [
    ((), {".git/refs/heads/cordon/t", ".git/refs/heads/cordon", ".git/refs/cordon"}),
    (("--in-place",), {".git/refs/heads/main", ".git/index"}),
], ids=["worktree", "in-place"])
def test_work_is_on_the_disk_before_its_folder_goes(user, flags, files):
    user.sh("git config core.fsync none; git pack-refs --all")
    synced = synced_before_deletion(user, trace(user, COMMITTING, *flags))
    assert synced >= files | {".git/objects/pack", ".git/refs/heads", ".git/packed-refs", ".git"}
    for ending in (".pack", ".idx", "/tags/side"):
        assert any(path.endswith(ending) for path in synced), ending


@pytest.mark.usefixtures("new_git")
def test_every_reftable_is_on_the_disk_before_the_folder_goes(user):
    user.sh("rm -rf .git; git init -q --ref-format=reftable; git add .; git commit -qm start")
    synced = synced_before_deletion(user, trace(user, COMMITTING))
    assert synced >= {".git/reftable", *(str(path.relative_to(user.repo))
                                         for path in user.repo.glob(".git/reftable/*"))}


@pytest.mark.parametrize("flags", [(), ("--in-place",)], ids=["worktree", "in-place"])
def test_a_run_that_changed_nothing_does_not_wait_for_the_disk(user, flags):
    user.task("true", *flags)
    assert not re.findall(r"\w*sync\w*\(.*", trace(user, "git status", *flags))


def test_work_that_cannot_be_synced_is_kept(user):
    trace(user, COMMITTING, status=None,
          inject=["-e", "inject=fsync:error=EIO", "-P", user.repo / ".git/refs/heads/cordon"])
    assert user.ps()["t"]["state"] == "unsaved"
    user.cordon("reap")
    assert user.git("show", "cordon/t:new") == "new" and user.folders() == []
