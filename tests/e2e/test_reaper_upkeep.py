"""Passes that launches start, the index of finished tasks, and saving that is tried again."""

import json
import os
import shutil

from harness import wait_until
from test_reaper import amend_journal, orphan, reasons
from test_reaper_stopping import facts


def test_a_launch_starts_a_pass_when_none_has_come_for_a_while(ordinary):
    user = ordinary
    orphan(user, "lost")
    mark = user.state / "reaper.nudged"
    fresh = mark.stat().st_mtime_ns
    user.task("true", "--in-place")
    assert mark.stat().st_mtime_ns == fresh
    os.utime(mark, (0, 0))
    # The pass waits for this lock to delete the pin, and the launches' pipes close all the same.
    lock = user.write(user.repo / ".git/packed-refs.lock", "")
    user.sh("for i in 1 2 3; do cordon run --in-place true 3>&1 & done | cat")
    wait_until(lambda: reasons(user), "the pass has begun")
    assert not (user.state / "reaper.json").exists()
    lock.unlink()
    wait_until((user.state / "reaper.json").exists, "the pass has ended")
    assert user.git("show", "cordon/lost:work") == "half"
    assert "started by a launch" in user.cordon("status").stdout
    user.cordon("reap")
    os.utime(mark, (0, 0))
    user.task("true", "--in-place")
    assert mark.stat().st_mtime == 0
    assert not json.loads(user.cordon("status", "--json").stdout)["reaper"]["by_launch"]


def test_the_index_spares_finished_journals_and_is_never_believed_over_them(ordinary):
    user = ordinary
    user.task("true", "--name", "real")
    journal = (user.state / "tasks/real/task.jsonl").read_text()
    for number in range(40):
        user.write(user.state / f"tasks/t{number}/task.jsonl",
                   journal + json.dumps({"run_id": f"run-{number}"}) + "\n")
    assert user.ps() == {}
    for words in (["ps"], ["reap"], ["diff", facts(user, "real")["run_id"]]):
        trace = user.call(["strace", "-e", "openat2", "cordon", *words],
                          env={"ASAN_OPTIONS": "detect_leaks=0"}).stderr
        assert trace.count("task.jsonl") == (words[0] == "diff")
    amend_journal(user, "t1", finished=None)
    amend_journal(user, "t2", finished="2001-01-01T00:00:00Z")
    shutil.rmtree(user.state / "tasks/t3")
    assert list(user.ps()) == ["t1"] and "no task" in user.cordon("rm", "run-3", status=125).stderr
    user.cordon("reap")
    assert reasons(user) == {"t1": "orphaned", "t2": "expired"}
    index = user.state / "index.json"
    for damage in (index.read_text()[:500], '{"format": 1, "tasks": {"t4": [1], "t5": 2}}'):
        index.write_text(damage)
        assert user.ps() == {} and len(json.loads(index.read_text())["tasks"]) == 39


def test_trying_to_save_again_and_again_does_not_lengthen_the_journal(ordinary):
    orphan(ordinary, "t")
    ordinary.repo.rename(ordinary.folder / "moved")
    sizes = set()
    for _ in range(3):
        ordinary.cordon("reap", cwd="/", status=125)
        sizes.add((ordinary.state / "tasks/t/task.jsonl").stat().st_size)
    assert len(sizes) == 1


def test_a_save_that_the_journal_missed_is_found_on_the_branch(ordinary):
    user = ordinary
    user.task("touch new", "--name", "apart")
    amend_journal(user, "apart", work=None, finished=None, ended="2001-01-01T00:00:00Z")
    user.task("git switch -qc topic; touch x; git add x; git commit -qm x", "--in-place", "--name", "t")
    user.git("read-tree", "main")
    amend_journal(user, "t", work=None, finished=None)
    refs = user.git("for-each-ref")
    user.cordon("reap")
    assert user.git("for-each-ref") == refs and user.git("status", "--porcelain") == ""
