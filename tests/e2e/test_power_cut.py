"""What is on the disk before a task is deleted, and what reap makes of the remains of a power cut."""

import json
import os
import re

import pytest

from gits import new_git  # noqa: F401
from test_audit import rehashed
from test_reaper import amend_journal, orphan

COMMITTING = "echo new >new; git add new; git commit -qm new; git tag side"


def trace(user, script, *flags, inject=(), status=0):
    log = user.home / "trace"
    user.call(["strace", "-f", "-y", "--seccomp-bpf", "-o", log, "-e", "trace=/sync,/^unlink,/^rename",
               *inject, "cordon", "run", "--rm", "--name", "t", *flags, "--", "sh", "-ec", script],
              env={"ASAN_OPTIONS": "detect_leaks=0"}, status=status)
    return log.read_text()


def synced_before_deletion(user, calls):
    before, deletion, _ = calls.partition('/tasks/t>, "git"')
    assert deletion and re.search(r"fdatasync\(\d+<.*/task.jsonl>", before)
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


def test_in_place_only_what_the_task_staged_is_synced(user):
    user.sh("git config core.fsync none; echo mine >file; git add file")
    user.task("true", "--in-place")
    assert not re.findall(r"\w*sync\w*\(.*", trace(user, "git status; git add file", "--in-place"))
    synced = synced_before_deletion(user, trace(user, "echo new >new; git add new", "--in-place"))
    assert synced >= {".git/index", ".git/objects/pack"}


def test_work_that_cannot_be_synced_is_kept(user):
    trace(user, COMMITTING, status=None,
          inject=["-e", "inject=fsync:error=EIO", "-P", user.repo / ".git/refs/heads/cordon"])
    assert user.ps()["t"]["state"] == "unsaved"
    user.cordon("reap")
    assert user.git("show", "cordon/t:new") == "new" and user.folders() == []


@pytest.mark.parametrize("damage", [
    lambda journal: journal.write_bytes(b""),
    lambda journal: journal.write_bytes(bytes(journal.stat().st_size)),
    lambda journal: journal.write_bytes(journal.read_bytes()[:100]),
    lambda journal: journal.write_bytes(bytes(100) + journal.read_bytes()[100:]),
    lambda journal: journal.unlink(),
], ids=["empty", "zeros", "torn", "hole", "gone"])
def test_the_work_of_a_task_that_lost_its_journal_is_saved(user, damage):
    # A path of this length takes more than one symlink of the spare.
    user.repo = user.repo.rename(user.mkdir(user.folder.joinpath(*["d" * 200] * 4)) / "repo")
    orphan(user, "t", "--rm")
    damage(user.state / "tasks/t/task.jsonl")
    user.cordon("cp", "t:work", user.home)
    assert (user.home / "work").read_text() == "half\n"
    user.cordon("reap")
    assert user.git("show", "cordon/t:work") == "half"
    assert user.refs() == ["refs/heads/cordon/t", "refs/heads/main"]
    assert user.ps("--all")["t"]["state"] == "finished"


@pytest.mark.parametrize("lines_left", [0, 1])
def test_a_worktree_in_the_home_is_saved_though_the_journal_lost_the_home(ordinary, lines_left):
    user = ordinary
    process = user.start("git worktree add -q ~/.agent/tree && echo edit >~/.agent/tree/new; "
                         "echo ready; sleep 100", "--name", "t")
    process.kill()
    process.communicate()
    journal = user.state / "tasks/t/task.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(True)[:lines_left]))
    user.cordon("cp", "t:~/.agent/tree/new", user.home)
    assert (user.home / "new").read_text() == "edit\n"
    user.cordon("reap")
    assert user.git("log", "--all", "--format=%h", "--", "new")


def test_a_resumed_run_knows_the_home_from_its_first_note(ordinary):
    user = ordinary
    user.task("echo kept >~/.notes", "--name", "t")
    user.task("true", "--resume", "t")
    journal = user.state / "tasks/t/task.jsonl"
    text = journal.read_text()
    journal.write_text(text[:text.index("\n", text.index('"anew"'))])
    for spare in journal.parent.glob("spare.*"):
        spare.unlink()
    user.cordon("cp", "t:~/.notes", user.home)
    assert (user.home / ".notes").read_text() == "kept\n"


def test_a_resumed_run_that_the_journal_lost_does_not_count_as_saved(user):
    user.task("echo first >work", "--name", "t")
    journal = user.state / "tasks/t/task.jsonl"
    before = journal.read_bytes()
    process = user.start("echo second >work; echo ready; sleep 100", "--resume", "t")
    process.kill()
    process.communicate()
    journal.write_bytes(before)
    user.cordon("reap")
    assert user.git("show", "cordon/t:work") == "second"


def test_a_task_of_which_only_names_reached_the_disk_goes_with_its_pin(user):
    orphan(user, "t")
    for path in [*user.state.rglob("*"), *user.repo.glob(".git/refs/cordon/*/base")]:
        if path.is_file():
            os.truncate(path, 0)
    user.cordon("reap", cwd="/")
    assert user.folders() == [] and user.refs() == ["refs/heads/main"]
    user.git("gc", "-q")


@pytest.mark.parametrize("remains", [b"", bytes(41)], ids=["empty", "zeros"])
@pytest.mark.parametrize("ref", ["heads/cordon/t", "cordon/*/tags/side"])
def test_an_empty_ref_is_saved_again_and_its_task_does_not_expire(user, ref, remains):
    user.task(COMMITTING, "--name", "t")
    before = user.git("for-each-ref")
    amend_journal(user, "t", finished="2001-01-01T00:00:00.000Z")
    [path] = user.repo.glob(f".git/refs/{ref}")
    path.write_bytes(remains)
    user.cordon("reap", cwd="/")
    assert user.git("for-each-ref") == before and user.folders() == ["t"]
    user.git("gc", "-q")


@pytest.mark.parametrize("rebooted", [True, False], ids=["after-a-boot", "in-the-checkout"])
def test_empty_refs_with_no_task_go_and_the_users_own_stay(user, rebooted):
    user.task("true", "--rm", "--name", "t")
    user.cordon("reap")
    if rebooted:
        last = user.state / "reaper.json"
        last.write_text(json.dumps({**json.loads(last.read_text()), "realm": "another/1"}))
    names = ["heads/cordon/t", "cordon/run-1/base", "heads/mine", "heads/cordon/u.lock"]
    paths = [user.write(user.repo / ".git/refs" / name, "") for name in names]
    user.cordon("reap", cwd="/" if rebooted else user.repo / "sub")
    assert [path.exists() for path in paths] == [False, False, True, True]


def log_fault(user):
    return json.loads(user.cordon("status", "--json").stdout)["log"]["fault"]


def grow_log(user, records):
    """Adds records of 100 kB each."""
    log = user.state / "audit.jsonl"
    line = log.read_text().splitlines()[-1]
    with log.open("a") as out:
        for _ in range(records):
            last = json.loads(line)
            line = rehashed(line, task="x" * 100000, seq=last["seq"] + 1, prev=last["hash"])
            out.write(line)
    user.task("true", "--in-place")


@pytest.mark.parametrize("step", ["reap", "run -q --in-place true", "audit rotate"])
@pytest.mark.parametrize("sign", ["zeros", "reboot"])
def test_the_end_of_a_log_that_a_power_cut_took_is_put_down_as_lost(ordinary, sign, step):
    for _ in range(2):
        ordinary.task("true", "--in-place")
    log = ordinary.state / "audit.jsonl"
    *kept, torn, last = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join(kept) + torn[:50] + bytes(1000 * (sign == "zeros")))
    if sign == "reboot":
        os.utime(ordinary.state / "audit.head", (1, 1))
    assert "power cut" in log_fault(ordinary)
    ordinary.cordon(*step.split())
    verified = ordinary.cordon("audit", "verify", "--json")
    assert json.loads(verified.stdout)["lost"] == 2 and "cost 2 records" in verified.stderr
    assert log_fault(ordinary) is None and "gap" in ordinary.cordon("audit", "--kind", "gap").stdout
    ordinary.cordon("audit", "verify", "--head", json.loads(last)["hash"], status=1)
    # The record excuses no other that is missing.
    [file] = ordinary.state.glob("audit.jsonl*")
    whole = file.read_bytes()
    file.write_bytes(whole.replace(kept[-1], b""))
    ordinary.cordon("audit", "verify", status=1)
    file.write_bytes(whole)


@pytest.mark.parametrize("records", [0, 50], ids=["small", "large"])
@pytest.mark.parametrize("damage", [
    lambda text: text[:-1500],
    lambda text: text[:-1500] + bytes(1000) + text[-500:],
], ids=["lost", "hole"])
def test_status_tells_of_a_log_that_lost_its_tail(ordinary, damage, records):
    ordinary.task("true", "--in-place")
    grow_log(ordinary, records)
    assert log_fault(ordinary) is None and "NOT WHOLE" not in ordinary.cordon("status").stdout
    log = ordinary.state / "audit.jsonl"
    log.write_bytes(damage(log.read_bytes()))
    assert "power cut" in log_fault(ordinary)
    ordinary.task("true", "--in-place")
    ordinary.cordon("reap")
    rotated = ordinary.cordon("audit", "rotate").stdout.strip()
    assert "NOT WHOLE" in ordinary.cordon("status").stdout
    ordinary.cordon("audit", "verify", status=1)
    ordinary.call(["gzip", rotated])
    assert log_fault(ordinary) is None


def test_status_reads_only_the_end_of_a_large_log_and_the_reaper_the_rest(ordinary):
    ordinary.task("true", "--in-place")
    grow_log(ordinary, 100)
    log = ordinary.state / "audit.jsonl"
    whole = log.read_text()
    log.write_text(whole.replace('"status":0', '"status":1', 1))
    calls = ordinary.call(["strace", "-P", log, "-e", "read", "cordon", "status"],
                          env={"ASAN_OPTIONS": "detect_leaks=0"}).stderr
    assert 0 < sum(map(int, re.findall(r"= (\d+)$", calls, re.M))) < len(whole) / 4
    ordinary.cordon("reap")
    assert "audit.jsonl:3: it does not match" in log_fault(ordinary)
    log.write_text(whole)
    ordinary.cordon("audit", "verify")
    assert log_fault(ordinary) is None
