"""cordon batch: a file of tasks, some at a time."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness import WAIT, WIDE, wait_until


def task_file(user, *lines):
    return user.write(user.folder / "tasks.jsonl", "".join(json.dumps(line) + "\n" for line in lines))


def results(text):
    return {result["line"]: result for result in map(json.loads, text.splitlines())}


def held(user, name, then="true"):
    """It ends once the test has made a file of its name."""
    return {"name": name, "command": f"until [ -e {user.folder}/{name} ]; do sleep 0.01; done; {then}",
            "ro": str(user.folder)}


def running(user):
    return sorted(name for name, task in user.ps().items() if task["state"] == "running")


def test_each_line_is_a_task_with_its_own_worktree_options_and_result(user):
    user.write(user.folder / "data/set", "shared")
    file = task_file(
        user, {"name": "a", "command": ["sh", "-c", "echo $A $B >file"], "env": {"A": "own"}, "rm": True},
        {"command": "cat file /data/set; exit 3", "ro": ["data:/data"]},
        {"command": "sleep 100", "Timeout": 0.1},
        {"command": "true", "from": "nowhere"})
    run = user.cordon("batch", file, "-j", "3", "-e", "B=common", status=1)
    found = results(run.stdout)
    assert [found[line]["status"] for line in (1, 2, 3, 4)] == [0, 3, 124, 125]
    assert "4 of 4 done, 3 failed" in run.stderr
    assert (found[1]["branch"], found[1]["commit"]) == ("cordon/a", user.git("rev-parse", "cordon/a"))
    assert user.git("show", "cordon/a:file") == "own common" and "a" not in user.folders()
    assert user.cordon("logs", found[2]["name"]).stdout == "one\nshared"
    assert not found[4]["started"] and "nowhere" in found[4]["error"]

    user.git("branch", "nowhere")
    assert {line: result["status"] for line, result in results(
        user.cordon("batch", file, status=1).stdout).items()} == {4: 0}
    assert user.cordon("batch", file, status=1).stdout == "" and len(user.audit("exit")) == 4


def test_no_more_run_at_once_than_asked_and_equal_lines_are_separate_tasks(ordinary):
    file = task_file(ordinary, *[{"command": "true"}] * 6)
    assert len(results(ordinary.cordon("batch", "-j2", file).stdout)) == 6
    steps = [line["kind"]
             for line in map(json.loads, (ordinary.state / "audit.jsonl").read_text().splitlines())]
    assert max(steps[:end].count("start") - steps[:end].count("exit") for end in range(len(steps))) == 2
    assert len(results(ordinary.cordon("batch", file, "-j", "6", "--again").stdout)) == 6


def test_a_failed_probe_stops_the_scheduling_and_the_file_goes_on_after_resume(ordinary):
    open_folder = ordinary.mkdir(ordinary.folder / "open")
    file = task_file(ordinary, held(ordinary, "slow"), held(ordinary, "quick"),
                     {"name": "bad", "command": "true", "rw": "open", "probe-path": "open"},
                     {"name": "later", "command": "true"})
    batch = ordinary.popen(["cordon", "batch", file, "-j", "2", "--quiet"])
    wait_until(lambda: running(ordinary) == ["quick", "slow"], "two are running")
    (ordinary.folder / "quick").touch()
    assert "no further task is started" in batch.stderr.readline() and running(ordinary) == ["slow"]
    (ordinary.folder / "slow").touch()
    output, errors = batch.communicate(timeout=WAIT)
    assert batch.returncode == 123 and sorted(results(output)) == [1, 2] and "2 tasks kept" in errors
    assert ordinary.cordon("batch", file, status=123).stdout == ""

    file.write_text(file.read_text().replace('"rw"', '"ro"'))
    ordinary.cordon("resume", "--ro", open_folder)
    assert sorted(results(ordinary.cordon("batch", file).stdout)) == [3, 4]


def test_a_batch_that_is_killed_loses_no_task_and_runs_none_twice(ordinary):
    file = task_file(ordinary, held(ordinary, "ends"), held(ordinary, "stays", "touch new"),
                     {"command": "true"})
    batch = ordinary.popen(["cordon", "batch", file, "-j", "2", "--rm"])
    wait_until(lambda: running(ordinary) == ["ends", "stays"], "two are running")
    assert "another 'cordon batch'" in ordinary.cordon("batch", file, status=125).stderr
    batch.kill()
    assert batch.communicate(timeout=WAIT)[0] == ""
    (ordinary.folder / "ends").touch()
    wait_until(lambda: ordinary.folders() == ["stays"], "one has ended")

    batch = ordinary.popen(["cordon", "batch", file, "-j", "2", "--rm"])
    assert [json.loads(batch.stdout.readline())["line"] for _ in "12"] == [1, 3]
    (ordinary.folder / "stays").touch()
    assert list(results(batch.communicate(timeout=WAIT)[0])) == [2] and batch.returncode == 0
    assert len(ordinary.audit("start")) == 3 and ordinary.git("diff", "--name-only", "cordon/stays") == "new"


def test_ctrl_c_lets_the_running_end_and_a_second_stops_them(ordinary):
    batch = ordinary.popen(["cordon", "batch", "--quiet",
                            task_file(ordinary, held(ordinary, "a"), {"command": "true"})])
    wait_until(lambda: running(ordinary) == ["a"], "it is running")
    batch.send_signal(signal.SIGINT)
    assert "another Ctrl-C" in batch.stderr.readline() and running(ordinary) == ["a"]
    batch.send_signal(signal.SIGINT)
    found = results(batch.communicate(timeout=WAIT)[0])
    assert batch.returncode == 130 and list(found) == [1] and found[1]["cause"] == "stopped"


@pytest.mark.parametrize("line, complaint", [
    ('{"command": "true", "env": {"A": "secret}}', "no JSON"),
    ('["true"]', "one object a line"),
    ('{"name": "x"}', 'needs a "command"'),
    ('{"command": ["true", 1]}', 'needs a "command"'),
    ('{"command": "true", "alow": "a.test"}', "did you mean 'allow'"),
    ('{"command": "true", "timeout": "soon"}', "timeout: write a duration"),
    ('{"command": "true", "in_place": true}', "new worktree"),
    ('{"command": "true", "name": "first"}', "earlier line"),
    ('{"command": "true", "name": "../x"}', "task's name"),
    ('{"command": "true", "ro": "missing"}', "cannot find"),
])
def test_a_malformed_line_is_refused_by_its_number_before_anything_starts(ordinary, line, complaint):
    file = ordinary.write(ordinary.folder / "tasks",
                          '\ufeff{"command": "true", "name": "first"}\r\n \r\n' + line)
    errors = ordinary.cordon("batch", file, status=125).stderr
    assert errors.startswith(f"cordon: {file}:3: ") and complaint in errors and "secret" not in errors
    assert ordinary.audit("start") == []


def test_a_task_whose_result_was_lost_is_not_run_again(ordinary):
    file = task_file(ordinary, held(ordinary, "a"), held(ordinary, "b"), held(ordinary, "c"))
    batch = ordinary.popen(["cordon", "batch", file, "-j", "3"])
    wait_until(lambda: ordinary.sh(f"grep -rh launched {ordinary.state} | wc -l") == "3", "all are running")
    workers = Path(f"/proc/{batch.pid}/task/{batch.pid}/children").read_text().split()
    for pid in [batch.pid, *map(int, workers)]:
        os.kill(pid, signal.SIGKILL)
    batch.wait(WAIT)
    ordinary.cordon("kill", "a")
    ordinary.cordon("rm", "a")

    batch = ordinary.popen(["cordon", "batch", file])
    (ordinary.folder / "c").touch()
    assert json.loads(batch.stdout.readline())["name"] == "c"
    (ordinary.folder / "b").touch()
    found = results(batch.communicate(timeout=WAIT)[0])
    assert found[1]["started"] and "was removed" in found[1]["error"] and len(ordinary.audit("start")) == 3


@pytest.mark.parametrize("words, complaint", [
    ("batch - --sbatch=--time=5", "--sbatch goes with --slurm"),
    ("batch - --slurm --sbatch script.sh", "one long option"),
    ("batch - --slurm --sbatch=--", "one long option"),
    ("slurm-element /state array", "for Slurm to run"),
])
def test_misuse_of_slurm_is_refused(ordinary, words, complaint):
    assert complaint in ordinary.cordon(*words.split(), status=125).stderr
    assert not any(ordinary.state.glob("batches/*"))


@pytest.mark.parametrize("state, complaint", [("100%j", "for a pattern"), ("state", "cannot find squeue")])
def test_a_batch_that_slurm_cannot_take_is_refused(ordinary, state, complaint):
    git = ordinary.write(ordinary.folder / "bin/git", '#!/bin/sh\nexec /usr/bin/git "$@"', 0o755)
    env = {"CORDON_STATE_DIR": str(ordinary.folder / state), "PATH": f"{ordinary.programs}:{git.parent}"}
    assert complaint in ordinary.cordon("batch", "-", "--slurm", feed='{"command": "true"}', env=env,
                                        status=125).stderr


def test_a_task_that_runs_here_is_not_given_to_slurm_as_well(ordinary):
    file = task_file(ordinary, held(ordinary, "a"))
    batch = ordinary.popen(["cordon", "batch", file])
    wait_until(lambda: running(ordinary) == ["a"], "it runs")
    batch.kill()
    batch.wait()
    assert "without --slurm first" in ordinary.cordon("batch", file, "--slurm", status=125).stderr


def test_no_task_of_a_node_sees_the_state_of_another(ordinary):
    ordinary.write(ordinary.state / "slurm-nodes/other/secret", "")
    node = {"CORDON_STATE_DIR": str(ordinary.state / "slurm-nodes/own")}
    assert ordinary.task(f"ls -A {ordinary.state}", "--in-place", WIDE, env=node).stdout == ""
    assert "state folder" in ordinary.task("true", "--ro", ordinary.state / "slurm-nodes/other", env=node,
                                           status=125).stderr


def test_tasks_without_a_workspace_need_no_repository(ordinary):
    bare = {"command": "ls", "no-workspace": True}
    found = results(ordinary.cordon("batch", task_file(ordinary, bare), cwd=ordinary.home).stdout)
    assert (found[1]["status"], found[1]["branch"]) == (0, None)
    file = task_file(ordinary, bare, {"command": "exit 3"})
    assert "not in a git repository" in ordinary.cordon("batch", file, cwd=ordinary.home, status=125).stderr
    run = ordinary.cordon("batch", file, "--no-workspace", cwd=ordinary.home, status=1)
    assert results(run.stdout)[2]["status"] == 3
