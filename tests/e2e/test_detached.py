"""Tasks in the background: run -d, logs, attach, wait, stop, kill and inspect."""

import json
import os
import re
import signal
import subprocess

import pytest

from harness import WAIT, descendants, is_alive, wait_until
from terminals import sent_to_terminal

# It ends when the test makes the file "go" in the workspace.
HELD = "until [ -e go ]; do sleep 0.01; done; "


def detach(user, script, *flags, name="t", **options):
    result = user.cordon("run", "-d", "--name", name, *flags, "--", "sh", "-c", script, **options)
    assert result.stdout == f"{name}\n"
    return result


def logs(user, *flags):
    return user.cordon("logs", "t", *flags).stdout


def ready(user, name="t"):
    wait_until(lambda: "ready" in user.cordon("logs", name).stdout, "the task is ready")


def test_a_detached_task_starts_probed_runs_on_and_brings_its_work_home(user):
    spare, other_end = os.pipe()
    detach(user, "echo out; echo err >&2; cat; echo x >new; " + HELD + "exit 7", pass_fds=[other_end])
    os.close(other_end)
    assert os.read(spare, 1) == b"" and user.audit("sandbox_probe")[0]["action"] == "run"
    os.close(spare)
    assert user.ps()["t"]["state"] == "running" and user.audit("start")[0]["limits"]["timeout_ms"]
    follower = user.popen(["cordon", "logs", "-f", "t"])
    assert follower.stdout.readline() == "out\n"
    user.write(user.state / "tasks/t/worktree/go", "")
    assert user.cordon("wait", "t").stdout == "7\n" and user.git("show", "cordon/t:new") == "x"
    assert follower.communicate(timeout=WAIT)[1].splitlines() == [
        "err", "cordon: cordon/t: 1 commit (what was left uncommitted), 2 files changed"]
    [facts] = json.loads(user.cordon("inspect", "t").stdout)
    assert (facts["status"], facts["state"], facts["work"], facts["detached"]) == (7, "finished", "saved",
                                                                                   True)
    assert facts["usage"]["wall_ms"] > 0 and facts["policy_rev"] == user.audit("start")[0]["policy_rev"]


def test_a_launch_that_fails_fails_in_front_of_the_caller(ordinary):
    result = ordinary.cordon("run", "-d", "--from", "nowhere", "true", status=125)
    assert "nowhere" in result.stderr and result.stdout == ""
    result = ordinary.call(["cordon-sabotaged", "run", "-d", "true"], env={"SABOTAGE": "seccomp"}, status=123)
    assert "seccomp BREACHED" in result.stderr and result.stdout == "" and ordinary.folders() == []


def test_logs_picks_lines_and_keeps_every_byte(ordinary):
    detach(ordinary, r"seq 5; printf 'a\0\377\nopen'", "--in-place")
    ordinary.cordon("wait", "t")
    assert logs(ordinary) == "1\n2\n3\n4\n5\na\0\udcff\nopen"
    assert [logs(ordinary, "-n", count) for count in ("0", "1", "3")] == ["", "open", "5\na\0\udcff\nopen"]
    assert logs(ordinary, "--until", "1h") == "" and logs(ordinary, "--since", "1h") == logs(ordinary)
    stamp, text = logs(ordinary, "-t").splitlines()[1].split()
    lines = list(map(json.loads, logs(ordinary, "--json").splitlines()))
    assert text == "2" and lines[1] == {"ts": stamp, "stream": "stdout", "text": "2\n"}
    assert lines[5]["text"] == "a\\x00\\xff\n"


def test_capped_output_keeps_its_start_and_its_end_and_the_gap_fails_logs(ordinary):
    detach(ordinary, "seq 200000", "--in-place", "--log-size", "64k")
    assert ordinary.cordon("wait", "t").stdout == "0\n"
    assert sum(path.stat().st_size for path in ordinary.state.glob("tasks/t/output.*")) <= 64 << 10
    result = ordinary.cordon("logs", "t", stderr=subprocess.STDOUT, status=125)
    start, end, advice = re.split(r"cordon: .*missing here\n|cordon: .*has a gap", result.stdout)
    whole = "".join(f"{number}\n" for number in range(1, 200001))
    assert len(start) > 10000 and whole.startswith(start[:-1]) and start.endswith("\n")
    assert len(end) > 20000 and whole.endswith(end) and "--log-size" in advice
    for flags in ["-f"], ["-t"], ["--json"], ["-n", "100000"], ["--since", "1h"]:
        ordinary.cordon("logs", "t", *flags, status=125)
    assert logs(ordinary, "-n2") == "199999\n200000\n" and logs(ordinary, "--until", "1h") == ""


def test_every_line_of_much_output_gets_one_timestamp(ordinary):
    detach(ordinary, "seq 50000; seq 3 >&2", "--in-place")
    ordinary.cordon("wait", "t")
    result = ordinary.cordon("logs", "-t", "t")
    assert re.findall(r"(?m)^\S{23}Z (\d+)$", result.stdout + result.stderr) == [
        str(number) for number in (*range(1, 50001), 1, 2, 3)]


def test_output_within_the_cap_is_whole(ordinary):
    detach(ordinary, "head -c 45000 /dev/zero", "--in-place", "--log-size", "64k")
    ordinary.cordon("wait", "t")
    assert logs(ordinary) == "\0" * 45000


def test_output_that_could_not_be_written_fails_logs(ordinary):
    ordinary.call(["prlimit", "--fsize=200000", "cordon", "run", "-d", "--name", "t", "--in-place",
                   "seq", "100000"])
    assert ordinary.cordon("wait", "t").stdout == "125\n"
    assert ordinary.cordon("logs", "t", status=125).stdout.startswith("1\n2\n")


@pytest.mark.parametrize("numbers, flags, shown, status", [
    ((0, 1), [], "0\n1\n", 0), ((4, 5), [], "4\n5\n", 125), ((4, 5), ["-n1"], "5\n", 0),
    ((0, 4, 5), ["--since", "2020-09-13T12:26:45Z"], "5\n", 0),
    ((0, 1, 5), ["--until", "2020-09-13T12:26:41Z"], "0\n", 0),
    ((0, 1, 5), ["--until", "2020-09-13T12:26:42Z"], "0\n1\n", 125)])
def test_stored_output_is_read_with_or_without_its_start(ordinary, numbers, flags, shown, status):
    detach(ordinary, "true", "--in-place")
    ordinary.cordon("wait", "t")
    (ordinary.state / "tasks/t/output.0").unlink()
    for number in numbers:
        ordinary.write(ordinary.state / f"tasks/t/output.{number}",
                       f"cordon output 1\n1 160000000{number}000 2\n{number}\n")
    assert ordinary.cordon("logs", "t", *flags, status=status).stdout == shown


def test_stop_asks_first_and_kills_after_the_grace_time(user):
    detach(user, "trap 'echo bye >new; exit 3' TERM; echo ready; while :; do sleep 0.01; done", name="polite")
    detach(user, "trap '' TERM; echo x >new; echo ready; sleep 100", name="deaf")
    ready(user, "polite")
    ready(user, "deaf")
    assert user.cordon("stop", "polite").stdout == "polite\n"
    stopped = json.loads(user.cordon("stop", "-t", "0.1", "--json", "deaf", "polite").stdout)
    assert [(task["status"], task["cause"]) for task in stopped] == [(137, "stopped"), (3, "stopped")]
    assert user.git("show", "cordon/polite:new", "cordon/deaf:new").split() == ["bye", "x"]


def test_kill_sends_a_signal_or_ends_the_task(ordinary):
    detach(ordinary, "trap 'echo heard' USR1; echo x >new; echo ready; while :; do sleep 0.01; done")
    ready(ordinary)
    ordinary.cordon("kill", "-s", "sigusr1", "t")
    wait_until(lambda: "heard" in logs(ordinary), "the task has had the signal")
    assert "signal's name" in ordinary.cordon("kill", "-s", "NOPE", "t", status=125).stderr
    result = ordinary.cordon("kill", "missing", "t", status=125)
    assert result.stdout == "t\n" and "no task 'missing'" in result.stderr
    assert ordinary.cordon("wait", "t").stdout == "137\n" and ordinary.git("show", "cordon/t:new") == "x"
    assert "not running" in ordinary.cordon("kill", "t", status=125).stderr


@pytest.mark.parametrize("mishap, command", [
    (signal.SIGKILL, "wait"), (signal.SIGKILL, "kill"), (signal.SIGSTOP, "kill")])
def test_a_task_whose_supervisor_is_gone_or_stopped_is_saved_all_the_same(ordinary, mishap, command):
    detach(ordinary, "echo x >new; echo ready; sleep 100")
    ready(ordinary)
    supervisor = ordinary.ps()["t"]["pid"]
    processes = [supervisor, *descendants(supervisor)]
    os.kill(supervisor, mishap)
    [task] = json.loads(ordinary.cordon(command, "--json", "t").stdout)
    assert task["status"] == 137 and ordinary.git("show", "cordon/t:new") == "x"
    wait_until(lambda: not any(map(is_alive, processes)), "its processes have ended")


def test_a_supervisor_is_woken_before_the_request_that_ends_it(ordinary):
    detach(ordinary, "echo ready; sleep 100", "--in-place")
    ready(ordinary)
    trace = ordinary.call(["strace", "-e", "connect,pidfd_send_signal,sendto", "cordon", "kill", "t"],
                          env={"ASAN_OPTIONS": "detect_leaks=0"}).stderr
    assert trace.index("/control") < trace.rindex("SIGCONT") < trace.rindex("sendto(")


def test_wait_and_logs_outlast_a_task_that_removes_itself(ordinary):
    detach(ordinary, "echo ready; " + HELD + "echo last; exit 5", "--in-place", "--rm")
    waiter, follower = (ordinary.popen(["cordon", *words, "t"]) for words in (["wait"], ["logs", "-f"]))
    assert follower.stdout.readline() == "ready\n"
    wait_until(lambda: "pidfd" in ordinary.sh(f"ls -l /proc/{waiter.pid}/fd", status=None), "it is waiting")
    (ordinary.repo / "go").touch()
    assert waiter.communicate(timeout=WAIT)[0] == "5\n" and follower.communicate(timeout=WAIT)[0] == "last\n"
    assert ordinary.folders() == []


def test_attach_passes_input_output_signals_and_the_status(user):
    detach(user, "echo before; echo ready; trap 'exit 9' INT; while read line; do echo got $line; done",
           "-i", "--in-place")
    ready(user)
    for ending, status in (signal.SIGHUP, 0), (signal.SIGINT, 9):
        client = user.popen(["cordon", "attach", "t"], stdin=subprocess.PIPE)
        print(status, file=client.stdin, flush=True)
        assert client.stdout.readline() == f"got {status}\n"
        client.send_signal(ending)
        assert client.wait(WAIT) == status
    assert "not running" in user.cordon("attach", "t", status=125).stderr


def test_only_a_detached_tasks_output_is_kept(ordinary):
    process = ordinary.start("echo ready; read line", "--name", "t")
    assert "run -d" in ordinary.cordon("logs", "t", status=125).stderr
    ordinary.cordon("stop", "t")
    assert process.wait(WAIT) == 143


def test_logs_prints_what_there_is_of_a_task_that_goes_on_writing(ordinary):
    detach(ordinary, "exec yes ééé", "--in-place", "--log-size", "256k")
    wait_until(lambda: ordinary.cordon("logs", "t", status=None).returncode, "it has outgrown the cap")
    assert len(ordinary.cordon("logs", "t", status=125).stdout) < 256 << 10
    assert len(ordinary.cordon("logs", "t", "-n5", status=None).stdout.splitlines()) == 5
    result = ordinary.cordon("logs", "t", "--json", status=125)
    # Only a gap can cut a character in two.
    escaped = [line for line in result.stdout.splitlines() if "\\" in json.loads(line)["text"]]
    assert result.stdout and len(escaped) <= result.stderr.count("missing here")


@pytest.mark.parametrize("written, shown", [
    (r"\033[01;31m\033[Kred\033[m \033[38;5;208;44ma\033[38:2::1:200:3;49mb\033[0m\té",
     "\033[1;31mred\033[0m \033[38;5;208;44ma\033[0m\033[38;2;1;200;3mb\033[0m\té"),
    (r"\033]52;c;YQ==\007\033[2J\033Pa\033\\\033(0\016\b",
     r"\x1b]52;c;YQ==\x07\x1b[2J\x1bPa\x1b\\x1b(0\x0e\x08"),
    (r"\302\2338m \2338m \300\233 \342\200\256 \342\202",
     r"\xc2\x9b8m \x9b8m \xc0\x9b \xe2\x80\xae \xe2\x82"),
    (r"\033[8ma\033[0;31;41mb\033[0;30mc\033[0;38;2;0;0;1;48;5;16md\033[0;107me\033[0;38;8mf", "abcdef"),
    (r"\033[>4;2m\033[3", r"\x1b[>4;2m\x1b[3"),
    (r"secret\rcover\r\n\r\nend", "secret\ncover\n\nend"),
    (r"\033[32ma\nb", "\033[32ma\033[0m\n\033[32mb\033[0m")])
def test_logs_on_a_terminal_passes_only_colours_that_hide_nothing(ordinary, written, shown):
    detach(ordinary, f"printf '{written}'", "-q", "--in-place")
    ordinary.cordon("wait", "t")
    exact = ordinary.call(["printf", written]).stdout
    assert ordinary.cordon("logs", "t").stdout == exact
    for command in ["logs"], ["logs", "--follow"], ["docker", "logs"]:
        assert sent_to_terminal(ordinary, *command, "t") == shown.encode()
    assert sent_to_terminal(ordinary, "logs", "--raw", "t") == subprocess.check_output(["printf", written])


def test_logs_joins_what_was_split_and_keeps_a_tasks_colours_off_the_closing_lines(user):
    parts = [r"\033", "[3", r"2m\303", r"\251\033", "]0;a", r"\302", r"\233\033["]
    user.cordon("run", "-d", "--name", "t", "sh", "-c", "i=0; for part; do printf $part >&2; i=$((i + 1)); "
                "until rm $i 2>/dev/null; do sleep .01; done; done", "sh", *parts)
    for count in range(1, len(parts) + 1):
        so_far = user.call(["printf", "".join(parts[:count])]).stdout
        wait_until(lambda: user.cordon("logs", "t").stderr == so_far, "that part is stored")
        (user.state / f"tasks/t/worktree/{count}").touch()
    user.cordon("wait", "t")
    assert sent_to_terminal(user, "logs", "t").replace(b"\033[0m\033[32m", b"").decode() == (
        "\033[32mé\\x1b]0;a\\xc2\\x9b\\x1b[\033[0mcordon: cordon/t: no changes\n")
