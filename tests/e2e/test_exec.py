"""cordon exec: one more command, behind the walls of a task that is running."""

import fcntl
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import WAIT, descendants, is_watcher, wait_until

LOOK = ("grep -E '^(Cap|NoNewPrivs|Seccomp|Uid|Groups)' /proc/self/status; readlink /proc/self/ns/*; "
        "cat /proc/self/limits /proc/self/cgroup; pwd; env | sort; ls /proc/self/fd")


@pytest.fixture
def task(user):
    process = user.start(f"({LOOK}) >/tmp/first; echo ready; read line", "--name", "t", "-e", "A=task")
    yield process
    if process.poll() is None:
        process.communicate("\n", timeout=WAIT)


def run(user, script, *flags, **options):
    return user.cordon("exec", *flags, "t", "sh", "-c", script, **options)


def test_it_has_the_same_walls_and_is_probed_and_logged(user, task):
    assert run(user, LOOK, env={"SECRET": "x"}).stdout == run(user, "cat /tmp/first").stdout
    result = run(user, f"echo hi >/dev/stdout; touch new; touch {user.folder}/out; exit 7", status=7)
    assert result.stdout == "hi\n" and "Read-only" in result.stderr
    record = user.audit("exec")[0]
    assert set(record["verdicts"].values()) == {"held", "absent"} and record["command"] == ["sh", "-c", LOOK]
    assert task.communicate("\n", timeout=WAIT)[1].count("\n") == 1 and user.audit("egress") == []
    assert user.git("diff", "--name-only", "main", "cordon/t") == "new"


def test_its_options_and_statuses_are_as_in_docker(user, task):
    assert run(user, "cat", feed="text").stdout == "" and run(user, "cat", "-i", feed="text").stdout == "text"
    assert run(user, "echo $A $B; pwd", "-e", "A=1", "-e", "B", "-w", "sub",
               env={"B": "2"}).stdout.split() == [
        "1", "2", str(user.repo / "sub")]
    assert run(user, "sleep 100 & seq 100000").stdout.endswith("\n100000\n")
    assert "cannot start in /nowhere" in run(user, "true", "-w", "/nowhere", status=125).stderr
    user.cordon("exec", "t", "--", "no-such-program", status=127)
    run(user, "until [ -e /tmp/go ]; do sleep 0.01; done; seq 100000 && touch /tmp/done", "-d")
    run(user, "touch /tmp/go; until [ -e /tmp/done ]; do sleep 0.01; done")
    assert user.audit("exec")[2]["variables"] == ["A", "B"]


def test_it_gets_signals_and_ends_with_the_task(user, task):
    first, second = (user.popen(["cordon", "exec", "t", "sh", "-c", "echo ready; exec sleep 100"])
                     for _ in "12")
    assert first.stdout.readline() == second.stdout.readline() == "ready\n"
    first.send_signal(signal.SIGTERM)
    assert first.wait(WAIT) == 143 and user.ps()["t"]["state"] == "running"
    task.communicate("\n", timeout=WAIT)
    assert second.wait(WAIT) == 137 and "not running" in run(user, "true", status=125).stderr


def test_a_wall_that_has_come_off_since_keeps_it_from_starting(ordinary):
    ordinary.sh("git worktree add -q ../linked")
    linked = ordinary.folder / "linked"
    process = ordinary.start("echo ready; read line", "--in-place", "--name", "t", cwd=linked)
    # The host's replacing of a file takes the mount on it away, and the watcher is held up.
    [watcher] = filter(is_watcher, descendants(process.pid))
    ordinary.sh(f"kill -STOP {watcher}; ln .git kept; cp .git new; mv new .git; mv kept .git", cwd=linked)
    assert "git_readonly BREACHED" in run(ordinary, "touch marker", status=123).stderr
    assert ordinary.audit("exec")[0]["action"] == "refused" and not (linked / "marker").exists()
    ordinary.sh(f"kill -CONT {watcher}")
    process.communicate("\n", timeout=WAIT)


def test_a_task_that_kills_the_probes_cannot_drain_the_queue(ordinary):
    process = ordinary.start("echo ready; while :; do kill -9 -1; done 2>&-", "--in-place", "--name", "t")
    wait_until(lambda: run(ordinary, "true", status=None).returncode == 123, "the probes have been killed")
    ordinary.cordon("kill", "t")
    assert process.wait(WAIT) == 137 and ordinary.task("echo ran", "--in-place").stdout == "ran\n"


def test_probes_that_the_task_holds_up_do_not_hold_its_supervisor_up(ordinary):
    process = ordinary.start("echo ready; while :; do kill -STOP -1; done 2>&-", "--in-place", "--name", "t")
    execs = [ordinary.popen(["cordon", "exec", "t", "sleep", "100"]) for _ in range(4)]
    wait_until(lambda: len(descendants(process.pid)) >= 7, "they have been let in")
    ordinary.cordon("kill", "t")
    assert process.wait(WAIT) == 137 and ordinary.audit("exit")[0]["cause"] == "stopped"
    assert {each.wait(WAIT) for each in execs} <= {125, 137}


def test_a_command_cannot_be_cordons_own_file(ordinary):
    ordinary.sh("ln -s /proc/self/exe link")
    words = ["cordon-sabotaged", "run", "--in-place", "./link"]
    assert "Permission denied" in ordinary.call(words, status=126).stderr


def test_without_landlock_that_file_is_a_sealed_copy(root):
    process = root.popen(["cordon-sabotaged", "run", "--in-place", "sh", "-c", "echo; read _"],
                         stdin=subprocess.PIPE, env={"SABOTAGE": "landlock"})
    process.stdout.readline()
    [init] = [pid for pid in descendants(process.pid)
              if Path(f"/proc/{pid}/cmdline").read_text() == "cordon-init\0"]
    assert os.readlink(f"/proc/{init}/exe").startswith("/memfd:")
    with open(f"/proc/{init}/exe", "rb") as program:
        assert fcntl.fcntl(program, fcntl.F_GET_SEALS) & fcntl.F_SEAL_WRITE
